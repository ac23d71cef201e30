//! The release planner: removes groups that mountlink attached, going by the record.

mod leaving;

use std::collections::BTreeSet;

use super::compact;
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::model::ids::{ClusterLabel, GroupId};
use crate::core::model::inventory::Evidence;
use crate::core::model::problem::{Code, Problem, Reason};
use crate::core::model::record::{Entry, Hold, Record};
use crate::core::model::resources::State;
use crate::core::ownership::observation::Observation;
use crate::core::plan::edit::{Decision, Edit, Words};
use crate::core::plan::{Plan, Wording};
use crate::core::request::{History, Request, Scope};

pub use self::leaving::Leaving;

/// A person's release.
pub fn plan(observation: &Observation, scope: &Scope, request: &Request) -> Evidence<Plan> {
    let mut leaving = Leaving {
        clusters: leavers(observation, scope)?,
        group: scope.group.clone(),
        is_for_all: scope.cluster.is_none(),
        ..Leaving::default()
    };
    leaving.keep_for_co_owners(observation, request)?;
    Ok(plan_for(observation, leaving, request.history))
}

pub fn plan_for(observation: &Observation, leaving: Leaving, history: &History) -> Plan {
    let planner = Planner {
        observation,
        leaving,
        history,
    };
    let decision = planner.decide();
    let entries = decision
        .edits
        .iter()
        .flat_map(|edit| edit.record.groups.values());
    let holders = entries
        .filter(|entry| !entry.hold.is_let_go())
        .flat_map(|entry| &entry.owners);
    let words = Words {
        recorded: Wording::new("record", "recorded", "the release; no group changes"),
        as_it_is: "mountlink holds no such group here".to_owned(),
        owners: holders.map(ToString::to_string).collect(),
    };
    let mut plan = decision.into_plan(observation, words);
    let stays = |(group, owners): (&GroupId, &BTreeSet<ClusterLabel>)| {
        let names = join(owners.iter().map(ClusterLabel::name), ", ");
        format!("{} stays for {names}", observation.name_of(group))
    };
    let staying = join(planner.leaving.co_owners.iter().map(stays), ", and ");
    plan.particulars.cause = Some(staying).filter(|cause| !cause.is_empty());
    plan.particulars.released_for = planner.leaving.clusters;
    plan.particulars.recorded = recorded(observation);
    plan
}

fn recorded(observation: &Observation) -> BTreeSet<ClusterLabel> {
    let records = observation
        .endpoints
        .iter()
        .map(|endpoint| &endpoint.record);
    records.flat_map(Record::clusters).cloned().collect()
}

/// The clusters in the record that the scope covers. An OKE cluster may be there under a name
/// that it no longer has, or under two.
fn leavers(observation: &Observation, scope: &Scope) -> Evidence<BTreeSet<ClusterLabel>> {
    let mut recorded = recorded(observation);
    let Some(name) = &scope.cluster else {
        return Ok(recorded);
    };

    let mut named: Vec<ClusterLabel> = recorded
        .iter()
        .filter(|label| label.answers_to(name))
        .cloned()
        .collect();
    if let Some(network) = &observation.network
        && observation.storage.kind.cloud() == Cloud::Oci
        && !recorded.is_empty()
    {
        let live = observation
            .inventory
            .clusters(network)?
            .iter()
            .map(|cluster| cluster.label());
        named.extend(live.filter(|label| label.answers_to(name)));
    }
    recorded.retain(|label| named.iter().any(|other| other.is_same_cluster(label)));
    Ok(recorded)
}

struct Planner<'a> {
    observation: &'a Observation<'a>,
    leaving: Leaving,
    history: &'a History,
}

