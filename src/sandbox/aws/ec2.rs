//! The sandbox's EC2.

use std::collections::BTreeSet;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::filters::Filters;
use super::world::{Account, Interface, Node};
use super::{add_tags, tag_list, unknown};
use crate::sandbox::message::{Answer, from_token, page, refuse};
use crate::sandbox::rule::Rule;
use crate::sandbox::{Request, Sandbox};

pub const OPERATIONS: [&str; 6] = [
    "DescribeNetworkInterfaces",
    "DescribeSecurityGroups",
    "DescribeInstances",
    "ModifyNetworkInterfaceAttribute",
    "CreateTags",
    "DeleteTags",
];
const FSX_TAG: &str = "AmazonFSx.FileSystemId";
/// How the description of a mount target's interface begins.
const MOUNT_TARGET_FOR: &str = "EFS mount target for ";

pub fn serve(sandbox: &mut Sandbox, request: &Request, operation: &str) -> Answer {
    if request.get("DryRun") == Some("true") {
        return refuse(412, "DryRunOperation", "the request would have succeeded");
    }
    let (account, filters, token) = (
        &sandbox.world.aws,
        Filters::of(request)?,
        request.get("NextToken"),
    );
    let size = sandbox
        .world
        .faults
        .page_size(request.number("MaxResults"), 1000);
    let listing = |member: &str, items: &mut dyn Iterator<Item = (&String, Value)>| {
        let (items, next) = page(items, token, size);
        Ok(
            json!({member: items.into_iter().map(|(_, item)| item).collect::<Value>(), "nextToken": next}),
        )
    };
    match operation {
        "DescribeNetworkInterfaces" => {
            let mut narrow = ["vpc-id", "subnet-id", "group-id"].into_iter();
            if account.large && !narrow.any(|name| filters.values(name).is_some()) {
                return refuse(
                    400,
                    "OperationNotPermitted",
                    "this account has too many interfaces: filter by vpc-id, subnet-id or group-id",
                );
            }
            let mut ids = candidates(sandbox, &filters);
            ids.extend(account.detached_interfaces.keys().cloned());
            ids.extend(account.pod_interfaces.keys().cloned());
            listing(
                "networkInterfaceSet",
                &mut ids
                    .iter()
                    .filter_map(|id| Some((id, interface(sandbox, id, &filters)?))),
            )
        }
        "DescribeSecurityGroups" => {
            let groups = from_token(&account.groups, token).filter(|(id, group)| {
                let mut fields = vec![("group-id", id.as_str()), ("vpc-id", &group.vpc)];
                fields.extend(
                    group
                        .ingress
                        .iter()
                        .map(|rule| ("ip-permission.group-id", rule.peer.as_str())),
                );
                fields.extend(
                    group
                        .egress
                        .iter()
                        .map(|rule| ("egress.ip-permission.group-id", rule.peer.as_str())),
                );
                filters.pass(&fields, &group.tags)
            });
            let mut described = groups.map(|(id, group)| {
                let (ingress, egress) = (permissions(account, &group.ingress), permissions(account, &group.egress));
                let tags = tag_list(&group.tags, "key", "value");
                (id, json!({"groupId": id, "groupName": group.name, "vpcId": group.vpc, "tagSet": tags, "ipPermissions": ingress, "ipPermissionsEgress": egress}))
            });
            listing("securityGroupInfo", &mut described)
        }
        "DescribeInstances" => {
            let shows_managed = request.get("IncludeManagedResources") == Some("true")
                || !request.list("InstanceId").is_empty();
            let launched = from_token(&account.nodes, token)
                .filter(|(_, node)| shows_managed || !node.managed)
                .filter(|(_, node)| node.interface.appears_after <= sandbox.elapsed());
            listing(
                "reservationSet",
                &mut launched.filter_map(|(id, node)| {
                    Some((
                        id,
                        json!({"instancesSet": [instance(sandbox, id, node, &filters)?]}),
                    ))
                }),
            )
        }
        "ModifyNetworkInterfaceAttribute" => {
            let id = request.get("NetworkInterfaceId").unwrap_or_default();
            let Some((owner, ..)) = sandbox.interface(id) else {
                return no_interface(id);
            };
            if account
                .file_systems
                .get(owner)
                .is_some_and(|file_system| !file_system.is_fsx())
            {
                return refuse(
                    400,
                    "OperationNotPermitted",
                    "a mount target's interface is changed through its own service",
                );
            }
            sandbox.replace_groups(
                id,
                request.list("SecurityGroupId"),
                [
                    "InvalidGroup.NotFound",
                    "SecurityGroupsPerInterfaceLimitExceeded",
                ],
            )
        }
        "CreateTags" => {
            let id = request.get("ResourceId.1").unwrap_or_default();
            let tag = |n| {
                Some((
                    request.get(&format!("Tag.{n}.Key"))?.to_owned(),
                    request
                        .get(&format!("Tag.{n}.Value"))
                        .unwrap_or_default()
                        .to_owned(),
                ))
            };
            sandbox.interface_mut(id).map_or_else(
                || no_interface(id),
                |interface| add_tags(&mut interface.tags, (1..).map_while(tag).collect(), true),
            )
        }
        // A tag that is given with a value goes only if it has that value.
        "DeleteTags" => {
            let id = request.get("ResourceId.1").unwrap_or_default();
            let Some(interface) = sandbox.interface_mut(id) else {
                return no_interface(id);
            };
            let part = |n: usize, name| request.get(&format!("Tag.{n}.{name}"));
            for (key, value) in (1..).map_while(|n| Some((part(n, "Key")?, part(n, "Value")))) {
                let is_meant = |own_key: &String, has: &String| {
                    own_key == key && value.is_none_or(|value| value == has)
                };
                interface.tags.retain(|it, has| !is_meant(it, has));
            }
            Ok(json!({}))
        }
        _ => unknown(operation),
    }
}

