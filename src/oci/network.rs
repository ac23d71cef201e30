//! The calls about what surrounds storage: subnets, network security groups, security lists and OKE clusters.

use serde::Deserialize;

use super::Oci;
use super::client::{Api, Call};
use super::wire::{Tagged, is_final, or_empty};
use crate::core::model::{Group, GroupId};
use crate::core::outcome::Problem;
use crate::core::owner::{OkeCluster, is_state_id};
use crate::core::rule::{ALL_PORTS, Direction, Peer, Protocol, Rule};

const fn network(name: &'static str, path: &'static str, permission: &'static str) -> Call {
    Call {
        name,
        api: Api::Network,
        path,
        permission,
    }
}
const GET_SUBNET: Call = network("GetSubnet", "subnets/{}", "inspect subnets");
const GET_SECURITY_LIST: Call = network(
    "GetSecurityList",
    "securityLists/{}",
    "inspect security-lists",
);
const GET_GROUP: Call = network(
    "GetNetworkSecurityGroup",
    "networkSecurityGroups/{}",
    "use network-security-groups",
);
const LIST_GROUPS: Call = network(
    "ListNetworkSecurityGroups",
    "networkSecurityGroups",
    "use network-security-groups",
);
const LIST_RULES: Call = network(
    "ListNetworkSecurityGroupSecurityRules",
    "networkSecurityGroups/{}/securityRules",
    "use network-security-groups",
);
pub const LIST_CLUSTERS: Call = Call {
    name: "ListClusters",
    api: Api::Oke,
    path: "clusters",
    permission: "inspect clusters",
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Subnet {
    pub id: String,
    pub vcn_id: String,
    pub compartment_id: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub display_name: String,
    pub cidr_block: Option<ipnet::IpNet>,
    #[serde(default, deserialize_with = "or_empty")]
    security_list_ids: Vec<String>,
    #[serde(flatten)]
    pub tags: Tagged,
}

pub async fn subnet(oci: &Oci, id: &str) -> Result<Subnet, Problem> {
    oci.get(&GET_SUBNET, id).await
}

/// A cluster or a network security group.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Named {
    id: String,
    #[serde(alias = "displayName", default, deserialize_with = "or_empty")]
    name: String,
    vcn_id: Option<String>,
    lifecycle_state: String,
    #[serde(flatten)]
    tags: Tagged,
}

impl Named {
    fn is_live_in(&self, vcn: &str) -> bool {
        self.vcn_id.as_deref() == Some(vcn) && !is_final(&self.lifecycle_state)
    }

    fn into_group(self) -> Group {
        Group {
            id: GroupId(self.id),
            name: self.name,
            tags: self.tags.flat(),
            rules: Vec::new(),
        }
    }
}

pub async fn clusters(oci: &Oci, compartment: &str, vcn: &str) -> Result<Vec<OkeCluster>, Problem> {
    let listed: Vec<Named> = oci
        .list(&LIST_CLUSTERS, "", &[("compartmentId", compartment)])
        .await?;
    let live = listed
        .into_iter()
        .filter(|cluster| cluster.is_live_in(vcn))
        .map(|cluster| OkeCluster {
            state_id: cluster
                .tags
                .flat()
                .into_iter()
                .find(|(key, value)| is_state_id(key) && !value.is_empty())
                .map(|(_, value)| value),
            id: cluster.id,
            name: cluster.name,
            compartment: compartment.to_owned(),
            has_namesake: false,
        });
    Ok(live.collect())
}

/// The groups of a VCN in one compartment, without their rules.
pub async fn groups(oci: &Oci, compartment: &str, vcn: &str) -> Result<Vec<Group>, Problem> {
    let listed: Vec<Named> = oci
        .list(
            &LIST_GROUPS,
            "",
            &[("compartmentId", compartment), ("vcnId", vcn)],
        )
        .await?;
    Ok(listed
        .into_iter()
        .filter(|group| group.is_live_in(vcn))
        .map(Named::into_group)
        .collect())
}

/// One group, without its rules.
pub async fn group(oci: &Oci, id: &GroupId) -> Result<Group, Problem> {
    oci.get(&GET_GROUP, &id.0).await.map(Named::into_group)
}

pub async fn group_rules(oci: &Oci, id: &GroupId) -> Result<Vec<Rule>, Problem> {
    let listed: Vec<WireRule> = oci.list(&LIST_RULES, &id.0, &[]).await?;
    Ok(listed.iter().filter_map(WireRule::rule).collect())
}

/// The rules of a subnet's security lists, which apply together with those of the groups.
pub async fn subnet_rules(oci: &Oci, subnet: &Subnet) -> Result<Vec<Rule>, Problem> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct SecurityList {
        #[serde(default, deserialize_with = "or_empty")]
        ingress_security_rules: Vec<WireRule>,
        #[serde(default, deserialize_with = "or_empty")]
        egress_security_rules: Vec<WireRule>,
    }
    let mut rules = Vec::new();
    for id in &subnet.security_list_ids {
        let list: SecurityList = oci.get(&GET_SECURITY_LIST, id).await?;
        rules.extend(
            list.ingress_security_rules
                .iter()
                .chain(&list.egress_security_rules)
                .filter_map(WireRule::rule),
        );
    }
    Ok(rules)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WireRule {
    direction: Option<String>,
    protocol: String,
    source: Option<String>,
    destination: Option<String>,
    is_stateless: Option<bool>,
    tcp_options: Option<PortOptions>,
    udp_options: Option<PortOptions>,
}

#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "camelCase")]
struct PortOptions {
    destination_port_range: Option<PortRange>,
    source_port_range: Option<PortRange>,
}

#[derive(Clone, Copy, Deserialize)]
struct PortRange {
    min: u16,
    max: u16,
}

impl WireRule {
    /// `None` for a rule about another protocol, or about Oracle's own services.
    fn rule(&self) -> Option<Rule> {
        // A security list's rules have no direction, only a source or a destination.
        let (direction, peer) = match (self.direction.as_deref(), &self.source) {
            (Some("INGRESS") | None, Some(source)) => (Direction::Ingress, source),
            _ => (Direction::Egress, self.destination.as_ref()?),
        };
        let peer = if peer.starts_with("ocid1.") {
            Peer::Group(peer.as_str().into())
        } else {
            Peer::Range(peer.parse().ok()?)
        };
        let protocol = Protocol::parse(&self.protocol)?;
        let options = if protocol == Protocol::Udp {
            self.udp_options
        } else {
            self.tcp_options
        }
        .unwrap_or_default();
        let ports =
            |range: Option<PortRange>| range.map_or(ALL_PORTS, |range| range.min..=range.max);
        let (ports, source_ports) = (
            ports(options.destination_port_range),
            ports(options.source_port_range),
        );
        Some(Rule {
            direction,
            protocol,
            ports,
            source_ports,
            peer,
            stateless: self.is_stateless.unwrap_or(false),
        })
    }
}
