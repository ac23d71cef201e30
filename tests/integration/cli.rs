//! The command line's contract: questions, exit codes, streams, colour, and `doctor`.

use std::process::Stdio;

use serde_json::json;

use crate::fn_function::oke_world;
use crate::support::sandbox::{efs_world, writes};
use crate::support::{Files, Ran, Sandbox, mountlink, run, verdicts};

#[test]
fn apply_asks_and_writes_only_after_a_yes() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    sandbox
        .run_with(&["apply", "fs-0"], "no\n")
        .exits(1)
        .says(&["would attach prod-nfs", "Nothing was changed"]);
    sandbox
        .run_with(&["apply", "fs-0"], "")
        .exits(2)
        .says(&["--yes"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    let ran = sandbox
        .run_with(&["apply", "--output", "json", "fs-0"], "yes\r\n")
        .exits(0);
    assert_eq!(verdicts(&ran.json()), ["changed"]);
    assert!(ran.stderr.contains("+ sg-nfs"));
    sandbox
        .run_with(&["apply", "fs-0"], "")
        .exits(0)
        .says(&["Nothing to change"]);
}

#[test]
fn an_outcome_has_the_documented_members() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let wanted = json!({
        "cloud": "aws", "account": "111122223333", "region": "us-east-1", "resource": "fs-0", "kind": "efs", "event_id": null,
        "status": "planned", "reason": null, "message": "would attach prod-nfs to 1 mount target",
        "owners": [{"cluster": "prod", "evidence": "tag mountlink:cluster"}],
        "changes": [{"target": "fsmt-0x0", "before": ["sg-default"], "after": ["sg-default", "sg-nfs"]}], "warnings": [],
    });
    for id in [
        "fs-0",
        "fsmt-0x0",
        "arn:aws:elasticfilesystem:us-east-1:111122223333:file-system/fs-0",
    ] {
        assert_eq!(
            sandbox
                .run(&["plan", "--output", "json", id])
                .exits(0)
                .json(),
            std::slice::from_ref(&wanted)
        );
    }
}

#[test]
fn a_bare_id_is_sought_in_every_service() {
    for (scenario, kind) in [("s3files", "s3files"), ("fsx-ontap", "fsx_ontap")] {
        assert_eq!(
            Sandbox::of(scenario)
                .run(&["plan", "--output", "json", "fs-0a1b"])
                .json()[0]["kind"],
            kind
        );
    }
    Sandbox::start("{}")
        .run(&["plan", "fs-0"])
        .says(&["skipped: gone", "fs-0 does not exist in us-east-1"]);
}

#[test]
fn bad_usage_exits_2_and_says_why() {
    let arn = "arn:aws:fsx:eu-west-1:111122223333:file-system/fs-1";
    let cases: [(&[&str], &str); 8] = [
        (&["plan", "vol-1"], "is not the id"),
        (&["plan", "fs-*"], "is not the id"),
        (&["plan", "sg-1"], "is a group"),
        (&["plan", "fs-1"], "no AWS region"),
        (&["plan", "--region", "us-east-1", arn], "one region"),
        (&["plan", "--cloud", "oci"], "no OCI credentials"),
        (&["release"], "--cluster"),
        (
            &["release", "--group", "prod-nfs"],
            "neither a security group's id",
        ),
    ];
    for (arguments, cause) in cases {
        assert_eq!(run(arguments).exits(2).says(&[cause]).stdout, "");
    }
}

#[test]
fn colour_follows_the_environment_and_a_name_cannot_steer_the_terminal() {
    let mut world = oke_world();
    world["oci"]["clusters"]["ocid1.cluster.oc1.iad.aaaaaaaafirstcluster"]["name"] =
        "a\u{1b}[2Jb\nc".into();
    let files = Files::new();
    let mut command = mountlink(&[
        "plan",
        "--world",
        &files.add("world.yaml", world.to_string()),
    ]);
    let coloured = Ran::of(command.env("CLICOLOR_FORCE", "1"), b"")
        .says(&["\u{1b}[32m+ ocid1", r"a\u{1b}[2Jb"]);
    assert!(!coloured.stdout.contains("\u{1b}[2J"));
    assert!(
        !Ran::of(command.env("NO_COLOR", "1"), b"")
            .stdout
            .contains('\u{1b}')
    );
}

