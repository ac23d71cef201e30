//! The check `security_group`: do the groups, and on OCI the security lists, admit the mount at both ends?

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::causes::firewall::{MissingRule, RuleRemark};
use super::causes::{Caveat, GroupCause};
use super::finding::{Check, Finding, Verdict};
use super::fix::Fix;
use super::mount::{Flow, Side};
use super::route::Link;
use super::rule_fix;
use super::rules::{Firewall, Passing, Traffic};
use super::scene::Scene;
use super::way::{End, Way};
use crate::core::ids::Groups;
use crate::core::inventory::{Known, all, both};
use crate::core::join;
use crate::core::ports::{self, Ports};
use crate::core::rule::{ALL_PORTS, Direction, Peer, Rule};

const CHECK: Check = Check::SecurityGroup;

/// A rule that one side lacks, or cannot be shown to have. Its JSON form is a contract with users.
#[derive(Clone, Debug, PartialEq, Serialize)]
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
    #[serde(skip)]
    pub fix: Option<Fix>,
}

/// One end's part in connections with another end. Both are the storage where its servers call each other.
pub struct Border<'a> {
    pub way: &'a Way<'a>,
    pub own: &'a Firewall<'a>,
    pub other: &'a End<'a>,
    pub direction: Direction,
    /// Whether a rule here can name the other end's group, and if not, why.
    pub references: (Verdict, &'static str),
}

pub fn check(scene: &Scene, way: &Way, link: Link) -> Known<Vec<Finding>> {
    let flows = scene.mount.flows();
    let advised = scene.mounting.advised_port;
    let ports = Vec::from_iter(
        flows
            .iter()
            .map(|flow| flow.ports)
            .chain(advised.map(|it| it.0)),
    );
    let matters = |rule: &Rule| {
        ports.iter().any(|it| {
            (it.first..=it.last).any(|port| rule.opens(rule.direction, it.protocol, port))
        })
    };
    let (storage, nodes) = both(
        Firewall::of(scene, &way.storage, matters),
        Firewall::of(scene, &way.nodes, matters),
    )?;
    let border = |own, other, direction, link| Border {
        way,
        own,
        other,
        direction,
        references: Firewall::references(own, scene, link, direction, other),
    };

    let has_efa = scene.storage.serving.has_efa;
    let mut borders = Vec::new();
    for direction in [Direction::Ingress, Direction::Egress] {
        borders.push(border(&storage, &way.nodes, direction, link));
        borders.push(border(&nodes, &way.storage, direction.reverse(), link));
        if has_efa || scene.mounting.needs_calls_back {
            borders.push(border(&storage, &way.storage, direction, Link::Direct));
        }
    }
    let mut findings = Vec::new();
    for border in &borders {
        let lacks = if has_efa {
            lacks_for_efa(border)
        } else {
            lacks(border, &flows)
        };
        for ((passing, is_required), ports) in lacks {
            findings.push(describe(scene, border, passing, is_required, &ports));
        }
    }
    let mut findings = all(findings)?;

    if has_efa {
        findings = as_one_for_efa(findings);
    }

    let mut passed = CHECK.yes(format!(
        "the rules of both ends let {} through",
        if has_efa {
            Ports::ALL.to_string()
        } else {
            join(
                flows
                    .iter()
                    .filter(|it| it.opener == Side::Nodes)
                    .map(|it| it.ports),
                ", ",
            )
        }
    ));
    passed.advice = advised.and_then(|(ports, why)| advise(&borders, ports, why));
    let among_servers = border(&storage, &way.storage, Direction::Ingress, Link::Direct);
    if !has_efa
        && !scene.mounting.needs_calls_back
        && lacks(&among_servers, &flows)
            .keys()
            .any(|(it, _)| it.verdict == Verdict::No)
    {
        passed.advice = Some("no rule on the storage admits its ports from its own servers; AWS asks for that, and checks it when the storage is created".to_owned());
    }
    findings.push(passed);
    Ok(findings)
}

/// The ports that do not pass, by how they fail and by whether a mount is known to need them.
type Lacks = BTreeMap<(Passing, bool), Vec<Ports>>;

fn lacks(border: &Border, flows: &[Flow]) -> Lacks {
    let opener = match border.direction {
        Direction::Egress => border.own.end.side,
        Direction::Ingress => border.other.side,
    };
    let mut lacks = Lacks::new();
    for flow in flows.iter().filter(|flow| flow.opener == opener) {
        let passing = |port| {
            border.own.passes(&Traffic {
                direction: border.direction,
                protocol: flow.ports.protocol,
                port,
                source_ports: &flow.source_ports,
                other: border.other,
                references: border.references.0,
            })
        };
        let ways_to_fail: BTreeSet<Passing> =
            (flow.ports.first..=flow.ports.last).map(passing).collect();
        for failure in ways_to_fail
            .into_iter()
            .filter(|it| it.verdict != Verdict::Yes)
        {
            let ports = ports::filter(&[flow.ports], |_, port| passing(port) == failure);
            lacks
                .entry((failure, flow.is_required))
                .or_default()
                .extend(ports);
        }
    }
    lacks
}

fn lacks_for_efa(border: &Border) -> Lacks {
    let verdict = border
        .own
        .passes_all_by_group(border.direction, border.other);
    let failure = (
        Passing {
            verdict,
            replies: false,
        },
        true,
    );
    Lacks::from_iter((verdict != Verdict::Yes).then(|| (failure, vec![Ports::ALL])))
}

