//! What the real functions tell people, and how often.

use serde_json::{Value, json};

use crate::support::events::{ALICE, event, nfs_revoked, oci, rule_call, schedule};
use crate::support::function::Function;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{count, efs_world};
use crate::support::worlds::{mounting_world, nfs_rules, scenario_world};
use crate::support::{Sandbox, metric, verdicts};

/// The messages of a new process, which knows only what the log has.
fn told(sandbox: &Sandbox, message: Value) -> Vec<String> {
    let mut lambda = Lambda::start(sandbox);
    lambda.deliver(&[message]);
    lambda.drain(sandbox);
    let text = |request: &Value| request["Message"].as_str().unwrap().to_owned();
    sandbox.published().iter().map(text).collect()
}

fn broken(world: &Value) -> Sandbox {
    let sandbox = Sandbox::watched(world);
    sandbox.patch(nfs_rules(&[]));
    sandbox
}

#[test]
fn a_message_has_all_that_is_needed_to_act() {
    let mut world = mounting_world(1);
    world["aws"]["file_systems"]["fs-0"]["tags"]["Name"] = "shop data".into();
    let messages = told(&broken(&world), nfs_revoked());
    assert_eq!(messages.len(), 1);
    for part in [
        "mountlink: fs-0 will not mount (111122223333, us-east-1)\n",
        "Account: 111122223333\nRegion:  us-east-1\n",
        "Storage: fs-0 (efs), named shop data\nOwner:   prod\nCause:   unreachable: ",
        &format!("After:   RevokeSecurityGroupIngress on sg-nfs by {ALICE} at "),
        "Fix:     add an inbound rule to sg-nfs for TCP 2049 from sg-nodes\n",
        "Next:    mountlink explain fs-0 --region us-east-1\n",
    ] {
        assert!(
            messages[0].contains(part),
            "{part} is not in {}",
            messages[0]
        );
    }
}

#[test]
fn a_finding_is_told_once_while_it_lasts_and_again_after_a_repair() {
    let sandbox = broken(&mounting_world(1));
    let counts = [nfs_revoked(), nfs_revoked(), event("fs-0"), schedule()]
        .map(|message| told(&sandbox, message).len());
    assert_eq!(counts, [1, 0, 0, 0]);
    for repair_is_seen_by in [
        rule_call("AuthorizeSecurityGroupIngress", "sg-nfs", 2049, 2049),
        schedule(),
    ] {
        sandbox.patch(nfs_rules(&["tcp 2049 10.0.0.0/16"]));
        assert_eq!(told(&sandbox, repair_is_seen_by), [""; 0]);
        sandbox.patch(nfs_rules(&[]));
        assert_eq!(told(&sandbox, nfs_revoked()).len(), 1);
    }
}

#[test]
fn a_repair_ends_a_finding_in_report_mode_and_without_verify() {
    let mut due = mounting_world(2);
    due["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"] = json!({"groups": ["sg-default"]});
    due["aws"]["groups"]["sg-default"]["ingress"] = json!(["tcp 2049 10.0.0.0/16"]);
    for (world, variable, value, group) in [
        (due, "MOUNTLINK_MODE", "report", "sg-default"),
        (mounting_world(1), "MOUNTLINK_VERIFY", "false", "sg-nfs"),
    ] {
        let sandbox = Sandbox::watched(&world).with(variable, value);
        let counts = [None, Some("tcp 2049 10.0.0.0/16"), None].map(|rule| {
            sandbox.patch(json!({"aws": {"groups": {group: {"ingress": Vec::from_iter(rule)}}}}));
            told(&sandbox, event("fs-0")).len()
        });
        assert_eq!(counts, [1, 0, 1], "{variable}");
    }
}

