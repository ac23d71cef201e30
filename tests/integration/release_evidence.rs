//! A release needs positive evidence: a cluster that mountlink merely cannot see keeps its access.

use serde_json::{Value, json};

use crate::support::lambda::Lambda;
use crate::support::lives::{Life, RELEASING, Site};
use crate::support::worlds::{FAST, run_on};
use crate::support::{metric, verdicts, warnings};

const IN_DOUBT: [&str; 1] = ["refused:release_in_doubt"];
const SUBNET: &str = "ocid1.subnet.oc1.iad.one";

/// An owner on AWS that EKS does not know and that has no tagged node. Its group has this one rule.
fn unknown_owner(rule: &str) -> (Site, Life) {
    let site = Site::new(false, RELEASING);
    let prod = site.serve("prod", 1);
    site.delete(&prod);
    site.sandbox.patch(json!({"aws": {
        "unseen_groups": ["sg-theirs"],
        "groups": {"sg-nodes": {"name": "nodes"}, &prod.group: {"ingress": [rule]}},
    }}));
    (site, prod)
}

fn start_node(site: &Site, tags: Value) {
    let node = json!({"tags": tags, "interface": {"groups": ["sg-nodes"], "address": "10.0.1.21"}});
    site.sandbox.patch(json!({"aws": {"nodes": {"i-9": node}}}));
}

#[test]
fn a_persons_release_keeps_a_group_for_a_co_owner_that_no_run_has_recorded() {
    for site in Site::on_both_clouds(FAST) {
        site.serve("blue", 1);
        let green = site.create("green", 2, 1);
        site.designate(&green.group, "blue green");
        site.set_owners("blue green");
        site.run(&["release", "--yes", "--cluster", "blue"], "")
            .exits(0)
            .says(&["storage stays for green"]);
        assert!(site.has_group_of(&green));
        assert_eq!(site.apply(), ["unchanged"]);

        assert_eq!(site.release("green"), ["changed"]);
        assert!(!site.has_group_of(&green));
    }
}

#[test]
fn a_persons_release_after_an_automatic_one_leaves_the_group_to_a_new_co_owner() {
    for site in Site::on_both_clouds(RELEASING) {
        let blue = site.serve("blue", 1);
        site.delete(&blue);
        assert_eq!(site.deliver(&site.deleted(&blue)), ["changed"]);
        let green = site.create("green", 2, 1);
        site.designate(&green.group, "blue green");
        site.set_owners("blue green");
        assert_eq!(site.release("blue"), ["changed"]);
        site.apply();
        assert!(site.has_group_of(&green));
    }
}

#[test]
fn a_co_owner_that_eks_does_not_know_keeps_the_group_too() {
    let site = Site::new(false, RELEASING);
    let blue = site.serve("blue", 1);
    site.designate(&blue.group, "blue remote");
    site.set_owners("blue remote");
    site.delete(&blue);
    assert_eq!(site.deliver(&site.deleted(&blue)), ["changed"]);
    assert!(site.has_group_of(&blue));
}

#[test]
fn a_running_co_owner_with_no_group_of_its_own_stops_a_release() {
    for site in Site::on_both_clouds(RELEASING) {
        let blue = site.serve("blue", 1);
        let green = site.create("green", 2, 1);
        site.designate(&blue.group, "blue");
        site.set_owners("blue green");
        site.delete(&blue);
        assert_eq!(site.release("blue"), IN_DOUBT);
        assert_eq!(site.deliver(&site.deleted(&blue)), IN_DOUBT);
        assert!(site.has_group_of(&blue));

        site.delete(&green);
        assert_eq!(site.release("blue"), ["changed"]);
    }
}

#[test]
fn on_oci_a_co_owner_that_may_be_in_another_compartment_stops_a_release() {
    let site = Site::new(true, RELEASING);
    let blue = site.serve("blue", 1);
    site.designate(&blue.group, "blue elsewhere");
    site.set_owners("blue elsewhere");
    site.delete(&blue);
    assert_eq!(site.release("blue"), IN_DOUBT);
    assert_eq!(site.deliver(&site.deleted(&blue)), IN_DOUBT);

    site.set_owners("blue");
    assert_eq!(site.release("blue"), ["changed"]);
}

#[test]
fn a_co_owner_whose_groups_cannot_be_told_stops_a_release() {
    let config = "{when_cluster_gone: release, clusters: [{name: green, storage_groups: [{name: storage}, {name: typo}]}]}";
    for site in Site::on_both_clouds(config) {
        let blue = site.serve("blue", 1);
        site.create("green", 2, 1);
        site.set_owners("blue green");
        site.delete(&blue);
        assert_eq!(site.release("blue"), IN_DOUBT);
        assert_eq!(site.deliver(&site.deleted(&blue)), IN_DOUBT);
        assert!(site.has_group_of(&blue));

        site.run(&["release", "--yes", "--group", &blue.group], "")
            .exits(0);
        assert!(!site.has_group_of(&blue));
    }
}

