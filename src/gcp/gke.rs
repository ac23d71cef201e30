//! The calls to GKE.

use jiff::Timestamp;
use reqwest::Method;
use serde::Deserialize;
use serde_json::{Map, Value, json};

use super::Gcp;
use super::name::{ClusterName, is_project};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{JobId, ResourceRef, Tags};
use crate::core::model::needs::Fact;
use crate::core::model::resources::{GkeCluster, Job, Progress};
use crate::core::planners::fuse;
use crate::engine::provider::{Listing, unsupported};

/// Google leaves out what is false or empty.
#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct WireCluster {
    name: String,
    location: String,
    status: String,
    addons_config: Map<String, Value>,
    autopilot: Value,
    workload_identity_config: Value,
    resource_labels: Tags,
    label_fingerprint: String,
    etag: Option<String>,
}

impl From<WireCluster> for GkeCluster {
    fn from(found: WireCluster) -> Self {
        Self {
            status: found.status,
            addons: found.addons_config,
            addons_before: None,
            is_autopilot: found.autopilot["enabled"] == true,
            has_workload_pool: found.workload_identity_config["workloadPool"]
                .as_str()
                .is_some_and(|pool| !pool.is_empty()),
            labels: found.resource_labels,
            label_fingerprint: found.label_fingerprint,
            version: found.etag,
        }
    }
}

#[derive(Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
struct Operation {
    name: JobId,
    status: String,
    operation_type: String,
    target_link: String,
    end_time: String,
    error: Value,
}

impl Operation {
    fn into_job(self, gcp: &Gcp) -> Job {
        let progress = match self.error["message"].as_str() {
            _ if self.status != "DONE" => Progress::Running,
            Some(message) => Progress::Failed(message.to_owned()),
            None => Progress::Done,
        };
        Job {
            is_ours: gcp.memory().jobs.contains(&self.name),
            id: self.name,
            purpose: self.operation_type,
            progress,
            ended: self.end_time.parse::<Timestamp>().ok(),
        }
    }
}

/// A project's clusters, all in one page.
pub async fn clusters(gcp: &Gcp, project: &str) -> Result<Listing, CloudError> {
    #[derive(Default, Deserialize)]
    #[serde(rename_all = "camelCase", default)]
    struct Listed {
        clusters: Vec<WireCluster>,
        missing_zones: Vec<String>,
    }
    if !is_project(project) {
        return Err(Fault::Rejected.saying(format!("a sweep needs a project's id in MOUNTLINK_GCP_PROJECT or --project, and got {project:?}")));
    }
    let listed: Listed = gcp
        .get(
            "container.clusters.list",
            &format!("projects/{project}/locations/-/clusters"),
        )
        .await?;
    let mut listing = Listing::default();
    if !listed.missing_zones.is_empty() {
        let message = format!(
            "the clusters in {} could not be listed",
            listed.missing_zones.join(", ")
        );
        listing.gap = Some(Fault::Rejected.saying(message));
    }
    for found in listed.clusters {
        let name = ClusterName {
            project: project.to_owned(),
            location: found.location.clone(),
            cluster: found.name.clone(),
        };
        let resource = name.reference();
        // One that this process is updating gets a read of its own, which has what to compare it with.
        if !gcp.memory().addons_before.contains_key(&resource.id) {
            listing
                .inventory
                .add(Fact::GkeCluster(resource.clone(), found.into()));
        }
        listing.resources.push(resource);
    }
    Ok(listing)
}

pub async fn cluster(gcp: &Gcp, resource: &ResourceRef) -> Result<GkeCluster, CloudError> {
    let found: WireCluster = gcp.get("container.clusters.get", &resource.id).await?;
    let remembered = &mut gcp.memory().addons_before;
    let cluster = GkeCluster {
        addons_before: remembered.get(&resource.id).cloned(),
        ..found.into()
    };
    if cluster.settles_comparison() {
        remembered.remove(&resource.id);
    }
    Ok(cluster)
}

/// The operations on a cluster and on its node pools.
pub async fn jobs(gcp: &Gcp, resource: &ResourceRef) -> Result<Vec<Job>, CloudError> {
    #[derive(Deserialize)]
    struct Listed {
        #[serde(default)]
        operations: Vec<Operation>,
    }
    let name = ClusterName::parse(&resource.id).ok_or_else(unsupported)?;
    let listed: Listed = gcp
        .get(
            "container.operations.list",
            &format!("{}/operations", name.parent()),
        )
        .await?;
    // A link names the project by its number, so only the cluster's part is compared.
    let part = format!("/clusters/{}/", name.cluster);
    let its_own = listed
        .operations
        .into_iter()
        .filter(|operation| format!("{}/", operation.target_link).contains(&part));
    Ok(its_own.map(|operation| operation.into_job(gcp)).collect())
}

pub async fn job(gcp: &Gcp, resource: &ResourceRef, id: &JobId) -> Result<Job, CloudError> {
    let name = ClusterName::parse(&resource.id).ok_or_else(unsupported)?;
    let found: Operation = gcp
        .get(
            "container.operations.get",
            &format!("{}/operations/{id}", name.parent()),
        )
        .await?;
    Ok(found.into_job(gcp))
}

pub async fn enable_fuse(
    gcp: &Gcp,
    resource: &ResourceRef,
    version: Option<&str>,
    addons: &Map<String, Value>,
) -> Result<JobId, CloudError> {
    let update =
        json!({"update": {"desiredAddonsConfig": {fuse::ADDON: fuse::wanted()}, "etag": version}});
    let answer = start(gcp, Method::PUT, &resource.id, &update).await;
    if answer
        .as_ref()
        .err()
        .is_none_or(|error| error.fault.may_have_applied())
    {
        gcp.memory()
            .addons_before
            .insert(resource.id.clone(), addons.clone());
    }
    answer
}

pub async fn label(
    gcp: &Gcp,
    resource: &ResourceRef,
    labels: &Tags,
    fingerprint: &str,
) -> Result<JobId, CloudError> {
    let body = json!({"resourceLabels": labels, "labelFingerprint": fingerprint});
    let job = start(
        gcp,
        Method::POST,
        &format!("{}:setResourceLabels", resource.id),
        &body,
    )
    .await?;
    gcp.memory().addons_before.remove(&resource.id);
    Ok(job)
}

async fn start(gcp: &Gcp, method: Method, path: &str, body: &Value) -> Result<JobId, CloudError> {
    let operation: Operation = gcp.update(method, path, body).await?;
    gcp.memory().jobs.insert(operation.name.clone());
    Ok(operation.name)
}
