//! Reads the endpoints of file systems and nodes: exactly for one, and in bulk for a page of them.

use std::collections::{BTreeMap, BTreeSet, VecDeque};
use std::time::Duration;

use futures_util::{StreamExt, stream};

use super::fsx;
use super::{Calls, EndpointInterface, nfs_state};
use crate::aws::ec2::{self, Interface};
use crate::aws::{Aws, CALLS_AT_ONCE};
use crate::core::catalog::services::{Category, EndpointKind, Service};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{EndpointId, NetworkId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::{Endpoint, EndpointRef, Endpoints, State, Storage};
use crate::engine::Provider;

/// Up to this many file systems of a page are asked for their mount targets. That takes about a
/// second, and rests on nothing that AWS does not document.
const FEW: usize = 10;
/// How long a page waits for a call about one of its resources, before it leaves that to the resource.
const PAGE_PATIENCE: Duration = Duration::from_secs(5);

/// Storage whose interfaces are still to be read.
type Located<'a> = (&'a Storage, Vec<EndpointInterface>);

/// The key under which the file system of a mount target or an access point is remembered.
pub fn parent_key(service: Service, id: &str) -> String {
    format!("parent {service:?} {id}")
}

pub async fn of_one(aws: &Aws, storage: &Storage) -> Result<Inventory, CloudError> {
    read_interfaces(aws, &[(storage, locate(aws, storage).await?)]).await
}

pub async fn read_again(aws: &Aws, at: &EndpointRef) -> Result<Option<Endpoint>, CloudError> {
    let networks = at.network.iter().cloned().collect();
    let found =
        ec2::interfaces_with(aws, "network-interface-id", &[&at.holder], &networks, None).await?;
    Ok(found
        .first()
        .map(|interface| interface.as_endpoint(&at.resource, &at.id)))
}

/// The endpoints of a page of one service's resources.
pub async fn of_many(aws: &Aws, page: Vec<&Storage>) -> Inventory {
    let may_infer = page.len() > FEW;
    survey(aws, page, may_infer).await
}

/// The same, with the state of each mount target. That takes a call for each file system.
pub async fn of_many_exactly(aws: &Aws, page: Vec<&Storage>) -> Inventory {
    survey(aws, page, false).await
}

async fn survey(aws: &Aws, page: Vec<&Storage>, may_infer: bool) -> Inventory {
    let mut survey = Survey {
        aws,
        unread: page.into(),
        located: Vec::new(),
        found: Inventory::default(),
    };
    if may_infer {
        survey.infer_from_descriptions().await;
    }
    let locating = stream::iter(std::mem::take(&mut survey.unread))
        .map(|storage| async move { (storage, locate(&with_page_timeout(aws), storage).await) });
    for (storage, sites) in locating.buffered(CALLS_AT_ONCE).collect::<Vec<_>>().await {
        survey.note_sites(storage, sites);
    }
    match read_interfaces(aws, &survey.located).await {
        Ok(exact) => survey.found.absorb(&exact),
        Err(error) => {
            for (storage, _) in &survey.located {
                survey
                    .found
                    .add_failure(Need::Endpoints(storage.reference()), error.clone());
            }
        }
    }
    survey.found
}

/// For a call that a whole page waits for, although it is about one resource.
pub fn with_page_timeout(aws: &Aws) -> Aws {
    aws.with(aws.run.within(PAGE_PATIENCE))
}

/// Keeps the failure of such a call only if more time would not have helped.
pub fn note_lasting_failure(inventory: &mut Inventory, need: Need, error: CloudError) {
    if !error.fault.is_transient() && error.fault != Fault::OutOfTime {
        inventory.add_failure(need, error);
    }
}

struct Survey<'a> {
    aws: &'a Aws,
    unread: VecDeque<&'a Storage>,
    located: Vec<Located<'a>>,
    found: Inventory,
}

impl<'a> Survey<'a> {
    fn note_sites(
        &mut self,
        storage: &'a Storage,
        sites: Result<Vec<EndpointInterface>, CloudError>,
    ) {
        match sites {
            Ok(sites) => self.located.push((storage, sites)),
            Err(error) => {
                note_lasting_failure(&mut self.found, Need::Endpoints(storage.reference()), error)
            }
        }
    }

    /// Finds the page's interfaces by the file systems that their descriptions name.
    ///
    /// EC2 has to be told the VPCs, and a file system does not say its own. So the known ones are
    /// searched, and a file system that is still unexplained is asked for its mount targets, which
    /// may show a further VPC to search.
    async fn infer_from_descriptions(&mut self) {
        let service = self
            .unread
            .front()
            .and_then(|storage| Calls::of(storage.kind.service()).ok());
        let Some((interface_type, start)) = service.and_then(Calls::interface_marks) else {
            return;
        };
        self.explain_by(&[]);
        let mut searched = BTreeSet::new();
        loop {
            let networks = &self.aws.known_networks() - &searched;
            if !networks.is_empty() {
                let patterns: Vec<String> = self
                    .unread
                    .iter()
                    .map(|storage| format!("{start} {} (*", storage.id))
                    .collect();
                let of_type = Some(ec2::filter("interface-type", [interface_type]));
                let Ok(interfaces) =
                    ec2::interfaces_with(self.aws, "description", &patterns, &networks, of_type)
                        .await
                else {
                    return;
                };
                self.explain_by(&interfaces);
                searched.extend(networks);
            }
            let Some(storage) = self.unread.pop_front() else {
                return;
            };
            let sites = locate(&with_page_timeout(self.aws), storage).await;
            self.note_sites(storage, sites);
        }
    }

