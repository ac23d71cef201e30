//! OCI storage as resources of the OCI provider.

mod tables;

use std::collections::{BTreeMap, BTreeSet};

use serde::de::DeserializeOwned;
use serde_json::Value as Json;

use super::hcl::Value;
use super::resource::{Resource, unsettled};
use crate::core::model::{Kind, State};
use crate::core::outcome::{Problem, Reason};
use crate::core::record::PREFIX;
use crate::input::Fields;
use crate::oci::Oci;
use crate::oci::client::{Api, Call};
use crate::oci::storage::{self, Export, GET_EXPORT, GET_FILE_SYSTEM, LIST_DOMAINS, Service};
use crate::oci::wire::{Tagged, is_final, type_of};

const MOUNT_TARGET: &str = "oci_file_storage_mount_target";
const LUSTRE: &str = "oci_lustre_file_storage_lustre_file_system";
const LIST_FILE_SYSTEMS: Call = Call {
    name: "ListFileSystems",
    api: Api::FileStorage,
    path: "fileSystems",
    permission: "read file-systems",
};

/// The OCIDs of a compartment's live file systems.
pub async fn file_systems(oci: &Oci, compartment: &str) -> Result<BTreeSet<String>, Problem> {
    let (place, mut ids) = (("compartmentId", compartment), BTreeSet::new());
    for domain in oci.list::<Json>(&LIST_DOMAINS, "", &[place]).await? {
        let query = [
            place,
            (
                "availabilityDomain",
                domain["name"].as_str().unwrap_or_default(),
            ),
        ];
        let all: Vec<Json> = oci.list(&LIST_FILE_SYSTEMS, "", &query).await?;
        let live = all
            .iter()
            .filter(|found| !found["lifecycleState"].as_str().is_some_and(is_final));
        ids.extend(live.filter_map(|found| found["id"].as_str().map(str::to_owned)));
    }
    Ok(ids)
}

/// What an OCID names, with its exports and what is at their other ends.
pub async fn resources(oci: &Oci, ocid: &str) -> Result<Vec<Resource>, Problem> {
    let is_file_system = type_of(ocid) == Some("filesystem");
    let mut exports: Vec<Export> = match Service::of(ocid) {
        Some(_) => Vec::new(),
        None if is_file_system => storage::exports(oci, "fileSystemId", ocid).await?,
        None => vec![oci.get(&GET_EXPORT, ocid).await?],
    };
    let mut all = Vec::new();
    // How an export refers to each export set and each file system, by their OCIDs.
    let mut references = BTreeMap::new();
    for (id, service) in oci
        .resolve(ocid, None)
        .await?
        .iter()
        .filter_map(|id| Some((id, Service::of(id)?)))
    {
        let (resource, export_set) = group_holder(oci, service, id).await?;
        if let Some(export_set) = export_set {
            if id == ocid {
                exports = storage::exports(oci, "exportSetId", &export_set).await?;
            }
            references.insert(export_set, resource.attribute("export_set_id"));
        }
        all.push(resource);
    }
    let exported = exports.iter().map(|export| export.file_system_id.as_str());
    for id in BTreeSet::from_iter(exported.chain(is_file_system.then_some(ocid))) {
        let (resource, reply) =
            read(oci, &GET_FILE_SYSTEM, "oci_file_storage_file_system", id).await?;
        references.insert(id.to_owned(), resource.attribute("id"));
        all.push(tagged(
            resource.fill(tables::FILE_SYSTEM, &reply),
            parse(&reply, id)?,
        ));
    }
    exports.sort_by(|a, b| a.id.cmp(&b.id));
    for export in exports {
        // Read again, because a list gives no export options.
        let (resource, reply) =
            read(oci, &GET_EXPORT, "oci_file_storage_export", &export.id).await?;
        let refer = |id: String| references.get(&id).cloned().unwrap_or(Value::Text(id));
        let resource = resource.set("export_set_id", refer(export.export_set_id));
        all.push(
            resource
                .set("file_system_id", refer(export.file_system_id))
                .fill(tables::EXPORT, &reply),
        );
    }
    Ok(all)
}

/// A resource with no arguments yet, and the reply that has them.
async fn read(
    oci: &Oci,
    call: &Call,
    r#type: &'static str,
    id: &str,
) -> Result<(Resource, Json), Problem> {
    let reply: Json = oci.get(call, id).await?;
    let label = Fields(&reply)
        .text("displayName")
        .or(Fields(&reply).text("path"))
        .unwrap_or_default();
    let state = match Fields(&reply).text("lifecycleState") {
        Some(word) if is_final(word) => return Err(Reason::Gone.because(format!("{id} is {word}"))),
        Some("ACTIVE") | None => State::Ready,
        Some(word) => State::Settling(word.to_owned()),
    };
    Ok((
        Resource::new(r#type, label, id).warn(unsettled(&state)),
        reply,
    ))
}

fn parse<T: DeserializeOwned>(reply: &Json, id: &str) -> Result<T, Problem> {
    T::deserialize(reply)
        .map_err(|error| Reason::CloudError.because(format!("{id} cannot be read: {error}")))
}

/// A mount target and its export set, or a Lustre file system.
async fn group_holder(
    oci: &Oci,
    service: &Service,
    id: &str,
) -> Result<(Resource, Option<String>), Problem> {
    let (r#type, table) = if service.kind == Kind::OciLustre {
        (LUSTRE, tables::LUSTRE)
    } else {
        (MOUNT_TARGET, tables::MOUNT_TARGET)
    };
    let (resource, reply) = read(oci, &service.get, r#type, id).await?;
    let mut found: storage::Resource = parse(&reply, id)?;
    let mut results = BTreeSet::from(["owners", "record"].map(|name| format!("{PREFIX}{name}")));
    let is_result = |key: &String, _: &mut String| key.to_ascii_lowercase().starts_with(PREFIX);
    results.extend(
        found
            .tags
            .freeform_tags
            .extract_if(.., is_result)
            .map(|(key, _)| key),
    );
    let resource = tagged(resource.fill(table, &reply).groups("nsg_ids", &found.nsg_ids), found.tags)
        .remark("No provider setting ignores free-form tags, so ignore_changes keeps mountlink's result tags.");
    let ignored = results
        .into_iter()
        .map(|key| Value::Element("freeform_tags", key));
    Ok((
        ignored.fold(resource, Resource::ignore),
        found.export_set_id,
    ))
}

fn tagged(resource: Resource, tags: Tagged) -> Resource {
    let defined = tags.defined_tags.iter().flat_map(|(namespace, tags)| {
        let text = |value: &Json| {
            value
                .as_str()
                .map_or_else(|| value.to_string(), str::to_owned)
        };
        tags.iter()
            .map(move |(key, value)| (format!("{namespace}.{key}"), text(value)))
    });
    resource
        .tags("defined_tags", defined.collect())
        .tags("freeform_tags", tags.freeform_tags)
}
