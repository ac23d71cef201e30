//! The attachments planner: from an observation to the list and the record that each endpoint should have.
//!
//! It only adds. A group that is released or contested on one endpoint is held back on all of them, so that a new
//! mount target does not reopen what somebody closed.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Cloud, Endpoint, GroupId, Groups, Kind, Observation, State};
use super::outcome::{Code, Problem, Reason, Warning};
use super::owner::{CLUSTER_TAG, Owner, made_by_driver};
use super::record::{Entry, Hold, Record};
use super::selector::{self, Choice};
use super::summary::{self, TagUpdate};
use super::{join, ports};
use crate::config::{Config, WhenRemoved};

const OCI_MAX_GROUPS: usize = 5;

/// A group on an endpoint, by their ids.
pub type Attachment = (String, GroupId);

/// What the planner may put back although somebody took it away.
#[derive(Clone, Debug, Default)]
pub struct Leave {
    /// A person said so, for everything that is released or contested.
    pub resume: bool,
    /// Attachments that this run's own write replaced, having raced another run.
    pub overwritten: BTreeSet<Attachment>,
}

/// The writes for one endpoint.
#[derive(Clone, Debug)]
pub struct Step {
    /// The endpoint as it was planned on.
    pub endpoint: Endpoint,
    /// The record to store before the list is replaced.
    pub intent: Record,
    pub groups: Groups,
    /// The record to store once the list is confirmed.
    pub record: Record,
}

impl Step {
    pub fn keeping(endpoint: &Endpoint) -> Self {
        let (record, groups) = (endpoint.record.clone(), endpoint.groups.clone());
        Self {
            endpoint: endpoint.clone(),
            intent: record.clone(),
            groups,
            record,
        }
    }

    pub fn changes_groups(&self) -> bool {
        self.groups != self.endpoint.groups
    }

    /// Sets the intent: the final record, but with `hold` for each group that comes or goes.
    pub fn declare(&mut self, hold: Hold) {
        if self.changes_groups() {
            self.intent = self.record.clone();
            for group in self.groups.symmetric_difference(&self.endpoint.groups) {
                self.intent
                    .groups
                    .entry(group.clone())
                    .and_modify(|entry| entry.hold = hold);
            }
        }
    }

    fn writes(&self) -> bool {
        self.changes_groups() || self.record != self.endpoint.record
    }
}

#[derive(Clone, Debug, Default)]
pub struct Plan {
    pub steps: Vec<Step>,
    pub summary: TagUpdate,
    /// Each owner's groups, by its label.
    pub choices: BTreeMap<String, Vec<Choice>>,
    /// The chosen groups that nothing holds back.
    pub wanted: Groups,
    pub contested: BTreeSet<Attachment>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
}

impl Plan {
    pub fn nothing(problem: Problem) -> Self {
        Self {
            problems: vec![problem],
            ..Self::default()
        }
    }

    pub fn writes(&self) -> bool {
        !self.steps.is_empty()
    }

    /// Takes the steps that write, from one step for each endpoint, and the summary that follows from them all.
    pub fn set_steps(&mut self, seen: &Observation, mut steps: Vec<Step>, owners: &BTreeSet<&str>) {
        let storage = &seen.storage;
        if storage.kind.cloud() == Cloud::Aws
            && storage.kind != Kind::EksNode
            && steps.iter().any(Step::writes)
        {
            let groups = steps
                .iter()
                .flat_map(|step| &step.groups)
                .map(|id| id.0.as_str())
                .collect();
            match summary::update(&storage.tags, owners, &groups) {
                Some(update) => self.summary = update,
                None => self.warnings.push(Code::SummaryNotWritten.warn(
                    "the file system has no room for the owners and groups tags; the record on its interfaces is complete",
                )),
            }
        }
        steps.retain(Step::writes);
        self.steps = steps;
    }
}

