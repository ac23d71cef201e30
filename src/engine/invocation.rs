//! One call of a function that is called over HTTP and has no queue: its events or its sweep, and its log.

use serde::Serialize;

use super::Provider;
use super::batch::{RequestedBy, process};
use super::notify::message::Message;
use super::notify::{Findings, Note, Notebook, State, TO_NOTIFY};
use super::sweep::SWEEP_MARK;
use super::work::{self, Target, Task};
use crate::core::model::error::EventError;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::{Outcome, Running, Tally};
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

    /// The answer to a call that cannot be acted on at all.
    pub fn refusing(provider: &impl Provider, error: EventError) -> Self {
        let (mut answer, outcome) = (Self::default(), provider.outcome(None).stopped(error));
        log_with(&outcome, std::slice::from_ref(&outcome), None);
        answer.add(outcome);
        answer
    }
}

/// Logs an entry. If there are findings to tell it gets `"notify":true`, which the OCI and Google log filters look for.
fn log_with(entry: &impl Serialize, findings: &[Outcome], note: Option<Note>) {
    #[derive(Serialize)]
    struct Flagged<T> {
        #[serde(flatten)]
        entry: T,
        notify: bool,
        #[serde(flatten)]
        note: Option<Note>,
        text: String,
    }
    match Message::of(findings) {
        Some(message) => log::line(&Flagged {
            entry,
            notify: true,
            note,
            text: message.text(),
        }),
        None => log::line(entry),
    }
}

/// Works on the events in a body. What is not ready is tried until the deadline.
pub async fn handle_events(provider: &impl Provider, notebook: &Notebook, body: &[u8]) -> Answer {
    let (mut answer, mut findings) = (Answer::default(), Findings::default());
    let mut report = |outcome: Outcome, requested_by| {
        // A finding's line waits until it is known whether people have heard of it.
        if !findings.add(&outcome, requested_by) {
            log::line(&outcome);
        }
        answer.add(outcome);
    };
    let (mut batch, mut malformed) = (Vec::new(), 0);
    envelope::open_body(body, &mut |event| match work::read(provider, event) {
        Ok(work) => batch.push(work),
        Err(outcome) => {
            let is_malformed = outcome.reason == Some(Reason::BadEvent);
            malformed += usize::from(is_malformed);
            if !is_malformed || malformed <= MAX_MALFORMED {
                report(*outcome, RequestedBy::Name);
            }
        }
    });
    if malformed > MAX_MALFORMED {
        let rest = EventError::Malformed(format!(
            "{} more events in this body are malformed",
            malformed - MAX_MALFORMED
        ));
        report(provider.outcome(None).stopped(rest), RequestedBy::Name);
    }
    let waiting = provider.with(provider.run().waiting().leaving(TO_NOTIFY));
    process(&waiting, batch, &mut report).await;

    let (sifted, now) = (
        notebook.sift(provider, findings).await,
        provider.run().clock.now(),
    );
    sifted.ended.iter().for_each(log::line);
    sifted.known.iter().for_each(log::line);
    for finding in sifted.new.chunks(1) {
        log_with(
            &finding[0],
            finding,
            notebook.note(finding, State::Told, now).pop(),
        );
    }
    answer
}

/// Its outcomes are not flagged, so that people get one message for them all.
pub async fn sweep(provider: &impl Provider, notebook: &Notebook) -> Answer {
    let (mut answer, mut tally, mut findings) =
        (Answer::default(), Tally::default(), Findings::default());
    let config = &provider.run().config;
    let mut report = |outcome: Outcome, requested_by| {
        log::line(&outcome);
        tally.add(&outcome);
        findings.add(&outcome, requested_by);
        if outcome.cut_short && outcome.status == Status::Waiting {
            answer.is_unfinished_sweep = true;
            answer.keep(outcome);
        } else {
            answer.add(outcome);
        }
    };
    let sweeper = provider.with(provider.run().leaving(TO_NOTIFY));
    process(
        &sweeper,
        vec![Target::Sweep(Task::Everything).into()],
        &mut report,
    )
    .await;

    let (sifted, now) = (
        notebook.sift(provider, findings).await,
        provider.run().clock.now(),
    );
    let told = notebook.note(&sifted.new, State::Told, now);
    sifted.ended.iter().chain(&told).for_each(log::line);
    log_with(
        &serde_json::json!({"sweep": tally, SWEEP_MARK: Running::with(config)}),
        &sifted.new,
        None,
    );
    answer
}
