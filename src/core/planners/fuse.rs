//! The planner for a GKE cluster's Cloud Storage FUSE add-on: switch it on, check that no other
//! add-on changed with it, and label the cluster.

use std::collections::BTreeSet;

use jiff::SignedDuration;
use serde_json::{Value, json};

use crate::core::config::settings::{self, Decision};
use crate::core::join;
use crate::core::model::cluster::Claim;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::problem::{Code, Problem, Reason};
use crate::core::model::resources::{GkeCluster, Progress, is_ignored};
use crate::core::ownership::owner::Owner;
use crate::core::plan::condition::Condition;
use crate::core::plan::outcome::Change;
use crate::core::plan::{Effect, Operation, Plan, Step, Wording};
use crate::core::request::Request;

pub const ADDON: &str = "gcsFuseCsiDriverConfig";
const APPLIED: &str = "mountlink-result-applied";
const MAX_LABELS: usize = 64;
/// Terraform goes on working after a cluster's creation, with pauses between its operations. GKE
/// refuses its next one while ours runs, and Terraform then taints the cluster.
const QUIET: SignedDuration = SignedDuration::from_mins(2);

pub fn wanted() -> Value {
    json!({"enabled": true})
}

impl GkeCluster {
    fn has_fuse(&self) -> bool {
        self.addons
            .get(ADDON)
            .is_some_and(|addon| addon["enabled"] == true)
    }

    /// What the other add-ons were, if they changed with our update. Google does not document
    /// that an update of one add-on leaves the others alone.
    fn collateral_changes(&self) -> Option<String> {
        let before = self.addons_before.as_ref().filter(|_| self.has_fuse())?;
        let names: BTreeSet<&String> = before.keys().chain(self.addons.keys()).collect();
        let changed = names
            .into_iter()
            .filter(|name| *name != ADDON && before.get(*name) != self.addons.get(*name));
        let changes = join(
            changed.map(|name| format!("{name} was {}", json!(before.get(name)))),
            ", ",
        );
        (!changes.is_empty()).then_some(changes)
    }

    /// Whether a plan on this state is the last that needs `addons_before`.
    pub fn settles_comparison(&self) -> bool {
        let is_finished = self.has_fuse() && self.labels.contains_key(APPLIED);
        self.status == "RUNNING" && (is_finished || self.collateral_changes().is_some())
    }
}

pub fn owner(resource: &ResourceRef) -> Owner {
    let name = resource.id.rsplit('/').next().unwrap_or_default();
    Owner::named(Claim::new(name, "the configuration sets gcs_fuse for it"))
}

pub fn plan(inventory: &Inventory, request: &Request) -> Evidence<Plan> {
    let owner = owner(request.resource);
    if request.intent.is_release() || !request.config.wants_gcs_fuse(owner.name()) {
        let message = "no entry of the configuration sets gcs_fuse for this cluster";
        return Ok(Plan::stopped_by(Reason::IrrelevantEvent.because(message)));
    }
    let mut plan = Plan::default();
    plan.particulars.owners = vec![owner];
    plan.particulars.as_it_is = "the Cloud Storage FUSE add-on is already on".to_owned();

    let cluster = inventory.gke_cluster(request.resource)?;
    if let Some(problem) = obstacle(cluster, request) {
        plan.problems.push(problem);
        return Ok(plan);
    }
    if !cluster.has_workload_pool {
        plan.warnings.push(Code::NoWorkloadIdentity.warn(
            "mounts will fail until the cluster has a workload pool and its node pools use GKE_METADATA; mountlink never switches that on",
        ));
    }
    let step = match next_step(cluster, request) {
        Ok(Some(step)) => step,
        Ok(None) => return Ok(plan),
        Err(problem) => {
            plan.problems.push(problem);
            return Ok(plan);
        }
    };
    if request.write {
        if let Some(problem) = wait_for_quiet(inventory, request)? {
            plan.problems.push(problem);
            return Ok(plan);
        }
        if cluster.has_fuse() && cluster.addons_before.is_none() {
            plan.warnings.push(Code::AddonsUnchecked.warn(
                "this process did not switch the add-on on; if an earlier one did, nobody has checked that the other add-ons are unchanged",
            ));
        }
    }
    plan.has_sequel = !cluster.has_fuse();
    plan.take_step(step.until(Condition::JobDone {
        resource: request.resource.clone(),
    }));
    Ok(plan)
}

