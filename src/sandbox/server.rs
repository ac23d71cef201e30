//! Serves a sandbox on loopback, with a few calls of its own under `/_sandbox/` for tests.

use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use axum::Router;
use axum::body::{Body, Bytes};
use axum::http::{HeaderMap, Method, StatusCode, Uri};
use axum::response::{AppendHeaders, IntoResponse};
use axum::serve::ListenerExt;
use serde_json::json;
use tokio::net::TcpListener;

use super::fault::Delivery;
use super::{Request, Response, Sandbox};

/// It stops when it is dropped.
pub struct SandboxServer {
    pub url: String,
    sandbox: Arc<Mutex<Sandbox>>,
    task: tokio::task::JoinHandle<std::io::Result<()>>,
}

fn lock(sandbox: &Mutex<Sandbox>) -> MutexGuard<'_, Sandbox> {
    sandbox.lock().unwrap_or_else(PoisonError::into_inner)
}

impl SandboxServer {
    /// With port 0, any free port is taken.
    pub async fn start(sandbox: Sandbox, port: u16) -> std::io::Result<Self> {
        let listener = TcpListener::bind(("127.0.0.1", port)).await?;
        let (url, sandbox) = (
            format!("http://{}", listener.local_addr()?),
            Arc::new(Mutex::new(sandbox)),
        );
        let shared = sandbox.clone();
        let answer = move |method: Method, uri: Uri, headers: HeaderMap, body: Bytes| async move {
            let request = Request::new(
                method.as_str(),
                uri.path_and_query().map_or("/", |target| target.as_str()),
                headers,
                body.into(),
            );
            let (delivery, latency) = {
                let mut sandbox = lock(&shared);
                control(&mut sandbox, &request).map_or_else(
                    || (sandbox.deliver(&request), sandbox.world.faults.latency_ms),
                    |own| (Delivery::Reply(own), 0),
                )
            };
            if latency > 0 {
                tokio::time::sleep(Duration::from_millis(latency)).await;
            }
            send(delivery).await
        };
        let listener = listener.tap_io(|connection| drop(connection.set_nodelay(true)));
        Ok(Self {
            url,
            sandbox,
            task: tokio::spawn(axum::serve(listener, Router::new().fallback(answer)).into_future()),
        })
    }

    pub fn sandbox(&self) -> MutexGuard<'_, Sandbox> {
        lock(&self.sandbox)
    }
}

impl Drop for SandboxServer {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn send(delivery: Delivery) -> axum::response::Response {
    match delivery {
        Delivery::Reply(response) => {
            let status =
                StatusCode::from_u16(response.status).unwrap_or(StatusCode::INTERNAL_SERVER_ERROR);
            (
                status,
                AppendHeaders(response.headers),
                Body::from(response.body),
            )
                .into_response()
        }
        Delivery::Silence => std::future::pending().await,
        // When a body fails at once, the server drops the connection before it has sent the head.
        Delivery::Closed => {
            let failure = Err::<Bytes, _>(std::io::Error::other("the world says so"));
            Body::from_stream(futures_util::stream::iter([failure])).into_response()
        }
    }
}

fn control(sandbox: &mut Sandbox, request: &Request) -> Option<Response> {
    let reply = match (
        request.method.as_str(),
        request.path.strip_prefix("/_sandbox/")?,
    ) {
        ("GET", "world") => json!(sandbox.world),
        ("POST", "calls") => {
            sandbox.targets.clear();
            json!(std::mem::take(&mut sandbox.calls))
        }
        ("POST", "requests") => {
            let both = sandbox.calls.drain(..).zip(sandbox.targets.drain(..));
            both.map(|(call, target)| format!("{call} {target}"))
                .collect()
        }
        ("POST", "queue") => json!(std::mem::take(&mut sandbox.aws.queue)),
        ("POST", "published") => json!(std::mem::take(&mut sandbox.aws.published)),
        ("POST", "advance") => {
            sandbox.skipped = sandbox
                .skipped
                .saturating_add(Duration::from_secs(request.number("seconds")? as u64));
            json!({})
        }
        ("POST", "patch") => match sandbox.patch(&request.json) {
            Ok(()) => json!({}),
            Err(cause) => return Some(Response::text(400, &cause)),
        },
        _ => return None,
    };
    Some(Response::json(200, &reply))
}
