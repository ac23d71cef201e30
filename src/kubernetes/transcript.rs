//! What was read of a cluster, in the form in which a world holds it.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::error::{KubeError, read_called};
use super::objects::{Object, PersistentVolume, Pod};
use super::{drivers, nodes};

#[derive(Default)]
pub struct Transcript {
    /// In the order in which each was first read, since events that have no time go by their order.
    objects: Vec<Value>,
    seen: BTreeSet<String>,
    pub denied: BTreeSet<String>,
    /// The first read that failed for another reason.
    pub failure: Option<KubeError>,
}

impl Transcript {
    pub(super) fn note<'a, K: Object>(
        &mut self,
        result: Result<impl IntoIterator<Item = &'a K>, &KubeError>,
    ) {
        match result {
            Ok(objects) => {
                for object in objects.into_iter().map(without_secrets) {
                    if self.seen.insert(object.to_string()) {
                        self.objects.push(object);
                    }
                }
            }
            Err(KubeError::Refused {
                verb,
                resource,
                namespace,
            }) => {
                self.denied
                    .insert(read_called(verb, resource, namespace.as_deref()));
            }
            Err(error) => drop(self.failure.get_or_insert_with(|| error.clone())),
        }
    }

    /// By kind. Of an object that changed between two reads, a world takes the later copy.
    pub fn objects(&self) -> Vec<Value> {
        let mut by_kind = BTreeMap::<_, Vec<Value>>::new();
        for object in &self.objects {
            let own = by_kind.entry(object["kind"].as_str()).or_default();
            own.push(object.clone());
        }
        by_kind.into_values().flatten().collect()
    }
}

/// Only the fields that bear on a mount were decoded. Some of those are maps that may hold anything.
fn without_secrets<K: Object>(object: &K) -> Value {
    let mut value = json!(object);
    (value["apiVersion"], value["kind"]) = (K::API_VERSION.into(), K::KIND.into());
    let metadata = &mut value["metadata"];
    keep_only(
        metadata,
        "annotations",
        &[nodes::COMPARTMENT, nodes::VIRTUAL_POOL],
    );
    match K::KIND {
        // A volume's affinity may name any label of a node.
        "Node" => {}
        Pod::KIND => keep_only(metadata, "labels", &["app"]),
        _ => keep_only(metadata, "labels", &[]),
    }
    if K::KIND == PersistentVolume::KIND
        && let Some(spec) = value.get_mut("spec")
    {
        strip_if_foreign(spec);
    }
    let inline = value
        .pointer_mut("/spec/volumes")
        .and_then(Value::as_array_mut);
    inline.into_iter().flatten().for_each(strip_if_foreign);
    value
}

fn keep_only(parent: &mut Value, member: &str, keys: &[&str]) {
    let Some(members) = parent.as_object_mut() else {
        return;
    };
    if let Some(Value::Object(mut own)) = members.remove(member) {
        own.retain(|key, _| keys.contains(&key.as_str()));
        members.extend((!own.is_empty()).then(|| (member.to_owned(), own.into())));
    }
}

/// Other drivers take passwords as attributes or options, and mountlink reads neither.
fn strip_if_foreign(volume: &mut Value) {
    let driver = volume["csi"]["driver"].as_str();
    if volume.get("nfs").is_some() || driver.is_some_and(|it| drivers::driver_called(it).is_ok()) {
        return;
    }
    if let Some(members) = volume.as_object_mut() {
        members.remove("mountOptions");
    }
    if let Some(csi) = volume.get_mut("csi") {
        keep_only(csi, "volumeAttributes", &[]);
    }
}
