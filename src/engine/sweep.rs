//! The one sweep: lists every resource a page at a time, and reads each page in bulk. Only what
//! needs a write is read again alone, so an account that is right costs pages.
//!
//! With a queue, listing only sends a task for each page, and a page sends a task for each resource
//! that it had no time for. So no account is too big for one invocation. Lambda ends a chain of
//! about 16 invocations, which is why a page never sends the next page.
//!
//! Without a queue, the pages are done at once. If there is a deadline too, each sweep starts at
//! another place, so that what is slow or keeps failing does not hide what comes after it.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::batch::{Common, RequestedBy, WorkerPool};
use super::paging::Tokens;
use super::provider::{Listing, Provider};
use super::reporter::Reporter;
use super::work::{Cursor, Origin, Task};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Inventory, MissingEvidence};
use crate::core::model::needs::Need;
use crate::core::model::problem::{Problem, Reason};
use crate::core::plan::outcome::Outcome;
use crate::core::planners;
use crate::core::request::Request;

/// How often listing may pass to a new invocation. A page and its resources add two more to the chain.
const MAX_HOPS: u8 = 10;
/// The time that is kept for handing work on.
const HAND_OVER: Duration = Duration::from_secs(10);
const SENT_AT_ONCE: usize = 8;
/// The key under which a function logs how it ran a sweep. `doctor` searches the log for it.
pub const SWEEP_MARK: &str = "swept_by";

/// Takes tasks for later batches. A task that is delivered twice does no harm.
pub trait Queue {
    async fn send(&self, task: Task) -> Result<(), CloudError>;
}

/// A queue for `replay` and the simulation, which deliver its messages themselves.
#[derive(Default)]
pub struct MemoryQueue(RefCell<Vec<serde_json::Value>>);

impl MemoryQueue {
    pub fn take_messages(&self) -> Vec<serde_json::Value> {
        self.0.take()
    }
}

impl Queue for MemoryQueue {
    async fn send(&self, task: Task) -> Result<(), CloudError> {
        self.0.borrow_mut().push(task.to_message());
        Ok(())
    }
}

pub(super) struct Sweep<'a, 'sink, P, Q> {
    workers: WorkerPool<'a, 'sink, P>,
    queue: Option<&'a Q>,
    reporter: &'a Reporter<'sink>,
}

impl<'a, 'sink, P: Provider, Q: Queue> Sweep<'a, 'sink, P, Q> {
    pub fn new(provider: &P, queue: Option<&'a Q>, common: &'a Common<'sink>) -> Self {
        let reserve = if queue.is_some() {
            HAND_OVER
        } else {
            Duration::ZERO
        };
        let workers = WorkerPool::new(
            provider.with(provider.run().paced().leaving(reserve)),
            common,
        );
        Self {
            workers,
            queue,
            reporter: &common.reporter,
        }
    }

    /// Returns false if the task has to be delivered again.
    pub async fn perform(&self, task: Task) -> bool {
        let result = match task {
            Task::Everything => self.start().await,
            Task::List { from, hop } => self.walk(from, hop).await,
            Task::Page(from) => match self.workers.provider.list(&from).await {
                Ok(listing) => self.work_on_page(listing).await,
                Err(error) => Err(error),
            },
            Task::Resource(resource) => {
                let outcome = self
                    .workers
                    .work_on(&resource, &Origin::default(), None)
                    .await;
                let is_done = !is_worth_a_task(&outcome);
                self.reporter.report(outcome, RequestedBy::Sweep);
                return is_done;
            }
        };
        result
            .map_err(|error| self.report_error(None, error))
            .is_ok()
    }

    async fn start(&self) -> Result<(), CloudError> {
        let mut lists = lists(&self.workers.provider);
        self.rotate(&mut lists);
        for from in lists {
            self.walk(from, 0).await?;
        }
        Ok(())
    }

    /// Goes through the rest of one list. Fails only if the queue does.
    async fn walk(&self, mut from: Cursor, hop: u8) -> Result<(), CloudError> {
        let mut tokens = Tokens::default();
        let error = loop {
            let listing = match self.list(&from).await {
                Ok(listing) => listing,
                Err(error) => break error,
            };
            let next = listing.next.clone();
            if let Some(gap) = &listing.gap {
                self.report_error(Some(&from), gap.clone());
            }
            match self.queue {
                Some(_) if listing.resources.is_empty() => {}
                Some(queue) => queue.send(Task::Page(from.clone())).await?,
                None => self.work_on_page(listing).await?,
            }
            let Some(token) = next else { return Ok(()) };
            if let Err(error) = tokens.check(&token) {
                break error;
            }
            from.token = Some(token);
        };
        match self.queue {
            Some(queue)
                if matches!(error.fault, Fault::OutOfTime | Fault::Throttled) && hop < MAX_HOPS =>
            {
                queue.send(Task::List { from, hop: hop + 1 }).await
            }
            // Delivering the task again would repeat the pages that were sent, so the rest waits for the next sweep.
            _ => {
                self.report_error(Some(&from), error);
                Ok(())
            }
        }
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        let provider = &self.workers.provider;
        if provider.run().is_stopping() {
            return Err(provider.run().out_of_time("before this list was read"));
        }
        provider.list(from).await
    }

