//! Whether nodes can reach storage, as far as firewall rules decide it. What the rules leave open is `unknown`.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde::Serialize;

use crate::core::ids::Groups;
use crate::core::kinds::Kind;
use crate::core::ports::{self, Ports};
use crate::core::rule::{ALL_PORTS, Direction, Peer, Protocol, Rule};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Verdict {
    No,
    Unknown,
    Yes,
}

/// One end of a connection.
#[derive(Clone, Debug)]
pub struct Party {
    pub groups: Groups,
    /// Its address, or the subnet in which its address lies.
    pub address: Option<IpNet>,
    pub rules: Vec<Rule>,
    /// Whether `rules` lacks those of a group that could not be read.
    pub partial: bool,
    /// Whether it stands for clients that may exist, so that its gaps are worth showing but settle no verdict.
    pub supposed: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Side {
    Storage,
    Nodes,
}

/// A rule that one side lacks, or cannot be shown to have.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct Gap {
    pub verdict: Verdict,
    pub side: Side,
    pub direction: Direction,
    pub ports: Ports,
    /// Whether the rule is for the replies to a stateless rule, so that `ports` are its source ports.
    pub replies: bool,
    pub storage_groups: Groups,
    pub node_groups: Groups,
    /// Whom the side's rules do allow on these ports.
    pub allowed: BTreeSet<String>,
}

/// Every gap between any node and any endpoint. Nodes with the same groups and the same gap give one entry.
pub fn gaps(kind: Kind, nodes: &[Party], endpoints: &[Party]) -> BTreeSet<Gap> {
    let mut legs = vec![
        (Side::Storage, Direction::Ingress),
        (Side::Nodes, Direction::Egress),
    ];
    if kind.row().calls_back {
        legs.extend([
            (Side::Nodes, Direction::Ingress),
            (Side::Storage, Direction::Egress),
        ]);
    }
    let mut gaps = BTreeSet::new();
    for (node, endpoint) in nodes
        .iter()
        .flat_map(|node| endpoints.iter().map(move |endpoint| (node, endpoint)))
    {
        for &(side, direction) in &legs {
            let (own, other) = if side == Side::Storage {
                (endpoint, node)
            } else {
                (node, endpoint)
            };
            for (verdict, replies) in [
                (Verdict::No, false),
                (Verdict::No, true),
                (Verdict::Unknown, false),
                (Verdict::Unknown, true),
            ] {
                let lacking = ports::filter(kind.row().ports, |protocol, port| {
                    passes(own, other, direction, protocol, port) == (verdict, replies)
                });
                gaps.extend(lacking.into_iter().map(|ports| {
                    let on_ports = own.rules.iter().filter(|rule| {
                        !replies && rule.opens(direction, ports.protocol, ports.first)
                    });
                    Gap {
                        verdict,
                        side,
                        direction: if replies {
                            direction.reverse()
                        } else {
                            direction
                        },
                        ports,
                        replies,
                        storage_groups: endpoint.groups.clone(),
                        node_groups: node.groups.clone(),
                        allowed: on_ports.map(|rule| rule.peer.to_string()).collect(),
                    }
                }));
            }
        }
    }
    gaps
}

