//! `audit`, and what a sweep says of names and reasons.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use crate::support::fleet::fleet;
use crate::support::sandbox::writes;
use crate::support::worlds::{FAST, always, run_on, scenario_world};
use crate::support::{Files, Ran, Sandbox, mountlink, run, warnings};

pub fn audit(world: &Value, arguments: &[&str]) -> Ran {
    run_on(
        world,
        &[&["audit", "--output", "json"], arguments].concat(),
        "",
    )
}

pub fn codes(line: &Value) -> Vec<&str> {
    let findings = line["findings"].as_array().unwrap().iter();
    findings.map(|it| it["code"].as_str().unwrap()).collect()
}

/// prod owns fs-1 and mounts it. dev is in the same VPC, and no rule admits it.
pub fn two_clusters() -> Value {
    let node = |cluster: &str, address: &str| json!({"tags": {"aws:eks:cluster-name": cluster}, "interface": {"groups": [format!("sg-{cluster}")], "address": address}});
    json!({"aws": {
        "groups": {
            "sg-prod": {"name": "prod-nodes"}, "sg-dev": {"name": "dev-nodes"},
            "sg-nfs": {"name": "prod-nfs", "tags": {"mountlink:storage-for": "prod"}, "ingress": ["tcp 2049 sg-prod"]},
        },
        "nodes": {"i-p1": node("prod", "10.0.1.21"), "i-d1": node("dev", "10.0.1.131"), "i-d2": node("dev", "10.0.1.201")},
        "file_systems": {"fs-1": {
            "kind": "efs", "tags": {"mountlink:cluster": "prod", "Name": "orders"},
            "endpoints": {"fsmt-1": {"groups": ["sg-nfs"], "tags": {"mountlink:result:sg-nfs": "held prod"}}},
        }},
    }})
}

pub fn with_rule(rule: &str) -> Value {
    let mut world = two_clusters();
    world["aws"]["groups"]["sg-nfs"]["ingress"] = json!(["tcp 2049 sg-prod", rule]);
    world
}

#[test]
fn exactly_the_planted_findings_are_reported_with_the_worst_first() {
    let fleet = fleet();
    let sandbox = Sandbox::start(&fleet.world.to_string()).configured(FAST);
    let lines = sandbox.json(&["audit", "--check"]).exits(3).json();
    let of_line = |line: &Value| {
        let found = BTreeSet::from_iter(codes(line).into_iter().map(str::to_owned));
        (line["resource"].as_str().unwrap().to_owned(), found)
    };
    assert_eq!(
        BTreeMap::from_iter(lines.iter().map(of_line)),
        fleet.planted
    );
    assert_eq!(
        BTreeSet::from_iter(fleet.planted.values().flatten()).len(),
        9
    );

    let mut worst = Vec::from_iter(lines.iter().map(|line| codes(line).first().copied()));
    worst.dedup();
    let order = [
        "unreachable",
        "open_to_others",
        "wide_rule",
        "owner_absent",
        "no_owner",
    ];
    assert_eq!(
        worst,
        Vec::from_iter(order.map(Some).into_iter().chain([None]))
    );

    let calls = sandbox.calls();
    assert_eq!(writes(&calls), [""; 0]);
    let of_storage = calls
        .iter()
        .filter(|it| it.starts_with("elasticfilesystem:") || it.starts_with("fsx:"));
    // Six are pages of file systems, caches and access points.
    assert!(of_storage.count() <= 2 * 200 + 6, "{calls:?}");
    assert!(calls.len() < 2 * 200 + 70, "{}", calls.len());
}

#[test]
fn each_cluster_gets_the_verdict_that_explain_gives_it() {
    let sandbox = Sandbox::start(&fleet().world.to_string()).configured(FAST);
    let lines = sandbox.json(&["audit"]).exits(0).json();
    let mut sorts = BTreeSet::new();
    for line in lines
        .iter()
        .filter(|it| sorts.insert((codes(it), it["kind"].as_str())))
    {
        for cluster in line["clusters"].as_array().unwrap() {
            let (id, name) = (
                line["resource"].as_str().unwrap(),
                cluster["cluster"].as_str().unwrap(),
            );
            let explained = sandbox.json(&["explain", id, "--cluster", name]).json();
            assert_eq!(
                explained[0]["reachable"], cluster["reachable"],
                "{id} {name}"
            );
        }
    }
}

