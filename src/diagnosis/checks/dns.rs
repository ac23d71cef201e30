//! The check `dns`: would the storage's name resolve for this client?

use std::net::IpAddr;

use super::mount_target;
use crate::core::catalog::mounting::{Naming, Servers, Software};
use crate::core::model::inventory::{Evidence, Inventory, all, attempt};
use crate::core::model::location::Network;
use crate::core::model::private_dns::Resolution;
use crate::diagnosis::causes::dns::Workaround;
use crate::diagnosis::causes::{DnsCause, MountTargetCause};
use crate::diagnosis::clients::Client;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::network_path::{Host, MountEndpoint, is_v6};

const CHECK: Check = Check::Dns;

/// A name, and its addresses.
type Record = (String, Vec<IpAddr>);

pub fn check(
    context: &CheckContext,
    client: &Client,
    used: &[&MountEndpoint],
) -> Evidence<Vec<Finding>> {
    if client.host.is_unseen {
        return Ok(Vec::new());
    }
    let suspect = context
        .mount
        .is_cross_account
        .then(|| CHECK.no(DnsCause::CrossAccountName));
    let findings = of_resolution(context, client, used)?.into_iter();
    Ok(findings
        .map(|finding| finding.suspecting(suspect.clone()))
        .collect())
}

/// Whether nothing says how a client of another account and VPC mounts EFS. The driver gives such a volume an address.
pub fn is_by_assumed_address(context: &CheckContext, client: &Client, server: &Host) -> bool {
    let (question, mount) = (context.question, &context.mount);
    client.host.account.is_some()
        && client.host.network != server.network
        && mount.software == Software::EfsHelper
        && !mount.is_given
        && mount.address.is_none()
        && question.volume.host.is_none()
        && question.selector.workload.is_none()
}

/// The name at which EFS's mount helper seeks the file system.
fn helpers_name(context: &CheckContext) -> Option<String> {
    let region = context
        .storage
        .region()
        .or(context.location.region.as_deref())?;
    let country = if region.starts_with("cn-") { ".cn" } else { "" };
    Some(format!(
        "{}.efs.{region}.amazonaws.com{country}",
        context.storage.id
    ))
}

/// The name that `crossaccount` uses and its addresses, which only a private hosted zone gives.
pub fn cross_account(
    context: &CheckContext,
    host: &Host,
) -> Evidence<Result<Record, Box<Finding>>> {
    let Some((zone, name)) = context.zone_id_of(host)?.zip(helpers_name(context)) else {
        return Ok(Err(CHECK.unknown(MountTargetCause::ZonesUnknown).into()));
    };
    let (network, name) = (context.network_of(host), format!("{zone}.{name}"));
    let resolution = context
        .inventory
        .resolve(&network, context.accounts, &name)?;
    Ok(match resolution {
        Resolution::Addresses(addresses) => {
            match &context.inventory.resolver(&network)?.own_servers[..] {
                [] => Ok((name, addresses)),
                // Those may answer with another address than the zone's.
                servers => {
                    let (network, servers) = (network.id, servers.to_vec());
                    let workaround = Workaround::Address(None);
                    Err(CHECK
                        .unknown(DnsCause::CustomServers {
                            network,
                            servers,
                            workaround,
                        })
                        .into())
                }
            }
        }
        Resolution::Missing { zone, name } => {
            Err(not_in_zone(context.inventory, &network, &name, &zone)?.into())
        }
        Resolution::Outside(_) => {
            let served = attempt(mount_target::servers(context))?.unwrap_or_default();
            let zones = all(served
                .iter()
                .map(|server| attempt(context.zone_id_of(&server.host))))?;
            let nearest = zones
                .iter()
                .position(|own| *own == Ok(Some(zone)))
                .unwrap_or_default();
            let address = served
                .get(nearest)
                .and_then(|server| server.host.address(false));
            let fix = address.map(|address| {
                let (name, network, address) = (name.clone(), network.id.clone(), address.addr());
                context.fix_in(
                    context.location_of(host),
                    Fix::HostedZone {
                        name,
                        network,
                        address,
                    },
                )
            });
            Err(CHECK
                .unknown(DnsCause::NoCrossAccountZone {
                    name,
                    network: network.id,
                })
                .fixed_by(fix)
                .into())
        }
    })
}

