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
use crate::core::catalog::services::Category;
use crate::core::model::problem::{Code, Reason, Status};
use crate::core::plan::outcome::Outcome;
use crate::support::log;

const REPEAT_AFTER: SignedDuration = SignedDuration::from_hours(24);
/// The time that an invocation keeps for telling of its findings.
pub const TO_NOTIFY: Duration = Duration::from_secs(6);
const CLAIM_HOLDS: SignedDuration = SignedDuration::from_secs(10);
const LONGEST_RECALL: Duration = Duration::from_secs(5);
/// OCI Logging cuts a line at 10,000 characters.
const KEYS_PER_NOTE: usize = 40;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum State {
    /// A process is about to tell it. That counts only for a moment, since the process may fail.
    Claimed,
    Told,
    Ended,
}

/// A line of the log. Later versions read it, so its form must stay.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Note {
    noted_findings: BTreeMap<String, State>,
    at: Timestamp,
}

/// Every note's line has this word, by which a log search finds it.
pub const NOTE_MARK: &str = "noted_findings";

/// What one invocation has found.
#[derive(Default)]
pub struct Findings {
    found: Vec<Outcome>,
    /// The outcomes that can show that a finding has ended, by their subjects.
    examined: BTreeMap<String, Outcome>,
}

impl Findings {
    /// Takes in an outcome, and says whether it is a finding that may be told.
    pub fn add(&mut self, outcome: &Outcome, requested_by: RequestedBy) -> bool {
        // A release, and an event that is turned away, do not look at all that a sweep does.
        let is_full_look = outcome
            .kind
            .is_some_and(|kind| kind.category() == Category::Storage)
            && outcome.reason.is_none()
            && outcome.recorded.is_empty();
        if !outcome.is_unfinished() && (is_full_look || requested_by == RequestedBy::Sweep) {
            self.examined.insert(subject(outcome), outcome.clone());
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
    let mut codes = Vec::from_iter(reason.map(|reason| {
        let needed = outcome
            .message
            .split_once(" needs ")
            .filter(|_| reason == Reason::AccessDenied);
        let permission = needed.and_then(|(_, rest)| rest.split(' ').next());
        format!(
            "{}:{reason}:{}",
            outcome.status,
            permission.unwrap_or_default()
        )
    }));
    let warnings = outcome
        .alarming_warnings()
        .filter(|warning| warning.code != Code::Unreachable);
    codes.extend(warnings.map(|warning| warning.code.to_string()));
    let found = &outcome.verification;
    codes.extend(
        found
            .faults
            .iter()
            .map(|(check, cause, cluster)| format!("unreachable:{check}:{cause}:{cluster}")),
    );
    // Who did it is news, even if a sweep was the first to see the fault.
    codes.extend(
        found
            .explained
            .iter()
            .map(|check| format!("unreachable:{check}:explained")),
    );
    codes
        .iter()
        .map(|code| format!("{} {code}", subject(outcome)))
        .collect()
}

/// Whether an outcome shows that the finding with this key is over. Not to have looked shows nothing.
fn has_ended(key: &str, now: &Outcome) -> bool {
    let found = &now.verification;
    let codes = Vec::from_iter(
        key.split_once(' ')
            .map_or("", |(_, codes)| codes)
            .split(':'),
    );
    let could_see = match codes[..] {
        // An error that comes and goes is one finding.
        ["failed", ..] => false,
        // A plan does not meet the refusals that only a write does.
        ["refused", ..] => now.status != Status::Planned,
        ["unreachable", check, "explained"] => {
            found.settled.contains(check)
                && found.faults.iter().all(|(failing, ..)| failing != check)
        }
        ["unreachable", check, ..] => found.settled.contains(check),
        _ => !now.warns_of(Code::PortsUnchecked),
    };
    // A sweep takes no close look at storage whose tags give no owner.
    could_see && !now.owners.is_empty() && !keys(now).contains(key)
}

fn is_new(finding: &Outcome, told: &BTreeSet<String>) -> bool {
    finding.has_notice || !keys(finding).is_subset(told)
}

/// The findings of an invocation, sorted by whether people have heard of them.
#[derive(Default)]
pub struct Sifted {
    pub new: Vec<Outcome>,
    pub known: Vec<Outcome>,
    /// For the log: what was told, and has ended.
    pub ended: Vec<Note>,
}

/// The notes of this process. The log shows a line only after a delay.
#[derive(Default)]
pub struct Notebook(RefCell<Vec<Note>>);

impl Notebook {
    pub async fn sift(&self, provider: &impl Provider, findings: Findings) -> Sifted {
        if findings.found.is_empty() && findings.examined.is_empty() {
            return Sifted::default();
        }
        let told = self.told(provider, |_| false).await;
        let (new, known) = findings
            .found
            .into_iter()
            .partition(|finding| is_new(finding, &told));
        let ended = told.into_iter().filter(|key| {
            let subject = key.split(' ').next().unwrap_or_default();
            findings
                .examined
                .get(subject)
                .is_some_and(|now| has_ended(key, now))
        });
        let ended = self.note_keys(ended.collect(), State::Ended, provider.run().clock.now());
        Sifted { new, known, ended }
    }

    /// Leaves out what another process has told, or claimed just before this one did.
    pub async fn give_way(
        &self,
        provider: &impl Provider,
        findings: &mut Vec<Outcome>,
        claimed: Timestamp,
    ) {
        let told = self
            .told(provider, |at| claimed - CLAIM_HOLDS < at && at < claimed)
            .await;
        findings.retain(|finding| is_new(finding, &told));
    }

    /// `counts` says whether a claim that was made at some time does.
    async fn told(
        &self,
        provider: &impl Provider,
        counts: impl Fn(Timestamp) -> bool,
    ) -> BTreeSet<String> {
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
        notes.retain(|note| note.at > since);
        notes.sort_by_key(|note| note.at);
        let mut told = BTreeSet::new();
        for note in notes {
            for (key, state) in note.noted_findings {
                match state {
                    State::Claimed if !counts(note.at) => false,
                    State::Claimed | State::Told => told.insert(key),
                    State::Ended => told.remove(&key),
                };
            }
        }
        told
    }

    /// Notes the state of some findings, and gives that for the log.
    pub fn note(&self, findings: &[Outcome], state: State, at: Timestamp) -> Vec<Note> {
        self.note_keys(findings.iter().flat_map(keys).collect(), state, at)
    }

    fn note_keys(&self, keys: Vec<String>, state: State, at: Timestamp) -> Vec<Note> {
        let note = |some: &[String]| Note {
            noted_findings: some.iter().map(|key| (key.clone(), state)).collect(),
            at,
        };
        let notes = Vec::from_iter(keys.chunks(KEYS_PER_NOTE).map(note));
        self.0.borrow_mut().extend(notes.iter().cloned());
        notes
    }
}
