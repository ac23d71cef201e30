//! Whose group AWS storage gets when only its creator names a cluster, and whose schedule starts a sweep.

use std::time::Duration;

use serde_json::{Value, json};

use crate::support::events::{event, schedule};
use crate::support::lambda::Lambda;
use crate::support::sandbox::{efs_world, writes};
use crate::support::worlds::{always, lustre_world};
use crate::support::{Files, Ran, Sandbox, mountlink, verdicts};

const ROLE: &str = "arn:aws:iam::111122223333:role/fsx-csi";

/// A world in which a CSI driver made `fs-0` and `fs-1`, with no tag that names a cluster, and prod has the role.
fn driver_world() -> Value {
    let mut world = lustre_world();
    for n in 0..2 {
        world["aws"]["file_systems"][format!("fs-{n}")] = json!({
            "kind": "fsx_lustre", "tags": {"CSIVolumeName": "pvc-1"},
            "endpoints": {format!("eni-{n}"): {"groups": ["sg-default"]}},
        });
    }
    world["aws"]["clusters"] = json!({"prod": {"pod_identity_roles": [ROLE]}});
    world
}

fn among_sixty_clusters(mut world: Value) -> Value {
    for n in 1..60 {
        let role = format!("arn:aws:iam::111122223333:role/team-{n}");
        world["aws"]["clusters"][format!("team-{n:02}")] = json!({"pod_identity_roles": [role]});
    }
    world
}

/// The creation of a file system by a session of the role.
fn created(file_system: &str, session: &str) -> Value {
    let mut created = event(file_system);
    created["detail"] = json!({
        "eventID": file_system, "eventTime": "2026-06-01T12:00:00Z",
        "eventSource": "fsx.amazonaws.com", "eventName": "CreateFileSystem",
        "userIdentity": {
            "arn": format!("arn:aws:sts::111122223333:assumed-role/fsx-csi/{session}"),
            "sessionContext": {"sessionIssuer": {"arn": ROLE}},
        },
        "responseElements": {"fileSystem": {"fileSystemId": file_system}},
    });
    created
}

fn created_by_pod(file_system: &str, cluster: &str) -> Value {
    let session = format!("eks-{cluster}-fsx-csi-co-00000000-0000-4000-a000-000000000001");
    created(file_system, &session)
}

fn start(world: &Value) -> (Sandbox, Lambda) {
    let sandbox = Sandbox::start(&world.to_string());
    let lambda = Lambda::start(&sandbox);
    (sandbox, lambda)
}

fn has_prods_group(sandbox: &Sandbox, file_system: &str) -> bool {
    sandbox.endpoints(file_system)[0]["groups"] == json!(["sg-default", "sg-prod"])
}

#[test]
fn a_warm_function_notices_that_a_second_cluster_got_the_role() {
    let (sandbox, mut lambda) = start(&driver_world());
    lambda.deliver(&[created_by_pod("fs-0", "prod")]);
    assert!(has_prods_group(&sandbox, "fs-0"));
    sandbox.patch(json!({"aws": {"clusters": {"staging": {"pod_identity_roles": [ROLE]}}}}));
    lambda.deliver(&[created_by_pod("fs-1", "staging")]);
    assert!(!has_prods_group(&sandbox, "fs-1"));
}

#[test]
fn among_five_clusters_a_shared_role_names_no_owner() {
    let mut world = driver_world();
    for name in ["a", "b", "c"] {
        world["aws"]["clusters"][name] = json!({});
    }
    world["aws"]["clusters"]["staging"] = json!({"pod_identity_roles": [ROLE]});
    let (_sandbox, mut lambda) = start(&world);
    lambda.deliver(&[created_by_pod("fs-0", "prod")]);
    assert_eq!(verdicts(&lambda.process.log()), ["skipped:no_owner"]);
}

