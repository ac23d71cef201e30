//! Commands that read a whole account make no call twice.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use crate::support::sandbox::Sandbox;
use crate::support::worlds::{FAST, right_efs_world, run_on, scenario_world};

const SIZE: usize = 20;

/// The calls that a command makes about once for each of `SIZE` things, with how often each thing costs them.
fn repeated(world: &Value, command: &[&str]) -> String {
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(command).exits(0);
    let mut counts = BTreeMap::<_, usize>::new();
    for call in sandbox.calls() {
        *counts
            .entry(call.split_once(':').unwrap().1.to_owned())
            .or_default() += 1;
    }
    let often = counts.into_iter().filter(|(_, count)| *count >= SIZE);
    Vec::from_iter(often.map(|(call, count)| format!("{} {call}", count / SIZE))).join(", ")
}

#[test]
fn each_file_system_costs_only_the_calls_that_no_list_answers() {
    for (kind, import, snapshot) in [
        (
            "efs",
            "1 DescribeLifecycleConfiguration, 1 DescribeMountTargets",
            "1 DescribeFileSystemPolicy, 1 DescribeLifecycleConfiguration, 1 DescribeMountTargets",
        ),
        (
            "s3files",
            "1 GetFileSystem, 1 ListMountTargets",
            "1 GetFileSystem, 1 GetFileSystemPolicy, 1 ListAccessPoints, 1 ListMountTargets",
        ),
        ("fsx_lustre", "", ""),
    ] {
        let mut world = right_efs_world(SIZE, 1);
        for found in world["aws"]["file_systems"]
            .as_object_mut()
            .unwrap()
            .values_mut()
        {
            found["kind"] = kind.into();
            if kind == "fsx_lustre" {
                let (id, interface) = found["endpoints"]
                    .as_object()
                    .unwrap()
                    .iter()
                    .next()
                    .unwrap();
                found["endpoints"] = json!({id.replace("fsmt", "eni"): interface});
            }
        }
        assert_eq!(repeated(&world, &["import"]), import, "{kind}");
        assert_eq!(repeated(&world, &["snapshot"]), snapshot, "{kind}");
        assert_eq!(
            repeated(&world, &["doctor"]).replace("1 GetFileSystem", ""),
            "",
            "{kind}"
        );
    }
}

/// The cluster has this many self-managed nodes, beside its pool.
fn oke_with_nodes(count: usize) -> Value {
    let mut world = scenario_world("explain-oke-peered-vcn-repaired");
    let pool = world["oci"]["node_pools"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()
        .clone();
    let range = world["oci"]["subnets"][pool["subnet"].as_str().unwrap()]["cidr"]
        .as_str()
        .unwrap()
        .to_owned();
    for n in 0..count {
        world["oci"]["instances"][format!("ocid1.instance.oc1.iad.n{n}")] = json!({
            "subnet": pool["subnet"], "groups": pool["groups"].as_array().cloned().unwrap_or_default(),
            "address": range.replace(".0/24", &format!(".{}", 100 + n)), "tags": {"mountlink:cluster": pool["cluster"]},
        });
    }
    world
}

#[test]
fn many_nodes_on_oci_cost_one_call_each_and_are_judged_as_few_are() {
    let explain = [
        "explain",
        "ocid1.mounttarget.oc1.iad.one",
        "--cluster",
        "prod",
    ];
    assert_eq!(repeated(&oke_with_nodes(SIZE), &explain), "1 GetVnic");
    for count in [2, SIZE] {
        let mut world = oke_with_nodes(count);
        let table = "ocid1.routetable.oc1.iad.empty";
        world["oci"]["route_tables"][table] = json!({});
        world["oci"]["instances"]["ocid1.instance.oc1.iad.n1"]["address_route_table"] =
            table.into();
        let answer = &run_on(&world, &[&explain[..], &["--output", "json"]].concat(), "")
            .exits(1)
            .json()[0];
        let failed = answer["checks"]
            .as_array()
            .unwrap()
            .iter()
            .filter(|check| check["verdict"] == "no");
        assert_eq!(
            Vec::from_iter(failed.map(|check| &check["clients"])),
            [&json!(["ocid1.instance.oc1.iad.n1"])]
        );
    }
}

#[test]
fn a_command_that_is_throttled_slows_down_and_says_the_same() {
    let mut world = right_efs_world(60, 1);
    let free = run_on(&world, &["import"], "").exits(0).stdout;
    world["faults"] = json!({"calls_per_second": 8});
    let slowed = run_on(&world, &["import", "--verbose"], "").exits(0);
    assert_eq!(slowed.stdout, free);
    let (throttled, answered) = (
        slowed.stderr.matches("Throttled").count(),
        slowed.stderr.matches("answered").count(),
    );
    assert!(
        (1..answered / 4).contains(&throttled),
        "{throttled} throttled, and {answered} answered"
    );
}

#[test]
fn storage_is_left_out_only_if_it_is_gone_itself() {
    let world = |kind: &str, call: &str, change: Value| {
        let endpoints = json!({"fsmt-0a": {"groups": ["sg-0def"]}});
        let points = json!({"fsap-01": {}, "fsap-02": {}});
        json!({
            "aws": {"groups": {"sg-0def": {"name": "default"}}, "file_systems": {
                "fs-0a1b": {"kind": kind, "endpoints": endpoints, "access_points": points},
                "fs-0c2d": {"kind": kind},
            }},
            "script": [{"after_call": call, "patch": {"aws": {"file_systems": {"fs-0a1b": change}}}}],
        })
    };
    let less_a_point = json!({"access_points": {"fsap-02": null}});
    let saved = run_on(
        &world("s3files", "s3files:ListAccessPoints", less_a_point),
        &["snapshot"],
        "",
    )
    .exits(0)
    .stdout;
    assert!(
        saved.contains("fsap-01") && !saved.contains("fsap-02"),
        "{saved}"
    );
    for (kind, list) in [
        ("s3files", "s3files:ListFileSystems"),
        ("efs", "elasticfilesystem:DescribeFileSystems"),
    ] {
        for command in ["snapshot", "audit"] {
            let said = run_on(&world(kind, list, Value::Null), &[command], "")
                .exits(0)
                .stdout;
            assert!(
                said.contains("fs-0c2d") && !said.contains("fs-0a1b"),
                "{said}"
            );
        }
    }
}

#[test]
fn storage_that_one_call_does_not_find_is_read_again() {
    for (kind, call) in [
        ("efs", "elasticfilesystem:DescribeMountTargets"),
        ("s3files", "s3files:ListMountTargets"),
    ] {
        let mut world = right_efs_world(1, 2);
        world["aws"]["file_systems"]["fs-0"]["kind"] = kind.into();
        let mut flickering = world.clone();
        flickering["script"] = json!([
            {"before_call": call, "patch": {"aws": {"file_systems": {"fs-0": null}}}},
            {"after_call": call, "patch": {"aws": {"file_systems": world["aws"]["file_systems"]}}},
        ]);
        for command in [&["audit", "--output", "json"][..], &["import"]] {
            let [steady, second_look] =
                [&world, &flickering].map(|world| run_on(world, command, "").exits(0).stdout);
            assert!(steady.contains("fs-0"), "{steady}");
            assert_eq!(second_look, steady, "{kind}");
        }
    }
}
