//! How often a run that works through a whole account calls its cloud. The clusters' controllers share its rate limits.
//!
//! A function keeps one fixed pace. A command finds a pace for each service, much as TCP does: it rises quickly until
//! the service first throttles, halves at once whenever it does, and from then on rises only slowly.

use std::collections::{BTreeMap, VecDeque};
use std::num::NonZeroU32;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use jiff::{SignedDuration, Timestamp};

use crate::support::clock::Clock;

/// In calls a second, as are the next three. It is a function's pace, unless the configuration sets another.
const USUAL: f64 = 10.0;
const FIRST: f64 = 25.0;
const SLOWEST: f64 = 2.0;
const FASTEST: f64 = 1000.0;
/// What each answer multiplies the pace by, until the first throttle.
const QUICK_RISE: f64 = 1.15;
/// After that, the pace gains this part of itself in a second, or half a call if that is more.
const SLOW_RISE: f64 = 0.03;
/// A call that has to wait for longer looks again on the way, since the pace may have changed.
const SHORT_WAIT: Duration = Duration::from_millis(10);

pub struct Pace {
    clock: Clock,
    /// The rate of all services together, if it is fixed.
    fixed: Option<f64>,
    queues: Mutex<BTreeMap<String, Queue>>,
}

/// The calls to one service. Each draws a number, and is sent once as many calls have had their time.
struct Queue {
    rate: f64,
    drawn: f64,
    served: f64,
    counted_at: Timestamp,
    /// When the answers of the last second came.
    answers: VecDeque<Timestamp>,
    fell_at: Option<Timestamp>,
}

/// A place in a service's queue.
#[derive(Clone, Copy)]
pub struct Ticket(f64);

impl Queue {
    fn wait_for(&self, number: f64) -> Duration {
        // Virtual time counts whole microseconds.
        Duration::from_micros(((number - self.served) / self.rate * 1e6).round() as u64)
    }
}

impl Pace {
    pub fn fixed(clock: Clock, rate: Option<NonZeroU32>) -> Self {
        Self {
            fixed: Some(rate.map_or(USUAL, |rate| rate.get().into())),
            ..Self::adaptive(clock)
        }
    }

    pub fn adaptive(clock: Clock) -> Self {
        Self {
            clock,
            fixed: None,
            queues: Mutex::default(),
        }
    }

    fn at_queue<T>(&self, service: &str, look: impl FnOnce(&mut Queue) -> T) -> T {
        let (now, key) = (
            self.clock.now(),
            if self.fixed.is_some() { "" } else { service },
        );
        let mut queues = self.queues.lock().unwrap_or_else(PoisonError::into_inner);
        let queue = queues.entry(key.to_owned()).or_insert_with(|| Queue {
            rate: self.fixed.unwrap_or(FIRST),
            drawn: 0.0,
            served: 0.0,
            counted_at: now,
            answers: VecDeque::new(),
            fell_at: None,
        });
        let passed = now.duration_since(queue.counted_at).as_secs_f64().max(0.0);
        // Time in which no call waited is not made up for.
        (queue.served, queue.counted_at) =
            (queue.drawn.min(queue.served + passed * queue.rate), now);
        while queue
            .answers
            .front()
            .is_some_and(|at| now.duration_since(*at) > SignedDuration::from_secs(1))
        {
            queue.answers.pop_front();
        }
        look(queue)
    }

    /// `None` if the call's turn would not come within `limit`.
    pub fn draw(&self, service: &str, limit: Duration) -> Option<Ticket> {
        self.at_queue(service, |queue| {
            let ticket = Ticket(queue.drawn);
            (queue.wait_for(ticket.0) < limit).then(|| {
                queue.drawn += 1.0;
                ticket
            })
        })
    }

    /// Ends when it is a ticket's turn.
    pub async fn wait(&self, service: &str, Ticket(number): Ticket) {
        while let wait = self.at_queue(service, |queue| queue.wait_for(number))
            && !wait.is_zero()
        {
            let step = self.step_of(wait);
            self.clock.sleep(step).await;
            if step == wait {
                return;
            }
        }
    }

    /// How long to sleep, before looking again whether any call still waits. Zero if none does.
    pub fn backlog(&self) -> Duration {
        let services = Vec::from_iter(
            self.queues
                .lock()
                .unwrap_or_else(PoisonError::into_inner)
                .keys()
                .cloned(),
        );
        let waits = services
            .iter()
            .map(|service| self.at_queue(service, |queue| queue.wait_for(queue.drawn)));
        self.step_of(waits.max().unwrap_or_default())
    }

    fn step_of(&self, wait: Duration) -> Duration {
        match self.fixed {
            Some(_) => wait,
            None => wait.min(SHORT_WAIT.max(wait / 4)),
        }
    }

