//! Which address the storage sees, where a driver's plugin is not on the host's network.
//!
//! Within the VPC it is the pod's own. For any other destination the VPC CNI gives IPv4 packets the node's primary
//! address, unless it is told otherwise, or the pod has security groups of its own.

use std::net::IpAddr;

use ipnet::IpNet;

use super::workload::KubernetesNode;
use super::{Client, Presence, Source};
use crate::core::catalog::mounting::Software;
use crate::core::model::inventory::Evidence;
use crate::core::model::location::Extent;
use crate::core::model::topology::{Node, PodInterface, covers};
use crate::diagnosis::checks::mount_target;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::mount::MountMethod;
use crate::diagnosis::network_path::{Host, is_v6};

const FROM_POD: &str =
    "the mount comes from the address of the plugin's pod, which is not on the host's network";
const FROM_NODE: &str = "the plugin's pod has an address of its own, which the node replaces with its own on the way to this storage";

/// Those from which a node's plugin may mount. LNet connects from the node, whoever asks it to.
pub fn own<'a>(context: &CheckContext, machine: &'a KubernetesNode) -> &'a [IpAddr] {
    let plugin = machine
        .plugin()
        .filter(|_| context.mount.software != Software::Lnet);
    plugin.map_or(&[], |plugin| &plugin.own_addresses)
}

/// Gives a node's client the place of its plugin's pod, if the storage sees the mount come from there.
/// Returns what that takes for granted.
pub fn apply(
    context: &CheckContext,
    machine: &KubernetesNode,
    client: &mut Client,
    of_plugins: &[PodInterface],
) -> Evidence<Option<&'static str>> {
    if own(context, machine).is_empty() {
        return Ok(None);
    }
    let served = served(context)?;
    let is_usable =
        |address: &&IpAddr| served.iter().any(|range| is_v6(range) == address.is_ipv6());
    let addresses = Vec::from_iter(own(context, machine).iter().filter(is_usable).copied());
    let Some(&address) = addresses.first() else {
        return Ok(Some(FROM_NODE));
    };

    let node = &client.host;
    let mut pod = Host {
        addresses: addresses.into_iter().map(IpNet::from).collect(),
        ..node.clone()
    };
    let holder = of_plugins
        .iter()
        .find(|interface| interface.place.network == node.network && interface.has(address));
    let assumed = if let Some(PodInterface { place, .. }) = holder {
        (pod.subnet, pod.groups) = (place.subnet.clone(), place.groups.clone());
        FROM_POD
    } else {
        let mut subnets = context
            .inventory
            .subnets(&Extent::All(context.network_of(node)))?
            .iter();
        let Some(subnet) = subnets.find(|subnet| covers(&subnet.ranges, &address.into())) else {
            client.source = Source::Overlay;
            return Ok(Some(
                "the plugin's pod has an address outside the VPC, which the node replaces with its own, as overlay networks do",
            ));
        };
        pod.subnet = subnet.id.clone();
        "the mount comes from the address of the plugin's pod, which has its node's groups, since no interface shows it"
    };

    // Such a pod has an interface that is attached to no instance.
    let has_own_groups = holder.is_some_and(|interface| interface.instance.is_none());
    let is_translated = match machine
        .plugin()
        .and_then(|plugin| plugin.translation.as_ref())
    {
        _ if address.is_ipv6() || is_within_vpc(context, node)? => false,
        Some(settings) => {
            let is_excluded = served.iter().any(|range| covers(&settings.excluded, range));
            !(settings.is_off || is_excluded) && (settings.includes_own_groups || !has_own_groups)
        }
        None if has_own_groups => false,
        None => {
            client.source = Source::HostOr(pod);
            return Ok(None);
        }
    };
    if is_translated {
        return Ok(Some(FROM_NODE));
    }
    client.host = pod;
    Ok(Some(assumed))
}

/// Where Kubernetes is not asked, a plugin's pod may be on any of a node's interfaces.
pub fn possible(context: &CheckContext, node: &Node, client: &Client) -> Evidence<Vec<Client>> {
    let may_be_plugin =
        context.mounting.mounts_from_pod && context.question.volume.method != MountMethod::Kernel;
    if node.pod_interfaces.is_empty() || !may_be_plugin || !is_within_vpc(context, &client.host)? {
        return Ok(Vec::new());
    }
    let on_interfaces = node.pod_interfaces.iter().map(|interface| Client {
        name: format!("pods on {}", node.id),
        host: Host {
            subnet: interface.subnet.clone(),
            groups: interface.groups.clone(),
            addresses: vec![interface.address.into()],
            ..client.host.clone()
        },
        presence: Presence::PodInterface,
        ..client.clone()
    });
    Ok(on_interfaces.collect())
}

/// The addresses at which the storage is mounted.
fn served(context: &CheckContext) -> Evidence<Vec<IpNet>> {
    let servers = mount_target::servers(context)?.into_iter();
    Ok(servers.flat_map(|server| server.host.addresses).collect())
}

/// Whether the storage is mounted at an address in a node's own VPC. A floating address may lie outside it.
fn is_within_vpc(context: &CheckContext, node: &Host) -> Evidence<bool> {
    let servers = mount_target::servers(context)?;
    let is_near = servers
        .iter()
        .any(|server| server.host.network == node.network);
    if !is_near || context.storage.serving.floating.is_none() {
        return Ok(is_near);
    }
    let space = context.inventory.address_space(&context.network_of(node))?;
    Ok(served(context)?
        .iter()
        .any(|range| covers(&space.ranges, range)))
}
