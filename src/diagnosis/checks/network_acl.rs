//! The check `network_acl`: does every ACL on the way pass the request, and the reply to its source port?

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::route::{Crossing, RouteTrace};
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::join;
use crate::core::model::inventory::{Evidence, all};
use crate::core::model::needs::Fact;
use crate::core::model::rule::Direction;
use crate::core::model::topology::{Acl, AclEntry};
use crate::diagnosis::causes::firewall::AclDenial;
use crate::diagnosis::causes::{AclCause, Caveat};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::mount::{EPHEMERAL, Flow, Side};
use crate::diagnosis::network_path::{NetworkPath, PathEnd};

const CHECK: Check = Check::NetworkAcl;
/// The number of the entry that ends every ACL, and denies all.
const LAST_NUMBER: u16 = 32767;

/// Some packets, as an ACL sees them.
struct Packets<'a> {
    from: &'a PathEnd<'a>,
    to: &'a PathEnd<'a>,
    ports: Ports,
    /// The ports that were called, if these are the replies.
    replies_to: Option<Ports>,
}

pub fn check(
    context: &CheckContext,
    path: &NetworkPath,
    trace: &RouteTrace,
) -> Evidence<Vec<Finding>> {
    if !context.capabilities.has_network_acls {
        return Ok(Vec::new());
    }
    let mut findings = Vec::new();
    for flow in context
        .mount
        .flows()
        .iter()
        .filter(|flow| !flow.is_only_for_groups)
    {
        for (packets, crossings) in packets_of(flow, path, trace) {
            for crossing in crossings {
                let qualify = |finding: Finding| match flow.is_required {
                    true => finding,
                    false => finding.with_caveat(Caveat::OptionalDirection).doubted(),
                };
                findings.push(
                    at_border(context, crossing, &packets).map(|finding| finding.map(qualify)),
                );
            }
        }
    }
    let mut findings = Vec::from_iter(all(findings)?.into_iter().flatten());
    findings.push(CHECK.yes(format!(
        "no ACL{} stops the requests or their replies",
        join(path.only_side().map(|side| format!(" of {side}")), "")
    )));
    Ok(findings)
}

fn packets_of<'a>(
    flow: &Flow,
    path: &'a NetworkPath,
    trace: &'a RouteTrace,
) -> [(Packets<'a>, &'a [Crossing]); 2] {
    let ((opener, there), (listener, back)) = match flow.opener {
        Side::Nodes => ((&path.nodes, &trace.there), (&path.storage, &trace.back)),
        Side::Storage => ((&path.storage, &trace.back), (&path.nodes, &trace.there)),
    };
    let requests = Packets {
        from: opener,
        to: listener,
        ports: flow.ports,
        replies_to: None,
    };
    let replies = Packets {
        from: listener,
        to: opener,
        ports: Ports {
            first: *flow.source_ports.start(),
            last: *flow.source_ports.end(),
            ..flow.ports
        },
        replies_to: Some(flow.ports),
    };
    [(requests, there), (replies, back)]
}

/// `None` if the subnet's ACL passes all the packets.
fn at_border(
    context: &CheckContext,
    crossing: &Crossing,
    packets: &Packets,
) -> Evidence<Option<Finding>> {
    let Crossing {
        network,
        subnet,
        direction,
    } = crossing;
    let network = context.owners_view(network)?;
    let Some(acl) = context.inventory.acl_of(&network, subnet)? else {
        return Ok(Some(CHECK.unknown(AclCause::Unseen {
            subnet: subnet.clone(),
        })));
    };
    let peer = match direction {
        Direction::Ingress => packets.from,
        Direction::Egress => packets.to,
    };
    let decisions = decisions(acl, *direction, packets.ports, &peer.address);
    let Some(&(.., first_denial)) = decisions
        .iter()
        .filter(|(_, allows, _)| !allows)
        .min_by_key(|(.., number)| number)
    else {
        return Ok(None);
    };

    // A client needs every port that it calls, but comes from only one of its source ports, and one address.
    let of_port = |port| {
        Verdict::agreed(
            decisions
                .iter()
                .filter(|decision| decision.0 == port)
                .map(|decision| Verdict::of(decision.1)),
        )
    };
    let by_port = decisions.iter().map(|(port, ..)| of_port(*port));
    let high = Ports::tcp(*EPHEMERAL.start(), *EPHEMERAL.end());
    let may_come_from_high_ports = context.mount.is_guess
        && packets.replies_to.is_some()
        && self::decisions(acl, *direction, high, &peer.address)
            .iter()
            .any(|(_, allows, _)| *allows);
    let verdict = match packets.replies_to {
        Some(_) => Verdict::agreed(by_port),
        None => by_port.min().unwrap_or(Verdict::Unknown),
    };
    let denial = AclDenial {
        acl: acl.id.clone(),
        subnet: subnet.clone(),
        direction: *direction,
        peer: peer.side,
        is_peer_floating: peer.is_floating,
        is_total: verdict == Verdict::No,
        entry: Some(first_denial).filter(|number| *number != LAST_NUMBER),
    };
    let ports = packets.ports;
    let cause = match packets.replies_to {
        Some(_) => AclCause::BlocksReplies { denial, ports },
        None => AclCause::BlocksRequests { denial, ports },
    };
    let range = context.range_around(peer)?;
    let fix = Fix::AclEntry {
        acl: acl.id.clone(),
        is_default: acl.is_default,
        number: first_denial,
        direction: *direction,
        ports: packets.ports,
        range,
    };
    let mut finding = CHECK
        .says(verdict, cause)
        .fixed_by([context.fix_of(&network, fix)?]);
    if may_come_from_high_ports {
        finding = finding.with_caveat(Caveat::PassesWithNoresvport).doubted();
    }
    Ok(Some(finding))
}

