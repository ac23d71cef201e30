//! The calls that find a compute instance's place in its network.

use std::collections::BTreeSet;
use std::net::IpAddr;

use futures_util::{StreamExt, TryStreamExt, stream};
use serde::Deserialize;

use super::Oci;
use super::client::Call;
use super::network::{self, network};
use super::wire::{Tagged, or_empty};
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, NodeId, SubnetId};
use crate::core::model::topology::Node;

pub const AT_ONCE: usize = 8;

pub const GET_INSTANCE: Call = network("GetInstance", "instances/{}", "read instances");
const LIST_ATTACHMENTS: Call = network(
    "ListVnicAttachments",
    "vnicAttachments",
    "inspect vnic-attachments",
);
const GET_VNIC: Call = network("GetVnic", "vnics/{}", "inspect vnics");

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Instance {
    pub id: String,
    compartment_id: String,
    pub lifecycle_state: String,
    #[serde(flatten)]
    pub tags: Tagged,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Attachment {
    vnic_id: Option<String>,
    lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    time_created: String,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Vnic {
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

pub async fn running(oci: &Oci, ids: &BTreeSet<NodeId>) -> Result<Vec<Node>, CloudError> {
    let reading = stream::iter(ids).map(|id| node(oci, id)).buffered(AT_ONCE);
    let all: Vec<Option<Node>> = reading.try_collect().await?;
    Ok(all.into_iter().flatten().collect())
}

async fn node(oci: &Oci, id: &NodeId) -> Result<Option<Node>, CloudError> {
    let instance: Instance = oci.get(&GET_INSTANCE, id).await?;
    if instance.lifecycle_state != "RUNNING" {
        return Ok(None);
    }
    let Some(vnic) = primary_vnic(oci, &instance).await? else {
        return Ok(None);
    };
    Ok(Some(Node {
        id: id.clone(),
        network: network::subnet(oci, &vnic.subnet_id).await?.network,
        addresses: vnic.addresses(),
        subnet: vnic.subnet_id,
        groups: vnic.nsg_ids,
        ..Node::default()
    }))
}

/// The drivers mount from the primary VNIC. It is the oldest as a rule, and any others are for pods.
pub async fn primary_vnic(oci: &Oci, instance: &Instance) -> Result<Option<Vnic>, CloudError> {
    let query = [
        ("compartmentId", instance.compartment_id.as_str()),
        ("instanceId", &instance.id),
    ];
    let mut attachments: Vec<Attachment> = oci.read_all(&LIST_ATTACHMENTS, "", &query).await?;
    attachments.retain(|attachment| attachment.lifecycle_state == "ATTACHED");
    attachments.sort_by(|a, b| a.time_created.cmp(&b.time_created));
    for vnic_id in attachments
        .iter()
        .filter_map(|attachment| attachment.vnic_id.as_ref())
    {
        let vnic: Vnic = oci.get(&GET_VNIC, vnic_id).await?;
        if vnic.is_primary {
            return Ok(Some(vnic));
        }
    }
    Ok(None)
}
