//! The nodes that a cluster may start: in the subnets of its node groups, and in those that are tagged for Karpenter.

use std::collections::BTreeSet;

use super::{Client, Clients, Presence, hosts_in, own_group};
use crate::core::catalog::clouds::NodeDiscovery;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{Groups, Tags};
use crate::core::model::inventory::{Evidence, all, both};
use crate::core::model::location::Extent;
use crate::core::model::resources::Subnet;
use crate::core::model::topology::Launcher;
use crate::core::ownership::owner::KARPENTER_TAG;
use crate::diagnosis::causes::DiscoveryCause;
use crate::diagnosis::context::CheckContext;

const BORROWED_GROUPS: &str = "nodes that are started where none of their kind runs now get the security groups of the cluster's other nodes";

/// Where something starts nodes.
struct Launch<'a> {
    launcher: Launcher,
    subnet: &'a Subnet,
    /// Whether they are known to get only the group that EKS made for the cluster.
    has_own_group: bool,
}

/// A node that runs stands for those that would be started beside it with the same groups.
pub fn add(clients: &mut Clients, context: &CheckContext, cluster: &Cluster) -> Evidence<()> {
    // A node pool is judged for every address of its subnets as it is.
    if context.capabilities.node_discovery == NodeDiscovery::NodePools {
        return Ok(());
    }
    let is_running = |client: &&Client| {
        client.presence == Presence::Running && client.cluster.as_ref() == Some(cluster)
    };
    let running = Vec::from_iter(clients.found.iter().filter(is_running));
    let (launches, doubts) = launches(context, cluster, &running)?;
    let (mut future, mut has_borrowed) = (Vec::new(), false);
    for launch in launches {
        let known = known_groups(context, cluster, &launch, &running)?;
        let nearby = running
            .iter()
            .find(|node| node.host.network == launch.subnet.network);
        let (is_known, borrowed) = (known.is_some(), nearby.map(|node| node.host.groups.clone()));
        let groups = match known.or(borrowed) {
            Some(groups) => groups,
            None => Groups::from_iter(
                own_group(context, cluster, &launch.subnet.network)?.map(|group| group.id.clone()),
            ),
        };
        let is_like_it =
            |node: &&Client| (&node.host.subnet, &node.host.groups) == (&launch.subnet.id, &groups);
        if groups.is_empty() || running.iter().any(is_like_it) {
            continue;
        }
        has_borrowed |= !is_known;
        let name = match &launch.launcher {
            Launcher::NodeGroup(name) => format!("{name} in {}", launch.subnet.id),
            Launcher::Karpenter => format!("Karpenter in {}", launch.subnet.id),
        };
        future.extend(
            hosts_in(cluster, launch.subnet, &groups)
                .into_iter()
                .map(|host| Client {
                    presence: Presence::Future,
                    ..Client::running(&name, Some(cluster.clone()), host)
                }),
        );
    }
    clients.found.extend(future);
    clients.doubts.extend(doubts);
    clients.assume(has_borrowed.then_some(BORROWED_GROUPS));
    Ok(())
}

fn is_for_karpenter(tags: &Tags, cluster: &Cluster) -> bool {
    tags.get(KARPENTER_TAG)
        .is_some_and(|name| name == cluster.name())
}

fn launches<'a>(
    context: &CheckContext<'a>,
    cluster: &Cluster,
    running: &[&Client],
) -> Evidence<(Vec<Launch<'a>>, Vec<DiscoveryCause>)> {
    let (inventory, key) = (context.inventory, cluster.located(context.location));
    let own = context.question.network.iter().map(|network| &network.id);
    let networks = BTreeSet::from_iter(running.iter().map(|node| &node.host.network).chain(own));
    let listing = networks
        .into_iter()
        .map(|id| inventory.subnets(&Extent::All(key.location.network(id))));
    let (node_groups, subnets) = both(inventory.node_groups(&key), all(listing))?;
    let subnets = Vec::from_iter(subnets.into_iter().flatten());

    let tagged = subnets
        .iter()
        .filter(|subnet| is_for_karpenter(&subnet.tags, cluster));
    let mut launches = Vec::from_iter(tagged.map(|subnet| Launch {
        launcher: Launcher::Karpenter,
        subnet,
        has_own_group: false,
    }));
    let wanted = Vec::from_iter(
        node_groups
            .iter()
            .flat_map(|group| group.subnets.iter().map(move |id| (group, id))),
    );
    let found =
        all(wanted.iter().map(
            |(_, id)| match subnets.iter().find(|subnet| subnet.id == **id) {
                Some(subnet) => Ok(Some(*subnet)),
                None => inventory.subnet(&key.location, id),
            },
        ))?;
    let mut doubts = Vec::new();
    for ((group, id), subnet) in wanted.into_iter().zip(found) {
        match subnet {
            Some(subnet) => launches.push(Launch {
                launcher: Launcher::NodeGroup(group.name.clone()),
                subnet,
                has_own_group: !group.has_launch_template,
            }),
            None => doubts.push(DiscoveryCause::SubnetUnseen {
                subnet: id.clone(),
                pool: group.name.clone(),
            }),
        }
    }
    Ok((launches, doubts))
}

/// Launch templates and Karpenter's node classes are not read. What they have started shows what they give.
fn known_groups(
    context: &CheckContext,
    cluster: &Cluster,
    launch: &Launch,
    running: &[&Client],
) -> Evidence<Option<Groups>> {
    if let Some(node) = running
        .iter()
        .find(|node| node.launcher.as_ref() == Some(&launch.launcher))
    {
        return Ok(Some(node.host.groups.clone()));
    }
    let network = &launch.subnet.network;
    let mut groups = Vec::new();
    if launch.launcher == Launcher::Karpenter {
        let listed = context
            .inventory
            .groups(&cluster.located(context.location).location.network(network))?;
        groups.extend(
            listed
                .iter()
                .filter(|group| is_for_karpenter(&group.tags, cluster)),
        );
    } else if launch.has_own_group {
        groups.extend(own_group(context, cluster, network)?);
    }
    Ok((!groups.is_empty()).then(|| groups.iter().map(|group| group.id.clone()).collect()))
}
