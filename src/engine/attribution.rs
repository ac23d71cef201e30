//! Which of the changes that led to a diagnosis can explain its faults, and whether it is too early to say.

use std::cmp::Reverse;
use std::collections::BTreeSet;
use std::time::Duration;

use jiff::SignedDuration;

use super::Run;
use crate::core::catalog::ports::Ports;
use crate::core::model::ids::{GroupId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Fact;
use crate::core::model::problem::{Code, Reason, Status};
use crate::core::model::rule::{Direction, RuleSet};
use crate::core::model::topology::overlap;
use crate::core::plan::outcome::Outcome;
use crate::core::request::change::{Aspect, Change, ChangedBy, ChangedRule, Clue};
use crate::diagnosis::checks::security_group::Gap;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::mount::Side;

/// Terraform often removes a rule just before it adds the next.
const GRACE: SignedDuration = SignedDuration::from_mins(1);
/// How many calls an outcome names beside the latest.
const MOST_NAMED: usize = 4;

/// How well a change explains a fault.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Fit {
    /// Its event says too little to rule it out.
    Possible,
    /// It changed the very thing that is wrong.
    Exact,
}

/// Names the changes that fit best. `faults` are the findings that say `no`, and `read` is what they rest on.
pub fn attribute(
    outcome: &mut Outcome,
    resource: &ResourceRef,
    changes: &[Change],
    faults: &[&Finding],
    read: &Inventory,
) {
    let is_closed = outcome.warns_of(Code::PortsClosed);
    let mut fitting = Vec::new();
    for change in changes.iter().filter(|change| !change.aspects.is_empty()) {
        let fits = faults
            .iter()
            .filter_map(|fault| Some((fit(change, fault, read)?, Some(fault.check))));
        fitting.extend(fits.map(|(fit, check)| (fit, check, &change.by)));
        if faults.is_empty() && (!is_closed || may_have_closed(change, resource, read)) {
            fitting.push((Fit::Possible, None, &change.by));
        }
    }
    let best = fitting.iter().map(|(fit, ..)| *fit).max();
    fitting.retain(|(fit, ..)| Some(*fit) == best);
    fitting.sort_by_key(|(.., by)| Reverse(by.time));
    let explained = fitting.iter().filter(|(fit, ..)| *fit == Fit::Exact);
    outcome.verification.explained = explained
        .filter_map(|(_, check, _)| Some((*check)?.to_string()))
        .collect();

    let mut seen = BTreeSet::new();
    let calls = fitting.into_iter().map(|(.., by)| by);
    let mut calls = calls
        .filter(|by| seen.insert((&by.caller, &by.call)))
        .cloned();
    outcome.changed_by = calls.next();
    outcome.also_changed_by = calls.take(MOST_NAMED).collect();
}

fn fit(change: &Change, fault: &Finding, read: &Inventory) -> Option<Fit> {
    let mut checks = change.aspects.iter().map(|aspect| match aspect {
        Aspect::Rules => Check::SecurityGroup,
        Aspect::Acls => Check::NetworkAcl,
        Aspect::Routes => Check::Route,
        Aspect::Dns => Check::Dns,
        Aspect::Policy => Check::Policy,
        Aspect::MountTargets => Check::MountTarget,
    });
    checks.find(|check| *check == fault.check)?;
    let (id, message) = (change.by.changed.as_deref(), fault.message());
    match &change.clue {
        Clue::Own => Some(Fit::Exact),
        Clue::None => Some(Fit::Possible),
        Clue::Read => was_read(read, id?).then_some(Fit::Possible),
        Clue::TransitGateway => {
            let marks = ["tgw-", "a rule names the group"];
            marks
                .iter()
                .any(|mark| message.contains(mark))
                .then_some(Fit::Possible)
        }
        Clue::Named(changed) => {
            let is_elsewhere = |fix: &Fix| match (fix, changed) {
                (Fix::Route { destination, .. }, Some(changed)) => !overlap(destination, changed),
                _ => false,
            };
            let mut words = message.split([' ', ',', ':', ';']);
            let is_named = words.any(|word| Some(word) == id);
            (is_named && (fault.fixes.is_empty() || !fault.fixes.iter().all(is_elsewhere)))
                .then_some(Fit::Exact)
        }
        Clue::Rules(rules) => {
            let group = id.map(GroupId::from);
            let missing = rules.iter().filter(|rule| {
                fault
                    .gaps
                    .iter()
                    .any(|gap| would_fill(gap, group.as_ref(), rule))
            });
            // A rule that is listed for all traffic looks like one of which the event says nothing.
            let is_described = |rule: &ChangedRule| group.is_some() && rule.ports != Ports::ALL;
            missing
                .map(|rule| {
                    if is_described(rule) {
                        Fit::Exact
                    } else {
                        Fit::Possible
                    }
                })
                .max()
        }
    }
}

