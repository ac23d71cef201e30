//! The checks of a network path of which one end is known only by its address, as when it is in an account that is not read.
//!
//! What the visible end's route table, ACL and groups stop is stopped. Whatever passes them is still in doubt.

use super::firewall::Firewall;
use super::route::{self, CHECK, Crossing, Link, Lookup, RouteTrace};
use super::transit::{self, Gateway};
use crate::core::model::ids::Groups;
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::rule::{Direction, Peer};
use crate::core::model::topology::{Hop, Route, overlap};
use crate::diagnosis::causes::RouteCause;
use crate::diagnosis::check_along;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::mount::Side;
use crate::diagnosis::network_path::{Host, NetworkPath, PathEnd, plain_address};

/// What the visible end's network shows of the way to the other.
struct Exit {
    finding: Finding,
    /// Whether the other end is known to be in another network.
    is_outside: bool,
    /// The directions in which the ACL of the visible end's subnet is known to judge the packets.
    filtered: &'static [Direction],
}

const BOTH_WAYS: &[Direction] = &[Direction::Ingress, Direction::Egress];

pub fn check(context: &CheckContext, path: &NetworkPath, side: Side) -> Evidence<Vec<Finding>> {
    let (seen, unseen) = match side {
        Side::Nodes => (&path.nodes, &path.storage),
        Side::Storage => (&path.storage, &path.nodes),
    };
    let exit = attempt(exit(context, seen, unseen))?
        .unwrap_or_else(|error| Exit::unclear(CHECK.unread(error)));
    let host = Host {
        groups: attempt(possible_groups(context, seen, exit.is_outside))?.unwrap_or_default(),
        ..unseen.host.clone()
    };
    let crossings = |direction| {
        let crossing = Crossing::at(context, seen, &seen.host.subnet, direction);
        Vec::from_iter(exit.filtered.contains(&direction).then_some(crossing))
    };
    let (mut path, mut there, mut back) = (
        *path,
        crossings(Direction::Egress),
        crossings(Direction::Ingress),
    );
    match side {
        Side::Nodes => path.storage.host = &host,
        Side::Storage => {
            path.nodes.host = &host;
            std::mem::swap(&mut there, &mut back);
        }
    }
    let trace = RouteTrace {
        findings: Vec::new(),
        link: Link::Hidden,
        there,
        back,
    };
    let mut findings = check_along(context, &path, &trace)?;
    if side == Side::Storage && unseen.address.prefix_len() == unseen.address.max_prefix_len() {
        for finding in findings
            .iter_mut()
            .filter(|finding| finding.fixes.iter().any(Fix::opens_access))
        {
            finding.advice.push(
                "a fix for one address will not outlast its node: widen it to the nodes' subnets, or add their account to --profiles".to_owned(),
            );
        }
    }
    findings.push(exit.finding);
    Ok(findings)
}

/// Of the groups that the visible end's rules name, those that the other end may be in.
fn possible_groups(context: &CheckContext, seen: &PathEnd, is_outside: bool) -> Evidence<Groups> {
    let rules = Firewall::of(context, seen, |_| false)?.rules.into_iter();
    let mut groups = Groups::from_iter(rules.filter_map(|rule| match rule.peer {
        Peer::Group(id) => Some(id),
        Peer::Range(_) | Peer::PrefixList(_) => None,
    }));
    if is_outside && !context.capabilities.has_remote_group_references {
        groups.clear();
    } else if is_outside {
        for local in context.inventory.groups(&context.network_of(seen.host))? {
            groups.remove(&local.id);
        }
    }
    Ok(groups)
}

impl Exit {
    fn unclear(finding: Finding) -> Self {
        Self {
            finding,
            is_outside: false,
            filtered: &[],
        }
    }
}

fn exit(context: &CheckContext, seen: &PathEnd, unseen: &PathEnd) -> Evidence<Exit> {
    let (network, address) = (context.network_of(seen.host), &unseen.address);
    let shown = plain_address(address);
    let Some(table) = route::table_at(context, seen.host)? else {
        return Ok(Exit::unclear(route::no_table(&seen.host.subnet)));
    };
    let own = &context.inventory.address_space(&network)?.ranges;
    match Verdict::any(own.iter().map(|range| Verdict::covers(range, address))) {
        Verdict::No => {}
        Verdict::Unknown => return Ok(Exit::unclear(route::split(&table.id, unseen))),
        Verdict::Yes => {
            let subnet = context.subnet_of(seen.host)?;
            let is_apart = subnet
                .is_some_and(|subnet| !subnet.ranges.iter().any(|range| overlap(range, address)));
            let finding = CHECK.yes(format!(
                "{shown} is in the range of {}, if that is where it is",
                network.id
            ));
            return Ok(Exit {
                filtered: if is_apart { BOTH_WAYS } else { &[] },
                ..Exit::unclear(finding)
            });
        }
    }
    let no_route = |detail: String| {
        CHECK.no(RouteCause::NoRouteToAddress {
            table: table.id.clone(),
            from: seen.side,
            address: shown.clone(),
            detail,
        })
    };
    let passes = |route: &Route| {
        CHECK.yes(format!(
            "{}, the route table of {}, sends traffic for {shown} to {}",
            table.id, seen.side, route.target
        ))
    };
    let mut filtered = BOTH_WAYS;
    let finding = match route::look_up(context, &table.location, &table.routes, address)? {
        Lookup::Nothing => no_route(String::new()),
        Lookup::Split => return Ok(Exit::unclear(route::split(&table.id, unseen))),
        Lookup::Found(found @ Route { hop, target, .. }) => match hop {
            Hop::Nat if seen.side == Side::Nodes && route::may_pass_nat(context, seen, unseen)? => {
                route::not_followed(&table.id, target, unseen)
            }
            Hop::Nat | Hop::Internet => {
                no_route(format!(", other than to the internet through {target}"))
            }
            Hop::Blackhole => no_route(format!(" that works, since its target {target} is gone")),
            Hop::Peering => {
                let peering = context
                    .inventory
                    .peering(&table.location, &(**target).into())?;
                match peering.and_then(|peering| peering.fault.as_ref()) {
                    Some(state) => no_route(format!(" that works, since {target} is {state}")),
                    None => passes(found),
                }
            }
            Hop::TransitGateway => {
                // In the attachment's own subnet, the ACL does not see what comes from the gateway.
                let gateway =
                    attempt(Gateway::at(context, &(**target).into(), seen))?.unwrap_or_default();
                let attachment =
                    gateway.and_then(|gateway| transit::attachment_of(gateway.seen, seen));
                if attachment
                    .is_none_or(|attachment| attachment.subnets.contains(&seen.host.subnet))
                {
                    filtered = &[Direction::Egress];
                }
                passes(found)
            }
            Hop::Local | Hop::Interface | Hop::Attachment | Hop::Other => passes(found),
        },
    };
    Ok(Exit {
        finding,
        is_outside: true,
        filtered,
    })
}
