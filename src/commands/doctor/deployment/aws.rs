//! The hops of a deployment on AWS. The template and the module give each part a name that starts with the function's.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::Value;

use super::{
    Deployment, FUNCTION, Function, NOTIFICATIONS, QUEUES, RULES, SWEEP_HOURS, TRAIL, broken,
    function_and_sweep, hop, of_caller, unread,
};
use crate::aws::client::generic::items;
use crate::aws::lambda::notify::TOPIC_VARIABLE;
use crate::aws::lambda::queue::{QUEUE_VARIABLE, beside};
use crate::aws::logs::{self, Selection};
use crate::aws::{Aws, Calls, changes};
use crate::commands::doctor::{Check, Health, try_trails};
use crate::core::catalog::services::Service;
use crate::core::config::WhenClusterGone;
use crate::core::model::error::{CloudError, Fault, if_found};
use crate::core::model::ids::ResourceRef;
use crate::core::model::resources::PROBE_TAG;
use crate::core::{count, join, shell_words};
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::inspect::deployed_aws::{self as deployed, Queue};
use crate::support::log::Line;

const REDEPLOY: &str = "deploy again: `tofu apply` puts back what has drifted; a stack does not, so delete it and deploy it anew, which detaches no group but deletes the log";
/// The alarm that knows how old the last sweep may be.
const STOPPED: &str = "-sweep-stopped";

pub struct OnAws<'a> {
    aws: &'a Aws,
    function: Function,
    /// The start of every ARN of the deployment's account and region, with `{}` for the service.
    arn: String,
    queue_url: String,
    log_group: String,
}

/// A rule that the function's settings call for.
struct Rule {
    suffix: &'static str,
    /// How the name of its queue goes on after the function's.
    queue: &'static str,
    /// Texts that its pattern must have.
    events: Vec<&'static str>,
}

impl<'a> OnAws<'a> {
    /// Fails with the check that says why there is nothing to check.
    pub async fn find(aws: &'a Aws, name: &str) -> Result<Self, Check> {
        let region = aws.region().unwrap_or_default();
        let found = deployed::function(aws, name)
            .await
            .map_err(|error| match error.fault {
                Fault::NotFound => Health::Failed
                    .of(
                        FUNCTION,
                        format!("there is no Lambda function {name} in {region}"),
                    )
                    .mended_by("give the deployment's Name, and its --region and --profile"),
                _ => Health::Untried.of(FUNCTION, of_caller(&error)),
            })?;
        let text = |key: &str| found[key].as_str().unwrap_or_default();
        // An inactive function wakes at its next event.
        let has_failed = ["State", "LastUpdateStatus"].map(text).contains(&"Failed");
        let fault = has_failed.then(|| {
            format!(
                "failed: {}{}",
                text("StateReason"),
                text("LastUpdateStatusReason")
            )
        });
        let function = Function::new(
            name,
            &found["Environment"]["Variables"],
            fault,
            text("LastModified").parse().ok(),
        );
        let Some(queue_url) = function.variable(QUEUE_VARIABLE).map(str::to_owned) else {
            let cause = found["Environment"]["Error"]["Message"].as_str();
            let message = cause.map_or(
                format!("{name} is no deployment of mountlink, since it has no {QUEUE_VARIABLE}"),
                |cause| format!("the variables of {name} cannot be read: {cause}"),
            );
            return Err(cause
                .map_or(Health::Failed, |_| Health::Untried)
                .of(FUNCTION, message));
        };
        let start = join(text("FunctionArn").split(':').take(5), ":");
        let log_group = found["LoggingConfig"]["LogGroup"]
            .as_str()
            .filter(|group| !group.is_empty());
        Ok(Self {
            aws,
            arn: start.replacen(":lambda:", ":{}:", 1),
            queue_url,
            log_group: log_group.map_or(format!("/aws/lambda/{name}"), str::to_owned),
            function,
        })
    }

