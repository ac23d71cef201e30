//! `audit --terraform-plan`, on synthetic plans. The acceptance checks hold it to OpenTofu's own plans, and apply those.

use serde_json::{Value, json};

use crate::audit::{codes, two_clusters};
use crate::support::worlds::{run_on, scenario_world};
use crate::support::{Files, Ran};

const RULE: &str = "aws_vpc_security_group_ingress_rule";
const SECRET: &str = "hunter2";

/// A null stands for a side that is not there. An argument that is `"?"` is known only after the apply.
fn resource(address: &str, before: Value, mut after: Value) -> Value {
    let actions = match (before.is_null(), after.is_null()) {
        (true, _) => json!(["create"]),
        (_, true) => json!(["delete"]),
        _ if after["id"] == "?" => json!(["create", "delete"]),
        _ => json!(["update"]),
    };
    let mut unknown = json!({});
    if let Some(arguments) = after.as_object_mut() {
        for (key, _) in arguments.iter().filter(|(_, value)| *value == "?") {
            unknown[key] = true.into();
        }
        arguments.retain(|_, value| value != "?");
    }
    let mut parts = address.rsplit('.');
    let (name, kind) = (parts.next(), parts.next());
    let change =
        json!({"actions": actions, "before": before, "after": after, "after_unknown": unknown});
    let mut listed = json!({"address": address, "mode": "managed", "type": kind, "name": name, "change": change});
    if address.starts_with("module.") {
        listed["module_address"] = address.rsplitn(3, '.').last().into();
    }
    listed
}

fn create(address: &str, after: Value) -> Value {
    resource(address, Value::Null, after)
}

fn delete(address: &str, before: Value) -> Value {
    resource(address, before, Value::Null)
}

fn update(address: &str, before: Value, changed: Value) -> Value {
    let mut after = before.clone();
    after
        .as_object_mut()
        .unwrap()
        .extend(changed.as_object().unwrap().clone());
    resource(address, before, after)
}

fn plan(resources: &[Value]) -> Value {
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": resources})
}

fn audit(world: &Value, plan: &Value, flags: &[&str]) -> Ran {
    let cloud: &[&str] = if world["oci"].is_null() {
        &[]
    } else {
        &["--cloud", "oci"]
    };
    run_on(
        world,
        &[&["audit", "--terraform-plan", "-"], cloud, flags].concat(),
        &plan.to_string(),
    )
}

/// The first storage's findings, each with its causes, and then every verdict that changes.
#[track_caller]
fn forecast_of(world: &Value, plan: &Value) -> String {
    let ran = audit(world, plan, &["--check", "--output", "json"]);
    let row = ran
        .json()
        .into_iter()
        .next()
        .unwrap_or_else(|| panic!("{}", ran.stderr));
    ran.exits(if codes(&row).is_empty() { 0 } else { 3 });
    let list = |value: &Value| value.as_array().unwrap().clone();
    let text = |value: &Value| value.as_str().unwrap().to_owned();
    let findings = list(&row["findings"]).into_iter().map(|finding| {
        let causes = Vec::from_iter(
            list(&finding["causes"])
                .iter()
                .map(|cause| text(cause).rsplit('.').next().unwrap().to_owned()),
        );
        format!("{}({})", text(&finding["code"]), causes.join(" "))
    });
    let changed = list(&row["clusters"])
        .into_iter()
        .filter(|it| it["reachable"] != it["reachable_after"]);
    let verdicts =
        changed.map(|it| format!("{}:{}", text(&it["cluster"]), text(&it["reachable_after"])));
    Vec::from_iter(findings.chain(verdicts)).join(" ")
}

#[track_caller]
fn forecast(world: &Value, resources: &[Value]) -> String {
    forecast_of(world, &plan(resources))
}

fn nfs_from(group: &str) -> Value {
    json!({"id": "sgr-1", "security_group_id": "sg-nfs", "ip_protocol": "tcp", "from_port": 2049, "to_port": 2049, "referenced_security_group_id": group})
}

fn inline_from(groups: &[&str]) -> Value {
    json!([{"protocol": "tcp", "from_port": 2049, "to_port": 2049, "security_groups": groups}])
}

fn mount_target() -> Value {
    json!({"id": "fsmt-1", "file_system_id": "fs-1", "subnet_id": "subnet-1", "security_groups": ["sg-nfs"]})
}

