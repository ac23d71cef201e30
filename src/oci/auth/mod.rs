//! Who mountlink is on OCI: a resource principal, an instance principal, or a profile of the OCI configuration file.
//!
//! Nothing here derives `Debug`, so that no key or token can reach a log.

mod instance_principal;
mod key;
mod profile;

use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use aws_lc_rs::rsa::KeyPair;
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use reqwest::Url;
use serde_json::Value;

use self::instance_principal::InstancePrincipal;
use self::profile::{Profile, in_home};
use super::client::region;
use super::client::sign::Signer;
use crate::core::model::error::Fault;
use crate::support::http::SetupError;
use crate::support::input::{self, variable};

pub const MAX_FILE: u64 = 1 << 20;
const VERSION: &str = "OCI_RESOURCE_PRINCIPAL_VERSION";

/// No message quotes a key, a token or the path of either: people paste the secret itself there.
#[derive(Debug, thiserror::Error)]
pub enum AuthError {
    #[error("cannot read the file that {setting} names: {cause}")]
    UnreadableSecret {
        setting: String,
        cause: std::io::Error,
    },
    #[error("OCI_RESOURCE_PRINCIPAL_VERSION is {0}, and only 2.2 is supported")]
    UnsupportedVersion(String),
    #[error(
        "OCI_CLI_AUTH is none of api_key, security_token, instance_principal, instance_obo_user and resource_principal: unset it, or pass --profile"
    )]
    UnsupportedAuth,
    #[error(
        "{variable} differs from the profile {profile}, and mountlink reads an identity only from a profile: unset it, or pass --profile"
    )]
    Overridden {
        variable: &'static str,
        profile: String,
    },
    #[error("{0} is not set")]
    Unset(String),
    #[error("the resource principal's token names no tenancy")]
    NoTenancy,
    #[error(
        "{0:?} is not an OCI region such as us-ashburn-1 or iad: set one in the profile or in OCI_CLI_REGION, or pass --region"
    )]
    BadRegion(String),
    #[error(
        "no OCI credentials: cannot read {path}: {cause}; on an OCI instance, set OCI_CLI_AUTH=instance_principal"
    )]
    NoConfiguration {
        path: PathBuf,
        cause: std::io::Error,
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
    #[error(
        "cannot read {url}: {cause}; the OCI_CLI_AUTH that is set works only on an OCI instance or in Cloud Shell"
    )]
    NoMetadata { url: String, cause: String },
    #[error("the instance's certificate {0}")]
    BadCertificate(&'static str),
    #[error("{0}; check this machine's clock")]
    CertificateRefused(String),
    #[error("{0}")]
    NoTokenNow(String),
    #[error(transparent)]
    Setup(#[from] SetupError),
}

impl AuthError {
    /// What it means for a call that could not be signed.
    pub fn fault(&self) -> Fault {
        match self {
            Self::NoMetadata { .. } | Self::NoTokenNow(_) => Fault::CredentialsChanging,
            _ => Fault::Denied,
        }
    }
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
                Err(cause) => Err(AuthError::UnreadableSecret {
                    setting: setting.clone(),
                    cause,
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

/// A key that somebody else made, and keeps in a file or a variable.
struct GivenKey {
    id: KeyId,
    pem: Secret,
    pass_phrase: Option<Secret>,
    /// The last PEM that was read, and its key.
    parsed: Mutex<Option<(String, Arc<KeyPair>)>>,
}

impl GivenKey {
    fn signer(&self) -> Result<Signer, AuthError> {
        let key_id = match &self.id {
            KeyId::ApiKey(id) => id.clone(),
            KeyId::Token(token) => format!("ST${}", token.read()?),
        };
        let pem = self.pem.read()?;
        let mut parsed = self.parsed.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((_, key)) = parsed.as_ref().filter(|(known, _)| *known == pem) {
            return Ok(Signer::new(key_id, key.clone()));
        }
        let pass_phrase = self.pass_phrase.as_ref().map(Secret::read).transpose()?;
        let key = Arc::new(key::parse(&pem, pass_phrase.as_deref()).map_err(AuthError::BadKey)?);
        *parsed = Some((pem, key.clone()));
        Ok(Signer::new(key_id, key))
    }
}

enum Credentials {
    Given(GivenKey),
    Instance {
        principal: InstancePrincipal,
        /// In Cloud Shell, the token with which Oracle's instance acts for the user.
        delegation: Option<Secret>,
    },
}

impl Credentials {
    fn given(id: KeyId, pem: Secret, pass_phrase: Option<Secret>) -> Self {
        Self::Given(GivenKey {
            id,
            pem,
            pass_phrase,
            parsed: Mutex::default(),
        })
    }
}

pub struct Identity {
    pub region: String,
    pub tenancy: String,
    credentials: Credentials,
}

impl Identity {
    pub fn api_key(region: &str, tenancy: &str, key_id: String, key: Secret) -> Self {
        Self {
            region: region.to_owned(),
            tenancy: tenancy.to_owned(),
            credentials: Credentials::given(KeyId::ApiKey(key_id), key, None),
        }
    }

    /// A `profile` that is asked for outranks all that the environment says.
    /// In Cloud Shell it only chooses among the shell's profiles, of which each region has one.
    pub async fn discover(
        profile: Option<&str>,
        region: Option<&str>,
        endpoint: Option<&Url>,
    ) -> Result<Self, AuthError> {
        let auth = variable("OCI_CLI_AUTH").map(|text| text.trim().to_ascii_lowercase());
        let is_function = variable(VERSION).is_some() && variable("OCI_CLI_PROFILE").is_none();
        let mut identity = match (auth.as_deref(), profile) {
            (Some("instance_obo_user"), _) => {
                Self::delegate(&Profile::read(profile)?, endpoint).await?
            }
            (None, None) if is_function => Self::resource_principal()?,
            (Some("resource_principal"), None) => Self::resource_principal()?,
            (Some("instance_principal"), None) => Self::instance(None, endpoint).await?,
            (_, Some(_)) => Self::profile(&Profile::read(profile)?)?,
            (None | Some("api_key" | "security_token"), None) => {
                Self::profile(&Profile::read(None)?.unless_overridden()?)?
            }
            (Some(_), None) => return Err(AuthError::UnsupportedAuth),
        };
        let asked = region
            .map(str::to_owned)
            .or_else(|| variable("OCI_CLI_REGION"));
        identity.region = region::checked(asked.as_ref().unwrap_or(&identity.region))?;
        Ok(identity)
    }

    fn resource_principal() -> Result<Self, AuthError> {
        let version = variable(VERSION).ok_or_else(|| AuthError::Unset(VERSION.to_owned()))?;
        if version != "2.2" {
            return Err(AuthError::UnsupportedVersion(version));
        }
        let name = |part| format!("OCI_RESOURCE_PRINCIPAL_{part}");
        let secret =
            |part| Secret::from_variable(&name(part)).ok_or_else(|| AuthError::Unset(name(part)));
        let token = secret("RPST")?;
        let region = variable(&name("REGION")).ok_or_else(|| AuthError::Unset(name("REGION")))?;
        let Some(Value::String(tenancy)) = claim(&token.read()?, "res_tenant") else {
            return Err(AuthError::NoTenancy);
        };
        let (pem, pass_phrase) = (
            secret("PRIVATE_PEM")?,
            secret("PRIVATE_PEM_PASSPHRASE").ok(),
        );
        Ok(Self {
            region,
            tenancy,
            credentials: Credentials::given(KeyId::Token(token), pem, pass_phrase),
        })
    }

    async fn instance(
        delegation: Option<Secret>,
        endpoint: Option<&Url>,
    ) -> Result<Self, AuthError> {
        let principal = InstancePrincipal::discover(endpoint).await?;
        Ok(Self {
            region: principal.region.clone(),
            tenancy: principal.tenancy.clone(),
            credentials: Credentials::Instance {
                principal,
                delegation,
            },
        })
    }

    /// Cloud Shell's instance belongs to Oracle, so the user's tenancy and region come from the profile.
    async fn delegate(profile: &Profile, endpoint: Option<&Url>) -> Result<Self, AuthError> {
        const VARIABLE: &str = "OCI_CLI_DELEGATION_TOKEN_FILE";
        let token = match variable(VARIABLE) {
            Some(path) => Secret::File {
                setting: VARIABLE.to_owned(),
                path: in_home(&path),
            },
            // A profile with a key of its own is one that the user has added.
            None if profile.own("key_file").is_some()
                && profile.own("delegation_token_file").is_none() =>
            {
                return Self::profile(profile);
            }
            None => profile.secret_file("delegation_token_file")?,
        };
        let tenancy = profile.required("tenancy")?.to_owned();
        let instance = Self::instance(Some(token), endpoint).await?;
        Ok(Self {
            region: profile
                .optional("region")
                .map_or(instance.region, str::to_owned),
            tenancy,
            credentials: instance.credentials,
        })
    }

    fn profile(profile: &Profile) -> Result<Self, AuthError> {
        const SESSION: &str = "security_token_file";
        let tenancy = profile.required("tenancy")?;
        // A profile with a user of its own does not inherit the default profile's session.
        let session = match profile.own("user") {
            Some(_) => profile.own(SESSION),
            None => profile.optional(SESSION),
        };
        let key_id = match session {
            Some(_) => KeyId::Token(profile.secret_file(SESSION)?),
            None => KeyId::ApiKey(format!(
                "{tenancy}/{}/{}",
                profile.required("user")?,
                profile.required("fingerprint")?
            )),
        };
        let pass_phrase = profile
            .optional("pass_phrase")
            .map(|text| Secret::Value(text.to_owned()));
        Ok(Self {
            region: profile.optional("region").unwrap_or_default().to_owned(),
            tenancy: tenancy.to_owned(),
            credentials: Credentials::given(key_id, profile.secret_file("key_file")?, pass_phrase),
        })
    }

    /// What signs a call now. The files are read at every call, so a rotation is never missed.
    pub async fn signer(&self) -> Result<Signer, AuthError> {
        match &self.credentials {
            Credentials::Given(key) => key.signer(),
            Credentials::Instance {
                principal,
                delegation,
            } => Ok(Signer {
                delegation: delegation.as_ref().map(Secret::read).transpose()?,
                // Boxed, so that the exchange does not enlarge the future of every call.
                ..Box::pin(principal.signer()).await?
            }),
        }
    }
}

/// One member of a token's payload. The token is ours, so its signature is not checked.
pub fn claim(token: &str, name: &str) -> Option<Value> {
    let payload = token.split('.').nth(1)?.trim_end_matches('=');
    let claims: Value =
        serde_json::from_slice(&BASE64_URL_SAFE_NO_PAD.decode(payload).ok()?).ok()?;
    claims.get(name).cloned()
}
