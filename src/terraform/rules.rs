//! A missing firewall rule as HCL, with the group for it if that is new.

use ipnet::IpNet;

use super::fixes::apply_command;
use super::hcl::{Block, Value, comment};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::ports::Protocol;
use crate::core::join;
use crate::core::model::ids::short_id;
use crate::core::model::resources::Storage;
use crate::core::model::rule::{Direction, Peer};
use crate::core::ownership::selector::{STORAGE_FOR, STORAGE_KINDS, suggest_command};
use crate::diagnosis::fixes::{NewGroup, NewRule, RuleTarget};

/// A resource's name, from ids and words of which the first starts with a letter.
pub fn label(parts: &[&str]) -> String {
    join(parts, "_").replace(|c: char| !c.is_ascii_alphanumeric(), "_")
}

/// A group that is tagged for one kind of one cluster's storage.
pub struct StorageGroup<'a> {
    pub cluster: &'a str,
    pub kind: Kind,
    pub network: &'a str,
    /// On OCI.
    pub compartment: &'a str,
}

impl StorageGroup<'_> {
    pub fn name(&self) -> String {
        self.name_ending_in("storage")
    }

    /// EC2 allows no name that starts as an id does.
    fn name_ending_in(&self, purpose: &str) -> String {
        let name = format!("{}-{}-{purpose}", self.cluster, self.kind);
        if name.starts_with("sg-") {
            format!("for-{name}")
        } else {
            name
        }
    }

    pub fn tags(&self) -> [(&'static str, String); 2] {
        [
            (STORAGE_FOR, self.cluster.to_owned()),
            (STORAGE_KINDS, self.kind.to_string()),
        ]
    }

    pub fn block(&self, label: &str) -> Block {
        let tags = self
            .tags()
            .map(|(key, value)| (key.to_owned(), value.as_str().into()));
        let argument = match self.kind.cloud() {
            Cloud::Oci => "freeform_tags",
            Cloud::Aws | Cloud::Gcp => "tags",
        };
        self.untagged(label, &self.name())
            .set(argument, Value::Map(tags.into()))
    }

    fn untagged(&self, label: &str, name: &str) -> Block {
        let cloud = self.kind.cloud();
        let block = Block::new("resource", &[group_type(cloud), label]);
        match cloud {
            Cloud::Oci => block
                .set("compartment_id", self.compartment)
                .set("vcn_id", self.network)
                .set("display_name", name),
            Cloud::Aws | Cloud::Gcp => block.set("name", name).set("vpc_id", self.network),
        }
    }
}

pub fn group_type(cloud: Cloud) -> &'static str {
    match cloud {
        Cloud::Oci => "oci_core_network_security_group",
        Cloud::Aws | Cloud::Gcp => "aws_security_group",
    }
}

pub fn pieces(storage: &Storage, rule: &NewRule) -> Vec<String> {
    let cloud = storage.kind.cloud();
    let (mut pieces, name, group) = match &rule.holder {
        RuleTarget::Group(id) => (Vec::new(), short_id(id).to_owned(), Value::from(&**id)),
        RuleTarget::New(group) => {
            let purpose = if group.is_for_storage {
                "storage"
            } else {
                "clients"
            };
            let name = label(&[purpose, &group.cluster]);
            let reference = Value::Reference(format!("{}.{name}.id", group_type(cloud)));
            (vec![new_group(storage, group, &name)], name, reference)
        }
    };
    let (direction, protocol) = words(rule);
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
    let account = join(rule.peer_account.iter().map(|id| format!("{id}/")), "");
    let peer = format!("{account}{}", rule.peer).as_str().into();
    pieces.push(block(cloud, rule, &name, group, peer).to_string());
    pieces
}

/// A rule's direction and protocol.
pub fn words(rule: &NewRule) -> (&'static str, &'static str) {
    let direction = match rule.direction {
        Direction::Ingress => "ingress",
        Direction::Egress => "egress",
    };
    let protocol = match rule.ports.protocol {
        Protocol::Tcp => "tcp",
        Protocol::Udp => "udp",
        Protocol::All | Protocol::Other(_) => "all",
    };
    (direction, protocol)
}

/// `group` and `peer` are how the rule's holder and its peer are written.
pub fn block(cloud: Cloud, rule: &NewRule, name: &str, group: Value, peer: Value) -> Block {
    match cloud {
        Cloud::Oci => on_oci(rule, name, group, peer),
        Cloud::Aws | Cloud::Gcp => on_aws(rule, name, group, peer),
    }
}

fn new_group(storage: &Storage, group: &NewGroup, label: &str) -> String {
    let (id, cluster, kind) = (&storage.id, &group.cluster, storage.kind);
    let written = StorageGroup {
        cluster,
        kind,
        network: &group.network,
        compartment: group.compartment.as_deref().unwrap_or_default(),
    };
    if !group.is_for_storage {
        let block = written.untagged(label, &written.name_ending_in("clients"));
        return comment(
            "The nodes have no group that is theirs alone. Give them this one, in their launch template or node pool.",
        ) + &block.to_string();
    }
    let mut text = comment(&format!(
        "The storage has no group that is its own alone, so this is a dedicated one. Unless {cluster} owns {id} already, add {cluster} to its tag mountlink:cluster, after a space if that has other names. Then `{}` attaches the group.",
        apply_command(storage).trim_end()
    ));
    // That command reads one account.
    if !group.is_foreign {
        let command = suggest_command(cluster, kind);
        text += &comment(&format!(
            "`{command}` prints such a group for all its nodes."
        ));
    }
    text + &written.block(label).to_string()
}

pub fn oci_peer_type(peer: &Peer) -> &'static str {
    match peer {
        Peer::Group(_) => "NETWORK_SECURITY_GROUP",
        Peer::Range(_) | Peer::PrefixList(_) => "CIDR_BLOCK",
    }
}

fn on_aws(rule: &NewRule, name: &str, group: Value, peer: Value) -> Block {
    let (direction, protocol) = words(rule);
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
    .set(peer_argument, peer);
    if rule.ports.protocol == Protocol::All {
        return block.set("ip_protocol", "-1");
    }
    block
        .set("ip_protocol", protocol)
        .set("from_port", i64::from(rule.ports.first))
        .set("to_port", i64::from(rule.ports.last))
}

fn on_oci(rule: &NewRule, name: &str, group: Value, peer: Value) -> Block {
    let (peer_argument, peer_type) = match rule.direction {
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
    .set("direction", words(rule).0.to_uppercase().as_str())
    .set("protocol", number)
    .set(peer_argument, peer)
    .set(peer_type, oci_peer_type(&rule.peer))
    .set("stateless", rule.replies)
    .block(Block::new(options, &[]).block(range))
}
