//! The service on Cloud Run. `POST /` takes a Pub/Sub push or an Eventarc body, and `POST /sweep` sweeps the project.
//!
//! It checks no caller: Cloud Run's IAM does, and the service must not be public.

use std::time::Duration;

use reqwest::StatusCode;
use tokio::net::TcpListener;
use tokio::signal::unix::{SignalKind, signal};

use super::Gcp;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::engine::invocation::{self, Answer};
use crate::engine::notify::Notebook;
use crate::engine::{Provider, Run};
use crate::support::clock::Clock;
use crate::support::http::{self, Invocation};
use crate::support::input::variable;
use crate::support::{Error, config, log};

/// How long a request is held while a cluster is busy. The deployment allows a request five minutes.
const WAIT_SECONDS: u64 = 240;

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(config::load(None)?, Clock::Real);
    let wait = Duration::from_secs(number("MOUNTLINK_WAIT_SECONDS", WAIT_SECONDS)?);
    let mut gcp = Gcp::discover(run.clone())?;
    gcp.project = variable("MOUNTLINK_GCP_PROJECT");

    // Cloud Run sends this before it takes an instance away.
    let mut terminate = signal(SignalKind::terminate())?;
    let shutdown = async move {
        terminate.recv().await;
        run.end_soon();
    };
    // Cloud Run sets K_SERVICE. Anywhere else there is no IAM in front, so only this machine may call.
    let host = if variable("K_SERVICE").is_some() {
        "0.0.0.0"
    } else {
        "127.0.0.1"
    };
    let binding = TcpListener::bind(format!("{host}:{}", number("PORT", 8080)?));
    let listener = binding
        .await
        .map_err(|error| format!("cannot listen on PORT: {error}"))?;
    log::line(&serde_json::json!({"listening": listener.local_addr()?}));

    let notebook = Notebook::default();
    let work = async |invocation| {
        answer(
            &gcp.with(gcp.run.ending_by(gcp.run.clock.after(wait))),
            &notebook,
            invocation,
        )
        .await
    };
    Ok(http::serve(listener, work, shutdown).await?)
}

fn number(name: &str, default: u64) -> Result<u64, Error> {
    let Some(text) = variable(name) else {
        return Ok(default);
    };
    text.trim()
        .parse()
        .map_err(|_| format!("{name} is not a number").into())
}

async fn answer(
    gcp: &Gcp,
    notebook: &Notebook,
    invocation: Invocation,
) -> (StatusCode, Vec<Outcome>) {
    let answer = match invocation.body {
        _ if invocation.path == "/sweep" => invocation::sweep(gcp, notebook).await,
        Ok(body) => invocation::handle_events(gcp, notebook, &body).await,
        Err(error) => Answer::refusing(gcp, error),
    };
    // Pub/Sub delivers again after any status but a success, so a refusal has to be one.
    let status = match answer.status {
        Some(Status::Failed) => StatusCode::INTERNAL_SERVER_ERROR,
        Some(Status::Waiting) => StatusCode::SERVICE_UNAVAILABLE,
        _ if answer.is_unfinished_sweep => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::OK,
    };
    (status, answer.outcomes)
}
