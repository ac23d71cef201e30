//! AWS storage as resources of the AWS provider.

pub(super) mod tables;

use std::collections::BTreeMap;

use serde_json::Value as Json;

use self::tables::{Mapping, mappings};
use super::hcl::Value;
use super::resource::{Resource, unsettled};
use super::table;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::{EndpointKind, Service};
use crate::core::model::ids::{Groups, Tags};
use crate::core::record::PREFIX;
use crate::core::record::stored::Stored;
use crate::core::{count, join};

/// The argument of every FSx resource that the provider cannot read.
pub const FSX_GROUPS: &str = "security_group_ids";

/// A file system, with AWS's replies about it.
pub struct Description {
    pub stored: Stored,
    /// With the lists that other calls give about it as further members.
    pub file_system: Json,
    /// By their ids.
    pub mount_targets: BTreeMap<String, Json>,
}

/// Whether a resource type is one of FSx's file systems or its cache.
pub fn is_fsx(r#type: &str) -> bool {
    let services = Service::storage_of(Cloud::Aws)
        .filter(|service| service.row().endpoint_kind == EndpointKind::Interfaces);
    let mut found = services
        .flat_map(|service| service.row().kinds)
        .filter_map(|kind| mappings(*kind));
    found.any(|mappings| mappings.file_system.0 == r#type)
}

/// The members of a file system's reply that an import reads.
pub fn member_names(kind: Kind) -> Vec<&'static str> {
    mappings(kind).map_or_else(Vec::new, |mappings| {
        table::member_names(mappings.file_system.1)
    })
}

/// The file system, and then its mount targets.
pub fn resources(description: &Description) -> Vec<Resource> {
    let Description {
        stored,
        file_system: reply,
        ..
    } = description;
    let Some(mappings) = mappings(stored.storage.kind) else {
        return Vec::new();
    };
    let (r#type, table) = mappings.file_system;
    let mut resource = Resource::new(r#type, label(stored), &stored.storage.id)
        .fill(table, reply)
        .warn(unsettled(&stored.storage.state));
    let mut all = Vec::new();
    match mappings.mount_target {
        Some(mapping) => all = mount_targets(description, mapping, &resource),
        None => resource = with_unreadable_groups(resource, stored),
    }
    if let Some(parts) = separate_parts(stored.storage.kind) {
        resource = resource.remark(format!(
            "Left out, since they are resources of their own: any {parts}."
        ));
    }
    all.insert(0, tagged((mappings.finish)(resource, reply), stored));
    all
}

fn separate_parts(kind: Kind) -> Option<&'static str> {
    match kind {
        Kind::Efs => Some("policy, access points, backup policy and replication"),
        Kind::S3files => Some("policy and access points"),
        Kind::FsxLustre => Some("data repository associations"),
        Kind::FsxOntap => Some("storage virtual machines and volumes"),
        Kind::FsxOpenzfs => Some("volumes below the root"),
        _ => None,
    }
}

fn label(stored: &Stored) -> &str {
    stored.tags.get("Name").map_or("", String::as_str)
}

fn mount_targets(
    description: &Description,
    (r#type, table): Mapping,
    parent: &Resource,
) -> Vec<Resource> {
    let stored = &description.stored;
    let mut live: BTreeMap<_, _> = stored
        .endpoints
        .iter()
        .map(|endpoint| (&endpoint.at.id, endpoint.groups.clone()))
        .collect();
    live.extend(stored.unseen.iter().map(|id| (id, Groups::new())));
    let described = live.into_iter().filter_map(|(id, groups)| {
        let resource =
            Resource::new(r#type, label(stored), id).set("file_system_id", parent.attribute("id"));
        Some(
            resource
                .fill(table, description.mount_targets.get(&**id)?)
                .groups("security_groups", &groups),
        )
    });
    described.collect()
}

fn tagged(resource: Resource, stored: &Stored) -> Resource {
    let settable = stored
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

/// No FSx call returns the groups, so they are taken from the interfaces.
fn with_unreadable_groups(resource: Resource, stored: &Stored) -> Resource {
    resource
        .groups(FSX_GROUPS, &stored.common_groups())
        .ignore(Value::Reference(FSX_GROUPS.into()))
        .remark(format!(
            "The provider cannot read {FSX_GROUPS}, and without ignore_changes would replace this."
        ))
        .warn(doubt_about_groups(stored))
}

fn doubt_about_groups(stored: &Stored) -> Option<String> {
    let (common, all) = (stored.common_groups(), stored.endpoints.len());
    let mut partial = BTreeMap::<_, usize>::new();
    for group in stored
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
        let unseen = count(stored.unseen.len(), "interface");
        (!stored.unseen.is_empty())
            .then(|| format!("EC2 does not show {unseen} yet, whose groups may differ."))
    }
}
