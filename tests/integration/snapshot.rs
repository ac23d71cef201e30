//! `snapshot`: denied reads, what real accounts have, secrets, and the way from an account to a test.

use serde_json::{Value, json};

use crate::snapshot_scenarios::assert_nothing_private;
use crate::support::fleet::fleet;
use crate::support::sandbox::writes;
use crate::support::worlds::{FAST, always, run_on, scenario_world};
use crate::support::{Files, Sandbox, run, scenario_file};

fn snapshot(world: &Value, arguments: &[&str]) -> Value {
    let ran = run_on(world, &[&["snapshot"], arguments].concat(), "").exits(0);
    serde_saphyr::from_str(&ran.stdout).unwrap()
}

/// The exit status and the results of a command, with the ids of requests left out.
fn answers(world: &Value, arguments: &[&str]) -> (i32, Vec<String>) {
    let ran = run_on(world, &[arguments, &["--output", "json"]].concat(), "");
    let without_ids = |line: &str| {
        let parts = line.split("sandbox-request-");
        String::from_iter(parts.map(|it| it.trim_start_matches(char::is_numeric)))
    };
    let mut lines = Vec::from_iter(ran.stdout.lines().map(without_ids));
    lines.sort();
    (ran.code, lines)
}

/// Denies each read that a snapshot of the scenario makes, in turn.
fn deny_each_read(name: &str, id: &str) {
    let mut world = scenario_world(name);
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox
        .run(&[
            "snapshot",
            "--cloud",
            if id.starts_with("ocid1") {
                "oci"
            } else {
                "aws"
            },
        ])
        .exits(0);
    let mut calls = sandbox.calls();
    assert_eq!(
        writes(&calls).iter().find(|it| !it.contains(":Search")),
        None
    );
    calls.sort();
    calls.dedup();
    calls.retain(|call| !call.starts_with("sts:"));
    assert!(calls.len() > 10);
    for call in calls {
        world["faults"] = json!({"deny": [call]});
        let copy = snapshot(&world, &[]);
        assert_eq!(copy["faults"], world["faults"], "{name}");
        for command in [&["plan"][..], &["audit"], &["import"], &["explain", id]] {
            let (got, wanted) = (answers(&copy, command), answers(&world, command));
            // What no list shows is not in a snapshot of everything, although the account answers for its id.
            let is_unlisted =
                || command[0] == "explain" && answers(&world, &["audit"]).1.is_empty();
            assert!(
                got == wanted || is_unlisted() && got.0 == 1,
                "{name}, {call}, {command:?}:\n{got:?}\n{wanted:?}"
            );
        }
    }
}

#[test]
fn a_denied_read_on_aws_is_denied_in_the_snapshot_too() {
    deny_each_read("explain-transit-gateway-table-repaired", "fs-0a1b");
}

#[test]
fn a_denied_read_on_oci_is_denied_in_the_snapshot_too() {
    let name = "explain-oke-virtual-nodes-repaired";
    let world = scenario_world(name);
    deny_each_read(
        name,
        world["oci"]["mount_targets"]
            .as_object()
            .unwrap()
            .keys()
            .next()
            .unwrap(),
    );
}

#[test]
fn a_large_account_answers_the_same_where_one_file_system_is_denied() {
    let mut world = fleet().world;
    world["aws"]["file_systems"]["fs-0000"]["access_points"] = json!({"fsap-1": {}});
    let denied = |call: &str, id| json!({"call": format!("elasticfilesystem:{call}"), "mentioning": id, "fail": "deny"});
    world["faults"] = json!({"always": [denied("DescribeAccessPoints", "fs-0000"), denied("DescribeFileSystemPolicy", "fs-0012")]});
    let copy = snapshot(&world, &[]);
    assert_eq!(copy["faults"], world["faults"]);
    let [audited, _] = ["audit", "plan"].map(|command| {
        let got = answers(&copy, &[command]);
        assert_eq!(got, answers(&world, &[command]));
        got
    });
    assert_eq!(
        audited
            .1
            .iter()
            .filter(|it| it.contains("unverified"))
            .count(),
        2
    );
}

