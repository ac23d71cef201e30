//! The sandbox's EC2 calls about the network: subnets, routes, gateways, ACLs, prefix lists and DNS settings.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::filters::Filters;
use super::network_world::{
    Acl, AclEntry, Layout, RouteTable, TransitGateway, default_gateway_table, target_and_state,
};
use super::world::Account;
use super::{private_dns, tag_list, unknown};
use crate::sandbox::message::{Answer, page, refuse};
use crate::sandbox::world::Tags;
use crate::sandbox::{Request, Sandbox};

pub const OPERATIONS: [&str; 14] = [
    "DescribeSubnets",
    "DescribeVpcs",
    "DescribeVpcAttribute",
    "DescribeDhcpOptions",
    "DescribeRouteTables",
    "DescribeNetworkAcls",
    "DescribeVpcPeeringConnections",
    "DescribeTransitGateways",
    "DescribeTransitGatewayAttachments",
    "DescribeTransitGatewayVpcAttachments",
    "SearchTransitGatewayRoutes",
    "GetManagedPrefixListEntries",
    "DescribeSecurityGroupReferences",
    "DescribeVpcEndpoints",
];

/// The items of a list, by the keys in whose order they are paged.
type Items = BTreeMap<String, Value>;

pub fn serve(sandbox: &Sandbox, request: &Request, operation: &str) -> Answer {
    let (account, filters) = (&sandbox.world.aws, Filters::of(request)?);
    let layout = Layout::of(account);

    let settings = |vpc: &str| account.vpcs.get(vpc).cloned().unwrap_or_default();
    let named = |parameter| request.list(parameter).pop().unwrap_or_default();
    let (member, items) = match operation {
        "DescribeSubnets" => ("subnetSet", subnets(sandbox, &layout, &filters)),
        "DescribeVpcs" => {
            let id = named("VpcId");
            let ranges = layout.ranges_of(&id);
            let blocks = |is_ipv4: bool, member: &str| {
                let own = ranges
                    .iter()
                    .filter(|range| range.addr().is_ipv4() == is_ipv4);
                Value::from_iter(own.map(|range| json!({member: range})))
            };
            return Ok(json!({"vpcSet": [{
                "vpcId": id, "ownerId": settings(&id).owner.unwrap_or(account.account.clone()), "cidrBlock": ranges.first(), "dhcpOptionsId": format!("dopt-{id}"),
                "cidrBlockAssociationSet": blocks(true, "cidrBlock"), "ipv6CidrBlockAssociationSet": blocks(false, "ipv6CidrBlock"),
            }]}));
        }
        "DescribeVpcAttribute" => {
            let (attribute, own) = (named("Attribute"), settings(&named("VpcId")));
            let value = if attribute == "enableDnsSupport" {
                own.dns_support
            } else {
                own.dns_hostnames
            };
            return Ok(json!({attribute: {"value": value}}));
        }
        "DescribeDhcpOptions" => {
            let mut servers =
                settings(named("DhcpOptionsId").trim_start_matches("dopt-")).dns_servers;
            servers.extend(servers.is_empty().then(|| "AmazonProvidedDNS".to_owned()));
            let values = Value::from_iter(servers.iter().map(|server| json!({"value": server})));
            return Ok(
                json!({"dhcpOptionsSet": [{"dhcpConfigurationSet": [{"key": "domain-name-servers", "valueSet": values}]}]}),
            );
        }
        "DescribeRouteTables" => {
            let tables = layout
                .vpcs()
                .into_iter()
                .flat_map(|vpc| layout.route_tables(vpc));
            let tables = tables.filter(|(id, table)| {
                filters.pass(
                    &[("vpc-id", &table.vpc), ("route-table-id", id)],
                    &Tags::new(),
                )
            });
            (
                "routeTableSet",
                tables
                    .map(|(id, table)| (id.clone(), route_table(account, &layout, &id, &table)))
                    .collect(),
            )
        }
        "DescribeNetworkAcls" => {
            let passing = |vpc| {
                let own = acls(account, vpc).into_iter();
                own.filter(|(id, _)| {
                    filters.pass(&[("vpc-id", vpc), ("network-acl-id", id)], &Tags::new())
                })
                .collect::<Items>()
            };
            (
                "networkAclSet",
                layout.vpcs().into_iter().flat_map(passing).collect(),
            )
        }
        "DescribeVpcPeeringConnections" => ("vpcPeeringConnectionSet", peerings(&layout)),
        "DescribeTransitGateways" => {
            let gateway = |(id, found): (&String, &TransitGateway)| {
                (
                    id.clone(),
                    json!({"transitGatewayId": id, "ownerId": found.foreign_owner().unwrap_or(&account.account), "options": options(found.group_references, true)}),
                )
            };
            (
                "transitGatewaySet",
                account.transit_gateways.iter().map(gateway).collect(),
            )
        }
        "DescribeTransitGatewayAttachments" => (
            "transitGatewayAttachments",
            attachments(account)
                .into_iter()
                .chain(gateway_peerings(account))
                .collect(),
        ),
        "DescribeTransitGatewayVpcAttachments" => {
            ("transitGatewayVpcAttachments", attachments(account))
        }
        "SearchTransitGatewayRoutes" => (
            "routeSet",
            gateway_routes(account, &layout, &named("TransitGatewayRouteTableId"))?,
        ),
        "GetManagedPrefixListEntries" => {
            let id = named("PrefixListId");
            let Some(ranges) = account.prefix_lists.get(&id) else {
                return refuse(
                    400,
                    "InvalidPrefixListID.NotFound",
                    format!("there is no prefix list {id}"),
                );
            };
            (
                "entrySet",
                ranges
                    .iter()
                    .map(|range| (range.to_string(), json!({"cidr": range})))
                    .collect(),
            )
        }
        "DescribeSecurityGroupReferences" => (
            "securityGroupReferenceSet",
            references(account, &named("GroupId")),
        ),
        "DescribeVpcEndpoints" => (
            "vpcEndpointSet",
            private_dns::vpc_endpoints(account, &filters),
        ),
        _ => return unknown(operation),
    };
    let size = sandbox
        .world
        .faults
        .page_size(request.number("MaxResults"), 1000);
    let (items, next) = page(items, request.get("NextToken"), size);
    Ok(
        json!({member: Value::from_iter(items.into_iter().map(|(_, item)| item)), "nextToken": next}),
    )
}