#[test]
fn the_command_of_each_finding_runs_and_those_that_change_things_end_it() {
    let sandbox = Sandbox::start(&fleet().world.to_string()).configured(FAST);
    let (mut tried, mut ended) = (BTreeSet::new(), Vec::new());
    for line in sandbox.json(&["audit"]).json() {
        for finding in line["findings"].as_array().unwrap() {
            let (code, command) = (
                finding["code"].as_str().unwrap(),
                finding["command"].as_str().unwrap(),
            );
            assert!(finding["message"].as_str().unwrap().ends_with(command));
            let words = Vec::from_iter(command.split(' ').skip(1));
            if tried.insert(code.to_owned()) {
                assert!(sandbox.run_with(&words, "yes\n").code < 2, "{command}");
                ended.extend(
                    ["apply", "release"]
                        .contains(&words[0])
                        .then(|| line["resource"].clone()),
                );
            }
        }
    }
    assert_eq!((tried.len(), ended.len()), (9, 3));
    for line in sandbox
        .json(&["audit"])
        .json()
        .iter()
        .filter(|it| ended.contains(&it["resource"]))
    {
        assert_eq!(codes(line), [""; 0], "{line}");
    }
}

#[test]
fn a_line_has_the_members_of_the_contract() {
    let wanted = json!({
        "cloud": "aws", "account": "111122223333", "region": "us-east-1", "resource": "fs-1", "name": "orders", "kind": "efs",
        "owners": [{"cluster": "prod", "account": "111122223333", "evidence": "tag mountlink:cluster"}], "ignored": false, "findings": [],
        "status": "fine", "doubts": [],
        "clusters": [
            {"cluster": "prod", "account": "111122223333", "reachable": "yes"},
            {"cluster": "dev", "account": "111122223333", "reachable": "no"},
        ],
    });
    assert_eq!(
        audit(&two_clusters(), &["--check"]).exits(0).json(),
        [wanted]
    );
}

#[test]
fn one_node_of_another_cluster_is_enough_to_make_it_open() {
    for (rule, wanted) in [
        ("tcp 2049 10.0.1.192/26", vec!["open_to_others"]),
        ("tcp 2049 10.0.1.128/26", vec!["open_to_others"]),
        ("tcp 2049 10.0.1.160/27", vec![]),
        ("tcp 22 0.0.0.0/0", vec![]),
        ("icmp 0.0.0.0/0", vec![]),
        ("all ::/0", vec!["open_to_others"]),
    ] {
        let lines = audit(&with_rule(rule), &[]).exits(0).json();
        assert_eq!(codes(&lines[0]), wanted, "{rule}");
        assert_eq!(lines[0]["clusters"][1]["reachable"], "no");
    }
}

#[test]
fn a_zone_keeps_nobody_out_and_an_acl_or_a_policy_does() {
    let mut world = with_rule("tcp 2049 sg-dev");
    world["aws"]["subnets"] = json!({"subnet-2": {"zone": "us-east-1b"}});
    for node in ["i-d1", "i-d2"] {
        world["aws"]["nodes"][node]["interface"] =
            json!({"groups": ["sg-dev"], "subnet": "subnet-2", "address": "10.0.2.5"});
    }
    assert_eq!(codes(&audit(&world, &[]).json()[0]), ["open_to_others"]);
    run_on(&world, &["audit"], "").says(&["prod dev*", "* has a client"]);

    let mut with_acl = world.clone();
    with_acl["aws"]["acls"] = json!({"acl-2": {"subnets": ["subnet-2"]}});
    assert_eq!(codes(&audit(&with_acl, &[]).json()[0]), [""; 0]);

    let by_role = json!({"Effect": "Allow", "Principal": {"AWS": "arn:aws:iam::111122223333:role/prod"}, "Action": "*"});
    world["aws"]["file_systems"]["fs-1"]["policy"] = json!({"Statement": [by_role]});
    assert_eq!(codes(&audit(&world, &[]).json()[0]), [""; 0]);
    // Its owner is not known to mount it, so it is not called fine.
    let text = run_on(&world, &["audit"], "")
        .says(&["prod?", "unsure"])
        .stdout;
    assert!(!text.contains("fine"), "{text}");
}

#[test]
fn a_cluster_on_eks_with_no_nodes_is_not_absent() {
    let mut world = two_clusters();
    world["aws"]["nodes"] = json!({});
    audit(&world, &[]).says(&["owner_absent", "mountlink explain fs-1 --cluster prod"]);
    world["aws"]["clusters"] = json!({"prod": {}});
    assert_eq!(codes(&audit(&world, &[]).json()[0]), [""; 0]);
}

