//! Writes against a cloud that lags or loses replies, against rivals, and onto a record that cannot be read.

use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, oke_world};
use crate::support::events::event;
use crate::support::sandbox::{count, efs_world, writes};
use crate::support::worlds::{always, mount_target, run_on};
use crate::support::{Ran, Sandbox, verdicts};

const MODIFY: &str = "elasticfilesystem:ModifyMountTargetSecurityGroups";
const INTERFACES: &str = "ec2:DescribeNetworkInterfaces";
const RECORD: &str = "mountlink:result:sg-nfs";

/// One file system with one mount target, and a group that belongs to somebody else.
fn world() -> Value {
    let mut world = efs_world(1, 1);
    world["aws"]["groups"]["sg-rival"] = json!({"name": "backup"});
    world
}

fn set_groups(groups: &[&str]) -> Value {
    json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-0x0": {"groups": groups}}}}}})
}

fn apply(sandbox: &Sandbox, id: &str) -> Ran {
    sandbox.json(&["apply", "--yes", id])
}

fn assert_one_write_while_reads_lag(mut world: Value) {
    let all = ["sg-default", "sg-nfs", "sg-rival"];
    world["faults"] = json!({"interface_lag": 3});
    world["script"] = json!([{"after_call": MODIFY, "delay": 1, "patch": set_groups(&all)}]);
    let sandbox = Sandbox::start(&world.to_string());
    let ran = apply(&sandbox, "fs-0");
    assert_eq!(count(&sandbox.calls(), MODIFY), 1, "{ran:?}");
    sandbox.advance(10);
    apply(&sandbox, "fs-0").exits(0);
    assert_eq!(count(&sandbox.calls(), MODIFY), 0);
    let endpoint = &sandbox.endpoints("fs-0")[0];
    assert_eq!(endpoint["groups"], json!(all));
    assert_eq!(endpoint["tags"][RECORD], "held prod");
}

#[test]
fn a_list_is_sent_once_while_reads_lag_and_a_rivals_group_survives() {
    assert_one_write_while_reads_lag(world());
}

#[test]
fn a_pending_group_is_sent_once_while_reads_lag() {
    let mut world = world();
    mount_target(&mut world, 0, 0)["tags"] = json!({RECORD: "pending prod"});
    assert_one_write_while_reads_lag(world);
}

