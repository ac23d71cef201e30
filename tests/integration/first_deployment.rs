//! What a first deployment on AWS or Google Cloud meets: missing services, large accounts, ports and busy clusters.

use std::io::{Read, Write};
use std::net::TcpStream;

use serde_json::{Value, json};

use crate::support::cloud_run::{CLUSTER, Service};
use crate::support::events::{event, schedule};
use crate::support::lambda::Lambda;
use crate::support::sandbox::{efs_world, writes};
use crate::support::worlds::{FAST, always, fsx_world, lustre_world, right_efs_world, run_on};
use crate::support::{Files, Ran, Sandbox, metric, mountlink, program, verdicts, warnings};

fn without_file_cache() -> Sandbox {
    let mut world = right_efs_world(1, 1);
    world["faults"] = always("fsx:DescribeFileCaches", "not_in_region");
    Sandbox::start(&world.to_string()).configured(FAST)
}

#[test]
fn a_sweep_skips_file_cache_in_a_region_that_lacks_it() {
    let mut found = verdicts(&without_file_cache().json(&["plan"]).exits(0).json());
    found.sort();
    assert_eq!(found, ["skipped:not_in_region", "unchanged"]);
}

#[test]
fn a_service_that_has_no_host_is_skipped_and_one_that_cannot_be_reached_fails() {
    let plan = |endpoint: &str| {
        let sandbox = Sandbox::start(&right_efs_world(1, 1).to_string()).configured(FAST);
        verdicts(
            &sandbox
                .with("AWS_ENDPOINT_URL_S3FILES", endpoint)
                .json(&["plan"])
                .json(),
        )
    };
    // No label of a name may be this long, so the resolver fails without asking anybody.
    let no_host = format!("http://{}.invalid", "a".repeat(64));
    assert_eq!(plan(&no_host), ["unchanged", "skipped:not_in_region"]);
    assert_eq!(
        plan("http://127.0.0.1:1"),
        ["unchanged", "failed:cloud_error"]
    );
}

#[test]
fn a_service_that_has_no_host_does_not_hide_that_an_id_is_unknown() {
    let no_host = format!("http://{}.invalid", "a".repeat(64));
    Sandbox::start(&right_efs_world(1, 1).to_string())
        .with("AWS_ENDPOINT_URL_S3FILES", &no_host)
        .run(&["plan", "fs-9"])
        .says(&["fs-9 does not exist"]);
}

#[test]
fn a_region_without_file_cache_raises_no_alarm() {
    let sandbox = without_file_cache();
    let mut lambda = Lambda::start(&sandbox);
    assert!(lambda.deliver(&[schedule()]).is_empty());
    lambda.drain(&sandbox);
    let log = lambda.process.log();
    assert_eq!(metric(&log, "SweepFindings"), 0);
    assert!(verdicts(&log).contains(&"skipped:not_in_region".to_owned()));
}

#[test]
fn doctor_passes_in_a_region_without_file_cache() {
    without_file_cache().run(&["doctor"]).exits(0);
}

#[test]
fn import_passes_in_a_region_without_file_cache() {
    without_file_cache()
        .run(&["import"])
        .exits(0)
        .says(&["fs-0"]);
}

#[test]
fn a_configuration_with_no_content_is_an_error() {
    let files = Files::new();
    let plan = || mountlink(&["plan", "--world", "events/efs-late-tag/world.yaml"]);
    for text in ["#", "---", "clusters:"] {
        Ran::of(plan().env("MOUNTLINK_CONFIG", text), b"").exits(2);
        Ran::of(
            plan().args(["--config", &files.add("config.yaml", text)]),
            b"",
        )
        .exits(2);
        let mut function = program(env!("CARGO_BIN_EXE_mountlink-lambda"));
        Ran::of(function.env("MOUNTLINK_CONFIG", text), b"")
            .exits(2)
            .says(&["MOUNTLINK_CONFIG"]);
    }
}

