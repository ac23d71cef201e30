//! The table of storage against clusters, and its legend.

use maud::{Markup, html};

use super::grid::{Cell, Grid, is_checked_in_full};
use super::{codes, dotted, remarks, tone_of_code, tone_of_status};
use crate::cli::output::plain;
use crate::commands::audit::row::Row;
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::model::ids::short_id;

/// Up to this many columns have level headings.
const FEW_COLUMNS: usize = 8;
/// With more than this many, each row also lists its clusters, and only that list is printed.
const COLUMNS_ON_PAPER: usize = 44;
/// A browser lays out only the row groups that are in view.
const ROWS_IN_GROUP: usize = 20;
/// A wider cell could fill the window while its text is out of view.
const WIDEST_SPAN: usize = 40;
const LONGEST_HEADING: usize = 24;

const USES: [Cell; 6] = [
    Cell::OwnerMounts,
    Cell::OwnerCannot,
    Cell::OwnerUnknown,
    Cell::OtherMounts,
    Cell::OtherConnects,
    Cell::OtherUnknown,
];

struct Mark {
    class: &'static str,
    symbol: &'static str,
    meaning: &'static str,
}

fn mark(cell: Cell) -> Mark {
    let (class, symbol, meaning) = match cell {
        Cell::OwnerMounts => ("good", "●", "Owner, can mount"),
        Cell::OwnerCannot => ("bad", "✕", "Owner, cannot mount"),
        Cell::OwnerUnknown => ("doubt", "◐", "Owner or possible owner, in doubt"),
        Cell::OtherMounts => ("warn", "▲", "Not an owner, can mount"),
        Cell::OtherConnects => ("warn", "△", "Not an owner, can connect"),
        Cell::OtherUnknown => ("doubt", "?", "Not an owner, may get in"),
        Cell::OtherCannot => ("none", "–", "Not an owner, cannot mount"),
        Cell::NotAdmitted => ("none", "", "No rule admits it, or it has no network path"),
        Cell::NotChecked => ("nc", "n/c", "Not checked"),
    };
    Mark {
        class,
        symbol,
        meaning,
    }
}

/// What the style sheet must know of the table, since the page's policy allows no `style` attribute.
pub fn size(grid: &Grid) -> String {
    let columns = grid.columns.len();
    format!("#matrix {{ --columns: {columns}; --rows: {ROWS_IN_GROUP}; }}")
}

pub fn of(rows: &[Row], grid: &Grid) -> Markup {
    let width = grid.columns.len();
    let has_groups = grid.shows_places && width > 0;
    html! {
        section #reach {
            h2 #reach-title { "Who can reach what" }
            p.filtered hidden {}
            (legend())
            div.scroll tabindex="0" role="region" aria-labelledby="reach-title" {
                table #matrix .few[width <= FEW_COLUMNS] .many[width > COLUMNS_ON_PAPER] aria-labelledby="reach-title"
                    data-few=(FEW_COLUMNS) data-many=(COLUMNS_ON_PAPER) {
                    thead {
                        @if has_groups {
                            tr #groups {
                                td {} td {}
                                @for (index, group) in grid.groups.iter().enumerate() {
                                    th scope="col" colspan=(group.width) title=(group.label) {
                                        b { (index + 1) } " " (group.label)
                                    }
                                }
                            }
                        }
                        tr #columns {
                            th scope="col" { "Storage" }
                            th scope="col" { "Status" }
                            @for (index, column) in grid.columns.iter().enumerate() {
                                th scope="col" title=(grid.title(column)) data-group=(column.group) {
                                    span { (abridged(&column.label, index).as_ref().unwrap_or(&column.label)) }
                                }
                            }
                            @if width > COLUMNS_ON_PAPER { th.list scope="col" { "Clusters" } }
                        }
                    }
                    @for (chunk, rows) in rows.chunks(ROWS_IN_GROUP).enumerate() {
                        tbody {
                            @for (offset, row) in rows.iter().enumerate() {
                                (line(chunk * ROWS_IN_GROUP + offset, row, grid))
                            }
                        }
                    }
                }
            }
            p.empty hidden { "No storage matches the filter." }
            ul.key {
                @for (index, group) in grid.groups.iter().enumerate().filter(|_| has_groups) {
                    li { b { (index + 1) } " " (group.label) }
                }
                @for (index, column) in grid.columns.iter().enumerate() {
                    @if abridged(&column.label, index).is_some() { li { "[" (index + 1) "] " (column.label) } }
                }
            }
        }
    }
}

