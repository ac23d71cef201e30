//! What a cloud's API says about its resources, in a form that is the same for every cloud.

use std::collections::BTreeMap;
use std::net::IpAddr;

use ipnet::IpNet;
use jiff::Timestamp;
use serde_json::{Map, Value};

use super::ids::{
    AccountId, EndpointId, GroupId, Groups, JobId, NetworkId, ResourceId, ResourceRef,
    RouteTableId, SecurityListId, SubnetId, Tags,
};
use super::location::Location;
use super::record::Record;
use super::rule::Rule;
use super::serving::Serving;
use crate::core::catalog::kinds::Kind;

/// Each variant that has text holds the cloud's own word for the state.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum State {
    #[default]
    Ready,
    /// It can be changed now, but an update that may add endpoints is still to come.
    Growing,
    /// A node that is not running. It still holds its groups.
    Stopped,
    /// Being created or updated.
    Settling(String),
    /// It will never be mounted, but it still holds its groups, so that they cannot be deleted.
    Failed(String),
    /// Deleted, or being deleted.
    Gone(String),
    Locked,
}

/// A file system, an OCI mount target or a node: something whose endpoints hold groups.
#[derive(Clone, Debug)]
pub struct Storage {
    pub id: ResourceId,
    pub kind: Kind,
    pub location: Location,
    pub state: State,
    /// Its display name on OCI.
    pub name: String,
    /// Its ARN on AWS.
    pub arn: String,
    pub compartment: Option<String>,
    /// The network and the subnets, where its own description gives them.
    pub network: Option<NetworkId>,
    pub subnets: Vec<SubnetId>,
    /// The interfaces, or on OCI the private IPs and IPv6 addresses, that its own description lists.
    pub interfaces: Vec<EndpointId>,
    /// How many mount targets it has, where its own description says.
    pub mount_target_count: Option<usize>,
    pub export_set: Option<String>,
    /// What its creator gave to make the call idempotent, where the cloud shows that.
    pub creation_token: Option<String>,
    pub serving: Serving,
}

impl Storage {
    /// Ready storage about which nothing further is known.
    pub fn new(id: &str, kind: Kind) -> Self {
        Self {
            id: id.into(),
            kind,
            location: Location::on(kind.cloud()),
            state: State::Ready,
            name: String::new(),
            arn: String::new(),
            compartment: None,
            network: None,
            subnets: Vec::new(),
            interfaces: Vec::new(),
            mount_target_count: None,
            export_set: None,
            creation_token: None,
            serving: Serving::default(),
        }
    }

    pub fn reference(&self) -> ResourceRef {
        ResourceRef {
            service: self.kind.service(),
            id: self.id.clone(),
        }
    }

    /// What people call it: its display name on OCI, and its `Name` tag on AWS.
    pub fn name_among<'a>(&'a self, tags: &'a Tags) -> Option<&'a str> {
        let names = [Some(&self.name), tags.get("Name")].into_iter().flatten();
        names.map(String::as_str).find(|name| !name.is_empty())
    }

    pub fn region(&self) -> Option<&str> {
        self.arn.split(':').nth(3)
    }

    pub fn account(&self) -> Option<&str> {
        self.arn.split(':').nth(4)
    }
}

/// `doctor --probe` sets it for as long as it waits for the function's answer.
pub const PROBE_TAG: &str = "mountlink:probe";

/// Whether the tags opt a resource out. Whoever sets the tag means it, so only a clear "no" does not count.
pub fn is_ignored(tags: &Tags) -> bool {
    let is_no = |value: &str| {
        ["false", "no", "off", "0"]
            .iter()
            .any(|no| value.trim().eq_ignore_ascii_case(no))
    };
    tags.iter()
        .any(|(key, value)| key.eq_ignore_ascii_case("mountlink:ignore") && !is_no(value))
}

/// Where an endpoint is: all that is needed to read it again, or to write to it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct EndpointRef {
    pub resource: ResourceRef,
    /// What the call that replaces the list names.
    pub id: EndpointId,
    /// What carries the record: the network interface on AWS, the resource itself on OCI.
    pub holder: EndpointId,
    pub network: Option<NetworkId>,
}

