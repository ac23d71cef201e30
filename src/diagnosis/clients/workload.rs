//! What Kubernetes knows about a mount, as plain evidence: the nodes, the driver on each, and the errors.

use std::net::IpAddr;

use serde::Serialize;

use crate::core::catalog::drivers::CsiDriver;
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::NodeId;
use crate::diagnosis::finding::Finding;

/// Evidence, or a sentence on why it could not be had.
pub type Observed<T> = Result<T, String>;

#[derive(Clone, Debug, Default)]
pub struct Workload {
    /// With none, the nodes are sought in the cloud.
    pub machines: Vec<KubernetesNode>,
    /// The kinds that the volume is written for. With none, any that its mount can use.
    pub kinds: &'static [Kind],
    /// The latest of each pod.
    pub errors: Vec<MountError>,
    /// What the objects show by themselves, such as an attribute that the driver refuses.
    pub findings: Vec<Finding>,
    pub assumed: Vec<String>,
}

/// A Kubernetes node.
#[derive(Clone, Debug, Default)]
pub struct KubernetesNode {
    pub name: String,
    pub origin: Origin,
    pub address: Option<IpAddr>,
    pub zone: Option<String>,
    pub is_unready: bool,
    pub agent: MountAgent,
}

/// What a node is in its cloud.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Origin {
    Instance(NodeId),
    Fargate,
    /// A virtual node of OKE, with its pool if that is known.
    Virtual(Option<String>),
    /// Only its address can say.
    #[default]
    Unsaid,
}

impl Origin {
    pub fn is_serverless(&self) -> bool {
        matches!(self, Self::Fargate | Self::Virtual(_))
    }
}

/// What makes the mount on a node.
#[derive(Clone, Debug, Default)]
pub enum MountAgent {
    #[default]
    Unseen,
    Kubelet,
    /// Fargate and virtual nodes run no plugin.
    Platform,
    Driver {
        driver: &'static CsiDriver,
        is_registered: Observed<bool>,
        plugin: Observed<Option<Plugin>>,
    },
}

/// The pod of a driver's node plugin.
#[derive(Clone, Debug, Default)]
pub struct Plugin {
    pub namespace: String,
    /// Kubernetes's own word, unless it is running.
    pub trouble: Option<String>,
    /// Empty if it is on the host's network.
    pub own_addresses: Vec<IpAddr>,
}

/// An event that tells of a failed mount. Its JSON form is a contract with users.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct MountError {
    pub pod: Option<String>,
    pub node: Option<String>,
    pub reason: String,
    pub message: String,
    pub time: Option<jiff::Timestamp>,
    /// Whether the pod still waits for its volumes.
    pub ongoing: bool,
}

impl Workload {
    /// The latest error, of those that go on if there are any.
    pub fn latest_error(&self) -> Option<&MountError> {
        self.errors
            .iter()
            .max_by_key(|error| (error.ongoing, error.time))
    }

    pub fn shows_the_driver(&self) -> bool {
        let is_seen = |machine: &KubernetesNode| !matches!(machine.agent, MountAgent::Unseen);
        !self.machines.is_empty() && self.machines.iter().all(is_seen)
    }
}

impl KubernetesNode {
    /// Whether its plugin is likely to mount from an address of its own that is not known.
    pub fn has_unseen_address(&self) -> bool {
        matches!(&self.agent, MountAgent::Driver { driver, plugin: Err(_), .. } if !driver.has_host_network)
    }

    /// The addresses from which its plugin mounts, unless those are the node's.
    pub fn plugin_addresses(&self) -> &[IpAddr] {
        match &self.agent {
            MountAgent::Driver {
                plugin: Ok(Some(plugin)),
                ..
            } => &plugin.own_addresses,
            _ => &[],
        }
    }
}
