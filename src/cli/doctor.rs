//! Prints each of `doctor`'s checks as soon as those before it are made.

use std::time::Duration;

use anyhow::bail;
use futures_util::{FutureExt, StreamExt};
use tokio::signal::unix::{SignalKind, signal};

use super::output::{BOLD, GREEN, Output, RED, YELLOW, plain, styled};
use super::{Exit, Result};
use crate::commands::doctor::deployment::aws::OnAws;
use crate::commands::doctor::deployment::oci::OnOci;
use crate::commands::doctor::deployment::probe::{self, PROBE};
use crate::commands::doctor::deployment::{Deployment, EVENT_HOPS, SWEEP, TRAIL};
use crate::commands::doctor::{self, Check, Health, Probes};
use crate::commands::options::{Common, DoctorOptions};
use crate::commands::session::{Session, is_bad_profile};
use crate::core::catalog::clouds::Cloud;
use crate::core::count;
use crate::core::model::ids::ResourceRef;

pub async fn run(common: &Common, output: &Output, options: &DoctorOptions) -> Result {
    if let Some(name) = &options.deployment {
        return run_on_deployment(common, output, name, options).await;
    }
    let session = Session::open(common, &[], &[]).await?;
    let config = &session.run.config;
    let summary = format!(
        "mode {:?}, {} under clusters",
        config.mode,
        count(config.clusters.len(), "item")
    );
    let mut exit = show(
        output,
        &Health::Ok.of("configuration", summary.to_lowercase()),
    );
    let mut probes = match probes(&session).await {
        Ok(probes) => probes,
        Err(error) if is_bad_profile(&error) => return Err(error),
        Err(error) => {
            return Ok(show(
                output,
                &Health::Failed.of("credentials", format!("{error:#}")),
            ));
        }
    };
    while let Some(checks) = probes.next().await {
        for check in &checks {
            exit = exit.max(show(output, check));
            show_remedy(output, check);
        }
    }
    Ok(exit)
}

async fn run_on_deployment(
    common: &Common,
    output: &Output,
    name: &str,
    options: &DoctorOptions,
) -> Result {
    if common.world.is_some() {
        bail!("a world has no deployment: leave out --world");
    }
    let session = Session::open(common, options.probe.as_slice(), &[]).await?;
    let cloud = match name.starts_with("ocid1.fnfunc.") {
        true => Cloud::Oci,
        false if name.starts_with("ocid1.") || session.default_cloud() != Cloud::Aws => {
            bail!(
                "--deployment takes the name of a Lambda function, or the OCID of an OCI function"
            )
        }
        false => Cloud::Aws,
    };
    let storage = match &options.probe {
        Some(id) => Some(probe::storage(&session, cloud, id).await?),
        None => None,
    };
    let probe = storage
        .as_ref()
        .map(|storage| (storage, Duration::from_secs(options.wait.into())));
    match cloud {
        Cloud::Oci => {
            check_hops(output, OnOci::find(session.oci().await?, name).await, probe).await
        }
        Cloud::Aws | Cloud::Gcp => {
            check_hops(output, OnAws::find(session.aws().await?, name).await, probe).await
        }
    }
}

async fn check_hops(
    output: &Output,
    found: std::result::Result<impl Deployment, Check>,
    probe: Option<(&ResourceRef, Duration)>,
) -> Result {
    let (deployment, mut checks) = match found {
        Ok(deployment) => {
            let hops = deployment.hops().await;
            (Some(deployment), hops)
        }
        Err(check) => (None, vec![check]),
    };
    for check in &checks {
        show(output, check);
    }

    let mut is_interrupted = false;
    if let Some((deployment, (storage, wait))) = deployment.zip(probe) {
        let is_in_the_way = |check: &&Check| match check.status {
            Health::Failed => EVENT_HOPS.contains(&check.check.as_str()),
            // The answer would be in the same log.
            Health::Untried => check.check == SWEEP,
            Health::Ok | Health::Warning => false,
        };
        let answers = match checks.iter().find(is_in_the_way) {
            Some(check) => {
                let cause = match check.status {
                    Health::Failed => format!("`{}` has failed", check.check),
                    _ => "the function's log cannot be read".to_owned(),
                };
                vec![Health::Untried.of(PROBE, format!("not sent, since {cause}"))]
            }
            None => {
                let signal = signals()?;
                output.note(&format!(
                    "Tagging {}, and waiting up to {} s for the function's answer.",
                    storage.id,
                    wait.as_secs()
                ));
                output.restart_progress();
                let interrupted = signal.map(|()| is_interrupted = true);
                probe::send(&deployment, storage, wait, interrupted).await
            }
        };
        // The answer shows that some trail logs writes, whether or not that may be read.
        if answers
            .first()
            .is_some_and(|check| check.status == Health::Ok)
        {
            checks.retain(|check| check.check != TRAIL);
        }
        for check in &answers {
            show(output, check);
        }
        checks.extend(answers);
    }
    if let Some(first) = checks.iter().find(|check| check.status == Health::Failed) {
        show_remedy(output, first);
    }
    Ok(match checks.iter().map(|check| check.status).max() {
        _ if is_interrupted => Exit::Interrupted,
        Some(Health::Failed) => Exit::Trouble,
        Some(Health::Untried) => Exit::CheckFailed,
        Some(Health::Ok | Health::Warning) | None => Exit::Fine,
    })
}

/// From now on no signal ends the process, and the first ends this future.
fn signals() -> Result<impl Future<Output = ()>> {
    let mut interrupt = signal(SignalKind::interrupt())?;
    let mut terminate = signal(SignalKind::terminate())?;
    let mut hangup = signal(SignalKind::hangup())?;
    Ok(async move {
        tokio::select! {
            _ = interrupt.recv() => {}
            _ = terminate.recv() => {}
            _ = hangup.recv() => {}
        }
    })
}

fn show_remedy(output: &Output, check: &Check) {
    if let Some(remedy) = &check.remedy {
        output.aside(&format!(
            "{} {}",
            styled(BOLD, format!("To mend {}:", check.check)),
            plain(remedy)
        ));
    }
}

async fn probes(session: &Session) -> Result<Probes<'_>> {
    let cloud = session.default_cloud();
    session.require_scope(cloud)?;
    Ok(match cloud {
        Cloud::Aws => doctor::on_aws(session.aws().await?).await?,
        Cloud::Oci => doctor::on_oci(session.oci().await?),
        Cloud::Gcp => doctor::on_gcp(session.gcp().await?),
    })
}

fn show(output: &Output, check: &Check) -> Exit {
    let (mark, exit) = match check.status {
        Health::Ok => (styled(GREEN, "ok     "), Exit::Fine),
        Health::Untried => (styled(YELLOW, "untried"), Exit::Fine),
        Health::Warning => (styled(YELLOW, "warning"), Exit::Fine),
        Health::Failed => (styled(RED, "failed "), Exit::Trouble),
    };
    output.result(check, || {
        format!("{mark}  {}: {}", plain(&check.check), plain(&check.message))
    });
    exit
}
