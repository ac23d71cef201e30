//! The calls that can break a mount: what their events say was changed, and where that is.

use std::collections::{BTreeMap, BTreeSet};

use serde_json::Value;

use super::client::generic::items;
use super::ec2::{self, Interface};
use super::{Aws, reference, topology};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::catalog::services::Service;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, NetworkId, ResourceRef, is_id};
use crate::core::model::rule::Direction;
use crate::core::request::change::Aspect::{self, Acls, Dns, MountTargets, Policy, Routes, Rules};
use crate::core::request::change::{Change, ChangedBy, ChangedRule, Clue, Part, Reach, Site};
use crate::support::input::Fields;

/// Each call, what it can break, and how the id of what it changes starts. The deployments' rule lists the same names.
pub const CALLS: [(&str, &[Aspect], &str); 33] = [
    ("AssociateDhcpOptions", &[Dns], "vpc-"),
    ("AssociateRouteTable", &[Routes], "rtb-"),
    ("AssociateTransitGatewayRouteTable", &[Routes], "tgw-rtb-"),
    ("AuthorizeSecurityGroupEgress", &[], "sg-"),
    ("AuthorizeSecurityGroupIngress", &[], "sg-"),
    ("CreateNetworkAclEntry", &[Acls], "acl-"),
    ("CreateRoute", &[Routes], "rtb-"),
    ("CreateTransitGatewayRoute", &[Routes], "tgw-rtb-"),
    ("DeleteFileSystemPolicy", &[Policy], "fs-"),
    ("DeleteMountTarget", &[MountTargets], "fsmt-"),
    ("DeleteNetworkAclEntry", &[Acls], "acl-"),
    ("DeleteRoute", &[Routes], "rtb-"),
    (
        "DeleteTransitGatewayPeeringAttachment",
        &[Routes],
        "tgw-attach-",
    ),
    ("DeleteTransitGatewayRoute", &[Routes], "tgw-rtb-"),
    ("DeleteTransitGatewayVpcAttachment", &[Routes], "vpc-"),
    ("DeleteVpcPeeringConnection", &[Routes], "pcx-"),
    (
        "DisableTransitGatewayRouteTablePropagation",
        &[Routes],
        "tgw-rtb-",
    ),
    ("DisassociateRouteTable", &[Routes], "rtbassoc-"),
    (
        "DisassociateTransitGatewayRouteTable",
        &[Routes],
        "tgw-rtb-",
    ),
    ("ModifyManagedPrefixList", &[Rules, Routes], "pl-"),
    ("ModifySecurityGroupRules", &[Rules], "sg-"),
    ("ModifyTransitGateway", &[Routes, Rules], "tgw-"),
    (
        "ModifyTransitGatewayVpcAttachment",
        &[Routes, Rules],
        "vpc-",
    ),
    ("ModifyVpcAttribute", &[Dns], "vpc-"),
    ("PutFileSystemPolicy", &[Policy], "fs-"),
    ("ReplaceNetworkAclAssociation", &[Acls], "acl-"),
    ("ReplaceNetworkAclEntry", &[Acls], "acl-"),
    ("ReplaceRoute", &[Routes], "rtb-"),
    ("ReplaceRouteTableAssociation", &[Routes], "rtb-"),
    ("ReplaceTransitGatewayRoute", &[Routes], "tgw-rtb-"),
    ("RevokeSecurityGroupEgress", &[Rules], "sg-"),
    ("RevokeSecurityGroupIngress", &[Rules], "sg-"),
    ("UpdateVolume", &[Policy], "fs-"),
];

