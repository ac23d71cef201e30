//! Finds the place in the cloud's network from which each Kubernetes node mounts.
//!
//! That is the node's primary interface, unless the driver's plugin has an address of its own. Each
//! question is asked for all the nodes at once, so that the number of calls stays small.

use std::collections::BTreeSet;
use std::net::IpAddr;

use ipnet::IpNet;

use super::workload::{KubernetesNode, Origin};
use super::{Client, Clients, of_node};
use crate::core::catalog::clouds::NodeDiscovery;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::NodeId;
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::location::Extent;
use crate::core::model::topology::{InterfaceFilter, Node, PodInterface};
use crate::core::ownership::owner::EKS_OWN_TAG;
use crate::diagnosis::causes::{ClientCause, DiscoveryCause};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::network_path::Host;

const CHECK: Check = Check::Client;

type Place = Result<Client, Box<Finding>>;

pub fn add_machines(
    clients: &mut Clients,
    context: &CheckContext,
    machines: &[KubernetesNode],
) -> Evidence<()> {
    let by_address = interfaces_of_nodes(context, machines)?;
    let ids = machines
        .iter()
        .filter_map(|node| instance_of(node, by_address));
    let instances = instances(context, ids.collect())?;
    let of_plugins = interfaces_of_plugins(context, machines, instances)?;

    for machine in machines {
        let id = instance_of(machine, by_address);
        let instance = id
            .as_ref()
            .and_then(|id| instances.iter().find(|node| node.id == *id));
        let place = match (id, instance) {
            _ if machine.origin.is_serverless() && !context.mounting.serves_serverless => {
                Err(CHECK.no(ClientCause::ServerlessUnsupported).into())
            }
            (_, Some(node)) => {
                let mut client = clients.take_instance(node);
                let assumed = move_to_plugin(context, machine, &mut client.host, of_plugins)?;
                clients.assume(assumed);
                Ok(client)
            }
            (Some(_), None) => unplaced(DiscoveryCause::NodeElsewhere),
            (None, _) => match context.capabilities.node_discovery {
                NodeDiscovery::NodePools => in_pool(context, machine)?,
                NodeDiscovery::InstanceTags => at_address(machine, by_address),
            },
        };
        match place {
            Ok(client) => clients.found.push(Client {
                name: machine.name.clone(),
                may_be_elsewhere: machine.has_unseen_address(),
                cluster: cluster_of(context, &client)?,
                ..client
            }),
            Err(finding) => clients.unplaced.push((machine.name.clone(), *finding)),
        }
    }
    Ok(())
}

fn unplaced(cause: DiscoveryCause) -> Place {
    Err(CHECK.unknown(cause).into())
}

fn instances<'a>(context: &CheckContext<'a>, ids: BTreeSet<NodeId>) -> Evidence<&'a [Node]> {
    if ids.is_empty() {
        return Ok(&[]);
    }
    Ok(context
        .inventory
        .instances(&context.location.locate(&ids))?)
}

fn interfaces<'a>(
    context: &CheckContext<'a>,
    sought: InterfaceFilter,
) -> Evidence<&'a [PodInterface]> {
    if sought.addresses.is_empty() {
        return Ok(&[]);
    }
    Ok(context
        .inventory
        .pod_interfaces(&context.location.locate(&sought))?)
}

/// For the nodes that name no instance.
fn interfaces_of_nodes<'a>(
    context: &CheckContext<'a>,
    machines: &[KubernetesNode],
) -> Evidence<&'a [PodInterface]> {
    let unnamed = machines
        .iter()
        .filter(|node| !matches!(node.origin, Origin::Instance(_)));
    let sought = InterfaceFilter {
        addresses: unnamed.filter_map(|node| node.address).collect(),
        ..InterfaceFilter::default()
    };
    interfaces(context, sought)
}

fn interfaces_of_plugins<'a>(
    context: &CheckContext<'a>,
    machines: &[KubernetesNode],
    instances: &[Node],
) -> Evidence<&'a [PodInterface]> {
    let addresses = machines.iter().flat_map(KubernetesNode::plugin_addresses);
    let sought = InterfaceFilter {
        addresses: addresses.copied().collect(),
        instances: instances.iter().map(|node| node.id.clone()).collect(),
        networks: instances.iter().map(|node| node.network.clone()).collect(),
    };
    interfaces(context, sought)
}

/// The interfaces that have a node's address. Two VPCs may use the same one.
fn candidates<'a>(machine: &KubernetesNode, all: &'a [PodInterface]) -> Vec<&'a PodInterface> {
    let fits = |interface: &&PodInterface| {
        machine
            .address
            .is_some_and(|address| interface.has(address))
            && (machine.zone.is_none() || machine.zone == interface.place.zone)
    };
    all.iter().filter(fits).collect()
}

fn instance_of(machine: &KubernetesNode, by_address: &[PodInterface]) -> Option<NodeId> {
    match (&machine.origin, &candidates(machine, by_address)[..]) {
        (Origin::Instance(id), _) => Some(id.clone()),
        (Origin::Unsaid, [interface]) => interface.instance.clone(),
        _ => None,
    }
}

