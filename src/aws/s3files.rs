//! The calls to Amazon S3 Files.

use aws_sdk_s3files::types::{LifeCycleState, Tag};

use super::Aws;
use super::service::{FileSystem, MountTarget, PAGE_SIZE, ids, nfs_state, the};
use crate::core::model::{Groups, Kind, State, Tags};
use crate::core::outcome::Problem;
use crate::paging::Page;

fn tags(list: &[Tag]) -> impl Iterator<Item = (String, String)> {
    list.iter().map(|tag| (tag.key.clone(), tag.value.clone()))
}

fn state(status: Option<&LifeCycleState>) -> State {
    nfs_state(status.map_or("", LifeCycleState::as_str))
}

pub async fn file_system(aws: &Aws, id: &str) -> Result<FileSystem, Problem> {
    let found = aws
        .read("s3files:GetFileSystem", || {
            aws.s3files().get_file_system().file_system_id(id).send()
        })
        .await?;
    let bare = FileSystem::new(
        id,
        found.file_system_arn().unwrap_or_default(),
        Kind::S3files,
        state(found.status()),
    );
    Ok(FileSystem {
        tags: Some(tags(found.tags()).collect()),
        ..bare
    })
}

pub async fn file_systems(aws: &Aws, token: Option<String>) -> Result<Page<FileSystem>, Problem> {
    let request = aws
        .s3files()
        .list_file_systems()
        .max_results(PAGE_SIZE)
        .set_next_token(token);
    let reply = aws
        .read("s3files:ListFileSystems", || request.clone().send())
        .await?;
    Ok(
        Page::new(reply.file_systems(), reply.next_token()).map(|found| {
            FileSystem::new(
                &found.file_system_id,
                &found.file_system_arn,
                Kind::S3files,
                state(Some(&found.status)),
            )
        }),
    )
}

pub async fn mount_targets(aws: &Aws, id: &str) -> Result<Vec<MountTarget>, Problem> {
    let call = |token| {
        aws.s3files()
            .list_mount_targets()
            .file_system_id(id)
            .set_next_token(token)
            .send()
    };
    aws.list("s3files:ListMountTargets", call, |reply| {
        Page::new(reply.mount_targets(), reply.next_token()).map(|found| MountTarget {
            id: found.mount_target_id.clone(),
            interface: found.network_interface_id.clone(),
            state: state(found.status()),
        })
    })
    .await
}

pub async fn access_points(aws: &Aws, id: &str) -> Result<Vec<(String, Tags)>, Problem> {
    let call = |token| {
        aws.s3files()
            .list_access_points()
            .file_system_id(id)
            .set_next_token(token)
            .send()
    };
    let listed = aws.list("s3files:ListAccessPoints", call, |reply| {
        Page::new(reply.access_points(), reply.next_token())
            .map(|found| found.access_point_id.clone())
    });
    let mut access_points = Vec::new();
    for id in listed.await? {
        let call = |token| {
            aws.s3files()
                .list_tags_for_resource()
                .resource_id(&id)
                .set_next_token(token)
                .send()
        };
        let found = aws
            .list("s3files:ListTagsForResource", call, |reply| {
                Page::new(tags(reply.tags()), reply.next_token())
            })
            .await?;
        access_points.push((id, found.into_iter().collect()));
    }
    Ok(access_points)
}

/// The file system of a mount target. An access point's is in its ARN, so it is never looked up.
pub async fn parent(aws: &Aws, id: &str) -> Result<String, Problem> {
    let found = aws
        .read("s3files:GetMountTarget", || {
            aws.s3files().get_mount_target().mount_target_id(id).send()
        })
        .await?;
    the(id, found.file_system_id)
}

pub async fn set_groups(aws: &Aws, mount_target: &str, groups: &Groups) -> Result<(), Problem> {
    let request = aws
        .s3files()
        .update_mount_target()
        .mount_target_id(mount_target)
        .set_security_groups(ids(groups));
    aws.write("s3files:UpdateMountTarget", request.send())
        .await
        .map(drop)
}

pub async fn tag(aws: &Aws, id: &str, tags: &Tags) -> Result<(), Problem> {
    let tags = tags
        .iter()
        .flat_map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    aws.write(
        "s3files:TagResource",
        aws.s3files()
            .tag_resource()
            .resource_id(id)
            .set_tags(Some(tags))
            .send(),
    )
    .await
    .map(drop)
}

pub async fn untag(aws: &Aws, id: &str, keys: Vec<String>) -> Result<(), Problem> {
    let request = aws
        .s3files()
        .untag_resource()
        .resource_id(id)
        .set_tag_keys(Some(keys));
    aws.write("s3files:UntagResource", request.send())
        .await
        .map(drop)
}
