//! The life of the cluster `prod` in the stories in which it is deleted, and perhaps built again.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::setup::{CLUSTERS, Setup};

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
    let (kind, id, status) = match rumour {
        Rumour::Deleted(name) => {
            let (id, _) = CLUSTERS.into_iter().find(|it| it.1 == name).unwrap();
            ("clustersapi.deletecluster.begin", id.to_owned(), 202)
        }
        Rumour::Created => ("clustersapi.createcluster.begin", REBUILT.to_owned(), 202),
        Rumour::GroupInUse(name) => (
            "virtualnetwork.deletenetworksecuritygroup",
            setup.group(name),
            412,
        ),
    };
    json!({"eventType": format!("com.oraclecloud.{kind}"), "data": {"resourceId": id, "response": {"status": status}}})
}

/// The part of a world that has the clusters and their nodes.
pub fn clusters_in_world(setup: Setup, phase: Phase) -> Value {
    let [(prod, _), (dev, _)] = CLUSTERS;
    if setup.is_aws() {
        let node = json!({"tags": {"eks:cluster-name": "prod"}, "interface": {"groups": [setup.group("default")]}});
        return json!({
            "clusters": match phase {
                Phase::Alive | Phase::Rebuilt => json!({"dev": {}, "prod": {}}),
                Phase::Draining => json!({"dev": {}, "prod": {"state": "DELETING"}}),
                Phase::Gone => json!({"dev": {}}),
            },
            "nodes": if phase == Phase::Gone { json!({}) } else { json!({"i-9": node}) },
        });
    }
    let state = match phase {
        Phase::Alive => "ACTIVE",
        Phase::Draining => "DELETING",
        Phase::Gone | Phase::Rebuilt => "DELETED",
    };
    let mut clusters = json!({prod: {"name": "prod", "state": state}, dev: {"name": "dev"}});
    if phase == Phase::Rebuilt {
        clusters[REBUILT] = json!({"name": "prod"});
    }
    let pool = json!({"cluster": prod, "subnet": super::setup::SUBNET, "state": state});
    json!({"clusters": clusters, "node_pools": {"ocid1.nodepool.oc1.iad.one": pool}})
}
