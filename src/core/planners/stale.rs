//! The groups that mountlink holds on a resource although no present owner wants them.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::join;
use crate::core::model::cluster::{Existence, Recorded};
use crate::core::model::ids::{ClusterLabel, GroupId};
use crate::core::model::inventory::Evidence;
use crate::core::model::problem::Reason;
use crate::core::ownership::observation::Observation;
use crate::core::plan::edit::Decision;

pub struct Stale {
    pub group: GroupId,
    pub message: String,
}

/// Nothing is stale while it is not known who the owners are, or what one of them wants.
pub fn find(observation: &Observation, decision: &Decision) -> Evidence<Vec<Stale>> {
    let has_chosen = decision.choices.len() == observation.owners.found.len();
    let mut problems = decision.problems.iter();
    let is_let_alone =
        problems.any(|problem| matches!(problem.reason, Reason::Ignored | Reason::Gone));
    if !has_chosen || is_let_alone || !observation.owners.problems.is_empty() {
        return Ok(Vec::new());
    }
    let chosen = decision.choices.values().flatten();
    let chosen = BTreeSet::from_iter(chosen.map(|choice| &choice.group));

    let mut stale = BTreeMap::<&GroupId, BTreeSet<&ClusterLabel>>::new();
    for endpoint in &observation.endpoints {
        for (group, entry) in &endpoint.record.groups {
            let is_held = !entry.hold.is_let_go() && endpoint.groups.contains(group);
            let may_be_wanted = decision
                .undecided
                .iter()
                .any(|label| entry.is_owned_by(label));
            if is_held
                && !may_be_wanted
                && !chosen.contains(group)
                && !has_unseen_owner(observation, &entry.owners)?
            {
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
    Ok(stale.into_iter().map(describe).collect())
}

/// Whether the storage still names a holder that no list shows. That may live in a compartment that is not read.
fn has_unseen_owner(observation: &Observation, holders: &BTreeSet<ClusterLabel>) -> Evidence<bool> {
    for holder in holders {
        let mut names = observation.owners.unresolved.iter();
        if names.any(|name| holder.answers_to(name))
            && *observation
                .inventory
                .existence(&Recorded::of(observation, holder))?
                != Existence::Deleted
        {
            return Ok(true);
        }
    }
    Ok(false)
}
