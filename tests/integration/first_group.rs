//! `suggest`, the tag `mountlink:storage-kinds`, the signs of other tools, and `doctor`'s look at the account.

use serde_json::{Value, json};

use crate::support::worlds::{run_on, scenario_world};
use crate::support::{Files, Ran, verdicts, warnings};

fn node(cluster: &str, groups: &[&str]) -> Value {
    json!({"tags": {"eks:cluster-name": cluster}, "interface": {"groups": groups}})
}

/// prod has two sorts of node, and shares `sg-all` with dev.
fn account() -> Value {
    json!({"aws": {
        "groups": {
            "sg-0": {"name": "default"}, "sg-all": {"name": "everybody"}, "sg-dev": {"name": "dev"},
            "sg-web": {"name": "web"}, "sg-prod": {"name": "prod", "tags": {"aws:eks:cluster-name": "prod"}},
        },
        "clusters": {"prod": {}, "dev": {}},
        "nodes": {
            "i-1": node("prod", &["sg-all", "sg-prod", "sg-web"]), "i-2": node("prod", &["sg-all", "sg-prod"]),
            "i-3": node("dev", &["sg-all", "sg-dev"]),
        },
        "file_systems": {"fs-1": {"kind": "efs", "tags": {"mountlink:cluster": "prod"}, "endpoints": {"fsmt-1": {"groups": ["sg-0"]}}}},
    }})
}

fn suggest(world: &Value, flags: &[&str]) -> Ran {
    run_on(world, &[&["suggest", "--cluster"], flags].concat(), "")
}

/// The values of an argument in HCL.
fn values<'a>(ran: &'a Ran, argument: &str) -> Vec<&'a str> {
    let lines = ran.stdout.lines().filter_map(|line| line.split_once(" = "));
    let own = lines.filter(|(name, _)| name.trim() == argument);
    own.map(|(_, value)| value.trim_matches('"')).collect()
}

#[test]
fn the_fewest_groups_that_only_its_nodes_carry_are_admitted() {
    let mut world = account();
    let ran = suggest(&world, &["prod"]).exits(0);
    assert_eq!(values(&ran, "referenced_security_group_id"), ["sg-prod"]);
    assert_eq!(values(&ran, "from_port"), ["2049"]);

    world["aws"]["nodes"]["i-1"] = node("prod", &["sg-0", "sg-web"]);
    let ran = suggest(&world, &["prod"]).exits(0);
    assert_eq!(
        values(&ran, "referenced_security_group_id"),
        ["sg-prod", "sg-web"]
    );

    world["aws"]["nodes"]["i-2"] = node("prod", &["sg-all"]);
    suggest(&world, &["prod"])
        .exits(0)
        .says(&["no group that is theirs alone", "admit dev"]);
}

#[test]
fn the_ports_follow_the_kind_and_the_options() {
    let ports = |flags: &[&str]| {
        let ran = suggest(&account(), &[&["prod", "--kind"], flags].concat()).exits(0);
        values(&ran, "from_port").join(" ")
    };
    assert_eq!(ports(&["fsx_windows"]), "445");
    assert_eq!(ports(&["fsx_ontap"]), "443 2049");
    assert_eq!(
        ports(&["fsx_openzfs", "--mount-options", "nfsvers=3"]),
        "111 2049 20001"
    );
}

#[test]
fn storage_in_another_network_admits_the_nodes_subnets() {
    let mut world = account();
    world["aws"]["subnets"] = json!({"subnet-1": {"cidr": "10.0.1.0/24"}});
    let ran = suggest(&world, &["prod", "--network", "vpc-2"]).exits(0);
    assert_eq!(values(&ran, "vpc_id"), ["vpc-2"]);
    assert_eq!(values(&ran, "cidr_ipv4"), ["10.0.1.0/24"]);
}

