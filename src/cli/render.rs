//! Outcomes as text for people.

use serde_json::Value;

use super::output::{BOLD, DIM, GREEN, RED, YELLOW, plain, styled};
use crate::core::join;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::{Change, Outcome, Tally};

pub fn outcome(outcome: &Outcome) -> String {
    let colour = match outcome.status {
        Status::Changed | Status::Planned => GREEN,
        Status::Waiting => YELLOW,
        Status::Refused | Status::Failed => RED,
        Status::Unchanged | Status::Skipped => DIM,
    };
    let status = outcome.reason.map_or_else(
        || outcome.status.to_string(),
        |reason| format!("{}: {reason}", outcome.status),
    );
    let event = outcome.event_id.as_ref().map(|id| format!("event {id}"));
    let subject = outcome
        .resource
        .clone()
        .map(String::from)
        .or(event)
        .unwrap_or_else(|| outcome.cloud.to_string());
    let kind = outcome
        .kind
        .map(|kind| format!(" ({kind})"))
        .unwrap_or_default();

    let name = outcome
        .name
        .as_ref()
        .map(|name| format!(" {}", plain(name)))
        .unwrap_or_default();

    let mut lines = vec![
        format!(
            "{}{name}{kind}  {}",
            styled(BOLD, subject),
            styled(colour, status)
        ),
        format!("  {}", plain(&outcome.message)),
    ];
    lines.extend(outcome.owners.iter().map(|owner| {
        format!(
            "  owner {}: {}",
            styled(BOLD, owner.label()),
            plain(&owner.evidence)
        )
    }));
    for change in &outcome.changes {
        let target: &str = match change {
            Change::Groups { target, .. } => target,
            Change::Setting { target, .. } => target,
        };
        lines.push(format!("  {} {}", styled(YELLOW, "~"), plain(target)));
        match change {
            Change::Groups { before, after, .. } => lines.extend(before.union(after).map(|id| {
                let name = outcome
                    .names
                    .get(id)
                    .map_or_else(|| id.to_string(), |name| format!("{id}  {name}"));
                difference(before.contains(id), after.contains(id), &name)
            })),
            Change::Setting { before, after, .. } => setting("", Some(before), after, &mut lines),
        }
    }
    for warning in &outcome.warnings {
        let code = styled(YELLOW, format!("warning {}:", warning.code));
        lines.push(format!("  {code} {}", plain(&warning.message)));
        lines.extend(
            warning
                .fix
                .iter()
                .map(|fix| format!("  fix: {}", plain(fix))),
        );
    }
    let calls = outcome.changed_by.iter().chain(&outcome.also_changed_by);
    lines.extend(calls.map(|by| format!("  after {}", plain(by))));
    lines.join("\n") + "\n"
}

pub fn difference(was: bool, is: bool, text: &str) -> String {
    match (was, is) {
        (false, _) => format!("      {}", styled(GREEN, format!("+ {text}"))),
        (_, false) => format!("      {}", styled(RED, format!("- {text}"))),
        _ => format!("        {}", plain(text)),
    }
}

fn setting(path: &str, before: Option<&Value>, after: &Value, lines: &mut Vec<String>) {
    match after {
        _ if before == Some(after) => {}
        Value::Object(members) if !members.is_empty() => {
            for (key, member) in members {
                setting(
                    format!("{path}.{key}").trim_start_matches('.'),
                    before.and_then(|before| before.get(key)),
                    member,
                    lines,
                );
            }
        }
        _ => {
            lines.extend(
                before.map(|before| difference(true, false, &format!("{path} = {before}"))),
            );
            lines.push(difference(false, true, &format!("{path} = {after}")));
        }
    }
}

/// The events of a file that are nothing to mountlink. A trail has thousands for each one that matters.
#[derive(Default)]
pub struct Irrelevant(usize);

impl Irrelevant {
    const SHOWN: usize = 5;

    /// Counts the outcome if it is of such an event, and says whether to leave it out of the text.
    pub fn hides(&mut self, outcome: &Outcome) -> bool {
        let is_irrelevant = matches!(
            outcome.reason,
            Some(Reason::IrrelevantEvent | Reason::FailedCall)
        ) && outcome.resource.is_none()
            && outcome.warnings.is_empty();
        self.0 += usize::from(is_irrelevant);
        is_irrelevant && self.0 > Self::SHOWN
    }

    pub fn summary(&self) -> Option<String> {
        let line = format!(
            "{} events are irrelevant, or of calls that failed. The first {} are shown; --output json has them all.",
            self.0,
            Self::SHOWN
        );
        (self.0 > Self::SHOWN).then(|| format!("{}\n", styled(DIM, line)))
    }
}

/// A count of each status, and beside it of each reason.
pub fn summary(tally: &Tally) -> String {
    let row = |(status, count): (&Status, &usize)| {
        let reasons = tally.reasons.iter();
        let own = reasons.filter(|(reason, _)| reason.status() == *status);
        let reasons = join(own.map(|(reason, count)| format!("{reason} {count}")), ", ");
        let line = format!("{:<10}{count:>7}  {reasons}", status.to_string());
        line.trim_end().to_owned()
    };
    let total = format!(
        "{:<10}{:>7}",
        "total",
        tally.statuses.values().sum::<usize>()
    );
    let unserved = [Reason::NoOwner, Reason::NoStorageGroup];
    let pointer = unserved
        .iter()
        .any(|reason| tally.reasons.contains_key(reason))
        .then(|| {
            "`mountlink audit` lists the storage that has no owner or does not mount.".to_owned()
        });
    let rows = tally.statuses.iter().rev().map(row);
    join(rows.chain([styled(BOLD, total)]).chain(pointer), "\n")
}
