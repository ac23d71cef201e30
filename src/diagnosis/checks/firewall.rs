//! Whether the firewall rules of one end let a connection through.

use std::collections::BTreeSet;
use std::ops::RangeInclusive;

use super::route::Link;
use crate::core::catalog::mounting::Naming;
use crate::core::catalog::ports::Protocol;
use crate::core::model::inventory::{Evidence, all, attempt, both};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::Verdict;
use crate::diagnosis::mount::Side;
use crate::diagnosis::network_path::PathEnd;

/// The rules of one end's groups, and of its subnet's security lists.
pub struct Firewall<'a> {
    pub end: &'a PathEnd<'a>,
    /// With each prefix list that could be read replaced by its ranges.
    pub rules: Vec<Rule>,
    /// Why some rules are missing from `rules`.
    pub unread: BTreeSet<String>,
    /// Why a prefix list is still among them.
    pub unread_lists: BTreeSet<String>,
}

/// One port of a connection, as one end sees it.
pub struct Traffic<'a> {
    pub direction: Direction,
    pub protocol: Protocol,
    pub port: u16,
    pub source_ports: &'a RangeInclusive<u16>,
    pub other: &'a PathEnd<'a>,
    /// Whether a rule that names a group of the other end applies.
    pub references: Verdict,
}

/// How far some traffic gets.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct RuleVerdict {
    pub verdict: Verdict,
    /// Whether it is the replies to a stateless rule that are stopped.
    pub replies: bool,
}

impl<'a> Firewall<'a> {
    /// Only the prefix lists of rules for which `matters` holds are read.
    pub fn of(
        context: &CheckContext,
        end: &'a PathEnd<'a>,
        matters: impl Fn(&Rule) -> bool,
    ) -> Evidence<Self> {
        let mut firewall = Self {
            end,
            rules: Vec::new(),
            unread: BTreeSet::new(),
            unread_lists: BTreeSet::new(),
        };
        if end.host.is_unseen {
            return Ok(firewall);
        }
        let (network, groups) = (context.network_of(end.host), &end.host.groups);
        // Only messages need these, for the names of groups that are in another compartment.
        let unnamed = groups.iter().filter(|id| context.group(id).is_none());
        let naming = all(unnamed.map(|id| attempt(context.inventory.group_in(&network, id))));
        let (effective, _) = both(
            context
                .inventory
                .effective_rules(&network, groups, Some(&end.host.subnet)),
            naming,
        )?;

        let unseen = effective
            .unseen
            .iter()
            .map(|id| format!("{id} cannot be seen from this account"));
        let unread = effective.unread.into_iter().map(|(_, error)| error.message);
        firewall.unread.extend(unseen.chain(unread));
        all(effective
            .rules
            .into_iter()
            .map(|rule| firewall.add(context, rule, matters(rule))))?;
        Ok(firewall)
    }

    fn add(&mut self, context: &CheckContext, rule: &Rule, matters: bool) -> Evidence<()> {
        if let (Peer::PrefixList(id), true) = (&rule.peer, matters) {
            match attempt(
                context
                    .inventory
                    .prefix_list(&context.location_of(self.end.host).locate(id)),
            )? {
                Ok(ranges) => {
                    self.rules.extend(ranges.iter().map(|range| Rule {
                        peer: Peer::Range(*range),
                        ..rule.clone()
                    }));
                    return Ok(());
                }
                Err(error) => drop(self.unread_lists.insert(error.message)),
            }
        }
        self.rules.push(rule.clone());
        Ok(())
    }

    /// The least that a verdict can be, since the rules that were not read might allow anything.
    fn floor(&self) -> Verdict {
        if self.unread.is_empty() {
            Verdict::No
        } else {
            Verdict::Unknown
        }
    }

