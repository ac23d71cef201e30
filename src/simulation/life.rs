//! The life of the cluster `prod` in the stories in which it is deleted, and perhaps built again.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::setup::{CLUSTERS, SUBNET, Setup};

/// On OKE, `prod` has this OCID once it is built again.
pub const REBUILT: &str = "ocid1.cluster.oc1.iad.aaaaaaaaaaaaprod2";

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Phase {
    #[default]
    Alive,
    /// It is being deleted, and still has a node.
    Draining,
    Gone,
    Rebuilt,
}

/// When each phase after the first began.
#[derive(Default)]
pub struct Lifeline(Vec<(Timestamp, Phase)>);

impl Lifeline {
    pub fn enter(&mut self, phase: Phase, now: Timestamp) {
        self.0.push((now, phase));
    }

    pub fn at(&self, time: Timestamp) -> Phase {
        let begun = self.0.iter().rev().find(|(began, _)| *began <= time);
        begun.map_or(Phase::Alive, |(_, phase)| *phase)
    }

    pub fn now(&self) -> Phase {
        self.at(Timestamp::MAX)
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Rumour {
    /// It may be false, and may be about the cluster that never goes.
    Deleted(&'static str),
    GroupInUse(&'static str),
    Created,
}

/// A way in which `prod` lives, and mounts, although its cloud's Kubernetes service does not show it as alive.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Disguise {
    /// Its storage groups name a group of its account.
    InAnotherAccount,
    /// It is not on EKS, and its node is tagged `kubernetes.io/cluster/prod=member`.
    WithAnotherTagValue,
    /// EKS calls it `Prod`.
    InAnotherCase,
    /// It is not on EKS, and its node has no tag.
    Untagged,
    /// OKE has deleted it and its node pool, and a self-managed node runs on.
    SelfManagedOnOke,
}

impl Disguise {
    pub fn of(setup: Setup, seed: u64) -> Self {
        let on_aws = [
            Self::InAnotherAccount,
            Self::WithAnotherTagValue,
            Self::InAnotherCase,
            Self::Untagged,
        ];
        if setup.is_aws() {
            on_aws[seed as usize % on_aws.len()]
        } else {
            Self::SelfManagedOnOke
        }
    }

    pub fn last_phase(self) -> Phase {
        if self == Self::SelfManagedOnOke {
            Phase::Draining
        } else {
            Phase::Alive
        }
    }

    /// With no tag to tell its nodes by, its own deletion event is proof, and so cannot be a false one.
    pub fn is_undone_by(self, rumour: Rumour) -> bool {
        self == Self::Untagged && rumour == Rumour::Deleted("prod")
    }
}

/// A synthetic event.
pub fn event(setup: Setup, rumour: Rumour) -> Value {
    if setup.is_aws() {
        let of_eks = |call, name| json!({"eventSource": "eks.amazonaws.com", "eventName": call, "requestParameters": {"name": name}});
        return match rumour {
            Rumour::Deleted(name) => of_eks("DeleteCluster", name),
            Rumour::Created => of_eks("CreateCluster", "prod"),
            Rumour::GroupInUse(name) => json!({
                "eventSource": "ec2.amazonaws.com", "eventName": "DeleteSecurityGroup",
                "errorCode": "Client.DependencyViolation", "requestParameters": {"groupId": setup.group(name)},
            }),
        };
    }
    let (kind, id) = match rumour {
        Rumour::Deleted(name) => {
            let (id, _) = CLUSTERS
                .into_iter()
                .find(|cluster| cluster.1 == name)
                .unwrap();
            ("clustersapi.deletecluster.begin", id.to_owned())
        }
        Rumour::Created => ("clustersapi.createcluster.begin", REBUILT.to_owned()),
        Rumour::GroupInUse(name) => (
            "virtualnetwork.deletenetworksecuritygroup",
            setup.group(name),
        ),
    };
    json!({"eventType": format!("com.oraclecloud.{kind}"), "data": {"resourceId": id}})
}

/// The part of a world that has the clusters and their nodes.
pub fn clusters_in_world(setup: Setup, phase: Phase) -> Value {
    if setup.is_aws() {
        on_eks(setup, phase)
    } else {
        on_oke(setup, phase)
    }
}

fn on_eks(setup: Setup, phase: Phase) -> Value {
    let tagged = |name| Some(json!({"eks:cluster-name": name}));
    let (mut clusters, node_tags) = match (setup.disguise, phase) {
        (Some(Disguise::WithAnotherTagValue), _) => (
            json!({}),
            Some(json!({"kubernetes.io/cluster/prod": "member"})),
        ),
        (Some(Disguise::InAnotherCase), _) => (json!({"Prod": {}}), tagged("Prod")),
        (Some(Disguise::Untagged), _) => (json!({}), Some(json!({}))),
        (Some(_), _) | (None, Phase::Gone) => (json!({}), None),
        (None, Phase::Draining) => (json!({"prod": {"state": "DELETING"}}), tagged("prod")),
        (None, Phase::Alive | Phase::Rebuilt) => (json!({"prod": {}}), tagged("prod")),
    };
    clusters["dev"] = json!({});
    let node = |tags| {
        (
            "i-9",
            json!({"tags": tags, "interface": {"groups": [setup.group("default")]}}),
        )
    };
    json!({"clusters": clusters, "nodes": Value::from_iter(node_tags.map(node))})
}

fn on_oke(setup: Setup, phase: Phase) -> Value {
    let [(prod, _), (dev, _)] = CLUSTERS;
    let state = match phase {
        Phase::Alive => "ACTIVE",
        Phase::Draining if setup.disguise.is_none() => "DELETING",
        Phase::Draining | Phase::Gone | Phase::Rebuilt => "DELETED",
    };
    let mut clusters = json!({prod: {"name": "prod", "state": state}, dev: {"name": "dev"}});
    if phase == Phase::Rebuilt {
        clusters[REBUILT] = json!({"name": "prod"});
    }
    let pool = json!({"cluster": prod, "subnet": SUBNET, "state": state});
    let node = |_| {
        (
            "ocid1.instance.oc1.iad.own",
            json!({"subnet": SUBNET, "address": "10.0.0.9"}),
        )
    };
    let instances = Value::from_iter(setup.disguise.map(node));
    json!({"clusters": clusters, "node_pools": {"ocid1.nodepool.oc1.iad.one": pool}, "instances": instances})
}
