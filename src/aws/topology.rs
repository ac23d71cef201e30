//! The calls to Amazon EC2 about what lies around storage: nodes, routes, peerings, ACLs, prefix lists and DNS settings.

use std::collections::BTreeSet;
use std::net::IpAddr;

use aws_sdk_ec2::types::{self, NetworkAclEntry, RouteState, RuleAction, VpcAttributeName};
use futures_util::future::join3;
use ipnet::IpNet;

use super::Aws;
use super::ec2::{self, MAX_RESULTS, client, filter};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::Protocol;
use crate::core::model::error::{CloudError, exactly_one};
use crate::core::model::ids::{AclId, NetworkId, NodeId, RouteTableId};
use crate::core::model::rule::{ALL_PORTS, Direction};
use crate::core::model::topology::{
    Acl, AclEntry, AddressSpace, Destination, Hop, InterfaceFilter, Node, Occupant, Peering, Place,
    PodInterface, Resolver, Route, RouteTable,
};
use crate::core::ownership::owner;
use crate::engine::paging::{self, Page};

pub const PREFIX_LIST_CALL: &str = "ec2:GetManagedPrefixListEntries";
/// The most that several of these lists give at once.
const SHORT_PAGE: i32 = 100;
/// An instance's description is long, and a page has to come within a call's time.
pub const INSTANCES_PER_PAGE: i32 = 500;
/// How DHCP options can name Amazon's resolver, apart from the third address of the VPC.
const AMAZON_RESOLVER: [&str; 3] = ["AmazonProvidedDNS", "169.254.169.253", "fd00:ec2::253"];

/// A cluster's nodes may be in any VPC, and any of several tags may name it. So all that have such a tag are read.
pub async fn nodes(aws: &Aws) -> Result<Vec<Node>, CloudError> {
    let keys = owner::naming_keys(&aws.run.config.owner_tags);
    running(aws, filter("tag-key", keys)).await
}

/// A stopped node counts: it may be started again, and may be all that shows of a cluster that is not on EKS.
pub async fn remaining_nodes(aws: &Aws, cluster: &str) -> Result<usize, CloudError> {
    let keys = owner::naming_keys(&aws.run.config.owner_tags);
    let states = ["pending", "running", "stopping", "stopped"];
    let nodes = in_states(aws, &states, filter("tag-key", keys)).await?;
    let is_named = |name: &String| name.eq_ignore_ascii_case(cluster);
    let is_its = |node: &&Node| node.clusters.iter().any(is_named);
    Ok(nodes.iter().filter(is_its).count())
}

pub async fn occupants(aws: &Aws, place: &Place) -> Result<Vec<Occupant>, CloudError> {
    let wanted = match place {
        Place::Group(id) => filter("group-id", [id]),
        Place::Network(network) => filter("vpc-id", [&network.id]),
    };
    let mut interfaces = ec2::interfaces(aws, vec![wanted]).await?;
    let is_storage =
        |found: &ec2::Interface| found.instance.is_none() && found.storage_id().is_some();
    interfaces.retain(|found| !found.is_detached && !is_storage(found));
    let occupant = |found: ec2::Interface| Occupant {
        clusters: owner::clusters_of_node(&found.tags, Cloud::Aws, &aws.run.config.owner_tags),
        id: found.instance.unwrap_or(found.id.into()),
        ranges: found.ranges,
    };
    Ok(interfaces.into_iter().map(occupant).collect())
}

pub async fn address_space(aws: &Aws, network: &NetworkId) -> Result<AddressSpace, CloudError> {
    let vpc = vpc(aws, network).await?;
    let is_live = |state: Option<&types::VpcCidrBlockState>| {
        let state = state.and_then(|state| state.state());
        state.is_none_or(|state| state.as_str() == "associated")
    };
    let v4 = vpc.cidr_block_association_set().iter();
    let v4 = v4.filter(|block| is_live(block.cidr_block_state()));
    let v6 = vpc.ipv6_cidr_block_association_set().iter();
    let v6 = v6.filter(|block| is_live(block.ipv6_cidr_block_state()));
    let blocks = v4
        .map(|block| block.cidr_block())
        .chain(v6.map(|block| block.ipv6_cidr_block()))
        .chain([vpc.cidr_block()]);
    Ok(AddressSpace {
        ranges: IpNet::aggregate(&blocks.filter_map(|block| block?.parse().ok()).collect()),
        account: vpc.owner_id,
    })
}

