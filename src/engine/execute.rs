//! Carries out a plan. This is the whole write protocol.
//!
//! # The order of a write
//!
//! AWS can only replace an endpoint's whole list, has no conditional write, and keeps the record in
//! tags that take a call of their own. So each endpoint goes through these steps, beside the others:
//!
//! 1. **Declare.** The record says `pending` for a group that is to come, and `released` for one
//!    that is to go. From here on, a run that is cut off leaves enough for the next to finish.
//! 2. **Check.** The endpoint is read until it shows the declaration, so the read is no older than
//!    that. If the list or the record is not what the plan was made on, the run plans again.
//! 3. **Replace** the list, at once: no pace and no retry comes between the check and this call.
//! 4. **Watch.** The endpoint is read until it shows the change.
//! 5. **Summarise**, once for the file system, if every endpoint got this far.
//! 6. **Confirm.** After one more check, the record says `held`, or that the group is detached. This
//!    happens even if the summary failed, since a `pending` group is put back when it is removed.
//!
//! Where the record needs room, its dead tags are removed before step 1.
//!
//! OCI takes the list and the record in one conditional write, which leaves check, replace and
//! watch. A setting is the same three steps, where watching means following the cloud's job, and
//! then a second plan that marks it as applied.
//!
//! # What is guaranteed
//!
//! - A list that the cloud accepted is never sent again by that run. If no read shows it within the
//!   service's longest lag, somebody has undone it: the next plan records the group as `held`, and
//!   reports it as `contested`.
//! - A list that got no answer is watched like an accepted one. Only if it does not show is a new
//!   plan made, on a new read.
//! - A run that finds another's `pending` group missing looks again some seconds later before it
//!   attaches the group, because that other run's list may just not show yet.
//!
//! # What is not
//!
//! On AWS, a change by somebody else is lost if it falls between what the check could see and the
//! replacement. If that somebody was another run of mountlink, the watch notices its record, and
//! the next plan puts its group back.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};

