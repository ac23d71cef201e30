//! Events about calls that can break a mount, in the real functions.

use serde_json::{Value, json};

use crate::support::events::{ALICE, call, nfs_revoked, rule_call};
use crate::support::function::Function;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{count, writes};
use crate::support::worlds::{always, mount_target, mounting_world, nfs_rules, scenario_world};
use crate::support::{Sandbox, metric, verdicts, warnings};

const NFS: &str = "tcp 2049 10.0.0.0/16";
const IRRELEVANT: &str = "skipped:irrelevant_event";

fn log_of(sandbox: &Sandbox, events: &[Value]) -> Vec<Value> {
    let mut lambda = Lambda::start(sandbox);
    assert_eq!(lambda.deliver(events), [0_usize; 0]);
    lambda.process.log()
}

fn revoked(file_systems: usize) -> Sandbox {
    let sandbox = Sandbox::watched(&mounting_world(file_systems));
    sandbox.patch(nfs_rules(&[]));
    sandbox
}

#[test]
fn each_sort_of_break_is_found_and_its_call_named() {
    let ec2 = |name, parameters| call("ec2", name, parameters, 120);
    let efs = |name, parameters| call("elasticfilesystem", name, parameters, 400);
    let deny_all = json!({"Statement": [{"Effect": "Deny", "Principal": "*", "Action": "*"}]});
    let cases = [
        (nfs_rules(&[]), nfs_revoked(), "security_group"),
        (
            nfs_rules(&["tcp 22 10.0.0.0/16"]),
            ec2(
                "ModifySecurityGroupRules",
                json!({"ModifySecurityGroupRulesRequest": {"GroupId": "sg-nfs"}}),
            ),
            "security_group",
        ),
        (
            json!({"aws": {"groups": {"sg-nodes": {"egress": []}}}}),
            ec2(
                "RevokeSecurityGroupEgress",
                json!({"groupId": "sg-nodes", "ipPermissions": {}}),
            ),
            "security_group",
        ),
        (
            json!({"aws": {"file_systems": {"fs-0": {"policy": deny_all}}}}),
            efs("PutFileSystemPolicy", json!({"fileSystemId": "fs-0"})),
            "policy",
        ),
        (
            json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-0x0": null}}}}}),
            efs("DeleteMountTarget", json!({"mountTargetId": "fsmt-0x0"})),
            "mount_target",
        ),
    ];
    for (patch, event, check) in cases {
        let sandbox = Sandbox::watched(&mounting_world(1));
        sandbox.patch(patch);
        let (log, detail) = (
            log_of(&sandbox, std::slice::from_ref(&event)),
            &event["detail"],
        );
        let by = json!({"caller": ALICE, "call": detail["eventName"], "time": detail["eventTime"]});
        assert_eq!(log[0]["changed_by"], by, "{log:?}");
        assert!(
            log[0]["warnings"]
                .to_string()
                .contains(&format!("({check})")),
            "{log:?}"
        );
        assert_eq!(
            (metric(&log, "Unreachable"), sandbox.published().len()),
            (1, 1)
        );
        assert!(
            writes(&sandbox.calls())
                .iter()
                .all(|call| call.starts_with("sns:") || call.starts_with("logs:"))
        );
    }
}

#[test]
fn a_change_to_a_network_finds_its_storage_from_either_end() {
    let attachment = json!({"DelTGwVpcAttachReq": {"TransitGatewayAttachmentId": "tgw-attach-01"}});
    for (scenario, name, parameters) in [
        (
            "explain-no-route-back",
            "DeleteRoute",
            json!({"routeTableId": "rtb-01"}),
        ),
        (
            "explain-no-route-back",
            "AssociateRouteTable",
            json!({"routeTableId": "rtb-01"}),
        ),
        (
            "explain-no-route-back",
            "DisassociateRouteTable",
            json!({"associationId": "rtbassoc-01"}),
        ),
        (
            "explain-route-to-deleted-peering",
            "DeleteVpcPeeringConnection",
            json!({"vpcPeeringConnectionId": "pcx-00"}),
        ),
        (
            "explain-transit-gateway-table",
            "DeleteTransitGatewayVpcAttachment",
            attachment,
        ),
        (
            "explain-acl-and-low-source-ports",
            "CreateNetworkAclEntry",
            json!({"networkAclId": "acl-02"}),
        ),
    ] {
        let sandbox = Sandbox::watched(&scenario_world(scenario));
        let log = log_of(&sandbox, &[call("ec2", name, parameters, 120)]);
        assert_eq!(log[0]["changed_by"]["call"], name, "{log:?}");
        assert!(
            warnings(&log[0]).contains(&"unreachable") && sandbox.published().len() == 1,
            "{log:?}"
        );
    }
}