/// Why storage in this state cannot be written to, if it cannot.
pub fn obstacle(seen: &Observation) -> Option<Problem> {
    let id = &seen.storage.id;
    match &seen.storage.state {
        State::Ready => None,
        State::Settling(word) => Some(Reason::NotReady.because(format!("{id} is {word}"))),
        State::Gone(word) => Some(Reason::Gone.because(format!("{id} is {word}"))),
        State::Locked => Some(Reason::Locked.because(format!(
            "{id} has a full lock: remove the lock, then run `mountlink apply {id}`"
        ))),
    }
}

/// Waits for the endpoints that the cloud does not show yet, if there are any.
pub fn unseen(seen: &Observation) -> Option<Problem> {
    let ids = &seen.storage.unseen;
    (!ids.is_empty())
        .then(|| Reason::NotReady.because(format!("{} cannot be seen yet", ids.join(", "))))
}

pub fn plan(seen: &Observation, config: &Config, leave: &Leave) -> Plan {
    let storage = &seen.storage;
    let mut plan = Plan {
        problems: seen.owners.problems.clone(),
        warnings: seen.owners.warnings.clone(),
        ..Plan::default()
    };
    match obstacle(seen) {
        Some(gone) if gone.reason == Reason::Gone => return Plan::nothing(gone),
        _ if storage.is_ignored() => {
            return Plan::nothing(Reason::Ignored.because("it is tagged mountlink:ignore"));
        }
        _ if config.ignore_kinds.contains(&storage.kind) => {
            return Plan::nothing(
                Reason::Ignored.because(format!("ignore_kinds lists {}", storage.kind)),
            );
        }
        _ if seen.owners.found.is_empty() => return unowned(seen, plan),
        Some(settling) if settling.reason == Reason::NotReady => {
            plan.problems.push(settling);
            return plan;
        }
        _ => {}
    }
    plan.problems.extend(unseen(seen));
    if storage.endpoints.is_empty() {
        return plan;
    }

    let mut planner = Planner {
        seen,
        config,
        leave,
        steps: storage.endpoints.iter().map(Step::keeping).collect(),
        plan,
    };
    planner.finish_pending();
    for owner in &seen.owners.found {
        planner.serve(owner);
    }
    planner.finish()
}

fn unowned(seen: &Observation, mut plan: Plan) -> Plan {
    if plan.problems.is_empty() {
        plan.problems.push(
            Reason::NoOwner.because(
                "nothing names a cluster: tag it mountlink:cluster=NAME to give it an owner",
            ),
        );
        if made_by_driver(&seen.storage.tags) {
            plan.warnings.push(Code::DriverWithoutOwner.warn(
                "a CSI driver made it, but its cluster is not known: add mountlink:cluster=NAME to the StorageClass's extraTags",
            ));
        }
    }
    plan
}

struct Planner<'a> {
    seen: &'a Observation,
    config: &'a Config,
    leave: &'a Leave,
    /// One for each endpoint, whether or not it writes.
    steps: Vec<Step>,
    plan: Plan,
}

