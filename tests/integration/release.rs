//! `release` and `apply --resume`, on both clouds.

use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, RIVAL, oke_world};
use crate::support::events::{event, oci};
use crate::support::sandbox::{efs_world, writes};
use crate::support::{Sandbox, verdicts};

const FAST: &str = "sweep_calls_per_second: 10000";

/// fs-0 is attached for prod and for dev. Each has a group of its own, and they share sg-both.
fn shared() -> Sandbox {
    let mut world = efs_world(1, 2);
    world["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:cluster"] = "prod dev".into();
    world["aws"]["groups"]["sg-dev"] =
        json!({"name": "dev-nfs", "tags": {"mountlink:storage-for": "dev"}});
    world["aws"]["groups"]["sg-both"] =
        json!({"name": "shared", "tags": {"mountlink:storage-for": "dev prod"}});
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(&["apply", "--yes"]).exits(0);
    assert_eq!(
        groups(&sandbox),
        json!(["sg-both", "sg-default", "sg-dev", "sg-nfs"])
    );
    sandbox
}

/// The groups that every mount target of fs-0 has.
fn groups(sandbox: &Sandbox) -> Value {
    let endpoints = sandbox.endpoints("fs-0");
    assert!(
        endpoints
            .iter()
            .all(|endpoint| endpoint["groups"] == endpoints[0]["groups"])
    );
    endpoints[0]["groups"].clone()
}

fn replay(sandbox: &Sandbox, event: &Value) -> Vec<String> {
    sandbox.calls();
    let ran = sandbox.run_with(
        &["apply", "--yes", "--output", "json", "--event", "-"],
        &event.to_string(),
    );
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    verdicts(&ran.json())
}

#[test]
fn by_cluster_it_keeps_what_another_owner_needs_until_that_one_goes_too() {
    let sandbox = shared();
    sandbox
        .run(&["release", "--yes", "--cluster", "prod"])
        .exits(0)
        .says(&["detached prod-nfs from 2 mount targets"]);
    assert_eq!(groups(&sandbox), json!(["sg-both", "sg-default", "sg-dev"]));
    assert_eq!(
        sandbox.world()["aws"]["file_systems"]["fs-0"]["tags"]["mountlink:result:owners"],
        "dev"
    );
    assert_eq!(replay(&sandbox, &event("fs-0")), ["unchanged"]);

    sandbox
        .run(&["release", "--yes", "--cluster", "dev"])
        .exits(0);
    assert_eq!(groups(&sandbox), json!(["sg-default"]));
    assert_eq!(replay(&sandbox, &event("fs-0")), ["skipped:released"]);
    sandbox.run(&["release", "--yes", "fs-0"]).exits(0);
    assert_eq!(writes(&sandbox.calls()), [""; 0], "it is safe to repeat");

    sandbox
        .run(&["apply", "--yes", "--resume", "fs-0"])
        .exits(0);
    assert_eq!(
        groups(&sandbox),
        json!(["sg-both", "sg-default", "sg-dev", "sg-nfs"])
    );
    assert_eq!(
        sandbox.endpoints("fs-0")[0]["tags"]["mountlink:result:sg-both"],
        "held dev prod"
    );
}

#[test]
fn by_group_it_takes_only_that_group_and_a_new_mount_target_does_not_get_it() {
    let sandbox = shared();
    sandbox
        .run(&["release", "--yes", "--group", "sg-default"])
        .exits(0);
    sandbox
        .run(&["release", "--yes", "--group", "sg-both"])
        .exits(0);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-new": {"groups": ["sg-default"]}}}}}}));
    sandbox
        .run(&["apply", "--yes", "fs-0"])
        .exits(0)
        .says(&["shared was released"]);
    assert_eq!(groups(&sandbox), json!(["sg-default", "sg-dev", "sg-nfs"]));
}

