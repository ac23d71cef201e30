//! A suggested storage group, as HCL or as commands for the cloud's own command line.

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::hcl::{Block, Value, comment};
use super::rules::{self, StorageGroup, label};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::Protocol;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::short_id;
use crate::core::model::rule::{Direction, Peer};
use crate::core::{join, shell_words};
use crate::diagnosis::fixes::suggestion::{Party, SuggestRequest, SuggestedRule, Suggestion};
use crate::diagnosis::fixes::{NewRule, RuleTarget};

/// Stands for the new group's id in a command, until the words are quoted. No cloud allows it in a name.
const NEW_ID: &str = "\u{0}";
/// The provider's own limit, 15 minutes, may end before the cluster and its nodes are gone.
const DELETE_TIMEOUT: &str = "45m";

fn group<'a>(request: &'a SuggestRequest, suggestion: &'a Suggestion) -> StorageGroup<'a> {
    StorageGroup {
        cluster: &suggestion.designation,
        kind: request.kind,
        network: &suggestion.network,
        compartment: match request.cluster {
            Cluster::Oke(oke) => &oke.compartment,
            Cluster::Named(_) | Cluster::Foreign(_) => "",
        },
    }
}

fn heading(request: &SuggestRequest, suggestion: &Suggestion) -> String {
    let start = format!(
        "A group for the {} storage of {} in {}. Once it exists, tag the storage mountlink:cluster={}, and run `mountlink apply`.",
        request.kind,
        request.cluster.name(),
        suggestion.network,
        suggestion.designation
    );
    let paragraphs = [&start].into_iter().chain(&suggestion.notes);
    join(paragraphs.map(|text| comment(text)), "#\n")
}

/// Each rule is a resource of its own. Were it inside the group, Terraform would destroy the group before the cluster.
pub fn as_hcl(request: &SuggestRequest, suggestion: &Suggestion) -> String {
    let (group, cloud) = (group(request, suggestion), request.kind.cloud());
    let name = label(&["storage", group.cluster, &request.kind.to_string()]);
    let mut block = group.block(&name);
    if cloud == Cloud::Aws {
        block = block.block(Block::new("timeouts", &[]).set("delete", DELETE_TIMEOUT));
    }
    let value = |party: &Party| match party {
        Party::NewGroup => Value::Reference(format!("{}.{name}.id", rules::group_type(cloud))),
        Party::Existing(peer) => peer.to_string().as_str().into(),
    };
    let word = |party: &Party| match party {
        Party::NewGroup => "itself".to_owned(),
        Party::Existing(Peer::Group(id)) => short_id(id).to_owned(),
        Party::Existing(other) => other.to_string(),
    };
    let blocks = suggestion.rules.iter().map(|suggested_rule| {
        let (side, other) = match suggested_rule.holder {
            Party::NewGroup => ("", &suggested_rule.peer),
            Party::Existing(_) => ("nodes", &suggested_rule.holder),
        };
        let rule = as_rule(suggested_rule);
        let (direction, protocol) = rules::words(&rule);
        let (port, other) = (suggested_rule.ports.first.to_string(), word(other));
        let mut parts = vec![&*name, side, direction, protocol, &port, &other];
        parts.retain(|part| !part.is_empty());
        rules::block(
            cloud,
            &rule,
            &label(&parts),
            value(&suggested_rule.holder),
            value(&suggested_rule.peer),
        )
    });
    heading(request, suggestion) + &join([block].into_iter().chain(blocks), "\n")
}

fn id_of(party: &Party) -> Peer {
    match party {
        Party::NewGroup => Peer::Group(NEW_ID.into()),
        Party::Existing(peer) => peer.clone(),
    }
}

fn as_rule(opening: &SuggestedRule) -> NewRule {
    NewRule {
        peer_account: None,
        holder: RuleTarget::Group(id_of(&opening.holder).to_string().into()),
        direction: opening.direction,
        ports: opening.ports,
        replies: false,
        peer: id_of(&opening.peer),
    }
}

