//! The service on Cloud Run. `POST /` takes a Pub/Sub push or an Eventarc body, and `POST /sweep` sweeps the project.
//!
//! It checks no caller: Cloud Run's IAM does, and the service must not be public.

use std::time::Duration;

use reqwest::StatusCode;
use tokio::net::TcpListener;

use super::Gcp;
use crate::clock::Clock;
use crate::config::Config;
use crate::core::outcome::{Outcome, Status, Tally};
use crate::http::{self, Call};
use crate::input::variable;
use crate::run::Run;
use crate::{Error, envelope, log};

/// How long a request is held while a cluster is busy. The deployment allows a request five minutes.
pub const WAIT: Duration = Duration::from_secs(240);

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(Config::load(None)?, Clock::Real);
    let number = |name, default: u64| {
        variable(name).map_or(Ok(default), |text| {
            text.trim()
                .parse()
                .map_err(|_| format!("{name} is not a number"))
        })
    };
    let wait = Duration::from_secs(number("MOUNTLINK_WAIT_SECONDS", WAIT.as_secs())?);
    // Cloud Run sets K_SERVICE. Anywhere else there is no IAM in front, so only this machine may call.
    let host = if variable("K_SERVICE").is_some() {
        "0.0.0.0"
    } else {
        "127.0.0.1"
    };
    let gcp = Gcp::discover(run)?;
    let listener = TcpListener::bind(format!("{host}:{}", number("PORT", 8080)?))
        .await
        .map_err(|error| format!("cannot listen on PORT: {error}"))?;
    log::line(&serde_json::json!({"listening": listener.local_addr()?}));
    Ok(http::serve(listener, async |call| {
        answer(
            &gcp.with(gcp.run.ending_by(gcp.run.clock.after(wait))),
            call,
        )
        .await
    })
    .await?)
}

async fn answer(gcp: &Gcp, call: Call) -> (StatusCode, Vec<Outcome>) {
    let mut outcomes = Vec::new();
    if call.path == "/sweep" {
        let mut tally = Tally::default();
        gcp.sweep(
            &variable("MOUNTLINK_GCP_PROJECT").unwrap_or_default(),
            |outcome| {
                log::line(&outcome);
                tally.add(&outcome);
                outcomes.push(outcome);
            },
        )
        .await;
        log::digest(&tally);
    } else {
        for entry in call.body.map_or_else(
            |problem| vec![Err(problem)],
            |body| envelope::open_bytes(&body),
        ) {
            let outcome = gcp.handle(entry, true).await;
            log::flagged(&outcome);
            outcomes.push(outcome);
        }
    }
    // Pub/Sub delivers again after any status but a success, so a refusal has to be one.
    let status = match outcomes.iter().map(|outcome| outcome.status).max() {
        Some(Status::Failed) => StatusCode::INTERNAL_SERVER_ERROR,
        Some(Status::Waiting) => StatusCode::SERVICE_UNAVAILABLE,
        _ => StatusCode::OK,
    };
    (status, outcomes)
}
