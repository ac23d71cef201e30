//! What surrounds a snapshot's storage on OCI: clusters and their pools, subnets, routes and groups.

use std::collections::BTreeSet;

use serde_json::{Map, Value, json};

use super::{ELSEWHERE, Reader, entry, text};
use crate::core::cluster::OkeCluster;
use crate::core::rule::{Direction, Peer, Rule};
use crate::core::topology::{Destination, Hop, Pool};
use crate::oci::compartments;
use crate::oci::network::{self, GET_GROUP, GET_SUBNET, LIST_CLUSTERS, LIST_GROUPS};
use crate::oci::topology::{self, GET_PEERING};
use crate::oci::wire::is_final;
use crate::snapshot::{rule, tidy};

fn with_rules(mut entry: Value, rules: &[Rule]) -> Value {
    entry["ingress"] = json!(rule::texts(rules, Direction::Ingress));
    entry["egress"] = json!(rule::texts(rules, Direction::Egress));
    tidy(entry)
}

fn is_live(reply: &Value) -> bool {
    !is_final(text(reply, "lifecycleState"))
}

impl Reader<'_> {
    /// `holders` are the replies about the storage.
    pub(super) async fn surroundings(&mut self, holders: &[Value]) {
        self.subnets().await;
        // Clusters and groups are sought beside the storage and its subnet, and where the configuration says.
        let (mut compartments, mut networks) = (self.oci.cluster_compartments(), BTreeSet::new());
        for reply in holders {
            let subnet = &self.world["subnets"][text(reply, "subnetId")];
            compartments.extend(
                [text(reply, "compartmentId"), text(subnet, "compartment")].map(str::to_owned),
            );
            networks.extend(subnet["vcn"].as_str().map(str::to_owned));
        }
        compartments.remove(ELSEWHERE);
        for compartment in &compartments {
            self.clusters(compartment, |_| true).await;
        }
        self.subnets().await;
        self.clusters_elsewhere(&compartments).await;
        self.subnets().await;
        self.vcns().await;
        self.groups(&compartments, &networks).await;
    }

    /// An audit searches the rest of the tenancy for clusters that share a VCN with the storage or its clients.
    async fn clusters_elsewhere(&mut self, searched: &BTreeSet<String>) {
        let listing = compartments::all(self.oci).await;
        let all = BTreeSet::from_iter(self.unread.check(listing, None).unwrap_or_default());
        let networks = self.named(&["vcn"]);
        for compartment in all.difference(searched) {
            let is_near = |reply: &Value| networks.contains(text(reply, "vcnId"));
            if !self.clusters(compartment, is_near).await {
                self.denied.insert(compartment.clone());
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
        for reply in listed.iter().filter(|it| is_live(it) && is_wanted(it)) {
            let cluster = OkeCluster {
                id: text(reply, "id").to_owned(),
                name: String::new(),
                state_id: None,
                compartment: compartment.to_owned(),
            };
            let own = json!({"name": reply["name"], "compartment": compartment});
            self.put("clusters", &cluster.id, entry(reply, own));
            let managed = topology::node_pools(self.oci, &cluster).await;
            let serverless = topology::virtual_node_pools(self.oci, &cluster).await;
            for (collection, pools) in [("node_pools", managed), ("virtual_node_pools", serverless)]
            {
                for pool in self
                    .unread
                    .check(pools, Some(&cluster.id))
                    .unwrap_or_default()
                {
                    self.pool(collection, &cluster, &pool);
                }
            }
        }
        true
    }

    /// A pool in no subnet has no client.
    fn pool(&mut self, collection: &'static str, cluster: &OkeCluster, pool: &Pool) {
        if let [first, further @ ..] = &pool.subnets[..] {
            let written = json!({
                "name": pool.name, "compartment": cluster.compartment, "cluster": cluster.id, "subnet": first,
                "further_subnets": further, "groups": pool.groups,
            });
            self.put(collection, &pool.id, tidy(written));
        }
    }

    /// Those that are named so far, and not yet in the world.
    async fn subnets(&mut self) {
        for id in self.named(&["subnet", "further_subnets"]) {
            if self.has("subnets", &id) {
                continue;
            }
            let Some(reply) = self.get(&GET_SUBNET, &id).await else {
                self.put("subnets", &id, json!({"compartment": ELSEWHERE}));
                continue;
            };
            let lists = reply["securityListIds"]
                .as_array()
                .cloned()
                .unwrap_or_default();
            for list in lists.iter().filter_map(Value::as_str) {
                self.security_list(list).await;
            }
            if let Some(table) = reply["routeTableId"].as_str() {
                self.route_table(table).await;
            }
            let own = json!({
                "cidr": reply["cidrBlock"], "route_table": reply["routeTableId"], "domain": null,
                "api": tidy(json!({"ipv6CidrBlocks": reply["ipv6CidrBlocks"]})),
            });
            let mut written = entry(&reply, own);
            written["security_lists"] = lists.into();
            self.put("subnets", &id, written);
        }
    }

    /// The address ranges of those that the subnets are in.
    async fn vcns(&mut self) {
        let subnets = self.world.get("subnets").into_iter().flat_map(Map::values);
        let ids = subnets.filter_map(|subnet| subnet["vcn"].as_str().map(str::to_owned));
        for id in BTreeSet::from_iter(ids) {
            let reading = network::address_space(self.oci, &id.as_str().into()).await;
            if let Some(space) = self.unread.check(reading, Some(&id)) {
                self.put("vcns", &id, json!(BTreeSet::from_iter(space.ranges)));
            }
        }
    }

    async fn security_list(&mut self, id: &str) {
        if !self.has("security_lists", id) {
            let rules = self
                .unread
                .check(network::security_list(self.oci, id).await, Some(id));
            self.put(
                "security_lists",
                id,
                with_rules(json!({}), &rules.unwrap_or_default()),
            );
        }
    }

    async fn route_table(&mut self, id: &str) {
        if self.has("route_tables", id) {
            return;
        }
        let mut routes = Map::new();
        let reading = topology::routes(self.oci, id).await;
        for route in self.unread.check(reading, Some(id)).unwrap_or_default() {
            if route.hop == Hop::Peering {
                self.peering(&route.target).await;
            }
            let destination = match route.destination {
                Destination::Range(range) => range.to_string(),
                Destination::PrefixList(id) => id.into(),
                Destination::Services(label) => label,
            };
            routes.insert(destination, route.target.into());
        }
        self.put("route_tables", id, tidy(json!({"routes": routes})));
    }

    /// A gateway, and the one that it is peered with.
    async fn peering(&mut self, id: &str) {
        let mut next = Some(id.to_owned());
        while let Some(id) = next.take().filter(|id| !self.has("peering_gateways", id)) {
            let reply = self.get(&GET_PEERING, &id).await.unwrap_or_default();
            next = reply["peerId"].as_str().map(str::to_owned);
            let status = tidy(json!({"peeringStatus": reply["peeringStatus"]}));
            let written = json!({"vcn": reply["vcnId"], "peer": next, "api": status});
            self.put("peering_gateways", &id, tidy(written));
        }
    }

    /// Those of the storage's VCNs, and any others that something carries.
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
                        .map(|it| (text(&it, "id").to_owned(), it)),
                );
            }
        }
        for id in self.named(&["groups"]) {
            if !replies.contains_key(&id) {
                let reply = self.get(&GET_GROUP, &id).await;
                replies.insert(
                    id,
                    reply.unwrap_or_else(|| json!({"compartmentId": ELSEWHERE})),
                );
            }
        }
        for (id, reply) in &replies {
            let reading = network::group_rules(self.oci, &id.as_str().into()).await;
            let rules = self.unread.check(reading, Some(id)).unwrap_or_default();
            self.put("groups", id, with_rules(entry(reply, json!({})), &rules));
            // Of a group that only a rule names, an audit reads the tags.
            for rule in rules {
                if let Peer::Group(peer) = rule.peer
                    && !replies.contains_key(&*peer)
                    && !self.has("groups", &peer)
                {
                    let reply = self.get(&GET_GROUP, &peer).await;
                    let reply = reply.unwrap_or_else(|| json!({"compartmentId": ELSEWHERE}));
                    self.put("groups", &peer, entry(&reply, json!({})));
                }
            }
        }
    }
}
