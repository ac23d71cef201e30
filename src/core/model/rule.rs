//! A firewall rule, from an AWS security group, an OCI network security group or an OCI security list.

use std::fmt;
use std::ops::RangeInclusive;

use ipnet::IpNet;
use serde::Serialize;

use super::ids::{GroupId, PrefixListId, SecurityListId};
use crate::core::catalog::ports::Protocol;

pub const ALL_PORTS: RangeInclusive<u16> = 0..=u16::MAX;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Direction {
    Ingress,
    Egress,
}

impl Direction {
    pub fn reverse(self) -> Self {
        match self {
            Self::Ingress => Self::Egress,
            Self::Egress => Self::Ingress,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Peer {
    Group(GroupId),
    Range(IpNet),
    PrefixList(PrefixListId),
}

impl Peer {
    pub fn range(&self) -> Option<IpNet> {
        match self {
            Self::Range(range) => Some(*range),
            Self::Group(_) | Self::PrefixList(_) => None,
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rule {
    pub direction: Direction,
    pub protocol: Protocol,
    pub ports: RangeInclusive<u16>,
    pub source_ports: RangeInclusive<u16>,
    pub peer: Peer,
    pub stateless: bool,
}

/// What holds firewall rules.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum RuleSet {
    Group(GroupId),
    SecurityList(SecurityListId),
}

impl Rule {
    /// Whether the rule is about traffic in this direction and protocol, from and to anybody.
    pub fn carries(&self, direction: Direction, protocol: Protocol) -> bool {
        self.direction == direction && (self.protocol == Protocol::All || self.protocol == protocol)
    }

    /// Whether the rule is about connections to this port.
    pub fn opens(&self, direction: Direction, protocol: Protocol, port: u16) -> bool {
        self.carries(direction, protocol) && self.ports.contains(&port)
    }
}

impl fmt::Display for Peer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Group(id) => id.fmt(f),
            Self::Range(range) => range.fmt(f),
            Self::PrefixList(id) => id.fmt(f),
        }
    }
}
