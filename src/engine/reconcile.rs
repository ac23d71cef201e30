//! The one loop for groups and settings: gather, plan, execute, and start again if the resource changed meanwhile.

use std::collections::BTreeSet;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::execute::{Halt, execute};
use super::gate::{Gate, Pass};
use super::gather::{SharedReads, Unread, gather_with};
use super::journal::Journal;
use super::work::Origin;
use super::{Provider, Run};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{Attachment, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason, Status};
use crate::core::plan::Plan;
use crate::core::plan::outcome::Outcome;
use crate::core::planners;
use crate::core::request::{History, Request};

/// The time between the two reads that make a group `contested`, for a stale first one to pass.
pub(super) const LOOK_AGAIN_AT_CONTESTED: Duration = Duration::from_secs(2);
/// The time that another run gets for its list to show, before its `pending` group is attached again.
const LOOK_AGAIN_AT_INTERRUPTED: Duration = Duration::from_secs(5);

/// The work on one resource.
pub struct Reconciler<'a, P> {
    pub provider: &'a P,
    pub shared: &'a SharedReads,
    pub gate: &'a Gate,
    pub resource: &'a ResourceRef,
    pub origin: &'a Origin,
    pub is_swept: bool,
}

/// The missing groups that an earlier read has shown to be missing too.
#[derive(Default)]
struct LookedAt {
    contested: BTreeSet<Attachment>,
    interrupted: BTreeSet<Attachment>,
}

impl LookedAt {
    /// How long to wait for a second read, if this plan is the first to miss some group.
    fn second_look(&mut self, plan: &Plan, run: &Run) -> Option<Duration> {
        let is_newly_contested = !plan.contested.is_subset(&self.contested);
        let is_newly_interrupted = run.write && !plan.interrupted.is_subset(&self.interrupted);
        self.contested.clone_from(&plan.contested);
        self.interrupted.extend(plan.interrupted.iter().cloned());
        if is_newly_interrupted {
            return Some(LOOK_AGAIN_AT_INTERRUPTED);
        }
        is_newly_contested.then_some(LOOK_AGAIN_AT_CONTESTED)
    }
}

