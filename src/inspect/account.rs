//! An AWS account as the command line reaches it: its settings, and whose credentials they are.

use std::collections::BTreeSet;

use aws_config::profile::{self, ProfileFileCredentialsProvider};
use aws_config::provider_config::ProviderConfig;
use aws_config::web_identity_token::WebIdentityTokenCredentialsProvider;
use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_credential_types::credential_fn::provide_credentials_fn;
use aws_sdk_sts::config::{Credentials, ProvideCredentials, SharedCredentialsProvider};
use tokio::sync::RwLock;

use crate::aws::Aws;
use crate::aws::client::sdk_client;
use crate::core::join;
use crate::core::model::error::CloudError;
use crate::support::input::variable;
use crate::support::root_cause;

sdk_client!(sts, aws_sdk_sts);

/// A profile that has one of these settings says where its credentials come from.
const CREDENTIAL_SETTINGS: [&str; 7] = [
    "aws_access_key_id",
    "credential_process",
    "credential_source",
    "login_session",
    "role_arn",
    "sso_session",
    "sso_start_url",
];

/// Held for reading while credentials are fetched.
static FETCHING: RwLock<()> = RwLock::const_new(());

/// Whether a profile's `credential_process` may have a question on the terminal. A kubeconfig's plugin needs no such
/// care, since nothing else runs until it has ended.
pub fn helper_may_be_asking() -> bool {
    FETCHING.try_write().is_err()
}

#[derive(Debug, thiserror::Error)]
pub enum ProfileError {
    #[error("there is no AWS profile {name:?}; there are: {known}")]
    Unknown { name: String, known: String },
    #[error(
        "the AWS profile {0:?} has no credentials; to use those of the environment, the container or the instance, name it in AWS_PROFILE and leave out --profile"
    )]
    NoCredentials(String),
    #[error("the AWS profile {name:?} cannot be read: {cause}")]
    Unreadable { name: String, cause: String },
}

/// The settings that the AWS command line would use.
///
/// The SDK's own chain prefers keys in the environment to any profile, and a profile's keys to a web identity. It goes on to
/// the container and the instance if a profile is missing or incomplete. Each of those may be another account's.
pub async fn settings(
    profile_flag: Option<String>,
    region: Option<String>,
) -> Result<SdkConfig, ProfileError> {
    let has_flag = profile_flag.is_some();
    let named = profile_flag
        .or_else(|| variable("AWS_PROFILE"))
        .or_else(|| variable("AWS_DEFAULT_PROFILE"));
    let name = named.as_deref().unwrap_or("default");
    let own = match credential_settings(name).await {
        Err(ProfileError::Unknown { .. }) if named.is_none() => Vec::new(),
        found => found?,
    };
    if has_flag && own.is_empty() {
        return Err(ProfileError::NoCredentials(name.to_owned()));
    }
    let mut loader = aws_config::from_env().profile_name(name);
    if let Some(region) = region {
        loader = loader.region(Region::new(region));
    }
    let sdk = loader.load().await;
    let config = ProviderConfig::default()
        .with_behavior_version(sdk.behavior_version())
        .with_region(sdk.region().cloned());
    let is_set = |key| !has_flag && variable(key).is_some();
    let provider = if is_set("AWS_ACCESS_KEY_ID") {
        sdk.credentials_provider()
    } else if is_set("AWS_WEB_IDENTITY_TOKEN_FILE") && !own.contains(&"role_arn") {
        let builder = WebIdentityTokenCredentialsProvider::builder();
        Some(SharedCredentialsProvider::new(
            builder.configure(&config).build(),
        ))
    } else if own.is_empty() {
        sdk.credentials_provider()
    } else {
        let builder = ProfileFileCredentialsProvider::builder().profile_name(name);
        Some(SharedCredentialsProvider::new(
            builder.configure(&config).build(),
        ))
    };
    let mut sdk = sdk.into_builder();
    sdk.set_credentials_provider(provider.map(noting_fetches));
    Ok(sdk.build())
}

fn noting_fetches(provider: SharedCredentialsProvider) -> SharedCredentialsProvider {
    SharedCredentialsProvider::new(provide_credentials_fn(move || {
        let provider = provider.clone();
        async move {
            let _fetching = FETCHING.read().await;
            provider.provide_credentials().await
        }
    }))
}

async fn credential_settings(name: &str) -> Result<Vec<&'static str>, ProfileError> {
    let (files, variables, paths) = Default::default();
    let loading = profile::load(&files, &variables, &paths, None).await;
    let profiles = loading.map_err(|error| ProfileError::Unreadable {
        name: name.to_owned(),
        cause: root_cause(&error),
    })?;
    let Some(profile) = profiles.get_profile(name) else {
        let mut known = BTreeSet::from_iter(profiles.profiles());
        known.extend(profiles.is_empty().then_some("none"));
        return Err(ProfileError::Unknown {
            name: name.to_owned(),
            known: join(known, ", "),
        });
    };
    let all = CREDENTIAL_SETTINGS.into_iter();
    Ok(all.filter(|key| profile.get(key).is_some()).collect())
}

/// Nothing is taken from the environment, so no profile, proxy or endpoint can lead to a real cloud.
pub fn sandbox_settings(url: &str, region: String) -> SdkConfig {
    let credentials = Credentials::new("sandbox", "sandbox", None, None, "sandbox");
    SdkConfig::builder()
        .behavior_version(BehaviorVersion::latest())
        .region(Region::new(region))
        .endpoint_url(url)
        .credentials_provider(SharedCredentialsProvider::new(credentials))
        .http_client(aws_smithy_http_client::Builder::new().build_http())
        .build()
}

pub struct Principal {
    pub account: Option<String>,
    pub arn: String,
}

/// The call needs no permission.
pub async fn principal(aws: &Aws) -> Result<Principal, CloudError> {
    let reply = aws
        .read("sts:GetCallerIdentity", || {
            sts(aws).get_caller_identity().send()
        })
        .await?;
    Ok(Principal {
        account: reply.account,
        arn: reply.arn.unwrap_or_default(),
    })
}
