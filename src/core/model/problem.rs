//! The statuses, reasons and warnings that an outcome can have. Their names are a contract with users.

use std::collections::BTreeSet;
use std::fmt;

use serde::Serialize;

/// In rising order of severity. `Waiting` is above `Refused` because only `Waiting` has its event delivered again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Skipped,
    Unchanged,
    Planned,
    Changed,
    Refused,
    Waiting,
    Failed,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Reason {
    NoOwner,
    NoStorageGroup,
    Ignored,
    Released,
    Gone,
    FailedCall,
    IrrelevantEvent,
    NotInRegion,
    ClusterAlive,
    AlreadyAdmitted,
    NotReady,
    Busy,
    Throttled,
    GroupLimit,
    TagLimit,
    GroupNotFound,
    AmbiguousOwner,
    AmbiguousGroup,
    Contested,
    Locked,
    LastGroup,
    SecondClusterGroup,
    SchemaMismatch,
    UpdateFailed,
    NoWorkloadIdentity,
    UnknownRecord,
    ReleaseInDoubt,
    AccessDenied,
    BadEvent,
    CloudError,
}

impl Reason {
    pub fn status(self) -> Status {
        use Reason::*;
        match self {
            NoOwner | NoStorageGroup | Ignored | Released | Gone | FailedCall | IrrelevantEvent
            | NotInRegion | ClusterAlive | AlreadyAdmitted => Status::Skipped,
            NotReady | Busy | Throttled => Status::Waiting,
            GroupLimit | TagLimit | GroupNotFound | AmbiguousOwner | AmbiguousGroup | Contested
            | Locked | LastGroup | SecondClusterGroup | SchemaMismatch | UpdateFailed
            | NoWorkloadIdentity | UnknownRecord | ReleaseInDoubt => Status::Refused,
            AccessDenied | BadEvent | CloudError => Status::Failed,
        }
    }

    pub fn because(self, message: impl Into<String>) -> Problem {
        Problem {
            reason: self,
            message: message.into(),
        }
    }
}

/// Why something was not done.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct Problem {
    pub reason: Reason,
    pub message: String,
}

impl Problem {
    /// The most severe of several problems, with all their messages.
    pub fn worst(problems: impl IntoIterator<Item = Self>) -> Option<Self> {
        let mut said = BTreeSet::new();
        let mut problems = Vec::from_iter(problems);
        problems.retain(|problem| said.insert(problem.message.clone()));
        problems.sort_by_key(|problem| std::cmp::Reverse(problem.reason.status()));
        problems
            .into_iter()
            .reduce(|worst, next| worst.reason.because(format!("{worst}; {next}")))
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    PortsClosed,
    PortsUnchecked,
    Unreachable,
    Unverified,
    GroupClosed,
    DefaultGroupOnly,
    DriverWithoutOwner,
    BadOwnerTag,
    OwnerSkipped,
    ReleaseUnfinished,
    AttachedAgain,
    StaleAttachment,
    ReleasedButRunning,
    ManagedElsewhere,
    AddonsUnchecked,
    SummaryNotWritten,
    RecordNotCleared,
    LustreGroupsRefused,
    NoWorkloadIdentity,
    DryRunFailed,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Warning {
    pub code: Code,
    pub message: String,
    /// For `unreachable`, the code that `explain` gives its cause.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub cause: Option<&'static str>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Code {
    pub fn warn(self, message: impl Into<String>) -> Warning {
        Warning {
            code: self,
            message: message.into(),
            cause: None,
            fix: None,
        }
    }
}

macro_rules! display_as_in_json {
    ($($name:ty),*) => {$(
        impl fmt::Display for $name {
            fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.serialize(f)
            }
        }
    )*};
}
display_as_in_json!(Status, Reason, Code);
