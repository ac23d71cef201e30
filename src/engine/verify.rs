//! With `verify: true`, asks whether the owners' nodes can mount the storage that was just worked on.

use std::collections::BTreeSet;

use super::Provider;
use super::gather::{SharedReads, gather_with};
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Code, Reason, Status, Warning};
use crate::core::plan::outcome::{Change, Outcome};
use crate::diagnosis::finding::Verdict;
use crate::diagnosis::{ClientSelector, Diagnosis, Question, diagnose};

/// Whether an outcome is about settled storage that somebody is meant to mount.
pub fn is_due(provider: &impl Provider, resource: &ResourceRef, outcome: &Outcome) -> bool {
    let run = provider.run();
    let is_let_alone = matches!(
        outcome.reason,
        Some(Reason::Ignored | Reason::Released | Reason::Gone)
    );
    run.config.verify
        && !run.intent.is_release()
        && resource.service.row().category == Category::Storage
        && !outcome.owners.is_empty()
        && outcome.status < Status::Waiting
        && !is_let_alone
}

/// The warning that the outcome should get, if any. `listed` is what a sweep's page said of the storage.
pub async fn verify(
    provider: &impl Provider,
    shared: &SharedReads,
    resource: &ResourceRef,
    outcome: &Outcome,
    listed: Option<Inventory>,
) -> Option<Warning> {
    let clusters = outcome
        .owners
        .iter()
        .map(|owner| owner.cluster.clone())
        .collect();
    let mut question = Question::new(
        resource,
        ClientSelector {
            clusters,
            ..ClientSelector::default()
        },
    );
    // A read may lag behind the writes that were just made.
    for change in outcome.changes.iter().filter(|_| provider.run().write) {
        if let Change::Groups { target, after, .. } = change {
            question.lists.insert(target.clone(), after.clone());
        }
    }
    let is_swept = listed.is_some();
    let mut inventory = listed.unwrap_or_default();
    let read = async |need: &Need, known: &Inventory| shared.observe(provider, need, known).await;
    let asking = gather_with(&mut inventory, read, |known| {
        diagnose_if_built(known, &question, is_swept)
    });
    let diagnosis = match asking.await {
        Ok(diagnosis) => diagnosis?,
        Err(unread) => return Some(unverified([&unread.error.message])),
    };
    let cause = diagnosis.cause()?;
    if cause.finding.verdict == Verdict::No {
        let failing = diagnosis
            .by_client()
            .into_values()
            .filter(|verdict| *verdict == Verdict::No)
            .count();
        return Some(Code::Unreachable.warn(format!(
            "it will not mount for {failing} of {} clients ({}): {}; `mountlink explain {}` gives the fix",
            diagnosis.clients.len(),
            cause.finding.check,
            cause.finding.message(),
            resource.id
        )));
    }
    let failures = BTreeSet::from_iter(inventory.failures().map(|error| &error.message));
    (!failures.is_empty()).then(|| unverified(failures))
}

fn unverified<'a>(causes: impl IntoIterator<Item = &'a String>) -> Warning {
    Code::Unverified.warn(format!(
        "whether it mounts could not be checked: {}",
        join(causes, "; ")
    ))
}

/// Events come while storage is being put together, which is no fault. What stays so is left to a sweep.
fn diagnose_if_built(
    inventory: &Inventory,
    question: &Question,
    is_swept: bool,
) -> Evidence<Option<Diagnosis>> {
    let storage = inventory.storage(&question.resource)?;
    let endpoints = &inventory.endpoints(&question.resource)?.found;
    let mut states = endpoints
        .iter()
        .map(|endpoint| &endpoint.status)
        .chain([&storage.serving.status]);
    if states.any(|word| word.eq_ignore_ascii_case("creating")) || endpoints.is_empty() && !is_swept
    {
        return Ok(None);
    }
    diagnose(inventory, question).map(Some)
}
