//! The command `doctor`: prints each check as it is made.

use super::args::Common;
use super::output::{GREEN, Output, RED, YELLOW, plain, styled};
use super::session::{Session, is_bad_profile};
use super::{Exit, Result};
use crate::core::count;
use crate::core::kinds::Cloud;
use crate::inspect::doctor::{Check, Doctor, Verdict};

pub async fn run(common: &Common, output: &Output) -> Result {
    let session = Session::open(common, &[], &[]).await?;
    let mut exit = Exit::Fine;
    let mut doctor = Doctor(&mut |check: Check| {
        let mark = match check.status {
            Verdict::Ok => styled(GREEN, "ok     "),
            Verdict::Untried => styled(YELLOW, "untried"),
            Verdict::Warning => styled(YELLOW, "warning"),
            Verdict::Failed => styled(RED, "failed "),
        };
        output.result(&check, || {
            format!("{mark}  {}: {}", plain(check.check), plain(check.message))
        });
        if check.status == Verdict::Failed {
            exit = Exit::Trouble;
        }
    });
    let config = &session.run.config;
    let summary = format!(
        "mode {:?}, {} under clusters",
        config.mode,
        count(config.clusters.len(), "item")
    );
    doctor.say("configuration", Verdict::Ok, &summary.to_lowercase());
    match examine(&session, &mut doctor).await {
        Err(error) if is_bad_profile(&error) => return Err(error),
        Err(error) => doctor.say("credentials", Verdict::Failed, &format!("{error:#}")),
        Ok(()) => {}
    }
    Ok(exit)
}

async fn examine(session: &Session, doctor: &mut Doctor<'_>) -> Result<()> {
    let cloud = session.default_cloud();
    session.require_scope(cloud)?;
    match cloud {
        Cloud::Aws => doctor.examine_aws(session.aws().await?).await?,
        Cloud::Oci => doctor.examine_oci(session.oci().await?).await,
        Cloud::Gcp => doctor.examine_gcp(session.gcp().await?).await,
    }
    Ok(())
}
