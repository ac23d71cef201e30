//! The events about a cluster. Each is only a reason to look: what it says of the cluster is never believed.

use std::collections::BTreeSet;

use jiff::Timestamp;

use crate::core::model::ids::{ClusterLabel, GroupId};
use crate::core::model::record::{Entry, Hold, Record};
use crate::core::model::resources::Endpoint;

/// An event in a cluster's life. It names no storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterEvent {
    /// With the cluster's name, where the event has one.
    Created(Option<String>),
    Ending(Ending),
}

/// An event that asks whether a cluster is gone.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ending {
    /// The name or the OCID of a cluster whose deletion was accepted, and when that was.
    Deleted(String, Option<Timestamp>),
    /// Somebody tried to delete a group, and something may still use it.
    GroupInUse(GroupId),
}

impl Ending {
    /// The clusters in question, among those for which an endpoint holds a group.
    pub fn asks_about(&self, record: &Record) -> BTreeSet<ClusterLabel> {
        let is_asked = |(id, entry): &(&GroupId, &Entry)| {
            entry.hold != Hold::Released
                && match self {
                    Self::GroupInUse(group) => Record::is_key_of(id, group),
                    Self::Deleted(..) => true,
                }
        };
        let entries = record.groups.iter().filter(is_asked);
        let mut labels = BTreeSet::from_iter(entries.flat_map(|(_, entry)| &entry.owners).cloned());
        if let Self::Deleted(name, _) = self {
            labels.retain(|label| label.answers_to(name));
        }
        labels
    }
}

impl ClusterEvent {
    /// Whether an endpoint's record gives it anything to do.
    pub fn concerns(&self, endpoint: &Endpoint) -> bool {
        let record = Record::of(endpoint, &[]);
        match self {
            Self::Ending(ending) => !ending.asks_about(&record).is_empty(),
            Self::Created(name) => {
                let mut gone = record.groups.values().flat_map(|entry| &entry.gone);
                gone.any(|label| name.as_ref().is_none_or(|name| label.answers_to(name)))
            }
        }
    }
}