async fn vpc(aws: &Aws, network: &NetworkId) -> Result<types::Vpc, CloudError> {
    let request = client(aws).describe_vpcs().vpc_ids(&**network);
    let reply = aws
        .read("ec2:DescribeVpcs", || request.clone().send())
        .await?;
    exactly_one(network, reply.vpcs.unwrap_or_default())
}

pub async fn instances(aws: &Aws, ids: &BTreeSet<NodeId>) -> Result<Vec<Node>, CloudError> {
    let mut all = Vec::new();
    for some in Vec::from_iter(ids).chunks(ec2::VALUES_PER_CALL) {
        all.extend(running(aws, filter("instance-id", some)).await?);
    }
    Ok(all)
}

async fn running(aws: &Aws, wanted: types::Filter) -> Result<Vec<Node>, CloudError> {
    in_states(aws, &["running"], wanted).await
}

async fn in_states(
    aws: &Aws,
    states: &[&str],
    wanted: types::Filter,
) -> Result<Vec<Node>, CloudError> {
    let filters = vec![filter("instance-state-name", states), wanted];
    paging::all(async |token| {
        let page = ec2::page_of_instances(aws, filters.clone(), INSTANCES_PER_PAGE, token).await?;
        Ok(page.map(|instance| as_node(aws, instance)))
    })
    .await
}

pub async fn pod_interfaces(
    aws: &Aws,
    sought: &InterfaceFilter,
) -> Result<Vec<PodInterface>, CloudError> {
    let with = async |name, values: Vec<String>| {
        ec2::interfaces_with(aws, name, &values, &sought.networks, None).await
    };
    let instances = sought.instances.iter().map(ToString::to_string);
    let mut all = with("attachment.instance-id", instances.collect()).await?;
    // A pod with groups of its own, or on Fargate, has an interface that no instance shows.
    let mut left = Vec::from_iter(sought.addresses.iter().copied());
    left.retain(|address| {
        !all.iter()
            .flat_map(|interface| &interface.ranges)
            .any(|range| range.contains(address))
    });
    for family in left.chunk_by(|a, b| a.is_ipv4() == b.is_ipv4()) {
        let values = family.iter().map(ToString::to_string).collect();
        all.extend(with(ec2::address_filter(family[0]), values).await?);
    }
    let convert = |found: ec2::Interface| PodInterface {
        place: Node {
            id: NodeId::from(&*found.id),
            network: found.network.unwrap_or_default(),
            subnet: found.subnet,
            zone: found.zone,
            addresses: found.addresses,
            groups: found.groups,
            ..Node::default()
        },
        instance: found.instance.map(Into::into),
        ranges: found.ranges,
    };
    Ok(all.into_iter().map(convert).collect())
}

fn as_node(aws: &Aws, instance: ec2::Instance) -> Node {
    Node {
        clusters: owner::clusters_of_node(&instance.tags, Cloud::Aws, &aws.run.config.owner_tags),
        ..instance.client
    }
}

pub async fn route_tables(aws: &Aws, network: &NetworkId) -> Result<Vec<RouteTable>, CloudError> {
    let request = client(aws)
        .describe_route_tables()
        .filters(filter("vpc-id", [network]))
        .max_results(SHORT_PAGE);
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all("ec2:DescribeRouteTables", call, |reply| {
        Page::new(reply.route_tables(), reply.next_token()).map(|found| {
            let is_live = |association: &&types::RouteTableAssociation| {
                let state = association
                    .association_state()
                    .and_then(|state| state.state());
                state.is_none_or(|state| state.as_str().starts_with("associat"))
            };
            let associations = || found.associations().iter().filter(is_live);
            RouteTable {
                id: found.route_table_id().unwrap_or_default().into(),
                is_main: associations().any(|association| association.main == Some(true)),
                subnets: associations()
                    .filter_map(|association| association.subnet_id().map(Into::into))
                    .collect(),
                tag_keys: found
                    .tags()
                    .iter()
                    .filter_map(|tag| tag.key.clone())
                    .collect(),
                routes: found.routes().iter().filter_map(route).collect(),
            }
        })
    })
    .await
}

