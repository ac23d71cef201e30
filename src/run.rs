//! What one run is asked to do, and the terms on which it calls a cloud: pace, time-outs, retries and the deadline.

use std::sync::{Arc, Mutex, PoisonError};
use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};
use jiff::{SignedDuration, Timestamp};

use crate::clock::Clock;
use crate::config::{Config, Mode, WhenRemoved};
use crate::core::outcome::{Outcome, Problem, Reason, Status};
use crate::core::release::Scope;

const CALL_TIMEOUT: Duration = Duration::from_secs(10);
const RETRIES: usize = 6;
/// How long after its event a resource may still be unknown to an eventually consistent API.
const APPEARS_WITHIN: SignedDuration = SignedDuration::from_mins(5);
/// What a function keeps of its time for logging and answering.
const WRAP_UP: Duration = Duration::from_secs(2);

#[derive(Clone, Debug)]
pub enum Action {
    Attach,
    /// Attach, also what is released or contested.
    Resume,
    Release(Scope),
}

#[derive(Clone, Debug)]
pub struct Run {
    pub config: Arc<Config>,
    pub action: Action,
    /// Whether plans are carried out.
    pub write: bool,
    pub clock: Clock,
    deadline: Option<Timestamp>,
    /// In a sweep, the earliest time of the next call.
    next_call: Option<Arc<Mutex<Timestamp>>>,
}

impl Run {
    /// A run as the functions make it: it attaches, and writes unless the mode is `report`.
    pub fn new(config: Config, clock: Clock) -> Self {
        let write = config.mode == Mode::Enforce;
        Self {
            config: Arc::new(config),
            action: Action::Attach,
            write,
            clock,
            deadline: None,
            next_call: None,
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
            deadline
                .checked_sub(reserve.min(self.clock.until(deadline) / 4))
                .unwrap_or(deadline)
        };
        Self {
            deadline: self.deadline.map(earlier),
            ..self.clone()
        }
    }

    /// The same run at a sweep's pace, since the cluster's own controllers share the rate limits.
    pub fn paced(&self) -> Self {
        Self {
            next_call: Some(Arc::new(Mutex::new(Timestamp::MIN))),
            ..self.clone()
        }
    }

    pub fn doing(&self, action: Action, write: bool) -> Self {
        Self {
            action,
            write,
            ..self.clone()
        }
    }

    pub fn is_release(&self) -> bool {
        matches!(self.action, Action::Release(_))
    }

    /// Whether a setting that somebody reverted is applied again.
    pub fn overrules(&self) -> bool {
        matches!(self.action, Action::Resume) || self.config.when_removed == WhenRemoved::Reattach
    }

    pub fn has_time_for(&self, duration: Duration) -> bool {
        self.deadline
            .is_none_or(|deadline| self.clock.until(deadline) > duration)
    }

    /// Sleeps, or returns false if that would pass the deadline.
    pub async fn pause(&self, delay: Duration) -> bool {
        let fits = self.has_time_for(delay);
        if fits && !delay.is_zero() {
            self.clock.sleep(delay).await;
        }
        fits
    }