    fn named(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.function.name)
    }

    fn queue_arn(&self, suffix: &str) -> String {
        format!("{}:{}", self.arn.replace("{}", "sqs"), self.named(suffix))
    }

    fn command(&self, words: &[&str]) -> String {
        shell_words(
            &[
                &["aws"],
                words,
                &["--region", self.aws.region().unwrap_or_default()],
            ]
            .concat(),
        )
    }

    /// `deployed` are the rules that exist. A configuration file cannot be read, so those count too.
    fn wanted_rules(&self, deployed: &[Value]) -> Vec<Rule> {
        let config = self.function.config.clone().unwrap_or_default();
        let (releases, of_nodes) = (
            config.when_cluster_gone == WhenClusterGone::Release,
            config.has_node_groups(),
        );
        let of_nfs = || vec!["CreateFileSystem", "CreateMountTarget", "TagResource"];
        let all = [
            (true, "-efs", "", of_nfs()),
            (true, "-s3files", "", of_nfs()),
            (true, "-fsx", "", vec!["CreateFileSystem", "TagResource"]),
            (true, "-sweep", "-sweep", Vec::new()),
            (
                config.verify,
                "-changes",
                "-changes",
                changes::CALLS.map(|(name, ..)| name).to_vec(),
            ),
            (of_nodes, "-node-groups", "", vec!["CreateNodegroup"]),
            (of_nodes, "-nodes", "", vec!["running"]),
            (
                config.has_addons(),
                "-addons",
                "",
                vec!["CreateAddon", "UpdateAddon"],
            ),
            (
                releases,
                "-clusters",
                "",
                vec!["CreateCluster", "DeleteCluster"],
            ),
            (releases, "-groups-in-use", "", vec!["DeleteSecurityGroup"]),
        ];
        let exists = |suffix| {
            deployed
                .iter()
                .any(|rule| rule["Name"] == self.named(suffix))
        };
        let wanted = all
            .into_iter()
            .filter(|(is_needed, suffix, ..)| *is_needed || exists(suffix));
        wanted
            .map(|(_, suffix, queue, events)| Rule {
                suffix,
                queue,
                events,
            })
            .collect()
    }

    async fn rule(&self, wanted: &Rule, deployed: &[Value]) -> Option<Check> {
        let name = self.named(wanted.suffix);
        let Some(rule) = deployed.iter().find(|rule| rule["Name"] == name) else {
            let remedy = format!("set the parameters that the configuration needs, and {REDEPLOY}");
            return Some(broken(format!("the rule {name} is missing"), remedy));
        };
        if !rule["State"]
            .as_str()
            .is_some_and(|state| state.starts_with("ENABLED"))
        {
            return Some(broken(
                format!("the rule {name} is disabled"),
                self.command(&["events", "enable-rule", "--name", &name]),
            ));
        }
        let pattern = rule["EventPattern"].as_str().unwrap_or_default();
        if let Some(event) = wanted
            .events
            .iter()
            .find(|event| !pattern.contains(&format!("\"{event}\"")))
        {
            return Some(broken(
                format!("the rule {name} does not match {event}"),
                REDEPLOY,
            ));
        }
        match deployed::targets(self.aws, &name).await {
            Ok(targets)
                if targets
                    .iter()
                    .any(|target| target["Arn"] == self.queue_arn(wanted.queue)) =>
            {
                None
            }
            Ok(_) => Some(broken(
                format!(
                    "the rule {name} does not target the queue {}",
                    self.named(wanted.queue)
                ),
                REDEPLOY,
            )),
            Err(error) => Some(unread(&error)),
        }
    }

    async fn read_queue(&self, suffix: &str) -> Result<Queue, CloudError> {
        deployed::queue(self.aws, &beside(&self.queue_url, &self.named(suffix))).await
    }

    async fn queue(&self, suffix: &str, mappings: &Result<Vec<Value>, CloudError>) -> Vec<Check> {
        let name = self.named(suffix);
        let admits_rules = |statement: &Value| {
            statement["Effect"] == "Allow"
                && statement["Principal"]
                    .to_string()
                    .contains("\"events.amazonaws.com")
        };
        let of_queue = match if_found(self.read_queue(suffix).await) {
            Ok(Some(queue)) if items(&queue.policy["Statement"]).iter().any(admits_rules) => None,
            Ok(Some(_)) => Some(broken(
                format!("the policy of the queue {name} does not admit EventBridge"),
                REDEPLOY,
            )),
            Ok(None) => Some(broken(format!("the queue {name} is missing"), REDEPLOY)),
            Err(error) => Some(unread(&error)),
        };
        let own = |mapping: &&Value| mapping["EventSourceArn"] == self.queue_arn(suffix);
        let of_mapping = match mappings.as_ref().map(|all| all.iter().find(own)) {
            Ok(Some(mapping)) => {
                let [state, id] =
                    ["State", "UUID"].map(|key| mapping[key].as_str().unwrap_or_default());
                let enable = self.command(&[
                    "lambda",
                    "update-event-source-mapping",
                    "--uuid",
                    id,
                    "--enabled",
                ]);
                (!matches!(state, "Enabled" | "Updating")).then(|| {
                    broken(
                        format!(
                            "the mapping from the queue {name} to the function is {}",
                            state.to_lowercase()
                        ),
                        enable,
                    )
                })
            }
            Ok(None) => Some(broken(
                format!("the queue {name} has no mapping to the function"),
                REDEPLOY,
            )),
            Err(error) => Some(unread(error)),
        };
        of_queue.into_iter().chain(of_mapping).collect()
    }

    async fn rules_and_queues(&self) -> [Check; 2] {
        let prefix = self.named("-");
        let (deployed, mappings, dead_letters) = tokio::join!(
            deployed::rules(self.aws, &prefix),
            deployed::mappings(self.aws, &self.function.name),
            self.read_queue("-dead-letters"),
        );
        let wanted = self.wanted_rules(deployed.as_deref().unwrap_or_default());
        let queues = BTreeSet::from_iter(wanted.iter().map(|rule| rule.queue));
        let of_rules = wanted.iter().map(async |rule| match &deployed {
            Ok(deployed) => self.rule(rule, deployed).await,
            Err(error) => Some(unread(error)),
        });
        let of_queues = queues.iter().map(|suffix| self.queue(suffix, &mappings));
        let (of_rules, of_queues) = tokio::join!(join_all(of_rules), join_all(of_queues));
        let of_dead_letters = match dead_letters {
            Ok(Queue { waiting: 0, .. }) => None,
            Ok(queue) => Some(Health::Warning.of(
                "",
                format!(
                    "the dead-letter queue holds {}",
                    count(queue.waiting as usize, "message")
                ),
            )),
            Err(error) => Some(unread(&error)),
        };
        let queue_findings = of_queues.into_iter().flatten().chain(of_dead_letters);
        [
            hop(
                RULES,
                format!(
                    "enabled, and each targets its queue: {}",
                    join(wanted.iter().map(|rule| self.named(rule.suffix)), ", ")
                ),
                of_rules.into_iter().flatten(),
            ),
            hop(
                QUEUES,
                format!(
                    "open to the rules, and mapped to the function: {}",
                    join(queues.iter().map(|suffix| self.named(suffix)), ", ")
                ),
                queue_findings,
            ),
        ]
    }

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
    async fn notifications(&self, alarm: &Result<Option<Value>, CloudError>) -> Check {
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

    async fn later_hops(&self) -> [Check; 3] {
        let (name, stopped) = (&self.function.name, self.named(STOPPED));
        let (concurrency, alarm) = tokio::join!(
            deployed::reserved_concurrency(self.aws, name),
            deployed::alarm(self.aws, &stopped)
        );
        let throttled = match concurrency {
            Ok(Some(0)) => Some(broken(
                "its reserved concurrency is 0, so it never runs".to_owned(),
                self.command(&[
                    "lambda",
                    "delete-function-concurrency",
                    "--function-name",
                    name,
                ]),
            )),
            Ok(_) => None,
            Err(error) => Some(unread(&error)),
        };
        let hours = alarm
            .iter()
            .flatten()
            .find_map(|alarm| alarm["EvaluationPeriods"].as_str()?.parse::<u8>().ok());
        let url = beside(&self.queue_url, &self.named("-sweep"));
        let sweep_now = self.command(&[
            "sqs",
            "send-message",
            "--queue-url",
            &url,
            "--message-body",
            r#"{"detail-type":"Scheduled Event"}"#,
        ]);
        let of_log = function_and_sweep(
            self,
            Vec::from_iter(throttled),
            hours.map_or(SWEEP_HOURS, i64::from),
            &sweep_now,
        );
        let ([function, sweep], notifications) = tokio::join!(of_log, self.notifications(&alarm));
        [function, sweep, notifications]
    }
}

