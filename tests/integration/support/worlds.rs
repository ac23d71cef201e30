//! Worlds that several subjects start from, and a way to run a command on one in virtual time.

use serde_json::{Value, json};

use super::sandbox::efs_world;
use super::{Files, Ran, mountlink};
use crate::fn_function::oke_world;

/// A configuration under which a sweep does not wait between calls.
pub const FAST: &str = "sweep_calls_per_second: 10000";

/// Like `efs_world`, once mountlink has attached `sg-nfs` everywhere.
pub fn right_efs_world(file_systems: usize, mount_targets: usize) -> Value {
    let mut world = efs_world(file_systems, mount_targets);
    for n in 0..file_systems {
        for m in 0..mount_targets {
            *mount_target(&mut world, n, m) = json!({
                "groups": ["sg-default", "sg-nfs"], "tags": {"mountlink:result:sg-nfs": "held prod"},
            });
        }
    }
    world
}

/// Mount target `m` of file system `n` in an `efs_world`.
pub fn mount_target(world: &mut Value, n: usize, m: usize) -> &mut Value {
    &mut world["aws"]["file_systems"][format!("fs-{n}")]["endpoints"][format!("fsmt-{n}x{m}")]
}

/// A world in which prod owns `id`, whose one interface lacks `sg-prod`. That group admits these TCP ports.
pub fn fsx_world(id: &str, kind: &str, ports: &[&str]) -> Value {
    let rules = Vec::from_iter(ports.iter().map(|ports| format!("tcp {ports} 10.0.0.0/16")));
    json!({"aws": {
        "groups": {
            "sg-default": {"name": "default"},
            "sg-prod": {"name": "prod-storage", "tags": {"mountlink:storage-for": "prod"}, "ingress": rules},
        },
        "file_systems": {id: {
            "kind": kind, "tags": {"mountlink:cluster": "prod"}, "endpoints": {"eni-0": {"groups": ["sg-default"]}},
        }},
    }})
}

/// An `fsx_world` with the Lustre file system `fs-0`.
pub fn lustre_world() -> Value {
    fsx_world("fs-0", "fsx_lustre", &["988", "1018-1023"])
}

/// The OKE module's network, with this many mount targets that the CSI driver made.
pub fn oke_world_of(mount_targets: usize) -> Value {
    let mut world = oke_world();
    let mount_target = |n| {
        let found = json!({"name": format!("csi-fss-{n}"), "subnet": "ocid1.subnet.oc1.iad.fss"});
        (format!("ocid1.mounttarget.oc1.iad.csi{n:02}"), found)
    };
    world["oci"]["mount_targets"] = (0..mount_targets).map(mount_target).collect();
    world
}

/// Makes every call with this name go wrong.
pub fn always(call: &str, fail: &str) -> Value {
    json!({"always": [{"call": call, "fail": fail}]})
}

/// Runs a command with `--world`.
pub fn run_on(world: &Value, arguments: &[&str], stdin: &str) -> Ran {
    let files = Files::new();
    let mut command = mountlink(arguments);
    command.args(["--world", &files.add("world.yaml", world.to_string())]);
    Ran::of(&mut command, stdin.as_bytes())
}

pub fn scenario_world(name: &str) -> Value {
    serde_saphyr::from_str(&super::scenario_file(name, "world.yaml")).unwrap()
}

/// File systems that have their groups, and a node of prod that can mount them.
pub fn mounting_world(file_systems: usize) -> Value {
    let mut world = right_efs_world(file_systems, 1);
    world["aws"]["groups"]["sg-nodes"] = json!({"name": "nodes", "egress": ["all 0.0.0.0/0"]});
    world["aws"]["nodes"] = json!({"i-1": {"tags": {"eks:cluster-name": "prod"}, "interface": {"groups": ["sg-nodes"]}}});
    world
}

/// The patch that gives `sg-nfs` these rules.
pub fn nfs_rules(rules: &[&str]) -> Value {
    json!({"aws": {"groups": {"sg-nfs": {"ingress": rules}}}})
}