#[test]
fn among_sixty_clusters_only_those_that_fit_the_session_are_asked() {
    for (cluster, in_session) in [("prod", "prod"), ("production-europe", "production")] {
        let mut world = driver_world();
        world["aws"]["clusters"] = json!({cluster: {"pod_identity_roles": [ROLE]}});
        world["aws"]["groups"]["sg-prod"]["tags"]["mountlink:storage-for"] = cluster.into();
        let (sandbox, mut lambda) = start(&among_sixty_clusters(world));
        lambda.deliver(&[created_by_pod("fs-0", in_session)]);
        assert!(has_prods_group(&sandbox, "fs-0"));
        let requests = sandbox.requests();
        let to_others = requests
            .iter()
            .filter(|request| request.contains("/clusters/team-"));
        assert_eq!(to_others.count(), 0);
    }
}

fn assert_miss_is_remembered(created: &Value) {
    let mut world = driver_world();
    world["aws"]["clusters"]["prod"] = json!({});
    let (sandbox, mut lambda) = start(&world);
    let looks_up = |_: &usize| {
        lambda.deliver(&[created]);
        sandbox.calls().iter().any(|call| call.starts_with("eks:"))
    };
    // What is remembered may expire between two deliveries.
    let look_ups = (0..4).filter(looks_up).count();
    assert!((1..=2).contains(&look_ups), "{look_ups} look-ups");
    assert_eq!(verdicts(&lambda.process.log()), ["skipped:no_owner"; 4]);
}

#[test]
fn a_role_that_no_cluster_has_is_not_looked_up_at_every_delivery() {
    assert_miss_is_remembered(&created_by_pod("fs-0", "prod"));
}

#[test]
fn an_issuer_that_no_cluster_has_is_not_looked_up_at_every_delivery() {
    let mut created = created("fs-0", "1780315200");
    let provider =
        "arn:aws:iam::111122223333:oidc-provider/oidc.eks.us-east-1.amazonaws.com/id/GONE";
    created["detail"]["userIdentity"]["sessionContext"]["webIdFederationData"] =
        json!({"federatedProvider": provider});
    assert_miss_is_remembered(&created);
}

#[test]
fn the_target_role_of_an_association_names_its_cluster() {
    let (mut world, first) = (driver_world(), "arn:aws:iam::111122223333:role/first");
    world["aws"]["clusters"]["prod"] =
        json!({"pod_identity_roles": [first], "pod_identity_targets": {first: ROLE}});
    let (sandbox, mut lambda) = start(&world);
    lambda.deliver(&[created_by_pod("fs-0", "prod")]);
    assert!(has_prods_group(&sandbox, "fs-0"));
}

fn assert_tagged_owner_is_served(fail: &str) {
    let mut world = driver_world();
    world["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:cluster"] = "prod".into();
    world["faults"] = always("eks:ListClusters", fail);
    let (sandbox, mut lambda) = start(&world);
    lambda.timeout = Duration::from_secs(20);
    lambda.deliver(&[created_by_pod("fs-0", "prod")]);
    assert!(
        has_prods_group(&sandbox, "fs-0"),
        "{}",
        lambda.process.whole_log()
    );
}

#[test]
fn an_owner_tag_is_served_when_the_look_up_of_the_caller_is_denied() {
    assert_tagged_owner_is_served("deny");
}

#[test]
fn an_owner_tag_is_served_when_the_look_up_of_the_caller_hangs() {
    assert_tagged_owner_is_served("hang");
}

/// Delivers the creation of `fs-0` by one of prod's nodes, and then lets the node go and the creation end.
fn outlive_the_node() -> (Sandbox, Lambda) {
    let mut world = driver_world();
    world["aws"]["file_systems"]["fs-0"]["ready_after"] = 600.into();
    world["aws"]["nodes"]["i-01"] =
        json!({"tags": {"aws:eks:cluster-name": "prod"}, "interface": {"groups": ["sg-default"]}});
    let (sandbox, mut lambda) = start(&world);
    for _ in 0..2 {
        assert_eq!(lambda.deliver(&[created("fs-0", "i-01")]), [0]);
    }
    sandbox.patch(json!({"aws": {"nodes": null}}));
    sandbox.advance(600);
    (sandbox, lambda)
}

