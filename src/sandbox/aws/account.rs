//! The few calls that the sandbox serves of STS, CloudTrail and SQS.

use serde_json::json;

use super::unknown;
use crate::sandbox::message::Answer;
use crate::sandbox::{Request, Sandbox};

pub const CALLS: [&str; 5] = [
    "sts:GetCallerIdentity",
    "cloudtrail:DescribeTrails",
    "cloudtrail:GetTrailStatus",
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
        // No queue is run: a test takes these requests from `/_sandbox/queue` and plays SQS's part.
        "sqs:SendMessage" | "sqs:ChangeMessageVisibility" => {
            sandbox.aws.queue.push(request.json.clone());
            json!({})
        }
        _ => return unknown(call),
    })
}
