//! Whether a cluster still lives, and what may follow from that without a person.

use jiff::Timestamp;

use super::observation::Observation;
use crate::core::catalog::clouds::Cloud;
use crate::core::count;
use crate::core::model::cluster::{Existence, Recorded};
use crate::core::model::ids::ClusterLabel;
use crate::core::model::inventory::Evidence;

impl Recorded {
    pub fn of(observation: &Observation, label: &ClusterLabel) -> Self {
        let network = observation.network.iter();
        Self {
            label: label.clone(),
            location: observation.storage.location.clone(),
            compartments: network
                .flat_map(|network| network.compartments.clone())
                .collect(),
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ClusterLiveness {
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

impl ClusterLiveness {
    pub fn of(observation: &Observation, label: &ClusterLabel) -> Evidence<Self> {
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
