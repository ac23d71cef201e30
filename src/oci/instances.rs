//! The calls that find a compute instance's place in its network.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use futures_util::future::try_join;
use serde::Deserialize;
use serde::de::DeserializeOwned;

use super::Oci;
use super::client::{Call, each};
use super::network::{self, network};
use super::wire::{Tagged, or_empty};
use crate::core::catalog::clouds::Cloud;
use crate::core::model::cluster::{Cluster, OkeCluster};
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, NodeId, RouteTableId, SubnetId};
use crate::core::model::topology::Node;
use crate::core::ownership::owner;

/// Up to this many instances are asked about one by one. For more, the lists of their compartments and subnets take fewer calls.
const FEW: usize = 8;

pub const GET_INSTANCE: Call = network("GetInstance", "instances/{}", "read instances");
const LIST_ATTACHMENTS: Call = network(
    "ListVnicAttachments",
    "vnicAttachments",
    "inspect vnic-attachments",
);
pub const GET_VNIC: Call = network("GetVnic", "vnics/{}", "inspect vnics");
const LIST_PRIVATE_IPS: Call = network("ListPrivateIps", "privateIps", "inspect private-ips");
pub const LIST_INSTANCES: Call = network("ListInstances", "instances", "read instances");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: String,
    compartment_id: String,
    pub lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    metadata: Metadata,
    #[serde(flatten)]
    pub tags: Tagged,
}

/// The rest of it may hold secrets, and is not decoded.
#[derive(Default, Deserialize)]
struct Metadata {
    /// OKE sets it on the nodes of a node pool.
    #[serde(rename = "oke-pool-id")]
    node_pool: Option<String>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    instance_id: String,
    vnic_id: Option<String>,
    lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    time_created: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vnic {
    id: String,
    pub route_table_id: Option<RouteTableId>,
    #[serde(default, deserialize_with = "or_empty")]
    is_primary: bool,
    subnet_id: SubnetId,
    private_ip: Option<IpAddr>,
    #[serde(default, deserialize_with = "or_empty")]
    ipv6_addresses: Vec<IpAddr>,
    #[serde(default, deserialize_with = "or_empty")]
    nsg_ids: Groups,
}

impl Vnic {
    pub fn addresses(&self) -> Vec<IpAddr> {
        let v6 = self.ipv6_addresses.first().copied();
        self.private_ip.into_iter().chain(v6).collect()
    }
}

/// All that some lists have, each of which is given by its query.
async fn in_lists<T: DeserializeOwned>(
    oci: &Oci,
    list: &Call,
    queries: BTreeSet<Vec<(&str, &str)>>,
) -> Result<Vec<T>, CloudError> {
    let lists = each(queries, async |mut query| {
        query.push(("limit", "1000"));
        oci.read_all::<T>(list, "", &query).await
    })
    .await?;
    Ok(lists.into_iter().flatten().collect())
}

pub async fn in_compartments(
    oci: &Oci,
    compartments: &BTreeSet<String>,
) -> Result<Vec<Instance>, CloudError> {
    let queries = compartments
        .iter()
        .map(|id| vec![("compartmentId", id.as_str())]);
    in_lists(oci, &LIST_INSTANCES, queries.collect()).await
}

/// A cluster's nodes are mostly in one compartment, so its list is tried first.
pub async fn with_ids(oci: &Oci, ids: &BTreeSet<&str>) -> Result<Vec<Instance>, CloudError> {
    let mut found = Vec::new();
    if let Some(id) = ids.first().filter(|_| ids.len() > FEW) {
        let first: Instance = oci.get(&GET_INSTANCE, id).await?;
        // What the list does not give is asked for by its id.
        found = in_compartments(oci, &[first.compartment_id].into())
            .await
            .unwrap_or_default();
        found.retain(|instance| ids.contains(&*instance.id));
    }
    let rest = ids - &found.iter().map(|instance| &*instance.id).collect();
    let rest = each(rest, async |id| oci.get(&GET_INSTANCE, id).await).await?;
    found.extend(rest);
    found.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(found)
}

pub async fn running(oci: &Oci, ids: &BTreeSet<NodeId>) -> Result<Vec<Node>, CloudError> {
    nodes(
        oci,
        with_ids(oci, &ids.iter().map(|id| &**id).collect()).await?,
    )
    .await
}

/// The instances whose tags name a cluster, and that are in none of its node pools.
pub async fn self_managed(oci: &Oci, cluster: &OkeCluster) -> Result<Vec<Node>, CloudError> {
    let mut listed = in_compartments(oci, &oci.compartments_of(cluster)).await?;
    let whole = Cluster::Oke(cluster.clone());
    listed.retain(|instance| {
        let named = instance.clusters(oci);
        instance.metadata.node_pool.is_none()
            && named
                .iter()
                .any(|name| whole.names().contains(&name.as_str()))
    });
    nodes(oci, listed).await
}

impl Instance {
    /// Those that its tags name.
    pub fn clusters(&self, oci: &Oci) -> Vec<String> {
        owner::clusters_of_node(&self.tags.flat(), Cloud::Oci, &oci.run.config.owner_tags)
    }
}

/// Those of the instances that run.
async fn nodes(oci: &Oci, mut instances: Vec<Instance>) -> Result<Vec<Node>, CloudError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct PrivateIp {
        vnic_id: Option<String>,
        is_primary: Option<bool>,
        route_table_id: Option<RouteTableId>,
    }

