//! Works through a batch: finds each event's resource, merges the events of one resource, and does
//! the rest side by side.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::{Rc, Weak};
use std::time::Duration;

use futures_util::StreamExt;
use futures_util::future::{join, join4};
use futures_util::stream::{self, FuturesUnordered};
use tokio::sync::Mutex;
use tracing::Instrument;

use super::gate::Gate;
use super::gather::SharedReads;
use super::probe::Probe;
use super::provider::Listing;
use super::reconcile::{Reconciler, not_found_yet};
use super::reporter::{Reporter, Sink};
use super::sweep::{MemoryQueue, Queue, Sweep, survey};
use super::work::{Alias, Origin, Target, Work};
use super::{Provider, Run, cluster_events, verify};
use crate::core::catalog::services::Service;
use crate::core::model::error::Fault;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::Inventory;
use crate::core::model::problem::{Problem, Status};
use crate::core::ownership::node;
use crate::core::plan::outcome::Outcome;
use crate::core::planners;
use crate::core::request::cluster_event::ClusterEvent;

pub use super::reporter::RequestedBy;

/// How long the batch waits for the next alias to be resolved, so that its event can be merged with others.
const MERGE_WINDOW: Duration = Duration::from_secs(1);
/// How many resources are held in memory as work in progress. The gate lets fewer make calls.
pub(super) const IN_HAND: usize = 256;
/// How many events in clusters' lives are followed at a time. Each may list all storage.
const NEWS_AT_ONCE: usize = 4;

/// Does the work in this process, sweeps included. Returns the positions of the work that is unfinished.
pub async fn process(provider: &impl Provider, work: Vec<Work>, sink: Sink<'_>) -> BTreeSet<usize> {
    process_with(provider, None::<&MemoryQueue>, work, sink).await
}

/// The same, but with a queue a sweep only lists, and leaves each page to a later batch.
pub async fn process_with(
    provider: &impl Provider,
    queue: Option<&impl Queue>,
    work: Vec<Work>,
    sink: Sink<'_>,
) -> BTreeSet<usize> {
    let common = Common {
        shared: SharedReads::default(),
        reporter: Reporter::new(&provider.run().clock, sink),
        busy: RefCell::default(),
        unfinished: RefCell::default(),
    };
    let (mut named, mut tasks, mut cluster_events) = (Vec::new(), Vec::new(), Vec::new());
    let mut changes = Vec::new();
    for (position, Work { target, origin }) in work.into_iter().enumerate() {
        match target {
            Target::Sweep(task) => tasks.push((position, task)),
            Target::Change(reach) => changes.push((position, reach, origin)),
            Target::ClusterEvent(cluster_event) => {
                cluster_events.push((position, cluster_event, origin))
            }
            Target::Resource(resource) => named.push((position, Name::Resource(resource), origin)),
            Target::Alias(alias) => named.push((position, Name::Alias(alias), origin)),
        }
    }
    let sweeping = async {
        let sweep = Sweep::new(provider, queue, &common);
        for (position, task) in tasks {
            if !sweep.perform(task).await {
                common.unfinished.borrow_mut().insert(position);
            }
        }
    };
    let workers = WorkerPool::new(provider.with(provider.run().clone()), &common);
    let following = stream::iter(cluster_events).for_each_concurrent(
        NEWS_AT_ONCE,
        |(position, cluster_event, origin)| {
            Box::pin(workers.work_on_cluster_event(position, cluster_event, origin))
        },
    );
    // Somebody else's change is never a reason to write, and the clusters' controllers share the rate limits.
    let watchers = WorkerPool::new(
        provider.with(provider.run().writing(false).paced()),
        &common,
    );
    let watching = Box::pin(watchers.work_on_changes(changes));
    tokio::select! {
        biased;
        _ = join4(Box::pin(workers.work_on_named(named)), Box::pin(sweeping), following, watching) => {}
        never = common.reporter.keep_time() => match never {},
    }
    common.unfinished.take()
}

/// What all the work of one batch shares.
pub(super) struct Common<'a> {
    pub shared: SharedReads,
    pub reporter: Reporter<'a>,
    /// A lock for each resource that is being worked on, so that the batch does not race itself.
    busy: RefCell<BTreeMap<ResourceRef, Weak<Mutex<()>>>>,
    unfinished: RefCell<BTreeSet<usize>>,
}

impl Common<'_> {
    fn lock_of(&self, resource: &ResourceRef) -> Rc<Mutex<()>> {
        let mut busy = self.busy.borrow_mut();
        busy.retain(|_, lock| lock.strong_count() > 0);
        let lock = busy
            .get(resource)
            .and_then(Weak::upgrade)
            .unwrap_or_default();
        busy.insert(resource.clone(), Rc::downgrade(&lock));
        lock
    }
}

enum Name {
    Resource(ResourceRef),
    Alias(Alias),
}

