//! The calls about what lies around storage: node pools, routes, peerings, addresses and export options.

use std::collections::BTreeSet;
use std::net::IpAddr;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;
use serde_json::Value;

use super::Oci;
use super::client::{AT_ONCE, Api, Call};
use super::instances::{GET_VNIC, Vnic};
use super::network::network;
use super::storage::{self, GET_EXPORT};
use super::wire::{is_final, or_empty, type_of};
use crate::core::model::cluster::OkeCluster;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, NetworkId, PeeringId, RouteTableId, ServerId, SubnetId};
use crate::core::model::resources::Storage;
use crate::core::model::serving::{ExportOption, Server, Share, parse_range};
use crate::core::model::topology::{Destination, Hop, Peering, Pool, Route};

const LIST_NODE_POOLS: Call = Call {
    name: "ListNodePools",
    api: Api::Oke,
    path: "nodePools",
    permission: "inspect cluster-node-pools",
};
const LIST_VIRTUAL_NODE_POOLS: Call = Call {
    name: "ListVirtualNodePools",
    api: Api::Oke,
    path: "virtualNodePools",
    permission: "inspect cluster-virtualnode-pools",
};
const GET_ROUTE_TABLE: Call = network("GetRouteTable", "routeTables/{}", "inspect route-tables");
pub const GET_PEERING: Call = network(
    "GetLocalPeeringGateway",
    "localPeeringGateways/{}",
    "inspect local-peering-gateways",
);
pub const GET_PRIVATE_IP: Call = network("GetPrivateIp", "privateIps/{}", "inspect private-ips");
const GET_IPV6: Call = network("GetIpv6", "ipv6/{}", "read ipv6s");

/// A managed or a virtual node pool.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct WirePool {
    id: String,
    #[serde(alias = "displayName", default, deserialize_with = "or_empty")]
    name: String,
    #[serde(default, deserialize_with = "or_empty")]
    lifecycle_state: String,
    /// On virtual nodes it is each pod that mounts.
    #[serde(alias = "podConfiguration", default, deserialize_with = "or_empty")]
    node_config_details: Placement,
    /// Of a pool that was made without those details.
    #[serde(default, deserialize_with = "or_empty")]
    subnet_ids: Vec<SubnetId>,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Placement {
    #[serde(deserialize_with = "or_empty")]
    nsg_ids: Groups,
    subnet_id: Option<SubnetId>,
    #[serde(deserialize_with = "or_empty")]
    placement_configs: Vec<Placement>,
}

pub async fn node_pools(oci: &Oci, cluster: &OkeCluster) -> Result<Vec<Pool>, CloudError> {
    pools(oci, &LIST_NODE_POOLS, cluster).await
}

pub async fn virtual_node_pools(oci: &Oci, cluster: &OkeCluster) -> Result<Vec<Pool>, CloudError> {
    pools(oci, &LIST_VIRTUAL_NODE_POOLS, cluster).await
}

/// A pool that is being deleted still has nodes, and may be in another compartment than its cluster.
pub async fn remaining_pools(
    oci: &Oci,
    cluster: &OkeCluster,
    compartments: &BTreeSet<String>,
) -> Result<usize, CloudError> {
    let mut pools = Vec::new();
    for compartment in compartments {
        for list in [&LIST_NODE_POOLS, &LIST_VIRTUAL_NODE_POOLS] {
            pools.extend(listed_pools(oci, list, compartment, cluster).await?);
        }
    }
    pools.retain(|pool| pool.lifecycle_state != "DELETED");
    Ok(pools.len())
}

async fn listed_pools(
    oci: &Oci,
    list: &Call,
    compartment: &str,
    cluster: &OkeCluster,
) -> Result<Vec<WirePool>, CloudError> {
    let query = [("compartmentId", compartment), ("clusterId", &cluster.id)];
    oci.read_all(list, "", &query).await
}

async fn pools(oci: &Oci, list: &Call, cluster: &OkeCluster) -> Result<Vec<Pool>, CloudError> {
    let compartments = oci.compartments_of(cluster);
    let listing = stream::iter(&compartments)
        .map(|compartment| listed_pools(oci, list, compartment, cluster));
    let mut listed = listing.buffered(AT_ONCE).try_concat().await?;
    listed.retain(|pool| !is_final(&pool.lifecycle_state));
    let pool = |found: WirePool| {
        let place = found.node_config_details;
        let of_zones = place
            .placement_configs
            .into_iter()
            .filter_map(|placement| placement.subnet_id);
        let mut subnets = Vec::from_iter(of_zones.chain(place.subnet_id));
        if subnets.is_empty() {
            subnets = found.subnet_ids;
        }
        subnets.sort();
        subnets.dedup();
        Pool {
            name: if found.name.is_empty() {
                found.id.clone()
            } else {
                found.name
            },
            id: found.id.into(),
            subnets,
            groups: Some(place.nsg_ids),
        }
    };
    Ok(listed.into_iter().map(pool).collect())
}