#[test]
fn it_works_when_the_cluster_its_tags_and_its_configuration_are_gone() {
    let config = "clusters: [{name: prod, storage_groups: [{id: sg-nfs}], node_groups: [{name: gpu, associated_security_groups: [{id: sg-nfs}]}]}]";
    let mut world = efs_world(1, 2);
    world["aws"]["groups"]["sg-nfs"]["tags"] = json!({});
    world["aws"]["clusters"] = json!({"prod": {}});
    world["aws"]["nodes"] = json!({"i-1": {"tags": {"eks:cluster-name": "prod", "eks:nodegroup-name": "gpu"}, "interface": {"groups": ["sg-default"]}}});
    let sandbox = Sandbox::start(&world.to_string()).configured(&format!("{FAST}\n{config}"));
    sandbox
        .run(&["apply", "--yes"])
        .exits(0)
        .says(&["changed         2"]);

    sandbox.patch(json!({"aws": {"clusters": null, "file_systems": {"fs-0": {"tags": null}}}}));
    let sandbox = sandbox.configured(FAST);
    sandbox
        .run(&["release", "--yes", "--cluster", "prod"])
        .exits(0);
    assert_eq!(groups(&sandbox), json!(["sg-default"]));
    assert_eq!(
        sandbox.world()["aws"]["nodes"]["i-1"]["interface"]["groups"],
        json!(["sg-default"])
    );
}

#[test]
fn it_leaves_a_group_that_somebody_else_attached_and_never_empties_a_list() {
    let mut world = efs_world(2, 1);
    world["aws"]["file_systems"]["fs-1"]["endpoints"]["fsmt-1x0"]["groups"] =
        json!(["sg-default", "sg-nfs"]);
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(&["apply", "--yes"]).exits(0);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-0x0": {"groups": ["sg-nfs"]}}}}}}));
    sandbox.calls();
    let ran = sandbox
        .run(&["release", "--yes", "--output", "json", "--group", "sg-nfs"])
        .exits(1);
    assert_eq!(verdicts(&ran.json()), ["refused:last_group", "unchanged"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn a_contested_group_stays_off_until_resume() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string());
    sandbox.run(&["apply", "--yes", "fs-0"]).exits(0);
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-0x0": {"groups": ["sg-default"]}}}}}}));
    assert_eq!(replay(&sandbox, &event("fs-0")), ["refused:contested"]);
    sandbox
        .run(&["apply", "--yes", "--resume", "fs-0"])
        .exits(0);
    assert_eq!(groups(&sandbox), json!(["sg-default", "sg-nfs"]));
}

#[test]
fn on_oci_any_name_of_a_deleted_cluster_releases_only_our_group() {
    for scope in [
        ["--cluster", "oke"],
        ["--cluster", "abcdef"],
        ["--cluster", "ocid1.cluster.oc1.iad.aaaaaaaafirstcluster"],
        ["--group", FSS],
    ] {
        let mut world = oke_world();
        world["oci"]["mount_targets"][MOUNT_TARGET]["groups"] = json!([RIVAL]);
        let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
        let groups = || sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET]["groups"].take();
        sandbox.run(&["apply", "--yes", MOUNT_TARGET]).exits(0);
        sandbox.patch(json!({"oci": {"clusters": null}}));
        sandbox
            .run(&["release", "--yes", "--cloud", "oci", scope[0], scope[1]])
            .exits(0);
        assert_eq!(groups(), json!([RIVAL]));

        sandbox.patch(json!({"oci": {"clusters": world["oci"]["clusters"]}}));
        assert_eq!(
            replay(&sandbox, &oci("updatemounttarget", MOUNT_TARGET)),
            ["skipped:released"]
        );
        sandbox
            .run(&["apply", "--yes", "--resume", MOUNT_TARGET])
            .exits(0);
        assert_eq!(groups(), json!([FSS, RIVAL]));
    }
}

