//! What a cloud's API says about one piece of storage, in a form that is the same for every cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::owner::{CLUSTER_TAG, Owners};
use super::record::Record;
use super::rule::Rule;

pub type Tags = BTreeMap<String, String>;
pub type Groups = BTreeSet<GroupId>;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Cloud {
    Aws,
    Oci,
    Gcp,
}

/// A kind of resource that mountlink works on.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(schemars::JsonSchema))]
#[serde(rename_all = "snake_case")]
pub enum Kind {
    Efs,
    S3files,
    FsxLustre,
    FsxOntap,
    FsxOpenzfs,
    FsxWindows,
    FsxFileCache,
    OciMountTarget,
    OciLustre,
    EksNode,
    EksAddon,
    GkeCluster,
}

impl Kind {
    pub fn cloud(self) -> Cloud {
        match self {
            Self::OciMountTarget | Self::OciLustre => Cloud::Oci,
            Self::GkeCluster => Cloud::Gcp,
            _ => Cloud::Aws,
        }
    }

    /// What people call the things that hold this kind's groups.
    pub fn endpoint_noun(self) -> &'static str {
        match self {
            Self::Efs | Self::S3files | Self::OciMountTarget => "mount target",
            Self::OciLustre => "file system",
            _ => "interface",
        }
    }
}

impl fmt::Display for Kind {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

/// The id of an AWS security group or an OCI network security group.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(transparent)]
pub struct GroupId(pub String);

impl From<&str> for GroupId {
    fn from(id: &str) -> Self {
        Self(id.to_owned())
    }
}

impl fmt::Display for GroupId {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.0)
    }
}

#[derive(Clone, Debug)]
pub struct Group {
    pub id: GroupId,
    pub name: String,
    pub tags: Tags,
    pub rules: Vec<Rule>,
}

/// One list of groups, with the tags that hold its record.
#[derive(Clone, Debug, Default)]
pub struct Endpoint {
    /// What the call that replaces the list names: a mount target or an interface.
    pub id: String,
    /// What carries `tags`: the network interface on AWS, the resource itself on OCI.
    pub holder: String,
    pub subnet: String,
    pub address: Option<std::net::IpAddr>,
    pub groups: Groups,
    pub tags: Tags,
    pub record: Record,
    pub etag: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum State {
    Ready,
    /// Being created or updated; holds the cloud's own word for that.
    Settling(String),
    /// Deleted, being deleted or failed; holds the cloud's own word for that.
    Gone(String),
    Locked,
}

/// A file system, an OCI mount target or a node: what one plan is made for.
#[derive(Clone, Debug)]
pub struct Storage {
    pub id: String,
    pub kind: Kind,
    pub state: State,
    /// On OCI: free-form, defined and system tags together, the last two as `namespace.key`, all keys in lower case.
    pub tags: Tags,
    pub account: Option<String>,
    pub arn: String,
    /// The VPC or VCN.
    pub network: Option<String>,
    pub endpoints: Vec<Endpoint>,
    /// Endpoints that are known to exist, but that the cloud does not show yet.
    pub unseen: Vec<String>,
    /// The managed node group of a node.
    pub node_group: Option<String>,
}

impl Storage {
    /// Ready storage with no tags and no endpoints.
    pub fn new(id: &str, kind: Kind) -> Self {
        Self {
            id: id.to_owned(),
            kind,
            state: State::Ready,
            tags: Tags::new(),
            account: None,
            arn: String::new(),
            network: None,
            endpoints: Vec::new(),
            unseen: Vec::new(),
            node_group: None,
        }
    }

    /// Whether a person has opted this storage out.
    pub fn is_ignored(&self) -> bool {
        is_ignored(&self.tags)
    }
}

/// Whether the tags opt a resource out. Whoever sets the tag means it, so only a clear "no" does not count.
pub fn is_ignored(tags: &Tags) -> bool {
    tags.iter().any(|(key, value)| {
        key.eq_ignore_ascii_case("mountlink:ignore")
            && !["false", "no", "off", "0"]
                .iter()
                .any(|no| value.trim().eq_ignore_ascii_case(no))
    })
}

/// Everything that a plan is made from.
#[derive(Clone, Debug)]
pub struct Observation {
    pub storage: Storage,
    pub owners: Owners,
    /// The groups of the storage's network. Left empty when there is nothing to choose for.
    pub groups: Arc<Vec<Group>>,
    /// Rules that apply to the storage whatever its groups are: the security lists of an OCI subnet.
    pub subnet_rules: Vec<Rule>,
    /// Why some of the rules could not be read, if so.
    pub unread_rules: Option<String>,
}

impl Observation {
    /// Storage about which nothing further was read.
    pub fn of(storage: Storage) -> Self {
        Self {
            storage,
            owners: Owners::default(),
            groups: Arc::default(),
            subnet_rules: Vec::new(),
            unread_rules: None,
        }
    }

    pub fn group(&self, id: &GroupId) -> Option<&Group> {
        self.groups.iter().find(|group| group.id == *id)
    }

    /// Whether a group has some cluster's `kubernetes.io/cluster/` tag, as the groups of nodes do.
    pub fn is_a_clusters(&self, id: &GroupId) -> bool {
        self.group(id)
            .is_some_and(|group| group.tags.keys().any(|key| key.starts_with(CLUSTER_TAG)))
    }

    /// A group's name, or its id if the name is not known.
    pub fn name_of<'a>(&'a self, id: &'a GroupId) -> &'a str {
        self.group(id).map_or(&id.0, |group| &group.name)
    }

    /// Every rule that applies to an endpoint with these groups.
    pub fn rules_of<'a>(&'a self, groups: &'a Groups) -> impl Iterator<Item = &'a Rule> {
        groups
            .iter()
            .filter_map(|id| self.group(id))
            .flat_map(|group| &group.rules)
            .chain(&self.subnet_rules)
    }
}
