//! The planner for `when_cluster_gone`: releases groups for the clusters that are shown to be gone.
//!
//! A cluster is proved gone by the state `DELETING` or `DELETED`, or by its own deletion event together with a live
//! read. A name that EKS merely does not know may be a cluster elsewhere, so there the group's own rules decide.

mod admitted;

use std::collections::BTreeSet;

use super::attachments;
use super::release::{self, Leaving};
use crate::core::config::WhenClusterGone;
use crate::core::model::ids::ClusterLabel;
use crate::core::model::inventory::Evidence;
use crate::core::model::problem::{Code, Problem, Reason, Warning};
use crate::core::ownership::liveness::ClusterLiveness;
use crate::core::ownership::observation::Observation;
use crate::core::plan::Plan;
use crate::core::request::Request;
use crate::core::request::cluster_event::Ending;
use crate::core::{join, shell_words};

pub fn plan(observation: &Observation, ending: &Ending, request: &Request) -> Evidence<Plan> {
    let records = observation
        .endpoints
        .iter()
        .map(|endpoint| &endpoint.record);
    let mut asked = BTreeSet::from_iter(records.flat_map(|record| ending.asks_about(record)));
    let mut problems = Vec::from_iter(attachments::opt_out(observation, request));
    if !problems.is_empty() {
        asked.clear();
    }

    let mut leaving = Leaving {
        group: match ending {
            Ending::GroupInUse(group) => Some(group.clone()),
            Ending::Deleted(..) => None,
        },
        is_automatic: true,
        ..Leaving::default()
    };
    let mut unproved = Vec::new();
    for label in asked {
        match (ClusterLiveness::of(observation, &label)?, ending) {
            (ClusterLiveness::Deleted, _) | (ClusterLiveness::Unlisted, Ending::Deleted(..)) => {}
            (ClusterLiveness::Unlisted, Ending::GroupInUse(_)) => unproved.push(label.clone()),
            (life, _) => {
                problems.push(objection(observation, ending, &label, &life));
                continue;
            }
        }
        leaving.clusters.insert(label);
    }
    leaving.keep_for_co_owners(observation, request)?;
    for group in leaving.groups(observation) {
        let doubt = if unproved.is_empty() {
            admitted::uncounted_node(observation, &group, &leaving.clusters)?
        } else {
            let names = join(&unproved, ", ");
            admitted::any_host(observation, &group)?
                .map(|doubt| format!("{names} is not known to be deleted, and {doubt}"))
        };
        leaving.doubts.extend(doubt.map(|doubt| (group, doubt)));
    }

    let mut warnings = Vec::new();
    if request.config.when_cluster_gone == WhenClusterGone::Warn {
        if leaving.doubts.is_empty() {
            let gone = leaving.clusters.iter();
            warnings.extend(gone.map(|label| warning(observation, label)));
        }
        leaving.clusters.clear();
        problems.retain(|problem| problem.reason != Reason::NotReady);
    }
    let mut plan = release::plan_for(observation, leaving, request.history);
    if !plan.particulars.released_for.is_empty() {
        let names = join(&plan.particulars.released_for, ", ");
        let gone = Some(format!("a live read shows {names} as gone"));
        let causes = gone.into_iter().chain(plan.particulars.cause.take());
        plan.particulars.cause = Some(join(causes, ", and "));
    } else if !warnings.is_empty() {
        plan.particulars.as_it_is = "nothing is released, as when_cluster_gone is warn".to_owned();
    }
    plan.problems.extend(problems);
    plan.warnings.extend(warnings);
    Ok(plan)
}

/// Only a cluster's deletion waits. A group's is tried again by whoever wants it, and each try is an event.
fn objection(
    observation: &Observation,
    ending: &Ending,
    label: &ClusterLabel,
    life: &ClusterLiveness,
) -> Problem {
    let state = life.describe(observation.storage.kind.cloud());
    match (ending, life) {
        (Ending::Deleted(_, Some(deleted)), ClusterLiveness::Alive(Some(created)))
            if created > deleted =>
        {
            Reason::ClusterAlive.because(format!(
                "{label} has been created again since that deletion, so it keeps its groups"
            ))
        }
        (
            Ending::Deleted(..),
            ClusterLiveness::Alive(_)
            | ClusterLiveness::Draining(_)
            | ClusterLiveness::OnlyNodes(_),
        ) => Reason::NotReady.because(format!("{label} {state}, so it keeps its groups for now")),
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
