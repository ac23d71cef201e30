//! A shared file system on either cloud, and clusters that come to it and go. The events are synthetic.

use serde_json::{Value, json};

use super::{Ran, Sandbox, verdicts};

pub const RELEASING: &str = "{when_cluster_gone: release, sweep_calls_per_second: 10000}";
const MOUNT_TARGET: &str = "ocid1.mounttarget.oc1.iad.shared";
const SUBNET: &str = "ocid1.subnet.oc1.iad.one";

pub struct Site {
    pub sandbox: Sandbox,
    pub is_oci: bool,
}

/// One life of a cluster, with the group that is designated for its storage.
#[derive(Clone)]
pub struct Life {
    pub name: String,
    /// What tells it from an earlier cluster of that name.
    pub serial: usize,
    pub group: String,
}

impl Site {
    pub fn on_both_clouds(config: &str) -> [Self; 2] {
        [false, true].map(|is_oci| Self::new(is_oci, config))
    }

    pub fn new(is_oci: bool, config: &str) -> Self {
        let world = if is_oci {
            json!({"oci": {"subnets": {SUBNET: {}}, "mount_targets": {MOUNT_TARGET: {"subnet": SUBNET}}}})
        } else {
            json!({"aws": {
                "groups": {"sg-0": {"name": "base"}},
                "file_systems": {"fs-1": {"kind": "efs", "endpoints": {"fsmt-1": {"groups": ["sg-0"]}}}},
            }})
        };
        let sandbox = Sandbox::start(&world.to_string()).configured(config);
        Self { sandbox, is_oci }
    }

    pub fn id(&self) -> &str {
        if self.is_oci { MOUNT_TARGET } else { "fs-1" }
    }

    fn cluster_id(&self, life: &Life) -> String {
        if self.is_oci {
            format!("ocid1.cluster.oc1.iad.aaaaaaaac{:011}", life.serial)
        } else {
            life.name.clone()
        }
    }

    fn patch(&self, aws: Value, oci: Value) {
        self.sandbox.patch(if self.is_oci {
            json!({"oci": oci})
        } else {
            json!({"aws": aws})
        });
    }

    /// A running cluster with a node, and its group. Those with the same `group` number share it.
    pub fn create(&self, name: &str, serial: usize, group: usize) -> Life {
        let life = Life {
            name: name.to_owned(),
            serial,
            group: if self.is_oci {
                format!("ocid1.networksecuritygroup.oc1.iad.aaaaaaaag{group:011}")
            } else {
                format!("sg-{group:017}")
            },
        };
        self.designate(&life.group, name);
        let (id, node) = (self.cluster_id(&life), format!("i-{serial}"));
        self.patch(
            json!({
                "clusters": {name: {}},
                "nodes": {node: {"tags": {"eks:cluster-name": name}, "interface": {"groups": ["sg-0"]}}},
            }),
            json!({
                "clusters": {&id: {"name": name}},
                "node_pools": {format!("ocid1.nodepool.oc1.iad.p{serial}"): {"cluster": id, "subnet": SUBNET}},
            }),
        );
        life
    }

    pub fn designate(&self, group: &str, clusters: &str) {
        let groups = json!({"groups": {group: {
            "name": "storage", "tags": {"mountlink:storage-for": clusters}, "ingress": ["all 10.0.0.0/16"],
        }}});
        self.patch(groups.clone(), groups);
    }

    pub fn set_owners(&self, names: &str) {
        let tags = json!({"tags": {"mountlink:cluster": names}});
        self.patch(
            json!({"file_systems": {"fs-1": tags}}),
            json!({"mount_targets": {MOUNT_TARGET: tags}}),
        );
    }

    /// Creates a cluster, makes it the only owner, and attaches its group.
    pub fn serve(&self, name: &str, serial: usize) -> Life {
        let life = self.create(name, serial, serial);
        self.set_owners(name);
        assert_eq!(self.apply(), ["changed"]);
        life
    }

    pub fn begin_deletion(&self, life: &Life) {
        let clusters = json!({"clusters": {self.cluster_id(life): {"state": "DELETING"}}});
        self.patch(clusters.clone(), clusters);
    }

