//! Where the configuration is read from.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use serde::de::IgnoredAny;

use super::input::{self, YamlError, variable};
use crate::core::config::{Config, Mode, WhenClusterGone};
use crate::core::ownership::owner::names_in;

const MAX_BYTES: u64 = 1 << 20;
const WHEN_CLUSTER_GONE: &str = "MOUNTLINK_WHEN_CLUSTER_GONE";

#[derive(Debug, thiserror::Error)]
#[error("bad configuration in {place}: {cause}")]
pub struct ConfigError {
    place: String,
    cause: Cause,
}

#[derive(Debug, thiserror::Error)]
pub enum Cause {
    #[error(transparent)]
    Unreadable(#[from] std::io::Error),
    #[error(transparent)]
    Malformed(#[from] YamlError),
    #[error(
        "it is empty, or sets nothing, as if it had been cut short; for the defaults, write {{}} or give no configuration"
    )]
    Empty,
    #[error("{0:?} is neither enforce nor report")]
    UnknownMode(String),
    #[error("{0:?} is neither true nor false")]
    NoBoolean(String),
    #[error("{0:?} is neither warn nor release")]
    NeitherWarnNorRelease(String),
}

impl Cause {
    fn at(self, place: impl ToString) -> ConfigError {
        ConfigError {
            place: place.to_string(),
            cause: self,
        }
    }
}

/// Reads `file`, else `MOUNTLINK_CONFIG_FILE`, else `MOUNTLINK_CONFIG`, and then applies the other variables.
pub fn load(file: Option<&Path>) -> Result<Config, ConfigError> {
    load_with(file, variable)
}

/// The same with other variables than this process's, such as those of a deployed function.
pub fn load_with(
    file: Option<&Path>,
    variable: impl Fn(&str) -> Option<String>,
) -> Result<Config, ConfigError> {
    let file = file
        .map(Path::to_owned)
        .or_else(|| variable("MOUNTLINK_CONFIG_FILE").map(PathBuf::from));
    let mut config = match (file, variable("MOUNTLINK_CONFIG")) {
        (Some(path), _) => read(&path)?,
        (None, Some(text)) => parse(&text).map_err(|cause| cause.at("MOUNTLINK_CONFIG"))?,
        (None, None) => Config::default(),
    };
    match variable("MOUNTLINK_MODE")
        .map(|mode| mode.trim().to_ascii_lowercase())
        .as_deref()
    {
        Some("enforce") => config.mode = Mode::Enforce,
        Some("report") => config.mode = Mode::Report,
        Some(other) => return Err(Cause::UnknownMode(other.to_owned()).at("MOUNTLINK_MODE")),
        None => {}
    }
    if let Some(text) = variable("MOUNTLINK_VERIFY") {
        let parsed = text.trim().to_ascii_lowercase().parse();
        config.verify = parsed.map_err(|_| Cause::NoBoolean(text).at("MOUNTLINK_VERIFY"))?;
    }
    if let Some(text) = variable(WHEN_CLUSTER_GONE) {
        config.when_cluster_gone = match text.trim().to_ascii_lowercase().as_str() {
            "warn" => WhenClusterGone::Warn,
            "release" => WhenClusterGone::Release,
            _ => return Err(Cause::NeitherWarnNorRelease(text).at(WHEN_CLUSTER_GONE)),
        };
    }
    let compartments = variable("MOUNTLINK_OCI_NETWORK_COMPARTMENTS").unwrap_or_default();
    config.oci_network_compartments = names_in(&compartments).map(str::to_owned).collect();
    let networks = variable("MOUNTLINK_ONLY_NETWORKS").unwrap_or_default();
    config.only_networks = names_in(&networks).map(Into::into).collect();
    Ok(config)
}

pub fn read(path: &Path) -> Result<Config, ConfigError> {
    let reading = || parse(&input::read_file(path, MAX_BYTES)?);
    reading().map_err(|cause| cause.at(path.display()))
}

/// Text that was cut short, to a comment or a first key, must not turn `mode: report` into the default.
fn parse(text: &str) -> Result<Config, Cause> {
    let config = input::yaml::<Option<Config>>(text)?.ok_or(Cause::Empty)?;
    let values: BTreeMap<String, Option<IgnoredAny>> = input::yaml(text)?;
    if !values.is_empty() && values.values().all(Option::is_none) {
        return Err(Cause::Empty);
    }
    Ok(config)
}