/// Other servers may answer without asking Amazon's.
fn not_in_zone(
    inventory: &Inventory,
    network: &Network,
    name: &str,
    zone: &str,
) -> Evidence<Finding> {
    let is_certain = inventory.resolver(network)?.own_servers.is_empty();
    let finding = CHECK.no(DnsCause::NotInZone {
        name: name.to_owned(),
        zone: zone.to_owned(),
    });
    Ok(if is_certain {
        finding
    } else {
        finding.doubted()
    })
}

/// A name may have the storage's id in it, and still be none that the cloud answers to with this storage's address.
fn of_host_name(context: &CheckContext) -> Option<Finding> {
    let host = context.question.volume.host.as_ref()?;
    let has_virtual_machines = context.mounting.servers == Some(Servers::StorageVirtualMachines);
    let is_its_own = host.region.is_some()
        && host.region.as_deref() == context.storage.region()
        && has_virtual_machines == context.mount.server.is_some();
    (!is_its_own).then(|| {
        CHECK.unknown(DnsCause::UnknownHost {
            name: host.text.clone(),
        })
    })
}

/// What is wrong with a name of the user's own in one VPC, if anything.
pub fn of_private_name(
    inventory: &Inventory,
    network: &Network,
    name: &str,
    resolution: &Resolution,
) -> Evidence<Option<Finding>> {
    Ok(match resolution {
        Resolution::Missing { zone, name } => Some(not_in_zone(inventory, network, name, zone)?),
        Resolution::Outside(last) if last.eq_ignore_ascii_case(name.trim_end_matches('.')) => {
            Some(CHECK.unknown(DnsCause::UnknownHost {
                name: name.to_owned(),
            }))
        }
        Resolution::Outside(_) | Resolution::Addresses(_) => None,
    })
}

/// The storage's own name, and its addresses, if a private hosted zone of the client's VPC has it.
fn in_hosted_zone(context: &CheckContext, client: &Client) -> Evidence<Option<Record>> {
    let mount = &context.mount;
    let by_helper = helpers_name(context)
        .filter(|_| mount.software == Software::EfsHelper && mount.zone.is_none());
    let given = context
        .question
        .volume
        .host
        .as_ref()
        .map(|host| host.text.clone());
    let name = given.or(by_helper);
    let Some(name) = name.filter(|_| context.question.selector.is_thorough) else {
        return Ok(None);
    };
    Ok(
        match attempt(context.inventory.resolve(
            &context.network_of(&client.host),
            context.accounts,
            &name,
        ))? {
            Ok(Resolution::Addresses(addresses)) => Some((name, addresses)),
            _ => None,
        },
    )
}

fn are_all_used(addresses: &[IpAddr], used: &[&MountEndpoint]) -> bool {
    let is_used = |address| {
        used.iter()
            .flat_map(|used| &used.host.addresses)
            .any(|own| own.contains(address))
    };
    addresses.iter().all(is_used)
}

