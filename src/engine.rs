//! The one path for attachments: observe, plan, apply, and start again if the storage changed meanwhile.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use crate::core::attachments::{self, Attachment, Leave, Plan, Step};
use crate::core::model::{Endpoint, GroupId, Groups, Observation};
use crate::core::outcome::{Change, Code, Outcome, Problem, Reason, Status, Warning};
use crate::core::record::Hold;
use crate::core::{count, join, release};
use crate::run::{Action, Run};

/// The time between the two reads that make a group `contested`, for a stale first one to pass.
const SECOND_LOOK: Duration = Duration::from_secs(2);

/// One piece of storage in one cloud.
pub trait Subject {
    async fn observe(&self) -> Result<Observation, Problem>;

    /// Carries out a plan without deciding anything, and notes each write in the journal as it is made.
    async fn apply(
        &self,
        seen: &Observation,
        plan: &Plan,
        journal: &mut Journal,
    ) -> Result<(), Problem>;
}

/// What a run has written, over all its rounds.
#[derive(Debug, Default)]
pub struct Journal {
    /// Each endpoint's list before the first write to it, and after the last.
    lists: BTreeMap<String, (Groups, Groups)>,
    tagged: bool,
    /// Steps whose list was sent, and may or may not have been taken.
    unanswered: Vec<Step>,
    overwritten: BTreeSet<Attachment>,
    warnings: Vec<Warning>,
}

impl Journal {
    /// Notes the answer to the call that replaces a step's list. After a cloud error it may still have been replaced.
    pub fn sent(&mut self, step: &Step, answer: &Result<(), Problem>) {
        match answer {
            Ok(()) => self.replaced(step),
            Err(problem) if matches!(problem.reason, Reason::CloudError | Reason::Busy) => {
                self.unanswered.push(step.clone())
            }
            Err(_) => {}
        }
    }

    fn replaced(&mut self, step: &Step) {
        if !step.changes_groups() {
            return self.tagged();
        }
        let list = self
            .lists
            .entry(step.endpoint.id.clone())
            .or_insert_with(|| (step.endpoint.groups.clone(), Groups::new()));
        list.1.clone_from(&step.groups);
    }

    pub fn tagged(&mut self) {
        self.tagged = true;
    }

