//! Writes out the fixes of a diagnosis: as HCL where something is to be added, as a command where
//! something that exists is to change, and as YAML for a volume's options.

use ipnet::IpNet;
use serde_json::{Value as Json, json};

use super::aws::tables;
use super::hcl::{Block, Value, comment};
use super::identity;
use super::rules::{self, label};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::model::resources::Storage;
use crate::core::model::rule::Direction;
use crate::core::model::topology::{Destination, Hop, Route};
use crate::core::{join, shell_words};
use crate::diagnosis::finding::extend_uniquely;
use crate::diagnosis::fixes::Fix;

/// Each block, command or piece of YAML once. All end in a line break.
pub fn pieces<'a>(storage: &Storage, fixes: impl IntoIterator<Item = &'a Fix>) -> Vec<String> {
    let mut all = Vec::new();
    for fix in fixes {
        extend_uniquely(&mut all, with_account(storage, fix));
    }
    all
}

/// Each piece says in which account it belongs, unless that is the only one that was read.
fn with_account(storage: &Storage, fix: &Fix) -> Vec<String> {
    let (location, mut pieces) = match fix {
        Fix::InAccount(location, fix) => (
            location,
            write(
                &Storage {
                    location: location.clone(),
                    ..storage.clone()
                },
                fix,
            ),
        ),
        _ if storage.location.profile.is_some() && fix.is_in_cloud() => {
            (&storage.location, write(storage, fix))
        }
        _ => return write(storage, fix),
    };
    let heading = comment(&format!("In {location}:"));
    pieces
        .iter_mut()
        .for_each(|piece| piece.insert_str(0, &heading));
    pieces
}

