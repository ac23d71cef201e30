//! The calls to CloudWatch Logs.

use jiff::Timestamp;
use serde_json::{Value, json};

use super::Aws;
use super::client::generic::{Api, Protocol, items};
use crate::core::model::error::{CloudError, if_found};
use crate::engine::paging::{self, Page};
use crate::support::log::Line;

pub const LOGS: Api = Api {
    name: "logs",
    sdk_id: "CloudWatch Logs",
    protocol: Protocol::Json("Logs_20140328"),
};

/// What to read of a log group.
pub enum Selection<'a> {
    Stream(&'a str),
    /// The events that hold this text, which has no double quote.
    Holding(&'a str),
}

/// The lines that were logged since a time, oldest first.
pub async fn lines(
    aws: &Aws,
    group: &str,
    selection: Selection<'_>,
    since: Timestamp,
) -> Result<Vec<Line>, CloudError> {
    let mut input = json!({"logGroupName": group, "startTime": since.as_millisecond()});
    match selection {
        Selection::Stream(name) => input["logStreamNames"] = json!([name]),
        Selection::Holding(text) => input["filterPattern"] = format!("\"{text}\"").into(),
    }
    let reading = paging::all(async |token: Option<String>| {
        let mut input = input.clone();
        if let Some(token) = token {
            input["nextToken"] = token.into();
        }
        let reply = aws.call(&LOGS, "logs:FilterLogEvents", input).await?;
        let lines = items(&reply["events"]).iter().flat_map(lines_of);
        Ok(Page::new(lines, reply["nextToken"].as_str()))
    });
    let mut lines = reading.await?;
    lines.sort_by_key(|line| line.time);
    Ok(lines)
}

fn lines_of(event: &Value) -> Vec<Line> {
    let time = Timestamp::from_millisecond(event["timestamp"].as_i64().unwrap_or_default());
    let text = event["message"].as_str().unwrap_or_default();
    Line::all_in(text, time.unwrap_or_default())
}

/// Adds a line to a stream, which is made if it is not there.
pub async fn append(aws: &Aws, group: &str, stream: &str, line: &str) -> Result<(), CloudError> {
    let place = json!({"logGroupName": group, "logStreamName": stream});
    let mut input = place.clone();
    input["logEvents"] =
        json!([{"timestamp": aws.run.clock.now().as_millisecond(), "message": line}]);
    let put = || aws.call(&LOGS, "logs:PutLogEvents", input.clone());
    if if_found(put().await)?.is_none() {
        // Another invocation may have made it meanwhile.
        let made = aws.call(&LOGS, "logs:CreateLogStream", place).await;
        put().await.map_err(|error| made.err().unwrap_or(error))?;
    }
    Ok(())
}
