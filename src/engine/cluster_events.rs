//! Finds the storage that an event in a cluster's life concerns, going by the records.

use super::gather::gather;
use super::provider::Provider;
use super::sweep::{self, walk};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::config::WhenClusterGone;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::Inventory;
use crate::core::model::problem::{Problem, Reason};
use crate::core::request::cluster_event::{ClusterEvent, Ending};
use crate::core::request::{Intent, Scope};

/// What was found, and why there may be more.
#[derive(Default)]
pub struct Concerned {
    pub resources: Vec<ResourceRef>,
    pub problems: Vec<Problem>,
}

/// A list that fails does not hide what the others have.
pub async fn concerned(provider: &impl Provider, cluster_event: &ClusterEvent) -> Concerned {
    let mut concerned = Concerned::default();
    if let ClusterEvent::Ending(Ending::GroupInUse(group)) = cluster_event
        && let Some(holders) = provider.holders_of(group).await.transpose()
    {
        match holders {
            Ok(resources) => concerned.resources = resources,
            Err(error) => concerned.problems.push(error.into()),
        }
        return concerned;
    }
    // These terms read every record, whatever the tags say. Nothing is planned on them.
    let run = provider.run().doing(Intent::Release(Scope::default()));
    let reader = provider.with(run.writing(false));
    let mut lists = sweep::lists(&reader);
    lists.retain(|from| from.service.row().category == Category::Storage);
    for from in lists {
        let walking = walk(&reader, from, async |resource, known| {
            match if_found(is_concerned(&reader, &resource, known, cluster_event).await) {
                Ok(Some(true)) => concerned.resources.push(resource),
                Ok(_) => {}
                Err(error) => concerned.problems.push(error.into()),
            }
        });
        let stopped = walking.await;
        concerned.problems.extend(stopped);
    }
    concerned
}

async fn is_concerned(
    provider: &impl Provider,
    resource: &ResourceRef,
    mut known: Inventory,
    cluster_event: &ClusterEvent,
) -> Result<bool, CloudError> {
    let looking = gather(provider, &mut known, |known| {
        known.storage(resource)?;
        let mut endpoints = known.endpoints(resource)?.found.iter();
        Ok(endpoints.any(|endpoint| cluster_event.concerns(endpoint)))
    });
    Ok(looking.await?)
}

/// What to work on the storage with, unless this run has no use for such an event.
pub fn intent(provider: &impl Provider, cluster_event: &ClusterEvent) -> Option<Intent> {
    let run = provider.run();
    let releases = run.config.when_cluster_gone == WhenClusterGone::Release;
    match cluster_event {
        _ if *run.intent != Intent::Attach => None,
        ClusterEvent::Created(_) => releases.then_some(Intent::Attach),
        ClusterEvent::Ending(ending) => Some(Intent::Teardown(ending.clone())),
    }
}

/// The outcome of an event that gives no storage anything to do.
pub fn dismissal(provider: &impl Provider, cluster_event: &ClusterEvent) -> Problem {
    match cluster_event {
        ClusterEvent::Created(_) => Reason::IrrelevantEvent
            .because("a cluster was created, and no automatic release ends with that"),
        ClusterEvent::Ending(Ending::Deleted(name, _)) => Reason::IrrelevantEvent
            .because(format!("{name} is being deleted, and that releases nothing here")),
        // OCI's event does not say whether the deletion failed.
        ClusterEvent::Ending(Ending::GroupInUse(group)) if provider.outcome(None).cloud == Cloud::Oci => {
            Reason::IrrelevantEvent.because(format!("deleting {group} releases nothing here"))
        }
        ClusterEvent::Ending(Ending::GroupInUse(group)) => Reason::FailedCall.because(format!(
            "{group} could not be deleted, and that releases nothing here: `mountlink explain {group}` shows what uses it"
        )),
    }
}
