//! A generated account: 200 file systems, six clusters and four VPCs, with each kind of finding planted.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

/// Each cluster and the number of its VPC. The first two VPCs are peered.
const CLUSTERS: [(&str, usize); 6] = [
    ("prod", 0),
    ("staging", 0),
    ("batch", 1),
    ("ml", 1),
    ("edge", 2),
    ("tools", 3),
];
const ZONES: [&str; 2] = ["a", "b"];
const KINDS: [&str; 4] = ["efs", "efs", "fsx_openzfs", "fsx_ontap"];

pub struct Fleet {
    pub world: Value,
    /// The codes that each file system is meant to get.
    pub planted: BTreeMap<String, BTreeSet<String>>,
}

fn interface(vpc: usize, zone: usize, host: usize, groups: Value) -> Value {
    json!({"groups": groups, "subnet": format!("subnet-{vpc}{}", ZONES[zone]), "address": format!("10.{vpc}.{zone}.{host}")})
}

fn network() -> Value {
    let mut aws = json!({"peerings": {"pcx-01": {"vpcs": ["vpc-0", "vpc-1"]}}});
    for n in 0..4 {
        let vpc = format!("vpc-{n}");
        aws["vpcs"][&vpc] = json!({"cidrs": [format!("10.{n}.0.0/16")]});
        let routes = if n < 2 {
            json!({format!("10.{}.0.0/16", 1 - n): "pcx-01"})
        } else {
            json!({})
        };
        aws["route_tables"][format!("rtb-{n}")] = json!({"vpc": vpc, "routes": routes});
        for (number, zone) in ZONES.iter().enumerate() {
            aws["subnets"][format!("subnet-{n}{zone}")] = json!({"vpc": vpc, "zone": format!("us-east-1{zone}"), "cidr": format!("10.{n}.{number}.0/24")});
        }
        let group = |name: &str, rule: String| json!({"name": name, "vpc": vpc, "ingress": [rule, "icmp 0.0.0.0/0"]});
        aws["groups"][format!("sg-default{n}")] = group("default", format!("all sg-default{n}"));
        aws["groups"][format!("sg-world{n}")] = group("anybody", "tcp 2049 0.0.0.0/0".to_owned());
        aws["groups"][format!("sg-wide{n}")] = group("ten-net", "tcp 2049 10.0.0.0/8".to_owned());
        aws["groups"][format!("sg-old{n}")] =
            group("retired", "tcp 2049 192.168.0.0/16".to_owned());
    }
    for (index, (name, n)) in CLUSTERS.into_iter().enumerate() {
        let (vpc, nodes) = (format!("vpc-{n}"), format!("sg-{name}-nodes"));
        aws["clusters"][name] = json!({"vpc": vpc});
        aws["groups"][&nodes] = json!({"name": format!("{name}-nodes"), "vpc": vpc});
        aws["groups"][format!("sg-{name}")] = json!({
            "name": format!("{name}-storage"), "vpc": vpc, "tags": {"mountlink:storage-for": name}, "ingress": [format!("tcp 0-65535 {nodes}")],
        });
        for node in 0..4 {
            aws["nodes"][format!("i-{name}{node}")] = json!({
                "vpc": vpc, "tags": {"aws:eks:cluster-name": name}, "interface": interface(n, node % 2, 4 * index + node + 4, json!([nodes])),
            });
        }
    }
    aws
}

pub fn fleet() -> Fleet {
    let (mut aws, mut planted) = (network(), BTreeMap::new());
    for n in 0..200 {
        let (id, (cluster, vpc), kind) = (format!("fs-{n:04}"), CLUSTERS[n % 6], KINDS[n / 20 % 4]);
        let (own, default) = (format!("sg-{cluster}"), format!("sg-default{vpc}"));
        let key = format!("mountlink:result:{own}");
        let mut tags = json!({"Name": format!("data-{n}"), "mountlink:cluster": cluster});
        let (mut groups, mut record) = (
            vec![default.clone(), own],
            json!({&key: format!("held {cluster}")}),
        );
        let mut zones = 0..2;
        let codes = match n % 20 {
            1 => {
                (groups, record) = (vec![default], json!({}));
                "not_attached unreachable"
            }
            2 if kind == "efs" => {
                zones = 0..1;
                "unreachable"
            }
            3 => {
                groups.push(format!("sg-wide{vpc}"));
                // The others have no neighbour, and no peer.
                if vpc < 2 {
                    "open_to_others wide_rule"
                } else {
                    "wide_rule"
                }
            }
            4 => {
                groups.push(format!("sg-world{vpc}"));
                "open_to_others"
            }
            5 | 6 => {
                (tags, groups, record) = (json!({}), vec![default], json!({}));
                "no_owner"
            }
            7 => {
                tags["mountlink:cluster"] = format!("{cluster} deleted").into();
                "owner_absent"
            }
            8 => {
                groups.push(format!("sg-old{vpc}"));
                record[format!("mountlink:result:sg-old{vpc}")] = "held former".into();
                "stale_attachment wide_rule"
            }
            9 => {
                groups = vec![default];
                record =
                    json!({&key: format!("released {cluster}"), format!("{key}:left"): "all:done"});
                "released unreachable"
            }
            10 => {
                groups = vec![default];
                "refused unreachable"
            }
            11 => {
                (tags["mountlink:ignore"], groups, record) =
                    ("true".into(), vec![default], json!({}));
                ""
            }
            _ => "",
        };
        let endpoint = |zone: usize| {
            let mut found = interface(vpc, zone, n + 40, json!(groups));
            found["tags"] = record.clone();
            (
                format!(
                    "{}-{n:04}{zone}",
                    if kind == "efs" { "fsmt" } else { "eni" }
                ),
                found,
            )
        };
        aws["file_systems"][&id] = json!({"kind": kind, "vpc": format!("vpc-{vpc}"), "tags": tags, "endpoints": Value::from_iter(zones.map(endpoint))});
        planted.insert(id, codes.split_whitespace().map(str::to_owned).collect());
    }
    Fleet {
        world: json!({"aws": aws}),
        planted,
    }
}
