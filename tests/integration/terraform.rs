//! `import` and `fill-state`. Whether the real providers accept what they print is for the acceptance checks.

use serde_json::{Value, json};

use crate::support::sandbox::{efs_world, writes};
use crate::support::{Files, Ran, Sandbox, mountlink, run};

const EVERY_KIND: &str = include_str!("../acceptance/terraform-world.yaml");

/// The ids that `import` prints blocks for.
fn imported(sandbox: &Sandbox, arguments: &[&str]) -> Vec<String> {
    let ran = sandbox
        .run(&[&["import", "--output", "json"], arguments].concat())
        .exits(0);
    ran.json()
        .iter()
        .map(|line| line["resource"].as_str().unwrap().to_owned())
        .collect()
}

#[track_caller]
fn prints_nothing(ran: Ran, code: i32, message: &str) {
    let ran = ran.exits(code).says(&[message]);
    assert_eq!(ran.stdout, "");
    assert!(!ran.stderr.contains(SECRET), "{}", ran.stderr);
}

#[test]
fn import_leaves_result_tags_to_a_provider_setting_and_writes_nothing() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    sandbox.run(&["apply", "--yes"]).exits(0);
    sandbox.calls();
    let expected = r#"import {
  to = aws_efs_file_system.fs_0
  id = "fs-0"
}

# Left out, since they are resources of their own: any policy, access points, backup policy and
# replication.
# mountlink's result tags are left out. So that Terraform keeps them, give the provider:
# ignore_tags { key_prefixes = ["mountlink:result:"] }
resource "aws_efs_file_system" "fs_0" {
  performance_mode = "generalPurpose"
  throughput_mode  = "bursting"
  encrypted        = false
  tags = {
    "mountlink:cluster" = "prod"
  }

  lifecycle {
    prevent_destroy = true
  }
}

import {
  to = aws_efs_mount_target.fsmt_0x0
  id = "fsmt-0x0"
}

resource "aws_efs_mount_target" "fsmt_0x0" {
  file_system_id  = aws_efs_file_system.fs_0.id
  subnet_id       = "subnet-1"
  ip_address      = "10.0.1.10"
  security_groups = ["sg-default", "sg-nfs"]

  lifecycle {
    prevent_destroy = true
  }
}
"#;
    assert_eq!(sandbox.run(&["import", "fs-0"]).exits(0).stdout, expected);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn a_resource_is_printed_once_and_alike_however_it_is_reached() {
    let sandbox = Sandbox::start(EVERY_KIND);
    let lines = |arguments: &[&str]| {
        sandbox
            .run(&[&["import", "--output", "json"], arguments].concat())
            .exits(0)
            .json()
    };
    let arn = "arn:aws:elasticfilesystem:us-east-1:111122223333:file-system/fs-0e1";
    assert_eq!(
        imported(&sandbox, &["fsmt-0e1b", arn, "fs-0e1"]),
        ["fs-0e1", "fsmt-0e1a", "fsmt-0e1b"]
    );
    let ocids =
        ["mounttarget", "filesystem", "export"].map(|kind| format!("ocid1.{kind}.oc1.iad.most"));
    for ocid in &ocids {
        assert_eq!(imported(&sandbox, &[ocid]), ocids);
    }

    let all = [lines(&["--cloud", "aws"]), lines(&["--cloud", "oci"])].concat();
    assert!(
        lines(&["fs-0e2", "fs-051", &ocids[2]])
            .iter()
            .all(|line| all.contains(line))
    );
    sandbox.patch(json!({"faults": {"page_size": 1}}));
    assert_eq!(
        [lines(&["--cloud", "aws"]), lines(&["--cloud", "oci"])].concat(),
        all
    );
}