fn no_interface(id: &str) -> Answer {
    refuse(
        400,
        "InvalidNetworkInterfaceID.NotFound",
        format!("there is no interface {id}"),
    )
}

/// The interfaces that may pass, found without a walk through a large world where the filters allow it.
fn candidates(sandbox: &Sandbox, filters: &Filters) -> BTreeSet<String> {
    match (
        filters.exact("network-interface-id"),
        filters.exact(&format!("tag:{FSX_TAG}")),
    ) {
        (Some(ids), _) => ids.iter().cloned().collect(),
        (_, Some(ids)) => {
            let file_systems = ids
                .iter()
                .filter_map(|id| sandbox.world.aws.file_systems.get(id));
            file_systems
                .flat_map(|file_system| file_system.endpoints.keys().cloned())
                .collect()
        }
        _ => filters
            .values("description")
            .and_then(|patterns| described_as(sandbox, patterns))
            .unwrap_or_else(|| sandbox.aws.interfaces.keys().cloned().collect()),
    }
}

/// The interfaces that may have one of these descriptions, if each is that of a mount target.
fn described_as(sandbox: &Sandbox, patterns: &[String]) -> Option<BTreeSet<String>> {
    let mut ids = BTreeSet::from_iter(sandbox.aws.described.iter().cloned());
    for pattern in patterns {
        let rest = pattern.strip_prefix(MOUNT_TARGET_FOR)?;
        let (start, after) = rest.split_at(rest.find([' ', '*', '?'])?);
        let is_whole = after.starts_with(' ');
        let file_systems = from_token(&sandbox.world.aws.file_systems, Some(start))
            .take_while(|(id, _)| *id == start || !is_whole && id.starts_with(start));
        let endpoints = file_systems.flat_map(|(_, file_system)| &file_system.endpoints);
        ids.extend(endpoints.map(|(key, interface)| interface.id_under(key)));
    }
    Some(ids)
}

fn group_set(groups: &[String]) -> Value {
    groups.iter().map(|id| json!({"groupId": id})).collect()
}

fn ipv6_set(interface: &Interface) -> Value {
    interface
        .ipv6_address
        .iter()
        .map(|address| json!({"ipv6Address": address}))
        .collect()
}

