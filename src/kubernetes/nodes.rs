//! What Kubernetes knows of the nodes that mount: their instances, and the driver on each.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use super::objects::{
    Affinity, CsiNode, Node, Object, Pod, PodVolume, Requirement, Term, condition,
};
use super::source::error::KubeError;
use super::source::needs::Selector;
use super::source::{FEW, Source};
use super::usage::CloudHints;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::drivers::CsiDriver;
use crate::core::model::ids::is_id;
use crate::diagnosis::clients::workload::{KubernetesNode, MountAgent, Observed, Origin, Plugin};

const ZONE: &str = "topology.kubernetes.io/zone";
const REGION: &str = "topology.kubernetes.io/region";
pub const COMPARTMENT: &str = "oci.oraclecloud.com/compartment-id";
pub const VIRTUAL_POOL: &str = "oci.oraclecloud.com/virtual-node-pool-id";

/// The provider id is `aws:///ZONE/INSTANCE`, `aws:///ZONE/ID/fargate-NAME`, or an OCID with or without `oci://`.
pub fn machine(node: &Node) -> KubernetesNode {
    let last = node.spec.provider_id.rsplit('/').next().unwrap_or_default();
    let mut addresses = node.status.addresses.iter();
    let internal = addresses.find(|address| address.r#type == "InternalIP");
    let by_name = machine_called(
        node.name(),
        internal.and_then(|address| address.address.parse().ok()),
    );
    let origin = if last.starts_with("ocid1.virtualnode.") {
        Origin::Virtual(node.metadata.annotations.get(VIRTUAL_POOL).cloned())
    } else {
        origin_called(last).unwrap_or(by_name.origin)
    };
    KubernetesNode {
        origin,
        zone: node.metadata.labels.get(ZONE).cloned(),
        is_unready: condition(&node.status.conditions, "Ready")
            .is_some_and(|condition| condition.status != "True"),
        ..by_name
    }
}

/// A node of which only the name is known, and perhaps the address. Most names hold the instance or the address.
pub fn machine_called(name: &str, address: Option<IpAddr>) -> KubernetesNode {
    let host = name.split('.').next().unwrap_or_default();
    let dashed = host.trim_start_matches("fargate-").strip_prefix("ip-");
    let in_name = dashed.map_or_else(|| name.to_owned(), |name| name.replace('-', "."));
    KubernetesNode {
        name: name.to_owned(),
        origin: origin_called(host).unwrap_or_default(),
        address: address.or(in_name.parse().ok()),
        ..KubernetesNode::default()
    }
}

fn origin_called(id: &str) -> Option<Origin> {
    if id.starts_with("fargate-") {
        return Some(Origin::Fargate);
    }
    let is_instance = id.starts_with("i-") || id.starts_with("ocid1.instance.");
    (is_instance && is_id(id)).then(|| Origin::Instance(id.into()))
}

pub fn site(node: &Node) -> CloudHints {
    let id = &node.spec.provider_id;
    let clouds = [("aws:", Cloud::Aws), ("oci", Cloud::Oci)];
    let cloud = clouds.into_iter().find(|(start, _)| id.starts_with(start));
    // These go into a host's name and a query.
    let plain = |text: Option<&String>| text.filter(|value| is_id(value)).cloned();
    CloudHints {
        cloud: cloud.map(|(_, cloud)| cloud),
        region: plain(node.metadata.labels.get(REGION)).filter(|region| !region.contains('.')),
        compartment: plain(node.metadata.annotations.get(COMPARTMENT)),
    }
}

/// Whether a new pod with this volume could be put on a node. Taints do not count, since a pod may tolerate them.
pub fn admits(affinity: &Affinity, node: &Node) -> bool {
    let meets = |requirement: &Requirement, value: Option<&String>| {
        let is_listed = value.is_some_and(|value| requirement.values.contains(value));
        let number = |text: Option<&String>| text?.parse::<i64>().ok();
        let numbers = number(value).zip(number(requirement.values.first()));
        match requirement.operator.as_str() {
            "In" => is_listed,
            "NotIn" => !is_listed,
            "Exists" => value.is_some(),
            "DoesNotExist" => value.is_none(),
            "Gt" => numbers.is_some_and(|(own, bound)| own > bound),
            "Lt" => numbers.is_some_and(|(own, bound)| own < bound),
            _ => false,
        }
    };
    let fits = |term: &Term| {
        let (labels, name) = (&node.metadata.labels, Some(&node.metadata.name));
        term.match_expressions
            .iter()
            .all(|requirement| meets(requirement, labels.get(&requirement.key)))
            && term
                .match_fields
                .iter()
                .all(|requirement| meets(requirement, name))
    };
    let terms = &affinity.required.node_selector_terms;
    // A node on Fargate is made for one pod, and takes no other.
    !node.spec.unschedulable
        && machine(node).origin != Origin::Fargate
        && (terms.is_empty() || terms.iter().any(fits))
}

/// Says of each machine what mounts there. With no driver, that is the kubelet.
pub fn add_agents(
    source: &Source,
    driver: Option<&'static CsiDriver>,
    machines: &mut [KubernetesNode],
) {
    let Some(driver) = driver else {
        machines
            .iter_mut()
            .for_each(|node| node.agent = MountAgent::Kubelet);
        return;
    };
    let with_plugin = machines.iter().filter(|node| !node.origin.is_serverless());
    let names: BTreeSet<String> = with_plugin.map(|node| node.name.clone()).collect();
    let registrations = source.get_each::<CsiNode>(&names);
    let plugins = plugins(source, driver, &names);
    for machine in machines {
        let Some(registration) = registrations.get(&machine.name) else {
            machine.agent = MountAgent::Platform;
            continue;
        };
        let has_driver = |node: &CsiNode| {
            node.spec
                .drivers
                .iter()
                .any(|registered| registered.name == driver.name)
        };
        machine.agent = MountAgent::Driver {
            driver,
            is_registered: registration
                .as_ref()
                .map(|found| found.iter().any(has_driver))
                .map_err(ToString::to_string),
            plugin: plugins
                .as_ref()
                .map(|all| all.get(&machine.name).cloned())
                .map_err(Clone::clone),
        };
    }
}

/// The driver's plugin on each node that has one. While it is being replaced, one that runs comes first.
fn plugins(
    source: &Source,
    driver: &CsiDriver,
    nodes: &BTreeSet<String>,
) -> Observed<BTreeMap<String, Plugin>> {
    let places = match source.saved() {
        None if nodes.len() <= FEW => Vec::from_iter(nodes.iter().cloned().map(Some)),
        None | Some(_) => vec![None],
    };
    let list = |node| {
        source.list(
            None,
            Selector::Plugins {
                driver: driver.name,
                node,
            },
            |_: &Pod| true,
        )
    };
    let mut pods = Vec::new();
    for listing in Vec::from_iter(places.into_iter().map(list)) {
        pods.extend(listing.map_err(|error| error.to_string())?);
    }
    // Only a file that has the plugin of some node can show that another has none.
    if pods.is_empty() && !source.is_whole() {
        let what = format!("the pods of the node plugin of {}", driver.name);
        return Err(KubeError::NotSaved(what).to_string());
    }
    let mut all = Vec::from_iter(
        pods.iter()
            .filter_map(|pod| Some((pod.spec.node_name.clone()?, plugin(driver, pod)))),
    );
    all.sort_by_key(|(_, plugin)| plugin.trouble.is_none());
    Ok(all.into_iter().collect())
}

/// The directory in which a plugin puts its socket for the kubelet.
fn socket_volume<'a>(driver: &CsiDriver, pod: &'a Pod) -> Option<&'a PodVolume> {
    let end = format!("/plugins/{}", driver.name);
    pod.spec.volumes.iter().find(|volume| {
        let mut paths = volume.host_path.iter();
        paths.any(|path| path.path.trim_end_matches('/').ends_with(&end))
    })
}

