//! `--verbose` and `MOUNTLINK_LOG`: every call, its request id and its retries, and never a secret.

use serde_json::{Value, json};

use crate::fn_function::{MOUNT_TARGET, oke_world};
use crate::support::cloud_run::Service;
use crate::support::events::{event, oci};
use crate::support::function::Function;
use crate::support::lambda::Lambda;
use crate::support::sandbox::efs_world;
use crate::support::{Ran, Sandbox, json_lines, mountlink, program, verdicts};

const SECRET_KEY: &str = "dummy-secret-key";
const SESSION_TOKEN: &str = "dummy-session-token";
const AWS_SECRETS: [&str; 3] = [SECRET_KEY, SESSION_TOKEN, "Signature="];

/// A sandbox that throttles this call once.
fn throttling(mut world: Value, call: &str) -> Sandbox {
    world["script"] = json!([{"before_call": call, "fail": "throttle"}]);
    Sandbox::start(&world.to_string())
        .with("AWS_SECRET_ACCESS_KEY", SECRET_KEY)
        .with("AWS_SESSION_TOKEN", SESSION_TOKEN)
}

fn aws() -> Sandbox {
    throttling(efs_world(1, 1), "ec2:DescribeSecurityGroups")
}

/// Asserts that the log names each call that the sandbox got, with its request id, and tells of a retry.
#[track_caller]
fn assert_tells_every_call(log: &str, sandbox: &Sandbox) {
    let calls = sandbox.calls();
    assert!(!calls.is_empty());
    for (number, call) in (1..).zip(&calls) {
        let (name, id) = (
            call.split_once(':').unwrap().1,
            format!("sandbox-request-{number}"),
        );
        let tells = |line: &str| line.contains(name) && line.contains(&id);
        assert!(log.lines().any(tells), "no {name} with {id} in:\n{log}");
    }
    assert!(log.contains("again"), "no retry in:\n{log}");
}

#[track_caller]
fn assert_hides(log: &str, secrets: &[impl AsRef<str>]) {
    for secret in secrets.iter().map(AsRef::as_ref) {
        assert!(!log.contains(secret), "{secret} is in:\n{log}");
    }
}

#[test]
fn verbose_tells_each_call_on_standard_error() {
    let sandbox = aws();
    let ran = sandbox
        .json(&["apply", "--yes", "fs-0", "--verbose"])
        .exits(0);
    assert_eq!(verdicts(&ran.json()), ["changed"]);
    assert_tells_every_call(&ran.stderr, &sandbox);
    assert_hides(&ran.stderr, &AWS_SECRETS);
}

#[test]
fn the_log_variable_does_for_the_command_line_what_verbose_does() {
    assert_eq!(aws().json(&["plan", "fs-0"]).exits(0).stderr, "");
    let sandbox = aws().with("MOUNTLINK_LOG", "debug");
    let ran = sandbox.json(&["apply", "--yes", "fs-0"]).exits(0);
    assert_tells_every_call(&ran.stderr, &sandbox);
    assert!(!ran.stderr.starts_with('{'), "{}", ran.stderr);
    assert_hides(&ran.stderr, &AWS_SECRETS);
}

#[test]
fn verbose_shows_no_add_on_value_that_somebody_else_set() {
    let sandbox = Sandbox::of("addon-values");
    let addon = json!({"values": "password: dummy-password", "update_takes": 0});
    sandbox
        .patch(json!({"aws": {"clusters": {"prod": {"addons": {"aws-efs-csi-driver": addon}}}}}));
    let ran = sandbox
        .run(&["apply", "--yes", "prod/aws-efs-csi-driver", "--verbose"])
        .exits(0)
        .says(&["UpdateAddon"]);
    assert_hides(&(ran.stdout + &ran.stderr), &["dummy-password"]);
}

#[test]
fn lambda_logs_each_call_as_json() {
    let sandbox = aws().with("MOUNTLINK_LOG", "debug");
    let mut lambda = Lambda::start(&sandbox);
    assert!(lambda.deliver(&[event("fs-0")]).is_empty());
    let log = lambda.process.whole_log();
    assert_eq!(verdicts(&json_lines(&log)), ["changed"]);
    assert_tells_every_call(&log, &sandbox);
    assert_hides(&log, &AWS_SECRETS);
}

#[test]
fn the_oci_function_logs_each_call_as_json() {
    let sandbox = throttling(oke_world(), "oci:GetSubnet").with("MOUNTLINK_LOG", "debug");
    let function = Function::start(&sandbox);
    let created = oci("createmounttarget", MOUNT_TARGET).to_string();
    assert_eq!(function.call(&created, 60), 200);
    let log = function.process.whole_log();
    assert_eq!(verdicts(&json_lines(&log)), ["changed"]);
    assert_tells_every_call(&log, &sandbox);
    assert_hides(&log, &function.secrets);
    assert_hides(&log, &["signature="]);
}

#[test]
fn cloud_run_logs_its_calls_as_json() {
    let world =
        json!({"gcp": {"clusters": {"projects/demo/locations/us-central1-a/clusters/prod": {}}}});
    let sandbox = throttling(world, "gke:ListClusters")
        .configured("clusters: [{name: prod, gcs_fuse: true}]")
        .with("MOUNTLINK_LOG", "debug");
    let service = Service::on(sandbox, "60");
    assert_eq!(service.post("/sweep", &Value::Null), 200);
    let log = service.process.whole_log();
    assert_eq!(verdicts(&json_lines(&log)), ["changed"]);
    for text in [
        "container.clusters.list",
        "container.clusters.update",
        "again",
    ] {
        assert!(log.contains(text), "no {text} in:\n{log}");
    }
}

#[test]
fn a_log_level_that_does_not_exist_is_an_error() {
    for mut command in [
        mountlink(&["replay"]),
        program(env!("CARGO_BIN_EXE_mountlink-lambda")),
        program(env!("CARGO_BIN_EXE_mountlink-fn")),
    ] {
        Ran::of(command.env("MOUNTLINK_LOG", "loud"), b"")
            .exits(2)
            .says(&["MOUNTLINK_LOG"]);
    }
}
