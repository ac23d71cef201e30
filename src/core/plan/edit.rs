//! What each endpoint's list and record should become, and the steps that get them there.
//!
//! `engine/execute.rs` says why the steps have this order.

use std::collections::{BTreeMap, BTreeSet};

use super::condition::Condition;
use super::{Effect, Lane, Operation, Particulars, Plan, Step, Wording};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::model::ids::{Attachment, ClusterLabel, Groups, Tags};
use crate::core::model::problem::{Code, Problem, Warning};
use crate::core::model::record::{Hold, Record};
use crate::core::model::resources::{Endpoint, PROBE_TAG};
use crate::core::ownership::observation::Observation;
use crate::core::ownership::selector::Choice;
use crate::core::record::summary;

/// The change to one endpoint.
#[derive(Clone, Debug)]
pub struct Edit {
    /// The endpoint as it was planned on.
    pub endpoint: Endpoint,
    pub groups: Groups,
    /// The record to store once the list is confirmed.
    pub record: Record,
    /// Tags to remove from an interface first. `endpoint` is already without them.
    spare: Tags,
}

impl Edit {
    pub fn keeping(endpoint: &Endpoint) -> Self {
        Self {
            endpoint: endpoint.clone(),
            groups: endpoint.groups.clone(),
            record: endpoint.record.clone(),
            spare: Tags::new(),
        }
    }

    /// An edit that leaves only `record` of what the endpoint's record has.
    pub fn forgetting(endpoint: &Endpoint, record: Record) -> Self {
        let mut edit = Self::keeping(endpoint);
        if endpoint.at.resource.service.row().cloud == Cloud::Aws {
            edit.spare = record.spare_tags(endpoint);
            let tags = &mut edit.endpoint.tags;
            tags.retain(|key, _| !edit.spare.contains_key(key));
            edit.endpoint.record = Record::from_interface(tags);
        }
        edit.record = record;
        edit
    }

    pub fn changes_groups(&self) -> bool {
        self.groups != self.endpoint.groups
    }

    pub fn writes(&self) -> bool {
        self.changes_groups() || self.record != self.endpoint.record || !self.spare.is_empty()
    }

    /// Whether it takes back a release that had begun, so that only a later read can confirm the group.
    fn leaves_pending(&self) -> bool {
        self.record.groups.iter().any(|(id, entry)| {
            let was_going = self.endpoint.record.hold(id) == Some(Hold::Releasing);
            was_going && entry.hold == Hold::Pending
        })
    }

    /// The record to store before the list is replaced: each group that comes or goes is in between.
    fn intent(&self) -> Record {
        let mut intent = self.record.clone();
        for (group, entry) in &mut intent.groups {
            match (
                self.endpoint.groups.contains(group),
                self.groups.contains(group),
            ) {
                (false, true) => entry.hold = Hold::Pending,
                (true, false) => entry.hold = Hold::Releasing,
                (true, true) | (false, false) => {}
            }
        }
        intent
    }

    /// What an outcome says of the write that completes this edit.
    fn effect(&self, recorded: &Wording) -> Effect {
        if !self.changes_groups() {
            return Effect::Recorded(recorded.clone());
        }
        Effect::Groups {
            endpoint: self.endpoint.at.id.clone(),
            before: self.endpoint.groups.clone(),
            after: self.groups.clone(),
        }
    }

    /// Each tag goes only if it still has the value that was read, so this needs no check before it.
    fn removal_of_spare_tags(&self) -> Option<Step> {
        if self.spare.is_empty() {
            return None;
        }
        let mut was = self.endpoint.clone();
        was.tags.extend(self.spare.clone());
        was.record = Record::from_interface(&was.tags);
        let operation = Operation::UntagEndpoint {
            at: was.at.clone(),
            tags: self.spare.clone(),
        };
        let wording = Wording::new("remove", "removed", "old records; no group changes");
        let step = Step::new(operation, Effect::Recorded(wording));
        Some(step.until(Condition::Recorded {
            groups: was.groups.clone(),
            was: was.into(),
            record: self.endpoint.record.clone(),
        }))
    }

    /// Where the list and the record are written apart, and no write is conditional.
    fn lane_of_separate_writes(&self, recorded: &Wording) -> Lane {
        let (at, was) = (&self.endpoint.at, || Box::new(self.endpoint.clone()));
        let tag = |old: &Record, new: &Record, effect| {
            Step::new(
                Operation::TagEndpoint {
                    at: at.clone(),
                    tags: old.interface_update(new),
                },
                effect,
            )
        };
        let has = |groups: &Groups, record: &Record| Condition::Recorded {
            was: was(),
            groups: groups.clone(),
            record: record.clone(),
        };
        let old = &self.endpoint.record;
        if !self.changes_groups() {
            let mut step =
                tag(old, &self.record, self.effect(recorded)).only_if(has(&self.groups, old));
            if self.leaves_pending() {
                step = step.until(has(&self.groups, &self.record));
            }
            return Lane {
                change: Vec::from_iter(self.removal_of_spare_tags()),
                confirm: Vec::from_iter((self.record != *old).then_some(step)),
            };
        }

        let intent = self.intent();
        let declare = (intent != *old).then(|| tag(old, &intent, Effect::Unsaid));
        let replace = Step::new(
            Operation::ReplaceGroups {
                at: at.clone(),
                groups: self.groups.clone(),
            },
            self.effect(recorded),
        )
        .only_if(has(&self.endpoint.groups, &intent))
        .until(Condition::Replaced {
            was: was(),
            groups: self.groups.clone(),
            record: intent.clone(),
        });
        let confirm =
            tag(&intent, &self.record, Effect::Unsaid).only_if(has(&self.groups, &intent));
        let steps = [self.removal_of_spare_tags(), declare, Some(replace)];
        Lane {
            change: steps.into_iter().flatten().collect(),
            confirm: vec![confirm],
        }
    }

