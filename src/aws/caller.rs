//! Owner rule 2: which cluster made the call that created something.

use super::{Aws, ec2, eks};
use crate::core::model::Cloud;
use crate::core::outcome::{Problem, Reason, found};
use crate::core::owner::{self, Claim};
use crate::input::{Fields, is_id};

/// The longest that it is remembered which cluster uses a Pod Identity role.
const ASSOCIATIONS_SECONDS: i64 = 900;

#[derive(Clone, Debug, PartialEq, Eq)]
enum Identity {
    /// A service account's web identity, by its issuer.
    Oidc(String),
    /// The role of a session that EKS Pod Identity opened.
    Pod(String),
    /// The instance whose role was used.
    Node(String),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Caller {
    identity: Identity,
    /// The access point that it created, if it did not create the file system itself.
    pub access_point: Option<String>,
}

impl Caller {
    /// The caller in a CloudTrail record, if it can be a workload in a cluster.
    pub fn of(record: Fields, access_point: Option<&str>) -> Option<Self> {
        let provider =
            record.text("userIdentity.sessionContext.webIdFederationData.federatedProvider");
        let session = record
            .text("userIdentity.arn")
            .filter(|arn| arn.contains(":assumed-role/"));
        let identity = match (provider, session.and_then(|arn| arn.rsplit('/').next())) {
            (Some(provider), _) => {
                Identity::Oidc(provider.split_once(":oidc-provider/")?.1.to_owned())
            }
            (None, Some(session)) if session.starts_with("i-") && is_id(session) => {
                Identity::Node(session.to_owned())
            }
            (None, Some(session)) if session.starts_with("eks-") => Identity::Pod(
                record
                    .text("userIdentity.sessionContext.sessionIssuer.arn")?
                    .to_owned(),
            ),
            _ => return None,
        };
        Some(Self {
            identity,
            access_point: access_point.map(str::to_owned),
        })
    }

    pub async fn claims(&self, aws: &Aws) -> Result<Vec<Claim>, Problem> {
        match &self.identity {
            Identity::Oidc(issuer) => {
                let look_up = async {
                    let cluster = eks::clusters(aws)
                        .await?
                        .into_iter()
                        .find(|cluster| cluster.issuer.as_ref() == Some(issuer));
                    cluster
                        .map(|cluster| cluster.name)
                        .ok_or_else(|| Reason::Gone.because("no cluster has this issuer"))
                };
                let name = found(aws.remembered(&format!("issuer {issuer}"), look_up).await)?;
                Ok(name
                    .iter()
                    .map(|name| Claim::new(name, "created through the cluster's OIDC provider"))
                    .collect())
            }
            Identity::Pod(role) => {
                let look_up = async {
                    let clusters = eks::giving_role(aws, role).await?;
                    // A role that several clusters share does not say which of them called.
                    Ok(if clusters.len() == 1 {
                        clusters.concat()
                    } else {
                        String::new()
                    })
                };
                // This takes a call for each association, and a waiting event comes back every 25 seconds.
                let period = aws.run.clock.now().as_second() / ASSOCIATIONS_SECONDS;
                let name = aws
                    .remembered(&format!("role {role} {period}"), look_up)
                    .await?;
                let claim = Claim::new(
                    &name,
                    format!("created by the cluster's Pod Identity role {role}"),
                );
                Ok(if name.is_empty() {
                    Vec::new()
                } else {
                    vec![claim]
                })
            }
            Identity::Node(id) => {
                let tags = found(ec2::instance(aws, id).await)?
                    .map(|instance| instance.tags)
                    .unwrap_or_default();
                let claims = owner::claims(&tags, Cloud::Aws, &aws.run.config.owner_tags);
                Ok(claims
                    .into_iter()
                    .map(|claim| claim.on(&format!("on {id}, the node that created it")))
                    .collect())
            }
        }
    }
}
