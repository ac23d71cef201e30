//! `replay`, and every scenario.

use crate::support::{
    Files, Ran, mountlink, run, scenario, scenario_events, scenario_file, scenario_names,
};
use serde_json::Value;

#[test]
fn every_scenario_gives_its_expected_outcomes() {
    let names = scenario_names();
    for name in &names {
        let expected: Vec<Value> =
            serde_json::from_str(&scenario_file(name, "expected.json")).unwrap();
        for outcome in expected
            .iter()
            .filter(|outcome| outcome["cause"].is_string())
        {
            assert!(outcome["code"].is_string(), "{name} expects no code");
        }
        assert!(
            scenario_events(name)
                .iter()
                .all(|event| event["synthetic"] == true),
            "{name} has an event that is not labelled synthetic"
        );
    }
    let folders = names.iter().map(|name| scenario(name));
    assert_eq!(
        Ran::of(mountlink(&["replay"]).args(folders), b"")
            .exits(0)
            .stdout
            .matches("The outcomes are as expected.")
            .count(),
        names.len()
    );
}

#[test]
fn the_built_in_example_shows_a_group_attached_and_recorded() {
    Ran::of(mountlink(&["replay"]).current_dir("/"), b"")
        .exits(0)
        .says(&[
            "+ sg-0f5a  prod-nfs",
            "mountlink:result:sg-0f5a = held prod",
        ]);
}

#[test]
fn a_replay_shows_the_result_tags_of_every_kind_of_holder() {
    for (name, holder) in [
        ("audit-fleet", "eni-0b"),
        ("audit-fleet", "fs-0b2c"),
        ("fsx-file-cache", "fc-0a1b"),
        ("addon-busy", "prod/aws-efs-csi-driver"),
        ("oci-contested", "ocid1.mounttarget.oc1.iad.shared"),
        ("oci-lustre", "ocid1.lustrefilesystem.oc1.iad.training"),
        (
            "gke-fuse",
            "projects/demo/locations/us-central1-a/clusters/prod",
        ),
    ] {
        run(&["replay", scenario(name).to_str().unwrap()])
            .exits(0)
            .says(&[&format!("recorded on {holder}\n")]);
    }
}

#[test]
fn a_scenario_that_differs_fails_until_it_is_blessed() {
    let files = Files::new();
    for file in ["world.yaml", "events.json", "expected.json"] {
        files.add(file, scenario_file("efs-three-mount-targets", file));
    }
    files.add("config.yaml", "max_groups: 1");
    run(&["replay", &files.path("")])
        .exits(1)
        .says(&["differs", "group_limit"]);
    run(&["replay", "--bless", &files.path("")])
        .exits(0)
        .says(&["Wrote", "expected.json"]);
    run(&["replay", &files.path("")]).exits(0);
}

#[test]
fn messages_say_what_to_do_next() {
    let cases: [(&str, &[&str]); 8] = [
        (
            "oke-module-5.0.2",
            &["ports_closed", "TCP 2048-2050", "5.1.5"],
        ),
        (
            "efs-removed-by-terraform",
            &["ignore_changes", "mountlink apply --resume fs-0a1b"],
        ),
        ("lustre-pod-identity", &["extraTags"]),
        (
            "node-second-cluster-tag",
            &["kubernetes.io/cluster/prod", "load balancers"],
        ),
        (
            "addon-misplaced-key",
            &[
                "controller.replicaCount",
                "outside any `properties`",
                "is the lowest version",
            ],
        ),
        ("addon-no-version", &["kubectl -n kube-system patch"]),
        ("gke-no-workload-identity", &["GKE_METADATA"]),
        (
            "mount-lustre-creation-refused",
            &["TCP 988", "TCP 1018-1023"],
        ),
    ];
    for (name, texts) in cases {
        run(&["replay", &format!("events/{name}")])
            .exits(0)
            .says(texts);
    }
}

#[test]
fn a_scenario_holds_what_explain_says_after_it_and_blessing_keeps_that() {
    let files = Files::new();
    for file in ["events.json", "expected.json"] {
        files.add(file, scenario_file("explain-no-route-back", file));
    }
    files.add(
        "world.yaml",
        scenario_file("explain-no-route-back-repaired", "world.yaml"),
    );
    run(&["replay", &files.path("")])
        .exits(1)
        .says(&["differs", r#""reachable":"yes""#]);
    run(&["replay", "--bless", &files.path("")]).exits(0);
    let blessed = std::fs::read_to_string(files.path("expected.json")).unwrap();
    assert_eq!(
        blessed,
        scenario_file("explain-no-route-back-repaired", "expected.json")
    );
}

#[test]
fn a_scenario_does_not_pass_on_another_cause_of_the_same_check() {
    let (files, name) = (Files::new(), "explain-no-route-back");
    for file in ["world.yaml", "events.json"] {
        files.add(file, scenario_file(name, file));
    }
    let expected = scenario_file(name, "expected.json");
    files.add(
        "expected.json",
        expected.replace(r#""route_to_internet""#, r#""route_blackhole""#),
    );
    run(&["replay", &files.path("")])
        .exits(1)
        .says(&["differs", r#""code":"route_to_internet""#]);
}
