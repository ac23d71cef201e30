//! What a Terraform plan makes worse: as text, and as Markdown for a comment on a pull request.

use crate::cli::output::{BOLD, RED, YELLOW, plain, styled};
use crate::commands::audit::Audited;
use crate::commands::audit::row::Row;
use crate::core::{count, join};
use crate::diagnosis::audit::report::{Code, Finding};
use crate::terraform::plan::translation::Translation;

/// GitHub refuses a comment of more than 65,536 characters.
const LONGEST_COMMENT: usize = 60_000;
/// How many addresses or errors a comment lists.
const MOST_LISTED: usize = 10;
const HARMS: [(Code, &str); 3] = [
    (Code::BreaksMount, "breaks mounts of"),
    (Code::OpenToOthers, "lets others in to"),
    (Code::PlanUnclear, "is unclear about"),
];

fn pieces(number: usize) -> String {
    format!("{} of storage", count(number, "piece"))
}

fn headline(audited: &Audited) -> String {
    let harms = HARMS.iter().filter_map(|(code, words)| {
        let has = |row: &&Row| {
            row.report
                .open_findings()
                .any(|finding| finding.code == *code)
        };
        Some(audited.rows.iter().filter(has).count())
            .filter(|number| *number > 0)
            .map(|number| format!("{words} {}", pieces(number)))
    });
    match Vec::from_iter(harms) {
        harms if !harms.is_empty() => format!("The plan {}", join(harms, ", and ")),
        _ if !audited.errors.is_empty() => "The plan could not be checked in full".to_owned(),
        _ if audited.rows.is_empty() => "No storage was found to check the plan against".to_owned(),
        _ if audited
            .rows
            .iter()
            .any(|row| !row.report.findings.is_empty()) =>
        {
            "The plan does no harm that is not accepted".to_owned()
        }
        _ => "The plan breaks no mount".to_owned(),
    }
}

fn scope(audited: &Audited, plan: &Translation) -> Vec<String> {
    let mut lines = vec![format!(
        "Checked {} against {}, of which {} may bear on a mount.",
        pieces(audited.rows.len()),
        count(plan.changed, "changed resource"),
        plan.changes.count()
    )];
    if !plan.new_storage.is_empty() {
        let rest = plan
            .new_storage
            .len()
            .checked_sub(MOST_LISTED + 1)
            .map(|more| format!(" and {} more", more + 1));
        let listed = join(plan.new_storage.iter().take(MOST_LISTED), ", ");
        lines.push(format!(
            "New storage cannot be judged until it exists: {listed}{}",
            join(rest, "")
        ));
    }
    lines
}

fn title(row: &Row) -> String {
    format!(
        "{}{}",
        row.report.id,
        join(row.report.name.iter().map(|name| format!(" ({name})")), "")
    )
}

/// Such as `prod: yes -> no`.
fn verdicts(row: &Row) -> Vec<String> {
    let changed = row.report.clusters.iter().filter_map(|reached| {
        let after = reached
            .reachable_after
            .filter(|after| *after != reached.reachable)?;
        Some(format!(
            "{}: {} → {after}",
            row.report.title(&reached.cluster),
            reached.reachable
        ))
    });
    changed.collect()
}

fn label(finding: &Finding) -> String {
    format!(
        "{}{}",
        finding.code,
        if finding.is_accepted {
            " (accepted)"
        } else {
            ""
        }
    )
}

fn affected(audited: &Audited) -> impl Iterator<Item = &Row> {
    audited
        .rows
        .iter()
        .filter(|row| !row.report.findings.is_empty())
}

pub fn as_text(audited: &Audited, plan: &Translation) -> String {
    let mut lines = Vec::new();
    for row in affected(audited) {
        lines.push(
            format!(
                "{}  {}",
                styled(BOLD, title(row)),
                plain(join(verdicts(row), ", "))
            )
            .trim_end()
            .to_owned(),
        );
        for finding in &row.report.findings {
            let colour = if finding.code <= Code::OpenToOthers {
                RED
            } else {
                YELLOW
            };
            lines.push(format!(
                "    {}: {}",
                styled(colour, label(finding)),
                plain(&finding.message)
            ));
        }
        lines.push(String::new());
    }
    lines.push(styled(BOLD, format!("{}.", headline(audited))));
    lines.extend(scope(audited, plan).into_iter().map(plain));
    join(lines, "\n")
}

pub fn as_markdown(audited: &Audited, plan: &Translation) -> String {
    let mut text = format!("### mountlink: {}\n\n", headline(audited));
    for error in audited.errors.iter().take(MOST_LISTED) {
        text += &format!("**Not checked:** {}\n\n", inline(error));
    }
    let mut rows = affected(audited);
    for row in rows.by_ref() {
        let verdicts = join(
            verdicts(row)
                .iter()
                .map(|verdict| format!(" · {}", inline(verdict))),
            "",
        );
        text += &format!("**{}**{verdicts}\n", inline(&title(row)));
        for finding in &row.report.findings {
            text += &format!("- `{}`: {}\n", label(finding), inline(&finding.message));
        }
        text.push('\n');
        if text.len() > LONGEST_COMMENT {
            break;
        }
    }
    if let more @ 1.. = rows.count() {
        text += &format!("{} more: `--output json` lists them all.\n\n", pieces(more));
    }
    text + &join(scope(audited, plan).iter().map(|line| inline(line)), "\n\n")
}

/// Puts each word that could be markup, a link, a mention or an emoji in a code span, where it is none of those.
fn inline(text: &str) -> String {
    let word = |word: &str| {
        let core = word.trim_end_matches([',', ';', ':', '.']);
        let inner = core.trim_start_matches('(').trim_end_matches(')');
        if inner
            .chars()
            .all(|c| c.is_alphanumeric() || "-'→".contains(c))
        {
            return word.to_owned();
        }
        let longest_run = core.split(|c| c != '`').map(str::len).max().unwrap_or(0);
        let (fence, space) = (
            "`".repeat(longest_run + 1),
            if longest_run > 0 { " " } else { "" },
        );
        format!("{fence}{space}{core}{space}{fence}{}", &word[core.len()..])
    };
    join(plain(text).split_whitespace().map(word), " ")
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_name_stays_text() {
        assert_eq!(
            super::inline(
                "to a.b[\"x\"], (prod): <b>hi</b> @team #1 `x` www.example.com :tada: [a](b)"
            ),
            "to `a.b[\"x\"]`, (prod): `<b>hi</b>` `@team` `#1` `` `x` `` `www.example.com` `:tada`: `[a](b)`"
        );
    }
}
