//! Prints each of `doctor`'s checks as soon as those before it are made.

use futures_util::StreamExt;

use super::output::{GREEN, Output, RED, YELLOW, plain, styled};
use super::{Exit, Result};
use crate::commands::doctor::{self, Check, Health, Probes};
use crate::commands::options::Common;
use crate::commands::session::{Session, is_bad_profile};
use crate::core::catalog::clouds::Cloud;
use crate::core::count;

pub async fn run(common: &Common, output: &Output) -> Result {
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
        exit = checks
            .iter()
            .map(|check| show(output, check))
            .fold(exit, Exit::max);
    }
    Ok(exit)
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