impl<'a, P: Provider> Reconciler<'a, P> {
    fn run(&self) -> &'a Run {
        self.provider.run()
    }

    pub fn request<'b>(&'b self, history: &'b History) -> Request<'b> {
        let run = self.run();
        Request {
            resource: self.resource,
            config: &run.config,
            intent: &run.intent,
            write: run.write,
            is_swept: self.is_swept,
            advises: run.advises,
            follows_update: self.origin.is_update,
            callers: &self.origin.callers,
            created: if run.is_fresh(self.origin.time) {
                &self.origin.created
            } else {
                &[]
            },
            history,
            now: run.clock.now(),
        }
    }

    /// The outcome of a resource from what its page says, if that is enough: it is too old to write on.
    ///
    /// Most resources need no call of their own for this, so they do not queue at the gate. One
    /// that does keeps its `pass`.
    pub async fn conclude(
        &self,
        mut listed: Inventory,
        pass: &mut Option<Pass<'a>>,
    ) -> Option<Outcome> {
        let entered = OnceCell::new_with(pass.take());
        let read = async |need: &Need, known: &Inventory| {
            if !need.is_shared() {
                entered
                    .get_or_try_init(|| self.gate.enter(self.run()))
                    .await?;
            }
            self.shared.observe(self.provider, need, known).await
        };
        let history = History::default();
        let request = Request {
            write: false,
            ..self.request(&history)
        };
        let planning =
            gather_with(&mut listed, read, |known| planners::plan(known, &request)).await;
        *pass = entered.into_inner();
        let plan = match planning {
            Ok(plan) => plan,
            Err(unread) => return Some(self.report_unread(Journal::default(), unread, &listed)),
        };
        let is_inferred = listed
            .endpoints(self.resource)
            .is_ok_and(|endpoints| endpoints.inferred);
        let is_refused = plan
            .problems
            .iter()
            .any(|problem| problem.reason.status() >= Status::Refused);
        let needs_exact_read = !plan.contested.is_empty()
            || (plan.writes() && self.run().write)
            || (is_inferred && is_refused);
        (!needs_exact_read).then(|| Journal::preview(self.run(), plan, self.blank()))
    }

    /// Brings the resource to what it should be, on reads of its own.
    pub async fn reconcile(&self, pass: Option<Pass<'a>>) -> Outcome {
        let mut outcome = self.try_once(pass, self.shared).await;
        let mut delays = Run::polls();
        while !self.is_swept
            && outcome.status == Status::Waiting
            && self
                .run()
                .wait_to_try_again(delays.next().unwrap_or_default())
                .await
        {
            outcome = self
                .try_once(None, &SharedReads::default())
                .await
                .after(outcome);
        }
        outcome
    }

    async fn try_once(&self, pass: Option<Pass<'a>>, shared: &SharedReads) -> Outcome {
        let entering = async {
            match pass {
                Some(pass) => Ok(pass),
                None => self.gate.enter(self.run()).await,
            }
        };
        match entering.await {
            // The rounds' future is large, and most of a page never gets here.
            Ok(_pass) => Box::pin(self.rounds(shared)).await,
            Err(error) => Outcome {
                cut_short: true,
                ..self.blank().stopped(error)
            },
        }
    }

    async fn rounds(&self, shared: &SharedReads) -> Outcome {
        let (run, mut journal) = (self.run(), Journal::default());
        let (mut delays, mut looked_at) = (run.backoff(), LookedAt::default());
        let mut shared = Some(shared);
        loop {
            // Only the first round uses what the batch has read.
            let mut inventory = Inventory::default();
            let plan = match self.plan(&mut inventory, &mut journal, shared.take()).await {
                Ok(plan) => plan,
                Err(unread) => return self.report_unread(journal, unread, &inventory),
            };
            journal.note_plan(&plan);
            tracing::info!(
                owners = crate::core::join(
                    plan.particulars.owners.iter().map(|owner| owner.label()),
                    " "
                ),
                writes = plan.steps().count(),
                problems =
                    crate::core::join(plan.problems.iter().map(|problem| problem.reason), " "),
                "planned"
            );

            if let Some(wait) = looked_at.second_look(&plan, run) {
                tracing::info!(?wait, "a recorded group is missing: looking again");
                let halt = match delays.next() {
                    Some(_) if run.pause(wait).await => continue,
                    Some(_) => run
                        .out_of_time("before a second look at a missing group")
                        .into(),
                    None => Halt::Overtaken(self.resource.id.clone()),
                };
                return self.report(journal, Vec::new(), vec![halt]);
            }
            if !run.write {
                return Journal::preview(run, plan, self.blank());
            }
            if plan.writes() {
                journal.warn(&plan.warnings);
            }
            // What this run declares is not another run's.
            looked_at.interrupted.extend(plan.moves());
            let halts = execute(self.provider, self.resource, &plan, &mut journal).await;
            if halts.is_empty() && plan.has_sequel {
                continue;
            }
            if let Some(halt) = halts.iter().find(|halt| halt.calls_for_new_plan())
                && let Some(delay) = delays.next()
                && run.pause(delay).await
            {
                tracing::info!("planning again: {halt}");
                continue;
            }
            journal.warn(&plan.warnings);
            return Outcome {
                contested: plan.contested,
                ..self.report(journal, plan.problems, halts)
            };
        }
    }

    async fn plan(
        &self,
        inventory: &mut Inventory,
        journal: &mut Journal,
        shared: Option<&SharedReads>,
    ) -> Result<Plan, Unread> {
        let read = async |need: &Need, known: &Inventory| match shared {
            Some(shared) => shared.observe(self.provider, need, known).await,
            None => self.provider.observe(need, known).await,
        };
        gather_with(inventory, read, |known| {
            journal.review(known, self.resource);
            planners::plan(known, &self.request(&journal.history))
        })
        .await
    }

    fn blank(&self) -> Outcome {
        Outcome {
            resource: Some(self.resource.id.clone()),
            kind: self.resource.service.only_kind(),
            event_id: self.origin.event_id.clone(),
            ..self.provider.outcome(Some(self.resource))
        }
    }

    fn report(&self, journal: Journal, mut problems: Vec<Problem>, halts: Vec<Halt>) -> Outcome {
        let cut_short = halts.iter().any(Halt::is_out_of_time);
        // Fifty interfaces that fail alike are one problem.
        let mut halts: Vec<Problem> = halts.into_iter().map(Problem::from).collect();
        halts.dedup_by_key(|problem| problem.reason);
        problems.append(&mut halts);
        Outcome {
            cut_short,
            ..journal.into_outcome(self.run(), problems, self.blank())
        }
    }

    fn report_unread(
        &self,
        journal: Journal,
        Unread { need, error }: Unread,
        inventory: &Inventory,
    ) -> Outcome {
        let cut_short = error.fault == Fault::OutOfTime;
        // On OCI, a 404 for anything but the resource itself is a missing permission.
        let may_be_new = error.fault == Fault::NotFound || matches!(*need, Need::Storage(_));
        let problem = not_found_yet(self.run(), error, self.origin.time.filter(|_| may_be_new));
        let kind = inventory
            .storage(self.resource)
            .ok()
            .map(|storage| storage.kind);
        let mut outcome = journal.into_outcome(self.run(), vec![problem], self.blank());
        outcome.kind = outcome.kind.or(kind);
        outcome
            .owners
            .extend(planners::owner_by_name(self.resource).filter(|_| outcome.owners.is_empty()));
        Outcome {
            cut_short,
            ..outcome
        }
    }
}

/// Turns "does not exist" into "not yet" while the event that names the resource is fresh.
pub fn not_found_yet(run: &Run, error: CloudError, event_time: Option<Timestamp>) -> Problem {
    if matches!(error.fault, Fault::NotFound | Fault::DeniedOrNotFound) && run.is_fresh(event_time)
    {
        return Reason::NotReady.because(format!(
            "{error}, but its event is less than five minutes old"
        ));
    }
    error.into()
}