fn subnets(sandbox: &Sandbox, layout: &Layout, filters: &Filters) -> Items {
    let mut items = Items::new();
    for (&(vpc, id), ranges) in &layout.subnets {
        let listed = sandbox
            .world
            .aws
            .subnets
            .get(id)
            .cloned()
            .unwrap_or_default();
        if !filters.pass(&[("subnet-id", id), ("vpc-id", vpc)], &listed.tags) {
            continue;
        }
        let zone = sandbox.zone_of(id);
        let number = zone
            .bytes()
            .last()
            .map_or(1, |letter| letter.saturating_sub(b'a') + 1);
        let (v6, v4): (Vec<_>, Vec<_>) = ranges.iter().partition(|range| range.addr().is_ipv6());
        let item = json!({
            "subnetId": id, "vpcId": vpc, "cidrBlock": v4.first(), "enableDns64": listed.dns64,
            "availabilityZone": zone, "availabilityZoneId": listed.zone_id.unwrap_or(format!("sbox-az{number}")),
            "ipv6CidrBlockAssociationSet": Value::from_iter(v6.iter().map(|range: &&ipnet::IpNet| json!({"ipv6CidrBlock": range}))),
            "tagSet": tag_list(&listed.tags, "key", "value"),
        });
        items.insert(format!("{id} {vpc}"), item);
    }
    items
}