fn interface(sandbox: &Sandbox, id: &str, filters: &Filters) -> Option<Value> {
    let account = &sandbox.world.aws;
    let detached = account.detached_interfaces.get(id);
    let loose = detached
        .or(account.pod_interfaces.get(id))
        .and_then(|found| {
            let of_group = found.groups.first().and_then(|id| account.groups.get(id));
            let of_subnet = || account.subnets.get(&found.subnet)?.vpc.as_ref();
            let vpc = of_group.map(|group| &group.vpc).or_else(of_subnet)?;
            Some((found.node.as_deref().unwrap_or(""), vpc.as_str(), found))
        });
    let (owner, vpc, found) = sandbox
        .interface(id)
        .or(loose)
        .filter(|(.., it)| !it.hidden)?;
    let node = account.nodes.get(owner);
    if node.is_some_and(|node| node.state.as_deref() == Some("terminated")) {
        return None;
    }
    let found = sandbox.stale_interface(id).unwrap_or(found);
    let mut tags = found.tags.clone();
    let (kind, description) = match sandbox.world.aws.file_systems.get(owner) {
        Some(file_system) if file_system.is_fsx() => {
            tags.insert(FSX_TAG.to_owned(), owner.to_owned());
            (
                "interface",
                format!("[Do not detach or untag] Amazon FSx network interface for {owner}"),
            )
        }
        Some(_) => (
            "efs",
            format!(
                "{MOUNT_TARGET_FOR}{owner} ({})",
                sandbox.aws.interfaces.get(id)?.1
            ),
        ),
        None => ("interface", String::new()),
    };
    let description = found.description.as_ref().unwrap_or(&description);
    let mut fields = vec![
        ("network-interface-id", id),
        ("vpc-id", vpc),
        ("subnet-id", &found.subnet),
        ("interface-type", kind),
        ("description", description),
    ];
    let instance = account.nodes.contains_key(owner).then_some(owner);
    fields.extend(instance.map(|id| ("attachment.instance-id", id)));
    let (v4, v6) = (
        found.address().map(|address| address.to_string()),
        found.ipv6_address.map(|address| address.to_string()),
    );
    fields.extend(
        v4.as_deref()
            .map(|address| ("addresses.private-ip-address", address)),
    );
    fields.extend(
        v6.as_deref()
            .map(|address| ("ipv6-addresses.ipv6-address", address)),
    );
    fields.extend(
        found
            .groups
            .iter()
            .map(|group| ("group-id", group.as_str())),
    );
    let (secondary, prefixes): (Vec<&IpNet>, Vec<&IpNet>) = found
        .pod_ranges
        .iter()
        .partition(|range| range.addr().is_ipv4() && range.prefix_len() == 32);
    let secondary = Vec::from_iter(secondary.iter().map(|range| range.addr().to_string()));
    fields.extend(
        secondary
            .iter()
            .map(|address| ("addresses.private-ip-address", address.as_str())),
    );
    let prefix_set = |is_v4, member: &str| {
        let own = prefixes
            .iter()
            .filter(|range| range.addr().is_ipv4() == is_v4);
        Value::from_iter(own.map(|range| json!({member: range})))
    };
    filters.pass(&fields, &tags).then(|| {
        json!({
            "networkInterfaceId": id, "interfaceType": kind, "description": description, "ownerId": account.account, "vpcId": vpc,
            "subnetId": found.subnet, "privateIpAddress": found.address(), "groupSet": group_set(&found.groups), "tagSet": tag_list(&tags, "key", "value"),
            "availabilityZone": sandbox.zone_of(&found.subnet), "ipv6AddressesSet": ipv6_set(found), "status": if detached.is_some() { "available" } else { "in-use" },
            "attachment": instance.map(|id| json!({"instanceId": id})), "ipv4PrefixSet": prefix_set(true, "ipv4Prefix"), "ipv6PrefixSet": prefix_set(false, "ipv6Prefix"),
            "privateIpAddressesSet": Value::from_iter(v4.iter().chain(&secondary).map(|address| json!({"privateIpAddress": address}))),
        })
    })
}

fn instance(sandbox: &Sandbox, id: &str, node: &Node, filters: &Filters) -> Option<Value> {
    let state = node.state.as_deref().unwrap_or("running");
    // The VPC CNI adds interfaces, and EC2 lists them in no set order.
    let secondary = json!({"networkInterfaceId": format!("{}b", node.interface.id_under(id)), "attachment": {"deviceIndex": 1}});
    let primary = json!({"networkInterfaceId": node.interface.id_under(id), "attachment": {"deviceIndex": 0}, "groupSet": group_set(&node.interface.groups), "ipv6AddressesSet": ipv6_set(&node.interface)});
    let of_pods = sandbox
        .world
        .aws
        .pod_interfaces
        .iter()
        .filter(|(_, found)| found.node.as_deref() == Some(id));
    let of_pods = of_pods.map(|(id, found)| {
        json!({"networkInterfaceId": id, "subnetId": found.subnet, "groupSet": group_set(&found.groups), "privateIpAddress": found.address()})
    });
    let profile = node
        .instance_profile()
        .map(|name| json!({"arn": sandbox.world.aws.iam_arn("instance-profile", name)}));
    let metadata = json!({"httpEndpoint": "enabled", "httpTokens": "required", "httpPutResponseHopLimit": node.hop_limit.unwrap_or(2)});
    filters.pass(&[("instance-id", id), ("vpc-id", &node.vpc), ("instance-state-name", state)], &node.tags).then(|| {
        json!({
            "instanceId": id, "instanceState": {"name": state}, "vpcId": node.vpc, "privateIpAddress": node.interface.address(),
            "tagSet": tag_list(&node.tags, "key", "value"), "networkInterfaceSet": Value::from_iter([secondary, primary].into_iter().chain(of_pods)),
            "subnetId": node.interface.subnet, "placement": {"availabilityZone": sandbox.zone_of(&node.interface.subnet)},
            "iamInstanceProfile": profile, "metadataOptions": metadata,
        })
    })
}

fn permissions(account: &Account, rules: &[Rule]) -> Value {
    let permission = |rule: &Rule| {
        let (list, member) = match &rule.peer {
            peer if peer.starts_with("sg-") => ("groups", "groupId"),
            peer if peer.starts_with("pl-") => ("prefixListIds", "prefixListId"),
            peer if peer.contains(':') => ("ipv6Ranges", "cidrIpv6"),
            _ => ("ipRanges", "cidrIp"),
        };
        let (protocol, (first, last)) = (
            if rule.protocol == "all" {
                "-1"
            } else {
                &rule.protocol
            },
            rule.ports.unzip(),
        );
        let mut peer = json!({member: rule.peer});
        if let Some(owner) = account.foreign_owner(&rule.peer) {
            peer["userId"] = owner.into();
        } else if account.groups.contains_key(&rule.peer) {
            peer["userId"] = account.account.clone().into();
        }
        json!({"ipProtocol": protocol, "fromPort": first, "toPort": last, list: [peer]})
    };
    rules.iter().map(permission).collect()
}
