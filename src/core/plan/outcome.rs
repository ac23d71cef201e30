//! What became of one unit of work. Its JSON form is a contract with users.

use std::collections::{BTreeMap, BTreeSet};

use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::config::{Config, Mode};
use crate::core::model::ids::{Attachment, ClusterLabel, EndpointId, GroupId, Groups, ResourceId};
use crate::core::model::problem::{Code, Problem, Reason, Status, Warning};
use crate::core::ownership::owner::Owner;
use crate::core::request::change::ChangedBy;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(untagged)]
pub enum Change {
    Groups {
        target: EndpointId,
        before: Groups,
        after: Groups,
    },
    Setting {
        target: String,
        before: Value,
        after: Value,
    },
}

#[derive(Clone, Debug, Serialize)]
pub struct Outcome {
    pub cloud: Cloud,
    pub account: Option<String>,
    pub region: Option<String>,
    pub resource: Option<ResourceId>,
    /// Its `Name` tag, or on OCI its display name.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub name: Option<String>,
    pub kind: Option<Kind>,
    pub event_id: Option<String>,
    pub status: Status,
    pub reason: Option<Reason>,
    pub message: String,
    pub owners: Vec<Owner>,
    pub changes: Vec<Change>,
    pub warnings: Vec<Warning>,
    /// Each group that somebody removed, after the endpoint that lacks it.
    #[serde(skip_serializing_if = "BTreeSet::is_empty")]
    pub contested: BTreeSet<Attachment>,
    /// The latest call that this outcome follows, of those that can explain it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub changed_by: Option<ChangedBy>,
    /// Earlier such calls, each of another caller or name.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub also_changed_by: Vec<ChangedBy>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub probe: Option<ProbeAnswer>,
    /// The names of the groups in `changes`, for text output.
    #[serde(skip)]
    pub names: BTreeMap<GroupId, String>,
    /// The clusters in the record that a release is for.
    #[serde(skip)]
    pub released_for: BTreeSet<ClusterLabel>,
    /// After a release, every cluster that the record names.
    #[serde(skip)]
    pub recorded: BTreeSet<ClusterLabel>,
    /// Whether the run's time ended, or it was told to stop, before this work was done.
    #[serde(skip)]
    pub cut_short: bool,
    /// Whether its message ends in something that a person should be told, although nothing went wrong.
    #[serde(skip)]
    pub has_notice: bool,
    /// The groups that its owners need, and so the best place for a missing rule.
    #[serde(skip)]
    pub wanted: Groups,
    #[serde(skip)]
    pub probe_tag: Option<String>,
    #[serde(skip)]
    pub verification: Verification,
    /// Whether its findings are left to the next sweep, since they have nothing to do with its event.
    #[serde(skip)]
    pub is_incidental: bool,
}

/// What `verify` found, by the names of the checks.
#[derive(Clone, Debug, Default)]
pub struct Verification {
    /// Each check that says `no`, with the code of a cause and a cluster that it stops.
    pub faults: BTreeSet<(String, &'static str, String)>,
    /// The checks that were made, and left no doubt.
    pub settled: BTreeSet<String>,
    /// Those whose fault is in the very thing that `changed_by` changed.
    pub explained: BTreeSet<String>,
}

/// How a function runs. `doctor` reads it from the log.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Running {
    pub version: String,
    pub mode: Mode,
    pub verify: bool,
}

impl Running {
    pub fn with(config: &Config) -> Self {
        Self {
            version: env!("CARGO_PKG_VERSION").to_owned(),
            mode: config.mode,
            verify: config.verify,
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct ProbeAnswer {
    /// The value of the probe's tag.
    pub token: String,
    #[serde(flatten)]
    pub running: Running,
    /// The writes whose dry runs passed.
    pub dry_runs: Vec<String>,
}

impl Outcome {
    /// An outcome that names only its cloud, to be filled in.
    pub fn on(cloud: Cloud) -> Self {
        Self {
            cloud,
            account: None,
            region: None,
            resource: None,
            name: None,
            kind: None,
            event_id: None,
            status: Status::Unchanged,
            reason: None,
            message: String::new(),
            owners: Vec::new(),
            changes: Vec::new(),
            warnings: Vec::new(),
            names: BTreeMap::new(),
            released_for: BTreeSet::new(),
            recorded: BTreeSet::new(),
            contested: BTreeSet::new(),
            cut_short: false,
            has_notice: false,
            changed_by: None,
            also_changed_by: Vec::new(),
            probe: None,
            probe_tag: None,
            wanted: Groups::new(),
            verification: Verification::default(),
            is_incidental: false,
        }
    }

    pub fn done(self, status: Status, message: impl Into<String>) -> Self {
        Self {
            status,
            message: message.into(),
            ..self
        }
    }

    /// Takes a problem's status. What was changed before the problem stays in the message.
    pub fn stopped(self, problem: impl Into<Problem>) -> Self {
        let problem = problem.into();
        let message = match self.status {
            Status::Changed | Status::Planned => {
                format!("{}, but {}", self.message, problem.message)
            }
            _ => problem.message,
        };
        Self {
            status: problem.reason.status(),
            reason: Some(problem.reason),
            message,
            ..self
        }
    }

    /// Keeps what an earlier, unfinished try at the same work changed.
    pub fn after(mut self, earlier: Self) -> Self {
        if self.changes.is_empty() && !earlier.changes.is_empty() {
            (self.changes, self.names) = (earlier.changes, earlier.names);
            self.status = self.status.max(Status::Changed);
            self.has_notice |= earlier.has_notice;
            self.warnings
                .retain(|warning| !earlier.warnings.contains(warning));
            self.warnings.extend(earlier.warnings);
        }
        self
    }

    pub fn warns_of(&self, code: Code) -> bool {
        self.warnings.iter().any(|warning| warning.code == code)
    }

    /// Whether a person should hear of it.
    pub fn is_finding(&self) -> bool {
        !self.is_incidental
            && (matches!(self.status, Status::Refused | Status::Failed)
                || self.has_notice
                || self.alarming_warnings().next().is_some())
    }

    pub fn alarming_warnings(&self) -> impl Iterator<Item = &Warning> {
        let alarming = [
            Code::PortsClosed,
            Code::Unreachable,
            Code::DriverWithoutOwner,
        ];
        self.warnings
            .iter()
            .filter(move |warning| alarming.contains(&warning.code))
    }

    /// Whether its event has to be delivered again.
    pub fn is_unfinished(&self) -> bool {
        self.status >= Status::Waiting
    }
}

/// How many outcomes of each status a sweep had.
#[derive(Debug, Default, Serialize)]
pub struct Tally {
    #[serde(flatten)]
    pub statuses: BTreeMap<Status, usize>,
    #[serde(skip)]
    pub reasons: BTreeMap<Reason, usize>,
    pub findings: usize,
    /// How many resources and lists the sweep had no time for.
    #[serde(skip_serializing_if = "is_zero")]
    pub unfinished: usize,
}

fn is_zero(count: &usize) -> bool {
    *count == 0
}

impl Tally {
    pub fn add(&mut self, outcome: &Outcome) {
        *self.statuses.entry(outcome.status).or_default() += 1;
        if let Some(reason) = outcome.reason {
            *self.reasons.entry(reason).or_default() += 1;
        }
        self.findings += usize::from(outcome.is_finding());
        self.unfinished += usize::from(outcome.cut_short);
    }

    pub fn of(&self, status: Status) -> usize {
        self.statuses.get(&status).copied().unwrap_or(0)
    }
}

#[cfg(test)]
mod tests;
