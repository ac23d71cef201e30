//! OCI storage as resources of the OCI provider.

mod tables;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value as Json;

use super::hcl::Value;
use super::resource::{Resource, unsettled};
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::{Groups, Tags};
use crate::core::model::resources::State;
use crate::core::record::PREFIX;

/// OCI's replies about resources that belong together.
#[derive(Default)]
pub struct Description {
    /// Mount targets and Lustre file systems.
    pub group_holders: Vec<(Kind, Json)>,
    pub file_systems: Vec<Json>,
    pub exports: Vec<Json>,
}

/// The members of OCI's replies that an import reads as arguments.
pub fn member_names() -> Vec<&'static str> {
    let of_holders = tables::GROUP_HOLDERS.map(|(.., table)| table).into_iter();
    let all = of_holders.chain([tables::FILE_SYSTEM, tables::EXPORT]);
    all.flat_map(super::table::member_names).collect()
}

pub fn resources(description: &Description) -> Vec<Resource> {
    let mut all = Vec::new();
    // How an export refers to each export set and each file system, by their OCIDs.
    let mut references = BTreeMap::new();
    for (kind, reply) in &description.group_holders {
        let Some((_, r#type, table)) = tables::GROUP_HOLDERS
            .into_iter()
            .find(|(found, ..)| found == kind)
        else {
            continue;
        };
        let resource = with_groups_and_tags(begin(r#type, reply).fill(table, reply), reply);
        references.insert(
            text(reply, "exportSetId"),
            resource.attribute("export_set_id"),
        );
        all.push(resource);
    }
    for reply in &description.file_systems {
        let resource =
            begin("oci_file_storage_file_system", reply).fill(tables::FILE_SYSTEM, reply);
        references.insert(text(reply, "id"), resource.attribute("id"));
        all.push(
            resource
                .tags("defined_tags", defined_tags(reply))
                .tags("freeform_tags", tags(&reply["freeformTags"])),
        );
    }
    for reply in &description.exports {
        let refer = |member| {
            references
                .get(text(reply, member))
                .cloned()
                .unwrap_or_else(|| text(reply, member).into())
        };
        let resource = begin("oci_file_storage_export", reply)
            .set("export_set_id", refer("exportSetId"))
            .set("file_system_id", refer("fileSystemId"));
        all.push(resource.fill(tables::EXPORT, reply));
    }
    all
}

fn text<'a>(reply: &'a Json, member: &str) -> &'a str {
    reply[member].as_str().unwrap_or_default()
}

/// A resource with no arguments yet.
fn begin(r#type: &'static str, reply: &Json) -> Resource {
    let label = ["displayName", "path"]
        .map(|member| text(reply, member))
        .into_iter()
        .find(|label| !label.is_empty());
    let state = match text(reply, "lifecycleState") {
        "ACTIVE" | "" => State::Ready,
        word => State::Settling(word.to_owned()),
    };
    Resource::new(r#type, label.unwrap_or_default(), text(reply, "id")).warn(unsettled(&state))
}

fn with_groups_and_tags(resource: Resource, reply: &Json) -> Resource {
    let groups: Groups = reply["nsgIds"]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Json::as_str)
        .map(Into::into)
        .collect();
    let is_result = |(key, _): &(String, String)| key.to_ascii_lowercase().starts_with(PREFIX);
    let (results, others): (Tags, Tags) = tags(&reply["freeformTags"])
        .into_iter()
        .partition(is_result);
    let mut ignored = BTreeSet::from(["owners", "record"].map(|name| format!("{PREFIX}{name}")));
    ignored.extend(results.into_keys());
    let resource = resource
        .groups("nsg_ids", &groups)
        .tags("defined_tags", defined_tags(reply))
        .tags("freeform_tags", others)
        .remark("No provider setting ignores free-form tags, so ignore_changes keeps mountlink's result tags.");
    ignored
        .into_iter()
        .map(|key| Value::Element("freeform_tags", key))
        .fold(resource, Resource::ignore)
}

fn tags(map: &Json) -> Tags {
    let as_text = |value: &Json| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    map.as_object()
        .into_iter()
        .flatten()
        .map(|(key, value)| (key.clone(), as_text(value)))
        .collect()
}

fn defined_tags(reply: &Json) -> Tags {
    let mut all = Tags::new();
    for (namespace, map) in reply["definedTags"].as_object().into_iter().flatten() {
        all.extend(
            tags(map)
                .into_iter()
                .map(|(key, value)| (format!("{namespace}.{key}"), value)),
        );
    }
    all
}
