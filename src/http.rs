//! HTTP for the clouds that have no SDK here: the client that calls them, and the server that they call.

use axum::Router;
use axum::body::Bytes;
use axum::extract::DefaultBodyLimit;
use axum::http::{HeaderMap, StatusCode, Uri};
use axum::routing::post;
use futures_util::{StreamExt, future, stream};
use reqwest::Url;
use tokio::sync::{mpsc, oneshot};

use crate::core::outcome::{Outcome, Problem, Reason};
use crate::input::variable;
use crate::run::root_cause;

/// OCI Functions takes at most 6 MB, and a log entry on Pub/Sub is far smaller.
const MAX_BODY: usize = 6 << 20;

/// The base URL that a variable sends every call to, if it is set.
pub fn endpoint(name: &str) -> Result<Option<Url>, String> {
    let parse = |text: String| {
        Url::parse(text.trim())
            .ok()
            .filter(|url| url.has_host() && url.scheme().starts_with("http"))
    };
    variable(name)
        .map(|text| parse(text).ok_or(format!("{name} is not a URL such as http://127.0.0.1:4599")))
        .transpose()
}

pub fn is_loopback(url: &Url) -> bool {
    let host = url.host_str().unwrap_or_default();
    host == "localhost"
        || host
            .trim_matches(['[', ']'])
            .parse::<std::net::IpAddr>()
            .is_ok_and(|address| address.is_loopback())
}

/// A client that follows no redirect, since requests carry credentials, and uses no proxy for loopback.
pub fn client(endpoint: Option<&Url>) -> Result<reqwest::Client, String> {
    let mut builder =
        reqwest::Client::builder().user_agent(concat!("mountlink/", env!("CARGO_PKG_VERSION")));
    if endpoint.is_some_and(is_loopback) {
        builder = builder.no_proxy();
    }
    if endpoint.is_some_and(|url| url.scheme() == "http") {
        builder = builder.tls_certs_only([]);
    }
    builder
        .redirect(reqwest::redirect::Policy::none())
        .build()
        .map_err(|error| root_cause(&error))
}

pub struct Reply {
    pub status: StatusCode,
    pub headers: HeaderMap,
    pub body: Bytes,
}

impl Reply {
    pub async fn to(
        name: &str,
        client: &reqwest::Client,
        request: reqwest::Request,
    ) -> Result<Self, Problem> {
        let exchange = async {
            let response = client.execute(request).await?;
            Ok(Self {
                status: response.status(),
                headers: response.headers().clone(),
                body: response.bytes().await?,
            })
        };
        let unreached = |error: reqwest::Error| {
            Reason::CloudError.because(format!("{name} got no answer: {}", root_cause(&error)))
        };
        exchange.await.map_err(|error| unreached(error).transient())
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    pub fn json<T: serde::de::DeserializeOwned>(&self, name: &str) -> Result<T, Problem> {
        serde_path_to_error::deserialize(&mut serde_json::Deserializer::from_slice(&self.body))
            .map_err(|error| {
                Reason::CloudError.because(format!("the reply to {name} cannot be read: {error}"))
            })
    }
}

/// A POST to a function.
pub struct Call {
    pub path: String,
    pub headers: HeaderMap,
    /// `Err` if the body was too large, or was cut off.
    pub body: Result<Bytes, Problem>,
}

/// Answers every POST with a status and its outcomes. The work is done outside the connection's task, so that a
/// caller that hangs up does not cut it off.
pub async fn serve<L>(
    listener: L,
    work: impl AsyncFn(Call) -> (StatusCode, Vec<Outcome>),
) -> std::io::Result<()>
where
    L: axum::serve::Listener<Addr: std::fmt::Debug>,
{
    let (sender, mut calls) = mpsc::unbounded_channel();
    let accept =
        move |uri: Uri,
              headers: HeaderMap,
              body: Result<Bytes, axum::extract::rejection::BytesRejection>| async move {
            let body = body.map_err(|cause| {
                Reason::BadEvent.because(format!(
                    "the body cannot be read, or is over 6 MiB: {cause}"
                ))
            });
            let (answer, answered) = oneshot::channel();
            let _ = sender.send((
                Call {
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
                serde_json::to_string(&outcomes).unwrap_or_default(),
            )
        };
    let router = Router::new()
        .fallback(post(accept))
        .layer(DefaultBodyLimit::max(MAX_BODY));
    let working = stream::poll_fn(|context| calls.poll_recv(context)).for_each_concurrent(
        None,
        async |(call, answer)| {
            let _ = answer.send(work(call).await);
        },
    );
    future::join(axum::serve(listener, router).into_future(), working)
        .await
        .0
}