#[test]
fn on_oci_a_name_that_two_clusters_share_releases_nothing() {
    let mut world = oke_world();
    world["oci"]["clusters"]["ocid1.cluster.oc1.iad.aaaaaaaasecondcluster"] =
        json!({"name": "oke", "tags": {"state_id": "uvwxyz"}});
    world["oci"]["groups"][RIVAL]["name"] = "fss-uvwxyz".into();
    world["oci"]["mount_targets"][MOUNT_TARGET]["tags"] = json!({"state_id": "uvwxyz"});
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(&["apply", "--yes", MOUNT_TARGET]).exits(0);
    sandbox.calls();
    sandbox
        .run(&["release", "--yes", "--cloud", "oci", "--cluster", "oke"])
        .exits(2)
        .says(&["several clusters", "abcdef", "uvwxyz"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    sandbox
        .run(&["release", "--yes", "--cloud", "oci", "--cluster", "uvwxyz"])
        .exits(0);
    assert_eq!(
        sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET]["groups"],
        json!([FSS])
    );
}

#[test]
fn a_group_that_somebody_attaches_after_its_release_is_theirs() {
    let sandbox = shared();
    sandbox.run(&["release", "--yes", "fs-0"]).exits(0);
    let handed_over = json!({"groups": ["sg-default", "sg-nfs"]});
    sandbox.patch(
        json!({"aws": {"file_systems": {"fs-0": {"endpoints": {"fsmt-0x0": handed_over, "fsmt-0x1": handed_over}}}}}),
    );
    sandbox
        .run(&["release", "--yes", "fs-0"])
        .exits(0)
        .says(&["attached_again", "Nothing was released"]);
    sandbox
        .run(&["apply", "--yes", "--resume", "fs-0"])
        .exits(0);
    sandbox.run(&["release", "--yes", "fs-0"]).exits(0);
    assert_eq!(groups(&sandbox), handed_over["groups"]);
}

#[test]
fn a_release_that_is_cut_off_says_so_until_it_is_repeated() {
    let sandbox = shared();
    sandbox
        .patch(json!({"faults": {"deny": ["elasticfilesystem:ModifyMountTargetSecurityGroups"]}}));
    sandbox.run(&["release", "--yes", "fs-0"]).exits(1);
    sandbox.patch(json!({"faults": null}));
    sandbox.run(&["plan", "fs-0"]).says(&["release_unfinished"]);
    sandbox.run(&["release", "--yes", "fs-0"]).exits(0);
    assert_eq!(groups(&sandbox), json!(["sg-default"]));
}

#[test]
fn it_reaches_a_stopped_node_and_a_failed_mount_target() {
    let mut world = efs_world(1, 1);
    let held = json!({"groups": ["sg-default", "sg-nfs"], "tags": {"mountlink:result:sg-nfs": "held prod"}});
    world["aws"]["nodes"] = json!({"i-1": {"state": "stopped", "tags": {"eks:cluster-name": "prod", "eks:nodegroup-name": "gpu"}, "interface": held}});
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"] = held;
    world["aws"]["file_systems"]["fs-0"]["endpoints"]["fsmt-0x0"]["state"] = "error".into();
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    // The sandbox refuses to change a failed mount target. That has to show, since the group cannot be deleted.
    let ran = sandbox
        .run(&["release", "--yes", "--output", "json", "--group", "sg-nfs"])
        .exits(1);
    assert_eq!(verdicts(&ran.json()), ["waiting:not_ready", "changed"]);
}

#[test]
fn a_later_owner_of_a_released_group_is_told() {
    let sandbox = shared();
    sandbox.run(&["release", "--yes", "fs-0"]).exits(0);
    let tag = |key: &str| json!({"tags": {key: "green"}});
    sandbox.patch(json!({"aws": {"file_systems": {"fs-0": tag("mountlink:cluster")}, "groups": {"sg-nfs": tag("mountlink:storage-for")}}}));
    assert_eq!(replay(&sandbox, &event("fs-0")), ["refused:contested"]);
}

#[test]
fn a_summary_that_may_never_be_written_does_not_lead_to_a_fight() {
    let mut world = efs_world(1, 1);
    world["faults"] = json!({"deny": ["elasticfilesystem:TagResource"]});
    let sandbox = Sandbox::start(&world.to_string());
    sandbox
        .run(&["apply", "--yes", "fs-0"])
        .exits(1)
        .says(&["attached prod-nfs", "elasticfilesystem:TagResource"]);
    assert_eq!(
        sandbox.endpoints("fs-0")[0]["tags"]["mountlink:result:sg-nfs"],
        "held prod"
    );
}
