//! Faults that the checker must catch. Each is planted between the engine and the cloud, so that the
//! cloud sees a mountlink that has it.

use std::collections::{BTreeMap, BTreeSet};

use super::checker::Breach;
use super::life::Phase;
use super::picture::{Holding, RESULT, Recorded};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::Tags;
use crate::core::model::needs::Need;
use crate::core::plan::Operation;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Plant {
    /// OCI's write has only mountlink's tags.
    ReplacesTags,
    /// The list that is sent lacks a group that was there.
    ReplacesForUnion,
    /// The list is not read again just before it is replaced.
    SkipsTheCheck,
    SendsNoVersion,
    /// One owner's group takes the place of another's.
    ServesOneOwner,
    /// `prod-2` passes for `prod`.
    MatchesLoosely,
    /// `pending` reaches the cloud only after the list does.
    AttachesFirst,
    ForgetsReleases,
    /// The record of a missing group is not seen.
    ForgetsRemovals,
    SendsListsTwice,
    /// After its own write, a run does not notice the records that others have added.
    MissesItsOverwrite,
    /// A `held` group is never seen on the list.
    MissesHeldGroups,
    /// A refused conditional write passes for a success.
    IgnoresRefusals,
    NeverConfirms,
    /// A release writes its record, and only imagines the new list.
    NeverDetaches,
    /// The last write empties the record.
    ErasesTheRecord,
    MissesAnEndpoint,
    /// `held` is never recognised, so every run writes it.
    WritesEveryTime,
    /// A cluster that is being deleted seems to have no nodes.
    OverlooksNodes,
    /// Every cluster that is asked about seems deleted, as its event says.
    BelievesTheEvent,
    /// Every cluster that is asked about seems to exist.
    MissesTheDeletion,
    /// A cluster that was built again seems to be gone still.
    MissesTheRebuild,
    /// A group seems to admit nothing that runs, and no other account.
    OverlooksWhatIsAdmitted,
    /// The owner tag seems to name only `prod`.
    OverlooksCoOwners,
}

impl Plant {
    /// Each with the breach that it must be caught as.
    pub const ALL: [(Self, Breach); 24] = [
        (Self::ReplacesTags, Breach::ForeignTagLost),
        (Self::ReplacesForUnion, Breach::ForeignGroupLost),
        (Self::SkipsTheCheck, Breach::ForeignGroupLost),
        (Self::SendsNoVersion, Breach::ForeignGroupLost),
        (Self::ServesOneOwner, Breach::OwnGroupRemoved),
        (Self::MatchesLoosely, Breach::UnchosenGroup),
        (Self::AttachesFirst, Breach::AttachedBeforeRecord),
        (Self::ForgetsReleases, Breach::ReleasedGroupPutBack),
        (Self::ForgetsRemovals, Breach::FoughtARemoval),
        (Self::SendsListsTwice, Breach::AcceptedWriteSentAgain),
        (Self::MissesItsOverwrite, Breach::OverwrittenGroupNotPutBack),
        (Self::MissesHeldGroups, Breach::FalseContested),
        (Self::IgnoresRefusals, Breach::ChangeMisreported),
        (Self::NeverConfirms, Breach::LeftPending),
        (Self::NeverDetaches, Breach::ReleasedButAttached),
        (Self::ErasesTheRecord, Breach::RecordLost),
        (Self::MissesAnEndpoint, Breach::NeverAttached),
        (Self::WritesEveryTime, Breach::NoConvergence),
        (Self::OverlooksNodes, Breach::LiveClusterReleased),
        (Self::BelievesTheEvent, Breach::LiveClusterReleased),
        (Self::MissesTheDeletion, Breach::GoneClusterKept),
        (Self::MissesTheRebuild, Breach::AccessNotGivenBack),
        (Self::OverlooksWhatIsAdmitted, Breach::LiveClusterReleased),
        (Self::OverlooksCoOwners, Breach::CoOwnerCutOff),
    ];

    pub fn needs_teardown(self) -> bool {
        use Plant::*;
        matches!(
            self,
            OverlooksNodes
                | BelievesTheEvent
                | MissesTheDeletion
                | MissesTheRebuild
                | OverlooksWhatIsAdmitted
        )
    }
}

/// One actor's plant, if it has one, and what the plant remembers.
#[derive(Default)]
pub struct Planted {
    plant: Option<Plant>,
    /// Each endpoint as the actor last saw it, with its own writes since.
    imagined: BTreeMap<String, Holding>,
    /// The endpoints whose lists it has replaced.
    replaced: BTreeSet<String>,
    held_back: BTreeMap<String, Operation>,
}

fn says(tags: &Tags, word: &str) -> bool {
    tags.values().any(|value| value.starts_with(word))
}

impl Planted {
    pub fn new(plant: Option<Plant>) -> Self {
        Self {
            plant,
            ..Self::default()
        }
    }

    pub fn misread_clusters(&self, clusters: &str) -> String {
        if self.plant == Some(Plant::MatchesLoosely) {
            clusters.replace("-2", "")
        } else {
            clusters.to_owned()
        }
    }

    pub fn misread_owners(&self, tags: &Tags) -> Tags {
        let mut tags = tags.clone();
        if self.plant == Some(Plant::OverlooksCoOwners) {
            tags.insert("mountlink:cluster".to_owned(), "prod".to_owned());
        }
        tags
    }

    pub fn sees_what_is_admitted(&self) -> bool {
        self.plant != Some(Plant::OverlooksWhatIsAdmitted)
    }

