//! The evidence that every decision rests on.
//!
//! An inventory starts empty. A planner that lacks something returns [`Lack::Missing`], the engine
//! has it read, and the planner runs again. So only what a decision needs is ever read, and no
//! provider knows what the decision is. A read that failed is kept too.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::caller::Identity;
use super::cluster::Cluster;
use super::error::CloudError;
use super::ids::{
    GroupId, JobId, NetworkId, NodeId, PeeringId, PrefixListId, ResourceRef, RouteTableId,
    SecurityListId, SubnetId, Tags,
};
use super::life::{Existence, Recorded};
use super::owner::Claim;
use super::resources::{
    Addon, Child, Endpoint, EndpointRef, Endpoints, GkeCluster, Group, Job, Network, Proposal,
    Storage, Subnet,
};
use super::rule::Rule;
use super::serving::{Server, Share};
use super::topology::{
    Acl, AddressSpace, ClusterSearch, Node, Occupant, Peering, Place, PodInterface, Pool, Region,
    Resolver, Route, RouteTable, Sought, TransitGateway,
};

/// Declares, for each row, a variant of `Need`, a variant of `Fact`, and a method that looks it up.
macro_rules! evidence {
    ($($(#[$doc:meta])* $variant:ident: fn $method:ident($key:ty) -> $value:ty;)*) => {
        /// A question to a cloud.
        #[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
        pub enum Need {
            $($(#[$doc])* $variant($key),)*
        }

        /// A question with its answer.
        #[derive(Clone, Debug, Serialize, Deserialize)]
        pub enum Fact {
            $($variant($key, $value),)*
        }

        impl Fact {
            fn answers(&self) -> Need {
                match self {
                    $(Self::$variant(key, _) => Need::$variant(key.clone()),)*
                }
            }
        }

        impl Inventory {$(
            $(#[$doc])*
            pub fn $method(&self, key: &$key) -> Known<&$value> {
                let need = Need::$variant(key.clone());
                match self.facts.get(&need).map(Arc::as_ref) {
                    Some(Fact::$variant(_, value)) => Ok(value),
                    _ => Err(self.lack_of(need)),
                }
            }
        )*}
    };
}

evidence! {
    Storage: fn storage(ResourceRef) -> Storage;
    /// On OCI: free-form, defined and system tags together, the last two as `namespace.key`, and all keys in lower case.
    Tags: fn tags(ResourceRef) -> Tags;
    Endpoints: fn endpoints(ResourceRef) -> Endpoints;
    /// One endpoint as it is now, unless it is gone.
    Endpoint: fn endpoint(EndpointRef) -> Option<Endpoint>;
    Children: fn children(ResourceRef) -> Vec<Child>;
    /// The clusters that a caller may belong to.
    Creators: fn creators(Identity) -> Vec<Claim>;
    Groups: fn groups(Network) -> Vec<Group>;
    /// A group in another VPC, or outside the compartments in which groups are sought.
    Group: fn group(GroupId) -> Group;
    GroupRules: fn group_rules(GroupId) -> Vec<Rule>;
    Subnet: fn subnet(SubnetId) -> Subnet;
    SecurityList: fn security_list(SecurityListId) -> Vec<Rule>;
    /// The live clusters in a network.
    Clusters: fn clusters(Network) -> Vec<Cluster>;
    Existence: fn existence(Recorded) -> Existence;
    /// How many nodes a cluster has that are not terminated, or on their way there. On OCI, how many node pools.
    RemainingNodes: fn remaining_nodes(Recorded) -> usize;
    Occupants: fn occupants(Place) -> Vec<Occupant>;
    AddressSpace: fn address_space(NetworkId) -> AddressSpace;
    Addon: fn addon(ResourceRef) -> Addon;
    /// The versions of an add-on that its cluster can run.
    AddonVersions: fn addon_versions(ResourceRef) -> Vec<String>;
    /// One sentence for each thing that the schema rejects. They name keys, never values.
    Objections: fn objections(Proposal) -> Vec<String>;
    GkeCluster: fn gke_cluster(ResourceRef) -> GkeCluster;
    /// A cluster's recent operations.
    Jobs: fn jobs(ResourceRef) -> Vec<Job>;
    Job: fn job((ResourceRef, JobId)) -> Job;

    // Only a diagnosis asks for the rest.
    /// A file system's policy, as JSON, if it has one.
    Policy: fn policy(ResourceRef) -> Option<String>;
    Shares: fn shares(ResourceRef) -> Vec<Share>;
    Servers: fn servers(ResourceRef) -> Vec<Server>;
    /// The running instances whose tags name a cluster, in any VPC.
    Nodes: fn nodes(Region) -> Vec<Node>;
    /// Those of some instances that are running.
    Instances: fn instances(BTreeSet<NodeId>) -> Vec<Node>;
    PodInterfaces: fn pod_interfaces(Sought) -> Vec<PodInterface>;
    /// An OKE cluster's managed node pools.
    NodePools: fn node_pools(Cluster) -> Vec<Pool>;
    /// A cluster's Fargate profiles, or its virtual node pools.
    ServerlessPools: fn serverless_pools(Cluster) -> Vec<Pool>;
    Subnets: fn subnets(NetworkId) -> Vec<Subnet>;
    RouteTables: fn route_tables(NetworkId) -> Vec<RouteTable>;
    /// One table: on OCI a subnet's, and on AWS a transit gateway's.
    Routes: fn routes(RouteTableId) -> Vec<Route>;
    Peerings: fn peerings(Region) -> Vec<Peering>;
    /// One of OCI's local peering gateways.
    Peering: fn peering(PeeringId) -> Peering;
    TransitGateways: fn transit_gateways(Region) -> Vec<TransitGateway>;
    Acls: fn acls(NetworkId) -> Vec<Acl>;
    PrefixList: fn prefix_list(PrefixListId) -> Vec<IpNet>;
    Resolver: fn resolver(NetworkId) -> Resolver;
    /// The live clusters of the cloud's own service, in any network.
    AllClusters: fn all_clusters(Region) -> Vec<Cluster>;
    TenancyClusters: fn tenancy_clusters(Region) -> ClusterSearch;
}

impl Need {
    /// Whether the answer is about the surroundings of many resources, so that a batch reads it once.
    pub fn is_shared(&self) -> bool {
        matches!(
            self,
            Self::Groups(_)
                | Self::Group(_)
                | Self::GroupRules(_)
                | Self::Subnet(_)
                | Self::SecurityList(_)
                | Self::Clusters(_)
                | Self::RemainingNodes(_)
                | Self::Occupants(_)
                | Self::AddressSpace(_)
                | Self::Nodes(_)
                | Self::NodePools(_)
                | Self::ServerlessPools(_)
                | Self::Subnets(_)
                | Self::RouteTables(_)
                | Self::Routes(_)
                | Self::Peerings(_)
                | Self::Peering(_)
                | Self::TransitGateways(_)
                | Self::Acls(_)
                | Self::PrefixList(_)
                | Self::Resolver(_)
                | Self::AllClusters(_)
                | Self::TenancyClusters(_)
        )
    }
}

/// Why an inventory has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Lack {
    /// Nobody has asked yet.
    Missing(Box<Need>),
    /// The read failed.
    Unread(Box<Need>, CloudError),
}

/// What follows from an inventory, if it has all that is needed.
pub type Known<T> = Result<T, Lack>;

/// Hands a failed read to a decision that can do without it. What nobody has asked for is still asked for.
pub fn attempt<T>(known: Known<T>) -> Known<Result<T, CloudError>> {
    match known {
        Err(Lack::Unread(_, error)) => Ok(Err(error)),
        other => other.map(Ok),
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(from = "Stored", into = "Stored")]
pub struct Inventory {
    facts: BTreeMap<Need, Arc<Fact>>,
    unread: BTreeMap<Need, CloudError>,
}

impl Inventory {
    pub fn add(&mut self, fact: Fact) {
        self.facts.insert(fact.answers(), Arc::new(fact));
    }

    pub fn add_failure(&mut self, need: Need, error: CloudError) {
        self.unread.insert(need, error);
    }

    /// Takes in what another inventory knows, and keeps its own answer where both have one. So the
    /// facts that one plan rests on never change under it.
    pub fn absorb(&mut self, other: &Self) {
        for (need, fact) in &other.facts {
            self.facts
                .entry(need.clone())
                .or_insert_with(|| fact.clone());
        }
        self.unread.extend(other.unread.clone());
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.facts.values().map(Arc::as_ref)
    }

    /// The reads that failed.
    pub fn failures(&self) -> impl Iterator<Item = &CloudError> {
        self.unread.values()
    }

    /// Takes out the reads that failed, so that they count as not asked.
    pub fn take_failures(&mut self) -> BTreeMap<Need, CloudError> {
        std::mem::take(&mut self.unread)
    }

    /// Whether this has been asked, with or without success.
    pub fn covers(&self, need: &Need) -> bool {
        self.facts.contains_key(need) || self.unread.contains_key(need)
    }

    /// What a listing says about one of its resources.
    pub fn part_about(&self, resource: &ResourceRef) -> Self {
        self.part(
            [Need::Storage, Need::Tags, Need::Endpoints, Need::GkeCluster]
                .map(|question| question(resource.clone())),
        )
    }

    /// What it has of the surroundings that many resources share.
    pub fn shared_part(&self) -> Self {
        let asked = self.facts.keys().chain(self.unread.keys());
        self.part(asked.filter(|need| need.is_shared()).cloned())
    }

    /// The answers to these needs alone.
    pub fn part(&self, needs: impl IntoIterator<Item = Need>) -> Self {
        let mut part = Self::default();
        for need in needs {
            if let Some(fact) = self.facts.get(&need) {
                part.facts.insert(need, fact.clone());
            } else if let Some(error) = self.unread.get(&need) {
                part.unread.insert(need, error.clone());
            }
        }
        part
    }

    fn lack_of(&self, need: Need) -> Lack {
        match self.unread.get(&need) {
            Some(error) => Lack::Unread(need.into(), error.clone()),
            None => Lack::Missing(need.into()),
        }
    }
}

impl FromIterator<Fact> for Inventory {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        let mut inventory = Self::default();
        facts.into_iter().for_each(|fact| inventory.add(fact));
        inventory
    }
}

impl From<Fact> for Inventory {
    fn from(fact: Fact) -> Self {
        Self::from_iter([fact])
    }
}

/// An inventory as lists, since JSON has only text for keys.
#[derive(Serialize, Deserialize)]
struct Stored {
    facts: Vec<Fact>,
    unread: Vec<(Need, CloudError)>,
}

impl From<Inventory> for Stored {
    fn from(inventory: Inventory) -> Self {
        Self {
            facts: inventory
                .facts
                .into_values()
                .map(Arc::unwrap_or_clone)
                .collect(),
            unread: inventory.unread.into_iter().collect(),
        }
    }
}

impl From<Stored> for Inventory {
    fn from(stored: Stored) -> Self {
        Self {
            unread: stored.unread.into_iter().collect(),
            ..Self::from_iter(stored.facts)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::error::Fault;
    use crate::core::example::Example;

    #[test]
    fn an_inventory_keeps_its_facts_and_its_denied_reads_through_json() {
        let example = Example::on_aws(&[("default nfs", "nfs=held prod")]);
        let (mut inventory, resource) = (example.inventory(), example.resource());
        let (need, denied) = (Need::Children(resource.clone()), Fault::Denied.saying("no"));
        inventory.add_failure(need.clone(), denied.clone());

        let text = serde_json::to_string(&inventory).unwrap();
        let read: Inventory = serde_json::from_str(&text).unwrap();
        assert_eq!(serde_json::to_string(&read).unwrap(), text);
        assert_eq!(read.endpoints(&resource).unwrap().found[0].groups.len(), 2);
        assert!(read.covers(&need) && !read.covers(&Need::Jobs(resource.clone())));
        assert_eq!(
            read.children(&resource).unwrap_err(),
            Lack::Unread(need.into(), denied)
        );
    }

    #[test]
    fn an_answer_is_not_replaced_by_a_later_one() {
        let resource = Example::on_aws(&[]).resource();
        let tagged = |key: &str| {
            Inventory::from(Fact::Tags(
                resource.clone(),
                [(key.into(), "".into())].into(),
            ))
        };
        let mut inventory = tagged("first");
        inventory.absorb(&tagged("second"));
        assert!(inventory.tags(&resource).unwrap().contains_key("first"));
    }
}
