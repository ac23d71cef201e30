//! The `oci` part of a snapshot. OCI's replies are close to a world's entries, so each is written as it is read.

mod network;
mod storage;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::unread::Unread;
use super::{Scope, tidy};
use crate::core::error::CloudError;
use crate::core::inventory::{Fact, Inventory, Need};
use crate::diagnosis::diagnose;
use crate::engine::gather::gather;
use crate::inspect::fleet::Progress;
use crate::oci::Oci;
use crate::oci::client::Call;
use crate::oci::wire::{Namespaces, Tagged};

/// For what is named, and could not be read or was not asked for. No command looks there.
const ELSEWHERE: &str = "ocid1.compartment.oc1..elsewhere";

struct Reader<'a> {
    oci: &'a Oci,
    unread: &'a Unread,
    /// The world's collections, by their keys.
    world: BTreeMap<&'static str, Map<String, Value>>,
    /// The compartments that could not be searched for clusters.
    denied: BTreeSet<String>,
}

/// Fails if storage that was asked for cannot be read, or the credentials do not work at all.
pub async fn take(
    oci: &Oci,
    scope: &Scope,
    unread: &Unread,
    progress: &impl Fn(Progress),
) -> Result<Value, CloudError> {
    let mut reader = Reader {
        oci,
        unread,
        world: BTreeMap::new(),
        denied: BTreeSet::new(),
    };
    let holders = reader.storage(scope, progress).await?;
    if let Scope::Only(chosen) = scope {
        let mut known = Inventory::default();
        for question in &chosen.questions {
            gather(oci, &mut known, |known| diagnose(known, question)).await?;
        }
        reader.instances(&known);
    }
    reader.surroundings(&holders).await;

    let mut tenancy = json!(reader.world);
    tenancy["compartments"] = json!(reader.denied);
    tenancy["tenancy"] = json!(oci.identity.tenancy);
    tenancy["region"] = json!(oci.identity.region);
    let of_storage = holders.first().and_then(|it| it["compartmentId"].as_str());
    let looked_in = oci
        .compartment
        .as_deref()
        .or(oci.compartments().first().copied());
    tenancy["compartment"] = json!(looked_in.or(of_storage).unwrap_or(ELSEWHERE));
    Ok(json!({"oci": tidy(tenancy)}))
}

impl Reader<'_> {
    async fn get(&self, call: &Call, id: &str) -> Option<Value> {
        self.unread.check(self.oci.get(call, id).await, Some(id))
    }

    fn has(&self, collection: &str, id: &str) -> bool {
        self.world
            .get(collection)
            .is_some_and(|all| all.contains_key(id))
    }

    fn put(&mut self, collection: &'static str, id: &str, entry: Value) {
        let all = self.world.entry(collection).or_default();
        all.insert(id.to_owned(), entry);
    }

    /// Every text under these keys, in all that has been written so far.
    fn named(&self, keys: &[&str]) -> BTreeSet<String> {
        let entries = self.world.values().flat_map(Map::values);
        let members = entries.flat_map(|entry| keys.iter().map(|key| &entry[*key]));
        let items = members.flat_map(|it| {
            it.as_array()
                .map_or(std::slice::from_ref(it), Vec::as_slice)
        });
        items.filter_map(Value::as_str).map(str::to_owned).collect()
    }

    /// The instances that some pods are on.
    fn instances(&mut self, known: &Inventory) {
        for fact in known.facts() {
            let Fact::Instances(_, nodes) = fact else {
                continue;
            };
            for node in nodes {
                let entry = json!({"subnet": node.subnet, "groups": node.groups, "address": node.addresses.first()});
                self.put("instances", &node.id, tidy(entry));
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

/// An entry with what all resources have, and with `own`.
fn entry(reply: &Value, own: Value) -> Value {
    let tags: Tagged = serde_json::from_value(reply.clone()).unwrap_or_default();
    let as_text = |value: Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), str::to_owned)
    };
    let in_namespaces = |all: Namespaces| {
        let of_one = |tags: BTreeMap<String, Value>| {
            Value::from_iter(tags.into_iter().map(|(key, it)| (key, as_text(it))))
        };
        Value::from_iter(
            all.into_iter()
                .map(|(namespace, tags)| (namespace, of_one(tags))),
        )
    };
    let state =
        Some(text(reply, "lifecycleState")).filter(|it| !["ACTIVE", "AVAILABLE"].contains(it));
    let mut entry = json!({
        "name": reply.get("displayName").or(reply.get("name")), "compartment": reply["compartmentId"],
        "vcn": reply["vcnId"], "domain": reply["availabilityDomain"], "state": state, "tags": tags.freeform_tags,
        "defined_tags": in_namespaces(tags.defined_tags), "system_tags": in_namespaces(tags.system_tags),
    });
    for (key, member) in own.as_object().into_iter().flatten() {
        entry[key] = member.clone();
    }
    tidy(entry)
}