fn route_table(account: &Account, layout: &Layout, id: &str, table: &RouteTable) -> Value {
    let mut routes = table.routes.clone();
    routes.extend(
        layout
            .ranges_of(&table.vpc)
            .iter()
            .map(|range| (range.to_string(), "local".to_owned()))
            .filter(|(range, target)| {
                table
                    .routes
                    .get(range)
                    .is_none_or(|own| own.starts_with("pcx-") || own == target)
            }),
    );
    let (is_main, mut tags) = (table.is_main(), table.tags.clone());
    for file_system in account
        .file_systems
        .values()
        .filter(|file_system| file_system.vpc == table.vpc)
    {
        let Some((range, tables)) = file_system.floating() else {
            continue;
        };
        if table.floating_routes && (tables.contains(&id) || tables.is_empty() && is_main) {
            routes.extend(
                file_system
                    .endpoints
                    .keys()
                    .next()
                    .map(|holder| (range.to_string(), holder.clone())),
            );
            tags.insert("AmazonFSx".to_owned(), "ManagedByAmazonFSx".to_owned());
        }
    }

    let peerings = layout.peerings();
    // A participant sees the routes of a shared VPC, and not what they lead to.
    let is_shared = account
        .vpcs
        .get(&table.vpc)
        .is_some_and(|vpc| vpc.owner.is_some());
    let route = |(destination, target): (&String, &String)| {
        let (target, state) = target_and_state(target);
        let (member, exists) = match target.split('-').next() {
            Some("pcx") => ("vpcPeeringConnectionId", peerings.contains_key(target)),
            Some("tgw") => (
                "transitGatewayId",
                account.transit_gateways.contains_key(target),
            ),
            Some("nat") => ("natGatewayId", true),
            Some("eni") => ("networkInterfaceId", true),
            Some("i") => ("instanceId", true),
            Some("eigw") => ("egressOnlyInternetGatewayId", true),
            _ => ("gatewayId", true),
        };
        let place = match destination {
            list if list.starts_with("pl-") => "destinationPrefixListId",
            range if range.contains(':') => "destinationIpv6CidrBlock",
            _ => "destinationCidrBlock",
        };
        json!({place: destination, member: target, "state": state.unwrap_or(if exists || is_shared { "active" } else { "blackhole" })})
    };
    let associations = table
        .subnets
        .iter()
        .map(|id| json!({"subnetId": id, "main": false}));
    json!({
        "routeTableId": id, "vpcId": table.vpc, "routeSet": Value::from_iter(routes.iter().map(route)), "tagSet": tag_list(&tags, "key", "value"),
        "associationSet": Value::from_iter(associations.chain(is_main.then(|| json!({"main": true})))),
    })
}

/// Those of one VPC, with a default ACL that allows all if the world lists none.
fn acls(account: &Account, vpc: &str) -> Items {
    let mut own = account.acls.clone();
    own.retain(|_, acl| acl.vpc == vpc);
    if own.values().all(|acl| !acl.subnets.is_empty()) {
        let open = ["100 allow all 0.0.0.0/0", "101 allow all ::/0"].into_iter();
        let open = Vec::from_iter(open.flat_map(|text| AclEntry::try_from(text.to_owned())));
        let default = Acl {
            vpc: vpc.to_owned(),
            subnets: Vec::new(),
            ingress: open.clone(),
            egress: open,
        };
        own.insert(format!("acl-{vpc}"), default);
    }
    let entry = |is_egress: bool,
                 AclEntry {
                     number,
                     action,
                     rule,
                 }: &AclEntry| {
        let protocol = rule.number().unwrap_or("-1");
        let range = if rule.peer.contains(':') {
            "ipv6CidrBlock"
        } else {
            "cidrBlock"
        };
        let ports = rule.ports.map(|(from, to)| json!({"from": from, "to": to}));
        json!({"ruleNumber": number, "egress": is_egress, "ruleAction": action, "protocol": protocol, range: rule.peer, "portRange": ports})
    };
    let describe = |(id, acl): (String, Acl)| {
        let entries = acl
            .ingress
            .iter()
            .map(|acl_entry| entry(false, acl_entry))
            .chain(acl.egress.iter().map(|acl_entry| entry(true, acl_entry)));
        let item = json!({
            "networkAclId": id, "vpcId": vpc, "default": acl.subnets.is_empty(), "entrySet": Value::from_iter(entries),
            "associationSet": Value::from_iter(acl.subnets.iter().map(|id| json!({"subnetId": id}))),
        });
        (id, item)
    };
    own.into_iter().map(describe).collect()
}

