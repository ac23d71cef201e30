//! Who made the call that created something, as far as its event tells.

use serde::{Deserialize, Serialize};

use super::cluster::Claim;

/// How many characters of a cluster's name are certain to be in a Pod Identity session's name.
const NAME_IN_SESSION: usize = 10;
/// Up to this many clusters, each is asked whether it gives out a role.
const FEW_CLUSTERS: usize = 5;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Identity {
    /// A service account's web identity, by its issuer.
    Oidc(String),
    /// A session that EKS Pod Identity opened.
    Pod { role: String, session: String },
    /// The instance whose role was used.
    Node(String),
    /// A cluster that an earlier run found.
    Known(Claim),
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Caller {
    pub identity: Identity,
    /// The access point that it created, if it did not create the storage itself.
    pub access_point: Option<String>,
}

/// Whether a session, which is named `eks-CLUSTER-POD-UUID`, can be of this cluster.
fn fits(session: &str, cluster: &str) -> bool {
    let rest = session.strip_prefix("eks-").unwrap_or_default();
    match cluster.get(..NAME_IN_SESSION) {
        Some(start) => rest.starts_with(start),
        None => rest.starts_with(&format!("{cluster}-")),
    }
}

/// The clusters whose Pod Identity associations are worth reading. That takes a call for each
/// association, so among many clusters only those are asked that the session's name fits.
pub fn clusters_to_ask(session: &str, mut clusters: Vec<String>) -> Vec<String> {
    if clusters.len() > FEW_CLUSTERS {
        clusters.retain(|cluster| fits(session, cluster));
    }
    clusters
}

/// The cluster of a session, given those of the asked clusters that give out its role. A session's
/// name is only a hint, so it can rule a cluster out, and does not choose among several.
pub fn cluster_of_session<'a>(session: &str, giving_role: &'a [String]) -> Option<&'a str> {
    match giving_role {
        [only] if fits(session, only) => Some(only),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn names(text: &str) -> Vec<String> {
        text.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn among_many_clusters_only_those_that_fit_the_session_are_asked() {
        let many = names("prod prod2 pro production-eu production-us dev");
        assert_eq!(clusters_to_ask("eks-prod-csi-1", many.clone()), ["prod"]);
        assert_eq!(
            clusters_to_ask("eks-production-csi-1", many.clone()),
            ["production-eu", "production-us"]
        );
        assert_eq!(
            clusters_to_ask("eks-prod-csi-1", many[..5].to_vec()),
            many[..5]
        );
    }

    #[test]
    fn a_role_names_a_cluster_only_if_no_other_has_it_and_the_session_agrees() {
        assert_eq!(
            cluster_of_session("eks-prod-csi-1", &names("prod")),
            Some("prod")
        );
        assert_eq!(cluster_of_session("eks-dev-csi-1", &names("prod")), None);
        assert_eq!(
            cluster_of_session("eks-prod-csi-1", &names("dev prod")),
            None
        );
    }
}
