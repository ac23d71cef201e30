//! The configuration's types, which also generate its JSON Schema.

pub mod settings;

use std::collections::BTreeMap;
use std::fmt;
use std::num::{NonZeroU8, NonZeroU32};

use serde::{Deserialize, Deserializer, Serialize};
use serde_json::{Map, Value};

use super::catalog::kinds::Kind;
use super::join;
use super::model::ids::{NetworkId, Tags};

const LONGEST_GLOB: usize = 4096;

/// The configuration of mountlink. Every key is optional.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Config {
    /// Whether the functions write. MOUNTLINK_MODE overrides it.
    pub mode: Mode,
    /// What to do when somebody removes a group, or reverts a setting, that mountlink applied.
    pub when_removed: WhenRemoved,
    /// What to do with the groups that are held for a cluster that has been deleted. MOUNTLINK_WHEN_CLUSTER_GONE overrides it.
    pub when_cluster_gone: WhenClusterGone,
    /// Whether to check that the owners' nodes can mount storage, after each event and in sweeps. MOUNTLINK_VERIFY overrides it.
    pub verify: bool,
    /// Further tag keys whose values name clusters.
    pub owner_tags: Vec<String>,
    /// Weaker evidence of an owner that may be used.
    pub infer_owner_from: Vec<Inference>,
    /// Further OCI compartments to sweep, and to find clusters and groups in.
    pub oci_compartments: Vec<String>,
    /// Further OCI compartments to find clusters and groups in, which only the deployment gives.
    #[serde(skip)]
    pub oci_network_compartments: Vec<String>,
    /// The only VPCs or VCNs to serve, which only the deployment gives. Empty means all.
    #[serde(skip)]
    pub only_networks: Vec<NetworkId>,
    /// The AWS account's quota of security groups per network interface.
    #[serde(deserialize_with = "group_quota")]
    pub max_groups: NonZeroU8,
    /// Kinds to leave alone, and not to list in a sweep.
    pub ignore_kinds: Vec<Kind>,
    /// The most API calls that one sweep, or one page of it on AWS Lambda, makes in a second. If it is not set, a
    /// function makes 10, and a command finds its own pace for each service.
    #[serde(
        deserialize_with = "call_rate",
        skip_serializing_if = "Option::is_none"
    )]
    #[cfg_attr(feature = "cli", schemars(with = "NonZeroU32"))]
    pub sweep_calls_per_second: Option<NonZeroU32>,
    /// What each cluster gets. Every entry that matches applies.
    pub clusters: Vec<Cluster>,
}

fn group_quota<'de, D: Deserializer<'de>>(deserializer: D) -> Result<NonZeroU8, D::Error> {
    let message = "max_groups must be a nonzero whole number, up to 255";
    NonZeroU8::deserialize(deserializer).map_err(|_| serde::de::Error::custom(message))
}

fn call_rate<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Option<NonZeroU32>, D::Error> {
    let message = "sweep_calls_per_second must be a nonzero whole number, up to four billion";
    not_null(deserializer).map_err(|_| serde::de::Error::custom(message))
}