#[test]
fn a_warm_function_keeps_a_caller_whose_node_has_gone() {
    let (sandbox, mut lambda) = outlive_the_node();
    assert!(lambda.deliver(&[created("fs-0", "i-01")]).is_empty());
    assert!(has_prods_group(&sandbox, "fs-0"));
}

#[test]
fn a_new_function_learns_from_the_queue_of_a_caller_whose_node_has_gone() {
    let (sandbox, _first) = outlive_the_node();
    let (urls, bodies): (Vec<_>, Vec<_>) = sandbox.sent().into_iter().unzip();
    assert_eq!(urls, [sandbox.queue_url("mountlink")]);
    assert!(Lambda::start(&sandbox).deliver(&bodies).is_empty());
    assert!(has_prods_group(&sandbox, "fs-0"));
}

#[test]
fn release_reaches_a_failed_file_system_that_holds_the_group() {
    for target in [&["fs-0"][..], &[]] {
        let sandbox = Sandbox::start(&lustre_world().to_string());
        sandbox.run(&["apply", "--yes", "fs-0"]).exits(0);
        sandbox.patch(json!({"aws": {"file_systems": {"fs-0": {"state": "FAILED"}}}}));
        let ran = sandbox.json(&[&["release", "--yes", "--cluster", "prod"], target].concat());
        assert_eq!(verdicts(&ran.json()), ["changed"]);
        assert_eq!(
            sandbox.endpoints("fs-0")[0]["groups"],
            json!(["sg-default"])
        );
    }
}

fn schedule_of(rule: &str) -> Value {
    let mut scheduled = schedule();
    (scheduled["account"], scheduled["region"]) = ("111122223333".into(), "us-east-1".into());
    scheduled["resources"] = json!([format!("arn:aws:events:us-east-1:111122223333:rule/{rule}")]);
    scheduled
}

#[track_caller]
fn assert_only_one_starts_a_sweep(sandbox: &Sandbox, ours: Value, others: &[Value]) {
    let mut lambda = Lambda::start(sandbox);
    for other in others {
        assert!(lambda.deliver(&[other]).is_empty());
        assert_eq!(
            verdicts(&lambda.process.log()),
            ["skipped:irrelevant_event"],
            "{other}"
        );
        assert_eq!(sandbox.calls(), [""; 0]);
    }
    lambda.deliver(&[ours]);
    assert!(!sandbox.sent().is_empty());
}

#[test]
fn a_schedule_of_another_account_region_or_rule_starts_no_sweep() {
    let ours = schedule_of("mountlink-sweep");
    let (mut account, mut region) = (ours.clone(), ours.clone());
    (account["account"], region["region"]) = ("444455556666".into(), "eu-west-1".into());
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    assert_only_one_starts_a_sweep(&sandbox, ours, &[account, region, schedule_of("backup")]);
}

#[test]
fn a_function_that_knows_its_rule_sweeps_for_no_other() {
    let sandbox =
        Sandbox::start(&efs_world(1, 1).to_string()).with("MOUNTLINK_SWEEP_RULE", "hourly");
    assert_only_one_starts_a_sweep(
        &sandbox,
        schedule_of("hourly"),
        &[schedule_of("other-sweep")],
    );
}

#[test]
fn replay_knows_the_sweep_rule_too() {
    let files = Files::new();
    let world = files.add("world.yaml", efs_world(1, 1).to_string());
    let mut command = mountlink(&["replay", "-", "--world", &world, "--output", "json"]);
    command.env("MOUNTLINK_SWEEP_RULE", "hourly");
    let ran = Ran::of(&mut command, schedule_of("hourly").to_string().as_bytes());
    assert_eq!(verdicts(&ran.json()), ["changed"]);
}

#[test]
fn a_schedule_among_the_events_does_not_resume_the_whole_account() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    let arguments = [
        "apply", "--resume", "--yes", "--output", "json", "--event", "-",
    ];
    let ran = sandbox.run_with(&arguments, &schedule_of("mountlink-sweep").to_string());
    assert_eq!(verdicts(&ran.json()), ["skipped:irrelevant_event"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}
