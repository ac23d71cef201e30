//! Why a claim gets no volume: its class, the storage that the class names, and the driver's controller.
//!
//! The controller's role is under the check `policy`, and all else under `path`.

mod calls;
mod class;
mod failure;
mod reach;
mod storage;

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::Diagnosis;
use super::causes::claim::AccessPoints;
use super::causes::role::Lack;
use super::causes::{Cause, Caveat, ClaimCause, RoleCause, VolumeCause};
use super::clients::placement;
use super::clients::workload::{KubernetesNode, Origin};
use super::finding::{Check, Finding, Verdict, or_unknown};
use super::fixes::Fix;
use super::identity::{Credentials, Holder, Iam, Mechanism, Part};
use crate::core::catalog::drivers::Version;
use crate::core::catalog::ports::Protocol;
use crate::core::model::ids::{Groups, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory, all, attempt};
use crate::core::model::location::{Accounts, Location};
use crate::core::model::resources::Storage;
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::model::topology::Node;
use crate::core::ownership::owner::EKS_OWN_TAG;

pub use self::class::Class;
pub use self::failure::{Failure, known_phrases};

const CHECK: Check = Check::Path;

/// What Kubernetes knows of a claim that is not bound.
#[derive(Clone, Debug)]
pub struct Provisioning {
    /// What is said if no check finds a cause.
    pub state: Finding,
    pub failure: Option<Failure>,
    /// If it was read, and is of a driver that mountlink knows.
    pub class: Option<Class>,
    pub controller: Option<Controller>,
    /// The access points that the cluster's volumes have, where that matters.
    pub used_shares: Option<BTreeSet<String>>,
}

/// A pod of a driver's controller that runs.
#[derive(Clone, Debug)]
pub struct Controller {
    pub node: KubernetesNode,
    pub address: Option<IpAddr>,
    pub credentials: Credentials,
    pub version: Option<Version>,
    /// Each as `--FLAG=TAGS`.
    pub tag_arguments: Vec<String>,
}

/// What the cloud has for the storage that a claim leads to.
pub enum Named {
    Nothing,
    Found(ResourceRef),
    NotFound,
    /// The file systems that have the name of the claim's volume.
    Several(Vec<String>),
}

/// What each check of a claim starts from.
struct Site<'a> {
    inventory: &'a Inventory,
    /// The controller's account, if that is known.
    location: &'a Location,
    accounts: &'a Accounts,
    claim: &'a Provisioning,
    class: &'a Class,
    /// That of the controller, if it is in this account and region.
    node: Option<&'a Node>,
}

impl Site<'_> {
    /// Whether a rule lets in TCP to a port, from one of some groups or from one of some ranges.
    fn admits(
        &self,
        rules: &[&Rule],
        port: u16,
        groups: &Groups,
        ranges: &[IpNet],
    ) -> Evidence<bool> {
        let holds = |wider: &IpNet| ranges.iter().any(|range| wider.contains(range));
        for rule in rules
            .iter()
            .filter(|rule| rule.opens(Direction::Ingress, Protocol::Tcp, port))
        {
            let is_named = match &rule.peer {
                Peer::Group(id) => groups.contains(id),
                Peer::Range(range) => holds(range),
                Peer::PrefixList(id) => self
                    .inventory
                    .prefix_list(&self.location.locate(id))?
                    .iter()
                    .any(holds),
            };
            if is_named {
                return Ok(true);
            }
        }
        Ok(false)
    }
}

