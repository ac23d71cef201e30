//! What carries traffic on AWS: VPCs, subnets, route tables, peerings and transit gateways.

use super::aws_rules::{PREFIX_LIST, SUBNET};
use super::resource::{Item, Resource, Side, id_or_unknown};
use crate::core::model::resources::Subnet;
use crate::core::model::topology::{Destination, Hop, Route};
use crate::diagnosis::forecast::changes::{Case, Created, Edit, NEW, Target, is_new};

const TABLE: &[&str] = &["aws_route_table"];
const GATEWAY: &[&str] = &["aws_ec2_transit_gateway"];
const RANGES: [&str; 4] = [
    "cidr_block",
    "ipv6_cidr_block",
    "destination_cidr_block",
    "destination_ipv6_cidr_block",
];
/// The provider computes the last two, so they come last.
const HOPS: [(&str, Hop, &[&str]); 12] = [
    (
        "vpc_peering_connection_id",
        Hop::Peering,
        &["aws_vpc_peering_connection"],
    ),
    ("transit_gateway_id", Hop::TransitGateway, GATEWAY),
    (
        "transit_gateway_attachment_id",
        Hop::Attachment,
        &["aws_ec2_transit_gateway_vpc_attachment"],
    ),
    ("nat_gateway_id", Hop::Nat, &["aws_nat_gateway"]),
    (
        "egress_only_gateway_id",
        Hop::Internet,
        &["aws_egress_only_internet_gateway"],
    ),
    ("gateway_id", Hop::Other, &["aws_internet_gateway"]),
    ("vpc_endpoint_id", Hop::Other, &[]),
    ("core_network_arn", Hop::Other, &[]),
    ("local_gateway_id", Hop::Other, &[]),
    ("carrier_gateway_id", Hop::Other, &[]),
    ("network_interface_id", Hop::Interface, &[]),
    ("instance_id", Hop::Interface, &[]),
];

/// Whether the type is one of these.
pub fn translate(resource: &Resource) -> bool {
    let (before, after) = (resource.before(), resource.after());
    match resource.listed.r#type.as_str() {
        "aws_vpc" | "aws_default_vpc" => vpc(resource),
        "aws_subnet" => subnet(resource),

        "aws_route_table" => {
            resource.renew("vpc_id", Created::RouteTable);
            exchange_routes(
                resource,
                |side| resource.itself(side),
                |side| side.blocks("route"),
            );
            propagation(resource);
        }
        "aws_default_route_table" => {
            let own = |side: Side| side.id("default_route_table_id", &[]);
            match (after.and_then(own), resource.is_created()) {
                (None | Some(Target::SomeNew), _) => return true,
                (Some(Target::Any), _) => resource.edit(Target::Any, Edit::Unmodelled),
                (Some(table), true) => resource.edit(table, Edit::RemoveRoute(None)),
                (Some(_), false) => {}
            }
            exchange_routes(resource, own, |side| side.blocks("route"));
            propagation(resource);
        }
        "aws_route" => exchange_routes(
            resource,
            |side| side.id("route_table_id", TABLE),
            |side| vec![side],
        ),
        "aws_route_table_association" => {
            if let Some(subnet) = before.and_then(|before| before.text("subnet_id")) {
                resource.edit(subnet, Edit::Table(None));
            }
            if let Some((after, subnet)) =
                after.and_then(|after| Some((after, after.id("subnet_id", SUBNET)?)))
            {
                let table = after
                    .id("route_table_id", TABLE)
                    .filter(|_| subnet.id().is_some());
                resource.edit(
                    subnet,
                    Edit::Table(Some(table_or_unknown(resource, table).into())),
                );
            }
        }
        "aws_main_route_table_association" => {
            let table = match after {
                Some(after) => after.id("route_table_id", TABLE),
                None => before.and_then(|before| before.id("original_route_table_id", TABLE)),
            };
            match after
                .or(before)
                .and_then(|side| side.id("vpc_id", &["aws_vpc"]))
            {
                Some(Target::One(network)) => resource.edit(
                    &*network,
                    Edit::MainTable(table_or_unknown(resource, table).into()),
                ),
                Some(other) => resource.edit(other, Edit::Unmodelled),
                None => {}
            }
        }

        "aws_vpc_peering_connection" => {
            leave(resource);
            let ends = after.filter(|after| resource.is_created() && after.is_on("auto_accept"));
            let ends = ends
                .iter()
                .flat_map(|after| ["vpc_id", "peer_vpc_id"].map(|key| after.text(key)));
            // One that is still to be accepted is not created here, so no route is followed across it.
            if let Some(networks @ [_, _]) = Option::<Vec<_>>::from_iter(ends).as_deref() {
                let peering = Created::Peering(networks.iter().map(|id| (*id).into()).collect());
                resource.edit(&*resource.id(), Edit::Create(resource.id(), peering.into()));
            }
        }
        "aws_vpc_peering_connection_accepter" => {
            if let Some(id) = after
                .filter(|_| resource.changes(&["auto_accept"]))
                .and_then(|after| after.text("vpc_peering_connection_id"))
            {
                resource.edit(id, Edit::Unfollowed);
            }
        }
        own if own.starts_with("aws_ec2_transit_gateway") => transit(resource),
        _ => return false,
    }
    true
}

