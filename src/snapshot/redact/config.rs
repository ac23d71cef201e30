//! The configuration that does for a redacted world what the real one does for its source.
//!
//! A glob need not match a stand-in, so each cluster that the world names gets an entry of its own.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use super::Redactor;
use crate::core::catalog::clouds::Cloud;
use crate::core::config::{Config, Term, WhenClusterGone, WhenRemoved};
use crate::core::model::ids::Tags;
use crate::core::model::record::Record;
use crate::core::ownership::node::Membership;
use crate::core::ownership::owner::{self, is_state_id};

/// Each cluster by its one unique name, with its other names and its node groups.
type Clusters = BTreeMap<String, (Vec<String>, BTreeSet<String>)>;

impl Redactor<'_> {
    pub(super) fn config(&self, config: &Config, world: &Value) -> Value {
        let mut clusters = on_oci(&world["oci"]);
        add_from_tags(&world["aws"], config, &mut clusters);
        for name in world["aws"]["clusters"]
            .as_object()
            .into_iter()
            .flat_map(|members| members.keys())
        {
            clusters.entry(name.clone()).or_default();
        }
        let glob = |name: &str| globset::escape(&self.text(name));
        let entries = clusters.iter().filter_map(|(name, (others, node_groups))| {
            let names = Vec::from_iter(others.iter().chain([name]).map(String::as_str));
            let of_nodes = node_groups.iter().filter_map(|group| {
                let terms = Some(config.node_terms(name, group)).filter(|list| !list.is_empty())?;
                Some(json!({"name": glob(group), "associated_security_groups": self.terms(terms, name)}))
            });
            let mut entry = tidy(json!({
                "storage_groups": self.terms(config.all_storage_terms(&names), others.last().unwrap_or(name)), "node_groups": Value::from_iter(of_nodes),
            }));
            (entry != json!({})).then(|| {
                entry["name"] = glob(name).into();
                entry
            })
        });
        let compartments =
            |all: &[String]| Value::from_iter(all.iter().map(|compartment| self.text(compartment)));
        tidy(json!({
            "when_removed": (config.when_removed == WhenRemoved::Reattach).then_some("reattach"),
            "when_cluster_gone": (config.when_cluster_gone == WhenClusterGone::Release).then_some("release"),
            "verify": config.verify, "infer_owner_from": config.infer_owner_from, "ignore_kinds": config.ignore_kinds,
            "owner_tags": Value::from_iter(config.owner_tags.iter().map(|key| self.key(key))),
            "oci_compartments": compartments(&[&config.oci_compartments[..], &config.oci_network_compartments].concat()),
            "max_groups": Some(config.max_groups).filter(|zero| *zero != Config::default().max_groups),
            "clusters": Value::from_iter(entries),
        }))
    }

    /// Where `{cluster}` is only a part of a word, the whole word has a stand-in of its own.
    fn terms(&self, terms: Vec<&Term>, cluster: &str) -> Value {
        let text = |given: &Option<String>| given.as_ref().map(|text| self.text(text));
        let term = |term: &Term| {
            let filled = term.for_cluster(cluster);
            let is_joined = |text: &String| {
                let (before, after) = text.split_once("{cluster}").unwrap_or_default();
                before.ends_with(char::is_alphanumeric) || after.starts_with(char::is_alphanumeric)
            };
            let mut texts = term
                .name
                .iter()
                .chain(term.tags.keys())
                .chain(term.tags.values());
            let term = if texts.any(is_joined) { &filled } else { term };
            let mut written = tidy(json!({
                "id": text(&term.id), "name": text(&term.name), "tags": self.tags("", &json!(term.tags)),
                "cluster_security_group": term.cluster_security_group,
            }));
            if let Some(kinds) = &term.kinds {
                written["kinds"] = json!(kinds);
            }
            written
        };
        terms.into_iter().map(term).collect()
    }
}

fn tags_of(value: &Value) -> Tags {
    serde_json::from_value(value.clone()).unwrap_or_default()
}

fn on_oci(tenancy: &Value) -> Clusters {
    let cluster = |(id, entry): (&String, &Value)| {
        let namespaces = entry["defined_tags"]
            .as_object()
            .into_iter()
            .flat_map(|members| members.values());
        let tags = namespaces.chain([&entry["tags"]]).flat_map(tags_of);
        let state_ids = tags
            .filter(|(key, _)| is_state_id(&key.to_lowercase()))
            .map(|(_, value)| value);
        let names = state_ids.chain(entry["name"].as_str().map(str::to_owned));
        (id.clone(), (names.collect(), BTreeSet::new()))
    };
    tenancy["clusters"]
        .as_object()
        .into_iter()
        .flatten()
        .map(cluster)
        .collect()
}

/// On AWS a cluster is only a name, and any map of texts may be tags that give one.
fn add_from_tags(value: &Value, config: &Config, clusters: &mut Clusters) {
    let Value::Object(members) = value else {
        return;
    };
    let tags = tags_of(value);
    let claimed = owner::claims(&tags, Cloud::Aws, &config.owner_tags)
        .into_iter()
        .map(|claim| claim.name);
    for name in claimed.chain(
        Record::from_interface(&tags)
            .callers
            .into_iter()
            .map(String::from),
    ) {
        clusters.entry(name).or_default();
    }
    if let Some(member) = Membership::of(&tags) {
        let (_, node_groups) = clusters.entry(member.cluster.name).or_default();
        node_groups.insert(member.node_group.to_owned());
    }
    members
        .values()
        .for_each(|item| add_from_tags(item, config, clusters));
}

/// The object without its members that are null, false or empty.
fn tidy(mut object: Value) -> Value {
    if let Value::Object(members) = &mut object {
        members.retain(|_, member| match member {
            Value::Null | Value::Bool(false) => false,
            Value::String(text) => !text.is_empty(),
            Value::Array(items) => !items.is_empty(),
            Value::Object(inner) => !inner.is_empty(),
            Value::Bool(true) | Value::Number(_) => true,
        });
    }
    object
}
