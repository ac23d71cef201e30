//! Switches on one cluster's Cloud Storage FUSE add-on, checks that no other add-on changed, and labels the cluster.

use std::collections::BTreeSet;
use std::time::Duration;

use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Gcp;
use super::name::ClusterName;
use crate::core::join;
use crate::core::model::{Kind, Tags, is_ignored};
use crate::core::outcome::{Change, Code, Outcome, Problem, Reason, Status};
use crate::core::settings::{self, Decision};
use crate::run::Run;

const ADDON: &str = "gcsFuseCsiDriverConfig";
const APPLIED: &str = "mountlink-result-applied";
const MAX_LABELS: usize = 64;
const LONGEST_OPERATION: Duration = Duration::from_secs(30 * 60);

/// Google leaves out what is false or empty.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Cluster {
    status: String,
    addons_config: Map<String, Value>,
    autopilot: Value,
    workload_identity_config: Value,
    resource_labels: Tags,
    label_fingerprint: String,
    etag: Option<String>,
}

impl Cluster {
    fn setting(&self) -> Value {
        json!({"enabled": self.addons_config.get(ADDON).is_some_and(|addon| addon["enabled"] == true)})
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Operation {
    name: String,
    status: String,
    operation_type: String,
    target_link: String,
    error: Value,
}

pub struct Fuse<'a> {
    pub gcp: &'a Gcp,
    pub name: &'a ClusterName,
}

impl Fuse<'_> {
    /// One round. It goes from step to step without a pause, and any round can take up where another was cut off.
    pub async fn settle(&self, outcome: &mut Outcome) -> Result<(), Problem> {
        let (run, wanted) = (&self.gcp.run, wanted());
        let mut cluster = self.observe().await?;
        outcome.warnings.clear();
        if cluster.workload_identity_config["workloadPool"]
            .as_str()
            .is_none_or(str::is_empty)
        {
            outcome.warnings.push(Code::NoWorkloadIdentity.warn(
                "mounts will fail until the cluster has a workload pool and its node pools use GKE_METADATA; mountlink never switches that on",
            ));
        }
        let applied = cluster.resource_labels.get(APPLIED).map(String::as_str);
        let is_on = match settings::decide(&cluster.setting(), &wanted, applied, run.overrules()) {
            Decision::Apply(_) => false,
            Decision::Mark if cluster.autopilot["enabled"] != true => true,
            Decision::Mark | Decision::Keep => {
                if outcome.changes.is_empty() {
                    outcome.say(
                        Status::Unchanged,
                        "the Cloud Storage FUSE add-on is already on",
                    );
                }
                return self.check_others(&cluster).map(drop);
            }
            Decision::Contested => {
                return Err(Reason::Contested.because(format!(
                    "somebody switched the add-on off after mountlink switched it on: if Terraform did, remove or enable gcs_fuse_csi_driver_config, then run `mountlink apply --resume {}`",
                    self.name
                )));
            }
        };
        if applied.is_none() && cluster.resource_labels.len() >= MAX_LABELS {
            return Err(Reason::TagLimit.because(format!(
                "the cluster has {MAX_LABELS} labels, and mountlink needs one: remove one"
            )));
        }
        let change = Change::Setting {
            target: ADDON.to_owned(),
            before: cluster.setting(),
            after: wanted,
        };
        if !run.write {
            outcome.changes.extend((!is_on).then_some(change));
            outcome.say(
                Status::Planned,
                if is_on {
                    "would label the cluster"
                } else {
                    "would switch on the Cloud Storage FUSE add-on"
                },
            );
            return Ok(());
        }

        self.check_quiet().await?;
        if !is_on {
            let operation = self.switch_on(&cluster).await?;
            outcome.changes = vec![change];
            outcome.say(Status::Changed, "switched on the Cloud Storage FUSE add-on");
            self.follow(operation).await?;
            cluster = self.observe().await?;
        }
        if !self.check_others(&cluster)? && outcome.changes.is_empty() {
            outcome.warnings.push(Code::AddonsUnchecked.warn(
                "this process did not switch the add-on on; if an earlier one did, nobody has checked that the other add-ons are unchanged",
            ));
        }
        self.label(cluster, outcome).await
    }

    async fn switch_on(&self, cluster: &Cluster) -> Result<Operation, Problem> {
        let update =
            json!({"update": {"desiredAddonsConfig": {ADDON: wanted()}, "etag": cluster.etag}});
        let answer = self
            .gcp
            .update(Method::PUT, &self.name.to_string(), &update)
            .await;
        // After a cloud error the update may have begun all the same.
        if answer
            .as_ref()
            .err()
            .is_none_or(|problem| problem.reason == Reason::CloudError && problem.transient)
        {
            self.gcp
                .addons_before()
                .insert(self.name.to_string(), cluster.addons_config.clone());
        }
        answer
    }