#[test]
fn a_no_waits_for_a_minute_and_a_rule_that_is_back_by_then_is_no_finding() {
    let sandbox = revoked(1);
    let mut event = nfs_revoked();
    event["detail"]["eventTime"] = jiff::Timestamp::now().to_string().into();
    let mut lambda = Lambda::start(&sandbox);
    assert_eq!(lambda.deliver(&[&event]), [0]);
    sandbox.patch(nfs_rules(&[NFS]));
    assert_eq!(lambda.deliver(&[&event]), [0_usize; 0]);

    let log = lambda.process.log();
    assert_eq!(verdicts(&log), ["waiting:not_ready", "unchanged"]);
    assert_eq!(warnings(&log[0]), [""; 0]);
    assert_eq!(metric(&log, "Unreachable") + metric(&log, "PortsClosed"), 0);
    assert_eq!(sandbox.published(), [Value::Null; 0]);
}

#[test]
fn a_burst_is_diagnosed_once_and_names_every_caller() {
    let sandbox = revoked(1);
    let mut burst = vec![nfs_revoked(); 30];
    burst[7]["detail"]["userIdentity"]["arn"] = "bob".into();
    let log = log_of(&sandbox, &burst);
    assert_eq!(verdicts(&log), ["unchanged"]);
    assert_eq!(log[0]["also_changed_by"][0]["caller"], "bob");
    assert_eq!(
        count(
            &sandbox.calls(),
            "elasticfilesystem:DescribeFileSystemPolicy"
        ),
        1
    );
    assert_eq!(sandbox.published().len(), 1);
}

#[test]
fn a_change_that_concerns_no_storage_costs_at_most_four_calls() {
    let mut world = mounting_world(20);
    world["aws"]["groups"]["sg-web"] = json!({"name": "web"});
    world["aws"]["nodes"]["i-2"] = json!({"interface": {"groups": ["sg-web"]}});
    world["aws"]["groups"]["sg-lb"] = json!({"name": "lb"});
    world["aws"]["pod_interfaces"] =
        json!({"eni-lb": {"groups": ["sg-lb"], "description": "ELB app/web/1"}});
    world["aws"]["subnets"] = json!({"subnet-other": {"vpc": "vpc-other", "cidr": "10.9.0.0/24"}});
    world["aws"]["route_tables"] = json!({"rtb-other": {"vpc": "vpc-other"}});
    let sandbox = Sandbox::watched(&world);
    let (ingress, egress) = ("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress");
    let ec2 = |name, parameters| call("ec2", name, parameters, 120);
    for (event, calls) in [
        (rule_call(ingress, "sg-nodes", 30_000, 32_767), 0),
        (rule_call(ingress, "sg-nfs", 22, 22), 0),
        (rule_call(ingress, "sg-unused", 2049, 2049), 1),
        (rule_call(ingress, "sg-lb", 0, 65_535), 1),
        (rule_call(egress, "sg-web", 0, 65_535), 2),
        // A load balancer's range of ports takes in Lustre's, on which servers call their clients.
        (rule_call(ingress, "sg-nodes", 80, 8080), 4),
        (ec2("DeleteRoute", json!({"routeTableId": "rtb-other"})), 2),
        (
            ec2(
                "DeleteNetworkAclEntry",
                json!({"networkAclId": "acl-vpc-other"}),
            ),
            2,
        ),
        (ec2("ModifyVpcAttribute", json!({"vpcId": "vpc-other"})), 1),
    ] {
        assert_eq!(
            verdicts(&log_of(&sandbox, std::slice::from_ref(&event))),
            [IRRELEVANT],
            "{event}"
        );
        assert_eq!(sandbox.calls().len(), calls, "{event}");
    }
    let noise =
        Vec::from_iter((0..1000).map(|n| rule_call(ingress, &format!("sg-{n}"), 2049, 2049)));
    assert_eq!(
        count(&verdicts(&log_of(&sandbox, &noise)), IRRELEVANT),
        1000
    );
    assert_eq!(sandbox.calls().len(), 10);
}