#[test]
fn an_audit_that_could_not_see_everything_exits_with_1() {
    let calls = "elasticfilesystem:DescribeMountTargets elasticfilesystem:DescribeFileSystemPolicy elasticfilesystem:DescribeAccessPoints \
        ec2:DescribeNetworkInterfaces ec2:DescribeSecurityGroups ec2:DescribeInstances ec2:DescribeVpcAttribute eks:ListClusters eks:DescribeCluster";
    for call in calls.split_whitespace() {
        for fail in ["deny", "error"] {
            let mut world = two_clusters();
            world["faults"] = always(call, fail);
            let lines = audit(&world, &["--check"]).exits(1).says(&[call]).json();
            assert_eq!(codes(&lines[0]), ["unverified"], "{call}");
        }
    }
    let mut world = two_clusters();
    world["faults"] = always("fsx:DescribeFileSystems", "deny");
    let ran = audit(&world, &[])
        .exits(1)
        .says(&["is left out", "fsx:DescribeFileSystems"]);
    assert_eq!(ran.json().len(), 1);
    world["faults"] = always("fsx:DescribeFileCaches", "not_in_region");
    audit(&world, &["--check"]).exits(0);
}

#[test]
fn a_profile_that_fails_is_named_and_does_not_stop_the_rest() {
    let (files, sandbox) = (
        Files::new(),
        Sandbox::start(&with_rule("tcp 2049 sg-dev").to_string()),
    );
    let config = "[profile good]\naws_access_key_id = a\naws_secret_access_key = b\n[profile same]\naws_access_key_id = a\naws_secret_access_key = b\n\
        [profile broken]\ncredential_process = /nonexistent\n";
    let mut command = mountlink(&[
        "audit",
        "--profiles",
        "broken, good,same",
        "--regions",
        "eu-west-1,us-east-1",
    ]);
    command
        .env("AWS_ENDPOINT_URL", &sandbox.variables["AWS_ENDPOINT_URL"])
        .env("AWS_CONFIG_FILE", files.add("config", config));
    let ran = Ran::of(&mut command, b"").exits(1).says(&[
        "PLACE",
        "eu-west-1 of the profile broken",
        "mountlink explain fs-1 --cluster good/dev --profiles 'good,broken' --region eu-west-1",
        "mountlink explain fs-1 --cluster good/dev --profiles 'good,broken' --region us-east-1",
    ]);
    assert!(!ran.stdout.contains("same"), "{}", ran.stdout);
}

#[test]
fn cluster_keeps_what_it_owns_or_reaches() {
    let ids = |world: &Value, name| audit(world, &["--cluster", name]).exits(0).json().len();
    let (closed, open) = (two_clusters(), with_rule("tcp 2049 10.0.1.192/26"));
    assert_eq!(
        [ids(&closed, "prod"), ids(&closed, "dev"), ids(&open, "dev")],
        [1, 0, 1]
    );
    audit(&closed, &["--cluster", "prd"])
        .exits(2)
        .says(&["there are: dev, prod"]);
}

#[test]
fn on_oci_it_finds_the_same_things() {
    let mut world = scenario_world("explain-oke-virtual-nodes-repaired");
    let line = &audit(&world, &[]).exits(0).json()[0];
    assert_eq!(
        (&line["cloud"], &line["clusters"][0]["reachable"]),
        (&json!("oci"), &json!("yes"))
    );
    assert_eq!(codes(line), [""; 0]);

    let tenancy = &mut world["oci"];
    let target = tenancy["mount_targets"]
        .as_object()
        .unwrap()
        .values()
        .next()
        .unwrap()
        .clone();
    let variants = [
        ("bare", json!({"groups": []})),
        ("nobody", json!({"tags": {}, "name": "x"})),
        (
            "absent",
            json!({"tags": {"mountlink:cluster": "deleted"}, "name": "x"}),
        ),
    ];
    for (name, changes) in variants {
        let mut variant = target.clone();
        variant
            .as_object_mut()
            .unwrap()
            .extend(changes.as_object().unwrap().clone());
        tenancy["mount_targets"][format!("ocid1.mounttarget.oc1.iad.{name}")] = variant;
    }
    let lines = audit(&world, &["--check"]).exits(3).json();
    let wanted = [
        vec!["unreachable", "not_attached"],
        vec!["owner_absent"],
        vec!["no_owner"],
        vec![],
    ];
    assert_eq!(Vec::from_iter(lines.iter().map(codes)), wanted);
}

#[test]
fn the_table_fits_its_terminal() {
    let (files, mut world) = (Files::new(), fleet().world);
    world["aws"]["file_systems"]["fs-0001"]["tags"]["Name"] = "long ".repeat(50).into();
    let file = files.add("world.yaml", world.to_string());
    for columns in [60, 80, 132] {
        let mut command = mountlink(&["audit", "--world", &file]);
        let ran = Ran::of(command.env("COLUMNS", columns.to_string()), b"").exits(0);
        let widest = ran.stdout.lines().map(|line| line.chars().count()).max();
        assert!(widest <= Some(columns), "{}", ran.stdout);
        assert_eq!(
            ran.stdout
                .lines()
                .filter(|it| it.starts_with("fs-"))
                .count(),
            200
        );
        ran.says(&[
            "no_owner             20",
            "ignored              10",
            "total               200",
        ]);
    }
}

