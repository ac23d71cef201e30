//! AWS storage as resources of the AWS provider.

mod replies;
mod tables;

use std::collections::BTreeMap;

use serde_json::Value as Json;

use super::hcl::Value;
use super::resource::{Resource, unsettled};
use super::table::Table;
use crate::aws::Aws;
use crate::aws::service::Service;
use crate::core::model::{Groups, Kind, State, Storage, Tags};
use crate::core::outcome::{Problem, Reason};
use crate::core::record::PREFIX;
use crate::core::{count, join};
use crate::input::Fields;

/// The argument of every FSx resource that the provider cannot read.
pub const FSX_GROUPS: &str = "security_group_ids";

/// A resource type and its arguments.
type Mapping = (&'static str, Table);

/// For each kind, its file system and its mount targets. FSx has none of those.
const KINDS: [(Kind, Mapping, Option<Mapping>); 7] = [
    (
        Kind::Efs,
        ("aws_efs_file_system", tables::EFS),
        Some(("aws_efs_mount_target", tables::EFS_MOUNT_TARGET)),
    ),
    (
        Kind::S3files,
        ("aws_s3files_file_system", tables::S3_FILES),
        Some(("aws_s3files_mount_target", tables::S3_FILES_MOUNT_TARGET)),
    ),
    (
        Kind::FsxLustre,
        ("aws_fsx_lustre_file_system", tables::LUSTRE),
        None,
    ),
    (
        Kind::FsxOntap,
        ("aws_fsx_ontap_file_system", tables::ONTAP),
        None,
    ),
    (
        Kind::FsxOpenzfs,
        ("aws_fsx_openzfs_file_system", tables::OPENZFS),
        None,
    ),
    (
        Kind::FsxWindows,
        ("aws_fsx_windows_file_system", tables::WINDOWS),
        None,
    ),
    (
        Kind::FsxFileCache,
        ("aws_fsx_file_cache", tables::FILE_CACHE),
        None,
    ),
];

/// Whether a resource type is one of FSx's file systems or its cache.
pub fn is_fsx(r#type: &str) -> bool {
    KINDS
        .iter()
        .any(|(_, (name, _), mount_target)| *name == r#type && mount_target.is_none())
}

/// The groups that are on every one of the storage's endpoints.
pub fn common_groups(storage: &Storage) -> Groups {
    let lists = storage
        .endpoints
        .iter()
        .map(|endpoint| endpoint.groups.clone());
    lists
        .reduce(|common, groups| &common & &groups)
        .unwrap_or_default()
}

/// The file system, and then its mount targets.
pub async fn resources(aws: &Aws, storage: &Storage) -> Result<Vec<Resource>, Problem> {
    let id = &storage.id;
    let Some(((_, (r#type, table), mount_target), service)) = KINDS
        .into_iter()
        .find(|(kind, ..)| *kind == storage.kind)
        .zip(Service::of(storage.kind))
    else {
        return Err(Reason::IrrelevantEvent.because(format!("{id} is not storage")));
    };
    if let State::Gone(word) = &storage.state {
        return Err(Reason::Gone.because(format!("{id} is {word}")));
    }
    let reply = replies::file_system(aws, service, id).await?;
    let label = storage.tags.get("Name").map_or("", String::as_str);
    let resource = Resource::new(r#type, label, id)
        .fill(table, &reply)
        .warn(unsettled(&storage.state));
    let Some((r#type, table)) = mount_target else {
        return Ok(vec![tagged(fsx(resource, storage, &reply), storage)]);
    };

    let mut described = BTreeMap::from_iter(replies::mount_targets(aws, service, id).await?);
    let live = storage
        .endpoints
        .iter()
        .map(|endpoint| (&endpoint.id, endpoint.groups.clone()));
    let live: BTreeMap<_, _> = live
        .chain(storage.unseen.iter().map(|id| (id, Groups::new())))
        .collect();
    let parent = resource.attribute("id");
    let mount_targets = live.into_iter().filter_map(|(id, groups)| {
        let resource = Resource::new(r#type, label, id).set("file_system_id", parent.clone());
        Some(
            resource
                .fill(table, &described.remove(id)?)
                .groups("security_groups", &groups),
        )
    });
    Ok([tagged(resource, storage)]
        .into_iter()
        .chain(mount_targets)
        .collect())
}

fn tagged(resource: Resource, storage: &Storage) -> Resource {
    let settable = storage
        .tags
        .clone()
        .into_iter()
        .filter(|(key, _)| !key.starts_with("aws:"));
    let (results, tags): (Tags, Tags) = settable.partition(|(key, _)| key.starts_with(PREFIX));
    let resource = resource.tags("tags", tags);
    if results.is_empty() {
        return resource;
    }
    resource
        .remark("mountlink's result tags are left out. So that Terraform keeps them, give the provider:")
        .remark(format!("ignore_tags {{ key_prefixes = [\"{PREFIX}\"] }}"))
}

/// Adds what no FSx call returns.
fn fsx(resource: Resource, storage: &Storage, reply: &Json) -> Resource {
    let resource = resource
        .groups(FSX_GROUPS, &common_groups(storage))
        .ignore(Value::Reference(FSX_GROUPS.into()))
        .remark(format!(
            "The provider cannot read {FSX_GROUPS}, and without ignore_changes would replace this."
        ))
        .warn(doubt_about_groups(storage));
    let directory = Fields(reply)
        .get("WindowsConfiguration.SelfManagedActiveDirectoryConfiguration")
        .map(Fields);
    match storage.kind {
        Kind::FsxOntap => resource.secret(None, "fsx_admin_password"),
        Kind::FsxWindows
            if directory
                .is_some_and(|fields| fields.text("DomainJoinServiceAccountSecret").is_none()) =>
        {
            resource.secret(Some("self_managed_active_directory"), "password")
        }
        Kind::FsxFileCache => {
            let resource = resource.ignore(Value::Reference(
                "copy_tags_to_data_repository_associations".into(),
            ));
            if reply.get("Associations").is_some() {
                return resource;
            }
            resource
                .ignore(Value::Reference("data_repository_association".into()))
                .remark("For a cache with no data_repository_association, the provider reads all those of the region.")
        }
        _ => resource,
    }
}

fn doubt_about_groups(storage: &Storage) -> Option<String> {
    let (common, all) = (common_groups(storage), storage.endpoints.len());
    let mut partial = BTreeMap::<_, usize>::new();
    for group in storage
        .endpoints
        .iter()
        .flat_map(|endpoint| endpoint.groups.difference(&common))
    {
        *partial.entry(group).or_default() += 1;
    }
    if !partial.is_empty() {
        let shares = join(
            partial
                .iter()
                .map(|(group, on)| format!("{group} is on {on} of {all}")),
            ", ",
        );
        Some(format!(
            "its interfaces disagree on their groups: {shares}. {FSX_GROUPS} has only those that are on all."
        ))
    } else if all == 0 {
        Some(format!(
            "EC2 shows none of its interfaces, so {FSX_GROUPS} is left out."
        ))
    } else {
        let unseen = count(storage.unseen.len(), "interface");
        (!storage.unseen.is_empty())
            .then(|| format!("EC2 does not show {unseen} yet, whose groups may differ."))
    }
}
