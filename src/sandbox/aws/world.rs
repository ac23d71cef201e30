//! The `aws` part of a world file.

use std::collections::{BTreeMap, BTreeSet};
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::iam::Role;
use super::network_world::{self, Acl, Peering, RouteTable, Subnet, TransitGateway, Vpc};
use super::private_dns::{HostedZone, VpcEndpoint};
use crate::core::catalog::kinds::Kind;
use crate::sandbox::rule::{Rule, anywhere};
use crate::sandbox::world::{Tags, must_exist};

pub fn vpc() -> String {
    "vpc-1".to_owned()
}

pub fn subnet() -> String {
    "subnet-1".to_owned()
}

/// The owner of a world's unseen groups, and of the transit gateways on which it is a guest.
pub const OTHER_ACCOUNT: &str = "999999999999";

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Account {
    pub account: String,
    pub region: String,
    pub max_groups: usize,
    /// Whether a CloudTrail trail is logging.
    pub trail: bool,
    /// Whether it has so many interfaces that EC2 lists them only by VPC, subnet or group.
    pub large: bool,
    pub groups: BTreeMap<String, Group>,
    /// Groups that rules and interfaces may name, and that no list shows.
    pub unseen_groups: BTreeSet<String>,
    /// The account of each group of another that a rule names.
    pub foreign_groups: BTreeMap<String, String>,
    pub subnets: BTreeMap<String, Subnet>,
    pub vpcs: BTreeMap<String, Vpc>,
    pub route_tables: BTreeMap<String, RouteTable>,
    pub acls: BTreeMap<String, Acl>,
    pub peerings: BTreeMap<String, Peering>,
    pub transit_gateways: BTreeMap<String, TransitGateway>,
    pub prefix_lists: BTreeMap<String, Vec<IpNet>>,
    pub vpc_endpoints: BTreeMap<String, VpcEndpoint>,
    pub hosted_zones: BTreeMap<String, HostedZone>,
    /// By name. With `None` the world says nothing of IAM, and every call to that is denied.
    pub roles: Option<BTreeMap<String, Role>>,
    pub detached_interfaces: BTreeMap<String, Interface>,
    /// The interfaces of pods, apart from the nodes' primary ones.
    pub pod_interfaces: BTreeMap<String, Interface>,
    pub file_systems: BTreeMap<String, FileSystem>,
    pub nodes: BTreeMap<String, Node>,
    pub clusters: BTreeMap<String, Cluster>,
    /// By add-on, then by version.
    pub addon_schemas: BTreeMap<String, BTreeMap<String, Value>>,
}

