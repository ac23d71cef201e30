//! An AWS account as the command line reaches it: its settings, whose credentials they are, and
//! whether its events are logged.

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_sts::config::{Credentials, SharedCredentialsProvider};

use crate::aws::Aws;
use crate::aws::client::sdk_client;
use crate::core::error::CloudError;

sdk_client!(sts, aws_sdk_sts);
sdk_client!(cloudtrail, aws_sdk_cloudtrail);

/// The settings that the AWS command line would use.
pub async fn settings(profile: Option<String>, region: Option<String>) -> SdkConfig {
    let mut loader = aws_config::from_env();
    if let Some(profile) = profile {
        loader = loader.profile_name(profile);
    }
    if let Some(region) = region {
        loader = loader.region(Region::new(region));
    }
    loader.load().await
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

/// The name of a trail that is logging in this region, if there is one.
pub async fn logging_trail(aws: &Aws) -> Result<Option<String>, CloudError> {
    let call = || {
        cloudtrail(aws)
            .describe_trails()
            .include_shadow_trails(true)
            .send()
    };
    for trail in aws
        .read("cloudtrail:DescribeTrails", call)
        .await?
        .trail_list()
    {
        let call = || {
            cloudtrail(aws)
                .get_trail_status()
                .set_name(trail.trail_arn.clone())
                .send()
        };
        if aws
            .read("cloudtrail:GetTrailStatus", call)
            .await?
            .is_logging()
            == Some(true)
        {
            return Ok(trail.name.clone());
        }
    }
    Ok(None)
}
