//! The hops of a deployment on AWS. The template and the module give each part a name that starts with the function's.

mod delivery;
mod topics;

use jiff::Timestamp;

use super::{
    Deployment, FUNCTION, Function, QUEUES, SWEEP_HOURS, TRAIL, broken, function_and_sweep,
    of_caller, unread,
};
use crate::aws::lambda::queue::{QUEUE_VARIABLE, beside};
use crate::aws::logs::{self, Selection};
use crate::aws::{Aws, Calls};
use crate::commands::doctor::{Check, Health, try_trails};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, Fault};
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

    async fn read_queue(&self, suffix: &str) -> Result<Queue, CloudError> {
        deployed::queue(self.aws, &beside(&self.queue_url, &self.named(suffix))).await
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