fn write(storage: &Storage, fix: &Fix) -> Vec<String> {
    let (id, kind) = (&*storage.id, storage.kind);
    vec![match fix {
        Fix::InAccount(..) => return with_account(storage, fix),
        Fix::Rule(rule) => return rules::pieces(storage, rule),
        Fix::AclEntry {
            acl,
            is_default,
            number,
            direction,
            ports,
            range,
        } => {
            let inline = is_default.then(|| inline_entry(*number, *direction, *ports, range));
            join(inline, "") + &acl_entry(acl, *number, *direction, *ports, range).to_string()
        }
        Fix::Route {
            table,
            destination,
            hop,
            target,
            replaces: false,
        } => new_route(table, destination, *hop, target).to_string(),
        Fix::Route {
            table,
            destination,
            hop,
            target,
            replaces: true,
        } => replace_route(storage, table, destination, *hop, target),
        Fix::RouteRules { table, rules } => {
            let rules = Json::from_iter(rules.iter().map(route_rule)).to_string();
            command(&[
                "oci",
                "network",
                "route-table",
                "update",
                "--rt-id",
                table,
                "--route-rules",
                &rules,
            ])
        }
        Fix::FloatingRoutes { table } => {
            let flag = format!(
                "--{}",
                join(
                    storage
                        .serving
                        .floating
                        .iter()
                        .map(|floating| &floating.update_flag),
                    ""
                )
            );
            aws(
                storage,
                &[
                    "fsx",
                    "update-file-system",
                    "--file-system-id",
                    id,
                    &flag,
                    &format!("AddRouteTableIds={table}"),
                ],
            )
        }
        Fix::MountTarget { subnet, groups } => {
            let block = Block::new(
                "resource",
                &[&format!("aws_{kind}_mount_target"), &label(&[id, subnet])],
            );
            let block = block.set("file_system_id", id).set("subnet_id", &**subnet);
            match groups.is_empty() {
                true => {
                    comment(
                        "It gets the VPC's default group, to which mountlink adds its owners' groups.",
                    ) + &block.to_string()
                }
                false => block
                    .set(
                        "security_groups",
                        Value::from_iter(groups.iter().map(|id| &**id)),
                    )
                    .to_string(),
            }
        }
        Fix::HostedZone {
            name,
            network,
            address,
        } => {
            let own = label(&Vec::from_iter(name.split('.').take(2)));
            let zone = Block::new("resource", &["aws_route53_zone", &own])
                .set("name", name.as_str())
                .block(Block::new("vpc", &[]).set("vpc_id", &**network));
            let record = Block::new("resource", &["aws_route53_record", &own])
                .set(
                    "zone_id",
                    Value::Reference(format!("aws_route53_zone.{own}.zone_id")),
                )
                .set("name", name.as_str())
                .set("type", "A")
                .set("ttl", 300)
                .set("records", Value::from_iter([address.to_string().as_str()]));
            format!("{zone}\n{record}")
        }
        Fix::VpcAttribute { network, flag } => aws(
            storage,
            &[
                "ec2",
                "modify-vpc-attribute",
                "--vpc-id",
                network,
                &format!("--{flag}"),
            ],
        ),
        Fix::MountOptions(options) => {
            comment("In the StorageClass, and in the spec of each PersistentVolume that exists:")
                + &format!("mountOptions: {}\n", json!(options))
        }
        Fix::Attribute(key, value) => {
            comment("In spec.csi of the PersistentVolume, which has to be made anew for that:")
                + &format!("volumeAttributes: {}\n", json!({*key: value}))
        }
        Fix::Identity(fix) => identity::write(storage, fix),
        Fix::ClassParameter { class, key, values } => {
            let wanted = join(values.iter().map(|values| format!(" ({values})")), "");
            let example = if *key == "directoryPerms" {
                "700"
            } else {
                "VALUE"
            };
            comment(&format!(
                "Add {key}{wanted} to the StorageClass {class}, which has to be made anew for that:"
            )) + &format!("parameters: {}\n", json!({*key: example}))
        }
        Fix::VpcEndpoint {
            service,
            network,
            subnet,
            groups,
        } => {
            let block = Block::new("resource", &["aws_vpc_endpoint", &label(&[service])])
                .set("vpc_id", &**network)
                .set("service_name", service.as_str())
                .set("vpc_endpoint_type", "Interface")
                .set("private_dns_enabled", true)
                .set("subnet_ids", Value::from_iter([&**subnet]))
                .set(
                    "security_group_ids",
                    Value::from_iter(groups.iter().map(|id| &**id)),
                );
            comment(
                "Its name then leads here for the whole VPC. These are the node's groups: one must admit every caller on port 443.",
            ) + &block.to_string()
        }
        Fix::ChooseCluster => {
            comment(
                "It has no owner, and a fix for all these clusters would open it to each. Name the one that should mount it:",
            ) + &command(&["mountlink", "explain", id, "--cluster", "NAME"])
        }
        Fix::Driver(option) => {
            comment(
                "A volume of the type nfs cannot take this option. Make it a volume of the storage's CSI driver, with:",
            ) + &format!("mountOptions: {}\n", json!([option]))
        }
        Fix::Policy(document) => {
            let block = Block::new(
                "resource",
                &[&format!("aws_{kind}_file_system_policy"), &label(&[id])],
            );
            let added = document["Statement"].as_array().and_then(|all| all.last());
            comment(
                match added.is_some_and(|added| added["Principal"]["AWS"] == "*") {
                    true => {
                        "The present policy, with a last statement that lets in every client that reaches a mount target and mounts like this one. To let in only some roles, mount with the option iam instead."
                    }
                    false => "The present policy, with a last statement that lets in this role.",
                },
            ) + &block
                .set("file_system_id", id)
                .set("policy", document.to_string().as_str())
                .to_string()
        }
        Fix::AccessPoint {
            replaces,
            path,
            user,
        } => {
            comment(&format!(
                "An access point cannot be changed. Create {path}, or have the volume use this one in place of {replaces}."
            )) + &access_point(storage, replaces, path, *user).to_string()
        }
        Fix::ExportOptions { share, options } => match kind.cloud() {
            Cloud::Oci => command(&[
                "oci",
                "fs",
                "export",
                "update",
                "--export-id",
                share,
                "--export-options",
                &json!(options).to_string(),
            ]),
            Cloud::Aws | Cloud::Gcp => {
                let exports =
                    json!({"NfsExports": [{"ClientConfigurations": options}]}).to_string();
                aws(
                    storage,
                    &[
                        "fsx",
                        "update-volume",
                        "--volume-id",
                        share,
                        &format!("--{}", tables::VOLUME_FLAG),
                        &exports,
                    ],
                )
            }
        },
    }]
}

/// A comment for after HCL that works only with the groups that mountlink is still to attach.
pub fn then_apply(storage: &Storage) -> String {
    comment(&format!(
        "Then run `{}`.",
        apply_command(storage).trim_end()
    ))
}

pub fn apply_command(storage: &Storage) -> String {
    command_in_account(storage, &["mountlink", "apply", &storage.id])
}

/// Where several accounts are read, it names the profile.
pub fn command_in_account(storage: &Storage, words: &[&str]) -> String {
    let profile = storage.location.profile.iter();
    let flag = profile.flat_map(|name| ["--profile", name]);
    command(&Vec::from_iter(words.iter().copied().chain(flag)))
}

pub fn ask_platform_team(words: &[&str]) -> String {
    comment("Ask somebody who may read the whole cluster and its cloud account to run:")
        + &command(words)
}

/// A command as a line of a fix.
pub fn command(words: &[&str]) -> String {
    shell_words(words) + "\n"
}

fn aws(storage: &Storage, words: &[&str]) -> String {
    let region = storage
        .arn
        .split(':')
        .nth(3)
        .into_iter()
        .flat_map(|region| ["--region", region]);
    command_in_account(
        storage,
        &Vec::from_iter(
            ["aws"]
                .into_iter()
                .chain(words.iter().copied())
                .chain(region),
        ),
    )
}

