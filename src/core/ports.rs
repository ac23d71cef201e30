//! The ports that each kind of storage needs, and the warning for when no rule admits them.

use std::fmt;

use serde::Serialize;

use super::join;
use super::model::{Groups, Kind, Observation};
use super::outcome::{Code, Warning};
use super::rule::Protocol::{Tcp, Udp};
use super::rule::{Direction, Peer, Protocol, Rule};

/// The Kubernetes node ports, which old releases of the OKE module opened in place of the NFS ports.
const NODE_PORTS: std::ops::RangeInclusive<u16> = 30000..=32767;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Ports {
    pub protocol: Protocol,
    pub first: u16,
    pub last: u16,
}

/// What clients of this kind connect to.
pub fn needed(kind: Kind) -> Vec<Ports> {
    let rows: &[(Protocol, u16, u16)] = match kind {
        Kind::Efs | Kind::S3files => &[(Tcp, 2049, 2049)],
        Kind::FsxLustre => &[(Tcp, 988, 988), (Tcp, 1018, 1023)],
        Kind::FsxFileCache => &[(Tcp, 988, 988), (Tcp, 1021, 1023)],
        Kind::FsxOntap => &[
            (Tcp, 111, 111),
            (Tcp, 635, 635),
            (Tcp, 2049, 2049),
            (Tcp, 4045, 4046),
        ],
        Kind::FsxOpenzfs => &[(Tcp, 111, 111), (Tcp, 2049, 2049), (Tcp, 20001, 20003)],
        Kind::FsxWindows => &[(Tcp, 445, 445)],
        Kind::OciMountTarget => &[
            (Tcp, 111, 111),
            (Tcp, 2048, 2050),
            (Udp, 111, 111),
            (Udp, 2048, 2048),
        ],
        Kind::OciLustre => &[(Tcp, 988, 988)],
        Kind::EksNode | Kind::EksAddon | Kind::GkeCluster => &[],
    };
    rows.iter()
        .map(|&(protocol, first, last)| Ports {
            protocol,
            first,
            last,
        })
        .collect()
}

/// Whether the storage also opens connections to its clients, on the same ports.
pub fn calls_back(kind: Kind) -> bool {
    matches!(kind, Kind::FsxLustre | Kind::FsxFileCache)
}

/// The kind's ports for which `pick` holds, as ranges.
pub fn filter(kind: Kind, mut pick: impl FnMut(Protocol, u16) -> bool) -> Vec<Ports> {
    let mut picked: Vec<Ports> = Vec::new();
    for Ports {
        protocol,
        first,
        last,
    } in needed(kind)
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

fn closed(kind: Kind, rules: &[&Rule]) -> Vec<Ports> {
    filter(kind, |protocol, port| {
        !rules
            .iter()
            .any(|rule| rule.opens(Direction::Ingress, protocol, port))
    })
}

/// Warns if an endpoint with the groups `after`, of which mountlink chose `chosen`, admits nobody on a needed port.
pub fn check(seen: &Observation, after: &Groups, chosen: &Groups) -> Option<Warning> {
    if let Some(cause) = &seen.unread_rules {
        return Some(Code::PortsUnchecked.warn(format!("the rules could not be checked: {cause}")));
    }
    let kind = seen.storage.kind;
    let names = join(chosen.iter().map(|id| seen.name_of(id)), ", ");
    let own: Vec<&Rule> = seen.rules_of(chosen).collect();
    // A group that came with the storage, such as the VPC's default, often admits its own members, and no node is one.
    let has_nodes = |id| chosen.contains(id) || seen.is_a_clusters(id);
    let all: Vec<&Rule> = seen
        .rules_of(after)
        .filter(
            |rule| !matches!(&rule.peer, Peer::Group(id) if after.contains(id) && !has_nodes(id)),
        )
        .collect();
    let (code, mut message) = match (closed(kind, &all), closed(kind, &own)) {
        (_, by_chosen) if by_chosen.is_empty() => return None,
        (by_all, by_chosen) if by_all.is_empty() => (
            Code::GroupClosed,
            format!(
                "{names} does not admit {}, so a mount depends on the storage's other groups: check with `mountlink explain`",
                join(by_chosen, ", ")
            ),
        ),
        (by_all, _) => (
            Code::PortsClosed,
            format!(
                "no rule admits {} from clients: add one to {names}",
                join(by_all, ", ")
            ),
        ),
    };
    if kind == Kind::OciMountTarget && own.iter().any(|rule| rule.ports == NODE_PORTS) {
        message.push_str(
            "; releases 5.0.0 to 5.1.4 of the OKE Terraform module open TCP 30000-32767 there by mistake, and 5.1.5 fixes it",
        );
    }
    Some(code.warn(message))
}

impl fmt::Display for Ports {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{} {}",
            if self.protocol == Udp { "UDP" } else { "TCP" },
            self.first
        )?;
        if self.last == self.first {
            Ok(())
        } else {
            write!(f, "-{}", self.last)
        }
    }
}
