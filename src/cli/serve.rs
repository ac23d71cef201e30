//! The command `sandbox`.

use std::collections::BTreeMap;
use std::os::unix::fs::PermissionsExt;

use anyhow::Context;

use super::output::Output;
use super::{Exit, Result};
use crate::commands::options::Common;
use crate::commands::session::{read_world, seen_by};
use crate::core::join;
use crate::sandbox::server::SandboxServer;
use crate::sandbox::{self, Sandbox, ThrowawayKey};
use crate::support::clock::Clock;

pub async fn run(common: &Common, output: &Output, port: Option<u16>) -> Result {
    let world = common
        .world
        .as_deref()
        .map(read_world)
        .transpose()?
        .unwrap_or_default();
    let mut world = seen_by(world, common.profile.as_deref())?;
    let folder = tempfile::Builder::new()
        .prefix("mountlink-sandbox-")
        .tempdir()?;
    let (key, key_file, profile) = (
        ThrowawayKey::generate()?,
        folder.path().join("key.pem"),
        folder.path().join("config"),
    );
    key.trust_in(&mut world);
    std::fs::write(&key_file, &key.private_pem)?;
    std::fs::write(
        &profile,
        ThrowawayKey::profile(&key_file, world.oci.region()),
    )?;
    // Oracle's command line warns about files that others can read.
    for file in [&key_file, &profile] {
        std::fs::set_permissions(file, PermissionsExt::from_mode(0o600))?;
    }

    let (region, compartment) = (world.aws.region.clone(), world.oci.compartment().to_owned());
    let server = SandboxServer::start(Sandbox::new(world, Clock::Real), port.unwrap_or(0))
        .await
        .context("cannot listen on that port")?;
    let (url, profile) = (server.url.as_str(), profile.display().to_string());
    let overrides = join(
        sandbox::OCI_CLIENTS.map(|client| format!("oci_{client}Client={url}")),
        ";",
    );
    let variables = BTreeMap::from([
        ("AWS_ENDPOINT_URL", url),
        ("AWS_REGION", &region),
        ("AWS_ACCESS_KEY_ID", "sandbox"),
        ("AWS_SECRET_ACCESS_KEY", "sandbox"),
        ("AWS_EC2_METADATA_DISABLED", "true"),
        ("OCI_CONFIG_FILE", &profile),
        // An instance or Cloud Shell sets these three, to values that would pass the key by.
        ("OCI_CLI_CONFIG_FILE", &profile),
        ("OCI_CLI_AUTH", "api_key"),
        ("OCI_CLI_PROFILE", "DEFAULT"),
        ("OCI_CLI_ENDPOINT", url),
        ("CLIENT_HOST_OVERRIDES", &overrides),
        ("MOUNTLINK_OCI_ENDPOINT", url),
        ("MOUNTLINK_OCI_COMPARTMENT", &compartment),
        ("MOUNTLINK_GCP_ENDPOINT", url),
    ]);
    output.result(&variables, || {
        join(
            variables
                .iter()
                .map(|(name, value)| format!("export {name}='{}'", value.replace('\'', r"'\''"))),
            "\n",
        )
    });
    output.note(&format!("The sandbox is at {url}. Ctrl-C stops it."));
    stopped().await?;
    Ok(Exit::Fine)
}

/// Waits for a signal, so that the key's folder is removed on the way out.
async fn stopped() -> std::io::Result<()> {
    use tokio::signal::unix::{SignalKind, signal};
    let mut terminate = signal(SignalKind::terminate())?;
    tokio::select! {
        result = tokio::signal::ctrl_c() => result,
        _ = terminate.recv() => Ok(()),
    }
}