/// Until now each new entry has had the number of the denial that it must come before. This gives it a
/// free one, which no other fix has, and drops a fix for which there is no room.
pub fn number_fixes<'a>(context: &CheckContext, findings: impl Iterator<Item = &'a mut Finding>) {
    let acls = context.inventory.facts().flat_map(|fact| match fact {
        Fact::Acls(_, acls) => acls.as_slice(),
        _ => &[],
    });
    let entries = acls.flat_map(|acl| {
        acl.entries
            .iter()
            .map(|entry| (acl.id.clone(), entry.direction, entry.number))
    });
    let mut taken: BTreeSet<_> = entries
        .filter(|(.., number)| *number < LAST_NUMBER)
        .collect();
    let mut given = BTreeMap::new();
    for finding in findings {
        finding.fixes.retain_mut(|fix| {
            let Fix::AclEntry {
                acl,
                number,
                direction,
                ports,
                range,
                ..
            } = fix.change_mut()
            else {
                return true;
            };
            let key = |number| (acl.clone(), *direction, number);
            let free = given
                .entry((key(*number), *ports, *range))
                .or_insert_with(|| {
                    let highest = taken
                        .range(key(0)..key(LAST_NUMBER))
                        .last()
                        .map_or(0, |entry| entry.2);
                    let after_all = Some(highest + 10)
                        .filter(|next| *number == LAST_NUMBER && *next < LAST_NUMBER);
                    let free = after_all.or_else(|| {
                        (1..*number)
                            .rev()
                            .find(|number| !taken.contains(&key(*number)))
                    });
                    taken.extend(free.map(key));
                    free
                });
            free.map(|free| *number = free).is_some()
        });
    }
}

/// For one port and one address of each stretch that the ACL treats alike: the port, whether it is allowed,
/// and the number of the entry that decides.
fn decisions(
    acl: &Acl,
    direction: Direction,
    ports: Ports,
    place: &IpNet,
) -> Vec<(u16, bool, u16)> {
    let applies = |entry: &&AclEntry| {
        entry.direction == direction
            && [Protocol::All, ports.protocol].contains(&entry.protocol)
            && Verdict::covers(&entry.range, place) != Verdict::No
    };
    let entries: Vec<&AclEntry> = acl.entries.iter().filter(applies).collect();
    let (mut port_samples, mut address_samples) = (
        BTreeSet::from([ports.first]),
        BTreeSet::from([place.network()]),
    );
    for entry in &entries {
        port_samples.extend([*entry.ports.start(), entry.ports.end().saturating_add(1)]);
        address_samples.extend([entry.range.network(), after(entry.range.broadcast())]);
    }
    address_samples.retain(|address| place.contains(address));

    let mut all = Vec::new();
    for &port in port_samples.range(ports.first..=ports.last) {
        for address in &address_samples {
            let first = entries
                .iter()
                .find(|entry| entry.ports.contains(&port) && entry.range.contains(address));
            all.push(first.map_or((port, false, LAST_NUMBER), |entry| {
                (port, entry.allows, entry.number.min(LAST_NUMBER))
            }));
        }
    }
    all
}

fn after(address: IpAddr) -> IpAddr {
    match address {
        IpAddr::V4(v4) => IpAddr::V4(v4.to_bits().saturating_add(1).into()),
        IpAddr::V6(v6) => IpAddr::V6(v6.to_bits().saturating_add(1).into()),
    }
}
