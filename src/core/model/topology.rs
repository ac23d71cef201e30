//! What lies between nodes and storage, as the clouds describe it: the nodes, routes, gateways, ACLs and DNS settings.

use std::collections::BTreeSet;
use std::net::IpAddr;
use std::ops::RangeInclusive;

use ipnet::IpNet;

use super::cluster::Cluster;
use super::iam::InstanceProfile;
use super::ids::{
    AccountId, AclId, AttachmentId, EndpointId, GroupId, Groups, NetworkId, NodeId, PeeringId,
    PoolId, PrefixListId, RouteTableId, SubnetId, TargetId, TransitGatewayId,
};
use super::location::Network;
use super::rule::Direction;
use crate::core::catalog::ports::Protocol;

/// FSx moves a floating address only in the route tables that have this tag.
pub const FLOATING_TAG: &str = "AmazonFSx";

/// The address ranges of a VPC or a VCN.
#[derive(Clone, Debug)]
pub struct AddressSpace {
    pub ranges: Vec<IpNet>,
    /// The AWS account that owns it, which may have shared it with this one.
    pub account: Option<String>,
}

/// Whether some ranges together hold every address of another.
pub fn covers(ranges: &[IpNet], range: &IpNet) -> bool {
    let merged = IpNet::aggregate(&ranges.to_vec());
    merged.iter().any(|wider| wider.contains(range))
}

pub fn overlap(one: &IpNet, other: &IpNet) -> bool {
    one.contains(other) || other.contains(one)
}

/// The live clusters in every compartment of a tenancy that may be read.
#[derive(Clone, Debug, Default)]
pub struct ClusterSearch {
    /// Each with its VCN.
    pub clusters: Vec<(NetworkId, Cluster)>,
    /// Why there may be more.
    pub denials: Vec<String>,
}

/// The key of a question about what runs somewhere.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Place {
    Group(GroupId),
    /// On OCI, all of its compartments.
    Network(Network),
}

/// Something that could mount storage: on AWS an interface that is in use, and on OCI an instance.
#[derive(Clone, Debug)]
pub struct Occupant {
    pub id: String,
    /// The clusters that its own tags name.
    pub clusters: Vec<String>,
    /// Its addresses and prefixes, where it was sought in a network.
    pub ranges: Vec<IpNet>,
}

/// An instance, as a client of storage, with the place of its primary interface.
#[derive(Clone, Debug, Default)]
pub struct Node {
    pub id: NodeId,
    /// The clusters that its tags name.
    pub clusters: Vec<String>,
    pub network: NetworkId,
    pub subnet: SubnetId,
    pub zone: Option<String>,
    pub addresses: Vec<IpAddr>,
    pub groups: Groups,
    /// The table that it uses in place of its subnet's.
    pub route_table: Option<RouteTableId>,
    /// What started it, where its tags say.
    pub launcher: Option<Launcher>,
    /// One for each other subnet or set of groups in which its pods get their addresses.
    pub pod_interfaces: Vec<SecondaryInterface>,
    pub profile: InstanceProfile,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Launcher {
    NodeGroup(String),
    Karpenter,
}

#[derive(Clone, Debug)]
pub struct SecondaryInterface {
    pub id: EndpointId,
    pub subnet: SubnetId,
    pub groups: Groups,
    pub address: IpAddr,
}

/// A managed node group of EKS, as the place where nodes may be started.
#[derive(Clone, Debug)]
pub struct NodeGroup {
    pub name: String,
    pub subnets: Vec<SubnetId>,
    /// Whether it has a launch template, which may name other groups than the cluster's own.
    pub has_launch_template: bool,
}

/// The key of a question about interfaces: those that have one of the addresses, and those of the instances.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct InterfaceFilter {
    pub addresses: BTreeSet<IpAddr>,
    /// No filter finds an address within a prefix, so an instance's interfaces are all read.
    pub instances: BTreeSet<NodeId>,
    /// Where to look. With none, everywhere.
    pub networks: BTreeSet<NetworkId>,
}

/// An EC2 interface whose addresses pods may have.
#[derive(Clone, Debug, Default)]
pub struct PodInterface {
    /// The interface as a client.
    pub place: Node,
    pub instance: Option<NodeId>,
    /// All its addresses and prefixes.
    pub ranges: Vec<IpNet>,
}

impl PodInterface {
    pub fn has(&self, address: IpAddr) -> bool {
        self.ranges.iter().any(|range| range.contains(&address))
    }
}