/// The nodes of prod are in another subnet than the mount target, so that ACLs apply.
fn two_subnets() -> Value {
    let mut world = two_clusters();
    world["aws"]["nodes"]["i-p1"]["interface"] =
        json!({"groups": ["sg-prod"], "subnet": "subnet-2", "address": "10.0.2.21"});
    world["aws"]["subnets"] = json!({"subnet-1": {"cidr": "10.0.1.0/24", "zone": "us-east-1a"}, "subnet-2": {"cidr": "10.0.2.0/24", "zone": "us-east-1a"}});
    world["aws"]["acls"]["acl-1"] =
        json!({"ingress": ["100 allow all 0.0.0.0/0"], "egress": ["100 allow all 0.0.0.0/0"]});
    world
}

#[test]
fn a_rule_breaks_or_opens_a_mount_in_each_of_its_forms() {
    let world = two_clusters();
    let old_form = json!({"id": "sgrule-1", "type": "ingress", "security_group_id": "sg-nfs", "protocol": "tcp", "from_port": 2049, "to_port": 2049, "source_security_group_id": "sg-prod"});
    let group = json!({"id": "sg-nfs", "ingress": inline_from(&["sg-prod"])});
    for breaking in [
        delete(&format!("{RULE}.it"), nfs_from("sg-prod")),
        update(
            &format!("{RULE}.it"),
            nfs_from("sg-prod"),
            json!({"from_port": 443, "to_port": 443}),
        ),
        delete("aws_security_group_rule.it", old_form.clone()),
        update(
            "aws_security_group.it",
            group.clone(),
            json!({"ingress": []}),
        ),
        delete("aws_security_group.it", group.clone()),
    ] {
        assert_eq!(forecast(&world, &[breaking]), "breaks_mount(it) prod:no");
    }
    let opening = update(
        "aws_security_group.it",
        group.clone(),
        json!({"ingress": inline_from(&["sg-dev", "sg-prod"])}),
    );
    assert_eq!(forecast(&world, &[opening]), "open_to_others(it) dev:yes");

    let moved = [
        create(&format!("{RULE}.new"), nfs_from("sg-prod")),
        delete("aws_security_group_rule.old", old_form),
    ];
    assert_eq!(forecast(&world, &moved), "");
    // The group's own copy of the rule is stale.
    let tagged = update(
        "aws_security_group.it",
        group,
        json!({"tags": {"team": "a"}}),
    );
    let gone = delete(&format!("{RULE}.gone"), nfs_from("sg-prod"));
    assert_eq!(
        forecast(&world, &[tagged, gone]),
        "breaks_mount(gone) prod:no"
    );
}

#[test]
fn a_group_that_mountlink_attached_is_named_when_the_plan_takes_it_off() {
    let taking = update(
        "aws_efs_mount_target.it",
        mount_target(),
        json!({"security_groups": ["sg-dev"]}),
    );
    audit(&two_clusters(), &plan(&[taking]), &[])
        .exits(0)
        .says(&[
            "breaks_mount: the change to aws_efs_mount_target.it",
            "it takes off sg-nfs, which mountlink attached: list that in security_groups",
        ]);
}

#[test]
fn storage_with_no_owner_and_an_owner_that_fails_in_part_are_looked_after_too() {
    let gone = [delete(&format!("{RULE}.it"), nfs_from("sg-prod"))];
    let mut world = two_clusters();
    world["aws"]["nodes"]["i-d1"]["tags"] = json!({"aws:eks:cluster-name": "prod"});
    assert_eq!(forecast(&world, &gone), "breaks_mount(it)");
    let mut world = two_clusters();
    world["aws"]["file_systems"]["fs-1"]["tags"] = json!({});
    assert_eq!(forecast(&world, &gone), "breaks_mount(it) prod:no");
}