fn of_resolution(
    context: &CheckContext,
    client: &Client,
    used: &[&MountEndpoint],
) -> Evidence<Vec<Finding>> {
    let (mount, naming, server) = (&context.mount, context.mounting.naming, &used[0].host);
    if let Some(finding) = of_host_name(context) {
        return Ok(vec![finding]);
    }
    let private_name = context.question.volume.private_name.as_ref();
    let (network, in_account) = (&client.host.network, context.network_of(&client.host));
    if let Some(name) = private_name {
        let resolution = context
            .inventory
            .resolve(&in_account, context.accounts, name)?;
        if let Some(finding) = of_private_name(context.inventory, &in_account, name, &resolution)? {
            return Ok(vec![finding]);
        }
        if let Resolution::Addresses(addresses) = resolution
            && !are_all_used(&addresses, used)
        {
            return Ok(vec![CHECK.unknown(DnsCause::SeveralAddresses {
                name: name.clone(),
                addresses,
            })]);
        }
    } else if naming == Naming::Unnamed {
        return Ok(Vec::new());
    }
    if mount.address.is_some() && private_name.is_none() {
        return Ok(vec![if mount.is_cross_account {
            let finding = CHECK.no(DnsCause::CrossAccountWithAddress);
            finding.fixed_by([mount.dropping("crossaccount")])
        } else {
            CHECK.yes("the mount names an address, and needs no name")
        }]);
    }

    if is_by_assumed_address(context, client, server) {
        return Ok(vec![
            CHECK.yes("in another account, the mount is taken to name an address"),
        ]);
    }
    let of_record = match mount.is_cross_account {
        true => cross_account(context, &client.host)?.err(),
        false => None,
    };
    let address = server
        .addresses
        .iter()
        .find(|range| client.host.address(is_v6(range)).is_some());
    let address = address.map(|range| range.addr());
    let takes_option = context.mounting.software.is_aws_helper() && !mount.is_cross_account;
    let by_address = address
        .filter(|_| takes_option)
        .map(|address| mount.adding(&format!("mounttargetip={address}")));
    // Only the helper for EFS asks the API where the name fails, and that finds only its own account's storage.
    let asks_api = mount.software == Software::EfsHelper && takes_option;
    let has_fallback = asks_api && client.host.account.is_none();
    let workaround = if has_fallback {
        Workaround::MountHelper
    } else if asks_api {
        Workaround::OtherAccount
    } else {
        Workaround::Address(address)
    };

    let is_by_record = mount.is_cross_account || private_name.is_some() && mount.address.is_some();
    let recorded = if *network == server.network || is_by_record {
        None
    } else {
        Some(in_hosted_zone(context, client)?)
    };
    if let Some(Some((name, addresses))) = &recorded
        && !are_all_used(addresses, used)
    {
        let cause = DnsCause::LeadsElsewhere {
            name: name.clone(),
            addresses: addresses.clone(),
        };
        return Ok(vec![CHECK.unknown(cause).fixed_by(by_address)]);
    }
    if recorded == Some(None) {
        let cause = DnsCause::OtherNetwork {
            of_storage: server.network.clone(),
            of_nodes: network.clone(),
            workaround,
        };
        return Ok(vec![CHECK.unknown(cause).fixed_by(by_address)]);
    }
    let resolver = context.inventory.resolver(&in_account)?;
    if !resolver.own_servers.is_empty() {
        let cause = DnsCause::CustomServers {
            network: network.clone(),
            servers: resolver.own_servers.clone(),
            workaround,
        };
        let finding = CHECK.unknown(cause).fixed_by(by_address);
        return Ok(vec![of_record.map_or(finding, |finding| *finding)]);
    }

    let attributes = [
        (
            "enableDnsSupport",
            "enable-dns-support",
            resolver.has_support,
        ),
        (
            "enableDnsHostnames",
            "enable-dns-hostnames",
            resolver.has_hostnames,
        ),
    ];
    let off = Vec::from_iter(attributes.iter().filter(|(.., is_on)| !is_on));
    if !off.is_empty() {
        // The helper can ask the API instead, and a volume whose options are not known may name an address.
        let is_certain = mount.is_given && !has_fallback;
        let verdict = if is_certain {
            Verdict::No
        } else {
            Verdict::Unknown
        };
        let cause = DnsCause::AttributesOff {
            network: network.clone(),
            attributes: off.iter().map(|(name, ..)| *name).collect(),
            workaround,
        };
        let view = context.owners_view(&in_account)?;
        let fixes = all(off.iter().map(|(_, flag, _)| {
            let network = network.clone();
            context.fix_of(&view, Fix::VpcAttribute { network, flag })
        }))?;
        return Ok(vec![CHECK.says(verdict, cause).fixed_by(fixes)]);
    }
    if let Some(finding) = of_record {
        return Ok(vec![*finding]);
    }

    // LNet asks only for IPv4.
    let may_be_misled = client.host.address(true).is_some()
        && server.address(true).is_none()
        && context.mounting.software != Software::Lnet;
    if may_be_misled
        && context
            .subnet_of(&client.host)?
            .is_some_and(|subnet| subnet.has_dns64)
    {
        let cause = DnsCause::Dns64 {
            subnet: client.host.subnet.clone(),
        };
        return Ok(vec![CHECK.unknown(cause).fixed_by(by_address)]);
    }
    Ok(vec![CHECK.yes("the name resolves for the clients")])
}
