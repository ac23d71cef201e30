//! The calls to Amazon EKS that find clusters. Those for add-ons are in `addon`.

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Aws, CONCURRENCY};
use crate::core::outcome::{Problem, found};
use crate::paging::{self, Page};

#[derive(Clone, Debug)]
pub struct Cluster {
    pub name: String,
    pub version: Option<String>,
    pub vpc: Option<String>,
    /// The OIDC issuer, without `https://`.
    pub issuer: Option<String>,
}

pub async fn names(aws: &Aws, token: Option<String>) -> Result<Page<String>, Problem> {
    let reply = aws
        .read("eks:ListClusters", || {
            aws.eks()
                .list_clusters()
                .set_next_token(token.clone())
                .send()
        })
        .await?;
    Ok(Page::new(
        reply.clusters().iter().cloned(),
        reply.next_token(),
    ))
}

/// `None` if the cluster has been deleted.
pub async fn cluster(aws: &Aws, name: String) -> Result<Option<Cluster>, Problem> {
    let reply = found(
        aws.read("eks:DescribeCluster", || {
            aws.eks().describe_cluster().name(&name).send()
        })
        .await,
    )?;
    Ok(reply.and_then(|reply| reply.cluster).map(|found| {
        let issuer = found
            .identity()
            .and_then(|identity| identity.oidc()?.issuer());
        Cluster {
            name,
            version: found.version.clone(),
            vpc: found
                .resources_vpc_config()
                .and_then(|config| config.vpc_id.clone()),
            issuer: issuer.map(|url| url.trim_start_matches("https://").to_owned()),
        }
    }))
}

pub async fn clusters(aws: &Aws) -> Result<Vec<Cluster>, Problem> {
    let names = paging::all(|token| names(aws, token)).await?;
    let described: Vec<_> = stream::iter(names)
        .map(|name| cluster(aws, name))
        .buffered(CONCURRENCY)
        .try_collect()
        .await?;
    Ok(described.into_iter().flatten().collect())
}

/// The clusters that have a Pod Identity association with this role.
pub async fn giving_role(aws: &Aws, role_arn: &str) -> Result<Vec<String>, Problem> {
    let mut clusters = Vec::new();
    for cluster in paging::all(|token| names(aws, token)).await? {
        let call = |token| {
            aws.eks()
                .list_pod_identity_associations()
                .cluster_name(&cluster)
                .set_next_token(token)
                .send()
        };
        let listed = aws.list("eks:ListPodIdentityAssociations", call, |reply| {
            Page::new(
                reply
                    .associations()
                    .iter()
                    .filter_map(|found| found.association_id.clone()),
                reply.next_token(),
            )
        });
        let roles = stream::iter(found(listed.await)?.unwrap_or_default()).map(async |id| {
            let call = || {
                aws.eks()
                    .describe_pod_identity_association()
                    .cluster_name(&cluster)
                    .association_id(&id)
                    .send()
            };
            Ok::<_, Problem>(
                found(aws.read("eks:DescribePodIdentityAssociation", call).await)?
                    .and_then(|reply| reply.association?.role_arn),
            )
        });
        if roles
            .buffered(CONCURRENCY)
            .try_any(async |arn| arn.as_deref() == Some(role_arn))
            .await?
        {
            clusters.push(cluster);
        }
    }
    Ok(clusters)
}
