//! The managed node groups of an EKS cluster.

use aws_sdk_eks::types::NodegroupStatus;
use futures_util::{StreamExt, TryStreamExt, stream};

use crate::aws::{Aws, CALLS_AT_ONCE, eks};
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::topology::NodeGroup;
use crate::engine::paging::Page;

/// Those that can start nodes. A cluster that is not on EKS has none.
pub async fn read(aws: &Aws, cluster: &str) -> Result<Vec<NodeGroup>, CloudError> {
    if eks::cluster(aws, cluster.to_owned()).await?.is_none() {
        return Ok(Vec::new());
    }
    let call = |token| {
        eks::client(aws)
            .list_nodegroups()
            .cluster_name(cluster)
            .set_next_token(token)
            .send()
    };
    let listing = aws.read_all("eks:ListNodegroups", call, |reply| {
        Page::new(reply.nodegroups().to_vec(), reply.next_token())
    });
    let describe = async |name: String| {
        let call = || {
            eks::client(aws)
                .describe_nodegroup()
                .cluster_name(cluster)
                .nodegroup_name(&name)
                .send()
        };
        let reply = if_found(aws.read("eks:DescribeNodegroup", call).await)?;
        let found = reply.and_then(|reply| reply.nodegroup);
        let live = found.filter(|found| found.status != Some(NodegroupStatus::Deleting));
        Ok::<_, CloudError>(live.map(|found| {
            NodeGroup {
                name,
                subnets: found
                    .subnets()
                    .iter()
                    .map(|id| id.as_str().into())
                    .collect(),
                has_launch_template: found.launch_template.is_some(),
            }
        }))
    };
    let names = if_found(listing.await)?.unwrap_or_default();
    let described: Vec<_> = stream::iter(names)
        .map(describe)
        .buffered(CALLS_AT_ONCE)
        .try_collect()
        .await?;
    Ok(described.into_iter().flatten().collect())
}