#[test]
fn an_empty_configuration_variable_gives_the_defaults() {
    let sandbox = Sandbox::start(&efs_world(1, 1).to_string()).configured("");
    assert_eq!(
        verdicts(&sandbox.json(&["plan"]).exits(0).json()),
        ["planned"]
    );
}

#[test]
fn explain_sees_the_nodes_of_auto_mode() {
    let mut world = right_efs_world(1, 1);
    for managed in [false, true] {
        world["aws"]["nodes"]["i-01"] = json!({
            "managed": managed, "tags": {"eks:eks-cluster-name": "prod"}, "interface": {"groups": ["sg-default"]},
        });
        run_on(&world, &["explain", "fs-0"], "")
            .exits(0)
            .says(&["reach it? yes"]);
    }
}

#[test]
fn apply_works_in_an_account_too_large_to_list_its_interfaces() {
    for mut world in [efs_world(1, 2), lustre_world()] {
        world["aws"]["large"] = true.into();
        for target in [&["fs-0"][..], &[]] {
            let arguments = [&["apply", "--yes", "--output", "json"], target].concat();
            let ran = run_on(&world, &arguments, "").exits(0);
            assert_eq!(verdicts(&ran.json()), ["changed"]);
        }
    }
}

#[test]
fn a_group_that_is_not_found_may_be_in_a_shared_vpc() {
    let mut world = efs_world(1, 1);
    world["aws"]["groups"]["sg-nfs"]["tags"] = json!({});
    let selector = "clusters: [{name: prod, storage_groups: [{name: missing}]}]";
    for (config, verdict) in [
        ("", "skipped:no_storage_group"),
        (selector, "refused:group_not_found"),
    ] {
        let ran = Sandbox::start(&world.to_string())
            .configured(config)
            .json(&["plan", "fs-0"]);
        assert_eq!(verdicts(&ran.json()), [verdict]);
        ran.says(&["shared VPC"]);
    }
}

#[test]
fn a_file_system_that_is_about_to_grow_gets_its_group_and_is_waited_for() {
    let action = |status| json!({"AdministrativeActions": [{"AdministrativeActionType": "FILE_SYSTEM_UPDATE", "Status": status}]});
    for status in ["PENDING", "IN_PROGRESS"] {
        let mut world = lustre_world();
        world["aws"]["file_systems"]["fs-0"]["api"] = action(status);
        let sandbox = Sandbox::start(&world.to_string());
        let apply = || sandbox.json(&["apply", "--yes", "fs-0"]).json();
        let outcomes = apply();
        assert_eq!(verdicts(&outcomes), ["waiting:not_ready"]);
        assert_eq!(outcomes[0]["changes"][0]["target"], "eni-0");
        assert_eq!(
            sandbox.endpoints("fs-0")[0]["groups"],
            json!(["sg-default", "sg-prod"])
        );
        assert_eq!(verdicts(&apply()), ["waiting:not_ready"]);
        sandbox.patch(
            json!({"aws": {"file_systems": {"fs-0": {"api": action("UPDATED_OPTIMIZING")}}}}),
        );
        assert_eq!(verdicts(&apply()), ["unchanged"]);
    }
}

fn attached_with_closed_ports() -> Value {
    let mut world = right_efs_world(1, 1);
    world["aws"]["groups"]["sg-nfs"]["ingress"] = json!([]);
    world
}

#[test]
fn plan_shows_closed_ports_once_the_group_is_attached() {
    for target in [&["fs-0"][..], &[]] {
        let arguments = [&["plan", "--output", "json"], target].concat();
        let outcomes = run_on(&attached_with_closed_ports(), &arguments, "").json();
        assert_eq!(verdicts(&outcomes), ["unchanged"]);
        assert_eq!(warnings(&outcomes[0]), ["ports_closed"]);
    }
}

#[test]
fn the_alarm_for_closed_ports_lasts_once_the_group_is_attached() {
    let sandbox = Sandbox::start(&attached_with_closed_ports().to_string());
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[event("fs-0")]);
    let log = lambda.process.log();
    assert_eq!(verdicts(&log), ["unchanged"]);
    assert_eq!(metric(&log, "PortsClosed"), 1);
}

