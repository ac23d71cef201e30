//! The hops of a deployment on OCI, where rules call the function, and a connector carries its findings from its log.

use std::collections::BTreeSet;

use futures_util::future::join_all;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::{
    Deployment, FUNCTION, Function, NOTIFICATIONS, RULES, SWEEP_HOURS, broken, function_and_sweep,
    hop, unread,
};
use crate::commands::doctor::{Check, Health};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::config::WhenClusterGone;
use crate::core::model::error::{CloudError, exactly_one};
use crate::core::model::ids::ResourceRef;
use crate::core::model::resources::PROBE_TAG;
use crate::core::{count, shell_words};
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::inspect::deployed_oci as deployed;
use crate::oci::storage::Calls;
use crate::oci::{Oci, event, logs};
use crate::support::log::Line;

const APPLY: &str = "apply the module again, which puts back what has drifted";

pub struct OnOci {
    oci: Oci,
    id: String,
    compartment: String,
    function: Function,
}

impl OnOci {
    /// Fails with the check that says why there is nothing to check.
    pub async fn find(oci: &Oci, id: &str) -> Result<Self, Check> {
        let found = deployed::function(oci, id)
            .await
            .map_err(|error| Health::Failed.of(FUNCTION, error.message))?;
        let text = |key: &str| found[key].as_str().unwrap_or_default();
        let state = text("lifecycleState");
        let fault = (state != "ACTIVE").then(|| state.to_lowercase());
        let function = Function::new(
            text("displayName"),
            &found["config"],
            fault,
            text("timeUpdated").parse().ok(),
        );
        let Some(compartment) = function
            .variable("MOUNTLINK_OCI_COMPARTMENT")
            .map(str::to_owned)
        else {
            let message = format!(
                "{} is no deployment of mountlink, since it has no MOUNTLINK_OCI_COMPARTMENT",
                function.name
            );
            return Err(Health::Failed.of(FUNCTION, message));
        };
        let mut oci = oci.with(
            oci.run
                .configured(function.config.clone().unwrap_or_default()),
        );
        oci.compartment = Some(compartment.clone());
        Ok(Self {
            oci,
            id: id.to_owned(),
            compartment,
            function,
        })
    }

    async fn rule(&self, compartment: &str, suffix: &str, events: &[&str]) -> Option<Check> {
        let name = format!("{}{suffix}", self.function.name);
        let calls_it = |rule: &&Value| {
            let mut actions = rule["actions"]["actions"].as_array().into_iter().flatten();
            actions.any(|action| action["functionId"] == *self.id && action["isEnabled"] != false)
        };
        let fault = match deployed::rules(&self.oci, compartment, &name).await {
            Err(error) => return Some(unread(&error)),
            Ok(rules) => match rules.iter().find(calls_it) {
                None if rules.is_empty() => "is missing".to_owned(),
                None => "does not call the function".to_owned(),
                Some(rule) if rule["isEnabled"] != true || rule["lifecycleState"] != "ACTIVE" => {
                    "is disabled".to_owned()
                }
                Some(rule) => {
                    let condition = rule["condition"].as_str().unwrap_or_default();
                    let lacking = events
                        .iter()
                        .find(|event| !condition.contains(&format!(".{event}\"")))?;
                    format!("does not match {lacking}")
                }
            },
        };
        Some(broken(
            format!("the rule {name} in {compartment} {fault}"),
            APPLY,
        ))
    }