/// `None` unless the record is of one of the calls.
pub fn read(record: Fields, api: &str, name: &str) -> Option<(Reach, Change)> {
    let (_, aspects, prefix) = CALLS.iter().find(|(call, ..)| *call == name)?;
    let services = match api {
        "ec2" => Vec::from_iter(Service::storage_of(Cloud::Aws)),
        _ => reference::services_of(api).collect(),
    };
    let service = *services.first()?;
    // A rule's peer is a group too.
    let group = [
        "requestParameters.groupId",
        "requestParameters.ModifySecurityGroupRulesRequest.GroupId",
    ];
    let id = match *prefix {
        "sg-" => record
            .id(&group)
            .ok()
            .or_else(|| Fields(listed_rules(record).first()?).id(&["groupId"]).ok()),
        _ => ["requestParameters", "responseElements"]
            .iter()
            .find_map(|path| id_in(record.get(path)?, prefix)),
    };
    let part = match (*prefix, id) {
        ("sg-", Some(id)) => Part::Group(id.into()),
        ("vpc-", Some(id)) => Part::Network(id.into()),
        ("rtb-", Some(id)) => Part::RouteTable(id.into()),
        ("acl-", Some(id)) => Part::Acl(id.into()),
        ("pcx-", Some(id)) => Part::Peering(id.into()),
        ("fs-", Some(id)) => Part::Storage(ResourceRef::new(service, id)),
        ("fsmt-", Some(id)) => Part::DeletedMountTarget(service, id.to_owned()),
        _ => Part::Unknown,
    };
    let destination = ["destinationCidrBlock", "destinationIpv6CidrBlock"].iter();
    let mut destination = destination.filter_map(|key| {
        record
            .text(&format!("requestParameters.{key}"))?
            .parse()
            .ok()
    });
    let clue = match (*prefix, id) {
        ("sg-", _) => Clue::Rules(rules(record, name)),
        ("fs-", Some(_)) => Clue::Own,
        ("pl-", Some(_)) => Clue::Read,
        ("tgw-rtb-", Some(_)) if !name.starts_with("Disassociate") => Clue::Named(None),
        _ if name.contains("TransitGateway") => Clue::TransitGateway,
        ("vpc-" | "rtb-" | "acl-" | "pcx-", Some(_)) => Clue::Named(destination.next()),
        _ => Clue::None,
    };
    let reach = match &clue {
        Clue::Rules(rules) => Reach::of_rules(Cloud::Aws, part, rules),
        _ => Reach::of(part, services),
    };
    Some((
        reach,
        Change {
            by: changed_by(record, name, id),
            aspects,
            clue,
        },
    ))
}

pub fn changed_by(record: Fields, name: &str, id: Option<&str>) -> ChangedBy {
    let caller = ["arn", "invokedBy", "accountId"]
        .iter()
        .find_map(|key| record.text(&format!("userIdentity.{key}")));
    ChangedBy {
        caller: caller.map(str::to_owned),
        call: name.to_owned(),
        time: record.time(&["eventTime"]),
        changed: id.map(str::to_owned),
    }
}

/// EC2 wraps the parameters of its newer calls in names that follow no rule, so an id is known by its start.
fn id_in<'a>(value: &'a Value, prefix: &str) -> Option<&'a str> {
    match value {
        Value::String(text) => {
            let id = reference::storage_id(text).unwrap_or(text);
            (id.starts_with(prefix) && is_id(id)).then_some(id)
        }
        Value::Object(members) => {
            let mut of_ids = members
                .iter()
                .filter(|(key, value)| value.is_object() || key.ends_with("Id"));
            of_ids.find_map(|(_, value)| id_in(value, prefix))
        }
        _ => None,
    }
}

/// The reply lists the rules also where the request names them by id, or the group by name.
fn listed_rules(record: Fields<'_>) -> &[Value] {
    let lists = [
        "responseElements.revokedSecurityGroupRuleSet.items",
        "responseElements.securityGroupRuleSet.items",
        "requestParameters.ipPermissions.items",
    ];
    let mut lists = lists.iter().filter_map(|path| record.get(path)?.as_array());
    match lists.find(|rules| !rules.is_empty()) {
        Some(rules) => rules,
        // The oldest form of the call has one rule's members among its parameters.
        None => std::slice::from_ref(&record.0["requestParameters"]),
    }
}

fn rules(record: Fields, name: &str) -> Vec<ChangedRule> {
    let read = |direction, rule: &Value| {
        let protocol = rule["ipProtocol"]
            .as_str()
            .and_then(|text| Protocol::parse(&text.to_lowercase()));
        let port = |key: &str| u16::try_from(rule[key].as_i64()?).ok();
        let ports = match (protocol, port("fromPort"), port("toPort")) {
            (Some(protocol @ (Protocol::Tcp | Protocol::Udp)), Some(first), Some(last)) => Ports {
                protocol,
                first,
                last,
            },
            (protocol, ..) => Ports {
                protocol: protocol.unwrap_or(Protocol::All),
                ..Ports::ALL
            },
        };
        let groups = items(&rule["groups"]["items"])
            .iter()
            .map(|pair| &pair["groupId"]);
        let mut peers = Groups::from_iter(
            groups
                .chain([&rule["referencedGroupId"]])
                .filter_map(|id| Some(id.as_str()?.into())),
        );
        if ["ipRanges", "ipv6Ranges", "prefixListIds"]
            .iter()
            .any(|key| !items(&rule[key]["items"]).is_empty())
        {
            peers.clear();
        }
        ChangedRule {
            direction,
            ports,
            peers,
        }
    };
    let directions = [
        (Direction::Ingress, "Egress"),
        (Direction::Egress, "Ingress"),
    ];
    let directions = directions
        .into_iter()
        .filter(|(_, other)| !name.ends_with(other));
    directions
        .flat_map(|(direction, _)| {
            listed_rules(record)
                .iter()
                .map(move |rule| read(direction, rule))
        })
        .collect()
}