impl Planner<'_> {
    fn decide(&self) -> Decision {
        let observation = self.observation;
        if let Some(problem) = observation.refuse_unknown_record() {
            return Decision::stopped_by(problem);
        }
        let mut decision = Decision::default();
        decision.problems.extend(observation.wait_for_unseen());
        decision.problems.extend(self.leaving.problems(observation));
        for endpoint in &observation.endpoints {
            let mut edit = self.release(Edit::keeping(endpoint));
            let is_full = self
                .check(&edit)
                .is_err_and(|problem| problem.reason == Reason::TagLimit);
            if is_full && !self.history.may_not_untag {
                edit = self.release(compact::for_release(observation, endpoint));
            }
            match self.check(&edit) {
                Ok(()) => decision.edits.push(edit),
                Err(refusal) => {
                    decision.edits.push(Edit::keeping(endpoint));
                    decision.problems.push(refusal);
                }
            }
            for (id, entry) in &endpoint.record.groups {
                if entry.hold == Hold::Released
                    && self.leaving.covers(id, entry)
                    && endpoint.groups.contains(id)
                {
                    decision.warn(Code::AttachedAgain.warn(format!(
                        "{} was attached to {} again after its release, so it stays",
                        observation.name_of(id),
                        endpoint.at.id
                    )));
                }
            }
        }
        let is_stopped = match observation.storage.state {
            State::Gone(_) => true,
            // Its groups cannot be deleted while it holds them, so the release is tried.
            State::Failed(_) => false,
            _ => decision.writes(),
        };
        match observation.obstacle() {
            Some(problem) if is_stopped => Decision::stopped_by(problem),
            _ => decision,
        }
    }

    /// A person's release outlasts a rebuild, also where mountlink had released the group before.
    fn make_lasting(&self, group: &GroupId, entry: &mut Entry) {
        if let Some(co_owners) = self.leaving.co_owners.get(group)
            && entry.is_automatic()
        {
            entry.reopen();
            co_owners.iter().for_each(|owner| entry.hold_for(owner));
            entry.hold = Hold::Pending;
        }
        let ours = &entry.gone & &self.leaving.clusters;
        entry.gone = &entry.gone - &ours;
        if entry.is_automatic() {
            entry.owners = &entry.owners - &ours;
            entry.left.extend(ours);
        }
    }

    fn release(&self, mut edit: Edit) -> Edit {
        for (group, entry) in &mut edit.record.groups {
            let is_covered = self.leaving.covers(group, entry);
            if !self.leaving.is_automatic && self.leaving.covers_group(group) {
                self.make_lasting(group, entry);
            }
            // What is released already is no longer ours, even if somebody has attached it since.
            if entry.hold == Hold::Released || !is_covered {
                continue;
            }
            match (self.leaving.co_owners.get(group), entry.hold) {
                (None, _) => {}
                // The run that serves them takes the release back.
                (Some(_), Hold::Releasing | Hold::Released) => continue,
                (Some(co_owners), hold @ (Hold::Pending | Hold::Held)) => {
                    co_owners.iter().for_each(|owner| entry.hold_for(owner));
                    entry.hold = hold;
                }
            }
            let leavers = &entry.owners & &self.leaving.clusters;
            let staying = &entry.owners - &leavers;
            // A release that a person has begun stays theirs.
            if self.leaving.is_automatic && !entry.hold.is_let_go() {
                entry.gone.extend(leavers.clone());
            }
            // An owner that came just as a release began has not been seen to be gone.
            if self.leaving.is_automatic && entry.hold == Hold::Releasing && !staying.is_empty() {
                continue;
            }
            if staying.is_empty() || entry.hold == Hold::Releasing {
                let was_attached = edit.groups.remove(group);
                // A run may be about to attach a pending group, so a later release has to look at that one again.
                let first_seen = self
                    .history
                    .first_seen
                    .get(&(edit.endpoint.at.id.clone(), group.clone()));
                let may_yet_come = !was_attached
                    && [Some(&entry.hold), first_seen].contains(&Some(&Hold::Pending));
                entry.hold = if may_yet_come {
                    Hold::Releasing
                } else {
                    Hold::Released
                };
            } else {
                entry.left.extend(leavers);
                entry.owners = staying;
            }
        }
        edit
    }

    fn check(&self, edit: &Edit) -> Result<(), Problem> {
        let endpoint = &edit.endpoint;
        let was_detached = |group: &&GroupId| {
            self.history
                .moved
                .contains(&(endpoint.at.id.clone(), (*group).clone()))
        };
        if let Some(group) = endpoint.groups.difference(&edit.groups).find(was_detached) {
            return Err(Reason::Contested.because(format!(
                "{} is back on {} just after it was detached: stop whatever attaches it, then release again",
                self.observation.name_of(group),
                endpoint.at.id
            )));
        }
        if edit.groups.is_empty()
            && edit.changes_groups()
            && self.observation.storage.kind.cloud() == Cloud::Aws
        {
            return Err(Reason::LastGroup.because(format!(
                "{} has no group but {}, and AWS allows no empty list: attach another, then release again",
                endpoint.at.id,
                join(&endpoint.groups, ", ")
            )));
        }
        if edit.record == endpoint.record {
            return Ok(());
        }
        edit.record.check_fit(endpoint)
    }
}

#[cfg(test)]
mod tests;
