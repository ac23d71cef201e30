//! Sweeps of large accounts and sweeps that run out of time: what they cost, what they report and where they end.

use std::collections::BTreeSet;
use std::time::Duration;

use serde_json::{Value, json};

use crate::support::cloud_run::Service;
use crate::support::events::schedule;
use crate::support::function::Function;
use crate::support::lambda::Lambda;
use crate::support::sandbox::{count, efs_world};
use crate::support::worlds::{FAST, always, mount_target, oke_world_of, right_efs_world, run_on};
use crate::support::{Sandbox, metric, verdicts};

const MOUNT_TARGETS: &str = "elasticfilesystem:DescribeMountTargets";

/// A function that has listed 600 right file systems, and the tasks that it sent itself.
fn listed_600() -> (Sandbox, Lambda, Vec<String>) {
    let sandbox = Sandbox::start(&right_efs_world(600, 3).to_string());
    let mut lambda = Lambda::start(&sandbox);
    assert!(lambda.deliver(&[schedule()]).is_empty());
    let pages = sandbox.sent().into_iter().map(|(_, body)| body).collect();
    (sandbox, lambda, pages)
}

#[test]
fn six_hundred_right_file_systems_in_one_batch_raise_no_alarm() {
    let (sandbox, mut lambda, pages) = listed_600();
    lambda.deliver(&pages);
    // At the default pace that is six seconds.
    let calls = sandbox.calls().len();
    assert!(calls <= 60, "{calls} calls");
    let log = lambda.process.log();
    assert_eq!(metric(&log, "SweepFindings"), 0);
    let found = verdicts(&log);
    assert_eq!(
        BTreeSet::from_iter(found.iter().map(String::as_str)),
        ["unchanged"].into()
    );
    assert_eq!(found.len(), 600);
}

#[test]
fn a_batch_of_pages_that_runs_out_of_time_waits_and_is_no_finding() {
    let (sandbox, mut lambda, pages) = listed_600();
    sandbox.patch(json!({"faults": {"latency_ms": 100}}));
    lambda.timeout = Duration::from_secs(2);
    lambda.deliver(&pages);
    let log = lambda.process.log();
    let mut statuses = BTreeSet::from_iter(log.iter().filter_map(|line| line["status"].as_str()));
    statuses.remove("unchanged");
    assert_eq!(statuses, ["waiting"].into());
    assert_eq!(metric(&log, "SweepFindings"), 0);
}

#[test]
fn a_sweep_of_right_file_systems_makes_five_calls_for_each_hundred() {
    let sandbox = Sandbox::start(&right_efs_world(300, 3).to_string()).configured(FAST);
    let ran = sandbox.json(&["apply", "--yes"]).exits(0);
    assert_eq!(verdicts(&ran.json()), ["unchanged"; 300]);
    let calls = sandbox.calls().len();
    assert!(calls <= 3 * 5 + 3, "{calls} calls");
}

#[test]
fn a_page_with_more_than_ten_owned_file_systems_is_read_in_bulk() {
    let sandbox = Sandbox::start(&right_efs_world(11, 2).to_string()).configured(FAST);
    let ran = sandbox.json(&["plan"]).exits(0);
    assert_eq!(verdicts(&ran.json()), ["unchanged"; 11]);
    // One file system is asked, to learn the VPC that EC2 has to be told.
    assert_eq!(count(&sandbox.calls(), MOUNT_TARGETS), 1);
}

/// Whether a request lists the mount targets of this file system.
fn lists_mount_targets(request: &str, file_system: &str) -> bool {
    let parameter = format!("FileSystemId={file_system}");
    request.starts_with(MOUNT_TARGETS) && request.split(['?', '&']).any(|part| part == parameter)
}

#[test]
fn a_bulk_read_that_does_not_add_up_falls_back_to_the_exact_calls() {
    let mut world = right_efs_world(20, 2);
    *mount_target(&mut world, 3, 1) = json!({"groups": ["sg-default"], "description": "storage"});
    *mount_target(&mut world, 4, 1) =
        json!({"groups": ["sg-default"], "description": "EFS mount target for fs-4 (moved)"});
    *mount_target(&mut world, 5, 1) = json!({"groups": ["sg-default"]});
    for id in ["fs-5", "fs-6"] {
        world["aws"]["file_systems"][id]["api"] = json!({"NumberOfMountTargets": 3});
    }
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let outcomes = sandbox.json(&["plan"]).json();
    let changes = outcomes
        .iter()
        .filter_map(|outcome| outcome["changes"][0]["target"].as_str());
    assert_eq!(
        BTreeSet::from_iter(changes),
        ["fsmt-3x1", "fsmt-4x1", "fsmt-5x1"].into()
    );
    let requests = sandbox.requests();
    let listed = |n: &usize| {
        let id = format!("fs-{n}");
        requests
            .iter()
            .any(|request| lists_mount_targets(request, &id))
    };
    // The first is asked to learn the VPC.
    assert_eq!(Vec::from_iter((0..20).filter(listed)), [0, 3, 4, 5, 6]);
}