#[test]
fn an_unknown_value_is_unclear_only_where_the_verdict_depends_on_it() {
    let world = two_clusters();
    let unknown_peer = |port: u16| {
        create(
            &format!("{RULE}.it"),
            json!({"security_group_id": "sg-nfs", "ip_protocol": "tcp", "from_port": port, "to_port": port, "cidr_ipv4": "?"}),
        )
    };
    assert_eq!(forecast(&world, &[unknown_peer(443)]), "");
    assert_eq!(
        forecast(&world, &[unknown_peer(2049)]),
        "plan_unclear(it) dev:unknown"
    );
    let groups = update(
        "aws_instance.it",
        json!({"id": "i-p1", "vpc_security_group_ids": ["sg-prod"]}),
        json!({"vpc_security_group_ids": "?"}),
    );
    assert_eq!(
        forecast(&world, std::slice::from_ref(&groups)),
        "plan_unclear(it) prod:unknown"
    );
    audit(&world, &plan(&[groups]), &[])
        .says(&["does not know vpc_security_group_ids of aws_instance.it"]);
    // The mount target plans as unchanged, with an id that will be gone.
    let replaced = update(
        "aws_security_group.it",
        json!({"id": "sg-nfs", "vpc_id": "vpc-1"}),
        json!({"id": "?"}),
    );
    assert_eq!(
        forecast(&world, &[replaced]),
        "plan_unclear(it) plan_unclear(it) prod:unknown dev:unknown"
    );
}

#[test]
fn a_reference_is_followed_only_to_a_single_candidate() {
    let mut world = two_clusters();
    world["aws"]["nodes"]
        .as_object_mut()
        .unwrap()
        .retain(|id, _| id == "i-p1");
    let with = |references: &[&str]| {
        let mut rule = nfs_from("sg-prod");
        rule["security_group_id"] = "?".into();
        let mut plan = plan(&[
            create(
                "aws_security_group.a",
                json!({"id": "?", "vpc_id": "vpc-1"}),
            ),
            create(
                "aws_security_group.b",
                json!({"id": "?", "vpc_id": "vpc-1"}),
            ),
            create(&format!("{RULE}.nfs"), rule),
            update(
                "module.efs.aws_efs_mount_target.it",
                mount_target(),
                json!({"security_groups": "?"}),
            ),
        ]);
        let of_module = json!({"address": "aws_efs_mount_target.it", "expressions": {"security_groups": {"references": ["var.groups"]}}});
        plan["configuration"]["root_module"] = json!({
            "resources": [
                {"address": format!("{RULE}.nfs"), "expressions": {"security_group_id": {"references": ["aws_security_group.a.id", "aws_security_group.a"]}}},
                {"address": "aws_security_group.a"}, {"address": "aws_security_group.b"},
            ],
            "module_calls": {"efs": {"expressions": {"groups": {"references": references}}, "module": {"resources": [of_module]}}},
        });
        forecast_of(&world, &plan)
    };
    assert_eq!(
        with(&["aws_security_group.a.id", "aws_security_group.a"]),
        ""
    );
    for unclear in [
        &["aws_security_group.b.id"][..],
        &["aws_security_group.a.id", "aws_security_group.b.id"],
        &["aws_security_group.a.id", "local.more"],
    ] {
        assert_eq!(with(unclear), "plan_unclear(it) prod:unknown");
    }
}

#[test]
fn acls_are_judged_with_the_subnets_that_they_get() {
    let world = two_subnets();
    let entry = |action: &str, port: u16| json!({"rule_no": 100, "action": action, "protocol": "tcp", "from_port": port, "to_port": port, "cidr_block": "0.0.0.0/0"});
    let all = json!([{"rule_no": 100, "action": "allow", "protocol": "-1", "from_port": 0, "to_port": 0, "cidr_block": "0.0.0.0/0"}]);
    let default =
        json!({"id": "acl-1", "default_network_acl_id": "acl-1", "ingress": all, "egress": all});
    let tightened = update(
        "aws_default_network_acl.it",
        default.clone(),
        json!({"ingress": [entry("allow", 443)]}),
    );
    assert_eq!(forecast(&world, &[tightened]), "breaks_mount(it) prod:no");
    assert_eq!(
        forecast(&world, &[delete("aws_default_network_acl.it", default)]),
        ""
    );
    let new = |ingress: &Value, subnets: Value| {
        create(
            "aws_network_acl.it",
            json!({"id": "?", "vpc_id": "vpc-1", "subnet_ids": subnets, "ingress": ingress, "egress": all}),
        )
    };
    assert_eq!(forecast(&world, &[new(&all, json!(["subnet-2"]))]), "");
    assert_eq!(
        forecast(&world, &[new(&json!([]), json!(["subnet-2"]))]),
        "breaks_mount(it) prod:no"
    );
    assert_eq!(
        forecast(&world, &[new(&all, json!("?"))]),
        "plan_unclear(it) prod:unknown"
    );
    let denial = json!({"network_acl_id": "acl-1", "rule_number": 50, "egress": false, "rule_action": "deny", "protocol": "6", "from_port": 2049, "to_port": 2049, "cidr_block": "10.0.2.0/24"});
    assert_eq!(
        forecast(&world, &[create("aws_network_acl_rule.it", denial)]),
        "breaks_mount(it) prod:no"
    );
}

