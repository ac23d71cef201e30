//! What surrounds a snapshot's storage on OCI: clusters and their pools, subnets, routes and groups.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join;
use futures_util::{StreamExt, stream};
use serde_json::{Map, Value, json};

use super::{ELSEWHERE, Reader, elsewhere, instance, optional, resource, text, texts};
use crate::core::model::cluster::OkeCluster;
use crate::core::model::location::Extent;
use crate::core::model::needs::Need;
use crate::core::model::rule::{Direction, Peer, Rule, RuleSet};
use crate::core::model::topology::{Hop, Pool};
use crate::core::ownership::owner::OWN_TAG;
use crate::oci::client::AT_ONCE;
use crate::oci::network::{self, GET_GROUP, GET_SUBNET, LIST_CLUSTERS, LIST_GROUPS};
use crate::oci::topology::{self, GET_PEERING};
use crate::oci::wire::is_final;
use crate::oci::{compartments, instances};
use crate::sandbox::oci::world::Resource;
use crate::sandbox::rule;
use crate::snapshot::{excerpt, members, sorted};

fn with_rules(resource: Resource, rules: &[Rule]) -> Resource {
    Resource {
        ingress: rule::Rule::all_of(rules, Direction::Ingress),
        egress: rule::Rule::all_of(rules, Direction::Egress),
        ..resource
    }
}

fn is_live(reply: &Value) -> bool {
    !is_final(text(reply, "lifecycleState"))
}

/// A pool in no subnet has no client.
fn pool(cluster: &OkeCluster, pool: &Pool) -> Option<Resource> {
    let (first, further) = pool.subnets.split_first()?;
    Some(Resource {
        name: pool.name.clone(),
        compartment: cluster.compartment.clone(),
        cluster: cluster.id.clone(),
        subnet: first.to_string(),
        further_subnets: sorted(further),
        groups: sorted(pool.groups.iter().flatten()),
        ..Resource::default()
    })
}

/// The VCNs of those resources that could be read.
fn vcns_of(collections: &[&BTreeMap<String, Resource>]) -> BTreeSet<String> {
    let all = collections
        .iter()
        .flat_map(|collection| collection.values());
    let read = all.filter(|resource| resource.compartment != ELSEWHERE);
    read.map(|resource| resource.vcn.clone()).collect()
}

