//! What a StorageClass names in the cloud: a file system with room for another access point, or a subnet and groups.

use std::collections::BTreeSet;

use super::{CHECK, Failure, Named, Site};
use crate::core::catalog::mounting::Software;
use crate::core::catalog::ports::Ports;
use crate::core::join;
use crate::core::model::ids::{GroupId, Groups, SubnetId};
use crate::core::model::inventory::Evidence;
use crate::core::model::resources::{State, Subnet};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::model::serving::Share;
use crate::diagnosis::causes::ClaimCause;
use crate::diagnosis::causes::claim::AccessPoints;
use crate::diagnosis::checks::mount_target::readiness;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::{Fix, NewRule, RuleTarget};

/// An account may have had it raised.
const USUAL_QUOTA: usize = 10_000;
const LNET_PORT: u16 = 988;

pub(super) fn check(site: &Site, named: &Named) -> Evidence<Vec<Finding>> {
    let resource = match named {
        Named::Found(resource) => resource,
        Named::NotFound => {
            return Ok(Vec::from_iter(
                site.class.file_system().map(|id| not_found(site, id)),
            ));
        }
        Named::Several(ids) => {
            return Ok(vec![
                CHECK.no(ClaimCause::SeveralFileSystems { ids: ids.clone() }),
            ]);
        }
        Named::Nothing => return Ok(Vec::new()),
    };
    let storage = site.inventory.storage(resource)?;
    if site.class.makes_file_systems() && matches!(storage.state, State::Failed(_)) {
        let details = storage
            .serving
            .failure
            .as_ref()
            .map(|text| text.trim_end_matches('.').to_owned());
        return Ok(vec![CHECK.no(ClaimCause::CreationFailed {
            id: Some(storage.id.clone()),
            details,
        })]);
    }
    if site.node.is_some() && storage.location != *site.location && !site.class.uses_secret() {
        return Ok(vec![CHECK.no(ClaimCause::OtherAccount {
            class: site.class.name.clone(),
            id: storage.id.clone(),
            account: storage.location.to_string(),
        })]);
    }
    let mut findings = Vec::from_iter(readiness(CHECK, &storage.id, &storage.serving.status));
    if site.class.makes_access_points() {
        findings.extend(of_access_points(site, site.inventory.shares(resource)?));
    }
    findings.extend(
        findings
            .is_empty()
            .then(|| CHECK.yes(format!("{} is ready", storage.id))),
    );
    Ok(findings)
}

/// It is certain only if these credentials see what the controller does.
fn not_found(site: &Site, id: &str) -> Finding {
    let is_certain = site.node.is_some() && !site.class.uses_secret();
    let cause = ClaimCause::NotFound {
        class: site.class.name.clone(),
        id: id.to_owned(),
    };
    CHECK.says(
        if is_certain {
            Verdict::No
        } else {
            Verdict::Unknown
        },
        cause,
    )
}

fn of_access_points(site: &Site, shares: &[Share]) -> Option<Finding> {
    let (claim, ids) = (site.claim, shares.iter().map(|share| share.id.to_string()));
    let points = AccessPoints {
        count: Some(shares.len()),
        unused: ids
            .filter(|id| {
                claim
                    .used_shares
                    .as_ref()
                    .is_some_and(|used| !used.contains(id))
            })
            .collect(),
    };
    if shares.len() >= USUAL_QUOTA || claim.failure == Some(Failure::Quota) {
        return Some(CHECK.unknown(ClaimCause::Quota { points }));
    }
    let taken = BTreeSet::from_iter(
        shares
            .iter()
            .filter_map(|share| share.user)
            .map(|(_, gid)| gid),
    );
    let mut range = site.class.gids(
        claim
            .controller
            .as_ref()
            .and_then(|controller| controller.version),
    )?;
    let is_full = !range.is_empty() && range.all(|gid| taken.contains(&gid));
    let cause = ClaimCause::NoFreeGid {
        class: site.class.name.clone(),
        points,
    };
    is_full.then(|| CHECK.no(cause))
}

/// The subnets and groups of a class that makes a file system or a mount target.
pub(super) fn of_network(site: &Site) -> Evidence<Vec<Finding>> {
    let (class, mut findings) = (site.class, Vec::new());
    let groups = Groups::from_iter(
        class
            .ids(&["securityGroupIds", "SecurityGroupIds", "nsgIds", "nsgOcids"])
            .into_iter()
            .map(GroupId::from),
    );
    for id in class.ids(&["subnetId", "SubnetIds", "mountTargetSubnetOcid"]) {
        let Some(subnet) = site.inventory.subnet(site.location, &SubnetId::from(id))? else {
            findings.push(not_found(site, id));
            continue;
        };
        let network = site.location.network(&subnet.network);
        let effective = site
            .inventory
            .effective_rules(&network, &groups, Some(&subnet.id))?;
        if !effective.unseen.is_empty() {
            // In a shared VPC it may be a group that its owner shares.
            findings.extend(effective.unseen.into_iter().map(|group| {
                CHECK.unknown(ClaimCause::GroupNotFound {
                    class: class.name.clone(),
                    group,
                    network: subnet.network.clone(),
                })
            }));
        } else if class.kind().row().mounting.software == Software::Lnet {
            findings.extend(of_lustre(site, subnet, &groups, &effective.all_read()?)?);
        }
    }
    Ok(findings)
}

fn of_lustre(
    site: &Site,
    subnet: &Subnet,
    groups: &Groups,
    rules: &[&Rule],
) -> Evidence<Option<Finding>> {
    if groups.is_empty() && site.class.calls_aws()
        || site.admits(rules, LNET_PORT, groups, &subnet.ranges)?
    {
        return Ok(None);
    }
    let named = if groups.is_empty() {
        "only its subnet's security lists".to_owned()
    } else {
        join(groups, ", ")
    };
    let fixes = groups.first().into_iter().flat_map(|group| {
        site.class.kind().row().ports.iter().map(|ports| {
            let (holder, peer) = (RuleTarget::Group(group.clone()), Peer::Group(group.clone()));
            Fix::Rule(NewRule {
                holder,
                direction: Direction::Ingress,
                ports: Ports::clone(ports),
                replies: false,
                peer,
                peer_account: None,
            })
        })
    });
    // FSx checks the groups before it begins. Oracle only asks for the rules.
    let verdict = if site.class.calls_aws() {
        Verdict::No
    } else {
        Verdict::Unknown
    };
    Ok(Some(
        CHECK
            .says(
                verdict,
                ClaimCause::LustreGroupsClosed {
                    class: site.class.name.clone(),
                    groups: named,
                },
            )
            .fixed_by(fixes),
    ))
}
