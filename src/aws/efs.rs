//! The calls to Amazon EFS.

use aws_sdk_efs::types::Tag;

use super::Aws;
use super::service::{FileSystem, MountTarget, PAGE_SIZE, ids, nfs_state, the};
use crate::core::model::{Groups, Kind, Tags};
use crate::core::outcome::Problem;
use crate::paging::Page;

const DESCRIBE_MOUNT_TARGETS: &str = "elasticfilesystem:DescribeMountTargets";
const DESCRIBE_ACCESS_POINTS: &str = "elasticfilesystem:DescribeAccessPoints";

fn tags(list: &[Tag]) -> Tags {
    list.iter()
        .map(|tag| (tag.key.clone(), tag.value.clone()))
        .collect()
}

pub async fn file_systems(
    aws: &Aws,
    id: Option<&str>,
    marker: Option<String>,
) -> Result<Page<FileSystem>, Problem> {
    let request = aws.efs().describe_file_systems().set_marker(marker);
    let request = if let Some(id) = id {
        request.file_system_id(id)
    } else {
        request.max_items(PAGE_SIZE)
    };
    let reply = aws
        .read("elasticfilesystem:DescribeFileSystems", || {
            request.clone().send()
        })
        .await?;
    Ok(
        Page::new(reply.file_systems(), reply.next_marker()).map(|found| {
            let (arn, state) = (
                found.file_system_arn().unwrap_or_default(),
                nfs_state(found.life_cycle_state.as_str()),
            );
            FileSystem {
                tags: Some(tags(&found.tags)),
                ..FileSystem::new(&found.file_system_id, arn, Kind::Efs, state)
            }
        }),
    )
}

pub async fn mount_targets(aws: &Aws, id: &str) -> Result<Vec<MountTarget>, Problem> {
    let call = |marker| {
        aws.efs()
            .describe_mount_targets()
            .file_system_id(id)
            .set_marker(marker)
            .send()
    };
    aws.list(DESCRIBE_MOUNT_TARGETS, call, |reply| {
        Page::new(reply.mount_targets(), reply.next_marker()).map(|found| MountTarget {
            id: found.mount_target_id.clone(),
            interface: found.network_interface_id.clone(),
            state: nfs_state(found.life_cycle_state.as_str()),
        })
    })
    .await
}

pub async fn access_points(aws: &Aws, id: &str) -> Result<Vec<(String, Tags)>, Problem> {
    let call = |token| {
        aws.efs()
            .describe_access_points()
            .file_system_id(id)
            .set_next_token(token)
            .send()
    };
    aws.list(DESCRIBE_ACCESS_POINTS, call, |reply| {
        Page::new(reply.access_points(), reply.next_token()).map(|found| {
            (
                found.access_point_id.clone().unwrap_or_default(),
                tags(found.tags()),
            )
        })
    })
    .await
}

pub async fn parent(aws: &Aws, id: &str) -> Result<String, Problem> {
    if id.starts_with("fsap-") {
        let reply = aws
            .read(DESCRIBE_ACCESS_POINTS, || {
                aws.efs()
                    .describe_access_points()
                    .access_point_id(id)
                    .send()
            })
            .await?;
        return the(
            id,
            reply
                .access_points()
                .iter()
                .filter_map(|found| found.file_system_id.clone()),
        );
    }
    let reply = aws
        .read(DESCRIBE_MOUNT_TARGETS, || {
            aws.efs()
                .describe_mount_targets()
                .mount_target_id(id)
                .send()
        })
        .await?;
    the(
        id,
        reply
            .mount_targets()
            .iter()
            .map(|found| found.file_system_id.clone()),
    )
}

pub async fn set_groups(aws: &Aws, mount_target: &str, groups: &Groups) -> Result<(), Problem> {
    let request = aws
        .efs()
        .modify_mount_target_security_groups()
        .mount_target_id(mount_target)
        .set_security_groups(ids(groups));
    aws.write(
        "elasticfilesystem:ModifyMountTargetSecurityGroups",
        request.send(),
    )
    .await
    .map(drop)
}

pub async fn tag(aws: &Aws, id: &str, tags: &Tags) -> Result<(), Problem> {
    let tags = tags
        .iter()
        .flat_map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    let request = aws
        .efs()
        .tag_resource()
        .resource_id(id)
        .set_tags(Some(tags));
    aws.write("elasticfilesystem:TagResource", request.send())
        .await
        .map(drop)
}

pub async fn untag(aws: &Aws, id: &str, keys: Vec<String>) -> Result<(), Problem> {
    let request = aws
        .efs()
        .untag_resource()
        .resource_id(id)
        .set_tag_keys(Some(keys));
    aws.write("elasticfilesystem:UntagResource", request.send())
        .await
        .map(drop)
}
