//! Plans the removal of groups that mountlink attached, from the record alone.

use std::collections::BTreeSet;

use super::attachments::{Plan, Step, obstacle, unseen};
use super::join;
use super::model::{Cloud, Endpoint, GroupId, Observation, Storage};
use super::outcome::{Code, Reason};
use super::owner::label_matches;
use super::record::{Entry, Hold, short_id};

/// What to release. A field that is not set covers everything.
#[derive(Clone, Debug, Default)]
pub struct Scope {
    pub cluster: Option<String>,
    pub group: Option<GroupId>,
}

impl Scope {
    fn covers(&self, id: &GroupId, entry: &Entry) -> bool {
        self.group
            .as_ref()
            .is_none_or(|group| group == id || short_id(&group.0) == id.0)
            && (self.cluster.is_none() || entry.owners.iter().any(|label| self.covers_owner(label)))
    }

    fn covers_owner(&self, label: &str) -> bool {
        self.cluster
            .as_ref()
            .is_none_or(|name| label_matches(label, name))
    }

    /// The labels in a storage's record that the scope covers.
    pub fn labels_in<'a>(&self, storage: &'a Storage) -> BTreeSet<&'a String> {
        let labels = storage
            .endpoints
            .iter()
            .flat_map(|endpoint| endpoint.record.clusters());
        labels.filter(|label| self.covers_owner(label)).collect()
    }
}

pub fn plan(seen: &Observation, scope: &Scope) -> Plan {
    let (storage, cloud) = (&seen.storage, seen.storage.kind.cloud());
    let mut plan = Plan {
        problems: unseen(seen).into_iter().collect(),
        ..Plan::default()
    };
    let mut steps = Vec::new();
    for endpoint in &storage.endpoints {
        let step = release(endpoint, scope);
        let refusal = if step.groups.is_empty() && step.changes_groups() && cloud == Cloud::Aws {
            Some(Reason::LastGroup.because(format!(
                "{} has no group but {}, and AWS allows no empty list: attach another, then release again",
                endpoint.id,
                join(&endpoint.groups, ", ")
            )))
        } else if step.record == endpoint.record {
            None
        } else {
            step.record
                .check_fit(endpoint, cloud)
                .err()
                .map(|limit| Reason::TagLimit.because(limit))
        };
        for (id, entry) in &endpoint.record.groups {
            if entry.hold == Hold::Released
                && scope.covers(id, entry)
                && endpoint.groups.contains(id)
            {
                let message = format!(
                    "{} was attached to {} again after its release, so it stays",
                    seen.name_of(id),
                    endpoint.id
                );
                plan.warnings.push(Code::AttachedAgain.warn(message));
            }
        }
        steps.push(if refusal.is_some() {
            Step::keeping(endpoint)
        } else {
            step
        });
        plan.problems.extend(refusal);
    }

    let kept = steps
        .iter()
        .flat_map(|step| step.record.groups.values())
        .filter(|entry| !entry.hold.is_let_go());
    let holders: Vec<String> = kept
        .flat_map(|entry| entry.owners.iter().cloned())
        .collect();
    plan.set_steps(seen, steps, &holders.iter().map(String::as_str).collect());
    match obstacle(seen) {
        Some(problem) if plan.writes() || problem.reason == Reason::Gone => Plan::nothing(problem),
        _ => plan,
    }
}

fn release(endpoint: &Endpoint, scope: &Scope) -> Step {
    let mut step = Step::keeping(endpoint);
    // What is released already is no longer ours, even if somebody has attached it since.
    for (group, entry) in step
        .record
        .groups
        .iter_mut()
        .filter(|(id, entry)| entry.hold != Hold::Released && scope.covers(id, entry))
    {
        let (leaving, staying): (BTreeSet<_>, BTreeSet<_>) = entry
            .owners
            .iter()
            .cloned()
            .partition(|label| scope.covers_owner(label));
        if staying.is_empty() || entry.hold == Hold::Releasing {
            // A run may be about to attach a pending group, so a later release has to look at that one again.
            let may_yet_come = !step.groups.remove(group) && entry.hold == Hold::Pending;
            entry.hold = if may_yet_come {
                Hold::Releasing
            } else {
                Hold::Released
            };
        } else {
            entry.owners = staying;
            entry.left.extend(leaving);
        }
    }
    step.declare(Hold::Releasing);
    step
}
