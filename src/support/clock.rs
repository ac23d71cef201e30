//! Time: real, or virtual so that a replay never waits.

use std::sync::Arc;
use std::sync::atomic::{AtomicI64, Ordering};
use std::time::Duration;

use jiff::Timestamp;

#[derive(Clone, Debug, Default)]
pub enum Clock {
    #[default]
    Real,
    /// Microseconds since 1970, which pass only when somebody sleeps.
    Virtual(Arc<AtomicI64>),
    /// Time that passes only when everybody sleeps.
    #[cfg(test)]
    Simulated(super::scheduler::Scheduler),
}

impl Clock {
    pub fn virtual_at(start: Timestamp) -> Self {
        Self::Virtual(Arc::new(start.as_microsecond().into()))
    }

    pub fn is_virtual(&self) -> bool {
        matches!(self, Self::Virtual(_))
    }

    pub fn now(&self) -> Timestamp {
        match self {
            Self::Real => Timestamp::now(),
            Self::Virtual(micros) => Timestamp::from_microsecond(micros.load(Ordering::Relaxed))
                .unwrap_or(Timestamp::MAX),
            #[cfg(test)]
            Self::Simulated(scheduler) => scheduler.now(),
        }
    }

    /// How long it is until `time`; zero if that has passed.
    pub fn until(&self, time: Timestamp) -> Duration {
        self.now()
            .duration_until(time)
            .try_into()
            .unwrap_or_default()
    }

    pub fn after(&self, delay: Duration) -> Timestamp {
        self.now().checked_add(delay).unwrap_or(Timestamp::MAX)
    }

    pub async fn sleep(&self, delay: Duration) {
        match self {
            Self::Real => tokio::time::sleep(delay).await,
            Self::Virtual(micros) => {
                let end = self.after(delay).as_microsecond();
                // Sleeps that start together overlap, as real ones do.
                tokio::task::yield_now().await;
                micros.fetch_max(end, Ordering::Relaxed);
            }
            #[cfg(test)]
            Self::Simulated(scheduler) => scheduler.sleep_until(self.after(delay)).await,
        }
    }

    /// Gives up on `work` after `limit`. Calls to a sandbox take real time, so on virtual time the
    /// limit is real too, and the clock moves on if it is reached.
    pub async fn timeout<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        match self {
            Self::Real => tokio::time::timeout(limit, work).await.ok(),
            Self::Virtual(micros) => {
                let end = self.after(limit).as_microsecond();
                let result = tokio::time::timeout(limit, work).await.ok();
                if result.is_none() {
                    micros.fetch_max(end, Ordering::Relaxed);
                }
                result
            }
            #[cfg(test)]
            Self::Simulated(_) => tokio::select! {
                biased;
                result = work => Some(result),
                () = self.sleep(limit) => None,
            },
        }
    }
}
