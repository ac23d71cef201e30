//! The groups that mountlink holds on a resource although no present owner wants them.

use std::collections::{BTreeMap, BTreeSet};

use super::edit::Decision;
use super::ids::{ClusterLabel, GroupId};
use super::join;
use super::observation::Observation;
use super::outcome::Reason;

pub struct Stale {
    pub group: GroupId,
    pub message: String,
}

/// Nothing is stale while it is not known who the owners are, or what one of them wants.
pub fn find(observation: &Observation, decision: &Decision) -> Vec<Stale> {
    let has_chosen = decision.choices.len() == observation.owners.found.len();
    let mut problems = decision.problems.iter();
    let is_let_alone = problems.any(|it| matches!(it.reason, Reason::Ignored | Reason::Gone));
    if !has_chosen || is_let_alone || !observation.owners.problems.is_empty() {
        return Vec::new();
    }
    let chosen = decision.choices.values().flatten();
    let chosen = BTreeSet::from_iter(chosen.map(|choice| &choice.group));

    let mut stale = BTreeMap::<&GroupId, BTreeSet<&ClusterLabel>>::new();
    for endpoint in &observation.endpoints {
        for (group, entry) in &endpoint.record.groups {
            let is_held = !entry.hold.is_let_go() && endpoint.groups.contains(group);
            let may_be_wanted = decision.undecided.iter().any(|it| entry.is_owned_by(it));
            if is_held && !may_be_wanted && !chosen.contains(group) {
                stale.entry(group).or_default().extend(&entry.owners);
            }
        }
    }
    let describe = |(group, holders): (&GroupId, BTreeSet<&ClusterLabel>)| Stale {
        message: format!(
            "mountlink attached {} for {}, and no present owner wants it",
            observation.name_of(group),
            join(holders, ", ")
        ),
        group: group.clone(),
    };
    stale.into_iter().map(describe).collect()
}
