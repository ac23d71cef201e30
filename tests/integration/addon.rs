//! The values of an EKS add-on.

use serde_json::{Value, json};

use crate::support::Sandbox;
use crate::support::sandbox::writes;

const APPLY: [&str; 3] = ["apply", "--yes", "prod/aws-efs-csi-driver"];
const RESUME: [&str; 4] = ["apply", "--yes", "prod/aws-efs-csi-driver", "--resume"];
const ROLE: &str = "arn:aws:iam::111122223333:role/efs";

fn addon(members: Value) -> Value {
    json!({"aws": {"clusters": {"prod": {"addons": {"aws-efs-csi-driver": members}}}}})
}

fn start(values: &str) -> Sandbox {
    let mut world = addon(json!({"version": "v2.1.0", "values": values, "role": ROLE}));
    world["aws"]["addon_schemas"] = json!({"aws-efs-csi-driver": {"v2.1.0": {"type": "object"}}});
    Sandbox::start(&world.to_string()).configured(
        "clusters: [{name: prod, addons: {aws-efs-csi-driver: {controller: {replicaCount: 3}}}}]",
    )
}

#[test]
fn it_keeps_its_other_values_its_role_and_its_version_and_shows_only_ours() {
    let sandbox = start("controller:\n  proxy: hunter2\n  replicaCount: 2\n");
    let change = &sandbox
        .run(&[&APPLY[..], &["--output", "json"]].concat())
        .exits(0)
        .json()[0]["changes"][0];
    assert_eq!(
        [&change["before"], &change["after"]],
        [
            &json!({"controller": {"replicaCount": 2}}),
            &json!({"controller": {"replicaCount": 3}})
        ]
    );
    let after = &sandbox.world()["aws"]["clusters"]["prod"]["addons"]["aws-efs-csi-driver"];
    assert_eq!(
        [&after["values"], &after["role"], &after["version"]],
        [
            r#"{"controller":{"proxy":"hunter2","replicaCount":3}}"#,
            ROLE,
            "v2.1.0"
        ]
    );
}

#[test]
fn a_reverted_value_gets_no_second_update_until_resume() {
    let sandbox = start("");
    sandbox
        .run(&APPLY)
        .exits(0)
        .says(&["+ controller.replicaCount = 3"]);
    sandbox.patch(addon(json!({"values": "{}"})));
    sandbox.calls();
    sandbox.run(&APPLY).exits(1).says(&["refused: contested"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    sandbox.run(&RESUME).exits(0);
    assert_eq!(writes(&sandbox.calls()), ["eks:UpdateAddon"]);
}

#[test]
fn an_update_that_failed_is_not_sent_again_until_resume() {
    let sandbox = start("{}");
    sandbox.patch(addon(json!({"update_error": "no room for pods"})));
    sandbox.run(&APPLY).exits(1).says(&["no room for pods"]);
    sandbox
        .run(&APPLY)
        .exits(1)
        .says(&["refused: update_failed", "--resume"]);
    // EKS may show the values of the update that failed.
    sandbox.patch(addon(
        json!({"update_error": null, "values": r#"{"controller": {"replicaCount": 3}}"#}),
    ));
    sandbox
        .run(&APPLY)
        .exits(1)
        .says(&["refused: update_failed"]);
    assert_eq!(writes(&sandbox.calls()), ["eks:UpdateAddon"]);
    sandbox.run(&RESUME).exits(0);
}

#[test]
fn yaml_that_can_be_read_in_two_ways_is_not_rewritten() {
    for values in ["mode: 0644", "flag: yes"] {
        let sandbox = start(values);
        sandbox
            .run(&APPLY)
            .exits(1)
            .says(&["schema_mismatch", "quote it"]);
        assert_eq!(writes(&sandbox.calls()), [""; 0]);
    }
    start("mode: '0644'\nflag: true").run(&APPLY).exits(0);
}