    async fn rules(&self) -> Check {
        let config = &self.oci.run.config;
        let triggers = Service::all_of(Cloud::Oci).flat_map(|service| service.row().triggers);
        let swept = BTreeSet::from_iter(self.oci.compartments().into_iter().map(str::to_owned));
        let all = self.oci.cluster_compartments();
        let kinds = [
            (
                true,
                &swept,
                "",
                Vec::from_iter(triggers.map(|(name, _)| *name)),
            ),
            (
                config.verify,
                &all,
                "-changes",
                event::CHANGES.map(|(name, ..)| name).to_vec(),
            ),
            (
                config.when_cluster_gone == WhenClusterGone::Release,
                &all,
                "-life",
                vec!["clustersapi.deletecluster.begin"],
            ),
        ];
        let wanted = kinds.iter().filter(|(is_needed, ..)| *is_needed);
        let reading = wanted.flat_map(|(_, places, suffix, events)| {
            places.iter().map(|place| self.rule(place, suffix, events))
        });
        let findings = join_all(reading).await;
        hop(
            RULES,
            format!(
                "{} enabled, and calling the function",
                count(findings.len(), "rule")
            ),
            findings.into_iter().flatten(),
        )
    }

    async fn notifications(&self) -> Result<Option<Check>, CloudError> {
        let name = format!("{}-notify", self.function.name);
        let connectors = deployed::connectors(&self.oci, &self.compartment, &name).await?;
        let mut active = connectors
            .iter()
            .filter(|connector| connector["lifecycleState"] == "ACTIVE");
        let Some(topic) = active.find_map(|connector| connector["target"]["topicId"].as_str())
        else {
            return Ok(Some(broken(
                format!("the connector {name} is missing, or not active"),
                APPLY,
            )));
        };
        let subscriptions = deployed::subscriptions(&self.oci, &self.compartment, topic).await?;
        let is_heard = subscriptions
            .iter()
            .any(|one| one["lifecycleState"] == "ACTIVE");
        let remedy =
            "set notification_emails, and follow the link in the email that each address gets";
        Ok((!is_heard).then(|| {
            broken(
                "nobody has a confirmed subscription to the topic".to_owned(),
                remedy,
            )
        }))
    }
}

impl Deployment for OnOci {
    fn provider(&self) -> &impl Provider {
        &self.oci
    }

    fn function(&self) -> &Function {
        &self.function
    }

    async fn hops(&self) -> Vec<Check> {
        let sweep_now = shell_words(&[
            "oci",
            "fn",
            "function",
            "invoke",
            "--function-id",
            &self.id,
            "--body",
            "",
            "--file",
            "-",
        ]);
        let of_log = function_and_sweep(self, Vec::new(), SWEEP_HOURS, &sweep_now);
        let (rules, [function, sweep], notifications) =
            tokio::join!(self.rules(), of_log, self.notifications());
        let finding = notifications.unwrap_or_else(|error| Some(unread(&error)));
        let well = "the connector is active, and somebody is subscribed to its topic".to_owned();
        vec![rules, function, sweep, hop(NOTIFICATIONS, well, finding)]
    }

    async fn log(&self, word: &str, since: Timestamp) -> Result<Vec<Line>, CloudError> {
        logs::lines(
            &self.oci,
            &self.compartment,
            &self.function.name,
            word,
            since,
        )
        .await
    }

    async fn set_probe(
        &self,
        storage: &ResourceRef,
        token: Option<&str>,
    ) -> Result<(), CloudError> {
        let mut known = Default::default();
        let reading = gather(&self.oci, &mut known, |known| {
            Ok(known.endpoints(storage)?.found.clone())
        });
        let mut endpoint = exactly_one(&storage.id, reading.await?)?;
        endpoint.tags.remove(PROBE_TAG);
        endpoint
            .tags
            .extend(token.map(|token| (PROBE_TAG.to_owned(), token.to_owned())));
        let body = json!({"freeformTags": endpoint.tags});
        Calls::of(storage.service)?
            .replace(&self.oci, &storage.id, endpoint.version.as_deref(), &body)
            .await
    }

    async fn trace(&self, _: &ResourceRef, _: Timestamp) -> Check {
        let name = &self.function.name;
        Health::Failed
            .of("the rule or the function", "the log has no answer, and OCI's APIs do not show which of them lost the event")
            .mended_by(format!(
                "look at the alarms {name}-undelivered-N and {name}-errors; check that the storage is in a watched compartment; a new policy can take 15 minutes"
            ))
    }
}