#[test]
fn what_cannot_be_suggested_says_why() {
    let mut world = account();
    suggest(&world, &["prdo"])
        .exits(2)
        .says(&["the nearest name is prod"]);
    suggest(&world, &["prod", "--kind", "eks_node"])
        .exits(2)
        .says(&["possible values: efs"]);
    world["aws"]["nodes"] = json!({});
    suggest(&world, &["prod"])
        .exits(2)
        .says(&["no running node", "--network"]);
    let ran = suggest(&world, &["prod", "--network", "vpc-1"]).exits(0);
    assert_eq!(values(&ran, "referenced_security_group_id"), ["sg-prod"]);
    world["faults"] = json!({"deny": ["ec2:DescribeInstances"]});
    assert_eq!(suggest(&world, &["prod"]).exits(1).stdout, "");
}

#[test]
fn plan_and_explain_point_to_suggest() {
    for command in ["plan", "explain"] {
        run_on(&account(), &[command, "fs-1"], "")
            .says(&["mountlink suggest --cluster prod --kind efs"]);
    }
}

#[test]
fn a_group_serves_only_the_kinds_that_its_tag_lists() {
    let attached = |kinds: &str| {
        let mut world = account();
        let group = |kinds| json!({"name": "storage", "tags": {"mountlink:storage-for": "prod", "mountlink:storage-kinds": kinds}});
        world["aws"]["groups"]["sg-a"] = group(kinds);
        world["aws"]["groups"]["sg-b"] = group("fsx_lustre");
        run_on(&world, &["plan", "--output", "json"], "")
            .json()
            .remove(0)
    };
    for kinds in ["efs", "s3files EFS", "efs,fsx_ontap"] {
        assert_eq!(
            attached(kinds)["changes"][0]["after"],
            json!(["sg-0", "sg-a"])
        );
    }
    let misspelt = attached("nfs");
    assert_eq!(misspelt["reason"], "no_storage_group");
    assert!(
        misspelt["message"]
            .as_str()
            .unwrap()
            .contains(r#"mountlink:storage-kinds="nfs""#)
    );
}

#[test]
fn a_plan_warns_before_it_changes_what_another_tool_would_revert() {
    let plan = |change: &dyn Fn(&mut Value)| {
        let mut world = account();
        world["aws"]["groups"]["sg-a"] = json!({"name": "a", "tags": {"mountlink:storage-for": "prod"}, "ingress": ["tcp 2049 sg-prod"]});
        change(&mut world["aws"]["file_systems"]["fs-1"]);
        run_on(&world, &["plan", "--output", "json"], "").exits(0)
    };
    let line = "lifecycle { ignore_changes = [security_groups] }";
    plan(&|it| it["api"] = json!({"CreationToken": "terraform-2026"}))
        .says(&["managed_elsewhere", line]);
    plan(&|it| it["tags"]["ManagedBy"] = json!("Terraform")).says(&[line]);
    plan(&|it| it["tags"]["aws:cloudformation:stack-name"] = json!("data"))
        .says(&["stack data", "add sg-a to the SecurityGroups"]);

    let is_quiet = |ran: Ran| !warnings(&ran.json()[0]).contains(&"managed_elsewhere");
    assert!(is_quiet(plan(
        &|it| it["tags"]["Terraform"] = json!("false")
    )));
    assert!(is_quiet(plan(&|it| {
        it["tags"]["Terraform"] = json!("true");
        it["endpoints"]["fsmt-1"]["groups"] = json!(["sg-a"]);
    })));
    // Terraform never reads the groups of FSx back.
    assert!(is_quiet(plan(&|it| {
        it["tags"]["Terraform"] = json!("true");
        (it["kind"], it["endpoints"]) =
            (json!("fsx_openzfs"), json!({"eni-1": {"groups": ["sg-0"]}}));
    })));

    let mut world = scenario_world("oke-module-5.0.2");
    world["oci"]["mount_targets"]["ocid1.mounttarget.oc1.iad.csi"]["tags"] =
        json!({"managed-by": "terraform"});
    run_on(&world, &["plan"], "").says(&["ignore_changes = [nsg_ids, freeform_tags["]);
}

fn doctor(world: &Value, config: &str) -> Ran {
    let files = Files::new();
    run_on(
        world,
        &["doctor", "--config", &files.add("config.yaml", config)],
        "",
    )
}

#[test]
fn doctor_holds_the_configuration_and_the_tags_against_the_account() {
    let mut world = account();
    let fitting = "clusters: [{name: 'pr*', storage_groups: [{name: '{cluster}'}]}]";
    assert!(!doctor(&world, fitting).exits(0).stdout.contains("warning"));

    doctor(&world, "clusters: [{name: 'prdo*'}]")
        .exits(0)
        .says(&["warning  cluster globs: prdo* matches no cluster; the nearest name is prod"]);
    doctor(
        &world,
        "clusters: [{name: '*', storage_groups: [{name: '{cluster}-nfs'}]}]",
    )
    .exits(1)
    .says(&[
        "failed   selectors: [name prod-nfs], under *, matches no group for prod",
        "warning  selectors: [name dev-nfs]",
    ]);

    world["aws"]["file_systems"]["fs-1"]["tags"] = json!({"mountlink:cluster": "Prod"});
    doctor(&world, "{}").exits(0).says(&[
        "Prod (tag mountlink:cluster on fs-1) is no cluster here; the nearest name is prod",
    ]);
    world["aws"]["groups"]["sg-web"]["tags"] = json!({"mountlink:storage-kinds": "lustre"});
    doctor(&world, "{}")
        .exits(1)
        .says(&["is no kind of storage; the nearest name is fsx_lustre"]);

    let oke = scenario_world("oke-module-5.0.2");
    doctor(
        &oke,
        "clusters: [{name: okee}, {name: oke, storage_groups: [{name: nope}]}]",
    )
    .says(&[
        "okee matches no cluster; the nearest name is oke",
        "matches no group for oke",
    ]);
}

#[test]
fn doctor_tries_the_reads_of_explain() {
    let mut world = account();
    for call in [
        "ec2:DescribeNetworkAcls",
        "elasticfilesystem:DescribeFileSystemPolicy",
        "ec2:DescribeVpcPeeringConnections",
    ] {
        world["faults"] = json!({"deny": [call]});
        doctor(&world, "{}")
            .exits(0)
            .says(&["warning  reads of explain", call]);
        doctor(&world, "verify: true").exits(1);
    }
    let lines = run_on(&world, &["doctor", "--output", "json"], "").json();
    assert_eq!(verdicts(&lines).last().unwrap(), "warning");
}

#[test]
fn a_group_that_no_tag_ties_to_the_cluster_is_named_as_such() {
    let mut world = account();
    world["aws"]["groups"]["sg-a"] = json!({"name": "corp-ssh"});
    world["aws"]["groups"]["sg-b"] = json!({"name": "nodes"});
    world["aws"]["nodes"] = json!({"i-1": node("prod", &["sg-a", "sg-b"])});
    let ran = suggest(&world, &["prod"]).says(&["No tag ties sg-b"]);
    assert_eq!(values(&ran, "referenced_security_group_id"), ["sg-b"]);

    world["aws"]["nodes"]["i-1"]["tags"] = json!({"kubernetes.io/cluster/dev prod": "owned"});
    suggest(&world, &["dev prod"])
        .exits(2)
        .says(&["cannot be the name of a cluster"]);
}

#[test]
fn doctor_minds_the_kinds_of_a_selector_and_of_a_group() {
    let mut world = account();
    doctor(
        &world,
        "clusters: [{name: prod, storage_groups: [{name: nope, kinds: [fsx_lustre]}]}]",
    )
    .exits(0)
    .says(&["warning  selectors"]);
    world["aws"]["groups"]["sg-web"]["tags"] = json!({"mountlink:storage-kinds": " "});
    doctor(&world, "{}").exits(1).says(&["an empty value"]);
}
