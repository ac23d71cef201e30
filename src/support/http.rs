//! HTTP for the clouds that have no SDK here: the client that calls them, and the server that they call.

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::extract::rejection::BytesRejection;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::routing::post;
use futures_util::{StreamExt, future, stream};
use reqwest::Url;
use tokio::sync::{mpsc, oneshot};

use super::input::variable;
use super::{log, root_cause};
use crate::core::model::error::{CloudError, EventError, Fault};
use crate::core::plan::outcome::Outcome;

/// OCI Functions takes at most 6 MB, and a log entry on Pub/Sub is far smaller.
const MAX_BODY: usize = 6 << 20;

#[derive(Debug, thiserror::Error)]
pub enum SetupError {
    #[error("{0} is not a URL such as http://127.0.0.1:4599")]
    NotUrl(&'static str),
    #[error("{}", root_cause(.0))]
    Client(reqwest::Error),
}

/// The base URL that a variable sends every call to, if it is set.
pub fn endpoint(name: &'static str) -> Result<Option<Url>, SetupError> {
    let Some(text) = variable(name) else {
        return Ok(None);
    };
    match Url::parse(text.trim()) {
        Ok(url) if url.has_host() && url.scheme().starts_with("http") => Ok(Some(url)),
        _ => Err(SetupError::NotUrl(name)),
    }
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    let address = host.trim_matches(['[', ']']).parse::<std::net::IpAddr>();
    host == "localhost" || address.is_ok_and(|address| address.is_loopback())
}

/// A client that follows no redirect, since requests carry credentials, and uses no proxy for loopback.
pub fn client(endpoint: Option<&Url>) -> Result<reqwest::Client, SetupError> {
    let mut builder = client_builder();
    if endpoint.is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    if endpoint.is_some_and(|url| url.scheme() == "http") {
        builder = builder.tls_certs_only([]);
    }
    builder.build().map_err(SetupError::Client)
}

/// A client for a machine's own metadata service, which speaks plain HTTP and whose keys no proxy may see.
pub fn direct_client() -> Result<reqwest::Client, SetupError> {
    let builder = client_builder().no_proxy().tls_certs_only([]);
    builder.build().map_err(SetupError::Client)
}

fn client_builder() -> reqwest::ClientBuilder {
    reqwest::Client::builder()
        .user_agent(super::USER_AGENT)
        .redirect(reqwest::redirect::Policy::none())
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    /// Sends the request of the call `name`.
    pub async fn to(
        name: &str,
        client: &reqwest::Client,
        request: reqwest::Request,
    ) -> Result<Self, CloudError> {
        let exchange = async {
            let response = client.execute(request).await?;
            Ok(Self {
                status: response.status(),
                headers: response.headers().clone(),
                body: response.bytes().await?,
            })
        };
        exchange.await.map_err(|error: reqwest::Error| {
            if error.is_connect() {
                super::connection_fault(&error)
                    .saying(format!("{name} could not connect: {}", root_cause(&error)))
            } else {
                Fault::Unanswered.saying(format!("{name} got no answer: {}", root_cause(&error)))
            }
        })
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, CloudError> {
        let parsed =
            serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&self.body));
        parsed.map_err(|error| {
            // What is not JSON was damaged on the way. What has another shape will have it again.
            let fault = if error.inner().is_data() {
                Fault::Rejected
            } else {
                Fault::Unanswered
            };
            fault.saying(format!("the reply to {name} cannot be read: {error}"))
        })
    }
}

/// A POST to a function.
pub struct Invocation {
    pub path: String,
    pub headers: HeaderMap,
    /// `Err` if the body was too large, or was cut off.
    pub body: Result<Bytes, EventError>,
}

/// Answers every POST with a status and its outcomes, until `shutdown` ends and all are answered.
///
/// The work is done outside the connection's task, so that a caller that hangs up does not cut it off.
pub async fn serve<L>(
    listener: L,
    work: impl AsyncFn(Invocation) -> (StatusCode, Vec<Outcome>),
    shutdown: impl Future<Output = ()> + Send + 'static,
) -> std::io::Result<()>
where
    L: axum::serve::Listener<Addr: std::fmt::Debug>,
{
    let (sender, mut invocations) = mpsc::unbounded_channel();
    let accept = move |uri: Uri, headers: HeaderMap, body: Result<Bytes, BytesRejection>| async move {
        let body = body.map_err(|cause| {
            EventError::Malformed(format!(
                "the body cannot be read, or is over 6 MiB: {cause}"
            ))
        });
        let (answer, answered) = oneshot::channel();
        let _ = sender.send((
            Invocation {
                path: uri.path().to_owned(),
                headers,
                body,
            },
            answer,
        ));
        let (status, outcomes) = answered
            .await
            .unwrap_or((StatusCode::BAD_GATEWAY, Vec::<Outcome>::new()));
        (
            status,
            [("content-type", "application/json")],
            log::json(&outcomes),
        )
    };
    let router = Router::new()
        .fallback(post(accept))
        .layer(DefaultBodyLimit::max(MAX_BODY));
    let serving = axum::serve(listener, router).with_graceful_shutdown(shutdown);
    let working = stream::poll_fn(|context| invocations.poll_recv(context)).for_each_concurrent(
        None,
        async |(invocation, answer)| {
            let _ = answer.send(work(invocation).await);
        },
    );
    future::join(serving.into_future(), working).await.0
}
