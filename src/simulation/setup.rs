//! The world that a seed starts from, and what the operator chose in it.

use serde_json::{Value, json};

use super::Dice;
use crate::core::model::Cloud;
use crate::sandbox::world::{Tags, World};

pub const FILE_SYSTEM: &str = "fs-1";
pub const MOUNT_TARGET: &str = "ocid1.mounttarget.oc1.iad.one";
const SUBNET: &str = "ocid1.subnet.oc1.iad.one";

/// Each group's name, the clusters whose storage it is tagged for, and whether it is in the storage's network.
const GROUPS: [(&str, &str, bool); 9] = [
    ("default", "", true),
    ("prodnfs", "prod", true),
    ("devnfs", "dev", true),
    ("shared", "dev prod", true),
    ("lookalike", "prod-2", true),
    ("elsewhere", "prod", false),
    ("rival0", "", true),
    ("rival1", "", true),
    ("rival2", "", true),
];

pub fn cloud_of(seed: u64) -> Cloud {
    // AWS has the harder job, with no conditional write.
    if seed % 3 == 2 {
        Cloud::Oci
    } else {
        Cloud::Aws
    }
}

pub fn group(cloud: Cloud, name: &str) -> String {
    if cloud == Cloud::Aws {
        format!("sg-{name}")
    } else {
        format!("ocid1.networksecuritygroup.oc1.iad.{name:a>14}")
    }
}

/// The groups that the operator chose for a cluster.
pub fn chosen_for(cloud: Cloud, cluster: &str) -> impl Iterator<Item = String> {
    GROUPS
        .iter()
        .filter(move |(_, clusters, near)| *near && clusters.split(' ').any(|name| name == cluster))
        .map(move |(name, ..)| group(cloud, name))
}

/// A world, and an event about its storage.
pub fn world(cloud: Cloud, dice: &mut Dice) -> (World, Value) {
    let describe = |(name, clusters, near): (&str, &str, bool)| {
        let mut members = json!({"name": name, "tags": {"mountlink:storage-for": clusters}});
        if !near {
            members[if cloud == Cloud::Aws { "vpc" } else { "vcn" }] = "other".into();
        }
        (group(cloud, name), members)
    };
    let groups: Value = GROUPS.into_iter().map(describe).collect();
    let tags = json!({"mountlink:cluster": if dice.chance(30) { "dev prod" } else { "prod" }, "team": "data"});
    let (lustre, endpoints, paged) = (dice.chance(40), 1 + dice.below(3), dice.chance(10));
    // Sometimes somebody else has attached a chosen group already.
    let mut first_groups = || {
        ["default"]
            .into_iter()
            .chain(dice.chance(15).then_some("shared"))
            .map(|name| group(cloud, name))
            .collect::<Value>()
    };
    let (mut world, event) = if cloud == Cloud::Aws {
        let (kind, start, source) = if lustre {
            ("fsx_lustre", "eni", "fsx")
        } else {
            ("efs", "fsmt", "elasticfilesystem")
        };
        let endpoints: Value = (0..endpoints)
            .map(|n| {
                (
                    format!("{start}-end{n}"),
                    json!({"groups": first_groups(), "tags": {"Name": "theirs"}}),
                )
            })
            .collect();
        let parameters = json!({"resourceId": FILE_SYSTEM, "resourceARN": FILE_SYSTEM});
        (
            json!({"aws": {"groups": groups, "file_systems": {FILE_SYSTEM: {"kind": kind, "tags": tags, "endpoints": endpoints}}}}),
            json!({"eventSource": format!("{source}.amazonaws.com"), "eventName": "TagResource", "requestParameters": parameters}),
        )
    } else {
        let clusters = json!({"ocid1.cluster.oc1.iad.aaaaaaaaaaaaprod": {"name": "prod"}, "ocid1.cluster.oc1.iad.aaaaaaaaaaaadev": {"name": "dev"}});
        let mount_target = json!({"subnet": SUBNET, "groups": first_groups(), "tags": tags, "ready_after": if lustre { 1 } else { 0 }});
        (
            json!({"oci": {"groups": groups, "clusters": clusters, "subnets": {SUBNET: {}}, "mount_targets": {MOUNT_TARGET: mount_target}}}),
            json!({"eventType": "com.oraclecloud.filestorage.createmounttarget", "data": {"resourceId": MOUNT_TARGET}}),
        )
    };
    world["faults"] = json!({"page_size": paged.then_some(2)});
    (serde_json::from_value(world).unwrap(), event)
}

/// Each endpoint's id, groups and tags.
pub fn endpoints(world: &mut World) -> Vec<(&str, &mut Vec<String>, &mut Tags)> {
    let on_aws = world
        .aws
        .file_systems
        .values_mut()
        .flat_map(|found| &mut found.endpoints);
    let on_oci = world
        .oci
        .mount_targets
        .iter_mut()
        .map(|(id, found)| (id.as_str(), &mut found.groups, &mut found.tags));
    on_aws
        .map(|(id, found)| (id.as_str(), &mut found.groups, &mut found.tags))
        .chain(on_oci)
        .collect()
}

/// The tags that people see on the storage.
pub fn storage_tags(world: &mut World) -> &mut Tags {
    let on_aws = world
        .aws
        .file_systems
        .get_mut(FILE_SYSTEM)
        .map(|found| &mut found.tags);
    on_aws
        .or(world
            .oci
            .mount_targets
            .get_mut(MOUNT_TARGET)
            .map(|found| &mut found.tags))
        .unwrap()
}
