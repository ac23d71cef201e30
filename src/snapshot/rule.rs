//! Firewall rules as a world file writes them.

use std::collections::BTreeSet;
use std::fmt::Display;
use std::ops::RangeInclusive;

use crate::core::rule::{ALL_PORTS, Direction, Protocol, Rule};

/// Those of one direction, sorted, since the clouds give them in no set order.
pub fn texts(rules: &[Rule], direction: Direction) -> BTreeSet<String> {
    let write = |rule: &Rule| {
        let mut text = text(rule.protocol, &rule.ports, &rule.peer);
        if rule.source_ports != ALL_PORTS {
            text.push_str(&format!(" from {}", ports(&rule.source_ports)));
        }
        if rule.stateless {
            text.push_str(" stateless");
        }
        text
    };
    let own = rules.iter().filter(|rule| rule.direction == direction);
    own.map(write).collect()
}

pub fn text(protocol: Protocol, range: &RangeInclusive<u16>, peer: impl Display) -> String {
    match protocol {
        Protocol::Tcp => format!("tcp {} {peer}", ports(range)),
        Protocol::Udp => format!("udp {} {peer}", ports(range)),
        Protocol::All => format!("all {peer}"),
        Protocol::Other(1) => format!("icmp {peer}"),
        Protocol::Other(58) => format!("icmpv6 {peer}"),
        Protocol::Other(number) => format!("{number} {peer}"),
    }
}

fn ports(range: &RangeInclusive<u16>) -> String {
    match (range.start(), range.end()) {
        (first, last) if first == last => first.to_string(),
        (first, last) => format!("{first}-{last}"),
    }
}
