//! The table of needs: every question that a cloud can be asked, with the type of its answer.
//!
//! A question is the same on every cloud, and each provider chooses the calls that answer it. Its key says where it is
//! asked, unless it is a resource, whose id no other account has.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::caller::Identity;
use super::cluster::{Claim, Cluster, Existence, Recorded};
use super::iam::{Association, Evaluation, Role, ServiceAccount, Simulation};
use super::ids::{
    GroupId, JobId, NetworkId, NodeId, PeeringId, PrefixListId, ResourceRef, RouteTableId,
    SubnetId, Tags,
};
use super::inventory::{Evidence, Inventory};
use super::location::{Extent, Located, Location, Network};
use super::private_dns::{HostedZone, VpcEndpoint};
use super::resources::{
    Addon, Child, Endpoint, EndpointRef, Endpoints, GkeCluster, Group, Job, Proposal, Storage,
    Subnet,
};
use super::rule::{Rule, RuleSet};
use super::serving::{Server, Share};
use super::topology::{
    Acl, AddressSpace, ClusterSearch, InterfaceFilter, Node, NodeGroup, Occupant, Peering, Place,
    PodInterface, Pool, Resolver, Route, RouteTable, TransitGateway,
};
use crate::core::catalog::mounting::{Access, Mounting};

/// Who can use an answer.
#[derive(PartialEq, Eq)]
enum Sharing {
    /// It is about one resource, or must be read afresh for each.
    Own,
    /// It is about the surroundings of many resources, so a batch or an audit reads it once.
    Shared,
}

/// What a question is about.
trait Key {
    fn location(&self) -> Option<&Location> {
        None
    }
}

impl Key for ResourceRef {}
impl Key for (ResourceRef, JobId) {}
impl Key for EndpointRef {}
impl Key for Identity {}
impl Key for Proposal {}
impl Key for Recorded {}

impl Key for Location {
    fn location(&self) -> Option<&Location> {
        Some(self)
    }
}

impl Key for Network {
    fn location(&self) -> Option<&Location> {
        Some(&self.location)
    }
}

impl<T> Key for Located<T> {
    fn location(&self) -> Option<&Location> {
        Some(&self.location)
    }
}

impl<Whole: Key, Id> Key for Extent<Whole, Id> {
    fn location(&self) -> Option<&Location> {
        match self {
            Self::All(whole) => whole.location(),
            Self::One(one) => Some(&one.location),
        }
    }
}

