//! The network after the apply: rules, ACLs, routes, subnets, peerings and gateways.

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use super::changes::{ANY_GROUP, Created, Edit, Target, default_group_of, is_new};
use super::overlay::{Overlay, new_group};
use crate::core::catalog::ports::Protocol;
use crate::core::model::ids::SubnetId;
use crate::core::model::location::Extent;
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Group, Subnet};
use crate::core::model::rule::{ALL_PORTS, Direction, Peer, Rule, RuleSet};
use crate::core::model::topology::{Acl, Hop, Peering, Route, RouteTable, TransitGateway};

/// Every address, in each family.
pub fn everywhere() -> [IpNet; 2] {
    [Ipv4Net::default().into(), Ipv6Net::default().into()]
}

pub fn rule_for_all_traffic(direction: Direction, peer: Peer) -> Rule {
    Rule {
        direction,
        protocol: Protocol::All,
        ports: ALL_PORTS,
        source_ports: ALL_PORTS,
        peer,
        stateless: false,
    }
}

pub(super) fn empty_table(id: &str) -> RouteTable {
    RouteTable {
        id: id.into(),
        ..RouteTable::default()
    }
}

/// An ACL's or a route table's id, whether it serves the subnets that have no other, and its own subnets.
type Placement<'a> = (&'a str, &'a mut bool, &'a mut Vec<SubnetId>);

