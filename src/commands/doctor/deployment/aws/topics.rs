//! The topics that take its findings and alarms to people.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::Value;

use super::{OnAws, REDEPLOY, STOPPED};
use crate::aws::client::generic::items;
use crate::aws::lambda::notify::TOPIC_VARIABLE;
use crate::commands::doctor::deployment::{NOTIFICATIONS, broken, hop, unread};
use crate::commands::doctor::{Check, Health};
use crate::core::join;
use crate::core::model::error::{CloudError, if_found};
use crate::inspect::deployed_aws as deployed;

impl OnAws<'_> {
    async fn subscribers(&self, topic: &str) -> Option<Check> {
        let name = topic.rsplit(':').next().unwrap_or_default();
        if topic.split(':').nth(4) != self.arn.split(':').nth(4) {
            return Some(Health::Warning.of(
                "",
                format!("{name} is another account's, so its subscriptions cannot be seen"),
            ));
        }
        let is_confirmed = |one: &Value| {
            one["SubscriptionArn"]
                .as_str()
                .is_some_and(|arn| arn.starts_with("arn:"))
        };
        let subscribe = [
            "sns",
            "subscribe",
            "--topic-arn",
            topic,
            "--protocol",
            "email",
            "--notification-endpoint",
            "ADDRESS",
        ];
        match if_found(deployed::subscriptions(self.aws, topic).await) {
            Ok(Some(all)) if all.iter().any(is_confirmed) => None,
            Ok(Some(all)) if all.is_empty() => Some(broken(
                format!("nobody is subscribed to the topic {name}"),
                self.command(&subscribe),
            )),
            Ok(Some(_)) => Some(broken(
                format!("no subscription to the topic {name} is confirmed"),
                "follow the link in the email from AWS Notifications",
            )),
            Ok(None) => Some(broken(
                format!("the topic {name} is missing"),
                "create it, or deploy with another",
            )),
            Err(error) => Some(unread(&error)),
        }
    }

    /// All the alarms have one topic, so one stands for them.
    pub(super) async fn notifications(&self, alarm: &Result<Option<Value>, CloudError>) -> Check {
        let mut topics = BTreeSet::from_iter(self.function.variable(TOPIC_VARIABLE));
        let mut findings = Vec::new();
        if topics.is_empty() {
            findings.push(Health::Warning.of(
                "",
                "it gets only alarms: set FindingsTopicArn to be told the findings",
            ));
        }
        match alarm {
            Ok(Some(alarm))
                if alarm["ActionsEnabled"] == "true"
                    && !items(&alarm["AlarmActions"]).is_empty() =>
            {
                topics.extend(
                    items(&alarm["AlarmActions"])
                        .iter()
                        .filter_map(Value::as_str),
                );
            }
            Ok(_) => findings.push(broken(
                format!(
                    "the alarm {} is missing, or notifies nobody",
                    self.named(STOPPED)
                ),
                REDEPLOY,
            )),
            Err(error) => findings.push(unread(error)),
        }
        findings.extend(
            join_all(topics.iter().map(|topic| self.subscribers(topic)))
                .await
                .into_iter()
                .flatten(),
        );
        let names = join(
            topics.iter().filter_map(|topic| topic.rsplit(':').next()),
            " and ",
        );
        let well = if findings.is_empty() {
            "somebody is subscribed to"
        } else {
            "they go to"
        };
        hop(NOTIFICATIONS, format!("{well} {names}"), findings)
    }
}
