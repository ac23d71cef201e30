//! Finds the storage that changes to a network concern.
//!
//! Most changes concern none. So all of a batch are first placed together, and storage is listed only for those that
//! were made where storage or a cluster's nodes are.

use std::collections::{BTreeMap, BTreeSet};

use super::gather::{SharedReads, gather_with};
use super::sweep::{self, walk};
use super::work::Alias;
use super::{Provider, Run};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::{Groups, NetworkId, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::Problem;
use crate::core::model::topology::Node;
use crate::core::planners;
use crate::core::request::Request;
use crate::core::request::change::{Part, Reach, Site};

#[derive(Default)]
pub struct Concerned {
    /// Each with the positions of the changes that concern it, and what a list said about it.
    pub storage: BTreeMap<ResourceRef, (Vec<usize>, Option<Inventory>)>,
    /// Why there may be more, for the change at each position.
    pub problems: BTreeMap<usize, Problem>,
}

/// A change for which storage has to be listed.
struct Search<'a> {
    position: usize,
    reach: &'a Reach,
    site: Option<&'a Site>,
    /// The clusters that have a node where it was made.
    clusters: BTreeSet<String>,
}

pub async fn concerned(
    provider: &impl Provider,
    shared: &SharedReads,
    changes: &[(usize, &Reach)],
) -> Concerned {
    let mut concerned = Concerned::default();
    if let Err(error) = concerned.find(provider, shared, changes).await {
        let problem = |(position, _): &(usize, _)| (*position, error.clone().into());
        concerned.problems.extend(changes.iter().map(problem));
    }
    concerned
}

impl Concerned {
    async fn find(
        &mut self,
        provider: &impl Provider,
        shared: &SharedReads,
        changes: &[(usize, &Reach)],
    ) -> Result<(), CloudError> {
        let parts = changes.iter().map(|(_, reach)| reach.part.clone());
        let sites = provider.sites(&parts.collect()).await?;
        let read =
            async |need: &Need, known: &Inventory| shared.observe(provider, need, known).await;
        let (location, mut surroundings) = (provider.location(), Inventory::default());

        let mut searches = Vec::new();
        for &(position, reach) in changes {
            if let Some(resource) = named_storage(provider, &reach.part).await? {
                self.storage.entry(resource).or_default().0.push(position);
                continue;
            }
            let mut search = Search {
                position,
                reach,
                site: sites.get(&reach.part),
                clusters: BTreeSet::new(),
            };
            if search.site.is_some_and(|site| site.has_instances) && !reach.at_nodes.is_empty() {
                let finding = gather_with(&mut surroundings, read, |known| {
                    let nodes = known.nodes(&location)?.iter();
                    let there =
                        nodes.filter(|node| search.is_at(&node.groups, Some(&node.network)));
                    Ok(there.flat_map(|node| node.clusters.clone()).collect())
                });
                search.clusters = finding.await?;
            }
            searches.push(search);
        }

        for from in sweep::lists(provider) {
            let searches =
                Vec::from_iter(searches.iter().filter(|search| search.covers(from.service)));
            if searches.is_empty() {
                continue;
            }
            let mut problems = Vec::new();
            let walking = walk(provider, from, async |resource, mut known: Inventory| {
                let deciding = gather_with(&mut known, read, |known| {
                    positions_for(known, &resource, provider.run(), &searches)
                });
                match if_found(deciding.await.map_err(CloudError::from)) {
                    Ok(Some(positions)) if !positions.is_empty() => {
                        let listed = known.part_about(&resource);
                        let entry = self
                            .storage
                            .entry(resource)
                            .or_insert((Vec::new(), Some(listed)));
                        entry.0.extend(positions);
                    }
                    Ok(_) => {}
                    Err(error) => problems.push(error.into()),
                }
            });
            let stopped = walking.await;
            if let Some(problem) = Problem::worst(problems.into_iter().chain(stopped)) {
                self.problems.extend(
                    searches
                        .iter()
                        .map(|search| (search.position, problem.clone())),
                );
            }
        }
        Ok(())
    }
}

/// The event of a mount target's deletion does not name its file system, and the cloud knows that only until it is gone.
async fn named_storage(
    provider: &impl Provider,
    part: &Part,
) -> Result<Option<ResourceRef>, CloudError> {
    match part {
        Part::Storage(resource) => Ok(Some(resource.clone())),
        Part::DeletedMountTarget(service, id) => {
            let alias = Alias::Id {
                service: Some(*service),
                id: id.as_str().into(),
            };
            let found = if_found(provider.resolve(&alias).await)?;
            Ok(found.and_then(|mut listing| listing.resources.pop()))
        }
        _ => Ok(None),
    }
}

impl Search<'_> {
    fn is_at(&self, groups: &Groups, network: Option<&NetworkId>) -> bool {
        match &self.reach.part {
            Part::Group(id) => groups.contains(id),
            _ => self
                .site
                .zip(network)
                .is_some_and(|(site, id)| site.networks.contains(id)),
        }
    }

    fn covers(&self, service: Service) -> bool {
        let may_be_at_storage = self.site.is_none_or(|site| site.may_have_storage);
        let may_be_at_nodes = self.site.is_none() || !self.clusters.is_empty();
        may_be_at_storage && self.reach.at_storage.contains(&service)
            || may_be_at_nodes && self.reach.at_nodes.contains(&service)
    }
}

/// The positions of the changes that concern some storage. Only storage that has an owner is verified.
fn positions_for(
    known: &Inventory,
    resource: &ResourceRef,
    run: &Run,
    searches: &[&Search],
) -> Evidence<Vec<usize>> {
    let request = Request {
        is_swept: true,
        ..Request::to_look_at(resource, &run.config, &run.intent, run.clock.now())
    };
    let owners = planners::plan(known, &request)?.particulars.owners;
    if owners.is_empty() {
        return Ok(Vec::new());
    }
    let is_owner = |name: &String| owners.iter().any(|owner| owner.name() == name);
    let (storage, endpoints) = (known.storage(resource)?, &known.endpoints(resource)?.found);
    let mut positions = Vec::new();
    for search in searches {
        let Search {
            reach,
            site,
            clusters,
            ..
        } = search;
        let is_concerned = match (&reach.part, site) {
            (Part::DeletedMountTarget(..), _) => {
                let is_unserved = |node: &Node| {
                    node.clusters.iter().any(is_owner)
                        && !endpoints.iter().any(|endpoint| endpoint.zone == node.zone)
                };
                known.nodes(&storage.location)?.iter().any(is_unserved)
            }
            (_, None) => true,
            (_, Some(_)) => {
                let mut own = endpoints.iter();
                reach.at_storage.contains(&resource.service)
                    && own.any(|endpoint| {
                        search.is_at(&endpoint.groups, endpoint.at.network.as_ref())
                    })
                    || reach.at_nodes.contains(&resource.service) && clusters.iter().any(is_owner)
            }
        };
        positions.extend(is_concerned.then_some(search.position));
    }
    Ok(positions)
}
