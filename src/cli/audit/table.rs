//! An audit as text for people: a line for each piece of storage, its findings below it, and a summary.

use anstyle::Style;
use comfy_table::presets::NOTHING;
use comfy_table::{ColumnConstraint, ContentArrangement, Table};

use super::Counts;
use crate::cli::output::{BOLD, DIM, RED, YELLOW, plain, styled};
use crate::commands::audit::row::Row;
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::model::ids::short_id;
use crate::diagnosis::audit::report::{ClusterReachability, Code, Status};
use crate::diagnosis::finding::Verdict;
use crate::support::input::variable;

/// For output that goes to no terminal.
const USUAL_WIDTH: u16 = 100;
const LEAST_WIDTH: u16 = 60;
const INDENT: &str = "    ";

/// `is_whole` is false if some storage could not be listed.
pub fn of(rows: &[Row], shows_place: bool, is_whole: bool) -> String {
    if rows.is_empty() {
        let doubt = if is_whole {
            ""
        } else {
            " in what could be read"
        };
        return format!("No storage was found{doubt}.");
    }
    let width = width();
    let table = table(rows, shows_place, width);
    let mut of_table = table.lines().map(|line| line.trim_end().to_owned());
    let mut lines = Vec::from_iter(of_table.next().map(|header| styled(BOLD, header)));
    for (row, line) in rows.iter().zip(of_table) {
        let report = &row.report;
        let worst = report.open_findings().next();
        lines.push(styled(
            worst.map_or(Style::new(), |finding| colour(finding.code)),
            line,
        ));
        // Beside a finding, a doubt is mostly its echo.
        let doubts = report.doubts.iter().filter(|_| worst.is_none());
        for finding in report.findings.iter().chain(doubts) {
            let options = textwrap::Options::new(width.into())
                .initial_indent(INDENT)
                .subsequent_indent(INDENT)
                .word_splitter(textwrap::WordSplitter::NoHyphenation);
            let mark = if finding.is_accepted {
                " (accepted)"
            } else {
                ""
            };
            let text = plain(format!("{}{mark}: {}", finding.code, finding.message));
            lines.push(textwrap::fill(&text, options));
            // A command is never broken, so that it can be copied.
            lines.push(format!("{INDENT}  {}", styled(BOLD, row.command(finding))));
        }
    }
    lines.push(String::new());
    lines.extend(summary(rows));
    join(lines, "\n")
}

fn width() -> u16 {
    let asked = variable("COLUMNS").and_then(|text| text.parse().ok());
    let of_terminal =
        || terminal_size::terminal_size_of(std::io::stdout()).map(|(width, _)| width.0);
    asked
        .or_else(of_terminal)
        .unwrap_or(USUAL_WIDTH)
        .max(LEAST_WIDTH)
}

fn colour(code: Code) -> Style {
    if code <= Code::Refused { RED } else { YELLOW }
}

/// Each row is one line. Names and lists that do not fit are cut short, and ids, places and findings never are.
fn table(rows: &[Row], shows_place: bool, width: u16) -> Table {
    let mut table = Table::new();
    table
        .load_style(NOTHING)
        .set_width(width)
        .set_content_arrangement(ContentArrangement::Dynamic)
        .set_truncation_indicator("…")
        // With no delimiter in them, cells are filled to their end.
        .set_delimiter('\n');
    let line = |cells: [String; 6]| {
        let cells = cells.into_iter().enumerate();
        let shown = cells.filter(|(column, _)| shows_place || *column != 1);
        let mut line = comfy_table::Row::from(shown.map(|(_, cell)| plain(cell)));
        line.max_height(1);
        line
    };
    let header = [
        "STORAGE",
        "PLACE",
        "NAME",
        "OWNERS",
        "REACHED BY",
        "FINDINGS",
    ];
    table.set_header(line(header.map(str::to_owned)));
    table.add_rows(rows.iter().map(cells).map(line));
    let last = table.column_count() - 1;
    for (index, column) in table.column_iter_mut().enumerate() {
        column.set_padding((0, if index == last { 0 } else { 2 }));
        if index == 0 || index == last || (shows_place && index == 1) {
            column.set_constraint(ColumnConstraint::ContentWidth);
        }
    }
    table
}

fn cells(row: &Row) -> [String; 6] {
    let report = &row.report;
    let or_dash = |text: String| {
        if text.is_empty() {
            "-".to_owned()
        } else {
            text
        }
    };
    let reach = |reached: &ClusterReachability| match reached.reachable {
        Verdict::Yes => Some(report.title(&reached.cluster)),
        _ if reached.connects => Some(format!("{}*", report.title(&reached.cluster))),
        Verdict::Unknown => Some(format!("{}?", report.title(&reached.cluster))),
        Verdict::No => None,
    };
    [
        match row.cloud {
            Cloud::Oci => format!("…{}", short_id(&report.id)),
            Cloud::Aws | Cloud::Gcp => report.id.clone(),
        },
        join(row.profile.iter().chain(&row.region), "/"),
        or_dash(join(&report.name, "")),
        or_dash(join(row.owners(), " ")),
        or_dash(join(report.clusters.iter().filter_map(reach), " ")),
        match Vec::from_iter(report.open_findings())[..] {
            [] => report.status().to_string(),
            [only] => only.code.to_string(),
            [worst, ref rest @ ..] => format!("{} +{}", worst.code, rest.len()),
        },
    ]
}

/// How many pieces of storage have each finding, and what the marks in the table mean.
fn summary(rows: &[Row]) -> Vec<String> {
    let mut counts = Counts::of(rows);
    counts.of_status.remove(&Status::Findings);
    let line = |label: &str, count: usize| format!("{label:<17}{count:>6}");
    let of_code =
        |(code, count): (Code, usize)| styled(colour(code), line(&code.to_string(), count));
    let mut lines = Vec::from_iter(counts.of_code.into_iter().map(of_code));
    lines.extend(
        counts
            .of_status
            .iter()
            .map(|(status, count)| line(&status.to_string(), *count)),
    );
    lines.push(styled(BOLD, line("total", rows.len())));

    let clusters = || rows.iter().flat_map(|row| &row.report.clusters);
    if clusters().any(|reached| reached.reachable == Verdict::Unknown && !reached.connects) {
        lines.push(styled(
            DIM,
            "? may mount it; `mountlink explain` says what is in doubt",
        ));
    }
    if clusters().any(|reached| reached.reachable != Verdict::Yes && reached.connects) {
        lines.push(styled(
            DIM,
            "* has a client that can connect to it, or may start one",
        ));
    }
    lines
}
