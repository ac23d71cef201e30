//! The calls to Amazon FSx and File Cache. No FSx call shows or changes groups: that is done on the interfaces.

use aws_sdk_fsx::types::{
    AdministrativeAction, AdministrativeActionType, FileSystemType, Status, Tag,
};
use serde_json::Value;

use super::client::sdk_client;
use super::storage::Described;
use super::{Aws, PAGE_SIZE};
use crate::core::error::CloudError;
use crate::core::ids::Tags;
use crate::core::join;
use crate::core::kinds::Kind;
use crate::core::outcome::{Code, Warning};
use crate::core::resources::{State, Storage};
use crate::engine::paging::Page;
use crate::support::input::Fields;

/// FSx puts this on each interface that it makes, with the file system's id.
pub const INTERFACE_TAG: &str = "AmazonFSx.FileSystemId";

sdk_client!(client, aws_sdk_fsx);

fn pairs(list: &[Tag]) -> impl Iterator<Item = (String, String)> {
    list.iter()
        .filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default())))
}

fn ids<T: for<'a> From<&'a str>>(list: &[String]) -> Vec<T> {
    list.iter().map(|id| id.as_str().into()).collect()
}

/// FSx adds interfaces while it creates and updates, so it is left alone then. An update may wait
/// behind a backup while the file system is still available. A group may be what cures a
/// misconfigured one.
fn state(lifecycle: Option<&str>, actions: &[AdministrativeAction]) -> State {
    let is_update_to_come = |action: &AdministrativeAction| {
        action.administrative_action_type() == Some(&AdministrativeActionType::FileSystemUpdate)
            && matches!(action.status(), Some(Status::Pending | Status::InProgress))
    };
    match lifecycle.unwrap_or("in no known state") {
        "AVAILABLE" if actions.iter().any(is_update_to_come) => State::Growing,
        "AVAILABLE" | "MISCONFIGURED" | "MISCONFIGURED_UNAVAILABLE" => State::Ready,
        word @ "DELETING" => State::Gone(word.to_owned()),
        word @ "FAILED" => State::Failed(word.to_owned()),
        word => State::Settling(word.to_owned()),
    }
}

pub async fn file_systems(
    aws: &Aws,
    id: Option<&str>,
    token: Option<String>,
) -> Result<Page<Described>, CloudError> {
    let request = client(aws).describe_file_systems().set_next_token(token);
    let request = match id {
        Some(id) => request.file_system_ids(id),
        None => request.max_results(PAGE_SIZE),
    };
    let reply = aws
        .read("fsx:DescribeFileSystems", || request.clone().send())
        .await?;
    let known = reply.file_systems().iter().filter_map(|found| {
        let kind = match found.file_system_type()? {
            FileSystemType::Lustre => Kind::FsxLustre,
            FileSystemType::Ontap => Kind::FsxOntap,
            FileSystemType::Openzfs => Kind::FsxOpenzfs,
            FileSystemType::Windows => Kind::FsxWindows,
            // A type that came after this release.
            _ => return None,
        };
        let storage = Storage {
            state: state(
                found.lifecycle().map(|lifecycle| lifecycle.as_str()),
                found.administrative_actions(),
            ),
            arn: found.resource_arn()?.to_owned(),
            network: found.vpc_id().map(Into::into),
            subnets: ids(found.subnet_ids()),
            interfaces: ids(found.network_interface_ids()),
            ..Storage::new(found.file_system_id()?, kind)
        };
        // This reply may leave out the tags of an OpenZFS file system.
        let tags = found
            .tags
            .as_deref()
            .filter(|tags| kind != Kind::FsxOpenzfs || !tags.is_empty());
        Some(Described {
            storage,
            tags: tags.map(|tags| pairs(tags).collect()),
        })
    });
    Ok(Page::new(known, reply.next_token()))
}

pub async fn caches(
    aws: &Aws,
    id: Option<&str>,
    token: Option<String>,
) -> Result<Page<Described>, CloudError> {
    let request = client(aws).describe_file_caches().set_next_token(token);
    let request = match id {
        Some(id) => request.file_cache_ids(id),
        None => request.max_results(PAGE_SIZE),
    };
    let reply = aws
        .read("fsx:DescribeFileCaches", || request.clone().send())
        .await?;
    let known = reply.file_caches().iter().filter_map(|found| {
        let storage = Storage {
            state: state(found.lifecycle().map(|lifecycle| lifecycle.as_str()), &[]),
            arn: found.resource_arn()?.to_owned(),
            network: found.vpc_id().map(Into::into),
            subnets: ids(found.subnet_ids()),
            interfaces: ids(found.network_interface_ids()),
            ..Storage::new(found.file_cache_id()?, Kind::FsxFileCache)
        };
        Some(Described {
            storage,
            tags: None,
        })
    });
    Ok(Page::new(known, reply.next_token()))
}

/// Lustre checks its groups at creation, and then there is no file system to repair. All that
/// helps is to say why, from the CloudTrail record of the call that failed.
pub fn explain_refused_creation(record: Fields) -> Option<Warning> {
    let is_cache = record.text("eventName")? == "CreateFileCache";
    let is_lustre = is_cache || record.text("requestParameters.fileSystemType") == Some("LUSTRE");
    // AWS has one code for every fault of the network, so only its sentence tells them apart.
    let message = record.text("errorMessage").unwrap_or_default();
    let is_about_groups = record.text("errorCode") == Some("InvalidNetworkSettings")
        && (message.is_empty() || message.to_lowercase().contains("security group"));
    if !(message.contains("LNET") || is_lustre && is_about_groups) {
        return None;
    }
    let given = record
        .get("requestParameters.securityGroupIds")
        .and_then(Value::as_array);
    let groups = match given.filter(|ids| !ids.is_empty()) {
        Some(ids) => join(ids.iter().filter_map(Value::as_str), ", "),
        None => "the VPC's default group".to_owned(),
    };
    let kind = if is_cache {
        Kind::FsxFileCache
    } else {
        Kind::FsxLustre
    };
    Some(Code::LustreGroupsRefused.warn(format!(
        "Lustre is created only if its groups admit {} from themselves: add those rules to {groups}, or give other groups in securityGroupIds",
        join(kind.row().ports, " and ")
    )))
}

pub async fn tags(aws: &Aws, arn: &str) -> Result<Tags, CloudError> {
    let call = |token| {
        client(aws)
            .list_tags_for_resource()
            .resource_arn(arn)
            .set_next_token(token)
            .send()
    };
    let reading = aws.read_all("fsx:ListTagsForResource", call, |reply| {
        Page::new(pairs(reply.tags()), reply.next_token())
    });
    Ok(reading.await?.into_iter().collect())
}

pub async fn tag(aws: &Aws, arn: &str, tags: &Tags) -> Result<(), CloudError> {
    let tags = tags
        .iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    let request = client(aws)
        .tag_resource()
        .resource_arn(arn)
        .set_tags(Some(tags));
    aws.write("fsx:TagResource", request.send()).await.map(drop)
}

pub async fn untag(aws: &Aws, arn: &str, keys: Vec<String>) -> Result<(), CloudError> {
    let request = client(aws)
        .untag_resource()
        .resource_arn(arn)
        .set_tag_keys(Some(keys));
    aws.write("fsx:UntagResource", request.send())
        .await
        .map(drop)
}
