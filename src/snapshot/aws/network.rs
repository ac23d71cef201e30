//! A snapshot's groups, subnets, routes, ACLs and gateways.

use std::collections::{BTreeMap, BTreeSet};

use super::read::AccountReads;
use crate::core::model::ids::{GroupId, NetworkId, Tags};
use crate::core::model::location::Extent;
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Endpoint, Group, Subnet};
use crate::core::model::rule::{ALL_PORTS, Direction, Peer, Rule};
use crate::core::model::topology::{
    Acl, AclEntry, Destination, FLOATING_TAG, Hop, Route, RouteTable, TransitGateway,
};
use crate::sandbox::aws::network_world as world;
use crate::sandbox::aws::world::{self as account, Account};
use crate::sandbox::rule;
use crate::snapshot::sorted;

/// The VPC of a group that is in none of the snapshot's.
const ELSEWHERE: &str = "vpc-elsewhere";

pub fn add(account: &mut Account, reads: &AccountReads) {
    let (known, location) = (&reads.known, &reads.location);
    add_groups(account, reads);
    account.subnets = subnets(reads);

    // A peering that touches none of these VPCs is on no way between them.
    let is_here = |id: &NetworkId| reads.networks.contains(id);
    for peering in known
        .peerings(&Extent::All(location.clone()))
        .into_iter()
        .flatten()
    {
        if let [one, other] = &peering.networks[..]
            && (is_here(one) || is_here(other))
        {
            let written = world::Peering {
                vpcs: [one, other].map(ToString::to_string),
                state: peering.fault.clone(),
            };
            account.peerings.insert(peering.id.to_string(), written);
        }
    }
    let gateways = known.transit_gateways(location).cloned();
    let gateways = gateways.unwrap_or_else(|_| gateways_in_routes(reads));
    let of_gateways = gateways.iter().map(|gateway| gateway.id.to_string());
    let mut routes = RouteWriter {
        reads,
        connections: account
            .peerings
            .keys()
            .cloned()
            .chain(of_gateways)
            .collect(),
        prefix_lists: BTreeSet::new(),
    };
    for gateway in &gateways {
        account
            .transit_gateways
            .insert(gateway.id.to_string(), routes.gateway(gateway));
    }

    for id in &reads.networks {
        account.vpcs.insert(id.to_string(), vpc(id, reads));
        let tables = route_tables(id, reads);
        for table in tables {
            account
                .route_tables
                .insert(table.id.to_string(), routes.table(id, table));
        }
        // A world with no table at all has its VPCs peered.
        if tables.is_empty() {
            account.route_tables.insert(
                format!("rtb-{id}"),
                world::RouteTable::main_of(id, world::Routes::new()),
            );
        }
        let acls = known.acls(&location.network(id)).into_iter().flatten();
        for found in acls.filter(|acl| acl.is_default || !acl.subnets.is_empty()) {
            account.acls.insert(found.id.to_string(), acl(id, found));
        }
    }

    account
        .prefix_lists
        .extend(routes.prefix_lists.into_iter().map(|id| (id, Vec::new())));
    for fact in known.facts() {
        if let Fact::PrefixList(id, ranges) = fact {
            let ranges = BTreeSet::from_iter(ranges.iter().copied());
            account
                .prefix_lists
                .insert(id.to_string(), Vec::from_iter(ranges));
        }
    }
}

fn route_tables<'a>(id: &NetworkId, reads: &'a AccountReads) -> &'a [RouteTable] {
    let tables = reads
        .known
        .route_tables(&Extent::All(reads.location.network(id)));
    tables.map_or(&[], Vec::as_slice)
}

/// The read of attachments counts only where there is a gateway, and that may be the read that fails.
fn gateways_in_routes(reads: &AccountReads) -> Vec<TransitGateway> {
    let tables = reads.networks.iter().flat_map(|id| route_tables(id, reads));
    let routes = tables.flat_map(|table| &table.routes);
    let bare = |route: &Route| TransitGateway {
        id: (*route.target).into(),
        ..TransitGateway::default()
    };
    routes
        .filter(|route| route.hop == Hop::TransitGateway)
        .map(bare)
        .collect()
}

fn endpoints(reads: &AccountReads) -> impl Iterator<Item = &Endpoint> {
    let listed = reads
        .storage
        .keys()
        .filter_map(|resource| reads.known.endpoints(resource).ok());
    listed.flat_map(|endpoints| &endpoints.found)
}

