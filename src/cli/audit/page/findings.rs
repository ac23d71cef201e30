//! Each piece of storage that has findings or doubts, with what to do about them.

use maud::{Markup, html};

use super::{dotted, remarks, tone_of_code};
use crate::cli::output::{plain, plain_lines};
use crate::commands::audit::row::Row;
use crate::core::join;
use crate::core::ownership::owner::Owner;
use crate::diagnosis::audit::report::ACCEPT_TAG;

pub fn of(rows: &[Row]) -> Markup {
    let numbered = rows.iter().enumerate();
    let shown = Vec::from_iter(numbered.filter(|(_, row)| remarks(row).next().is_some()));
    html! {
        section #findings {
            h2 { "Findings and fixes" }
            p.filtered hidden {}
            p.empty hidden[!shown.is_empty()] { "The storage shown has no findings and no doubts." }
            @for (number, row) in shown { (article(number, row)) }
        }
    }
}

fn article(number: usize, row: &Row) -> Markup {
    let report = &row.report;
    let (id, kind) = (
        report.name.as_ref().map(|_| &report.id),
        report.kind.to_string(),
    );
    let owner = |owner: &Owner| {
        let (account, profile) = row.home_of(&owner.cluster);
        if account == row.account.as_deref() {
            format!("{} ({})", owner.name(), owner.evidence)
        } else {
            format!(
                "{} of {} ({})",
                owner.name(),
                dotted([profile, account]),
                owner.evidence
            )
        }
    };
    html! {
        article #{ "f" (number) } {
            div {
                h3 { a href={ "#s" (number) } { (plain(report.name.as_ref().unwrap_or(&report.id))) } }
                p { (dotted([id, Some(&kind)])) }
                p { (dotted([&row.profile, &row.account, &row.region].map(Option::as_ref))) }
                @if !report.owners.is_empty() { p { "Belongs to " (plain(join(report.owners.iter().map(owner), ", "))) } }
                @if !report.accepts.is_empty() { p { (ACCEPT_TAG) ": " (plain(join(&report.accepts, " "))) } }
            }
            ul {
                @for finding in remarks(row) {
                    li {
                        @if finding.is_accepted {
                            span.tag.quiet { (finding.code) " (accepted)" }
                        } @else {
                            span.tag.(tone_of_code(finding.code)) { (finding.code) }
                        }
                        " " (plain(&finding.message))
                        dl {
                            dt { "Next" } dd { pre { (plain(row.command(finding))) } }
                            @if let Some(fix) = row.fix(finding) { dt { "Fix" } dd { pre { (plain_lines(&fix)) } } }
                        }
                    }
                }
            }
        }
    }
}