    /// The delays between tries: doubling from 100 ms, with jitter.
    pub fn backoff(&self) -> impl Iterator<Item = Duration> + Send + use<> {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(100))
            .with_max_times(RETRIES);
        // Seeded from the clock, so that a run on virtual time repeats exactly.
        delays
            .with_jitter()
            .with_jitter_seed(self.clock.now().as_nanosecond() as u64)
            .build()
    }

    /// The delays between looks at something that takes a while, for `limit` in all.
    pub fn polls(limit: Duration) -> impl Iterator<Item = Duration> + Send + use<> {
        let delays = ExponentialBuilder::new()
            .with_min_delay(Duration::from_millis(250))
            .with_max_delay(Duration::from_secs(5));
        delays
            .without_max_times()
            .with_total_delay(Some(limit))
            .build()
    }

    /// Whether an event is so recent that what it names may not be visible yet.
    pub fn is_fresh(&self, event_time: Option<Timestamp>) -> bool {
        event_time.is_some_and(|time| self.clock.now().duration_since(time).abs() < APPEARS_WITHIN)
    }

    /// Turns "does not exist" into "not yet" while the event that names the resource is fresh.
    pub fn excuse(&self, problem: Problem, event_time: Option<Timestamp>) -> Problem {
        if problem.reason == Reason::Gone && self.is_fresh(event_time) {
            return Reason::NotReady.because(format!(
                "{}, but its event is less than five minutes old",
                problem.message
            ));
        }
        problem
    }

    /// Repeats a read, or a round of reading, planning and writing, while it fails in a way that may pass.
    pub async fn rounds<T>(
        &self,
        mut round: impl AsyncFnMut() -> Result<T, Problem>,
    ) -> Result<T, Problem> {
        let mut delays = self.backoff();
        loop {
            match (round().await, delays.next()) {
                (Err(problem), Some(delay)) if problem.transient && self.pause(delay).await => {}
                (result, _) => return result,
            }
        }
    }

    /// Repeats work while it is `waiting`, until the deadline: for a function that no queue calls again soon.
    pub async fn until_ready(&self, work: impl AsyncFn() -> Outcome) -> Outcome {
        let mut delays = Self::polls(Duration::from_secs(3600));
        let mut outcome = work().await;
        while outcome.status == Status::Waiting
            && let Some(delay) = delays.next()
            && self.has_time_for(delay + WRAP_UP)
        {
            self.pause(delay).await;
            outcome = work().await.after(outcome);
        }
        outcome
    }

    /// Waits for the next free slot of a paced run.
    async fn pace(&self) -> bool {
        let delay = self.next_call.as_ref().map_or(Duration::ZERO, |next_call| {
            let mut next_call = next_call.lock().unwrap_or_else(PoisonError::into_inner);
            let delay = self.clock.until(*next_call);
            *next_call = self
                .clock
                .after(delay + Duration::from_secs(1) / self.config.sweep_calls_per_second.get());
            delay
        });
        self.pause(delay).await
    }

    /// Makes a call that only reads, trying again while it fails in a way that may pass.
    pub async fn read<T, F>(&self, name: &str, call: impl Fn() -> F) -> Result<T, Problem>
    where
        F: Future<Output = Result<T, Problem>>,
    {
        self.rounds(async || {
            if self.pace().await {
                self.timed(name, call()).await
            } else {
                Err(out_of_time(name))
            }
        })
        .await
    }

    /// Makes a call that writes, at once and only once. A write rests on the read just before it, so it is never
    /// delayed or repeated by itself: the caller reads and plans again. It still uses up a slot of a paced run.
    pub async fn write<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let result = self.timed(name, call).await;
        self.pace().await;
        result
    }

    async fn timed<T>(
        &self,
        name: &str,
        call: impl Future<Output = Result<T, Problem>>,
    ) -> Result<T, Problem> {
        let limit = self.deadline.map_or(CALL_TIMEOUT, |deadline| {
            self.clock.until(deadline).min(CALL_TIMEOUT)
        });
        if limit.is_zero() {
            return Err(out_of_time(name));
        }
        // The SDKs' futures are large, and boxing them here keeps every caller's small.
        tokio::time::timeout(limit, Box::pin(call))
            .await
            .unwrap_or_else(|_| {
                let silent = Reason::CloudError
                    .because(format!("{name} gave no answer in {} s", limit.as_secs()));
                Err(if limit < CALL_TIMEOUT {
                    out_of_time(name)
                } else {
                    silent.transient()
                })
            })
    }
}

fn out_of_time(call: &str) -> Problem {
    Reason::Busy.because(format!(
        "the run's time ended at {call}; the next run goes on from there"
    ))
}

/// The innermost cause of an error, which is the one that says what went wrong on the network.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    std::iter::successors(Some(error), |error| error.source())
        .last()
        .unwrap_or(error)
        .to_string()
}
