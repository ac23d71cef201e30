//! Storage itself, and the networking types that no check knows. A change to those is never taken for harmless.

use std::collections::BTreeSet;

use serde_json::Value;

use super::aws_hosts::TAGS;
use super::oci::GROUP;
use super::resource::Resource;
use crate::core::model::ids::Tags;
use crate::diagnosis::forecast::changes::{BETWEEN_NETWORKS, Edit, Target, is_new};

/// Whose ways a change to a type may bear on.
#[derive(Clone, Copy, PartialEq)]
enum Bearing {
    Nobody,
    /// Those of the storage or the node that it is, or is a part of, once it exists.
    Itself,
    /// Those that pass something that it names. If it names nothing, all.
    Named,
    /// Those that lead from one network to another.
    Between,
    /// Those of storage whose name it may answer for.
    Dns,
}

/// By how a type starts. The first that fits counts, and any other type is not about networking.
const TYPES: [(Bearing, &str); 8] = [
    (
        Bearing::Named,
        "aws_vpc_dhcp_options_association aws_network_interface_ aws_route53_zone_association",
    ),
    (
        Bearing::Nobody,
        "aws_vpc_endpoint aws_vpc_dhcp_options aws_vpc_ipam aws_vpc_ipv4_cidr aws_vpc_ipv6_cidr aws_vpclattice \
         aws_vpc_peering_connection_options aws_vpc_network_performance aws_networkmonitor aws_networkflowmonitor \
         aws_networkfirewall_logging aws_route53_resolver_query_log aws_efs_backup_policy \
         aws_efs_replication aws_fsx_backup aws_default_subnet",
    ),
    (
        Bearing::Between,
        "aws_vpn_ aws_customer_gateway aws_dx_ aws_networkmanager aws_networkfirewall_rule aws_networkfirewall_firewall_policy \
         aws_networkfirewall_tls aws_ram_ aws_ec2_local_gateway oci_core_drg oci_core_ipsec oci_core_cpe oci_core_virtual_circuit \
         oci_core_cross_connect oci_core_remote_peering oci_network_firewall_network_firewall_policy",
    ),
    (Bearing::Dns, "aws_route53_record aws_route53_zone"),
    (
        Bearing::Itself,
        "aws_efs_ aws_fsx_ aws_s3files_ aws_network_interface",
    ),
    (
        Bearing::Named,
        "aws_vpc aws_network aws_route_ aws_route53_resolver aws_route53profiles aws_security_group aws_default_ awscc_ec2_vpc \
         awscc_ec2_subnet awscc_ec2_route awscc_ec2_network awscc_ec2_security awscc_ec2_transit awscc_ec2_prefix awscc_efs_ awscc_fsx_",
    ),
    (
        Bearing::Itself,
        "oci_file_storage_mount_target oci_file_storage_file_system oci_file_storage_export oci_lustre_file_storage_lustre_file_system \
         oci_core_instance oci_core_private_ip oci_core_ipv6 oci_core_vcn",
    ),
    (
        Bearing::Named,
        "oci_core_local_peering oci_core_vlan oci_core_network_security oci_network_firewall oci_dns_resolver oci_zpr_ \
         oci_containerengine_virtual_node_pool",
    ),
];
/// The starts of the ids of what a way passes.
const PLACES: &str = "vpc- subnet- rtb- acl- sg- eni- fs- ocid1.vcn. ocid1.subnet. ocid1.routetable. ocid1.networksecuritygroup.";
const LABELS: &str =
    "tags tags_all freeform_tags defined_tags description display_name name comment timeouts";
/// Of a change to storage or a node, only the arguments with one of these words count.
const NETWORK_WORDS: &str = "export root_volume route subnet security network address junction squash nsg kerberos idmap endpoint vnic cidr";

