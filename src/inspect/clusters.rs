//! The clusters that there are, and help with a name that none of them has.

use std::collections::BTreeSet;

use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::inventory::{Inventory, both};
use crate::core::model::location::Location;
use crate::engine::Provider;
use crate::engine::gather::gather;

const MOST_LISTED: usize = 20;
/// How alike two names must be, from 0 to 1, for one to be offered as a correction of the other.
const ALIKE: f64 = 0.5;

/// Those of the cloud's own service, and any other that a running node's tags name.
pub async fn all(
    provider: &impl Provider,
    location: &Location,
    known: &mut Inventory,
) -> Result<BTreeSet<Cluster>, CloudError> {
    let reading = gather(provider, known, |known| {
        let (listed, nodes) = both(known.all_clusters(location), known.nodes(location))?;
        let names = nodes.iter().flat_map(|node| &node.clusters);
        Ok(listed
            .iter()
            .cloned()
            .chain(names.cloned().map(Cluster::Named))
            .collect())
    });
    Ok(reading.await?)
}

/// The account and the name in `NAME`, `PROFILE/NAME`, `ACCOUNT/NAME` or an EKS cluster's ARN.
pub fn split_name(text: &str) -> (Option<&str>, &str) {
    match text.trim().rsplit_once('/') {
        Some((start, name)) if start.starts_with("arn:") => (start.split(':').nth(4), name),
        Some((account, name)) => (Some(account), name),
        None => (None, text),
    }
}

/// The end of a sentence which says that nothing has the name: the nearest of `names`, and then all of them.
pub fn hint<'a>(name: &str, names: impl IntoIterator<Item = &'a str>) -> String {
    let names = BTreeSet::from_iter(names);
    if names.is_empty() {
        return "; there is none at all".to_owned();
    }
    let likeness = |other: &&str| {
        strsim::normalized_damerau_levenshtein(&name.to_lowercase(), &other.to_lowercase())
    };
    let nearest = names
        .iter()
        .copied()
        .max_by(|a, b| likeness(a).total_cmp(&likeness(b)));
    let nearest = nearest.filter(|nearest| likeness(nearest) >= ALIKE);
    let mut listed = join(names.iter().take(MOST_LISTED), ", ");
    if names.len() > MOST_LISTED {
        listed.push_str(&format!(" and {} more", names.len() - MOST_LISTED));
    }
    match nearest {
        Some(nearest) => format!("; the nearest name is {nearest}; there are: {listed}"),
        None => format!("; there are: {listed}"),
    }
}
