//! Reads the settings of AWS storage as JSON, which the tables can walk and the SDK's types cannot give.

use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_fsx::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_fsx::config::{ConfigBag, Intercept, RuntimeComponents};
use serde_json::Value;

use crate::aws::Aws;
use crate::aws::service::{Service, the};
use crate::core::outcome::Problem;
use crate::input::Fields;
use crate::paging::Page;

/// Keeps the body of the last reply.
#[derive(Clone, Debug, Default)]
struct Tap(Arc<Mutex<Value>>);

impl Intercept for Tap {
    fn name(&self) -> &'static str {
        "Tap"
    }

    fn read_after_deserialization(
        &self,
        context: &AfterDeserializationInterceptorContextRef<'_>,
        _: &RuntimeComponents,
        _: &mut ConfigBag,
    ) -> Result<(), crate::Error> {
        // A body that is not JSON is the SDK's to report.
        let body = context
            .response()
            .body()
            .bytes()
            .and_then(|body| serde_json::from_slice(body).ok());
        *self.0.lock().unwrap_or_else(PoisonError::into_inner) = body.unwrap_or_default();
        Ok(())
    }
}

impl Tap {
    fn take(&self) -> Value {
        self.0.lock().unwrap_or_else(PoisonError::into_inner).take()
    }
}

/// Makes a call as `Aws::read` does, and gives its reply. With a list's member and token, it gives every page's items.
macro_rules! json_of {
    ($aws:ident, $action:literal, $request:expr) => {{
        let tap = Tap::default();
        $aws.read($action, || {
            $request.customize().interceptor(tap.clone()).send()
        })
        .await?;
        tap.take()
    }};
    ($aws:ident, $action:literal, $request:expr, $member:literal, $set_token:ident, $next_token:ident) => {{
        let tap = Tap::default();
        let call = |token| {
            $request
                .$set_token(token)
                .customize()
                .interceptor(tap.clone())
                .send()
        };
        $aws.list($action, call, |reply| {
            Page::new(items(tap.take(), $member), reply.$next_token())
        })
        .await?
    }};
}

fn items(mut reply: Value, member: &str) -> Vec<Value> {
    reply
        .get_mut(member)
        .and_then(Value::as_array_mut)
        .map(std::mem::take)
        .unwrap_or_default()
}

fn with(mut description: Value, member: &str, items: Vec<Value>) -> Value {
    description
        .as_object_mut()
        .map(|members| members.insert(member.to_owned(), items.into()));
    description
}

/// A file system's description, with the lists that other calls give about it as further members.
pub async fn file_system(aws: &Aws, service: Service, id: &str) -> Result<Value, Problem> {
    match service {
        Service::Efs => efs(aws, id).await,
        Service::Fsx => fsx(aws, id).await,
        Service::FileCache => file_cache(aws, id).await,
        Service::S3files => Ok(json_of!(
            aws,
            "s3files:GetFileSystem",
            aws.s3files().get_file_system().file_system_id(id)
        )),
    }
}

async fn efs(aws: &Aws, id: &str) -> Result<Value, Problem> {
    let (own, policies) = (
        aws.efs().describe_file_systems(),
        aws.efs().describe_lifecycle_configuration(),
    );
    let own = json_of!(
        aws,
        "elasticfilesystem:DescribeFileSystems",
        own.clone().file_system_id(id)
    );
    let policies = json_of!(
        aws,
        "elasticfilesystem:DescribeLifecycleConfiguration",
        policies.clone().file_system_id(id)
    );
    Ok(with(
        the(id, items(own, "FileSystems"))?,
        "LifecyclePolicies",
        items(policies, "LifecyclePolicies"),
    ))
}

async fn fsx(aws: &Aws, id: &str) -> Result<Value, Problem> {
    let reply = json_of!(
        aws,
        "fsx:DescribeFileSystems",
        aws.fsx().describe_file_systems().file_system_ids(id)
    );
    let own = the(id, items(reply, "FileSystems"))?;
    let Some(root) = Fields(&own).text("OpenZFSConfiguration.RootVolumeId") else {
        return Ok(own);
    };
    let volumes = json_of!(
        aws,
        "fsx:DescribeVolumes",
        aws.fsx().describe_volumes().volume_ids(root)
    );
    Ok(with(own, "Volumes", items(volumes, "Volumes")))
}

async fn file_cache(aws: &Aws, id: &str) -> Result<Value, Problem> {
    let reply = json_of!(
        aws,
        "fsx:DescribeFileCaches",
        aws.fsx().describe_file_caches().file_cache_ids(id)
    );
    let own = the(id, items(reply, "FileCaches"))?;
    let ids: Vec<String> =
        serde_json::from_value(own["DataRepositoryAssociationIds"].clone()).unwrap_or_default();
    if ids.is_empty() {
        return Ok(own);
    }
    let request = aws
        .fsx()
        .describe_data_repository_associations()
        .set_association_ids(Some(ids));
    let associations = json_of!(
        aws,
        "fsx:DescribeDataRepositoryAssociations",
        request.clone(),
        "Associations",
        set_next_token,
        next_token
    );
    Ok(with(own, "Associations", associations))
}

/// Each mount target's id and description.
pub async fn mount_targets(
    aws: &Aws,
    service: Service,
    id: &str,
) -> Result<Vec<(String, Value)>, Problem> {
    let (all, key) = if service == Service::Efs {
        let request = aws.efs().describe_mount_targets().file_system_id(id);
        let all = json_of!(
            aws,
            "elasticfilesystem:DescribeMountTargets",
            request.clone(),
            "MountTargets",
            set_marker,
            next_marker
        );
        (all, "MountTargetId")
    } else {
        let request = aws.s3files().list_mount_targets().file_system_id(id);
        let all = json_of!(
            aws,
            "s3files:ListMountTargets",
            request.clone(),
            "mountTargets",
            set_next_token,
            next_token
        );
        (all, "mountTargetId")
    };
    Ok(all
        .into_iter()
        .filter_map(|found| Some((found[key].as_str()?.to_owned(), found)))
        .collect())
}
