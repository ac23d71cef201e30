//! Puts together the hosts that no evidence tells apart, so that thousands of nodes are judged as a few.
//!
//! Address ranges nest. So if the narrowest range around two addresses is the same one, of all the
//! ranges that the inventory mentions, then every rule and route treats them alike.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;

use super::{Client, Presence, Source};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Fact;
use crate::core::model::rule::Rule;
use crate::core::model::topology::{Node, Route};
use crate::diagnosis::network_path::{Host, MountEndpoint, is_v6};

pub struct EquivalenceClasses {
    ranges: BTreeSet<IpNet>,
    lengths: BTreeSet<u8>,
}

impl EquivalenceClasses {
    pub fn by(inventory: &Inventory) -> Self {
        let ranges = inventory.facts().flat_map(ranges_in);
        let ranges: BTreeSet<IpNet> = ranges.map(|range| range.trunc()).collect();
        Self {
            lengths: ranges.iter().map(IpNet::prefix_len).collect(),
            ranges,
        }
    }

    /// One client of each sort, with the names of all of that sort.
    pub fn clients<'a>(&self, clients: &'a [Client]) -> Vec<(&'a Client, Vec<String>)> {
        let mut sorts = BTreeMap::new();
        for client in clients {
            let source = match &client.source {
                Source::HostOr(other) => Err(self.blurred(other)),
                source => Ok(source),
            };
            let sort = (
                &client.cluster,
                client.presence,
                source,
                self.blurred(&client.host),
            );
            let (_, names) = sorts.entry(sort).or_insert((client, Vec::new()));
            names.extend((client.presence != Presence::OnlyGroup).then(|| client.name.clone()));
        }
        sorts.into_values().collect()
    }

    /// One server of each sort.
    pub fn servers<'a>(&self, servers: &[&'a MountEndpoint]) -> Vec<&'a MountEndpoint> {
        let mut seen = BTreeSet::new();
        let all = servers.iter().copied();
        all.filter(|server| seen.insert(self.blurred(&server.host)))
            .collect()
    }

    /// One of each sort, from nodes that differ only in their addresses.
    pub fn nodes<'a>(&self, nodes: &'a [Node]) -> Vec<&'a Node> {
        let (mut seen, mut sample) = (BTreeSet::new(), Vec::new());
        for node in nodes {
            let addresses = node.addresses.iter().copied().map(IpNet::from);
            if seen.insert(Vec::from_iter(
                addresses.map(|range| self.narrowest_around(&range)),
            )) {
                sample.push(node);
            }
        }
        sample
    }

    /// Whether some range holds only a part of this one.
    pub fn divides(&self, span: &IpNet) -> bool {
        let (first, last) = (span.network(), span.broadcast());
        // Ranges are ordered by their first address, and then from the widest to the narrowest.
        let mut from_here = self.ranges.range(*span..).filter(|range| *range != span);
        from_here
            .next()
            .is_some_and(|range| (first..=last).contains(&range.addr()))
    }

    /// The host without what no rule can see of its addresses.
    fn blurred(&self, host: &Host) -> (Host, Vec<(bool, bool, Option<IpNet>)>) {
        let blur = |address: &IpNet| {
            let is_single = address.prefix_len() == address.max_prefix_len();
            let range = if is_single {
                self.narrowest_around(address)
            } else {
                Some(*address)
            };
            (is_v6(address), is_single, range)
        };
        let rest = Host {
            addresses: Vec::new(),
            ..host.clone()
        };
        (rest, host.addresses.iter().map(blur).collect())
    }

    fn narrowest_around(&self, address: &IpNet) -> Option<IpNet> {
        let around = self.lengths.iter().rev();
        let mut around =
            around.filter_map(|&length| Some(IpNet::new(address.addr(), length).ok()?.trunc()));
        around.find(|range| self.ranges.contains(range))
    }
}

/// Every range that a check may hold an address against. The match has no wildcard, so that no new fact is forgotten.
fn ranges_in(fact: &Fact) -> Vec<IpNet> {
    let of_rule = |rule: &Rule| rule.peer.range();
    match fact {
        Fact::Groups(_, groups) => {
            let rules = groups.iter().flat_map(|group| group.rules.iter().flatten());
            rules.filter_map(of_rule).collect()
        }
        Fact::Rules(_, rules) => rules.iter().filter_map(of_rule).collect(),
        Fact::RouteTables(_, tables) => {
            let routes = tables.iter().flat_map(|table| &table.routes);
            routes.filter_map(Route::range).collect()
        }
        Fact::GatewayRoutes(_, routes) => routes.iter().filter_map(Route::range).collect(),
        Fact::Acls(_, acls) => {
            let entries = acls.iter().flat_map(|acl| &acl.entries);
            entries.map(|entry| entry.range).collect()
        }
        Fact::PrefixList(_, ranges) => ranges.clone(),
        Fact::Shares(_, shares) => {
            let options = shares
                .iter()
                .flat_map(|share| share.export_options.iter().flatten());
            options
                .flat_map(|option| option.sources.iter().flatten().copied())
                .collect()
        }
        Fact::Storage(..)
        | Fact::Tags(..)
        | Fact::Endpoints(..)
        | Fact::Endpoint(..)
        | Fact::Children(..)
        | Fact::Creators(..)
        | Fact::Group(..)
        | Fact::Clusters(..)
        | Fact::ClusterNetwork(..)
        | Fact::VpcEndpoints(..)
        | Fact::HostedZones(..)
        | Fact::Records(..)
        | Fact::Role(..)
        | Fact::ProfileRole(..)
        | Fact::Simulation(..)
        | Fact::Issuer(..)
        | Fact::Association(..)
        | Fact::Addon(..)
        | Fact::AddonVersions(..)
        | Fact::Objections(..)
        | Fact::GkeCluster(..)
        | Fact::Jobs(..)
        | Fact::Job(..)
        | Fact::Policy(..)
        | Fact::Servers(..)
        | Fact::Nodes(..)
        | Fact::Instances(..)
        | Fact::PodInterfaces(..)
        | Fact::NodePools(..)
        | Fact::SelfManagedNodes(..)
        | Fact::NodeGroups(..)
        | Fact::ServerlessPools(..)
        | Fact::Subnets(..)
        | Fact::Peerings(..)
        | Fact::TransitGateways(..)
        | Fact::Resolver(..)
        | Fact::Existence(..)
        | Fact::RemainingNodes(..)
        | Fact::Occupants(..)
        | Fact::AddressSpace(..)
        | Fact::ClusterSearch(..)
        | Fact::AllClusters(..) => Vec::new(),
    }
}
