//! Several pieces of work in one run: what they share, and what a hanging call or an interrupt does to the rest.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::events::event;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{count, efs_world};
use crate::support::worlds::FAST;
use crate::support::{Daemon, Sandbox, verdicts};

const MODIFY: &str = "elasticfilesystem:ModifyMountTargetSecurityGroups";
const MOUNT_TARGETS: &str = "elasticfilesystem:DescribeMountTargets";

fn hanging(file_systems: usize, call: &str, mentioning: &str) -> Sandbox {
    let mut world = efs_world(file_systems, 1);
    world["faults"] = json!({"always": [{"call": call, "mentioning": mentioning, "fail": "hang"}]});
    Sandbox::start(&world.to_string())
}

fn ten_events() -> Vec<Value> {
    (0..10).map(|n| event(&format!("fs-{n}"))).collect()
}

#[test]
fn a_hanging_look_up_of_a_mount_target_holds_up_only_its_own_event() {
    let sandbox = hanging(10, MOUNT_TARGETS, "fsmt-0x0");
    let mut batch = ten_events();
    batch[0]["detail"]["eventName"] = "ModifyMountTargetSecurityGroups".into();
    batch[0]["detail"]["requestParameters"] = json!({"mountTargetId": "fsmt-0x0"});
    let mut lambda = Lambda::start(&sandbox);
    // That leaves nine seconds for the work, so the invocation ends before the call would time out.
    lambda.timeout = Duration::from_secs(14);
    assert_eq!(lambda.deliver(&batch), [0]);
    assert_eq!(count(&verdicts(&lambda.process.log()), "changed"), 9);
}

#[test]
fn a_batch_reads_the_groups_of_a_network_once() {
    let sandbox = Sandbox::start(&efs_world(10, 1).to_string());
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&ten_events());
    assert_eq!(verdicts(&lambda.process.log()), ["changed"; 10]);
    assert_eq!(count(&sandbox.calls(), "ec2:DescribeSecurityGroups"), 1);
}

#[test]
fn outcomes_are_printed_while_an_earlier_resource_still_hangs() {
    let sandbox = hanging(3, MOUNT_TARGETS, "fs-0");
    let mut command =
        sandbox.spawn(&["apply", "--yes", "--output", "json", "fs-0", "fs-1", "fs-2"]);
    let printed = command.wait_for(|command| Some(command.json()).filter(|all| all.len() >= 2));
    assert_eq!(verdicts(&printed), ["changed"; 2]);
}

/// Interrupts the command once it has sent this many lists, and returns the mount targets that it changed.
fn interrupt(sandbox: &Sandbox, mut command: Daemon, writes: usize) -> BTreeSet<String> {
    let mut sent = 0;
    command.wait_for(|_| {
        sent += count(&sandbox.calls(), MODIFY);
        (sent >= writes).then_some(())
    });
    command.signal("INT");
    assert_eq!(command.exit_code(), Some(130), "{}", command.whole_log());

    let world = sandbox.world();
    let file_systems = world["aws"]["file_systems"].as_object().unwrap().values();
    let changed: BTreeSet<String> = file_systems
        .flat_map(|found| found["endpoints"].as_object().unwrap())
        .filter(|(_, endpoint)| endpoint["groups"] != json!(["sg-default"]))
        .map(|(id, _)| id.clone())
        .collect();
    let target = |outcome: &Value| Some(outcome["changes"][0]["target"].as_str()?.to_owned());
    let printed = BTreeSet::from_iter(command.json().iter().filter_map(target));
    assert!(
        printed.is_superset(&changed),
        "{changed:?}\n{}",
        command.whole_log()
    );
    changed
}

#[test]
fn an_interrupt_begins_nothing_new_and_shows_every_change() {
    let mut world = efs_world(80, 1);
    world["faults"] = json!({"latency_ms": 250});
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let command = sandbox.spawn(&["apply", "--yes", "--output", "json"]);
    let changed = interrupt(&sandbox, command, 1);
    assert!((1..=40).contains(&changed.len()), "{changed:?}");
}

#[test]
fn an_interrupt_gives_up_on_a_call_that_hangs() {
    let sandbox = hanging(2, MODIFY, "fsmt-0x0");
    let command = sandbox.spawn(&["apply", "--yes", "--output", "json", "fs-0", "fs-1"]);
    let changed = interrupt(&sandbox, command, 2);
    assert_eq!(Vec::from_iter(changed), ["fsmt-1x0"]);
}
