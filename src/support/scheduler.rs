//! Runs a future on simulated time, for tests. When nothing can go on, time jumps to the next sleeper's end.

use std::collections::BTreeMap;
use std::future::poll_fn;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll, Wake, Waker};

use jiff::Timestamp;

#[derive(Clone, Debug, Default)]
pub struct Scheduler(Arc<Mutex<Timeline>>);

#[derive(Debug, Default)]
struct Timeline {
    now: Timestamp,
    sleeps_so_far: u64,
    /// By their end, and then by the order in which they began.
    sleepers: BTreeMap<(Timestamp, u64), Waker>,
}

/// Takes a sleeper off the timeline when it ends or is given up.
struct Sleeper<'a>(&'a Scheduler, (Timestamp, u64));

impl Drop for Sleeper<'_> {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().sleepers.remove(&self.1);
    }
}

struct Woken(AtomicBool);

impl Wake for Woken {
    fn wake(self: Arc<Self>) {
        self.0.store(true, Ordering::Relaxed);
    }
}

impl Scheduler {
    pub fn now(&self) -> Timestamp {
        self.0.lock().unwrap().now
    }

    pub async fn sleep_until(&self, end: Timestamp) {
        let sleeper = {
            let mut timeline = self.0.lock().unwrap();
            timeline.sleeps_so_far += 1;
            Sleeper(self, (end, timeline.sleeps_so_far))
        };
        poll_fn(|context| {
            let mut timeline = self.0.lock().unwrap();
            if timeline.now >= end {
                return Poll::Ready(());
            }
            timeline
                .sleepers
                .entry(sleeper.1)
                .or_insert_with(|| context.waker().clone());
            Poll::Pending
        })
        .await
    }

    /// Panics if the work waits for ever, or goes on for a simulated day.
    pub fn run<T>(&self, work: impl Future<Output = T>) -> T {
        let woken = Arc::new(Woken(false.into()));
        let (waker, mut work) = (Waker::from(woken.clone()), Box::pin(work));
        loop {
            if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return result;
            }
            while !woken.0.swap(false, Ordering::Relaxed) {
                let next = self.0.lock().unwrap().sleepers.pop_first();
                let ((end, _), sleeper) =
                    next.expect("the work waits for something that never comes");
                assert!(end.as_second() < 86_400, "the work does not end");
                self.0.lock().unwrap().now = end;
                sleeper.wake();
            }
        }
    }
}