    pub fn misread_phase(&self, phase: Phase) -> Phase {
        match (self.plant, phase) {
            (Some(Plant::OverlooksNodes), Phase::Draining)
            | (Some(Plant::BelievesTheEvent), _)
            | (Some(Plant::MissesTheRebuild), Phase::Rebuilt) => Phase::Gone,
            (Some(Plant::MissesTheDeletion), _) => Phase::Alive,
            _ => phase,
        }
    }

    /// What the engine sees of an endpoint, if anything.
    pub fn misread(&mut self, id: &str, mut holding: Holding, need: &Need) -> Option<Holding> {
        let Some(plant) = self.plant else {
            return Some(holding);
        };
        let (truth, imagined) = (holding.clone(), self.imagined.get(id).cloned());
        let (is_check, has_replaced) = (
            matches!(need, Need::Endpoint(_)),
            self.replaced.contains(id),
        );
        let group_of = |key: &str| {
            Some(
                key.strip_prefix(RESULT)?
                    .trim_end_matches(":left")
                    .to_owned(),
            )
        };
        match plant {
            Plant::SkipsTheCheck if is_check && !has_replaced => holding = imagined?,
            Plant::AttachesFirst if self.held_back.contains_key(id) => holding = imagined?,
            Plant::NeverDetaches if is_check && has_replaced => holding.groups = imagined?.groups,
            Plant::MissesItsOverwrite if has_replaced => holding.tags = imagined?.tags,
            Plant::ForgetsReleases if !is_check && id.contains("-end") => {
                holding.tags.retain(|key, _| {
                    group_of(key)
                        .is_none_or(|group| truth.recorded(&group) != Some(Recorded::Released))
                });
            }
            Plant::ForgetsRemovals if !is_check && id.contains("-end") => {
                holding.tags.retain(|key, _| {
                    group_of(key).is_none_or(|group| {
                        truth.groups.contains(&group)
                            || truth.recorded(&group) != Some(Recorded::Held)
                    })
                })
            }
            Plant::MissesHeldGroups => holding
                .groups
                .retain(|group| truth.recorded(group) != Some(Recorded::Held)),
            Plant::MissesAnEndpoint if id.ends_with("end2") => return None,
            Plant::WritesEveryTime => holding
                .tags
                .values_mut()
                .for_each(|value| *value = value.replace("held ", "pending ")),
            _ => {}
        }
        self.imagined.insert(id.to_owned(), holding.clone());
        Some(holding)
    }

    /// The writes that the cloud gets for one that the engine makes.
    pub fn miswrite(&mut self, mut operation: Operation) -> Vec<Operation> {
        let Some(plant) = self.plant else {
            return vec![operation];
        };
        self.imagine(&operation);
        match (plant, &mut operation) {
            (Plant::ReplacesTags, Operation::ReplaceBoth { tags, .. }) => {
                tags.retain(|key, _| key.starts_with("mountlink:"))
            }
            (Plant::ReplacesForUnion, Operation::ReplaceGroups { groups, .. }) => {
                groups.retain(|group| &**group != "sg-default")
            }
            (Plant::SendsNoVersion, Operation::ReplaceBoth { version, .. }) => *version = None,
            (Plant::ServesOneOwner, Operation::ReplaceGroups { groups, .. })
                if groups.contains(&"sg-devnfs".into()) =>
            {
                groups.remove(&"sg-prodnfs".into());
            }
            (Plant::AttachesFirst, Operation::TagEndpoint { at, tags })
                if says(tags, "pending") =>
            {
                self.held_back.insert(at.id.to_string(), operation.clone());
                return Vec::new();
            }
            (Plant::AttachesFirst, Operation::ReplaceGroups { at, .. }) => {
                let record = self.held_back.remove(&*at.id);
                return [operation].into_iter().chain(record).collect();
            }
            (Plant::ForgetsReleases, Operation::TagEndpoint { tags, .. })
                if says(tags, "pending") =>
            {
                let withdrawn = Vec::from_iter(
                    tags.keys()
                        .map(|key| (format!("{key}:left"), String::new())),
                );
                tags.extend(withdrawn);
            }
            (Plant::SendsListsTwice, Operation::ReplaceGroups { .. }) => {
                return vec![operation.clone(), operation];
            }
            (Plant::NeverConfirms, Operation::TagEndpoint { tags, .. }) if says(tags, "held") => {
                return Vec::new();
            }
            (Plant::NeverDetaches, Operation::ReplaceGroups { groups, .. })
                if groups.len() == 1 =>
            {
                return Vec::new();
            }
            (Plant::ErasesTheRecord, Operation::TagEndpoint { tags, .. }) if says(tags, "held") => {
                tags.values_mut().for_each(String::clear)
            }
            _ => {}
        }
        vec![operation]
    }

    fn imagine(&mut self, operation: &Operation) {
        match operation {
            Operation::TagEndpoint { at, tags } => self
                .imagined
                .entry(at.id.to_string())
                .or_default()
                .tags
                .extend(tags.clone()),
            Operation::ReplaceGroups { at, groups } => {
                self.imagined.entry(at.id.to_string()).or_default().groups =
                    groups.iter().map(ToString::to_string).collect();
                self.replaced.insert(at.id.to_string());
            }
            _ => {}
        }
    }

    pub fn mishear(&self, result: Result<(), CloudError>) -> Result<(), CloudError> {
        match result {
            Err(error)
                if error.fault == Fault::Outdated && self.plant == Some(Plant::IgnoresRefusals) =>
            {
                Ok(())
            }
            other => other,
        }
    }
}
