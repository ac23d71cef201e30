//! Everything that keeps a group from being deleted.

use serde::Serialize;

use super::stored;
use crate::aws::{Aws, ec2};
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::{EndpointId, GroupId, ResourceId};
use crate::core::model::problem::Problem;
use crate::core::model::record::{Entry, Record};
use crate::core::model::rule::{Direction, Peer};
use crate::core::record::stored::Stored;
use crate::engine::paging::Page;
use crate::oci::{Oci, occupants};

#[derive(Default)]
pub struct Blockers {
    pub holders: Vec<GroupMember>,
    pub rules: Vec<NamingRule>,
    /// The other VPCs in which some rule names the group. Their groups may be another account's.
    pub other_networks: Vec<String>,
    /// Whether it is its VPC's default group, which can never be deleted.
    pub is_default: bool,
    /// The reads that failed, so that there may be more.
    pub unread: Vec<String>,
}

#[derive(Default)]
pub struct GroupMember {
    /// `None` for an interface that is not storage's.
    pub resource: Option<ResourceId>,
    pub endpoint: EndpointId,
    /// What the record says of the group, unless somebody else attached it.
    pub entry: Option<Entry>,
    /// What an interface that is not storage's belongs to, as far as the cloud says.
    pub used_by: Option<String>,
    pub is_detached: bool,
}

/// A rule of another group that names this one.
#[derive(Serialize)]
pub struct NamingRule {
    pub group: GroupId,
    pub name: String,
    pub direction: Direction,
    /// `None` for a protocol other than TCP and UDP.
    pub ports: Option<Ports>,
}

pub async fn on_aws(aws: &Aws, group: &GroupId) -> Result<Blockers, CloudError> {
    let interfaces = ec2::interfaces(aws, vec![ec2::filter("group-id", [group])]).await?;
    let mut blockers = Blockers {
        holders: interfaces
            .iter()
            .map(|interface| holder(interface, group))
            .collect(),
        ..Blockers::default()
    };
    if let Err(error) = add_rules(aws, group, &mut blockers).await {
        blockers.unread.push(error.message);
    }
    match if_found(other_networks(aws, group).await) {
        Ok(networks) => blockers.other_networks = networks.unwrap_or_default(),
        Err(error) => blockers.unread.push(error.message),
    }
    Ok(blockers)
}

fn holder(interface: &ec2::Interface, group: &GroupId) -> GroupMember {
    let storage = interface.storage_id();
    let description = Some(interface.description.clone()).filter(|text| !text.is_empty());
    GroupMember {
        resource: storage.map(Into::into),
        endpoint: interface
            .described_id("fsmt-")
            .map_or(interface.id.clone(), Into::into),
        entry: Record::from_interface(&interface.tags).groups.remove(group),
        used_by: interface
            .instance
            .clone()
            .or(description)
            .filter(|_| storage.is_none()),
        is_detached: interface.is_detached,
    }
}

async fn add_rules(aws: &Aws, id: &GroupId, blockers: &mut Blockers) -> Result<(), CloudError> {
    blockers.is_default = ec2::groups(aws, "group-id", id)
        .await?
        .iter()
        .any(|own| own.name == "default");
    for (direction, filter) in [
        (Direction::Ingress, "ip-permission.group-id"),
        (Direction::Egress, "egress.ip-permission.group-id"),
    ] {
        for group in ec2::groups(aws, filter, id)
            .await?
            .iter()
            .filter(|group| group.id != *id)
        {
            let rules = group.rules.iter().flatten();
            let naming = rules
                .filter(|rule| rule.direction == direction && rule.peer == Peer::Group(id.clone()));
            let ports = naming.map(|rule| {
                (!matches!(rule.protocol, Protocol::Other(_))).then(|| Ports {
                    protocol: rule.protocol,
                    first: *rule.ports.start(),
                    last: *rule.ports.end(),
                })
            });
            blockers.rules.extend(ports.map(|ports| NamingRule {
                group: group.id.clone(),
                name: group.name.clone(),
                direction,
                ports,
            }));
        }
    }
    Ok(())
}

async fn other_networks(aws: &Aws, id: &GroupId) -> Result<Vec<String>, CloudError> {
    let call = |_| {
        ec2::client(aws)
            .describe_security_group_references()
            .group_id(&**id)
            .send()
    };
    aws.read_all("ec2:DescribeSecurityGroupReferences", call, |reply| {
        let references = reply.security_group_reference_set().iter();
        Page::new(
            references.filter_map(|reference| reference.referencing_vpc_id.clone()),
            None,
        )
    })
    .await
}

/// On OCI only members stand in the way: a rule that names a deleted group just stops applying.
pub async fn on_oci(oci: &Oci, group: &GroupId) -> Result<Blockers, Problem> {
    let (all, problems) = stored::all(oci, Stored::of).await;
    if let Some(problem) = Problem::worst(problems) {
        return Err(problem);
    }
    let endpoints = all.into_iter().flat_map(|stored| stored.endpoints);
    let holders = endpoints
        .filter(|endpoint| endpoint.groups.contains(group))
        .map(|mut endpoint| GroupMember {
            entry: endpoint.record.groups.remove(group),
            resource: Some(endpoint.at.resource.id),
            endpoint: endpoint.at.id,
            ..GroupMember::default()
        });
    let mut blockers = Blockers {
        holders: holders.collect(),
        ..Blockers::default()
    };
    match occupants::members(oci, group).await {
        Ok(mut members) => {
            members.retain(|member| {
                !blockers
                    .holders
                    .iter()
                    .any(|known| member.resource_id.as_deref() == Some(&known.endpoint))
            });
            blockers
                .holders
                .extend(members.into_iter().map(|member| GroupMember {
                    endpoint: member.vnic_id,
                    used_by: member.resource_id,
                    ..GroupMember::default()
                }));
        }
        Err(error) => blockers.unread.push(error.message),
    }
    Ok(blockers)
}
