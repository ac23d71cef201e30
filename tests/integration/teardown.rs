//! `when_cluster_gone`, and what a rebuilt cluster gets.

use serde_json::json;

use crate::support::lambda::Lambda;
use crate::support::lives::{RELEASING, Site};
use crate::support::sandbox::writes;
use crate::support::worlds::FAST;
use crate::support::{verdicts, warnings};

#[test]
fn nothing_is_released_until_the_cluster_and_its_nodes_are_gone() {
    for site in Site::on_both_clouds(RELEASING) {
        let prod = site.serve("prod", 1);
        site.sandbox.calls();
        for next_step in [Site::begin_deletion, Site::end_nodes] {
            assert_eq!(site.deliver(&site.deleted(&prod)), ["waiting:not_ready"]);
            assert_eq!(site.deliver(&site.in_use(&prod)), ["skipped:cluster_alive"]);
            next_step(&site, &prod);
        }
        site.apply();
        assert_eq!(
            site.deliver(&site.refused(&prod, "Client.UnauthorizedOperation", 404))
                .len(),
            1
        );
        assert_eq!(writes(&site.sandbox.calls()), [""; 0]);

        site.run(
            &["apply", "--yes", "--event", "-"],
            &site.in_use(&prod).to_string(),
        )
        .exits(0)
        .says(&["detached storage", "a live read shows prod"]);
        assert!(!site.has_group_of(&prod));
        site.apply();
        assert_eq!(
            site.deliver(&site.deleted(&prod)),
            ["skipped:irrelevant_event"]
        );
        assert!(!site.has_group_of(&prod));
    }
}

#[test]
fn a_live_cluster_with_no_nodes_keeps_its_groups() {
    for site in Site::on_both_clouds(RELEASING) {
        let prod = site.serve("prod", 1);
        site.end_nodes(&prod);
        assert_eq!(site.deliver(&site.in_use(&prod)), ["skipped:cluster_alive"]);
        assert!(site.has_group_of(&prod));
    }
}

#[test]
fn a_cluster_that_eks_does_not_know_lives_while_it_has_a_node_even_a_stopped_one() {
    let site = Site::new(false, RELEASING);
    let kops = site.serve("kops", 1);
    site.sandbox.patch(
        json!({"aws": {"clusters": {"kops": null}, "nodes": {"i-1": {"state": "stopped"}}}}),
    );
    assert_eq!(site.deliver(&site.in_use(&kops)), ["skipped:cluster_alive"]);
    site.end_nodes(&kops);
    assert_eq!(site.deliver(&site.in_use(&kops)), ["changed"]);
}

#[test]
fn an_oke_cluster_that_no_list_shows_is_not_taken_for_deleted() {
    let site = Site::new(true, RELEASING);
    let prod = site.serve("prod", 1);
    let id = site.deleted(&prod)["data"]["resourceId"]
        .as_str()
        .unwrap()
        .to_owned();
    site.end_nodes(&prod);
    site.sandbox
        .patch(json!({"oci": {"clusters": {id: {"compartment": "ocid1.compartment.oc1..other"}}}}));
    assert_eq!(
        site.deliver(&site.deleted(&prod)),
        ["skipped:cluster_alive"]
    );
}

#[test]
fn a_read_that_is_denied_releases_nothing() {
    let calls = [
        "eks:DescribeCluster",
        "ec2:DescribeInstances",
        "oci:ListClusters",
        "oci:ListNodePools",
    ];
    for call in calls {
        let site = Site::new(call.starts_with("oci:"), RELEASING);
        let prod = site.serve("prod", 1);
        site.delete(&prod);
        site.sandbox.patch(json!({"faults": {"deny": [call]}}));
        let verdicts = site.deliver(&site.deleted(&prod));
        assert!(verdicts[0].starts_with("failed:"), "{call}: {verdicts:?}");
        assert!(site.has_group_of(&prod));
    }
}

#[test]
fn by_default_a_deletion_only_warns() {
    for site in Site::on_both_clouds(FAST) {
        let prod = site.serve("prod", 1);
        site.delete(&prod);
        for event in [site.deleted(&prod), site.in_use(&prod)] {
            let lines = site
                .run(&["apply", "--yes", "--event", "-"], &event.to_string())
                .json();
            assert_eq!(verdicts(&lines), ["unchanged"]);
            assert_eq!(warnings(&lines[0]), ["stale_attachment"]);
        }
        assert!(site.has_group_of(&prod));
    }
}