/// The VPC of each of these tables that exists.
pub async fn networks_of_tables(
    aws: &Aws,
    ids: &[&RouteTableId],
) -> Result<Vec<(RouteTableId, NetworkId)>, CloudError> {
    let mut all = Vec::new();
    for some in ids.chunks(ec2::VALUES_PER_CALL) {
        let request = client(aws)
            .describe_route_tables()
            .filters(filter("route-table-id", some));
        let call = |token| request.clone().set_next_token(token).send();
        let reading = aws.read_all("ec2:DescribeRouteTables", call, |reply| {
            let found = reply.route_tables().iter();
            let pairs = found
                .filter_map(|table| Some((table.route_table_id()?.into(), table.vpc_id()?.into())));
            Page::new(pairs, reply.next_token())
        });
        all.extend(reading.await?);
    }
    Ok(all)
}

/// The VPC of each of these ACLs that exists.
pub async fn networks_of_acls(
    aws: &Aws,
    ids: &[&AclId],
) -> Result<Vec<(AclId, NetworkId)>, CloudError> {
    let mut all = Vec::new();
    for some in ids.chunks(ec2::VALUES_PER_CALL) {
        let request = client(aws)
            .describe_network_acls()
            .filters(filter("network-acl-id", some));
        let call = |token| request.clone().set_next_token(token).send();
        let reading = aws.read_all("ec2:DescribeNetworkAcls", call, |reply| {
            let found = reply.network_acls().iter();
            let pairs =
                found.filter_map(|acl| Some((acl.network_acl_id()?.into(), acl.vpc_id()?.into())));
            Page::new(pairs, reply.next_token())
        });
        all.extend(reading.await?);
    }
    Ok(all)
}

/// `None` for the route of a gateway endpoint, which leads only to AWS's public addresses.
fn route(found: &types::Route) -> Option<Route> {
    let gateway = |start: &str| found.gateway_id().filter(|id| id.starts_with(start));
    if gateway("vpce-").is_some() && found.destination_prefix_list_id.is_some() {
        return None;
    }
    let targets = [
        (Hop::Local, gateway("local")),
        (
            Hop::Internet,
            gateway("igw-").or(found.egress_only_internet_gateway_id()),
        ),
        (Hop::Nat, found.nat_gateway_id()),
        (Hop::Peering, found.vpc_peering_connection_id()),
        (Hop::TransitGateway, found.transit_gateway_id()),
        (
            Hop::Interface,
            found.network_interface_id().or(found.instance_id()),
        ),
        (
            Hop::Other,
            found
                .gateway_id()
                .or(found.core_network_arn())
                .or(found.local_gateway_id()),
        ),
    ];
    let known = targets
        .into_iter()
        .find_map(|(hop, target)| Some((hop, target?)));
    let (hop, target) = known.unwrap_or((Hop::Other, "a gateway"));
    let range = found
        .destination_cidr_block()
        .or(found.destination_ipv6_cidr_block());
    Some(Route {
        destination: destination(range, found.destination_prefix_list_id())?,
        hop: if found.state == Some(RouteState::Blackhole) {
            Hop::Blackhole
        } else {
            hop
        },
        target: target.into(),
    })
}

pub fn destination(range: Option<&str>, prefix_list: Option<&str>) -> Option<Destination> {
    let range = range.and_then(|range| range.parse().ok());
    range
        .map(Destination::Range)
        .or(prefix_list.map(|id| Destination::PrefixList(id.into())))
}

pub async fn peerings(aws: &Aws) -> Result<Vec<Peering>, CloudError> {
    let request = client(aws)
        .describe_vpc_peering_connections()
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all("ec2:DescribeVpcPeeringConnections", call, |reply| {
        Page::new(reply.vpc_peering_connections(), reply.next_token()).map(|found| {
            let ends = [found.requester_vpc_info(), found.accepter_vpc_info()];
            let state = found
                .status()
                .and_then(|status| status.code())
                .map_or("in no known state", |code| code.as_str());
            Peering {
                id: found.vpc_peering_connection_id().unwrap_or_default().into(),
                networks: ends
                    .iter()
                    .filter_map(|end| end.as_ref()?.vpc_id().map(Into::into))
                    .collect(),
                peer: None,
                fault: (state != "active").then(|| state.to_owned()),
            }
        })
    })
    .await
}

