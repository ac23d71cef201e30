//! OCI's own traps: clusters that share or change a name, storage without an owner, exports, schedules and regions.

use serde_json::{Value, json};

use crate::fn_function::{FSS, MOUNT_TARGET, oke_world};
use crate::support::events::oci;
use crate::support::function::Function;
use crate::support::sandbox::writes;
use crate::support::worlds::{FAST, always};
use crate::support::{Files, Sandbox, verdicts, warnings};

const CLUSTER: &str = "ocid1.cluster.oc1.iad.aaaaaaaafirstcluster";
const SUBNET: &str = "ocid1.subnet.oc1.iad.fss";

fn groups(sandbox: &Sandbox) -> Value {
    sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET]["groups"].take()
}

fn attached(world: &Value) -> Sandbox {
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    sandbox.run(&["apply", "--yes", "--cloud", "oci"]).exits(0);
    assert_eq!(groups(&sandbox), json!([FSS]));
    sandbox.calls();
    sandbox
}

#[test]
fn an_owner_tag_that_names_no_cluster_does_not_fall_to_the_sole_cluster() {
    let mut world = oke_world();
    world["oci"]["mount_targets"][MOUNT_TARGET] =
        json!({"name": "home", "subnet": SUBNET, "tags": {"mountlink:cluster": "deleted"}});
    let sandbox = Sandbox::start(&world.to_string()).configured("infer_owner_from: [sole_cluster]");
    let outcomes = sandbox.json(&["apply", "--yes", MOUNT_TARGET]).json();
    assert_eq!(verdicts(&outcomes), ["skipped:no_owner"]);
    assert_eq!(warnings(&outcomes[0]), ["bad_owner_tag"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

fn renamed() -> Sandbox {
    let sandbox = attached(&oke_world());
    sandbox.patch(json!({"oci": {"clusters": {CLUSTER: {"name": "renamed"}}}}));
    sandbox
}

#[track_caller]
fn assert_released_by_new_name(sandbox: &Sandbox) {
    let arguments = ["release", "--yes", "--cloud", "oci", "--cluster", "renamed"];
    sandbox.run(&arguments).exits(0);
    assert_eq!(groups(sandbox), json!([]));
}

#[test]
fn a_renamed_cluster_is_released_by_its_new_name() {
    assert_released_by_new_name(&renamed());
}

#[test]
fn a_renamed_cluster_is_released_by_its_new_name_after_another_apply() {
    let sandbox = renamed();
    sandbox.run(&["apply", "--yes", MOUNT_TARGET]).exits(0);
    assert_released_by_new_name(&sandbox);
}

/// A second cluster called oke, with its own subnet, group and mount target in the same VCN.
fn with_namesake() -> Value {
    let (mut world, subnet) = (oke_world(), "ocid1.subnet.oc1.iad.second");
    let tenancy = &mut world["oci"];
    tenancy["clusters"]["ocid1.cluster.oc1.iad.aaaaaaaasecondcluster"] =
        json!({"name": "oke", "tags": {"state_id": "uvwxyz"}});
    tenancy["subnets"][subnet] = json!({"name": "fss-uvwxyz"});
    tenancy["groups"]["ocid1.networksecuritygroup.oc1.iad.aaaaaaaasecondgroup"] =
        json!({"name": "fss-uvwxyz"});
    tenancy["mount_targets"]["ocid1.mounttarget.oc1.iad.second"] =
        json!({"name": "csi-fss-2", "subnet": subnet});
    world
}

#[test]
fn a_selector_by_the_clusters_name_is_refused_when_two_clusters_have_that_name() {
    let mut world = with_namesake();
    world["oci"]["groups"][FSS]["name"] = "oke-nfs".into();
    let config = "clusters: [{name: oke, storage_groups: [{name: '{cluster}-nfs'}]}]";
    let sandbox = Sandbox::start(&world.to_string()).configured(config);
    let ran = sandbox.json(&["apply", "--yes", MOUNT_TARGET]);
    assert_eq!(verdicts(&ran.json()), ["refused:ambiguous_owner"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
}

#[test]
fn an_error_in_the_check_for_namesakes_stops_a_release() {
    let mut world = attached(&with_namesake()).world();
    for call in ["oci:ListMountTargets", "oci:GetMountTarget"] {
        world["script"] = json!([{"before_call": call, "fail": "deny"}]);
        let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
        let ran = sandbox.run(&["release", "--yes", "--cloud", "oci", "--cluster", "oke"]);
        assert_eq!(writes(&sandbox.calls()), [""; 0], "{call}");
        assert_ne!(ran.code, 0);
    }
}

#[test]
fn a_release_reports_a_failed_mount_target_that_holds_the_group() {
    let sandbox = attached(&oke_world());
    sandbox.patch(json!({"oci": {"mount_targets": {MOUNT_TARGET: {"state": "FAILED"}}}}));
    for target in [&[MOUNT_TARGET][..], &["--cloud", "oci"]] {
        let ran = sandbox.json(&[&["release", "--yes", "--cluster", "oke"], target].concat());
        let outcomes = ran.exits(1).json();
        assert_eq!(outcomes[0]["resource"], MOUNT_TARGET);
        assert_ne!(outcomes[0]["status"], "skipped");
    }
}

#[test]
fn a_region_without_lustre_is_no_finding() {
    let mut world = oke_world();
    world["faults"] = always("oci:ListLustreFileSystems", "not_in_region");
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let mut found = verdicts(&sandbox.json(&["plan", "--cloud", "oci"]).exits(0).json());
    found.sort();
    assert_eq!(found, ["planned", "skipped:not_in_region"]);
    sandbox.run(&["doctor", "--cloud", "oci"]).exits(0);
    sandbox.run(&["import", "--cloud", "oci"]).exits(0);

    let mut function = Function::start(&sandbox);
    assert_eq!(function.call("", 60), 200);
    assert_eq!(
        function.process.log().pop().unwrap()["sweep"]["findings"],
        0
    );
}

#[test]
fn closed_ports_are_still_reported_once_the_group_is_attached() {
    let mut world = oke_world();
    world["oci"]["groups"][FSS]["ingress"] = json!([]);
    let outcomes = attached(&world).json(&["plan", MOUNT_TARGET]).json();
    assert_eq!(verdicts(&outcomes), ["unchanged"]);
    assert!(
        warnings(&outcomes[0]).contains(&"ports_closed"),
        "{outcomes:?}"
    );
}

#[test]
fn storage_that_a_driver_made_and_nobody_owns_is_a_finding() {
    let (mut world, lustre) = (oke_world(), "ocid1.lustrefilesystem.oc1.iad.csi");
    world["oci"]["subnets"][SUBNET]["name"] = "storage".into();
    world["oci"]["lustre"][lustre] = json!({"name": "csi-lustre-1", "subnet": SUBNET});
    let sandbox = Sandbox::start(&world.to_string()).configured(FAST);
    let mut function = Function::start(&sandbox);
    let mut lustre_created = oci("", lustre);
    lustre_created["eventType"] =
        "com.oraclecloud.lustrefilestorage.createlustrefilesystem.end".into();
    for created in [oci("createmounttarget", MOUNT_TARGET), lustre_created] {
        assert_eq!(function.call(&created.to_string(), 60), 200);
        let outcome = function.process.log().remove(0);
        assert_eq!(warnings(&outcome), ["driver_without_owner"]);
        assert_eq!(outcome["notify"], true);
        let advice = outcome["warnings"][0]["message"].as_str().unwrap();
        assert!(
            advice.contains("oci.oraclecloud.com/initial-freeform-tags-override"),
            "{advice}"
        );
    }
    // This process has not told of them.
    let mut function = Function::start(&sandbox);
    function.call("", 60);
    let digest = function.process.log().pop().unwrap();
    assert_eq!(
        (&digest["sweep"]["findings"], &digest["notify"]),
        (&json!(2), &json!(true))
    );
}

/// A world whose mount target names no cluster, with this many file systems that are tagged for oke.
fn with_file_systems(count: usize) -> Value {
    let mut world = oke_world();
    world["oci"]["mount_targets"][MOUNT_TARGET]["name"] = "shared".into();
    for n in 0..count {
        world["oci"]["file_systems"][format!("ocid1.filesystem.oc1.iad.data{n}")] =
            json!({"name": "data", "tags": {"mountlink:cluster": "oke"}});
    }
    world
}

fn exports(count: usize) -> Value {
    let export = |n| {
        let file_system = format!("ocid1.filesystem.oc1.iad.data{n}");
        let export =
            json!({"name": "data", "file_system": file_system, "mount_target": MOUNT_TARGET});
        (format!("ocid1.export.oc1.iad.data{n}"), export)
    };
    (0..count).map(export).collect()
}

#[test]
fn a_fresh_event_waits_for_its_export() {
    let mut world = with_file_systems(1);
    world["script"] = json!([{"after_call": "oci:GetExport", "delay": 1, "patch": {"oci": {"exports": exports(1)}}}]);
    let sandbox = Sandbox::start(&world.to_string()).configured("infer_owner_from: [exports]");
    let mut created = oci("createexport", "ocid1.export.oc1.iad.data0");
    created["eventTime"] = json!(jiff::Timestamp::now());
    assert_eq!(
        Function::start(&sandbox).call(&created.to_string(), 60),
        200
    );
    assert_eq!(groups(&sandbox), json!([FSS]));
}

#[test]
fn a_no_op_does_not_cost_a_call_for_each_export() {
    let mut world = with_file_systems(30);
    world["oci"]["exports"] = exports(30);
    let sandbox = Sandbox::start(&world.to_string()).configured("infer_owner_from: [exports]");
    let apply = || verdicts(&sandbox.json(&["apply", "--yes", MOUNT_TARGET]).json());
    assert_eq!(apply(), ["changed"]);
    sandbox.calls();
    assert_eq!(apply(), ["unchanged"]);
    let calls = sandbox.calls().len();
    assert!(calls < 15, "{calls} calls");
}

#[test]
fn an_empty_object_or_null_starts_a_sweep() {
    let sandbox = Sandbox::start(&oke_world().to_string()).configured(FAST);
    let mut function = Function::start(&sandbox);
    for body in ["{}", "null", " { }\n"] {
        assert_eq!(function.call(body, 60), 200, "{body}");
        assert!(function.process.log().pop().unwrap()["sweep"].is_object());
    }
    assert_eq!(groups(&sandbox), json!([FSS]));
}

/// The region of an outcome, when the profile has this region.
fn region_with(sandbox: Sandbox, in_profile: &str) -> Value {
    let files = Files::new();
    let profile = std::fs::read_to_string(&sandbox.variables["OCI_CONFIG_FILE"]).unwrap();
    let path = files.add("config", profile.replace("us-ashburn-1", in_profile));
    let ran = sandbox
        .with("OCI_CLI_CONFIG_FILE", &path)
        .json(&["plan", MOUNT_TARGET]);
    ran.exits(0).json()[0]["region"].take()
}

#[test]
fn a_profile_may_give_its_region_by_three_letters() {
    let sandbox = Sandbox::start(&oke_world().to_string());
    assert_eq!(region_with(sandbox, "iad"), "us-ashburn-1");
}

#[test]
fn the_region_variable_of_oracles_command_line_outranks_the_profile() {
    for region in ["us-ashburn-1", "iad"] {
        let sandbox = Sandbox::start(&oke_world().to_string()).with("OCI_CLI_REGION", region);
        assert_eq!(region_with(sandbox, "eu-frankfurt-1"), "us-ashburn-1");
    }
}
