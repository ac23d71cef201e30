//! A plan: operations in order, each with what must hold before and after it. Executing it decides nothing.

pub mod condition;
pub mod edit;
pub mod outcome;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use self::condition::Condition;
use self::outcome::Change;
use super::catalog::kinds::Kind;
use super::model::ids::{Attachment, ClusterLabel, EndpointId, GroupId, Groups, ResourceRef, Tags};
use super::model::problem::{Problem, Warning};
use super::model::resources::EndpointRef;
use super::ownership::owner::Owner;

/// One call that writes.
#[derive(Clone, Debug, PartialEq)]
pub enum Operation {
    /// Sets tags on an endpoint's interface, and leaves its other tags alone.
    TagEndpoint { at: EndpointRef, tags: Tags },
    /// Removes those of these tags from an endpoint's interface that still have these values.
    UntagEndpoint { at: EndpointRef, tags: Tags },
    /// Replaces an endpoint's list, whatever it is by now.
    ReplaceGroups { at: EndpointRef, groups: Groups },
    /// Replaces an endpoint's list and all its tags, if it still has this version.
    ReplaceBoth {
        at: EndpointRef,
        groups: Groups,
        tags: Tags,
        version: Option<String>,
    },
    /// Sets tags on storage or an add-on.
    Tag {
        resource: ResourceRef,
        arn: String,
        tags: Tags,
    },
    Untag {
        resource: ResourceRef,
        arn: String,
        keys: Vec<String>,
    },
    UpdateAddon {
        resource: ResourceRef,
        values: Value,
        role: Option<String>,
    },
    /// Switches on a GKE cluster's FUSE add-on. `addons` are all that it has before.
    EnableFuse {
        resource: ResourceRef,
        version: Option<String>,
        addons: serde_json::Map<String, Value>,
    },
    /// Replaces all of a GKE cluster's labels, if they still have this fingerprint.
    Label {
        resource: ResourceRef,
        labels: Tags,
        fingerprint: String,
    },
}

/// A sentence about a write, for before and for after it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Wording {
    pub planned: String,
    pub done: String,
}

impl Wording {
    /// `verb` is as it follows "would", and `past` is its past tense.
    pub fn new(verb: &str, past: &str, object: &str) -> Self {
        Self {
            planned: format!("would {verb} {object}"),
            done: format!("{past} {object}"),
        }
    }
}

/// What an outcome says about an operation that the cloud has accepted.
#[derive(Clone, Debug, PartialEq)]
pub enum Effect {
    /// Nothing: it only prepares or completes another operation.
    Unsaid,
    Groups {
        endpoint: EndpointId,
        before: Groups,
        after: Groups,
    },
    /// `sent` is said until the update has succeeded.
    Setting {
        change: Change,
        sent: String,
        wording: Wording,
    },
    /// Only mountlink's own tags change.
    Recorded(Wording),
}

#[derive(Clone, Debug)]
pub struct Step {
    /// What a read just before the operation must show.
    pub precondition: Option<Condition>,
    pub operation: Operation,
    /// What reads after it must come to show.
    pub postcondition: Option<Condition>,
    pub effect: Effect,
}

impl Step {
    pub fn new(operation: Operation, effect: Effect) -> Self {
        Self {
            precondition: None,
            operation,
            postcondition: None,
            effect,
        }
    }

    pub fn only_if(self, condition: Condition) -> Self {
        Self {
            precondition: Some(condition),
            ..self
        }
    }

    pub fn until(self, condition: Condition) -> Self {
        Self {
            postcondition: Some(condition),
            ..self
        }
    }
}

/// The steps for one endpoint or setting. A step that fails ends its own lane, and no other.
#[derive(Clone, Debug, Default)]
pub struct Lane {
    pub change: Vec<Step>,
    /// These come after every lane's change, and after the summary.
    pub confirm: Vec<Step>,
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub lanes: Vec<Lane>,
    /// Writes that are only for people. They follow the changes, if those all succeed.
    pub summary: Vec<Operation>,
    /// Whether the rest of the work can be planned only once these steps are done.
    pub has_sequel: bool,
    /// Held groups that are missing. A second look must agree before they are reported.
    pub contested: BTreeSet<Attachment>,
    /// Pending groups that are missing. Another run may have just attached them.
    pub interrupted: BTreeSet<Attachment>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
    pub particulars: Particulars,
}

/// What a planner has learnt about its resource, for the outcome.
#[derive(Clone, Debug, Default)]
pub struct Particulars {
    pub kind: Option<Kind>,
    pub name: Option<String>,
    /// The value of its probe tag.
    pub probe_tag: Option<String>,
    pub account: Option<String>,
    pub owners: Vec<Owner>,
    /// The names of the groups that the resource has, or is to get.
    pub names: BTreeMap<GroupId, String>,
    /// What to say if nothing is written and nothing is wrong.
    pub as_it_is: String,
    /// The groups that its owners need, and that it has or is getting.
    pub wanted: Groups,
    /// The clusters in the record that a release is for.
    pub released_for: BTreeSet<ClusterLabel>,
    /// For a release, every cluster that the record names.
    pub recorded: BTreeSet<ClusterLabel>,
    /// Why mountlink writes what it does, where that is not plain.
    pub cause: Option<String>,
    /// What a person should be told if the plan is carried out.
    pub notice: Option<String>,
}

impl Plan {
    pub fn stopped_by(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }

    pub fn writes(&self) -> bool {
        !self.lanes.is_empty()
    }

    /// Every lane's steps, lane by lane.
    pub fn steps(&self) -> impl Iterator<Item = &Step> {
        self.lanes
            .iter()
            .flat_map(|lane| lane.change.iter().chain(&lane.confirm))
    }

    /// Each group that comes to an endpoint, or goes from it.
    pub fn moves(&self) -> Vec<Attachment> {
        let mut moves = Vec::new();
        for step in self.steps() {
            if let Effect::Groups {
                endpoint,
                before,
                after,
            } = &step.effect
            {
                moves.extend(
                    before
                        .symmetric_difference(after)
                        .map(|group| (endpoint.clone(), group.clone())),
                );
            }
        }
        moves
    }

    /// Gives a setting's plan its one step.
    pub fn take_step(&mut self, step: Step) {
        self.lanes.push(Lane {
            change: vec![step],
            confirm: Vec::new(),
        });
    }
}
