//! The check `mount_target`: is there a ready endpoint that this client would use?

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::clients::Client;
use super::finding::{Check, Finding, Verdict};
use super::fix::Fix;
use super::path;
use super::scene::Scene;
use super::way::{Host, Server, Way, anywhere};
use crate::core::inventory::{Known, attempt};
use crate::core::join;
use crate::core::mounting::Naming;

const CHECK: Check = Check::MountTarget;

/// What a cloud's word for a state means for a mount, unless it is ready. `what` names the thing.
pub fn readiness(check: Check, what: &str, status: &str) -> Option<Finding> {
    Some(match status.to_ascii_lowercase().as_str() {
        "" | "available" | "active" | "created" => return None,
        _ if is_being_created(status) => {
            check.no(format!("{what} is {status}: wait until it is ready"))
        }
        "deleting" | "deleted" | "failed" | "error" | "inactive" | "misconfigured_unavailable" => {
            check.no(format!("{what} is in the state {status}"))
        }
        _ => check.unknown(format!(
            "{what} is {status}, and may not answer while that lasts"
        )),
    })
}

fn is_being_created(status: &str) -> bool {
    matches!(status.to_ascii_lowercase().as_str(), "creating" | "pending")
}

/// A name that resolves by zone reaches a new mount target only some time after that is ready.
fn readiness_of_server(scene: &Scene, server: &Server) -> Option<Finding> {
    let mut finding = readiness(CHECK, &server.endpoint, &server.status)?;
    if is_being_created(&server.status) && scene.mounting.naming == Naming::ByZone {
        finding.message += ", and a further 90 seconds if it is mounted by name";
    }
    Some(finding)
}

/// What stops every client, so that no way is worth following.
pub fn for_everybody(scene: &Scene, clients: &[Client]) -> Known<Vec<Finding>> {
    let (storage, noun) = (scene.storage, scene.storage.kind.row().endpoint_noun);
    let unready = readiness(CHECK, &storage.id, &storage.serving.status);
    if let Some(finding) = unready.filter(|finding| finding.verdict == Verdict::No) {
        return Ok(vec![finding]);
    }
    if let Some(finding) = unusable_options(scene) {
        return Ok(vec![finding]);
    }
    let listed = scene.inventory.endpoints(&scene.question.resource)?;
    if !listed.found.is_empty() {
        return Ok(Vec::new());
    }
    if !listed.unseen.is_empty() {
        return Ok(vec![not_seen(scene)?]);
    }
    let finding = CHECK.no(format!(
        "it has no {noun} that works, so no client can reach it"
    ));
    if scene.mounting.naming != Naming::ByZone {
        return Ok(vec![finding]);
    }
    let mut hosts = Vec::from_iter(
        clients
            .iter()
            .filter(|it| !it.is_supposed)
            .map(|it| &it.host),
    );
    hosts.sort_by_key(|host| (&host.zone, &host.subnet));
    hosts.dedup_by_key(|host| &host.zone);
    // All the mount targets of a file system are in one VPC.
    let network = hosts.first().map(|host| host.network.clone());
    hosts.retain(|host| Some(&host.network) == network.as_ref() && !storage.serving.is_one_zone);
    let fixes = hosts.into_iter().map(|host| Fix::MountTarget {
        subnet: host.subnet.clone(),
        groups: scene.question.chosen_groups.clone(),
    });
    Ok(vec![finding.fixed_by(fixes)])
}

fn unusable_options(scene: &Scene) -> Option<Finding> {
    let (mount, served) = (&scene.mount, scene.mounting.nfs_versions);
    if let Some(version) = mount.unserved_version() {
        let finding = CHECK.no(format!(
            "it serves NFS {}, and the options ask for NFS {version}",
            join(served, ", ")
        ));
        return Some(
            finding.fixed_by(
                served
                    .first()
                    .map(|it| mount.adding(&format!("nfsvers={it}"))),
            ),
        );
    }
    if let Some(option) = mount.foreign_option() {
        let finding = CHECK.no(format!(
            "the option {option} is for AWS's mount helper, which takes no part in this mount"
        ));
        return Some(finding.fixed_by([mount.dropping(option)]));
    }
    let option = mount.diverting_option()?;
    Some(CHECK.unknown(format!("the option {option} changes the connection, and only TCP to the storage's own ports can be checked")))
}