#[test]
fn a_read_that_fails_for_another_reason_is_kept_and_exits_with_1() {
    let mut world = scenario_world("explain-no-route-back");
    world["faults"] = always("ec2:DescribeRouteTables", "error");
    run_on(&world, &["snapshot"], "")
        .exits(1)
        .says(&["fail: error", "fails in the snapshot too"]);
    run_on(&world, &["snapshot", "fs-ffff"], "")
        .exits(1)
        .says(&["does not exist"]);
    for id in ["i-01", "sg-0f5a"] {
        assert_eq!(run_on(&world, &["snapshot", id], "").exits(2).stdout, "");
    }
}

#[test]
fn it_holds_what_real_accounts_have() {
    let mut world = scenario_world("explain-no-route-back");
    let tags = json!({"on": "007", "<<": "~", "a: b": "- c", "": "", "null": " x\n", "\u{202e}": "=1+1", "1e3": "2026-01-01"});
    let rules = json!([
        "50 203.0.113.7/32",
        "icmp 0.0.0.0/0",
        "icmpv6 ::/0",
        "tcp 2049 sg-foreign"
    ]);
    // A group keeps the tags that the configuration selects by.
    world["config"] = json!({"clusters": [{"name": "other", "storage_groups": [{"tags": tags}]}]});
    let aws = &mut world["aws"];
    (aws["account"], aws["region"], aws["unseen_groups"]) = (
        json!("000011112222"),
        json!("cn-north-1"),
        json!(["sg-foreign"]),
    );
    (
        aws["groups"]["sg-0a11"]["tags"],
        aws["groups"]["sg-0a11"]["ingress"],
    ) = (tags.clone(), rules.clone());
    aws["groups"]["sg-0a11"]["egress"] = json!([]);
    aws["file_systems"]["fs-0a1b"]["tags"] = tags.clone();
    aws["file_systems"]["fs-0a1b"]["endpoints"]["fsmt-0a"]["id"] = json!("eni-0fedcba");
    aws["acls"] =
        json!({"acl-1": {"ingress": ["90 deny icmp 0.0.0.0/0", "100 allow all 0.0.0.0/0"]}});

    let copy = snapshot(&world, &[]);
    let (group, file_system) = (
        &copy["aws"]["groups"]["sg-0a11"],
        &copy["aws"]["file_systems"]["fs-0a1b"],
    );
    assert_eq!(
        [&group["tags"], &file_system["tags"], &group["ingress"]],
        [&tags, &tags, &rules]
    );
    assert_eq!(
        copy["aws"]["acls"]["acl-1"]["ingress"],
        world["aws"]["acls"]["acl-1"]["ingress"]
    );
    let question = ["explain", "eni-0fedcba", "--cluster", "prod"];
    assert_eq!(answers(&copy, &question), answers(&world, &question));
    assert!(
        answers(&copy, &question).1[0]
            .contains(r#""account":"000011112222","region":"cn-north-1""#)
    );

    let redacted = run_on(&world, &["snapshot", "--redact"], "")
        .exits(0)
        .stdout;
    assert!(
        !redacted.contains("203.0.113") && !redacted.contains("000011112222"),
        "{redacted}"
    );
}

#[test]
fn of_an_addon_only_the_configured_keys_are_kept_and_none_when_redacted() {
    let values =
        json!({"controller": {"replicaCount": 3, "env": [{"value": "s3cret"}]}, "token": "s3cret"});
    let world = json!({"aws": {
        "clusters": {"prod": {"addons": {"driver": {"version": "v1", "values": values.to_string()}, "other": {"values": "password: s3cret"}}}},
        "addon_schemas": {"driver": {"v1": {}}},
    }});
    let config = "clusters: [{name: prod, addons: {driver: {controller: {replicaCount: 4, env: [own-s3cret]}}}}]";
    let sandbox = Sandbox::start(&world.to_string()).configured(config);
    let plain = sandbox
        .run(&["snapshot"])
        .exits(0)
        .says(&["replicaCount"])
        .stdout;
    let redacted = sandbox.run(&["snapshot", "--redact"]).exits(0).stdout;
    assert!(!plain.contains("s3cret"), "{plain}");
    assert!(
        !redacted.contains("s3cret") && !redacted.contains("replicaCount"),
        "{redacted}"
    );
}

/// The scenario, and the arguments that name its pod.
fn stuck_pod() -> (Value, Vec<String>) {
    let name = "pod-lustre-no-kernel-module";
    let expected: Value = serde_json::from_str(&scenario_file(name, "expected.json")).unwrap();
    let id = expected[0]["explain"]["id"].as_str().unwrap().to_owned();
    (scenario_world(name), vec![id])
}

#[test]
fn of_kubernetes_objects_only_what_bears_on_a_mount_is_kept() {
    let (mut world, pod) = stuck_pod();
    let objects = world["kubernetes"].as_array_mut().unwrap();
    for object in objects.iter_mut() {
        object["metadata"]["annotations"] =
            json!({"kubectl.kubernetes.io/last-applied-configuration": "s3cret"});
        if object["kind"] == "Pod" {
            object["spec"]["containers"] =
                json!([{"name": "main", "env": [{"name": "A", "value": "s3cret"}]}]);
            let inline = json!({"name": "share", "csi": {"driver": "smb.csi.k8s.io", "volumeAttributes": {"password": "s3cret"}}});
            object["spec"]["volumes"]
                .as_array_mut()
                .into_iter()
                .for_each(|it| it.push(inline.clone()));
        }
    }
    objects.push(json!({"kind": "Pod", "metadata": {"name": "bystander"}}));
    let copy = snapshot(&world, &[&pod[0]]);
    let text = copy.to_string();
    assert!(
        !text.contains("s3cret") && !text.contains("bystander"),
        "{text}"
    );
    assert_eq!(
        answers(&copy, &["explain", &pod[0]]),
        answers(&world, &["explain", &pod[0]])
    );

    let redacted = run_on(&world, &["snapshot", &pod[0], "--redact"], "").exits(0);
    assert_nothing_private(
        "pod",
        &world,
        &redacted
            .says(&["MountVolume.SetUp failed for volume"])
            .stdout,
    );
}

#[test]
fn what_kubernetes_refuses_is_refused_in_the_snapshot_too() {
    let (mut world, pod) = stuck_pod();
    world["faults"] = json!({"deny_kubernetes": ["get csinodes", "list pods"]});
    let copy = snapshot(&world, &[&pod[0]]);
    assert_eq!(copy["faults"], world["faults"]);
    let answer = answers(&copy, &["explain", &pod[0]]);
    assert!(answer.1[0].contains("Kubernetes refuses to get csinodes"));
    assert_eq!(answer, answers(&world, &["explain", &pod[0]]));
}

#[test]
fn a_blessed_snapshot_fails_when_the_configuration_stops_the_mount() {
    let mut world = fleet().world;
    world["aws"]["groups"]["sg-other"] =
        json!({"name": "other", "vpc": "vpc-0", "ingress": ["tcp 2049 sg-prod-nodes"]});
    let (sandbox, files) = (
        Sandbox::start(&world.to_string()).configured(FAST),
        Files::new(),
    );
    files.add(
        "world.yaml",
        sandbox.run(&["snapshot", "fs-0001"]).exits(0).stdout,
    );
    files.add(
        "events.json",
        scenario_file("explain-no-route-back", "events.json").replace("fs-0a1b", "fs-0001"),
    );
    assert_eq!(
        run(&["replay", "--bless", &files.path("")]).exits(0).stderr,
        ""
    );
    let blessed = std::fs::read_to_string(files.path("expected.json")).unwrap();
    assert!(blessed.contains(r#""reachable":"yes""#), "{blessed}");
    run(&["replay", &files.path("")]).exits(0);

    // The outcome is still `changed`, and only `reachable` shows that it is the wrong group.
    files.add(
        "expected.json",
        r#"[{"status": "changed", "reachable": "yes"}]"#,
    );
    files.add(
        "config.yaml",
        "clusters: [{name: '*', storage_groups: [{name: other}]}]",
    );
    run(&["replay", &files.path("")])
        .exits(1)
        .says(&[r#""reachable":"no""#]);
    run(&["replay", "--bless", &files.path("")])
        .exits(0)
        .says(&["now expects reachable: no (security_group) for fs-0001"]);
}

fn text_of(world: &Value, arguments: &[&str]) -> String {
    snapshot(world, arguments).to_string()
}

#[test]
fn no_label_option_or_kind_lets_a_word_through_the_redaction() {
    for zone in ["acme-payments", ""] {
        let mut world = scenario_world("pod-efs-zone");
        for object in world["kubernetes"].as_array_mut().unwrap() {
            match object["kind"].as_str().unwrap() {
                "Node" => object["metadata"]["labels"]["zone"] = json!(zone),
                "PersistentVolume" => {
                    object["spec"]["mountOptions"] =
                        json!(["secret=12345678", "password=ab,hunter2", "timeo=600"]);
                }
                _ => {}
            }
        }
        world["aws"]["groups"]["sg-0f5a"]["tags"]["mountlink:storage-kinds"] = json!("efs acme");
        let text = text_of(&world, &["pod/web-0", "-n", "shop", "--redact"]);
        for word in ["acme", "12345678", "hunter2"] {
            assert!(!text.contains(word), "{word} is in {text}");
        }
        assert!(text.contains("timeo=600") && text.contains("\"efs "));
    }
}

#[test]
fn odd_names_ranges_and_policies_have_the_same_findings_when_redacted() {
    let findings = |world: &Value| {
        let lines = run_on(world, &["audit", "--output", "json"], "").json();
        let of = |list: &str, key: &str| {
            Vec::from_iter(
                lines[0][list]
                    .as_array()
                    .unwrap()
                    .iter()
                    .map(|it| it[key].clone()),
            )
        };
        (of("findings", "code"), of("clusters", "reachable"))
    };
    let world = |owner: &str, address: &str, rule: &str| {
        json!({"config": {"clusters": [{"name": "*", "storage_groups": [{"name": "{cluster}nfs"}]}]}, "aws": {
            "groups": {"sg-1": {"name": "nodes"}, "sg-2": {"name": format!("{owner}nfs"), "ingress": [rule]}},
            "nodes": {"i-1": {"tags": {"alpha.eksctl.io/cluster-name": owner}, "interface": {"groups": ["sg-1"], "address": format!("{address}.21")}}},
            "file_systems": {"fs-1": {
                "kind": "efs", "tags": {"mountlink:cluster": owner},
                "policy": {"Statement": {"Action": "*", "Effect": "Allow", "Principal": {"AWS": "*"}, "Resource": "arn:aws:elasticfilesystem:*"}},
                "endpoints": {"fsmt-1": {"groups": ["sg-2"], "address": format!("{address}.10")}},
            }},
        }})
    };
    assert_eq!(
        findings(&world("prod", "10.0.1", "tcp 2049 sg-1")),
        (vec![], vec![json!("yes")])
    );
    for source in [
        world("shared-services", "10.0.1", "tcp 2049 sg-1"),
        world("prodé", "10.0.1", "tcp 2049 sg-1"),
        world("prod", "11.0.1", "tcp 2049 10.0.0.0/7"),
    ] {
        assert_eq!(
            findings(&snapshot(&source, &["--redact"])),
            findings(&source),
            "{source}"
        );
    }
}

#[test]
fn a_denied_read_of_a_cluster_that_eks_does_not_list_is_kept() {
    let mut world = scenario_world("explain-transit-gateway-table-repaired");
    world["faults"] = json!({"deny": ["eks:DescribeCluster"]});
    assert_eq!(answers(&world, &["audit"]).0, 1);
    assert_eq!(
        answers(&snapshot(&world, &[]), &["audit"]),
        answers(&world, &["audit"])
    );
}

#[test]
fn a_file_system_keeps_its_mount_target_in_another_compartment() {
    let (subnet, target, data) = (
        "ocid1.subnet.oc1.iad.a",
        "ocid1.mounttarget.oc1.iad.a",
        "ocid1.filesystem.oc1.iad.a",
    );
    let world = json!({"oci": {
        "subnets": {subnet: {}}, "file_systems": {data: {"name": "data"}},
        "mount_targets": {target: {"name": "shared", "subnet": subnet, "compartment": "ocid1.compartment.oc1..store"}},
        "exports": {"ocid1.export.oc1.iad.a": {"name": "data", "mount_target": target, "file_system": data}},
    }});
    let imported = |world: &Value| run_on(world, &["import"], "").exits(0).stdout;
    assert!(imported(&world).contains(target));
    assert_eq!(imported(&snapshot(&world, &[])), imported(&world));
}

#[test]
fn the_empty_file_of_a_failed_snapshot_is_named_as_such() {
    let files = Files::new();
    run(&["audit", "--world", &files.add("world.yaml", "")])
        .says(&["it is empty, as a snapshot that failed leaves it"]);
}
