//! Spreads a sweep over many invocations through the function's own queue, so that no account is too big for one.
//!
//! The scheduled event lists, and sends a message for each page. A page sends a message for each resource that it had
//! no time for. Lambda ends a chain of about 16 invocations, so a page never sends the next page.

use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::Aws;
use super::event::Unit;
use super::sweep::Source;
use super::target::Target;
use crate::core::model::Kind;
use crate::core::outcome::{Outcome, Problem, Reason};
use crate::input::bad_event;

const KEY: &str = "mountlink_sweep";
/// How often listing may pass to a new invocation. A page and its resources add two more to the chain.
const MAX_HOPS: u8 = 10;
/// The time that is kept for handing work on.
const HAND_OVER: Duration = Duration::from_secs(10);

#[derive(Debug, Serialize, Deserialize)]
#[serde(tag = "step", rename_all = "snake_case")]
pub enum Task {
    List {
        source: Source,
        token: Option<String>,
        hop: u8,
    },
    Page {
        source: Source,
        token: Option<String>,
    },
    Resource {
        kind: Kind,
        id: String,
    },
}

impl Task {
    /// `None` for a message that is not a task.
    pub fn read(message: &Value) -> Option<Result<Self, Problem>> {
        Some(
            Self::deserialize(message.get(KEY)?)
                .map_err(|error| bad_event(format!("the field {KEY} is wrong: {error}"))),
        )
    }
}

pub struct FanOut<'a> {
    aws: Aws,
    /// For sending, which is neither paced nor stopped early.
    sender: &'a Aws,
    queue_url: &'a str,
}

impl<'a> FanOut<'a> {
    pub fn new(aws: &'a Aws, queue_url: &'a str) -> Self {
        Self {
            aws: aws.with(aws.run.paced().leaving(HAND_OVER)),
            sender: aws,
            queue_url,
        }
    }

    /// Starts a sweep. An error, here and in `perform`, means that the message has to be delivered again.
    pub async fn start(&self, report: &mut impl FnMut(&Outcome)) -> Result<(), Problem> {
        for source in self.aws.sources() {
            self.list(source, None, 0, report).await?;
        }
        Ok(())
    }

    pub async fn perform(
        &self,
        task: Task,
        report: &mut impl FnMut(&Outcome),
    ) -> Result<(), Problem> {
        match task {
            Task::List { source, token, hop } => self.list(source, token, hop, report).await,
            Task::Page { source, token } => {
                let (listing, _) = self.aws.listing(source, token).await?;
                let outcomes = self.aws.sweep_page(listing).await;
                outcomes.iter().for_each(report);
                let tasks = outcomes.iter().filter(|outcome| was_cut_short(outcome));
                self.send(tasks.filter_map(|outcome| {
                    Some(Task::Resource {
                        kind: outcome.kind?,
                        id: outcome.resource.clone()?,
                    })
                }))
                .await
            }
            Task::Resource { kind, id } => {
                let target = Target::of(kind, &id)
                    .ok_or_else(|| bad_event(format!("the field {KEY}.id holds no id")))?;
                let outcomes = self.aws.work(&Unit::new(target)).await;
                outcomes.iter().for_each(report);
                match outcomes.iter().any(was_cut_short) {
                    true => Err(Reason::Busy.because(format!("the sweep comes back to {id}"))),
                    false => Ok(()),
                }
            }
        }
    }

    async fn list(
        &self,
        source: Source,
        mut token: Option<String>,
        hop: u8,
        report: &mut impl FnMut(&Outcome),
    ) -> Result<(), Problem> {
        loop {
            match self.aws.listing(source, token.clone()).await {
                Ok((listing, next)) => {
                    if !listing.is_empty() {
                        self.send([Task::Page {
                            source,
                            token: token.clone(),
                        }])
                        .await?;
                    }
                    if next.is_none() || next == token {
                        return Ok(());
                    }
                    token = next;
                }
                Err(problem) if is_passing(problem.reason) && hop < MAX_HOPS => {
                    return self
                        .send([Task::List {
                            source,
                            token,
                            hop: hop + 1,
                        }])
                        .await;
                }
                // Delivering the message again would repeat the pages that were sent, so this waits for the next sweep.
                Err(problem) => {
                    let reason = if is_passing(problem.reason) {
                        Reason::CloudError
                    } else {
                        problem.reason
                    };
                    report(&self.aws.outcome().stopped(
                        reason.because(format!("the sweep could not finish a list: {problem}")),
                    ));
                    return Ok(());
                }
            }
        }
    }

    async fn send(&self, tasks: impl IntoIterator<Item = Task>) -> Result<(), Problem> {
        for task in tasks {
            let request = self
                .sender
                .sqs()
                .send_message()
                .queue_url(self.queue_url)
                .message_body(json!({KEY: task}).to_string());
            // A task that is sent twice does no harm, so this is retried like a read.
            let sent = self
                .sender
                .read("sqs:SendMessage", || request.clone().send())
                .await;
            sent.map_err(|problem| Reason::CloudError.because(problem.message))?;
        }
        Ok(())
    }
}

fn is_passing(reason: Reason) -> bool {
    matches!(reason, Reason::Busy | Reason::Throttled)
}

fn was_cut_short(outcome: &Outcome) -> bool {
    outcome.reason.is_some_and(is_passing)
}
