//! A function's log: one line of JSON for each thing that happened.

use std::io::Write;

use serde::Serialize;

use crate::core::outcome::{Outcome, Status, Tally};

pub fn line(entry: &impl Serialize) {
    if let Ok(json) = serde_json::to_string(entry) {
        // With the log gone there is nowhere to say so, and the work is still worth finishing.
        let _ = writeln!(std::io::stdout().lock(), "{json}");
    }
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
        notify: outcome.is_finding() || outcome.status == Status::Failed,
    });
}

/// Logs the end of a sweep. Its outcomes are not flagged, so that people get one message for them all.
pub fn digest(tally: &Tally) {
    line(&Flagged {
        entry: serde_json::json!({"sweep": tally}),
        notify: tally.findings > 0,
    });
}
