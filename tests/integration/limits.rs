//! Input that is large or never ends, output that cannot be written, and text that must reach people intact.

use serde_json::{Value, json};

use crate::fn_function::{MOUNT_TARGET, oke_world};
use crate::support::events::{event, oci, record, schedule};
use crate::support::function::Function;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{count, efs_world};
use crate::support::worlds::{FAST, run_on};
use crate::support::{Files, Ran, Sandbox, json_lines, mountlink, verdicts};

/// A trail's file with this many records of other services, and then one about `fs-0`.
fn trail(irrelevant: usize) -> String {
    let other = |n: usize| {
        json!({
            "eventID": n.to_string(), "eventTime": "2026-06-01T12:00:00Z", "awsRegion": "us-east-1",
            "eventSource": "s3.amazonaws.com", "eventName": "GetObject", "eventType": "AwsApiCall",
            "userIdentity": {"type": "IAMUser", "arn": "arn:aws:iam::111122223333:user/reader"},
            "requestParameters": {"bucketName": "synthetic", "key": format!("data/{n}")},
            "resources": [{"type": "AWS::S3::Bucket", "ARN": "arn:aws:s3:::synthetic"}],
        })
    };
    let records = (0..irrelevant).map(other).chain([record("fs-0")]);
    let records = Vec::from_iter(records.map(|record| record.to_string()));
    format!(r#"{{"Records":[{}]}}"#, records.join(","))
}

const TRAIL_COMMANDS: [&[&str]; 2] = [&["plan", "--event", "-"], &["replay", "-"]];

#[test]
fn the_irrelevant_events_of_a_trail_are_counted_in_text() {
    for command in TRAIL_COMMANDS {
        let ran = run_on(&efs_world(1, 1), command, &trail(700)).exits(0);
        let lines = ran.stdout.lines().count() + ran.stderr.lines().count();
        assert!(lines < 60, "{command:?} printed {lines} lines");
        ran.says(&["700", "fs-0"]);
    }
}

#[test]
fn every_event_of_a_trail_has_its_outcome_in_json() {
    for command in TRAIL_COMMANDS {
        let arguments = [command, &["--output", "json"]].concat();
        let found = verdicts(
            &run_on(&efs_world(1, 1), &arguments, &trail(700))
                .exits(0)
                .json(),
        );
        assert_eq!(
            (found.len(), count(&found, "skipped:irrelevant_event")),
            (701, 700)
        );
    }
}

#[cfg(target_os = "linux")]
#[test]
fn a_trail_takes_less_than_three_times_its_size_in_memory() {
    // The last event's call hangs, which keeps the process there to be measured once it has read everything.
    let call = "elasticfilesystem:DescribeFileSystems";
    let mut world = efs_world(1, 1);
    world["faults"] = crate::support::worlds::always(call, "hang");
    let peak_memory = |trail: &str| {
        let (sandbox, files) = (Sandbox::start(&world.to_string()), Files::new());
        let mut plan = sandbox.spawn(&["plan", "--event", &files.add("trail.json", trail)]);
        plan.wait_for(|_| (count(&sandbox.calls(), call) > 0).then_some(()));
        plan.peak_memory()
    };
    let large = trail(25_000);
    let (growth, size) = (
        peak_memory(&large).saturating_sub(peak_memory(&trail(1))),
        large.len() >> 20,
    );
    assert!(growth < 3 * size, "{size} MiB took {growth} MiB");
}

#[test]
fn a_body_of_very_many_empty_events_is_refused_in_little_memory() {
    let sandbox = Sandbox::start(&oke_world().to_string());
    let function = Function::start(&sandbox);
    let body = format!("[{}{{}}]", "{},".repeat(200_000));
    assert_eq!(function.call(&body, 60), 502);
    let lines = function.process.whole_log().lines().count();
    assert!(lines < 200, "{lines} lines");
    #[cfg(target_os = "linux")]
    assert!(function.process.peak_memory() < 100);
}

fn plan_with(config: &str) -> Ran {
    let files = Files::new();
    run_on(
        &efs_world(1, 1),
        &["plan", "--config", &files.add("config.yaml", config)],
        "",
    )
}

#[test]
fn a_huge_glob_is_an_error() {
    let config = format!("clusters: [{{name: '{}'}}]", "a*".repeat(100_000));
    plan_with(&config).exits(2).says(&["bad configuration"]);
}

#[test]
fn errors_in_a_configuration_use_no_words_of_a_library() {
    for config in ["max_groups: 300", "mode: report\nmode: enforce"] {
        let error = plan_with(config).exits(2).says(&["line"]).stderr;
        assert!(
            !error.contains("u8") && !error.contains("DuplicateKeyPolicy"),
            "{error}"
        );
    }
}

fn cycling(mut world: Value, call: &str) -> Sandbox {
    world["faults"] = json!({"cycling_tokens": [call]});
    Sandbox::start(&world.to_string()).configured(FAST)
}

#[track_caller]
fn assert_ends_in_a_cloud_error(sandbox: &Sandbox, target: &[&str]) {
    let mut plan = sandbox.spawn(&[&["plan", "--output", "json"], target].concat());
    assert_eq!(plan.exit_code(), Some(1));
    assert_eq!(count(&verdicts(&plan.json()), "failed:cloud_error"), 1);
}

#[test]
fn a_sweep_ends_when_its_page_tokens_cycle() {
    let sandbox = cycling(efs_world(1, 1), "elasticfilesystem:DescribeFileSystems");
    assert_ends_in_a_cloud_error(&sandbox, &[]);
}

#[test]
fn a_list_of_groups_ends_when_its_page_tokens_cycle() {
    let sandbox = cycling(efs_world(1, 1), "ec2:DescribeSecurityGroups");
    assert_ends_in_a_cloud_error(&sandbox, &["fs-0"]);
}

#[test]
fn a_list_on_oci_ends_when_its_page_tokens_cycle() {
    let sandbox = cycling(oke_world(), "oci:ListNetworkSecurityGroups");
    assert_ends_in_a_cloud_error(&sandbox, &[MOUNT_TARGET]);
}

#[test]
fn a_sweep_on_lambda_stops_sending_pages_when_their_tokens_cycle() {
    let sandbox = cycling(efs_world(1, 1), "elasticfilesystem:DescribeFileSystems");
    let mut lambda = Lambda::start(&sandbox);
    lambda.timeout = std::time::Duration::from_secs(8);
    lambda.deliver(&[schedule()]);
    let pages = sandbox.sent().len();
    assert!(pages < 10, "{pages} pages");
    assert_eq!(verdicts(&lambda.process.log()), ["failed:cloud_error"]);
}

#[cfg(target_os = "linux")]
#[test]
fn a_change_that_cannot_be_printed_is_shown_on_standard_error() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let full = std::fs::File::options()
        .write(true)
        .open("/dev/full")
        .unwrap();
    let mut apply = mountlink(&["apply", "--yes", "fs-0"]);
    let output = apply
        .envs(&sandbox.variables)
        .stdout(full)
        .output()
        .unwrap();
    let error = String::from_utf8(output.stderr).unwrap();
    assert_eq!(output.status.code(), Some(1), "{error}");
    assert!(
        error.contains("fsmt-0x0") && error.contains("sg-nfs"),
        "{error}"
    );
}

