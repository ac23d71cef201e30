//! What holds a group, and so keeps it from being deleted.

use super::stored;
use crate::aws::{Aws, ec2};
use crate::core::error::CloudError;
use crate::core::ids::{EndpointId, GroupId, ResourceId};
use crate::core::kinds::{Cloud, Service};
use crate::core::outcome::Problem;
use crate::core::record::{Entry, Record};
use crate::oci::Oci;

pub struct Holder {
    /// `None` for an interface that is not storage's.
    pub resource: Option<ResourceId>,
    pub endpoint: EndpointId,
    /// What the record says of the group, unless somebody else attached it.
    pub entry: Option<Entry>,
}

pub async fn on_aws(aws: &Aws, group: &GroupId) -> Result<Vec<Holder>, CloudError> {
    let interfaces = ec2::interfaces(aws, vec![ec2::filter("group-id", [group])]).await?;
    let holder = |interface: &ec2::Interface| {
        let storage = Service::storage_of(Cloud::Aws)
            .find_map(|service| interface.described_id(service.row().id_prefix));
        Holder {
            resource: storage.map(Into::into),
            endpoint: interface
                .described_id("fsmt-")
                .map_or(interface.id.clone(), Into::into),
            entry: Record::from_interface(&interface.tags).groups.remove(group),
        }
    };
    Ok(interfaces.iter().map(holder).collect())
}

pub async fn on_oci(oci: &Oci, group: &GroupId) -> Result<Vec<Holder>, Problem> {
    let (all, problems) = stored::all(oci).await;
    if let Some(problem) = Problem::worst(problems) {
        return Err(problem);
    }
    let endpoints = all.into_iter().flat_map(|stored| stored.endpoints);
    let holders = endpoints
        .filter(|endpoint| endpoint.groups.contains(group))
        .map(|mut endpoint| Holder {
            entry: endpoint.record.groups.remove(group),
            resource: Some(endpoint.at.resource.id),
            endpoint: endpoint.at.id,
        });
    Ok(holders.collect())
}
