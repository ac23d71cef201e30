//! Finds the storage that changes to a network concern, and verifies it.
//!
//! Most changes concern none. So all of a batch are first placed together, and storage is listed only for those that
//! were made where storage or a cluster's nodes are.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::{StreamExt, stream};

use super::batch::{IN_HAND, RequestedBy, WorkerPool};
use super::gather::{SharedReads, gather_with};
use super::sweep::{self, walk};
use super::work::{Alias, Origin};
use super::{Provider, Run};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::{Groups, NetworkId, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason, Status};
use crate::core::model::topology::Node;
use crate::core::plan::outcome::Outcome;
use crate::core::planners;
use crate::core::request::Request;
use crate::core::request::change::{Part, Reach, Site};

impl<P: Provider> WorkerPool<'_, '_, P> {
    /// Verifies each piece of storage once, however many of the changes concern it.
    pub(super) async fn work_on_changes(&self, changes: Vec<(usize, Reach, Origin)>) {
        let reaches = Vec::from_iter(
            changes
                .iter()
                .map(|(position, reach, _)| (*position, reach)),
        );
        let mut found = concerned(&self.provider, &self.common.shared, &reaches).await;
        let origins = BTreeMap::from_iter(
            changes
                .iter()
                .map(|(position, _, origin)| (*position, origin)),
        );
        let answered =
            BTreeSet::from_iter(found.storage.values().flat_map(|(positions, _)| positions));
        for (position, origin) in &origins {
            let dismissal = || {
                Reason::IrrelevantEvent.because("the change concerns no storage that has an owner")
            };
            let problem = found.problems.remove(position);
            if let Some(problem) =
                problem.or_else(|| (!answered.contains(position)).then(dismissal))
            {
                let outcome = Outcome {
                    event_id: origin.event_id.clone(),
                    cut_short: problem.reason == Reason::Busy,
                    ..self.provider.outcome(None).stopped(problem)
                };
                self.note_if_worth_a_retry(&outcome, &[*position]);
                self.common.reporter.report(outcome, RequestedBy::Name);
            }
        }
        // If time runs out, that should not be at the cost of the changes that are known to be at this storage.
        let placed = BTreeSet::from_iter(
            reaches
                .iter()
                .filter(|(_, reach)| reach.part != Part::Unknown)
                .map(|(position, _)| position),
        );
        let mut storage = Vec::from_iter(found.storage);
        storage.sort_by_key(|(_, (positions, listed))| {
            (
                listed.is_some(),
                !positions.iter().any(|position| placed.contains(position)),
            )
        });
        let origins = &origins;
        let doing = stream::iter(storage).for_each_concurrent(
            IN_HAND,
            |(resource, (positions, listed))| {
                let ticket = self.common.reporter.take_ticket();
                async move {
                    let mut origin = Origin {
                        event_id: origins[&positions[0]].event_id.clone(),
                        ..Origin::default()
                    };
                    let own = positions
                        .iter()
                        .flat_map(|position| &origins[position].changes);
                    origin.changes.extend(own.cloned());
                    let mut outcome = self.work_on(&resource, &origin, listed).await;
                    outcome.is_incidental =
                        outcome.changed_by.is_none() && outcome.status != Status::Failed;
                    self.note_if_worth_a_retry(&outcome, &positions);
                    self.common
                        .reporter
                        .finish(ticket, outcome, RequestedBy::Name);
                }
            },
        );
        doing.await;
    }

    /// A second try at a change would get no further, so what there was no time for is left to the next sweep.
    fn note_if_worth_a_retry(&self, outcome: &Outcome, positions: &[usize]) {
        if !outcome.cut_short {
            self.note_if_unfinished(outcome, positions);
        }
    }
}

#[derive(Default)]
struct Concerned {
    /// Each with the positions of the changes that concern it, and what a list said about it.
    storage: BTreeMap<ResourceRef, (Vec<usize>, Option<Inventory>)>,
    /// Why there may be more, for the change at each position.
    problems: BTreeMap<usize, Problem>,
}

/// A change for which storage has to be listed.
struct Search<'a> {
    position: usize,
    reach: &'a Reach,
    site: Option<&'a Site>,
    /// The clusters that have a node where it was made.
    clusters: BTreeSet<String>,
}

async fn concerned(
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