#[test]
fn storage_that_is_opted_out_is_left_alone() {
    let site = Site::new(false, RELEASING);
    let prod = site.serve("prod", 1);
    site.delete(&prod);
    site.sandbox
        .patch(json!({"aws": {"file_systems": {"fs-1": {"tags": {"mountlink:ignore": "true"}}}}}));
    assert_eq!(site.deliver(&site.deleted(&prod)), ["skipped:ignored"]);
    assert!(site.has_group_of(&prod));
}

#[test]
fn a_shared_group_stays_for_the_cluster_that_lives() {
    for site in Site::on_both_clouds(RELEASING) {
        let (prod, dev) = (site.create("prod", 1, 1), site.create("dev", 2, 1));
        site.designate(&prod.group, "prod dev");
        site.set_owners("prod dev");
        site.apply();
        site.delete(&dev);
        // That EKS does not know a name proves nothing while the group admits a node.
        let verdict = if site.is_oci {
            "changed"
        } else {
            "skipped:cluster_alive"
        };
        assert_eq!(site.deliver(&site.in_use(&dev)), [verdict]);
        site.deliver(&site.deleted(&dev));
        assert!(site.has_group_of(&prod));
        site.delete(&prod);
        assert_eq!(site.deliver(&site.deleted(&prod)), ["changed"]);
        assert!(!site.has_group_of(&prod));
    }
}

#[test]
fn a_rebuilt_cluster_gets_its_access_back_after_an_automatic_release() {
    for site in Site::on_both_clouds(RELEASING) {
        for serial in [1, 3] {
            let first = site.create("prod", serial, 1);
            site.set_owners("prod");
            site.apply();
            site.delete(&first);
            assert_eq!(site.deliver(&site.deleted(&first)), ["changed"]);

            // By its event, and if that is lost by the next sweep.
            let second = site.create("prod", serial + 1, 1);
            let verdicts = if serial == 1 {
                site.deliver(&site.created(&second))
            } else {
                site.apply()
            };
            assert_eq!(verdicts, ["changed"]);
            assert!(site.has_group_of(&second));
            assert_eq!(site.apply(), ["unchanged"]);
            site.delete(&second);
            site.deliver(&site.deleted(&second));
        }
    }
}

#[test]
fn a_persons_release_outlasts_a_rebuild_and_is_not_silent() {
    for was_automatic_first in [false, true] {
        for site in Site::on_both_clouds(RELEASING) {
            let first = site.serve("prod", 1);
            site.delete(&first);
            if was_automatic_first {
                site.deliver(&site.deleted(&first));
            }
            assert_eq!(site.release("prod"), ["changed"]);
            site.deliver(&site.deleted(&first));

            let second = site.create("prod", 2, 1);
            site.deliver(&site.created(&second));
            site.apply();
            assert!(!site.has_group_of(&second));
            let cloud = if site.is_oci { "oci" } else { "aws" };
            for command in ["plan", "audit"] {
                let ran = site.sandbox.run(&[command, "--cloud", cloud]);
                ran.says(&["was released", "apply", "--resume"]);
            }
            site.run(&["apply", "--yes", "--resume", site.id()], "")
                .exits(0);
            assert!(site.has_group_of(&second));
            assert_eq!(site.apply(), ["unchanged"]);
        }
    }
}

#[test]
fn a_release_is_only_counted_while_its_cluster_is_away() {
    let site = Site::new(false, FAST);
    let prod = site.serve("prod", 1);
    site.release("prod");
    assert_eq!(
        warnings(&site.run(&["plan"], "").json()[0]),
        ["released_but_running"]
    );
    site.begin_deletion(&prod);
    assert_eq!(warnings(&site.run(&["plan"], "").json()[0]), [""; 0]);
}

