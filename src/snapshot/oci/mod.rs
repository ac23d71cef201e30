//! The `oci` part of a snapshot. OCI's replies are close to a world's entries, so each is written as it is read.

mod network;
mod storage;

use std::collections::BTreeMap;

use futures_util::{StreamExt, stream};
use serde_json::Value;

use super::unread::Unread;
use super::{Scope, sorted, unusual_state};
use crate::core::model::error::CloudError;
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::topology::Node;
use crate::inspect::fleet::Progress;
use crate::oci::Oci;
use crate::oci::client::{AT_ONCE, Call};
use crate::oci::wire::{Namespaces, Tagged};
use crate::sandbox::oci::world::{Resource, Tenancy};

/// For what is named, and could not be read or was not asked for. No command looks there.
const ELSEWHERE: &str = "ocid1.compartment.oc1..elsewhere";

struct Reader<'a> {
    oci: &'a Oci,
    unread: &'a Unread,
    /// What `explain` asked for some pods and claims. A StorageClass names subnets and groups that nothing uses yet.
    asked: Vec<Need>,
    world: Tenancy,
}

/// Fails if storage that was asked for cannot be read, or the credentials do not work at all.
pub async fn take(
    oci: &Oci,
    scope: &Scope,
    unread: &Unread,
    progress: &impl Fn(Progress),
) -> Result<Tenancy, CloudError> {
    let mut reader = Reader {
        oci,
        unread,
        asked: Vec::new(),
        world: Tenancy::default(),
    };
    let holders = reader.storage(scope, progress).await?;
    if let Scope::Only(chosen) = scope {
        let answered = chosen.known.facts().map(Fact::answers);
        let failed = chosen.known.clone().take_failures().into_keys();
        reader.asked = answered.chain(failed).collect();
        reader.instances(&chosen.known);
    }
    reader.surroundings(&holders).await;

    let of_storage = holders
        .first()
        .and_then(|item| item["compartmentId"].as_str());
    let looked_in = oci
        .compartment
        .as_deref()
        .or(oci.compartments().first().copied());
    Ok(Tenancy {
        tenancy: Some(oci.identity.tenancy.clone()),
        region: Some(oci.identity.region.clone()),
        compartment: Some(looked_in.or(of_storage).unwrap_or(ELSEWHERE).to_owned()),
        ..reader.world
    })
}

impl Reader<'_> {
    async fn get(&self, call: &Call, id: &str) -> Option<Value> {
        self.unread.check(self.oci.get(call, id).await, Some(id))
    }

    /// Reads something about each id, side by side. `None` stands for what could not be read.
    async fn about_each<T>(
        &self,
        ids: Vec<String>,
        read: impl AsyncFn(&str) -> Result<T, CloudError>,
    ) -> Vec<(String, Option<T>)> {
        let reading = stream::iter(ids).map(async |id| {
            let found = self.unread.check(read(&id).await, Some(&id));
            (id, found)
        });
        reading.buffered(AT_ONCE).collect().await
    }

    /// All that has been written so far and is in a subnet.
    fn hosts(&self) -> impl Iterator<Item = &Resource> {
        let Tenancy {
            mount_targets,
            lustre,
            node_pools,
            virtual_node_pools,
            instances,
            ..
        } = &self.world;
        [
            mount_targets,
            lustre,
            node_pools,
            virtual_node_pools,
            instances,
        ]
        .into_iter()
        .flat_map(BTreeMap::values)
    }

    /// The instances that some pods are on.
    fn instances(&mut self, known: &Inventory) {
        for fact in known.facts() {
            let Fact::Instances(_, nodes) = fact else {
                continue;
            };
            for node in nodes {
                self.world
                    .instances
                    .insert(node.id.to_string(), instance(node));
            }
        }
        // The rest is read again below, with the ids that its failures are about.
        for (need, error) in known.clone().take_failures() {
            if matches!(need, Need::Instances(_)) {
                self.unread.check::<()>(Err(error), None);
            }
        }
    }
}

fn text<'a>(reply: &'a Value, member: &str) -> &'a str {
    reply[member].as_str().unwrap_or_default()
}

fn texts<'a>(reply: &'a Value, member: &str) -> impl Iterator<Item = &'a str> {
    reply[member]
        .as_array()
        .into_iter()
        .flatten()
        .filter_map(Value::as_str)
}

fn optional(reply: &Value, member: &str) -> Option<String> {
    reply[member]
        .as_str()
        .filter(|text| !text.is_empty())
        .map(str::to_owned)
}

/// What all resources have.
fn resource(reply: &Value) -> Resource {
    let tags: Tagged = serde_json::from_value(reply.clone()).unwrap_or_default();
    let as_text = |value: Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let in_namespaces = |all: Namespaces| {
        let of_one = |tags: BTreeMap<String, Value>| {
            tags.into_iter()
                .map(|(key, value)| (key, as_text(value)))
                .collect()
        };
        all.into_iter()
            .map(|(namespace, tags)| (namespace, of_one(tags)))
            .collect()
    };
    let default = Resource::default();
    Resource {
        name: optional(reply, "displayName")
            .or(optional(reply, "name"))
            .unwrap_or_default(),
        compartment: optional(reply, "compartmentId").unwrap_or(default.compartment),
        vcn: optional(reply, "vcnId").unwrap_or(default.vcn),
        domain: optional(reply, "availabilityDomain").unwrap_or(default.domain),
        state: unusual_state(text(reply, "lifecycleState"), &["ACTIVE", "AVAILABLE"]),
        tags: tags.freeform_tags,
        defined_tags: in_namespaces(tags.defined_tags),
        system_tags: in_namespaces(tags.system_tags),
        ..default
    }
}

fn instance(node: &Node) -> Resource {
    Resource {
        subnet: node.subnet.to_string(),
        groups: sorted(&node.groups),
        address: node.addresses.first().copied(),
        route_table: node.route_table.as_ref().map(ToString::to_string),
        ..elsewhere()
    }
}

/// What stands for a resource that could not be read.
fn elsewhere() -> Resource {
    Resource {
        compartment: ELSEWHERE.to_owned(),
        ..Resource::default()
    }
}
