//! A snapshot's nodes, and the interfaces of their pods.

use std::collections::BTreeMap;

use ipnet::IpNet;
use serde_json::{Value, json};

use super::read::Evidence;
use super::{interface, sorted};
use crate::aws::ec2::Instance;
use crate::core::inventory::Fact;
use crate::core::resources::State;
use crate::core::topology::PodInterface;
use crate::snapshot::tidy;

/// By their ids.
fn of_pods(evidence: &Evidence) -> BTreeMap<&str, &PodInterface> {
    let all = evidence.known.facts().flat_map(|fact| match fact {
        Fact::PodInterfaces(_, all) => all.as_slice(),
        _ => &[],
    });
    all.map(|it| (it.place.id.as_str(), it)).collect()
}

fn pod_ranges(found: &PodInterface) -> Value {
    let is_its_own = |range: &&IpNet| {
        found
            .place
            .addresses
            .iter()
            .any(|it| IpNet::from(*it) == **range)
    };
    json!(sorted(
        found.ranges.iter().filter(|range| !is_its_own(range))
    ))
}

pub fn nodes(evidence: &Evidence) -> Value {
    let of_pods = of_pods(evidence);
    let node = |Instance { node, tags, client }: &Instance| {
        let id = node.interfaces.first();
        let own = json!({
            "id": id, "tags": id.and_then(|id| evidence.interfaces.get(id)).map(|interface| &interface.tags),
            "pod_ranges": id.and_then(|id| of_pods.get(&**id)).map(|it| pod_ranges(it)),
        });
        let written = json!({
            "vpc": client.network, "tags": tags, "state": (node.state != State::Ready).then_some("stopped"),
            "interface": interface(&client.subnet, &client.addresses, &client.groups, own),
        });
        (client.id.clone(), tidy(written))
    };
    evidence.instances.values().map(node).collect()
}

/// Those that are no node's primary interface, and no storage's.
pub fn pod_interfaces(evidence: &Evidence) -> Value {
    let mut all = of_pods(evidence);
    let of_nodes = evidence
        .instances
        .values()
        .flat_map(|it| &it.node.interfaces);
    let listed = evidence
        .storage
        .keys()
        .filter_map(|it| evidence.known.endpoints(it).ok());
    let of_storage = listed.flat_map(|it| &it.found).map(|it| &it.at.holder);
    for id in of_nodes.chain(of_storage) {
        all.remove(&**id);
    }
    let write = |(id, found): (&str, &PodInterface)| {
        let node = found
            .instance
            .as_ref()
            .filter(|id| evidence.instances.contains_key(&***id));
        let (place, own) = (
            &found.place,
            json!({"node": node, "pod_ranges": pod_ranges(found)}),
        );
        (
            id.to_owned(),
            interface(&place.subnet, &place.addresses, &place.groups, own),
        )
    };
    all.into_iter().map(write).collect()
}