#[test]
fn a_closed_pipe_does_not_cut_the_work_short() {
    let sandbox = Sandbox::start(&efs_world(3, 1).to_string());
    let (reader, writer) = std::io::pipe().unwrap();
    drop(reader);
    let mut command = mountlink(&["apply", "--yes", "fs-0", "fs-1", "fs-2"]);
    let ended = command
        .envs(&sandbox.variables)
        .stdout(writer)
        .stderr(Stdio::piped())
        .output()
        .unwrap();
    assert_eq!(ended.status.code(), Some(0));
    assert_eq!(
        String::from_utf8_lossy(&ended.stderr),
        "Working in AWS account 111122223333, region us-east-1.\n"
    );
    assert_eq!(
        sandbox.endpoints("fs-2")[0]["groups"],
        json!(["sg-default", "sg-nfs"])
    );
}

#[test]
fn a_world_is_used_whatever_the_environment_points_at() {
    let elsewhere = Sandbox::start("{}");
    let proxy = &elsewhere.variables["AWS_ENDPOINT_URL"];
    let mut command = mountlink(&[
        "replay",
        "events/efs-three-mount-targets",
        "events/oke-zero-config",
        "events/gke-fuse",
    ]);
    Ran::of(
        command
            .envs(&elsewhere.variables)
            .envs([("HTTP_PROXY", proxy), ("ALL_PROXY", proxy)]),
        b"",
    )
    .exits(0);
    assert_eq!(elsewhere.calls(), [""; 0]);
}

#[test]
fn doctor_names_what_is_missing_and_changes_nothing() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let before = sandbox.world();
    sandbox
        .run(&["doctor"])
        .exits(0)
        .says(&["the trail main is logging", "ok       tag interfaces"]);
    assert_eq!(sandbox.world(), before);
    sandbox.patch(json!({"aws": {"trail": false}, "faults": {"deny": ["ec2:CreateTags", "fsx:DescribeFileSystems"]}}));
    sandbox.run(&["doctor"]).exits(1).says(&[
        "no trail is logging",
        "the role needs ec2:CreateTags",
        "the role needs fsx:DescribeFileSystems",
    ]);

    let sandbox = Sandbox::start(&oke_world().to_string());
    sandbox.run(&["doctor", "--cloud", "oci"]).exits(0);
    sandbox.patch(json!({"faults": {"deny": ["oci:GetSubnet"]}}));
    sandbox
        .run(&["doctor", "--cloud", "oci"])
        .exits(1)
        .says(&["inspect subnets"]);
}

#[test]
fn the_schema_and_the_completions_are_generated() {
    let schema = serde_json::from_str(&run(&["schema"]).exits(0).stdout).unwrap();
    let validator = jsonschema::validator_for(&schema).unwrap();
    assert!(
        validator
            .is_valid(&json!({"clusters": [{"name": "prod-*", "storage_groups": [{"name": "a", "kinds": ["efs"]}]}]}))
    );
    assert!(
        !validator
            .is_valid(&json!({"clusters": [{"name": "prod", "storage_groups": [{"nome": "a"}]}]}))
    );
    run(&["completions", "bash"]).exits(0).says(&["--resume"]);
}

#[test]
fn an_arn_or_an_event_of_another_account_is_not_acted_on() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let arn = "arn:aws:elasticfilesystem:us-east-1:444455556666:file-system/fs-0";
    sandbox
        .run(&["apply", "--yes", arn])
        .exits(2)
        .says(&["444455556666", "111122223333"]);
    let mut foreign = crate::support::events::event("fs-0");
    foreign["account"] = "444455556666".into();
    sandbox
        .run_with(&["apply", "--yes", "--event", "-"], &foreign.to_string())
        .says(&["irrelevant_event"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}