use super::gather::gather;
use super::journal::Journal;
use super::{Provider, Run};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{JobId, ResourceId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::problem::{Code, Problem, Reason};
use crate::core::plan::condition::{Condition, ConditionResult};
use crate::core::plan::{Operation, Plan, Step};

/// How many endpoints of one resource are written at a time.
const LANES_AT_ONCE: usize = 8;

/// Why a plan was not carried out to its end.
#[derive(Clone, Debug, thiserror::Error)]
pub enum Halt {
    #[error(transparent)]
    Call(#[from] CloudError),
    /// The summary has had its own retries, and no later plan has it.
    #[error(transparent)]
    Summary(CloudError),
    #[error("{0} keeps changing while mountlink works on it")]
    Overtaken(ResourceId),
    #[error("reads of {0} do not show its record yet")]
    Lagging(ResourceId),
    #[error("the update is accepted, and still in progress")]
    InProgress,
    #[error("{0}")]
    JobFailed(String),
}

impl Halt {
    /// Whether reading and planning again may get further.
    pub fn calls_for_new_plan(&self) -> bool {
        match self {
            // What went missing may be one endpoint of several, and a new plan will do without it.
            Self::Call(error) => error.fault.is_transient() || error.fault == Fault::NotFound,
            Self::Overtaken(_) => true,
            Self::Summary(_) | Self::Lagging(_) | Self::InProgress | Self::JobFailed(_) => false,
        }
    }

    pub fn is_out_of_time(&self) -> bool {
        matches!(self, Self::Call(error) | Self::Summary(error) if error.fault == Fault::OutOfTime)
    }
}

impl From<Halt> for Problem {
    fn from(halt: Halt) -> Self {
        match halt {
            Halt::Call(error) | Halt::Summary(error) => error.into(),
            Halt::Overtaken(_) | Halt::Lagging(_) | Halt::InProgress => {
                Reason::Busy.because(halt.to_string())
            }
            Halt::JobFailed(cause) => Reason::CloudError.because(cause),
        }
    }
}

/// Notes each write in the journal as it is made. Returns nothing if every step succeeded.
pub async fn execute(
    provider: &impl Provider,
    resource: &ResourceRef,
    plan: &Plan,
    journal: &mut Journal,
) -> Vec<Halt> {
    let executor = Executor {
        provider,
        resource,
        journal: RefCell::new(journal),
    };
    let changed = executor
        .side_by_side(plan.lanes.iter().map(|lane| &lane.change))
        .await;
    let mut summarised = Ok(());
    if changed.iter().all(Result::is_ok) {
        summarised = executor.summarise(&plan.summary).await;
    }
    let unhalted = plan
        .lanes
        .iter()
        .zip(&changed)
        .filter(|(_, result)| result.is_ok());
    let confirmed = executor
        .side_by_side(unhalted.map(|(lane, _)| &lane.confirm))
        .await;

    // Setting these tags twice does no harm, so the summary alone is tried again without a new plan.
    if summarised
        .as_ref()
        .is_err_and(|error| error.fault.is_transient())
    {
        summarised = provider
            .run()
            .retrying(async || executor.summarise(&plan.summary).await)
            .await;
    }
    if summarised.is_err() {
        let message = "the owners and groups tags were not written; the record on the interfaces does not need them";
        journal.warn(&[Code::SummaryNotWritten.warn(message)]);
    }
    let results = changed
        .into_iter()
        .chain(confirmed)
        .chain([summarised.map_err(Halt::Summary)]);
    results.filter_map(Result::err).collect()
}

struct Executor<'a, P> {
    provider: &'a P,
    resource: &'a ResourceRef,
    journal: RefCell<&'a mut Journal>,
}

impl<P: Provider> Executor<'_, P> {
    async fn side_by_side(&self, lanes: impl Iterator<Item = &Vec<Step>>) -> Vec<Result<(), Halt>> {
        let running = stream::iter(lanes.enumerate())
            .map(|(position, steps)| async move { (position, self.take_steps(steps).await) });
        let mut results: Vec<_> = running.buffer_unordered(LANES_AT_ONCE).collect().await;
        results.sort_by_key(|(position, _)| *position);
        results.into_iter().map(|(_, result)| result).collect()
    }

    async fn summarise(&self, operations: &[Operation]) -> Result<(), CloudError> {
        for operation in operations {
            self.provider.execute(operation).await?;
        }
        Ok(())
    }

    async fn take_steps(&self, steps: &[Step]) -> Result<(), Halt> {
        for step in steps {
            self.take_step(step).await?;
        }
        Ok(())
    }

    async fn take_step(&self, step: &Step) -> Result<(), Halt> {
        if let Some(condition) = &step.precondition {
            match self.watch(condition, None).await? {
                ConditionResult::NotShown => return Err(Halt::Lagging(self.resource.id.clone())),
                verdict => self.go_on_after(verdict)?,
            }
        }
        let job = match self.provider.execute(&step.operation).await {
            Ok(job) => job,
            Err(error) if error.fault.may_have_applied() => {
                return self.look_into_unanswered(step, error).await;
            }
            // A role from before records were cleared still attaches groups, for as long as there is room.
            Err(error)
                if error.fault == Fault::Denied
                    && matches!(step.operation, Operation::UntagEndpoint { .. }) =>
            {
                self.journal.borrow_mut().history.may_not_untag = true;
                return Err(Halt::Overtaken(self.resource.id.clone()));
            }
            Err(error) => return Err(error.into()),
        };
        self.journal.borrow_mut().note_accepted(&step.effect);
        if let Some(condition) = &step.postcondition {
            self.go_on_after(self.watch(condition, job.as_ref()).await?)?;
        }
        self.journal.borrow_mut().note_completed(&step.effect);
        Ok(())
    }

    async fn look_into_unanswered(&self, step: &Step, error: CloudError) -> Result<(), Halt> {
        self.journal.borrow_mut().note_unanswered(&step.effect);
        // Any other write is conditional, or only sets tags, so a new plan can safely send it again.
        if let Some(condition @ Condition::Replaced { .. }) = &step.postcondition {
            match self.watch(condition, None).await {
                Ok(ConditionResult::NotShown) | Err(_) => {}
                Ok(verdict) => {
                    self.journal.borrow_mut().note_accepted(&step.effect);
                    return self.go_on_after(verdict);
                }
            }
        }
        Err(error.into())
    }

    fn go_on_after(&self, verdict: ConditionResult) -> Result<(), Halt> {
        match verdict {
            ConditionResult::Met => Ok(()),
            ConditionResult::NotShown | ConditionResult::Overtaken => {
                Err(Halt::Overtaken(self.resource.id.clone()))
            }
            ConditionResult::InProgress => Err(Halt::InProgress),
            ConditionResult::Failed(cause) => Err(Halt::JobFailed(cause)),
        }
    }

    /// Reads until the verdict is final, or has been the same for as long as the service can take.
    async fn watch(
        &self,
        condition: &Condition,
        job: Option<&JobId>,
    ) -> Result<ConditionResult, Halt> {
        let (run, service) = (self.provider.run(), self.resource.service.row());
        let (lag_ends, update_ends) = (
            run.clock.after(service.longest_lag),
            run.clock.after(service.longest_update),
        );
        let mut delays = Run::polls();
        loop {
            let mut inventory = Inventory::default();
            let verdict = gather(self.provider, &mut inventory, |known| {
                condition.judge(known, job)
            })
            .await
            .map_err(CloudError::from)?;
            self.journal
                .borrow_mut()
                .history
                .overwritten
                .extend(condition.overwritten(&inventory));
            let patience = match verdict {
                ConditionResult::NotShown => run.clock.until(lag_ends),
                ConditionResult::InProgress => run.clock.until(update_ends),
                ConditionResult::Met | ConditionResult::Overtaken | ConditionResult::Failed(_) => {
                    return Ok(verdict);
                }
            };
            if patience.is_zero() {
                return Ok(verdict);
            }
            tracing::debug!(?verdict, "waiting for a write to show");
            if !run
                .pause(delays.next().unwrap_or_default().min(patience))
                .await
            {
                return Err(run
                    .out_of_time("while a write that was sent did not show yet")
                    .into());
            }
        }
    }
}