#[test]
fn an_interface_with_an_unknown_description_may_be_storage() {
    let mut world = mounting_world(1);
    *mount_target(&mut world, 0, 0) = json!({"groups": ["sg-nfs"], "description": "new wording"});
    let sandbox = Sandbox::watched(&world);
    sandbox.patch(nfs_rules(&[]));
    let log = log_of(
        &sandbox,
        &[rule_call(
            "RevokeSecurityGroupIngress",
            "sg-nfs",
            2049,
            2049,
        )],
    );
    assert_eq!(log[0]["changed_by"]["caller"], ALICE, "{log:?}");
}

#[test]
fn a_call_that_cannot_explain_the_verdict_is_not_blamed() {
    let ec2 = |name, parameters| call("ec2", name, parameters, 120);
    let (ingress, egress) = ("RevokeSecurityGroupIngress", "RevokeSecurityGroupEgress");
    let mut from_balancer = nfs_revoked();
    from_balancer["detail"]["requestParameters"]["ipPermissions"]["items"][0]["groups"] =
        json!({"items": [{"groupId": "sg-lb"}]});
    let mut by_name = ec2(ingress, json!({"groupName": "web"}));
    by_name["detail"]["responseElements"] =
        json!({"revokedSecurityGroupRuleSet": {"items": [{"groupId": "sg-nodes"}]}});
    let of_rules = vec![
        call(
            "elasticfilesystem",
            "PutFileSystemPolicy",
            json!({"fileSystemId": "fs-0"}),
            120,
        ),
        rule_call("AuthorizeSecurityGroupIngress", "sg-nfs", 2049, 2049),
        rule_call(egress, "sg-nodes", 2049, 2049),
        ec2(
            "ModifySecurityGroupRules",
            json!({"ModifySecurityGroupRulesRequest": {"GroupId": "sg-nodes"}}),
        ),
        ec2(
            "ModifyManagedPrefixList",
            json!({"ModifyManagedPrefixListRequest": {"PrefixListId": "pl-1"}}),
        ),
        ec2(
            ingress,
            json!({"groupName": "web", "ipProtocol": "tcp", "fromPort": 22, "toPort": 22}),
        ),
        from_balancer,
        by_name,
    ];
    let of_routes = vec![
        ec2("ReplaceRoute", json!({"routeTableId": "rtb-02"})),
        ec2(
            "CreateRoute",
            json!({"routeTableId": "rtb-01", "destinationCidrBlock": "192.168.7.0/24"}),
        ),
        ec2(
            "DeleteTransitGatewayRoute",
            json!({"Request": {"TransitGatewayRouteTableId": "tgw-rtb-9"}}),
        ),
        ec2(
            "ModifyTransitGateway",
            json!({"Request": {"TransitGatewayId": "tgw-9"}}),
        ),
    ];
    for (sandbox, events) in [
        (revoked(1), of_rules),
        (
            Sandbox::watched(&scenario_world("explain-no-route-back")),
            of_routes,
        ),
    ] {
        let log = log_of(&sandbox, &events);
        assert!(
            log.iter()
                .any(|line| line["warnings"].to_string().contains("unreachable"))
        );
        assert!(
            log.iter().all(|line| line.get("changed_by").is_none()),
            "{log:?}"
        );
        assert_eq!(
            (metric(&log, "Unreachable"), sandbox.published().len()),
            (0, 0)
        );
    }
}

#[test]
fn a_call_that_fits_exactly_is_named_in_place_of_a_later_one_that_only_may() {
    let vague = call(
        "ec2",
        "ModifySecurityGroupRules",
        json!({"ModifySecurityGroupRulesRequest": {"GroupId": "sg-nfs"}}),
        70,
    );
    let log = log_of(&revoked(1), &[nfs_revoked(), vague]);
    assert_eq!(log[0]["changed_by"]["call"], "RevokeSecurityGroupIngress");
    assert!(log[0].get("also_changed_by").is_none());
}

