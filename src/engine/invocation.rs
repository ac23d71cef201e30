//! One call of a function that is called over HTTP and has no queue: its events or its sweep, and its log.

use super::Provider;
use super::batch::process;
use super::work::{self, Target, Task};
use crate::core::model::error::EventError;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::{Outcome, Tally};
use crate::support::{envelope, log};

/// How many outcomes an answer holds. The log has them all.
const MAX_ANSWERED: usize = 1000;
/// How many malformed events of one body get a line each, since each line is a notification.
const MAX_MALFORMED: usize = 100;

#[derive(Default)]
pub struct Answer {
    /// The most severe status, apart from that of what a sweep had no time for.
    pub status: Option<Status>,
    /// Whether a sweep ran out of time.
    pub is_unfinished_sweep: bool,
    pub outcomes: Vec<Outcome>,
}

impl Answer {
    fn add(&mut self, outcome: Outcome) {
        self.status = self.status.max(Some(outcome.status));
        self.keep(outcome);
    }

    fn keep(&mut self, outcome: Outcome) {
        if self.outcomes.len() < MAX_ANSWERED {
            self.outcomes.push(outcome);
        }
    }

    fn log_and_add(&mut self, outcome: Outcome) {
        log::flagged(&outcome);
        self.add(outcome);
    }

    /// The answer to a call that cannot be acted on at all.
    pub fn refusing(provider: &impl Provider, error: EventError) -> Self {
        let mut answer = Self::default();
        answer.log_and_add(provider.outcome(None).stopped(error));
        answer
    }
}

/// Works on the events in a body. What is not ready is tried until the deadline.
pub async fn handle_events(provider: &impl Provider, body: &[u8]) -> Answer {
    let (mut answer, mut batch, mut malformed) = (Answer::default(), Vec::new(), 0);
    envelope::open_body(body, &mut |event| match work::read(provider, event) {
        Ok(work) => batch.push(work),
        Err(outcome) if outcome.reason == Some(Reason::BadEvent) => {
            malformed += 1;
            if malformed <= MAX_MALFORMED {
                answer.log_and_add(*outcome);
            }
        }
        Err(outcome) => answer.log_and_add(*outcome),
    });
    if malformed > MAX_MALFORMED {
        let rest = EventError::Malformed(format!(
            "{} more events in this body are malformed",
            malformed - MAX_MALFORMED
        ));
        answer.log_and_add(provider.outcome(None).stopped(rest));
    }
    let waiting = provider.with(provider.run().waiting());
    process(&waiting, batch, &mut |outcome, _| {
        answer.log_and_add(outcome)
    })
    .await;
    answer
}

pub async fn sweep(provider: &impl Provider) -> Answer {
    let (mut answer, mut tally) = (Answer::default(), Tally::default());
    let mut report = |outcome: Outcome, _| {
        log::line(&outcome);
        tally.add(&outcome);
        if outcome.cut_short && outcome.status == Status::Waiting {
            answer.is_unfinished_sweep = true;
            answer.keep(outcome);
        } else {
            answer.add(outcome);
        }
    };
    process(
        provider,
        vec![Target::Sweep(Task::Everything).into()],
        &mut report,
    )
    .await;
    log::digest(&tally);
    answer
}
