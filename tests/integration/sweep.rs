//! Sweeps on AWS, from the command line and through the function.

use serde_json::json;

use crate::support::events::schedule;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{efs_world, writes};
use crate::support::{Files, Sandbox, run, verdicts};

const FAST: &str = "sweep_calls_per_second: 10000";

#[test]
fn the_scheduled_sweep_repairs_what_a_lost_event_left() {
    let mut world = efs_world(7, 1);
    world["faults"] = json!({"page_size": 3});
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let mut lambda = Lambda::start(&sandbox);
    assert!(lambda.deliver(&[schedule()]).is_empty());
    assert_eq!(lambda.process.log()[0]["Sweeps"], 1);
    assert_eq!(
        writes(&sandbox.calls()),
        [""; 0],
        "the first invocation only lists"
    );
    assert_eq!(lambda.drain(&sandbox), 1);
    assert_eq!(verdicts(&lambda.process.log()), ["changed"; 7]);
    assert!(
        (0..7).all(|n| sandbox.endpoints(&format!("fs-{n}"))[0]["groups"]
            == json!(["sg-default", "sg-nfs"]))
    );
}

#[test]
fn a_page_hands_on_what_it_has_no_time_for() {
    let sandbox =
        Sandbox::start(&efs_world(12, 1).to_string()).configured("sweep_calls_per_second: 40");
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[schedule()]);
    // Twelve changes take over 130 calls, and at this pace the time allows about 60.
    lambda.timeout = std::time::Duration::from_secs(4);
    let pages: Vec<String> = sandbox
        .queue()
        .iter()
        .map(|request| request["MessageBody"].as_str().unwrap().to_owned())
        .collect();
    assert!(lambda.deliver(&pages).is_empty());
    assert!(verdicts(&lambda.process.log()).contains(&"waiting:busy".to_owned()));
    lambda.timeout = std::time::Duration::from_secs(60);
    lambda.drain(&sandbox);
    assert!((0..12).all(
        |n| sandbox.endpoints(&format!("fs-{n}"))[0]["tags"]["mountlink:result:sg-nfs"]
            == "held prod"
    ));
}

#[test]
fn a_sweep_counts_its_refusals_as_one_digest() {
    let sandbox =
        Sandbox::start(&efs_world(3, 1).to_string()).configured(&format!("{FAST}\nmax_groups: 1"));
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[schedule()]);
    lambda.drain(&sandbox);
    let metrics = lambda.process.log().pop().unwrap();
    assert_eq!(
        (&metrics["SweepFindings"], metrics.get("Refused")),
        (&json!(3), None)
    );
}

#[test]
fn a_second_sweep_writes_nothing_and_makes_one_call_for_each_owned_file_system() {
    let mut world = efs_world(30, 2);
    (10..30).for_each(|n| world["aws"]["file_systems"][format!("fs-{n}")]["tags"] = json!({}));
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox
        .run(&["plan", "--check"])
        .exits(3)
        .says(&["planned        10", "skipped        20"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    sandbox
        .run(&["apply", "--yes"])
        .exits(0)
        .says(&["changed        10"]);
    sandbox.calls();
    sandbox
        .run(&["apply", "--yes"])
        .exits(0)
        .says(&["unchanged      10"]);
    let calls = sandbox.calls();
    // The account, and one page each of four services, of interfaces and of groups.
    assert_eq!(
        (calls.len(), writes(&calls).len()),
        (10 + 7, 0),
        "{calls:?}"
    );
    sandbox.run(&["plan", "--check"]).exits(0);
}

#[test]
fn one_failure_does_not_stop_the_rest_and_outranks_check() {
    let mut world = efs_world(4, 1);
    world["faults"] = json!({"deny": ["s3files:ListFileSystems"]});
    world["script"] = json!([{"before_call": "elasticfilesystem:DescribeMountTargets", "nth": 2, "fail": "deny"}]);
    let files = Files::new();
    let ran = run(&[
        "plan",
        "--check",
        "--output",
        "json",
        "--world",
        &files.add("world.yaml", world.to_string()),
    ])
    .exits(1);
    let mut found = verdicts(&ran.json());
    found.sort();
    assert_eq!(
        found,
        [
            "failed:access_denied",
            "failed:access_denied",
            "planned",
            "planned",
            "planned"
        ]
    );
}

#[test]
fn a_sweep_at_its_default_pace_gets_through_a_cloud_that_throttles() {
    let mut world = efs_world(25, 3);
    world["faults"] = json!({"calls_per_second": 3, "page_size": 10});
    let files = Files::new();
    let ran = run(&[
        "apply",
        "--yes",
        "--output",
        "json",
        "--world",
        &files.add("world.yaml", world.to_string()),
    ])
    .exits(0);
    assert_eq!(verdicts(&ran.json()), ["changed"; 25]);
}