    /// Takes note of how a service answered a call that was sent at some time.
    pub fn note(&self, service: &str, sent: Timestamp, is_throttled: bool) {
        if self.fixed.is_some() {
            return;
        }
        self.at_queue(service, |queue| match queue.fell_at {
            // It tells of the pace before the last fall.
            Some(fell_at) if sent < fell_at => {}
            _ if is_throttled => {
                // Few calls at a time may not have used all of the pace, so it falls from what was got through.
                let used = (queue.answers.len() as f64).max(USUAL);
                (queue.rate, queue.fell_at) = (
                    SLOWEST.max(queue.rate.min(used) / 2.0),
                    Some(queue.counted_at),
                );
                tracing::debug!(
                    service,
                    calls_per_second = queue.rate,
                    "throttled, so slowing down"
                );
            }
            fell_at => {
                queue.answers.push_back(queue.counted_at);
                queue.rate = FASTEST.min(match fell_at {
                    None => queue.rate * QUICK_RISE,
                    Some(_) => queue.rate + SLOW_RISE.max(0.5 / queue.rate),
                });
            }
        });
    }
}

#[cfg(test)]
mod tests {
    use std::cell::{Cell, RefCell};

    use futures_util::future::join;
    use futures_util::{StreamExt, stream};

    use super::*;
    use crate::core::config::Config;
    use crate::core::model::error::Fault;
    use crate::engine::Run;
    use crate::support::scheduler::Scheduler;

    /// Makes 400 calls, 16 at a time, to a service that answers in 30 ms. It allows `limit` calls a second, and a burst
    /// of as many. Gives the seconds that they took, and how many were throttled.
    async fn call(run: &Run, name: &str, limit: f64) -> (f64, usize) {
        let (start, throttled) = (run.clock.now(), Cell::new(0));
        let bucket = RefCell::new((limit, start));
        let answer = || async {
            let (now, (tokens, counted_at)) = (run.clock.now(), *bucket.borrow());
            let tokens = limit.min(tokens + now.duration_since(counted_at).as_secs_f64() * limit);
            bucket.replace((if tokens < 1.0 { tokens } else { tokens - 1.0 }, now));
            run.clock.sleep(Duration::from_millis(30)).await;
            throttled.set(throttled.get() + usize::from(tokens < 1.0));
            (tokens >= 1.0)
                .then_some(())
                .ok_or(Fault::Throttled.saying("slow down"))
        };
        stream::iter(0..400)
            .for_each_concurrent(16, async |_| run.read(name, answer).await.unwrap())
            .await;
        (
            run.clock.now().duration_since(start).as_secs_f64(),
            throttled.get(),
        )
    }

    fn simulated<T>(rate: Option<u32>, is_command: bool, work: impl AsyncFnOnce(Run) -> T) -> T {
        let scheduler = Scheduler::default();
        let config = Config {
            sweep_calls_per_second: rate.and_then(NonZeroU32::new),
            ..Config::default()
        };
        let run = Run::new(config, Clock::Simulated(scheduler.clone()));
        scheduler.run(work(
            if is_command {
                run.finding_own_pace()
            } else {
                run
            }
            .paced(),
        ))
    }

    #[test]
    fn a_command_uses_most_of_any_limit_and_seldom_passes_it() {
        for limit in [3.0, 8.0, 20.0, 100.0] {
            let (seconds, throttled) = simulated(None, true, async |run| {
                call(&run, "efs:Describe", limit).await
            });
            assert!(throttled < 40, "{limit}: {throttled} throttled");
            assert!(seconds < 400.0 / limit * 1.6, "{limit}: {seconds} s");
        }
    }

    #[test]
    fn a_service_that_throttles_does_not_slow_another() {
        let ((slow, _), (quick, throttled)) = simulated(None, true, async |run| {
            join(
                call(&run, "efs:Describe", 8.0),
                call(&run, "ec2:Describe", 1e6),
            )
            .await
        });
        assert!(
            slow > 45.0 && quick < 1.5 && throttled == 0,
            "{slow} s and {quick} s"
        );
    }

    #[test]
    fn a_function_and_a_configured_command_keep_one_pace_for_all_services() {
        for (rate, is_command, expected) in [
            (None, false, 80.0),
            (Some(40), false, 20.0),
            (Some(40), true, 20.0),
        ] {
            let ((one, _), (other, _)) = simulated(rate, is_command, async |run| {
                join(
                    call(&run, "efs:Describe", 1e6),
                    call(&run, "ec2:Describe", 1e6),
                )
                .await
            });
            assert!(
                (one.max(other) - expected).abs() < 0.2,
                "{rate:?}: {one} s and {other} s"
            );
        }
    }
}
