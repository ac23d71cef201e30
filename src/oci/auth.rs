//! Who mountlink is on OCI: a resource principal, or a profile of the OCI configuration file.
//!
//! Nothing here derives `Debug`, so that no key or token can reach a log.

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::rsa::KeyPair;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};

use super::{key, region};
use crate::support::input::{self, variable};

const MAX_FILE: u64 = 1 << 20;

/// No message quotes a key, a token or the path of either: people paste the secret itself there.
#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error("cannot read the file that {setting} names: {source}")]
    UnreadableSecret {
        setting: String,
        source: std::io::Error,
    },
    #[error("OCI_RESOURCE_PRINCIPAL_VERSION is {0}, and only 2.2 is supported")]
    UnsupportedVersion(String),
    #[error("{0} is not set")]
    Unset(String),
    #[error("the resource principal's token names no tenancy")]
    NoTenancy,
    #[error(
        "{0:?} is not an OCI region such as us-ashburn-1 or iad: set one in the profile or in OCI_CLI_REGION, or pass --region"
    )]
    BadRegion(String),
    #[error("no OCI credentials: cannot read {path}: {source}")]
    NoConfiguration {
        path: PathBuf,
        source: std::io::Error,
    },
    #[error("{path} has an error at line {line}")]
    BadConfiguration { path: PathBuf, line: usize },
    #[error("{path} has no profile {profile}")]
    NoProfile { path: PathBuf, profile: String },
    #[error("the profile {profile} in {path} has no {key}")]
    NoSetting {
        path: PathBuf,
        profile: String,
        key: &'static str,
    },
    #[error("the OCI private key cannot be used: {0}")]
    BadKey(&'static str),
    #[error("the token or the ETag is not one line of text")]
    BadHeader,
    #[error("the tenancy {0} is in no realm that mountlink knows")]
    UnknownRealm(String),
}

/// Text that is given directly, or that is in a file which may be replaced at any time.
pub enum Secret {
    Value(String),
    File { setting: String, path: PathBuf },
}

impl Secret {
    fn from_variable(name: &str) -> Option<Self> {
        variable(name).map(|text| {
            if Path::new(&text).is_absolute() {
                Self::File {
                    setting: name.to_owned(),
                    path: text.into(),
                }
            } else {
                Self::Value(text)
            }
        })
    }

    fn read(&self) -> Result<String, AuthError> {
        match self {
            Self::Value(text) => Ok(text.trim().to_owned()),
            Self::File { setting, path } => match input::read_file(path, MAX_FILE) {
                Ok(text) => Ok(text.trim().to_owned()),
                Err(source) => Err(AuthError::UnreadableSecret {
                    setting: setting.clone(),
                    source,
                }),
            },
        }
    }
}

enum KeyId {
    /// `TENANCY/USER/FINGERPRINT`.
    ApiKey(String),
    Token(Secret),
}

pub struct Identity {
    pub region: String,
    pub tenancy: String,
    key_id: KeyId,
    key: Secret,
    pass_phrase: Option<Secret>,
    /// The last PEM that was read, and its key.
    parsed: Mutex<Option<(String, Arc<KeyPair>)>>,
}

impl Identity {
    pub fn api_key(region: &str, tenancy: &str, key_id: String, key: Secret) -> Self {
        let (region, tenancy) = (region.to_owned(), tenancy.to_owned());
        Self {
            region,
            tenancy,
            key_id: KeyId::ApiKey(key_id),
            key,
            pass_phrase: None,
            parsed: Mutex::default(),
        }
    }

