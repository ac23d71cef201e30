//! The planner for `when_cluster_gone`: releases groups for the clusters that a live read shows to be gone.

use std::collections::{BTreeMap, BTreeSet};

use super::ids::{ClusterLabel, GroupId};
use super::inventory::Known;
use super::life::{Ending, Life};
use super::observation::Observation;
use super::outcome::{Code, Problem, Reason, Warning};
use super::plan::Plan;
use super::policy::WhenClusterGone;
use super::release::{self, Leaving};
use super::request::Request;
use super::selector::{self, Choice};
use super::{attachments, join, ownership, shell_words};

pub fn plan(observation: &Observation, ending: &Ending, request: &Request) -> Known<Plan> {
    let records = observation.endpoints.iter().map(|it| &it.record);
    let mut asked = BTreeSet::from_iter(records.flat_map(|record| ending.asks_about(record)));
    let mut problems = Vec::from_iter(attachments::opt_out(observation, request));
    if !problems.is_empty() {
        asked.clear();
    }

    let mut gone = BTreeSet::new();
    for label in asked {
        match Life::of(observation, &label)? {
            Life::Gone => drop(gone.insert(label)),
            life => problems.push(objection(observation, ending, &label, &life)),
        }
    }
    let mut warnings = Vec::new();
    if request.config.when_cluster_gone == WhenClusterGone::Warn {
        warnings.extend(gone.iter().map(|label| warning(observation, label)));
        gone.clear();
        problems.retain(|problem| problem.reason != Reason::NotReady);
    }
    let leaving = Leaving {
        successors: successors(observation, request, &gone)?,
        clusters: gone,
        group: match ending {
            Ending::GroupInUse(group) => Some(group.clone()),
            Ending::Deleted(..) => None,
        },
        is_for_all: false,
        is_automatic: true,
    };
    let mut plan = release::plan_for(observation, leaving, request.history);
    if !plan.particulars.released_for.is_empty() {
        let names = join(&plan.particulars.released_for, ", ");
        plan.particulars.cause = Some(format!("a live read shows {names} as gone"));
    } else if !warnings.is_empty() {
        plan.particulars.as_it_is = "nothing is released, as when_cluster_gone is warn".to_owned();
    }
    plan.problems.extend(problems);
    plan.warnings.extend(warnings);
    Ok(plan)
}

/// A cluster that takes over from another may have become an owner since the last run.
fn successors(
    observation: &Observation,
    request: &Request,
    gone: &BTreeSet<ClusterLabel>,
) -> Known<BTreeMap<GroupId, BTreeSet<ClusterLabel>>> {
    let mut successors = BTreeMap::<_, BTreeSet<_>>::new();
    if gone.is_empty() {
        return Ok(successors);
    }
    for owner in ownership::owners(observation, request)?.found {
        let label = owner.label();
        let chosen = selector::choose(observation, &owner, request.config).unwrap_or_default();
        for Choice { group, .. } in chosen {
            let records = observation.endpoints.iter().map(|it| &it.record);
            let mut entries = records.filter_map(|record| record.groups.get(&group));
            let would_lose_it =
                entries.any(|it| !it.owners.is_disjoint(gone) && !it.is_owned_by(&label));
            if would_lose_it && Life::of(observation, &label)?.is_running() {
                successors.entry(group).or_default().insert(label.clone());
            }
        }
    }
    Ok(successors)
}

/// Only a cluster's deletion waits. A group's is tried again by whoever wants it, and each try is an event.
fn objection(
    observation: &Observation,
    ending: &Ending,
    label: &ClusterLabel,
    life: &Life,
) -> Problem {
    let state = life.describe(observation.storage.kind.cloud());
    match (ending, life) {
        (Ending::Deleted(_, Some(deleted)), Life::Alive(Some(created))) if created > deleted => {
            Reason::ClusterAlive.because(format!(
                "{label} has been created again since that deletion, so it keeps its groups"
            ))
        }
        (Ending::Deleted(..), Life::Alive(_) | Life::Draining(_) | Life::OnlyNodes(_)) => {
            Reason::NotReady.because(format!("{label} {state}, so it keeps its groups for now"))
        }
        _ => Reason::ClusterAlive.because(format!(
            "{label} {state}; it keeps its groups, unless you run `{}`",
            release_command(observation, label)
        )),
    }
}

fn warning(observation: &Observation, label: &ClusterLabel) -> Warning {
    Code::StaleAttachment.warn(format!(
        "{label} is gone, and mountlink still holds a group for it: run `{}`, or set when_cluster_gone to release",
        release_command(observation, label)
    ))
}

fn release_command(observation: &Observation, label: &ClusterLabel) -> String {
    shell_words(&[
        "mountlink",
        "release",
        &observation.storage.id,
        "--cluster",
        label,
    ])
}