fn obstacle(cluster: &GkeCluster, request: &Request) -> Option<Problem> {
    // A label's key cannot hold a colon.
    let as_tags = cluster
        .labels
        .iter()
        .map(|(key, value)| (key.replacen('-', ":", 1), value.clone()));
    if is_ignored(&as_tags.collect())
        || request
            .config
            .ignores_all(request.resource.service.row().kinds)
    {
        return Some(
            Reason::Ignored
                .because("it is labelled mountlink-ignore, or ignore_kinds lists gke_cluster"),
        );
    }
    let reason = match cluster.status.as_str() {
        "RUNNING" => return None,
        "STOPPING" | "ERROR" => Reason::Gone,
        // That lasts until a person acts, and waiting would tell nobody.
        "DEGRADED" => Reason::CloudError,
        "RECONCILING" => Reason::Busy,
        _ => Reason::NotReady,
    };
    Some(reason.because(format!("the cluster is {}", cluster.status)))
}

fn next_step(cluster: &GkeCluster, request: &Request) -> Result<Option<Step>, Problem> {
    if let Some(changes) = cluster.collateral_changes() {
        return Err(Reason::CloudError.because(format!(
            "other add-ons changed with it, and need checking: {changes}"
        )));
    }
    let (current, applied) = (
        json!({"enabled": cluster.has_fuse()}),
        cluster.labels.get(APPLIED),
    );
    let resource = request.resource.clone();
    let step = match settings::decide(
        &current,
        &wanted(),
        applied.map(String::as_str),
        request.overrules(),
    ) {
        Decision::Keep => return Ok(None),
        Decision::Mark if cluster.is_autopilot => return Ok(None),
        Decision::Contested => {
            return Err(Reason::Contested.because(format!(
                "somebody switched the add-on off after mountlink switched it on: if Terraform did, remove or enable gcs_fuse_csi_driver_config, then run `mountlink apply --resume {}`",
                resource.id
            )));
        }
        Decision::Apply(_) if request.history.updated => {
            return Err(Reason::CloudError.because("the update ended with the add-on still off"));
        }
        Decision::Apply(after) => Step::new(
            Operation::EnableFuse {
                resource,
                version: cluster.version.clone(),
                addons: cluster.addons.clone(),
            },
            Effect::Setting {
                change: Change::Setting {
                    target: ADDON.to_owned(),
                    before: current,
                    after,
                },
                sent: "began to switch on the Cloud Storage FUSE add-on".to_owned(),
                wording: Wording::new("switch on", "switched on", "the Cloud Storage FUSE add-on"),
            },
        ),
        Decision::Mark => {
            let mut labels = cluster.labels.clone();
            labels.insert(APPLIED.to_owned(), settings::mark(&wanted()));
            Step::new(
                Operation::Label {
                    resource,
                    labels,
                    fingerprint: cluster.label_fingerprint.clone(),
                },
                Effect::Recorded(Wording::new(
                    "label",
                    "labelled",
                    "the cluster, whose Cloud Storage FUSE add-on is on",
                )),
            )
        }
    };
    if applied.is_none() && cluster.labels.len() >= MAX_LABELS {
        return Err(Reason::TagLimit.because(format!(
            "the cluster has {MAX_LABELS} labels, and mountlink needs one: remove one"
        )));
    }
    Ok(Some(step))
}

fn wait_for_quiet(inventory: &Inventory, request: &Request) -> Evidence<Option<Problem>> {
    let jobs = inventory.jobs(request.resource)?;
    if let Some(job) = jobs.iter().find(|job| job.progress == Progress::Running) {
        return Ok(Some(
            Reason::Busy.because(format!("{} ({}) is in progress", job.id, job.purpose)),
        ));
    }
    let is_recent = |ended| request.now.duration_since(ended) < QUIET;
    let recent = jobs
        .iter()
        .find(|job| !job.is_ours && job.ended.is_some_and(is_recent));
    Ok(recent.map(|job| {
        Reason::Busy.because(format!(
            "{} ({}) ended less than two minutes ago, and whoever started it may have more to do",
            job.id, job.purpose
        ))
    }))
}

#[cfg(test)]
mod tests;
