//! What a release takes away, and what it must leave to the storage's other owners.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::model::cluster::Claim;
use crate::core::model::ids::{ClusterLabel, GroupId, Groups};
use crate::core::model::inventory::Evidence;
use crate::core::model::problem::{Problem, Reason};
use crate::core::model::record::{Bar, Entry, Hold, Record};
use crate::core::model::resources::State;
use crate::core::ownership::liveness::ClusterLiveness;
use crate::core::ownership::observation::Observation;
use crate::core::ownership::owner::Owner;
use crate::core::ownership::{rules, selector};
use crate::core::request::{Intent, Request};
use crate::core::shell_words;

#[derive(Default)]
pub struct Leaving {
    pub clusters: BTreeSet<ClusterLabel>,
    pub group: Option<GroupId>,
    /// Whether a group goes whoever holds it.
    pub is_for_all: bool,
    /// Whether mountlink decided it, because the clusters are gone.
    pub is_automatic: bool,
    /// The other current owners that would be given each group, whether or not a run has recorded them.
    pub co_owners: BTreeMap<GroupId, BTreeSet<ClusterLabel>>,
    /// The groups that stay as they are, each with why it may still be needed.
    pub doubts: BTreeMap<GroupId, String>,
}

impl Leaving {
    pub fn covers(&self, id: &GroupId, entry: &Entry) -> bool {
        self.covers_group(id) && (self.is_for_all || !entry.owners.is_disjoint(&self.clusters))
    }

    pub fn covers_group(&self, id: &GroupId) -> bool {
        let mut only = self.group.iter();
        only.all(|group| Record::is_key_of(id, group)) && !self.doubts.contains_key(id)
    }

    /// The groups that the clusters would lose now. Storage that is being updated takes no write, and has none.
    pub fn groups(&self, observation: &Observation) -> Groups {
        if matches!(observation.storage.state, State::Settling(_)) {
            return Groups::new();
        }
        let endpoints = observation.endpoints.iter();
        let entries = endpoints.flat_map(|endpoint| &endpoint.record.groups);
        let held =
            entries.filter(|(id, entry)| entry.hold != Hold::Released && self.covers(id, entry));
        held.map(|(id, _)| id.clone()).collect()
    }

    /// The groups whose automatic release a person makes their own, which would keep them from every cluster.
    fn made_lasting(&self, observation: &Observation) -> Groups {
        let endpoints = observation.endpoints.iter();
        let entries = endpoints.flat_map(|endpoint| &endpoint.record.groups);
        let taken_over = entries.filter(|(id, entry)| {
            !self.is_automatic && entry.is_automatic() && self.covers(id, entry)
        });
        taken_over.map(|(id, _)| id.clone()).collect()
    }

    /// Whether nobody would be left to hold a group on some endpoint.
    fn detaches(&self, observation: &Observation, group: &GroupId) -> bool {
        let mut entries = observation.entries(group);
        !self.co_owners.contains_key(group)
            && entries.any(|(_, entry)| entry.owners.is_subset(&self.clusters))
    }

    /// An owner may have come since the last run, as one does that takes over from the cluster that leaves.
    pub fn keep_for_co_owners(
        &mut self,
        observation: &Observation,
        request: &Request,
    ) -> Evidence<()> {
        let groups = self.groups(observation);
        let at_stake = &groups | &self.made_lasting(observation);
        if self.is_for_all || at_stake.is_empty() {
            return Ok(());
        }
        let owners = rules::owners(observation, request)?;
        let (recorded, mut undecided) = (super::recorded(observation), owners.problems);
        for owner in &owners.found {
            let label = owner.label();
            if self.includes(&label, request.intent) {
                continue;
            }
            let choices = match selector::choose(observation, owner, request.config) {
                Ok(choices) => choices,
                // One that runs, and has never had a group of its own, may be mounting through this one.
                Err(problem) => {
                    let is_recorded = recorded
                        .iter()
                        .any(|cluster_label| cluster_label.is_same_cluster(&label));
                    let needs_none = problem.reason == Reason::NoStorageGroup
                        && (is_recorded || !ClusterLiveness::of(observation, &label)?.is_running());
                    undecided.extend((!needs_none).then_some(problem));
                    continue;
                }
            };
            for group in choices.into_iter().map(|choice| choice.group) {
                if at_stake.contains(&group) && !is_barred(observation, &group, &label)? {
                    let co_owners = self.co_owners.entry(group).or_default();
                    co_owners.insert(label.clone());
                }
            }
        }
        let problem = Problem::worst(undecided);
        for group in groups {
            let doubt = match &problem {
                Some(problem) => Some(problem.to_string()),
                None => unseen_owner(observation, &group, &owners.unresolved, request),
            };
            if let Some(doubt) = doubt.filter(|_| self.detaches(observation, &group)) {
                let doubt = format!("another owner may need it ({doubt})");
                self.doubts.insert(group, doubt);
            }
        }
        Ok(())
    }

    /// On OKE, a person's name for a cluster also stands for a namesake that no record has yet.
    fn includes(&self, owner: &ClusterLabel, intent: &Intent) -> bool {
        let is_named = match intent {
            Intent::Release(scope) => scope.cluster.iter().any(|name| owner.answers_to(name)),
            Intent::Attach | Intent::Resume | Intent::Teardown(_) => false,
        };
        is_named || self.clusters.iter().any(|own| own.is_same_cluster(owner))
    }

    /// A doubt needs a person only where it alone keeps the group attached.
    pub fn problems(&self, observation: &Observation) -> Vec<Problem> {
        let problem = |(group, doubt): (&GroupId, &String)| {
            let reason = if self.detaches(observation, group) {
                Reason::ReleaseInDoubt
            } else {
                Reason::ClusterAlive
            };
            let id = &observation.storage.id;
            reason.because(format!(
                "{} stays attached: {doubt}; to detach it for every owner, run `{}`",
                observation.name_of(group),
                shell_words(&["mountlink", "release", id, "--group", group])
            ))
        };
        self.doubts.iter().map(problem).collect()
    }
}

/// A name that the group is designated for, and that fits no cluster in sight or in the record.
fn unseen_owner(
    observation: &Observation,
    group: &GroupId,
    unresolved: &[String],
    request: &Request,
) -> Option<String> {
    let recorded = super::recorded(observation);
    let mut unseen = unresolved.iter();
    let name = unseen.find(|name| {
        let owner = Owner::named(Claim::new(name, ""));
        let choices = selector::choose(observation, &owner, request.config).unwrap_or_default();
        choices.iter().any(|choice| choice.group == *group)
            && !recorded.iter().any(|label| label.answers_to(name))
    })?;
    Some(format!(
        "the storage names {name:?}, which may be a cluster in a compartment that is not read"
    ))
}

/// Whether an earlier release keeps a group from an owner.
fn is_barred(observation: &Observation, group: &GroupId, owner: &ClusterLabel) -> Evidence<bool> {
    Ok(match observation.bar_to(group, owner) {
        None => false,
        Some(Bar::WhileGone) => !ClusterLiveness::of(observation, owner)?.is_running(),
        Some(Bar::Others | Bar::Own) => true,
    })
}
