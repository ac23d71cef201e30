//! The check `mount_target`: is there a ready endpoint that this client would use?

use crate::core::model::ids::RouteTableId;
use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::{dns, options, path};
use crate::core::catalog::mounting::{Naming, Software};
use crate::core::model::inventory::{Evidence, all, attempt, both};
use crate::diagnosis::causes::mount_target::FamilyMismatch;
use crate::diagnosis::causes::{Caveat, CommonCause, DnsCause, MountTargetCause, OptionCause};
use crate::diagnosis::clients::{Client, Presence};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::forecast::changes::is_new;
use crate::diagnosis::network_path::{Host, MountEndpoint, NetworkPath, anywhere, by_family};

const CHECK: Check = Check::MountTarget;

/// What a cloud's word for a state means for a mount, unless it is ready.
pub fn readiness(check: Check, id: &str, status: &str) -> Option<Finding> {
    let (id, state) = (id.to_owned(), status.to_owned());
    Some(match status.to_ascii_lowercase().as_str() {
        "" | "available" | "active" | "created" => return None,
        _ if is_being_created(status) => check.no(CommonCause::Creating { id, state }),
        "deleting" | "deleted" | "failed" | "error" | "inactive" | "misconfigured_unavailable" => {
            check.no(CommonCause::Unusable { id, state })
        }
        _ => check.unknown(CommonCause::Unsettled { id, state }),
    })
}

fn is_being_created(status: &str) -> bool {
    matches!(status.to_ascii_lowercase().as_str(), "creating" | "pending")
}

/// A name that resolves by zone reaches a new mount target only some time after that is ready.
fn readiness_of_server(context: &CheckContext, server: &MountEndpoint) -> Option<Finding> {
    let mut finding = readiness(CHECK, &server.endpoint, &server.status)?;
    if is_being_created(&server.status) && context.mounting.naming == Naming::ByZone {
        finding = finding.with_caveat(Caveat::NameLagsBehind);
    }
    Some(finding)
}

/// What stops every client, so that no way is worth following.
pub fn for_everybody(context: &CheckContext, clients: &[Client]) -> Evidence<Vec<Finding>> {
    let (storage, noun) = (context.storage, context.storage.kind.row().endpoint_noun);
    let unready = readiness(CHECK, &storage.id, &storage.serving.status);
    if let Some(finding) = unready.filter(|finding| finding.verdict == Verdict::No) {
        return Ok(vec![finding]);
    }
    if let Some(finding) = options::obstacle(context) {
        return Ok(vec![finding]);
    }
    let listed = context.inventory.endpoints(&context.question.resource)?;
    if !listed.found.is_empty() {
        return Ok(Vec::new());
    }
    if !listed.unseen.is_empty() {
        return Ok(vec![not_seen(context)?]);
    }
    let finding = CHECK.no(MountTargetCause::NoEndpoint { noun });
    if context.mounting.naming != Naming::ByZone {
        return Ok(vec![finding]);
    }
    let mut hosts = Vec::from_iter(
        clients
            .iter()
            .filter(|client| {
                client.presence == Presence::Running
                    && client.host.account.is_none()
                    && !client.host.is_unseen
            })
            .map(|client| &client.host),
    );
    hosts.sort_by_key(|host| (&host.zone, &host.subnet));
    hosts.dedup_by_key(|host| &host.zone);
    // All the mount targets of a file system are in one VPC.
    let network = hosts.first().map(|host| host.network.clone());
    hosts.retain(|host| Some(&host.network) == network.as_ref() && !storage.serving.is_one_zone);
    let fixes = hosts.into_iter().map(|host| Fix::MountTarget {
        subnet: host.subnet.clone(),
        groups: context.question.chosen_groups.clone(),
    });
    Ok(vec![finding.fixed_by(fixes)])
}

fn not_seen(context: &CheckContext) -> Evidence<Finding> {
    let unseen = &context
        .inventory
        .endpoints(&context.question.resource)?
        .unseen;
    Ok(CHECK.unknown(MountTargetCause::InterfaceUnseen {
        endpoints: unseen.clone(),
    }))
}

