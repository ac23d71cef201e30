//! The Lambda function. It takes SQS batches, in which each message succeeds or fails alone, and bare events.

use std::collections::BTreeSet;
use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures_util::future::join_all;
use jiff::Timestamp;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Aws;
use super::event::{self, Event};
use super::fan_out::{FanOut, Task};
use super::metrics::Metrics;
use crate::clock::Clock;
use crate::config::Config;
use crate::core::outcome::{Outcome, Problem};
use crate::input::{Fields, bad_event, variable};
use crate::run::Run;
use crate::{Error, envelope, log};

/// How soon an unfinished message is delivered again. With the queue's 300 receives, it is tried for two hours.
pub const REDELIVERY: Duration = Duration::from_secs(25);
/// The time that is kept for asking SQS to do that.
const REQUEUE: Duration = Duration::from_secs(3);

/// What the Runtime API's client reads at start-up, and panics without.
const RUNTIME_VARIABLES: [&str; 4] = [
    "AWS_LAMBDA_RUNTIME_API",
    "AWS_LAMBDA_FUNCTION_NAME",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
    "AWS_LAMBDA_FUNCTION_VERSION",
];

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(Config::load(None)?, Clock::Real);
    if let Some(name) = RUNTIME_VARIABLES
        .iter()
        .find(|name| variable(name).is_none())
    {
        return Err(format!(
            "{name} is not set: this program runs on AWS Lambda; `mountlink replay` runs events locally"
        )
        .into());
    }
    let function = Function {
        aws: Aws::new(aws_config::load_from_env().await, run),
        queue_url: variable("MOUNTLINK_QUEUE_URL"),
    };
    lambda_runtime::run(service_fn(|invocation| function.invoke(invocation))).await
}

struct Function {
    aws: Aws,
    queue_url: Option<String>,
}

impl Function {
    async fn invoke(
        &self,
        LambdaEvent { payload, context }: LambdaEvent<Value>,
    ) -> Result<Value, Diagnostic> {
        let deadline = Timestamp::try_from(context.deadline()).unwrap_or(Timestamp::MAX);
        let mut aws = self.aws.with(self.aws.run.ending_by(deadline));
        aws.account = context
            .invoked_function_arn
            .split(':')
            .nth(4)
            .map(str::to_owned);
        let mut metrics = Metrics::default();

        let is_batch = payload
            .pointer("/Records/0")
            .is_some_and(|record| Fields(record).text("eventSource") == Some("aws:sqs"));
        let reply = if is_batch {
            self.batch(&aws, &payload, &mut metrics).await
        } else if self
            .work(&aws, vec![envelope::open(payload)], &mut metrics)
            .await
            .is_empty()
        {
            Ok(json!({"finished": true}))
        } else {
            // Only an error makes Lambda deliver a bare event again.
            Err(failure(
                "Unfinished",
                "the event is waiting or has failed: its outcome is in the log",
            ))
        };
        if let Some(line) = metrics.line(&context.env_config.function_name, aws.run.clock.now()) {
            log::line(&line);
        }
        reply
    }

    async fn batch(
        &self,
        aws: &Aws,
        payload: &Value,
        metrics: &mut Metrics,
    ) -> Result<Value, Diagnostic> {
        let messages = SqsEvent::deserialize(payload)
            .map_err(|error| failure("BadBatch", &error.to_string()))?
            .records;
        let bodies = messages.iter().map(|message| match &message.body {
            Some(body) => envelope::open_bytes(body.as_bytes()),
            None => vec![Err(bad_event("the field body is missing"))],
        });
        let unfinished = self
            .work(
                &aws.with(aws.run.leaving(REQUEUE)),
                bodies.collect(),
                metrics,
            )
            .await;

        let mut reply = SqsBatchResponse::default();
        let mut requeuing = Vec::new();
        for message in unfinished.into_iter().map(|index| &messages[index]) {
            reply.add_failure(message.message_id.clone().unwrap_or_default());
            if let (Some(url), Some(handle)) = (&self.queue_url, &message.receipt_handle) {
                let request = aws
                    .sqs()
                    .change_message_visibility()
                    .queue_url(url)
                    .receipt_handle(handle);
                requeuing.push(
                    aws.write(
                        "sqs:ChangeMessageVisibility",
                        request
                            .visibility_timeout(REDELIVERY.as_secs() as i32)
                            .send(),
                    ),
                );
            }
        }
        for problem in join_all(requeuing)
            .await
            .into_iter()
            .filter_map(Result::err)
        {
            log::line(
                &json!({"notice": format!("a message comes back only after the queue's visibility timeout: {problem}")}),
            );
        }
        serde_json::to_value(reply).map_err(|error| failure("BadReply", &error.to_string()))
    }

    /// Works through the events of several messages, and returns the positions of the messages to deliver again.
    async fn work(
        &self,
        aws: &Aws,
        messages: Vec<Vec<Result<Value, Problem>>>,
        metrics: &mut Metrics,
    ) -> BTreeSet<usize> {
        let (mut units, mut sweeps, mut unfinished) = (Vec::new(), Vec::new(), BTreeSet::new());
        let mut conclude = |sources: &[usize], outcome: &Outcome| {
            log::line(outcome);
            metrics.event(outcome);
            unfinished.extend(sources.iter().filter(|_| outcome.is_unfinished()));
        };
        for (index, event) in messages
            .into_iter()
            .enumerate()
            .flat_map(|(index, events)| events.into_iter().map(move |event| (index, event)))
        {
            match event.as_ref().ok().and_then(Task::read) {
                Some(Ok(task)) => sweeps.push((index, Some(task))),
                Some(Err(problem)) => conclude(&[index], &aws.outcome().stopped(problem)),
                None => match event::read(aws, event) {
                    Event::Work(unit) => units.push((index, unit)),
                    Event::Sweep => sweeps.push((index, None)),
                    Event::Over(outcome) => conclude(&[index], &outcome),
                },
            }
        }
        // Events come first: somebody is waiting for them.
        for handled in aws.handle(units).await {
            handled
                .outcomes
                .iter()
                .for_each(|outcome| conclude(&handled.sources, outcome));
        }
        for (index, task) in sweeps {
            if let Err(problem) = self.sweep(aws, task, metrics).await {
                let outcome = aws.outcome().stopped(problem);
                log::line(&outcome);
                metrics.swept(&outcome);
                unfinished.insert(index);
            }
        }
        unfinished
    }

    /// Starts a sweep, or does one task of it.
    async fn sweep(
        &self,
        aws: &Aws,
        task: Option<Task>,
        metrics: &mut Metrics,
    ) -> Result<(), Problem> {
        let url = self
            .queue_url
            .as_deref()
            .ok_or_else(|| bad_event("a sweep needs the variable MOUNTLINK_QUEUE_URL"))?;
        let mut report = |outcome: &Outcome| {
            log::line(outcome);
            metrics.swept(outcome);
        };
        match task {
            Some(task) => FanOut::new(aws, url).perform(task, &mut report).await,
            None => FanOut::new(aws, url)
                .start(&mut report)
                .await
                .inspect(|()| metrics.sweep_started()),
        }
    }
}

fn failure(kind: &str, message: &str) -> Diagnostic {
    Diagnostic {
        error_type: kind.to_owned(),
        error_message: message.to_owned(),
    }
}