    /// Where one conditional write takes both.
    fn lane_of_one_write(&self, recorded: &Wording) -> Lane {
        let was = &self.endpoint;
        let version = was.version.clone();
        let (groups, tags) = (self.groups.clone(), self.record.tags_on(was));
        let wanted = Endpoint {
            groups: groups.clone(),
            tags: tags.clone(),
            ..was.clone()
        };
        let step = Step::new(
            Operation::ReplaceBoth {
                at: was.at.clone(),
                groups,
                tags,
                version,
            },
            self.effect(recorded),
        )
        .only_if(Condition::Untouched {
            was: was.clone().into(),
        })
        .until(Condition::Updated {
            wanted: wanted.into(),
        });
        Lane {
            change: vec![step],
            confirm: Vec::new(),
        }
    }
}

/// What the attachments planner or the release planner has decided.
#[derive(Clone, Debug, Default)]
pub struct Decision {
    /// One for each endpoint, whether or not it writes; or none, if nothing may be written.
    pub edits: Vec<Edit>,
    /// Each owner's groups, with the reasons.
    pub choices: BTreeMap<ClusterLabel, Vec<Choice>>,
    /// The owners whose groups could not be chosen, because their selectors fail.
    pub undecided: BTreeSet<ClusterLabel>,
    /// The chosen groups that nothing holds back.
    pub wanted: Groups,
    /// The owners that have such a group.
    pub served: BTreeSet<ClusterLabel>,
    /// For each owner, the chosen groups that its own release holds back.
    pub released_by: BTreeMap<ClusterLabel, Groups>,
    pub contested: BTreeSet<Attachment>,
    pub interrupted: BTreeSet<Attachment>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
}

/// The words that differ between attaching and releasing.
pub struct Words {
    /// For an edit of the record alone.
    pub recorded: Wording,
    pub as_it_is: String,
    /// The owners to name in the summary.
    pub owners: BTreeSet<String>,
}

impl Decision {
    pub fn stopped_by(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }

    /// The groups that some endpoint gets.
    pub fn added_groups(&self) -> Groups {
        let edits = self.edits.iter();
        edits
            .flat_map(|edit| &edit.groups - &edit.endpoint.groups)
            .collect()
    }

    pub fn writes(&self) -> bool {
        self.edits.iter().any(Edit::writes)
    }

    pub fn warn(&mut self, warning: Warning) {
        if !self.warnings.contains(&warning) {
            self.warnings.push(warning);
        }
    }

    pub fn into_plan(mut self, observation: &Observation, words: Words) -> Plan {
        let storage = observation.storage;
        let summary = self.summary(observation, &words.owners);
        let lane = |edit: &Edit| match storage.kind.cloud() {
            Cloud::Aws => edit.lane_of_separate_writes(&words.recorded),
            Cloud::Oci | Cloud::Gcp => edit.lane_of_one_write(&words.recorded),
        };
        let lanes = self
            .edits
            .iter()
            .filter(|edit| edit.writes())
            .map(lane)
            .collect();
        let present = observation
            .endpoints
            .iter()
            .flat_map(|endpoint| endpoint.groups.iter().chain(endpoint.record.groups.keys()));
        let named = present
            .chain(&self.wanted)
            .filter_map(|id| Some((id.clone(), observation.group(id)?.name.clone())));
        let particulars = Particulars {
            kind: Some(storage.kind),
            name: observation.name().map(str::to_owned),
            probe_tag: observation.tags.get(PROBE_TAG).cloned(),
            account: storage.account().map(str::to_owned),
            owners: observation.owners.found.clone(),
            names: named.collect(),
            as_it_is: words.as_it_is,
            wanted: self.wanted.clone(),
            ..Particulars::default()
        };
        Plan {
            lanes,
            summary,
            has_sequel: self
                .edits
                .iter()
                .any(|edit| edit.writes() && edit.leaves_pending()),
            contested: self.contested,
            interrupted: self.interrupted,
            problems: self.problems,
            warnings: self.warnings,
            particulars,
        }
    }

    /// Terraform strips the summary, so it is written only when a record changes.
    fn summary(&mut self, observation: &Observation, owners: &BTreeSet<String>) -> Vec<Operation> {
        let storage = observation.storage;
        if storage.kind.cloud() != Cloud::Aws
            || storage.kind.category() != Category::Storage
            || !self.writes()
        {
            return Vec::new();
        }
        let groups = self
            .edits
            .iter()
            .flat_map(|edit| &edit.groups)
            .map(|id| &**id)
            .collect();
        let owners = owners.iter().map(String::as_str).collect();
        let Some(update) = summary::update(observation.tags, &owners, &groups) else {
            self.warn(Code::SummaryNotWritten.warn(
                "the file system has no room for the owners and groups tags; the record on its interfaces is complete",
            ));
            return Vec::new();
        };
        let mut operations = Vec::new();
        if !update.remove.is_empty() {
            operations.push(Operation::Untag {
                resource: storage.reference(),
                arn: storage.arn.clone(),
                keys: update.remove,
            });
        }
        if !update.set.is_empty() {
            operations.push(Operation::Tag {
                resource: storage.reference(),
                arn: storage.arn.clone(),
                tags: update.set,
            });
        }
        operations
    }
}
