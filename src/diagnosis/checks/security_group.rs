//! The check `security_group`: do the groups, and on OCI the security lists, admit the mount at both ends?

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;

use super::firewall::{Firewall, RuleVerdict, Traffic};
use super::route::Link;
use crate::core::catalog::ports::{self, Ports};
use crate::core::join;
use crate::core::model::ids::Groups;
use crate::core::model::inventory::{Evidence, all, both};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::diagnosis::causes::firewall::{MissingRule, RuleRemark};
use crate::diagnosis::causes::{Caveat, GroupCause};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::{Fix, rule_fix};
use crate::diagnosis::mount::{Flow, Side};
use crate::diagnosis::network_path::{NetworkPath, PathEnd, plain_address};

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
pub struct FirewallSide<'a> {
    pub path: &'a NetworkPath<'a>,
    pub own: &'a Firewall<'a>,
    pub other: &'a PathEnd<'a>,
    pub direction: Direction,
    pub link: Link,
    /// Whether a rule here can name the other end's group, and if not, why.
    pub references: (Verdict, &'static str),
}

pub fn check(context: &CheckContext, path: &NetworkPath, link: Link) -> Evidence<Vec<Finding>> {
    let flows = context.mount.flows();
    let (advised, purpose) = context.mount.advised_flows().unwrap_or_default();
    let ports = Vec::from_iter(flows.iter().chain(&advised).map(|flow| flow.ports));
    let matters = |rule: &Rule| {
        ports.iter().any(|ports| {
            (ports.first..=ports.last).any(|port| rule.opens(rule.direction, ports.protocol, port))
        })
    };
    let (storage, nodes) = both(
        Firewall::of(context, &path.storage, matters),
        Firewall::of(context, &path.nodes, matters),
    )?;
    let firewall_side = |own, other, direction, link| FirewallSide {
        path,
        own,
        other,
        direction,
        link,
        references: Firewall::references(own, context, link, direction, other),
    };

    let has_efa = context.storage.serving.has_efa;
    let mut firewall_sides = Vec::new();
    for direction in [Direction::Ingress, Direction::Egress] {
        firewall_sides.push(firewall_side(&storage, &path.nodes, direction, link));
        firewall_sides.push(firewall_side(
            &nodes,
            &path.storage,
            direction.reverse(),
            link,
        ));
        if has_efa || context.mounting.needs_calls_back {
            firewall_sides.push(firewall_side(
                &storage,
                &path.storage,
                direction,
                Link::Direct,
            ));
        }
    }
    firewall_sides.retain(|firewall_side| !firewall_side.own.end.host.is_unseen);
    let mut findings = Vec::new();
    for firewall_side in &firewall_sides {
        let lacks = if has_efa {
            lacks_for_efa(firewall_side)
        } else {
            lacks(firewall_side, &flows)
        };
        for ((rule_verdict, is_required), ports) in lacks {
            findings.push(describe(
                context,
                firewall_side,
                rule_verdict,
                is_required,
                &ports,
            ));
        }
    }
    let mut findings = all(findings)?;

    if has_efa {
        findings = as_one_for_efa(findings);
    }

    let mut passed = CHECK.yes(format!(
        "the rules of {} let {} through",
        path.only_side()
            .map_or("both ends".to_owned(), |side| side.to_string()),
        if has_efa {
            Ports::ALL.to_string()
        } else {
            join(
                flows
                    .iter()
                    .filter(|flow| flow.opener == Side::Nodes)
                    .map(|flow| flow.ports),
                ", ",
            )
        }
    ));
    passed
        .advice
        .extend(advise(&firewall_sides, &advised, purpose));
    let among_servers = firewall_side(&storage, &path.storage, Direction::Ingress, Link::Direct);
    if !has_efa
        && !path.storage.host.is_unseen
        && !context.mounting.needs_calls_back
        && lacks(&among_servers, &flows)
            .keys()
            .any(|(it, _)| it.verdict == Verdict::No)
    {
        passed.advice.push("no rule on the storage admits its ports from its own servers; AWS asks for that, and checks it when the storage is created".to_owned());
    }
    findings.push(passed);
    Ok(findings)
}

/// The ports that do not pass, by how they fail and by whether a mount is known to need them.
type Lacks = BTreeMap<(RuleVerdict, bool), Vec<Ports>>;

fn lacks(firewall_side: &FirewallSide, flows: &[Flow]) -> Lacks {
    let opener = match firewall_side.direction {
        Direction::Egress => firewall_side.own.end.side,
        Direction::Ingress => firewall_side.other.side,
    };
    let mut lacks = Lacks::new();
    for flow in flows.iter().filter(|flow| flow.opener == opener) {
        let rule_verdict = |port| {
            firewall_side.own.passes(&Traffic {
                direction: firewall_side.direction,
                protocol: flow.ports.protocol,
                port,
                source_ports: &flow.source_ports,
                other: firewall_side.other,
                references: firewall_side.references.0,
            })
        };
        let ways_to_fail: BTreeSet<RuleVerdict> = (flow.ports.first..=flow.ports.last)
            .map(rule_verdict)
            .collect();
        for failure in ways_to_fail
            .into_iter()
            .filter(|verdict| verdict.verdict != Verdict::Yes)
        {
            let ports = ports::filter(&[flow.ports], |_, port| rule_verdict(port) == failure);
            lacks
                .entry((failure, flow.is_required))
                .or_default()
                .extend(ports);
        }
    }
    lacks
}

