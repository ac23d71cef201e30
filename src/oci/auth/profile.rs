//! One profile of the OCI configuration file.

use std::path::PathBuf;

use super::{AuthError, MAX_FILE, Secret};
use crate::support::input::{self, variable};

const DEFAULT: &str = "DEFAULT";
/// The variables with which Oracle's command line becomes somebody else than its profile says, and their settings.
const OVERRIDES: [(&str, &str); 3] = [
    ("OCI_CLI_TENANCY", "tenancy"),
    ("OCI_CLI_USER", "user"),
    ("OCI_CLI_SECURITY_TOKEN_FILE", "security_token_file"),
];

pub struct Profile {
    path: PathBuf,
    name: String,
    file: ini::Ini,
}

impl Profile {
    /// Reads the profile `name`, else the one that Oracle's command line would take.
    pub fn read(name: Option<&str>) -> Result<Self, AuthError> {
        let name = match name
            .map(str::to_owned)
            .or_else(|| variable("OCI_CLI_PROFILE"))
        {
            Some(name) => name,
            None => default_name()?,
        };
        let given = variable("OCI_CLI_CONFIG_FILE").or_else(|| variable("OCI_CONFIG_FILE"));
        let path = in_home(given.as_deref().unwrap_or("~/.oci/config"));
        let file = read_ini(path.clone())?;
        if file.section(Some(&name)).is_none() {
            return Err(AuthError::NoProfile {
                path,
                profile: name,
            });
        }
        Ok(Self { path, name, file })
    }

    /// Fails if the environment tells Oracle's command line to be somebody else.
    pub fn unless_overridden(self) -> Result<Self, AuthError> {
        let differs = |(name, key): &(&str, &str)| {
            let own = self.optional(key).map(in_home);
            variable(name).is_some_and(|value| Some(in_home(value.trim())) != own)
        };
        match OVERRIDES.into_iter().find(differs) {
            Some((variable, _)) => Err(AuthError::Overridden {
                variable,
                profile: self.name,
            }),
            None => Ok(self),
        }
    }

    /// A setting of this profile itself.
    pub fn own(&self, key: &str) -> Option<&str> {
        self.file.get_from(Some(&self.name), key)
    }

    /// A setting of this profile, else of the default one.
    pub fn optional(&self, key: &str) -> Option<&str> {
        self.own(key)
            .or_else(|| self.file.get_from(Some(DEFAULT), key))
    }

    pub fn required(&self, key: &'static str) -> Result<&str, AuthError> {
        self.optional(key).ok_or_else(|| AuthError::NoSetting {
            path: self.path.clone(),
            profile: self.name.clone(),
            key,
        })
    }

    /// The secret in the file that a setting names.
    pub fn secret_file(&self, key: &'static str) -> Result<Secret, AuthError> {
        Ok(Secret::File {
            setting: key.to_owned(),
            path: in_home(self.required(key)?),
        })
    }
}

/// The settings of Oracle's command line may make another profile the default.
fn default_name() -> Result<String, AuthError> {
    let given = variable("OCI_CLI_RC_FILE");
    let path = in_home(given.as_deref().unwrap_or("~/.oci/oci_cli_rc"));
    if !path.exists() {
        return Ok(DEFAULT.to_owned());
    }
    let settings = read_ini(path)?;
    let name = settings.get_from(Some("OCI_CLI_SETTINGS"), "default_profile");
    Ok(name.unwrap_or(DEFAULT).to_owned())
}

fn read_ini(path: PathBuf) -> Result<ini::Ini, AuthError> {
    let text = match input::read_file(&path, MAX_FILE) {
        Ok(text) => text,
        Err(cause) => return Err(AuthError::NoConfiguration { path, cause }),
    };
    let literal = ini::ParseOption {
        enabled_quote: false,
        enabled_escape: false,
        ..ini::ParseOption::default()
    };
    ini::Ini::load_from_str_opt(&text, literal).map_err(|error| AuthError::BadConfiguration {
        path,
        line: error.line,
    })
}

pub fn in_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .zip(std::env::home_dir())
        .map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