#[test]
fn a_plan_of_file_systems_that_all_need_a_change_costs_pages_too() {
    let sandbox = Sandbox::start(&efs_world(20, 2).to_string()).configured(FAST);
    assert_eq!(verdicts(&sandbox.json(&["plan"]).json()), ["planned"; 20]);
    assert_eq!(count(&sandbox.calls(), MOUNT_TARGETS), 1);
}

#[test]
fn a_sweep_lists_the_mount_targets_of_a_file_system_before_it_writes_to_one() {
    let mut world = right_efs_world(20, 2);
    for n in [2, 17] {
        *mount_target(&mut world, n, 0) = json!({"groups": ["sg-default"]});
    }
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(&["apply", "--yes"]).exits(0);
    let requests = sandbox.requests();
    for n in [2, 17] {
        let is_write = |request: &String| {
            request.contains(":Modify") && request.contains(&format!("/fsmt-{n}x0/"))
        };
        let before = &requests[..requests.iter().position(is_write).unwrap()];
        let id = format!("fs-{n}");
        assert!(
            before
                .iter()
                .any(|request| lists_mount_targets(request, &id)),
            "{requests:#?}"
        );
    }
}

fn with_sweep_queue(world: &Value) -> Sandbox {
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let url = sandbox.queue_url("mountlink-sweeps");
    sandbox.with("MOUNTLINK_SWEEP_QUEUE_URL", &url)
}

#[test]
fn sweep_tasks_go_to_the_sweep_queue_if_there_is_one() {
    let world = efs_world(1, 1);
    for (sandbox, queue) in [
        (Sandbox::start(&world.to_string()), "mountlink"),
        (with_sweep_queue(&world), "mountlink-sweeps"),
    ] {
        Lambda::start(&sandbox).deliver(&[schedule()]);
        let urls = BTreeSet::from_iter(sandbox.sent().into_iter().map(|(url, _)| url));
        assert_eq!(urls, [sandbox.queue_url(queue)].into());
    }
}

#[test]
fn an_unfinished_message_comes_back_through_the_queue_that_it_came_from() {
    let mut world = efs_world(1, 1);
    world["faults"] = always("elasticfilesystem:DescribeFileSystems", "hang");
    let sandbox = with_sweep_queue(&world);
    let mut lambda = Lambda::start(&sandbox);
    lambda.timeout = Duration::from_secs(3);
    for queue in ["mountlink", "mountlink-sweeps"] {
        let message = json!({
            "eventSource": "aws:sqs", "eventSourceARN": format!("arn:aws:sqs:us-east-1:111122223333:{queue}"),
            "messageId": "0", "receiptHandle": "handle", "body": released_tasks()[2].to_string(),
        });
        let reply = lambda.invoke(json!({"Records": [message]})).unwrap();
        assert_eq!(reply["batchItemFailures"][0]["itemIdentifier"], "0");
        let mut requests = sandbox.queue().into_iter();
        let requeued = requests.find(|request| request["ReceiptHandle"] == "handle");
        assert_eq!(requeued.unwrap()["QueueUrl"], sandbox.queue_url(queue));
    }
}

/// A task of each step, as version 0.1.0 writes it. Each covers `fs-0`.
fn released_tasks() -> [Value; 3] {
    [
        json!({"step": "list", "source": "efs", "token": null, "hop": 1}),
        json!({"step": "page", "source": "efs", "token": "fs-0"}),
        json!({"step": "resource", "kind": "efs", "id": "fs-0"}),
    ]
    .map(|task| json!({"mountlink_sweep": task}))
}