#[test]
fn a_file_system_that_is_destroyed_after_its_mount_targets_is_no_finding() {
    let mut world = mounting_world(1);
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"]["state"] = "deleting".into();
    let sandbox = Sandbox::watched(&world);
    let event = call(
        "elasticfilesystem",
        "DeleteMountTarget",
        json!({"mountTargetId": "fsmt-0x0"}),
        80,
    );
    let mut lambda = Lambda::start(&sandbox);
    assert_eq!(lambda.deliver(&[&event]), [0]);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": null}}}));
    assert_eq!(lambda.deliver(&[&event]), [0_usize; 0]);
    assert_eq!(sandbox.published(), [Value::Null; 0]);
}

#[test]
fn a_change_whose_diagnosis_is_throttled_is_delivered_again() {
    let mut world = mounting_world(1);
    world["faults"] = always("elasticfilesystem:DescribeFileSystemPolicy", "throttle");
    let sandbox = Sandbox::watched(&world);
    let mut lambda = Lambda::start(&sandbox);
    lambda.timeout = std::time::Duration::from_secs(8);
    assert_eq!(lambda.deliver(&[nfs_revoked()]), [0]);
    assert_eq!(verdicts(&lambda.process.log()), ["waiting:throttled"]);
}

#[test]
fn a_change_never_leads_to_a_write() {
    let mut world = mounting_world(1);
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"] =
        json!({"groups": ["sg-default"]});
    let sandbox = Sandbox::watched(&world);
    let log = log_of(
        &sandbox,
        &[rule_call(
            "RevokeSecurityGroupIngress",
            "sg-default",
            2049,
            2049,
        )],
    );
    assert_eq!(verdicts(&log), ["planned"]);
    assert_eq!(
        sandbox.endpoints("fs-0")[0]["groups"],
        json!(["sg-default"])
    );
}

#[test]
fn a_change_that_cannot_be_placed_is_delivered_again() {
    let mut world = mounting_world(1);
    world["faults"] = json!({"deny": ["ec2:DescribeNetworkInterfaces"]});
    let sandbox = Sandbox::watched(&world);
    let mut lambda = Lambda::start(&sandbox);
    assert_eq!(lambda.deliver(&[nfs_revoked()]), [0]);
    assert_eq!(verdicts(&lambda.process.log()), ["failed:access_denied"]);
}

#[test]
fn without_verify_a_change_is_irrelevant() {
    let sandbox = revoked(1).with("MOUNTLINK_VERIFY", "false");
    assert_eq!(verdicts(&log_of(&sandbox, &[nfs_revoked()])), [IRRELEVANT]);
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn the_fix_is_for_the_group_that_mountlink_chose() {
    let mut world = mounting_world(1);
    world["aws"]["groups"]["sg-backup"] = json!({"name": "backup"});
    world["aws"]["groups"]["sg-nfs"] = json!({"name": "prod-nfs"});
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"]["groups"] =
        json!(["sg-backup", "sg-nfs"]);
    let config = "{verify: true, clusters: [{name: prod, storage_groups: [{id: sg-nfs}]}]}";
    let log = log_of(
        &Sandbox::watched(&world).configured(config),
        &[nfs_revoked()],
    );
    assert_eq!(
        log[0]["warnings"][1]["fix"],
        "add an inbound rule to sg-nfs for TCP 2049 from sg-nodes"
    );
}

#[test]
fn on_oci_only_a_change_on_the_path_is_named() {
    let world = scenario_world("explain-oke-security-list");
    let list = "ocid1.securitylist.oc1.iad.nodes";
    let sandbox = Sandbox::start(&world.to_string())
        .configured("{verify: true, sweep_calls_per_second: 10000}");
    let mut function = Function::start(&sandbox);
    for id in ["ocid1.securitylist.oc1.iad.elsewhere", list] {
        let data = json!({"resourceId": id, "identity": {"principalName": "alice"}});
        let event = json!({"eventType": "com.oraclecloud.virtualnetwork.updatesecuritylist", "eventTime": "2026-06-01T12:00:00Z", "data": data});
        assert_eq!(function.call(&event.to_string(), 60), 200);
    }
    let log = function.process.log();
    assert!(
        log[0].get("changed_by").is_none() && log[0].get("notify").is_none(),
        "{log:?}"
    );
    let text = log[1]["text"].as_str().unwrap();
    assert!(
        log[1]["notify"] == true
            && text.contains(&format!("UpdateSecurityList on {list} by alice")),
        "{text}"
    );
}
