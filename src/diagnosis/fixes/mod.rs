//! The changes that a check proposes, as data. `terraform::fixes` writes them out.

pub mod route_fix;
pub mod rule_fix;
pub mod suggestion;

use std::fmt;
use std::net::IpAddr;

use ipnet::IpNet;
use serde_json::Value;

use crate::core::catalog::classes::Values;
use crate::core::catalog::ports::Ports;
use crate::core::model::ids::{
    AccountId, AclId, GroupId, Groups, NetworkId, RouteTableId, ShareId, SubnetId, TargetId,
};
use crate::core::model::location::Location;
use crate::core::model::rule::{Direction, Peer};
use crate::core::model::topology::{Hop, Route};

#[derive(Clone, Debug, PartialEq)]
pub enum Fix {
    /// A change in another account than the storage's.
    InAccount(Location, Box<Fix>),
    Rule(NewRule),
    AclEntry {
        acl: AclId,
        is_default: bool,
        number: u16,
        direction: Direction,
        ports: Ports,
        range: IpNet,
    },
    /// `replaces` is whether the table has a route for this very destination.
    Route {
        table: RouteTableId,
        destination: IpNet,
        hop: Hop,
        target: TargetId,
        replaces: bool,
    },
    /// All the rules that an OCI route table should have.
    RouteRules {
        table: RouteTableId,
        rules: Vec<Route>,
    },
    /// Has the storage keep its floating routes in a further table.
    FloatingRoutes {
        table: RouteTableId,
    },
    MountTarget {
        subnet: SubnetId,
        groups: Groups,
    },
    /// A private hosted zone with one record, of its own name.
    HostedZone {
        name: String,
        network: NetworkId,
        address: IpAddr,
    },
    /// Switches on a VPC's attribute, which is named as the AWS command line does.
    VpcAttribute {
        network: NetworkId,
        flag: &'static str,
    },
    /// All the options to mount with.
    MountOptions(Vec<String>),
    /// An attribute of a CSI volume, and the value that it should have.
    Attribute(&'static str, &'static str),
    /// A volume of the CSI driver, with this option, in place of one that the kernel mounts alone.
    Driver(String),
    /// The whole policy that the file system should have.
    Policy(Value),
    /// An access point that creates its directory, in place of one that does not.
    AccessPoint {
        replaces: ShareId,
        path: String,
        user: Option<(i64, i64)>,
    },
    /// All the options that an export or a volume should have.
    ExportOptions {
        share: ShareId,
        options: Vec<Value>,
    },
    /// In place of fixes that would open storage with no owner to several clusters.
    ChooseCluster,
    Identity(IdentityFix),
    ClassParameter {
        class: String,
        key: &'static str,
        values: Option<Values>,
    },
    VpcEndpoint {
        /// Its whole name.
        service: String,
        network: NetworkId,
        subnet: SubnetId,
        groups: Groups,
    },
}

/// A change to the role of a driver's pod, or to how the pod gets it.
#[derive(Clone, Debug, PartialEq)]
pub enum IdentityFix {
    /// A further policy.
    Permissions {
        role: String,
        statements: Vec<Value>,
    },
    /// The whole trust policy that it should have.
    Trust { role: String, document: Value },
    Association {
        cluster: Option<String>,
        namespace: String,
        account: String,
    },
    /// Of the pods of a service account.
    Restart {
        namespace: String,
        account: String,
        carries_mounts: bool,
    },
}

impl Fix {
    /// Without its account.
    pub fn change_mut(&mut self) -> &mut Self {
        match self {
            Self::InAccount(_, fix) => fix,
            own => own,
        }
    }

    /// Whether it changes something in a cloud's account, and not in Kubernetes.
    pub fn is_in_cloud(&self) -> bool {
        !matches!(
            self,
            Self::MountOptions(_)
                | Self::Attribute(..)
                | Self::Driver(_)
                | Self::ClassParameter { .. }
                | Self::ChooseCluster
                | Self::Identity(IdentityFix::Restart { .. })
        )
    }