fn would_fill(gap: &Gap, group: Option<&GroupId>, rule: &ChangedRule) -> bool {
    let (own, other) = match gap.side {
        Side::Storage => (&gap.storage_groups, &gap.node_groups),
        Side::Nodes => (&gap.node_groups, &gap.storage_groups),
    };
    // Lustre's servers also call each other.
    let is_peer = |peer| other.contains(peer) || gap.side == Side::Storage && own.contains(peer);
    group.is_none_or(|id| own.contains(id))
        && rule.direction == gap.direction
        && rule.overlaps(&gap.ports)
        && (rule.peers.is_empty() || rule.peers.iter().any(is_peer))
}

/// For storage that no rule admits to, and that has no client to diagnose.
fn may_have_closed(change: &Change, resource: &ResourceRef, read: &Inventory) -> bool {
    let Some(id) = change.by.changed.as_deref() else {
        return false;
    };
    match &change.clue {
        Clue::Rules(rules) => {
            let mut endpoints = read
                .endpoints(resource)
                .into_iter()
                .flat_map(|all| &all.found);
            rules
                .iter()
                .any(|rule| rule.direction == Direction::Ingress)
                && endpoints.any(|endpoint| endpoint.groups.contains(&GroupId::from(id)))
        }
        Clue::Own => change.aspects.contains(&Aspect::Rules),
        Clue::Read => change.aspects.contains(&Aspect::Rules) && was_read(read, id),
        Clue::Named(_) | Clue::TransitGateway | Clue::None => false,
    }
}

fn was_read(inventory: &Inventory, id: &str) -> bool {
    inventory.facts().any(|fact| match fact {
        Fact::Rules(set, _) => match &set.key {
            RuleSet::Group(own) => &**own == id,
            RuleSet::SecurityList(own) => &**own == id,
        },
        Fact::PrefixList(list, _) => &*list.key == id,
        Fact::RouteTables(_, tables) => tables.iter().any(|table| &*table.id == id),
        Fact::Subnets(_, subnets) => subnets.iter().any(|subnet| &*subnet.id == id),
        Fact::Shares(_, shares) => shares.iter().any(|share| &*share.id == id),
        _ => false,
    })
}

/// Makes a `no` wait while its change may still be under way, and gives the time after which to look again.
pub fn hold_back(
    outcome: &mut Outcome,
    resource: &ResourceRef,
    run: &Run,
    read: &Inventory,
) -> Option<Duration> {
    let ChangedBy { call, time, .. } = outcome.changed_by.clone()?;
    let rest = GRACE - run.clock.now().duration_since(time?).abs();
    // A file system is deleted only after its mount targets, which take a minute or two.
    let may_be_going = read
        .endpoints(resource)
        .is_ok_and(|all| all.found.is_empty());
    let is_early = rest.is_positive() || may_be_going && run.is_fresh(time);
    let is_about_mounts = |code| matches!(code, Code::Unreachable | Code::PortsClosed);
    let is_no = outcome
        .warnings
        .iter()
        .any(|warning| is_about_mounts(warning.code));
    if !(is_no && is_early && outcome.status < Status::Refused) {
        return None;
    }
    outcome
        .warnings
        .retain(|warning| !is_about_mounts(warning.code));
    *outcome = outcome.clone().stopped(Reason::NotReady.because(format!(
        "it does not mount just after {call}, which may be one step of a larger change"
    )));
    Some(rest.unsigned_abs().min(GRACE.unsigned_abs()))
}
