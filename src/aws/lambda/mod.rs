//! The Lambda function. It takes SQS batches, in which each message succeeds or fails alone, and bare events.

mod metrics;
pub mod notify;
pub mod queue;

use std::collections::BTreeSet;
use std::time::Duration;

use aws_lambda_events::sqs::{SqsBatchResponse, SqsEvent};
use futures_util::future::join_all;
use jiff::Timestamp;
use lambda_runtime::{Diagnostic, LambdaEvent, service_fn};
use serde::Deserialize;
use serde_json::{Value, json};

use self::metrics::Metrics;
use self::notify::Topic;
use self::queue::{QueueUrls, Queues};
use super::Aws;
use super::client::https;
use crate::core::model::caller::{Caller, Identity};
use crate::core::model::cluster::Claim;
use crate::core::model::ids::ResourceRef;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::{Outcome, Running};
use crate::engine::batch::{RequestedBy, process_with};
use crate::engine::notify::{Findings, TO_NOTIFY};

use crate::engine::work::{self, FollowUp, Target, Task, Work};
use crate::engine::{Provider, Run};
use crate::support::clock::Clock;
use crate::support::input::{Fields, variable};
use crate::support::{Error, config, envelope, log};

/// The time that is kept for asking SQS to deliver messages again.
const REQUEUE: Duration = Duration::from_secs(3);

/// What the Runtime API's client reads at start-up, and panics without.
const RUNTIME_VARIABLES: [&str; 4] = [
    "AWS_LAMBDA_RUNTIME_API",
    "AWS_LAMBDA_FUNCTION_NAME",
    "AWS_LAMBDA_FUNCTION_MEMORY_SIZE",
    "AWS_LAMBDA_FUNCTION_VERSION",
];

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(config::load(None)?, Clock::Real);
    if let Some(name) = RUNTIME_VARIABLES
        .iter()
        .find(|name| variable(name).is_none())
    {
        return Err(format!("{name} is not set: this program runs on AWS Lambda; `mountlink replay` runs events locally").into());
    }
    let settings = aws_config::from_env().http_client(https::client());
    let mut aws = Aws::new(settings.load().await, run);
    aws.sweep_rule = variable("MOUNTLINK_SWEEP_RULE");
    aws.has_deployed_role = true;
    let (urls, topic) = (QueueUrls::from_environment(), Topic::from_environment()?);
    lambda_runtime::run(service_fn(|invocation| {
        invoke(&aws, &urls, topic.as_ref(), invocation)
    }))
    .await
}

async fn invoke(
    aws: &Aws,
    urls: &QueueUrls,
    topic: Option<&Topic>,
    LambdaEvent { payload, context }: LambdaEvent<Value>,
) -> Result<Value, Diagnostic> {
    let deadline = Timestamp::try_from(context.deadline()).unwrap_or(Timestamp::MAX);
    let mut aws = aws.with(aws.run.ending_by(deadline));
    aws.account = context
        .invoked_function_arn
        .split(':')
        .nth(4)
        .map(str::to_owned);
    let to_notify = topic.map_or(Duration::ZERO, |_| TO_NOTIFY);
    let worker = aws.with(aws.run.leaving(to_notify));
    let (queues, mut report) = (Queues { aws: &worker, urls }, Report::default());

    let source = payload
        .pointer("/Records/0")
        .and_then(|record| Fields(record).text("eventSource"));
    let reply = if source == Some("aws:sqs") {
        answer_batch(&queues, &payload, &mut report).await
    } else if work_through(&queues, &[&payload.to_string()], &mut report)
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
    if let Some(line) = report
        .metrics
        .line(&context.env_config.function_name, aws.run.clock.now())
    {
        log::line(&line);
    }
    if let Some(topic) = topic {
        Box::pin(topic.tell(&aws, report.findings)).await;
    }
    reply
}

/// What an invocation has to say once its work is done.
#[derive(Default)]
struct Report {
    metrics: Metrics,
    findings: Findings,
}

impl Report {
    fn add(&mut self, outcome: &Outcome, requested_by: RequestedBy) {
        log::line(outcome);
        match requested_by {
            RequestedBy::Name if outcome.is_incidental => {}
            RequestedBy::Name => self.metrics.event(outcome),
            RequestedBy::Sweep => self.metrics.swept(outcome),
        }
        self.findings.add(outcome, requested_by);
    }
}