/// Every endpoint, once for each address at which clients mount it.
pub fn servers(context: &CheckContext) -> Evidence<Vec<MountEndpoint>> {
    let mounted = mounted_addresses(context)?;
    let mut servers = Vec::new();
    let endpoints = &context
        .inventory
        .endpoints(&context.question.resource)?
        .found;
    for endpoint in endpoints {
        let mut host = Host {
            network: endpoint.at.network.clone().unwrap_or_default(),
            subnet: endpoint.subnet.clone(),
            zone: endpoint.zone.clone(),
            groups: context
                .question
                .lists
                .get(&endpoint.at.id)
                .unwrap_or(&endpoint.groups)
                .clone(),
            addresses: as_ranges(&endpoint.addresses),
            ..Host::default()
        };
        if !context.capabilities.describes_endpoint_addresses {
            let subnet = attempt(context.inventory.subnet(context.location, &endpoint.subnet))?
                .unwrap_or_default();
            host.network = subnet
                .map(|subnet| subnet.network.clone())
                .unwrap_or_default();
            host.addresses =
                subnet.map_or_else(|| vec![anywhere()], |subnet| subnet.ranges.clone());
        }
        // One that is only planned may get any IPv4 address of its subnet.
        if host.addresses.is_empty() && is_new(&endpoint.at.id) {
            let subnet = context
                .inventory
                .subnet(context.location, &endpoint.subnet)?;
            let ranges = subnet.into_iter().flat_map(|subnet| &subnet.ranges);
            host.addresses
                .extend(ranges.filter(|range| range.addr().is_ipv4()));
        }
        let own = Vec::from_iter(
            by_family(&host.addresses)
                .into_iter()
                .map(|addresses| (addresses, None)),
        );
        let all = if mounted.is_empty() { &own } else { &mounted };
        servers.extend(all.iter().map(|(addresses, route_table)| MountEndpoint {
            endpoint: endpoint.at.id.clone(),
            status: endpoint.status.clone(),
            host: Host {
                addresses: addresses.clone(),
                route_table: route_table.clone(),
                ..host.clone()
            },
        }));
    }
    Ok(servers)
}

fn as_ranges(addresses: &[IpAddr]) -> Vec<IpNet> {
    addresses.iter().copied().map(IpNet::from).collect()
}

/// The addresses of each thing that clients mount in place of the interfaces, with its own route table if it has one.
/// If they cannot be read, the ranges in which they lie will do, and the check `path` tells of that.
fn mounted_addresses(context: &CheckContext) -> Evidence<Vec<(Vec<IpNet>, Option<RouteTableId>)>> {
    let serving = &context.storage.serving;
    let mut all = vec![(as_ranges(&serving.addresses), None)];
    if context.mounting.servers.is_some() {
        let servers = attempt(path::servers(context))?
            .unwrap_or_default()
            .into_iter();
        all = servers
            .map(|server| (as_ranges(&server.addresses), server.route_table.clone()))
            .collect();
    } else if serving.floating.is_none() {
        all.clear();
    }
    all.retain(|(addresses, _)| !addresses.is_empty());
    if all.is_empty() {
        all.extend(
            serving
                .floating
                .iter()
                .map(|floating| (floating.ranges.clone(), None)),
        );
    }
    Ok(all)
}

/// The servers that a client would use, and whether they would answer.
pub fn choose<'a>(
    context: &CheckContext,
    client: &Client,
    clients: &[Client],
    servers: &'a [MountEndpoint],
) -> Evidence<(Vec<&'a MountEndpoint>, Vec<Finding>)> {
    let noun = context.storage.kind.row().endpoint_noun;
    let used = match (context.mount.address, context.mounting.naming) {
        (Some(address), _) => at_address(context, address, servers)?,
        (None, Naming::ByZone) if may_use_any(context, client, servers) => {
            Ok(Vec::from_iter(servers))
        }
        (None, Naming::ByZone) => by_name(context, client, clients, servers)?,
        (None, Naming::InOwnNetwork | Naming::Unnamed) => Ok(Vec::from_iter(servers)),
    };
    let used = match used {
        Ok(used) => used,
        Err(finding) => return Ok((Vec::new(), vec![*finding])),
    };
    if let Some(server) = used
        .iter()
        .find(|server| NetworkPath::all_between(context, client, &server.host).is_empty())
    {
        let finding = no_common_family(context, client, server)?;
        // It may have further addresses.
        let finding = if client.host.is_unseen {
            finding.doubted()
        } else {
            finding
        };
        return Ok((Vec::new(), vec![finding]));
    }

    let storage = context.storage;
    let mut findings = Vec::from_iter(readiness(CHECK, &storage.id, &storage.serving.status));
    let unready = used
        .iter()
        .filter_map(|server| readiness_of_server(context, server));
    if may_use_any(context, client, servers) {
        findings.extend(unready.map(|finding| finding.doubted_for(Caveat::OnlySomeTargets)));
        findings.push(CHECK.yes(format!(
            "each {noun} is ready, and it is not known which the client uses"
        )));
        return Ok((used, findings));
    }
    findings.extend(unready);
    if context.mounting.naming == Naming::ByZone {
        let mount = &context.mount;
        let passed = CHECK.yes(if mount.address.is_some() || mount.zone.is_some() {
            format!("the {noun} that the mount names is ready")
        } else if mount.is_cross_account {
            format!("the {noun} for each client is ready")
        } else {
            format!("a {noun} is ready in the zone of each client")
        });
        findings.push(passed.advising(crossing_zones(context, &client.host, &used[0].host)?));
    } else if context
        .inventory
        .endpoints(&context.question.resource)?
        .unseen
        .is_empty()
    {
        findings.push(CHECK.yes("the storage is ready"));
    } else {
        findings.push(not_seen(context)?);
    }
    Ok((used, findings))
}