#[test]
fn a_cluster_with_no_nodes_shows_no_repair() {
    let mut world = mounting_world(1);
    world["aws"]["groups"]["sg-nodes"]["egress"] = json!([]);
    let (node, sandbox) = (&world["aws"]["nodes"]["i-1"], Sandbox::watched(&world));
    let counts = [node, &Value::Null, node].map(|node| {
        sandbox.patch(json!({"aws": {"nodes": {"i-1": node}}}));
        told(&sandbox, schedule()).len()
    });
    assert_eq!(counts, [1, 0, 0]);
}

#[test]
fn a_known_fault_hides_neither_its_caller_nor_another_owner_nor_another_cause() {
    let mut world = mounting_world(1);
    world["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:cluster"] = "prod dev".into();
    world["aws"]["groups"]["sg-dev"] = json!({"name": "dev-nodes"});
    world["aws"]["nodes"]["i-2"] =
        json!({"tags": {"eks:cluster-name": "dev"}, "interface": {"groups": ["sg-dev"]}});
    let sandbox = Sandbox::watched(&world);
    let deny_all = json!({"Statement": [{"Effect": "Deny", "Principal": "*", "Action": "*"}]});
    for (patch, message, news) in [
        (nfs_rules(&["tcp 2049 sg-nodes"]), schedule(), "(dev-nodes)"),
        (
            nfs_rules(&["tcp 2049 10.9.0.0/16"]),
            schedule(),
            "2 of 2 clients",
        ),
        (json!({}), nfs_revoked(), ALICE),
        (
            json!({"aws": {"file_systems": {"fs-0": {"policy": deny_all}}}}),
            schedule(),
            "also (policy)",
        ),
    ] {
        sandbox.patch(patch);
        let messages = told(&sandbox, message);
        assert!(
            messages.len() == 1 && messages[0].contains(news),
            "{news}: {messages:?}"
        );
    }
}

#[test]
fn storage_that_lacks_its_group_is_not_told_to_get_a_new_rule() {
    let mut world = mounting_world(1);
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"]["groups"] = json!(["sg-default"]);
    let contested = told(&Sandbox::watched(&world), schedule()).concat();
    assert!(
        contested.contains("release fs-0 --group sg-nfs") && !contested.contains("inbound rule"),
        "{contested}"
    );

    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"] =
        json!({"groups": ["sg-default"]});
    let planned = told(
        &Sandbox::watched(&world).with("MOUNTLINK_MODE", "report"),
        schedule(),
    )
    .concat();
    assert!(
        planned.contains("Fix:     make the planned change, as `mountlink apply fs-0` does\n"),
        "{planned}"
    );
}

#[test]
fn two_invocations_that_share_a_burst_send_one_message() {
    let sandbox = broken(&mounting_world(1));
    // Each reads the notes before the other has written its own.
    sandbox.patch(json!({"faults": {"latency_ms": 100}}));
    let mut lambdas = [Lambda::start(&sandbox), Lambda::start(&sandbox)];
    std::thread::scope(|scope| {
        for lambda in &mut lambdas {
            scope.spawn(|| lambda.deliver(&[nfs_revoked()]));
        }
    });
    assert_eq!(sandbox.published().len(), 1);
}

#[test]
fn a_sweep_sends_one_digest_which_says_where_it_is_cut() {
    let messages = told(&broken(&mounting_world(60)), schedule());
    let [digest] = &messages[..] else {
        panic!("{messages:?}")
    };
    let rest = format!(
        "leaves out {} more findings",
        60 - digest.matches("Storage: ").count()
    );
    assert!(
        digest.starts_with("mountlink: 60 findings") && digest.contains(&rest),
        "{digest}"
    );
    assert!(
        digest.chars().count() <= 8000
            && digest.ends_with("mountlink plan --verify --region us-east-1\n")
    );
}

