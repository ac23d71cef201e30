//! The function on OCI Functions, which speaks Fn's `http-stream` contract on a Unix socket.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::time::Duration;
use std::{fs, io};

use reqwest::StatusCode;
use tokio::net::UnixListener;

use super::Oci;
use crate::core::model::error::EventError;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::engine::invocation::{self, Answer};
use crate::engine::notify::Notebook;
use crate::engine::{Provider, Run};
use crate::support::clock::Clock;
use crate::support::http::{self, Invocation};
use crate::support::input::variable;
use crate::support::{Error, config};

/// OCI's default timeout, for a call that states no deadline.
const DEFAULT_TIMEOUT: Duration = Duration::from_secs(30);

pub async fn serve() -> Result<(), Error> {
    let run = Run::new(config::load(None)?, Clock::Real);
    if let Some(format) = variable("FN_FORMAT").filter(|format| format != "http-stream") {
        return Err(format!("FN_FORMAT is {format}, and only http-stream is supported").into());
    }
    let address = variable("FN_LISTENER").unwrap_or_default();
    let path = address
        .strip_prefix("unix:")
        .ok_or("FN_LISTENER is not unix:PATH: this program runs on OCI Functions")?;
    let mut oci = Oci::discover(None, None, run).await?;
    oci.compartment = variable("MOUNTLINK_OCI_COMPARTMENT");
    oci.log_group = variable("FN_FN_NAME");
    let notebook = Notebook::default();
    let listener =
        listen(Path::new(path)).map_err(|error| format!("cannot listen on {path}: {error}"))?;
    Ok(http::serve(
        listener,
        async |invocation| answer(&oci, &notebook, invocation).await,
        std::future::pending(),
    )
    .await?)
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

async fn answer(
    oci: &Oci,
    notebook: &Notebook,
    invocation: Invocation,
) -> (StatusCode, Vec<Outcome>) {
    let deadline = invocation
        .headers
        .get("fn-deadline")
        .and_then(|value| value.to_str().ok()?.parse().ok());
    let deadline = deadline.unwrap_or_else(|| oci.run.clock.after(DEFAULT_TIMEOUT));
    let oci = oci.with(oci.run.ending_by(deadline));
    let answer = match invocation.body {
        Ok(body) if !asks_for_sweep(&body) => {
            invocation::handle_events(&oci, notebook, &body).await
        }
        Ok(_) if !oci.compartments().is_empty() => invocation::sweep(&oci, notebook).await,
        Ok(_) => {
            let message = "an empty body asks for a sweep, which needs MOUNTLINK_OCI_COMPARTMENT";
            Answer::refusing(&oci, EventError::Malformed(message.to_owned()))
        }
        Err(error) => Answer::refusing(&oci, error),
    };
    // Any other status makes the agent discard the container. A sweep that ran out of time gets
    // 200, since OCI's alarms cannot tell its 504 from that of a function that hangs.
    let status = match answer.status {
        Some(Status::Failed) => StatusCode::BAD_GATEWAY,
        Some(Status::Waiting) => StatusCode::GATEWAY_TIMEOUT,
        _ => StatusCode::OK,
    };
    (status, answer.outcomes)
}

/// Oracle does not say what body a schedule with no payload sends, so every way to say nothing counts.
fn asks_for_sweep(body: &[u8]) -> bool {
    let start: Vec<u8> = body
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace())
        .take(5)
        .collect();
    matches!(&start[..], b"" | b"{}" | b"null")
}