/// A resource to work on, and the positions of the work that asked for it.
struct Job {
    resource: ResourceRef,
    origin: Origin,
    positions: Vec<usize>,
    /// What a list says about it, if a list named it.
    listed: Option<Inventory>,
}

/// Works on resources at one pace, through one gate. Events and sweeps each have their own.
pub(super) struct WorkerPool<'a, 'sink, P> {
    pub provider: P,
    gate: Gate,
    pub common: &'a Common<'sink>,
}

impl<'a, 'sink, P: Provider> WorkerPool<'a, 'sink, P> {
    pub fn new(provider: P, common: &'a Common<'sink>) -> Self {
        Self {
            gate: Gate::for_run(provider.run()),
            provider,
            common,
        }
    }

    /// Reconciles a resource. With what a list says about it, that may be enough.
    pub async fn work_on(
        &self,
        resource: &ResourceRef,
        origin: &Origin,
        listed: Option<Inventory>,
    ) -> Outcome {
        let working = async {
            let lock = self.common.lock_of(resource);
            let _alone = lock.lock().await;
            let (mut outcome, mut held_for) = self
                .look_once(resource, origin, listed, &self.common.shared)
                .await;
            while let Some(delay) = held_for
                && self.provider.run().wait_to_try_again(delay).await
            {
                let (afresh, earlier) = (SharedReads::default(), outcome);
                (outcome, held_for) =
                    Box::pin(self.look_once(resource, origin, None, &afresh)).await;
                outcome = outcome.after(earlier);
            }
            Box::pin(origin.probe.answer(&self.provider, resource, outcome)).await
        };
        working
            .instrument(tracing::info_span!("work", resource = &*resource.id))
            .await
    }

    /// The outcome, and the time after which to look again if it follows a change that may still be under way.
    async fn look_once(
        &self,
        resource: &ResourceRef,
        origin: &Origin,
        listed: Option<Inventory>,
        shared: &SharedReads,
    ) -> (Outcome, Option<Duration>) {
        let reader = origin
            .probe
            .is_all()
            .then(|| self.provider.with(self.provider.run().writing(false)));
        let provider = reader.as_ref().unwrap_or(&self.provider);
        let reconciler = Reconciler {
            provider,
            shared,
            gate: &self.gate,
            resource,
            origin,
            is_swept: listed.is_some(),
        };
        let mut pass = None;
        let concluded = match listed.clone() {
            Some(listed) => reconciler.conclude(listed, &mut pass).await,
            None => None,
        };
        let mut outcome = match concluded {
            Some(outcome) => {
                tracing::info!("its page shows it as {}", outcome.status);
                outcome
            }
            None => reconciler.reconcile(pass.take()).await,
        };
        if !verify::is_due(provider, resource, &outcome) {
            return (outcome, None);
        }
        drop(pass);
        // With no time left there is no pass, and the reads then fail at once and say so.
        let _pass = self.gate.enter(provider.run()).await;
        let verifying = verify::verify(
            provider,
            shared,
            resource,
            &origin.changes,
            &mut outcome,
            listed,
        );
        let held_for = Box::pin(verifying).await;
        (outcome, held_for)
    }

    async fn work_on_named(&self, named: Vec<(usize, Name, Origin)>) {
        let (mut jobs, mut resolving) = (Vec::new(), FuturesUnordered::new());
        for (position, name, origin) in named {
            match name {
                Name::Resource(resource) => jobs.push(Job {
                    resource,
                    origin,
                    positions: vec![position],
                    listed: None,
                }),
                Name::Alias(alias) => {
                    resolving.push(Box::pin(self.resolve(position, alias, origin)))
                }
            }
        }
        let clock = &self.provider.run().clock;
        let window = if clock.is_virtual() {
            Duration::from_secs(3600)
        } else {
            MERGE_WINDOW
        };
        while let Some(Some(found)) = clock.timeout(window, resolving.next()).await {
            jobs.extend(found);
        }
        let stragglers = resolving.for_each_concurrent(None, |found| self.do_jobs(found));
        join(self.do_jobs(merge(jobs)), stragglers).await;
    }

    /// Works on the storage that a cluster event concerns. If there is none, the event gets an outcome of its own.
    async fn work_on_cluster_event(
        &self,
        position: usize,
        cluster_event: ClusterEvent,
        origin: Origin,
    ) {
        let mut problem = Some(cluster_events::dismissal(&self.provider, &cluster_event));
        if let Some(intent) = cluster_events::intent(&self.provider, &cluster_event) {
            let found = cluster_events::concerned(&self.provider, &cluster_event).await;
            problem =
                Problem::worst(found.problems).or(problem.filter(|_| found.resources.is_empty()));
            let job = |resource| Job {
                resource,
                origin: origin.clone(),
                positions: vec![position],
                listed: None,
            };
            let provider = self.provider.with(self.provider.run().doing(intent));
            WorkerPool::new(provider, self.common)
                .do_jobs(found.resources.into_iter().map(job).collect())
                .await;
        }
        if let Some(problem) = problem {
            let outcome = Outcome {
                event_id: origin.event_id,
                ..self.provider.outcome(None).stopped(problem)
            };
            self.note_if_unfinished(&outcome, &[position]);
            self.common.reporter.report(outcome, RequestedBy::Name);
        }
    }

