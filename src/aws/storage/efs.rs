//! The calls to Amazon EFS.

use crate::core::model::serving::Owner;
use aws_sdk_efs::types::{AccessPointDescription, Tag};

use super::{AccessPoints, EndpointInterface, StorageDescription, nfs_state};
use crate::aws::client::sdk_client;
use crate::aws::{Aws, PAGE_SIZE};
use crate::core::catalog::kinds::Kind;
use crate::core::model::error::{CloudError, exactly_one};
use crate::core::model::ids::Tags;
use crate::core::model::resources::{Child, Storage};
use crate::core::model::serving::{Serving, Share};
use crate::engine::paging::Page;

/// Its interfaces are described as `EFS mount target for fs-… (fsmt-…)`. AWS does not document that.
pub const INTERFACE_MARKS: (&str, &str) = ("efs", "EFS mount target for");
const DESCRIBE_MOUNT_TARGETS: &str = "elasticfilesystem:DescribeMountTargets";
const DESCRIBE_ACCESS_POINTS: &str = "elasticfilesystem:DescribeAccessPoints";

sdk_client!(client, aws_sdk_efs);

fn tags(list: &[Tag]) -> Tags {
    list.iter()
        .map(|tag| (tag.key.clone(), tag.value.clone()))
        .collect()
}

pub async fn file_systems(
    aws: &Aws,
    id: Option<&str>,
    marker: Option<String>,
) -> Result<Page<StorageDescription>, CloudError> {
    let request = client(aws).describe_file_systems().set_marker(marker);
    let request = match id {
        Some(id) => request.file_system_id(id),
        None => request.max_items(PAGE_SIZE),
    };
    let reply = aws
        .read("elasticfilesystem:DescribeFileSystems", || {
            request.clone().send()
        })
        .await?;
    Ok(
        Page::new(reply.file_systems(), reply.next_marker()).map(|found| StorageDescription {
            storage: Storage {
                state: nfs_state(found.life_cycle_state.as_str()),
                arn: found.file_system_arn.clone().unwrap_or_default(),
                creation_token: Some(found.creation_token.clone()),
                mount_target_count: found.number_of_mount_targets.try_into().ok(),
                serving: Serving {
                    status: found.life_cycle_state.as_str().to_owned(),
                    is_one_zone: found.availability_zone_name.is_some(),
                    ..Serving::default()
                },
                ..Storage::new(&found.file_system_id, Kind::Efs)
            },
            tags: Some(tags(&found.tags)),
        }),
    )
}

pub async fn mount_targets(aws: &Aws, id: &str) -> Result<Vec<EndpointInterface>, CloudError> {
    let call = |marker| {
        client(aws)
            .describe_mount_targets()
            .file_system_id(id)
            .set_marker(marker)
            .send()
    };
    aws.read_all(DESCRIBE_MOUNT_TARGETS, call, |reply| {
        Page::new(reply.mount_targets(), reply.next_marker()).map(|found| EndpointInterface {
            id: found.mount_target_id().into(),
            interface: found.network_interface_id().map(Into::into),
            network: found.vpc_id().map(Into::into),
            status: found.life_cycle_state.as_str().to_owned(),
        })
    })
    .await
}

/// Those of one file system, or of all.
async fn describe_access_points(
    aws: &Aws,
    id: Option<&str>,
) -> Result<Vec<AccessPointDescription>, CloudError> {
    let request = client(aws)
        .describe_access_points()
        .set_file_system_id(id.map(str::to_owned));
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all(DESCRIBE_ACCESS_POINTS, call, |reply| {
        Page::new(reply.access_points().to_vec(), reply.next_token())
    })
    .await
}

/// Those of the whole region.
pub async fn all_access_points(aws: &Aws) -> Result<AccessPoints, CloudError> {
    let mut all = AccessPoints::new();
    for found in describe_access_points(aws, None).await? {
        let parent = found.file_system_id.clone().unwrap_or_default();
        all.entry(parent)
            .or_default()
            .push((share(&found), child(&found)));
    }
    Ok(all)
}

