//! Who made the call that created something: what its event says, and which cluster that is.

use std::time::Duration;

use futures_util::{StreamExt, TryStreamExt, stream};

use super::{Aws, CALLS_AT_ONCE, ec2, eks};
use crate::core::catalog::clouds::Cloud;
use crate::core::model::caller::{self, Caller, Identity};
use crate::core::model::cluster::Claim;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::is_id;
use crate::core::ownership::owner;
use crate::engine::Provider;
use crate::support::input::Fields;

/// A waiting event comes back every 25 seconds, and a look-up can take many calls.
const REMEMBERED_FOR: Duration = Duration::from_mins(15);
/// A node never changes its cluster, and may be gone before the storage that it made is ready.
const NODE_REMEMBERED_FOR: Duration = Duration::from_hours(4);
/// After this, the owners that tags name are served without the caller.
const LONGEST_LOOK_UP: Duration = Duration::from_secs(20);

/// The caller in a CloudTrail record, if it can be a workload in a cluster.
pub fn of_record(record: Fields, access_point: Option<&str>) -> Option<Caller> {
    let provider = record.text("userIdentity.sessionContext.webIdFederationData.federatedProvider");
    let arn = record
        .text("userIdentity.arn")
        .filter(|arn| arn.contains(":assumed-role/"));
    let identity = match (provider, arn.and_then(|arn| arn.rsplit('/').next())) {
        (Some(provider), _) => Identity::Oidc(provider.split_once(":oidc-provider/")?.1.to_owned()),
        (None, Some(session)) if session.starts_with("i-") && is_id(session) => {
            Identity::Node(session.to_owned())
        }
        (None, Some(session)) if session.starts_with("eks-") => Identity::Pod {
            role: record
                .text("userIdentity.sessionContext.sessionIssuer.arn")?
                .to_owned(),
            session: session.to_owned(),
        },
        _ => return None,
    };
    Some(Caller {
        identity,
        access_point: access_point.map(str::to_owned),
    })
}

/// An answer is remembered under the whole identity. A role may later be given to another cluster,
/// but an issuer, a session and a node each stay with theirs.
pub async fn clusters_of(aws: &Aws, identity: &Identity) -> Result<Vec<Claim>, CloudError> {
    let (aws, key) = (
        &aws.with(aws.run.within(LONGEST_LOOK_UP)),
        format!("{identity:?}"),
    );
    let (names, evidence) = match identity {
        Identity::Oidc(issuer) => (
            aws.remembered(&key, REMEMBERED_FOR, with_issuer(aws, issuer))
                .await?,
            "created through the cluster's OIDC provider".to_owned(),
        ),
        Identity::Pod { role, session } => (
            aws.remembered(&key, REMEMBERED_FOR, with_session(aws, role, session))
                .await?,
            format!("created by the cluster's Pod Identity role {role}"),
        ),
        Identity::Node(id) => (
            aws.remembered(&key, NODE_REMEMBERED_FOR, with_node(aws, id))
                .await?,
            format!("created by its node {id}"),
        ),
        Identity::Known(claim) => return Ok(vec![claim.clone()]),
    };
    Ok(names
        .iter()
        .map(|name| Claim::new(name, &evidence))
        .collect())
}

async fn with_issuer(aws: &Aws, issuer: &str) -> Result<Vec<String>, CloudError> {
    let clusters = eks::clusters(aws).await?.into_iter();
    Ok(clusters
        .filter(|cluster| cluster.issuer.as_deref() == Some(issuer))
        .map(|cluster| cluster.name)
        .collect())
}

async fn with_session(aws: &Aws, role: &str, session: &str) -> Result<Vec<String>, CloudError> {
    let asking = stream::iter(caller::clusters_to_ask(session, eks::names(aws).await?)).map(
        async |cluster| {
            let gives = eks::gives_role(aws, &cluster, role).await;
            gives.map(|gives| gives.then_some(cluster))
        },
    );
    let answers: Vec<Option<String>> = asking.buffered(CALLS_AT_ONCE).try_collect().await?;
    let giving: Vec<String> = answers.into_iter().flatten().collect();
    Ok(caller::cluster_of_session(session, &giving)
        .into_iter()
        .map(str::to_owned)
        .collect())
}

async fn with_node(aws: &Aws, id: &str) -> Result<Vec<String>, CloudError> {
    let tags = if_found(ec2::instance(aws, id).await)?
        .map(|instance| instance.tags)
        .unwrap_or_default();
    let claims = owner::claims(&tags, Cloud::Aws, &aws.run.config.owner_tags);
    Ok(claims.into_iter().map(|claim| claim.name).collect())
}
