//! Delivers one event to the engine as its cloud would: again while it waits, and followed by the
//! tasks that it queues.

use std::collections::VecDeque;
use std::time::Duration;

use serde_json::Value;

use crate::aws::lambda::queue::REDELIVERY;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::error::EventError;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::engine::batch::process_with;
use crate::engine::sweep::MemoryQueue;
use crate::engine::{Provider, work};

/// The queue's `maxReceiveCount` in `template.yaml`.
const MAX_DELIVERIES: usize = 300;
/// The time that the functions on OCI and Cloud Run have for an event.
const TIMEOUT: Duration = Duration::from_secs(300);

/// One delivery of one message.
pub struct Delivery {
    /// Counted from 1.
    pub number: usize,
    pub seconds_since_first: i64,
    pub outcomes: Vec<Outcome>,
    pub is_last: bool,
}

/// `show` gets each message's last delivery, and each earlier one that differs from the one before it.
pub async fn deliver(
    provider: &impl Provider,
    event: Result<Value, EventError>,
    show: &mut dyn FnMut(Delivery),
) {
    let (queue, run) = (MemoryQueue::default(), provider.run());
    let (queue, run, most_deliveries) = match provider.outcome(None).cloud {
        Cloud::Aws => (Some(&queue), run.clone(), MAX_DELIVERIES),
        // OCI delivers an event once.
        Cloud::Oci => (None, run.waiting(), 1),
        Cloud::Gcp => (None, run.waiting(), MAX_DELIVERIES),
    };
    let mut messages = VecDeque::from([event]);
    while let Some(message) = messages.pop_front() {
        let (first_delivery, mut previous) = (run.clock.now(), Vec::new());
        for number in 1..=most_deliveries {
            let provider = provider.with(run.ending_by(run.clock.after(TIMEOUT)));
            let (mut outcomes, mut is_unfinished) = (Vec::new(), false);
            match work::read(&provider, message.clone()) {
                Ok(work) => {
                    let undone = process_with(&provider, queue, vec![work], &mut |outcome, _| {
                        outcomes.push(outcome)
                    })
                    .await;
                    is_unfinished = !undone.is_empty();
                }
                Err(outcome) => outcomes.push(*outcome),
            }
            // What has failed would only fail again, so it is not repeated.
            let waits = is_unfinished
                && outcomes
                    .iter()
                    .any(|outcome| outcome.status == Status::Waiting);
            let is_last = number == most_deliveries || !waits;
            let gist: Vec<_> = outcomes
                .iter()
                .map(|outcome| (outcome.status, outcome.reason, outcome.changes.clone()))
                .collect();
            if is_last || gist != previous {
                let seconds_since_first = run.clock.now().duration_since(first_delivery).as_secs();
                show(Delivery {
                    number,
                    seconds_since_first,
                    outcomes,
                    is_last,
                });
            }
            if is_last {
                break;
            }
            previous = gist;
            run.clock.sleep(REDELIVERY).await;
        }
        messages.extend(
            queue
                .into_iter()
                .flat_map(MemoryQueue::take_messages)
                .map(Ok),
        );
    }
}