/// `place` has the flags that say in which region and as whom. Each command runs only if the one before succeeded.
pub fn as_commands(request: &SuggestRequest, suggestion: &Suggestion, place: &[&str]) -> String {
    let group = group(request, suggestion);
    let line = |words: Vec<String>| {
        let words = Vec::from_iter(
            words
                .iter()
                .map(String::as_str)
                .chain(place.iter().copied()),
        );
        let alone = shell_words(&words).replace(&format!("'{NEW_ID}'"), "\"$group\"");
        alone.replace(&escaped(NEW_ID), "'\"$group\"'")
    };
    let (creation, changes) = match request.kind.cloud() {
        Cloud::Oci => on_oci(&group, suggestion),
        Cloud::Aws | Cloud::Gcp => on_aws(&group, suggestion),
    };
    let creation = format!("group=$({})", line(creation));
    let lines = [creation].into_iter().chain(changes.into_iter().map(line));
    format!("{}{}\n", heading(request, suggestion), join(lines, " &&\n"))
}

/// A text as it appears within JSON.
fn escaped(text: &str) -> String {
    json!(text).to_string().trim_matches('"').to_owned()
}

fn words(fixed: &str, flags: &[(&str, &str)]) -> Vec<String> {
    let flags = flags.iter().flat_map(|(flag, value)| [*flag, *value]);
    fixed.split(' ').chain(flags).map(str::to_owned).collect()
}

fn on_aws(group: &StorageGroup, suggestion: &Suggestion) -> (Vec<String>, Vec<Vec<String>>) {
    let tags = group
        .tags()
        .map(|(key, value)| json!({"Key": key, "Value": value}));
    let creation = words(
        "aws ec2 create-security-group --query GroupId --output text",
        &[
            ("--group-name", &group.name()),
            ("--description", "Shared storage"),
            ("--vpc-id", group.network),
            (
                "--tag-specifications",
                &json!([{"ResourceType": "security-group", "Tags": tags}]).to_string(),
            ),
        ],
    );
    let change = |verb: &str, holder: &str, permission: Json| {
        let permissions = json!([permission]).to_string();
        words(
            &format!("aws ec2 {verb}"),
            &[("--group-id", holder), ("--ip-permissions", &permissions)],
        )
    };
    // EC2 lets everything out of a new group.
    let everything = json!({"IpProtocol": "-1", "IpRanges": [{"CidrIp": "0.0.0.0/0"}]});
    let mut changes = vec![change("revoke-security-group-egress", NEW_ID, everything)];
    for opening in &suggestion.rules {
        let rule = as_rule(opening);
        let (direction, protocol) = rules::words(&rule);
        let (list, member) = match rule.peer {
            Peer::Group(_) => ("UserIdGroupPairs", "GroupId"),
            Peer::Range(IpNet::V4(_)) => ("IpRanges", "CidrIp"),
            Peer::Range(IpNet::V6(_)) => ("Ipv6Ranges", "CidrIpv6"),
            Peer::PrefixList(_) => ("PrefixListIds", "PrefixListId"),
        };
        changes.push(change(
            &format!("authorize-security-group-{direction}"),
            &id_of(&opening.holder).to_string(),
            json!({
                "IpProtocol": protocol, "FromPort": rule.ports.first, "ToPort": rule.ports.last,
                list: [{member: rule.peer.to_string()}],
            }),
        ));
    }
    (creation, changes)
}

fn on_oci(group: &StorageGroup, suggestion: &Suggestion) -> (Vec<String>, Vec<Vec<String>>) {
    let creation = words(
        "oci network nsg create --wait-for-state AVAILABLE --query data.id --raw-output",
        &[
            ("--display-name", &group.name()),
            ("--compartment-id", group.compartment),
            ("--vcn-id", group.network),
            (
                "--freeform-tags",
                &Json::from_iter(group.tags()).to_string(),
            ),
        ],
    );
    let change = |opening: &SuggestedRule| {
        let rule = as_rule(opening);
        let (peer, peer_type) = match rule.direction {
            Direction::Ingress => ("source", "sourceType"),
            Direction::Egress => ("destination", "destinationType"),
        };
        let (number, options) = match rule.ports.protocol {
            Protocol::Udp => ("17", "udpOptions"),
            _ => ("6", "tcpOptions"),
        };
        let written = json!([{
            "direction": rules::words(&rule).0.to_uppercase(), "protocol": number,
            peer: rule.peer.to_string(), peer_type: rules::oci_peer_type(&rule.peer),
            options: {"destinationPortRange": {"min": rule.ports.first, "max": rule.ports.last}},
        }]);
        words(
            "oci network nsg rules add",
            &[
                ("--nsg-id", &id_of(&opening.holder).to_string()),
                ("--security-rules", &written.to_string()),
            ],
        )
    };
    (creation, suggestion.rules.iter().map(change).collect())
}