#[test]
fn a_namesakes_deletion_releases_nothing_if_a_tag_puts_the_owner_in_another_account() {
    for (account, is_kept) in [("444455556666", true), ("111122223333", false)] {
        let (site, prod) = unknown_owner("tcp 2049 10.1.0.0/16");
        let tags = json!({"tags": {"mountlink:account": account}});
        site.sandbox
            .patch(json!({"aws": {"file_systems": {"fs-1": tags}}}));
        site.run(
            &["apply", "--yes", "--event", "-"],
            &site.deleted(&prod).to_string(),
        );
        assert_eq!(site.has_group_of(&prod), is_kept);
    }
}

#[test]
fn a_group_that_admits_another_accounts_group_is_never_released_automatically() {
    let (site, prod) = unknown_owner("tcp 2049 sg-theirs");
    let mut lambda = Lambda::start(&site.sandbox);
    assert!(lambda.deliver(&[site.in_use(&prod)]).is_empty());
    assert_eq!(metric(&lambda.process.log(), "Refused"), 1);

    // A namesake in this account is deleted.
    site.run(
        &["apply", "--yes", "--event", "-"],
        &site.deleted(&prod).to_string(),
    )
    .exits(1)
    .says(&["release_in_doubt", "sg-theirs", "release fs-1 --group"]);
    assert!(site.has_group_of(&prod));
    assert_eq!(site.release("prod"), ["changed"]);
}

#[test]
fn a_node_counts_whatever_the_value_or_the_letter_case_of_its_tag() {
    for tags in [
        json!({"kubernetes.io/cluster/prod": "member"}),
        json!({"kubernetes.io/cluster/prod": ""}),
        json!({"aws:eks:cluster-name": "PROD"}),
    ] {
        let (site, prod) = unknown_owner("tcp 2049 sg-0");
        start_node(&site, tags);
        assert_eq!(site.deliver(&site.in_use(&prod)), ["skipped:cluster_alive"]);
        assert_eq!(site.deliver(&site.deleted(&prod)), ["waiting:not_ready"]);
    }
}

#[test]
fn a_cluster_in_another_letter_case_counts_even_with_no_node() {
    let (site, prod) = unknown_owner("tcp 2049 sg-nodes");
    site.sandbox
        .patch(json!({"aws": {"clusters": {"Prod": {}}}}));
    assert_eq!(site.deliver(&site.in_use(&prod)), ["skipped:cluster_alive"]);
}

#[test]
fn an_unknown_name_is_gone_only_if_all_that_its_group_admits_is_in_sight_and_idle() {
    for (rule, has_node, is_released) in [
        ("tcp 2049 sg-nodes", false, true),
        ("tcp 2049 sg-nodes", true, false),
        ("tcp 2049 10.0.0.0/16", false, true),
        ("tcp 2049 10.0.0.0/16", true, false),
        ("tcp 2049 10.0.2.0/24", true, true),
        ("tcp 2049 10.9.0.0/16", false, false),
        ("tcp 2049 pl-remote", false, false),
        // Only the storage itself is in this one.
        ("tcp 2049 sg-0", false, true),
    ] {
        let (site, prod) = unknown_owner("tcp 2049 sg-nodes");
        site.sandbox.patch(json!({"aws": {
            "prefix_lists": {"pl-remote": ["10.9.0.0/16"]}, "groups": {&prod.group: {"ingress": [rule]}},
        }}));
        if has_node {
            start_node(&site, json!({"Name": "no cluster's tag"}));
        }
        let wanted = if is_released { ["changed"] } else { IN_DOUBT };
        assert_eq!(site.deliver(&site.in_use(&prod)), wanted, "{rule}");
        assert_eq!(site.has_group_of(&prod), !is_released, "{rule}");
    }
}

#[test]
fn its_own_deletion_event_proves_a_cluster_gone_while_other_hosts_run() {
    let (site, prod) = unknown_owner("tcp 2049 10.0.0.0/8");
    start_node(&site, json!({"Name": "bastion"}));
    assert_eq!(site.deliver(&site.deleted(&prod)), ["changed"]);
}

#[test]
fn a_denied_look_at_what_a_group_admits_releases_nothing() {
    for call in ["ec2:DescribeVpcs", "eks:ListClusters"] {
        let (site, prod) = unknown_owner("tcp 2049 10.0.0.0/16");
        site.sandbox.patch(json!({"faults": {"deny": [call]}}));
        assert_eq!(site.deliver(&site.in_use(&prod)), ["failed:access_denied"]);
    }
}

