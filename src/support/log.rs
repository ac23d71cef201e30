//! A function's log: one line of JSON for each thing that happened.

use std::io::Write;

use jiff::Timestamp;
use serde::Serialize;
use serde_json::Value;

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

/// Logs something that went wrong beside the work, and that does not change its outcome.
pub fn notice(text: &str) {
    line(&serde_json::json!({"notice": text}));
}

/// A line of JSON, as it is read back from a cloud's logging service.
pub struct Line {
    pub time: Timestamp,
    pub entry: Value,
}

impl Line {
    /// The runtimes log lines of their own, which are left out.
    pub fn all_in(text: &str, time: Timestamp) -> Vec<Self> {
        let entries = text.lines().flat_map(serde_json::from_str);
        entries.map(|entry| Self { time, entry }).collect()
    }
}
