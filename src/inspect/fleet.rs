//! Reads all the storage of a region or compartment with few calls, and audits it.
//!
//! What belongs to each piece of storage or to each cluster is read ahead, side by side. The pieces are then judged one after the
//! other, so that their surroundings are read once and the report does not depend on which reply came first.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use futures_util::future::{join, join_all};
use futures_util::{StreamExt, stream};
use tokio::sync::OnceCell;

use super::accounts::Joined;
use super::clusters;
use super::stored::{self, READ_AT_ONCE};
use crate::aws::storage::{self, endpoints};
use crate::aws::{Aws, Calls};
use crate::core::catalog::kinds::Kind;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Need;
use crate::core::model::problem::Problem;
use crate::core::model::resources::{State, Storage};
use crate::core::request::Request;
use crate::diagnosis::audit::other_accounts::ClientRanges;
use crate::diagnosis::audit::report::Report;
use crate::diagnosis::audit::{self, RegionIndex};
use crate::diagnosis::clients::node_index::NodeIndex;
use crate::diagnosis::forecast::Forecast;
use crate::diagnosis::forecast::changes::Changes;
use crate::engine::Provider;
use crate::engine::gather::{ask, gather, gather_with};
use crate::oci::Oci;

/// How many pieces of storage share their reads of interfaces.
const PAGE: usize = 100;
/// Up to this many file systems are each asked for their access points. For more, one list has them all.
const FEW: usize = 10;

/// A piece of storage, and what has been read of it.
pub type Listed = (ResourceRef, Inventory);

#[derive(Clone, Copy)]
pub enum Progress {
    /// This many more pieces of storage have been found.
    Found(usize),
    ReadOne,
}

/// The reads with which one cloud answers for much storage at once. What they leave out is asked for later.
pub trait InBulk: Provider {
    async fn read_shares(&self, _all: &mut [Listed]) {}
    async fn read_endpoints(&self, _page: &mut [Listed]) {}
}

impl InBulk for Oci {}

impl InBulk for Aws {
    async fn read_shares(&self, all: &mut [Listed]) {
        for own in all.chunk_by_mut(|(a, _), (b, _)| a.service == b.service) {
            let Some(calls) = Calls::of(own[0].0.service).ok().filter(|_| own.len() > FEW) else {
                continue;
            };
            // A role may be allowed each file system's list, and not that of them all.
            let Some(Ok(mut points)) = calls.all_access_points(self).await else {
                continue;
            };
            for (resource, known) in own {
                let found = points.remove(&*resource.id).unwrap_or_default();
                known.absorb(&storage::with_access_points(resource, found));
            }
        }
    }

    async fn read_endpoints(&self, page: &mut [Listed]) {
        let storage = page.iter().filter_map(|(it, known)| known.storage(it).ok());
        let found = endpoints::of_many_exactly(self, storage.collect()).await;
        for (resource, known) in page {
            known.absorb(&found.part_about(resource));
        }
    }
}

impl InBulk for Joined {
    async fn read_shares(&self, all: &mut [Listed]) {
        self.aws.read_shares(all).await;
    }

    async fn read_endpoints(&self, page: &mut [Listed]) {
        self.aws.read_endpoints(page).await;
    }
}

/// Adds the endpoints of each piece of storage, and the answers to its `needs`.
pub async fn read_ahead(
    provider: &impl InBulk,
    all: &mut [Listed],
    needs: impl Fn(&Storage) -> Vec<Need>,
    progress: &impl Fn(Progress),
) {
    progress(Progress::Found(all.len()));
    let needs_of =
        |(resource, known): &Listed| known.storage(resource).map(&needs).unwrap_or_default();
    if all
        .iter()
        .any(|listed| needs_of(listed).contains(&Need::Shares(listed.0.clone())))
    {
        provider.read_shares(all).await;
    }
    for page in all.chunks_mut(PAGE) {
        provider.read_endpoints(page).await;
        let reading = stream::iter(page).for_each_concurrent(READ_AT_ONCE, async |listed| {
            let (mut own, (resource, known)) = (needs_of(listed), listed);
            own.extend([Need::Tags, Need::Endpoints].map(|need| need(resource.clone())));
            // Where access points are the children, that read answers for the shares too.
            let has_children = own.contains(&Need::Children(resource.clone()));
            let first = own
                .iter()
                .filter(|need| !(has_children && matches!(need, Need::Shares(_))));
            Box::pin(ask(provider, known, first.cloned())).await;
            Box::pin(ask(provider, known, own.clone())).await;
            // What was not found may be only a part, such as a mount target that has just been deleted.
            if known.failures().any(|error| error.fault == Fault::NotFound) {
                match Box::pin(stored::describe(provider, resource)).await {
                    Ok(now) => {
                        *known = now;
                        Box::pin(ask(provider, known, own)).await;
                    }
                    Err(error) => known.add_failure(Need::Storage(resource.clone()), error),
                }
            }
            progress(Progress::ReadOne);
        });
        reading.await;
    }
}

