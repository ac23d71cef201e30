//! Several AWS accounts as one network: owners, audits, failing profiles and snapshots. The paths have scenarios.

use serde_json::{Value, json};

use crate::audit::{audit, codes};
use crate::support::worlds::{run_on, scenario_world};
use crate::support::{Files, Ran, Sandbox, mountlink};

const STORAGE: &str = "111122223333";
const APPS: &str = "444455556666";
const LAB: &str = "777788889999";

/// The cluster prod, in the account of `apps`, mounts fs-0a1b.
fn peered() -> Value {
    let mut world = scenario_world("accounts-peered");
    world["other_profiles"]["apps"]["aws"]["route_tables"]["rtb-0a"]["routes"] =
        json!({"10.0.0.0/16": "pcx-01"});
    world
}

/// Adds the account of `lab`, with a cluster whose VPC is peered with the storage's.
fn with_lab(mut world: Value, cluster: &str) -> Value {
    let peering = json!({"vpcs": ["vpc-1", "vpc-3"]});
    let interface = json!({"groups": ["sg-0c33"], "subnet": "subnet-7", "address": "10.2.1.21"});
    world["other_profiles"]["lab"]["aws"] = json!({
        "account": LAB,
        "groups": {"sg-0c33": {"name": "lab-nodes", "vpc": "vpc-3"}},
        "peerings": {"pcx-02": peering},
        "route_tables": {"rtb-0c": {"vpc": "vpc-3", "routes": {"10.0.0.0/16": "pcx-02"}}},
        "clusters": {cluster: {"vpc": "vpc-3"}},
        "nodes": {"i-07": {"vpc": "vpc-3", "tags": {"aws:eks:cluster-name": cluster}, "interface": interface}},
    });
    world["aws"]["peerings"]["pcx-02"] = peering;
    world["aws"]["route_tables"]["rtb-05"]["routes"]["10.2.0.0/16"] = json!("pcx-02");
    world
}

fn admitting(mut world: Value, rule: &str) -> Value {
    let rules = world["aws"]["groups"]["sg-0f5a"]["ingress"].as_array_mut();
    rules.unwrap().push(rule.into());
    world
}

fn row(world: &Value, flags: &[&str]) -> Value {
    audit(world, flags).json().remove(0)
}

fn explain(world: &Value, flags: &[&str]) -> Value {
    let arguments = [&["explain", "fs-0a1b", "--output", "json"], flags].concat();
    run_on(world, &arguments, "").json().remove(0)
}

#[test]
fn an_owner_in_another_account_is_absent_only_until_that_is_read() {
    assert_eq!(
        codes(&row(&peered(), &["--profile", "storage"])),
        ["owner_absent"]
    );
    for profiles in ["storage,apps", "apps, storage,apps"] {
        let row = row(&peered(), &["--profiles", profiles]);
        assert_eq!(row["status"], "fine");
        assert_eq!(
            row["clusters"],
            json!([{"cluster": "prod", "account": APPS, "reachable": "yes"}])
        );
    }
}

#[test]
fn another_accounts_cluster_that_gets_in_is_found_by_its_group_or_its_range() {
    let mut by_group = admitting(with_lab(peered(), "trial"), "tcp 2049 sg-0c33");
    by_group["aws"]["foreign_groups"]["sg-0c33"] = json!(LAB);
    let by_range = admitting(with_lab(peered(), "trial"), "tcp 2049 10.2.1.0/24");
    for world in [&by_group, &by_range] {
        let finding = &row(world, &[])["findings"][0];
        assert_eq!(finding["code"], "open_to_others");
        let message = finding["message"].as_str().unwrap();
        assert!(
            message.starts_with("it belongs to apps/prod, and lab/trial can reach it too"),
            "{message}"
        );
        assert_eq!(
            explain(world, &["--cluster", "lab/trial"])["reachable"],
            "yes"
        );
    }
    assert_eq!(row(&with_lab(peered(), "trial"), &[])["status"], "fine");
    assert_eq!(
        row(&by_group, &["--profiles", "storage,apps"])["status"],
        "unsure"
    );
}