fn warns_of_closed_ports(id: &str, kind: &str, ports: &[&str]) -> bool {
    let arguments = ["apply", "--yes", "--output", "json", id];
    let outcomes = run_on(&fsx_world(id, kind, ports), &arguments, "").json();
    assert_eq!(verdicts(&outcomes), ["changed"]);
    warnings(&outcomes[0]).contains(&"ports_closed")
}

#[test]
fn the_port_of_nfs_4_is_enough_for_ontap_and_openzfs() {
    for kind in ["fsx_ontap", "fsx_openzfs"] {
        assert!(!warns_of_closed_ports("fs-0", kind, &["2049"]), "{kind}");
        assert!(warns_of_closed_ports("fs-0", kind, &["111"]), "{kind}");
    }
}

#[test]
fn file_cache_needs_the_same_ports_as_lustre() {
    assert!(warns_of_closed_ports(
        "fc-0",
        "fsx_file_cache",
        &["988", "1021-1023"]
    ));
    assert!(!warns_of_closed_ports(
        "fc-0",
        "fsx_file_cache",
        &["988", "1018-1023"]
    ));
}

/// The log of an event for an EFS file system that the CSI driver tagged, and that names no cluster.
fn log_of_ownerless_efs() -> Vec<Value> {
    let mut world = efs_world(1, 1);
    world["aws"]["file_systems"]["fs-0"]["tags"] = json!({"efs.csi.aws.com/cluster": "true"});
    let sandbox = Sandbox::start(&world.to_string());
    let mut lambda = Lambda::start(&sandbox);
    lambda.deliver(&[event("fs-0")]);
    let log = lambda.process.log();
    assert_eq!(warnings(&log[0]), ["driver_without_owner"]);
    log
}

#[test]
fn storage_that_a_driver_made_and_nobody_owns_has_a_metric() {
    assert_eq!(metric(&log_of_ownerless_efs(), "DriverWithoutOwner"), 1);
}

#[test]
fn the_advice_for_efs_names_no_parameter_that_its_driver_lacks() {
    let warning = log_of_ownerless_efs()[0]["warnings"][0].to_string();
    assert!(!warning.contains("extraTags"), "{warning}");
}

#[test]
fn a_gke_cluster_is_busy_until_another_partys_operation_is_two_minutes_old() {
    let world = json!({"gcp": {"clusters": {CLUSTER: {"busy_until": 100}}}});
    let sandbox =
        Sandbox::start(&world.to_string()).configured("clusters: [{name: prod, gcs_fuse: true}]");
    let apply = || verdicts(&sandbox.json(&["apply", "--yes", CLUSTER]).json());
    sandbox.advance(160);
    assert_eq!(apply(), ["waiting:busy"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    sandbox.advance(61);
    assert_eq!(apply(), ["changed"]);
    assert_eq!(
        writes(&sandbox.calls()),
        ["gke:UpdateCluster", "gke:SetLabels"]
    );
}

#[test]
fn cloud_run_answers_the_request_in_flight_before_it_stops() {
    let mut service = Service::start(&json!({}), "60");
    service
        .sandbox
        .patch(json!({"faults": {"latency_ms": 300}}));
    let mut connection = TcpStream::connect(&service.address).unwrap();
    let request =
        "POST /sweep HTTP/1.1\r\nhost: localhost\r\ncontent-length: 0\r\nconnection: close\r\n\r\n";
    connection.write_all(request.as_bytes()).unwrap();
    service.process.wait_for(|_| service.sandbox.calls().pop());
    service.process.signal("TERM");
    assert_eq!(service.process.exit_code(), Some(0));
    let mut reply = String::new();
    connection.read_to_string(&mut reply).unwrap();
    assert!(reply.starts_with("HTTP/1.1 200"), "{reply}");
    assert_eq!(
        service.cluster()["addons"]["gcsFuseCsiDriverConfig"]["enabled"],
        true
    );
}
