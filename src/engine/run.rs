//! What one run is asked to do, and the terms on which it calls a cloud: pace, time-outs, retries and the deadline.

use std::collections::BTreeSet;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::{SignedDuration, Timestamp};
use tokio::sync::watch;

use super::pace::Pace;
use crate::core::config::{Config, Mode};
use crate::core::model::error::{CloudError, Fault};
use crate::core::request::Intent;
use crate::support::clock::Clock;
use crate::support::patience::Patience;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: usize = 6;
/// How long after its event a resource may still be unknown to an eventually consistent API.
const APPEARS_WITHIN: SignedDuration = SignedDuration::from_mins(5);
/// What a function keeps of its time for logging and answering.
const WRAP_UP: Duration = Duration::from_secs(2);
/// How long work that has begun may go on after a signal. Cloud Run kills a process after ten seconds.
const GRACE: Duration = Duration::from_secs(8);

type WriteHook = Arc<dyn Fn(&Run) + Send + Sync>;

#[derive(Clone)]
pub struct Run {
    pub config: Arc<Config>,
    pub intent: Arc<Intent>,
    /// Whether plans are carried out.
    pub write: bool,
    /// Whether a person reads its plans.
    pub advises: bool,
    pub clock: Clock,
    /// Whether what is `waiting` is tried until the deadline: for a function that no queue calls again soon.
    waits: bool,
    deadline: Option<Timestamp>,
    pace: Option<Arc<Pace>>,
    /// Whether its pace, unless the configuration sets one, follows the cloud's answers.
    finds_own_pace: bool,
    /// The service of those calls whose names do not start with one.
    service: &'static str,
    /// Once a signal has come, the time at which all calls end. Every run that derives from this one shares it.
    stop_at: watch::Sender<Option<Timestamp>>,
    /// Whether no further work may begin. It is shared in the same way.
    is_stopping: Arc<AtomicBool>,
    /// The reads that the cloud has answered at least once, if the run keeps those.
    answered: Option<Arc<Mutex<BTreeSet<String>>>>,
    /// What a command has in place of a deadline.
    patience: Option<Patience>,
    before_write: Option<WriteHook>,
    /// The time from which its seeds count.
    seeded_at: Timestamp,
}

impl Run {
    /// A run as the functions make it: it attaches, and writes unless the mode is `report`.
    pub fn new(config: Config, clock: Clock) -> Self {
        Self {
            write: config.mode == Mode::Enforce,
            config: Arc::new(config),
            intent: Arc::new(Intent::Attach),
            advises: false,
            clock,
            waits: false,
            deadline: None,
            pace: None,
            finds_own_pace: false,
            service: "",
            stop_at: watch::Sender::new(None),
            is_stopping: Arc::default(),
            answered: None,
            patience: None,
            before_write: None,
            seeded_at: Timestamp::UNIX_EPOCH,
        }
    }

    pub fn configured(&self, config: Config) -> Self {
        Self {
            config: Arc::new(config),
            ..self.clone()
        }
    }

    /// The same run, whose jitter on virtual time is the same whenever it starts.
    pub fn repeatable(&self) -> Self {
        Self {
            seeded_at: self.clock.now(),
            ..self.clone()
        }
    }

    pub fn doing(&self, intent: Intent) -> Self {
        Self {
            intent: Arc::new(intent),
            ..self.clone()
        }
    }

    pub fn writing(&self, write: bool) -> Self {
        Self {
            write,
            ..self.clone()
        }
    }

    pub fn advising(&self) -> Self {
        Self {
            advises: true,
            ..self.clone()
        }
    }

    pub fn waiting(&self) -> Self {
        Self {
            waits: true,
            ..self.clone()
        }
    }

    /// The same run, which stops calling the cloud in time to answer by `deadline`.
    pub fn ending_by(&self, deadline: Timestamp) -> Self {
        Self {
            deadline: Some(deadline),
            ..self.clone()
        }
        .leaving(WRAP_UP)
    }

