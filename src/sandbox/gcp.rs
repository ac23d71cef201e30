//! The sandbox's GKE, and the `gcp` part of a world file.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value, json};

use super::message::{Answer, Refusal, fingerprint, refuse};
use super::script::Failure;
use super::world::Tags;
use super::{Request, Response, Route, Sandbox};

const ROUTES: &[(&str, &str)] = &[
    ("GET /v1/projects/*/locations/*/clusters", "ListClusters"),
    ("GET /v1/projects/*/locations/*/clusters/*", "GetCluster"),
    ("PUT /v1/projects/*/locations/*/clusters/*", "UpdateCluster"),
    ("POST /v1/projects/*/locations/*/clusters/*", "SetLabels"),
    (
        "GET /v1/projects/*/locations/*/operations",
        "ListOperations",
    ),
    (
        "GET /v1/projects/*/locations/*/operations/*",
        "GetOperation",
    ),
];

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Projects {
    /// By `projects/P/locations/L/clusters/C`.
    pub clusters: BTreeMap<String, Cluster>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Cluster {
    /// GKE's own word; RUNNING if there is none.
    status: Option<String>,
    autopilot: bool,
    workload_pool: Option<String>,
    /// Its `addonsConfig`.
    addons: Map<String, Value>,
    labels: Tags,
    /// An operation is in progress until then.
    busy_until: f64,
    update_takes: f64,
    /// Whether an update of one add-on resets the others, which Google does not rule out.
    resets_addons: bool,
    /// Whether an add-on is refused without a workload pool, as users report.
    needs_workload_pool: bool,
}

impl Projects {
    pub fn tag_holders(&self) -> impl Iterator<Item = (String, &Tags)> {
        self.clusters
            .iter()
            .map(|(name, cluster)| (name.clone(), &cluster.labels))
    }
}

pub fn knows(call: &str) -> bool {
    ROUTES
        .iter()
        .any(|(_, name)| call.strip_prefix("gke:") == Some(name))
}

pub fn route(request: &Request) -> Option<Route> {
    request.find_in(ROUTES).map(|(operation, ids)| Route {
        name: format!("gke:{operation}"),
        ids,
    })
}

pub fn fail(_: &Route, failure: Failure) -> Response {
    respond(match failure {
        Failure::Throttle => refuse(429, "RESOURCE_EXHAUSTED", "the world says so"),
        Failure::Deny => refuse(403, "PERMISSION_DENIED", "the world says so"),
        Failure::Error => refuse(500, "INTERNAL", "the world says so"),
    })
}

pub fn serve(sandbox: &mut Sandbox, request: &Request, route: &Route) -> Response {
    let now = sandbox.elapsed();
    let [project, location, last] =
        [0, 1, 2].map(|index| route.ids.get(index).map_or("", String::as_str));
    let short = last
        .trim_start_matches("operation-")
        .trim_end_matches(":setResourceLabels");
    let name = format!("projects/{project}/locations/{location}/clusters/{short}");
    let clusters = &mut sandbox.world.gcp.clusters;
    let in_project = || {
        clusters
            .iter()
            .filter(|(name, _)| name.starts_with(&format!("projects/{project}/")))
    };
    respond(match route.name.as_str() {
        "gke:ListClusters" => Ok(
            json!({"clusters": in_project().map(|(name, cluster)| describe(name, cluster)).collect::<Value>()}),
        ),
        "gke:ListOperations" => Ok(
            json!({"operations": in_project().map(|(name, cluster)| operation(name, cluster, now)).collect::<Value>()}),
        ),
        call => match clusters.get_mut(&name) {
            None => refuse(404, "NOT_FOUND", format!("{name} does not exist")),
            Some(cluster) if call == "gke:GetCluster" => Ok(describe(&name, cluster)),
            Some(cluster) if call == "gke:GetOperation" => Ok(operation(&name, cluster, now)),
            Some(cluster) => {
                update(cluster, &request.json, now).map(|()| operation(&name, cluster, now))
            }
        },
    })
}

fn respond(answer: Answer) -> Response {
    match answer {
        Ok(body) => Response::json(200, &body),
        Err(Refusal(code, status, message)) => Response::json(
            code,
            &json!({"error": {"code": code, "status": status, "message": message}}),
        ),
    }
}

fn describe(name: &str, cluster: &Cluster) -> Value {
    json!({
        "name": name.rsplit('/').next(), "location": name.split('/').nth(3), "status": cluster.status.as_deref().unwrap_or("RUNNING"),
        "autopilot": if cluster.autopilot { json!({"enabled": true}) } else { json!({}) }, "addonsConfig": cluster.addons,
        "workloadIdentityConfig": cluster.workload_pool.as_ref().map_or(json!({}), |pool| json!({"workloadPool": pool})),
        "resourceLabels": cluster.labels, "labelFingerprint": fingerprint(&cluster.labels), "etag": fingerprint(cluster),
    })
}

/// A cluster's latest operation.
fn operation(name: &str, cluster: &Cluster, now: f64) -> Value {
    json!({
        "name": format!("operation-{}", name.rsplit('/').next().unwrap_or_default()), "operationType": "UPDATE_CLUSTER",
        "status": if now < cluster.busy_until { "RUNNING" } else { "DONE" }, "targetLink": format!("https://container.googleapis.com/v1/{name}"),
    })
}

fn update(cluster: &mut Cluster, body: &Value, now: f64) -> Answer<()> {
    if now < cluster.busy_until {
        return refuse(
            400,
            "FAILED_PRECONDITION",
            "the cluster is running an incompatible operation",
        );
    }
    if let Some(addons) = body["update"]["desiredAddonsConfig"].as_object() {
        if body["update"]["etag"]
            .as_str()
            .is_some_and(|etag| etag != fingerprint(cluster))
        {
            return refuse(409, "ABORTED", "the ETag is stale");
        }
        if cluster.needs_workload_pool && cluster.workload_pool.is_none() {
            return refuse(
                400,
                "FAILED_PRECONDITION",
                "the add-on needs Workload Identity",
            );
        }
        cluster.addons.retain(|_, _| !cluster.resets_addons);
        cluster.addons.extend(addons.clone());
    } else {
        if body["labelFingerprint"] != fingerprint(&cluster.labels) {
            return refuse(400, "FAILED_PRECONDITION", "the label fingerprint is stale");
        }
        let is_valid = |text: &String| {
            text.len() <= 63
                && text
                    .chars()
                    .all(|c| c.is_lowercase() || c.is_numeric() || "_-".contains(c))
        };
        let labels = Tags::deserialize(&body["resourceLabels"]).ok();
        let labels = labels.filter(|labels| {
            labels.len() <= 64
                && labels
                    .iter()
                    .all(|(key, value)| is_valid(key) && is_valid(value))
        });
        cluster.labels = labels.ok_or(Refusal(
            400,
            "INVALID_ARGUMENT",
            "the labels are not valid".to_owned(),
        ))?;
    }
    cluster.busy_until = now + cluster.update_takes;
    Ok(())
}