#[test]
fn apply_and_replay_take_a_dead_lettered_sweep_task() {
    for task in released_tasks() {
        let received = json!({"Messages": [{"MessageId": "1", "ReceiptHandle": "handle", "Body": task.to_string()}]});
        for input in [task, received] {
            for command in [&["apply", "--yes", "--event", "-"][..], &["replay", "-"]] {
                let arguments = [command, &["--output", "json"]].concat();
                let ran = run_on(&efs_world(1, 1), &arguments, &input.to_string()).exits(0);
                assert_eq!(verdicts(&ran.json()), ["changed"], "{command:?} {input}");
            }
        }
    }
}

#[test]
fn a_task_that_finds_nothing_says_so() {
    let task = released_tasks()[0].to_string();
    let ran = run_on(&efs_world(0, 0), &["plan", "--event", "-"], &task).exits(0);
    assert_ne!(ran.stdout + &ran.stderr, "");
}

#[test]
fn the_function_runs_the_tasks_that_an_earlier_version_left_in_its_queue() {
    for task in released_tasks() {
        let sandbox = Sandbox::start(&efs_world(1, 1).to_string()).configured(FAST);
        let mut lambda = Lambda::start(&sandbox);
        assert!(lambda.deliver(&[&task]).is_empty());
        lambda.drain(&sandbox);
        assert_eq!(verdicts(&lambda.process.log()), ["changed"], "{task}");
    }
}

/// More mount targets than a sweep of three seconds can even look at, one at a time.
fn slow_tenancy() -> Sandbox {
    Sandbox::start(&oke_world_of(24).to_string()).configured("sweep_calls_per_second: 25")
}

/// More clusters than a sweep of two seconds can even look at, one at a time.
fn slow_project() -> Service {
    let cluster = |n| {
        let name = format!("projects/demo/locations/us-central1-a/clusters/prod-{n:02}");
        (name, json!({"workload_pool": "demo.svc.id.goog"}))
    };
    let world = json!({"gcp": {"clusters": (0..32).map(cluster).collect::<Value>()}});
    let config = "sweep_calls_per_second: 20\nclusters: [{name: 'prod-*', gcs_fuse: true}]";
    Service::on(Sandbox::start(&world.to_string()).configured(config), "2")
}

/// Sweeps until nothing is left, at most so often, and returns how much was left after each sweep.
fn sweep_until_done(limit: usize, mut sweep: impl FnMut() -> usize) -> Vec<usize> {
    let mut left = Vec::new();
    while left.len() < limit && left.last() != Some(&0) {
        left.push(sweep());
    }
    left
}

#[test]
fn short_sweeps_on_oci_reach_every_mount_target_in_the_end() {
    let sandbox = slow_tenancy();
    let function = Function::start(&sandbox);
    let left = sweep_until_done(16, || {
        function.call("", 3);
        let world = sandbox.world();
        let all = world["oci"]["mount_targets"].as_object().unwrap().values();
        all.filter(|found| found["groups"] == json!([])).count()
    });
    assert_eq!(left.last(), Some(&0), "{left:?}");
}

#[test]
fn short_sweeps_on_gke_reach_every_cluster_in_the_end() {
    let service = slow_project();
    let left = sweep_until_done(25, || {
        service.post("/sweep", &Value::Null);
        service.sandbox.advance(3600);
        let world = service.sandbox.world();
        let all = world["gcp"]["clusters"].as_object().unwrap().values();
        all.filter(|found| found["addons"] == json!({})).count()
    });
    assert_eq!(left.last(), Some(&0), "{left:?}");
}

#[track_caller]
fn assert_unfinished_without_findings(log: &[Value]) {
    let digest = log.iter().find(|line| line["sweep"].is_object()).unwrap();
    assert!(digest["sweep"]["unfinished"].as_u64() > Some(0), "{digest}");
    assert_eq!(digest["sweep"]["findings"], 0, "{digest}");
    assert!(log.iter().all(|line| line["notify"] != true), "{log:?}");
}

#[test]
fn a_sweep_on_oci_that_runs_out_of_time_says_so_and_notifies_nobody() {
    let sandbox = slow_tenancy();
    let mut function = Function::start(&sandbox);
    assert_eq!(function.call("", 2), 200);
    assert_unfinished_without_findings(&function.process.log());
}

#[test]
fn a_sweep_on_gke_that_runs_out_of_time_says_so_and_notifies_nobody() {
    let mut service = slow_project();
    assert_eq!(service.post("/sweep", &Value::Null), 503);
    assert_unfinished_without_findings(&service.process.log());
}
