//! An explanation as text for people.

use std::collections::BTreeSet;

use super::Explanation;
use super::reach::Reach;
use crate::cli::output::{BOLD, GREEN, RED, YELLOW, plain, plain_lines, styled};
use crate::cli::render;
use crate::core::join;
use crate::diagnosis::reach::Verdict;

pub fn of(explanation: &Explanation) -> String {
    let mut lines = vec![render::outcome(&explanation.outcome).trim_end().to_owned()];
    if !explanation.groups.is_empty() {
        lines.push(format!("\n{}", styled(BOLD, "Groups")));
    }
    for group in &explanation.groups {
        lines.push(format!(
            "  {}  {}, on {} of {}",
            styled(BOLD, &group.name),
            plain(&group.id),
            group.attached,
            group.endpoints
        ));
        lines.extend(group.why.iter().map(|why| format!("    {}", plain(why))));
        if explanation.reach.is_some() {
            let admits = if group.admits.is_empty() {
                "nobody".to_owned()
            } else {
                join(&group.admits, ", ")
            };
            lines.push(format!(
                "    on the storage's ports it admits {}",
                plain(admits)
            ));
        }
    }
    if let Some(reach) = &explanation.reach {
        lines.extend(reach_lines(reach));
    }
    if let Some(fix) = &explanation.native_fix {
        lines.push(format!(
            "\n{}\n{}",
            styled(BOLD, "Without mountlink"),
            plain_lines(fix)
        ));
    }
    lines.join("\n")
}

fn reach_lines(reach: &Reach) -> Vec<String> {
    let word = |verdict| match verdict {
        Verdict::Yes => styled(GREEN, "yes"),
        Verdict::No => styled(RED, "no"),
        Verdict::Unknown => styled(YELLOW, "unknown"),
    };
    let mut lines = vec![format!(
        "\n{} {}",
        styled(BOLD, "Can the nodes reach it?"),
        word(reach.reachable)
    )];
    lines.extend(
        reach
            .closed_by_apply
            .iter()
            .map(|line| format!("  {}", plain(line))),
    );
    if !reach.closed_by_apply.is_empty() {
        lines.push(format!(
            "  After `mountlink apply`: {}",
            word(reach.reachable_after_apply)
        ));
    }
    lines.extend(
        reach
            .doubts
            .iter()
            .chain(reach.gaps.iter().map(|finding| &finding.message))
            .map(|line| format!("  {}", plain(line))),
    );
    lines.push(format!("  Not checked: {}.", reach.not_checked));
    let rules: BTreeSet<&String> = reach
        .gaps
        .iter()
        .filter_map(|finding| finding.hcl.as_ref())
        .collect();
    if !rules.is_empty() {
        lines.push(format!(
            "\n{}\n{}",
            styled(BOLD, "Missing rules"),
            plain_lines(&join(rules, "\n"))
        ));
    }
    lines
}