pub async fn routes(oci: &Oci, table: &str) -> Result<Vec<Route>, CloudError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Table {
        #[serde(default, deserialize_with = "or_empty")]
        route_rules: Vec<Rule>,
    }
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Rule {
        destination: Option<String>,
        cidr_block: Option<String>,
        network_entity_id: String,
    }
    let route = |rule: Rule| {
        let text = rule.destination.or(rule.cidr_block).unwrap_or_default();
        Route {
            destination: text
                .parse()
                .map_or(Destination::Services(text), Destination::Range),
            hop: Hop::of_ocid(&rule.network_entity_id),
            target: rule.network_entity_id.into(),
        }
    };
    let table: Table = oci.get(&GET_ROUTE_TABLE, table).await?;
    Ok(table.route_rules.into_iter().map(route).collect())
}

pub async fn peering(oci: &Oci, id: &str) -> Result<Peering, CloudError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Gateway {
        vcn_id: NetworkId,
        peering_status: String,
        peer_id: Option<PeeringId>,
    }
    let own: Gateway = oci.get(&GET_PEERING, id).await?;
    let mut networks = vec![own.vcn_id];
    if let Some(peer) = &own.peer_id {
        networks.push(oci.get::<Gateway>(&GET_PEERING, peer).await?.vcn_id);
    }
    Ok(Peering {
        id: id.into(),
        networks,
        peer: own.peer_id,
        fault: (own.peering_status != "PEERED")
            .then(|| format!("in the state {}, not PEERED", own.peering_status)),
    })
}

/// One of a mount target's addresses: a private IP, or an IPv6 address.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Address {
    pub ip_address: IpAddr,
    route_table_id: Option<RouteTableId>,
    vnic_id: Option<String>,
}

pub async fn address(oci: &Oci, id: &str) -> Result<Address, CloudError> {
    let call = if type_of(id) == Some("ipv6") {
        &GET_IPV6
    } else {
        &GET_PRIVATE_IP
    };
    oci.get(call, id).await
}

impl Address {
    /// Its own comes before its VNIC's.
    pub async fn route_table(&self, oci: &Oci) -> Result<Option<RouteTableId>, CloudError> {
        match (&self.route_table_id, &self.vnic_id) {
            (None, Some(id)) => Ok(oci.get::<Vnic>(&GET_VNIC, id).await?.route_table_id),
            (own, _) => Ok(own.clone()),
        }
    }
}

/// A mount target's private IPs. A volume names one address, so one of IPv6 is only another way to the first of them.
pub async fn servers(oci: &Oci, storage: &Storage) -> Result<Vec<Server>, CloudError> {
    let mut servers: Vec<Server> = Vec::new();
    for id in &storage.interfaces {
        let found = address(oci, id).await?;
        match servers.first_mut().filter(|_| found.ip_address.is_ipv6()) {
            Some(first) => first.addresses.push(found.ip_address),
            None => servers.push(Server {
                id: ServerId::from(&**id),
                addresses: vec![found.ip_address],
                route_table: found.route_table(oci).await?,
                ..Server::default()
            }),
        }
    }
    Ok(servers)
}

/// A mount target's exports. Each is read by itself, because a list gives no options.
pub async fn shares(oci: &Oci, storage: &Storage) -> Result<Vec<Share>, CloudError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct Export {
        path: String,
        lifecycle_state: String,
        #[serde(default, deserialize_with = "or_empty")]
        export_options: Vec<Value>,
    }
    let Some(export_set) = &storage.export_set else {
        return Ok(Vec::new());
    };
    let listed = storage::exports(oci, "exportSetId", export_set).await?;
    let reading = stream::iter(listed).map(async |listed| {
        let found: Export = oci.get(&GET_EXPORT, &listed.id).await?;
        Ok(Share {
            id: listed.id.into(),
            parent: Some(listed.file_system_id),
            status: found.lifecycle_state,
            path: Some(found.path),
            export_options: Some(
                found
                    .export_options
                    .into_iter()
                    .map(export_option)
                    .collect(),
            ),
            ..Share::default()
        })
    });
    reading.buffered(AT_ONCE).try_collect().await
}

fn export_option(original: Value) -> ExportOption {
    let flavours = original["allowedAuth"].as_array().into_iter().flatten();
    ExportOption {
        sources: original["source"]
            .as_str()
            .and_then(parse_range)
            .map(|range| vec![range]),
        is_read_only: original["access"] == "READ_ONLY",
        // An option that leaves these two out gets the stricter setting.
        needs_privileged_port: original["requirePrivilegedSourcePort"] != false,
        root_squash: Some(original["identitySquash"].as_str().unwrap_or("ROOT"))
            .filter(|setting| *setting != "NONE")
            .map(|setting| format!("identitySquash: {setting}")),
        flavours: flavours
            .filter_map(Value::as_str)
            .map(str::to_lowercase)
            .collect(),
        original,
    }
}
