//! A missing firewall rule as HCL, with the group for it if that is new.

use ipnet::IpNet;

use super::hcl::{Block, Value, comment};
use crate::core::ids::short_id;
use crate::core::join;
use crate::core::kinds::Cloud;
use crate::core::resources::Storage;
use crate::core::rule::{Direction, Peer, Protocol};
use crate::core::selector::STORAGE_FOR;
use crate::diagnosis::fix::{NewGroup, NewRule, RuleHolder};

/// A resource's name, from ids and words of which the first starts with a letter.
pub fn label(parts: &[&str]) -> String {
    join(parts, "_").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

pub fn pieces(storage: &Storage, rule: &NewRule) -> Vec<String> {
    let cloud = storage.kind.cloud();
    let (mut pieces, name, group) = match &rule.holder {
        RuleHolder::Group(id) => (Vec::new(), short_id(id).to_owned(), Value::from(&**id)),
        RuleHolder::New(group) => {
            let purpose = if group.is_for_storage {
                "storage"
            } else {
                "clients"
            };
            let name = label(&[purpose, &group.cluster]);
            let resource = if cloud == Cloud::Oci {
                "oci_core_network_security_group"
            } else {
                "aws_security_group"
            };
            let block = Block::new("resource", &[resource, &name]);
            let text = new_group(
                storage,
                group,
                block,
                &format!("{}-{}-{purpose}", group.cluster, storage.kind),
            );
            let reference = Value::Reference(format!("{resource}.{name}.id"));
            (vec![text], name, reference)
        }
    };
    let direction = if rule.direction == Direction::Ingress {
        "ingress"
    } else {
        "egress"
    };
    let protocol = match rule.ports.protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::All | Protocol::Other(_) => "all",
    };
    let ports = format!(
        "{}{}",
        rule.ports.first,
        if rule.replies { "_replies" } else { "" }
    );
    let peer = match &rule.peer {
        Peer::Group(id) => short_id(id).to_owned(),
        other => other.to_string(),
    };
    let name = label(&[direction, protocol, &ports, &name, &peer]);
    let block = match cloud {
        Cloud::Oci => on_oci(rule, &name, group, direction),
        Cloud::Aws | Cloud::Gcp => on_aws(rule, &name, group, direction, protocol),
    };
    pieces.push(block.to_string());
    pieces
}

fn new_group(storage: &Storage, group: &NewGroup, block: Block, name: &str) -> String {
    let (id, cluster) = (&storage.id, &group.cluster);
    let (mut block, tags) = match storage.kind.cloud() {
        Cloud::Oci => {
            let block = block.set(
                "compartment_id",
                group.compartment.as_deref().unwrap_or_default(),
            );
            (
                block
                    .set("vcn_id", &*group.network)
                    .set("display_name", name),
                "freeform_tags",
            )
        }
        Cloud::Aws | Cloud::Gcp => (
            block.set("name", name).set("vpc_id", &*group.network),
            "tags",
        ),
    };
    if !group.is_for_storage {
        return comment(
            "The nodes have no group that is theirs alone. Give them this one, in their launch template or node pool.",
        ) + &block.to_string();
    }
    block = block.set(
        tags,
        Value::Map(vec![(STORAGE_FOR.to_owned(), cluster.as_str().into())]),
    );
    comment(&format!(
        "The storage has no group that is its own alone, so this is a dedicated one. Unless {cluster} owns {id} already, add {cluster} to its tag mountlink:cluster, after a space if that has other names. Then `mountlink apply {id}` attaches the group."
    )) + &block.to_string()
}

fn on_aws(rule: &NewRule, name: &str, group: Value, direction: &str, protocol: &str) -> Block {
    let peer_argument = match rule.peer {
        Peer::Group(_) => "referenced_security_group_id",
        Peer::Range(IpNet::V4(_)) => "cidr_ipv4",
        Peer::Range(IpNet::V6(_)) => "cidr_ipv6",
        Peer::PrefixList(_) => "prefix_list_id",
    };
    let block = Block::new(
        "resource",
        &[&format!("aws_vpc_security_group_{direction}_rule"), name],
    )
    .set("security_group_id", group)
    .set(peer_argument, rule.peer.to_string().as_str());
    if rule.ports.protocol == Protocol::All {
        return block.set("ip_protocol", "-1");
    }
    block
        .set("ip_protocol", protocol)
        .set("from_port", i64::from(rule.ports.first))
        .set("to_port", i64::from(rule.ports.last))
}

fn on_oci(rule: &NewRule, name: &str, group: Value, direction: &str) -> Block {
    let (peer, peer_type) = match rule.direction {
        Direction::Ingress => ("source", "source_type"),
        Direction::Egress => ("destination", "destination_type"),
    };
    let (number, options) = if rule.ports.protocol == Protocol::Udp {
        ("17", "udp_options")
    } else {
        ("6", "tcp_options")
    };
    let range = Block::new(
        if rule.replies {
            "source_port_range"
        } else {
            "destination_port_range"
        },
        &[],
    )
    .set("min", i64::from(rule.ports.first))
    .set("max", i64::from(rule.ports.last));
    Block::new(
        "resource",
        &["oci_core_network_security_group_security_rule", name],
    )
    .set("network_security_group_id", group)
    .set("direction", direction.to_uppercase().as_str())
    .set("protocol", number)
    .set(peer, rule.peer.to_string().as_str())
    .set(
        peer_type,
        if matches!(rule.peer, Peer::Group(_)) {
            "NETWORK_SECURITY_GROUP"
        } else {
            "CIDR_BLOCK"
        },
    )
    .set("stateless", rule.replies)
    .block(Block::new(options, &[]).block(range))
}
