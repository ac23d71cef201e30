//! The calls that search a whole tenancy for clusters.

use futures_util::{StreamExt, stream};
use serde::Deserialize;

use super::client::{AT_ONCE, Api, Call};
use super::{Oci, network};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::topology::ClusterSearch;

const LIST_COMPARTMENTS: Call = Call {
    name: "ListCompartments",
    api: Api::Identity,
    path: "compartments",
    permission: "inspect compartments",
};

/// The root, and every active compartment below it, whether or not the caller may look into it.
pub async fn all(oci: &Oci) -> Result<Vec<String>, CloudError> {
    #[derive(Deserialize)]
    struct Compartment {
        id: String,
    }
    let root = &oci.identity.tenancy;
    let query = [
        ("compartmentId", root.as_str()),
        ("compartmentIdInSubtree", "true"),
        ("accessLevel", "ANY"),
        ("lifecycleState", "ACTIVE"),
    ];
    let listed: Vec<Compartment> = oci.read_all(&LIST_COMPARTMENTS, "", &query).await?;
    let below = listed.into_iter().map(|compartment| compartment.id);
    Ok(below.chain([root.clone()]).collect())
}

/// Few people may read a whole tenancy, so a denial is part of the answer.
pub async fn search_for_clusters(oci: &Oci) -> Result<ClusterSearch, CloudError> {
    let mut search = ClusterSearch::default();
    let compartments = unless_denied(all(oci).await, &mut search.denials)?;
    let listing = stream::iter(&compartments).map(|id| network::clusters_by_vcn(oci, id));
    for listed in listing.buffered(AT_ONCE).collect::<Vec<_>>().await {
        let found = unless_denied(listed, &mut search.denials)?;
        search.clusters.extend(found);
    }
    Ok(search)
}

fn unless_denied<T>(
    listed: Result<Vec<T>, CloudError>,
    denials: &mut Vec<String>,
) -> Result<Vec<T>, CloudError> {
    match listed {
        Err(error) if matches!(error.fault, Fault::Denied | Fault::DeniedOrNotFound) => {
            denials.push(error.message);
            Ok(Vec::new())
        }
        other => other,
    }
}
