//! Commands give up on what does not answer, and stop when they are told to.

use serde_json::{Value, json};

use crate::support::sandbox::{count, efs_world};
use crate::support::worlds::{always, run_on};
use crate::support::{Daemon, Files, Sandbox, mountlink};

#[test]
fn a_command_does_not_retry_each_call_to_a_cloud_that_only_fails() {
    let lists = [
        "elasticfilesystem:DescribeFileSystems",
        "fsx:DescribeFileSystems",
        "fsx:DescribeFileCaches",
        "s3files:ListFileSystems",
        "ec2:DescribeInstances",
        "eks:ListClusters",
    ];
    let mut world = efs_world(1, 1);
    let faults = lists.map(|call| json!({"call": call, "fail": "close_before"}));
    world["faults"] = json!({"always": faults});
    let ran = run_on(&world, &["audit", "--verbose"], "").exits(1);
    let retries = ran.stderr.matches("trying again").count();
    // Each list would have six.
    assert!((6..=20).contains(&retries), "{}", ran.stderr);
    ran.says(&["s3files:ListFileSystems got no answer"]);
}

#[test]
fn a_signal_before_the_first_write_ends_apply_and_release_at_once() {
    const READ: &str = "elasticfilesystem:DescribeMountTargets";
    let mut world = efs_world(1, 1);
    world["faults"] = always(READ, "hang");
    let sandbox = Sandbox::start(&world.to_string());
    for command in ["apply", "release"] {
        let mut command = sandbox.spawn(&[command, "--yes", "fs-0"]);
        command.wait_for(|_| (count(&sandbox.calls(), READ) > 0).then_some(()));
        command.signal("TERM");
        assert_eq!(command.exit_code(), None, "{}", command.whole_log());
    }
}

#[test]
fn a_signal_ends_the_wait_for_an_exec_plugin_whose_words_are_shown_as_they_come() {
    let files = Files::new();
    let script = "echo log in >&2; while kill -0 $PPID; do /bin/sleep 0.1; done";
    let plugin = json!({"command": "/bin/sh", "args": ["-c", script], "interactiveMode": "Never"});
    let config = json!({
        "current-context": "a", "contexts": [{"name": "a", "context": {"cluster": "c", "user": "u"}}],
        "clusters": [{"name": "c", "cluster": {"server": "http://127.0.0.1:9"}}],
        "users": [{"name": "u", "user": {"exec": plugin}}],
    });
    let config = files.add("config", config.to_string());
    let mut command = Daemon::start(mountlink(&["explain", "pod/a"]).env("KUBECONFIG", config));
    command.wait_for(|command| command.whole_log().contains("log in").then_some(()));
    command.signal("TERM");
    assert_eq!(command.exit_code(), None);
}

/// prod's node reaches `fs-0` from another VPC, through a transit gateway.
fn transit_world() -> Value {
    json!({"aws": {
        "file_systems": {"fs-0": {
            "kind": "efs", "tags": {"mountlink:cluster": "prod"},
            "endpoints": {"fsmt-0": {"address": "10.0.1.10", "groups": ["sg-nfs"]}},
        }},
        "groups": {
            "sg-nodes": {"name": "nodes", "vpc": "vpc-2"},
            "sg-nfs": {"name": "nfs", "ingress": ["tcp 2049 10.1.0.0/16"], "tags": {"mountlink:storage-for": "prod"}},
        },
        "nodes": {"i-0": {
            "vpc": "vpc-2", "tags": {"aws:eks:cluster-name": "prod"},
            "interface": {"address": "10.1.1.5", "groups": ["sg-nodes"], "subnet": "subnet-2"},
        }},
        "route_tables": {
            "rtb-1": {"routes": {"10.1.0.0/16": "tgw-0"}},
            "rtb-2": {"routes": {"10.0.0.0/16": "tgw-0"}, "vpc": "vpc-2"},
        },
        "transit_gateways": {"tgw-0": {
            "attachments": {
                "tgw-attach-1": {"route_table": "tgw-rtb-0", "subnets": ["subnet-1"]},
                "tgw-attach-2": {"route_table": "tgw-rtb-0", "subnets": ["subnet-2"], "vpc": "vpc-2"},
            },
            "route_tables": {"tgw-rtb-0": {"10.0.0.0/16": "tgw-attach-1", "10.1.0.0/16": "tgw-attach-2"}},
        }},
    }})
}

#[test]
fn no_reply_that_is_cut_off_gives_a_verdict() {
    let arguments = [
        "explain",
        "fs-0",
        "--output=json",
        "--verbose",
        "--mount-options=tls,mounttargetip=10.0.1.10",
    ];
    let mut world = transit_world();
    let whole = run_on(&world, &arguments, "");
    assert_eq!(whole.json()[0]["reachable"], "yes");
    let words = whole.stderr.split_whitespace();
    let calls = words.filter_map(|word| word.strip_prefix("call="));
    let calls = std::collections::BTreeSet::from_iter(calls.filter(|call| call.starts_with("ec2")));
    assert!(calls.contains("ec2:SearchTransitGatewayRoutes"));
    for call in calls {
        world["faults"] = always(call, "cut");
        let ran = run_on(&world, &arguments, "").says(&["cut off"]);
        for line in ran.json() {
            assert!(
                line["reachable"] == "unknown" || line["reachable"].is_null(),
                "{call}: {line}"
            );
        }
    }
}