fn not_seen(scene: &Scene) -> Known<Finding> {
    let unseen = &scene.inventory.endpoints(&scene.question.resource)?.unseen;
    Ok(CHECK.unknown(format!(
        "the interface of {} cannot be seen: it is still being created, or is another account's",
        join(unseen, ", ")
    )))
}

/// Every endpoint, once for each address at which clients mount it.
pub fn servers(scene: &Scene) -> Known<Vec<Server>> {
    let mounted = mounted_addresses(scene)?;
    let mut servers = Vec::new();
    let endpoints = &scene.inventory.endpoints(&scene.question.resource)?.found;
    for endpoint in endpoints {
        let mut host = Host {
            network: endpoint.at.network.clone().unwrap_or_default(),
            subnet: endpoint.subnet.clone(),
            zone: endpoint.zone.clone(),
            groups: scene
                .question
                .lists
                .get(&endpoint.at.id)
                .unwrap_or(&endpoint.groups)
                .clone(),
            addresses: as_ranges(&endpoint.addresses),
        };
        if scene.is_on_oci() {
            let subnet = attempt(scene.inventory.subnet(&endpoint.subnet))?.ok();
            host.network = subnet.map(|it| it.network.clone()).unwrap_or_default();
            host.addresses = subnet.map_or_else(|| vec![anywhere()], |it| it.ranges.clone());
        }
        let own = [host.addresses.clone()];
        let all = if mounted.is_empty() {
            &own[..]
        } else {
            &mounted
        };
        servers.extend(all.iter().map(|addresses| Server {
            endpoint: endpoint.at.id.clone(),
            status: endpoint.status.clone(),
            host: Host {
                addresses: addresses.clone(),
                ..host.clone()
            },
        }));
    }
    Ok(servers)
}

fn as_ranges(addresses: &[IpAddr]) -> Vec<IpNet> {
    addresses.iter().copied().map(IpNet::from).collect()
}

/// The addresses of each thing that clients mount in place of the interfaces. If they cannot be read,
/// the ranges in which they lie will do.
fn mounted_addresses(scene: &Scene) -> Known<Vec<Vec<IpNet>>> {
    let serving = &scene.storage.serving;
    let mut all = Vec::new();
    if scene.mounting.server_noun.is_some() {
        let servers = attempt(path::servers(scene))?.unwrap_or_default();
        all.extend(servers.iter().map(|server| as_ranges(&server.addresses)));
    } else if let Some(floating) = &serving.floating {
        all.push(if serving.addresses.is_empty() {
            floating.ranges.clone()
        } else {
            as_ranges(&serving.addresses)
        });
    }
    all.retain(|addresses| !addresses.is_empty());
    if all.is_empty() {
        all.extend(
            serving
                .floating
                .iter()
                .map(|floating| floating.ranges.clone()),
        );
    }
    Ok(all)
}

/// The servers that a client would use, and whether they would answer.
pub fn choose<'a>(
    scene: &Scene,
    client: &Client,
    all: &[Client],
    servers: &'a [Server],
) -> Known<(Vec<&'a Server>, Vec<Finding>)> {
    let noun = scene.storage.kind.row().endpoint_noun;
    let used = match (scene.mount.address, scene.mounting.naming) {
        (Some(address), _) => at_address(scene, address, servers)?,
        (None, Naming::ByZone) => in_zone(scene, client, all, servers)?,
        (None, Naming::InOwnNetwork | Naming::Public | Naming::Unnamed) => {
            Ok(Vec::from_iter(servers))
        }
    };
    let used = match used {
        Ok(used) => used,
        Err(finding) => return Ok((Vec::new(), vec![*finding])),
    };
    if let Some(server) = used
        .iter()
        .find(|server| Way::all_between(scene, client, &server.host).is_empty())
    {
        return Ok((Vec::new(), vec![no_common_family(scene, client, server)?]));
    }

    let storage = scene.storage;
    let mut findings = Vec::from_iter(readiness(CHECK, &storage.id, &storage.serving.status));
    findings.extend(
        used.iter()
            .filter_map(|server| readiness_of_server(scene, server)),
    );
    if scene.mounting.naming == Naming::ByZone {
        findings.push(CHECK.yes(
            if scene.mount.address.is_some() || scene.mount.zone.is_some() {
                format!("the {noun} that the mount names is ready")
            } else {
                format!("a {noun} is ready in the zone of each client")
            },
        ));
    } else if scene
        .inventory
        .endpoints(&scene.question.resource)?
        .unseen
        .is_empty()
    {
        findings.push(CHECK.yes("the storage is ready"));
    } else {
        findings.push(not_seen(scene)?);
    }
    Ok((used, findings))
}