/// Whether a client uses one of the servers, and it is not known which: its zone is not known, or its volume's address.
pub fn may_use_any(context: &CheckContext, client: &Client, servers: &[MountEndpoint]) -> bool {
    let is_assumed =
        |server: &MountEndpoint| dns::is_by_assumed_address(context, client, &server.host);
    (client.host.is_unseen || servers.first().is_some_and(is_assumed))
        && context.mount.address.is_none()
        && context.mounting.naming == Naming::ByZone
}

/// The driver's `mounttargetipmap` has the storage's names for the zones, and each node looks up its own.
fn crossing_zones(
    context: &CheckContext,
    client: &Host,
    server: &Host,
) -> Evidence<Option<String>> {
    if client.account.is_none() {
        return Ok(None);
    }
    Ok(
        match attempt(both(context.zone_id_of(client), context.zone_id_of(server)))? {
            Ok((Some(own), Some(theirs))) if own != theirs => Some(format!(
                "nodes in {own} mount from {theirs}, which is slower and is charged for; a zone's name differs between accounts, and only its id does not"
            )),
            _ => None,
        },
    )
}

type Choice<'a> = Result<Vec<&'a MountEndpoint>, Box<Finding>>;

fn at_address<'a>(
    context: &CheckContext,
    address: IpAddr,
    servers: &'a [MountEndpoint],
) -> Evidence<Choice<'a>> {
    let has_it = |server: &&MountEndpoint| {
        server
            .host
            .addresses
            .iter()
            .any(|range| range.contains(&address))
    };
    let mut at: Vec<&MountEndpoint> = servers.iter().filter(has_it).collect();
    // Where servers may be anywhere in a subnet, the storage's description gives the one address that is mounted.
    let described = &context.storage.serving.addresses;
    let is_described = !context.capabilities.describes_endpoint_addresses && !described.is_empty();
    at.retain(|_| !is_described || described.contains(&address));
    let has_one_server =
        context.mounting.naming == Naming::ByZone || context.mounting.servers.is_some();
    if !at.is_empty() {
        return Ok(Ok(if has_one_server {
            at
        } else {
            Vec::from_iter(servers)
        }));
    }
    let addresses = servers
        .iter()
        .flat_map(|server| &server.host.addresses)
        .map(IpNet::addr);
    Ok(Err(CHECK
        .no(MountTargetCause::WrongAddress {
            address,
            served: if is_described {
                described.iter().copied().collect()
            } else {
                addresses.collect()
            },
        })
        .into()))
}

/// For a name that has an address for each zone.
fn by_name<'a>(
    context: &CheckContext,
    client: &Client,
    clients: &[Client],
    servers: &'a [MountEndpoint],
) -> Evidence<Choice<'a>> {
    // Its record may lead to any zone.
    if context.mount.is_cross_account
        && let Ok(Ok((name, addresses))) = attempt(dns::cross_account(context, &client.host))?
    {
        let chosen = all(addresses
            .iter()
            .map(|address| at_address(context, *address, servers)))?;
        let stray = Check::Dns.no(DnsCause::LeadsElsewhere { name, addresses });
        return Ok(match Result::<Vec<_>, _>::from_iter(chosen.clone()) {
            Ok(chosen) => Ok(chosen.concat()),
            Err(_) if chosen.iter().any(Result::is_ok) => Err(stray.doubted().into()),
            Err(_) => Err(stray.into()),
        });
    }
    let chosen = attempt(in_zone(context, client, clients, servers))?;
    Ok(
        match chosen.unwrap_or_else(|error| Err(CHECK.unread(error).into())) {
            Err(finding) if context.mount.is_cross_account => Err(finding.doubted().into()),
            chosen => chosen,
        },
    )
}

