//! CloudTrail's trails. EventBridge gets a call's event only if a trail records it.

use aws_sdk_cloudtrail::operation::get_event_selectors::GetEventSelectorsOutput;
use aws_sdk_cloudtrail::types::{
    AdvancedEventSelector, AdvancedFieldSelector, EventSelector, ReadWriteType,
};
use futures_util::future::join_all;

use crate::aws::Aws;
use crate::aws::client::sdk_client;
use crate::core::model::error::CloudError;

sdk_client!(client, aws_sdk_cloudtrail);

/// The only sources that a trail may leave out of its management events.
const EXCLUDABLE: [&str; 2] = ["kms.amazonaws.com", "rdsdata.amazonaws.com"];

pub enum Recording {
    /// With the region in which it can be started.
    Stopped(String),
    NoWrites,
    Writes,
}

/// Each trail that applies to this region, by name.
pub async fn all(aws: &Aws) -> Result<Vec<(String, Result<Recording, CloudError>)>, CloudError> {
    let call = || {
        client(aws)
            .describe_trails()
            .include_shadow_trails(true)
            .send()
    };
    let reply = aws.read("cloudtrail:DescribeTrails", call).await?;
    let reading = reply.trail_list().iter().map(async |trail| {
        let arn = trail.trail_arn().unwrap_or_default();
        (
            trail.name.clone().unwrap_or_default(),
            recording(aws, arn).await,
        )
    });
    Ok(join_all(reading).await)
}

async fn recording(aws: &Aws, arn: &str) -> Result<Recording, CloudError> {
    let call = || client(aws).get_trail_status().name(arn).send();
    if aws
        .read("cloudtrail:GetTrailStatus", call)
        .await?
        .is_logging()
        != Some(true)
    {
        return Ok(Recording::Stopped(
            arn.split(':').nth(3).unwrap_or_default().to_owned(),
        ));
    }
    let call = || client(aws).get_event_selectors().trail_name(arn).send();
    let selectors = aws.read("cloudtrail:GetEventSelectors", call).await?;
    Ok(if selects_writes(&selectors) {
        Recording::Writes
    } else {
        Recording::NoWrites
    })
}

fn selects_writes(selectors: &GetEventSelectorsOutput) -> bool {
    let basic = |selector: &EventSelector| {
        selector.include_management_events != Some(false)
            && selector
                .read_write_type
                .as_ref()
                .is_none_or(|kind| matches!(kind, ReadWriteType::All | ReadWriteType::WriteOnly))
    };
    let has = |values: &[String], wanted: &str| values.iter().any(|value| value == wanted);
    let passes_writes = |field: &AdvancedFieldSelector| match field.field() {
        "eventCategory" => has(field.equals(), "Management"),
        "readOnly" => has(field.equals(), "false"),
        "eventSource" => {
            !field.not_equals().is_empty()
                && field
                    .not_equals()
                    .iter()
                    .all(|source| EXCLUDABLE.contains(&source.as_str()))
        }
        _ => false,
    };
    let advanced =
        |selector: &AdvancedEventSelector| selector.field_selectors().iter().all(passes_writes);
    selectors.event_selectors().iter().any(basic)
        || selectors.advanced_event_selectors().iter().any(advanced)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_selector_that_takes_every_write_counts() {
        let basic = |kind, has_management| {
            let selector = EventSelector::builder()
                .read_write_type(kind)
                .include_management_events(has_management);
            selects_writes(
                &GetEventSelectorsOutput::builder()
                    .event_selectors(selector.build())
                    .build(),
            )
        };
        assert!(basic(ReadWriteType::WriteOnly, true) && basic(ReadWriteType::All, true));
        assert!(!basic(ReadWriteType::ReadOnly, true) && !basic(ReadWriteType::All, false));

        let field = |name| AdvancedFieldSelector::builder().field(name);
        let advanced = |fields: &[_]| {
            let build =
                |field: &aws_sdk_cloudtrail::types::builders::AdvancedFieldSelectorBuilder| {
                    field.clone().build().unwrap()
                };
            let selector = AdvancedEventSelector::builder()
                .set_field_selectors(Some(fields.iter().map(build).collect()));
            selects_writes(
                &GetEventSelectorsOutput::builder()
                    .advanced_event_selectors(selector.build().unwrap())
                    .build(),
            )
        };
        let management = field("eventCategory").equals("Management");
        assert!(advanced(&[
            management.clone(),
            field("readOnly").equals("false")
        ]));
        assert!(advanced(&[
            management.clone(),
            field("eventSource").not_equals(EXCLUDABLE[0])
        ]));
        assert!(!advanced(&[
            management.clone(),
            field("readOnly").equals("true")
        ]));
        assert!(!advanced(&[
            management,
            field("eventSource").equals("s3.amazonaws.com")
        ]));
        assert!(!advanced(&[field("eventCategory").equals("Data")]));
        assert!(!selects_writes(&GetEventSelectorsOutput::builder().build()));
    }
}
