//! A record stays small while clusters come and go.

use serde_json::json;

use crate::support::lives::{RELEASING, Site};
use crate::support::{verdicts, warnings};

const CLUSTERS: usize = 200;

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
fn two_hundred_clusters_come_and_go_on_aws() {
    assert_eq!(come_and_go(&Site::new(false, RELEASING), 1..=CLUSTERS), 10);
}

#[test]
fn two_hundred_clusters_come_and_go_on_oci() {
    let site = Site::new(true, RELEASING);
    assert_eq!(come_and_go(&site, 1..=CLUSTERS), 2);
    assert!(site.record().concat().len() < 300, "{:?}", site.record());
}

#[test]
fn clusters_come_and_go_on_a_group_that_stays() {
    for has_lasting_owner in [false, true] {
        for site in Site::on_both_clouds(RELEASING) {
            site.create("main", 1, 1);
            for serial in 2..32 {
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
