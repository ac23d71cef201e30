//! Whether a cluster still lives, and what may follow from that without a person.
//!
//! An event is only a reason to look. What it says of a cluster is never believed.

use crate::core::location::Location;
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::clouds::Cloud;
use super::count;
use super::ids::{ClusterLabel, GroupId};
use super::inventory::Known;
use super::observation::Observation;
use super::record::{Entry, Hold, Record};
use super::resources::Endpoint;

/// An event in a cluster's life. It names no storage.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum News {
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

impl News {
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

/// The key of a question about a cluster that a record names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recorded {
    pub label: ClusterLabel,
    pub location: Location,
    /// Where to look, on OCI.
    pub compartments: BTreeSet<String>,
}

impl Recorded {
    pub fn of(observation: &Observation, label: &ClusterLabel) -> Self {
        let network = observation.network.iter();
        Self {
            label: label.clone(),
            location: observation.storage.location.clone(),
            compartments: network.flat_map(|it| it.compartments.clone()).collect(),
        }
    }
}

/// What the cloud's own Kubernetes service says of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Existence {
    /// In any state but those below, with the time of its creation where that is known.
    Exists(Option<Timestamp>),
    /// It is deleted, or being deleted.
    Deleted,
    /// The service knows no such cluster.
    Unlisted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Life {
    /// The service shows it as deleted, or being deleted, and it has no node left.
    Deleted,
    /// EKS does not know it, and no node here is tagged for it. It may be deleted, or in another account or region.
    Unlisted,
    /// With the time of its creation, where that is known.
    Alive(Option<Timestamp>),
    /// It is being deleted, and has this many nodes left; on OCI, node pools.
    Draining(usize),
    /// The service does not know it, and it has this many nodes: as a kops cluster has.
    OnlyNodes(usize),
    /// On OCI, where a deleted cluster stays in the list: it may be in another compartment.
    Unseen,
}

impl Life {
    pub fn of(observation: &Observation, label: &ClusterLabel) -> Known<Self> {
        let key = Recorded::of(observation, label);
        let (inventory, cloud) = (observation.inventory, observation.storage.kind.cloud());
        let is_listed = match inventory.existence(&key)? {
            Existence::Exists(created) => return Ok(Self::Alive(*created)),
            Existence::Unlisted if cloud == Cloud::Oci => return Ok(Self::Unseen),
            Existence::Unlisted => false,
            Existence::Deleted => true,
        };
        Ok(match (*inventory.remaining_nodes(&key)?, is_listed) {
            (0, true) => Self::Deleted,
            (0, false) => Self::Unlisted,
            (nodes, true) => Self::Draining(nodes),
            (nodes, false) => Self::OnlyNodes(nodes),
        })
    }

    /// Whether it is neither gone nor going.
    pub fn is_running(&self) -> bool {
        matches!(self, Self::Alive(_) | Self::OnlyNodes(_))
    }

    /// Completes a sentence that starts with the cluster's name.
    pub fn describe(&self, cloud: Cloud) -> String {
        let noun = if cloud == Cloud::Oci {
            "node pool"
        } else {
            "node"
        };
        match self {
            Self::Deleted => "is gone".to_owned(),
            Self::Unlisted => "is not in this account and region".to_owned(),
            Self::Alive(_) => "exists, and is not being deleted".to_owned(),
            Self::Draining(nodes) | Self::OnlyNodes(nodes) => {
                format!("still has {}", count(*nodes, noun))
            }
            Self::Unseen => {
                "is in no compartment that mountlink reads, so it is not known to be deleted"
                    .to_owned()
            }
        }
    }
}
