//! The calls that read a deployment on AWS. Replies are as the APIs give them.

use aws_sdk_sqs::types::QueueAttributeName;
use jiff::Timestamp;
use serde_json::{Value, json};

use crate::aws::Aws;
use crate::aws::client::generic::{Api, Protocol, items};
use crate::aws::lambda::notify::SNS;
use crate::aws::lambda::queue;
use crate::core::model::error::CloudError;
use crate::engine::paging::{self, Page};

const LAMBDA: Api = Api {
    name: "lambda",
    sdk_id: "Lambda",
    protocol: Protocol::Rest,
};
const EVENTS: Api = Api {
    name: "events",
    sdk_id: "EventBridge",
    protocol: Protocol::Json("AWSEvents"),
};
const CLOUDWATCH: Api = Api {
    name: "monitoring",
    sdk_id: "CloudWatch",
    protocol: Protocol::Query("2010-08-01"),
};

pub async fn function(aws: &Aws, name: &str) -> Result<Value, CloudError> {
    let path = format!("/2015-03-31/functions/{name}/configuration");
    aws.call(&LAMBDA, "lambda:GetFunctionConfiguration", path.into())
        .await
}

pub async fn reserved_concurrency(aws: &Aws, name: &str) -> Result<Option<u64>, CloudError> {
    let path = format!("/2019-09-30/functions/{name}/concurrency");
    let reply = aws
        .call(&LAMBDA, "lambda:GetFunctionConcurrency", path.into())
        .await?;
    Ok(reply["ReservedConcurrentExecutions"].as_u64())
}

/// A page holds a hundred, and a deployment has three.
pub async fn mappings(aws: &Aws, name: &str) -> Result<Vec<Value>, CloudError> {
    let path = format!("/2015-03-31/event-source-mappings?FunctionName={name}");
    let reply = aws
        .call(&LAMBDA, "lambda:ListEventSourceMappings", path.into())
        .await?;
    Ok(items(&reply["EventSourceMappings"]).to_vec())
}

/// Every item of a list whose pages are linked by `NextToken`. `within` is where a reply has both.
async fn list(
    aws: &Aws,
    api: &Api,
    action: &str,
    input: Value,
    within: &str,
    member: &str,
) -> Result<Vec<Value>, CloudError> {
    let read_page = async |token: Option<String>| {
        let mut input = input.clone();
        if let Some(token) = token {
            input["NextToken"] = token.into();
        }
        let reply = aws.call(api, action, input).await?;
        let page = reply.pointer(within).unwrap_or(&Value::Null);
        Ok(Page::new(
            items(&page[member]).to_vec(),
            page["NextToken"].as_str(),
        ))
    };
    paging::all(read_page).await
}

pub async fn rules(aws: &Aws, prefix: &str) -> Result<Vec<Value>, CloudError> {
    list(
        aws,
        &EVENTS,
        "events:ListRules",
        json!({"NamePrefix": prefix}),
        "",
        "Rules",
    )
    .await
}

pub async fn targets(aws: &Aws, rule: &str) -> Result<Vec<Value>, CloudError> {
    list(
        aws,
        &EVENTS,
        "events:ListTargetsByRule",
        json!({"Rule": rule}),
        "",
        "Targets",
    )
    .await
}

pub async fn subscriptions(aws: &Aws, topic: &str) -> Result<Vec<Value>, CloudError> {
    let (action, within) = (
        "sns:ListSubscriptionsByTopic",
        "/ListSubscriptionsByTopicResult",
    );
    list(
        &aws.in_region_of(topic),
        &SNS,
        action,
        json!({"TopicArn": topic}),
        within,
        "Subscriptions",
    )
    .await
}

pub async fn alarm(aws: &Aws, name: &str) -> Result<Option<Value>, CloudError> {
    let input = json!({"AlarmNames.member.1": name});
    let alarms = list(
        aws,
        &CLOUDWATCH,
        "cloudwatch:DescribeAlarms",
        input,
        "/DescribeAlarmsResult",
        "MetricAlarms",
    );
    Ok(alarms.await?.pop())
}

/// Whether one of EventBridge's metrics has counted anything for a rule since a time.
pub async fn has_counted(
    aws: &Aws,
    rule: &str,
    metric: &str,
    since: Timestamp,
) -> Result<bool, CloudError> {
    let input = json!({
        "Namespace": "AWS/Events", "MetricName": metric,
        "Dimensions.member.1.Name": "RuleName", "Dimensions.member.1.Value": rule,
        "StartTime": format!("{since:.0}"), "EndTime": format!("{:.0}", aws.run.clock.now()),
        "Period": "60", "Statistics.member.1": "Sum",
    });
    let within = "/GetMetricStatisticsResult";
    let points = list(
        aws,
        &CLOUDWATCH,
        "cloudwatch:GetMetricStatistics",
        input,
        within,
        "Datapoints",
    )
    .await?;
    let mut sums = points
        .iter()
        .filter_map(|point| point["Sum"].as_str()?.parse::<f64>().ok());
    Ok(sums.any(|sum| sum > 0.0))
}

pub struct Queue {
    pub policy: Value,
    pub waiting: u64,
    pub in_flight: u64,
}

pub async fn queue(aws: &Aws, url: &str) -> Result<Queue, CloudError> {
    let request = queue::client(aws)
        .get_queue_attributes()
        .queue_url(url)
        .attribute_names(QueueAttributeName::All);
    let reply = aws
        .read("sqs:GetQueueAttributes", || request.clone().send())
        .await?;
    let text = |name| {
        reply
            .attributes()
            .and_then(|all| all.get(&name))
            .map_or("", String::as_str)
    };
    Ok(Queue {
        policy: serde_json::from_str(text(QueueAttributeName::Policy)).unwrap_or_default(),
        waiting: text(QueueAttributeName::ApproximateNumberOfMessages)
            .parse()
            .unwrap_or_default(),
        in_flight: text(QueueAttributeName::ApproximateNumberOfMessagesNotVisible)
            .parse()
            .unwrap_or_default(),
    })
}