#[test]
fn names_stay_text_in_the_terminal_and_in_csv() {
    for (name, cell) in [
        ("=HYPERLINK(\"x\")", "'=HYPERLINK(\"x\")"),
        (" +1", "' +1"),
        ("@a;-b", "'@a;'-b"),
        (
            "a,\"b\"\n\u{1b}[2J\u{202e}",
            "a,\"b\"\\n\\u{1b}[2J\\u{202e}",
        ),
    ] {
        let mut world = two_clusters();
        world["aws"]["file_systems"]["fs-1"]["tags"]["Name"] = name.into();
        let text = run_on(&world, &["audit", "--output", "csv"], "")
            .exits(0)
            .stdout;
        let mut reader = csv::Reader::from_reader(text.as_bytes());
        let rows: Vec<BTreeMap<String, String>> =
            reader.deserialize().map(Result::unwrap).collect();
        assert_eq!(
            (rows.len(), &*rows[0]["name"], &*rows[0]["reachable_from"]),
            (1, cell, "prod")
        );
        for command in [&["audit"][..], &["plan", "fs-1"]] {
            assert!(
                !run_on(&world, command, "")
                    .stdout
                    .contains(['\u{1b}', '\u{202e}'])
            );
        }
        assert_eq!(audit(&world, &[]).json()[0]["name"], name);
    }
    run(&["plan", "--output", "csv"])
        .exits(2)
        .says(&["only `audit` prints CSV"]);
}

#[test]
fn a_sweep_shows_names_and_counts_by_reason() {
    run_on(&fleet().world, &["plan"], "").exits(1).says(&[
        "fs-0001 data-1 (efs)  planned",
        "skipped        40  no_owner 20, ignored 10, released 10",
        "refused        10  contested 10",
        "`mountlink audit` lists",
    ]);
}

#[test]
fn a_group_whose_owner_is_gone_is_a_warning_and_stays_attached() {
    let mut world = two_clusters();
    world["aws"]["file_systems"]["fs-1"]["tags"] = json!({"mountlink:result:owners": "prod"});
    let sandbox = Sandbox::start(&world.to_string());
    let outcome = &sandbox
        .json(&["apply", "--yes"])
        .exits(0)
        .says(&["release fs-1 --group sg-nfs"])
        .json()[0];
    assert_eq!(warnings(outcome), ["stale_attachment"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);

    // While its owner's selector fails, nobody knows what is wanted.
    let sandbox = Sandbox::start(&two_clusters().to_string())
        .configured("clusters: [{name: prod, storage_groups: [{name: typo}]}]");
    assert_eq!(
        warnings(&sandbox.json(&["plan"]).exits(1).json()[0]),
        [""; 0]
    );
}

#[test]
fn the_manual_shows_the_real_output() {
    let ran = run(&["audit", "--world", "events/audit-fleet"]).exits(0);
    let page = include_str!("../../docs/tasks/audit.md");
    assert!(
        page.contains(&format!("events/audit-fleet\n{}```", ran.stdout)),
        "{}",
        ran.stdout
    );
}

#[test]
fn storage_that_has_failed_keeps_its_owners_and_its_opt_out() {
    let mut world = two_clusters();
    world["aws"]["file_systems"]["fs-1"]["state"] = json!("error");
    let lines = audit(&world, &["--cluster", "prod", "--check"])
        .exits(3)
        .json();
    assert_eq!(codes(&lines[0]), ["unreachable"]);
    assert_eq!(lines[0]["owners"][0]["cluster"], "prod");

    world["aws"]["file_systems"]["fs-1"]["tags"]["mountlink:ignore"] = json!("true");
    audit(&world, &["--check"]).exits(0);
}

#[test]
fn a_cluster_that_is_asked_for_in_an_empty_region_is_an_error() {
    audit(&json!({"aws": {}}), &["--cluster", "prod", "--check"])
        .exits(2)
        .says(&["no cluster is called prod; there is none at all"]);
}

#[test]
fn a_cluster_with_no_storage_in_its_region_is_no_error() {
    let mut world = two_clusters();
    world["aws"]["file_systems"] = json!({});
    audit(&world, &["--cluster", "prod", "--check"]).exits(0);
    audit(&world, &["--cluster", "prdo"])
        .exits(2)
        .says(&["the nearest name is prod"]);
}