#[test]
fn routes_peerings_and_gateways_are_followed_also_in_another_account() {
    let peered = scenario_world("accounts-peering-no-route-repaired");
    let table = peered["aws"]["route_tables"]
        .as_object()
        .unwrap()
        .keys()
        .next()
        .unwrap();
    let route = json!({"id": "r-1", "route_table_id": table, "destination_cidr_block": "10.1.0.0/16", "vpc_peering_connection_id": "pcx-01"});
    let peering = json!({"id": "pcx-01", "vpc_id": "vpc-1", "peer_vpc_id": "vpc-2"});
    assert_eq!(
        forecast(&peered, &[delete("aws_route.it", route.clone())]),
        "breaks_mount(it) prod:no"
    );
    assert_eq!(
        forecast(
            &peered,
            &[delete("aws_vpc_peering_connection.it", peering.clone())]
        ),
        "breaks_mount(it) prod:no"
    );
    assert_eq!(
        forecast(
            &peered,
            &[update(
                "aws_vpc_peering_connection.it",
                peering,
                json!({"id": "?"})
            )]
        ),
        "plan_unclear(it) prod:unknown"
    );
    assert_eq!(
        forecast(
            &peered,
            &[update(
                "aws_route.it",
                route,
                json!({"vpc_peering_connection_id": "?"})
            )]
        ),
        "plan_unclear(it) prod:unknown"
    );

    let transit = scenario_world("accounts-transit-no-route-repaired");
    let attachment =
        json!({"id": "tgw-attach-02", "transit_gateway_id": "tgw-01", "vpc_id": "vpc-2"});
    let association = json!({"id": "a", "transit_gateway_attachment_id": "tgw-attach-02", "transit_gateway_route_table_id": "tgw-rtb-01"});
    let blackhole = json!({"transit_gateway_route_table_id": "tgw-rtb-01", "destination_cidr_block": "10.0.1.0/24", "blackhole": true});
    for (change, expected) in [
        (
            delete(
                "aws_ec2_transit_gateway_vpc_attachment.it",
                attachment.clone(),
            ),
            "breaks_mount(it) prod:no",
        ),
        (
            delete(
                "aws_ec2_transit_gateway_route_table_association.it",
                association.clone(),
            ),
            "breaks_mount(it) prod:no",
        ),
        (
            create("aws_ec2_transit_gateway_route.it", blackhole),
            "breaks_mount(it) prod:no",
        ),
        (
            delete(
                "aws_ec2_transit_gateway_route_table_propagation.it",
                association,
            ),
            "plan_unclear(it) prod:unknown",
        ),
        (
            update(
                "aws_ec2_transit_gateway_vpc_attachment.it",
                attachment.clone(),
                json!({"appliance_mode_support": "enable"}),
            ),
            "plan_unclear(it) prod:unknown",
        ),
        (
            update(
                "aws_ec2_transit_gateway_vpc_attachment.it",
                attachment,
                json!({"tags": {"a": "b"}}),
            ),
            "",
        ),
    ] {
        assert_eq!(
            forecast(&transit, std::slice::from_ref(&change)),
            expected,
            "{change}"
        );
        assert_eq!(forecast(&two_clusters(), &[change]), "");
    }
}