type Choice<'a> = Result<Vec<&'a Server>, Box<Finding>>;

fn at_address<'a>(scene: &Scene, address: IpAddr, servers: &'a [Server]) -> Known<Choice<'a>> {
    let has_it = |server: &&Server| {
        server
            .host
            .addresses
            .iter()
            .any(|range| range.contains(&address))
    };
    let at: Vec<&Server> = servers.iter().filter(has_it).collect();
    let has_one_server =
        scene.mounting.naming == Naming::ByZone || scene.mounting.server_noun.is_some();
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
        .no(format!(
            "the mount names the address {address}, but the storage is mounted at {}",
            join(BTreeSet::from_iter(addresses), ", ")
        ))
        .into()))
}

fn in_zone<'a>(
    scene: &Scene,
    client: &Client,
    all: &[Client],
    servers: &'a [Server],
) -> Known<Choice<'a>> {
    let (host, first) = (&client.host, &servers[0].host);
    let mut zone = scene.mount.zone.clone().or(host.zone.clone());
    if let Some(id) = scene
        .mount
        .zone
        .as_ref()
        .filter(|zone| zone.contains("-az"))
    {
        let subnets = attempt(scene.inventory.subnets(&first.network))?;
        let mut subnets = match subnets {
            Ok(subnets) => subnets.iter(),
            Err(error) => return Ok(Err(CHECK.unread(error).into())),
        };
        zone = subnets
            .find(|it| it.zone_id.as_ref() == Some(id))
            .map_or(zone, |it| it.zone.clone());
    }
    let Some(zone) = zone.filter(|_| servers.iter().all(|server| server.host.zone.is_some()))
    else {
        return Ok(Err(CHECK
            .unknown("the cloud does not say in which zones the nodes and the mount targets are")
            .into()));
    };
    let there: Vec<&Server> = servers
        .iter()
        .filter(|it| it.host.zone.as_ref() == Some(&zone))
        .collect();
    if !there.is_empty() {
        return Ok(Ok(there));
    }
    if !scene
        .inventory
        .endpoints(&scene.question.resource)?
        .unseen
        .is_empty()
    {
        return Ok(Err(not_seen(scene)?.into()));
    }

    let served = BTreeSet::from_iter(servers.iter().filter_map(|it| it.host.zone.as_ref()));
    let mut message = format!(
        "there is no mount target in {zone}, only in {}",
        join(&served, ", ")
    );
    let is_one_zone = scene.storage.serving.is_one_zone;
    if is_one_zone {
        message.push_str(", and a One Zone file system can have no other: run the pods there, or mount across zones with the option az");
    }
    let can_add = !is_one_zone && scene.mount.zone.is_none() && host.network == first.network;
    let fix = if can_add {
        // A zone takes one mount target, so all its clients propose the same subnet.
        let hosts = all.iter().map(|client| &client.host);
        let beside = hosts.filter(|it| (&it.network, &it.zone) == (&host.network, &host.zone));
        beside
            .map(|it| &it.subnet)
            .min()
            .map(|subnet| Fix::MountTarget {
                subnet: subnet.clone(),
                groups: first.groups.clone(),
            })
    } else {
        served
            .first()
            .map(|zone| scene.mount.adding(&format!("az={zone}")))
    };
    Ok(Err(CHECK.no(message).fixed_by(fix).into()))
}

fn no_common_family(scene: &Scene, client: &Client, server: &Server) -> Known<Finding> {
    let is_v6_only = client.host.address(false).is_none();
    let (has, lacks) = if is_v6_only {
        ("IPv6", "IPv4")
    } else {
        ("IPv4", "IPv6")
    };
    let message = format!(
        "the nodes have only {has}, and {} is mounted only over {lacks}",
        server.endpoint
    );
    let subnet = attempt(scene.subnet(&client.host.network, &client.host.subnet))?;
    let may_translate = is_v6_only && scene.mount.address.is_none() && !scene.is_on_oci();
    Ok(match subnet {
        Ok(Some(subnet)) if may_translate && subnet.has_dns64 => CHECK.unknown(format!(
            "{message}; with DNS64 they may get there through a NAT gateway, if the storage admits that gateway's address"
        )),
        Err(error) if may_translate => CHECK.unknown(format!("{message}; whether DNS64 is on could not be read: {error}")),
        _ => CHECK.no(format!("{message}: give the storage a dual-stack endpoint, or the nodes {lacks} addresses")),
    })
}
