//! Which of the other accounts' clusters may have a way to one piece of storage. Most have none, and are not judged.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use super::exposure::Exposure;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::ids::NetworkId;
use crate::core::model::inventory::{Evidence, Inventory, all, attempt, both};
use crate::core::model::location::{Extent, Location};
use crate::core::model::topology::{Hop, RouteTable, overlap};
use crate::diagnosis::context::CheckContext;

/// Where the clients of each of one account's clusters have their addresses. An idle one has only its VPC.
#[derive(Clone, Debug, Default)]
pub struct ClientRanges(BTreeMap<String, BTreeSet<(NetworkId, Option<IpNet>)>>);

impl ClientRanges {
    pub fn of(inventory: &Inventory, location: &Location) -> Evidence<Self> {
        let (listed, nodes) = both(inventory.all_clusters(location), inventory.nodes(location))?;
        let of_fargate = |cluster: &Cluster| {
            let pools = inventory
                .serverless_pools(&location.locate(cluster))?
                .iter();
            all(pools
                .flat_map(|pool| &pool.subnets)
                .map(|id| inventory.subnet(location, id)))
        };
        let mut clusters = Self::default();
        for (cluster, subnets) in listed.iter().zip(all(listed.iter().map(of_fargate))?) {
            let own = clusters.0.entry(cluster.name().to_owned()).or_default();
            for subnet in subnets.into_iter().flatten() {
                own.extend(
                    subnet
                        .ranges
                        .iter()
                        .map(|range| (subnet.network.clone(), Some(*range))),
                );
            }
        }
        for node in nodes {
            let of_pods = node
                .pod_interfaces
                .iter()
                .map(|interface| &interface.address);
            for name in &node.clusters {
                let ranges = node
                    .addresses
                    .iter()
                    .chain(of_pods.clone())
                    .map(block_around);
                let own = clusters.0.entry(name.clone()).or_default();
                own.extend(ranges.map(|range| (node.network.clone(), Some(range))));
            }
        }
        let idle = clusters.0.iter_mut().filter(|(_, own)| own.is_empty());
        all(idle.map(|(name, own)| {
            let network = inventory.cluster_network(&location.locate(name))?;
            own.extend(network.iter().map(|id| (id.clone(), None)));
            Ok(())
        }))?;
        Ok(clusters)
    }
}

/// One block stands for the many nodes in it.
fn block_around(address: &IpAddr) -> IpNet {
    IpNet::new_assert(*address, if address.is_ipv4() { 24 } else { 64 }).trunc()
}

/// The clusters that are in the storage's VPC or that its rules may admit, and why there may be more.
pub fn candidates(
    context: &CheckContext,
    accounts: &BTreeMap<Location, Result<ClientRanges, CloudError>>,
    exposure: &Exposure,
) -> Evidence<(Vec<Cluster>, Vec<String>)> {
    let (mut clusters, mut doubts) = (Vec::new(), Vec::new());
    let Some(network) = &context.question.network else {
        return Ok((clusters, doubts));
    };
    let mut tables = None;
    for (location, ranges) in accounts
        .iter()
        .filter(|(location, _)| *location != context.location)
    {
        let is_named = exposure.admits_group_of(location);
        let ranges = match ranges {
            Ok(ranges) => ranges,
            Err(error) => {
                doubts.extend((is_named || exposure.has_ranges()).then(|| error.message.clone()));
                continue;
            }
        };
        for (name, own) in &ranges.0 {
            let mut may_reach = is_named || own.iter().any(|(id, _)| *id == network.id);
            let ranges = own.iter().filter_map(|(_, range)| range.as_ref());
            for range in ranges.filter(|range| exposure.admits_some_of(range)) {
                if tables.is_none() {
                    tables = Some(
                        attempt(
                            context
                                .inventory
                                .route_tables(&Extent::All(network.clone())),
                        )?
                        .ok(),
                    );
                }
                may_reach |= tables
                    .flatten()
                    .is_none_or(|tables| leads_to(tables, range));
            }
            clusters.extend(may_reach.then(|| Cluster::named_in(Some(location), name)));
        }
    }
    Ok((clusters, doubts))
}

/// Whether replies to a range of another VPC may leave this one for it.
fn leads_to(tables: &[RouteTable], range: &IpNet) -> bool {
    let mut routes = tables.iter().flat_map(|table| &table.routes);
    let is_local = routes.clone().any(|route| {
        route.hop == Hop::Local && route.range().is_some_and(|own| own.contains(range))
    });
    !is_local
        && routes.any(|route| {
            !matches!(
                route.hop,
                Hop::Local | Hop::Internet | Hop::Nat | Hop::Blackhole
            ) && route.range().is_none_or(|own| overlap(&own, range))
        })
}