/// The six rules that EFA needs are one cause.
fn as_one_for_efa(findings: Vec<Finding>) -> Vec<Finding> {
    let Some(worst) = findings.iter().min_by_key(|finding| finding.verdict) else {
        return findings;
    };
    let mut whole = CHECK.says(
        worst.verdict,
        GroupCause::Efa {
            missing: findings.len(),
            example: worst.message(),
        },
    );
    whole.absorb(worst.clone());
    findings
        .into_iter()
        .for_each(|finding| whole.absorb(finding));
    vec![whole]
}

fn advise(borders: &[Border], ports: Ports, why: &str) -> Option<String> {
    let flow = [Flow {
        opener: Side::Nodes,
        ports,
        source_ports: ALL_PORTS,
        is_required: true,
        is_only_for_groups: true,
    }];
    let is_closed = |border: &&Border| {
        lacks(border, &flow)
            .keys()
            .any(|(passing, _)| passing.verdict == Verdict::No)
    };
    let side = borders.iter().find(is_closed)?.own.end.side;
    Some(format!(
        "no rule on {side} passes {ports} between the nodes and the storage: {why}"
    ))
}

fn describe(
    scene: &Scene,
    border: &Border,
    passing: Passing,
    is_required: bool,
    ports: &[Ports],
) -> Known<Finding> {
    let verdict = if is_required {
        passing.verdict
    } else {
        Verdict::Unknown
    };
    let direction = if passing.replies {
        border.direction.reverse()
    } else {
        border.direction
    };
    let own = border.own.end;
    let allowed = |ports: &Ports| {
        let opens =
            |rule: &&Rule| !passing.replies && rule.opens(direction, ports.protocol, ports.first);
        BTreeSet::from_iter(border.own.rules.iter().filter(opens).map(|rule| &rule.peer))
    };
    let (storage, nodes) = if own.side == Side::Storage {
        (own, border.other)
    } else {
        (border.other, own)
    };

    let mut gaps = Vec::new();
    for ports in ports {
        // Where a rule may be there already, another is proposed only if it is this link that leaves the doubt.
        let is_wanted = passing.verdict == Verdict::No
            || border.own.unread.is_empty() && border.own.unread_lists.is_empty();
        let fix = rule_fix::propose(scene, border, direction, *ports, passing.replies)?;
        gaps.push(Gap {
            verdict,
            side: own.side,
            direction,
            ports: *ports,
            replies: passing.replies,
            storage_groups: storage.host.groups.clone(),
            node_groups: nodes.host.groups.clone(),
            allowed: allowed(ports).iter().map(ToString::to_string).collect(),
            fix: fix.filter(|_| is_wanted),
        });
    }

    let rule = MissingRule {
        side: own.side,
        groups: scene.names_of(&own.host.groups),
        security_lists: scene
            .inventory
            .security_lists(scene.location, &own.host.subnet)?
            .to_vec(),
        direction,
        ports: ports.to_vec(),
        replies: passing.replies,
        peer: (border.other.side != own.side)
            .then(|| (border.other.side, scene.names_of(&border.other.host.groups))),
        remarks: remarks(
            scene,
            border,
            &ports.iter().flat_map(allowed).collect(),
            passing.verdict,
        ),
    };
    let cause = match (own.side, direction) {
        _ if passing.verdict != Verdict::No => GroupCause::Unclear { rule },
        _ if passing.replies => GroupCause::StatelessReplies { rule },
        (Side::Storage, Direction::Ingress) => GroupCause::StorageIngress { rule },
        (Side::Storage, Direction::Egress) => GroupCause::StorageEgress { rule },
        (Side::Nodes, Direction::Ingress) => GroupCause::NodeIngress { rule },
        (Side::Nodes, Direction::Egress) => GroupCause::NodeEgress { rule },
    };
    let mut finding = CHECK
        .says(verdict, cause)
        .fixed_by(gaps.iter().filter_map(|gap| gap.fix.clone()));
    if !is_required {
        finding = finding.with_caveat(Caveat::OptionalDirection);
    }
    finding.gaps = gaps;
    Ok(finding)
}

fn remarks(
    scene: &Scene,
    border: &Border,
    allowed: &BTreeSet<&Peer>,
    verdict: Verdict,
) -> Vec<RuleRemark> {
    let names_other =
        |peer: &&Peer| matches!(peer, Peer::Group(id) if border.other.host.groups.contains(id));
    let mut remarks = Vec::new();
    if border.other.is_floating {
        remarks.extend(
            scene
                .storage
                .serving
                .floating
                .iter()
                .map(|floating| RuleRemark::FloatingAddress(floating.ranges.clone())),
        );
    }
    if border.references.0 != Verdict::Yes && allowed.iter().any(names_other) {
        remarks.push(RuleRemark::ReferenceFails(border.references.1));
    } else if !allowed.is_empty() && !scene.storage.serving.has_efa {
        let name = |peer: &&Peer| match peer {
            Peer::Group(id) => scene.name_of(id),
            Peer::Range(_) | Peer::PrefixList(_) => peer.to_string(),
        };
        remarks.push(RuleRemark::OnlyFor(allowed.iter().map(name).collect()));
    }
    if verdict == Verdict::Unknown {
        remarks.extend(
            border
                .own
                .unread
                .union(&border.own.unread_lists)
                .cloned()
                .map(RuleRemark::Unread),
        );
    }
    remarks
}