    /// The same run, which stops early enough to leave `reserve` of its time, or a quarter if that is less.
    pub fn leaving(&self, reserve: Duration) -> Self {
        let earlier = |deadline: Timestamp| {
            let reserve = reserve.min(self.clock.until(deadline) / 4);
            deadline.checked_sub(reserve).unwrap_or(deadline)
        };
        Self {
            deadline: self.deadline.map(earlier),
            ..self.clone()
        }
    }

    /// The same run for a side task, which gets `limit`, or half of the time that is left if that is less.
    pub fn within(&self, limit: Duration) -> Self {
        Self {
            deadline: Some(self.clock.after(limit.min(self.time_left() / 2))),
            ..self.clone()
        }
    }

    /// The same run at a sweep's pace, since the cluster's own controllers share the rate limits.
    pub fn paced(&self) -> Self {
        let pace = match self.config.sweep_calls_per_second {
            None if self.finds_own_pace => Pace::adaptive(self.clock.clone()),
            rate => Pace::fixed(self.clock.clone(), rate),
        };
        Self {
            pace: Some(Arc::new(pace)),
            ..self.clone()
        }
    }

    pub fn finding_own_pace(&self) -> Self {
        Self {
            finds_own_pace: true,
            ..self.clone()
        }
    }

    pub fn calling(&self, service: &'static str) -> Self {
        Self {
            service,
            ..self.clone()
        }
    }