/// A route to something that is replaced may show its old id in the plan, and still get the new one.
fn leave(resource: &Resource) {
    match resource.old_id().filter(|_| resource.is_created()) {
        Some(id) => {
            resource.note_unknown("id");
            resource.edit(id, Edit::Unfollowed);
        }
        None => resource.delete(),
    }
}

fn vpc(resource: &Resource) {
    let Some(id) = resource.old_id() else { return };
    let keys = ["enable_dns_support", "enable_dns_hostnames"];
    match resource.after().filter(|_| !resource.is_created()) {
        None => resource.edit(id, Edit::Unmodelled),
        Some(after) if resource.changes(&keys) => {
            let is_known = !keys.iter().any(|key| after.is_unknown(key));
            for case in [Case::Closed, Case::Open]
                .into_iter()
                .take(if is_known { 1 } else { 2 })
            {
                let [has_support, has_hostnames] =
                    keys.map(|key| after.value[key].as_bool().unwrap_or(case == Case::Open));
                resource.edit_in(
                    (!is_known).then_some(case),
                    id,
                    Edit::Dns {
                        has_support,
                        has_hostnames,
                    },
                );
            }
        }
        Some(_) => {}
    }
}

fn subnet(resource: &Resource) {
    // What is in a subnet that goes must go too, or the apply fails.
    if let Some(id) = resource
        .old_id()
        .filter(|_| resource.is_deleted() || resource.changes(&["enable_dns64", "ipv6_cidr_block"]))
    {
        resource.edit(id, Edit::Unmodelled);
    }
    let Some(after) = resource.after().filter(|_| resource.is_created()) else {
        return;
    };
    let ranges = Vec::from_iter(
        RANGES
            .iter()
            .filter_map(|key| after.text(key)?.parse().ok()),
    );
    if let Some(network) = after.text("vpc_id").filter(|_| !ranges.is_empty()) {
        let subnet = Subnet {
            id: resource.id().into(),
            network: network.into(),
            ranges,
            zone: after.text("availability_zone").map(str::to_owned),
            zone_id: after.text("availability_zone_id").map(str::to_owned),
            has_dns64: after.is_on("enable_dns64"),
            ..Subnet::default()
        };
        resource.edit(
            network,
            Edit::Create(resource.id(), Created::Subnet(subnet).into()),
        );
    }
}

fn propagation(resource: &Resource) {
    let mut sides = [resource.before(), resource.after()].into_iter().flatten();
    if resource.changes(&["propagating_vgws"])
        && sides.any(|side| !side.texts("propagating_vgws").is_empty())
    {
        resource.edit(&*resource.id(), Edit::Unmodelled);
    }
}

/// A route of which not even the destination is known. No way is followed through a table that has one.
pub fn unknown_route() -> Route {
    Route {
        destination: Destination::PrefixList(NEW.into()),
        hop: Hop::Other,
        target: NEW.into(),
    }
}

fn table_or_unknown(resource: &Resource, table: Option<Target>) -> String {
    if let Some(Target::One(id)) = table {
        return id;
    }
    let id = format!("{NEW}the route table of {}", resource.listed.address);
    resource.edit(
        Target::Any,
        Edit::Create(id.clone(), Created::RouteTable.into()),
    );
    resource.edit(&*id, Edit::AddRoute(unknown_route()));
    id
}