    /// Settles each file system that has as many of these interfaces as it has mount targets.
    fn explain_by(&mut self, interfaces: &[Interface]) {
        let mut by_file_system: BTreeMap<&str, BTreeMap<EndpointId, &Interface>> = BTreeMap::new();
        for interface in interfaces {
            if let (Some(id), Some(mount_target)) = (
                interface.described_id("fs-"),
                interface.described_id("fsmt-"),
            ) {
                by_file_system
                    .entry(id)
                    .or_default()
                    .insert(mount_target.into(), interface);
            }
        }
        self.unread.retain(|storage| {
            let (resource, own) = (
                storage.reference(),
                by_file_system.remove(&*storage.id).unwrap_or_default(),
            );
            let adds_up = storage.mount_target_count == Some(own.len());
            if adds_up {
                let found = own
                    .iter()
                    .map(|(id, interface)| interface.as_endpoint(&resource, id))
                    .collect();
                self.found.add(Fact::Endpoints(
                    resource,
                    Endpoints {
                        found,
                        unseen: Vec::new(),
                        inferred: true,
                    },
                ));
            }
            !adds_up
        });
    }
}

async fn locate(aws: &Aws, storage: &Storage) -> Result<Vec<EndpointInterface>, CloudError> {
    let service = storage.kind.service();
    let site = |id: EndpointId, interface| EndpointInterface {
        id,
        interface,
        network: storage.network.clone(),
        status: String::new(),
    };
    if service.row().category == Category::Node && storage.interfaces.is_empty() {
        return Ok(vec![site("its primary interface".into(), None)]);
    }
    if service.row().endpoint_kind == EndpointKind::Interfaces {
        return Ok(storage
            .interfaces
            .iter()
            .map(|id| site(id.clone(), Some(id.clone())))
            .collect());
    }
    let mut sites = Calls::of(service)?.mount_targets(aws, &storage.id).await?;
    for site in &sites {
        aws.remember(
            &parent_key(service, &site.id),
            Duration::MAX,
            vec![storage.id.to_string()],
        );
        site.network
            .iter()
            .for_each(|network| aws.learn_network(network));
    }
    sites.retain(|site| !matches!(nfs_state(&site.status), State::Gone(_)));
    Ok(sites)
}

/// Reads the interfaces of several resources with as few calls as EC2 allows.
async fn read_interfaces(aws: &Aws, all: &[Located<'_>]) -> Result<Inventory, CloudError> {
    let sites = || all.iter().flat_map(|(_, sites)| sites);
    let mut networks: BTreeSet<NetworkId> =
        sites().filter_map(|site| site.network.clone()).collect();
    networks.extend(
        all.iter()
            .filter_map(|(storage, _)| storage.network.clone()),
    );
    if sites().any(|site| site.interface.is_some() && site.network.is_none()) {
        networks.clear();
    }

    // FSx lists at most 50 of a file system's interfaces, and its tag finds the rest.
    let is_fsx = |storage: &&Storage| {
        storage.kind.category() == Category::Storage
            && storage.kind.service().row().endpoint_kind == EndpointKind::Interfaces
    };
    let fsx_ids: Vec<&str> = all
        .iter()
        .map(|(storage, _)| *storage)
        .filter(is_fsx)
        .map(|storage| &*storage.id)
        .collect();
    let tagged = ec2::interfaces_with(
        aws,
        &format!("tag:{}", fsx::INTERFACE_TAG),
        &fsx_ids,
        &networks,
        None,
    )
    .await?;
    let mut interfaces: BTreeMap<&EndpointId, &Interface> = tagged
        .iter()
        .map(|interface| (&interface.id, interface))
        .collect();

    let listed = sites().filter_map(|site| site.interface.as_ref());
    let untagged: Vec<&EndpointId> = listed.filter(|id| !interfaces.contains_key(id)).collect();
    let rest =
        ec2::interfaces_with(aws, "network-interface-id", &untagged, &networks, None).await?;
    interfaces.extend(rest.iter().map(|interface| (&interface.id, interface)));

    let fact = |(storage, sites): &Located| {
        let is_its_own = |found: &&Interface| {
            found
                .tags
                .get(fsx::INTERFACE_TAG)
                .is_some_and(|id| *id == *storage.id)
                && storage.subnets.contains(&found.subnet)
        };
        let resource = storage.reference();
        let endpoints = assemble(
            &resource,
            sites,
            &interfaces,
            tagged.iter().filter(is_its_own),
        );
        Fact::Endpoints(resource, endpoints)
    };
    Ok(all.iter().map(fact).collect())
}

fn assemble<'a>(
    resource: &ResourceRef,
    sites: &[EndpointInterface],
    interfaces: &BTreeMap<&EndpointId, &Interface>,
    tagged: impl Iterator<Item = &'a Interface>,
) -> Endpoints {
    let mut found: BTreeMap<&EndpointId, Endpoint> = tagged
        .map(|interface| {
            (
                &interface.id,
                interface.as_endpoint(resource, &interface.id),
            )
        })
        .collect();
    let mut unseen = Vec::new();
    for site in sites {
        match site.interface.as_ref().and_then(|id| interfaces.get(id)) {
            Some(interface) => {
                found.insert(
                    &site.id,
                    Endpoint {
                        state: nfs_state(&site.status),
                        status: site.status.clone(),
                        ..interface.as_endpoint(resource, &site.id)
                    },
                );
            }
            // A mount target that failed may never have had an interface.
            None if matches!(nfs_state(&site.status), State::Failed(_)) => {}
            None => unseen.push(site.id.clone()),
        }
    }
    Endpoints {
        found: found.into_values().collect(),
        unseen,
        inferred: false,
    }
}