#[test]
fn the_command_in_the_alarms_advice_lists_the_finding() {
    let sandbox = Sandbox::start(&mounting_world(1).to_string());
    sandbox.patch(json!({"aws": {"groups": {"sg-nodes": {"egress": []}}}}));
    assert!(include_str!("../../template.yaml").contains("mountlink plan --verify --region"));
    let fix = "fix: add an outbound rule to sg-nodes for TCP 2049";
    sandbox
        .run(&["plan", "--verify", "--region", "us-east-1"])
        .says(&["fs-0", "warning unreachable", fix]);
}

#[test]
fn a_failed_publish_leaves_the_attachment_and_the_alarm_and_is_made_up_for() {
    let mut world = efs_world(1, 1);
    world["faults"] = json!({"deny": ["sns:Publish"]});
    let sandbox = broken(&world);
    let mut lambda = Lambda::start(&sandbox);
    assert_eq!(lambda.deliver(&[event("fs-0")]), [0_usize; 0]);
    let log = lambda.process.log();
    assert_eq!(
        (verdicts(&log), metric(&log, "PortsClosed")),
        (vec!["changed".to_owned()], 1)
    );
    assert!(
        log.last().unwrap()["notice"]
            .as_str()
            .unwrap()
            .contains("sns:Publish")
    );
    assert_eq!(
        count(
            &sandbox.calls(),
            "elasticfilesystem:ModifyMountTargetSecurityGroups"
        ),
        1
    );

    sandbox.patch(json!({"faults": {"deny": []}}));
    assert_eq!(told(&sandbox, schedule()).len(), 1);
}

#[test]
fn a_failure_that_is_delivered_again_is_told_once_even_if_the_log_cannot_be_read() {
    let mut world = efs_world(1, 1);
    world["faults"] =
        json!({"deny": ["elasticfilesystem:DescribeMountTargets", "logs:FilterLogEvents"]});
    let sandbox = Sandbox::watched(&world);
    let mut lambda = Lambda::start(&sandbox);
    for _ in 0..3 {
        assert_eq!(lambda.deliver(&[event("fs-0")]), [0]);
    }
    assert_eq!(sandbox.published().len(), 1);
}

#[test]
fn in_chat_a_name_makes_no_mention_or_link() {
    let mut world = mounting_world(1);
    let name = "```\n<!channel> @here [x](https://a.example) <https://b.example|c> www.d.example";
    world["aws"]["file_systems"]["fs-0"]["tags"]["Name"] = name.into();
    let sandbox = broken(&world).with("MOUNTLINK_FINDINGS_FORMAT", "chat");
    let message: Value = serde_json::from_str(&told(&sandbox, nfs_revoked())[0]).unwrap();
    assert_eq!(
        (&message["version"], &message["source"]),
        (&json!("1.0"), &json!("custom"))
    );
    assert_eq!(
        message["content"]["nextSteps"],
        json!(["`mountlink explain fs-0 --region us-east-1`"])
    );
    let description = message["content"]["description"].as_str().unwrap();
    let inside = description
        .strip_prefix("```\n")
        .unwrap()
        .strip_suffix("\n```")
        .unwrap();
    assert!(inside.contains("!channel"));
    for markup in ["`", "<", ">", "@", "://", "](", ".example", "\n‹"] {
        assert!(!inside.contains(markup), "{markup} is in {inside}");
    }
}

#[test]
fn on_oci_a_finding_that_lasts_is_flagged_once() {
    let sandbox = Sandbox::start(&scenario_world("explain-oke-export-options").to_string())
        .configured("verify: true");
    let mut function = Function::start(&sandbox);
    let update = oci("updatemounttarget", "ocid1.mounttarget.oc1.iad.one").to_string();
    for body in ["", &update, ""] {
        assert_eq!(function.call(body, 60), 200);
    }
    let mut flagged = function.process.log();
    flagged.retain(|line| line["notify"] == true);
    let [digest] = &flagged[..] else {
        panic!("{flagged:?}")
    };
    assert!(
        digest["text"]
            .as_str()
            .unwrap()
            .contains("Next:    mountlink explain ocid1.mounttarget.oc1.iad.one")
    );
}
