//! The calls to Amazon FSx and File Cache. No FSx call shows or changes groups: that is done on the interfaces.

use aws_sdk_fsx::types::{FileSystemType, Tag};

use super::Aws;
use super::service::{FileSystem, PAGE_SIZE};
use crate::core::model::{Kind, State, Tags};
use crate::core::outcome::Problem;
use crate::paging::Page;

fn pairs(list: &[Tag]) -> impl Iterator<Item = (String, String)> {
    list.iter()
        .filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default())))
}

/// FSx adds interfaces while it creates and updates, so it is left alone then. A group may be what cures a misconfigured one.
fn state(lifecycle: Option<&str>) -> State {
    match lifecycle {
        Some("AVAILABLE" | "MISCONFIGURED" | "MISCONFIGURED_UNAVAILABLE") => State::Ready,
        Some(word @ ("DELETING" | "FAILED")) => State::Gone(word.to_owned()),
        other => State::Settling(other.unwrap_or("in no known state").to_owned()),
    }
}

pub async fn file_systems(
    aws: &Aws,
    id: Option<&str>,
    token: Option<String>,
) -> Result<Page<FileSystem>, Problem> {
    let request = aws.fsx().describe_file_systems().set_next_token(token);
    let request = if let Some(id) = id {
        request.file_system_ids(id)
    } else {
        request.max_results(PAGE_SIZE)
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
            _ => return None,
        };
        let state = state(found.lifecycle().map(|lifecycle| lifecycle.as_str()));
        Some(FileSystem {
            // This reply may leave out the tags of an OpenZFS file system.
            tags: found
                .tags
                .as_deref()
                .filter(|tags| kind != Kind::FsxOpenzfs || !tags.is_empty())
                .map(|tags| pairs(tags).collect()),
            vpc: found.vpc_id.clone(),
            subnets: found.subnet_ids().to_vec(),
            interfaces: found.network_interface_ids().to_vec(),
            ..FileSystem::new(found.file_system_id()?, found.resource_arn()?, kind, state)
        })
    });
    Ok(Page::new(known, reply.next_token()))
}

pub async fn caches(
    aws: &Aws,
    id: Option<&str>,
    token: Option<String>,
) -> Result<Page<FileSystem>, Problem> {
    let request = aws.fsx().describe_file_caches().set_next_token(token);
    let request = if let Some(id) = id {
        request.file_cache_ids(id)
    } else {
        request.max_results(PAGE_SIZE)
    };
    let reply = aws
        .read("fsx:DescribeFileCaches", || request.clone().send())
        .await?;
    let known = reply.file_caches().iter().filter_map(|found| {
        let state = state(found.lifecycle().map(|lifecycle| lifecycle.as_str()));
        Some(FileSystem {
            vpc: found.vpc_id.clone(),
            subnets: found.subnet_ids().to_vec(),
            interfaces: found.network_interface_ids().to_vec(),
            ..FileSystem::new(
                found.file_cache_id()?,
                found.resource_arn()?,
                Kind::FsxFileCache,
                state,
            )
        })
    });
    Ok(Page::new(known, reply.next_token()))
}

pub async fn tags(aws: &Aws, arn: &str) -> Result<Tags, Problem> {
    let call = |token| {
        aws.fsx()
            .list_tags_for_resource()
            .resource_arn(arn)
            .set_next_token(token)
            .send()
    };
    let found = aws
        .list("fsx:ListTagsForResource", call, |reply| {
            Page::new(pairs(reply.tags()), reply.next_token())
        })
        .await?;
    Ok(found.into_iter().collect())
}

pub async fn tag(aws: &Aws, arn: &str, tags: &Tags) -> Result<(), Problem> {
    let tags = tags
        .iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    aws.write(
        "fsx:TagResource",
        aws.fsx()
            .tag_resource()
            .resource_arn(arn)
            .set_tags(Some(tags))
            .send(),
    )
    .await
    .map(drop)
}

pub async fn untag(aws: &Aws, arn: &str, keys: Vec<String>) -> Result<(), Problem> {
    aws.write(
        "fsx:UntagResource",
        aws.fsx()
            .untag_resource()
            .resource_arn(arn)
            .set_tag_keys(Some(keys))
            .send(),
    )
    .await
    .map(drop)
}