fn lacks_for_efa(firewall_side: &FirewallSide) -> Lacks {
    let verdict = firewall_side
        .own
        .passes_all_by_group(firewall_side.direction, firewall_side.other);
    let failure = (
        RuleVerdict {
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

fn advise(firewall_sides: &[FirewallSide], flows: &[Flow], purpose: &str) -> Option<String> {
    firewall_sides.iter().find_map(|firewall_side| {
        let mut lacks = lacks(firewall_side, flows).into_iter();
        let (_, ports) =
            lacks.find(|((rule_verdict, _), _)| rule_verdict.verdict == Verdict::No)?;
        Some(format!(
            "no rule on {} passes {} between the nodes and the storage: {purpose}",
            firewall_side.own.end.side,
            join(ports, ", ")
        ))
    })
}

fn describe(
    context: &CheckContext,
    firewall_side: &FirewallSide,
    rule_verdict: RuleVerdict,
    is_required: bool,
    ports: &[Ports],
) -> Evidence<Finding> {
    let verdict = if is_required {
        rule_verdict.verdict
    } else {
        Verdict::Unknown
    };
    let direction = if rule_verdict.replies {
        firewall_side.direction.reverse()
    } else {
        firewall_side.direction
    };
    let own = firewall_side.own.end;
    let allowed = |ports: &Ports| {
        let opens = |rule: &&Rule| {
            !rule_verdict.replies && rule.opens(direction, ports.protocol, ports.first)
        };
        BTreeSet::from_iter(
            firewall_side
                .own
                .rules
                .iter()
                .filter(opens)
                .map(|rule| &rule.peer),
        )
    };
    let (storage, nodes) = if own.side == Side::Storage {
        (own, firewall_side.other)
    } else {
        (firewall_side.other, own)
    };

    // An end that cannot be seen has the groups that it may be in.
    let known_groups = |end: &PathEnd| match end.host.is_unseen {
        true => Groups::new(),
        false => end.host.groups.clone(),
    };
    let mut gaps = Vec::new();
    for ports in ports {
        // Where a rule may be there already, another is proposed only if it is this link that leaves the doubt.
        let is_wanted = rule_verdict.verdict == Verdict::No
            || firewall_side.own.unread.is_empty() && firewall_side.own.unread_lists.is_empty();
        let fix = rule_fix::propose(
            context,
            firewall_side,
            direction,
            *ports,
            rule_verdict.replies,
        )?;
        gaps.push(Gap {
            verdict,
            side: own.side,
            direction,
            ports: *ports,
            replies: rule_verdict.replies,
            storage_groups: known_groups(storage),
            node_groups: known_groups(nodes),
            allowed: allowed(ports).iter().map(ToString::to_string).collect(),
            fix: fix.filter(|_| is_wanted),
        });
    }

    let rule = MissingRule {
        side: own.side,
        groups: context.names_of(&own.host.groups),
        security_lists: context
            .inventory
            .security_lists(context.location, &own.host.subnet)?
            .to_vec(),
        direction,
        ports: ports.to_vec(),
        replies: rule_verdict.replies,
        peer: (firewall_side.other.side != own.side).then(|| {
            (
                firewall_side.other.side,
                match firewall_side.other.host.is_unseen {
                    true => plain_address(&firewall_side.other.address),
                    false => context.names_of(&firewall_side.other.host.groups),
                },
            )
        }),
        remarks: remarks(
            context,
            firewall_side,
            &ports.iter().flat_map(allowed).collect(),
            rule_verdict.verdict,
        ),
    };
    let cause = match (own.side, direction) {
        _ if rule_verdict.verdict != Verdict::No => GroupCause::Unclear { rule },
        _ if rule_verdict.replies => GroupCause::StatelessReplies { rule },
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
    context: &CheckContext,
    firewall_side: &FirewallSide,
    allowed: &BTreeSet<&Peer>,
    verdict: Verdict,
) -> Vec<RuleRemark> {
    let names_other = |peer: &&Peer| matches!(peer, Peer::Group(id) if firewall_side.other.host.groups.contains(id));
    let mut remarks = Vec::new();
    if firewall_side.other.is_floating {
        remarks.extend(
            context
                .storage
                .serving
                .floating
                .iter()
                .map(|floating| RuleRemark::FloatingAddress(floating.ranges.clone())),
        );
    }
    if firewall_side.other.host.is_unseen && allowed.iter().any(names_other) {
        let groups = join(allowed.iter().copied().filter(names_other), ", ");
        remarks.push(RuleRemark::Unread(format!(
            "a rule names {groups}, whose members cannot be seen"
        )));
    } else if firewall_side.references.0 != Verdict::Yes && allowed.iter().any(names_other) {
        remarks.push(RuleRemark::ReferenceFails(firewall_side.references.1));
    } else if !allowed.is_empty() && !context.storage.serving.has_efa {
        let name = |peer: &&Peer| match peer {
            Peer::Group(id) => context.name_of(id),
            Peer::Range(_) | Peer::PrefixList(_) => peer.to_string(),
        };
        remarks.push(RuleRemark::OnlyFor(allowed.iter().map(name).collect()));
    }
    if verdict == Verdict::Unknown {
        remarks.extend(
            firewall_side
                .own
                .unread
                .union(&firewall_side.own.unread_lists)
                .cloned()
                .map(RuleRemark::Unread),
        );
    }
    remarks
}
