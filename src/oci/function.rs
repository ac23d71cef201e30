//! The function on OCI Functions, which speaks Fn's `http-stream` contract on a Unix socket.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use reqwest::StatusCode;
use tokio::net::UnixListener;

use super::Oci;
use crate::clock::Clock;
use crate::config::Config;
use crate::core::outcome::{Outcome, Status, Tally};
use crate::http::{self, Call};
use crate::input::{bad_event, variable};
use crate::run::Run;
use crate::{Error, envelope, log};

/// OCI's default timeout, for a call that states no deadline.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(Config::load(None)?, Clock::Real);
    if let Some(format) = variable("FN_FORMAT").filter(|format| format != "http-stream") {
        return Err(format!("FN_FORMAT is {format}, and only http-stream is supported").into());
    }
    let address = variable("FN_LISTENER").unwrap_or_default();
    let path = address
        .strip_prefix("unix:")
        .ok_or("FN_LISTENER is not unix:PATH: this program runs on OCI Functions")?;
    let oci = Oci::discover(None, None, run)?;
    let listener =
        listen(Path::new(path)).map_err(|error| format!("cannot listen on {path}: {error}"))?;
    Ok(http::serve(listener, async |call| answer(&oci, call).await).await?)
}

/// The agent connects as soon as `path` exists, so the socket is made ready under another name and then linked to.
fn listen(path: &Path) -> io::Result<UnixListener> {
    let name = format!("real-{}", path.file_name().unwrap_or_default().display());
    let real = path.with_file_name(&name);
    for stale in [path, &real] {
        let _ = fs::remove_file(stale);
    }
    let listener = UnixListener::bind(&real)?;
    fs::set_permissions(&real, fs::Permissions::from_mode(0o666))?;
    symlink(name, path)?;
    Ok(listener)
}

async fn answer(oci: &Oci, call: Call) -> (StatusCode, Vec<Outcome>) {
    let deadline = call
        .headers
        .get("fn-deadline")
        .and_then(|value| value.to_str().ok()?.parse().ok());
    let oci = oci.with(
        oci.run
            .ending_by(deadline.unwrap_or_else(|| oci.run.clock.after(DEFAULT_TIMEOUT))),
    );
    let mut outcomes = Vec::new();
    match call.body {
        Ok(body) if body.trim_ascii().is_empty() => outcomes = sweep(&oci).await,
        body => {
            for event in body.map_or_else(
                |problem| vec![Err(problem)],
                |body| envelope::open_bytes(&body),
            ) {
                outcomes.extend(
                    oci.handle(event, true)
                        .await
                        .into_iter()
                        .inspect(log::flagged),
                );
            }
        }
    }
    // Any other status makes the agent discard the container.
    let status = match outcomes.iter().map(|outcome| outcome.status).max() {
        Some(Status::Failed) => StatusCode::BAD_GATEWAY,
        Some(Status::Waiting) => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::OK,
    };
    (status, outcomes)
}

async fn sweep(oci: &Oci) -> Vec<Outcome> {
    let compartment = variable("MOUNTLINK_OCI_COMPARTMENT");
    let (mut outcomes, mut tally) = (Vec::new(), Tally::default());
    let mut report = |outcome: Outcome| {
        log::line(&outcome);
        tally.add(&outcome);
        outcomes.push(outcome);
    };
    if oci.compartments(compartment.as_deref()).is_empty() {
        report(oci.outcome().stopped(bad_event(
            "an empty body asks for a sweep, which needs MOUNTLINK_OCI_COMPARTMENT",
        )));
    }
    oci.sweep(compartment.as_deref(), report).await;
    log::digest(&tally);
    outcomes
}