impl Deployment for OnAws<'_> {
    fn provider(&self) -> &impl Provider {
        self.aws
    }

    fn function(&self) -> &Function {
        &self.function
    }

    async fn hops(&self) -> Vec<Check> {
        let (trail, middle, rest) = tokio::join!(
            try_trails(self.aws, TRAIL),
            self.rules_and_queues(),
            self.later_hops()
        );
        [trail].into_iter().chain(middle).chain(rest).collect()
    }

    async fn log(&self, word: &str, since: Timestamp) -> Result<Vec<Line>, CloudError> {
        logs::lines(self.aws, &self.log_group, Selection::Holding(word), since).await
    }

    async fn set_probe(
        &self,
        storage: &ResourceRef,
        token: Option<&str>,
    ) -> Result<(), CloudError> {
        let arn = gather(self.aws, &mut Default::default(), |known| {
            Ok(known.storage(storage)?.arn.clone())
        })
        .await?;
        let (calls, key) = (Calls::of(storage.service)?, PROBE_TAG.to_owned());
        match token {
            Some(token) => {
                calls
                    .tag(self.aws, storage, &arn, &[(key, token.to_owned())].into())
                    .await
            }
            None => calls.untag(self.aws, storage, &arn, vec![key]).await,
        }
    }

    async fn trace(&self, storage: &ResourceRef, since: Timestamp) -> Check {
        let rule = self.named(match storage.service {
            Service::Efs => "-efs",
            Service::S3files => "-s3files",
            _ => "-fsx",
        });
        let counted = |metric| deployed::has_counted(self.aws, &rule, metric, since);
        let (queue, matched, refused) = tokio::join!(
            self.read_queue(""),
            counted("TriggeredRules"),
            counted("FailedInvocations")
        );
        let (name, lost) = (&self.function.name, |hop, message: String| {
            Health::Failed.of(hop, message)
        });
        let read_log = self.command(&["logs", "tail", &self.log_group]);
        match (queue, matched, refused) {
            (_, _, Ok(true)) => lost(QUEUES, format!("the rule {rule} matched, and could not send to the queue {name}"))
                .mended_by("let events.amazonaws.com send to the queue, and use its KMS key"),
            (Ok(queue), ..) if queue.in_flight > 0 => {
                lost(FUNCTION, format!("the function has taken {} from its queue, and not finished", count(queue.in_flight as usize, "message")))
                    .mended_by(format!("look for an error or a time-out in its log: {read_log}"))
            }
            (Ok(queue), ..) if queue.waiting > 0 => {
                lost(QUEUES, format!("the queue {name} holds {}, which the function does not take", count(queue.waiting as usize, "message")))
                    .mended_by("check that the function's role may receive from the queue and use its KMS key, and that Lambda does not throttle it")
            }
            (Ok(_), Ok(true), Ok(false)) => lost(FUNCTION, format!("the rule {rule} matched and the queue is empty, but the log has no answer"))
                .mended_by(format!("check that the function's role may write to its log: {read_log}")),
            (Ok(_), Ok(false), Ok(false)) => lost(TRAIL, format!("the rule {rule} has matched no event, so CloudTrail has not handed one to EventBridge"))
                .mended_by("a new trail can take some minutes, so probe again; then hold the rule's pattern against the TagResource call in CloudTrail's event history"),
            (Err(error), ..) | (_, Err(error), _) | (.., Err(error)) => lost("an unknown hop", of_caller(&error)),
        }
    }
}
