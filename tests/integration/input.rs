//! Events, configurations and worlds as people really save them.

use std::io::Write;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, oke_world};
use crate::support::events::{event, record};
use crate::support::sandbox::efs_world;
use crate::support::{Files, Ran, mountlink, program, run, verdicts};

fn gzip(bytes: &[u8]) -> Vec<u8> {
    let mut encoder = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    encoder.write_all(bytes).unwrap();
    encoder.finish().unwrap()
}

/// The ways in which editors and shells save the same text.
fn savings(text: &str) -> [Vec<u8>; 4] {
    let crlf = text.replace('\n', "\r\n");
    let utf16 = format!("\u{feff}{crlf}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    [
        format!("\u{feff}{text}").into(),
        crlf.into(),
        utf16,
        format!("\n{text}\n\n").into(),
    ]
}

fn plan(world: &Value, events: &[u8]) -> Ran {
    let files = Files::new();
    Ran::of(
        &mut mountlink(&[
            "plan",
            "--output",
            "json",
            "--world",
            &files.add("world.yaml", world.to_string()),
            "--event",
            "-",
        ]),
        events,
    )
}

#[test]
fn aws_events_give_the_same_result_in_every_form() {
    let (world, records, events) = (
        efs_world(2, 1),
        [record("fs-0"), record("fs-1")],
        [event("fs-0"), event("fs-1")],
    );
    let clean = plan(&world, json!(events).to_string().as_bytes())
        .exits(0)
        .json();
    assert_eq!(verdicts(&clean), ["planned"; 2]);

    let each = |items: &[Value], wrap: fn(String) -> Value| {
        items
            .iter()
            .map(|item| wrap(item.to_string()))
            .collect::<Value>()
    };
    let trail = format!("{:#}", json!({"Records": records}));
    let mut forms: Vec<Vec<u8>> = vec![
        gzip(trail.as_bytes()),
        format!("{}\n{}\n", events[0], events[1]).into(),
        format!("{:#}{:#}", records[0], records[1]).into(),
    ];
    let envelopes = [
        json!({"Events": each(&records, |text| json!({"EventName": "TagResource", "CloudTrailEvent": text})), "NextToken": "x"}),
        json!({"Messages": each(&events, |text| json!({"MessageId": "1", "Body": text}))}),
        json!({"Records": each(&events, |text| json!({"eventSource": "aws:sqs", "body": text}))}),
        json!({"Records": each(&events, |text| json!({"EventSource": "aws:sns", "Sns": {"Message": text}}))}),
        json!({"Messages": each(&events, |text| json!({"Body": json!({"Type": "Notification", "Message": text}).to_string()}))}),
    ];
    forms.extend(
        envelopes
            .map(|envelope| envelope.to_string().into())
            .into_iter()
            .chain(savings(&trail)),
    );
    for form in forms {
        assert_eq!(
            plan(&world, &form).json(),
            clean,
            "{}",
            String::from_utf8_lossy(&form)
        );
    }
}

#[test]
fn oci_events_give_the_same_result_in_every_form() {
    let kind = "com.oraclecloud.FileStorage.CreateMountTarget";
    let logged = json!({"specversion": "1.0", "type": kind, "id": "1", "data": {"resourceId": MOUNT_TARGET, "response": {"status": "200"}}});
    let forms = [
        json!({"eventType": kind, "eventId": "1", "data": {"resourceId": MOUNT_TARGET}}),
        json!({"data": [{"event-type": kind, "event-id": "1", "data": {"resource-id": MOUNT_TARGET}}]}),
        json!({"datetime": 1, "logContent": logged}),
        json!({"data": {"results": [{"data": {"datetime": 1, "logContent": logged}}]}}),
        json!([{"stream": "s", "offset": 1, "key": null, "value": BASE64_STANDARD.encode(logged.to_string())}]),
    ];
    for form in forms {
        let outcome = &plan(&oke_world(), form.to_string().as_bytes())
            .exits(0)
            .json()[0];
        assert_eq!(
            (&outcome["changes"][0]["after"], &outcome["event_id"]),
            (&json!([FSS]), &json!("1")),
            "{form}"
        );
    }
    let mut failed = logged;
    failed["data"]["response"]["status"] = "409".into();
    assert_eq!(
        verdicts(&plan(&oke_world(), failed.to_string().as_bytes()).json()),
        ["skipped:failed_call"]
    );
}

