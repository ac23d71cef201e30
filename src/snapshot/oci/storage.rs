//! A snapshot's storage on OCI, with its exports and file systems.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{OptionFuture, join};
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::{Reader, elsewhere, optional, resource, text, texts};
use crate::core::model::error::CloudError;
use crate::core::model::ids::ResourceRef;
use crate::inspect::fleet::{Listed, Progress};
use crate::inspect::stored;
use crate::oci::client::{AT_ONCE, each};
use crate::oci::storage::{self, Calls, GET_EXPORT, GET_FILE_SYSTEM};
use crate::oci::topology;
use crate::sandbox::oci::world::Resource;
use crate::snapshot::{Scope, excerpt, members, sorted, take};
use crate::terraform;

/// The members of a reply that have a key of their own in a world.
const OWN_KEYS: [&str; 5] = [
    "displayName",
    "compartmentId",
    "availabilityDomain",
    "subnetId",
    "path",
];

/// The settings that an import reads.
fn settings(reply: &Value) -> Map<String, Value> {
    let mut api = excerpt(reply, &terraform::oci::member_names());
    for member in OWN_KEYS {
        take(&mut api, member);
    }
    members(api)
}

/// A mount target or a Lustre file system.
struct Holder {
    resource: ResourceRef,
    reply: Value,
    written: Resource,
    exports: Vec<(String, Resource)>,
}