/// The checks that need the cloud.
pub fn check(
    inventory: &Inventory,
    own: &Location,
    accounts: &Accounts,
    claim: &Provisioning,
    named: &Named,
) -> Evidence<Vec<Finding>> {
    let Some(class) = &claim.class else {
        return Ok(Vec::new());
    };
    let controller = claim.controller.as_ref().filter(|_| class.calls_aws());
    let placed = controller.map(|controller| {
        attempt(placement::place_of(
            inventory,
            own,
            accounts,
            &controller.node,
        ))
    });
    let (place, unread) = match placed.transpose()? {
        Some(Err(error)) => (None, Some(CHECK.unread(error))),
        placed => (placed.and_then(|placed| placed.ok()?), None),
    };
    let (location, node) = (
        place.map_or(own, |(location, _)| location),
        place.map(|(_, node)| node),
    );
    let site = Site {
        inventory,
        location,
        accounts,
        claim,
        class,
        node,
    };
    let mut checks = vec![
        or_unknown(CHECK, storage::check(&site, named)),
        or_unknown(CHECK, storage::of_network(&site)),
    ];
    if let Some(controller) = controller {
        checks.push(or_unknown(Check::Policy, of_role(&site, controller, named)));
        checks.extend(node.map(|node| or_unknown(CHECK, reach::check(&site, controller, node))));
    }
    let mut findings = Vec::from_iter(all(checks)?.into_iter().flatten().chain(unread));
    let fixes = findings.iter_mut().flat_map(|finding| &mut finding.fixes);
    for fix in fixes.filter(|fix| accounts.are_several() && !matches!(fix, Fix::InAccount(..))) {
        *fix = Fix::InAccount(location.clone(), Box::new(fix.clone()));
    }
    Ok(findings)
}

fn of_role(site: &Site, controller: &Controller, named: &Named) -> Evidence<Vec<Finding>> {
    let Site {
        inventory,
        location,
        accounts,
        claim,
        class,
        node,
    } = *site;
    let holder = Holder {
        cluster: node
            .map(|node| cluster_of(site, node))
            .transpose()?
            .flatten(),
        profile: node.map(|node| node.profile.clone()),
        ..controller.as_holder()
    };
    let storage: Option<&Storage> = match named {
        Named::Found(resource) if !class.makes_file_systems() => {
            attempt(inventory.storage(resource))?.ok()
        }
        _ => None,
    };
    let iam = Iam {
        inventory,
        location,
        accounts,
    };
    let finding = match attempt(iam.role_of(&holder))? {
        Err(_)
            if claim.failure == Some(Failure::NoCredentials)
                && holder.credentials.mechanism == Mechanism::Node =>
        {
            holder.without_role(Lack::Reported)
        }
        Err(error) => holder.unread(error),
        Ok(Err(finding)) => *finding,
        // It makes the calls under another role, or on storage that is not known.
        Ok(Ok(_)) if class.uses_secret() || storage.is_none() && !class.makes_file_systems() => {
            return Ok(Vec::new());
        }
        Ok(Ok(role)) => {
            let tags = storage
                .map(|storage| attempt(inventory.tags(&storage.reference())))
                .transpose()?;
            let target = calls::Target::of(&role.arn, location, storage, tags.and_then(Result::ok));
            attempt(role.check(&calls::of(class, &controller.tag_arguments, &target)))?
                .unwrap_or_else(|error| holder.unread(error))
        }
    };
    let finding = iam.or_outdated(&holder, finding)?;
    let is_about_permissions = matches!(
        finding.cause(),
        Some(Cause::Role(
            RoleCause::LacksPermission { .. } | RoleCause::RefusesTags { .. }
        ))
    );
    Ok(vec![match claim.failure {
        Some(failure) if finding.cause().is_some_and(|cause| failure.fits(cause)) => finding,
        _ if controller.credentials.may_have_keys => finding.doubted_for(Caveat::MayUseKeys),
        Some(_) if is_about_permissions => finding.doubted_for(Caveat::FailsOtherwise),
        _ => finding,
    }])
}

/// A node's tags name it, or else a tag of the group that EKS made for it.
fn cluster_of(site: &Site, node: &Node) -> Evidence<Option<String>> {
    if let Some(name) = node.clusters.first() {
        return Ok(Some(name.clone()));
    }
    let groups = site
        .inventory
        .groups(&site.location.network(&node.network))?
        .iter();
    Ok(groups
        .filter(|group| node.groups.contains(&group.id))
        .find_map(|group| group.tags.get(EKS_OWN_TAG).cloned()))
}

impl Controller {
    fn as_holder(&self) -> Holder {
        Holder {
            part: Part::Controller,
            account: None,
            credentials: self.credentials.clone(),
            cluster: None,
            profile: None,
            is_on_fargate: self.node.origin == Origin::Fargate,
        }
    }
}

