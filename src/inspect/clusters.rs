//! The clusters that there are, and help with a name that none of them has.

use std::collections::BTreeSet;

use crate::core::cluster::Cluster;
use crate::core::error::CloudError;
use crate::core::inventory::Inventory;
use crate::core::join;
use crate::core::kinds::Cloud;
use crate::core::topology::Region;
use crate::engine::Provider;
use crate::engine::gather::gather;

const MOST_LISTED: usize = 20;
/// How alike two names must be, from 0 to 1, for one to be offered as a correction of the other.
const ALIKE: f64 = 0.5;

/// Those of the cloud's own service, and on AWS any other that has a running node.
pub async fn all(
    provider: &impl Provider,
    known: &mut Inventory,
) -> Result<BTreeSet<Cluster>, CloudError> {
    let is_on_aws = provider.outcome(None).cloud == Cloud::Aws;
    let reading = gather(provider, known, |known| {
        let mut all = BTreeSet::from_iter(known.all_clusters(&Region)?.iter().cloned());
        if is_on_aws {
            let names = known.nodes(&Region)?.iter().flat_map(|it| &it.clusters);
            all.extend(names.cloned().map(Cluster::Named));
        }
        Ok(all)
    });
    Ok(reading.await?)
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
    let nearest = nearest.filter(|it| likeness(it) >= ALIKE);
    let mut listed = join(names.iter().take(MOST_LISTED), ", ");
    if names.len() > MOST_LISTED {
        listed.push_str(&format!(" and {} more", names.len() - MOST_LISTED));
    }
    match nearest {
        Some(nearest) => format!("; the nearest name is {nearest}; there are: {listed}"),
        None => format!("; there are: {listed}"),
    }
}