    async fn work_on_page(&self, listing: Listing) -> Result<(), CloudError> {
        let mut page = survey(&self.workers.provider, listing).await;
        self.rotate(&mut page);
        let working = page.into_iter().map(|(resource, listed)| {
            let ticket = self.reporter.take_ticket();
            async move {
                let outcome = self
                    .workers
                    .work_on(&resource, &Origin::default(), Some(listed))
                    .await;
                let task = is_worth_a_task(&outcome).then_some(Task::Resource(resource));
                self.reporter.finish(ticket, outcome, RequestedBy::Sweep);
                task
            }
        });
        let tasks = join_all(working).await.into_iter().flatten();
        let Some(queue) = self.queue else {
            return Ok(());
        };
        stream::iter(tasks)
            .map(|task| queue.send(task))
            .buffer_unordered(SENT_AT_ONCE)
            .try_collect()
            .await
    }

    /// Moves the start, if nothing else would bring this sweep to its end.
    fn rotate<T>(&self, items: &mut [T]) {
        let run = self.workers.provider.run();
        if self.queue.is_none() && run.has_deadline() && !items.is_empty() {
            items.rotate_left((run.seed() % items.len() as u64) as usize);
        }
    }

    fn report_error(&self, list: Option<&Cursor>, error: CloudError) {
        let outcome = Outcome {
            kind: list.and_then(|from| from.service.only_kind()),
            cut_short: error.fault == Fault::OutOfTime,
            ..self.workers.provider.outcome(None)
        };
        let problem = match list {
            Some(from) => list_problem(from, error),
            // A page or a queue that is "not found" is a fault, and no resource that is gone.
            None if error.fault == Fault::NotFound => Reason::CloudError.because(error.message),
            None => error.into(),
        };
        self.reporter
            .report(outcome.stopped(problem), RequestedBy::Sweep);
    }
}

/// Where each list starts that a sweep goes through.
pub fn lists(provider: &impl Provider) -> Vec<Cursor> {
    let run = provider.run();
    let services = Service::all_of(provider.outcome(None).cloud)
        .filter(|service| planners::is_listed(*service, &run.intent, &run.config));
    services
        .flat_map(|service| provider.lists(service))
        .collect()
}

/// Shows `visit` each resource of one list, with what a bulk read says about it. Gives what stopped it, if anything did.
pub(super) async fn walk(
    provider: &impl Provider,
    mut from: Cursor,
    mut visit: impl AsyncFnMut(ResourceRef, Inventory),
) -> Option<Problem> {
    let mut tokens = Tokens::default();
    loop {
        let listing = match provider.list(&from).await {
            Ok(listing) => listing,
            Err(error) => {
                return Some(list_problem(&from, error))
                    .filter(|problem| problem.reason != Reason::NotInRegion);
            }
        };
        let next = listing.next.clone();
        for (resource, known) in survey(provider, listing).await {
            visit(resource, known).await;
        }
        if let Err(error) = tokens.check(next.as_ref()?) {
            return Some(error.into());
        }
        from.token = next;
    }
}

/// What it means that a list could not be read.
pub fn list_problem(from: &Cursor, error: CloudError) -> Problem {
    if from.token.is_none() && from.service.is_absent_by(&error) {
        return Reason::NotInRegion.because(format!(
            "this region does not seem to offer the service: {error}"
        ));
    }
    match error.fault {
        Fault::NotFound => Reason::CloudError.because(error.message),
        _ => error.into(),
    }
}

/// Whether a swept resource should be tried again before the next sweep.
fn is_worth_a_task(outcome: &Outcome) -> bool {
    matches!(outcome.reason, Some(Reason::Busy | Reason::Throttled))
}

/// The resources of a listing that are to be worked on, each with what the listing and a bulk read say about it.
pub(super) async fn survey(
    provider: &impl Provider,
    listing: Listing,
) -> Vec<(ResourceRef, Inventory)> {
    let Listing {
        mut resources,
        mut inventory,
        ..
    } = listing;
    let run = provider.run();
    resources.retain(|resource| planners::is_swept(&inventory, resource, &run.intent, &run.config));

    // The tags come first, since they say whose endpoints are worth reading.
    for question in [Need::Tags, Need::Endpoints] {
        let lacks = |resource: &&ResourceRef| {
            let request = Request {
                is_swept: true,
                ..Request::to_look_at(resource, &run.config, &run.intent, run.clock.now())
            };
            planners::plan(&inventory, &request).err()
                == Some(MissingEvidence::Missing(vec![question(
                    (*resource).clone(),
                )]))
        };
        let needs: Vec<Need> = resources
            .iter()
            .filter(lacks)
            .cloned()
            .map(question)
            .collect();
        if !needs.is_empty() {
            inventory.absorb(&provider.survey(&needs, &inventory).await);
        }
    }
    let with_its_part = |resource: ResourceRef| {
        let part = inventory.part_about(&resource);
        (resource, part)
    };
    resources.into_iter().map(with_its_part).collect()
}
