//! The sandbox's GKE, and the `gcp` part of a world file.

use std::collections::BTreeMap;

use jiff::{SignedDuration, Timestamp};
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
    pub(super) labels: Tags,
    /// When its latest operation ends. If it is 0, that was an hour before the world began.
    busy_until: f64,
    update_takes: f64,
    /// Whether an update of one add-on resets the others, which Google does not rule out.
    resets_addons: bool,
    /// Whether an add-on is refused without a workload pool, as users report.
    needs_workload_pool: bool,
}

/// The operations on each cluster, up to the latest that a call began.
#[derive(Default)]
pub struct State(BTreeMap<String, Vec<Operation>>);

#[derive(Clone)]
struct Operation {
    name: String,
    ends: f64,
}

impl State {
    /// A cluster's operations, oldest first. A `busy_until` that no call set is the end of another party's.
    fn operations(&self, name: &str, cluster: &Cluster) -> Vec<Operation> {
        let mut all = self.0.get(name).cloned().unwrap_or_default();
        if all
            .last()
            .is_none_or(|last| last.ends != cluster.busy_until)
        {
            let is_set = cluster.busy_until != 0.0;
            let ends = if is_set { cluster.busy_until } else { -3600.0 };
            all.push(Operation::new(name, all.len(), ends));
        }
        all
    }
}

impl Operation {
    fn new(cluster: &str, position: usize, ends: f64) -> Self {
        let name = format!("operation-{}", fingerprint(&(cluster, position, ends)));
        Self { name, ends }
    }

    /// `now` is in the world's seconds, and `time` is the same moment on the clock.
    fn describe(&self, cluster: &str, now: f64, time: Timestamp) -> Value {
        let mut reply = json!({
            "name": self.name, "operationType": "UPDATE_CLUSTER", "status": "RUNNING",
            "targetLink": format!("https://container.googleapis.com/v1/{cluster}"),
        });
        if now >= self.ends {
            let age = SignedDuration::try_from_secs_f64(now - self.ends).ok();
            let ended = age.and_then(|age| time.checked_sub(age).ok());
            reply["status"] = "DONE".into();
            reply["endTime"] = json!(ended.unwrap_or(Timestamp::UNIX_EPOCH));
        }
        reply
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
        Failure::NotInRegion => refuse(404, "NOT_FOUND", "the world says so"),
    })
}

pub fn serve(sandbox: &mut Sandbox, request: &Request, route: &Route) -> Response {
    let (now, time) = (sandbox.elapsed(), sandbox.clock.now());
    let [project, location, last] =
        [0, 1, 2].map(|index| route.ids.get(index).map_or("", String::as_str));
    let short = last.trim_end_matches(":setResourceLabels");
    let name = format!("projects/{project}/locations/{location}/clusters/{short}");
    sandbox.remember_tags(&name);
    let (clusters, state) = (&mut sandbox.world.gcp.clusters, &mut sandbox.gcp);
    let in_project = || {
        clusters
            .iter()
            .filter(|(name, _)| name.starts_with(&format!("projects/{project}/")))
    };
    let operations = || {
        in_project().flat_map(|(name, cluster)| {
            let all = state.operations(name, cluster).into_iter();
            all.map(|operation| operation.describe(name, now, time))
        })
    };
    respond(match route.name.as_str() {
        "gke:ListClusters" => Ok(
            json!({"clusters": in_project().map(|(name, cluster)| describe(name, cluster)).collect::<Value>()}),
        ),
        "gke:ListOperations" => Ok(json!({"operations": operations().collect::<Value>()})),
        "gke:GetOperation" => operations()
            .find(|operation| operation["name"] == last)
            .ok_or_else(|| Refusal(404, "NOT_FOUND", format!("{last} does not exist"))),
        call => match clusters.get_mut(&name) {
            None => refuse(404, "NOT_FOUND", format!("{name} does not exist")),
            Some(cluster) if call == "gke:GetCluster" => Ok(describe(&name, cluster)),
            Some(cluster) => {
                let mut all = state.operations(&name, cluster);
                update(cluster, &request.json, now).map(|()| {
                    let operation = Operation::new(&name, all.len(), cluster.busy_until);
                    let reply = operation.describe(&name, now, time);
                    all.push(operation);
                    state.0.insert(name, all);
                    reply
                })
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