impl Reader<'_> {
    /// Gives the replies about all that holds groups.
    pub(super) async fn storage(
        &mut self,
        scope: &Scope,
        progress: &impl Fn(Progress),
    ) -> Result<Vec<Value>, CloudError> {
        let (resources, mut file_systems) = match scope {
            Scope::Everything => self.list().await,
            Scope::Only(chosen) => (
                BTreeSet::from_iter(&chosen.storage)
                    .into_iter()
                    .map(|resource| (resource.clone(), None))
                    .collect(),
                chosen.file_systems.iter().cloned().collect(),
            ),
        };
        progress(Progress::Found(resources.len()));
        let own = file_systems.clone();
        let reading = each(resources, async |(resource, listed)| {
            let reading = self
                .oci
                .get(&Calls::of(resource.service)?.get, &resource.id)
                .await;
            let reply: Value = match listed {
                None => reading?,
                Some(listed) => self
                    .unread
                    .check(reading, Some(&resource.id))
                    .unwrap_or(listed),
            };
            let holder = Box::pin(self.with_exports(resource, reply)).await;
            progress(Progress::ReadOne);
            Ok(holder)
        });
        let mut holders = reading.await?;
        // A file system may be served through a mount target in another compartment.
        let sets = BTreeSet::from_iter(
            holders
                .iter()
                .filter_map(|holder| holder.written.export_set.clone()),
        );
        let serving = each(&own, async |id| {
            let reading = async {
                let mut exports = storage::exports(self.oci, "fileSystemId", id).await?;
                exports.retain(|export| !sets.contains(&export.export_set_id));
                storage::mount_targets_serving(self.oci, &exports).await
            };
            Ok(self
                .unread
                .check(reading.await, Some(id))
                .unwrap_or_default())
        });
        for resource in BTreeSet::from_iter(serving.await?.into_iter().flatten()) {
            if holders.iter().all(|holder| holder.resource != resource)
                && let Some(reply) = self
                    .get(&Calls::of(resource.service)?.get, &resource.id)
                    .await
            {
                holders.push(Box::pin(self.with_exports(resource, reply)).await);
            }
        }
        let mut replies = Vec::new();
        for Holder {
            resource,
            reply,
            written,
            exports,
        } in holders
        {
            file_systems.extend(exports.iter().map(|(_, export)| export.file_system.clone()));
            self.world.exports.extend(exports);
            self.world
                .storage_of(Calls::of(resource.service)?.kind)
                .insert(resource.id.into(), written);
            replies.push(reply);
        }
        progress(Progress::Found(file_systems.len()));
        let reading = each(file_systems, async |id| {
            let written = self.get(&GET_FILE_SYSTEM, &id).await.map(|reply| Resource {
                api: settings(&reply),
                ..resource(&reply)
            });
            progress(Progress::ReadOne);
            Ok((id, written.unwrap_or_else(elsewhere)))
        });
        self.world.file_systems = reading.await?.into_iter().collect();
        Ok(replies)
    }

    async fn with_exports(&self, resource: ResourceRef, reply: Value) -> Holder {
        let exports = reply["exportSetId"]
            .as_str()
            .map(|set| self.exports(&resource.id, set));
        let (written, exports) = join(self.holder(&reply), OptionFuture::from(exports)).await;
        Holder {
            resource,
            reply,
            written,
            exports: exports.unwrap_or_default(),
        }
    }

    /// All that holds groups, each with what its list says of it; and the OCIDs of all file systems.
    async fn list(&self) -> (Vec<(ResourceRef, Option<Value>)>, BTreeSet<String>) {
        let (listed, failures) = stored::listed(self.oci).await;
        failures
            .into_iter()
            .for_each(|(from, error)| self.unread.note_list(&from, error));
        let as_reply = |(resource, known): Listed| {
            let (storage, endpoints) = (
                known.storage(&resource).ok()?,
                known.endpoints(&resource).ok()?,
            );
            let endpoint = endpoints.found.first()?;
            let reply = json!({
                "displayName": storage.name, "compartmentId": storage.compartment, "lifecycleState": storage.serving.status,
                "subnetId": endpoint.subnet, "nsgIds": endpoint.groups, "freeformTags": known.tags(&resource).ok(),
                "exportSetId": storage.export_set, "privateIpIds": storage.interfaces,
            });
            Some((resource, Some(reply)))
        };
        let mut file_systems = BTreeSet::new();
        for compartment in self.oci.compartments() {
            let reading = storage::file_systems(self.oci, compartment).await;
            file_systems.extend(
                self.unread
                    .check(reading, Some(compartment))
                    .unwrap_or_default()
                    .into_keys(),
            );
        }
        (
            listed.into_iter().filter_map(as_reply).collect(),
            file_systems,
        )
    }

    async fn holder(&self, reply: &Value) -> Resource {
        let locks = reply["locks"].as_array().into_iter().flatten();
        let lock = locks
            .map(|lock| text(lock, "type"))
            .max_by_key(|word| *word == "FULL");
        let mut written = Resource {
            subnet: text(reply, "subnetId").to_owned(),
            groups: sorted(texts(reply, "nsgIds")),
            export_set: optional(reply, "exportSetId"),
            lock: lock.map(str::to_owned),
            address: text(reply, "managementServiceAddress").parse().ok(),
            api: settings(reply),
            ..resource(reply)
        };
        if written.export_set.is_some() {
            let addresses = written.private_ips.insert(BTreeMap::new());
            for id in texts(reply, "privateIpIds").chain(texts(reply, "mountTargetIpv6Ids")) {
                let found = self
                    .unread
                    .check(topology::address(self.oci, id).await, Some(id));
                if let Some(first) = found.as_ref().filter(|_| addresses.is_empty()) {
                    let table = self.unread.check(first.route_table(self.oci).await, None);
                    written.route_table = table.flatten().map(Into::into);
                }
                addresses.insert(id.to_owned(), found.map(|found| found.ip_address));
            }
        }
        written.api.extend(members(excerpt(reply, &["lnet"])));
        written
    }

    async fn exports(&self, mount_target: &str, export_set: &str) -> Vec<(String, Resource)> {
        let listing = storage::exports(self.oci, "exportSetId", export_set).await;
        let listed = self
            .unread
            .check(listing, Some(export_set))
            .unwrap_or_default();
        let reading = stream::iter(listed).map(async |export| {
            let reply = self.get(&GET_EXPORT, &export.id).await.unwrap_or_default();
            let path = text(&reply, "path");
            let written = Resource {
                name: path.strip_prefix('/').unwrap_or(path).to_owned(),
                mount_target: mount_target.to_owned(),
                file_system: export.file_system_id,
                api: settings(&reply),
                ..resource(&reply)
            };
            (export.id, written)
        });
        reading.buffered(AT_ONCE).collect().await
    }
}