    /// Whether it lets clients in that are kept out now.
    pub fn opens_access(&self) -> bool {
        match self {
            Self::InAccount(_, fix) => fix.opens_access(),
            Self::Rule(_)
            | Self::AclEntry { .. }
            | Self::Route { .. }
            | Self::RouteRules { .. }
            | Self::FloatingRoutes { .. }
            | Self::Policy(_)
            | Self::ExportOptions { .. } => true,
            Self::MountTarget { .. }
            | Self::HostedZone { .. }
            | Self::VpcAttribute { .. }
            | Self::MountOptions(_)
            | Self::Attribute(..)
            | Self::Driver(_)
            | Self::AccessPoint { .. }
            | Self::Identity(_)
            | Self::ClassParameter { .. }
            | Self::VpcEndpoint { .. }
            | Self::ChooseCluster => false,
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewRule {
    pub holder: RuleTarget,
    pub direction: Direction,
    pub ports: Ports,
    /// Whether it is for the replies to a stateless rule, so that `ports` are its source ports.
    pub replies: bool,
    pub peer: Peer,
    /// That of the peer's group, if it is another than the holder's.
    pub peer_account: Option<AccountId>,
}

#[derive(Clone, Debug, PartialEq)]
pub enum RuleTarget {
    Group(GroupId),
    /// No group that is there may be opened.
    New(NewGroup),
}

#[derive(Clone, Debug, PartialEq)]
pub struct NewGroup {
    pub cluster: String,
    /// Whether the cluster is in another account than the storage.
    pub is_foreign: bool,
    pub is_for_storage: bool,
    pub network: NetworkId,
    pub compartment: Option<String>,
}

/// One clause, for a notification.
impl fmt::Display for Fix {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let words = |direction: &Direction| match direction {
            Direction::Ingress => ("inbound", "from"),
            Direction::Egress => ("outbound", "to"),
        };
        match self {
            Self::InAccount(location, fix) => write!(f, "in {location}, {fix}"),
            Self::Rule(NewRule {
                holder,
                direction,
                ports,
                replies,
                peer,
                ..
            }) => {
                let (way, preposition) = words(direction);
                let holder = match holder {
                    RuleTarget::Group(id) => id.to_string(),
                    RuleTarget::New(group) if group.is_for_storage => {
                        "a new group on the storage".to_owned()
                    }
                    RuleTarget::New(_) => "a new group on the nodes".to_owned(),
                };
                let replies = if *replies { "the replies from " } else { "" };
                write!(
                    f,
                    "add an {way} rule to {holder} for {replies}{ports} {preposition} {peer}"
                )
            }
            Self::AclEntry {
                acl,
                number,
                direction,
                ports,
                range,
                ..
            } => {
                let (way, preposition) = words(direction);
                write!(
                    f,
                    "add the {way} rule {number} to {acl}, which allows {ports} {preposition} {range}"
                )
            }
            Self::Route {
                table,
                destination,
                target,
                ..
            } => write!(f, "route {destination} to {target} in {table}"),
            Self::RouteRules { table, .. } => write!(f, "add the missing route rule to {table}"),
            Self::FloatingRoutes { table } => {
                write!(f, "add {table} to the file system's route tables")
            }
            Self::MountTarget { subnet, .. } => write!(f, "create a mount target in {subnet}"),
            Self::HostedZone { name, network, .. } => {
                write!(f, "give {network} a private hosted zone for {name}")
            }
            Self::VpcAttribute { network, flag } => write!(f, "switch on {flag} for {network}"),
            Self::MountOptions(options) => write!(f, "mount with {}", options.join(",")),
            Self::Attribute(name, value) => {
                write!(f, "set the volume's attribute {name} to {value}")
            }
            Self::Driver(option) => write!(f, "use a volume of the CSI driver, with {option}"),
            Self::Policy(_) => {
                f.write_str("change the file system's policy so that it allows the mount")
            }
            Self::AccessPoint { replaces, .. } => write!(
                f,
                "replace {replaces} with an access point that creates its directory"
            ),
            Self::ExportOptions { share, .. } => {
                write!(f, "admit the nodes in the export options of {share}")
            }
            Self::Identity(_) => f.write_str("give the driver a role that allows it"),
            Self::ClassParameter { class, key, .. } => {
                write!(f, "give the StorageClass {class} the parameter {key}")
            }
            Self::VpcEndpoint {
                service, network, ..
            } => write!(f, "create an endpoint of {service} in {network}"),
            Self::ChooseCluster => f.write_str("decide which cluster should have access"),
        }
    }
}
