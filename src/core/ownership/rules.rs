//! Which clusters own a piece of storage, on any cloud. The rules are numbered as in `docs/reference/tags.md`.

use std::collections::BTreeSet;

use super::node::Membership;
use super::observation::Observation;
use super::owner::{self, Owners, driver_tag};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::{Category, EndpointKind};
use crate::core::config::{Config, Inference};
use crate::core::model::caller::{Caller, Identity};
use crate::core::model::cluster::Claim;
use crate::core::model::ids::{SubnetId, Tags};
use crate::core::model::inventory::{Evidence, MissingEvidence};
use crate::core::model::problem::Reason;
use crate::core::model::resources::{Child, Storage};
use crate::core::record::PREFIX;
use crate::core::request::Request;

/// What shows that a CSI driver made the storage, if anything does.
pub fn sign_of_driver(storage: &Storage, tags: &Tags) -> Option<String> {
    let prefix = storage.kind.row().driver_prefix;
    if prefix.is_some_and(|prefix| storage.name.starts_with(prefix)) {
        return Some(format!("it is called {}", storage.name));
    }
    driver_tag(tags).map(|key| format!("it has the tag {key}"))
}

/// Whether a sweep should look past the description and the tags.
pub fn may_be_owned(storage: &Storage, tags: &Tags, config: &Config) -> bool {
    let cloud = storage.kind.cloud();
    let inferences = [
        child_inference(cloud),
        Inference::SubnetTags,
        Inference::SoleCluster,
    ];
    // Terraform may have stripped a driver's tag from storage whose creator is recorded. Where the
    // record costs no call of its own, it is read in any case. A result tag shows that there is one,
    // which may hold a group for an owner whose tag is gone.
    storage.kind.service().row().endpoint_kind == EndpointKind::Interfaces
        || sign_of_driver(storage, tags).is_some()
        || tags.keys().any(|key| key.starts_with(PREFIX))
        || inferences.into_iter().any(|source| config.infers(source))
        || !owner::claims(tags, cloud, &config.owner_tags).is_empty()
}

fn child_inference(cloud: Cloud) -> Inference {
    match cloud {
        Cloud::Oci => Inference::Exports,
        Cloud::Aws | Cloud::Gcp => Inference::AccessPoints,
    }
}

pub fn owners<'a>(observation: &Observation<'a>, request: &Request) -> Evidence<Owners<'a>> {
    let (storage, config) = (observation.storage, request.config);
    let mut owners = match (storage.kind.cloud(), &observation.network) {
        (Cloud::Oci, Some(network)) => Owners::among(observation.inventory.clusters(network)?),
        (Cloud::Oci, None) | (Cloud::Aws | Cloud::Gcp, _) => Owners::default(),
    };
    if storage.kind.category() == Category::Node {
        owners.add(Membership::of(observation.tags).map(|member| member.cluster));
        return Ok(owners);
    }
    let rules = Rules {
        observation,
        request,
    };
    let children = rules.children(&mut owners)?;

    // Rule 1: tags on the storage.
    owners.add(rules.claims(observation.tags));
    // Rule 2: who created it.
    for caller in request.callers {
        rules.add_caller(caller, children, &mut owners)?;
    }
    let recorded = observation
        .endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.record.callers);
    owners.add_callers(recorded.map(|name| Claim::new(name, "recorded as its creator")));
    // Rule 3: the OKE module's names.
    rules.add_by_subnet_name(&mut owners)?;
    // Rule 4: inference.
    for child in children {
        owners.add(rules.claims_on(&child.tags, &child.tagged));
    }
    if owners.is_open() && config.infers(Inference::SubnetTags) {
        owners.infer("subnet_tags", rules.claims_of_subnets()?);
    }
    if owners.is_open() && config.infers(Inference::SoleCluster) {
        owners.infer("sole_cluster", rules.every_cluster()?);
    }
    Ok(owners)
}

struct Rules<'a, 'b> {
    observation: &'b Observation<'a>,
    request: &'b Request<'b>,
}

