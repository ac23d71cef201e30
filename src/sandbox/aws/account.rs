//! The few calls that the sandbox serves of STS, CloudTrail, SQS, SNS and CloudWatch Logs.

use serde_json::json;

use super::unknown;
use crate::sandbox::message::{Answer, refuse};
use crate::sandbox::{Request, Sandbox};

pub const CALLS: [&str; 10] = [
    "sts:GetCallerIdentity",
    "cloudtrail:DescribeTrails",
    "cloudtrail:GetEventSelectors",
    "cloudtrail:GetTrailStatus",
    "logs:CreateLogStream",
    "logs:FilterLogEvents",
    "logs:PutLogEvents",
    "sns:Publish",
    "sqs:SendMessage",
    "sqs:ChangeMessageVisibility",
];

pub fn serve(sandbox: &mut Sandbox, request: &Request, call: &str) -> Answer {
    let account = &sandbox.world.aws;
    Ok(match call {
        "sts:GetCallerIdentity" => {
            json!({"GetCallerIdentityResult": {"Account": account.account, "Arn": format!("arn:aws:iam::{}:user/sandbox", account.account), "UserId": "SANDBOX"}})
        }
        "cloudtrail:DescribeTrails" => {
            json!({"trailList": [{"Name": "main", "TrailARN": account.arn("cloudtrail", "trail/main")}]})
        }
        "cloudtrail:GetTrailStatus" => json!({"IsLogging": account.trail}),
        "cloudtrail:GetEventSelectors" => {
            json!({"EventSelectors": [{"ReadWriteType": "All", "IncludeManagementEvents": true}]})
        }
        "sns:Publish" => {
            let [topic, subject, message] =
                ["TopicArn", "Subject", "Message"].map(|name| request.get(name));
            sandbox
                .aws
                .published
                .push(json!({"TopicArn": topic, "Subject": subject, "Message": message}));
            json!({"PublishResult": {"MessageId": sandbox.aws.published.len()}})
        }
        // There is one stream, whatever a request calls it.
        "logs:CreateLogStream" => {
            sandbox.aws.log_stream.get_or_insert_default();
            json!({})
        }
        "logs:FilterLogEvents" | "logs:PutLogEvents" => {
            let Some(events) = &mut sandbox.aws.log_stream else {
                return refuse(
                    400,
                    "ResourceNotFoundException",
                    "there is no such log stream",
                );
            };
            events.extend(
                request.json["logEvents"]
                    .as_array()
                    .into_iter()
                    .flatten()
                    .cloned(),
            );
            json!({"events": events})
        }
        // No queue is run: a test takes these requests from `/_sandbox/queue` and plays SQS's part.
        "sqs:SendMessage" | "sqs:ChangeMessageVisibility" => {
            sandbox.aws.queue.push(request.json.clone());
            json!({})
        }
        _ => return unknown(call),
    })
}
