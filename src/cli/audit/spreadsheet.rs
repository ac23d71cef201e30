//! An audit as CSV, with a line for each piece of storage.

use crate::cli::Result;
use crate::cli::output::plain;
use crate::commands::audit::row::Row;
use crate::core::join;
use crate::diagnosis::finding::Verdict;

const HEADER: [&str; 12] = [
    "cloud",
    "account",
    "region",
    "resource",
    "name",
    "kind",
    "owners",
    "reachable_from",
    "unknown_from",
    "findings",
    "messages",
    "status",
];

pub fn of(rows: &[Row]) -> Result<String> {
    let mut writer = csv::Writer::from_writer(Vec::new());
    writer.write_record(HEADER)?;
    for row in rows {
        let report = &row.report;
        let cells = [
            row.cloud.to_string(),
            join(&row.account, ""),
            join(&row.region, ""),
            report.id.clone(),
            join(&report.name, ""),
            report.kind.to_string(),
            join(row.owners(), " "),
            join(row.clusters_with(Verdict::Yes), " "),
            join(row.clusters_with(Verdict::Unknown), " "),
            join(report.findings.iter().map(|finding| finding.code), " "),
            join(
                report
                    .findings
                    .iter()
                    .chain(&report.doubts)
                    .map(|finding| row.message(finding)),
                " | ",
            ),
            report.status().to_string(),
        ];
        writer.write_record(cells.iter().map(|cell| as_text(cell)))?;
    }
    Ok(String::from_utf8(writer.into_inner()?)?)
}

/// A spreadsheet runs a cell that starts like a formula, unless an apostrophe comes first. One that takes `;` for the
/// separator also begins a cell there.
fn as_text(cell: &str) -> String {
    let guard = |part: &str| {
        let is_formula = part
            .trim_start_matches(|c: char| c.is_whitespace() || c == '"')
            .starts_with(['=', '+', '-', '@', '＝', '＋', '－', '＠']);
        format!("{}{part}", if is_formula { "'" } else { "" })
    };
    join(plain(cell).split(';').map(guard), ";")
}
