//! `explain` for a group: everything that keeps it from being deleted.

use anyhow::Result;
use serde::Serialize;

use crate::commands::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::{ClusterLabel, EndpointId, GroupId, ResourceId};
use crate::inspect::holders::{self, GroupMember, NamingRule};

/// Its JSON form is a contract with users.
#[derive(Serialize)]
pub struct Report {
    pub cloud: Cloud,
    pub group: GroupId,
    /// Those of storage, and the interfaces that are not storage's.
    pub holders: Vec<Row>,
    /// What the holders that are not storage's belong to.
    pub interfaces: Vec<Interface>,
    pub rules: Vec<NamingRule>,
    pub other_networks: Vec<String>,
    pub is_default: bool,
    pub doubts: Vec<String>,
}

#[derive(Serialize)]
pub struct Row {
    /// The storage, or null for an interface that is not storage's.
    pub resource: Option<ResourceId>,
    pub endpoint: EndpointId,
    /// What the record says of the group, or null if somebody else attached it.
    pub hold: Option<&'static str>,
    pub owners: Vec<ClusterLabel>,
}

#[derive(Serialize)]
pub struct Interface {
    pub id: EndpointId,
    pub used_by: Option<String>,
    pub is_detached: bool,
}

impl From<GroupMember> for Row {
    fn from(holder: GroupMember) -> Self {
        Self {
            resource: holder.resource,
            endpoint: holder.endpoint,
            hold: holder.entry.as_ref().map(|entry| entry.hold.word()),
            owners: holder
                .entry
                .into_iter()
                .flat_map(|entry| entry.owners)
                .collect(),
        }
    }
}

pub async fn find(session: &Session, cloud: Cloud, group: GroupId) -> Result<Report> {
    let blockers = match cloud {
        Cloud::Aws => holders::on_aws(session.aws().await?, &group).await?,
        Cloud::Oci | Cloud::Gcp => {
            let oci = session.oci().await?;
            session.require_scope(Cloud::Oci)?;
            holders::on_oci(oci, &group).await?
        }
    };
    let others = blockers
        .holders
        .iter()
        .filter(|holder| holder.resource.is_none());
    let interfaces = others.map(|holder| Interface {
        id: holder.endpoint.clone(),
        used_by: holder.used_by.clone(),
        is_detached: holder.is_detached,
    });
    Ok(Report {
        cloud,
        group,
        interfaces: interfaces.collect(),
        holders: blockers.holders.into_iter().map(Row::from).collect(),
        rules: blockers.rules,
        other_networks: blockers.other_networks,
        is_default: blockers.is_default,
        doubts: blockers.unread,
    })
}
