//! A snapshot's groups, subnets, routes, ACLs and gateways.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Map, Value, json};

use super::read::Evidence;
use super::sorted;
use crate::core::ids::{GroupId, NetworkId};
use crate::core::inventory::{Fact, Inventory};
use crate::core::resources::{Endpoint, Group, Subnet};
use crate::core::rule::{Direction, Peer};
use crate::core::topology::{
    Acl, Destination, FLOATING_TAG, Hop, Region, Route, RouteTable, TransitGateway,
};
use crate::snapshot::{rule, tidy};

pub fn add(account: &mut Value, evidence: &Evidence) {
    let known = &evidence.known;
    add_groups(account, evidence);
    account["subnets"] = subnets(evidence);

    // A peering that touches none of these VPCs is on no way between them.
    let is_here = |id: &NetworkId| evidence.networks.contains(id);
    let mut peerings = Map::new();
    for peering in known.peerings(&Region).into_iter().flatten() {
        if peering.networks.len() == 2 && peering.networks.iter().any(is_here) {
            let written = json!({"vpcs": peering.networks, "state": peering.fault});
            peerings.insert(peering.id.clone(), tidy(written));
        }
    }
    let gateways = known.transit_gateways(&Region).cloned();
    let gateways = gateways.unwrap_or_else(|_| gateways_in_routes(evidence));
    let joins = peerings
        .keys()
        .cloned()
        .chain(gateways.iter().map(|it| it.id.clone()));
    let mut routes = Routes {
        known,
        joins: joins.collect(),
        lists: Map::new(),
    };
    let gateways = gateways
        .iter()
        .map(|it| (it.id.clone(), routes.gateway(it)));
    account["transit_gateways"] = gateways.collect();
    account["peerings"] = peerings.into();

    for id in &evidence.networks {
        account["vpcs"][&**id] = vpc(id, known);
        let tables = known.route_tables(id).map_or(&[][..], Vec::as_slice);
        for table in tables {
            account["route_tables"][&table.id] = routes.table(id, table);
        }
        // A world with no table at all has its VPCs peered.
        if tables.is_empty() {
            account["route_tables"][format!("rtb-{id}")] = json!({"vpc": id});
        }
        let acls = known.acls(id).into_iter().flatten();
        for found in acls.filter(|it| it.is_default || !it.subnets.is_empty()) {
            account["acls"][&found.id] = acl(id, found);
        }
    }
    for fact in known.facts() {
        if let Fact::PrefixList(id, ranges) = fact {
            routes.lists.insert(id.to_string(), json!(sorted(ranges)));
        }
    }
    account["prefix_lists"] = routes.lists.into();
}

/// Attachments are asked for only where there is a gateway, and that may be the read that fails.
fn gateways_in_routes(evidence: &Evidence) -> Vec<TransitGateway> {
    let tables = evidence
        .networks
        .iter()
        .filter_map(|id| evidence.known.route_tables(id).ok());
    let routes = tables.flatten().flat_map(|table| &table.routes);
    let bare = |route: &Route| TransitGateway {
        id: route.target.clone(),
        ..TransitGateway::default()
    };
    routes
        .filter(|it| it.hop == Hop::TransitGateway)
        .map(bare)
        .collect()
}

fn endpoints(evidence: &Evidence) -> impl Iterator<Item = &Endpoint> {
    let listed = evidence
        .storage
        .keys()
        .filter_map(|it| evidence.known.endpoints(it).ok());
    listed.flat_map(|it| &it.found)
}

fn add_groups(account: &mut Value, evidence: &Evidence) {
    let mut named: BTreeSet<&GroupId> = endpoints(evidence).flat_map(|it| &it.groups).collect();
    named.extend(evidence.places().flat_map(|it| &it.groups));
    let (carried, mut groups) = (named.clone(), BTreeMap::new());
    for fact in evidence.known.facts() {
        let Fact::Groups(network, listed) = fact else {
            continue;
        };
        for found in listed {
            groups.insert(&found.id, group(&network.id, found));
            // It may be in a VPC with no cluster and no storage. As an unseen group it would be another account's.
            for (id, owner) in &found.peer_accounts {
                if Some(owner) == evidence.account.as_ref() && !carried.contains(id) {
                    let unread = || json!({"name": id, "vpc": "vpc-elsewhere"});
                    groups.entry(id).or_insert_with(unread);
                }
            }
            named.extend(
                found
                    .rules
                    .iter()
                    .flatten()
                    .filter_map(|rule| match &rule.peer {
                        Peer::Group(id) => Some(id),
                        Peer::Range(_) | Peer::PrefixList(_) => None,
                    }),
            );
        }
    }
    named.retain(|id| !groups.contains_key(id));
    (account["groups"], account["unseen_groups"]) = (json!(groups), json!(named));
}

fn group(network: &NetworkId, found: &Group) -> Value {
    let rules = found.rules.as_deref().unwrap_or_default();
    let mut written = tidy(
        json!({"vpc": network, "tags": found.tags, "ingress": rule::texts(rules, Direction::Ingress)}),
    );
    written["name"] = json!(found.name);
    written["egress"] = json!(rule::texts(rules, Direction::Egress));
    written
}

