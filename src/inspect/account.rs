//! Whose AWS credentials these are, and whether the account's events are logged.

use crate::aws::Aws;
use crate::aws::client::sdk_client;
use crate::core::error::CloudError;

sdk_client!(sts, aws_sdk_sts);
sdk_client!(cloudtrail, aws_sdk_cloudtrail);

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
