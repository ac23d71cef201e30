//! With `verify: true`, asks whether the owners' nodes can mount the storage that was just worked on.

use std::collections::BTreeSet;
use std::time::Duration;

use super::gather::{SharedReads, gather_with};
use super::{Provider, attribution};
use crate::core::catalog::services::Category;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Code, Reason, Status, Warning};
use crate::core::plan::outcome::{self, Outcome, Verification};
use crate::core::request::change::Change;
use crate::core::{count, join};
use crate::diagnosis::finding::{Check, Finding, Verdict, extend_uniquely};
use crate::diagnosis::{ClientSelector, Diagnosis, Entry, Question, diagnose};

/// How many causes a warning gives.
const MOST_CAUSES: usize = 3;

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
            are_owners: true,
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
    let asked = asking.await;
    if let Ok(Some(diagnosis)) = &asked {
        outcome.verification = verification(diagnosis);
    }
    let (faults, is_in_doubt) = match &asked {
        Ok(diagnosis) => {
            let diagnosis = diagnosis.as_ref()?;
            let faults = Vec::from_iter(certain_faults(diagnosis).map(|entry| &entry.finding));
            outcome
                .warnings
                .extend(unreachable(outcome, diagnosis, &faults));
            (faults, diagnosis.verdict() == Verdict::Unknown)
        }
        Err(_) => (Vec::new(), true),
    };
    if is_in_doubt && inventory.failures().next().is_some() {
        let causes = BTreeSet::from_iter(inventory.failures().map(|error| &error.message));
        let message = format!(
            "whether it mounts could not be checked: {}",
            join(causes, "; ")
        );
        // Only the event knows who made the change, so it is kept for another try.
        if !changes.is_empty() && inventory.failures().any(|error| error.fault.is_transient()) {
            *outcome = outcome.clone().stopped(Reason::Throttled.because(message));
            return None;
        }
        outcome.warnings.push(Code::Unverified.warn(message));
    }
    attribution::attribute(outcome, resource, changes, &faults, &inventory);
    attribution::hold_back(outcome, resource, provider.run(), &inventory)
}

fn certain_faults(diagnosis: &Diagnosis) -> impl Iterator<Item = &Entry> {
    let failures = diagnosis.failures();
    failures.filter(|entry| entry.finding.verdict == Verdict::No)
}

fn verification(diagnosis: &Diagnosis) -> Verification {
    let mut verification = Verification::default();
    for Entry { finding, clients } in certain_faults(diagnosis) {
        let mut clusters = BTreeSet::from_iter(
            clients
                .iter()
                .filter_map(|name| diagnosis.cluster_of.get(name))
                .cloned(),
        );
        clusters.extend(clusters.is_empty().then(String::new));
        let code = finding.code().unwrap_or_default();
        verification.faults.extend(
            clusters
                .into_iter()
                .map(|cluster| (finding.check.to_string(), code, cluster)),
        );
    }
    let checks = |is_doubt| {
        let entries = diagnosis.entries.iter().map(|entry| &entry.finding);
        let own = entries.filter(|finding| (finding.verdict == Verdict::Unknown) == is_doubt);
        BTreeSet::from_iter(own.map(|finding| finding.check.to_string()))
    };
    verification.settled = &checks(false) - &checks(true);
    verification
}

fn unreachable(outcome: &Outcome, diagnosis: &Diagnosis, faults: &[&Finding]) -> Option<Warning> {
    let (id, first) = (outcome.resource.as_ref()?, faults.first()?);
    let verdicts = diagnosis.by_client().into_values();
    let failing = verdicts.filter(|verdict| *verdict == Verdict::No).count();
    let whom = match diagnosis.clients.len() {
        0 => String::new(),
        all => format!(" for {failing} of {}", count(all, "client")),
    };
    let others = faults.iter().skip(1).take(MOST_CAUSES - 1);
    let others = join(
        others.map(|fault| format!("; also ({}): {}", fault.check, fault.message())),
        "",
    );

    // Storage that lacks a group which it is meant to have needs that group, and no new rule.
    let is_due = outcome.status == Status::Planned && !outcome.changes.is_empty();
    let lacks_group = is_due || !outcome.contested.is_empty();
    let mut fixes = Vec::from_iter(
        is_due.then(|| format!("make the planned change, as `mountlink apply {id}` does")),
    );
    let fixable = faults
        .iter()
        .filter(|fault| !lacks_group || fault.check != Check::SecurityGroup);
    extend_uniquely(
        &mut fixes,
        fixable
            .flat_map(|fault| &fault.fixes)
            .map(ToString::to_string),
    );
    Some(Warning {
        cause: first.code(),
        fix: (!fixes.is_empty()).then(|| join(fixes, "; ")),
        ..Code::Unreachable.warn(format!(
            "it will not mount{whom} ({}): {}{others}; `mountlink explain {id}` gives the fix",
            first.check,
            first.message(),
        ))
    })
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
