//! The calls to the function's SQS queues. Sweeps and changes to networks have their own, so that no event waits behind one.

use std::time::Duration;

use aws_lambda_events::sqs::SqsMessage;
use serde_json::Value;

use crate::aws::Aws;
use crate::aws::client::sdk_client;
use crate::core::model::error::{CloudError, Fault};
use crate::engine::sweep::Queue;
use crate::engine::work::Task;
use crate::support::input::variable;

/// How soon an unfinished message is delivered again. With the queues' 300 receives, it is tried for two hours.
pub const REDELIVERY: Duration = Duration::from_secs(25);

pub const QUEUE_VARIABLE: &str = "MOUNTLINK_QUEUE_URL";

sdk_client!(client, aws_sdk_sqs);

pub struct QueueUrls {
    events: Option<String>,
    sweeps: Option<String>,
}

impl QueueUrls {
    /// A deployment that has one queue uses it for both.
    pub fn from_environment() -> Self {
        let events = variable(QUEUE_VARIABLE);
        let sweeps = variable("MOUNTLINK_SWEEP_QUEUE_URL").map(|url| match &events {
            // Lambda has room for only 4 KB of variables, so the queue's name will do.
            Some(events) if !url.contains('/') => beside(events, &url),
            _ => url,
        });
        Self {
            sweeps: sweeps.or(events.clone()),
            events,
        }
    }

    /// The queue that a message came from.
    fn of(&self, message: &SqsMessage) -> Option<String> {
        let Some(name) = message
            .event_source_arn
            .as_deref()
            .and_then(|arn| arn.rsplit(':').next())
        else {
            return self.events.clone();
        };
        let sweeps = self
            .sweeps
            .clone()
            .filter(|url| url.rsplit('/').next() == Some(name));
        sweeps.or_else(|| Some(beside(self.events.as_ref()?, name)))
    }
}

/// The URL of another queue in the same account and region.
pub fn beside(url: &str, name: &str) -> String {
    let account = url.rsplit_once('/').map_or(url, |(start, _)| start);
    format!("{account}/{name}")
}

pub struct Queues<'a> {
    pub aws: &'a Aws,
    pub urls: &'a QueueUrls,
}

impl Queues<'_> {
    pub async fn send_event(&self, message: &Value) -> Result<(), CloudError> {
        self.send_to(self.urls.events.as_deref(), message).await
    }

    async fn send_to(&self, url: Option<&str>, message: &Value) -> Result<(), CloudError> {
        let url = url.ok_or_else(|| {
            Fault::Rejected.saying("a sweep needs the variable MOUNTLINK_QUEUE_URL")
        })?;
        let request = client(self.aws)
            .send_message()
            .queue_url(url)
            .message_body(message.to_string());
        // A message that is sent twice does no harm, so this is retried like a read.
        self.aws
            .read("sqs:SendMessage", || request.clone().send())
            .await
            .map(drop)
    }

    /// Asks for a message to be delivered again sooner than the queue's visibility timeout says.
    pub async fn shorten_visibility(&self, message: &SqsMessage) -> Result<(), CloudError> {
        let (Some(url), Some(handle)) = (self.urls.of(message), &message.receipt_handle) else {
            return Ok(());
        };
        let request = client(self.aws)
            .change_message_visibility()
            .queue_url(url)
            .receipt_handle(handle)
            .visibility_timeout(REDELIVERY.as_secs() as i32);
        self.aws
            .write("sqs:ChangeMessageVisibility", request.send())
            .await
            .map(drop)
    }
}

impl Queue for Queues<'_> {
    async fn send(&self, task: Task) -> Result<(), CloudError> {
        self.send_to(self.urls.sweeps.as_deref(), &task.to_message())
            .await
    }
}
