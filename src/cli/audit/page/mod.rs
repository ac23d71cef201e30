//! An audit as one HTML page, which makes no request and needs its script only for the filter.

mod findings;
mod grid;
mod matrix;
mod overview;

use std::collections::BTreeSet;
use std::fmt::Display;

use base64::prelude::{BASE64_STANDARD, Engine};
use maud::{DOCTYPE, Markup, PreEscaped, html};
use sha2::{Digest, Sha256};

use self::grid::Grid;
use crate::cli::output::plain;
use crate::commands::audit::Audited;
use crate::commands::audit::row::Row;
use crate::core::join;
use crate::diagnosis::audit::report::{Code, Finding, Status};

const STYLE: &str = include_str!("page.css");
const SCRIPT: &str = include_str!("filter.js");

/// `cluster` is the one given with `--cluster`.
pub fn of(audited: &Audited, cluster: Option<&str>, is_sandbox: bool) -> String {
    let (rows, grid) = (&audited.rows, Grid::of(audited));
    let time = audited.started.strftime("%Y-%m-%d %H:%M:%S UTC");
    // A browser drops carriage returns before it takes a hash, and a checkout may have added them.
    let script = SCRIPT.replace('\r', "");
    let style = STYLE.replace('\r', "") + &matrix::size(&grid);
    let policy = format!(
        "default-src 'none'; style-src '{}'; script-src '{}'; img-src data:; base-uri 'none'; form-action 'none'",
        hash(&style),
        hash(&script)
    );
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta http-equiv="Content-Security-Policy" content=(policy);
                meta name="viewport" content="width=device-width, initial-scale=1";
                title { "Storage audit, " (time) }
                // Without an icon, a browser asks the server for one.
                link rel="icon" href="data:,";
                style { (PreEscaped(&style)) }
            }
            body {
                header {
                    h1 { "Storage audit" }
                    p.muted {
                        "Read on " time datetime=(audited.started.strftime("%Y-%m-%dT%H:%M:%SZ")) { (time) }
                        " by mountlink " (env!("CARGO_PKG_VERSION"))
                        @if is_sandbox { ", from a sandbox world and not from a cloud" }
                    }
                }
                main {
                    (overview::limits(audited, cluster))
                    (overview::counts(audited))
                    (overview::places(&audited.places, rows))
                    @if !rows.is_empty() {
                        (filter(rows, &grid))
                        (matrix::of(rows, &grid))
                        (findings::of(rows))
                    }
                }
                script { (PreEscaped(&script)) }
            }
        }
    };
    page.into_string()
}

fn hash(text: &str) -> String {
    format!("sha256-{}", BASE64_STANDARD.encode(Sha256::digest(text)))
}

/// The script shows it.
fn filter(rows: &[Row], grid: &Grid) -> Markup {
    let statuses = BTreeSet::from_iter(rows.iter().map(|row| row.report.status()));
    let codes = BTreeSet::from_iter(rows.iter().flat_map(codes));
    html! {
        form #filter role="search" autocomplete="off" hidden {
            label { "Search" input name="text" type="search" placeholder="Name, ID, cluster or message"; }
            label { "Status" select name="status" {
                option value="" { "Any" }
                @for status in statuses { option { (status) } }
            } }
            label { "Finding" select name="code" {
                option value="" { "Any" }
                @for code in codes { option { (code) } }
            } }
            label { "Cluster" select name="cluster" {
                option value="" { "Any" }
                @for (index, column) in grid.columns.iter().enumerate() {
                    option value=(index) { (grid.title(column)) }
                }
            } }
            button type="button" name="clear" { "Clear" }
            output name="shown" {}
        }
    }
}

/// Its findings, accepted or not, and then its doubts.
fn remarks(row: &Row) -> impl Iterator<Item = &Finding> {
    row.report.findings.iter().chain(&row.report.doubts)
}

fn codes(row: &Row) -> BTreeSet<Code> {
    remarks(row).map(|finding| finding.code).collect()
}

/// The parts that are known, in a row.
fn dotted(parts: impl IntoIterator<Item = Option<impl Display>>) -> String {
    plain(join(parts.into_iter().flatten(), " · "))
}

/// The class that gives a word its colour and its symbol.
fn tone_of_code(code: Code) -> &'static str {
    if code == Code::Unsure {
        tone_of_status(Status::Unsure)
    } else if code <= Code::Refused {
        "bad"
    } else {
        "warn"
    }
}

fn tone_of_status(status: Status) -> &'static str {
    match status {
        Status::Findings => "bad",
        Status::Unsure => "doubt",
        Status::Fine => "good",
        Status::Accepted | Status::Ignored => "quiet",
    }
}