impl Provisioning {
    /// A controller may go by another name, so it is known to be missing only if nothing takes up the claim.
    pub fn without_controller(&self, cause: ClaimCause) -> Finding {
        let is_ignored = matches!(
            self.state.cause(),
            Some(Cause::Claim(ClaimCause::ProvisionerSilent { .. }))
        );
        match cause {
            ClaimCause::ControllerMissing { .. } if !is_ignored => CHECK.unknown(cause),
            _ => CHECK.no(cause),
        }
    }

    /// The cause that the claim's error names by itself.
    fn evident_cause(&self, is_role_allowed: bool) -> Option<Finding> {
        let known = self.controller.as_ref().map(Controller::as_holder);
        let holder = known
            .as_ref()
            .map_or("the driver's controller".to_owned(), ToString::to_string);
        let class = self.class.as_ref();
        Some(match self.failure? {
            Failure::Untrusted => known?.untrusted()?,
            Failure::NoOidcProvider => Check::Policy.no(RoleCause::NoOidcProvider { holder }),
            Failure::NoAgent => Check::Policy.no(RoleCause::NoAgent { holder }),
            Failure::NoCredentials => match known {
                Some(known) => known
                    .outdated(None)
                    .unwrap_or_else(|| known.without_role(Lack::Reported)),
                None => Check::Policy.no(RoleCause::NoRole {
                    holder,
                    lack: Lack::Reported,
                }),
            },
            Failure::Denied => Check::Policy.no(RoleCause::Denied {
                holder,
                needs: calls::actions(class?),
                is_role_allowed,
            }),
            Failure::NoStorage => CHECK.no(ClaimCause::NotFound {
                class: class?.name.clone(),
                id: class?.file_system()?.to_owned(),
            }),
            Failure::Quota => CHECK.no(ClaimCause::Quota {
                points: AccessPoints::default(),
            }),
            Failure::NoFreeGid => CHECK.no(ClaimCause::NoFreeGid {
                class: class?.name.clone(),
                points: AccessPoints::default(),
            }),
            Failure::CreationFailed => CHECK.no(ClaimCause::CreationFailed {
                id: None,
                details: None,
            }),
            Failure::BucketDenied => CHECK.no(ClaimCause::BucketDenied {
                class: class?.name.clone(),
                holder,
            }),
            Failure::NoLinkedRole => CHECK.no(ClaimCause::NoLinkedRole),
            Failure::Classless => CHECK.no(ClaimCause::NoClass),
            Failure::NoClass
            | Failure::NotReady
            | Failure::TimedOut
            | Failure::Rejected
            | Failure::Other => return None,
        })
    }
}

impl Diagnosis {
    /// A claim with no volume never passes. Its error settles the doubt that it fits, or else names a cause itself.
    pub(super) fn conclude(&mut self, claim: &Provisioning) {
        if self.verdict() == Verdict::No {
            return;
        }
        let fits = |finding: &Finding| {
            claim
                .failure
                .zip(finding.cause())
                .is_some_and(|(failure, cause)| failure.fits(cause))
        };
        for entry in self.entries.iter_mut().filter(|entry| fits(&entry.finding)) {
            entry.finding = entry.finding.clone().confirmed(Caveat::ConfirmedByClaim);
        }
        if self.verdict() == Verdict::No {
            return;
        }
        let passes = |check| {
            self.entries
                .iter()
                .any(|entry| (entry.finding.check, entry.finding.verdict) == (check, Verdict::Yes))
        };
        let is_unexplained = matches!(
            claim.state.cause(),
            Some(Cause::Volume(VolumeCause::ClaimUnbound { .. }))
        );
        let state = match claim.state.clone() {
            state if is_unexplained && passes(Check::Policy) && self.cause().is_none() => {
                state.with_caveat(Caveat::NoFaultFound)
            }
            state => state,
        };
        // An error outlasts its cause, and what was read just now is newer.
        let is_outdated = match claim.failure {
            Some(Failure::Untrusted | Failure::NoCredentials) => passes(Check::Policy),
            Some(Failure::NoStorage | Failure::NoFreeGid) => passes(CHECK),
            _ => false,
        };
        let evident = claim
            .evident_cause(passes(Check::Policy))
            .filter(|_| !is_outdated);
        self.note(vec![evident.unwrap_or(state)], &[]);
    }
}