impl Default for Config {
    fn default() -> Self {
        Self {
            mode: Mode::Enforce,
            when_removed: WhenRemoved::Stop,
            when_cluster_gone: WhenClusterGone::Warn,
            verify: false,
            owner_tags: Vec::new(),
            infer_owner_from: Vec::new(),
            oci_compartments: Vec::new(),
            oci_network_compartments: Vec::new(),
            only_networks: Vec::new(),
            max_groups: const { NonZeroU8::new(5).unwrap() },
            ignore_kinds: Vec::new(),
            sweep_calls_per_second: None,
            clusters: Vec::new(),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Mode {
    /// Make the changes.
    Enforce,
    /// Plan and log, and write nothing.
    Report,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WhenRemoved {
    /// Refuse as `contested`, until `apply --resume`.
    Stop,
    /// Put it back.
    Reattach,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum WhenClusterGone {
    /// Leave them, and say so.
    Warn,
    /// Release them, once a live read shows that the cluster and its nodes are gone.
    Release,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Inference {
    /// The tags and the creators of a file system's access points.
    AccessPoints,
    /// The tags of the file systems that an OCI mount target exports.
    Exports,
    /// The tags of the storage's subnets, when nothing else gives an owner.
    SubnetTags,
    /// The only cluster in the storage's network, when nothing else gives an owner.
    SoleCluster,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    /// A glob for the cluster's name; on OKE also for its state_id or OCID.
    pub name: Glob,
    /// The groups for the cluster's storage. Terms add up.
    #[serde(default)]
    pub storage_groups: Vec<Selector>,
    /// Extra groups for the nodes of EKS managed node groups.
    #[serde(default)]
    pub node_groups: Vec<NodeGroup>,
    /// Values to merge into EKS add-ons, by the add-on's name.
    #[serde(default)]
    pub addons: BTreeMap<String, Map<String, Value>>,
    /// Switch on the Cloud Storage FUSE CSI add-on of a GKE cluster.
    #[serde(default)]
    pub gcs_fuse: bool,
}

#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(deny_unknown_fields)]
pub struct NodeGroup {
    /// A glob for the node group's name.
    pub name: Glob,
    /// The groups for each node's primary interface. Terms add up.
    pub associated_security_groups: Vec<Selector>,
}

/// Selects groups in the storage's network. All its fields must match, and `{cluster}` stands for the owner's name.
#[derive(Clone, Debug, Default, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(default, deny_unknown_fields)]
pub struct Term {
    /// The group's id.
    #[serde(deserialize_with = "not_null")]
    pub id: Option<String>,
    /// The group's exact name.
    #[serde(deserialize_with = "not_null")]
    pub name: Option<String>,
    /// Tags that the group has.
    pub tags: Tags,
    /// The group that EKS made for the cluster.
    pub cluster_security_group: bool,
    /// Use this term only for these kinds of storage.
    #[serde(deserialize_with = "not_null")]
    pub kinds: Option<Vec<Kind>>,
}

/// A condition that is left blank would widen its selector, so it is an error.
fn not_null<'de, D: Deserializer<'de>, T: Deserialize<'de>>(
    deserializer: D,
) -> Result<Option<T>, D::Error> {
    T::deserialize(deserializer).map(Some)
}

impl Term {
    /// Whether it goes by the owner's name.
    pub fn uses_cluster_name(&self) -> bool {
        let in_tags = self.tags.iter().flat_map(|(key, value)| [key, value]);
        self.name
            .iter()
            .chain(in_tags)
            .any(|text| text.contains("{cluster}"))
    }

    pub fn for_cluster(&self, cluster: &str) -> Self {
        let fill = |text: &String| text.replace("{cluster}", cluster);
        let tags = self
            .tags
            .iter()
            .map(|(key, value)| (fill(key), fill(value)))
            .collect();
        Self {
            name: self.name.as_ref().map(fill),
            tags,
            ..self.clone()
        }
    }

    fn conditions(&self) -> Vec<String> {
        let id = self.id.iter().map(|id| format!("id {id}"));
        let name = self.name.iter().map(|name| format!("name {name}"));
        let tags = self
            .tags
            .iter()
            .map(|(key, value)| format!("tag {key}={value}"));
        id.chain(name)
            .chain(tags)
            .chain(
                self.cluster_security_group
                    .then(|| "cluster_security_group".to_owned()),
            )
            .collect()
    }
}

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}]", join(self.conditions(), ", "))
    }
}

/// A term with at least one condition.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "Term")]
pub struct Selector(Term);

impl Selector {
    pub fn term(&self) -> &Term {
        &self.0
    }
}

impl TryFrom<Term> for Selector {
    type Error = &'static str;

    fn try_from(term: Term) -> Result<Self, Self::Error> {
        if term.conditions().is_empty() {
            return Err(
                "a selector needs id, name, tags or cluster_security_group: an empty one would match every group",
            );
        }
        Ok(Self(term))
    }
}

/// A pattern with `*`, `?`, `[abc]` and `{a,b}`.
#[derive(Clone, Debug, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(try_from = "String")]
pub struct Glob {
    pattern: String,
    #[cfg_attr(feature = "cli", schemars(skip))]
    set: globset::GlobSet,
}

impl Glob {
    pub fn matches(&self, name: &str) -> bool {
        self.set.is_match(name)
    }
}

impl fmt::Display for Glob {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.pattern)
    }
}

#[derive(Debug, thiserror::Error)]
pub enum GlobError {
    #[error("a glob may have at most {LONGEST_GLOB} characters")]
    TooLong,
    #[error("the glob is too complex")]
    TooComplex,
    #[error(transparent)]
    Malformed(#[from] globset::Error),
}

impl TryFrom<String> for Glob {
    type Error = GlobError;

