//! The calls that find the instances in a network security group, or in some compartments.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use serde::Deserialize;

use super::Oci;
use super::client::Call;
use super::instances::{self, Instance, Vnic};
use super::network::network;
use super::wire::type_of;

use crate::core::model::error::CloudError;
use crate::core::model::ids::{EndpointId, GroupId};
use crate::core::model::topology::{Occupant, Place};

const LIST_MEMBERS: Call = network(
    "ListNetworkSecurityGroupVnics",
    "networkSecurityGroups/{}/vnics",
    "use network-security-groups",
);

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Member {
    pub vnic_id: EndpointId,
    pub resource_id: Option<String>,
}

/// They may be in any compartment.
pub async fn members(oci: &Oci, group: &GroupId) -> Result<Vec<Member>, CloudError> {
    oci.read_all(&LIST_MEMBERS, group, &[]).await
}

pub async fn of(oci: &Oci, place: &Place) -> Result<Vec<Occupant>, CloudError> {
    let mut found = match place {
        Place::Group(group) => {
            let members = members(oci, group).await?;
            let ids = members
                .iter()
                .filter_map(|member| member.resource_id.as_deref());
            instances::with_ids(
                oci,
                &BTreeSet::from_iter(ids.filter(|id| type_of(id) == Some("instance"))),
            )
            .await?
        }
        Place::Network(network) => instances::in_compartments(oci, &network.compartments).await?,
    };
    found.retain(|instance| !instance.lifecycle_state.starts_with("TERMINAT"));
    let vnics = match place {
        Place::Group(_) => BTreeMap::new(),
        Place::Network(_) => instances::primary_vnics(oci, &found).await?,
    };
    let occupant = |instance: Instance| Occupant {
        clusters: instance.clusters(oci),
        ranges: vnics
            .get(&instance.id)
            .into_iter()
            .flat_map(Vnic::addresses)
            .map(IpNet::from)
            .collect(),
        id: instance.id,
    };
    Ok(found.into_iter().map(occupant).collect())
}