fn bearing(r#type: &str) -> Bearing {
    let fits = |starts: &str| {
        starts
            .split_whitespace()
            .any(|start| r#type.starts_with(start))
    };
    TYPES
        .iter()
        .find(|(_, starts)| fits(starts))
        .map_or(Bearing::Nobody, |(bearing, _)| *bearing)
}

/// Whether an audit has a line for a resource of this type.
pub fn is_storage(r#type: &str) -> bool {
    let is_of_aws = ["aws_efs_", "aws_fsx_", "aws_s3files_"]
        .iter()
        .any(|start| r#type.starts_with(start));
    is_of_aws && (r#type.ends_with("_file_system") || r#type.ends_with("_file_cache"))
        || [
            "oci_file_storage_mount_target",
            "oci_lustre_file_storage_lustre_file_system",
        ]
        .contains(&r#type)
}

pub fn translate(resource: &Resource) {
    let is_storage = is_storage(&resource.listed.r#type);
    if is_storage {
        storage(resource);
    }
    let mut changed = resource.changed_arguments().filter(|key| {
        !(LABELS.split(' ').any(|label| label == *key) || is_storage && *key == "nsg_ids")
    });
    let is_made_or_gone = resource.is_created() || resource.is_deleted();
    let targets = match bearing(&resource.listed.r#type) {
        Bearing::Itself => {
            let counts = resource.is_deleted() && !is_storage
                || !is_made_or_gone
                    && changed.any(|key| NETWORK_WORDS.split(' ').any(|word| key.contains(word)));
            let own = resource.before().filter(|_| counts).into_iter();
            own.flat_map(|before| {
                ["id", "file_system_id", "security_groups"].map(|key| before.texts(key))
            })
            .flatten()
            .map(Target::from)
            .collect()
        }
        _ if !is_made_or_gone && changed.next().is_none() => Vec::new(),
        Bearing::Nobody => Vec::new(),
        // No read tells which interface is a node's own.
        Bearing::Named
            if resource.listed.r#type.ends_with("_sg_attachment") && resource.is_created() =>
        {
            vec![Target::Any]
        }
        Bearing::Named => named(resource),
        Bearing::Between => vec![BETWEEN_NETWORKS.into()],
        Bearing::Dns => by_name(resource),
    };
    targets
        .into_iter()
        .for_each(|target| resource.edit(target, Edit::Unmodelled));
}

fn storage(resource: &Resource) {
    resource.delete();
    let (Some(before), Some(after), false) =
        (resource.before(), resource.after(), resource.is_created())
    else {
        return;
    };
    let id = resource.id();
    if resource.changes(&["nsg_ids"]) {
        resource.set_groups(&id, after.ids("nsg_ids", GROUP));
    }
    let [old, new] = [before, after].map(|side| {
        let of_oci = side.tags(&["freeform_tags", "defined_tags"]).into_iter();
        Tags::from_iter(
            of_oci
                .map(|(key, value)| (key.to_lowercase(), value))
                .chain(side.tags(&TAGS)),
        )
    });
    // A tag that is not known is most likely still there, and an owner that stays is the careful guess.
    let is_whole = !["tags_all", "tags", "freeform_tags", "defined_tags"]
        .iter()
        .any(|key| after.is_unknown(key));
    if old != new {
        let removed = Vec::from_iter(
            old.into_keys()
                .filter(|key| is_whole && !new.contains_key(key)),
        );
        resource.edit(&*id, Edit::Tags { removed, set: new });
    }
}

fn collect_places<'a>(value: &'a Value, found: &mut BTreeSet<&'a str>) {
    match value {
        Value::String(text) if PLACES.split(' ').any(|start| text.starts_with(start)) => {
            found.insert(text);
        }
        Value::Array(items) => items.iter().for_each(|item| collect_places(item, found)),
        Value::Object(members) => {
            let arguments = members
                .iter()
                .filter(|(key, _)| !LABELS.split(' ').any(|label| label == *key));
            arguments.for_each(|(_, member)| collect_places(member, found));
        }
        _ => {}
    }
}

fn named(resource: &Resource) -> Vec<Target> {
    let mut places = BTreeSet::new();
    [resource.before(), resource.after()]
        .into_iter()
        .flatten()
        .for_each(|side| collect_places(side.value, &mut places));
    let network = resource.after().and_then(|after| {
        after
            .id("vpc_id", &["aws_vpc"])
            .or(after.id("vcn_id", &["oci_core_vcn"]))
    });
    let is_in_new_network = network
        .as_ref()
        .is_some_and(|it| *it == Target::SomeNew || it.id().is_some_and(is_new));
    let may_be_anywhere = network == Some(Target::Any) || places.is_empty() && !is_in_new_network;
    places
        .into_iter()
        .map(Target::from)
        .chain(may_be_anywhere.then_some(Target::Any))
        .collect()
}

/// A zone may take over AWS's own names, and a volume may use a record that leads to one.
fn by_name(resource: &Resource) -> Vec<Target> {
    let mut targets = Vec::new();
    for side in [resource.before(), resource.after()].into_iter().flatten() {
        let name = side.text("name").unwrap_or_default();
        let led_to = side
            .texts("records")
            .into_iter()
            .filter(|_| resource.before().is_some());
        let ids = led_to
            .chain([name])
            .flat_map(|text| text.split('.'))
            .filter(|label| label.starts_with("fs-"));
        let ids = Vec::from_iter(ids.map(Target::from));
        // Such as `amazonaws.com`, that with a region, or `efs.REGION.amazonaws.com`.
        let labels = Vec::from_iter(name.trim_end_matches('.').split('.'));
        let is_of_aws = name.contains("amazonaws.com")
            && (labels.len() <= 3 || labels.iter().any(|label| ["efs", "fsx"].contains(label)));
        targets.extend((ids.is_empty() && is_of_aws).then_some(Target::Any));
        targets.extend(ids);
    }
    targets
}