#[test]
fn disagreeing_interfaces_are_named_and_only_their_common_groups_written() {
    let ran = Sandbox::start(EVERY_KIND)
        .run(&["import", "fs-011"])
        .exits(0);
    assert!(
        ran.stderr
            .contains("fs-011: its interfaces disagree on their groups: sg-0b is on 1 of 2"),
        "{ran:?}"
    );
    assert!(
        ran.stdout.contains("# Warning: its interfaces disagree"),
        "{ran:?}"
    );
    ran.says(&[r#"= ["sg-0a"]"#, "ignore_changes  = [security_group_ids]"]);
}

#[test]
fn a_cluster_finds_what_is_recorded_even_after_its_tags_are_stripped_and_it_is_released() {
    let sandbox = Sandbox::start(&efs_world(3, 1).to_string());
    sandbox
        .run(&["import", "--cluster", "prod"])
        .exits(0)
        .says(&["No storage has a record for prod"]);
    sandbox.run(&["apply", "--yes", "fs-0", "fs-1"]).exits(0);
    sandbox.run(&["release", "--yes", "fs-1"]).exits(0);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": {"tags": null}}}}));
    assert_eq!(
        imported(&sandbox, &["--cluster", "prod"]),
        ["fs-0", "fsmt-0x0", "fs-1", "fsmt-1x0"]
    );
    assert_eq!(
        imported(&sandbox, &["--cluster", "prod", "fs-1", "fs-2"]),
        ["fs-1", "fsmt-1x0"]
    );
    assert_eq!(imported(&sandbox, &["--cluster", "pro"]), [""; 0]);

    sandbox.patch(
        json!({"aws": {"file_systems": {"fs-2": {"tags": {"mountlink:result:owners:2": "a b"}}}}}),
    );
    assert_eq!(
        imported(&sandbox, &["--cluster", "b"]),
        ["fs-2", "fsmt-2x0"]
    );
}

#[test]
fn an_oke_cluster_is_found_by_its_state_id_and_a_shared_name_is_refused() {
    let sandbox = Sandbox::of("oci-ambiguous-cluster");
    let [prod, staging] =
        ["shared", "staging"].map(|name| format!("ocid1.mounttarget.oc1.iad.{name}"));
    let of = |state_id| json!({"subnet": "ocid1.subnet.oc1.iad.fss", "tags": {"mountlink:cluster": state_id}});
    let group = json!({"ocid1.networksecuritygroup.oc1.iad.staging": {"name": "fss-uvwxyz"}});
    sandbox.patch(json!({"oci": {"groups": group, "mount_targets": {&prod: of("abcdef"), &staging: of("uvwxyz")}}}));
    sandbox.run(&["apply", "--yes", "--cloud", "oci"]).exits(0);
    assert_eq!(
        imported(&sandbox, &["--cloud", "oci", "--cluster", "uvwxyz"]),
        [&*staging]
    );
    assert_eq!(
        imported(&sandbox, &["--cluster", "abcdef", &prod, &staging]),
        [prod]
    );
    let ran = sandbox.run(&["import", "--cloud", "oci", "--cluster", "oke"]);
    prints_nothing(ran, 2, "several clusters are called oke");
}

#[test]
fn an_id_that_cannot_be_imported_stops_all_output() {
    let sandbox = Sandbox::start(EVERY_KIND);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-010": {"state": "deleting"}}}}));
    for (id, code, message) in [
        ("fs-404", 1, "fs-404 does not exist"),
        ("fs-010", 1, "fs-010 is DELETING"),
        ("ocid1.export.oc1.iad.none", 1, "GetExport"),
        ("i-01", 2, "i-01 is not storage"),
        ("sg-0a", 2, "sg-0a is a group"),
        ("nonsense", 2, "is not the id"),
    ] {
        prints_nothing(sandbox.run(&["import", "fs-0e0", id]), code, message);
    }
}

#[test]
fn a_search_prints_what_it_may_read_and_names_the_permission_for_the_rest() {
    let sandbox = Sandbox::start(EVERY_KIND);
    sandbox.patch(json!({"faults": {"deny": ["s3files:ListFileSystems", "fsx:DescribeVolumes"]}}));
    let ran = sandbox
        .run(&["import"])
        .exits(1)
        .says(&["needs s3files:ListFileSystems", "needs fsx:DescribeVolumes"]);
    assert!(
        ran.stdout.contains("aws_fsx_file_cache") && !ran.stdout.contains("aws_fsx_openzfs"),
        "{ran:?}"
    );
}

const SECRET: &str = "hunter2";
const LUSTRE: &str = "aws_fsx_lustre_file_system";

/// A plan's entry that replaces a Lustre file system for its groups, with `other` members laid over it.
fn replaced(name: &str, id: &str, groups: Value, other: Value) -> Value {
    let mut entry = json!({
        "address": format!("{LUSTRE}.{name}"), "mode": "managed", "type": LUSTRE, "name": name,
        "change": {
            "actions": ["delete", "create"], "replace_paths": [["security_group_ids"]],
            "before": {"id": id, "security_group_ids": null, "password": SECRET}, "after": {"security_group_ids": groups},
        },
    });
    for (key, value) in other.as_object().unwrap() {
        let place = if ["replace_paths", "importing"].contains(&&**key) {
            &mut entry["change"]
        } else {
            &mut entry
        };
        place[key] = value.clone();
    }
    entry
}

fn plan(changes: &[Value]) -> String {
    json!({"format_version": "1.2", "planned_values": {}, "resource_changes": changes}).to_string()
}

/// A state with a Lustre file system for each name and id.
fn state(resources: &[(&str, &str)]) -> String {
    let resource = |(name, id): &(&str, &str)| {
        let attributes = json!({"id": id, "security_group_ids": null, "password": SECRET});
        json!({"mode": "managed", "type": LUSTRE, "name": name, "instances": [{"attributes": attributes}]})
    };
    json!({"version": 4, "serial": 9, "resources": resources.iter().map(resource).collect::<Value>()}).to_string()
}

fn fill(sandbox: &Sandbox, plan: impl AsRef<[u8]>, state: impl AsRef<[u8]>) -> Ran {
    let files = Files::new();
    let mut command = mountlink(&["fill-state", "--plan", &files.add("plan.json", plan)]);
    let ran = Ran::of(command.envs(&sandbox.variables), state.as_ref());
    assert!(!ran.stderr.contains(SECRET), "{}", ran.stderr);
    ran
}

#[test]
fn fill_state_changes_only_the_serial_and_the_groups_in_modules_count_and_for_each() {
    // Each of <1> to <4> is one thing before and another after.
    let template = "{\"version\":4, \"serial\" :\t<1>,\r\n \"zebra\": [123456789012345678901234567890, 1.10, 1e999, -0],
        \"outputs\": {\"a\": {\"value\": \"hunter2 \u{7f}\u{9b} é \\u00e9 \\ud800 \\/\", \"serial\": 1}}, \"resources\": [
        {\"mode\": \"data\", \"type\": \"aws_fsx_lustre_file_system\", \"name\": \"n\", \"instances\": [
            {\"index_key\": 1, \"attributes\": {\"id\": \"fs-011\", \"security_group_ids\": null}}]},
        {\"mode\": \"managed\", \"type\": \"aws_fsx_lustre_file_system\", \"name\": \"n\", \"new\": {}, \"instances\": [
            {\"index_key\": 0, \"attributes\": {\"id\": \"fs-010\", \"security_group_ids\": null}},
            {\"index_key\": 1, \"deposed\": \"00\", \"attributes\": {\"id\": \"fs-011\", \"security_group_ids\": null}},
            {\"index_key\": 1, \"attributes\": {\"tags\": {\"security_group_ids\": null}, \"security_group_ids\": <2>,
                \"id\": \"fs-011\", \"size\": 18446744073709551616}}]},
        {\"module\": \"module.a[\\\"x.y\\\"].module.b\", \"mode\": \"managed\", \"type\": \"aws_fsx_file_cache\",
            \"name\": \"n\", \"instances\": [
            {\"index_key\": \"0\", \"attributes\": {\"id\": \"fc-060\", \"security_group_ids\": <3>}},
            {\"index_key\": \"same id\", \"attributes\": {\"id\": \"fc-060\", \"security_group_ids\": null}}]},
        {\"mode\": \"managed\", \"type\": \"aws_fsx_lustre_file_system\", \"name\": \"old\", \"instances\": [
            {\"attributes\": {<4>\"id\": \"fs-012\"}}]}]}\n";
    let text = |parts: [&str; 4]| {
        (1..)
            .zip(parts)
            .fold(template.to_owned(), |text, (n, part)| {
                text.replace(&format!("<{n}>"), part)
            })
    };
    let before = text(["9007199254740993", "null", "[ ]", ""]);
    let after = text([
        "9007199254740994",
        r#"["sg-0a"]"#,
        r#"["sg-0a"]"#,
        r#""security_group_ids":["sg-0a"],"#,
    ]);
    let in_module = json!({"module_address": "module.a[\"x.y\"].module.b", "type": "aws_fsx_file_cache", "index": "0"});
    let plan = plan(&[
        replaced(
            "n",
            "fs-010",
            Value::Null,
            json!({"index": 0, "replace_paths": null}),
        ),
        replaced("n", "fs-011", json!(["sg-0a"]), json!({"index": 1})),
        replaced("n", "fc-060", json!(["sg-0a"]), in_module),
        replaced(
            "new",
            "fs-012",
            json!(["sg-0a"]),
            json!({"previous_address": format!("{LUSTRE}.old")}),
        ),
    ]);
    let sandbox = Sandbox::start(EVERY_KIND);
    assert_eq!(
        fill(&sandbox, &plan, &before)
            .exits(0)
            .says(&["for 3 resources"])
            .stdout,
        after
    );
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    assert_eq!(
        fill(&sandbox, &plan, &after)
            .exits(0)
            .says(&["Nothing was filled in"])
            .stdout,
        after
    );

    // As PowerShell and some editors save them.
    let utf16 = |text: &str| {
        Vec::from_iter(
            format!("\u{feff}{text}")
                .encode_utf16()
                .flat_map(u16::to_le_bytes),
        )
    };
    assert_eq!(
        fill(&sandbox, utf16(&plan), utf16(&before)).exits(0).stdout,
        after
    );
    assert_eq!(
        fill(
            &sandbox,
            format!("\u{feff}{plan}"),
            format!("\u{feff}{before}")
        )
        .exits(0)
        .stdout,
        after
    );
}

#[test]
fn fill_state_writes_no_groups_that_it_cannot_confirm_and_fills_the_rest() {
    let sandbox = Sandbox::start(EVERY_KIND);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-013": {"endpoints": {"eni-013": {"appears_after": 1e9}}}}}}));
    let good = replaced("good", "fs-010", json!(["sg-0a"]), json!({}));
    for (id, groups, other, message) in [
        (
            "fs-011",
            json!(["sg-0a", "sg-0b"]),
            json!({}),
            "not every interface of fs-011 has sg-0b",
        ),
        (
            "fs-012",
            json!(["sg-0a", null]),
            json!({}),
            "known only after an apply",
        ),
        (
            "fs-012",
            Value::Null,
            json!({}),
            "known only after an apply",
        ),
        (
            "fs-012",
            json!(["sg-0a"]),
            json!({"importing": {"id": "fs-012"}}),
            "it is in no state yet",
        ),
        (
            "fs-013",
            json!(["sg-0a"]),
            json!({}),
            "EC2 does not show every interface",
        ),
        (
            "fs-404",
            json!(["sg-0a"]),
            json!({}),
            "fs-404 does not exist",
        ),
    ] {
        let before = state(&[("odd", id), ("good", "fs-010")]);
        let ran = fill(
            &sandbox,
            plan(&[replaced("odd", id, groups, other), good.clone()]),
            &before,
        );
        let mut expected: Value = serde_json::from_str(&before).unwrap();
        expected["serial"] = json!(10);
        expected["resources"][1]["instances"][0]["attributes"]["security_group_ids"] =
            json!(["sg-0a"]);
        assert_eq!(
            ran.exits(1).says(&[".odd is left alone", message]).json(),
            [expected]
        );
    }

    let causes = json!({"replace_paths": [["subnet_ids", 0], ["security_group_ids"]]});
    fill(
        &sandbox,
        plan(&[replaced("a", "fs-010", json!(["sg-0a"]), causes)]),
        state(&[("a", "fs-010")]),
    )
    .exits(1)
    .says(&[
        "wrote sg-0a",
        "will still be replaced, because of subnet_ids",
    ]);
}

#[test]
fn fill_state_prints_no_state_anywhere_on_bad_input_or_a_failed_call() {
    let sandbox = Sandbox::start(EVERY_KIND);
    let (plan, good) = (
        plan(&[replaced("a", "fs-010", json!(["sg-0a"]), json!({}))]),
        state(&[("a", "fs-010")]),
    );
    for (state, message) in [
        (String::new(), "it is empty"),
        (good[..good.len() - 5].to_owned(), "it is cut off at line 1"),
        (format!("{good}{good}"), "it is not JSON"),
        (format!("{SECRET}\n{good}"), "it is not JSON"),
        (format!("\"{SECRET}\""), "of another type"),
        (
            format!(r#"{{"version": 4, "serial": 1, "resources": "{SECRET}"}}"#),
            "of another type",
        ),
        (
            format!(r#"{{"serial": 1, "encrypted_data": "{SECRET}"}}"#),
            "it is encrypted",
        ),
        (
            good.replace(r#""version":4"#, r#""version":3"#),
            "not a state of version 4",
        ),
        (
            good.replace(r#""serial":9"#, &format!(r#""serial":{}"#, u64::MAX)),
            "its serial",
        ),
        (
            good.replace("null", &format!("[\"{SECRET}\"]")),
            "it has other security_group_ids",
        ),
        (
            state(&[("a", "fs-011")]),
            "the plan was not made from this state",
        ),
        (
            state(&[("b", "fs-010")]),
            "the plan was not made from this state",
        ),
        (plan.clone(), "not a state of version 4"),
    ] {
        prints_nothing(fill(&sandbox, &plan, state), 2, message);
    }
    for (plan, message) in [
        (
            &b"PK\x03\x04\xff\x00"[..],
            "`show -json PLAN_FILE` prints one",
        ),
        (good.as_bytes(), "it is not a plan"),
        (
            br#"{"format_version": "1.0", "values": {}}"#,
            "it is a state",
        ),
        (
            br#"{"format_version": "2.0", "planned_values": {}}"#,
            "format_version",
        ),
        (
            br#"{"format_version": "1.2", "planned_values": {}, "errored": true}"#,
            "planning failed",
        ),
    ] {
        prints_nothing(fill(&sandbox, plan, &good), 2, message);
    }
    prints_nothing(
        run(&["fill-state", "--plan", "missing.json"]),
        2,
        "bad plan in missing.json",
    );
    prints_nothing(
        fill(&sandbox, &plan, vec![b' '; (256 << 20) + 1]),
        2,
        "larger than the limit of 256 MiB",
    );

    sandbox.patch(json!({"faults": {"deny": ["ec2:DescribeNetworkInterfaces"]}}));
    prints_nothing(
        fill(&sandbox, &plan, &good),
        1,
        "needs ec2:DescribeNetworkInterfaces",
    );
}

#[test]
fn a_search_goes_on_past_one_file_system_that_it_cannot_read() {
    let mut world = efs_world(3, 1);
    world["script"] =
        json!([{"before_call": "elasticfilesystem:DescribeMountTargets", "fail": "deny"}]);
    let ran = Sandbox::start(&world.to_string())
        .run(&["import", "--output", "json"])
        .exits(1)
        .says(&["left out: fs-"]);
    assert_eq!(ran.json().len(), 4);
}
