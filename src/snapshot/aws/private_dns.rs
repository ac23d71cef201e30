//! A snapshot's VPC endpoints and private hosted zones. Of a zone it has only the names that were looked up.

use std::collections::{BTreeMap, BTreeSet};

use super::read::AccountReads;
use crate::core::catalog::services::Service;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::{Inventory, all, attempt};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::private_dns;
use crate::engine::Provider;
use crate::engine::gather::{ask, gather};
use crate::inspect::accounts::Joined;
use crate::sandbox::aws::private_dns::{HostedZone, VpcEndpoint};
use crate::sandbox::aws::world::Account;
use crate::snapshot::sorted;

/// Looks up the storage's own names in each VPC. Only a client in another VPC than the storage needs a zone for them.
///
/// A zone may be any of the accounts', whichever the VPC is.
pub async fn read(provider: &Joined, accounts: &mut [AccountReads]) {
    let networks = accounts
        .iter()
        .flat_map(|reads| reads.networks.iter().map(|id| reads.location.network(id)));
    let networks = Vec::from_iter(networks);
    let zones = accounts.iter().flat_map(zone_labels).collect();
    let names = accounts.iter().flat_map(|reads| {
        reads
            .storage
            .keys()
            .map(|resource| own_names(resource, &zones, reads))
    });
    let names = Vec::from_iter(names);
    if networks.len() < 2 || names.is_empty() {
        return;
    }
    let (mut known, locations) = (Inventory::default(), provider.accounts());
    Box::pin(ask(
        provider,
        &mut known,
        networks.iter().cloned().map(Need::HostedZones),
    ))
    .await;
    for network in &networks {
        if !known
            .hosted_zones(network)
            .is_ok_and(|zones| !zones.is_empty())
        {
            continue;
        }
        for names in &names {
            // A read that fails stays in the inventory.
            let resolving = gather(provider, &mut known, |known| {
                all(names
                    .iter()
                    .map(|name| attempt(known.resolve(network, &locations, name))))
            });
            Box::pin(resolving).await.ok();
        }
    }
    for reads in accounts {
        reads
            .known
            .absorb(&known.part_where(|need| need.location() == Some(&reads.location)));
    }
}

/// The names and the ids of the availability zones.
fn zone_labels(reads: &AccountReads) -> BTreeSet<String> {
    let subnets = reads.known.facts().flat_map(|fact| match fact {
        Fact::Subnets(_, subnets) => subnets.as_slice(),
        _ => &[],
    });
    let labels = subnets.flat_map(|subnet| subnet.zone.iter().chain(&subnet.zone_id));
    labels.cloned().collect()
}

/// In every partition's domain, since a name that is in no hosted zone costs no call.
fn own_names(
    resource: &ResourceRef,
    zones: &BTreeSet<String>,
    reads: &AccountReads,
) -> Vec<String> {
    let (service, region) = (
        resource.service,
        reads.location.region.as_deref().unwrap_or_default(),
    );
    let label = if service == Service::Efs {
        "efs"
    } else {
        service.row().api
    };
    let first_labels = if matches!(service, Service::Efs | Service::S3files) {
        sorted(zones)
    } else {
        let servers = reads.known.servers(resource).into_iter().flatten();
        sorted(servers.map(|server| &server.id))
    };
    let mut names = Vec::new();
    for domain in service.domains() {
        let name = format!("{}.{label}.{region}.{domain}", resource.id);
        names.extend(first_labels.iter().map(|first| format!("{first}.{name}")));
        names.push(name);
    }
    names
}

pub fn add(account: &mut Account, reads: &AccountReads) {
    for fact in reads.known.facts() {
        match fact {
            Fact::VpcEndpoints(network, endpoints) => {
                for found in endpoints {
                    let written = VpcEndpoint {
                        vpc: network.id.to_string(),
                        service: found.service.clone(),
                        groups: sorted(&found.groups),
                        private_dns: found.has_private_dns,
                        state: (!found.is_available).then(|| "pending".to_owned()),
                    };
                    account.vpc_endpoints.insert(found.id.clone(), written);
                }
            }
            Fact::HostedZones(network, zones) => {
                for found in zones {
                    let zone = entry(account, found);
                    zone.vpcs = sorted(zone.vpcs.iter().map(String::as_str).chain([&*network.id]));
                }
            }
            Fact::Records(asked, values) => {
                let records = &mut entry(account, &asked.key.0).records;
                records.extend((!values.is_empty()).then(|| (asked.key.1.clone(), values.clone())));
            }
            _ => {}
        }
    }
}

fn entry<'a>(account: &'a mut Account, found: &private_dns::HostedZone) -> &'a mut HostedZone {
    let owner = found
        .owner
        .as_ref()
        .map(ToString::to_string)
        .filter(|owner| *owner != account.account);
    account
        .hosted_zones
        .entry(found.id.clone())
        .or_insert_with(|| HostedZone {
            name: found.name.clone(),
            owner,
            vpcs: Vec::new(),
            records: BTreeMap::new(),
        })
}