fn peerings(layout: &Layout) -> Items {
    let mut items = Items::new();
    for (id, peering) in layout.peerings() {
        let [requester, accepter] = peering.vpcs.map(|vpc| json!({"vpcId": vpc}));
        let status = json!({"code": peering.state.as_deref().unwrap_or("active")});
        let item = json!({"vpcPeeringConnectionId": id, "requesterVpcInfo": requester, "accepterVpcInfo": accepter, "status": status});
        items.insert(id, item);
    }
    items
}

fn options(group_references: bool, ipv6: bool) -> Value {
    let word = |is_on| if is_on { "enable" } else { "disable" };
    json!({"securityGroupReferencingSupport": word(group_references), "ipv6Support": word(ipv6)})
}

/// With the members of both calls that list them.
fn attachments(account: &Account) -> Items {
    let mut items = Items::new();
    for (gateway_id, gateway) in &account.transit_gateways {
        for (id, attachment) in &gateway.attachments {
            let references = attachment
                .group_references
                .unwrap_or(gateway.group_references);
            let owner = gateway.foreign_owner().unwrap_or(&account.account);
            let item = json!({
                "transitGatewayAttachmentId": id, "transitGatewayId": gateway_id, "vpcId": attachment.vpc, "state": "available",
                "subnetIds": attachment.subnets, "options": options(references, attachment.ipv6), "transitGatewayOwnerId": owner, "resourceOwnerId": account.account,
                "association": association(gateway_id, gateway, &attachment.route_table),
            });
            items.insert(id.clone(), item);
        }
    }
    items
}

fn gateway_peerings(account: &Account) -> Items {
    let mut items = Items::new();
    for (gateway_id, gateway) in &account.transit_gateways {
        for (id, peering) in &gateway.peerings {
            let item = json!({
                "transitGatewayAttachmentId": id, "transitGatewayId": gateway_id, "state": "available", "resourceType": "peering",
                "resourceId": peering.peer, "association": association(gateway_id, gateway, &peering.route_table),
            });
            items.insert(format!("{id} {gateway_id}"), item);
        }
    }
    items
}

fn association(id: &str, gateway: &TransitGateway, own: &Option<String>) -> Option<Value> {
    let default = (gateway.route_tables.is_empty() && gateway.owner.is_none())
        .then(|| default_gateway_table(id));
    let table = own.clone().or(default).filter(|table| table != "none")?;
    Some(json!({"transitGatewayRouteTableId": table, "state": "associated"}))
}

fn gateway_routes(account: &Account, layout: &Layout, table: &str) -> Answer<Items> {
    let mut gateways = account.transit_gateways.iter();
    let Some(routes) =
        gateways.find_map(|(id, gateway)| layout.gateway_tables(id, gateway).remove(table))
    else {
        return refuse(
            400,
            "InvalidRouteTableID.NotFound",
            format!("there is no table {table}"),
        );
    };
    let route = |(destination, target): (String, String)| {
        let place = if destination.starts_with("pl-") {
            "prefixListId"
        } else {
            "destinationCidrBlock"
        };
        let item = match target_and_state(&target) {
            ("blackhole", _) => json!({place: destination, "state": "blackhole"}),
            (target, state) => {
                json!({place: destination, "state": state.unwrap_or("active"), "transitGatewayAttachments": [{"transitGatewayAttachmentId": target}]})
            }
        };
        (destination, item)
    };
    Ok(routes.into_iter().map(route).collect())
}

/// The other VPCs that have a rule which names a group.
fn references(account: &Account, id: &str) -> Items {
    let home = account.groups.get(id).map(|group| &group.vpc);
    let naming = account.groups.values().filter(|group| {
        Some(&group.vpc) != home
            && group
                .ingress
                .iter()
                .chain(&group.egress)
                .any(|rule| rule.peer == id)
    });
    naming
        .map(|group| {
            (
                group.vpc.clone(),
                json!({"groupId": id, "referencingVpcId": group.vpc}),
            )
        })
        .collect()
}