#[test]
fn the_storage_and_its_nodes_are_judged_as_they_will_be() {
    let world = two_subnets();
    let deny =
        json!({"Statement": [{"Sid": SECRET, "Effect": "Deny", "Principal": "*", "Action": "*"}]});
    let policy = |text: &str| {
        create(
            "aws_efs_file_system_policy.it",
            json!({"file_system_id": "fs-1", "policy": text}),
        )
    };
    let node = |subnet: &str, group: &str| {
        create(
            "aws_instance.it",
            json!({"subnet_id": subnet, "vpc_security_group_ids": [group], "tags": {"kubernetes.io/cluster/prod": "owned"}, "user_data": SECRET}),
        )
    };
    let vpc = json!({"id": "vpc-1", "enable_dns_support": true, "enable_dns_hostnames": true});
    for (change, expected) in [
        (
            delete("aws_efs_mount_target.it", mount_target()),
            "breaks_mount(it) prod:no",
        ),
        (
            update(
                "aws_efs_mount_target.it",
                mount_target(),
                json!({"id": "?", "subnet_id": "subnet-2"}),
            ),
            "",
        ),
        (
            update(
                "aws_efs_mount_target.it",
                mount_target(),
                json!({"id": "?", "subnet_id": "?"}),
            ),
            "plan_unclear(it) prod:unknown",
        ),
        (
            delete("aws_efs_file_system.it", json!({"id": "fs-1"})),
            "breaks_mount(it) prod:no",
        ),
        (policy(&deny.to_string()), "breaks_mount(it) prod:no"),
        (policy("?"), "plan_unclear(it) prod:unknown"),
        (node("subnet-2", "sg-prod"), ""),
        (node("subnet-2", "sg-dev"), "plan_unclear(it) prod:unknown"),
        (node("?", "sg-prod"), "plan_unclear(it) prod:unknown"),
        (
            update("aws_vpc.it", vpc, json!({"enable_dns_hostnames": false})),
            "plan_unclear(it) prod:unknown",
        ),
    ] {
        let plan = plan(&[change]);
        let forecast = forecast_of(&world, &plan);
        assert_eq!(forecast.replace(" dev:unknown", ""), expected, "{plan}");
        let ran = audit(&world, &plan, &["--verbose"]);
        assert!(!(ran.stdout + &ran.stderr).contains(SECRET));
    }
}

#[test]
fn what_is_not_modelled_is_unclear_if_it_may_be_on_the_way() {
    let world = two_clusters();
    let options = |vpc: &str| {
        create(
            "aws_vpc_dhcp_options_association.it",
            json!({"vpc_id": vpc, "dhcp_options_id": "dopt-1"}),
        )
    };
    assert_eq!(
        forecast(&world, &[options("vpc-1")]),
        "plan_unclear(it) prod:unknown"
    );
    assert_eq!(
        forecast(
            &world,
            &[create("aws_vpc_of_the_future.it", json!({"mode": "block"}))]
        ),
        "plan_unclear(it) prod:unknown"
    );
    let attached = json!({"network_interface_id": "eni-9", "security_group_id": "sg-9"});
    let attached = create("aws_network_interface_sg_attachment.it", attached);
    assert_eq!(
        forecast(&world, &[attached]),
        "plan_unclear(it) prod:unknown"
    );
    let firewall = json!({"id": "f", "vpc_id": "vpc-1", "tags": {}});
    let harmless = [
        options("vpc-9"),
        update(
            "aws_networkfirewall_firewall.a",
            firewall,
            json!({"tags": {"a": "b"}}),
        ),
        create("aws_s3_bucket.b", json!({"bucket": "logs"})),
        create("aws_vpn_connection.c", json!({"type": "ipsec.1"})),
        create("aws_efs_access_point.d", json!({"file_system_id": "fs-1"})),
        create("aws_efs_file_system.e", json!({"id": "?"})),
        create(
            "aws_route53_record.f",
            json!({"name": "www.example.com", "records": ["192.0.2.1"]}),
        ),
        delete("aws_subnet.g", json!({"id": "subnet-9", "vpc_id": "vpc-1"})),
    ];
    audit(&world, &plan(&harmless), &["--check"])
        .exits(0)
        .says(&[
            "The plan breaks no mount",
            "cannot be judged until it exists: aws_efs_file_system.e",
        ]);
}

