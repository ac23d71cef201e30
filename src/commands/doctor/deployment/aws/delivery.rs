//! The rules and queues that bring the function its events.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use serde_json::Value;

use super::{OnAws, REDEPLOY};
use crate::aws::changes;
use crate::aws::client::generic::items;
use crate::commands::doctor::deployment::{QUEUES, RULES, broken, hop, unread};
use crate::commands::doctor::{Check, Health};
use crate::core::config::WhenClusterGone;
use crate::core::model::error::{CloudError, if_found};
use crate::core::{count, join};
use crate::inspect::deployed_aws::{self as deployed, Queue};

/// A rule that the function's settings call for.
struct Rule {
    suffix: &'static str,
    /// How the name of its queue goes on after the function's.
    queue: &'static str,
    /// Texts that its pattern must have.
    events: Vec<&'static str>,
}

impl OnAws<'_> {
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

    pub(super) async fn rules_and_queues(&self) -> [Check; 2] {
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
}
