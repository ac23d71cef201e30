//! Publishes findings to the deployment's SNS topic, and notes that in a stream of the function's log group.

use std::time::Duration;

use jiff::Timestamp;
use serde_json::json;

use crate::aws::Aws;
use crate::aws::client::generic::{Api, Protocol};
use crate::aws::logs::{self, Selection};
use crate::core::model::error::{CloudError, if_found};
use crate::engine::Provider;
use crate::engine::notify::message::Message;
use crate::engine::notify::{Findings, Note, Notebook, State, TO_NOTIFY};
use crate::support::input::variable;
use crate::support::log::{self, Line};

pub const SNS: Api = Api {
    name: "sns",
    sdk_id: "SNS",
    protocol: Protocol::Query("2010-03-31"),
};
pub const TOPIC_VARIABLE: &str = "MOUNTLINK_TOPIC_ARN";
const STREAM: &str = "notifications";
/// How long a note is given to show in other invocations' reads.
const LOG_LAG: Duration = Duration::from_secs(2);

pub struct Topic {
    arn: String,
    render: fn(&Message) -> String,
    notebook: Notebook,
}

impl Topic {
    pub fn from_environment() -> Result<Option<Self>, String> {
        let format =
            variable("MOUNTLINK_FINDINGS_FORMAT").map(|text| text.trim().to_ascii_lowercase());
        let render = match format.as_deref() {
            None | Some("text") => Message::text,
            Some("chat") => Message::chat,
            Some(other) => {
                return Err(format!(
                    "MOUNTLINK_FINDINGS_FORMAT is {other:?}, and neither text nor chat"
                ));
            }
        };
        let topic = |arn: String| Self {
            arn: arn.trim().to_owned(),
            render,
            notebook: Notebook::default(),
        };
        Ok(variable(TOPIC_VARIABLE).map(topic))
    }

    /// Sends one message for all that is new. No failure here bears on the work, which is done.
    ///
    /// Lambda splits a burst of events between two invocations, which then find the same at the same moment. So each
    /// first claims what it is about to tell, and the earlier claim wins.
    pub async fn tell(&self, aws: &Aws, findings: Findings) {
        let notebook = &self.notebook;
        let (mut sifted, now) = (notebook.sift(aws, findings).await, aws.run.clock.now());
        let claims = notebook.note(&sifted.new, State::Claimed, now);
        let is_noted = write(aws, [sifted.ended, claims].concat()).await;
        if is_noted && !sifted.new.is_empty() && aws.run.within(TO_NOTIFY).pause(LOG_LAG).await {
            notebook.give_way(aws, &mut sifted.new, now).await;
        }
        let Some(message) = Message::of(&sifted.new) else {
            return;
        };
        let input = json!({"TopicArn": self.arn, "Subject": message.title, "Message": (self.render)(&message)});
        let sender = aws.with(aws.run.within(TO_NOTIFY)).in_region_of(&self.arn);
        let state = match sender.call_once(&SNS, "sns:Publish", input).await {
            Ok(()) => State::Told,
            Err(error) => {
                log::notice(&format!(
                    "findings were not published, and the next sweep tries again: {error}"
                ));
                State::Ended
            }
        };
        write(aws, notebook.note(&sifted.new, state, aws.run.clock.now())).await;
    }
}

async fn write(aws: &Aws, notes: Vec<Note>) -> bool {
    let writer = aws.with(aws.run.within(TO_NOTIFY));
    for note in notes {
        if let Err(error) = logs::append(&writer, &log_group(), STREAM, &log::json(&note)).await {
            log::notice(&format!(
                "what has been told could not be noted in the log: {error}"
            ));
            return false;
        }
    }
    true
}

fn log_group() -> String {
    let by_default = || {
        format!(
            "/aws/lambda/{}",
            variable("AWS_LAMBDA_FUNCTION_NAME").unwrap_or_default()
        )
    };
    variable("AWS_LAMBDA_LOG_GROUP_NAME").unwrap_or_else(by_default)
}

pub async fn recall(aws: &Aws, since: Timestamp) -> Result<Vec<Line>, CloudError> {
    let reading = logs::lines(aws, &log_group(), Selection::Stream(STREAM), since).await;
    Ok(if_found(reading)?.unwrap_or_default())
}
