//! Storage with its endpoints and records, for commands that need no plan.

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};

use super::fleet::is_of_interest;
use crate::core::catalog::services::Category;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason};
use crate::core::ownership::observation::Observation;
use crate::core::planners::attachments;
use crate::core::record::stored::Stored;
use crate::core::request::Request;
use crate::engine::gather::{SharedReads, gather, gather_with};
use crate::engine::paging::{self, Page};
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Cursor, Target};
use crate::engine::{Provider, sweep};

pub const READ_AT_ONCE: usize = 16;

/// The resources that an ID on the command line stands for.
pub async fn resources_of(
    provider: &impl Provider,
    target: &Target,
) -> Result<Vec<ResourceRef>, CloudError> {
    Ok(resolve(provider, target).await?.resources)
}

/// The same, with what finding them has shown.
pub async fn resolve(provider: &impl Provider, target: &Target) -> Result<Listing, CloudError> {
    match target {
        Target::Resource(resource) => Ok(Listing::of([resource.clone()])),
        Target::Alias(alias) => provider.resolve(alias).await,
        Target::Sweep(_) | Target::ClusterEvent(_) | Target::Change(_) => Err(unsupported()),
    }
}

pub async fn read(provider: &impl Provider, resource: &ResourceRef) -> Result<Stored, CloudError> {
    complete(provider, resource, &mut Inventory::default()).await
}

/// The groups that `apply` would attach now. `known` is what has been read of the storage.
pub async fn due_groups(
    provider: &impl Provider,
    shared: &SharedReads,
    resource: &ResourceRef,
    mut known: Inventory,
) -> Result<Groups, CloudError> {
    let run = provider.run();
    let request = Request::to_look_at(resource, &run.config, &run.intent, run.clock.now());
    let read = async |need: &Need, known: &Inventory| shared.observe(provider, need, known).await;
    let deciding = gather_with(&mut known, read, |known| {
        let decision = attachments::decide(&Observation::of(known, &request)?, &request)?;
        Ok(decision.added_groups())
    });
    Ok(Box::pin(deciding).await?)
}

/// Its own description, with whatever else the same call gives.
pub async fn describe(
    provider: &impl Provider,
    resource: &ResourceRef,
) -> Result<Inventory, CloudError> {
    provider
        .observe(&Need::Storage(resource.clone()), &Inventory::default())
        .await
}

pub async fn complete(
    provider: &impl Provider,
    resource: &ResourceRef,
    known: &mut Inventory,
) -> Result<Stored, CloudError> {
    Ok(gather(provider, known, |known| Stored::of(known, resource)).await?)
}

/// Where each list of storage starts.
pub fn storage_lists(provider: &impl Provider) -> Vec<Cursor> {
    let mut lists = sweep::lists(provider);
    lists.retain(|from| from.service.row().category == Category::Storage);
    lists
}

/// The storage that a sweep would look at, with what its list says of each, and why some lists could not be read.
pub async fn listed(
    provider: &impl Provider,
) -> (Vec<(ResourceRef, Inventory)>, Vec<(Cursor, CloudError)>) {
    let (mut all, mut failures) = (Vec::new(), Vec::new());
    let read = async |from: Cursor| (whole_list(provider, &from).await, from);
    let mut lists = storage_lists(provider).into_iter();
    let mut listings = join_all(lists.next().map(&read)).await;
    // The others are read together, unless that would only multiply the retries against a cloud that is failing.
    let is_failing = matches!(&listings[..], [(Err(error), _)] if error.fault.is_transient());
    let reading =
        stream::iter(lists)
            .map(&read)
            .buffered(if is_failing { 1 } else { READ_AT_ONCE });
    listings.extend(reading.collect::<Vec<_>>().await);
    for (listing, from) in listings {
        match listing {
            Ok(mut listed) => {
                listed.sort_by(|(a, _), (b, _)| a.cmp(b));
                all.extend(listed);
            }
            Err(error) => failures.push((from, error)),
        }
    }
    (all, failures)
}

/// What it means that these lists could not be read. A service that the region lacks hides nothing.
pub fn list_problems(failures: Vec<(Cursor, CloudError)>) -> Vec<Problem> {
    let problems = failures.into_iter();
    problems
        .map(|(from, error)| sweep::list_problem(&from, error))
        .filter(|problem| problem.reason != Reason::NotInRegion)
        .collect()
}

/// What `take` makes of each piece of storage that a sweep would look at, and what could not be read.
pub async fn all<T>(
    provider: &impl Provider,
    take: impl Fn(&Inventory, &ResourceRef) -> Evidence<T>,
) -> (Vec<T>, Vec<Problem>) {
    let (mut listed, failures) = listed(provider).await;
    listed.retain(|listed| is_of_interest(listed, &provider.run().config.ignore_kinds));
    let (mut all, mut problems) = (Vec::new(), list_problems(failures));
    let reading = stream::iter(listed).map(async |(resource, mut known)| {
        (
            gather(provider, &mut known, |known| take(known, &resource)).await,
            resource,
        )
    });
    for (result, resource) in reading.buffered(READ_AT_ONCE).collect::<Vec<_>>().await {
        match result {
            Ok(taken) => all.push(taken),
            Err(unread) => problems.push(problem_with(&resource, unread.error)),
        }
    }
    (all, problems)
}

pub fn problem_with(resource: &ResourceRef, error: CloudError) -> Problem {
    let problem = Problem::from(error);
    problem
        .reason
        .because(format!("{}: {problem}", resource.id))
}

async fn whole_list(
    provider: &impl Provider,
    from: &Cursor,
) -> Result<Vec<(ResourceRef, Inventory)>, CloudError> {
    paging::all(async |token| {
        let listing = provider
            .list(&Cursor {
                token,
                ..from.clone()
            })
            .await?;
        let items = listing
            .resources
            .iter()
            .map(|resource| (resource.clone(), listing.inventory.part_about(resource)));
        Ok(Page::new(items, listing.next.as_deref()))
    })
    .await
}