fn route(side: Side, is_placed: bool) -> Route {
    let range = RANGES
        .iter()
        .find_map(|key| side.text(key)?.parse().ok())
        .map(Destination::Range);
    let list = || {
        Some(Destination::PrefixList(
            side.id("destination_prefix_list_id", PREFIX_LIST)?
                .id()?
                .into(),
        ))
    };
    let Some(destination) = range.or_else(list) else {
        RANGES.iter().any(|key| side.is_unknown(key));
        return unknown_route();
    };
    let known = HOPS
        .iter()
        .find_map(|(key, hop, _)| Some((*key, *hop, Target::from(side.text(key)?))));
    let found = known.or_else(|| {
        HOPS.iter()
            .find_map(|(key, hop, types)| Some((*key, *hop, side.id(key, types)?)))
    });
    let (key, hop, target) = found.unwrap_or(("", Hop::Other, Target::Any));
    let hop = match (key, target.id()) {
        _ if !is_placed => Hop::Other,
        _ if side.is_on("blackhole") => Hop::Blackhole,
        ("gateway_id", Some("local")) => Hop::Local,
        ("gateway_id", Some(id)) if id.starts_with("igw-") || is_new(id) => Hop::Internet,
        _ => hop,
    };
    Route {
        destination,
        hop,
        target: id_or_unknown(&target),
    }
}

fn exchange_routes(
    resource: &Resource,
    holder: impl Fn(Side) -> Option<Target>,
    blocks: for<'a> fn(Side<'a>) -> Vec<Side<'a>>,
) {
    let routes = |side: Side, is_placed| -> Vec<Item<Route>> {
        blocks(side)
            .into_iter()
            .map(|block| (route(block, is_placed), None))
            .collect()
    };
    resource.exchange(
        holder,
        routes,
        |route| Edit::RemoveRoute(Some(route.destination)),
        Edit::AddRoute,
    );
}

/// A gateway's static and propagated routes cannot be told apart, so taking away either may leave the other.
fn transit(resource: &Resource) {
    let (before, after) = (resource.before(), resource.after());
    let table = |side: Side| {
        side.id(
            "transit_gateway_route_table_id",
            &["aws_ec2_transit_gateway_route_table"],
        )
    };
    let attachment = before.and_then(|before| before.text("transit_gateway_attachment_id"));
    let is_only_renamed = !resource.is_deleted()
        && resource
            .changed_arguments()
            .all(|key| key.starts_with("tags") || key == "description");
    let kind = resource
        .listed
        .r#type
        .trim_start_matches("aws_ec2_transit_gateway");
    match (kind, before.and_then(table), attachment, after) {
        _ if is_only_renamed && !resource.is_created() => {}
        ("" | "_route_table", .., Some(_)) if before.is_none() => {}
        ("" | "_vpc_attachment" | "_peering_attachment", .., None) => resource.delete(),
        ("_vpc_attachment", .., Some(after))
            if resource
                .changed_arguments()
                .all(|key| key.starts_with("tags") || key == "subnet_ids")
                && !after.is_unknown("subnet_ids")
                && !resource.is_created() =>
        {
            resource.edit(
                &*resource.id(),
                Edit::Subnets(
                    after
                        .texts("subnet_ids")
                        .into_iter()
                        .map(Into::into)
                        .collect(),
                ),
            );
        }
        ("_route", Some(from), _, None) => {
            let destination = before.map(|before| route(before, true).destination);
            resource.edit_in(Some(Case::Closed), from, Edit::RemoveRoute(destination));
        }
        ("_route", ..) => exchange_routes(resource, table, |side| vec![side]),
        ("_route_table_propagation", Some(from), Some(id), None) => {
            resource.edit_in(
                Some(Case::Closed),
                from,
                Edit::RemoveRoutesTo(id.to_owned()),
            );
        }
        ("_route_table_association", _, Some(id), None) => resource.edit(id, Edit::Table(None)),
        _ => {
            let gateway = match kind {
                "" => resource.old_id().map(Target::from),
                _ => after
                    .or(before)
                    .and_then(|side| side.id("transit_gateway_id", GATEWAY)),
            };
            let is_of_new_table = after
                .and_then(table)
                .is_some_and(|table| table == Target::SomeNew || table.id().is_some_and(is_new));
            let is_attachment_new =
                after.is_some_and(|after| after.text("transit_gateway_attachment_id").is_none());
            if before.is_some() || !(is_of_new_table && is_attachment_new) {
                resource.edit(gateway.unwrap_or(Target::Any), Edit::Unfollowed);
            }
        }
    }
}