    fn warn(&mut self, warnings: &[Warning]) {
        for warning in warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    /// Notes what a read just after a step's write showed. If our list is intact, a group that was recorded since the
    /// plan and is missing was attached by another run in the instant before, and it is our write that removed it.
    pub fn read_back(&mut self, step: &Step, now: &Endpoint) {
        let is_new = |group: &&GroupId| {
            !now.groups.contains(*group) && step.endpoint.record.hold(group) != Some(Hold::Held)
        };
        let lost = now
            .record
            .groups
            .keys()
            .filter(is_new)
            .filter(|_| now.groups.is_superset(&step.groups));
        self.overwritten
            .extend(lost.map(|group| (step.endpoint.id.clone(), group.clone())));
    }

    /// Learns from a new observation which unanswered writes took effect, and which overwritten groups are back.
    fn review(&mut self, seen: &Observation) {
        for now in &seen.storage.endpoints {
            let took_effect = |step: &&Step| {
                step.endpoint.id == now.id && step.groups == now.groups && step.changes_groups()
            };
            if let Some(step) = self.unanswered.iter().find(took_effect).cloned() {
                self.replaced(&step);
            }
            self.overwritten
                .retain(|(id, group)| *id != now.id || !now.groups.contains(group));
        }
    }
}

pub fn plan(run: &Run, seen: &Observation, overwritten: BTreeSet<Attachment>) -> Plan {
    match &run.action {
        Action::Release(scope) => release::plan(seen, scope),
        action => attachments::plan(
            seen,
            &run.config,
            &Leave {
                resume: matches!(action, Action::Resume),
                overwritten,
            },
        ),
    }
}

/// The outcome for storage that a sweep observed in bulk, if that observation is enough: it is too old to write on.
pub fn conclude(run: &Run, seen: &Observation, about: Outcome) -> Option<Outcome> {
    let plan = plan(run, seen, BTreeSet::new());
    let enough = plan.contested.is_empty() && !(run.write && plan.writes());
    enough.then(|| preview(run, seen, plan, about))
}

/// The outcome of a plan that is not carried out.
pub fn preview(run: &Run, seen: &Observation, plan: Plan, about: Outcome) -> Outcome {
    report(run, seen, plan, Journal::default(), None, about)
}

/// Brings one piece of storage to what it should be, and fills in `about` with what happened.
pub async fn reconcile(
    run: &Run,
    subject: &impl Subject,
    event_time: Option<Timestamp>,
    about: Outcome,
) -> Outcome {
    let mut journal = Journal::default();
    let mut delays = run.backoff();
    let mut missing_before = BTreeSet::new();
    let mut last = None;
    loop {
        let seen = match (subject.observe().await, last) {
            (Ok(seen), _) => seen,
            (Err(problem), Some(seen)) => {
                return report(run, &seen, Plan::nothing(problem), journal, None, about);
            }
            (Err(problem), None) => return about.stopped(run.excuse(problem, event_time)),
        };
        journal.review(&seen);
        let plan = plan(run, &seen, journal.overwritten.clone());
        let (result, least_delay) = if !plan.contested.is_subset(&missing_before) {
            (Err(Problem::stale(&seen.storage.id)), SECOND_LOOK)
        } else if run.write && plan.writes() {
            journal.warn(&plan.warnings);
            (
                subject.apply(&seen, &plan, &mut journal).await,
                Duration::ZERO,
            )
        } else {
            (Ok(()), Duration::ZERO)
        };
        match (result, delays.next()) {
            (Err(problem), Some(delay))
                if problem.transient && run.pause(delay.max(least_delay)).await => {}
            (Err(unconfirmed), _) if !least_delay.is_zero() => {
                return report(run, &seen, Plan::nothing(unconfirmed), journal, None, about);
            }
            (result, _) => return report(run, &seen, plan, journal, result.err(), about),
        }
        missing_before = plan.contested;
        last = Some(seen);
    }
}

fn report(
    run: &Run,
    seen: &Observation,
    plan: Plan,
    mut journal: Journal,
    error: Option<Problem>,
    about: Outcome,
) -> Outcome {
    let storage = &seen.storage;
    journal.warn(&plan.warnings);
    if !run.write {
        journal.tagged = plan.writes();
        plan.steps.iter().for_each(|step| journal.replaced(step));
    }
    let (status, message) = describe(run, seen, &plan, &journal);

    // That one owner has nothing to do is no reason to call the others' work skipped.
    let at_work = !plan.wanted.is_empty() || status != Status::Unchanged;
    let (skips, problems): (Vec<_>, Vec<_>) = plan
        .problems
        .into_iter()
        .partition(|problem| at_work && problem.reason.status() == Status::Skipped);
    journal.warn(
        &skips
            .into_iter()
            .map(|skip| Code::OwnerSkipped.warn(skip.message))
            .collect::<Vec<_>>(),
    );

    let ids = journal
        .lists
        .values()
        .flat_map(|(before, after)| before.union(after));
    let names = ids
        .filter_map(|id| Some((id.clone(), seen.group(id)?.name.clone())))
        .collect();
    let outcome = Outcome {
        account: storage.account.clone().or(about.account.clone()),
        resource: Some(storage.id.clone()),
        kind: Some(storage.kind),
        owners: seen.owners.found.clone(),
        changes: journal
            .lists
            .into_iter()
            .map(|(target, (before, after))| Change::Groups {
                target,
                before,
                after,
            })
            .collect(),
        warnings: journal.warnings,
        names,
        ..about.done(status, message)
    };
    match Problem::worst(problems.into_iter().chain(error)) {
        Some(problem) => outcome.stopped(problem),
        None => outcome,
    }
}

fn describe(run: &Run, seen: &Observation, plan: &Plan, journal: &Journal) -> (Status, String) {
    let noun = seen.storage.kind.endpoint_noun();
    let names = |groups: &Groups| join(groups.iter().map(|id| seen.name_of(id)), ", ");
    let moved = journal
        .lists
        .values()
        .flat_map(|(before, after)| before.symmetric_difference(after))
        .cloned()
        .collect();
    let (status, attach, detach, record) = match run.write {
        true => (Status::Changed, "attached", "detached", "recorded"),
        false => (
            Status::Planned,
            "would attach",
            "would detach",
            "would record",
        ),
    };
    let endpoints = count(journal.lists.len(), noun);
    let labels = || join(seen.owners.found.iter().map(|owner| &owner.cluster), ", ");
    match (run.is_release(), journal.lists.is_empty(), journal.tagged) {
        (false, false, _) => (status, format!("{attach} {} to {endpoints}", names(&moved))),
        (true, false, _) => (
            status,
            format!("{detach} {} from {endpoints}", names(&moved)),
        ),
        (false, true, true) => (
            status,
            format!("{record} the result for {}; no group changes", labels()),
        ),
        (true, true, true) => (status, format!("{record} the release; no group changes")),
        (true, true, false) => (
            Status::Unchanged,
            "mountlink holds no such group here".to_owned(),
        ),
        _ if seen.storage.endpoints.is_empty() => {
            (Status::Unchanged, format!("it has no {noun} yet"))
        }
        _ if seen.storage.endpoints.len() == 1 => (
            Status::Unchanged,
            format!("the {noun} already has {}", names(&plan.wanted)),
        ),
        _ => (
            Status::Unchanged,
            format!("every {noun} already has {}", names(&plan.wanted)),
        ),
    }
}