#[test]
fn a_group_that_is_reverted_at_once_is_sent_once_and_contested() {
    let mut world = world();
    world["faults"] = json!({"revert_groups": true});
    let sandbox = Sandbox::start(&world.to_string());
    let ran = apply(&sandbox, "fs-0");
    assert_eq!(count(&sandbox.calls(), MODIFY), 1);
    assert_eq!(verdicts(&ran.json()), ["refused:contested"]);
    assert_eq!(sandbox.endpoints("fs-0")[0]["tags"][RECORD], "held prod");
    assert_eq!(
        verdicts(&apply(&sandbox, "fs-0").json()),
        ["refused:contested"]
    );
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn a_group_that_is_reverted_at_once_on_oci_is_sent_once_and_contested() {
    let mut world = oke_world();
    world["faults"] = json!({"revert_groups": true});
    let sandbox = Sandbox::start(&world.to_string());
    for _ in 0..2 {
        let ran = apply(&sandbox, MOUNT_TARGET);
        assert_eq!(verdicts(&ran.json()), ["refused:contested"]);
    }
    assert_eq!(writes(&sandbox.calls()), ["oci:UpdateMountTarget"]);
}

#[test]
fn a_summary_that_cannot_be_written_leaves_the_group_held() {
    let mut world = world();
    world["faults"] = always("elasticfilesystem:TagResource", "error");
    let once = run_on(&world, &["replay", "-"], &event("fs-0").to_string());
    once.says(&["held prod"]);

    world["script"] = json!([{"before_event": 2, "patch": set_groups(&["sg-default"])}]);
    let twice = json!([event("fs-0"), event("fs-0")]).to_string();
    let ran = run_on(&world, &["replay", "-", "--output", "json"], &twice);
    assert_eq!(verdicts(&ran.json()).last().unwrap(), "refused:contested");
}

/// Applies with one call that goes wrong, and returns the calls.
#[track_caller]
fn assert_changed_despite(mut world: Value, id: &str, call: &str, fail: &str) -> Vec<String> {
    world["script"] = json!([{"before_call": call, "fail": fail}]);
    let sandbox = Sandbox::start(&world.to_string());
    let ran = apply(&sandbox, id);
    assert!(!ran.stdout.contains("was not sent"), "{ran:?}");
    assert_eq!(verdicts(&ran.json()), ["changed"], "{call} {fail}: {ran:?}");
    sandbox.calls()
}

#[test]
fn a_read_whose_connection_closes_is_made_again() {
    for call in [INTERFACES, "elasticfilesystem:DescribeMountTargets"] {
        let calls = assert_changed_despite(world(), "fs-0", call, "close_before");
        assert_eq!(count(&calls, MODIFY), 1);
    }
}

#[test]
fn a_write_that_took_effect_before_its_connection_closed_is_a_change() {
    let calls = assert_changed_despite(world(), "fs-0", MODIFY, "close_after");
    assert_eq!(count(&calls, MODIFY), 1);
}

#[test]
fn a_write_that_was_lost_with_its_connection_is_sent_again() {
    let calls = assert_changed_despite(world(), "fs-0", MODIFY, "close_before");
    assert_eq!(count(&calls, MODIFY), 2);
}

#[test]
fn a_closed_connection_on_oci_costs_no_second_write() {
    for call in ["oci:GetMountTarget", "oci:UpdateMountTarget"] {
        let calls = assert_changed_despite(oke_world(), MOUNT_TARGET, call, "close_after");
        assert_eq!(writes(&calls), ["oci:UpdateMountTarget"]);
    }
}

#[test]
fn a_list_of_groups_that_is_cut_short_is_not_written_back() {
    for fail in ["cut_groups", "cut_tags"] {
        let mut world = world();
        *mount_target(&mut world, 0, 0) =
            json!({"groups": ["sg-default", "sg-rival"], "tags": {"team": "data"}});
        let cut = |nth| json!({"before_call": INTERFACES, "nth": nth, "fail": fail});
        world["script"] = json!([cut(1), cut(2)]);
        let sandbox = Sandbox::start(&world.to_string());
        let ran = apply(&sandbox, "fs-0");
        let groups = &sandbox.endpoints("fs-0")[0]["groups"];
        assert_eq!(
            *groups,
            json!(["sg-default", "sg-nfs", "sg-rival"]),
            "{fail}"
        );
        assert_eq!(verdicts(&ran.json()), ["changed"]);
    }
}

#[test]
fn a_reply_that_is_empty_or_cut_in_half_is_read_again() {
    for fail in ["empty", "cut"] {
        for call in [
            INTERFACES,
            "ec2:DescribeSecurityGroups",
            "elasticfilesystem:DescribeMountTargets",
        ] {
            let calls = assert_changed_despite(world(), "fs-0", call, fail);
            assert_eq!(count(&calls, MODIFY), 1);
        }
    }
}

#[test]
fn a_reply_from_oci_that_is_empty_or_cut_in_half_is_read_again() {
    for fail in ["empty", "cut"] {
        let calls = assert_changed_despite(oke_world(), MOUNT_TARGET, "oci:GetMountTarget", fail);
        assert_eq!(writes(&calls), ["oci:UpdateMountTarget"]);
    }
}

#[track_caller]
fn assert_unknown_record(sandbox: &Sandbox, arguments: &[&str]) {
    sandbox.calls();
    let ran = sandbox.json(arguments);
    assert_eq!(verdicts(&ran.json()), ["refused:unknown_record"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

fn paused(groups: &[&str]) -> Sandbox {
    let mut world = world();
    *mount_target(&mut world, 0, 0) = json!({"groups": groups, "tags": {RECORD: "paused prod"}});
    Sandbox::start(&world.to_string())
}

#[test]
fn apply_refuses_a_record_with_an_unknown_word() {
    assert_unknown_record(&paused(&["sg-default"]), &["apply", "--yes", "fs-0"]);
}

#[test]
fn release_refuses_a_record_with_an_unknown_word() {
    let sandbox = paused(&["sg-default", "sg-nfs"]);
    assert_unknown_record(&sandbox, &["release", "--yes", "--cluster", "prod", "fs-0"]);
}

/// A sandbox in which mountlink has attached the group, and the tags that it wrote.
fn attached_on_oci() -> (Sandbox, Value) {
    let sandbox = Sandbox::start(&oke_world().to_string());
    apply(&sandbox, MOUNT_TARGET).exits(0);
    let tags = sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET]["tags"].take();
    (sandbox, tags)
}

fn with_unknown_letter(groups: &[&str]) -> Sandbox {
    let (sandbox, tags) = attached_on_oci();
    let record = tags["mountlink:result:record"].as_str().unwrap();
    let tags = json!({"mountlink:result:record": record.replace(":h:", ":x:")});
    sandbox
        .patch(json!({"oci": {"mount_targets": {MOUNT_TARGET: {"groups": groups, "tags": tags}}}}));
    sandbox
}

#[test]
fn apply_refuses_a_record_on_oci_with_an_unknown_letter() {
    assert_unknown_record(&with_unknown_letter(&[]), &["apply", "--yes", MOUNT_TARGET]);
}

#[test]
fn release_refuses_a_record_on_oci_with_an_unknown_letter() {
    let arguments = ["release", "--yes", "--cluster", "oke", MOUNT_TARGET];
    assert_unknown_record(&with_unknown_letter(&[FSS]), &arguments);
}

#[test]
fn a_run_that_loses_its_if_match_to_the_same_change_has_changed_nothing() {
    let (_, tags) = attached_on_oci();
    let mut world = oke_world();
    let same = json!({"oci": {"mount_targets": {MOUNT_TARGET: {"groups": [FSS], "tags": tags}}}});
    world["script"] = json!([{"before_call": "oci:UpdateMountTarget", "patch": same}]);
    let sandbox = Sandbox::start(&world.to_string());
    let outcomes = apply(&sandbox, MOUNT_TARGET).exits(0).json();
    assert_eq!(verdicts(&outcomes), ["unchanged"]);
    assert_eq!(outcomes[0]["changes"], json!([]));
    assert_eq!(writes(&sandbox.calls()), ["oci:UpdateMountTarget"]);
}