impl<'a> Rules<'a, '_> {
    fn claims(&self, tags: &Tags) -> Vec<Claim> {
        owner::claims(
            tags,
            self.observation.storage.kind.cloud(),
            &self.request.config.owner_tags,
        )
    }

    fn claims_on(&self, tags: &Tags, place: &str) -> Vec<Claim> {
        self.claims(tags)
            .into_iter()
            .map(|claim| claim.on(place))
            .collect()
    }

    /// The access points or exports, if the configuration lets them name an owner.
    fn children(&self, owners: &mut Owners) -> Evidence<&'a [Child]> {
        let cloud = self.observation.storage.kind.cloud();
        if !self.request.config.infers(child_inference(cloud)) {
            return Ok(&[]);
        }
        let children = self.observation.inventory.children(self.request.resource)?;
        for id in self.request.created.iter().filter(|id| is_child(id)) {
            if !children.iter().any(|child| child.id == *id) {
                owners
                    .problems
                    .push(Reason::NotReady.because(format!("{id} cannot be seen yet")));
            }
        }
        Ok(children)
    }

    /// A caller counts only for what a CSI driver made, since a CI runner in one cluster makes
    /// storage for others.
    fn add_caller(&self, caller: &Caller, children: &[Child], owners: &mut Owners) -> Evidence<()> {
        let created = match &caller.access_point {
            None => Some(self.observation.tags),
            Some(id) => children
                .iter()
                .find(|child| child.id == *id)
                .map(|child| &child.tags),
        };
        if created.and_then(driver_tag).is_none() {
            return Ok(());
        }
        let claims = match &caller.identity {
            Identity::Known(claim) => Ok(vec![claim.clone()]),
            identity => self.observation.inventory.creators(identity).cloned(),
        };
        match (claims, &caller.access_point) {
            (Ok(claims), None) => owners.add_callers(claims),
            (Ok(claims), Some(id)) => {
                owners.add_callers(claims.into_iter().map(|claim| claim.on(id)))
            }
            // The other owners do not wait for this one.
            (Err(MissingEvidence::Unread(_, error)), _) => owners.problems.push(error.into()),
            (Err(missing), _) => return Err(missing),
        }
        Ok(())
    }

    /// The CSI driver's mount target, in the subnet that the OKE module made for a cluster's storage.
    fn add_by_subnet_name(&self, owners: &mut Owners) -> Evidence<()> {
        let storage = self.observation.storage;
        if !storage.name.starts_with("csi-fss-") {
            return Ok(());
        }
        for id in &storage.subnets {
            let name = self
                .observation
                .subnet(id)?
                .map_or("", |subnet| &subnet.name);
            if let Some(state_id) = name.strip_prefix("fss-") {
                owners.add_by_state_id(Claim::new(
                    state_id,
                    format!("made by the CSI driver in subnet {name}"),
                ));
            }
        }
        Ok(())
    }

    fn claims_of_subnets(&self) -> Evidence<Vec<Claim>> {
        let Observation {
            storage, endpoints, ..
        } = self.observation;
        let of_endpoints = endpoints.iter().map(|endpoint| &endpoint.subnet);
        let ids: BTreeSet<&SubnetId> = of_endpoints.chain(&storage.subnets).collect();
        let mut claims = Vec::new();
        for id in ids {
            let Some(subnet) = self.observation.subnet(id)? else {
                continue;
            };
            let place = if subnet.name.is_empty() {
                id.to_string()
            } else {
                format!("subnet {}", subnet.name)
            };
            claims.extend(self.claims_on(&subnet.tags, &place));
        }
        Ok(claims)
    }

    fn every_cluster(&self) -> Evidence<Vec<Claim>> {
        let Some(network) = &self.observation.network else {
            return Ok(Vec::new());
        };
        let evidence = format!("the only cluster in {}", network.id);
        let clusters = self.observation.inventory.clusters(network)?.iter();
        Ok(clusters
            .map(|cluster| Claim::new(cluster.unique_name(), &evidence))
            .collect())
    }
}

/// Whether an id is of an access point or an export, and not of a mount target.
pub fn is_child(id: &str) -> bool {
    id.starts_with("fsap-") || id.starts_with("ocid1.export.")
}

#[cfg(test)]
mod tests;