#[test]
fn on_oci_lists_groups_routes_and_pools_are_judged() {
    let world = scenario_world("explain-oke-peered-vcn-repaired");
    let id = |kind: &str, name: &str| format!("ocid1.{kind}.oc1.iad.{name}");
    let (storage, workers) = (
        id("networksecuritygroup", "storage"),
        id("networksecuritygroup", "workers"),
    );
    let rule = json!({
        "id": "1", "network_security_group_id": storage, "direction": "INGRESS", "protocol": "6", "source": "10.1.0.0/16",
        "tcp_options": [{"destination_port_range": [{"min": 2048, "max": 2050}], "source_port_range": []}],
    });
    let target = json!({"id": id("mounttarget", "one"), "nsg_ids": [storage]});
    let placed = |groups: &[&str]| json!([{"nsg_ids": groups, "placement_configs": [{"subnet_id": id("subnet", "nodes")}], "size": groups.len()}]);
    let pool = json!({"id": id("nodepool", "main"), "cluster_id": id("cluster", "prod"), "node_config_details": placed(&[&workers])});
    for breaking in [
        delete("oci_core_network_security_group_security_rule.it", rule),
        update(
            "oci_file_storage_mount_target.it",
            target,
            json!({"nsg_ids": []}),
        ),
        delete(
            "oci_core_local_peering_gateway.it",
            json!({"id": id("localpeeringgateway", "apps")}),
        ),
        update(
            "oci_containerengine_node_pool.it",
            pool,
            json!({"node_config_details": placed(&[])}),
        ),
    ] {
        assert_eq!(
            forecast(&world, std::slice::from_ref(&breaking)),
            "breaks_mount(it) prod:no",
            "{breaking}"
        );
    }
    let subnet = json!({"id": id("subnet", "nodes"), "route_table_id": id("routetable", "old"), "security_list_ids": []});
    let moved = update("oci_core_subnet.it", subnet, json!({"route_table_id": "?"}));
    assert_eq!(forecast(&world, &[moved]), "plan_unclear(it) prod:unknown");
    assert_eq!(
        forecast(
            &world,
            &[create(
                "oci_core_drg_attachment.it",
                json!({"drg_id": id("drg", "a")})
            )]
        ),
        "plan_unclear(it) prod:unknown"
    );
}

#[test]
fn a_file_that_is_no_plan_for_this_account_is_refused_with_its_cause() {
    let (world, files) = (two_clusters(), Files::new());
    let at = |arn: &str| {
        let mut rule = nfs_from("sg-prod");
        rule["arn"] = format!("arn:aws:ec2:{arn}:security-group-rule/sgr-1").into();
        plan(&[delete(&format!("{RULE}.it"), rule)]).to_string()
    };
    let mut failed = plan(&[]);
    failed["errored"] = true.into();
    for (content, cause) in [
        (b"PK\x03\x04\x14\x00\xff\x9c".to_vec(), "binary file"),
        (
            json!({"version": 4, "lineage": SECRET, "resources": []})
                .to_string()
                .into(),
            "it is a state",
        ),
        (
            json!({"format_version": "1.0", "values": {"outputs": SECRET}})
                .to_string()
                .into(),
            "it is a state",
        ),
        (
            b"{\"@level\":\"info\"}\n{}".to_vec(),
            "the log of `plan -json`",
        ),
        (failed.to_string().into(), "planning failed"),
        (
            at("us-east-1:999999999999").into(),
            "the plan is for AWS in the account 999999999999",
        ),
        (
            at("eu-west-1:111122223333").into(),
            "in eu-west-1, but the audit reads",
        ),
    ] {
        let ran = run_on(
            &world,
            &["audit", "--terraform-plan", &files.add("plan", content)],
            "",
        )
        .exits(2)
        .says(&[cause]);
        assert!(!ran.stderr.contains(SECRET));
    }
    let right = at("us-east-1:111122223333");
    let as_powershell = Vec::from_iter(
        format!("\u{feff}{right}\r\n")
            .encode_utf16()
            .flat_map(u16::to_le_bytes),
    );
    run_on(
        &world,
        &[
            "audit",
            "--check",
            "--terraform-plan",
            &files.add("plan", as_powershell),
        ],
        "",
    )
    .exits(3);
    run_on(&world, &["explain", "--file", "-"], &right)
        .exits(2)
        .says(&["mountlink audit --terraform-plan -"]);
}

