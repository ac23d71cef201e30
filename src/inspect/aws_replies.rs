//! Reads the settings of AWS storage as JSON, which the tables can walk and the SDK's types cannot give.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, PoisonError};

use aws_sdk_fsx::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_fsx::config::{ConfigBag, Intercept, RuntimeComponents};
use serde_json::Value;

use crate::aws::storage::{efs, fsx, s3files};
use crate::aws::{Aws, Calls};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, exactly_one};
use crate::engine::paging::Page;
use crate::support::input::Fields;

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
    ) -> Result<(), crate::support::Error> {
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
        $aws.read_all($action, call, |reply| {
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

/// A file system's description, with the lists that other calls give about it as further members;
/// and its mount targets' descriptions, by their ids.
pub async fn read(
    aws: &Aws,
    service: Service,
    id: &str,
) -> Result<(Value, BTreeMap<String, Value>), CloudError> {
    let calls = Calls::of(service)?;
    let mut own = description(aws, calls, id).await?;
    add_lists(aws, calls, id, &mut own).await?;
    let mount_targets = match calls {
        Calls::Efs => efs_mount_targets(aws, id).await?,
        Calls::S3files => s3_files_mount_targets(aws, id).await?,
        Calls::Fsx | Calls::FileCache => BTreeMap::new(),
    };
    Ok((own, mount_targets))
}

pub async fn description(aws: &Aws, calls: Calls, id: &str) -> Result<Value, CloudError> {
    match calls {
        Calls::Efs => {
            let reply = json_of!(
                aws,
                "elasticfilesystem:DescribeFileSystems",
                efs::client(aws).describe_file_systems().file_system_id(id)
            );
            exactly_one(id, items(reply, "FileSystems"))
        }
        Calls::S3files => Ok(json_of!(
            aws,
            "s3files:GetFileSystem",
            s3files::client(aws).get_file_system().file_system_id(id)
        )),
        Calls::Fsx => {
            let reply = json_of!(
                aws,
                "fsx:DescribeFileSystems",
                fsx::client(aws).describe_file_systems().file_system_ids(id)
            );
            exactly_one(id, items(reply, "FileSystems"))
        }
        Calls::FileCache => {
            let reply = json_of!(
                aws,
                "fsx:DescribeFileCaches",
                fsx::client(aws).describe_file_caches().file_cache_ids(id)
            );
            exactly_one(id, items(reply, "FileCaches"))
        }
    }
}

/// Gives a description the member `LifecyclePolicies`, `Volumes` or `Associations`, where it has such a list.
pub async fn add_lists(
    aws: &Aws,
    calls: Calls,
    id: &str,
    own: &mut Value,
) -> Result<(), CloudError> {
    let root = Fields(own).text("OpenZFSConfiguration.RootVolumeId");
    let associations: Vec<String> =
        serde_json::from_value(own["DataRepositoryAssociationIds"].clone()).unwrap_or_default();
    let (member, list) = match (calls, root) {
        (Calls::Efs, _) => {
            let reply = json_of!(
                aws,
                "elasticfilesystem:DescribeLifecycleConfiguration",
                efs::client(aws)
                    .describe_lifecycle_configuration()
                    .file_system_id(id)
            );
            ("LifecyclePolicies", items(reply, "LifecyclePolicies"))
        }
        (Calls::Fsx, Some(root)) => {
            let reply = json_of!(
                aws,
                "fsx:DescribeVolumes",
                fsx::client(aws).describe_volumes().volume_ids(root)
            );
            ("Volumes", items(reply, "Volumes"))
        }
        (Calls::FileCache, _) if !associations.is_empty() => {
            let request = fsx::client(aws)
                .describe_data_repository_associations()
                .set_association_ids(Some(associations));
            let all = json_of!(
                aws,
                "fsx:DescribeDataRepositoryAssociations",
                request.clone(),
                "Associations",
                set_next_token,
                next_token
            );
            ("Associations", all)
        }
        (Calls::S3files | Calls::Fsx | Calls::FileCache, _) => return Ok(()),
    };
    if let Value::Object(members) = own {
        members.insert(member.to_owned(), list.into());
    }
    Ok(())
}

async fn efs_mount_targets(aws: &Aws, id: &str) -> Result<BTreeMap<String, Value>, CloudError> {
    let request = efs::client(aws).describe_mount_targets().file_system_id(id);
    let all = json_of!(
        aws,
        "elasticfilesystem:DescribeMountTargets",
        request.clone(),
        "MountTargets",
        set_marker,
        next_marker
    );
    Ok(by_member(all, "MountTargetId"))
}

async fn s3_files_mount_targets(
    aws: &Aws,
    id: &str,
) -> Result<BTreeMap<String, Value>, CloudError> {
    let request = s3files::client(aws).list_mount_targets().file_system_id(id);
    let all = json_of!(
        aws,
        "s3files:ListMountTargets",
        request.clone(),
        "mountTargets",
        set_next_token,
        next_token
    );
    Ok(by_member(all, "mountTargetId"))
}

fn by_member(items: Vec<Value>, member: &str) -> BTreeMap<String, Value> {
    items
        .into_iter()
        .filter_map(|item| Some((item[member].as_str()?.to_owned(), item)))
        .collect()
}