#[test]
fn clusters_of_one_name_stay_two() {
    let mut world = admitting(with_lab(peered(), "prod"), "tcp 2049 10.2.1.0/24");
    assert_eq!(explain(&world, &[])["code"], "owner_in_several_accounts");
    let unsettled = row(&world, &[]);
    assert_eq!(unsettled["clusters"].as_array().unwrap().len(), 2);
    assert!(!codes(&unsettled).contains(&"open_to_others"));

    let arn = format!("arn:aws:eks:us-east-1:{LAB}:cluster/prod");
    for name in ["lab/prod", &format!("{LAB}/prod"), &arn] {
        assert_eq!(
            explain(&world, &["--cluster", name])["clusters"],
            json!(["lab/prod"])
        );
    }

    world["aws"]["file_systems"]["fs-0a1b"]["tags"]["mountlink:account"] = json!(APPS);
    assert_eq!(explain(&world, &[])["clusters"], json!(["apps/prod"]));
    assert!(codes(&row(&world, &[])).contains(&"open_to_others"));
    assert_eq!(
        explain(&world, &["--profile", "storage"])["code"],
        "owner_account_not_read"
    );
}

#[test]
fn a_cluster_is_chosen_in_its_own_account() {
    let world = with_lab(peered(), "trial");
    assert_eq!(audit(&world, &["--cluster", "apps/prod"]).json().len(), 1);
    assert!(
        audit(&world, &["--cluster", "lab/trial"])
            .exits(0)
            .json()
            .is_empty()
    );
    audit(&world, &["--cluster", "lab/prod"])
        .exits(2)
        .says(&["no cluster is called lab/prod"]);
    let ask = |name| run_on(&world, &["explain", "fs-0a1b", "--cluster", name], "").exits(2);
    ask("lab/trail").says(&["the nearest name is lab/trial"]);
    ask("other/prod").says(&["which is not read"]);
}

#[test]
fn a_profile_that_fails_is_named_and_leaves_in_doubt_only_what_depended_on_it() {
    let mut world = with_lab(peered(), "trial");
    world["other_profiles"]["lab"]["faults"] = json!({"deny_all": true});
    run_on(&world, &["explain", "fs-0a1b"], "")
        .says(&["it? unknown", "warning: the profile lab could not be read"]);
    assert_eq!(
        explain(&world, &["--cluster", "apps/prod"])["reachable"],
        "yes"
    );

    world["aws"]["file_systems"]["fs-0a1b"]["tags"]["mountlink:account"] = json!(APPS);
    let audited = audit(&world, &[])
        .exits(1)
        .says(&["the profile lab was not audited"]);
    assert_eq!(audited.json()[0]["status"], "fine");
    assert_eq!(
        codes(&row(&admitting(world.clone(), "tcp 2049 10.1.0.0/16"), &[])),
        ["unverified"]
    );

    world["faults"] = json!({"deny_all": true});
    let ran = run_on(
        &world,
        &["explain", "fs-0a1b", "--profiles", "apps,storage"],
        "",
    );
    ran.exits(1)
        .says(&["the profile storage could not be read"]);
}

#[test]
fn what_one_account_denies_is_said_with_its_profile_and_proves_nothing() {
    let denying = |call: &str| {
        let mut world = peered();
        world["other_profiles"]["apps"]["faults"] = json!({"deny": [call]});
        world
    };
    run_on(
        &denying("ec2:DescribeRouteTables"),
        &["explain", "fs-0a1b"],
        "",
    )
    .says(&["in the profile apps, the role needs ec2:DescribeRouteTables"]);
    // That account may have the same address.
    run_on(&peered(), &["explain", "10.0.1.10:/"], "").exits(0);
    run_on(
        &denying("ec2:DescribeNetworkInterfaces"),
        &["explain", "10.0.1.10:/"],
        "",
    )
    .exits(1)
    .says(&["ec2:DescribeNetworkInterfaces"]);
    let flags = ["--cluster", "apps/prod", "--node", "i-01"];
    let of_node = explain(&denying("ec2:DescribeInstances"), &flags);
    assert_eq!(of_node["code"], "clients_unread");

    let mut world = peered();
    world["other_profiles"]["apps"]["faults"] = json!({"deny_all": true});
    let by_id = format!("{APPS}/prod");
    run_on(&world, &["explain", "fs-0a1b", "--cluster", &by_id], "")
        .exits(2)
        .says(&["the profile apps could not be read"]);
}

