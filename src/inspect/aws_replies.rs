//! The settings of AWS storage as JSON, which the tables can walk and the SDK's types cannot give.
//!
//! They are taken from the replies to the calls that read the storage anyway, so that none is made twice.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use aws_sdk_fsx::config::interceptors::AfterDeserializationInterceptorContextRef;
use aws_sdk_fsx::config::{ConfigBag, Intercept, RuntimeComponents, SharedInterceptor};
use serde_json::Value;

use crate::aws::storage::{efs, fsx};
use crate::aws::{Aws, Calls};
use crate::core::model::error::{CloudError, exactly_one};
use crate::engine::paging::Page;
use crate::support::input::Fields;

/// The lists whose items are kept, each with the member that has an item's id.
const LISTS: [(&str, &str); 6] = [
    ("FileSystems", "FileSystemId"),
    ("FileCaches", "FileCacheId"),
    ("MountTargets", "MountTargetId"),
    ("mountTargets", "mountTargetId"),
    ("Volumes", "VolumeId"),
    ("Associations", "AssociationId"),
];

/// Descriptions by their ids.
#[derive(Clone, Debug, Default)]
struct Tap {
    kept: Arc<Mutex<BTreeMap<String, Value>>>,
    /// The key under which it keeps a whole reply instead.
    whole_as: Option<String>,
}

impl Tap {
    fn kept(&self) -> MutexGuard<'_, BTreeMap<String, Value>> {
        self.kept.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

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
        let body = context.response().body().bytes().unwrap_or_default();
        let mut reply: Value = serde_json::from_slice(body).unwrap_or_default();
        // S3 Files describes a file system with no list around it.
        let described = reply["fileSystemId"]
            .as_str()
            .filter(|_| reply["fileSystemArn"].is_string());
        if let Some(id) = self.whole_as.as_deref().or(described) {
            self.kept().insert(id.to_owned(), reply.clone());
        }
        for (list, id) in LISTS {
            let items = reply
                .get_mut(list)
                .and_then(Value::as_array_mut)
                .map(std::mem::take);
            let with_id = |item: Value| Some((item[id].as_str()?.to_owned(), item));
            self.kept()
                .extend(items.into_iter().flatten().filter_map(with_id));
        }
        Ok(())
    }
}

/// An account that keeps what it is told of its storage, until that is taken.
pub struct Replies {
    pub aws: Aws,
    tap: Tap,
}

impl Replies {
    pub fn of(aws: &Aws) -> Self {
        let tap = Tap::default();
        Self {
            aws: aws.tapped(SharedInterceptor::new(tap.clone())),
            tap,
        }
    }

    pub fn take(&self, id: &str) -> Option<Value> {
        self.tap.kept().remove(id)
    }

    /// Makes the call only if no reply has had it.
    async fn take_or<T>(
        &self,
        id: &str,
        call: impl Future<Output = Result<T, CloudError>>,
    ) -> Result<Value, CloudError> {
        if !self.tap.kept().contains_key(id) {
            call.await?;
        }
        exactly_one(id, self.take(id))
    }

    pub async fn description(&self, calls: Calls, id: &str) -> Result<Value, CloudError> {
        self.take_or(id, calls.describe(&self.aws, id)).await
    }

    /// Gives a description the member `LifecyclePolicies`, `Volumes` or `Associations`, where it has such a list.
    pub async fn add_lists(
        &self,
        calls: Calls,
        id: &str,
        own: &mut Value,
    ) -> Result<(), CloudError> {
        let (aws, root) = (
            &self.aws,
            Fields(own).text("OpenZFSConfiguration.RootVolumeId"),
        );
        let associations: Vec<String> =
            serde_json::from_value(own["DataRepositoryAssociationIds"].clone()).unwrap_or_default();
        let (member, list) = match (calls, root) {
            (Calls::Efs, _) => {
                // This reply does not say which file system it is about.
                let key = format!("lifecycle of {id}");
                let tap = Tap {
                    whole_as: Some(key.clone()),
                    ..self.tap.clone()
                };
                let request = efs::client(aws)
                    .describe_lifecycle_configuration()
                    .file_system_id(id);
                let call = || request.clone().customize().interceptor(tap.clone()).send();
                aws.read("elasticfilesystem:DescribeLifecycleConfiguration", call)
                    .await?;
                let reply = self.take(&key).unwrap_or_default();
                (
                    "LifecyclePolicies",
                    reply["LifecyclePolicies"]
                        .as_array()
                        .cloned()
                        .unwrap_or_default(),
                )
            }
            (Calls::Fsx, Some(root)) => {
                let call = || fsx::client(aws).describe_volumes().volume_ids(root).send();
                let volume = self.take_or(root, aws.read("fsx:DescribeVolumes", call));
                ("Volumes", vec![volume.await?])
            }
            (Calls::FileCache, _) if !associations.is_empty() => {
                let request = fsx::client(aws)
                    .describe_data_repository_associations()
                    .set_association_ids(Some(associations));
                let call = |token| request.clone().set_next_token(token).send();
                let reading =
                    aws.read_all("fsx:DescribeDataRepositoryAssociations", call, |reply| {
                        let ids = reply
                            .associations()
                            .iter()
                            .filter_map(|it| it.association_id());
                        Page::new(ids.filter_map(|id| self.take(id)), reply.next_token())
                    });
                ("Associations", reading.await?)
            }
            (Calls::S3files | Calls::Fsx | Calls::FileCache, _) => return Ok(()),
        };
        if let Value::Object(members) = own {
            members.insert(member.to_owned(), list.into());
        }
        Ok(())
    }
}