#[test]
fn the_function_keeps_a_deletion_until_it_is_done_or_overtaken_by_a_rebuild() {
    let site = Site::new(false, FAST);
    let site = Site {
        sandbox: site.sandbox.with("MOUNTLINK_WHEN_CLUSTER_GONE", "release"),
        ..site
    };
    let (prod, mut lambda) = (site.serve("prod", 1), Lambda::start(&site.sandbox));
    site.begin_deletion(&prod);
    assert_eq!(
        lambda.deliver(&[site.deleted(&prod), site.in_use(&prod)]),
        [0]
    );

    let rebuilt = json!({"state": null, "created": "2026-06-01T12:20:00Z"});
    site.sandbox
        .patch(json!({"aws": {"clusters": {"prod": rebuilt}}}));
    assert!(lambda.deliver(&[site.deleted(&prod)]).is_empty());
    assert!(site.has_group_of(&prod));

    site.delete(&prod);
    assert!(
        lambda
            .deliver(&[site.deleted(&prod), site.in_use(&prod)])
            .is_empty()
    );
    let group = &prod.group;
    assert_eq!(
        site.record(),
        [
            format!("{group}=released prod"),
            format!("{group}:gone=all:done prod")
        ]
    );
}

#[test]
fn a_group_that_mountlink_does_not_hold_costs_one_call() {
    let site = Site::new(false, RELEASING);
    let (other, mut lambda) = (site.create("other", 1, 1), Lambda::start(&site.sandbox));
    assert!(lambda.deliver(&[site.in_use(&other)]).is_empty());
    assert_eq!(site.sandbox.calls(), ["ec2:DescribeNetworkInterfaces"]);
}

#[test]
fn a_misspelt_variable_is_an_error() {
    let sandbox = Site::new(false, FAST)
        .sandbox
        .with("MOUNTLINK_WHEN_CLUSTER_GONE", "relase");
    sandbox
        .run(&["plan"])
        .exits(2)
        .says(&["neither warn nor release"]);
}

#[test]
fn a_release_for_a_name_that_no_record_has_lists_those_that_there_are() {
    for site in Site::on_both_clouds(FAST) {
        site.serve("staging", 1);
        for flags in [&["--yes"][..], &[]] {
            site.run(&[&["release", "--cluster", "stagign"], flags].concat(), "")
                .exits(0)
                .says(&["No record names the cluster stagign; the nearest name is staging"]);
        }
    }
}

#[test]
fn a_group_stays_for_a_successor_that_no_run_has_recorded_yet() {
    for site in Site::on_both_clouds(RELEASING) {
        let blue = site.serve("blue", 1);
        site.delete(&blue);
        // On OKE the successor may even have the same name.
        let green = site.create(if site.is_oci { "blue" } else { "green" }, 2, 1);
        let owners = format!("blue {}", green.name);
        site.designate(&green.group, &owners);
        site.set_owners(&owners);
        assert_eq!(site.deliver(&site.deleted(&blue)), ["changed"]);
        assert!(site.has_group_of(&green));

        site.delete(&green);
        site.deliver(&site.deleted(&green));
        assert!(!site.has_group_of(&green));
    }
}

#[test]
fn a_node_pool_counts_in_any_compartment_that_is_read() {
    let site = Site::new(
        true,
        "{when_cluster_gone: release, oci_compartments: [ocid1.compartment.oc1..workers]}",
    );
    let prod = site.serve("prod", 1);
    site.begin_deletion(&prod);
    let pool = json!({"compartment": "ocid1.compartment.oc1..workers"});
    site.sandbox
        .patch(json!({"oci": {"node_pools": {"ocid1.nodepool.oc1.iad.p1": pool}}}));
    assert_eq!(site.deliver(&site.deleted(&prod)), ["waiting:not_ready"]);
}

#[test]
fn a_persons_release_of_a_shared_group_outlasts_the_automatic_release_of_its_last_holder() {
    for site in Site::on_both_clouds(RELEASING) {
        let (prod, dev) = (site.create("prod", 1, 1), site.create("dev", 2, 1));
        site.designate(&prod.group, "prod dev");
        site.set_owners("prod dev");
        site.apply();
        site.release("prod");
        site.delete(&prod);
        site.delete(&dev);
        assert_eq!(site.deliver(&site.deleted(&dev)), ["changed"]);

        let again = site.create("prod", 3, 1);
        site.run(&["apply", "--yes"], "").says(&["was released"]);
        assert!(!site.has_group_of(&again));
    }
}
