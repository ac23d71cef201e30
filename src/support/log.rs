//! A function's log: one line of JSON for each thing that happened.

use std::io::Write;

use serde::Serialize;

use crate::core::plan::outcome::{Outcome, Tally};
use crate::core::steers_terminal;

/// One line of JSON that is safe to show in a terminal, and that reads back as the same text.
pub fn json(entry: &impl Serialize) -> String {
    // Outside its strings, compact JSON has no such character.
    with_unicode_escapes(&serde_json::to_string(entry).unwrap_or_default())
}

/// A line with whatever could steer a terminal written as `\uXXXX`.
pub fn with_unicode_escapes(line: &str) -> String {
    let mut escaped = String::with_capacity(line.len());
    for c in line.chars() {
        if steers_terminal(c) {
            escaped.push_str(&format!("\\u{:04x}", u32::from(c)));
        } else {
            escaped.push(c);
        }
    }
    escaped
}

/// Text from outside with whatever could steer a terminal written as an escape.
pub fn plain(text: impl std::fmt::Display) -> String {
    let escape = |c: char| {
        if steers_terminal(c) {
            c.escape_default().to_string()
        } else {
            c.to_string()
        }
    };
    text.to_string().chars().map(escape).collect()
}

pub fn line(entry: &impl Serialize) {
    if cfg!(test) {
        // The test harness keeps only what this macro prints.
        return println!("{}", json(entry));
    }
    // With the log gone there is nowhere to say so, and the work is still worth finishing.
    let _ = writeln!(std::io::stdout().lock(), "{}", json(entry));
}

/// An entry with `"notify":true` if a person should hear of it, which the OCI and Google log filters look for.
#[derive(Serialize)]
struct Flagged<T> {
    #[serde(flatten)]
    entry: T,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    notify: bool,
}

/// Logs an event's outcome.
pub fn flagged(outcome: &Outcome) {
    line(&Flagged {
        entry: outcome,
        notify: outcome.is_finding(),
    });
}

/// Logs the end of a sweep. Its outcomes are not flagged, so that people get one message for them all.
pub fn digest(tally: &Tally) {
    line(&Flagged {
        entry: serde_json::json!({"sweep": tally}),
        notify: tally.findings > 0,
    });
}