/// Clients that may have any address in their subnets: a Fargate profile, or a pool of OKE nodes.
#[derive(Clone, Debug, Default)]
pub struct Pool {
    pub id: PoolId,
    pub name: String,
    pub subnets: Vec<SubnetId>,
    /// `None` where they carry the group that EKS made for the cluster.
    pub groups: Option<Groups>,
}

#[derive(Clone, Debug, Default)]
pub struct RouteTable {
    pub id: RouteTableId,
    /// Whether it serves the subnets that have no table of their own.
    pub is_main: bool,
    pub subnets: Vec<SubnetId>,
    pub tag_keys: Vec<String>,
    pub routes: Vec<Route>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Route {
    pub destination: Destination,
    pub hop: Hop,
    pub target: TargetId,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Destination {
    Range(IpNet),
    PrefixList(PrefixListId),
    /// The label of Oracle's own services.
    Services(String),
}

impl std::fmt::Display for Destination {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Range(range) => range.fmt(f),
            Self::PrefixList(id) => id.fmt(f),
            Self::Services(label) => f.write_str(label),
        }
    }
}

impl Route {
    pub fn range(&self) -> Option<IpNet> {
        match self.destination {
            Destination::Range(range) => Some(range),
            Destination::PrefixList(_) | Destination::Services(_) => None,
        }
    }
}

/// What a route leads to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hop {
    Local,
    /// A VPC peering connection, or OCI's local peering gateway.
    Peering,
    TransitGateway,
    /// In a transit gateway's own table.
    Attachment,
    Internet,
    Nat,
    /// An interface or a private address: a firewall, or the server that holds a floating address.
    Interface,
    /// A gateway that mountlink does not follow.
    Other,
    Blackhole,
}

impl Hop {
    /// What a route on OCI leads to, by the type in its target's OCID.
    pub fn of_ocid(id: &str) -> Self {
        match id.split('.').nth(1) {
            Some("localpeeringgateway") => Self::Peering,
            Some("internetgateway") => Self::Internet,
            Some("natgateway") => Self::Nat,
            Some("privateip") => Self::Interface,
            _ => Self::Other,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Peering {
    pub id: PeeringId,
    pub networks: Vec<NetworkId>,
    /// On OCI, the gateway in the other VCN.
    pub peer: Option<PeeringId>,
    /// The cloud's own word, unless it carries traffic.
    pub fault: Option<String>,
}

#[derive(Clone, Debug, Default)]
pub struct TransitGateway {
    pub id: TransitGatewayId,
    /// Any other account sees only its own attachments, and no tables.
    pub owner: Option<AccountId>,
    /// Whether groups may name each other across it.
    pub has_references: bool,
    /// Those of VPCs, and only while they carry traffic.
    pub attachments: Vec<Attachment>,
    pub peerings: Vec<GatewayPeering>,
}

impl TransitGateway {
    /// Those with which something is associated.
    pub fn route_tables(&self) -> impl Iterator<Item = &RouteTableId> {
        let of_peers = self
            .peerings
            .iter()
            .flat_map(|peering| &peering.route_table);
        self.attachments
            .iter()
            .flat_map(|attachment| &attachment.route_table)
            .chain(of_peers)
    }
}

/// One gateway's end of a peering that carries traffic.
#[derive(Clone, Debug)]
pub struct GatewayPeering {
    pub id: AttachmentId,
    pub peer: TransitGatewayId,
    /// This gateway's table for what comes from the peer.
    pub route_table: Option<RouteTableId>,
}

#[derive(Clone, Debug, Default)]
pub struct Attachment {
    pub id: AttachmentId,
    pub network: NetworkId,
    pub subnets: Vec<SubnetId>,
    /// The gateway's table for what comes from it.
    pub route_table: Option<RouteTableId>,
    pub has_references: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Acl {
    pub id: AclId,
    pub is_default: bool,
    pub subnets: Vec<SubnetId>,
    /// In the order of their numbers.
    pub entries: Vec<AclEntry>,
}

#[derive(Clone, Debug, PartialEq)]
pub struct AclEntry {
    pub number: u16,
    pub direction: Direction,
    pub allows: bool,
    pub protocol: Protocol,
    pub ports: RangeInclusive<u16>,
    pub range: IpNet,
}

/// How a VPC resolves names.
#[derive(Clone, Debug, Default)]
pub struct Resolver {
    pub has_support: bool,
    pub has_hostnames: bool,
    /// The servers in its DHCP options that are not Amazon's.
    pub own_servers: Vec<String>,
}
