//! Prints an audit, and says whether it passes `--check`.

mod forecast;
mod page;
mod spreadsheet;
mod table;

use std::collections::{BTreeMap, BTreeSet};

use super::output::{Output, plain};
use super::{Exit, Result};
use crate::commands::audit::row::Row;
use crate::commands::audit::{self, Audited};
use crate::commands::options::{AuditScope, Common, Format};
use crate::diagnosis::audit::report::{ACCEPT_TAG, Code, Status};

pub async fn run(common: &Common, output: &Output, scope: &AuditScope, check: bool) -> Result {
    match (common.output, &scope.terraform_plan) {
        (Format::Markdown, None) => {
            anyhow::bail!("Markdown is for a comment on a plan: pass --terraform-plan too")
        }
        (Format::Html, Some(_)) => {
            anyhow::bail!("the page shows the account as it is: for a plan, pass --output markdown")
        }
        _ => {}
    }
    let mut audited = audit::run(common, scope, &|step| output.show_progress(step)).await?;
    let is_all_listed = audited.errors.is_empty();
    audited.errors.extend(unverified(&audited.rows));
    let Audited {
        rows,
        errors,
        places,
        is_cluster_found,
        ..
    } = &audited;

    match (common.output, &audited.plan) {
        (Format::Text, Some(plan)) => output.text(&forecast::as_text(&audited, plan)),
        (Format::Markdown, Some(plan)) => output.text(&forecast::as_markdown(&audited, plan)),
        (Format::Text | Format::Markdown, None) => {
            output.text(&table::of(rows, places.len() > 1, is_all_listed))
        }
        (Format::Json, _) => rows.iter().for_each(|row| output.result(row, String::new)),
        (Format::Csv, _) => output.text(spreadsheet::of(rows)?.trim_end()),
        (Format::Html, _) => {
            let (cluster, is_sandbox) = (scope.cluster.as_deref(), common.world.is_some());
            output.text(&page::of(&audited, cluster, is_sandbox));
        }
    }
    for report in rows.iter().map(|row| &row.report) {
        let words = report.accepts.iter();
        for word in words.filter(|word| Code::accepted_by(word).is_none()) {
            output.note(&plain(format!(
                "warning: the tag {ACCEPT_TAG} on {} lists {word}, which is no finding that can be accepted",
                report.id
            )));
        }
    }
    for error in errors {
        output.note(&plain(format!("error: {error}")));
    }
    Ok(if !errors.is_empty() {
        Exit::Trouble
    } else if check
        && rows.is_empty()
        && !is_cluster_found
        && audited.plan.as_ref().is_none_or(|plan| plan.has_storage)
    {
        output.note(
            "the check fails, since it saw no storage: is this the right account and region?",
        );
        Exit::CheckFailed
    } else if check && rows.iter().any(|row| row.report.status() <= Status::Unsure) {
        Exit::CheckFailed
    } else {
        Exit::Fine
    })
}

fn unverified(rows: &[Row]) -> Option<String> {
    let unverified = rows.iter().filter(|row| row.has(Code::Unverified)).count();
    (unverified > 0).then(|| {
        format!(
            "some reads failed, so {unverified} of {} could not be checked in full: see the finding unverified",
            rows.len()
        )
    })
}

/// How many pieces of storage have each status, and each finding that is not accepted.
#[derive(Default)]
struct Counts {
    of_status: BTreeMap<Status, usize>,
    of_code: BTreeMap<Code, usize>,
}

impl Counts {
    fn of(rows: &[Row]) -> Self {
        let mut counts = Self::default();
        for report in rows.iter().map(|row| &row.report) {
            *counts.of_status.entry(report.status()).or_default() += 1;
            for code in BTreeSet::from_iter(report.open_findings().map(|finding| finding.code)) {
                *counts.of_code.entry(code).or_default() += 1;
            }
        }
        counts
    }
}