    fn service_of<'a>(&self, call: &'a str) -> &'a str {
        call.split_once(':')
            .map_or(self.service, |(service, _)| service)
    }

    /// The same run, which can tell a read that never works from one that fails for some resources.
    pub fn noting_answers(&self) -> Self {
        Self {
            answered: Some(Arc::default()),
            ..self.clone()
        }
    }

    /// The same run, which gives up on calls that get no answer.
    pub fn with_patience(&self, patience: Patience) -> Self {
        Self {
            patience: Some(patience),
            ..self.clone()
        }
    }

    /// The same run in a further account, which has rate limits, permissions and outages of its own.
    pub fn for_another_account(&self) -> Self {
        let run = if self.is_paced() {
            self.paced()
        } else {
            self.clone()
        };
        Self {
            answered: self.answered.as_ref().map(|_| Arc::default()),
            patience: self.patience.as_ref().map(Patience::for_another_endpoint),
            ..run
        }
    }

    /// The same run, which calls `hook` just before each write is sent.
    pub fn before_each_write(&self, hook: impl Fn(&Self) + Send + Sync + 'static) -> Self {
        Self {
            before_write: Some(Arc::new(hook)),
            ..self.clone()
        }
    }

    fn answers(&self) -> Option<MutexGuard<'_, BTreeSet<String>>> {
        let answers = self.answered.as_ref()?.lock();
        Some(answers.unwrap_or_else(PoisonError::into_inner))
    }

    pub fn has_had_answer_to(&self, call: &str) -> bool {
        self.answers().is_some_and(|names| names.contains(call))
    }

    pub fn is_paced(&self) -> bool {
        self.pace.is_some()
    }

    pub fn has_deadline(&self) -> bool {
        self.deadline.is_some()
    }

    /// Leaves all work a few more seconds.
    pub fn end_soon(&self) {
        if !self.ends_soon() {
            self.stop_at.send_replace(Some(self.clock.after(GRACE)));
        }
    }

    fn ends_soon(&self) -> bool {
        self.stop_at.borrow().is_some()
    }

    /// Lets no further work begin, and leaves what has begun a few seconds to end.
    pub fn stop(&self) {
        self.is_stopping.store(true, Ordering::Relaxed);
        self.end_soon();
    }

    pub fn is_stopping(&self) -> bool {
        self.is_stopping.load(Ordering::Relaxed)
    }

    fn time_left(&self) -> Duration {
        let end = self
            .deadline
            .into_iter()
            .chain(*self.stop_at.borrow())
            .min();
        end.map_or(Duration::MAX, |end| self.clock.until(end))
    }

    /// Sleeps, or returns false if that would pass the deadline.
    pub async fn pause(&self, delay: Duration) -> bool {
        let fits = self.time_left() > delay;
        if fits && !delay.is_zero() {
            self.clock.sleep(delay).await;
        }
        fits
    }

    /// A number that differs from run to run, and that repeats on virtual time.
    pub fn seed(&self) -> u64 {
        let elapsed = self.clock.now().as_microsecond() - self.seeded_at.as_microsecond();
        elapsed.unsigned_abs()
    }

    /// The delays between tries: doubling from 100 ms, with jitter.
    pub fn backoff(&self) -> impl Iterator<Item = Duration> + Send + use<> {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(RETRIES);
        delays.with_jitter().with_jitter_seed(self.seed()).build()
    }

    /// The delays between looks at something that takes a while. They never end.
    pub fn polls() -> impl Iterator<Item = Duration> {
        let next = |delay: &Duration| Some((*delay * 2).min(Duration::from_secs(5)));
        std::iter::successors(Some(Duration::from_millis(250)), next)
    }

    /// In a run that waits, sleeps before a further try at work that is `waiting`. False if there is to be none.
    pub async fn wait_to_try_again(&self, delay: Duration) -> bool {
        self.waits
            && !self.ends_soon()
            && self.time_left() > delay + WRAP_UP
            && self.pause(delay).await
    }

    /// Whether an event is so recent that what it names may not be visible yet.
    pub fn is_fresh(&self, event_time: Option<Timestamp>) -> bool {
        event_time.is_some_and(|time| self.clock.now().duration_since(time).abs() < APPEARS_WITHIN)
    }

    /// Waits until no call is queueing for the pace. New work that begins only then slows no work
    /// that has begun, and still does not wait for a call that hangs.
    pub async fn wait_for_spare_pace(&self) -> Result<(), CloudError> {
        loop {
            let backlog = self.pace.as_deref().map_or(Duration::ZERO, Pace::backlog);
            if self.is_stopping() || !self.pause(backlog).await {
                return Err(self.out_of_time("before it was reached"));
            }
            if backlog.is_zero() {
                return Ok(());
            }
        }
    }

    /// Waits for the next free slot of a paced run. A run that is stopping hurries instead.
    async fn wait_for_turn(&self, call: &str) -> bool {
        let Some(pace) = self.pace.as_ref().filter(|_| !self.is_stopping()) else {
            return true;
        };
        let service = self.service_of(call);
        let Some(ticket) = pace.draw(service, self.time_left()) else {
            return false;
        };
        pace.wait(service, ticket).await;
        true
    }

    /// Repeats something that is safe to repeat, while it fails in a way that may pass.
    pub async fn retrying<T>(
        &self,
        attempt: impl AsyncFnMut() -> Result<T, CloudError>,
    ) -> Result<T, CloudError> {
        self.retrying_if(|_| true, attempt).await
    }

    async fn retrying_if<T>(
        &self,
        admits_delay: impl Fn(Duration) -> bool,
        mut attempt: impl AsyncFnMut() -> Result<T, CloudError>,
    ) -> Result<T, CloudError> {
        let mut delays = self.backoff();
        loop {
            match (attempt().await, delays.next()) {
                (Err(error), Some(delay))
                    if error.fault.is_transient()
                        && self.time_left() > delay
                        && admits_delay(delay) =>
                {
                    tracing::debug!(?delay, "trying again: {error}");
                    self.pause(delay).await;
                }
                (result, _) => return result,
            }
        }
    }

    /// Makes a call that only reads.
    pub async fn read<T, F>(&self, name: &str, call: impl Fn() -> F) -> Result<T, CloudError>
    where
        F: Future<Output = Result<T, CloudError>>,
    {
        let has_patience = |delay| {
            let patience = self.patience.as_ref();
            patience.is_none_or(|patience| patience.admit_retry(name, self.clock.now(), delay))
        };
        let reading = self.retrying_if(has_patience, async || {
            if !self.wait_for_turn(name).await {
                return Err(self.out_of_time(&format!("at {name}")));
            }
            self.timed(name, call(), Fault::Unanswered).await
        });
        let mut result = reading.await;
        let failure = result
            .as_mut()
            .err()
            .filter(|error| error.fault != Fault::NotFound);
        match (failure, self.answers()) {
            (Some(error), _) => error.call = Some(name.to_owned()),
            (None, Some(mut names)) => drop(names.insert(name.to_owned())),
            (None, None) => {}
        }
        result
    }

    /// Makes a call that writes, at once and only once, since it rests on the read just before it.
    /// It still uses up a slot of a paced run.
    pub async fn write<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, CloudError>>,
    ) -> Result<T, CloudError> {
        if let Some(hook) = &self.before_write {
            hook(self);
        }
        // The write is looked into either way. A new plan and a second look would outlast a command's patience.
        let if_late = match self.patience {
            Some(_) => Fault::OutOfTime,
            None => Fault::Unanswered,
        };
        let result = self.timed(name, call, if_late).await;
        self.wait_for_turn(name).await;
        result
    }

    async fn timed<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, CloudError>>,
        if_late: Fault,
    ) -> Result<T, CloudError> {
        let timeout = match &self.patience {
            Some(patience) => patience
                .timeout(name, CALL_TIMEOUT)
                .map_err(|cause| Fault::Rejected.saying(format!("{name} was not sent: {cause}")))?,
            None => CALL_TIMEOUT,
        };
        let (start, limit) = (self.clock.now(), self.time_left().min(timeout));
        if limit.is_zero() {
            return Err(self.out_of_time(&format!("at {name}")));
        }
        // The SDKs' futures are large, and boxing them here keeps every caller's small.
        let answer = tokio::select! {
            biased;
            answer = self.clock.timeout(limit, Box::pin(call)) => answer,
            () = self.stopped() => None,
        };
        let Some(result) = answer else {
            tracing::debug!(call = name, "no answer in time");
            let late = format!("{name} gave no answer in {:.0} s", limit.as_secs_f64());
            self.note_call(name, start, Some(&late));
            return Err(if limit < timeout || self.ends_soon() {
                self.out_of_time(&format!("at {name}"))
            } else {
                if_late.saying(late)
            });
        };
        let took = start.duration_until(self.clock.now()).unsigned_abs();
        let outage = result.as_ref().err().filter(|error| is_outage(error, took));
        self.note_call(name, start, outage.map(|error| error.message.as_str()));
        if let Some(pace) = self.pace.as_ref().filter(|_| outage.is_none()) {
            let is_throttled = result
                .as_ref()
                .is_err_and(|error| error.fault == Fault::Throttled);
            pace.note(self.service_of(name), start, is_throttled);
        }
        result
    }

    fn note_call(&self, name: &str, start: Timestamp, outage: Option<&str>) {
        match (&self.patience, outage) {
            (Some(patience), Some(error)) => {
                patience.note_no_answer(name, start, self.clock.now(), error)
            }
            (Some(patience), None) => patience.note_answer(name),
            (None, _) => {}
        }
    }

    /// Ends when a signal has come and its grace is over.
    async fn stopped(&self) {
        let _ = self.stop_at.subscribe().wait_for(Option::is_some).await;
        self.clock
            .timeout(self.time_left(), std::future::pending::<()>())
            .await;
    }

    pub fn out_of_time(&self, when: &str) -> CloudError {
        let cause = if self.ends_soon() {
            "the run was stopped"
        } else {
            "the run's time ended"
        };
        Fault::OutOfTime.saying(format!("{cause} {when}; the next run goes on from there"))
    }
}

/// Whether a call that failed after this time tells nothing of what was asked.
fn is_outage(error: &CloudError, took: Duration) -> bool {
    match error.fault {
        Fault::Unanswered
        | Fault::Unreachable
        | Fault::UnknownHost
        | Fault::CredentialsChanging => true,
        // So ends a request for which the SDK has waited in vain for credentials.
        Fault::Rejected => took > CALL_TIMEOUT / 2,
        _ => false,
    }
}
