//! The calls to Amazon EKS about add-ons.

use aws_sdk_eks::types::{ResolveConflicts, UpdateStatus};
use serde_json::{Value, json};

use super::eks::{self, client};
use super::{Aws, addon_schema};
use crate::core::join;
use crate::core::model::error::{CloudError, exactly_one};
use crate::core::model::ids::{JobId, ResourceRef, Tags};
use crate::core::model::resources::{Addon, Job, Progress, Proposal, UnreadableValues};
use crate::core::planners::addon::names;
use crate::engine::paging::Page;
use crate::support::input;

pub async fn describe(aws: &Aws, resource: &ResourceRef) -> Result<Addon, CloudError> {
    let (cluster, name) = names(resource);
    let call = || {
        client(aws)
            .describe_addon()
            .cluster_name(cluster)
            .addon_name(name)
            .send()
    };
    let found = exactly_one(name, aws.read("eks:DescribeAddon", call).await?.addon)?;
    Ok(Addon {
        status: found.status().map(ToString::to_string).unwrap_or_default(),
        values: read_values(found.configuration_values().unwrap_or_default()),
        arn: found.addon_arn.unwrap_or_default(),
        version: found.addon_version.unwrap_or_default(),
        role: found.service_account_role_arn,
        tags: found.tags.unwrap_or_default().into_iter().collect(),
    })
}

/// The values are sent back as JSON, so YAML that could be read in two ways is refused.
fn read_values(text: &str) -> Result<Value, UnreadableValues> {
    // The parser's message would quote the values, and they may hold a secret.
    let values: Option<Value> = input::yaml(text).map_err(|_| UnreadableValues::Malformed)?;
    let yaml_1_1 = serde_saphyr::options! { legacy_octal_numbers: true };
    if serde_saphyr::from_str_with_options::<Option<Value>>(text, yaml_1_1)
        .ok()
        .flatten()
        != values
    {
        return Err(UnreadableValues::Ambiguous);
    }
    Ok(values.unwrap_or_else(|| json!({})))
}

pub async fn schema(aws: &Aws, proposal: &Proposal) -> Result<Value, CloudError> {
    let call = || {
        client(aws)
            .describe_addon_configuration()
            .addon_name(&proposal.addon)
            .addon_version(&proposal.version)
            .send()
    };
    let reply = aws.read("eks:DescribeAddonConfiguration", call).await?;
    // For a version that takes no values, EKS gives a sentence in place of a schema.
    let schema = reply
        .configuration_schema()
        .and_then(|text| serde_json::from_str(text).ok());
    Ok(schema.unwrap_or_else(|| json!({"additionalProperties": false})))
}

pub async fn objections(aws: &Aws, proposal: &Proposal) -> Result<Vec<String>, CloudError> {
    Ok(addon_schema::objections(
        &schema(aws, proposal).await?,
        &serde_json::from_str(&proposal.values).unwrap_or_default(),
    ))
}

pub async fn versions(aws: &Aws, resource: &ResourceRef) -> Result<Vec<String>, CloudError> {
    let (cluster, name) = names(resource);
    let kubernetes = eks::cluster(aws, cluster.to_owned())
        .await?
        .and_then(|cluster| cluster.version);
    let request = client(aws)
        .describe_addon_versions()
        .addon_name(name)
        .set_kubernetes_version(kubernetes);
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all("eks:DescribeAddonVersions", call, |reply| {
        let versions = reply
            .addons()
            .iter()
            .flat_map(|addon| addon.addon_versions());
        Page::new(
            versions.filter_map(|version| version.addon_version.clone()),
            reply.next_token(),
        )
    })
    .await
}

pub async fn update(
    aws: &Aws,
    resource: &ResourceRef,
    values: &Value,
    role: Option<String>,
) -> Result<JobId, CloudError> {
    let (cluster, name) = names(resource);
    let request = client(aws)
        .update_addon()
        .cluster_name(cluster)
        .addon_name(name)
        .set_service_account_role_arn(role)
        .configuration_values(values.to_string())
        .resolve_conflicts(ResolveConflicts::Preserve);
    let reply = aws.write("eks:UpdateAddon", request.send()).await?;
    Ok(reply
        .update
        .and_then(|update| update.id)
        .unwrap_or_default()
        .into())
}

pub async fn job(aws: &Aws, resource: &ResourceRef, id: &JobId) -> Result<Job, CloudError> {
    let (cluster, name) = names(resource);
    let call = || {
        client(aws)
            .describe_update()
            .name(cluster)
            .addon_name(name)
            .update_id(&**id)
            .send()
    };
    let update = exactly_one(id, aws.read("eks:DescribeUpdate", call).await?.update)?;
    let progress = match update.status() {
        Some(UpdateStatus::Successful) => Progress::Done,
        Some(status @ (UpdateStatus::Failed | UpdateStatus::Cancelled)) => {
            let errors = join(
                update
                    .errors()
                    .iter()
                    .filter_map(|error| error.error_message()),
                "; ",
            );
            Progress::Failed(format!("it ended as {status}: {errors}"))
        }
        _ => Progress::Running,
    };
    Ok(Job {
        id: id.clone(),
        purpose: "AddonUpdate".to_owned(),
        progress,
        ended: None,
        is_ours: true,
    })
}

pub async fn tag(aws: &Aws, arn: &str, tags: &Tags) -> Result<(), CloudError> {
    let request = client(aws)
        .tag_resource()
        .resource_arn(arn)
        .set_tags(Some(tags.clone().into_iter().collect()));
    aws.write("eks:TagResource", request.send()).await.map(drop)
}