fn in_zone<'a>(
    context: &CheckContext,
    client: &Client,
    clients: &[Client],
    servers: &'a [MountEndpoint],
) -> Evidence<Choice<'a>> {
    let (host, first, named) = (&client.host, &servers[0].host, context.mount.zone.as_ref());
    let is_by_id = named.map_or(host.account.is_some(), |zone| zone.contains("-az"));
    let zone_of = |host: &Host| match is_by_id {
        true => Ok(context.zone_id_of(host)?.cloned()),
        false => Ok(host.zone.clone()),
    };
    let wanted = match named {
        // It is not known in which account's sense the name is taken.
        Some(_) if host.account.is_some() && !is_by_id => Ok(None),
        Some(zone) => Ok(Some(zone.clone())),
        None => zone_of(host),
    };
    let (wanted, served) = both(
        wanted,
        all(servers.iter().map(|server| zone_of(&server.host))),
    )?;
    let Some((zone, served)) = wanted.zip(Option::<Vec<_>>::from_iter(served)) else {
        return Ok(Err(CHECK.unknown(MountTargetCause::ZonesUnknown).into()));
    };
    let there = servers.iter().zip(&served).filter(|(_, own)| **own == zone);
    let there = Vec::from_iter(there.map(|(server, _)| server));
    if !there.is_empty() {
        return Ok(Ok(there));
    }
    if !context
        .inventory
        .endpoints(&context.question.resource)?
        .unseen
        .is_empty()
    {
        return Ok(Err(not_seen(context)?.into()));
    }

    let served = BTreeSet::from_iter(served);
    let is_one_zone = context.storage.serving.is_one_zone;
    let can_add = !is_one_zone && context.mount.zone.is_none() && host.network == first.network;
    let fix = if can_add {
        // A zone takes one mount target, so all its clients propose the same subnet.
        let hosts = clients.iter().map(|client| &client.host);
        let beside = hosts.filter(|candidate| {
            (&candidate.account, &candidate.network, &candidate.zone)
                == (&host.account, &host.network, &host.zone)
        });
        beside
            .map(|host| &host.subnet)
            .min()
            .map(|subnet| Fix::MountTarget {
                subnet: subnet.clone(),
                groups: first.groups.clone(),
            })
    } else if host.account.is_some() && context.mounting.software == Software::EfsHelper {
        let address = first
            .addresses
            .first()
            .filter(|_| !context.mount.is_cross_account);
        address.map(|address| {
            context
                .mount
                .adding(&format!("mounttargetip={}", address.addr()))
        })
    } else {
        naming_a_zone(context, first)?
    };
    let cause = if is_one_zone {
        MountTargetCause::OutsideOneZone { zone, served }
    } else {
        MountTargetCause::NoneInZone { zone, served }
    };
    Ok(Err(CHECK.no(cause).fixed_by(fix).into()))
}

/// The option that sends every client to the zone of this server.
fn naming_a_zone(context: &CheckContext, server: &Host) -> Evidence<Option<Fix>> {
    let option = if context.mounting.software == Software::S3FilesHelper {
        attempt(context.zone_id_of(server))?
            .unwrap_or_default()
            .map(|id| format!("azid={id}"))
    } else {
        server.zone.as_ref().map(|zone| format!("az={zone}"))
    };
    Ok(option.map(|option| context.mount.adding(&option)))
}

fn no_common_family(
    context: &CheckContext,
    client: &Client,
    server: &MountEndpoint,
) -> Evidence<Finding> {
    let (mount, ends) = (&context.mount, [&client.host, &server.host]);
    let is_shared = |is_v6| ends.iter().all(|host| host.address(is_v6).is_some());
    if let Some(protocol) = mount.options.value(&["proto"]).map(str::to_owned)
        && mount.address.is_none()
        && (is_shared(false) || is_shared(true))
    {
        return Ok(CHECK
            .no(OptionCause::WrongFamily { protocol })
            .fixed_by([mount.dropping("proto")]));
    }
    let is_v6_only = client.host.address(false).is_none()
        || context.mount.is_ipv6 == Some(true) && server.host.address(true).is_none();
    let (of_nodes, of_storage) = if is_v6_only {
        ("IPv6", "IPv4")
    } else {
        ("IPv4", "IPv6")
    };
    let mismatch = FamilyMismatch {
        endpoint: server.endpoint.clone(),
        of_nodes,
        of_storage,
    };
    let subnet = attempt(context.subnet_of(&client.host))?;
    let may_translate =
        is_v6_only && context.mount.address.is_none() && context.capabilities.has_dns64;
    Ok(match subnet {
        Ok(Some(subnet)) if may_translate && subnet.has_dns64 => {
            CHECK.unknown(MountTargetCause::MayUseNat64 {
                mismatch,
                unread: None,
            })
        }
        Err(error) if may_translate => CHECK.unknown(MountTargetCause::MayUseNat64 {
            mismatch,
            unread: Some(error.message),
        }),
        _ => CHECK.no(MountTargetCause::NoCommonFamily { mismatch }),
    })
}
