//! Makes room in a record, by forgetting what can no longer hold anything back.
//!
//! A person's release of a group that still exists is never forgotten.

use std::collections::BTreeSet;

use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::{ClusterLabel, GroupId};
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::problem::Reason;
use crate::core::model::record::{Entry, Hold, Record};
use crate::core::model::resources::Endpoint;
use crate::core::ownership::liveness::ClusterLiveness;
use crate::core::ownership::observation::Observation;
use crate::core::plan::edit::{Decision, Edit};

/// With so many dead facts, a record that is written anyway is cleared of them. The tags are not ours alone.
const CROWDED: usize = 5;

/// The edits to plan an attachment again from, if `first` needs room and some can be made.
pub fn to_fit(observation: &Observation, first: &Decision) -> Evidence<Option<Vec<Edit>>> {
    let is_full = first
        .problems
        .iter()
        .any(|problem| problem.reason == Reason::TagLimit);
    let mut edits = Vec::new();
    for planned in &first.edits {
        let endpoint = &planned.endpoint;
        let mut tidy = tidied(observation, first, endpoint);
        let dead = facts(&endpoint.record) - facts(&tidy);
        let is_crowded = dead >= CROWDED || !planned.record.could_all_go(endpoint);
        if !(is_full || planned.writes() && is_crowded) {
            edits.push(Edit::keeping(endpoint));
            continue;
        }
        // No later event will name a creator again, so one goes only if it is known to be gone.
        for caller in &endpoint.record.callers - &tidy.callers {
            let is_gone = match attempt(ClusterLiveness::of(observation, &caller))? {
                Ok(ClusterLiveness::Deleted) => true,
                Ok(ClusterLiveness::Unlisted) => was_released_for(&endpoint.record, &caller),
                _ => false,
            };
            if !is_gone {
                tidy.callers.insert(caller);
            }
        }
        edits.push(Edit::forgetting(endpoint, tidy));
    }
    Ok(edits.iter().any(Edit::writes).then_some(edits))
}

/// That EKS does not know a name proves nothing, unless a person or a deletion has ended its access before.
fn was_released_for(record: &Record, cluster: &ClusterLabel) -> bool {
    let is_released = |entry: &Entry| {
        entry.was_left_by(cluster) || (entry.hold.is_let_go() && entry.is_owned_by(cluster))
    };
    record.groups.values().any(is_released)
}

/// The edit to plan a release again from, if it did not fit.
pub fn for_release(observation: &Observation, endpoint: &Endpoint) -> Edit {
    let mut record = endpoint.record.clone();
    // A release does not know the owners, and so not whom a release on OCI still keeps out.
    let is_sure =
        |entry: &Entry| observation.storage.kind.cloud() == Cloud::Aws || entry.is_automatic();
    record
        .groups
        .retain(|id, entry| !(is_deleted(observation, endpoint, id, entry) && is_sure(entry)));
    Edit::forgetting(endpoint, record)
}

fn facts(record: &Record) -> usize {
    let entries = record.groups.values();
    let of_groups: usize = entries
        .map(|entry| entry.owners.len().max(1) + entry.left.len())
        .sum();
    of_groups + record.callers.len()
}

/// A pending group may be so new that the list of groups lacks it.
fn is_deleted(observation: &Observation, endpoint: &Endpoint, id: &GroupId, entry: &Entry) -> bool {
    entry.hold != Hold::Pending && !endpoint.groups.contains(id) && observation.group(id).is_none()
}

fn tidied(observation: &Observation, first: &Decision, endpoint: &Endpoint) -> Record {
    let owners = Vec::from_iter(observation.owners.found.iter().map(|owner| owner.label()));
    let is_owner = |label: &ClusterLabel| {
        owners
            .iter()
            .any(|cluster_label| cluster_label.is_same_cluster(label))
    };
    let has_owners_name = |label: &ClusterLabel| {
        owners
            .iter()
            .any(|cluster_label| cluster_label.has_name_of(label))
    };
    let knows_all_owners = observation.owners.problems.is_empty();
    let is_dead = |id: &GroupId, entry: &Entry| {
        let concerns_an_owner = entry.owners.iter().chain(&entry.left).any(is_owner);
        // On OCI a group that no list shows may be in a compartment that this run does not read.
        let may_be_unseen = observation.storage.kind.cloud() == Cloud::Oci && concerns_an_owner;
        // An automatic release is kept only so that an owner's tag does not undo it.
        let is_spent = entry.hold == Hold::Released
            && entry.is_automatic()
            && !endpoint.groups.contains(id)
            && !concerns_an_owner
            && !entry.left.difference(&entry.gone).any(has_owners_name);
        (is_deleted(observation, endpoint, id, entry) && !may_be_unseen) || is_spent
    };

    let (mut record, mut departed) = (endpoint.record.clone(), BTreeSet::new());
    record.groups.retain(|id, entry| {
        departed.extend(entry.gone.iter().cloned());
        if is_dead(id, entry) {
            departed.extend(entry.owners.iter().chain(&entry.left).cloned());
            return false;
        }
        if !entry.hold.is_let_go() && knows_all_owners {
            // Those who left a group to others are kept only so that their tags do not make them holders again.
            entry.left.retain(is_owner);
            entry.gone.retain(is_owner);
            // The group stays for a present owner, whoever held it before.
            if first.wanted.contains(id) {
                entry.owners.retain(is_owner);
            }
        }
        true
    });
    let is_served = |caller: &ClusterLabel| first.served.contains(caller);
    record
        .callers
        .retain(|label| !departed.contains(label) || is_served(label));
    record
}