#[test]
fn a_pods_interface_belongs_to_the_participant_although_the_owner_sees_it_too() {
    let mut world = scenario_world("accounts-pod-fargate");
    let ask = |world: &Value| run_on(world, &["explain", "pod/web-0", "-n", "shop"], "").stdout;
    let unseen = ask(&world);
    for key in ["pod_interfaces", "groups"] {
        let theirs = world["other_profiles"]["apps"]["aws"][key].clone();
        for (id, part) in theirs.as_object().unwrap() {
            world["aws"][key][id] = part.clone();
        }
    }
    assert!(unseen.contains(&format!("{APPS}/sg-0a11")), "{unseen}");
    assert_eq!(ask(&world), unseen);
}

#[test]
fn a_profile_that_a_world_lacks_is_bad_usage() {
    for command in [&["explain", "fs-0a1b"][..], &["audit"], &["snapshot"]] {
        let ran = run_on(
            &peered(),
            &[command, &["--profiles", "storage,app"]].concat(),
            "",
        );
        ran.exits(2)
            .says(&["there is no AWS profile \"app\"; there are: storage, apps"]);
    }
}

#[test]
fn a_participant_does_not_take_what_it_cannot_see_for_absent() {
    let mut world = admitting(peered(), "tcp 2049 10.0.0.0/16");
    world["aws"]["vpcs"]["vpc-1"]["owner"] = json!(LAB);
    assert!(codes(&row(&world, &["--profile", "storage"])).is_empty());
    let doubts = row(&world, &[])["doubts"].to_string();
    assert!(
        doubts.contains(&format!("shared by the account {LAB}")),
        "{doubts}"
    );
}

#[test]
fn a_snapshot_keeps_each_account_and_a_profile_that_failed() {
    let mut world = with_lab(peered(), "trial");
    world["other_profiles"]["lab"]["faults"] = json!({"deny_all": true});
    let ran = run_on(
        &world,
        &[
            "snapshot",
            "--output",
            "json",
            "--profiles",
            "lab,apps,storage",
        ],
        "",
    );
    let taken = ran
        .exits(1)
        .says(&["the profile lab could not be read"])
        .json()
        .remove(0);
    assert_eq!(
        taken["other_profiles"]["storage"]["aws"]["account"],
        STORAGE
    );
    for flags in [&[][..], &["--cluster", "apps/prod"]] {
        assert_eq!(
            explain(&taken, flags)["checks"],
            explain(&world, flags)["checks"]
        );
    }
    let redacted = run_on(&world, &["snapshot", "--redact"], "").stdout;
    for name in [STORAGE, APPS, "apps", "storage\n", "lab"] {
        assert!(!redacted.contains(name), "{name} is in {redacted}");
    }
}

#[test]
fn the_page_has_a_column_for_each_accounts_cluster() {
    let mut world = admitting(with_lab(peered(), "prod"), "tcp 2049 10.2.1.0/24");
    let marks = |world: &Value| {
        let page = run_on(world, &["audit", "--output", "html"], "").stdout;
        for account in [format!("apps · {APPS}"), format!("lab · {LAB}")] {
            assert!(
                page.contains(&format!("title=\"prod ({account} · us-east-1)\"")),
                "{account}"
            );
        }
        assert!(!page.contains("prod (storage"));
        [
            "Owner or possible owner, in doubt",
            "Owner, can mount",
            "Not an owner, can mount",
        ]
        .map(|meaning| page.matches(&format!("title=\"{meaning}\"")).count())
    };
    assert_eq!(marks(&world), [2, 0, 0]);
    world["aws"]["file_systems"]["fs-0a1b"]["tags"]["mountlink:account"] = json!(APPS);
    assert_eq!(marks(&world), [0, 1, 1]);
}