    instances.retain(|instance| instance.lifecycle_state == "RUNNING");
    let mut vnics = primary_vnics(oci, &instances).await?;
    let queries = vnics.values().map(|vnic| match vnics.len() > FEW {
        true => vec![("subnetId", &*vnic.subnet_id)],
        false => vec![("vnicId", &*vnic.id)],
    });
    let subnets = BTreeSet::from_iter(vnics.values().map(|vnic| &vnic.subnet_id));
    let (subnets, private_ips) = try_join(
        each(subnets, async |id| {
            Ok((id.clone(), network::subnet(oci, id).await?.network))
        }),
        in_lists::<PrivateIp>(oci, &LIST_PRIVATE_IPS, queries.collect()),
    )
    .await?;
    let primary = private_ips
        .into_iter()
        .filter(|found| found.is_primary == Some(true));
    let mut tables =
        BTreeMap::from_iter(primary.filter_map(|found| found.vnic_id.zip(found.route_table_id)));
    let networks = BTreeMap::from_iter(subnets);
    let node = |instance: &Instance| {
        let vnic = vnics.remove(&instance.id)?;
        Some(Node {
            id: instance.id.as_str().into(),
            network: networks[&vnic.subnet_id].clone(),
            addresses: vnic.addresses(),
            // An address's table comes before its VNIC's.
            route_table: tables.remove(&vnic.id).or(vnic.route_table_id),
            subnet: vnic.subnet_id,
            groups: vnic.nsg_ids,
            ..Node::default()
        })
    };
    Ok(instances.iter().filter_map(node).collect())
}

/// By their instances' ids. The drivers mount from the primary VNIC. It is the oldest as a rule, and any others are for pods.
pub async fn primary_vnics(
    oci: &Oci,
    instances: &[Instance],
) -> Result<BTreeMap<String, Vnic>, CloudError> {
    let queries = instances.iter().map(|instance| {
        let own = (instances.len() <= FEW).then_some(("instanceId", &*instance.id));
        Vec::from_iter(
            [("compartmentId", &*instance.compartment_id)]
                .into_iter()
                .chain(own),
        )
    });
    let mut attachments: Vec<Attachment> =
        in_lists(oci, &LIST_ATTACHMENTS, queries.collect()).await?;
    attachments.retain(|attachment| attachment.lifecycle_state == "ATTACHED");
    attachments.sort_by(|a, b| a.time_created.cmp(&b.time_created));
    let mut attached = BTreeMap::<String, Vec<String>>::new();
    for attachment in attachments {
        attached
            .entry(attachment.instance_id)
            .or_default()
            .extend(attachment.vnic_id);
    }
    let reading = each(instances, async |instance| {
        for id in attached.get(&instance.id).into_iter().flatten() {
            let vnic: Vnic = oci.get(&GET_VNIC, id).await?;
            if vnic.is_primary {
                return Ok(Some((instance.id.clone(), vnic)));
            }
        }
        Ok(None)
    });
    Ok(reading.await?.into_iter().flatten().collect())
}