/// Declares, for each row, a variant of `Need`, a variant of `Fact`, and a method of `Inventory` that looks it up.
///
/// After a row's `Sharing` may come:
/// - `prefetch(TEST)`: an audit reads it ahead for all storage whose way of mounting passes the test;
/// - `snapshot_storage(TEST)`: a snapshot saves it for all such storage;
/// - `snapshot_network(KEY)`: a snapshot on AWS saves it for every VPC, with the key that the function makes of that.
macro_rules! needs {
    ($(
        $(#[$doc:meta])* $variant:ident: fn $method:ident($key:ty) -> $value:ty, $sharing:ident
        $(, prefetch($prefetch:expr))? $(, snapshot_storage($of_storage:expr))? $(, snapshot_network($of_network:expr))?;
    )*) => {
        /// A question to a cloud.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
        pub enum Need {
            $($(#[$doc])* $variant($key),)*
        }

        /// A question with its answer.
        #[derive(Clone, Debug)]
        pub enum Fact {
            $($variant($key, $value),)*
        }

        impl Need {
            pub fn is_shared(&self) -> bool {
                match self {
                    $(Self::$variant(_) => Sharing::$sharing == Sharing::Shared,)*
                }
            }

            /// `None` for a question that goes to the account of the resource that is being worked on.
            pub fn location(&self) -> Option<&Location> {
                match self {
                    $(Self::$variant(key) => Key::location(key),)*
                }
            }

            pub fn prefetched_for(storage: &Storage) -> Vec<Self> {
                of_storage(storage, &[$($((Self::$variant, $prefetch),)?)*])
            }

            pub fn saved_for_storage(storage: &Storage) -> Vec<Self> {
                of_storage(storage, &[$($((Self::$variant, $of_storage),)?)*])
            }

            pub fn saved_for_network(network: &Network) -> Vec<Self> {
                vec![$($(Self::$variant($of_network(network.clone())),)?)*]
            }
        }

        impl Fact {
            pub fn answers(&self) -> Need {
                match self {
                    $(Self::$variant(key, _) => Need::$variant(key.clone()),)*
                }
            }
        }

        impl Inventory {$(
            $(#[$doc])*
            pub fn $method(&self, key: &$key) -> Evidence<&$value> {
                match self.answer(Need::$variant(key.clone()))? {
                    Fact::$variant(_, value) => Ok(value),
                    _ => unreachable!("a fact is kept under the need that it answers"),
                }
            }
        )*}
    };
}

needs! {
    Storage: fn storage(ResourceRef) -> Storage, Own;
    /// On OCI: free-form, defined and system tags together, the last two as `namespace.key`, and all keys in lower case.
    Tags: fn tags(ResourceRef) -> Tags, Own;
    Endpoints: fn endpoints(ResourceRef) -> Endpoints, Own;
    /// One endpoint as it is now, unless it is gone.
    Endpoint: fn endpoint(EndpointRef) -> Option<Endpoint>, Own;
    Children: fn children(ResourceRef) -> Vec<Child>, Own, snapshot_storage(|_| true);
    /// A file system's policy, as JSON, if it has one.
    Policy: fn policy(ResourceRef) -> Option<String>, Own,
        prefetch(|mounting| mounting.access == Access::Policy),
        snapshot_storage(|mounting| mounting.access == Access::Policy);
    Shares: fn shares(ResourceRef) -> Vec<Share>, Own,
        prefetch(|mounting| mounting.access != Access::Hidden),
        snapshot_storage(|mounting| mounting.share_noun.is_some());
    Servers: fn servers(ResourceRef) -> Vec<Server>, Own,
        prefetch(|mounting| mounting.servers.is_some()),
        snapshot_storage(|mounting| mounting.servers.is_some());

    /// The clusters that a caller may belong to.
    Creators: fn creators(Identity) -> Vec<Claim>, Own;
    /// The live clusters in a network.
    Clusters: fn clusters(Network) -> Vec<Cluster>, Shared;
    /// The live clusters of the cloud's own service, in any network.
    AllClusters: fn all_clusters(Location) -> Vec<Cluster>, Shared;
    /// The VPC of an EKS cluster.
    ClusterNetwork: fn cluster_network(Located<String>) -> Option<NetworkId>, Shared;
    /// Those in every compartment that may be read.
    ClusterSearch: fn cluster_search(Location) -> ClusterSearch, Shared;
    Existence: fn existence(Recorded) -> Existence, Own;
    /// How many nodes a cluster has that are not terminated, or on their way there. On OCI, how many node pools.
    RemainingNodes: fn remaining_nodes(Recorded) -> usize, Shared;
    /// The running instances whose tags name a cluster, in any network. None where pools give the nodes.
    Nodes: fn nodes(Location) -> Vec<Node>, Shared;
    /// A cluster's managed node pools. None where tags give the nodes.
    NodePools: fn node_pools(Located<Cluster>) -> Vec<Pool>, Shared;
    /// The running instances of a cluster that are in none of its node pools. None where tags give the nodes.
    SelfManagedNodes: fn self_managed_nodes(Located<Cluster>) -> Vec<Node>, Shared;
    /// None where pools give the nodes.
    NodeGroups: fn node_groups(Located<Cluster>) -> Vec<NodeGroup>, Shared;
    /// A cluster's Fargate profiles, or its virtual node pools.
    ServerlessPools: fn serverless_pools(Located<Cluster>) -> Vec<Pool>, Shared;
    /// Those of some instances that are running.
    Instances: fn instances(Located<BTreeSet<NodeId>>) -> Vec<Node>, Own;
    /// None where interfaces cannot be found by their addresses.
    PodInterfaces: fn pod_interfaces(Located<InterfaceFilter>) -> Vec<PodInterface>, Own;
    Occupants: fn occupants(Located<Place>) -> Vec<Occupant>, Shared;

    Groups: fn groups(Network) -> Vec<Group>, Shared, snapshot_network(Network::from);
    /// A group in another VPC, or outside the compartments in which groups are sought.
    Group: fn group(Located<GroupId>) -> Group, Shared;
    /// Those that take a call of their own. Checks and planners ask for `effective_rules`.
    Rules: fn rules(Located<RuleSet>) -> Vec<Rule>, Shared;
    PrefixList: fn prefix_list(Located<PrefixListId>) -> Vec<IpNet>, Shared;
    AddressSpace: fn address_space(Network) -> AddressSpace, Shared, snapshot_network(Network::from);
    Subnets: fn subnets(Extent<Network, SubnetId>) -> Vec<Subnet>, Shared, snapshot_network(Extent::All);
    RouteTables: fn route_tables(Extent<Network, RouteTableId>) -> Vec<RouteTable>, Shared, snapshot_network(Extent::All);
    Acls: fn acls(Network) -> Vec<Acl>, Shared, snapshot_network(Network::from);
    Resolver: fn resolver(Network) -> Resolver, Shared, snapshot_network(Network::from);
    Peerings: fn peerings(Extent<Location, PeeringId>) -> Vec<Peering>, Shared,
        snapshot_network(|network: Network| Extent::All(network.location));
    TransitGateways: fn transit_gateways(Location) -> Vec<TransitGateway>, Shared,
        snapshot_network(|network: Network| network.location);
    /// Those of one of a transit gateway's tables.
    GatewayRoutes: fn gateway_routes(Located<RouteTableId>) -> Vec<Route>, Shared;
    VpcEndpoints: fn vpc_endpoints(Network) -> Vec<VpcEndpoint>, Shared;
    HostedZones: fn hosted_zones(Network) -> Vec<HostedZone>, Shared;
    /// The addresses of one name in a zone, or the name that it is an alias of.
    Records: fn records(Located<(HostedZone, String)>) -> Vec<String>, Shared;

    /// By its ARN.
    Role: fn role(Located<String>) -> Option<Role>, Shared;
    /// The ARN of the role in an instance profile.
    ProfileRole: fn profile_role(Located<String>) -> Option<String>, Shared;
    Simulation: fn simulation(Located<Simulation>) -> Evaluation, Own;
    /// An EKS cluster's OIDC issuer, without `https://`.
    Issuer: fn issuer(Located<String>) -> Option<String>, Shared;
    Association: fn association(Located<ServiceAccount>) -> Option<Association>, Shared;

    Addon: fn addon(ResourceRef) -> Addon, Own;
    /// The versions of an add-on that its cluster can run.
    AddonVersions: fn addon_versions(ResourceRef) -> Vec<String>, Own;
    /// One sentence for each thing that the schema rejects. They name keys, never values.
    Objections: fn objections(Proposal) -> Vec<String>, Own;
    GkeCluster: fn gke_cluster(ResourceRef) -> GkeCluster, Own;
    /// A cluster's recent operations.
    Jobs: fn jobs(ResourceRef) -> Vec<Job>, Own;
    Job: fn job((ResourceRef, JobId)) -> Job, Own;
}

/// A need about storage, and the test of whether some storage has it.
type StorageNeed = (fn(ResourceRef) -> Need, fn(&Mounting) -> bool);

fn of_storage(storage: &Storage, needs: &[StorageNeed]) -> Vec<Need> {
    let mounting = storage.kind.row().mounting;
    let own = needs.iter().filter(|(_, applies)| applies(mounting));
    own.map(|(need, _)| need(storage.reference())).collect()
}