    /// Google does not document that an update of one add-on leaves the others alone. An update may outlast its
    /// request, so what they were is kept in the process. Returns whether there was anything to compare with.
    fn check_others(&self, cluster: &Cluster) -> Result<bool, Problem> {
        let Some(before) = self.gcp.addons_before().remove(&self.name.to_string()) else {
            return Ok(false);
        };
        let names: BTreeSet<&String> = before.keys().chain(cluster.addons_config.keys()).collect();
        let changed = names
            .into_iter()
            .filter(|name| *name != ADDON && before.get(*name) != cluster.addons_config.get(*name));
        match join(
            changed.map(|name| format!("{name} was {}", json!(before.get(name)))),
            ", ",
        ) {
            changed if changed.is_empty() => Ok(true),
            changed => Err(Reason::CloudError.because(format!(
                "other add-ons changed with it, and need checking: {changed}"
            ))),
        }
    }

    async fn label(&self, mut cluster: Cluster, outcome: &mut Outcome) -> Result<(), Problem> {
        if cluster.setting() != wanted() {
            return Err(Reason::CloudError.because("the update ended with the add-on still off"));
        }
        let mark = settings::mark(&wanted());
        if cluster.resource_labels.get(APPLIED) == Some(&mark) {
            return Ok(());
        }
        cluster.resource_labels.insert(APPLIED.to_owned(), mark);
        let labels = json!({"resourceLabels": cluster.resource_labels, "labelFingerprint": cluster.label_fingerprint});
        let operation = self
            .gcp
            .update(
                Method::POST,
                &format!("{}:setResourceLabels", self.name),
                &labels,
            )
            .await?;
        if outcome.changes.is_empty() {
            outcome.say(
                Status::Changed,
                "labelled the cluster, whose Cloud Storage FUSE add-on is on",
            );
        }
        self.follow(operation).await
    }

    /// The cluster, if it is in a state to be worked on.
    async fn observe(&self) -> Result<Cluster, Problem> {
        let cluster: Cluster = self
            .gcp
            .get("container.clusters.get", &self.name.to_string())
            .await?;
        // A label's key cannot hold a colon.
        let as_tags = cluster
            .resource_labels
            .iter()
            .map(|(key, value)| (key.replacen('-', ":", 1), value.clone()))
            .collect();
        let reason = match cluster.status.as_str() {
            _ if is_ignored(&as_tags)
                || self.gcp.run.config.ignore_kinds.contains(&Kind::GkeCluster) =>
            {
                return Err(Reason::Ignored.because(
                    "it is labelled mountlink-ignore, or ignore_kinds lists gke_cluster",
                ));
            }
            "RUNNING" => return Ok(cluster),
            "STOPPING" | "ERROR" => Reason::Gone,
            // That lasts until a person acts, and waiting would tell nobody.
            "DEGRADED" => Reason::CloudError,
            "RECONCILING" => Reason::Busy,
            _ => Reason::NotReady,
        };
        Err(reason.because(format!("the cluster is {}", cluster.status)))
    }

    /// Terraform replaces node pools just after a creation, and an update of ours in between would break its apply.
    async fn check_quiet(&self) -> Result<(), Problem> {
        #[derive(Deserialize)]
        struct Operations {
            #[serde(default)]
            operations: Vec<Operation>,
        }
        let listed: Operations = self
            .gcp
            .get(
                "container.operations.list",
                &format!("{}/operations", self.name.parent()),
            )
            .await?;
        let ours = format!("/clusters/{}/", self.name.cluster);
        match listed.operations.iter().find(|operation| {
            operation.status != "DONE" && format!("{}/", operation.target_link).contains(&ours)
        }) {
            Some(operation) => Err(Reason::Busy.because(format!(
                "{} ({}) is in progress",
                operation.name, operation.operation_type
            ))),
            None => Ok(()),
        }
    }

    async fn follow(&self, mut operation: Operation) -> Result<(), Problem> {
        let mut delays = Run::polls(LONGEST_OPERATION);
        while operation.status != "DONE" {
            match delays.next() {
                Some(delay) if self.gcp.run.pause(delay).await => {}
                _ => {
                    return Err(
                        Reason::Busy.because(format!("{} is still in progress", operation.name))
                    );
                }
            }
            operation = self
                .gcp
                .get(
                    "container.operations.get",
                    &format!("{}/operations/{}", self.name.parent(), operation.name),
                )
                .await?;
        }
        match operation.error["message"].as_str() {
            Some(message) => {
                Err(Reason::CloudError.because(format!("{} failed: {message}", operation.name)))
            }
            None => Ok(()),
        }
    }
}

fn wanted() -> Value {
    json!({"enabled": true})
}