impl Overlay<'_> {
    pub(super) fn over_network(&self, fact: &Fact) -> Option<Fact> {
        Some(match fact {
            Fact::Groups(network, groups) => {
                let are_listed = groups.iter().any(|group| group.rules.is_some());
                Fact::Groups(
                    network.clone(),
                    self.groups_in(&network.id, groups, are_listed),
                )
            }
            Fact::Rules(set, rules) => {
                let id = match &set.key {
                    RuleSet::Group(id) => &**id,
                    RuleSet::SecurityList(id) => &**id,
                };
                let mut holder = new_group(id, Some(rules.clone()));
                self.edit_rules(&mut holder, self.edits(id));
                Fact::Rules(set.clone(), holder.rules.unwrap_or_default())
            }
            Fact::PrefixList(id, ranges) => {
                let mut ranges = ranges.clone();
                for edit in self.edits(id) {
                    match edit {
                        Edit::Gone => ranges.clear(),
                        Edit::RemoveRange(range) => {
                            ranges.retain(|own| own.trunc() != range.trunc())
                        }
                        Edit::AddRange(range) => ranges.push(*range),
                        _ => {}
                    }
                }
                Fact::PrefixList(id.clone(), ranges)
            }
            Fact::Acls(network, acls) => {
                Fact::Acls(network.clone(), self.acls_in(&network.id, acls))
            }
            Fact::RouteTables(extent, tables) => {
                let mut tables = tables.clone();
                if let Extent::All(network) = extent {
                    self.place_tables(&network.id, &mut tables);
                }
                tables
                    .iter_mut()
                    .for_each(|table| self.edit_routes(&table.id, &mut table.routes));
                Fact::RouteTables(extent.clone(), tables)
            }
            Fact::GatewayRoutes(table, routes) => {
                let mut routes = routes.clone();
                self.edit_routes(table, &mut routes);
                Fact::GatewayRoutes(table.clone(), routes)
            }
            Fact::Subnets(extent, subnets) => {
                let mut subnets = subnets.clone();
                if let Extent::All(network) = extent {
                    subnets.extend(self.created_in(&network.id).filter_map(|(_, created)| {
                        match created {
                            Created::Subnet(subnet) => Some(subnet.clone()),
                            _ => None,
                        }
                    }));
                }
                subnets
                    .iter_mut()
                    .for_each(|subnet| self.edit_subnet(subnet));
                Fact::Subnets(extent.clone(), subnets)
            }
            Fact::Peerings(extent, peerings) => {
                Fact::Peerings(extent.clone(), self.peerings(peerings))
            }
            Fact::TransitGateways(location, gateways) => {
                let mut gateways = gateways.clone();
                gateways
                    .iter_mut()
                    .for_each(|gateway| self.edit_attachments(gateway));
                Fact::TransitGateways(location.clone(), gateways)
            }
            Fact::Resolver(network, resolver) => {
                let mut resolver = resolver.clone();
                for edit in self.edits(&network.id) {
                    if let Edit::Dns {
                        has_support,
                        has_hostnames,
                    } = edit
                    {
                        (resolver.has_support, resolver.has_hostnames) =
                            (*has_support, *has_hostnames);
                    }
                }
                Fact::Resolver(network.clone(), resolver)
            }
            _ => return None,
        })
    }

    fn has_any_group(&self) -> bool {
        self.changes
            .bringing_any_group
            .iter()
            .any(|at| self.taken(*at).is_some())
    }

    /// `are_listed` is whether the groups come with their rules.
    fn groups_in(&self, network: &str, live: &[Group], are_listed: bool) -> Vec<Group> {
        let created = self
            .created_in(network)
            .filter(|(_, created)| matches!(created, Created::Group));
        let new = created.map(|(id, _)| id).chain([ANY_GROUP]);
        let kept = live
            .iter()
            .filter(|group| !self.is_gone(&group.id))
            .cloned();
        let mut groups =
            Vec::from_iter(kept.chain(new.map(|id| new_group(id, are_listed.then(Vec::new)))));
        for group in &mut groups {
            let as_default = (group.name == "default").then(|| default_group_of(network));
            let edits = self
                .edits(&group.id)
                .chain(as_default.iter().flat_map(|id| self.edits(id)));
            let mut edits = Vec::from_iter(edits);
            edits.sort_by_key(|edit| matches!(edit, Edit::AddRule(..)));
            self.edit_rules(group, edits);
        }
        groups
    }

    fn edit_rules<'a>(&self, group: &mut Group, edits: impl IntoIterator<Item = &'a Edit>) {
        let Some(rules) = &mut group.rules else {
            return;
        };
        for edit in edits {
            match edit {
                Edit::Gone | Edit::ClearRules => rules.clear(),
                // OCI lets a group have one rule twice.
                Edit::RemoveRule(rule) => drop(
                    rules
                        .iter()
                        .position(|own| is_same(own, rule))
                        .map(|at| rules.remove(at)),
                ),
                Edit::AddRule(rule, account) => {
                    if let (Peer::Group(id), Some(account)) = (&rule.peer, account) {
                        group.peer_accounts.insert(id.clone(), account.clone());
                    }
                    rules.push(rule.clone());
                }
                _ => {}
            }
        }
        if &*group.id == ANY_GROUP {
            for direction in [Direction::Ingress, Direction::Egress] {
                rules.extend(
                    everywhere().map(|range| rule_for_all_traffic(direction, Peer::Range(range))),
                );
            }
        }
        if self.has_any_group() {
            let of_groups = rules
                .iter()
                .filter(|rule| matches!(rule.peer, Peer::Group(_)));
            let twins = Vec::from_iter(of_groups.map(|rule| Rule {
                peer: Peer::Group(ANY_GROUP.into()),
                ..rule.clone()
            }));
            rules.extend(twins);
        }
    }

    fn acls_in(&self, network: &str, live: &[Acl]) -> Vec<Acl> {
        let created = self
            .created_in(network)
            .filter(|(_, created)| matches!(created, Created::Acl));
        let new = created.map(|(id, _)| Acl {
            id: id.into(),
            ..Acl::default()
        });
        let mut acls = Vec::from_iter(
            live.iter()
                .filter(|acl| !self.is_gone(&acl.id))
                .cloned()
                .chain(new),
        );
        for acl in &mut acls {
            for edit in self.edits(&acl.id) {
                match edit {
                    Edit::RemoveEntry(which) => acl.entries.retain(|entry| {
                        which.is_some_and(|which| which != (entry.direction, entry.number))
                    }),
                    Edit::AddEntry(entry) => acl.entries.push(entry.clone()),
                    _ => {}
                }
            }
            acl.entries.sort_by_key(|entry| entry.number);
        }
        let placements = acls
            .iter_mut()
            .map(|acl| (&*acl.id, &mut acl.is_default, &mut acl.subnets));
        self.move_subnets(placements.collect(), |edit| match edit {
            Edit::Acl(id) => Some(id.as_deref()),
            _ => None,
        });
        acls
    }

    fn place_tables(&self, network: &str, tables: &mut Vec<RouteTable>) {
        let of_main = tables
            .iter()
            .filter(|table| table.is_main)
            .flat_map(|table| &table.routes);
        let local = Vec::from_iter(of_main.filter(|route| route.hop == Hop::Local).cloned());
        let created = self
            .created_in(network)
            .filter(|(_, created)| matches!(created, Created::RouteTable));
        tables.extend(created.map(|(id, _)| RouteTable {
            routes: local.clone(),
            ..empty_table(id)
        }));
        for edit in self.edits(network) {
            if let Edit::MainTable(id) = edit {
                tables
                    .iter_mut()
                    .for_each(|table| table.is_main = table.id == *id);
            }
        }
        tables.retain(|table| !self.is_gone(&table.id));
        let placements = tables
            .iter_mut()
            .map(|table| (&*table.id, &mut table.is_main, &mut table.subnets));
        self.move_subnets(placements.collect(), |edit| match edit {
            Edit::Table(id) => Some(id.as_deref()),
            _ => None,
        });
    }

    /// `destination` picks the edits of this kind, and says where each moves its subnet.
    fn move_subnets(
        &self,
        mut all: Vec<Placement>,
        destination: fn(&Edit) -> Option<Option<&str>>,
    ) {
        let mut steps = Vec::from_iter(self.changes.moves.iter().filter_map(|at| self.taken(*at)));
        // What is not known of a subnet overrides what is.
        steps.sort_by_key(|step| {
            [Target::SomeNew, Target::Any]
                .iter()
                .position(|it| *it == step.target)
        });
        for step in steps {
            let Some(to) = destination(&step.edit) else {
                continue;
            };
            let moved: Vec<SubnetId> = match &step.target {
                Target::One(id) => vec![id.as_str().into()],
                Target::SomeNew | Target::Any => {
                    let new = self.changes.created.keys();
                    let subnets =
                        new.filter(|id| matches!(self.created(id), Some(Created::Subnet(_))));
                    subnets.map(|id| id.as_str().into()).collect()
                }
            };
            for (id, serves_the_rest, subnets) in &mut all {
                subnets.retain(|own| !moved.contains(own) && step.target != Target::Any);
                if step.target == Target::Any {
                    **serves_the_rest = to == Some(id);
                } else if to == Some(id) {
                    subnets.extend(moved.clone());
                }
            }
        }
    }

    fn edit_routes(&self, table: &str, routes: &mut Vec<Route>) {
        for edit in self.edits(table) {
            match edit {
                Edit::RemoveRoute(to) => routes.retain(|own| {
                    own.hop == Hop::Local || to.as_ref().is_some_and(|to| *to != own.destination)
                }),
                Edit::RemoveRoutesTo(attachment) => {
                    routes.retain(|own| *own.target != **attachment)
                }
                Edit::AddRoute(route) => {
                    routes.retain(|own| own.destination != route.destination);
                    routes.push(route.clone());
                }
                _ => {}
            }
        }
        for route in routes {
            let is_joining = matches!(
                route.hop,
                Hop::Peering | Hop::TransitGateway | Hop::Attachment
            );
            let is_unfollowed = || {
                is_new(&route.target) && self.created(&route.target).is_none()
                    || self
                        .changes
                        .touching(&route.target)
                        .into_iter()
                        .filter_map(|at| self.taken(at))
                        .any(|step| {
                            // A change that names no gateway is one to some transit gateway.
                            matches!(step.edit, Edit::Unfollowed)
                                && (step.target.id().is_some() || route.hop != Hop::Peering)
                        })
            };
            if is_joining && is_unfollowed() {
                route.hop = Hop::Other;
            } else if is_joining && self.is_gone(&route.target) {
                route.hop = Hop::Blackhole;
            }
        }
    }

    /// On OCI a subnet names its table and its lists.
    fn edit_subnet(&self, subnet: &mut Subnet) {
        for edit in self.edits(&subnet.id) {
            match edit {
                Edit::Table(Some(id)) if subnet.route_table.is_some() => {
                    subnet.route_table = Some(id.clone())
                }
                Edit::SecurityLists(ids) => subnet.security_lists.clone_from(ids),
                _ => {}
            }
        }
    }

    fn peerings(&self, live: &[Peering]) -> Vec<Peering> {
        let mut peerings = live.to_vec();
        for peering in &mut peerings {
            if peering
                .peer
                .iter()
                .chain([&peering.id])
                .any(|id| self.is_gone(id))
            {
                peering.fault = Some("deleted".to_owned());
            }
        }
        peerings.extend(
            self.changes
                .created
                .keys()
                .filter_map(|id| match self.created(id)? {
                    Created::Peering(networks) => Some(Peering {
                        id: id.as_str().into(),
                        networks: networks.clone(),
                        peer: None,
                        fault: None,
                    }),
                    _ => None,
                }),
        );
        peerings
    }

    fn edit_attachments(&self, gateway: &mut TransitGateway) {
        gateway
            .attachments
            .retain(|attachment| !self.is_gone(&attachment.id));
        gateway
            .peerings
            .retain(|peering| !self.is_gone(&peering.id));
        for attachment in &mut gateway.attachments {
            for edit in self.edits(&attachment.id) {
                match edit {
                    Edit::Subnets(ids) => attachment.subnets.clone_from(ids),
                    Edit::Table(None) => attachment.route_table = None,
                    _ => {}
                }
            }
        }
    }
}

/// A cloud may keep a range as it was typed, or with its host bits cleared.
fn is_same(live: &Rule, planned: &Rule) -> bool {
    let plain = |rule: &Rule| Rule {
        peer: rule
            .peer
            .range()
            .map_or(rule.peer.clone(), |range| Peer::Range(range.trunc())),
        ..rule.clone()
    };
    plain(live) == plain(planned)
}
