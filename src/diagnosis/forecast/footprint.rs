//! The ids of all that lies on the ways to one piece of storage, as far as its audit has read them.

use std::collections::BTreeSet;

use super::changes::BETWEEN_NETWORKS;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{Groups, NetworkId, SubnetId};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::Extent;
use crate::core::model::needs::Fact;
use crate::core::model::resources::Storage;
use crate::core::model::rule::Peer;

#[derive(Default)]
struct Footprint<'a> {
    ids: BTreeSet<&'a str>,
    subnets: BTreeSet<&'a SubnetId>,
    networks: BTreeSet<&'a NetworkId>,
}

impl<'a> Footprint<'a> {
    fn add_host(&mut self, id: &'a str, subnets: &'a [SubnetId], groups: Option<&'a Groups>) {
        self.ids.insert(id);
        self.ids
            .extend(groups.into_iter().flatten().map(|id| &**id));
        self.subnets.extend(subnets);
    }

    fn add_ends(&mut self, fact: &'a Fact, storage: &Storage, clusters: &[&Cluster]) {
        let is_named = |name: &str| clusters.iter().any(|cluster| cluster.name() == name);
        match fact {
            Fact::Endpoints(it, listed) if it.id == storage.id => {
                for endpoint in &listed.found {
                    self.add_host(
                        &endpoint.at.id,
                        std::slice::from_ref(&endpoint.subnet),
                        Some(&endpoint.groups),
                    );
                    self.ids.insert(&endpoint.at.holder);
                    self.networks.extend(&endpoint.at.network);
                }
            }
            Fact::Shares(it, shares) if it.id == storage.id => {
                self.ids.extend(
                    shares
                        .iter()
                        .flat_map(|share| share.parent.as_deref().into_iter().chain([&*share.id])),
                );
            }
            Fact::Servers(it, servers) if it.id == storage.id => {
                self.ids.extend(servers.iter().map(|server| &*server.id))
            }
            Fact::Nodes(_, nodes) | Fact::SelfManagedNodes(_, nodes) => {
                let is_listed =
                    matches!(fact, Fact::SelfManagedNodes(cluster, _) if is_named(cluster.name()));
                for node in nodes
                    .iter()
                    .filter(|node| is_listed || node.clusters.iter().any(|name| is_named(name)))
                {
                    self.add_host(
                        &node.id,
                        std::slice::from_ref(&node.subnet),
                        Some(&node.groups),
                    );
                    self.networks.insert(&node.network);
                }
            }
            Fact::NodePools(cluster, pools) | Fact::ServerlessPools(cluster, pools)
                if is_named(cluster.name()) =>
            {
                pools
                    .iter()
                    .for_each(|pool| self.add_host(&pool.id, &pool.subnets, pool.groups.as_ref()));
            }
            _ => {}
        }
    }

    fn add_subnets(&mut self, fact: &'a Fact) {
        let Fact::Subnets(_, subnets) = fact else {
            return;
        };
        for subnet in subnets
            .iter()
            .filter(|subnet| self.subnets.contains(&subnet.id))
        {
            self.networks.insert(&subnet.network);
            self.ids.extend(
                subnet
                    .security_lists
                    .iter()
                    .map(|id| &**id)
                    .chain(subnet.route_table.as_deref()),
            );
        }
    }

    fn add_between(&mut self, fact: &'a Fact) {
        let serves = |subnets: &[SubnetId]| subnets.iter().any(|id| self.subnets.contains(id));
        match fact {
            // Whatever gets a group that a rule names gets in.
            Fact::Groups(_, groups) => {
                let carried = groups.iter().filter(|group| self.ids.contains(&*group.id));
                let rules = carried.flat_map(|group| group.rules.iter().flatten());
                let named = Vec::from_iter(rules.filter_map(|rule| match &rule.peer {
                    Peer::Group(id) => Some(&**id),
                    Peer::PrefixList(id) => Some(&**id),
                    Peer::Range(_) => None,
                }));
                self.ids.extend(named);
            }
            Fact::Acls(network, acls) if self.networks.contains(&network.id) => {
                let used = Vec::from_iter(
                    acls.iter()
                        .filter(|acl| acl.is_default || serves(&acl.subnets)),
                );
                self.ids.extend(used.into_iter().map(|acl| &*acl.id));
            }
            Fact::RouteTables(Extent::All(network), tables)
                if self.networks.contains(&network.id) =>
            {
                let used = Vec::from_iter(
                    tables
                        .iter()
                        .filter(|table| table.is_main || serves(&table.subnets)),
                );
                for table in used {
                    self.ids.insert(&table.id);
                    self.ids
                        .extend(table.routes.iter().map(|route| &*route.target));
                }
            }
            _ => {}
        }
    }
}

pub fn of<'a>(
    live: &'a Inventory,
    storage: &'a Storage,
    clusters: &[&'a Cluster],
) -> BTreeSet<&'a str> {
    let mut found = Footprint::default();
    live.facts()
        .for_each(|fact| found.add_ends(fact, storage, clusters));
    live.facts().for_each(|fact| found.add_subnets(fact));
    live.facts().for_each(|fact| found.add_between(fact));
    let Footprint {
        mut ids,
        subnets,
        networks,
    } = found;
    ids.extend((networks.len() > 1).then_some(BETWEEN_NETWORKS));
    ids.extend(
        subnets
            .into_iter()
            .map(|id| &**id)
            .chain(networks.into_iter().map(|id| &**id)),
    );
    ids.extend(clusters.iter().map(|cluster| cluster.identity()));
    ids.extend(
        storage
            .export_set
            .as_deref()
            .into_iter()
            .chain([&*storage.id]),
    );
    ids
}