async fn answer_batch(
    queues: &Queues<'_>,
    payload: &Value,
    report: &mut Report,
) -> Result<Value, Diagnostic> {
    let messages = SqsEvent::deserialize(payload)
        .map_err(|error| failure("BadBatch", &error.to_string()))?
        .records;
    let bodies: Vec<&str> = messages
        .iter()
        .map(|message| message.body.as_deref().unwrap_or_default())
        .collect();
    let earlier = Queues {
        aws: &queues.aws.with(queues.aws.run.leaving(REQUEUE)),
        urls: queues.urls,
    };
    let unfinished = work_through(&earlier, &bodies, report).await;

    let mut reply = SqsBatchResponse::default();
    for index in &unfinished {
        reply.add_failure(messages[*index].message_id.clone().unwrap_or_default());
    }
    let hastened = join_all(
        unfinished
            .iter()
            .map(|index| queues.shorten_visibility(&messages[*index])),
    )
    .await;
    for error in hastened.into_iter().filter_map(Result::err) {
        log::notice(&format!(
            "a message comes back only after the queue's visibility timeout: {error}"
        ));
    }
    serde_json::to_value(reply).map_err(|error| failure("BadReply", &error.to_string()))
}

/// Works through the events of several messages, and returns the positions of the messages to deliver again.
async fn work_through(
    queues: &Queues<'_>,
    bodies: &[&str],
    report: &mut Report,
) -> BTreeSet<usize> {
    let (mut batch, mut message_of, mut unfinished) = (Vec::new(), Vec::new(), BTreeSet::new());
    for (index, body) in bodies.iter().enumerate() {
        envelope::open_body(
            body.as_bytes(),
            &mut |event| match work::read(queues.aws, event) {
                Ok(work) => {
                    batch.push(work);
                    message_of.push(index);
                }
                Err(outcome) => {
                    report.add(&outcome, RequestedBy::Name);
                    unfinished.extend(outcome.is_unfinished().then_some(index));
                }
            },
        );
    }
    let mut follow_ups = Vec::new();
    let mut take = |outcome: Outcome, requested_by| {
        report.add(&outcome, requested_by);
        follow_ups.extend(follow_up(&batch, &outcome));
    };
    let undone = process_with(queues.aws, Some(queues), batch.clone(), &mut take).await;

    for (position, work) in batch.iter().enumerate() {
        if work.target == Target::Sweep(Task::Everything) && !undone.contains(&position) {
            report
                .metrics
                .sweep_started(Running::with(&queues.aws.run.config));
        }
    }
    for follow_up in follow_ups {
        send_once(queues, &follow_up).await;
    }
    unfinished.extend(undone.into_iter().map(|position| message_of[position]));
    unfinished
}

/// For storage that a node created and that is not ready yet, the message that keeps its cluster.
/// Nothing can be recorded on it now, and an autoscaler may take the node away meanwhile.
fn follow_up(batch: &[Work], outcome: &Outcome) -> Option<FollowUp> {
    let made_by_node = |work: &Work| -> Option<ResourceRef> {
        let Target::Resource(resource) = &work.target else {
            return None;
        };
        let is_node = |caller: &Caller| {
            matches!(caller.identity, Identity::Node(_)) && caller.access_point.is_none()
        };
        (outcome.resource.as_ref() == Some(&resource.id) && work.origin.callers.iter().any(is_node))
            .then(|| resource.clone())
    };
    let creators = outcome.owners.iter().filter(|owner| owner.is_caller);
    let known = creators.map(|owner| Caller {
        identity: Identity::Known(Claim::new(owner.name(), &owner.evidence)),
        access_point: None,
    });
    let callers: Vec<Caller> = known.collect();
    if outcome.status != Status::Waiting || callers.is_empty() {
        return None;
    }
    Some(FollowUp {
        resource: batch.iter().find_map(made_by_node)?,
        event_id: outcome.event_id.clone(),
        callers,
    })
}

/// The event itself comes back every 25 seconds, and each process sends its follow-up only once.
async fn send_once(queues: &Queues<'_>, follow_up: &FollowUp) {
    let message = follow_up.to_message();
    let sending = async { queues.send_event(&message).await.map(|()| Vec::new()) };
    if let Err(error) = queues
        .aws
        .remembered(&message.to_string(), Duration::MAX, sending)
        .await
    {
        log::notice(&format!(
            "the creator of {} is lost if its node goes: {error}",
            follow_up.resource.id
        ));
    }
}

fn failure(kind: &str, message: &str) -> Diagnostic {
    Diagnostic {
        error_type: kind.to_owned(),
        error_message: message.to_owned(),
    }
}
