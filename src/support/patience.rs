//! When a command gives up on calls that get no answer.
//!
//! A function has a deadline, and is invoked again. A command has neither, since a sweep may rightly take an hour, so
//! it limits the time that it waits *in vain*. That time is counted for each call by its name, for its service, for the
//! endpoint and for the whole command, and an answer clears the counts that it belongs to. Each further call gets only a
//! share of what is left. So one call that hangs leaves the others their chance, and no number of calls adds up to more.

use std::collections::BTreeMap;
use std::sync::{Arc, LazyLock, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use jiff::Timestamp;

const WITH_ENDPOINT: Duration = Duration::from_secs(24);
/// It is longer, so that one region that is down does not keep the next from being tried.
const WITH_ALL_ENDPOINTS: Duration = Duration::from_secs(28);
/// It has room for a second try after a timeout, or for all tries of a call that fails at once.
const FOR_RETRIES: Duration = Duration::from_secs(13);
/// The part of the time left that one call gets.
const SHARE: f64 = 0.42;
const SHORTEST_TIMEOUT: Duration = Duration::from_secs(1);

/// The patience with one endpoint: a cloud's region, or an API server.
#[derive(Clone, Default)]
pub struct Patience {
    endpoint: usize,
    ledger: Arc<Mutex<Ledger>>,
}

#[derive(Default)]
struct Ledger {
    endpoints: usize,
    outages: BTreeMap<Scope, Outage>,
}

#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Scope {
    Command,
    Endpoint(usize),
    /// Those of an endpoint that have this name, or this service before a colon.
    Calls(usize, String),
}

/// What has happened in a scope since its last answer.
#[derive(Default)]
struct Outage {
    waited: Duration,
    /// Calls that wait at the same time count once.
    counted_until: Option<Timestamp>,
    first_error: String,
}

impl Outage {
    fn add(&mut self, start: Timestamp, end: Timestamp) {
        let start = self.counted_until.map_or(start, |until| until.max(start));
        self.waited += Duration::try_from(start.duration_until(end)).unwrap_or_default();
        self.counted_until = Some(start.max(end));
    }
}

#[derive(Debug, thiserror::Error)]
#[error("mountlink gave up after {} s without an answer ({first_error})", waited.as_secs())]
pub struct Exhausted {
    waited: Duration,
    first_error: String,
}

static COMMAND: LazyLock<Patience> = LazyLock::new(Patience::default);

impl Patience {
    /// For a further endpoint of the command that this process runs.
    pub fn of_this_command() -> Self {
        COMMAND.for_another_endpoint()
    }

    pub fn for_another_endpoint(&self) -> Self {
        let mut ledger = self.ledger();
        ledger.endpoints += 1;
        Self {
            endpoint: ledger.endpoints,
            ledger: self.ledger.clone(),
        }
    }

    fn ledger(&self) -> MutexGuard<'_, Ledger> {
        self.ledger.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn scopes(&self, call: &str) -> [Scope; 4] {
        let service = call.split_once(':').map_or(call, |(service, _)| service);
        [
            Scope::Calls(self.endpoint, call.to_owned()),
            Scope::Calls(self.endpoint, service.to_owned()),
            Scope::Endpoint(self.endpoint),
            Scope::Command,
        ]
    }

    /// How long a call may take now, which is at most its `usual` time.
    pub fn timeout(&self, call: &str, usual: Duration) -> Result<Duration, Exhausted> {
        let (ledger, mut timeout) = (self.ledger(), usual);
        for scope in self.scopes(call) {
            let Some(outage) = ledger.outages.get(&scope) else {
                continue;
            };
            let whole = match scope {
                Scope::Command => WITH_ALL_ENDPOINTS,
                Scope::Endpoint(_) | Scope::Calls(..) => WITH_ENDPOINT,
            };
            let share = whole.saturating_sub(outage.waited).mul_f64(SHARE);
            if share < SHORTEST_TIMEOUT {
                return Err(Exhausted {
                    waited: outage.waited,
                    first_error: outage.first_error.clone(),
                });
            }
            timeout = timeout.min(share);
        }
        Ok(timeout)
    }

    /// A refusal is an answer too.
    pub fn note_answer(&self, call: &str) {
        let mut ledger = self.ledger();
        for scope in self.scopes(call) {
            ledger.outages.remove(&scope);
        }
    }

    pub fn note_no_answer(&self, call: &str, start: Timestamp, end: Timestamp, error: &str) {
        let mut ledger = self.ledger();
        for scope in self.scopes(call) {
            let outage = ledger.outages.entry(scope).or_insert_with(|| Outage {
                first_error: error.to_owned(),
                ..Outage::default()
            });
            outage.add(start, end);
        }
    }

    /// Whether a call that failed may be tried again after a pause. If so, the pause is counted.
    pub fn admit_retry(&self, call: &str, now: Timestamp, pause: Duration) -> bool {
        let (mut ledger, scopes) = (self.ledger(), self.scopes(call));
        let mut outages = scopes.iter().filter_map(|scope| ledger.outages.get(scope));
        if outages.any(|outage| outage.waited + pause > FOR_RETRIES) {
            return false;
        }
        for scope in &scopes {
            if let Some(outage) = ledger.outages.get_mut(scope) {
                outage.add(now, now.checked_add(pause).unwrap_or(now));
            }
        }
        true
    }
}
