//! Reads both ends of a mount: the storage with all its rules, and its owners' nodes as they really are.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde::Deserialize;

use crate::aws::target::Target;
use crate::aws::{Aws, ec2};
use crate::core::model::{Cloud, Groups, Kind, Observation};
use crate::core::outcome::{Outcome, Problem};
use crate::core::owner::{self, EKS_OWN_TAG};
use crate::core::reach::Party;
use crate::oci::client::{Api, Call};
use crate::oci::subject::read_rules;
use crate::oci::wire::{is_final, or_empty};
use crate::oci::{Oci, network};
use crate::{engine, paging};

const LIST_NODE_POOLS: Call = Call {
    name: "ListNodePools",
    api: Api::Oke,
    path: "nodePools",
    permission: "inspect cluster-node-pools",
};

pub struct Survey {
    pub about: Outcome,
    pub seen: Observation,
    /// The subnet of storage whose own address is not read.
    pub subnet: Option<IpNet>,
    pub nodes: Vec<Party>,
    /// Why `nodes` may not be all of the storage's clients.
    pub doubts: Vec<String>,
}

/// Something with these groups, and their rules.
pub fn party(seen: &Observation, groups: &Groups, address: Option<IpNet>) -> Party {
    let partial = seen.unread_rules.is_some() || groups.iter().any(|id| seen.group(id).is_none());
    Party {
        groups: groups.clone(),
        address,
        rules: seen.rules_of(groups).cloned().collect(),
        partial,
        supposed: false,
    }
}

pub async fn on_aws(aws: &Aws, target: &Target) -> Result<Survey, Problem> {
    let mut survey = Survey {
        about: aws.outcome(),
        seen: aws.observe(target).await?,
        subnet: None,
        nodes: Vec::new(),
        doubts: Vec::new(),
    };
    let Survey {
        seen,
        nodes,
        doubts,
        ..
    } = &mut survey;
    let Some(vpc) = seen
        .storage
        .network
        .clone()
        .filter(|_| seen.storage.kind != Kind::EksNode)
    else {
        return Ok(survey);
    };
    if seen.groups.is_empty() {
        seen.groups = ec2::groups(aws, "vpc-id", &vpc).await?.into();
    }
    let filters = [("vpc-id", vpc.as_str()), ("instance-state-name", "running")];
    let instances = if seen.owners.found.is_empty() {
        Vec::new()
    } else {
        paging::all(|token| ec2::instances(aws, &filters, token)).await?
    };
    for owner in &seen.owners.found {
        let is_node = |instance: &&ec2::Instance| {
            owner::claims(&instance.tags, Cloud::Aws, &aws.run.config.owner_tags)
                .iter()
                .any(|claim| claim.name == owner.cluster)
        };
        let before = nodes.len();
        nodes.extend(
            instances
                .iter()
                .filter(is_node)
                .map(|node| party(seen, &node.groups, node.address.map(IpNet::from))),
        );
        if nodes.len() == before {
            doubts.push(format!(
                "{} has no running EC2 node in {vpc}",
                owner.cluster
            ));
            if let Some(group) = seen
                .groups
                .iter()
                .find(|group| group.tags.get(EKS_OWN_TAG) == Some(&owner.cluster))
            {
                doubts.push(format!(
                    "its Fargate pods carry {}, so the rules are checked for that group",
                    group.name
                ));
                nodes.push(Party {
                    supposed: true,
                    ..party(seen, &[group.id.clone()].into(), None)
                });
            }
        }
    }
    Ok(survey)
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
    subnet_id: String,
}

pub async fn on_oci(oci: &Oci, id: &str) -> Result<Survey, Problem> {
    let mut survey = Survey {
        about: oci.outcome(),
        seen: oci.observe(id).await?,
        subnet: None,
        nodes: Vec::new(),
        doubts: Vec::new(),
    };
    let Some(endpoint) = survey.seen.storage.endpoints.first().cloned() else {
        return Ok(survey);
    };
    let subnet = network::subnet(oci, &endpoint.subnet).await?;
    let groups = endpoint
        .groups
        .union(&engine::plan(&oci.run, &survey.seen, Default::default()).wanted)
        .cloned()
        .collect();
    read_rules(oci, &mut survey.seen, &groups, &subnet).await?;
    survey.subnet = subnet.cidr_block;

    for cluster in survey
        .seen
        .owners
        .found
        .clone()
        .into_iter()
        .filter_map(|owner| owner.oke)
    {
        let pools: Vec<NodePool> = oci
            .list(
                &LIST_NODE_POOLS,
                "",
                &[
                    ("compartmentId", &cluster.compartment),
                    ("clusterId", &cluster.id),
                ],
            )
            .await?;
        let live = pools
            .iter()
            .filter(|pool| !is_final(&pool.lifecycle_state))
            .map(|pool| &pool.node_config_details);
        let places: BTreeSet<_> = live
            .flat_map(|nodes| {
                nodes
                    .placement_configs
                    .iter()
                    .map(move |place| (&place.subnet_id, &nodes.nsg_ids))
            })
            .collect();
        if places.is_empty() {
            survey.doubts.push(format!(
                "{} has no managed node pool in its compartment",
                cluster.name
            ));
        }
        for (subnet_id, groups) in places {
            let (subnet, mut nodes_side) =
                (network::subnet(oci, subnet_id).await?, survey.seen.clone());
            nodes_side.subnet_rules.clear();
            read_rules(oci, &mut nodes_side, groups, &subnet).await?;
            survey
                .nodes
                .push(party(&nodes_side, groups, subnet.cidr_block));
            survey.doubts.extend(nodes_side.unread_rules);
            survey.seen.groups = nodes_side.groups;
        }
    }
    Ok(survey)
}
