//! Makes room in a record, by forgetting what can no longer hold anything back.
//!
//! A person's release of a group that still exists is never forgotten.

use std::collections::BTreeSet;

use super::edit::{Decision, Edit};
use super::ids::{ClusterLabel, GroupId};
use super::observation::Observation;
use super::outcome::Reason;
use super::record::{Entry, Hold, Record};
use super::resources::Endpoint;

/// With so many dead facts, a record that is written anyway is cleared of them. The tags are not ours alone.
const CROWDED: usize = 5;

/// The edits to plan again from, if `first` needs room and some can be made.
pub fn make(observation: &Observation, first: &Decision) -> Option<Vec<Edit>> {
    let is_full = first
        .problems
        .iter()
        .any(|it| it.reason == Reason::TagLimit);
    let start = |planned: &Edit| {
        let endpoint = &planned.endpoint;
        let tidy = tidied(observation, first, endpoint);
        let dead = facts(&endpoint.record) - facts(&tidy);
        let is_crowded = dead >= CROWDED || !planned.record.could_all_go(endpoint);
        if is_full || (planned.writes() && is_crowded) {
            Edit::forgetting(endpoint, tidy)
        } else {
            Edit::keeping(endpoint)
        }
    };
    let edits = Vec::from_iter(first.edits.iter().map(start));
    edits.iter().any(Edit::writes).then_some(edits)
}

fn facts(record: &Record) -> usize {
    let entries = record.groups.values();
    let of_groups: usize = entries.map(|entry| 1 + entry.left.len()).sum();
    of_groups + record.callers.len()
}

fn tidied(observation: &Observation, first: &Decision, endpoint: &Endpoint) -> Record {
    let owners = Vec::from_iter(observation.owners.found.iter().map(|it| it.label()));
    let is_owner = |label: &ClusterLabel| owners.iter().any(|it| it.is_same_cluster(label));
    let is_dead = |id: &GroupId, entry: &Entry| {
        // A pending group may be so new that the list of groups lacks it.
        let is_deleted = entry.hold != Hold::Pending && observation.group(id).is_none();
        // An automatic release is kept only so that an owner's tag does not undo it.
        let is_spent = entry.hold == Hold::Released
            && entry.is_automatic()
            && !entry.owners.iter().chain(&entry.left).any(is_owner);
        !endpoint.groups.contains(id) && (is_deleted || is_spent)
    };

    let (mut record, mut departed) = (endpoint.record.clone(), BTreeSet::new());
    record.groups.retain(|id, entry| {
        departed.extend(entry.gone.iter().cloned());
        if is_dead(id, entry) {
            departed.extend(entry.owners.iter().chain(&entry.left).cloned());
            return false;
        }
        // Those who left a group to others are kept only so that their tags do not make them holders again.
        if !entry.hold.is_let_go() || entry.is_automatic() {
            entry.left.retain(is_owner);
            let Entry { owners, left, .. } = &*entry;
            entry.gone = &entry.gone & &(owners | left);
        }
        true
    });
    let entries = first
        .edits
        .iter()
        .flat_map(|edit| edit.record.groups.values());
    let held = entries.filter(|entry| !entry.hold.is_let_go());
    let holders = BTreeSet::from_iter(held.flat_map(|entry| &entry.owners));
    record.callers.retain(|caller| {
        !departed.contains(caller) || holders.contains(caller) || first.served.contains(caller)
    });
    record
}