pub async fn acls(aws: &Aws, network: &NetworkId) -> Result<Vec<Acl>, CloudError> {
    let request = client(aws)
        .describe_network_acls()
        .filters(filter("vpc-id", [network]))
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all("ec2:DescribeNetworkAcls", call, |reply| {
        Page::new(reply.network_acls(), reply.next_token()).map(|found| {
            let mut entries: Vec<AclEntry> = found.entries().iter().filter_map(acl_entry).collect();
            entries.sort_by_key(|entry| entry.number);
            Acl {
                id: found.network_acl_id().unwrap_or_default().into(),
                is_default: found.is_default == Some(true),
                subnets: found
                    .associations()
                    .iter()
                    .filter_map(|association| association.subnet_id().map(Into::into))
                    .collect(),
                entries,
            }
        })
    })
    .await
}

fn acl_entry(found: &NetworkAclEntry) -> Option<AclEntry> {
    let protocol = Protocol::parse(found.protocol()?)?;
    let ports = found
        .port_range()
        .and_then(|range| Some(u16::try_from(range.from?).ok()?..=u16::try_from(range.to?).ok()?));
    Some(AclEntry {
        number: found.rule_number?.try_into().ok()?,
        direction: if found.egress? {
            Direction::Egress
        } else {
            Direction::Ingress
        },
        allows: found.rule_action == Some(RuleAction::Allow),
        protocol,
        ports: ports
            .filter(|_| matches!(protocol, Protocol::Tcp | Protocol::Udp))
            .unwrap_or(ALL_PORTS),
        range: found
            .cidr_block()
            .or(found.ipv6_cidr_block())?
            .parse()
            .ok()?,
    })
}

pub async fn prefix_list(aws: &Aws, id: &str) -> Result<Vec<IpNet>, CloudError> {
    let request = client(aws)
        .get_managed_prefix_list_entries()
        .prefix_list_id(id)
        .max_results(SHORT_PAGE);
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all(PREFIX_LIST_CALL, call, |reply| {
        let ranges = reply
            .entries()
            .iter()
            .filter_map(|entry| entry.cidr()?.parse().ok());
        Page::new(ranges, reply.next_token())
    })
    .await
}

pub async fn resolver(aws: &Aws, network: &NetworkId) -> Result<Resolver, CloudError> {
    let attribute = async |name: VpcAttributeName| {
        let request = client(aws)
            .describe_vpc_attribute()
            .vpc_id(&**network)
            .attribute(name);
        aws.read("ec2:DescribeVpcAttribute", || request.clone().send())
            .await
    };
    let is_on = |value: Option<types::AttributeBooleanValue>| {
        value.and_then(|value| value.value) == Some(true)
    };
    let (support, hostnames, own_servers) = join3(
        attribute(VpcAttributeName::EnableDnsSupport),
        attribute(VpcAttributeName::EnableDnsHostnames),
        own_dns_servers(aws, network),
    )
    .await;
    // Of several failures the first in this order counts, and not the first to come.
    Ok(Resolver {
        has_support: is_on(support?.enable_dns_support),
        has_hostnames: is_on(hostnames?.enable_dns_hostnames),
        own_servers: own_servers?,
    })
}

async fn own_dns_servers(aws: &Aws, network: &NetworkId) -> Result<Vec<String>, CloudError> {
    let vpc = vpc(aws, network).await?;
    // "default" stands for no options at all.
    let Some(options) = vpc.dhcp_options_id().filter(|id| *id != "default") else {
        return Ok(Vec::new());
    };
    let request = client(aws)
        .describe_dhcp_options()
        .dhcp_options_ids(options);
    let reply = aws
        .read("ec2:DescribeDhcpOptions", || request.clone().send())
        .await?;

    let range = vpc
        .cidr_block()
        .and_then(|range| range.parse::<IpNet>().ok());
    let third_address = range.and_then(|range| range.hosts().nth(1));
    let is_amazons = |server: &&str| {
        AMAZON_RESOLVER.contains(server)
            || server
                .parse::<IpAddr>()
                .is_ok_and(|address| Some(address) == third_address)
    };
    let settings = exactly_one(options, reply.dhcp_options())?
        .dhcp_configurations()
        .iter();
    let values = settings
        .filter(|configuration| configuration.key() == Some("domain-name-servers"))
        .flat_map(|configuration| configuration.values());
    let servers = values
        .filter_map(|value| value.value())
        .flat_map(owner::names_in);
    Ok(servers
        .filter(|server| !is_amazons(server))
        .map(str::to_owned)
        .collect())
}