/// The heading for a name that is too long. Its number leads to the whole name, below the table.
fn abridged(name: &str, column: usize) -> Option<String> {
    let start = String::from_iter(name.chars().take(LONGEST_HEADING - 6));
    (name.chars().count() > LONGEST_HEADING).then(|| format!("{start}… [{}]", column + 1))
}

fn legend() -> Markup {
    let others = [Cell::OtherCannot, Cell::NotAdmitted, Cell::NotChecked];
    html! {
        ul.legend {
            @for mark in USES.into_iter().chain(others).map(mark) {
                li { span class=(mark.class) { (mark.symbol) } (mark.meaning) }
            }
        }
    }
}

fn line(number: usize, row: &Row, grid: &Grid) -> Markup {
    let (report, cells) = (&row.report, grid.cells(row));
    let uses = (0..cells.len()).filter(|column| cells[*column].is_use());
    let id = match row.cloud {
        Cloud::Oci => format!("…{}", short_id(&report.id)),
        Cloud::Aws | Cloud::Gcp => report.id.clone(),
    };
    let details = dotted([
        report.name.as_ref().map(|_| id.clone()),
        Some(report.kind.to_string()),
    ]);
    let (tone, status) = match Vec::from_iter(report.open_findings())[..] {
        [] => (tone_of_status(report.status()), report.status().to_string()),
        [only] => (tone_of_code(only.code), only.code.to_string()),
        [worst, ref rest @ ..] => (
            tone_of_code(worst.code),
            format!("{} +{}", worst.code, rest.len()),
        ),
    };
    let account = row.profile.as_ref().or(row.account.as_ref());
    // A run of cells with no mark of their own is one cell, which keeps a large table small.
    let is_run = |a: &Cell, b: &Cell| a == b && matches!(a, Cell::NotAdmitted | Cell::NotChecked);
    let runs = cells.chunk_by(is_run);
    html! {
        tr #{ "s" (number) } data-status=(report.status()) data-codes=(join(codes(row), " ")) data-uses=(join(uses, " "))
            data-partial[!is_checked_in_full(row)] {
            th scope="row" title=(dotted([report.name.as_ref(), Some(&report.id), row.account.as_ref(), row.region.as_ref()])) {
                (plain(report.name.as_ref().unwrap_or(&id))) " " small { (details) }
            }
            td {
                @if remarks(row).next().is_some() {
                    a.tag.(tone) href={ "#f" (number) } { (status) }
                } @else {
                    span.tag.(tone) { (status) }
                }
                @if grid.shows_places { " " small { (dotted([account, row.region.as_ref()])) } }
            }
            @for run in runs.flat_map(|run| run.chunks(WIDEST_SPAN)) { (cell(run[0], run.len())) }
            @if cells.len() > COLUMNS_ON_PAPER { td.list { (list(row, &cells, grid)) } }
        }
    }
}

fn cell(cell: Cell, width: usize) -> Markup {
    let (mark, span) = (mark(cell), (width > 1).then_some(width));
    html! {
        @if cell.is_use() {
            td class=(mark.class) title=(mark.meaning) { (mark.symbol) }
        } @else if cell == Cell::NotChecked {
            td class=(mark.class) colspan=[span] { "not checked" }
        } @else {
            td colspan=[span] { (mark.symbol) }
        }
    }
}

/// A row in words, for when the columns do not fit.
fn list(row: &Row, cells: &[Cell], grid: &Grid) -> Markup {
    let names = |wanted: Cell| {
        let columns = grid.columns.iter().zip(cells);
        let names = columns
            .filter(|(_, cell)| **cell == wanted)
            .map(|(column, _)| {
                if grid.shows_places {
                    format!("{} ({})", column.label, column.group + 1)
                } else {
                    column.label.clone()
                }
            });
        join(names, ", ")
    };
    html! {
        @for cell in USES.into_iter().filter(|cell| cells.contains(cell)) {
            div { (mark(cell).symbol) " " (names(cell)) }
        }
        @if !is_checked_in_full(row) {
            div { "Other clusters: not checked" }
        } @else if cells.contains(&Cell::NotChecked) {
            div { "Other regions and unread accounts: not checked" }
        }
    }
}
