//! The HCL that `explain` suggests: a missing rule, and a launch template with a node's groups.

use ipnet::IpNet;

use super::hcl::{Block, Value};
use crate::core::model::{Cloud, GroupId, Groups};
use crate::core::reach::Gap;
use crate::core::rule::{Direction, Peer, Protocol};

/// The rule on `group`, for `peer`, that closes a gap.
pub fn rule(cloud: Cloud, gap: &Gap, group: &GroupId, peer: &Peer) -> String {
    let (inbound, udp) = (
        gap.direction == Direction::Ingress,
        gap.ports.protocol == Protocol::Udp,
    );
    let (direction, protocol) = (
        if inbound { "ingress" } else { "egress" },
        if udp { "udp" } else { "tcp" },
    );
    let (first, last) = (i64::from(gap.ports.first), i64::from(gap.ports.last));
    let ends = [&group.0, &peer.to_string()].map(|id| {
        crate::core::record::short_id(id).replace(|c: char| !c.is_ascii_alphanumeric(), "_")
    });
    let replies = if gap.replies { "_replies" } else { "" };
    let name = format!(
        "{direction}_{protocol}_{first}{replies}_{}_{}",
        ends[0], ends[1]
    );
    let is_group = matches!(peer, Peer::Group(_));
    let block = if cloud == Cloud::Aws {
        let peer_argument = match peer {
            Peer::Group(_) => "referenced_security_group_id",
            Peer::Range(IpNet::V4(_)) => "cidr_ipv4",
            Peer::Range(IpNet::V6(_)) => "cidr_ipv6",
            Peer::Opaque(_) => "prefix_list_id",
        };
        Block::new(
            "resource",
            &[&format!("aws_vpc_security_group_{direction}_rule"), &name],
        )
        .set("security_group_id", group.0.as_str())
        .set(peer_argument, peer.to_string().as_str())
        .set("ip_protocol", protocol)
        .set("from_port", first)
        .set("to_port", last)
    } else {
        let range = Block::new(
            if gap.replies {
                "source_port_range"
            } else {
                "destination_port_range"
            },
            &[],
        )
        .set("min", first)
        .set("max", last);
        Block::new(
            "resource",
            &["oci_core_network_security_group_security_rule", &name],
        )
        .set("network_security_group_id", group.0.as_str())
        .set("direction", direction.to_uppercase().as_str())
        .set("protocol", if udp { "17" } else { "6" })
        .set(
            if inbound { "source" } else { "destination" },
            peer.to_string().as_str(),
        )
        .set(
            if inbound {
                "source_type"
            } else {
                "destination_type"
            },
            if is_group {
                "NETWORK_SECURITY_GROUP"
            } else {
                "CIDR_BLOCK"
            },
        )
        .set("stateless", gap.replies)
        .block(Block::new(if udp { "udp_options" } else { "tcp_options" }, &[]).block(range))
    };
    block.to_string()
}

/// A launch template with all of a node's groups: once a template names any, EKS adds none of its own.
pub fn launch_template(node_group: &str, groups: &Groups) -> String {
    let ids: Value = groups.iter().map(|id| id.0.as_str()).collect();
    let template = Block::new("resource", &["aws_launch_template", "nodes"])
        .set("name_prefix", format!("{node_group}-").as_str());
    template.set("vpc_security_group_ids", ids).to_string()
}

/// Ids as an HCL list.
pub fn list(groups: &Groups) -> String {
    groups
        .iter()
        .map(|id| id.0.as_str())
        .collect::<Value>()
        .expression(0)
        .to_string()
}