/// The VPCs of each part that can be placed. One that is gone has none: it serves no subnet, and the call that took its
/// last one away has an event of its own.
async fn networks(
    aws: &Aws,
    parts: &BTreeSet<Part>,
) -> Result<BTreeMap<Part, Vec<NetworkId>>, CloudError> {
    let (mut tables, mut acls, mut has_peering) = (Vec::new(), Vec::new(), false);
    let mut networks = BTreeMap::new();
    for part in parts {
        let mut own = Vec::new();
        match part {
            Part::Group(_) => {}
            Part::Network(id) => own.push(id.clone()),
            Part::RouteTable(id) => tables.push(id),
            Part::Acl(id) => acls.push(id),
            Part::Peering(_) => {
                has_peering = true;
                continue;
            }
            Part::Storage(_) | Part::DeletedMountTarget(..) | Part::Unknown => continue,
        }
        networks.insert(part.clone(), own);
    }
    for (id, vpc) in topology::networks_of_tables(aws, &tables).await? {
        networks.insert(Part::RouteTable(id), vec![vpc]);
    }
    for (id, vpc) in topology::networks_of_acls(aws, &acls).await? {
        networks.insert(Part::Acl(id), vec![vpc]);
    }
    if has_peering {
        let peerings = topology::peerings(aws).await?.into_iter();
        networks.extend(peerings.map(|peering| (Part::Peering(peering.id), peering.networks)));
    }
    networks.retain(|part, _| parts.contains(part));
    Ok(networks)
}

/// Each sort of part costs one call for up to a hundred of them, and each 1,000 interfaces a page.
pub async fn sites(aws: &Aws, parts: &BTreeSet<Part>) -> Result<BTreeMap<Part, Site>, CloudError> {
    let networks = networks(aws, parts).await?;
    let groups = Vec::from_iter(parts.iter().filter_map(|part| match part {
        Part::Group(id) => Some(id),
        _ => None,
    }));
    let (vpcs, anywhere) = (
        BTreeSet::from_iter(networks.values().flatten()),
        BTreeSet::new(),
    );
    let mut interfaces = ec2::interfaces_with(aws, "group-id", &groups, &anywhere, None).await?;
    interfaces
        .extend(ec2::interfaces_with(aws, "vpc-id", &Vec::from_iter(vpcs), &anywhere, None).await?);
    let site = |(part, networks): (Part, Vec<NetworkId>)| {
        let mut there = interfaces.iter().filter(|interface| match &part {
            Part::Group(id) => interface.groups.contains(id),
            _ => interface
                .network
                .as_ref()
                .is_some_and(|id| networks.contains(id)),
        });
        let has_instances = there.clone().any(|interface| interface.instance.is_some());
        let may_have_storage = there.any(may_be_storage);
        (
            part,
            Site {
                networks,
                may_have_storage,
                has_instances,
            },
        )
    };
    Ok(networks.into_iter().map(site).collect())
}

/// How the descriptions of common services' interfaces start.
const OTHER_SERVICES: [&str; 13] = [
    "Amazon EKS ",
    "arn:aws:ecs:",
    "aws-k8s-",
    "AWS Lambda VPC ENI",
    "ElastiCache ",
    "ELB ",
    "Interface for NAT Gateway",
    "Network interface for DBProxy",
    "Network Interface for Transit Gateway",
    "RDSNetworkInterface",
    "RedshiftNetworkInterface",
    "Route 53 Resolver",
    "VPC Endpoint Interface",
];

/// AWS does not document the descriptions, so one that is unknown may be storage's.
fn may_be_storage(interface: &Interface) -> bool {
    let is_of_another = |start: &&str| interface.description.starts_with(start);
    interface.instance.is_none() && !OTHER_SERVICES.iter().any(is_of_another)
}
