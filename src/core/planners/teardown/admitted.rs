//! Who may still mount through a group that is about to be released. Each function gives its doubt in words.

use std::collections::BTreeSet;

use ipnet::IpNet;

use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::{ClusterLabel, GroupId};
use crate::core::model::inventory::Evidence;
use crate::core::model::rule::{Direction, Peer};
use crate::core::model::topology::{Occupant, Place, covers, overlap};
use crate::core::ownership::observation::Observation;
use crate::core::ownership::owner::{self, ACCOUNT_TAG};

/// For a name that EKS merely does not know: anything that the group admits, and that runs or is out of sight.
pub fn any_host(observation: &Observation, group: &GroupId) -> Evidence<Option<String>> {
    if let Some(doubt) = other_account(observation, group) {
        return Ok(Some(doubt));
    }
    for source in sources(observation, group)? {
        if !is_in_sight(observation, source)? {
            return Ok(Some(format!(
                "the group admits {source}, where mountlink cannot see what runs"
            )));
        }
        if let Some(host) = hosts(observation, source)?.first() {
            return Ok(Some(format!(
                "the group admits {}, which is in use",
                host.id
            )));
        }
    }
    Ok(None)
}

/// For clusters that are proved gone: a host that the count of their nodes would have missed.
pub fn uncounted_node(
    observation: &Observation,
    group: &GroupId,
    gone: &BTreeSet<ClusterLabel>,
) -> Evidence<Option<String>> {
    match observation.storage.kind.cloud() {
        // A cluster of the same name may live in the other account.
        Cloud::Aws | Cloud::Gcp => Ok(other_account(observation, group)),
        // OKE does not list self-managed nodes, and they need no tag.
        Cloud::Oci => {
            let is_gone = |name: &String| gone.iter().any(|label| label.answers_to(name));
            let may_be_node =
                |host: &&Occupant| host.clusters.is_empty() || host.clusters.iter().any(is_gone);
            for source in sources(observation, group)? {
                if let Some(host) = hosts(observation, source)?.into_iter().find(may_be_node) {
                    return Ok(Some(format!(
                        "the group admits {}, which may be a self-managed node",
                        host.id
                    )));
                }
            }
            Ok(None)
        }
    }
}

fn other_account(observation: &Observation, id: &GroupId) -> Option<String> {
    let own = observation.storage.account();
    if let Some(account) = owner::accounts(observation.tags).find(|account| Some(*account) != own) {
        return Some(format!(
            "the tag {ACCOUNT_TAG} puts an owner in the account {account}, where mountlink cannot see what runs"
        ));
    }
    let Some(group) = observation.group(id) else {
        let doubt = || "its rules cannot be read from this account".to_owned();
        return observation.is_attached(id).then(doubt);
    };
    let mut foreign = group.peers_outside(own);
    let (peer, account) = foreign.next()?;
    Some(format!(
        "its rules name {peer} of the account {account}, where mountlink cannot see what runs"
    ))
}

fn sources<'a>(observation: &Observation<'a>, group: &GroupId) -> Evidence<BTreeSet<&'a Peer>> {
    // It has been deleted, and on OCI the record has only the end of its id.
    if observation.group(group).is_none() && !observation.is_attached(group) {
        return Ok(BTreeSet::new());
    }
    let rules = observation
        .rules_of(&[group.clone()].into(), None)?
        .into_iter();
    let ingress = rules.filter(|rule| rule.direction == Direction::Ingress);
    Ok(ingress.map(|rule| &rule.peer).collect())
}

/// A participant in a shared VPC does not see the other accounts' interfaces. A prefix list is mostly for other networks.
fn is_in_sight(observation: &Observation, source: &Peer) -> Evidence<bool> {
    Ok(match (source, &observation.network) {
        (Peer::Group(_), _) => true,
        (Peer::Range(range), Some(network)) => {
            let space = observation.inventory.address_space(network)?;
            space.account.as_deref() == observation.storage.account()
                && covers(&space.ranges, range)
        }
        (Peer::Range(_), None) | (Peer::PrefixList(_), _) => false,
    })
}

/// What runs at a rule's source, apart from storage.
fn hosts<'a>(observation: &Observation<'a>, source: &Peer) -> Evidence<Vec<&'a Occupant>> {
    let occupants = |place| {
        observation
            .inventory
            .occupants(&observation.storage.location.locate(&place))
    };
    Ok(match (source, &observation.network) {
        (Peer::Group(id), _) => occupants(Place::Group(id.clone()))?.iter().collect(),
        (Peer::Range(range), Some(network)) => {
            let is_in_range = |own: &IpNet| overlap(own, range);
            let all = occupants(Place::Network(network.clone()))?.iter();
            all.filter(|host| host.ranges.iter().any(is_in_range))
                .collect()
        }
        (Peer::Range(_), None) | (Peer::PrefixList(_), _) => Vec::new(),
    })
}
