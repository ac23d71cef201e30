//! A record stays small while clusters come and go.

use serde_json::{Value, json};
use std::ops::RangeInclusive;

use crate::support::lives::{RELEASING, Site};
use crate::support::worlds::FAST;
use crate::support::{is_full, verdicts, warnings};

/// More than the 50 tags of an interface could record, if none were ever forgotten.
fn clusters() -> RangeInclusive<usize> {
    1..=if is_full() { 200 } else { 52 }
}

fn name(serial: usize) -> String {
    format!("preview-{serial:04}")
}

/// Every other cluster is released by a person. Each has a group of its own, which is then deleted.
fn come_and_go(site: &Site, serials: impl Iterator<Item = usize>) -> usize {
    let mut most = 0;
    for serial in serials {
        let life = site.serve(&name(serial), serial);
        site.delete(&life);
        let verdicts = match serial % 2 {
            0 => site.release(&life.name),
            _ => site.deliver(&site.deleted(&life)),
        };
        assert_eq!(verdicts, ["changed"], "{serial}");
        site.delete_group(&life);
        most = most.max(site.record().len());
    }
    most
}

#[test]
fn many_clusters_come_and_go_on_aws() {
    assert_eq!(come_and_go(&Site::new(false, RELEASING), clusters()), 10);
}

#[test]
fn many_clusters_come_and_go_on_oci() {
    let site = Site::new(true, RELEASING);
    assert_eq!(come_and_go(&site, clusters()), 2);
    assert!(site.record().concat().len() < 300, "{:?}", site.record());
}

#[test]
fn clusters_come_and_go_on_a_group_that_stays() {
    for has_lasting_owner in [false, true] {
        for site in Site::on_both_clouds(RELEASING) {
            site.create("main", 1, 1);
            for serial in 2..if is_full() { 32 } else { 22 } {
                let life = site.create(&name(serial), serial, 1);
                let owners = format!(
                    "{} {}",
                    if has_lasting_owner { "main" } else { "" },
                    life.name
                );
                site.designate(&life.group, &owners);
                site.set_owners(&owners);
                assert_eq!(site.apply(), ["changed"], "{:?}", site.record());
                site.delete(&life);
                assert_eq!(
                    site.deliver(&site.deleted(&life)),
                    ["changed"],
                    "{:?}",
                    site.record()
                );
                assert_eq!(site.has_group_of(&life), has_lasting_owner);
            }
        }
    }
}

/// As the released version left it, with 49 of the 50 tags in use.
fn filled(site: &Site) {
    let mut tags = json!({"Name": "theirs", "mountlink:result:caller:old-1": "true", "mountlink:result:caller:kept": "true"});
    for n in 1..=23 {
        tags[format!("mountlink:result:sg-d{n}")] = json!(format!("released old-{n}"));
        tags[format!("mountlink:result:sg-d{n}:left")] = json!("all:done");
    }
    site.sandbox.patch(
        json!({"aws": {"file_systems": {"fs-1": {"endpoints": {"fsmt-1": {"tags": tags}}}}}}),
    );
    site.designate("sg-d7", "old-7");
}

#[test]
fn a_full_interface_loses_only_the_records_of_groups_that_no_longer_exist() {
    let site = Site::new(false, RELEASING);
    filled(&site);
    site.apply();
    assert_eq!(site.record().len(), 48);

    let prod = site.serve("prod", 1);
    assert_eq!(
        site.record(),
        [
            "caller:kept=true",
            &format!("{}=held prod", prod.group),
            "sg-d7=released old-7",
            "sg-d7:left=all:done"
        ]
    );
    assert_eq!(site.sandbox.endpoints("fs-1")[0]["tags"]["Name"], "theirs");
}

#[test]
fn a_role_that_may_not_delete_tags_attaches_for_as_long_as_there_is_room() {
    let site = Site::new(false, RELEASING);
    site.sandbox
        .patch(json!({"faults": {"deny": ["ec2:DeleteTags"]}}));
    assert_eq!(come_and_go(&site, 1..=7), 14);

    let site = Site::new(false, RELEASING);
    site.sandbox
        .patch(json!({"faults": {"deny": ["ec2:DeleteTags"]}}));
    filled(&site);
    site.create("prod", 1, 1);
    site.set_owners("prod");
    let lines = site.run(&["apply", "--yes"], "").json();
    assert_eq!(verdicts(&lines), ["refused:tag_limit"]);
    assert!(warnings(&lines[0]).contains(&"record_not_cleared"));
}

#[test]
fn holders_that_nobody_released_make_way_for_the_present_one() {
    for site in Site::on_both_clouds(FAST) {
        for serial in 1..32 {
            let life = site.create(&name(serial), serial, 1);
            site.set_owners(&life.name);
            assert_eq!(site.apply(), ["changed"], "{:?}", site.record());
            site.delete(&life);
        }
    }
}

#[test]
fn a_creator_that_still_runs_is_not_forgotten() {
    let site = Site::new(false, RELEASING);
    filled(&site);
    let old = site.create("old-1", 9, 9);
    site.delete_group(&old);
    site.serve("prod", 1);
    assert!(site.record().contains(&"caller:old-1=true".to_owned()));
}

#[test]
fn on_oci_a_release_for_a_present_owner_is_kept_although_its_group_cannot_be_seen() {
    let site = Site::new(true, RELEASING);
    let prod = site.serve("prod", 1);
    site.release("prod");
    let move_group = |compartment: &str| {
        let group = json!({"compartment": format!("ocid1.compartment.oc1..{compartment}")});
        site.sandbox
            .patch(json!({"oci": {"groups": {&prod.group: group}}}));
    };
    move_group("unread");
    for serial in 2..12 {
        let life = site.create(&name(serial), serial, serial);
        site.set_owners(&format!("prod {}", life.name));
        assert_eq!(site.apply(), ["changed"]);
        site.release(&life.name);
        site.delete(&life);
        site.delete_group(&life);
    }
    move_group("sandbox");
    site.apply();
    assert!(!site.has_group_of(&prod));
}

#[test]
fn a_release_makes_the_room_that_it_needs() {
    let site = Site::new(false, RELEASING);
    let (a, b) = (site.create("a", 1, 1), site.create("b", 2, 1));
    site.designate(&a.group, "a b");
    site.set_owners("a b");
    let mut tags = Value::from_iter((0..46).map(|n| (format!("theirs-{n}"), "")));
    tags["mountlink:result:sg-dead"] = json!("released old");
    tags["mountlink:result:sg-dead:left"] = json!("all:done");
    site.sandbox.patch(
        json!({"aws": {"file_systems": {"fs-1": {"endpoints": {"fsmt-1": {"tags": tags}}}}}}),
    );
    site.apply();
    site.release("a");
    site.delete(&b);
    assert_eq!(site.deliver(&site.deleted(&b)), ["changed"]);
    assert!(!site.has_group_of(&b));
}