#[test]
fn a_doubt_that_is_there_already_hides_no_harm() {
    let allowing = |role: &str| {
        let principal = json!({"AWS": format!("arn:aws:iam::111122223333:role/{role}")});
        json!({"Statement": [{"Effect": "Allow", "Principal": principal, "Action": "elasticfilesystem:Client*"}]})
    };
    let mut world = two_clusters();
    world["aws"]["file_systems"]["fs-1"]["policy"] = allowing("app");
    let policy = |after: Value| {
        let before =
            json!({"id": "fs-1", "file_system_id": "fs-1", "policy": allowing("app").to_string()});
        update(
            "aws_efs_file_system_policy.it",
            before,
            json!({"policy": after.to_string()}),
        )
    };
    assert_eq!(
        forecast(&world, &[policy(allowing("other"))]),
        "plan_unclear(it)"
    );
    let mut reworded = allowing("app");
    reworded["Statement"][0]["Action"] = json!(["elasticfilesystem:Client*"]);
    assert_eq!(forecast(&world, &[policy(reworded)]), "");
    let vpc = json!({"id": "vpc-1", "enable_dns_support": true, "enable_dns_hostnames": true});
    let no_dns = update("aws_vpc.it", vpc, json!({"enable_dns_support": false}));
    assert_eq!(forecast(&world, &[no_dns]), "plan_unclear(it)");
    // The rules are judged in spite of that doubt.
    assert_eq!(
        forecast(
            &world,
            &[delete(&format!("{RULE}.it"), nfs_from("sg-other"))]
        ),
        ""
    );

    let mut idle = two_clusters();
    idle["aws"]["clusters"]["prod"] = json!({});
    idle["aws"]["nodes"]
        .as_object_mut()
        .unwrap()
        .retain(|id, _| !id.starts_with("i-p"));
    assert_eq!(
        forecast(&idle, &[delete(&format!("{RULE}.it"), nfs_from("sg-prod"))]),
        "plan_unclear(it)"
    );
}

#[test]
fn taking_off_the_owners_tag_hides_no_stranger() {
    let storage = json!({"id": "fs-1", "tags": {"mountlink:cluster": "prod"}});
    let untagged = update("aws_efs_file_system.storage", storage, json!({"tags": {}}));
    let opening = create(&format!("{RULE}.it"), nfs_from("sg-dev"));
    assert_eq!(
        forecast(&two_clusters(), std::slice::from_ref(&untagged)),
        ""
    );
    assert_eq!(
        forecast(&two_clusters(), &[untagged, opening]),
        "open_to_others(it) dev:yes"
    );
}

#[test]
fn an_inline_rule_may_name_a_group_with_its_account() {
    let group = json!({"id": "sg-nfs", "ingress": inline_from(&["111122223333/sg-prod"])});
    let emptied = update("aws_security_group.it", group, json!({"ingress": []}));
    assert_eq!(
        forecast(&two_clusters(), &[emptied]),
        "breaks_mount(it) prod:no"
    );
}

#[test]
fn what_starts_nodes_and_what_a_root_volume_exports_are_not_passed_over() {
    let tag = json!([{"key": "kubernetes.io/cluster/prod", "value": "owned"}]);
    let group =
        json!({"id": "asg", "tag": tag, "launch_template": [{"id": "lt-1", "version": "1"}]});
    let launching = |id, version| {
        update(
            "aws_autoscaling_group.it",
            group.clone(),
            json!({"launch_template": [{"id": id, "version": version}]}),
        )
    };
    let network = |subnet| json!([{"subnet_ids": [subnet]}]);
    let cluster = json!({"id": "prod", "name": "prod", "compute_config": [{"enabled": true}], "vpc_config": network("subnet-1")});
    let exports =
        |clients| json!([{"nfs_exports": [{"client_configurations": [{"clients": clients}]}]}]);
    let zfs = json!({"id": "fs-1", "root_volume_configuration": exports("*")});
    for unclear in [
        launching("lt-2", "1"),
        update(
            "aws_eks_cluster.it",
            cluster.clone(),
            json!({"vpc_config": network("subnet-2")}),
        ),
        update(
            "aws_fsx_openzfs_file_system.it",
            zfs,
            json!({"root_volume_configuration": exports("192.168.0.0/24")}),
        ),
    ] {
        assert_eq!(
            forecast(&two_clusters(), &[unclear]),
            "plan_unclear(it) prod:unknown"
        );
    }
    let harmless = [
        launching("lt-1", "2"),
        update("aws_eks_cluster.it", cluster, json!({"version": "1.35"})),
        delete(
            "aws_efs_replication_configuration.it",
            json!({"id": "fs-1"}),
        ),
    ];
    assert_eq!(forecast(&two_clusters(), &harmless), "");
}

