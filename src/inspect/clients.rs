//! The nodes of some storage's owners, with the groups that they really carry.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde::Deserialize;

use crate::aws::{Aws, ec2};
use crate::core::cluster::Cluster;
use crate::core::error::CloudError;
use crate::core::ids::{Groups, SubnetId};
use crate::core::kinds::{Category, Cloud};
use crate::core::observation::Observation;
use crate::core::owner::{self, EKS_OWN_TAG};
use crate::diagnosis::survey::{Client, Clients};
use crate::engine::paging;
use crate::oci::Oci;
use crate::oci::client::{Api, Call};
use crate::oci::wire::{is_final, or_empty};

const LIST_NODE_POOLS: Call = Call {
    name: "ListNodePools",
    api: Api::Oke,
    path: "nodePools",
    permission: "inspect cluster-node-pools",
};

pub async fn on_aws(aws: &Aws, observation: &Observation<'_>) -> Result<Clients, CloudError> {
    let (mut clients, owners) = (Clients::default(), &observation.owners.found);
    let has_clients =
        observation.storage.kind.category() == Category::Storage && !owners.is_empty();
    let Some(vpc) = observation
        .network
        .as_ref()
        .filter(|_| has_clients)
        .map(|network| &*network.id)
    else {
        return Ok(clients);
    };
    let filters = [("vpc-id", vpc), ("instance-state-name", "running")];
    let instances = paging::all(|token| ec2::instances(aws, &filters, token)).await?;

    for name in owners.iter().map(|owner| owner.name()) {
        let is_node = |instance: &&ec2::Instance| {
            let claims = owner::claims(&instance.tags, Cloud::Aws, &aws.run.config.owner_tags);
            claims.iter().any(|claim| claim.name == name)
        };
        let nodes: Vec<&ec2::Instance> = instances.iter().filter(is_node).collect();
        for node in &nodes {
            clients.found.push(Client {
                groups: node.groups.clone(),
                address: node.address.map(IpNet::from),
                ..Client::default()
            });
        }
        if nodes.is_empty() {
            clients
                .doubts
                .push(format!("{name} has no running EC2 node in {vpc}"));
            let own_group = observation.groups.iter().find(|group| {
                group
                    .tags
                    .get(EKS_OWN_TAG)
                    .is_some_and(|cluster| cluster == name)
            });
            if let Some(group) = own_group {
                clients.doubts.push(format!(
                    "its Fargate pods carry {}, so the rules are checked for that group",
                    group.name
                ));
                clients.found.push(Client {
                    groups: [group.id.clone()].into(),
                    supposed: true,
                    ..Client::default()
                });
            }
        }
    }
    Ok(clients)
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct NodePool {
    #[serde(default, deserialize_with = "or_empty")]
    lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    node_config_details: NodeConfig,
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct NodeConfig {
    #[serde(deserialize_with = "or_empty")]
    nsg_ids: Groups,
    #[serde(deserialize_with = "or_empty")]
    placement_configs: Vec<Placement>,
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Placement {
    subnet_id: SubnetId,
}

pub async fn on_oci(oci: &Oci, observation: &Observation<'_>) -> Result<Clients, CloudError> {
    let mut clients = Clients::default();
    for owner in &observation.owners.found {
        let Cluster::Oke(cluster) = &owner.cluster else {
            continue;
        };
        let query = [
            ("compartmentId", cluster.compartment.as_str()),
            ("clusterId", &cluster.id),
        ];
        let pools: Vec<NodePool> = oci.read_all(&LIST_NODE_POOLS, "", &query).await?;
        let mut places = BTreeSet::new();
        for nodes in pools
            .iter()
            .filter(|pool| !is_final(&pool.lifecycle_state))
            .map(|pool| &pool.node_config_details)
        {
            places.extend(
                nodes
                    .placement_configs
                    .iter()
                    .map(|place| (&place.subnet_id, &nodes.nsg_ids)),
            );
        }
        if places.is_empty() {
            clients.doubts.push(format!(
                "{} has no managed node pool in its compartment",
                cluster.name
            ));
        }
        for (subnet, groups) in places {
            clients.found.push(Client {
                groups: groups.clone(),
                subnet: Some(subnet.clone()),
                ..Client::default()
            });
        }
    }
    Ok(clients)
}