    async fn do_jobs(&self, jobs: Vec<Job>) {
        let reporter = &self.common.reporter;
        let doing = stream::iter(jobs).for_each_concurrent(IN_HAND, |job| {
            let ticket = reporter.take_ticket();
            async move {
                let outcome = self.work_on(&job.resource, &job.origin, job.listed).await;
                // Whoever waits for a probe has had the answer.
                if !job.origin.probe.is_all() {
                    self.note_if_unfinished(&outcome, &job.positions);
                }
                reporter.finish(ticket, outcome, RequestedBy::Name);
            }
        });
        doing.await;
    }

    pub fn note_if_unfinished(&self, outcome: &Outcome, positions: &[usize]) {
        if outcome.is_unfinished() {
            self.common.unfinished.borrow_mut().extend(positions);
        }
    }

    /// The jobs that an alias stands for. If there are none, it gets an outcome of its own.
    async fn resolve(&self, position: usize, alias: Alias, origin: Origin) -> Vec<Job> {
        let mut delays = Run::polls();
        let outcome = loop {
            match self.look_up(&alias, &origin).await {
                Ok(found) => {
                    let job = |(resource, listed)| Job {
                        resource,
                        origin: origin.clone(),
                        positions: vec![position],
                        listed,
                    };
                    return found.into_iter().map(job).collect();
                }
                Err(outcome)
                    if outcome.status == Status::Waiting
                        && self
                            .provider
                            .run()
                            .wait_to_try_again(delays.next().unwrap_or_default())
                            .await => {}
                Err(outcome) => break *outcome,
            }
        };
        self.note_if_unfinished(&outcome, &[position]);
        self.common.reporter.report(outcome, RequestedBy::Name);
        Vec::new()
    }

    async fn look_up(
        &self,
        alias: &Alias,
        origin: &Origin,
    ) -> Result<Vec<(ResourceRef, Option<Inventory>)>, Box<Outcome>> {
        let run = self.provider.run();
        let (id, service, if_empty) = match alias {
            Alias::Id { service, id } => (id.clone(), *service, "it has no mount target yet"),
            Alias::NodeGroup { cluster, name } => (
                format!("{cluster}/{name}").into(),
                Some(Service::Nodes),
                "it has no running node yet; each is handled as it launches",
            ),
        };
        let blank = Outcome {
            resource: Some(id),
            kind: service.and_then(Service::only_kind),
            event_id: origin.event_id.clone(),
            ..self.provider.outcome(None)
        };
        if let Alias::NodeGroup { cluster, name } = alias
            && !node::is_concerned(cluster, name, &run.intent, &run.config)
        {
            return Err(blank.stopped(planners::no_node_groups_entry()).into());
        }
        let resolving = async {
            let _pass = self.gate.enter(run).await?;
            self.provider.resolve(alias).await
        };
        let found = match (resolving.await, alias) {
            (Ok(Listing { resources, .. }), Alias::Id { .. }) => resources
                .into_iter()
                .map(|resource| (resource, None))
                .collect(),
            (Ok(listing), Alias::NodeGroup { .. }) => {
                let surveyed = survey(&self.provider, listing).await.into_iter();
                Vec::from_iter(surveyed.map(|(resource, listed)| (resource, Some(listed))))
            }
            (Err(error), _) => {
                let cut_short = error.fault == Fault::OutOfTime;
                return Err(Outcome {
                    cut_short,
                    ..blank.stopped(not_found_yet(run, error, origin.time))
                }
                .into());
            }
        };
        if found.is_empty() {
            return Err(blank.done(Status::Unchanged, if_empty).into());
        }
        Ok(found)
    }
}

/// One job for each resource, in the order in which the work first named them.
fn merge(mut jobs: Vec<Job>) -> Vec<Job> {
    jobs.sort_by_key(|job| job.positions[0]);
    let (mut merged, mut places) = (Vec::<Job>::new(), BTreeMap::new());
    for job in jobs {
        // A probe writes nothing, so it must not stand for another event.
        let probe = Some(job.origin.probe.clone()).filter(Probe::is_all);
        let place = *places
            .entry((job.resource.clone(), probe))
            .or_insert(merged.len());
        match merged.get_mut(place) {
            Some(first) => {
                first.origin.absorb(job.origin);
                first.positions.extend(job.positions);
                first.listed = None;
            }
            None => merged.push(job),
        }
    }
    merged
}