#[test]
fn a_nat_gateway_may_lead_on_through_any_private_gateway() {
    let mut world = scenario_world("accounts-pod-node-side");
    let ask = |world: &Value| {
        let arguments = ["explain", "pod/web-0", "-n", "shop", "--output", "json"];
        run_on(world, &arguments, "").json()[0]["code"].clone()
    };
    world["aws"]["route_tables"] = json!({
        "rtb-02": {"vpc": "vpc-2", "subnets": ["subnet-9"], "routes": {"0.0.0.0/0": "nat-01"}},
        "rtb-03": {"vpc": "vpc-2", "routes": {"0.0.0.0/0": "igw-01"}},
    });
    assert_eq!(ask(&world), "no_route_to_address");
    world["aws"]["route_tables"]["rtb-03"]["routes"]["10.0.0.0/16"] = json!("vgw-01");
    assert_eq!(ask(&world), "route_not_followed");
}

#[test]
fn a_namesakes_node_is_no_node_of_the_owner() {
    let mut world = with_lab(peered(), "prod");
    world["aws"]["file_systems"]["fs-0a1b"]["tags"]["mountlink:account"] = json!(APPS);
    let ask = |node| {
        run_on(
            &world,
            &["explain", "fs-0a1b", "--cluster", "prod", "--node", node],
            "",
        )
    };
    ask("i-01").exits(0);
    ask("i-07")
        .exits(2)
        .says(&["i-07 is not a node of apps/prod"]);
}

#[test]
fn a_stale_record_settles_nothing_where_other_servers_answer() {
    let mut world = scenario_world("accounts-crossaccount-stale-record");
    let flags = ["--mount-options", "tls,crossaccount"];
    assert_eq!(explain(&world, &flags)["reachable"], "no");
    world["other_profiles"]["apps"]["aws"]["vpcs"]["vpc-2"]["dns_servers"] = json!(["10.1.0.53"]);
    assert_eq!(explain(&world, &flags)["reachable"], "unknown");
}

#[test]
fn suggest_is_not_advised_for_another_accounts_cluster() {
    let mut world = peered();
    world["aws"]["groups"]["sg-0f5a"] = json!({"name": "default"});
    let ran = run_on(&world, &["explain", "fs-0a1b"], "").says(&["this is a dedicated one"]);
    assert!(
        !ran.stdout.contains("prints such a group"),
        "{}",
        ran.stdout
    );
}

#[test]
fn an_idle_cluster_counts_only_if_it_is_in_the_storages_vpc() {
    let mut world = admitting(peered(), "tcp 2049 10.0.0.0/16");
    let lab = |vpc: &str| json!({"account": LAB, "clusters": {"idle": {"vpc": vpc}}, "vpcs": {"vpc-1": {"owner": STORAGE}}, "subnets": {"subnet-1": {"cidr": "10.0.1.0/24"}}});
    world["other_profiles"]["lab"]["aws"] = lab("vpc-3");
    assert!(codes(&row(&world, &[])).is_empty());
    world["other_profiles"]["lab"]["aws"] = lab("vpc-1");
    assert_eq!(codes(&row(&world, &[])), ["open_to_others"]);
}

#[test]
fn profiles_with_different_regions_are_still_read_together() {
    let (world, files) = (peered(), Files::new());
    let accounts = [
        ("storage", "us-east-1", &world),
        ("apps", "eu-west-1", &world["other_profiles"]["apps"]),
    ];
    let sandboxes =
        accounts.map(|(.., own)| Sandbox::start(&json!({"aws": own["aws"]}).to_string()));
    let mut config = String::new();
    for ((name, region, _), sandbox) in accounts.iter().zip(&sandboxes) {
        let url = &sandbox.variables["AWS_ENDPOINT_URL"];
        config += &format!(
            "[profile {name}]\nregion = {region}\nendpoint_url = {url}\naws_access_key_id = a\naws_secret_access_key = b\n"
        );
    }
    let mut command = mountlink(&["audit", "--profiles", "storage,apps", "--output", "json"]);
    command.env("AWS_CONFIG_FILE", files.add("config", config));
    assert_eq!(
        Ran::of(&mut command, b"").json()[0]["clusters"],
        json!([{"cluster": "prod", "account": APPS, "reachable": "yes"}])
    );
}
