//! The function's side of a probe. `tests/acceptance` has the whole of it, on a deployed stack.

use serde_json::{Value, json};

use crate::support::events::{call, event};
use crate::support::lambda::Lambda;
use crate::support::sandbox::efs_world;
use crate::support::{Sandbox, verdicts, warnings};

fn tagged() -> Value {
    let parameters =
        json!({"resourceId": "fs-0", "tags": [{"key": "mountlink:probe", "value": "token"}]});
    call("elasticfilesystem", "TagResource", parameters, 1)
}

fn answers(sandbox: &Sandbox, events: &[Value]) -> Vec<Value> {
    let mut lambda = Lambda::start(sandbox);
    assert_eq!(lambda.deliver(events), [0_usize; 0]);
    lambda.process.log()
}

#[test]
fn neither_of_its_events_changes_anything_in_either_mode() {
    let untagged = call(
        "elasticfilesystem",
        "UntagResource",
        json!({"resourceId": "fs-0", "tagKeys": ["mountlink:probe"]}),
        1,
    );
    for (mode, dry_runs) in [
        ("enforce", json!(["ec2:CreateTags"])),
        ("report", json!([])),
    ] {
        let sandbox = Sandbox::watched(&efs_world(1, 1)).with("MOUNTLINK_MODE", mode);
        let before = sandbox.world();
        let log = answers(&sandbox, &[untagged.clone(), tagged()]);
        assert_eq!(verdicts(&log), ["skipped:irrelevant_event", "planned"]);
        let version = env!("CARGO_PKG_VERSION");
        assert_eq!(
            log[1]["probe"],
            json!({"token": "token", "version": version, "mode": mode, "verify": true, "dry_runs": dry_runs})
        );
        assert_eq!((sandbox.world(), sandbox.published()), (before, vec![]));
    }
}

#[test]
fn a_denied_dry_run_warns_and_a_denied_read_fails_without_another_delivery() {
    let mut world = efs_world(1, 1);
    world["faults"] = json!({"deny": ["ec2:CreateTags"]});
    let log = answers(&Sandbox::watched(&world), &[tagged()]);
    assert_eq!(
        (verdicts(&log), warnings(&log[0])),
        (vec!["planned".to_owned()], vec!["dry_run_failed"])
    );

    // With no owner, a plan would not get as far as the groups.
    world["aws"]["file_systems"]["fs-0"]["tags"] = json!({});
    world["faults"] = json!({"deny": ["ec2:DescribeSecurityGroups"]});
    let log = answers(&Sandbox::watched(&world), &[tagged()]);
    assert_eq!(verdicts(&log), ["failed:access_denied"]);
    assert_eq!(log[0]["probe"]["token"], "token");
}

#[test]
fn it_does_not_stand_in_for_another_event_of_its_batch() {
    let sandbox = Sandbox::watched(&efs_world(1, 1));
    assert_eq!(
        verdicts(&answers(&sandbox, &[tagged(), event("fs-0")])),
        ["planned", "changed"]
    );
}

#[test]
fn an_event_that_lists_no_tags_is_answered_by_the_live_tag_and_worked_on_as_usual() {
    let mut world = efs_world(1, 1);
    world["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:probe"] = "live".into();
    let log = answers(&Sandbox::watched(&world), &[event("fs-0")]);
    assert_eq!(
        (&log[0]["status"], &log[0]["probe"]["token"]),
        (&json!("changed"), &json!("live"))
    );
}