/// DEL, a terminal's control sequence introducer, and the override that writes from right to left.
const ODD_ID: &str = "a\u{7f}b\u{9b}c\u{202e}d";

#[track_caller]
fn assert_keeps_and_escapes_the_id(output: &str) {
    assert_eq!(json_lines(output)[0]["event_id"], ODD_ID);
    assert!(!output.contains(['\u{9b}', '\u{202e}']), "{output:?}");
}

fn event_with_odd_id() -> Value {
    let mut event = event("fs-0");
    event["detail"]["eventID"] = ODD_ID.into();
    event
}

#[test]
fn json_output_keeps_control_characters_and_escapes_them() {
    let arguments = ["plan", "--event", "-", "--output", "json"];
    let ran = run_on(
        &efs_world(1, 1),
        &arguments,
        &event_with_odd_id().to_string(),
    );
    assert_keeps_and_escapes_the_id(&ran.stdout);
}

#[test]
fn the_logs_of_functions_keep_control_characters_and_escape_them() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[event_with_odd_id()]);
    assert_keeps_and_escapes_the_id(&lambda.process.whole_log());

    let function = Function::start(&sandbox);
    let mut irrelevant = oci("deletesnapshot", MOUNT_TARGET);
    irrelevant["eventID"] = ODD_ID.into();
    assert_eq!(function.call(&irrelevant.to_string(), 60), 200);
    assert_keeps_and_escapes_the_id(&function.process.whole_log());
}