    fn try_from(pattern: String) -> Result<Self, GlobError> {
        if pattern.len() > LONGEST_GLOB {
            return Err(GlobError::TooLong);
        }
        // A single glob's matcher panics where a set gives an error.
        let set = globset::GlobSetBuilder::new()
            .add(globset::Glob::new(&pattern)?)
            .build();
        let set = set.map_err(|_| GlobError::TooComplex)?;
        Ok(Self { pattern, set })
    }
}

impl Config {
    pub fn ignores_all(&self, kinds: &[Kind]) -> bool {
        kinds.iter().all(|kind| self.ignore_kinds.contains(kind))
    }

    pub fn infers(&self, source: Inference) -> bool {
        self.infer_owner_from.contains(&source)
    }

    fn entries(&self, names: &[&str]) -> Vec<&Cluster> {
        self.clusters
            .iter()
            .filter(|entry| names.iter().any(|name| entry.name.matches(name)))
            .collect()
    }

    /// A cluster's terms for storage of any kind.
    pub fn all_storage_terms(&self, cluster_names: &[&str]) -> Vec<&Term> {
        let entries = self.entries(cluster_names).into_iter();
        let selectors = entries.flat_map(|entry| &entry.storage_groups);
        selectors.map(|selector| &selector.0).collect()
    }

    pub fn storage_terms(&self, cluster_names: &[&str], kind: Kind) -> Vec<&Term> {
        self.all_storage_terms(cluster_names)
            .into_iter()
            .filter(|term| {
                term.kinds
                    .as_ref()
                    .is_none_or(|kinds| kinds.contains(&kind))
            })
            .collect()
    }

    pub fn node_terms(&self, cluster: &str, node_group: &str) -> Vec<&Term> {
        let entries = self
            .entries(&[cluster])
            .into_iter()
            .flat_map(|entry| &entry.node_groups);
        let matching = entries.filter(|entry| entry.name.matches(node_group));
        matching
            .flat_map(|entry| &entry.associated_security_groups)
            .map(|selector| &selector.0)
            .collect()
    }

    /// The wanted values of a cluster's add-ons. Where entries disagree, the later one wins.
    pub fn addon_values(&self, cluster: &str) -> BTreeMap<&str, Value> {
        let mut wanted = BTreeMap::new();
        for (addon, values) in self
            .entries(&[cluster])
            .into_iter()
            .flat_map(|entry| &entry.addons)
        {
            settings::merge(
                wanted.entry(addon.as_str()).or_insert(Value::Null),
                &Value::Object(values.clone()),
            );
        }
        wanted
    }

    pub fn wants_gcs_fuse(&self, cluster: &str) -> bool {
        self.entries(&[cluster]).iter().any(|entry| entry.gcs_fuse)
    }

    pub fn has_node_groups(&self) -> bool {
        self.clusters
            .iter()
            .any(|entry| !entry.node_groups.is_empty())
    }

    pub fn has_addons(&self) -> bool {
        self.clusters.iter().any(|entry| !entry.addons.is_empty())
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::core::example::config;

    #[test]
    fn what_would_match_too_much_or_never_end_is_refused() {
        let error = |value: Value| Config::deserialize(value).unwrap_err().to_string();
        let selecting =
            |term: Value| json!({"clusters": [{"name": "a", "storage_groups": [term]}]});
        assert!(error(selecting(json!({"kinds": ["efs"]}))).contains("would match every group"));
        assert!(error(selecting(json!({"id": "sg-1", "name": null}))).contains("null"));
        assert!(error(json!({"max_groups": 0})).contains("nonzero"));
        assert!(error(json!({"sweep_calls_per_second": 0})).contains("nonzero"));
        assert!(Glob::try_from("a".repeat(LONGEST_GLOB)).is_ok());
        assert!(matches!(
            Glob::try_from("a".repeat(LONGEST_GLOB + 1)),
            Err(GlobError::TooLong)
        ));
    }

    #[test]
    fn every_entry_that_matches_applies_and_a_later_value_wins() {
        let config = config(
            "clusters: [{name: '*', addons: {a: {x: 1, z: 1}}}, {name: prod, addons: {a: {x: 2}}}]",
        );
        assert_eq!(config.addon_values("prod")["a"], json!({"x": 2, "z": 1}));
        assert_eq!(config.addon_values("dev")["a"], json!({"x": 1, "z": 1}));
    }
}