/// Whether `own`'s rules let a connection to `port` through, and whether it is the replies that they stop.
fn passes(
    own: &Party,
    other: &Party,
    direction: Direction,
    protocol: Protocol,
    port: u16,
) -> (Verdict, bool) {
    let floor = if own.partial {
        Verdict::Unknown
    } else {
        Verdict::No
    };
    // A client may pick any source port, so a rule that limits them settles nothing.
    let judge = |rule: &Rule, client_ports| {
        names(&rule.peer, other).min(if client_ports == ALL_PORTS {
            Verdict::Yes
        } else {
            Verdict::Unknown
        })
    };
    let best = |stateless: bool| {
        let rules = own
            .rules
            .iter()
            .filter(|rule| rule.stateless == stateless && rule.opens(direction, protocol, port));
        rules
            .map(|rule| judge(rule, rule.source_ports.clone()))
            .max()
            .unwrap_or(Verdict::No)
    };
    let (stateful, stateless) = (best(false).max(floor), best(true));
    if stateless == Verdict::No {
        return (stateful, false);
    }
    // Where a stateless rule matches, OCI does not track the connection, so the replies need a rule of their own.
    let back = own.rules.iter().filter(|rule| {
        rule.carries(direction.reverse(), protocol) && rule.source_ports.contains(&port)
    });
    match (
        stateless,
        back.map(|rule| judge(rule, rule.ports.clone()))
            .max()
            .unwrap_or(Verdict::No)
            .max(floor),
    ) {
        (_, Verdict::Yes) => (stateless.max(stateful), false),
        (Verdict::Yes, replies) => (replies, true),
        _ => (Verdict::Unknown, true),
    }
}

fn names(peer: &Peer, party: &Party) -> Verdict {
    match (peer, party.address) {
        (Peer::Group(id), _) if party.groups.contains(id) => Verdict::Yes,
        (Peer::Group(_), _) => Verdict::No,
        (Peer::Range(range), Some(address)) if range.contains(&address) => Verdict::Yes,
        (Peer::Range(range), Some(address)) if !address.contains(range) => Verdict::No,
        (Peer::Range(IpNet::V4(range)), None) if range.prefix_len() == 0 => Verdict::Yes,
        _ => Verdict::Unknown,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn rule(direction: Direction, peer: Peer) -> Rule {
        Rule {
            direction,
            protocol: Protocol::All,
            ports: ALL_PORTS,
            source_ports: ALL_PORTS,
            peer,
            stateless: false,
        }
    }

    fn range(text: &str) -> Peer {
        Peer::Range(text.parse().unwrap())
    }

    fn gaps_with(storage_rules: Vec<Rule>) -> Vec<(Verdict, Direction, bool)> {
        let party = |name: &str, address: &str, rules| Party {
            supposed: false,
            groups: [name.into()].into(),
            address: address.parse().ok(),
            rules,
            partial: false,
        };
        let node = party(
            "nodes",
            "10.0.1.0/24",
            vec![rule(Direction::Egress, range("0.0.0.0/0"))],
        );
        let gaps = gaps(
            crate::core::example::NFS,
            &[node],
            &[party("nfs", "10.0.9.5/32", storage_rules)],
        );
        gaps.into_iter()
            .map(|gap| (gap.verdict, gap.direction, gap.replies))
            .collect()
    }

    #[test]
    fn a_source_that_may_or_may_not_cover_the_nodes_is_unknown() {
        let from = |peer| gaps_with(vec![rule(Direction::Ingress, peer)]);
        assert_eq!(from(Peer::Group("nodes".into())), []);
        assert_eq!(from(range("10.0.0.0/16")), []);
        for no in [
            range("10.1.0.0/16"),
            range("::/0"),
            Peer::Group("other".into()),
        ] {
            assert_eq!(from(no), [(Verdict::No, Direction::Ingress, false)]);
        }
        for unknown in [range("10.0.1.0/25"), Peer::Opaque("pl-1".into())] {
            assert_eq!(
                from(unknown),
                [(Verdict::Unknown, Direction::Ingress, false)]
            );
        }
    }

    #[test]
    fn a_stateless_rule_needs_one_for_replies_even_beside_a_stateful_one() {
        let stateful = rule(Direction::Ingress, range("10.0.0.0/16"));
        let stateless = Rule {
            stateless: true,
            ..stateful.clone()
        };
        assert_eq!(
            gaps_with(vec![stateful, stateless.clone()]),
            [(Verdict::No, Direction::Egress, true)]
        );
        let replies = Rule {
            direction: Direction::Egress,
            source_ports: 2049..=2049,
            ..stateless.clone()
        };
        assert_eq!(gaps_with(vec![stateless, replies]), []);
    }
}
