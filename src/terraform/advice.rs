//! What `explain` suggests: a missing rule, and how to get the same groups without mountlink.

use ipnet::IpNet;

use super::hcl::{Block, Value};
use crate::core::ids::{GroupId, Groups, short_id};
use crate::core::join;
use crate::core::kinds::{Cloud, NativeFix};
use crate::core::rule::{Direction, Peer, Protocol};
use crate::diagnosis::reach::Gap;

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
    let ends = [&group.to_string(), &peer.to_string()]
        .map(|id| short_id(id).replace(|c: char| !c.is_ascii_alphanumeric(), "_"));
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
        .set("security_group_id", &**group)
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
        .set("network_security_group_id", &**group)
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

/// What would give a resource its groups at creation. `wanted` are the ones that mountlink
/// attaches, and `all` are those with the ones that it should keep.
pub fn native_fix(fix: NativeFix, wanted: &Groups, all: &Groups, node_group: &str) -> String {
    match fix {
        NativeFix::JsonParameter(introduction, name) => {
            format!("{introduction}:\n  {name}: '{}'", serde_json::json!(wanted))
        }
        NativeFix::ListParameter(name) => format!(
            "Give the StorageClass this parameter:\n  {name}: {}",
            join(all, ",")
        ),
        NativeFix::MountTargetArgument => format!(
            "Where Terraform makes the mount targets, list the groups:\n  security_groups = {}",
            list(all)
        ),
        NativeFix::CreationArgument => format!(
            "Create the next one with these groups; changing the argument on this one would replace it:\n  security_group_ids = {}",
            list(all)
        ),
        NativeFix::LaunchTemplate => format!(
            "A new node runs without these groups until its event is handled. A node group made with this launch template has no such gap:\n{}",
            launch_template(node_group, all).trim_end()
        ),
    }
}

/// A launch template with all of a node's groups: once a template names any, EKS adds none of its own.
fn launch_template(node_group: &str, groups: &Groups) -> String {
    let ids: Value = groups.iter().map(|id| &**id).collect();
    let template = Block::new("resource", &["aws_launch_template", "nodes"])
        .set("name_prefix", format!("{node_group}-").as_str());
    template.set("vpc_security_group_ids", ids).to_string()
}

/// Ids as an HCL list.
fn list(groups: &Groups) -> String {
    groups
        .iter()
        .map(|id| &**id)
        .collect::<Value>()
        .expression(0)
        .to_string()
}