impl Default for Account {
    fn default() -> Self {
        Self {
            account: "111122223333".to_owned(),
            region: "us-east-1".to_owned(),
            max_groups: 5,
            trail: true,
            large: false,
            groups: BTreeMap::new(),
            unseen_groups: BTreeSet::new(),
            foreign_groups: BTreeMap::new(),
            subnets: BTreeMap::new(),
            vpcs: BTreeMap::new(),
            route_tables: BTreeMap::new(),
            acls: BTreeMap::new(),
            peerings: BTreeMap::new(),
            transit_gateways: BTreeMap::new(),
            prefix_lists: BTreeMap::new(),
            vpc_endpoints: BTreeMap::new(),
            hosted_zones: BTreeMap::new(),
            roles: None,
            detached_interfaces: BTreeMap::new(),
            pod_interfaces: BTreeMap::new(),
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
    /// Whether it has only the settings, servers and volumes that the world gives it.
    #[serde(default)]
    pub exact: bool,
    /// Mount targets, or FSx's interfaces.
    #[serde(default)]
    pub endpoints: BTreeMap<String, Interface>,
    /// The tags of each access point.
    #[serde(default)]
    pub access_points: BTreeMap<String, Tags>,
    /// The root directories of those access points that have one.
    #[serde(default)]
    pub directories: BTreeMap<String, Directory>,
    /// As a document, or as text.
    pub policy: Option<Value>,
    /// ONTAP's storage virtual machines.
    pub servers: Option<BTreeMap<String, Server>>,
    #[serde(default)]
    pub volumes: BTreeMap<String, Volume>,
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
pub struct Directory {
    pub path: String,
    /// Whether the access point has the settings to create it.
    #[serde(default)]
    pub created: bool,
    /// The user and the group as which the access point acts.
    pub user: Option<(i64, i64)>,
    /// With which it is created. By default that is its user, or else root, and 755.
    pub owner: Option<DirectoryOwner>,
    /// The access point's state, if it is not available.
    pub state: Option<String>,
    pub client_token: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct DirectoryOwner {
    pub user: i64,
    pub group: i64,
    /// In octal.
    pub mode: String,
}

impl Directory {
    pub fn usual_owner(&self) -> DirectoryOwner {
        let (user, group) = self.user.unwrap_or_default();
        DirectoryOwner {
            user,
            group,
            mode: "755".to_owned(),
        }
    }

    /// `None` unless the access point creates it.
    pub fn creation(&self) -> Option<DirectoryOwner> {
        self.owner
            .clone()
            .or(self.created.then(|| self.usual_owner()))
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Server {
    pub address: Option<IpAddr>,
    pub ipv6_address: Option<Ipv6Addr>,
    pub state: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Volume {
    pub name: Option<String>,
    pub path: Option<String>,
    pub state: Option<String>,
    pub server: Option<String>,
    /// Each has clients and their options, as in `10.0.0.0/16 rw,crossmnt`.
    pub exports: Vec<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Interface {
    /// Its own id, where it is listed under that of a mount target or a node.
    pub id: Option<String>,
    pub groups: Vec<String>,
    #[serde(default = "subnet")]
    pub subnet: String,
    pub address: Option<Ipv4Addr>,
    pub ipv6_address: Option<Ipv6Addr>,
    /// The ranges from which pods get their addresses. One of a single address is a secondary address.
    #[serde(default)]
    pub pod_ranges: Vec<IpNet>,
    /// The node to which an interface of pods is attached.
    pub node: Option<String>,
    #[serde(default)]
    pub tags: Tags,
    /// Until then, no call shows it.
    #[serde(default)]
    pub appears_after: f64,
    /// Whether only its storage's service shows it, and EC2 does not.
    #[serde(default)]
    pub hidden: bool,
    /// A mount target's state, if it is not available.
    pub state: Option<String>,
    /// What EC2 gives as its description, in place of the service's own.
    pub description: Option<String>,
    /// Further members of the reply that describes a mount target.
    #[serde(default)]
    pub api: Map<String, Value>,
}

impl Interface {
    /// Its id, given that of the mount target or the node that it is listed under. By default `fsmt-1` has
    /// `eni-1`, and `i-1` has `eni-n1`.
    pub fn id_under(&self, key: &str) -> String {
        match (&self.id, key.split_once('-')) {
            (Some(id), _) => id.clone(),
            (None, Some(("i", rest))) => format!("eni-n{rest}"),
            (None, Some((_, rest))) => format!("eni-{rest}"),
            (None, None) => format!("eni-{key}"),
        }
    }

    /// One that is given only an IPv6 address has no other.
    pub fn address(&self) -> Option<Ipv4Addr> {
        let default = self
            .ipv6_address
            .is_none()
            .then_some(Ipv4Addr::new(10, 0, 1, 10));
        self.address.or(default)
    }

    pub fn addresses(&self) -> impl Iterator<Item = IpAddr> + use<> {
        self.address()
            .map(IpAddr::V4)
            .into_iter()
            .chain(self.ipv6_address.map(IpAddr::V6))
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
    /// The name or the ARN of its role, or `none`.
    pub role: Option<String>,
    /// The name or the ARN of its instance profile, which by default has the name of its role.
    pub profile: Option<String>,
    /// That of the tokens for its metadata, if it is not 2.
    pub hop_limit: Option<u8>,
    pub interface: Interface,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Cluster {
    #[serde(default = "vpc")]
    pub vpc: String,
    /// EKS's own word, if it is not ACTIVE.
    pub state: Option<String>,
    pub created: Option<jiff::Timestamp>,
    /// The last part of its OIDC issuer.
    pub oidc_id: Option<String>,
    /// The whole of that, without `https://`, where it has another form.
    pub issuer: Option<String>,
    /// By `NAMESPACE/SERVICE_ACCOUNT`.
    #[serde(default)]
    pub pod_identities: BTreeMap<String, PodIdentity>,
    /// The roles of associations whose service accounts the world does not give.
    #[serde(default)]
    pub pod_identity_roles: Vec<String>,
    /// The `targetRoleArn` of an association, by its role.
    #[serde(default)]
    pub pod_identity_targets: BTreeMap<String, String>,
    #[serde(default)]
    pub addons: BTreeMap<String, Addon>,
    /// The subnets of each profile.
    #[serde(default)]
    pub fargate_profiles: BTreeMap<String, Vec<String>>,
    #[serde(default)]
    pub node_groups: BTreeMap<String, NodeGroup>,
}

impl Cluster {
    /// Without `https://`.
    pub fn issuer_in(&self, region: &str, name: &str) -> String {
        let id = self.oidc_id.as_deref().unwrap_or(name);
        let usual = || format!("oidc.eks.{region}.amazonaws.com/id/{id}");
        self.issuer.clone().unwrap_or_else(usual)
    }
}

/// Each role is a name or an ARN.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct PodIdentity {
    pub role: String,
    pub target_role: Option<String>,
    /// Whether a policy of its own narrows what the role may do.
    #[serde(default)]
    pub session_policy: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct NodeGroup {
    pub subnets: Vec<String>,
    /// Whether it has one of its own.
    #[serde(default)]
    pub launch_template: bool,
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
    /// A fixed state, in EKS's own word.
    pub state: Option<String>,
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

    /// The range of its floating addresses and its route tables, if its `api` gives a range.
    pub fn floating(&self) -> Option<(IpNet, Vec<&str>)> {
        self.api.values().find_map(|settings| {
            let range = settings
                .get("EndpointIpAddressRange")?
                .as_str()?
                .parse()
                .ok()?;
            let tables = settings["RouteTableIds"].as_array().into_iter().flatten();
            Some((range, tables.filter_map(Value::as_str).collect()))
        })
    }

    pub fn policy_text(&self) -> Option<String> {
        self.policy.as_ref().map(|policy| {
            policy
                .as_str()
                .map_or_else(|| policy.to_string(), str::to_owned)
        })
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

    pub(super) fn partition(&self) -> &'static str {
        match &self.region {
            region if region.starts_with("cn-") => "aws-cn",
            region if region.starts_with("us-gov-") => "aws-us-gov",
            _ => "aws",
        }
    }

    pub fn arn(&self, service: &str, resource: &str) -> String {
        let partition = self.partition();
        format!(
            "arn:{partition}:{service}:{}:{}:{resource}",
            self.region, self.account
        )
    }

    /// The account of a group, unless that is this one.
    pub fn foreign_owner(&self, group: &str) -> Option<&str> {
        let unseen = self.unseen_groups.contains(group).then_some(OTHER_ACCOUNT);
        self.foreign_groups
            .get(group)
            .map(String::as_str)
            .or(unseen)
    }

    fn must_have_group(&self, id: &str, user: &str) -> Result<(), String> {
        if self.foreign_owner(id).is_some() {
            return Ok(());
        }
        must_exist(&self.groups, "aws.groups", id, user)
    }

    pub fn interfaces(&self) -> impl Iterator<Item = (&String, &Interface)> {
        let of_nodes = self.nodes.iter().map(|(id, node)| (id, &node.interface));
        self.file_systems
            .values()
            .flat_map(|file_system| &file_system.endpoints)
            .chain(of_nodes)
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
        for (id, file_system) in &self.file_systems {
            let mut with_directory = file_system.directories.keys();
            with_directory.try_for_each(|point| {
                must_exist(&file_system.access_points, "its access_points", point, id)
            })?;
        }
        network_world::check(self)?;
        for (id, group) in &self.groups {
            let mut peers = group
                .ingress
                .iter()
                .chain(&group.egress)
                .filter(|rule| rule.peer.starts_with("sg-"));
            peers.try_for_each(|rule| self.must_have_group(&rule.peer, id))?;
        }
        for (id, endpoint) in &self.vpc_endpoints {
            let mut groups = endpoint.groups.iter();
            groups.try_for_each(|group| self.must_have_group(group, id))?;
        }
        let clusters = self.clusters.values();
        let mut accounts = clusters.flat_map(|cluster| cluster.pod_identities.keys());
        if let Some(odd) = accounts.find(|account| !account.contains('/')) {
            return Err(format!(
                "{odd} under pod_identities needs the form NAMESPACE/SERVICE_ACCOUNT"
            ));
        }
        let mut seen = std::collections::HashSet::new();
        for (id, interface) in self
            .interfaces()
            .chain(&self.detached_interfaces)
            .chain(&self.pod_interfaces)
        {
            interface
                .node
                .iter()
                .try_for_each(|node| must_exist(&self.nodes, "aws.nodes", node, id))?;
            if !seen.insert(interface.id_under(id)) {
                return Err(format!(
                    "{id} would share the interface {} with another endpoint",
                    interface.id_under(id)
                ));
            }
            interface
                .groups
                .iter()
                .try_for_each(|group| self.must_have_group(group, id))?;
        }
        Ok(())
    }
}
