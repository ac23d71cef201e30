//! Asks the cloud about a claim that has no volume: about the storage of its class, and its controller's role and network.

use anyhow::Result;
use futures_util::future::OptionFuture;

use super::answer::Answer;
use super::storage::Explanation;
use super::volume::{handle_of, unplanned};
use crate::commands::handle::Ambiguous;
use crate::commands::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::inventory::{Inventory, attempt};
use crate::core::model::resources::Storage;
use crate::diagnosis::Diagnosis;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::provisioning::{self, Named, Provisioning};
use crate::engine::Provider;
use crate::engine::work::Target;
use crate::inspect::memo::Reads;
use crate::kubernetes::VolumeUse;

pub async fn explain(
    session: &Session,
    reads: &Reads,
    usage: &VolumeUse,
    claim: &Provisioning,
) -> Result<Explanation> {
    let class = claim
        .class
        .as_ref()
        .expect("only a claim with a class is sought in the cloud");
    let resolving = usage
        .wanted
        .as_ref()
        .and_then(handle_of)
        .map(|handle| handle.resolve(session, reads));
    let target = match OptionFuture::from(resolving).await {
        None => Ok(Err(Named::Nothing)),
        Some(Ok((reference, _))) => Ok(Ok(reference.target)),
        Some(Err(error)) => match error.downcast::<Ambiguous>() {
            Ok(ambiguous) => Ok(Err(Named::Several(ambiguous.ids))),
            Err(error) => Err(error.downcast::<CloudError>()?),
        },
    };
    let (named, findings) = match class.driver.cloud() {
        Cloud::Aws => {
            let accounts = session.accounts().await?;
            let (mut account, mut target) = (accounts.any()?, target);
            if let Ok(Ok(sought)) = &target {
                match reads.home_of(accounts, sought).await {
                    Ok(home) => account = home,
                    Err(error) => target = Err(error),
                }
            }
            Box::pin(check(&account, reads, claim, target)).await?
        }
        Cloud::Oci | Cloud::Gcp => check(session.oci().await?, reads, claim, target).await?,
    };
    let mut outcome = unplanned(session);
    if let Named::Found(resource) = named {
        (outcome.resource, outcome.kind) = (Some(resource.id), Some(class.kind()));
    }
    let diagnosis = Diagnosis::without_storage(findings, Some(&usage.workload));
    Ok(Explanation::of_only(
        outcome,
        Answer::of(&Storage::new(&class.name, class.kind()), diagnosis, None),
    ))
}

/// Fails only for want of credentials.
async fn check(
    provider: &impl Provider,
    reads: &Reads,
    claim: &Provisioning,
    target: Result<Result<Target, Named>, CloudError>,
) -> Result<(Named, Vec<Finding>), CloudError> {
    let mut inventory = Inventory::default();
    let finding = async {
        let listing = match target? {
            Ok(target) => reads.resolve(provider, &target).await?,
            Err(settled) => return Ok(settled),
        };
        let Some(resource) = listing.resources.first() else {
            return Ok(Named::NotFound);
        };
        inventory = listing.inventory.part_about(resource);
        reads
            .gather(provider, &mut inventory, |known| {
                known.storage(resource).map(drop)
            })
            .await?;
        reads.keep(resource, &inventory);
        Ok::<_, CloudError>(Named::Found(resource.clone()))
    };
    let (named, unread) = match finding.await {
        Ok(named) => (named, None),
        Err(error) if error.fault == Fault::NoCredentials => return Err(error),
        Err(error) if error.fault == Fault::NotFound => (Named::NotFound, None),
        Err(error) => (Named::Nothing, Some(Check::Path.unread(error))),
    };
    let (location, accounts) = (provider.location(), provider.accounts());
    let checking = reads.gather(provider, &mut inventory, |known| {
        attempt(provisioning::check(
            known, &location, &accounts, claim, &named,
        ))
    });
    let findings = checking.await??;
    match inventory
        .failures()
        .find(|error| error.fault == Fault::NoCredentials)
    {
        Some(error) => Err(error.clone()),
        None => Ok((named, unread.into_iter().chain(findings).collect())),
    }
}