/// One list of groups, with the tags that hold its record.
#[derive(Clone, Debug)]
pub struct Endpoint {
    pub at: EndpointRef,
    pub state: State,
    /// The cloud's own word for a mount target's state, where that was read.
    pub status: String,
    pub subnet: SubnetId,
    pub zone: Option<String>,
    /// Those of its interface, where they are read with it.
    pub addresses: Vec<IpAddr>,
    pub groups: Groups,
    pub tags: Tags,
    /// The ETag, where a write can be made conditional.
    pub version: Option<String>,
    /// What `tags` say. It is no evidence of its own: an observation fills it in.
    pub record: Record,
}

/// All the endpoints of one resource.
#[derive(Clone, Debug, Default)]
pub struct Endpoints {
    pub found: Vec<Endpoint>,
    /// Endpoints that are known to exist, but that the cloud does not show yet.
    pub unseen: Vec<EndpointId>,
    /// Whether they were told apart by their interfaces' descriptions, which say nothing of their
    /// state. That can show that all is well, and nothing else.
    pub inferred: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Group {
    pub id: GroupId,
    pub name: String,
    pub tags: Tags,
    /// `None` where they take a call of their own.
    pub rules: Option<Vec<Rule>>,
    /// On AWS, the account of each group that its rules name. EC2 gives none for a group that has been deleted.
    pub peer_accounts: BTreeMap<GroupId, AccountId>,
}

impl Group {
    /// The groups that its rules name and that are not this account's, with their accounts.
    pub fn peers_outside(
        &self,
        account: Option<&str>,
    ) -> impl Iterator<Item = (&GroupId, &AccountId)> {
        let peers = self.peer_accounts.iter();
        peers.filter(move |(_, theirs)| Some(&***theirs) != account)
    }
}

#[derive(Clone, Debug, Default)]
pub struct Subnet {
    pub id: SubnetId,
    pub name: String,
    pub network: NetworkId,
    pub compartment: Option<String>,
    /// Its IPv4 ranges, then any IPv6 ranges.
    pub ranges: Vec<IpNet>,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    /// Whether its resolver makes up IPv6 addresses for names that have only IPv4 ones.
    pub has_dns64: bool,
    /// On OCI, where a subnet names its table.
    pub route_table: Option<RouteTableId>,
    pub tags: Tags,
    /// On OCI, the lists whose rules apply together with those of the groups.
    pub security_lists: Vec<SecurityListId>,
}

/// A way into storage that has tags: an access point, or an OCI export with its file system's tags.
#[derive(Clone, Debug)]
pub struct Child {
    pub id: String,
    /// The id of what has the tags.
    pub tagged: String,
    pub tags: Tags,
}

/// An EKS add-on.
#[derive(Clone, Debug)]
pub struct Addon {
    /// EKS's own word.
    pub status: String,
    pub arn: String,
    pub version: String,
    pub role: Option<String>,
    pub tags: Tags,
    /// They are somebody else's, and may be secret.
    pub values: Result<Value, UnreadableValues>,
}

/// Why an add-on's values cannot be sent back as JSON without loss.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum UnreadableValues {
    #[error("its configurationValues cannot be read as JSON or YAML without loss: correct them")]
    Malformed,
    #[error(
        "its configurationValues have a value such as yes, off or 0644, which versions of YAML read differently: quote it, or write true, false or a decimal number"
    )]
    Ambiguous,
}

/// Values to hold against the schema of one version of an add-on.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Proposal {
    pub addon: String,
    pub version: String,
    /// As JSON.
    pub values: String,
}

#[derive(Clone, Debug, Default)]
pub struct GkeCluster {
    /// GKE's own word.
    pub status: String,
    pub addons: Map<String, Value>,
    /// The add-ons that it had when this process began to update it, if that is still to be checked.
    pub addons_before: Option<Map<String, Value>>,
    pub is_autopilot: bool,
    pub has_workload_pool: bool,
    pub labels: Tags,
    pub label_fingerprint: String,
    pub version: Option<String>,
}

/// An update that a cloud carries out in the background.
#[derive(Clone, Debug)]
pub struct Job {
    pub id: JobId,
    /// The cloud's own word for what it does.
    pub purpose: String,
    pub progress: Progress,
    pub ended: Option<Timestamp>,
    /// Whether this process started it.
    pub is_ours: bool,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Progress {
    Running,
    Done,
    Failed(String),
}
