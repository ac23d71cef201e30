//! The sandbox's EC2.

use std::collections::BTreeSet;

use serde_json::{Value, json};

use super::world::{ACCOUNT, Node, interface_id};
use super::{add_tags, tag_list, unknown};
use crate::sandbox::message::{Answer, from_token, page, refuse};
use crate::sandbox::rule::Rule;
use crate::sandbox::world::Tags;
use crate::sandbox::{Request, Sandbox};

pub const OPERATIONS: [&str; 6] = [
    "DescribeNetworkInterfaces",
    "DescribeSecurityGroups",
    "DescribeSubnets",
    "DescribeInstances",
    "ModifyNetworkInterfaceAttribute",
    "CreateTags",
];
const FSX_TAG: &str = "AmazonFSx.FileSystemId";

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
            let ids = candidates(sandbox, &filters);
            listing(
                "networkInterfaceSet",
                &mut ids
                    .iter()
                    .filter_map(|id| Some((id, interface(sandbox, id, &filters)?))),
            )
        }
        "DescribeSecurityGroups" => {
            let groups = from_token(&account.groups, token).filter(|(id, group)| {
                filters.pass(&[("group-id", id), ("vpc-id", &group.vpc)], &group.tags)
            });
            let mut described = groups.map(|(id, group)| {
                let (ingress, egress) = (permissions(&group.ingress), permissions(&group.egress));
                let tags = tag_list(&group.tags, "key", "value");
                (id, json!({"groupId": id, "groupName": group.name, "vpcId": group.vpc, "tagSet": tags, "ipPermissions": ingress, "ipPermissionsEgress": egress}))
            });
            listing("securityGroupInfo", &mut described)
        }
        "DescribeSubnets" => {
            let subnets = account
                .subnets
                .iter()
                .filter(|(id, subnet)| filters.pass(&[("subnet-id", id)], &subnet.tags));
            listing(
                "subnetSet",
                &mut subnets.map(|(id, subnet)| {
                    (
                        id,
                        json!({"subnetId": id, "tagSet": tag_list(&subnet.tags, "key", "value")}),
                    )
                }),
            )
        }
        "DescribeInstances" => {
            let launched = from_token(&account.nodes, token)
                .filter(|(_, node)| node.interface.appears_after <= sandbox.elapsed());
            listing(
                "reservationSet",
                &mut launched.filter_map(|(id, node)| {
                    Some((id, json!({"instancesSet": [instance(id, node, &filters)?]})))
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

/// Each filter's name and values. As in EC2, `*` and `?` in a value are wildcards.
struct Filters(Vec<(String, Vec<String>)>);

impl Filters {
    fn of(request: &Request) -> Answer<Self> {
        let filter = |n| {
            Some((
                request.get(&format!("Filter.{n}.Name"))?.to_owned(),
                request.list(&format!("Filter.{n}.Value")),
            ))
        };
        let mut filters: Vec<_> = (1..).map_while(filter).collect();
        if filters
            .iter()
            .any(|(_, values)| values.is_empty() || values.len() > 200)
        {
            return refuse(400, "FilterLimitExceeded", "a filter takes 1 to 200 values");
        }
        for (parameter, name) in [
            ("NetworkInterfaceId", "network-interface-id"),
            ("GroupId", "group-id"),
            ("SubnetId", "subnet-id"),
            ("InstanceId", "instance-id"),
        ] {
            filters.extend(
                Some((name.to_owned(), request.list(parameter))).filter(|(_, ids)| !ids.is_empty()),
            );
        }
        Ok(Self(filters))
    }

    fn exact(&self, name: &str) -> Option<&Vec<String>> {
        self.0
            .iter()
            .find(|(key, values)| {
                key == name && !values.iter().any(|value| value.contains(['*', '?']))
            })
            .map(|(_, values)| values)
    }

    fn pass(&self, fields: &[(&str, &str)], tags: &Tags) -> bool {
        let fits = |pattern: &String, text: &str| {
            pattern == text
                || pattern.contains(['*', '?'])
                    && globset::Glob::new(pattern)
                        .is_ok_and(|glob| glob.compile_matcher().is_match(text))
        };
        self.0.iter().all(|(name, patterns)| {
            let own = fields
                .iter()
                .filter(|(field, _)| field == name)
                .map(|(_, value)| *value);
            let tagged = name
                .strip_prefix("tag:")
                .and_then(|key| tags.get(key))
                .into_iter()
                .chain(tags.keys().filter(|_| name == "tag-key"));
            own.chain(tagged.map(String::as_str))
                .any(|text| patterns.iter().any(|pattern| fits(pattern, text)))
        })
    }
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
        _ => sandbox.aws.interfaces.keys().cloned().collect(),
    }
}

fn group_set(groups: &[String]) -> Value {
    groups.iter().map(|id| json!({"groupId": id})).collect()
}

fn interface(sandbox: &Sandbox, id: &str, filters: &Filters) -> Option<Value> {
    let (owner, vpc, found) = sandbox.interface(id)?;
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
                "EFS mount target for {owner} ({})",
                sandbox.aws.interfaces.get(id)?.1
            ),
        ),
        None => ("interface", String::new()),
    };
    let mut fields = vec![("network-interface-id", id), ("vpc-id", vpc)];
    fields.extend(
        found
            .groups
            .iter()
            .map(|group| ("group-id", group.as_str())),
    );
    filters.pass(&fields, &tags).then(|| {
        json!({
            "networkInterfaceId": id, "interfaceType": kind, "description": description, "ownerId": ACCOUNT, "vpcId": vpc,
            "subnetId": found.subnet, "privateIpAddress": found.address(), "groupSet": group_set(&found.groups), "tagSet": tag_list(&tags, "key", "value"),
        })
    })
}

fn instance(id: &str, node: &Node, filters: &Filters) -> Option<Value> {
    let state = node.state.as_deref().unwrap_or("running");
    // The VPC CNI adds interfaces, and EC2 lists them in no set order.
    let secondary = json!({"networkInterfaceId": format!("{}b", interface_id(id)), "attachment": {"deviceIndex": 1}});
    let primary = json!({"networkInterfaceId": interface_id(id), "attachment": {"deviceIndex": 0}, "groupSet": group_set(&node.interface.groups)});
    filters.pass(&[("instance-id", id), ("vpc-id", &node.vpc), ("instance-state-name", state)], &node.tags).then(|| {
        json!({
            "instanceId": id, "instanceState": {"name": state}, "vpcId": node.vpc, "privateIpAddress": node.interface.address(),
            "tagSet": tag_list(&node.tags, "key", "value"), "networkInterfaceSet": [secondary, primary],
        })
    })
}

fn permissions(rules: &[Rule]) -> Value {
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
        json!({"ipProtocol": protocol, "fromPort": first, "toPort": last, list: [{member: rule.peer}]})
    };
    rules.iter().map(permission).collect()
}
