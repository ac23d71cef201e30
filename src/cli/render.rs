//! Outcomes as text for people.

use serde_json::Value;

use super::output::{BOLD, DIM, GREEN, RED, YELLOW, plain, styled};
use crate::core::join;
use crate::core::outcome::{Change, Outcome, Status, Tally};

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
        .or(event)
        .unwrap_or_else(|| outcome.cloud.to_string());
    let kind = outcome
        .kind
        .map(|kind| format!(" ({kind})"))
        .unwrap_or_default();

    let mut lines = vec![
        format!(
            "{}{kind}  {}",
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
        let (Change::Groups { target, .. } | Change::Setting { target, .. }) = change;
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
    lines.extend(outcome.warnings.iter().map(|warning| {
        format!(
            "  {} {}",
            styled(YELLOW, format!("warning {}:", warning.code)),
            plain(&warning.message)
        )
    }));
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

pub fn summary(tally: &Tally) -> String {
    let rows = tally
        .statuses
        .iter()
        .rev()
        .map(|(status, count)| format!("{:<10}{count:>7}", status.to_string()));
    let total = format!(
        "{:<10}{:>7}",
        "total",
        tally.statuses.values().sum::<usize>()
    );
    join(rows.chain([styled(BOLD, total)]), "\n")
}