/// Where no list shows a subnet, what is in it still says its VPC and its zone.
fn subnets(evidence: &Evidence) -> Value {
    let of_storage = endpoints(evidence).map(|it| (&it.subnet, it.at.network.as_ref(), &it.zone));
    let of_clients = evidence
        .places()
        .map(|it| (&it.subnet, Some(&it.network), &it.zone));
    let used = of_storage
        .chain(of_clients)
        .filter(|(id, ..)| !id.is_empty());
    let mut all: Map<String, Value> = used
        .map(|(id, vpc, zone)| (id.to_string(), tidy(json!({"vpc": vpc, "zone": zone}))))
        .collect();
    let write = |found: &Subnet| {
        let of_family = |is_v6| found.ranges.iter().find(|it| it.addr().is_ipv6() == is_v6);
        let written = json!({
            "vpc": found.network, "cidr": of_family(false), "ipv6_cidr": of_family(true), "zone": found.zone,
            "zone_id": found.zone_id, "dns64": found.has_dns64, "tags": found.tags,
        });
        (found.id.to_string(), tidy(written))
    };
    let listed = evidence
        .networks
        .iter()
        .filter_map(|id| evidence.known.subnets(id).ok());
    all.extend(listed.flatten().map(write));
    all.into()
}

fn vpc(id: &NetworkId, known: &Inventory) -> Value {
    let tables = known.route_tables(id).into_iter().flatten();
    let local = tables
        .flat_map(|table| &table.routes)
        .filter(|it| it.hop == Hop::Local);
    let resolver = known.resolver(id).ok();
    let mut written = tidy(json!({
        "cidrs": sorted(local.filter_map(Route::range)), "dns_servers": resolver.map(|it| &it.own_servers),
    }));
    for it in resolver.iter() {
        let attributes = [
            ("dns_support", it.has_support),
            ("dns_hostnames", it.has_hostnames),
        ];
        for (key, _) in attributes.into_iter().filter(|(_, is_on)| !is_on) {
            written[key] = false.into();
        }
    }
    written
}

fn acl(network: &NetworkId, found: &Acl) -> Value {
    let entries = |direction: Direction| {
        let own = found
            .entries
            .iter()
            .filter(move |it| it.direction == direction);
        Value::from_iter(own.map(|it| {
            let action = if it.allows { "allow" } else { "deny" };
            format!(
                "{} {action} {}",
                it.number,
                rule::text(it.protocol, &it.ports, it.range)
            )
        }))
    };
    tidy(json!({
        "vpc": network, "subnets": (!found.is_default).then(|| sorted(&found.subnets)),
        "ingress": entries(Direction::Ingress), "egress": entries(Direction::Egress),
    }))
}

struct Routes<'a> {
    known: &'a Inventory,
    /// The peerings and gateways that the world has.
    joins: BTreeSet<String>,
    /// A world must have each prefix list that a route names, even one whose read fails.
    lists: Map<String, Value>,
}

impl Routes<'_> {
    fn table(&mut self, network: &NetworkId, table: &RouteTable) -> Value {
        let tags = table.tag_keys.iter().filter(|key| *key == FLOATING_TAG);
        let mut written = tidy(json!({
            "vpc": network, "subnets": sorted(&table.subnets), "routes": self.write(&table.routes),
            "tags": Value::from_iter(tags.map(|key| (key, ""))),
        }));
        if table.is_main != table.subnets.is_empty() {
            written["main"] = table.is_main.into();
        }
        // They are among its routes, if they are still there.
        written["floating_routes"] = false.into();
        written
    }

    fn gateway(&mut self, gateway: &TransitGateway) -> Value {
        let (mut attachments, mut tables) = (Map::new(), Map::new());
        for it in &gateway.attachments {
            let table = it.route_table.as_deref().unwrap_or("none");
            let mut written =
                tidy(json!({"vpc": it.network, "route_table": table, "guest": it.is_guest}));
            written["subnets"] = json!(sorted(&it.subnets));
            if it.has_references != gateway.has_references {
                written["group_references"] = it.has_references.into();
            }
            if !it.has_ipv6 {
                written["ipv6"] = false.into();
            }
            attachments.insert(it.id.clone(), written);
            if let Some(id) = &it.route_table {
                let routes = self.known.routes(id).map_or(&[][..], Vec::as_slice);
                tables.insert(id.to_string(), self.write(routes));
            }
        }
        tidy(
            json!({"group_references": gateway.has_references, "attachments": attachments, "route_tables": tables}),
        )
    }

    /// A VPC's local routes follow from its ranges.
    fn write(&mut self, routes: &[Route]) -> Value {
        let mut written = Map::new();
        for route in routes.iter().filter(|it| it.hop != Hop::Local) {
            let destination = match &route.destination {
                Destination::Range(range) => range.to_string(),
                Destination::PrefixList(id) => {
                    self.lists.insert(id.to_string(), json!([]));
                    id.to_string()
                }
                Destination::Services(label) => label.clone(),
            };
            let target = &route.target;
            let text = match route.hop {
                Hop::Blackhole if !target.contains('-') => "blackhole".to_owned(),
                Hop::Blackhole => format!("{target} blackhole"),
                Hop::Peering | Hop::TransitGateway if !self.joins.contains(target) => {
                    format!("{target} active")
                }
                _ => target.clone(),
            };
            written.insert(destination, text.into());
        }
        written.into()
    }
}
