//! The calls to Amazon S3 Files.

use aws_sdk_s3files::types::{LifeCycleState, Tag};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::{EndpointInterface, StorageDescription, nfs_state};
use crate::aws::client::sdk_client;
use crate::aws::{Aws, CALLS_AT_ONCE, PAGE_SIZE};
use crate::core::catalog::kinds::Kind;
use crate::core::model::error::{CloudError, exactly_one, if_found};
use crate::core::model::ids::Tags;
use crate::core::model::resources::{Child, Storage};
use crate::core::model::serving::{Owner, Serving, Share};
use crate::engine::paging::{self, Page};

sdk_client!(client, aws_sdk_s3files);

fn pairs(list: &[Tag]) -> impl Iterator<Item = (String, String)> {
    list.iter().map(|tag| (tag.key.clone(), tag.value.clone()))
}

fn word(status: Option<&LifeCycleState>) -> String {
    status.map_or("", LifeCycleState::as_str).to_owned()
}

fn storage(id: &str, arn: &str, status: Option<&LifeCycleState>) -> Storage {
    Storage {
        state: nfs_state(&word(status)),
        serving: Serving {
            status: word(status),
            ..Serving::default()
        },
        arn: arn.to_owned(),
        ..Storage::new(id, Kind::S3files)
    }
}

pub async fn file_system(aws: &Aws, id: &str) -> Result<StorageDescription, CloudError> {
    let call = || client(aws).get_file_system().file_system_id(id).send();
    let found = aws.read("s3files:GetFileSystem", call).await?;
    Ok(StorageDescription {
        storage: storage(
            id,
            found.file_system_arn().unwrap_or_default(),
            found.status(),
        ),
        tags: Some(pairs(found.tags()).collect()),
    })
}

pub async fn file_systems(
    aws: &Aws,
    token: Option<String>,
) -> Result<Page<StorageDescription>, CloudError> {
    let request = client(aws)
        .list_file_systems()
        .max_results(PAGE_SIZE)
        .set_next_token(token);
    let reply = aws
        .read("s3files:ListFileSystems", || request.clone().send())
        .await?;
    Ok(
        Page::new(reply.file_systems(), reply.next_token()).map(|found| StorageDescription {
            storage: storage(
                &found.file_system_id,
                &found.file_system_arn,
                Some(&found.status),
            ),
            tags: None,
        }),
    )
}

pub async fn mount_targets(aws: &Aws, id: &str) -> Result<Vec<EndpointInterface>, CloudError> {
    let call = |token| {
        client(aws)
            .list_mount_targets()
            .file_system_id(id)
            .set_next_token(token)
            .send()
    };
    aws.read_all("s3files:ListMountTargets", call, |reply| {
        Page::new(reply.mount_targets(), reply.next_token()).map(|found| EndpointInterface {
            id: found.mount_target_id().into(),
            interface: found.network_interface_id().map(Into::into),
            network: found.vpc_id().map(Into::into),
            status: word(found.status()),
        })
    })
    .await
}

pub async fn shares(aws: &Aws, id: &str) -> Result<Vec<Share>, CloudError> {
    let call = |token| {
        client(aws)
            .list_access_points()
            .file_system_id(id)
            .set_next_token(token)
            .send()
    };
    aws.read_all("s3files:ListAccessPoints", call, |reply| {
        Page::new(reply.access_points(), reply.next_token()).map(|found| {
            let root = found.root_directory();
            Share {
                id: found.access_point_id().into(),
                arn: found.access_point_arn.clone(),
                status: word(Some(&found.status)),
                user: found.posix_user().map(|user| (user.uid, user.gid)),
                ..Share::at_directory(
                    root.and_then(|directory| directory.path()),
                    root.and_then(|directory| directory.creation_permissions())
                        .map(|info| Owner::new(info.owner_uid, info.owner_gid, &info.permissions)),
                )
            }
        })
    })
    .await
}

/// Access points are listed only by file system.
pub async fn all_shares(aws: &Aws) -> Result<Vec<(String, Share)>, CloudError> {
    let all = paging::all(|token| file_systems(aws, token)).await?;
    let reading = stream::iter(all).map(async |StorageDescription { storage, .. }| {
        let own = shares(aws, &storage.id).await?.into_iter();
        Ok(Vec::from_iter(
            own.map(|share| (storage.id.to_string(), share)),
        ))
    });
    reading.buffered(CALLS_AT_ONCE).try_concat().await
}

pub async fn policy(aws: &Aws, id: &str) -> Result<Option<String>, CloudError> {
    let call = || {
        client(aws)
            .get_file_system_policy()
            .file_system_id(id)
            .send()
    };
    Ok(Some(
        aws.read("s3files:GetFileSystemPolicy", call).await?.policy,
    ))
}

pub async fn access_points(aws: &Aws, id: &str) -> Result<Vec<(Share, Child)>, CloudError> {
    let reading = stream::iter(shares(aws, id).await?).map(async |share| {
        let id = share.id.to_string();
        let call = |token| {
            client(aws)
                .list_tags_for_resource()
                .resource_id(&id)
                .set_next_token(token)
                .send()
        };
        let reading = aws.read_all("s3files:ListTagsForResource", call, |reply| {
            Page::new(pairs(reply.tags()), reply.next_token())
        });
        // The CSI driver deletes access points all the time.
        let child = if_found(reading.await)?.map(|tags| Child {
            tagged: id.clone(),
            id,
            tags: tags.into_iter().collect(),
        });
        Ok::<_, CloudError>(child.map(|child| (share, child)))
    });
    let found: Vec<_> = reading.buffered(CALLS_AT_ONCE).try_collect().await?;
    Ok(found.into_iter().flatten().collect())
}

/// The file system of a mount target.
pub async fn parent(aws: &Aws, id: &str) -> Result<String, CloudError> {
    let call = || client(aws).get_mount_target().mount_target_id(id).send();
    exactly_one(
        id,
        aws.read("s3files:GetMountTarget", call)
            .await?
            .file_system_id,
    )
}

pub async fn set_groups(
    aws: &Aws,
    mount_target: &str,
    groups: Vec<String>,
) -> Result<(), CloudError> {
    let request = client(aws)
        .update_mount_target()
        .mount_target_id(mount_target)
        .set_security_groups(Some(groups));
    aws.write("s3files:UpdateMountTarget", request.send())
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
    aws.write("s3files:TagResource", request.send())
        .await
        .map(drop)
}

pub async fn untag(aws: &Aws, id: &str, keys: Vec<String>) -> Result<(), CloudError> {
    let request = client(aws)
        .untag_resource()
        .resource_id(id)
        .set_tag_keys(Some(keys));
    aws.write("s3files:UntagResource", request.send())
        .await
        .map(drop)
}