/// `known` is what has been read ahead of one piece of storage.
pub fn is_deleted_since_listed(resource: &ResourceRef, known: &Inventory) -> bool {
    let failure = known
        .clone()
        .take_failures()
        .remove(&Need::Storage(resource.clone()));
    let is_gone = |storage: &Storage| matches!(storage.state, State::Gone(_));
    failure.is_some_and(|error| error.fault == Fault::NotFound)
        || known.storage(resource).is_ok_and(is_gone)
}

/// Whether a listed piece of storage still exists, and is of a kind that the configuration does not leave out.
pub fn is_of_interest((resource, known): &Listed, ignored: &[Kind]) -> bool {
    let storage = known.storage(resource);
    storage.is_ok_and(|storage| {
        !matches!(storage.state, State::Gone(_)) && !ignored.contains(&storage.kind)
    })
}

#[derive(Default)]
pub struct Audit {
    pub reports: Vec<Report>,
    /// Why some storage may be missing from the reports.
    pub problems: Vec<Problem>,
    /// Those of its own account, unless they could not be read.
    pub clusters: Option<BTreeSet<Cluster>>,
}

/// `index` is shared by the accounts that are read as one network.
pub async fn audit(
    provider: &impl InBulk,
    index: &OnceCell<RegionIndex>,
    planned: Option<&Changes>,
    progress: &impl Fn(Progress),
) -> Audit {
    let run = provider.run();
    let (mut all, failures) = stored::listed(provider).await;
    let mut audit = Audit {
        problems: stored::list_problems(failures),
        ..Audit::default()
    };
    all.retain(|listed| is_of_interest(listed, &run.config.ignore_kinds));
    let (location, mut surroundings) = (provider.location(), Inventory::default());
    if all.is_empty() {
        audit.clusters = clusters::all(provider, &location, &mut surroundings)
            .await
            .ok();
        return audit;
    }
    let reading_clusters = async {
        let index = index.get_or_init(|| Box::pin(read_index(provider))).await;
        audit.clusters = clusters::all(provider, &location, &mut surroundings)
            .await
            .ok();
        let keys = audit
            .clusters
            .iter()
            .flatten()
            .map(|cluster| cluster.located(&location));
        let pools = keys.flat_map(|key| {
            [Need::NodePools, Need::NodeGroups, Need::ServerlessPools].map(|need| need(key.clone()))
        });
        ask(provider, &mut surroundings, pools).await;
        index
    };
    let reading_storage = read_ahead(provider, &mut all, Need::prefetched_for, progress);
    let (index, ()) = Box::pin(join(reading_clusters, reading_storage)).await;

    let forecast = planned.map(Forecast::new);
    // Failures are kept apart, and given only to the storage that asks. So each report names those that bear on it.
    let mut failures = BTreeMap::<Need, CloudError>::new();
    for (resource, mut known) in all {
        if is_deleted_since_listed(&resource, &known) {
            continue;
        }
        let own_failures = known.take_failures();
        failures.extend(surroundings.take_failures());
        known.absorb(&surroundings);
        let read = async |need: &Need, known: &Inventory| match own_failures
            .get(need)
            .or(failures.get(need))
        {
            Some(error) => Err(error.clone()),
            None => provider.observe(need, known).await,
        };
        let request = Request::to_look_at(&resource, &run.config, &run.intent, run.clock.now());
        let judging = gather_with(&mut known, read, |known| match &forecast {
            Some(forecast) => forecast.audit(known, &request, index),
            None => audit::audit(known, &request, index),
        });
        match judging.await {
            Ok(report) => audit.reports.push(report),
            Err(unread) => audit.problems.push(unread.error.into()),
        }
        surroundings = known.shared_part();
    }

    audit
}

async fn read_index(provider: &impl Provider) -> RegionIndex {
    let (own, accounts) = (provider.location(), provider.accounts());
    let reading = accounts.starting_with(&own).map(async |location| {
        let mut known = Inventory::default();
        let nodes = gather(provider, &mut known, |known| {
            Ok(NodeIndex::of(known.nodes(location)?))
        })
        .await;
        let mut ranges = None;
        if accounts.are_several() {
            ranges = Some(
                gather(provider, &mut known, |known| {
                    ClientRanges::of(known, location)
                })
                .await,
            );
        }
        (location.clone(), nodes, ranges)
    });
    let (mut nodes, mut ranges) = (BTreeMap::new(), BTreeMap::new());
    for (location, own_nodes, own_ranges) in join_all(reading).await {
        nodes.extend(own_nodes.ok().map(|index| (location.clone(), index)));
        ranges.extend(own_ranges.map(|read| (location, read.map_err(CloudError::from))));
    }
    RegionIndex {
        accounts,
        nodes: Arc::new(nodes),
        ranges,
    }
}