impl Reader<'_> {
    /// `holders` are the replies about the storage.
    pub(super) async fn surroundings(&mut self, holders: &[Value]) {
        self.subnets().await;
        // Clusters and groups are sought beside the storage and its subnet, and where the configuration says.
        let (mut compartments, mut networks) = (self.oci.cluster_compartments(), BTreeSet::new());
        for reply in holders {
            compartments.insert(text(reply, "compartmentId").to_owned());
            let subnet = self.world.subnets.get(text(reply, "subnetId"));
            if let Some(subnet) = subnet.filter(|subnet| subnet.compartment != ELSEWHERE) {
                compartments.insert(subnet.compartment.clone());
                networks.insert(subnet.vcn.clone());
            }
        }
        for need in &self.asked {
            if let Need::Groups(network) | Need::Clusters(network) = need {
                compartments.extend(network.compartments.iter().cloned());
                networks.insert(network.id.to_string());
            }
        }

        for compartment in &compartments {
            self.clusters(compartment, |_| true).await;
        }
        self.subnets().await;
        self.clusters_elsewhere(&compartments).await;
        self.subnets().await;
        let own_tables = sorted(self.hosts().flat_map(|host| &host.route_table));
        self.route_tables(own_tables).await;
        self.vcns().await;
        self.groups(&compartments, &networks).await;
    }

    /// An audit searches the rest of the tenancy for clusters that share a VCN with the storage or its clients.
    async fn clusters_elsewhere(&mut self, searched: &BTreeSet<String>) {
        let listing = compartments::all(self.oci).await;
        let all = BTreeSet::from_iter(self.unread.check(listing, None).unwrap_or_default());
        let networks = vcns_of(&[
            &self.world.subnets,
            &self.world.clusters,
            &self.world.peering_gateways,
        ]);
        for compartment in all.difference(searched) {
            let is_near = |reply: &Value| networks.contains(text(reply, "vcnId"));
            if !self.clusters(compartment, is_near).await {
                self.world.compartments.insert(compartment.clone());
            }
        }
    }

    /// Returns whether the compartment could be listed.
    async fn clusters(&mut self, compartment: &str, is_wanted: impl Fn(&Value) -> bool) -> bool {
        let query = [("compartmentId", compartment)];
        let listing = self.oci.read_all::<Value>(&LIST_CLUSTERS, "", &query).await;
        let Some(listed) = self.unread.check(listing, Some(compartment)) else {
            return false;
        };
        let (oci, wanted) = (
            self.oci,
            listed
                .iter()
                .filter(|item| is_live(item) && is_wanted(item)),
        );
        let wanted =
            wanted.filter_map(|reply| Some((reply, network::cluster_in(reply, compartment)?)));
        let reading = stream::iter(wanted).map(async |(reply, cluster)| {
            let pools = join(
                topology::node_pools(oci, &cluster),
                topology::virtual_node_pools(oci, &cluster),
            );
            let clients = Box::pin(join(instances::self_managed(oci, &cluster), pools)).await;
            (reply, cluster, clients)
        });
        for (reply, cluster, (nodes, (managed, serverless))) in
            reading.buffered(AT_ONCE).collect::<Vec<_>>().await
        {
            let written = Resource {
                name: text(reply, "name").to_owned(),
                compartment: compartment.to_owned(),
                ..resource(reply)
            };
            self.world.clusters.insert(cluster.id.clone(), written);
            for node in self.unread.check(nodes, None).unwrap_or_default() {
                // Of an instance's tags, it only matters which cluster they name.
                let written = Resource {
                    compartment: compartment.to_owned(),
                    tags: [(OWN_TAG.to_owned(), cluster.id.clone())].into(),
                    ..instance(&node)
                };
                self.world.instances.insert(node.id.into(), written);
            }
            for (collection, pools) in [
                (&mut self.world.node_pools, managed),
                (&mut self.world.virtual_node_pools, serverless),
            ] {
                let pools = self
                    .unread
                    .check(pools, Some(&cluster.id))
                    .unwrap_or_default();
                collection.extend(
                    pools
                        .iter()
                        .filter_map(|found| Some((found.id.to_string(), pool(&cluster, found)?))),
                );
            }
        }
        true
    }

    /// Those that are named so far, and not yet in the world.
    async fn subnets(&mut self) {
        let named = self
            .hosts()
            .flat_map(|host| host.further_subnets.iter().chain([&host.subnet]));
        let asked = self.asked.iter().filter_map(|need| match need {
            Need::Subnets(Extent::One(id)) => Some(&*id.key),
            _ => None,
        });
        let named = named.map(String::as_str).chain(asked);
        let new =
            sorted(named.filter(|id| !id.is_empty() && !self.world.subnets.contains_key(*id)));
        let (mut lists, mut tables) = (Vec::new(), Vec::new());
        for (id, reply) in self
            .about_each(new, async |id| self.oci.get::<Value>(&GET_SUBNET, id).await)
            .await
        {
            let Some(reply) = reply else {
                self.world.subnets.insert(id, elsewhere());
                continue;
            };
            let common = resource(&reply);
            let mut written = Resource {
                cidr: optional(&reply, "cidrBlock").unwrap_or(common.cidr),
                route_table: optional(&reply, "routeTableId"),
                security_lists: Some(
                    texts(&reply, "securityListIds")
                        .map(str::to_owned)
                        .collect(),
                ),
                domain: Resource::default().domain,
                api: members(excerpt(&reply, &["ipv4CidrBlocks", "ipv6CidrBlocks"])),
                ..common
            };
            written.api.retain(|_, blocks| *blocks != json!([]));
            lists.extend(written.security_lists.iter().flatten().cloned());
            tables.extend(written.route_table.clone());
            self.world.subnets.insert(id, written);
        }
        let lists = sorted(
            lists
                .iter()
                .filter(|id| !self.world.security_lists.contains_key(*id)),
        );
        for (id, rules) in self
            .about_each(lists, async |id| network::security_list(self.oci, id).await)
            .await
        {
            self.world.security_lists.insert(
                id,
                with_rules(Resource::default(), &rules.unwrap_or_default()),
            );
        }
        self.route_tables(tables).await;
    }

    /// The address ranges of those that the subnets are in.
    async fn vcns(&mut self) {
        for id in vcns_of(&[&self.world.subnets]) {
            let reading = network::address_space(self.oci, &id.as_str().into()).await;
            if let Some(space) = self.unread.check(reading, Some(&id)) {
                self.world
                    .vcns
                    .insert(id, BTreeSet::from_iter(space.ranges));
            }
        }
    }

    async fn route_tables(&mut self, ids: Vec<String>) {
        let new = sorted(
            ids.iter()
                .filter(|id| !self.world.route_tables.contains_key(*id)),
        );
        for (id, routes) in self
            .about_each(new, async |id| topology::routes(self.oci, id).await)
            .await
        {
            let mut written = Resource::default();
            for route in routes.unwrap_or_default() {
                if route.hop == Hop::Peering {
                    self.peering(&route.target).await;
                }
                written
                    .routes
                    .insert(route.destination.to_string(), route.target.into());
            }
            self.world.route_tables.insert(id, written);
        }
    }

    /// A gateway, and the one that it is peered with.
    async fn peering(&mut self, id: &str) {
        let mut next = Some(id.to_owned());
        while let Some(id) = next
            .take()
            .filter(|id| !self.world.peering_gateways.contains_key(id))
        {
            let reply = self.get(&GET_PEERING, &id).await.unwrap_or_default();
            next = reply["peerId"].as_str().map(str::to_owned);
            let written = Resource {
                vcn: resource(&reply).vcn,
                peer: next.clone(),
                api: members(excerpt(&reply, &["peeringStatus"])),
                ..Resource::default()
            };
            self.world.peering_gateways.insert(id, written);
        }
    }

    /// Those of the storage's VCNs, and any others that something carries or that were asked about.
    async fn groups(&mut self, compartments: &BTreeSet<String>, networks: &BTreeSet<String>) {
        let mut replies = Map::new();
        for compartment in compartments {
            for network in networks {
                let query = [("compartmentId", compartment.as_str()), ("vcnId", network)];
                let listing = self.oci.read_all::<Value>(&LIST_GROUPS, "", &query).await;
                let listed = self
                    .unread
                    .check(listing, Some(compartment))
                    .unwrap_or_default();
                replies.extend(
                    listed
                        .into_iter()
                        .filter(is_live)
                        .map(|item| (text(&item, "id").to_owned(), item)),
                );
            }
        }
        let asked = self.asked.iter().filter_map(|need| match need {
            Need::Group(id) => Some(&*id.key),
            Need::Rules(set) => match &set.key {
                RuleSet::Group(id) => Some(&**id),
                RuleSet::SecurityList(_) => None,
            },
            _ => None,
        });
        let carried = self.hosts().flat_map(|host| &host.groups);
        for id in sorted(carried.map(String::as_str).chain(asked)) {
            if !replies.contains_key(&id) {
                let reply = self.get(&GET_GROUP, &id).await;
                replies.insert(
                    id,
                    reply.unwrap_or_else(|| json!({"compartmentId": ELSEWHERE})),
                );
            }
        }
        let read = async |id: &str| network::group_rules(self.oci, &id.into()).await;
        for (id, rules) in self.about_each(sorted(replies.keys()), read).await {
            let rules = rules.unwrap_or_default();
            let written = with_rules(resource(&replies[&id]), &rules);
            self.world.groups.insert(id, written);
            // Of a group that only a rule names, an audit reads the tags.
            for rule in rules {
                if let Peer::Group(peer) = rule.peer
                    && !replies.contains_key(&*peer)
                    && !self.world.groups.contains_key(&*peer)
                {
                    let reply = self.get(&GET_GROUP, &peer).await;
                    self.world
                        .groups
                        .insert(peer.into(), reply.as_ref().map_or_else(elsewhere, resource));
                }
            }
        }
    }
}
