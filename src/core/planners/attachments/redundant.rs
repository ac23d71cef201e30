//! Whether attaching a group would let nothing through that the storage's own rules do not let through already.

use ipnet::IpNet;

use crate::core::model::ids::{GroupId, Groups};
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::resources::Endpoint;
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::model::topology::covers;
use crate::core::ownership::observation::Observation;

/// It takes proof, on every endpoint that lacks the group. So it is false where a read fails.
pub fn is_redundant(observation: &Observation, group: &GroupId) -> Evidence<bool> {
    Ok(attempt(prove(observation, group))?.unwrap_or(false))
}

fn prove(observation: &Observation, group: &GroupId) -> Evidence<bool> {
    let endpoints = observation.endpoints.iter();
    let lacking = Vec::from_iter(endpoints.filter(|endpoint| !endpoint.groups.contains(group)));
    if lacking.is_empty() {
        return Ok(false);
    }
    let mut wanted = observation.rules_of(&[group.clone()].into(), None)?;
    if !needs_egress(observation, &wanted) {
        wanted.retain(|rule| rule.direction == Direction::Ingress);
    }
    // Terraform makes a group before its rules.
    if wanted
        .iter()
        .all(|rule| rule.direction == Direction::Egress)
    {
        return Ok(false);
    }
    for endpoint in lacking {
        // A group that mountlink attached may be released.
        let mut own = endpoint.groups.clone();
        own.retain(|id| endpoint.record.hold(id).is_none());
        let present = observation.rules_of(&own, Some(&endpoint.subnet))?;
        for rule in &wanted {
            if !is_covered(observation, endpoint, rule, &present)? {
                return Ok(false);
            }
        }
    }
    // The nodes' egress may name the group, and then applies only to its members.
    let all = Groups::from_iter(observation.groups.iter().map(|other| other.id.clone()));
    let member = Peer::Group(group.clone());
    let mut rules = observation.rules_of(&all, None)?.into_iter();
    Ok(rules.all(|rule| rule.peer != member))
}

/// Replies need no rule, unless it is stateless or names a group across a transit gateway.
fn needs_egress(observation: &Observation, rules: &[&Rule]) -> bool {
    let is_remote =
        |rule: &Rule| matches!(&rule.peer, Peer::Group(id) if observation.group(id).is_none());
    observation.storage.kind.row().calls_back
        || rules.iter().any(|rule| rule.stateless || is_remote(rule))
}

fn is_covered(
    observation: &Observation,
    endpoint: &Endpoint,
    rule: &Rule,
    present: &[&Rule],
) -> Evidence<bool> {
    let is_as_wide = |other: &&&Rule| {
        other.carries(rule.direction, rule.protocol)
            && other.source_ports.contains(rule.source_ports.start())
            && other.source_ports.contains(rule.source_ports.end())
            && (rule.stateless || !other.stateless)
    };
    let present = Vec::from_iter(present.iter().filter(is_as_wide));
    // A gap can only begin at the first port, or just after the last port of some rule.
    let after_others = present
        .iter()
        .filter_map(|other| other.ports.end().checked_add(1));
    let ports = after_others.chain([*rule.ports.start()]);
    for port in ports.filter(|port| rule.ports.contains(port)) {
        let opening = present.iter().filter(|other| other.ports.contains(&port));
        let peers = Vec::from_iter(opening.map(|other| &other.peer));
        if peers.contains(&&rule.peer) {
            continue;
        }
        let ranges = Vec::from_iter(peers.into_iter().filter_map(Peer::range));
        if ranges.is_empty() {
            return Ok(false);
        }
        let needed = addresses_of(observation, endpoint, &rule.peer)?;
        if needed.is_empty() || !needed.iter().all(|range| covers(&ranges, range)) {
            return Ok(false);
        }
    }
    Ok(true)
}

/// Every address from which a peer may reach the endpoint; none where that is not known.
fn addresses_of(
    observation: &Observation,
    endpoint: &Endpoint,
    peer: &Peer,
) -> Evidence<Vec<IpNet>> {
    Ok(match (peer, &observation.network) {
        (Peer::Range(range), _) => vec![*range],
        (Peer::Group(id), Some(network)) if observation.groups.iter().any(|own| own.id == *id) => {
            let has_ipv6 = endpoint.addresses.iter().any(|address| address.is_ipv6());
            let space = observation.inventory.address_space(network)?;
            let ranges = space.ranges.iter().copied();
            Vec::from_iter(ranges.filter(|range| has_ipv6 || range.addr().is_ipv4()))
        }
        (Peer::Group(_) | Peer::PrefixList(_), _) => Vec::new(),
    })
}
