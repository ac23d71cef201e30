//! A firewall rule as a world file writes it: `tcp 2049 sg-nodes`, `all 0.0.0.0/0`, `udp 111 10.0.0.0/16 stateless`.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};

use crate::core::catalog::ports::Protocol;
use crate::core::join;
use crate::core::model::rule::{self as model, ALL_PORTS, Direction};

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct Rule {
    text: String,
    /// `tcp`, `udp`, `all`, `icmp`, `icmpv6` or a number.
    pub protocol: String,
    pub ports: Option<(u16, u16)>,
    pub source_ports: Option<(u16, u16)>,
    pub peer: String,
    pub stateless: bool,
}

impl Rule {
    /// The rules of one direction as a world has them: sorted, since the clouds give them in no set order.
    pub fn all_of(rules: &[model::Rule], direction: Direction) -> Vec<Self> {
        let own = rules.iter().filter(|rule| rule.direction == direction);
        Vec::from_iter(BTreeSet::from_iter(own.map(Self::of)))
    }

    pub fn of(rule: &model::Rule) -> Self {
        let (protocol, has_ports) = match rule.protocol {
            Protocol::Tcp => ("tcp".to_owned(), true),
            Protocol::Udp => ("udp".to_owned(), true),
            Protocol::All => ("all".to_owned(), false),
            Protocol::Other(1) => ("icmp".to_owned(), false),
            Protocol::Other(58) => ("icmpv6".to_owned(), false),
            Protocol::Other(number) => (number.to_string(), false),
        };
        let ports = has_ports.then(|| rule.ports.clone().into_inner());
        let source_ports =
            (rule.source_ports != ALL_PORTS).then(|| rule.source_ports.clone().into_inner());
        let span = |(first, last): (u16, u16)| {
            if first == last {
                first.to_string()
            } else {
                format!("{first}-{last}")
            }
        };
        let peer = rule.peer.to_string();
        let words = [
            Some(protocol.clone()),
            ports.map(span),
            Some(peer.clone()),
            source_ports.map(|ports| format!("from {}", span(ports))),
            rule.stateless.then(|| "stateless".to_owned()),
        ];
        Self {
            text: join(words.iter().flatten(), " "),
            protocol,
            ports,
            source_ports,
            peer,
            stateless: rule.stateless,
        }
    }

    /// The protocol's number, or `None` for all.
    pub fn number(&self) -> Option<&str> {
        match self.protocol.as_str() {
            "all" => None,
            "tcp" => Some("6"),
            "udp" => Some("17"),
            "icmp" => Some("1"),
            "icmpv6" => Some("58"),
            number => Some(number),
        }
    }

    fn parse(text: &str) -> Option<Self> {
        let (flags, words): (Vec<&str>, Vec<&str>) = text
            .split_whitespace()
            .partition(|word| ["stateless", "replies"].contains(word));
        let (protocol, mut ports, mut source_ports, peer) = match words[..] {
            [protocol @ ("all" | "icmp" | "icmpv6"), peer] => (protocol, None, None, peer),
            [number, peer] if number.parse::<u8>().is_ok() => (number, None, None, peer),
            [protocol @ ("tcp" | "udp"), ports, peer] => {
                (protocol, Some(range(ports)?), None, peer)
            }
            [protocol @ ("tcp" | "udp"), ports, peer, "from", sources] => {
                (protocol, Some(range(ports)?), Some(range(sources)?), peer)
            }
            _ => return None,
        };
        if flags.contains(&"replies") {
            std::mem::swap(&mut ports, &mut source_ports);
        }
        let is_id = ["sg-", "pl-", "ocid1."]
            .iter()
            .any(|prefix| peer.starts_with(prefix));
        (is_id || peer.parse::<ipnet::IpNet>().is_ok()).then(|| Self {
            text: text.to_owned(),
            protocol: protocol.to_owned(),
            ports,
            source_ports,
            peer: peer.to_owned(),
            stateless: flags.contains(&"stateless"),
        })
    }
}

fn range(ports: &str) -> Option<(u16, u16)> {
    let (first, last) = ports.split_once('-').unwrap_or((ports, ports));
    Some((first.parse().ok()?, last.parse().ok()?)).filter(|(first, last)| first <= last)
}

impl TryFrom<String> for Rule {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        Self::parse(&text).ok_or_else(|| {
            format!(
                "{text:?} is not a rule such as \"tcp 2048-2050 10.0.0.0/16\" or \"all sg-nodes\""
            )
        })
    }
}

impl From<Rule> for String {
    fn from(rule: Rule) -> Self {
        rule.text
    }
}

/// The egress of a new AWS group, and of a subnet's default security list.
pub fn anywhere() -> Vec<Rule> {
    Rule::try_from("all 0.0.0.0/0".to_owned())
        .into_iter()
        .collect()
}