fn add_groups(account: &mut Account, reads: &AccountReads) {
    let mut named: BTreeSet<&GroupId> = endpoints(reads)
        .flat_map(|endpoint| &endpoint.groups)
        .collect();
    named.extend(reads.places().flat_map(|node| &node.groups));
    let vpc_endpoints = reads.known.facts().flat_map(|fact| match fact {
        Fact::VpcEndpoints(_, all) => all.as_slice(),
        _ => &[],
    });
    named.extend(vpc_endpoints.flat_map(|endpoint| &endpoint.groups));
    let (carried, groups) = (named.clone(), &mut account.groups);
    // The read of one group does not say its VPC, so a list that has it comes later and wins.
    let by_id = reads.known.facts().filter_map(|fact| match fact {
        Fact::Group(_, found) => Some((ELSEWHERE, std::slice::from_ref(found))),
        _ => None,
    });
    let by_network = reads.known.facts().filter_map(|fact| match fact {
        Fact::Groups(network, listed) => Some((&*network.id, listed.as_slice())),
        _ => None,
    });
    for (network, listed) in by_id.chain(by_network) {
        for found in listed {
            groups.insert(found.id.to_string(), group(network, found));
            // It may be in a VPC with no cluster and no storage. As an unseen group it would be another account's.
            for (id, owner) in &found.peer_accounts {
                if ![reads.account.as_deref(), Some(account::OTHER_ACCOUNT)].contains(&Some(owner))
                {
                    account
                        .foreign_groups
                        .insert(id.to_string(), owner.to_string());
                }
                if Some(&**owner) == reads.account.as_deref() && !carried.contains(id) {
                    groups
                        .entry(id.to_string())
                        .or_insert_with(|| account::Group {
                            name: id.to_string(),
                            vpc: ELSEWHERE.to_owned(),
                            tags: Tags::new(),
                            ingress: Vec::new(),
                            egress: rule::anywhere(),
                        });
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
    account.unseen_groups = named
        .iter()
        .map(ToString::to_string)
        .filter(|id| !groups.contains_key(id) && !account.foreign_groups.contains_key(id))
        .collect();
}

fn group(network: &str, found: &Group) -> account::Group {
    let rules = found.rules.as_deref().unwrap_or_default();
    account::Group {
        name: found.name.clone(),
        vpc: network.to_owned(),
        tags: found.tags.clone(),
        ingress: rule::Rule::all_of(rules, Direction::Ingress),
        egress: rule::Rule::all_of(rules, Direction::Egress),
    }
}

/// Where no list shows a subnet, what is in it still says its VPC and its zone.
fn subnets(reads: &AccountReads) -> BTreeMap<String, world::Subnet> {
    let of_storage = endpoints(reads).map(|endpoint| {
        (
            &endpoint.subnet,
            endpoint.at.network.as_ref(),
            &endpoint.zone,
        )
    });
    let of_clients = reads
        .places()
        .map(|node| (&node.subnet, Some(&node.network), &node.zone));
    let mut all = BTreeMap::new();
    for (id, vpc, zone) in of_storage
        .chain(of_clients)
        .filter(|(id, ..)| !id.is_empty())
    {
        let vpc = vpc.filter(|vpc| !vpc.is_empty()).map(ToString::to_string);
        all.insert(
            id.to_string(),
            world::Subnet {
                vpc,
                zone: zone.clone(),
                ..world::Subnet::default()
            },
        );
    }
    let write = |found: &Subnet| {
        let of_family = |is_v6| {
            found
                .ranges
                .iter()
                .copied()
                .find(|range| range.addr().is_ipv6() == is_v6)
        };
        let written = world::Subnet {
            vpc: Some(found.network.to_string()),
            cidr: of_family(false),
            ipv6_cidr: of_family(true),
            zone: found.zone.clone(),
            zone_id: found.zone_id.clone(),
            dns64: found.has_dns64,
            tags: found.tags.clone(),
        };
        (found.id.to_string(), written)
    };
    for id in &reads.networks {
        let listed = reads
            .known
            .subnets(&Extent::All(reads.location.network(id)));
        all.extend(listed.into_iter().flatten().map(write));
    }
    all
}

fn vpc(id: &NetworkId, reads: &AccountReads) -> world::Vpc {
    let routes = route_tables(id, reads)
        .iter()
        .flat_map(|table| &table.routes);
    let local = routes
        .filter(|route| route.hop == Hop::Local)
        .filter_map(Route::range);
    let cidrs = Vec::from_iter(BTreeSet::from_iter(local));
    let (network, mut written) = (
        reads.location.network(id),
        world::Vpc {
            cidrs,
            ..world::Vpc::default()
        },
    );
    if let Ok(space) = reads.known.address_space(&network) {
        written.owner = space
            .account
            .clone()
            .filter(|owner| Some(owner) != reads.account.as_ref());
    }
    if let Ok(resolver) = reads.known.resolver(&network) {
        (written.dns_support, written.dns_hostnames) =
            (resolver.has_support, resolver.has_hostnames);
        written.dns_servers.clone_from(&resolver.own_servers);
    }
    written
}

fn acl(network: &NetworkId, found: &Acl) -> world::Acl {
    let entry = |entry: &AclEntry| world::AclEntry {
        number: entry.number,
        action: if entry.allows { "allow" } else { "deny" }.to_owned(),
        rule: rule::Rule::of(&Rule {
            direction: entry.direction,
            protocol: entry.protocol,
            ports: entry.ports.clone(),
            source_ports: ALL_PORTS,
            peer: Peer::Range(entry.range),
            stateless: false,
        }),
    };
    let entries = |direction| {
        found
            .entries
            .iter()
            .filter(|entry| entry.direction == direction)
            .map(entry)
            .collect()
    };
    world::Acl {
        vpc: network.to_string(),
        subnets: sorted(found.subnets.iter().filter(|_| !found.is_default)),
        ingress: entries(Direction::Ingress),
        egress: entries(Direction::Egress),
    }
}

struct RouteWriter<'a> {
    reads: &'a AccountReads,
    /// The peerings and gateways that the world has.
    connections: BTreeSet<String>,
    /// A world must have each prefix list that a route names, even one whose read fails.
    prefix_lists: BTreeSet<String>,
}

impl RouteWriter<'_> {
    fn table(&mut self, network: &NetworkId, table: &RouteTable) -> world::RouteTable {
        let tags = table.tag_keys.iter().filter(|key| *key == FLOATING_TAG);
        world::RouteTable {
            vpc: network.to_string(),
            subnets: sorted(&table.subnets),
            main: Some(table.is_main).filter(|is_main| *is_main != table.subnets.is_empty()),
            tags: tags.map(|key| (key.clone(), String::new())).collect(),
            routes: self.write(&table.routes),
            // They are among its routes, if they are still there.
            floating_routes: false,
        }
    }

    fn gateway(&mut self, gateway: &TransitGateway) -> world::TransitGateway {
        let AccountReads {
            known,
            location,
            account,
            ..
        } = self.reads;
        let mut written = world::TransitGateway {
            owner: gateway
                .owner
                .as_ref()
                .map(ToString::to_string)
                .filter(|owner| Some(owner) != account.as_ref()),
            group_references: gateway.has_references,
            ..world::TransitGateway::default()
        };
        for found in &gateway.attachments {
            let attachment = world::Attachment {
                vpc: found.network.to_string(),
                subnets: sorted(&found.subnets),
                route_table: Some(found.route_table.as_deref().unwrap_or("none").to_owned()),
                group_references: Some(found.has_references)
                    .filter(|own| *own != gateway.has_references),
                ipv6: true,
                guest: false,
            };
            written.attachments.insert(found.id.to_string(), attachment);
        }
        for found in &gateway.peerings {
            let peering = world::GatewayPeering {
                peer: found.peer.to_string(),
                route_table: Some(found.route_table.as_deref().unwrap_or("none").to_owned()),
            };
            written.peerings.insert(found.id.to_string(), peering);
        }
        for id in gateway.route_tables() {
            let routes = known
                .gateway_routes(&location.locate(id))
                .map_or(&[][..], Vec::as_slice);
            written
                .route_tables
                .insert(id.to_string(), self.write(routes));
        }
        written
    }

    /// A VPC's local routes follow from its ranges.
    fn write(&mut self, routes: &[Route]) -> world::Routes {
        let mut written = world::Routes::new();
        for route in routes.iter().filter(|route| route.hop != Hop::Local) {
            if let Destination::PrefixList(id) = &route.destination {
                self.prefix_lists.insert(id.to_string());
            }
            let target = &*route.target;
            let text = match route.hop {
                Hop::Blackhole if !target.contains('-') => "blackhole".to_owned(),
                Hop::Blackhole => format!("{target} blackhole"),
                Hop::Peering | Hop::TransitGateway if !self.connections.contains(target) => {
                    format!("{target} active")
                }
                _ => target.to_owned(),
            };
            written.insert(route.destination.to_string(), text);
        }
        written
    }
}