    pub fn end_nodes(&self, life: &Life) {
        self.patch(
            json!({"nodes": {format!("i-{}", life.serial): null}}),
            json!({"node_pools": {format!("ocid1.nodepool.oc1.iad.p{}", life.serial): {"state": "DELETED"}}}),
        );
    }

    pub fn delete(&self, life: &Life) {
        self.end_nodes(life);
        self.patch(
            json!({"clusters": {&life.name: null}}),
            json!({"clusters": {self.cluster_id(life): {"state": "DELETED"}}}),
        );
    }

    pub fn delete_group(&self, life: &Life) {
        let groups = json!({"groups": {&life.group: null}});
        self.patch(groups.clone(), groups);
    }

    fn event(&self, aws: Value, oci: (&str, &str, u16)) -> Value {
        let (kind, id, status) = oci;
        if !self.is_oci {
            return aws;
        }
        json!({
            "eventType": format!("com.oraclecloud.{kind}"), "eventID": "1",
            "data": {"resourceId": id, "response": {"status": status.to_string()}},
        })
    }

    fn cluster_event(&self, life: &Life, call: &str) -> Value {
        let kind = format!("clustersapi.{}.begin", call.to_lowercase());
        self.event(
            json!({
                "eventSource": "eks.amazonaws.com", "eventName": call, "eventTime": "2026-06-01T12:00:00Z",
                "requestParameters": {"name": life.name},
            }),
            (&kind, &self.cluster_id(life), 202),
        )
    }

    pub fn deleted(&self, life: &Life) -> Value {
        self.cluster_event(life, "DeleteCluster")
    }

    pub fn created(&self, life: &Life) -> Value {
        self.cluster_event(life, "CreateCluster")
    }

    pub fn refused(&self, life: &Life, code: &str, status: u16) -> Value {
        self.event(
            json!({
                "eventSource": "ec2.amazonaws.com", "eventName": "DeleteSecurityGroup", "errorCode": code,
                "requestParameters": {"groupId": life.group},
            }),
            ("virtualnetwork.deletenetworksecuritygroup", &life.group, status),
        )
    }

    pub fn in_use(&self, life: &Life) -> Value {
        self.refused(life, "Client.DependencyViolation", 412)
    }

    /// Runs a command with `--output json` on this cloud.
    pub fn run(&self, arguments: &[&str], stdin: &str) -> Ran {
        let cloud = ["--cloud", if self.is_oci { "oci" } else { "aws" }];
        let arguments = [arguments, &cloud, &["--output", "json"]].concat();
        self.sandbox.run_with(&arguments, stdin)
    }

    pub fn deliver(&self, event: &Value) -> Vec<String> {
        let ran = self.run(&["apply", "--yes", "--event", "-"], &event.to_string());
        verdicts(&ran.json())
    }

    /// A sweep.
    pub fn apply(&self) -> Vec<String> {
        verdicts(&self.run(&["apply", "--yes"], "").json())
    }

    pub fn release(&self, name: &str) -> Vec<String> {
        verdicts(
            &self
                .run(&["release", "--yes", "--cluster", name], "")
                .json(),
        )
    }

    fn endpoint(&self) -> Value {
        let world = self.sandbox.world();
        if self.is_oci {
            world["oci"]["mount_targets"][MOUNT_TARGET].clone()
        } else {
            world["aws"]["file_systems"]["fs-1"]["endpoints"]["fsmt-1"].clone()
        }
    }

    pub fn has_group_of(&self, life: &Life) -> bool {
        let groups = self.endpoint()["groups"].clone();
        groups.as_array().unwrap().contains(&json!(life.group))
    }

    /// Each tag of the record, as `key=value` without the prefix.
    pub fn record(&self) -> Vec<String> {
        let endpoint = self.endpoint();
        let fact = |(key, value): (&String, &Value)| {
            Some(format!(
                "{}={}",
                key.strip_prefix("mountlink:result:")?,
                value.as_str()?
            ))
        };
        endpoint["tags"]
            .as_object()
            .unwrap()
            .iter()
            .filter_map(fact)
            .collect()
    }
}