impl Planner<'_> {
    /// Confirms what an interrupted run attached.
    fn finish_pending(&mut self) {
        for step in &mut self.steps {
            for (group, entry) in &mut step.record.groups {
                if entry.hold == Hold::Pending && step.groups.contains(group) {
                    entry.hold = Hold::Held;
                }
            }
        }
    }

    /// Gives one owner its groups on each endpoint that has room for them all.
    fn serve(&mut self, owner: &Owner) {
        let label = owner.label();
        let choices = selector::choose(self.seen, owner, self.config).unwrap_or_else(|problem| {
            self.plan.problems.push(problem);
            Vec::new()
        });
        let groups: Groups = choices
            .iter()
            .map(|choice| choice.group.clone())
            .filter(|group| self.may_attach(group, &label))
            .collect();

        let mut refusals = Vec::new();
        for index in 0..self.steps.len() {
            // A caller is recorded even if its groups are refused, since no later event will name it again.
            if owner.is_caller {
                let mut next = self.steps[index].clone();
                next.record.callers.insert(label.clone());
                refusals.extend(self.adopt(index, next).err());
            }
            let next = with_groups(self.steps[index].clone(), &groups, &label);
            refusals.extend(self.adopt(index, next).err());
        }
        let others = refusals.len().saturating_sub(1);
        if let Some(mut refusal) = refusals.into_iter().next() {
            if others > 0 {
                refusal
                    .message
                    .push_str(&format!(" (and {others} more like it)"));
            }
            self.plan.problems.push(refusal);
        }
        self.plan.wanted.extend(groups);
        self.plan.choices.insert(label, choices);
    }

    /// Promise 6: whether a group is neither released nor contested. Notes the problem if it is.
    fn may_attach(&mut self, group: &GroupId, label: &String) -> bool {
        if self.leave.resume {
            return true;
        }
        let (storage, name) = (&self.seen.storage, self.seen.name_of(group));
        let entries = || {
            storage
                .endpoints
                .iter()
                .filter_map(|endpoint| Some((endpoint, endpoint.record.groups.get(group)?)))
        };
        if entries().any(|(_, entry)| entry.hold.is_let_go() || entry.left.contains(label)) {
            let resume = format!(
                "`mountlink apply --resume {}` attaches it again",
                storage.id
            );
            // A cluster that came after the release did not ask for it, and would otherwise wait in silence.
            self.plan.problems.push(
                match entries()
                    .any(|(_, entry)| entry.owners.contains(label) || entry.left.contains(label))
                {
                    true => Reason::Released.because(format!("{name} was released: {resume}")),
                    false => Reason::Contested.because(format!(
                        "{name} was released before {label} came to need it: {resume}"
                    )),
                },
            );
            if entries().any(|(endpoint, entry)| {
                entry.hold == Hold::Releasing && endpoint.groups.contains(group)
            }) {
                let message =
                    format!("{name} is released but still attached: run `mountlink release` again");
                self.plan
                    .warnings
                    .push(Code::ReleaseUnfinished.warn(message));
            }
            return false;
        }
        let removed: Vec<Attachment> = entries()
            .filter(|(endpoint, entry)| {
                entry.hold == Hold::Held && !endpoint.groups.contains(group)
            })
            .map(|(endpoint, _)| (endpoint.id.clone(), group.clone()))
            .filter(|attachment| !self.leave.overwritten.contains(attachment))
            .collect();
        if removed.is_empty() || self.config.when_removed == WhenRemoved::Reattach {
            return true;
        }
        let terraform = match storage.kind {
            Kind::Efs | Kind::S3files => {
                format!(
                    "if Terraform did, add {group} to security_groups or put that in ignore_changes"
                )
            }
            Kind::OciMountTarget | Kind::OciLustre => {
                "if Terraform did, add it to nsg_ids or put that in ignore_changes".to_owned()
            }
            _ => "stop whatever did".to_owned(),
        };
        self.plan.problems.push(Reason::Contested.because(format!(
            "somebody removed {name} from {}: {terraform}, then run `mountlink apply --resume {id}`; if it should stay off, run `mountlink release {id} --group {group}`",
            join(removed.iter().map(|(endpoint, _)| endpoint), ", "),
            id = storage.id
        )));
        self.plan.contested.extend(removed);
        false
    }

    /// Replaces a step, unless the new one passes a limit.
    fn adopt(&mut self, index: usize, next: Step) -> Result<(), Problem> {
        let (kind, endpoint) = (self.seen.storage.kind, &next.endpoint);
        let added: Vec<&GroupId> = next.groups.difference(&self.steps[index].groups).collect();
        let (limit, remedy) = match kind.cloud() {
            Cloud::Oci => (OCI_MAX_GROUPS, "detach one"),
            _ => (
                usize::from(self.config.max_groups.get()),
                "detach one, or raise the account's quota and max_groups",
            ),
        };
        if !added.is_empty() && next.groups.len() > limit {
            return Err(Reason::GroupLimit.because(format!(
                "{} would have {} groups with {}, and the limit is {limit}: {remedy}",
                endpoint.id,
                next.groups.len(),
                join(added.iter().map(|id| self.seen.name_of(id)), ", ")
            )));
        }
        if kind == Kind::EksNode {
            self.check_cluster_tags(&next.groups, &added)?;
        }
        if next.record != endpoint.record {
            // What is attached must leave room to record its release.
            let mut longest = next.record.clone();
            longest
                .groups
                .values_mut()
                .for_each(|entry| entry.hold = Hold::Releasing);
            longest
                .check_fit(endpoint, kind.cloud())
                .map_err(|limit| Reason::TagLimit.because(limit))?;
        }
        self.steps[index] = next;
        Ok(())
    }

    /// Load balancer controllers need exactly one group with the cluster's tag on each node.
    fn check_cluster_tags(&self, groups: &Groups, added: &[&GroupId]) -> Result<(), Problem> {
        for owner in &self.seen.owners.found {
            let key = format!("{CLUSTER_TAG}{}", owner.cluster);
            let is_tagged = |id: &&GroupId| {
                self.seen
                    .group(id)
                    .is_some_and(|group| group.tags.contains_key(&key))
            };
            let tagged: Vec<&GroupId> = groups.iter().filter(is_tagged).collect();
            if let Some(second) = added
                .iter()
                .find(|id| tagged.len() > 1 && tagged.contains(id))
            {
                return Err(Reason::SecondClusterGroup.because(format!(
                    "the node would have several groups with the tag {key} ({}), which breaks load balancers: take the tag off {}",
                    join(tagged.iter().map(|id| self.seen.name_of(id)), ", "),
                    self.seen.name_of(second)
                )));
            }
        }
        Ok(())
    }

    fn finish(self) -> Plan {
        let Self {
            seen,
            mut steps,
            mut plan,
            ..
        } = self;
        steps
            .iter_mut()
            .for_each(|step| step.declare(Hold::Pending));
        for step in &steps {
            let chosen: Groups = step.groups.intersection(&plan.wanted).cloned().collect();
            let Endpoint {
                groups: before,
                record,
                ..
            } = &step.endpoint;
            let default_only = chosen.is_empty()
                && record.groups.is_empty()
                && before.len() == 1
                && before.iter().all(|id| seen.name_of(id) == "default");
            let warnings = [
                default_only.then(|| {
                    Code::DefaultGroupOnly
                        .warn("it has only the VPC's default group, which AWS gives when a creation names none")
                }),
                (step.writes() && !chosen.is_empty()).then(|| ports::check(seen, &step.groups, &chosen)).flatten(),
            ];
            for warning in warnings.into_iter().flatten() {
                plan.warnings
                    .extend(Some(warning).filter(|warning| !plan.warnings.contains(warning)));
            }
        }
        plan.set_steps(
            seen,
            steps,
            &seen
                .owners
                .found
                .iter()
                .map(|owner| owner.cluster.as_str())
                .collect(),
        );
        match obstacle(seen) {
            Some(lock) if plan.writes() => Plan {
                choices: plan.choices,
                ..Plan::nothing(lock)
            },
            _ => plan,
        }
    }
}

/// The step with these groups held for an owner. A group that somebody else attached, before or after a release of
/// ours, stays theirs, with no entry.
fn with_groups(mut step: Step, groups: &Groups, label: &str) -> Step {
    for group in groups {
        if step.record.hold(group) == Some(Hold::Released) && step.endpoint.groups.contains(group) {
            step.record.groups.remove(group);
        }
        if step.groups.insert(group.clone()) || step.record.groups.contains_key(group) {
            let entry = step
                .record
                .groups
                .entry(group.clone())
                .or_insert_with(|| Entry::new(Hold::Held));
            if entry.hold.is_let_go() {
                entry.owners.clear();
            }
            entry.hold = Hold::Held;
            entry.owners.insert(label.to_owned());
            entry.left.remove(label);
        }
    }
    step
}