#[test]
fn what_was_not_looked_at_does_not_pass() {
    let opening = plan(&[create(&format!("{RULE}.it"), nfs_from("sg-dev"))]);
    audit(&two_clusters(), &opening, &["--check", "--cluster", "dev"]).exits(3);

    let mut empty = two_clusters();
    empty["aws"]["file_systems"] = json!({});
    audit(&empty, &opening, &["--check"]).exits(0);
    let storage = update("aws_efs_file_system.it", json!({"id": "fs-1"}), json!({}));
    audit(&empty, &plan(&[storage]), &["--check"])
        .exits(3)
        .says(&["right account and region"]);

    let mut gone = delete(&format!("{RULE}.it"), nfs_from("sg-prod"));
    let before = &mut gone["change"]["before"];
    (before["from_port"], before["to_port"]) = (json!(2049.0), json!("2049"));
    assert_eq!(
        forecast(&two_clusters(), &[gone.clone()]),
        "breaks_mount(it) prod:no"
    );
    gone["change"]["actions"] = json!(["destroy"]);
    audit(&two_clusters(), &plan(&[gone]), &[])
        .exits(2)
        .says(&["does not know"]);

    let mut deferred = plan(&[]);
    deferred["deferred_changes"] = json!([{"reason": "provider_config_unknown"}]);
    audit(&two_clusters(), &deferred, &[])
        .exits(2)
        .says(&["later plan"]);

    let world = scenario_world("explain-oke-peered-vcn-repaired");
    let gone = |region| {
        delete(
            "oci_core_network_security_group.it",
            json!({"id": format!("ocid1.networksecuritygroup.oc1.{region}.x")}),
        )
    };
    audit(&world, &plan(&[gone("phx")]), &[])
        .exits(2)
        .says(&["OCI in phx"]);
    audit(&world, &plan(&[gone("iad"), gone("phx")]), &[])
        .exits(1)
        .says(&["OCI in phx, which was not read"]);
}

#[test]
fn a_read_that_fails_is_no_pass() {
    let mut world = two_clusters();
    world["faults"] = json!({"deny": ["ec2:DescribeSecurityGroups"]});
    let gone = plan(&[delete(&format!("{RULE}.it"), nfs_from("sg-prod"))]);
    audit(&world, &gone, &["--output", "markdown"])
        .exits(1)
        .says(&["could not be checked in full", "ec2:DescribeSecurityGroups"]);
}

#[test]
fn a_comment_keeps_names_as_text() {
    let mut world = two_clusters();
    world["aws"]["file_systems"]["fs-1"]["tags"]["Name"] = json!("<img> @all\n# x");
    let mut gone = delete(&format!("{RULE}.it"), nfs_from("sg-prod"));
    gone["address"] = format!("{RULE}.it[\"[a](b)\"]").into();
    audit(&world, &plan(&[gone]), &["--output", "markdown"])
        .exits(0)
        .says(&[
            "### mountlink: The plan breaks mounts of 1 piece of storage",
            "`(<img>` `@all",
            "prod: yes → no",
            "`aws_vpc_security_group_ingress_rule.it[\"[a](b)\"]`",
        ]);
}

#[test]
fn advice_holds_for_those_who_use_modules() {
    let mut world = two_subnets();
    world["aws"]["acls"]["acl-1"]["ingress"] = json!(["100 allow tcp 443 0.0.0.0/0"]);
    run_on(&world, &["explain", "fs-1"], "").says(&[
        "default_network_acl_ingress",
        "action = \"allow\", protocol = \"tcp\", from_port = 2049",
    ]);

    let mut world = two_clusters();
    assert!(
        !run_on(&world, &["import"], "")
            .exits(0)
            .stderr
            .contains("warning")
    );
    let storage = &mut world["aws"]["file_systems"]["fs-1"];
    (storage["endpoints"]["fsmt-1"], storage["tags"]["Terraform"]) =
        (json!({"groups": ["sg-dev"]}), json!("true"));
    run_on(&world, &["plan"], "").says(&[
        "list that in each mount target's security_groups",
        "associated_security_group_ids",
    ]);
    run_on(&world, &["import"], "").exits(0).says(&[
        "still to attach sg-nfs",
        "Left out",
        "access points",
    ]);
}
