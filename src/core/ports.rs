//! Ranges of ports, and the warning for storage whose rules admit nobody on the ones that it needs.

use std::fmt;

use serde::Serialize;

use super::clouds::Cloud;
use super::error::Fault;
use super::ids::{GroupId, Groups, SubnetId};
use super::inventory::{Known, Lack};
use super::join;
use super::observation::Observation;
use super::outcome::{Code, Warning};
use super::rule::{Direction, Peer, Protocol, Rule};

/// The Kubernetes node ports, which old releases of the OKE module opened in place of the NFS ports.
const NODE_PORTS: std::ops::RangeInclusive<u16> = 30000..=32767;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ports {
    pub protocol: Protocol,
    pub first: u16,
    pub last: u16,
}

impl Ports {
    pub const ALL: Self = Self {
        protocol: Protocol::All,
        first: 0,
        last: u16::MAX,
    };

    pub const fn tcp(first: u16, last: u16) -> Self {
        Self {
            protocol: Protocol::Tcp,
            first,
            last,
        }
    }

    pub const fn udp(port: u16) -> Self {
        Self {
            protocol: Protocol::Udp,
            first: port,
            last: port,
        }
    }
}

/// Those of the ports for which `pick` holds, as ranges.
pub fn filter(ports: &[Ports], mut pick: impl FnMut(Protocol, u16) -> bool) -> Vec<Ports> {
    let mut picked: Vec<Ports> = Vec::new();
    for &Ports {
        protocol,
        first,
        last,
    } in ports
    {
        for port in (first..=last).filter(|port| pick(protocol, *port)) {
            match picked.last_mut() {
                Some(range) if range.protocol == protocol && range.last + 1 == port => {
                    range.last = port
                }
                _ => picked.push(Ports {
                    protocol,
                    first: port,
                    last: port,
                }),
            }
        }
    }
    picked
}

/// Warns if an endpoint in `subnet` with the groups `all`, of which mountlink chose `chosen`, admits
/// nobody on a needed port. Rules that a policy hides are noted, and stop nothing.
pub fn check(
    observation: &Observation,
    subnet: &SubnetId,
    all: &Groups,
    chosen: &Groups,
) -> Known<Option<Warning>> {
    match check_rules(observation, subnet, all, chosen) {
        Err(Lack::Unread(_, error))
            if matches!(error.fault, Fault::Denied | Fault::DeniedOrNotFound) =>
        {
            Ok(Some(
                Code::PortsUnchecked.warn(format!("the rules could not be checked: {error}")),
            ))
        }
        result => result,
    }
}

fn check_rules(
    observation: &Observation,
    subnet: &SubnetId,
    all: &Groups,
    chosen: &Groups,
) -> Known<Option<Warning>> {
    let row = observation.storage.kind.row();
    let closed_by = |rules: &[&Rule]| {
        filter(row.least_ports.unwrap_or(row.ports), |protocol, port| {
            !rules
                .iter()
                .any(|rule| rule.opens(Direction::Ingress, protocol, port))
        })
    };
    // On OCI each further list of rules is a call, so the likeliest is tried first.
    let mut own_rules = observation.rules_of(chosen, None)?;
    if !closed_by(&own_rules).is_empty() {
        own_rules = observation.rules_of(chosen, Some(subnet))?;
    }
    let closed_by_own = closed_by(&own_rules);
    if closed_by_own.is_empty() {
        return Ok(None);
    }

    let mut all_rules = observation.rules_of(all, Some(subnet))?;
    // A group that came with the storage, such as the VPC's default, often admits its own members,
    // and no node is one.
    let has_no_nodes =
        |id: &GroupId| all.contains(id) && !chosen.contains(id) && !observation.has_cluster_tag(id);
    all_rules.retain(|rule| !matches!(&rule.peer, Peer::Group(id) if has_no_nodes(id)));

    let (names, closed) = (observation.names_of(chosen), closed_by(&all_rules));
    let mut warning = if closed.is_empty() {
        Code::GroupClosed.warn(format!(
            "{names} does not admit {}, so a mount depends on the storage's other groups: check with `mountlink explain`",
            join(closed_by_own, ", ")
        ))
    } else {
        Code::PortsClosed.warn(format!(
            "no rule admits {} from clients: add one to {names}",
            join(closed, ", ")
        ))
    };
    if observation.storage.kind.cloud() == Cloud::Oci
        && own_rules.iter().any(|rule| rule.ports == NODE_PORTS)
    {
        warning.message.push_str(
            "; releases 5.0.0 to 5.1.4 of the OKE Terraform module open TCP 30000-32767 there by mistake, and 5.1.5 fixes it",
        );
    }
    Ok(Some(warning))
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let protocol = match self.protocol {
            Protocol::Tcp => "TCP",
            Protocol::Udp => "UDP",
            Protocol::All => return f.write_str("all traffic"),
            Protocol::Other(number) => return write!(f, "protocol {number}"),
        };
        write!(f, "{protocol} {}", self.first)?;
        if self.last != self.first {
            write!(f, "-{}", self.last)?;
        }
        Ok(())
    }
}

#[cfg(test)]
mod tests;
