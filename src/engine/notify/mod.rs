//! Which findings to tell people of: each at once when it is new, and once a day while it lasts.
//!
//! There is no database. A process notes in the function's log what it has told and what has ended, and reads the last
//! day's notes before it tells anything. If they cannot be read it goes by its own, and so errs on the side of telling.

pub mod message;
#[cfg(test)]
mod tests;

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};
use serde::{Deserialize, Serialize};

use super::Provider;
use super::batch::RequestedBy;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::support::log;

const REPEAT_AFTER: SignedDuration = SignedDuration::from_hours(24);
/// The time that an invocation keeps for telling of its findings.
pub const TO_NOTIFY: Duration = Duration::from_secs(6);
const LONGEST_RECALL: Duration = Duration::from_secs(5);
/// OCI Logging cuts a line at 10,000 characters.
const KEYS_PER_NOTE: usize = 50;

/// A line of the log. Later versions read it, so its form must stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    /// Each finding's key, and whether it was told or has ended.
    noted_findings: BTreeMap<String, bool>,
    at: Timestamp,
}

/// Every note's line has this word, by which a log search finds it.
pub const NOTE_MARK: &str = "noted_findings";

/// What one invocation has found.
#[derive(Default)]
pub struct Findings {
    found: Vec<Outcome>,
    /// The resources that were looked at in full, with the keys of the findings that they still have.
    examined: BTreeMap<String, BTreeSet<String>>,
}

impl Findings {
    /// Takes in an outcome, and says whether it is a finding that may be told.
    pub fn add(&mut self, outcome: &Outcome, requested_by: RequestedBy, verifies: bool) -> bool {
        let is_whole = outcome.is_verified
            || requested_by == RequestedBy::Sweep && (!verifies || outcome.owners.is_empty());
        // A plan does not meet the refusals that only a write does.
        if is_whole && !outcome.is_unfinished() && outcome.status != Status::Planned {
            self.examined.insert(subject(outcome), keys(outcome));
        }
        let is_told = outcome.is_finding() && outcome.status != Status::Waiting;
        self.found.extend(is_told.then(|| outcome.clone()));
        is_told
    }
}

fn subject(outcome: &Outcome) -> String {
    let kind = outcome.kind.map(|kind| kind.to_string());
    let resource = outcome.resource.clone().map(String::from);
    resource
        .or(kind)
        .unwrap_or_else(|| outcome.cloud.to_string())
}

/// Messages have counts and request ids, so a finding is known by its subject and its codes.
fn keys(outcome: &Outcome) -> BTreeSet<String> {
    let reason = outcome.reason.filter(|_| outcome.status >= Status::Refused);
    let reason = reason.map(|reason| format!("{}:{reason}", outcome.status));
    let warnings = outcome
        .alarming_warnings()
        .map(|warning| match warning.cause {
            Some(cause) => format!("{}:{cause}", warning.code),
            None => warning.code.to_string(),
        });
    let codes = reason.into_iter().chain(warnings);
    codes
        .map(|code| format!("{} {code}", subject(outcome)))
        .collect()
}

fn is_new(finding: &Outcome, told: &BTreeSet<String>) -> bool {
    finding.has_notice || !keys(finding).is_subset(told)
}

/// The findings of an invocation, sorted by whether people have heard of them.
#[derive(Default)]
pub struct Sifted {
    pub new: Vec<Outcome>,
    pub known: Vec<Outcome>,
    ended: Vec<String>,
}

/// The notes of this process. The log shows a line only after a delay.
#[derive(Default)]
pub struct Notebook(RefCell<Vec<Note>>);

impl Notebook {
    pub async fn sift(&self, provider: &impl Provider, findings: Findings) -> Sifted {
        if findings.found.is_empty() && findings.examined.is_empty() {
            return Sifted::default();
        }
        let told = self.told_before(provider, Timestamp::MAX).await;
        let (new, known) = findings
            .found
            .into_iter()
            .partition(|finding| is_new(finding, &told));
        let has_ended = |key: &String| {
            let (subject, code) = key.split_once(' ').unwrap_or_default();
            let lasting = findings.examined.get(subject);
            // An error that comes and goes is one finding.
            !code.starts_with("failed") && lasting.is_some_and(|keys| !keys.contains(key))
        };
        Sifted {
            new,
            known,
            ended: told.into_iter().filter(has_ended).collect(),
        }
    }

    /// Leaves out what another process noted before this one did, at `noted`.
    pub async fn give_way(
        &self,
        provider: &impl Provider,
        findings: &mut Vec<Outcome>,
        noted: Timestamp,
    ) {
        let told = self.told_before(provider, noted).await;
        findings.retain(|finding| is_new(finding, &told));
    }

    async fn told_before(&self, provider: &impl Provider, end: Timestamp) -> BTreeSet<String> {
        let since = provider.run().clock.now() - REPEAT_AFTER;
        let hasty = provider.with(provider.run().within(LONGEST_RECALL));
        let lines = hasty.recall(since).await.unwrap_or_else(|error| {
            log::notice(&format!(
                "a finding may be told again, since earlier notifications cannot be read: {error}"
            ));
            Vec::new()
        });
        self.0.borrow_mut().retain(|note| note.at > since);
        let mut notes =
            Vec::from_iter(lines.iter().flat_map(|line| Note::deserialize(&line.entry)));
        notes.extend(self.0.borrow().iter().cloned());
        notes.retain(|note| since < note.at && note.at < end);
        notes.sort_by_key(|note| note.at);
        let mut latest = BTreeMap::new();
        latest.extend(notes.into_iter().flat_map(|note| note.noted_findings));
        latest.retain(|_, is_told| *is_told);
        latest.into_keys().collect()
    }

    /// Notes that findings were told, and gives that for the log.
    pub fn note_told(&self, findings: &[Outcome], at: Timestamp) -> Vec<Note> {
        self.note(Vec::from_iter(findings.iter().flat_map(keys)), true, at)
    }

    /// Takes that back.
    pub fn note_untold(&self, findings: &[Outcome], at: Timestamp) -> Vec<Note> {
        self.note(Vec::from_iter(findings.iter().flat_map(keys)), false, at)
    }

    pub fn note_ended(&self, sifted: &Sifted, at: Timestamp) -> Vec<Note> {
        self.note(sifted.ended.clone(), false, at)
    }

    fn note(&self, keys: Vec<String>, is_told: bool, at: Timestamp) -> Vec<Note> {
        let note = |some: &[String]| Note {
            noted_findings: some.iter().map(|key| (key.clone(), is_told)).collect(),
            at,
        };
        let notes = Vec::from_iter(keys.chunks(KEYS_PER_NOTE).map(note));
        self.0.borrow_mut().extend(notes.iter().cloned());
        notes
    }
}