/// A pod on Fargate has an interface of its own.
fn at_address(machine: &KubernetesNode, by_address: &[PodInterface]) -> Place {
    match candidates(machine, by_address)[..] {
        [interface] => Ok(of_node(&interface.place, None)),
        [] => unplaced(DiscoveryCause::NoInterface),
        _ => unplaced(DiscoveryCause::SeveralInterfaces),
    }
}

/// Where pools give the nodes, one that names no instance is judged as its pool.
fn in_pool(context: &CheckContext, machine: &KubernetesNode) -> Evidence<Place> {
    let pool = match &machine.origin {
        Origin::Virtual(pool) => pool.clone(),
        Origin::Instance(_) | Origin::Fargate | Origin::Unsaid => None,
    };
    let pools = Clients::of_clusters(context, pool.clone())?;
    let address = machine.address.filter(|_| pool.is_none());
    let mut found = pools.found;
    found.retain(|client| {
        let mut ranges = client.host.addresses.iter();
        pool.is_some()
            || ranges.any(|range| address.is_some_and(|address| range.contains(&address)))
    });
    found.dedup_by(|one, other| one.host == other.host);
    Ok(match (found.pop(), pools.doubts.first()) {
        (Some(_), _) if !found.is_empty() => unplaced(DiscoveryCause::SeveralPools),
        (Some(mut client), _) => {
            client.host.addresses =
                address.map_or(client.host.addresses, |address| vec![address.into()]);
            Ok(client)
        }
        (None, doubt) => unplaced(DiscoveryCause::NoPool {
            doubt: doubt.cloned().map(Box::new),
        }),
    })
}

/// Gives a node's host the place of its plugin's pod, if the storage sees the mount come from there.
/// Returns what that takes for granted.
fn move_to_plugin(
    context: &CheckContext,
    machine: &KubernetesNode,
    host: &mut Host,
    of_plugins: &[PodInterface],
) -> Evidence<Option<&'static str>> {
    let own = machine.plugin_addresses();
    if own.is_empty() {
        return Ok(None);
    }
    let endpoints = &context
        .inventory
        .endpoints(&context.question.resource)?
        .found;
    let served = Vec::from_iter(endpoints.iter().flat_map(|endpoint| &endpoint.addresses));
    let is_near = endpoints
        .iter()
        .any(|endpoint| endpoint.at.network.as_ref() == Some(&host.network));
    let is_usable = |address: &IpAddr| {
        served
            .iter()
            .any(|ip_addr| ip_addr.is_ipv6() == address.is_ipv6())
            && (is_near || address.is_ipv6())
    };
    let addresses = Vec::from_iter(own.iter().copied().filter(is_usable));
    let Some(&address) = addresses.first() else {
        return Ok(Some(
            "the plugin's pod has an address of its own, which the node replaces with its own on the way to this storage, as the VPC CNI does unless external SNAT is on",
        ));
    };

    let holder = of_plugins
        .iter()
        .find(|interface| interface.place.network == host.network && interface.has(address));
    let assumed = if let Some(PodInterface { place, .. }) = holder {
        (host.subnet, host.groups) = (place.subnet.clone(), place.groups.clone());
        "the mount comes from the address of the plugin's pod, which is not on the host's network"
    } else {
        let mut subnets = context
            .inventory
            .subnets(&Extent::All(context.network(&host.network)))?
            .iter();
        let Some(subnet) =
            subnets.find(|subnet| subnet.ranges.iter().any(|range| range.contains(&address)))
        else {
            return Ok(Some(
                "the plugin's pod has an address outside the VPC, which the node replaces with its own, as overlay networks do",
            ));
        };
        host.subnet = subnet.id.clone();
        "the mount comes from the address of the plugin's pod, which has its node's groups, since no interface shows it"
    };
    host.addresses = addresses.into_iter().map(IpNet::from).collect();
    Ok(Some(assumed))
}

/// A fix needs to know the cluster, so as to open only its groups. A node's tags do not always name it.
pub fn cluster_of(context: &CheckContext, client: &Client) -> Evidence<Option<Cluster>> {
    let mut groups = client.host.groups.iter().filter_map(|id| context.group(id));
    let by_group = groups.find_map(|group| group.tags.get(EKS_OWN_TAG).cloned());
    if let Some(cluster) = client.cluster.clone().or(by_group.map(Cluster::Named)) {
        return Ok(Some(cluster));
    }
    let network = context.question.network.as_ref();
    let candidates = match (&context.question.selector.clusters[..], network) {
        ([], Some(network)) if network.id == client.host.network => {
            attempt(context.inventory.clusters(network))?.map_or(&[][..], Vec::as_slice)
        }
        (named, _) => named,
    };
    Ok(candidates
        .first()
        .filter(|_| candidates.len() == 1)
        .cloned())
}
