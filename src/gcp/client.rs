//! The one way in which every GKE call is made, and the one place where its errors are sorted into faults.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use google_cloud_auth::credentials::{AccessTokenCredentials, Builder};
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{JobId, ResourceId};
use crate::engine::Run;
use crate::support::http::{self, Reply};
use crate::support::{Error, root_cause};

const API: &str = "https://container.googleapis.com";

#[derive(Clone)]
pub struct Gcp {
    pub run: Run,
    /// The project to sweep.
    pub project: Option<String>,
    origin: String,
    client: reqwest::Client,
    credentials: Option<AccessTokenCredentials>,
    memory: Arc<Mutex<Memory>>,
}

/// What this process knows of its own updates, which may outlast the request that began them.
#[derive(Default)]
pub struct Memory {
    /// The add-ons that each cluster had when the update began.
    pub addons_before: BTreeMap<ResourceId, Map<String, Value>>,
    pub jobs: BTreeSet<JobId>,
}

impl Gcp {
    /// With an `endpoint`, every call goes there. If that is on loopback, no credentials are sought.
    pub fn new(endpoint: Option<Url>, run: Run) -> Result<Self, Error> {
        let credentials = match &endpoint {
            Some(url) if http::is_loopback(url) => None,
            _ => {
                let found = Builder::default().build_access_token_credentials();
                Some(found.map_err(|error| format!("no Google credentials: {error}"))?)
            }
        };
        Ok(Self {
            run,
            project: None,
            origin: endpoint
                .as_ref()
                .map_or(API, Url::as_str)
                .trim_end_matches('/')
                .to_owned(),
            client: http::client(endpoint.as_ref())?,
            credentials,
            memory: Arc::default(),
        })
    }

    pub fn discover(run: Run) -> Result<Self, Error> {
        Self::new(http::endpoint("MOUNTLINK_GCP_ENDPOINT")?, run)
    }

    pub fn memory(&self) -> MutexGuard<'_, Memory> {
        self.memory.lock().unwrap_or_else(PoisonError::into_inner)
    }

    /// `permission` is what IAM must allow, for messages.
    pub async fn get<T: DeserializeOwned>(
        &self,
        permission: &str,
        path: &str,
    ) -> Result<T, CloudError> {
        self.run
            .read(permission, || {
                self.send(permission, Method::GET, path, None)
            })
            .await
    }

    pub async fn update<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, CloudError> {
        let permission = "container.clusters.update";
        self.run
            .write(permission, self.send(permission, method, path, Some(body)))
            .await
    }

    async fn send<T: DeserializeOwned>(
        &self,
        permission: &str,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<T, CloudError> {
        let mut request = self
            .client
            .request(method, format!("{}/v1/{path}", self.origin));
        if let Some(credentials) = &self.credentials {
            let token = credentials.access_token().await.map_err(|error| {
                let fault = if error.is_transient() {
                    Fault::CredentialsChanging
                } else {
                    Fault::Denied
                };
                fault.saying(format!("no Google access token: {}", root_cause(&error)))
            })?;
            request = request.bearer_auth(token.token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let request = request.build().map_err(|error| {
            Fault::Rejected.saying(format!("{permission} was not sent: {}", root_cause(&error)))
        })?;
        let reply = Reply::to(permission, &self.client, request).await?;
        // GKE's replies have no request id.
        tracing::debug!(
            call = permission,
            http_status = reply.status.as_u16(),
            "answered"
        );
        if !reply.status.is_success() {
            return Err(classify(permission, &reply));
        }
        reply.json(permission)
    }
}

fn classify(permission: &str, reply: &Reply) -> CloudError {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let [code, message] =
        ["status", "message"].map(|member| body["error"][member].as_str().unwrap_or_default());
    let said = format!(
        "{permission} gave {} {code}: {message}",
        reply.status.as_u16()
    );
    match (reply.status.as_u16(), code) {
        (401 | 403, _) => Fault::Denied.saying(format!(
            "the service account needs {permission} ({code}: {message})"
        )),
        // This refusal has no code of its own.
        (400, _) if message.contains("Workload Identity") => {
            Fault::NeedsWorkloadIdentity.saying(format!("{said}; switch that on first"))
        }
        (404, "NOT_FOUND") => Fault::NotFound.saying(said),
        // Another operation, a stale ETag or a stale label fingerprint. All call for a new read.
        (_, "FAILED_PRECONDITION" | "ABORTED") => Fault::Outdated.saying(said),
        (429, _) => Fault::Throttled.saying(said),
        (500.., _) => Fault::Unanswered.saying(said),
        _ => Fault::Rejected.saying(said),
    }
}