#[test]
fn an_instance_that_may_be_a_self_managed_oke_node_keeps_the_group() {
    let workers = "ocid1.networksecuritygroup.oc1.iad.workers";
    let elsewhere = json!({"compartment": "ocid1.compartment.oc1..unread", "groups": [workers]});
    for (source, mut instance, is_released) in [
        ("10.0.0.0/16", json!({}), false),
        ("10.0.0.0/16", json!({"state": "STOPPED"}), false),
        ("10.0.0.0/16", json!({"state": "TERMINATED"}), true),
        ("10.0.0.0/16", json!({"tags": {"state_id": "other"}}), true),
        ("10.0.7.0/24", json!({}), true),
        (workers, elsewhere, false),
        (workers, json!({}), true),
    ] {
        let site = Site::new(true, RELEASING);
        let prod = site.serve("prod", 1);
        site.delete(&prod);
        (instance["subnet"], instance["address"]) = (SUBNET.into(), "10.0.0.9".into());
        site.sandbox.patch(json!({"oci": {
            "groups": {workers: {}, &prod.group: {"ingress": [format!("all {source}")]}},
            "instances": {"ocid1.instance.oc1.iad.worker": instance},
        }}));
        let wanted = if is_released { ["changed"] } else { IN_DOUBT };
        let verdicts = site.deliver(&site.deleted(&prod));
        assert_eq!(verdicts, wanted, "{source} {instance}");
    }
}

#[test]
fn on_oci_a_groups_deletion_is_delivered_with_no_status_and_still_asks() {
    let site = Site::new(true, RELEASING);
    let prod = site.serve("prod", 1);
    let mut delivered = site.in_use(&prod);
    delivered["data"] = json!({"resourceId": prod.group, "additionalDetails": {}});
    assert_eq!(site.deliver(&delivered), ["skipped:cluster_alive"]);
    site.delete(&prod);
    assert_eq!(site.deliver(&delivered), ["changed"]);
    assert_eq!(site.deliver(&delivered), ["skipped:irrelevant_event"]);
}

/// Six dead entries name `creator`, and a write is due, so that the record is cleared.
fn crowded(state: &str, node_tags: Value) -> Vec<String> {
    let site = Site::new(false, FAST);
    let mut tags = json!({"mountlink:result:caller:creator": "true"});
    for n in 0..6 {
        tags[format!("mountlink:result:sg-dead{n}")] = json!(format!("{state} creator"));
    }
    site.sandbox.patch(json!({"aws": {
        "groups": {"sg-nodes": {"name": "nodes"}},
        "file_systems": {"fs-1": {"endpoints": {"fsmt-1": {"tags": tags}}}},
    }}));
    start_node(&site, node_tags);
    site.serve("prod", 1);
    site.record()
}

#[test]
fn a_creator_that_eks_does_not_know_is_forgotten_only_after_its_release_and_its_last_node() {
    let is_kept = |record: Vec<String>| record.contains(&"caller:creator=true".to_owned());
    assert!(!is_kept(crowded("released", json!({}))));
    assert!(is_kept(crowded("held", json!({}))));
    let member = json!({"kubernetes.io/cluster/creator": "member"});
    assert!(is_kept(crowded("released", member)));
}

#[test]
fn an_audit_advises_no_release_for_an_owner_that_it_cannot_see() {
    let (on_aws, _) = unknown_owner("tcp 2049 sg-theirs");
    let on_oci = Site::new(true, FAST);
    let prod = on_oci.serve("prod", 1);
    let cluster = &on_oci.deleted(&prod)["data"]["resourceId"];
    let moved =
        json!({cluster.as_str().unwrap(): {"compartment": "ocid1.compartment.oc1..unread"}});
    on_oci.sandbox.patch(json!({"oci": {"clusters": moved}}));
    for site in [&on_aws, &on_oci] {
        let text = site.run(&["audit"], "").says(&["owner_absent"]).stdout;
        assert!(!text.contains("mountlink release"), "{text}");
    }
    let planned = on_oci.run(&["plan"], "").json();
    assert_eq!(warnings(&planned[0]), ["bad_owner_tag"]);

    // Once OKE shows it as deleted, its group is stale.
    let deleted = json!({cluster.as_str().unwrap(): {"compartment": null, "state": "DELETED"}});
    on_oci.sandbox.patch(json!({"oci": {"clusters": deleted}}));
    on_oci
        .run(&["audit"], "")
        .says(&["stale_attachment", "mountlink release"]);
    assert_eq!(verdicts(&planned), ["skipped:no_owner"]);
}

#[test]
fn a_replay_shows_the_tags_that_it_deletes() {
    let mut world = crate::support::sandbox::efs_world(1, 1);
    let dead = (0..6).map(|n| (format!("mountlink:result:sg-dead{n}"), "held old"));
    crate::support::worlds::mount_target(&mut world, 0, 0)["tags"] = dead.collect();
    let event = crate::support::events::record("fs-0").to_string();
    run_on(&world, &["replay", "-"], &event).exits(0).says(&[
        "- mountlink:result:sg-dead0 = held old",
        "- mountlink:result:sg-dead5 = held old",
        "+ mountlink:result:sg-nfs = held prod",
    ]);
}