    /// The resource principal if the environment has one and no profile is asked for, else the configuration file.
    pub fn discover(profile: Option<&str>, region: Option<&str>) -> Result<Self, AuthError> {
        let mut identity =
            match variable("OCI_RESOURCE_PRINCIPAL_VERSION").filter(|_| profile.is_none()) {
                Some(version) if version == "2.2" => Self::resource_principal()?,
                Some(version) => return Err(AuthError::UnsupportedVersion(version)),
                None => {
                    let name = profile
                        .map(str::to_owned)
                        .or_else(|| variable("OCI_CLI_PROFILE"));
                    Self::profile(name.as_deref().unwrap_or("DEFAULT"))?
                }
            };
        let asked = region
            .map(str::to_owned)
            .or_else(|| variable("OCI_CLI_REGION"));
        identity.region = region::name(asked.as_ref().unwrap_or(&identity.region));
        // The region becomes part of a host name, to which signed requests go.
        if !identity.region.contains('-')
            || !identity
                .region
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || c == '-')
        {
            return Err(AuthError::BadRegion(identity.region));
        }
        Ok(identity)
    }

    fn resource_principal() -> Result<Self, AuthError> {
        let name = |part| format!("OCI_RESOURCE_PRINCIPAL_{part}");
        let secret =
            |part| Secret::from_variable(&name(part)).ok_or_else(|| AuthError::Unset(name(part)));
        let token = secret("RPST")?;
        Ok(Self {
            region: variable(&name("REGION")).ok_or_else(|| AuthError::Unset(name("REGION")))?,
            tenancy: tenancy_of(&token.read()?).ok_or(AuthError::NoTenancy)?,
            key_id: KeyId::Token(token),
            key: secret("PRIVATE_PEM")?,
            pass_phrase: secret("PRIVATE_PEM_PASSPHRASE").ok(),
            parsed: Mutex::default(),
        })
    }

    fn profile(name: &str) -> Result<Self, AuthError> {
        let given = variable("OCI_CONFIG_FILE").or_else(|| variable("OCI_CLI_CONFIG_FILE"));
        let path = || in_home(given.as_deref().unwrap_or("~/.oci/config"));
        let text =
            input::read_file(&path(), MAX_FILE).map_err(|source| AuthError::NoConfiguration {
                path: path(),
                source,
            })?;
        let literal = ini::ParseOption {
            enabled_quote: false,
            enabled_escape: false,
            ..ini::ParseOption::default()
        };
        let file = ini::Ini::load_from_str_opt(&text, literal).map_err(|error| {
            AuthError::BadConfiguration {
                path: path(),
                line: error.line,
            }
        })?;
        let section = file
            .section(Some(name))
            .ok_or_else(|| AuthError::NoProfile {
                path: path(),
                profile: name.to_owned(),
            })?;

        let optional = |key: &str| {
            section
                .get(key)
                .or_else(|| file.get_from(Some("DEFAULT"), key))
        };
        let required = |key| {
            optional(key).ok_or_else(|| AuthError::NoSetting {
                path: path(),
                profile: name.to_owned(),
                key,
            })
        };
        let in_file = |setting: &str, path| Secret::File {
            setting: setting.to_owned(),
            path: in_home(path),
        };
        let tenancy = required("tenancy")?;
        // A profile with a user of its own does not inherit the default profile's session.
        let inherited = optional("security_token_file").filter(|_| !section.contains_key("user"));
        Ok(Self {
            region: optional("region").unwrap_or_default().to_owned(),
            tenancy: tenancy.to_owned(),
            key_id: match section.get("security_token_file").or(inherited) {
                Some(token) => KeyId::Token(in_file("security_token_file", token)),
                None => KeyId::ApiKey(format!(
                    "{tenancy}/{}/{}",
                    required("user")?,
                    required("fingerprint")?
                )),
            },
            key: in_file("key_file", required("key_file")?),
            pass_phrase: optional("pass_phrase").map(|text| Secret::Value(text.to_owned())),
            parsed: Mutex::default(),
        })
    }

    /// The key and its id as they are now. The files are read at every call, so a rotation is never missed.
    pub fn current(&self) -> Result<(String, Arc<KeyPair>), AuthError> {
        let key_id = match &self.key_id {
            KeyId::ApiKey(id) => id.clone(),
            KeyId::Token(token) => format!("ST${}", token.read()?),
        };
        let pem = self.key.read()?;
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, key)) = parsed.as_ref().filter(|(known, _)| *known == pem) {
            return Ok((key_id, key.clone()));
        }
        let pass_phrase = self.pass_phrase.as_ref().map(Secret::read).transpose()?;
        let key = Arc::new(key::parse(&pem, pass_phrase.as_deref()).map_err(AuthError::BadKey)?);
        *parsed = Some((pem, key.clone()));
        Ok((key_id, key))
    }

    /// The domain of the tenancy's realm, which is the third field of its OCID.
    pub fn domain(&self) -> Result<String, AuthError> {
        let realm = self
            .tenancy
            .split('.')
            .nth(2)
            .and_then(|realm| realm.strip_prefix("oc")?.parse::<u8>().ok());
        Ok(match realm {
            Some(1) => "oraclecloud.com".to_owned(),
            Some(2 | 3) => "oraclegovcloud.com".to_owned(),
            Some(4) => "oraclegovcloud.uk".to_owned(),
            Some(19) => "oraclecloud.eu".to_owned(),
            Some(n @ (8..=10 | 14 | 15 | 20 | 21 | 23 | 24 | 26 | 29 | 35 | 42 | 51 | 52)) => {
                format!("oraclecloud{n}.com")
            }
            _ => return Err(AuthError::UnknownRealm(self.tenancy.clone())),
        })
    }
}

fn tenancy_of(token: &str) -> Option<String> {
    let claims = BASE64_URL_SAFE_NO_PAD
        .decode(token.split('.').nth(1)?.trim_end_matches('='))
        .ok()?;
    Some(
        serde_json::from_slice::<serde_json::Value>(&claims).ok()?["res_tenant"]
            .as_str()?
            .to_owned(),
    )
}

fn in_home(path: &str) -> PathBuf {
    path.strip_prefix("~/")
        .zip(std::env::home_dir())
        .map_or_else(|| path.into(), |(rest, home)| home.join(rest))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tenancy_gives_the_realm() {
        let domain = |tenancy| {
            Identity::api_key("r", tenancy, String::new(), Secret::Value(String::new())).domain()
        };
        assert_eq!(domain("ocid1.tenancy.oc1..a").unwrap(), "oraclecloud.com");
        assert_eq!(domain("ocid1.tenancy.oc19..a").unwrap(), "oraclecloud.eu");
        assert_eq!(
            domain("ocid1.tenancy.oc20..a").unwrap(),
            "oraclecloud20.com"
        );
        assert!(domain("ocid1.tenancy.oc99..a").is_err());
    }
}
