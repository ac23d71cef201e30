//! One profile of the OCI configuration file.

use std::path::PathBuf;

use super::auth::{AuthError, MAX_FILE, Secret};
use crate::support::input::{self, variable};

const DEFAULT: &str = "DEFAULT";

pub struct Profile {
    path: PathBuf,
    name: String,
    file: ini::Ini,
}

impl Profile {
    /// Reads the profile `name`, else that of `OCI_CLI_PROFILE`, else the default one.
    pub fn read(name: Option<&str>) -> Result<Self, AuthError> {
        let name = name
            .map(str::to_owned)
            .or_else(|| variable("OCI_CLI_PROFILE"))
            .unwrap_or_else(|| DEFAULT.to_owned());
        let given = variable("OCI_CONFIG_FILE").or_else(|| variable("OCI_CLI_CONFIG_FILE"));
        let path = in_home(given.as_deref().unwrap_or("~/.oci/config"));
        let text = match input::read_file(&path, MAX_FILE) {
            Ok(text) => text,
            Err(source) => return Err(AuthError::NoConfiguration { path, source }),
        };
        let literal = ini::ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            ..ini::ParseOption::default()
        };
        match ini::Ini::load_from_str_opt(&text, literal) {
            Ok(file) if file.section(Some(&name)).is_some() => Ok(Self { path, name, file }),
            Ok(_) => Err(AuthError::NoProfile {
                path,
                profile: name,
            }),
            Err(error) => Err(AuthError::BadConfiguration {
                path,
                line: error.line,
            }),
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

pub fn in_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .zip(std::env::home_dir())
        .map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}