#[test]
fn a_file_that_holds_no_events_is_refused_with_the_cause() {
    let half = format!("{}\n{{\"detail\": ", event("fs-0"));
    let cases: [(&[u8], &str); 7] = [
        (b"", "no event"),
        (br#"{"Records": []}"#, "no event"),
        (half.as_bytes(), "line 2"),
        (
            b"User name,AWS access key,Event time\r\n",
            "Download as JSON",
        ),
        (b"{\"a\": \"\xe9\"}", "UTF-8"),
        (&[b'['; 200], "128 deep"),
        (&gzip(b"{}")[..12], "cannot read events"),
    ];
    for (content, cause) in cases {
        assert_eq!(
            plan(&efs_world(1, 1), content)
                .exits(2)
                .says(&[cause])
                .stdout,
            ""
        );
    }
}

#[test]
fn a_configuration_and_a_world_give_the_same_result_however_they_are_saved() {
    let world = "# A comment.\naws:\n  groups:\n    sg-1: {name: default}\n    sg-2: {name: 007, tags: {nfs: yes, tier: 1.10}}\n  file_systems:\n    fs-1:\n      kind: efs\n      tags: {team: 007}\n      endpoints: {fsmt-1: {groups: [sg-1]}}\n";
    let config = "---\nowner_tags: [team]\nclusters:\n  - name: 007\n    storage_groups:\n      - name: '{cluster}'\n        tags: {nfs: yes, tier: 1.10}\n";
    let files = Files::new();
    for (world, config) in savings(world).into_iter().zip(savings(config)) {
        let arguments = [
            "plan",
            "fs-1",
            "--world",
            &files.add("world.yaml", world),
            "--config",
            &files.add("config.yaml", config),
        ];
        run(&arguments)
            .exits(0)
            .says(&["would attach 007", "owner 007"]);
    }
}

#[test]
fn a_bad_configuration_names_its_line() {
    let cases = [
        ("mode: enforce\nwhen_removd: stop", "when_removd"),
        ("mode: enforce\nmode: report", "duplicate"),
        ("\nmode: dry-run", "dry-run"),
        ("\nmode:", "one of enforce, report, but found no value"),
        ("\nignore_kinds: efs", "expected a list"),
        ("clusters:\n  - prod", "expected keys with values"),
        ("\nmax_groups: 0", "nonzero"),
        ("clusters:\n  - name: '[a'", "glob"),
        (
            "clusters:\n  - {name: a, storage_groups: [{kinds: [efs]}]}",
            "every group",
        ),
        (
            "clusters:\n  - {name: a, storage_groups: [{name: {cluster}}]}",
            "string",
        ),
        (
            "clusters:\n  - {name: a, storage_groups: [{name: , tags: {a: b}}]}",
            "null",
        ),
    ];
    let files = Files::new();
    for (config, cause) in cases {
        run(&["replay", "--config", &files.add("config.yaml", config)])
            .exits(2)
            .says(&["config.yaml", "line 2", cause]);
    }
    run(&[
        "replay",
        "--config",
        &files.add("config.yaml", "max_groups: 5\n---\nmode: report"),
    ])
    .exits(2)
    .says(&["document"]);
    run(&["replay", "--config", &files.add("config.yaml", "\n")])
        .exits(2)
        .says(&["it is empty"]);
    Ran::of(mountlink(&["replay"]).env("MOUNTLINK_MODE", "dry"), b"")
        .exits(2)
        .says(&["MOUNTLINK_MODE"]);
}

#[test]
fn the_configuration_comes_from_the_flag_then_the_file_then_the_variable() {
    let files = Files::new();
    let mut command = mountlink(&["replay", "--output", "json"]);
    let mut status = |change: &dyn Fn(&mut std::process::Command) -> &mut std::process::Command| {
        verdicts(&Ran::of(change(&mut command), b"").json())
    };
    assert_eq!(
        status(&|command| command.env("MOUNTLINK_CONFIG", "max_groups: 1")),
        ["refused:group_limit"]
    );
    assert_eq!(
        status(&|command| command.env(
            "MOUNTLINK_CONFIG_FILE",
            files.add("a", "ignore_kinds: [efs]")
        )),
        ["skipped:ignored"]
    );
    assert_eq!(
        status(&|command| command.args(["--config", &files.add("b", "mode: report")])),
        ["planned"]
    );
    assert_eq!(
        status(&|command| command.env("MOUNTLINK_MODE", "Enforce")),
        ["changed"]
    );
}

#[test]
fn the_ignore_tag_ignores_however_it_is_typed() {
    for (value, verdict) in [
        ("true", "skipped:ignored"),
        ("True", "skipped:ignored"),
        (" yes", "skipped:ignored"),
        ("False", "planned"),
    ] {
        let mut world = efs_world(1, 1);
        world["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:ignore"] = value.into();
        assert_eq!(
            verdicts(&plan(&world, event("fs-0").to_string().as_bytes()).json()),
            [verdict]
        );
    }
}

#[test]
fn input_past_a_limit_is_refused_under_a_memory_cap() {
    let levels = (1..12).map(|n| {
        format!(
            "        k{n}: &k{n} [{}]\n",
            format!("*k{},", n - 1).repeat(10)
        )
    });
    let bomb = format!(
        "clusters:\n  - name: a\n    addons:\n      x:\n        k0: &k0 [{}]\n{}",
        "x".repeat(5000),
        levels.collect::<String>()
    );
    let deep = format!(
        "clusters: [{{name: a, addons: {{x: {{y: {}{}}}}}}}]",
        "[".repeat(5000),
        "]".repeat(5000)
    );
    let files = Files::new();
    let cases = [
        (
            format!("--config {}", files.add("bomb.yaml", bomb)),
            "bad configuration",
        ),
        (
            format!("--config {}", files.add("deep.yaml", deep)),
            "bad configuration",
        ),
        ("--config /dev/zero".to_owned(), "limit of 1 MiB"),
        ("--world /dev/zero".to_owned(), "limit of 16 MiB"),
        (
            files.add("events.json.gz", gzip(&vec![b' '; 1 << 20]).repeat(4096)),
            "limit of 64 MiB",
        ),
    ];
    for (arguments, cause) in cases {
        let script = format!(
            "ulimit -v 600000; exec {} replay {arguments}",
            env!("CARGO_BIN_EXE_mountlink")
        );
        Ran::of(program("/bin/sh").args(["-c", &script]), b"")
            .exits(2)
            .says(&[cause]);
    }
}

#[test]
fn a_misspelling_in_a_world_is_an_error() {
    let cases = [
        ("aws:\n  file_system: {}", "line 2"),
        (
            "faults: {deny: ['ec2:CreateTag']}",
            "ec2:CreateTag is not a call",
        ),
        (
            "aws: {groups: {sg-1: {name: a, ingress: [tcp 2049 sg-2]}}}",
            "sg-1 refers to sg-2",
        ),
        (
            "script: [{at: 1, patch: {aws: {regoin: a}}}]",
            "step 1 of the script",
        ),
    ];
    let files = Files::new();
    for (world, cause) in cases {
        run(&["plan", "--world", &files.add("world.yaml", world)])
            .exits(2)
            .says(&[cause]);
    }
}
