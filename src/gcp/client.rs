//! The one way in which every GKE call is made, and the one place where its errors become reasons.

use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use google_cloud_auth::credentials::{AccessTokenCredentials, Builder};
use reqwest::{Method, Url};
use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use crate::core::outcome::{Problem, Reason};
use crate::http::{self, Reply};
use crate::run::{Run, root_cause};

const API: &str = "https://container.googleapis.com";

#[derive(Clone)]
pub struct Gcp {
    pub run: Run,
    origin: String,
    client: reqwest::Client,
    credentials: Option<AccessTokenCredentials>,
    addons_before: Arc<Mutex<BTreeMap<String, Map<String, Value>>>>,
}

impl Gcp {
    /// With an `endpoint`, every call goes there. If that is on loopback, no credentials are sought.
    pub fn new(endpoint: Option<Url>, run: Run) -> Result<Self, String> {
        let credentials = match &endpoint {
            Some(url) if http::is_loopback(url) => None,
            _ => Some(
                Builder::default()
                    .build_access_token_credentials()
                    .map_err(|error| format!("no Google credentials: {error}"))?,
            ),
        };
        let origin = endpoint
            .as_ref()
            .map_or(API, Url::as_str)
            .trim_end_matches('/')
            .to_owned();
        Ok(Self {
            run,
            origin,
            client: http::client(endpoint.as_ref())?,
            credentials,
            addons_before: Arc::default(),
        })
    }

    pub fn discover(run: Run) -> Result<Self, String> {
        Self::new(http::endpoint("MOUNTLINK_GCP_ENDPOINT")?, run)
    }

    pub fn with(&self, run: Run) -> Self {
        Self {
            run,
            ..self.clone()
        }
    }

    /// The add-ons that each cluster had when this process began to update it.
    pub fn addons_before(&self) -> MutexGuard<'_, BTreeMap<String, Map<String, Value>>> {
        self.addons_before
            .lock()
            .unwrap_or_else(PoisonError::into_inner)
    }

    /// `permission` is what IAM must allow, for messages.
    pub async fn get<T: DeserializeOwned>(
        &self,
        permission: &str,
        path: &str,
    ) -> Result<T, Problem> {
        self.run
            .read(permission, || {
                self.send(permission, Method::GET, path, None)
            })
            .await?
            .json(permission)
    }

    pub async fn update<T: DeserializeOwned>(
        &self,
        method: Method,
        path: &str,
        body: &Value,
    ) -> Result<T, Problem> {
        let permission = "container.clusters.update";
        self.run
            .write(permission, self.send(permission, method, path, Some(body)))
            .await?
            .json(permission)
    }

    async fn send(
        &self,
        permission: &str,
        method: Method,
        path: &str,
        body: Option<&Value>,
    ) -> Result<Reply, Problem> {
        let mut request = self
            .client
            .request(method, format!("{}/v1/{path}", self.origin));
        if let Some(credentials) = &self.credentials {
            let token = credentials.access_token().await.map_err(|error| {
                let problem = Reason::AccessDenied
                    .because(format!("no Google access token: {}", root_cause(&error)));
                if error.is_transient() {
                    problem.transient()
                } else {
                    problem
                }
            })?;
            request = request.bearer_auth(token.token);
        }
        if let Some(body) = body {
            request = request.json(body);
        }
        let request = request.build().map_err(|error| {
            Reason::CloudError.because(format!("{permission} was not sent: {}", root_cause(&error)))
        })?;
        let reply = Reply::to(permission, &self.client, request).await?;
        if reply.status.is_success() {
            Ok(reply)
        } else {
            Err(classify(permission, &reply))
        }
    }
}

fn classify(permission: &str, reply: &Reply) -> Problem {
    let body: Value = serde_json::from_slice(&reply.body).unwrap_or_default();
    let (code, message) = (
        body["error"]["status"].as_str().unwrap_or_default(),
        body["error"]["message"].as_str().unwrap_or_default(),
    );
    let said = format!(
        "{permission} gave {} {code}: {message}",
        reply.status.as_u16()
    );
    match (reply.status.as_u16(), code) {
        (401 | 403, _) => Reason::AccessDenied.because(format!(
            "the service account needs {permission} ({code}: {message})"
        )),
        (400, _) if message.contains("Workload Identity") => {
            Reason::NoWorkloadIdentity.because(format!("{said}; switch that on first"))
        }
        (404, "NOT_FOUND") => Reason::Gone.because(said),
        // Another operation, a stale ETag or a stale label fingerprint. Their wording varies, and all call for a new read.
        (_, "FAILED_PRECONDITION" | "ABORTED") => Reason::Busy.because(said).transient(),
        (429, _) => Reason::Throttled.because(said).transient(),
        (500.., _) => Reason::CloudError.because(said).transient(),
        _ => Reason::CloudError.because(said),
    }
}
