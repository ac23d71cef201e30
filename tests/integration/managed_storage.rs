//! Storage that Terraform or CloudFormation manages.

use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, RIVAL, oke_world};
use crate::support::events::oci;
use crate::support::function::Function;
use crate::support::worlds::{lustre_world, run_on};
use crate::support::{Sandbox, verdicts, warnings};

const LEFT_ALONE: [&str; 1] = ["skipped:already_admitted"];

/// The storage group admits `wanted`, and the group that Terraform gave both mount targets admits `present`.
fn managed(wanted: &[&str], present: &[&str]) -> Value {
    let target = json!({"groups": ["sg-module"]});
    json!({"aws": {
        "vpcs": {"vpc-1": {"cidrs": ["10.0.0.0/16"]}},
        "groups": {
            "sg-nodes": {"name": "nodes"},
            "sg-module": {"name": "module", "ingress": present, "egress": []},
            "sg-nfs": {"name": "prod-nfs", "tags": {"mountlink:storage-for": "prod"}, "ingress": wanted},
        },
        "nodes": {"i-1": {"tags": {"aws:eks:cluster-name": "prod"}, "interface": {"groups": ["sg-nodes"]}}},
        "file_systems": {"fs-1": {
            "kind": "efs", "tags": {"mountlink:cluster": "prod", "Terraform": "true"},
            "endpoints": {"fsmt-1": target, "fsmt-2": target},
        }},
    }})
}

fn applied(world: &Value) -> Vec<String> {
    verdicts(&run_on(world, &["apply", "--yes", "--output", "json"], "").json())
}

#[test]
fn it_is_left_alone_only_if_its_groups_admit_all_that_the_storage_group_does() {
    let (nodes, vpc) = ("tcp 2049 sg-nodes", "tcp 2049 10.0.0.0/16");
    let halves = ["tcp 2049 10.0.0.0/17", "tcp 2049 10.0.128.0/17"];
    let cases: [(&[&str], &[&str], bool); 10] = [
        (&[nodes], &[nodes], true),
        (&[nodes], &["all sg-nodes"], true),
        (&[nodes], &[vpc], true),
        (&[vpc], &halves, true),
        (
            &["tcp 1-9 sg-nodes"],
            &["tcp 1-4 sg-nodes", "tcp 5-9 sg-nodes"],
            true,
        ),
        (
            &["tcp 1-9 sg-nodes"],
            &["tcp 1-4 sg-nodes", "tcp 6-9 sg-nodes"],
            false,
        ),
        (&[nodes], &halves[..1], false),
        (&[vpc], &[nodes], false),
        (&[nodes], &["udp 2049 sg-nodes"], false),
        // Its rules may be still to come.
        (&[], &[vpc], false),
    ];
    for (wanted, present, is_left_alone) in cases {
        let verdict = if is_left_alone {
            LEFT_ALONE
        } else {
            ["changed"]
        };
        let world = managed(wanted, present);
        assert_eq!(applied(&world), verdict, "{wanted:?} {present:?}");
    }
}

#[test]
fn it_says_why_and_passes_the_gates() {
    let mut world = managed(&["tcp 2049 sg-nodes"], &["tcp 2049 sg-nodes"]);
    run_on(&world, &["plan", "fs-1", "--check"], "")
        .exits(0)
        .says(&["Terraform seems to manage it", "already admit", "prod-nfs"]);
    run_on(&world, &["audit", "--check"], "").exits(0);

    let storage = &mut world["aws"]["file_systems"]["fs-1"];
    storage["tags"] = json!({"mountlink:cluster": "prod", "aws:cloudformation:stack-name": "data"});
    // An earlier version attached the group, and the stack took it off.
    storage["endpoints"]["fsmt-1"]["tags"] = json!({"mountlink:result:sg-nfs": "held prod"});
    assert_eq!(applied(&world), LEFT_ALONE);
}

#[test]
fn the_group_is_attached_wherever_it_may_make_a_difference() {
    let changes: [fn(&mut Value); 4] = [
        |aws| aws["file_systems"]["fs-1"]["tags"] = json!({"mountlink:cluster": "prod"}),
        |aws| aws["file_systems"]["fs-1"]["endpoints"]["fsmt-2"]["groups"] = json!(["sg-nodes"]),
        |aws| aws["groups"]["sg-nodes"]["egress"] = json!(["tcp 2049 sg-nfs"]),
        |aws| aws["vpcs"]["vpc-1"]["cidrs"] = json!(["10.0.0.0/16", "100.64.0.0/16"]),
    ];
    for (number, change) in changes.into_iter().enumerate() {
        let mut world = managed(&["tcp 2049 sg-nodes"], &["tcp 2049 10.0.0.0/16"]);
        change(&mut world["aws"]);
        assert_eq!(applied(&world), ["changed"], "{number}");
    }
}

#[test]
fn lustre_also_needs_the_egress_of_the_storage_group() {
    let mut world = lustre_world();
    world["aws"]["file_systems"]["fs-0"]["tags"]["ManagedBy"] = "terraform".into();
    world["aws"]["groups"]["sg-default"]["ingress"] = json!(["all 10.0.0.0/16"]);
    assert_eq!(applied(&world), LEFT_ALONE);
    world["aws"]["groups"]["sg-default"]["egress"] = json!([]);
    assert_eq!(applied(&world), ["changed"]);
}

#[test]
fn on_oci_a_security_list_may_admit_it_already() {
    let mut world = oke_world();
    world["oci"]["mount_targets"][MOUNT_TARGET]["tags"] = json!({"Terraform": "true"});
    assert_eq!(applied(&world), ["changed"]);
    world["oci"]["subnets"]["ocid1.subnet.oc1.iad.fss"]["ingress"] = json!(["all 10.0.0.0/8"]);
    assert_eq!(applied(&world), LEFT_ALONE);
}

#[test]
fn on_oci_a_person_hears_of_it_when_an_apply_strips_the_record() {
    for has_sign in [false, true] {
        let mut tags = json!({"mountlink:cluster": "oke"});
        tags["Terraform"] = json!(has_sign.to_string());
        let mut world = oke_world();
        world["oci"]["mount_targets"][MOUNT_TARGET]["name"] = "shared".into();
        world["oci"]["mount_targets"][MOUNT_TARGET]["tags"] = tags;
        let sandbox = Sandbox::start(&world.to_string());
        let mut function = Function::start(&sandbox);
        let mut deliver = |name| {
            assert_eq!(function.call(&oci(name, MOUNT_TARGET).to_string(), 60), 200);
            function.process.log().remove(0)
        };
        assert_eq!(deliver("createmounttarget")["notify"], Value::Null);
        assert_eq!(deliver("updatemounttarget")["notify"], Value::Null);

        let stripped = json!({"mountlink:result:owners": null, "mountlink:result:record": null});
        let applied = json!({MOUNT_TARGET: {"groups": [RIVAL], "tags": stripped}});
        sandbox.patch(json!({"oci": {"mount_targets": applied}}));
        let outcome = deliver("updatemounttarget");
        assert_eq!(outcome["changes"][0]["after"], json!([FSS, RIVAL]));
        assert_eq!(outcome["notify"], true);
        assert!(outcome.to_string().contains("ignore_changes"), "{outcome}");
        assert_eq!(warnings(&outcome) == ["managed_elsewhere"], has_sign);
    }
}
