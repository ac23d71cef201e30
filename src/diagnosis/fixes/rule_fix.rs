//! Chooses the group on which a missing rule should go, and whom the rule should name.
//!
//! A rule opens every interface that has its group. So it never goes on a VPC's default group or on
//! another cluster's; if an end has no other, a new group is proposed.

use std::collections::BTreeSet;

use super::{Fix, NewGroup, NewRule, RuleTarget};
use crate::core::catalog::ports::Ports;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::GroupId;
use crate::core::model::inventory::Evidence;
use crate::core::model::resources::Group;
use crate::core::model::rule::{Direction, Peer};
use crate::core::ownership::owner::{self, names_in};
use crate::core::ownership::selector::STORAGE_FOR;
use crate::diagnosis::checks::route::Link;
use crate::diagnosis::checks::security_group::FirewallSide;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::Verdict;
use crate::diagnosis::mount::Side;
use crate::diagnosis::network_path::PathEnd;

pub fn propose(
    context: &CheckContext,
    firewall_side: &FirewallSide,
    direction: Direction,
    ports: Ports,
    replies: bool,
) -> Evidence<Option<Fix>> {
    let (own, other, cluster) = (
        firewall_side.own.end,
        firewall_side.other,
        firewall_side.path.client.cluster.as_ref(),
    );
    let holder = match best_group(context, own, cluster) {
        Some(id) => RuleTarget::Group(id),
        None => RuleTarget::New(NewGroup {
            cluster: cluster.map_or("CLUSTER", Cluster::name).to_owned(),
            is_foreign: firewall_side.path.client.host.account.is_some(),
            is_for_storage: own.side == Side::Storage,
            network: own.host.network.clone(),
            compartment: context.storage.compartment.clone(),
        }),
    };

    let can_name = firewall_side.references.0 == Verdict::Yes
        && firewall_side.link != Link::Missing
        && (context.capabilities.has_remote_group_references
            || own.host.network == other.host.network);
    let peer = match best_group(context, other, cluster).filter(|_| can_name) {
        Some(id) => Peer::Group(id),
        None if ports == Ports::ALL => return Ok(None),
        None => match context.range_around(other)? {
            range if range.prefix_len() == 0 => return Ok(None),
            range => Peer::Range(range),
        },
    };
    let is_foreign = matches!(peer, Peer::Group(_)) && own.host.account != other.host.account;
    let rule = Fix::Rule(NewRule {
        peer_account: context
            .location_of(other.host)
            .account
            .clone()
            .filter(|_| is_foreign),
        holder,
        direction,
        ports,
        replies,
        peer,
    });
    Ok(Some(context.fix_in(context.location_of(own.host), rule)))
}

/// The group that is most this end's own, of those that may be opened.
fn best_group(context: &CheckContext, end: &PathEnd, cluster: Option<&Cluster>) -> Option<GroupId> {
    let names = cluster.map(Cluster::names).unwrap_or_default();
    let groups = end.host.groups.iter().filter_map(|id| context.group(id));
    // A cluster of the same name in another account is another cluster.
    let is_at_home = cluster.is_none_or(|cluster| cluster.account() == end.host.account.as_ref());
    let members = if is_at_home { &names[..] } else { &[] };
    let usable = groups.filter(|group| {
        group.name != "default" && !is_another_clusters(context, end, group, &names, members)
    });
    let rank = |group: &&Group| {
        let is_clusters_own = !clusters_of(context, group).is_empty();
        match end.side {
            Side::Storage => {
                let is_designated = context.question.chosen_groups.contains(&group.id)
                    || group.tags.contains_key(STORAGE_FOR);
                (!is_designated, is_clusters_own)
            }
            Side::Nodes => (!is_clusters_own, false),
        }
    };
    usable.min_by_key(rank).map(|group| group.id.clone())
}

/// The clusters that a group's tags say it is part of.
fn clusters_of(context: &CheckContext, group: &Group) -> Vec<String> {
    let claims = owner::claims(&group.tags, context.storage.kind.cloud(), &[]);
    claims.into_iter().map(|claim| claim.name).collect()
}

/// Whether its tags, or failing those the nodes that carry it, tie it only to other clusters.
///
/// `members` is what the tags of the cluster's own nodes and groups call it in this end's account.
fn is_another_clusters(
    context: &CheckContext,
    end: &PathEnd,
    group: &Group,
    ours: &[&str],
    members: &[&str],
) -> bool {
    let designated = group.tags.get(STORAGE_FOR).into_iter();
    let designated = Vec::from_iter(designated.flat_map(|value| names_in(value)));
    let mut clusters = clusters_of(context, group);
    if clusters.is_empty() && designated.is_empty() {
        let nodes = context.inventory.nodes(context.location_of(end.host));
        let carriers = nodes
            .into_iter()
            .flatten()
            .filter(|node| node.groups.contains(&group.id));
        clusters = Vec::from_iter(
            BTreeSet::from_iter(carriers.flat_map(|node| &node.clusters))
                .into_iter()
                .cloned(),
        );
    }
    let is_ours = designated.iter().any(|name| ours.contains(name))
        || clusters.iter().any(|name| members.contains(&name.as_str()));
    !(is_ours || clusters.is_empty() && designated.is_empty())
}