    pub fn passes(&self, traffic: &Traffic) -> RuleVerdict {
        let &Traffic {
            direction,
            protocol,
            port,
            ..
        } = traffic;
        let judge = |rule: &Rule, client_ports| {
            names(&rule.peer, traffic).min(spans(client_ports, traffic.source_ports))
        };
        let best = |stateless: bool| {
            let rules = self.rules.iter().filter(|rule| {
                rule.stateless == stateless && rule.opens(direction, protocol, port)
            });
            Verdict::any(rules.map(|rule| judge(rule, rule.source_ports.clone())))
        };
        let (stateful, stateless) = (best(false).max(self.floor()), best(true));
        // Where a stateless rule matches, OCI does not track the connection, so the replies need a rule of their own.
        let back = self.rules.iter().filter(|rule| {
            rule.carries(direction.reverse(), protocol) && rule.source_ports.contains(&port)
        });
        let back =
            || Verdict::any(back.map(|rule| judge(rule, rule.ports.clone()))).max(self.floor());
        let (verdict, replies) = match stateless {
            Verdict::No => (stateful, false),
            Verdict::Yes | Verdict::Unknown => match (stateless, back()) {
                (_, Verdict::Yes) => (stateless.max(stateful), false),
                (Verdict::Yes, back) => (back, true),
                _ => (Verdict::Unknown, true),
            },
        };
        RuleVerdict { verdict, replies }
    }

    /// Whether a rule for all traffic names a group of the other end. No range will do for a fabric adapter.
    pub fn passes_all_by_group(&self, direction: Direction, other: &PathEnd) -> Verdict {
        let fits = |rule: &Rule| {
            (rule.direction, rule.protocol) == (direction, Protocol::All)
                && matches!(&rule.peer, Peer::Group(id) if other.host.groups.contains(id))
        };
        Verdict::of(self.rules.iter().any(fits)).max(self.floor())
    }

    /// Whether its rules can name a group of `other`; and if that is not plain, why.
    pub fn references(
        &self,
        context: &CheckContext,
        link: Link,
        direction: Direction,
        other: &PathEnd,
    ) -> (Verdict, &'static str) {
        let is_open = |rule: &Rule| {
            rule.carries(Direction::Egress, Protocol::All)
                && matches!(rule.peer, Peer::Range(range) if range.prefix_len() == 0)
        };
        let needs_egress =
            self.end.side == Side::Storage && context.mounting.naming == Naming::ByZone;
        match (link, direction) {
            (Link::Transit(Some(obstacle)), _) => (Verdict::No, obstacle),
            (Link::Transit(None), Direction::Egress) => (
                Verdict::No,
                "only inbound rules can name a group across a transit gateway",
            ),
            (Link::Transit(None), Direction::Ingress)
                if needs_egress && !self.rules.iter().any(is_open) =>
            {
                (
                    Verdict::No,
                    "across a transit gateway that works only if the mount target's groups allow all egress",
                )
            }
            (Link::Hidden, _) => (
                Verdict::Unknown,
                "that fails through a firewall or another box, and the way cannot be followed",
            ),
            (Link::Direct | Link::Missing, Direction::Egress) if other.is_floating => (
                Verdict::Unknown,
                "a floating address may not count as a member of the storage's groups",
            ),
            (Link::Direct | Link::Missing, _) | (Link::Transit(None), Direction::Ingress) => {
                (Verdict::Yes, "")
            }
        }
    }
}

fn names(peer: &Peer, traffic: &Traffic) -> Verdict {
    match peer {
        Peer::Group(id) if traffic.other.host.groups.contains(id) => traffic.references,
        Peer::Group(_) => Verdict::No,
        Peer::Range(range) => Verdict::covers(range, &traffic.other.address),
        Peer::PrefixList(_) => Verdict::Unknown,
    }
}

/// Whether a rule's ports hold a port that may be any of `possible`.
fn spans(allowed: RangeInclusive<u16>, possible: &RangeInclusive<u16>) -> Verdict {
    if allowed.contains(possible.start()) && allowed.contains(possible.end()) {
        Verdict::Yes
    } else if allowed.start() > possible.end() || allowed.end() < possible.start() {
        Verdict::No
    } else {
        Verdict::Unknown
    }
}