pub fn is_plugin(driver: &CsiDriver, pod: &Pod) -> bool {
    socket_volume(driver, pod).is_some()
        || pod.name().starts_with(driver.plugin)
        || pod
            .metadata
            .labels
            .get("app")
            .is_some_and(|label| label == driver.plugin)
}

/// A sidecar that fails stops no mount, so only the first container with the socket counts.
fn plugin(driver: &CsiDriver, pod: &Pod) -> Plugin {
    let socket = socket_volume(driver, pod).map(|volume| &volume.name);
    let containers = &pod.spec.containers;
    let main = containers
        .iter()
        .find(|container| {
            container
                .volume_mounts
                .iter()
                .any(|mount| Some(&mount.name) == socket)
        })
        .or(containers.first());
    let mut statuses = pod.status.container_statuses.iter();
    let state = statuses
        .find(|status| main.is_none_or(|container| container.name == status.name))
        .map(|status| &status.state);
    let stopped = state
        .filter(|state| state.running.is_none())
        .and_then(|state| {
            state
                .waiting
                .as_ref()
                .or(state.terminated.as_ref())?
                .reason
                .clone()
        });
    let phase = pod.status.phase.as_deref().unwrap_or("Pending");

    let listed = pod.status.pod_ips.iter().filter_map(|ip| ip.ip);
    let mut own_addresses = Vec::from_iter(pod.status.pod_ip.into_iter().chain(listed));
    own_addresses.dedup();
    own_addresses.retain(|_| !pod.spec.host_network);
    Plugin {
        namespace: pod.namespace().to_owned(),
        trouble: stopped.or((phase != "Running").then(|| phase.to_owned())),
        own_addresses,
    }
}
