//! The `aws` part of a world file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::core::kinds::Kind;
use crate::sandbox::rule::{Rule, anywhere};
use crate::sandbox::world::{Tags, must_exist};

pub const ACCOUNT: &str = "111122223333";

fn vpc() -> String {
    "vpc-1".to_owned()
}

fn subnet() -> String {
    "subnet-1".to_owned()
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Account {
    pub region: String,
    pub max_groups: usize,
    /// Whether a CloudTrail trail is logging.
    pub trail: bool,
    /// Whether it has so many interfaces that EC2 lists them only by VPC, subnet or group.
    pub large: bool,
    pub groups: BTreeMap<String, Group>,
    pub subnets: BTreeMap<String, Subnet>,
    pub file_systems: BTreeMap<String, FileSystem>,
    pub nodes: BTreeMap<String, Node>,
    pub clusters: BTreeMap<String, Cluster>,
    /// By add-on, then by version.
    pub addon_schemas: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            region: "us-east-1".to_owned(),
            max_groups: 5,
            trail: true,
            large: false,
            groups: BTreeMap::new(),
            subnets: BTreeMap::new(),
            file_systems: BTreeMap::new(),
            nodes: BTreeMap::new(),
            clusters: BTreeMap::new(),
            addon_schemas: BTreeMap::new(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Group {
    pub name: String,
    #[serde(default = "vpc")]
    pub vpc: String,
    #[serde(default)]
    pub tags: Tags,
    #[serde(default)]
    pub ingress: Vec<Rule>,
    #[serde(default = "anywhere")]
    pub egress: Vec<Rule>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Subnet {
    pub tags: Tags,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct FileSystem {
    pub kind: Kind,
    #[serde(default = "vpc")]
    pub vpc: String,
    #[serde(default)]
    pub tags: Tags,
    /// The service's own word. If there is none, it is being created until `ready_after`, and then available.
    pub state: Option<String>,
    #[serde(default)]
    pub ready_after: f64,
    /// Mount targets, or FSx's interfaces.
    #[serde(default)]
    pub endpoints: BTreeMap<String, Interface>,
    /// The tags of each access point.
    #[serde(default)]
    pub access_points: BTreeMap<String, Tags>,
    /// EFS's lifecycle policies, as the API writes them.
    #[serde(default)]
    pub lifecycle_policies: Vec<Value>,
    /// Members of the `OpenZFSConfiguration` of an OpenZFS file system's root volume.
    #[serde(default)]
    pub root_volume: Map<String, Value>,
    /// The members of each of a cache's data repository associations.
    #[serde(default)]
    pub associations: BTreeMap<String, Map<String, Value>>,
    /// Further members of the reply that describes it, as the API names them.
    #[serde(default)]
    pub api: Map<String, Value>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interface {
    pub groups: Vec<String>,
    #[serde(default = "subnet")]
    pub subnet: String,
    pub address: Option<std::net::Ipv4Addr>,
    #[serde(default)]
    pub tags: Tags,
    /// Until then, no call shows it.
    #[serde(default)]
    pub appears_after: f64,
    /// A mount target's state, if it is not available.
    pub state: Option<String>,
    /// What EC2 gives as its description, in place of the service's own.
    pub description: Option<String>,
    /// Further members of the reply that describes a mount target.
    #[serde(default)]
    pub api: Map<String, Value>,
}

impl Interface {
    pub fn address(&self) -> String {
        self.address
            .map_or("10.0.1.10".to_owned(), |address| address.to_string())
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Node {
    #[serde(default = "vpc")]
    pub vpc: String,
    #[serde(default)]
    pub tags: Tags,
    pub state: Option<String>,
    /// Whether EKS Auto Mode made it, so that lists leave it out unless they are asked for such instances.
    #[serde(default)]
    pub managed: bool,
    pub interface: Interface,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    #[serde(default = "vpc")]
    pub vpc: String,
    /// The last part of its OIDC issuer.
    pub oidc_id: Option<String>,
    #[serde(default)]
    pub pod_identity_roles: Vec<String>,
    /// The `targetRoleArn` of an association, by its role.
    #[serde(default)]
    pub pod_identity_targets: BTreeMap<String, String>,
    #[serde(default)]
    pub addons: BTreeMap<String, Addon>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Addon {
    pub version: String,
    /// JSON or YAML, as text.
    pub values: Option<String>,
    pub role: Option<String>,
    pub tags: Tags,
    /// It is UPDATING until then.
    pub busy_until: f64,
    pub update_takes: f64,
    /// If set, every update fails with this message.
    pub update_error: Option<String>,
    /// Whether its last update failed.
    pub failed: bool,
}

/// The id of the interface of a mount target, of a node, or of itself: `fsmt-1` has `eni-1`, and `i-1` has `eni-n1`.
pub fn interface_id(owner: &str) -> String {
    match owner.split_once('-') {
        Some(("i", rest)) => format!("eni-n{rest}"),
        Some((_, rest)) => format!("eni-{rest}"),
        None => format!("eni-{owner}"),
    }
}

impl FileSystem {
    pub fn is_fsx(&self) -> bool {
        !matches!(self.kind, Kind::Efs | Kind::S3files)
    }

    pub fn state(&self, now: f64) -> String {
        let word = self.state.as_deref().unwrap_or(if now < self.ready_after {
            "creating"
        } else {
            "available"
        });
        if self.is_fsx() {
            word.to_uppercase()
        } else {
            word.to_lowercase()
        }
    }

    pub fn visible(&self, now: f64) -> impl Iterator<Item = (&String, &Interface)> {
        self.endpoints
            .iter()
            .filter(move |(_, endpoint)| endpoint.appears_after <= now)
    }
}

impl Account {
    pub fn is_empty(&self) -> bool {
        self.file_systems.is_empty() && self.nodes.is_empty() && self.clusters.is_empty()
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        format!("arn:aws:{service}:{}:{ACCOUNT}:{resource}", self.region)
    }

    pub fn interfaces(&self) -> impl Iterator<Item = (&String, &Interface)> {
        let of_nodes = self.nodes.iter().map(|(id, node)| (id, &node.interface));
        self.file_systems
            .values()
            .flat_map(|file_system| &file_system.endpoints)
            .chain(of_nodes)
    }

    pub fn tag_holders(&self) -> impl Iterator<Item = (String, &Tags)> {
        let addons = self
            .clusters
            .values()
            .flat_map(|cluster| &cluster.addons)
            .map(|(name, addon)| (name.clone(), &addon.tags));
        let file_systems = self
            .file_systems
            .iter()
            .map(|(id, file_system)| (id.clone(), &file_system.tags));
        self.interfaces()
            .map(|(id, interface)| (interface_id(id), &interface.tags))
            .chain(file_systems)
            .chain(addons)
    }

    pub fn check(&self) -> Result<(), String> {
        for (id, file_system) in &self.file_systems {
            let start = match file_system.kind {
                Kind::Efs | Kind::S3files => "fsmt-",
                Kind::FsxLustre
                | Kind::FsxOntap
                | Kind::FsxOpenzfs
                | Kind::FsxWindows
                | Kind::FsxFileCache => "eni-",
                other => {
                    return Err(format!(
                        "{id} has the kind {other}, which is not a file system on AWS"
                    ));
                }
            };
            if let Some(odd) = file_system
                .endpoints
                .keys()
                .find(|endpoint| !endpoint.starts_with(start))
            {
                return Err(format!(
                    "the endpoint {odd} of {id} needs an id that starts with {start}"
                ));
            }
        }
        for (id, group) in &self.groups {
            let mut peers = group
                .ingress
                .iter()
                .chain(&group.egress)
                .filter(|rule| rule.peer.starts_with("sg-"));
            peers.try_for_each(|rule| must_exist(&self.groups, "aws.groups", &rule.peer, id))?;
        }
        let mut seen = std::collections::HashSet::new();
        for (id, interface) in self.interfaces() {
            if !seen.insert(interface_id(id)) {
                return Err(format!(
                    "{id} would share the interface {} with another endpoint",
                    interface_id(id)
                ));
            }
            interface
                .groups
                .iter()
                .try_for_each(|group| must_exist(&self.groups, "aws.groups", group, id))?;
        }
        Ok(())
    }
}
