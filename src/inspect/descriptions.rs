//! Reads all that Terraform has to be told about storage.

use std::collections::BTreeSet;

use futures_util::future::try_join;
use serde_json::Value as Json;

use super::aws_replies::Replies;
use super::stored;
use crate::aws;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::resources::State;
use crate::core::record::stored::Stored;
use crate::engine::provider::unsupported;
use crate::oci::Oci;
use crate::oci::client::{Call, each};
use crate::oci::storage::{self, Calls, Export, GET_EXPORT, GET_FILE_SYSTEM};
use crate::oci::wire::{is_final, type_of};
use crate::terraform;

pub async fn on_aws(
    replies: &Replies,
    mut stored: Stored,
) -> Result<terraform::aws::Description, CloudError> {
    let (id, service) = (stored.storage.id.clone(), stored.storage.kind.service());
    if let State::Gone(word) | State::Failed(word) = &stored.storage.state {
        return Err(Fault::NotFound.saying(format!("{id} is {word}")));
    }
    stored
        .endpoints
        .retain(|endpoint| !matches!(endpoint.state, State::Failed(_)));
    let calls = aws::Calls::of(service)?;
    let mut file_system = replies.description(calls, &id).await?;
    replies.add_lists(calls, &id, &mut file_system).await?;
    let ids = stored.endpoints.iter().map(|endpoint| &*endpoint.at.id);
    let mount_targets = ids
        .filter_map(|id| Some((id.to_owned(), replies.take(id)?)))
        .collect();
    Ok(terraform::aws::Description {
        stored,
        file_system,
        mount_targets,
    })
}

/// What an OCID names, with its exports and what is at their other ends.
pub async fn on_oci(oci: &Oci, ocid: &str) -> Result<terraform::oci::Description, CloudError> {
    let mut exports: Vec<Export> = match type_of(ocid) {
        Some("filesystem") => storage::exports(oci, "fileSystemId", ocid).await?,
        Some("export") => vec![oci.get(&GET_EXPORT, ocid).await?],
        _ => Vec::new(),
    };
    let mut description = terraform::oci::Description::default();
    for resource in stored::resources_of(
        oci,
        &crate::oci::reference::parse(ocid).ok_or_else(unsupported)?,
    )
    .await?
    {
        let calls = Calls::of(resource.service)?;
        let reply = read_live(oci, &calls.get, &resource.id).await?;
        if let Some(export_set) = reply["exportSetId"]
            .as_str()
            .filter(|_| *resource.id == *ocid)
        {
            exports = storage::exports(oci, "exportSetId", export_set).await?;
        }
        description.group_holders.push((calls.kind, reply));
    }
    let exported = exports.iter().map(|export| export.file_system_id.as_str());
    let named = Some(ocid).filter(|ocid| type_of(ocid) == Some("filesystem"));
    let read = async |call, ids: BTreeSet<&str>| {
        each(ids, async |id| read_live(oci, call, id).await).await
    };
    (description.file_systems, description.exports) = try_join(
        read(&GET_FILE_SYSTEM, exported.chain(named).collect()),
        // Each is read again, because a list gives no export options.
        read(
            &GET_EXPORT,
            exports.iter().map(|export| &*export.id).collect(),
        ),
    )
    .await?;
    Ok(description)
}

async fn read_live(oci: &Oci, call: &Call, id: &str) -> Result<Json, CloudError> {
    let reply: Json = oci.get(call, id).await?;
    match reply["lifecycleState"].as_str() {
        Some(word) if is_final(word) => Err(Fault::NotFound.saying(format!("{id} is {word}"))),
        _ => Ok(reply),
    }
}

/// The OCIDs of a compartment's live file systems.
pub async fn oci_file_systems(oci: &Oci, compartment: &str) -> Result<Vec<String>, CloudError> {
    Ok(storage::file_systems(oci, compartment)
        .await?
        .into_keys()
        .collect())
}