/// The vpc module manages the default ACL unless it is told not to, and lists its entries inline.
fn inline_entry(number: u16, direction: Direction, ports: Ports, range: &IpNet) -> String {
    let way = if direction == Direction::Egress {
        "egress"
    } else {
        "ingress"
    };
    let family = if range.addr().is_ipv6() { "ipv6_" } else { "" };
    let protocol = if ports.protocol == Protocol::Udp {
        "udp"
    } else {
        "tcp"
    };
    comment(&format!(
        "This is the VPC's default ACL. If terraform-aws-modules/vpc or an aws_default_network_acl manages it, its next apply deletes the resource below. Add this to the entries in the module's default_network_acl_{way} instead, or as an {way} block:"
    )) + &format!(
        "#   {{ rule_no = {number}, action = \"allow\", protocol = \"{protocol}\", from_port = {}, to_port = {}, {family}cidr_block = \"{range}\" }}\n",
        ports.first, ports.last
    )
}

fn acl_entry(acl: &str, number: u16, direction: Direction, ports: Ports, range: &IpNet) -> Block {
    let is_egress = direction == Direction::Egress;
    let name = label(&[
        acl,
        if is_egress { "egress" } else { "ingress" },
        &number.to_string(),
    ]);
    Block::new("resource", &["aws_network_acl_rule", &name])
        .set("network_acl_id", acl)
        .set("rule_number", i64::from(number))
        .set("egress", is_egress)
        .set("rule_action", "allow")
        .set(
            if range.addr().is_ipv6() {
                "ipv6_cidr_block"
            } else {
                "cidr_block"
            },
            range.to_string().as_str(),
        )
        .set(
            "protocol",
            if ports.protocol == Protocol::Udp {
                "udp"
            } else {
                "tcp"
            },
        )
        .set("from_port", i64::from(ports.first))
        .set("to_port", i64::from(ports.last))
}

/// The names of a route's table, destination and target, as Terraform has them. The command line has hyphens.
fn route_arguments(destination: &IpNet, hop: Hop) -> [&'static str; 3] {
    let range = if destination.addr().is_ipv6() {
        "destination_ipv6_cidr_block"
    } else {
        "destination_cidr_block"
    };
    match hop {
        Hop::Attachment => [
            "transit_gateway_route_table_id",
            "destination_cidr_block",
            "transit_gateway_attachment_id",
        ],
        Hop::TransitGateway => ["route_table_id", range, "transit_gateway_id"],
        _ => ["route_table_id", range, "vpc_peering_connection_id"],
    }
}

fn new_route(table: &str, destination: &IpNet, hop: Hop, target: &str) -> Block {
    let resource = if hop == Hop::Attachment {
        "aws_ec2_transit_gateway_route"
    } else {
        "aws_route"
    };
    let ([of_table, of_destination, of_target], range) =
        (route_arguments(destination, hop), destination.to_string());
    Block::new("resource", &[resource, &label(&[table, &range])])
        .set(of_table, table)
        .set(of_destination, range.as_str())
        .set(of_target, target)
}

fn replace_route(
    storage: &Storage,
    table: &str,
    destination: &IpNet,
    hop: Hop,
    target: &str,
) -> String {
    let call = if hop == Hop::Attachment {
        "replace-transit-gateway-route"
    } else {
        "replace-route"
    };
    let flags =
        route_arguments(destination, hop).map(|name| format!("--{}", name.replace('_', "-")));
    aws(
        storage,
        &[
            "ec2",
            call,
            &flags[0],
            table,
            &flags[1],
            &destination.to_string(),
            &flags[2],
            target,
        ],
    )
}

fn route_rule(route: &Route) -> Json {
    let (destination, sort) = match &route.destination {
        Destination::Range(range) => (range.to_string(), "CIDR_BLOCK"),
        Destination::PrefixList(id) => (id.to_string(), "SERVICE_CIDR_BLOCK"),
        Destination::Services(label) => (label.clone(), "SERVICE_CIDR_BLOCK"),
    };
    json!({"destination": destination, "destinationType": sort, "networkEntityId": route.target})
}

fn access_point(storage: &Storage, replaces: &str, path: &str, user: Option<(i64, i64)>) -> Block {
    let (uid, gid) = user.unwrap_or_default();
    let creation = Block::new(tables::directory_block(storage.kind), &[]);
    let creation = creation
        .set("owner_uid", uid)
        .set("owner_gid", gid)
        .set("permissions", "0755");
    let block = Block::new(
        "resource",
        &[
            &format!("aws_{}_access_point", storage.kind),
            &label(&[replaces]),
        ],
    );
    let posix_user = user.map(|_| {
        Block::new("posix_user", &[])
            .set("uid", uid)
            .set("gid", gid)
    });
    let root = Block::new("root_directory", &[])
        .set("path", path)
        .block(creation);
    posix_user
        .into_iter()
        .chain([root])
        .fold(block.set("file_system_id", &*storage.id), Block::block)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_word_of_a_command_stays_one_word() {
        let line = command(&["a", "--b=c/d", "it's $(x) y", ""]);
        assert_eq!(line, "a --b=c/d 'it'\\''s $(x) y' ''\n");
    }
}
