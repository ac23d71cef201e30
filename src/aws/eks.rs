//! The calls to Amazon EKS that find clusters. Those for add-ons are in `addon`.

use aws_sdk_eks::types::{ClusterStatus, FargateProfile, FargateProfileStatus};
use futures_util::{Stream, StreamExt, TryStreamExt, stream};
use jiff::Timestamp;

use super::client::sdk_client;
use super::{Aws, CALLS_AT_ONCE};
use crate::core::model::cluster::Existence;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::iam::Association;
use crate::core::model::topology::Pool;
use crate::engine::paging::{self, Page};

sdk_client!(client, aws_sdk_eks);

#[derive(Clone, Debug, Default)]
pub struct EksCluster {
    pub name: String,
    pub version: Option<String>,
    pub vpc: Option<String>,
    /// The OIDC issuer, without `https://`.
    pub issuer: Option<String>,
    pub is_deleting: bool,
    pub created: Option<Timestamp>,
}

pub async fn page_of_names(aws: &Aws, token: Option<String>) -> Result<Page<String>, CloudError> {
    let call = || {
        client(aws)
            .list_clusters()
            .set_next_token(token.clone())
            .send()
    };
    let reply = aws.read("eks:ListClusters", call).await?;
    Ok(Page::new(
        reply.clusters().iter().cloned(),
        reply.next_token(),
    ))
}

pub async fn names(aws: &Aws) -> Result<Vec<String>, CloudError> {
    paging::all(|token| page_of_names(aws, token)).await
}

/// `None` if the cluster has been deleted.
pub async fn cluster(aws: &Aws, name: String) -> Result<Option<EksCluster>, CloudError> {
    let call = || client(aws).describe_cluster().name(&name).send();
    let reply = if_found(aws.read("eks:DescribeCluster", call).await)?;
    Ok(reply.and_then(|reply| reply.cluster).map(|found| {
        let issuer = found
            .identity()
            .and_then(|identity| identity.oidc()?.issuer());
        EksCluster {
            name,
            version: found.version.clone(),
            vpc: found
                .resources_vpc_config()
                .and_then(|config| config.vpc_id.clone()),
            issuer: issuer.map(|url| url.trim_start_matches("https://").to_owned()),
            is_deleting: found.status == Some(ClusterStatus::Deleting),
            created: found
                .created_at
                .and_then(|time| Timestamp::from_second(time.secs()).ok()),
        }
    }))
}

/// People tag storage with a name in another letter case than the cluster's, and it works.
pub async fn existence(aws: &Aws, name: &str) -> Result<Existence, CloudError> {
    let mut found = cluster(aws, name.to_owned()).await?;
    if found.is_none() {
        let mut names = names(aws).await?.into_iter();
        if let Some(spelling) = names.find(|other| other.eq_ignore_ascii_case(name)) {
            found = cluster(aws, spelling).await?;
        }
    }
    Ok(match found {
        None => Existence::Unlisted,
        Some(cluster) if cluster.is_deleting => Existence::Deleted,
        Some(cluster) => Existence::Exists(cluster.created),
    })
}

pub async fn clusters(aws: &Aws) -> Result<Vec<EksCluster>, CloudError> {
    let describing = stream::iter(names(aws).await?).map(|name| cluster(aws, name));
    let described: Vec<_> = describing.buffered(CALLS_AT_ONCE).try_collect().await?;
    Ok(described.into_iter().flatten().collect())
}

/// A cluster that is not on EKS has none. Its lists are not asked for: moto answers them with HTTP 500, which is retried.
pub async fn fargate_profiles(aws: &Aws, cluster: &str) -> Result<Vec<Pool>, CloudError> {
    if self::cluster(aws, cluster.to_owned()).await?.is_none() {
        return Ok(Vec::new());
    }
    let call = |token| {
        client(aws)
            .list_fargate_profiles()
            .cluster_name(cluster)
            .set_next_token(token)
            .send()
    };
    let listing = aws.read_all("eks:ListFargateProfiles", call, |reply| {
        Page::new(reply.fargate_profile_names().to_vec(), reply.next_token())
    });
    let describe = async |name: String| {
        let call = || {
            client(aws)
                .describe_fargate_profile()
                .cluster_name(cluster)
                .fargate_profile_name(&name)
                .send()
        };
        let reply = if_found(aws.read("eks:DescribeFargateProfile", call).await)?;
        let profile = reply.and_then(|reply| reply.fargate_profile);
        let is_live = |profile: &FargateProfile| {
            matches!(
                profile.status(),
                None | Some(FargateProfileStatus::Active | FargateProfileStatus::Creating)
            )
        };
        Ok::<_, CloudError>(profile.filter(is_live).map(|found| {
            Pool {
                id: found.fargate_profile_arn().unwrap_or_default().into(),
                name,
                subnets: found
                    .subnets()
                    .iter()
                    .map(|id| id.as_str().into())
                    .collect(),
                groups: None,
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

/// Whether a cluster has a Pod Identity association that gives pods this role, directly or as its target.
pub async fn gives_role(aws: &Aws, cluster: &str, role_arn: &str) -> Result<bool, CloudError> {
    let gives = async |found: Association| {
        found.role == role_arn || found.target.as_deref() == Some(role_arn)
    };
    pod_roles(aws, cluster).await?.try_any(gives).await
}

/// Each takes a call, so they are read only as they are asked for.
pub async fn pod_roles(
    aws: &Aws,
    cluster: &str,
) -> Result<impl Stream<Item = Result<Association, CloudError>>, CloudError> {
    let call = |token| {
        client(aws)
            .list_pod_identity_associations()
            .cluster_name(cluster)
            .set_next_token(token)
            .send()
    };
    let listing = aws.read_all("eks:ListPodIdentityAssociations", call, |reply| {
        let ids = reply
            .associations()
            .iter()
            .filter_map(|found| found.association_id.clone());
        Page::new(ids, reply.next_token())
    });
    let ids = if_found(listing.await)?.unwrap_or_default();
    let describing = stream::iter(ids).map(move |id| association(aws, cluster, id));
    Ok(describing
        .buffered(CALLS_AT_ONCE)
        .try_filter_map(async |found| Ok(found)))
}

/// `None` if it has been deleted.
pub async fn association(
    aws: &Aws,
    cluster: &str,
    id: String,
) -> Result<Option<Association>, CloudError> {
    let call = || {
        client(aws)
            .describe_pod_identity_association()
            .cluster_name(cluster)
            .association_id(&id)
            .send()
    };
    let reply = if_found(aws.read("eks:DescribePodIdentityAssociation", call).await)?;
    Ok(reply
        .and_then(|reply| reply.association)
        .map(|found| Association {
            role: found.role_arn.unwrap_or_default(),
            target: found.target_role_arn,
            has_session_policy: found.policy.is_some_and(|policy| !policy.is_empty()),
        }))
}
