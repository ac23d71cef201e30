//! OCI's groups, security lists, route tables, subnets, exports and node pools.

use serde_json::Value;

use super::aws_hosts::add_pool;
use super::aws_network::unknown_route;
use super::resource::{Item, Resource, Side, id_or_unknown};
use crate::core::catalog::ports::Protocol;
use crate::core::model::rule::{ALL_PORTS, Direction, Peer, Rule};
use crate::core::model::serving::{ExportOption, parse_range};
use crate::core::model::topology::{Destination, Hop, Route};
use crate::diagnosis::forecast::changes::{ANY_GROUP, Case, Created, Edit, NEW, Target};
use crate::diagnosis::forecast::network::everywhere;

pub const GROUP: &[&str] = &["oci_core_network_security_group"];
const TABLE: &[&str] = &["oci_core_route_table"];

/// Whether the type is one of these.
pub fn translate(resource: &Resource) -> bool {
    let (own, after) = (resource.listed.r#type.as_str(), resource.after());
    // Terraform adopts a VCN's default list or table, and empties it both then and when it lets go.
    let is_default = own.starts_with("oci_core_default_");
    let holder = |side: Side| match is_default {
        true => side
            .id("manage_default_resource_id", &[])
            .filter(|it| *it != Target::SomeNew),
        false => resource.itself(side),
    };
    let adopt = |edit| match after
        .and_then(holder)
        .filter(|_| is_default && resource.is_created())
    {
        Some(Target::Any) => resource.edit(Target::Any, Edit::Unmodelled),
        Some(target) => resource.edit(target, edit),
        None => {}
    };
    match own {
        "oci_core_network_security_group" => resource.renew_group("vcn_id"),
        "oci_core_network_security_group_security_rule" => {
            let of_rule = |side: Side, is_placed| {
                let named = [
                    ("INGRESS", Direction::Ingress),
                    ("EGRESS", Direction::Egress),
                ]
                .into_iter();
                let named =
                    named.filter(|(word, _)| side.text("direction").is_none_or(|own| own == *word));
                named
                    .flat_map(|(_, direction)| rules(side, direction, is_placed))
                    .collect()
            };
            exchange_rules(
                resource,
                |side| side.id("network_security_group_id", GROUP),
                of_rule,
            );
        }
        "oci_core_security_list" | "oci_core_default_security_list" => {
            adopt(Edit::ClearRules);
            exchange_rules(resource, holder, |side, is_placed| {
                let lists = [
                    ("ingress_security_rules", Direction::Ingress),
                    ("egress_security_rules", Direction::Egress),
                ];
                let of_list = |(key, direction)| {
                    side.blocks(key)
                        .into_iter()
                        .flat_map(move |block| rules(block, direction, is_placed))
                };
                lists.into_iter().flat_map(of_list).collect()
            });
        }
        "oci_core_route_table" | "oci_core_default_route_table" => {
            adopt(Edit::RemoveRoute(None));
            if !is_default {
                resource.renew("vcn_id", Created::RouteTable);
            }
            let routes = |side: Side, _| {
                side.blocks("route_rules")
                    .into_iter()
                    .map(|block| (route(block), None))
                    .collect()
            };
            resource.exchange(
                holder,
                routes,
                |route| Edit::RemoveRoute(Some(route.destination)),
                Edit::AddRoute,
            );
        }
        "oci_core_route_table_attachment" => {
            if let Some(subnet) = after
                .or(resource.before())
                .and_then(|side| side.id("subnet_id", &["oci_core_subnet"]))
            {
                let table = after
                    .and_then(|after| after.id("route_table_id", TABLE))
                    .filter(|_| subnet.id().is_some());
                resource.edit(
                    subnet,
                    Edit::Table(Some(id_or_unknown(&table.unwrap_or(Target::Any)))),
                );
            }
        }
        "oci_core_subnet" => subnet(resource),
        "oci_core_local_peering_gateway" if after.is_none() => resource.delete(),
        "oci_file_storage_export" => export(resource),
        "oci_containerengine_node_pool" => node_pool(resource),
        _ => return false,
    }
    true
}

fn exchange_rules(
    resource: &Resource,
    holder: impl Fn(Side) -> Option<Target>,
    rules: impl Fn(Side, bool) -> Vec<Item<Rule>>,
) {
    resource.exchange(holder, rules, Edit::RemoveRule, |rule| {
        Edit::AddRule(rule, None)
    });
}

fn rules(side: Side, direction: Direction, is_placed: bool) -> Vec<Item<Rule>> {
    let (key, type_key) = match direction {
        Direction::Ingress => ("source", "source_type"),
        Direction::Egress => ("destination", "destination_type"),
    };
    let open = || Vec::from(everywhere().map(|range| (Peer::Range(range), Some(Case::Open))));
    let peers = match (side.text(key), side.text(type_key)) {
        (Some(id), _) if id.starts_with("ocid1.") => vec![(Peer::Group(id.into()), None)],
        (None, Some("NETWORK_SECURITY_GROUP")) => match side.id(key, GROUP) {
            Some(Target::One(id)) => vec![(Peer::Group(id.into()), None)],
            Some(Target::SomeNew) => vec![(Peer::Group(ANY_GROUP.into()), Some(Case::Open))],
            Some(Target::Any) | None => open(),
        },
        _ => side
            .ranges(&[key], Case::Open)
            .into_iter()
            .map(|(range, case)| (Peer::Range(range), case))
            .collect(),
    };
    let protocol = side.text("protocol").map_or(Protocol::All, |text| {
        Protocol::parse(text).unwrap_or(Protocol::Other(0))
    });
    let options_key = if protocol == Protocol::Udp {
        "udp_options"
    } else {
        "tcp_options"
    };
    let is_known = is_placed && !side.is_unknown("protocol") && !side.is_unknown(options_key);
    let options = side.blocks(options_key).pop();
    let span = |range: Option<Side>| {
        let ends = range.and_then(|range| range.number("min").zip(range.number("max")));
        // A security list writes 0 to 0 where it has no range.
        ends.filter(|ends| *ends != (0, 0))
            .map_or(ALL_PORTS, |(first, last)| first..=last)
    };
    let inner = |key| options.and_then(|options| options.blocks(key).pop());
    let rule = |(peer, case): Item<Peer>| {
        let rule = Rule {
            direction,
            protocol,
            ports: span(inner("destination_port_range").or(options)),
            source_ports: span(inner("source_port_range")),
            peer,
            stateless: side.is_on("stateless"),
        };
        (rule, case.or((!is_known).then_some(Case::Open)))
    };
    peers
        .into_iter()
        .filter(|_| !matches!(protocol, Protocol::Other(_)))
        .map(rule)
        .collect()
}

fn route(side: Side) -> Route {
    let Some(text) = side.text("destination").or(side.text("cidr_block")) else {
        side.is_unknown("destination");
        return unknown_route();
    };
    let target = side.id("network_entity_id", &[]).unwrap_or(Target::Any);
    Route {
        destination: text
            .parse()
            .map_or(Destination::Services(text.to_owned()), Destination::Range),
        hop: target.id().map_or(Hop::Other, Hop::of_ocid),
        target: id_or_unknown(&target),
    }
}

fn subnet(resource: &Resource) {
    let Some(id) = resource.old_id() else { return };
    let ranges = [
        "cidr_block",
        "ipv4cidr_blocks",
        "ipv6cidr_block",
        "ipv6cidr_blocks",
    ];
    let Some(after) = resource.after().filter(|_| !resource.changes(&ranges)) else {
        return resource.edit(id, Edit::Unmodelled);
    };
    if let Some(table) = after
        .id("route_table_id", TABLE)
        .filter(|_| resource.changes(&["route_table_id"]))
    {
        resource.edit(id, Edit::Table(Some(id_or_unknown(&table))));
    }
    if resource.changes(&["security_list_ids"]) {
        let lists = after.ids("security_list_ids", &["oci_core_security_list"]);
        resource.edit(
            id,
            Edit::SecurityLists(lists.iter().map(id_or_unknown).collect()),
        );
    }
}

/// An audit does not know which export a volume names, so it cannot tell who is hurt when one goes.
fn export(resource: &Resource) {
    resource.delete();
    if let Some(set) = resource
        .before()
        .filter(|_| resource.is_deleted())
        .and_then(|before| before.text("export_set_id"))
    {
        resource.edit(set, Edit::Unmodelled);
    }
    let Some(after) = resource
        .after()
        .filter(|_| resource.changes(&["export_options"]))
    else {
        return;
    };
    let option = |block: Side| ExportOption {
        sources: block
            .text("source")
            .and_then(parse_range)
            .map(|range| vec![range]),
        is_read_only: block.text("access") == Some("READ_ONLY"),
        needs_privileged_port: block.value["require_privileged_source_port"] != false,
        root_squash: (block.text("identity_squash") != Some("NONE"))
            .then(|| "identitySquash".to_owned()),
        flavours: block
            .texts("allowed_auth")
            .into_iter()
            .map(str::to_lowercase)
            .filter(|flavour| ["sys", "krb5", "krb5i", "krb5p"].contains(&flavour.as_str()))
            .collect(),
        original: Value::Null,
    };
    let blocks = after.blocks("export_options").into_iter();
    let options = blocks
        .inspect(|block| _ = block.is_unknown("source"))
        .map(option);
    let mut options = Vec::from_iter(options);
    if !resource.is_created() {
        return resource.edit(&*resource.id(), Edit::ExportOptions(options));
    }
    // One that is created with no options admits everybody.
    if options.is_empty() {
        options.push(ExportOption {
            sources: Some(everywhere().into()),
            ..option(after)
        });
    }
    if let Some(set) = after.text("export_set_id") {
        resource.edit(
            set,
            Edit::Create(resource.id(), Created::Export(options).into()),
        );
    }
}

fn node_pool(resource: &Resource) {
    let placement = |side: Side| {
        let details = side.blocks("node_config_details");
        let zones = details
            .iter()
            .flat_map(|details| details.blocks("placement_configs"));
        let mut subnets = Vec::from_iter(zones.filter_map(|zone| zone.id("subnet_id", &[])));
        if details.is_empty() {
            subnets = side.ids("subnet_ids", &[]);
        }
        (
            subnets,
            Vec::from_iter(
                details
                    .iter()
                    .flat_map(|details| details.ids("nsg_ids", GROUP)),
            ),
        )
    };
    let (old, new) = (
        resource.before().map(placement),
        resource.after().map(placement),
    );
    if old == new {
        return;
    }
    if let Some(id) = resource.old_id() {
        resource.edit(id, Edit::Gone);
    }
    let cluster = resource.after().and_then(|after| after.text("cluster_id"));
    if let Some((subnets, groups)) = new {
        add_pool(
            resource,
            &[cluster.unwrap_or(NEW)],
            subnets,
            Some(groups),
            false,
        );
    }
}
