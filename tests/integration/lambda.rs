//! The real `mountlink-lambda`, through the Lambda Runtime API.

use serde_json::{Value, json};

use crate::support::events::event;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{efs_world, writes};
use crate::support::{Ran, Sandbox, program, scenario_events, verdicts};

const NONE: [usize; 0] = [];

fn start(world: &Value) -> (Sandbox, Lambda) {
    let sandbox = Sandbox::start(&world.to_string());
    let lambda = Lambda::start(&sandbox);
    (sandbox, lambda)
}

#[test]
fn lustre_waits_is_delivered_again_and_ends_attached_on_every_interface() {
    let (sandbox, created) = (
        Sandbox::of("lustre-csi-driver"),
        &scenario_events("lustre-csi-driver")[..1],
    );
    let mut lambda = Lambda::start(&sandbox);
    assert_eq!(lambda.deliver(created), [0]);
    assert_eq!(verdicts(&lambda.process.log()), ["waiting:not_ready"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    let requeued = &sandbox.queue()[0];
    assert_eq!(requeued["ReceiptHandle"], "handle-0");
    assert!(requeued["VisibilityTimeout"].as_u64().unwrap() <= 30);

    sandbox.advance(600);
    assert_eq!(lambda.deliver(created), NONE);
    let log = lambda.process.log();
    assert_eq!(
        (verdicts(&log), &log[1]["Changed"]),
        (vec!["changed".to_owned()], &json!(1))
    );
    let endpoints = sandbox.endpoints("fs-0a1b");
    assert_eq!(endpoints.len(), 3);
    let world = sandbox.world();
    let (group, _) = world["aws"]["groups"]
        .as_object()
        .unwrap()
        .iter()
        .find(|(_, group)| group["name"] == "prod-lustre")
        .unwrap();
    for endpoint in endpoints {
        assert!(
            endpoint["groups"]
                .as_array()
                .unwrap()
                .contains(&json!(group))
        );
        assert_eq!(
            endpoint["tags"],
            json!({format!("mountlink:result:{group}"): "held prod", "mountlink:result:caller:prod": "true"})
        );
    }

    sandbox.calls();
    assert_eq!(lambda.deliver(created), NONE);
    assert_eq!(verdicts(&lambda.process.log()), ["unchanged"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn a_change_takes_eleven_calls_and_a_no_op_four() {
    let (sandbox, mut lambda) = start(&efs_world(1, 1));
    lambda.deliver(&[event("fs-0")]);
    let calls = sandbox.calls();
    assert!(calls.len() <= 11, "{calls:?}");
    let order = [
        "ec2:CreateTags",
        "elasticfilesystem:ModifyMountTargetSecurityGroups",
        "elasticfilesystem:TagResource",
        "ec2:CreateTags",
    ];
    assert_eq!(writes(&calls), order);

    // This event names only the mount target, whose file system a warm function knows.
    let mut modified = event("fs-0");
    modified["detail"]["eventName"] = "ModifyMountTargetSecurityGroups".into();
    modified["detail"]["requestParameters"] = json!({"mountTargetId": "fsmt-0x0"});
    lambda.deliver(&[modified]);
    assert_eq!(sandbox.calls().len(), 4);
    assert_eq!(verdicts(&lambda.process.log()), ["changed", "unchanged"]);
}

#[test]
fn endpoints_and_file_systems_are_handled_side_by_side() {
    let (sandbox, mut lambda) = start(&efs_world(2, 3));
    // With a delay on each reply, calls that do not wait for each other arrive before any that follows them.
    sandbox.patch(json!({"faults": {"latency_ms": 300}}));
    lambda.deliver(&[event("fs-0"), event("fs-1")]);
    assert_eq!(writes(&sandbox.calls())[..3], ["ec2:CreateTags"; 3]);
    assert_eq!(verdicts(&lambda.process.log()), ["changed", "changed"]);
}

#[test]
fn events_for_one_file_system_are_handled_once_and_keep_their_caller() {
    let sandbox = Sandbox::of("lustre-csi-driver");
    let mut lambda = Lambda::start(&sandbox);
    let mut tagged = event("fs-0a1b");
    tagged["detail"]["eventSource"] = "fsx.amazonaws.com".into();
    tagged["detail"]["requestParameters"] =
        json!({"resourceARN": "arn:aws:fsx:us-east-1:111122223333:file-system/fs-0a1b"});
    let batch = [
        tagged.clone(),
        scenario_events("lustre-csi-driver")[0].clone(),
        tagged,
    ];
    assert_eq!(lambda.deliver(&batch), [0, 1, 2]);
    sandbox.advance(600);
    assert_eq!(lambda.deliver(&batch), NONE);
    let log = lambda.process.log();
    assert_eq!(verdicts(&log), ["waiting:not_ready", "changed"]);
    assert_eq!(log[1]["owners"][0]["cluster"], "prod");
}

#[test]
fn a_malformed_event_fails_alone_and_names_its_field() {
    let (_sandbox, mut lambda) = start(&efs_world(1, 1));
    let with = |parameters: Value| {
        let mut broken = event("fs-0");
        broken["detail"]["requestParameters"] = parameters;
        broken.to_string()
    };
    let mut odd = event("fs-0");
    (odd["detail"]["userIdentity"], odd["detail"]["new"]) = (Value::Null, json!([null]));
    let batch = [
        "{".to_owned(),
        with(Value::Null),
        odd.to_string(),
        with(json!({"resourceId": 7})),
        with(json!({"resourceId": "fs-*"})),
        "7".to_owned(),
    ];
    assert_eq!(lambda.deliver(&batch), [0, 1, 3, 4, 5]);
    let log = lambda.process.log();
    assert_eq!(
        verdicts(&log),
        [&["failed:bad_event"; 5][..], &["changed"]].concat()
    );
    for line in &log[1..4] {
        assert!(
            line["message"]
                .as_str()
                .unwrap()
                .contains("requestParameters.resourceId"),
            "{line}"
        );
    }
}

#[test]
fn a_bare_event_succeeds_or_is_an_error() {
    let (sandbox, mut lambda) = start(&efs_world(2, 1));
    assert!(lambda.invoke(event("fs-0")).is_ok());
    sandbox.patch(json!({"faults": {"deny": ["ec2:CreateTags"]}}));
    assert_eq!(
        lambda.invoke(event("fs-1")).unwrap_err()["errorType"],
        "Unfinished"
    );
    let log = lambda.process.log();
    assert_eq!(verdicts(&log), ["changed", "failed:access_denied"]);
    assert!(
        log[2]["message"]
            .as_str()
            .unwrap()
            .contains("ec2:CreateTags")
    );
    assert_eq!(
        sandbox.endpoints("fs-1")[0]["groups"],
        json!(["sg-default"]),
        "nothing is attached unrecorded"
    );
}

#[test]
fn it_answers_before_its_deadline_when_the_cloud_does_not() {
    let (sandbox, mut lambda) = start(&efs_world(1, 1));
    sandbox.patch(json!({"faults": {"latency_ms": 3_600_000}}));
    lambda.timeout = std::time::Duration::from_secs(1);
    assert_eq!(lambda.deliver(&[event("fs-0")]), [0]);
    assert_eq!(verdicts(&lambda.process.log()), ["waiting:busy"]);
}

#[test]
fn an_event_of_another_account_or_region_is_not_acted_on() {
    let (sandbox, mut lambda) = start(&efs_world(1, 1));
    let (mut account, mut region) = (event("fs-0"), event("fs-0"));
    (account["account"], region["region"]) = ("444455556666".into(), "eu-west-1".into());
    assert_eq!(lambda.deliver(&[account, region]), NONE);
    assert_eq!(
        verdicts(&lambda.process.log()),
        ["skipped:irrelevant_event"; 2]
    );
    assert_eq!(sandbox.calls(), [""; 0]);
}

#[test]
fn a_refusal_and_closed_ports_are_acknowledged_and_counted_for_the_alarms() {
    let mut world = efs_world(2, 1);
    world["aws"]["groups"]["sg-nfs"]["ingress"] = json!([]);
    world["aws"]["file_systems"]["fs-1"]["endpoints"]["fsmt-1x0"]["tags"] =
        (0..50).map(|n| (n.to_string(), "")).collect();
    let (_sandbox, mut lambda) = start(&world);
    assert_eq!(lambda.deliver(&[event("fs-0"), event("fs-1")]), NONE);
    let log = lambda.process.log();
    assert_eq!(verdicts(&log), ["changed", "refused:tag_limit"]);
    assert_eq!([&log[2]["Refused"], &log[2]["PortsClosed"]], [1, 1]);
    let declared = &log[2]["_aws"]["CloudWatchMetrics"][0];
    assert_eq!(
        (&declared["Namespace"], &log[2]["Function"]),
        (&json!("mountlink"), &json!("mountlink"))
    );
    assert_eq!(declared["Metrics"].as_array().unwrap().len(), 3);
}

#[test]
fn a_bad_configuration_stops_every_function_at_start_up_and_names_its_line() {
    for function in [
        env!("CARGO_BIN_EXE_mountlink-lambda"),
        env!("CARGO_BIN_EXE_mountlink-fn"),
        env!("CARGO_BIN_EXE_mountlink-run"),
    ] {
        Ran::of(
            program(function).env("MOUNTLINK_CONFIG", "mode: report\nowner_tag: [a]"),
            b"",
        )
        .exits(2)
        .says(&["owner_tag", "line 2"]);
    }
}

#[test]
fn a_pod_identity_role_is_not_looked_up_at_every_delivery() {
    let sandbox = Sandbox::of("lustre-pod-identity");
    let (mut lambda, created) = (
        Lambda::start(&sandbox),
        &scenario_events("lustre-pod-identity")[..1],
    );
    let looked_up = |_| {
        lambda.deliver(created);
        sandbox.calls().iter().any(|call| call.starts_with("eks:"))
    };
    // What is remembered expires on the quarter hour, which may fall between two deliveries.
    assert!((1..=2).contains(&(0..4).map(looked_up).filter(|looked_up| *looked_up).count()));
}

#[test]
fn an_access_point_that_is_not_listed_yet_is_waited_for() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string())
        .configured("infer_owner_from: [access_points]");
    let mut created = event("fs-0");
    created["detail"] = json!({
        "eventSource": "elasticfilesystem.amazonaws.com", "eventName": "CreateAccessPoint", "eventTime": jiff::Timestamp::now(),
        "userIdentity": {"arn": "arn:aws:sts::111122223333:assumed-role/nodes/i-1"},
        "responseElements": {"fileSystemId": "fs-0", "accessPointId": "fsap-1"},
    });
    assert_eq!(Lambda::start(&sandbox).deliver(&[created]), [0]);
}