fn child(found: &AccessPointDescription) -> Child {
    let id = found.access_point_id.clone().unwrap_or_default();
    Child {
        tagged: id.clone(),
        id,
        tags: tags(found.tags()),
    }
}

pub async fn access_points(aws: &Aws, id: &str) -> Result<Vec<(Share, Child)>, CloudError> {
    Ok(describe_access_points(aws, Some(id))
        .await?
        .iter()
        .map(|found| (share(found), child(found)))
        .collect())
}

pub async fn shares(aws: &Aws, id: &str) -> Result<Vec<Share>, CloudError> {
    Ok(describe_access_points(aws, Some(id))
        .await?
        .iter()
        .map(share)
        .collect())
}

fn share(found: &AccessPointDescription) -> Share {
    let root = found.root_directory();
    Share {
        id: found.access_point_id().unwrap_or_default().into(),
        arn: found.access_point_arn.clone().unwrap_or_default(),
        status: found
            .life_cycle_state()
            .map_or("", |state| state.as_str())
            .to_owned(),
        name: found.client_token.clone(),
        user: found.posix_user().map(|user| (user.uid, user.gid)),
        ..Share::at_directory(
            root.and_then(|directory| directory.path()),
            root.and_then(|directory| directory.creation_info())
                .map(|info| Owner::new(info.owner_uid, info.owner_gid, &info.permissions)),
        )
    }
}

pub async fn all_shares(aws: &Aws) -> Result<Vec<(String, Share)>, CloudError> {
    let all = describe_access_points(aws, None).await?;
    Ok(all
        .iter()
        .filter_map(|found| Some((found.file_system_id.clone()?, share(found))))
        .collect())
}

pub async fn policy(aws: &Aws, id: &str) -> Result<Option<String>, CloudError> {
    let call = || {
        client(aws)
            .describe_file_system_policy()
            .file_system_id(id)
            .send()
    };
    Ok(aws
        .read("elasticfilesystem:DescribeFileSystemPolicy", call)
        .await?
        .policy)
}

/// The file system of a mount target or an access point.
pub async fn parent(aws: &Aws, id: &str) -> Result<String, CloudError> {
    if id.starts_with("fsap-") {
        let call = || {
            client(aws)
                .describe_access_points()
                .access_point_id(id)
                .send()
        };
        let reply = aws.read(DESCRIBE_ACCESS_POINTS, call).await?;
        return exactly_one(
            id,
            reply
                .access_points()
                .iter()
                .filter_map(|found| found.file_system_id.clone()),
        );
    }
    let call = || {
        client(aws)
            .describe_mount_targets()
            .mount_target_id(id)
            .send()
    };
    let reply = aws.read(DESCRIBE_MOUNT_TARGETS, call).await?;
    exactly_one(
        id,
        reply
            .mount_targets()
            .iter()
            .map(|found| found.file_system_id.clone()),
    )
}

pub async fn set_groups(
    aws: &Aws,
    mount_target: &str,
    groups: Vec<String>,
) -> Result<(), CloudError> {
    let request = client(aws)
        .modify_mount_target_security_groups()
        .mount_target_id(mount_target)
        .set_security_groups(Some(groups));
    aws.write(
        "elasticfilesystem:ModifyMountTargetSecurityGroups",
        request.send(),
    )
    .await
    .map(drop)
}

pub async fn tag(aws: &Aws, id: &str, tags: &Tags) -> Result<(), CloudError> {
    let tags = tags
        .iter()
        .flat_map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    let request = client(aws)
        .tag_resource()
        .resource_id(id)
        .set_tags(Some(tags));
    aws.write("elasticfilesystem:TagResource", request.send())
        .await
        .map(drop)
}

pub async fn untag(aws: &Aws, id: &str, keys: Vec<String>) -> Result<(), CloudError> {
    let request = client(aws)
        .untag_resource()
        .resource_id(id)
        .set_tag_keys(Some(keys));
    aws.write("elasticfilesystem:UntagResource", request.send())
        .await
        .map(drop)
}
