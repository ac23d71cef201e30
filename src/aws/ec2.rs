//! The calls to Amazon EC2: interfaces, security groups, subnets and instances.
//!
//! Everything is read through filters, so that one missing id does not fail a call. EC2 takes `*` and `?` in a filter
//! as wildcards, so only ids are put there, never text from a tag.

use std::net::IpAddr;

use aws_sdk_ec2::types::{Filter, GroupIdentifier, IpPermission, SecurityGroup, Tag};

use super::Aws;
use super::service::{PAGE_SIZE, ids};
use crate::core::model::{Endpoint, Group, Groups, Tags};
use crate::core::outcome::Problem;
use crate::core::record::Record;
use crate::core::rule::{ALL_PORTS, Direction, Peer, Protocol, Rule};
use crate::paging::Page;

const MAX_FILTER_VALUES: usize = 200;
const MAX_RESULTS: i32 = 1000;

#[derive(Clone, Debug)]
pub struct Interface {
    pub id: String,
    pub description: String,
    pub vpc: Option<String>,
    pub subnet: String,
    pub address: Option<IpAddr>,
    pub groups: Groups,
    pub tags: Tags,
}

impl Interface {
    /// This interface as the endpoint whose list is replaced through `id`.
    pub fn as_endpoint(&self, id: &str) -> Endpoint {
        Endpoint {
            id: id.to_owned(),
            holder: self.id.clone(),
            subnet: self.subnet.clone(),
            address: self.address,
            groups: self.groups.clone(),
            record: Record::from_interface(&self.tags),
            tags: self.tags.clone(),
            etag: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Instance {
    pub id: String,
    pub state: String,
    pub tags: Tags,
    pub primary_interface: Option<String>,
    pub address: Option<IpAddr>,
    pub groups: Groups,
}

fn tags(list: &[Tag]) -> Tags {
    list.iter()
        .filter_map(|tag| Some((tag.key.clone()?, tag.value.clone().unwrap_or_default())))
        .collect()
}

fn group_ids(list: &[GroupIdentifier]) -> Groups {
    list.iter()
        .filter_map(|group| group.group_id().map(Into::into))
        .collect()
}

fn filter(name: &str, values: &[&str]) -> Filter {
    Filter::builder()
        .name(name)
        .set_values(Some(
            values.iter().map(|value| (*value).to_owned()).collect(),
        ))
        .build()
}

/// The interfaces for which the filter `name` has one of the values.
pub async fn interfaces(aws: &Aws, name: &str, values: &[&str]) -> Result<Vec<Interface>, Problem> {
    let mut all = Vec::new();
    for values in values.chunks(MAX_FILTER_VALUES) {
        let request = aws
            .ec2()
            .describe_network_interfaces()
            .filters(filter(name, values))
            .max_results(MAX_RESULTS);
        let call = |token| {
            request
                .clone()
                .include_managed_resources(true)
                .set_next_token(token)
                .send()
        };
        let listed = aws.list("ec2:DescribeNetworkInterfaces", call, |reply| {
            Page::new(reply.network_interfaces(), reply.next_token()).map(|found| Interface {
                id: found.network_interface_id.clone().unwrap_or_default(),
                description: found.description.clone().unwrap_or_default(),
                vpc: found.vpc_id.clone(),
                subnet: found.subnet_id.clone().unwrap_or_default(),
                address: found
                    .private_ip_address()
                    .and_then(|address| address.parse().ok()),
                groups: group_ids(found.groups()),
                tags: tags(found.tag_set()),
            })
        });
        all.extend(listed.await?);
    }
    Ok(all)
}

pub async fn interfaces_by_id(aws: &Aws, ids: &[&str]) -> Result<Vec<Interface>, Problem> {
    interfaces(aws, "network-interface-id", ids).await
}

/// The security groups for which the filter `name` has the value, in the order of their ids.
pub async fn groups(aws: &Aws, name: &str, value: &str) -> Result<Vec<Group>, Problem> {
    let request = aws
        .ec2()
        .describe_security_groups()
        .filters(filter(name, &[value]))
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    let mut groups = aws
        .list("ec2:DescribeSecurityGroups", call, |reply| {
            Page::new(reply.security_groups(), reply.next_token()).map(group)
        })
        .await?;
    groups.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(groups)
}

fn group(found: &SecurityGroup) -> Group {
    let ingress = found
        .ip_permissions()
        .iter()
        .flat_map(|permission| rules(Direction::Ingress, permission));
    let egress = found
        .ip_permissions_egress()
        .iter()
        .flat_map(|permission| rules(Direction::Egress, permission));
    Group {
        id: found.group_id().unwrap_or_default().into(),
        name: found.group_name.clone().unwrap_or_default(),
        tags: tags(found.tags()),
        rules: ingress.chain(egress).collect(),
    }
}

fn rules(direction: Direction, permission: &IpPermission) -> Vec<Rule> {
    let Some(protocol) = permission.ip_protocol().and_then(Protocol::parse) else {
        return Vec::new();
    };
    let port = |port: Option<i32>| u16::try_from(port?).ok();
    let ports = match (
        protocol,
        port(permission.from_port),
        port(permission.to_port),
    ) {
        (Protocol::Tcp | Protocol::Udp, Some(first), Some(last)) => first..=last,
        _ => ALL_PORTS,
    };
    let v4 = permission.ip_ranges().iter().map(|range| range.cidr_ip());
    let v6 = permission
        .ipv6_ranges()
        .iter()
        .map(|range| range.cidr_ipv6());
    let ranges = v4
        .chain(v6)
        .filter_map(|range| Some(Peer::Range(range?.parse().ok()?)));
    let groups = permission
        .user_id_group_pairs()
        .iter()
        .filter_map(|pair| Some(Peer::Group(pair.group_id()?.into())));
    let lists = permission
        .prefix_list_ids()
        .iter()
        .filter_map(|list| list.prefix_list_id.clone().map(Peer::Opaque));
    let rule = |peer| Rule {
        direction,
        protocol,
        ports: ports.clone(),
        source_ports: ALL_PORTS,
        peer,
        stateless: false,
    };
    ranges.chain(groups).chain(lists).map(rule).collect()
}

/// Each subnet's id and tags.
pub async fn subnets(aws: &Aws, ids: &[&str]) -> Result<Vec<(String, Tags)>, Problem> {
    let call = |token| {
        aws.ec2()
            .describe_subnets()
            .filters(filter("subnet-id", ids))
            .set_next_token(token)
            .send()
    };
    aws.list("ec2:DescribeSubnets", call, |reply| {
        Page::new(reply.subnets(), reply.next_token()).map(|found| {
            (
                found.subnet_id.clone().unwrap_or_default(),
                tags(found.tags()),
            )
        })
    })
    .await
}

/// One page of the instances that pass every filter.
pub async fn instances(
    aws: &Aws,
    filters: &[(&str, &str)],
    token: Option<String>,
) -> Result<Page<Instance>, Problem> {
    let filters = filters
        .iter()
        .map(|(name, value)| filter(name, &[value]))
        .collect();
    let request = aws
        .ec2()
        .describe_instances()
        .set_filters(Some(filters))
        .max_results(PAGE_SIZE)
        .set_next_token(token);
    let reply = aws
        .read("ec2:DescribeInstances", || request.clone().send())
        .await?;
    Ok(Page::new(
        reply
            .reservations()
            .iter()
            .flat_map(|reservation| reservation.instances()),
        reply.next_token(),
    )
    .map(|found| {
        let primary = found.network_interfaces().iter().find(|interface| {
            interface.attachment().is_some_and(|at| {
                at.device_index == Some(0) && at.network_card_index.unwrap_or(0) == 0
            })
        });
        Instance {
            id: found.instance_id.clone().unwrap_or_default(),
            state: found
                .state()
                .and_then(|state| state.name())
                .map_or("", |name| name.as_str())
                .to_owned(),
            tags: tags(found.tags()),
            primary_interface: primary.and_then(|interface| interface.network_interface_id.clone()),
            address: found
                .private_ip_address()
                .and_then(|address| address.parse().ok()),
            groups: primary
                .map(|interface| group_ids(interface.groups()))
                .unwrap_or_default(),
        }
    }))
}

pub async fn instance(aws: &Aws, id: &str) -> Result<Instance, Problem> {
    let filters = [("instance-id", id)];
    super::service::the(
        id,
        crate::paging::all(|token| instances(aws, &filters, token)).await?,
    )
}

pub async fn set_groups(aws: &Aws, interface: &str, groups: &Groups) -> Result<(), Problem> {
    let request = aws
        .ec2()
        .modify_network_interface_attribute()
        .network_interface_id(interface)
        .set_groups(ids(groups));
    aws.write("ec2:ModifyNetworkInterfaceAttribute", request.send())
        .await
        .map(drop)
}

pub async fn tag(aws: &Aws, interface: &str, tags: &Tags) -> Result<(), Problem> {
    let tags = tags
        .iter()
        .map(|(key, value)| Tag::builder().key(key).value(value).build())
        .collect();
    aws.write(
        "ec2:CreateTags",
        aws.ec2()
            .create_tags()
            .resources(interface)
            .set_tags(Some(tags))
            .send(),
    )
    .await
    .map(drop)
}
