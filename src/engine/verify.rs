//! With `verify: true`, asks whether the owners' nodes can mount the storage that was just worked on.

use std::collections::BTreeSet;
use std::time::Duration;

use super::gather::{SharedReads, gather_with};
use super::{Provider, changes};
use crate::core::catalog::services::Category;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Code, Reason, Status, Warning};
use crate::core::plan::outcome::{self, Outcome};
use crate::core::request::change::Change;
use crate::core::{count, join};
use crate::diagnosis::finding::{Finding, Verdict, extend_uniquely};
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

/// Adds the warning that the outcome should get, if any, and the change that it follows. `listed` is what a page said of
/// the storage. If the outcome has to wait, gives the time after which to look again.
pub async fn verify(
    provider: &impl Provider,
    shared: &SharedReads,
    resource: &ResourceRef,
    changes: &[Change],
    outcome: &mut Outcome,
    listed: Option<Inventory>,
) -> Option<Duration> {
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
    question.chosen_groups.clone_from(&outcome.wanted);
    // A read may lag behind the writes that were just made.
    for change in outcome.changes.iter().filter(|_| provider.run().write) {
        if let outcome::Change::Groups { target, after, .. } = change {
            question.lists.insert(target.clone(), after.clone());
        }
    }
    let is_settled = listed.is_some() || !changes.is_empty();
    let mut inventory = listed.unwrap_or_default();
    let read = async |need: &Need, known: &Inventory| shared.observe(provider, need, known).await;
    let asking = gather_with(&mut inventory, read, |known| {
        diagnose_if_built(known, &question, is_settled)
    });
    let diagnosis = match asking.await {
        Ok(diagnosis) => diagnosis?,
        Err(unread) => {
            outcome.warnings.push(unverified([&unread.error.message]));
            return None;
        }
    };
    let failures = BTreeSet::from_iter(inventory.failures().map(|error| &error.message));
    outcome.is_verified = failures.is_empty();
    match diagnosis.cause().map(|entry| &entry.finding) {
        Some(cause) if cause.verdict == Verdict::No => outcome
            .warnings
            .push(unreachable(resource, &diagnosis, cause)),
        Some(_) if !failures.is_empty() => outcome.warnings.push(unverified(failures)),
        _ => {}
    }
    let failing = certain_faults(&diagnosis)
        .map(|finding| finding.check)
        .collect();
    changes::attribute(outcome, changes, failing, &inventory);
    changes::hold_back(outcome, provider.run(), &inventory)
}

fn certain_faults(diagnosis: &Diagnosis) -> impl Iterator<Item = &Finding> {
    let findings = diagnosis.failures().map(|entry| &entry.finding);
    findings.filter(|finding| finding.verdict == Verdict::No)
}

fn unreachable(resource: &ResourceRef, diagnosis: &Diagnosis, cause: &Finding) -> Warning {
    let verdicts = diagnosis.by_client().into_values();
    let failing = verdicts.filter(|verdict| *verdict == Verdict::No).count();
    let whom = match diagnosis.clients.len() {
        0 => String::new(),
        all => format!(" for {failing} of {}", count(all, "client")),
    };
    let mut fixes = Vec::new();
    let all = certain_faults(diagnosis).flat_map(|finding| &finding.fixes);
    extend_uniquely(&mut fixes, all.map(ToString::to_string));
    Warning {
        cause: cause.code(),
        fix: (!fixes.is_empty()).then(|| join(fixes, "; ")),
        ..Code::Unreachable.warn(format!(
            "it will not mount{whom} ({}): {}; `mountlink explain {}` gives the fix",
            cause.check,
            cause.message(),
            resource.id
        ))
    }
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
    is_settled: bool,
) -> Evidence<Option<Diagnosis>> {
    let storage = inventory.storage(&question.resource)?;
    let endpoints = &inventory.endpoints(&question.resource)?.found;
    let mut states = endpoints
        .iter()
        .map(|endpoint| &endpoint.status)
        .chain([&storage.serving.status]);
    if states.any(|word| word.eq_ignore_ascii_case("creating"))
        || endpoints.is_empty() && !is_settled
    {
        return Ok(None);
    }
    diagnose(inventory, question).map(Some)
}
