//! Who mounts: the nodes of some clusters, and their pods that have no node.

pub mod equivalence;
mod future;
pub mod node_index;
pub mod owners;
pub mod placement;
mod plugin_address;
pub mod workload;

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::sync::Arc;

use ipnet::IpNet;

use self::node_index::NodeIndex;
use self::workload::{KubernetesNode, Origin, Workload};
use super::causes::DiscoveryCause;
use super::context::CheckContext;
use super::finding::{Check, Finding, extend_uniquely};
use super::identity::Holder;
use super::network_path::{Host, anywhere, by_family};
use crate::core::catalog::clouds::NodeDiscovery;
use crate::core::catalog::mounting::Serverless;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{Groups, NetworkId};
use crate::core::model::inventory::{Evidence, all, attempt};
use crate::core::model::location::{Accounts, Location};
use crate::core::model::resources::{Group, Subnet};
use crate::core::model::topology::{Launcher, Node, Pool};
use crate::core::ownership::owner::EKS_OWN_TAG;

/// Whose clients to check.
#[derive(Clone, Debug, Default)]
pub struct ClientSelector {
    /// With none: every cluster in the storage's network.
    pub clusters: Vec<Cluster>,
    /// Whether those are names from the storage's tags, which may stand for another account's clusters.
    pub are_owners: bool,
    pub accounts: Accounts,
    /// Only this one: an instance's id, an address or a range, or the name or id of a pool.
    pub only: Option<String>,
    /// What Kubernetes knows. If it has nodes, they are the clients.
    pub workload: Option<Workload>,
    /// In an account that has one, a few nodes stand for all that are like them, and the others are not named.
    pub node_indexes: Arc<BTreeMap<Location, NodeIndex>>,
    /// Whether the nodes that a cluster may start count too, and those that are in no node pool. Finding them takes
    /// permissions that the functions do without.
    pub is_thorough: bool,
}

/// A node, or all that a pool may have in one subnet.
#[derive(Clone, Debug)]
pub struct Client {
    pub name: String,
    pub cluster: Option<Cluster>,
    pub host: Host,
    pub presence: Presence,
    pub source: Source,
    pub launcher: Option<Launcher>,
}

/// How sure it is that there is such a client. Only one that runs can make a verdict `no`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Presence {
    Running,
    /// A node that the cluster may start.
    Future,
    /// A driver's plugin that may have its address on this interface of a node.
    PodInterface,
    /// Of a cluster with no clients, only the group is known that its later ones will get.
    OnlyGroup,
}

/// Where the storage sees a client's mount come from.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Host,
    /// Its host, and a source port that an overlay network's translation chooses.
    Overlay,
    /// Its host or this one, which is that of the plugin's pod.
    HostOr(Host),
    /// Its host, or a plugin's pod that could not be read.
    Unread,
}

impl Client {
    pub fn running(name: impl Into<String>, cluster: Option<Cluster>, host: Host) -> Self {
        Self {
            name: name.into(),
            cluster,
            host,
            presence: Presence::Running,
            source: Source::Host,
            launcher: None,
        }
    }
}

#[derive(Default)]
pub struct Clients {
    pub clusters: BTreeSet<String>,
    pub found: Vec<Client>,
    /// Why these may not be all.
    pub doubts: Vec<DiscoveryCause>,
    /// The Kubernetes nodes whose way cannot be followed, and why.
    pub unplaced: Vec<(String, Finding)>,
    /// The Kubernetes nodes whose plugins sign their mounts, by what decides their role.
    pub holders: BTreeMap<Holder, Vec<String>>,
    pub assumed: Vec<String>,
    /// Whether the clusters are known to have no client at all.
    pub are_all_idle: bool,
    /// Whether nothing named a cluster, so that all those in the storage's network were taken.
    pub are_all_neighbours: bool,
    includes_future: bool,
    /// The one pool to take from the clusters.
    only: Option<String>,
}

impl Clients {
    pub fn find(context: &CheckContext, includes_future: bool) -> Evidence<Self> {
        let (mut clients, selector) = (Self::default(), &context.question.selector);
        let machines = selector
            .workload
            .as_ref()
            .map_or(&[][..], |workload| &workload.machines);

        let adding = match &selector.only {
            _ if !machines.is_empty() => placement::add_machines(&mut clients, context, machines),
            Some(text) if let Some(range) = address_range(text) => {
                clients.add_unseen(context, text, range, Source::Host);
                clients.unplaced.push((
                    text.clone(),
                    Check::Client.unknown(DiscoveryCause::OnlyAddress),
                ));
                Ok(())
            }
            Some(id) if id.starts_with(context.capabilities.instance_prefix) => {
                clients.add_instance(context, id)
            }
            only => return Self::of_clusters(context, only.clone(), includes_future),
        };
        clients.doubt_if_unread(adding)?;
        Ok(clients)
    }

    pub fn of_clusters(
        context: &CheckContext,
        only: Option<String>,
        includes_future: bool,
    ) -> Evidence<Self> {
        let mut clients = Self {
            includes_future: includes_future && only.is_none(),
            only,
            ..Self::default()
        };
        let adding = clients.add_selected(context);
        clients.doubt_if_unread(adding)?;
        Ok(clients)
    }

    /// Those of one cluster, whichever the question names.
    pub fn of_cluster(
        context: &CheckContext,
        cluster: &Cluster,
        includes_future: bool,
    ) -> Evidence<Self> {
        let mut clients = Self {
            includes_future,
            ..Self::default()
        };
        let adding = clients.add_clusters(context, std::slice::from_ref(cluster));
        clients.doubt_if_unread(adding)?;
        Ok(clients)
    }

    pub fn assume(&mut self, assumption: Option<&str>) {
        extend_uniquely(&mut self.assumed, assumption.map(str::to_owned));
    }

    pub fn names(&self) -> BTreeSet<String> {
        let real = self
            .found
            .iter()
            .filter(|client| client.presence == Presence::Running);
        real.map(|client| client.name.clone()).collect()
    }

    fn doubt_if_unread(&mut self, reading: Evidence<()>) -> Evidence<()> {
        if let Err(error) = attempt(reading)? {
            self.doubts.push(DiscoveryCause::Unread {
                error: error.message,
            });
        }
        Ok(())
    }

    /// An instance that was asked for by its id. Its tags say which clusters are checked.
    fn take_instance(&mut self, node: &Node, account: Option<&Location>) -> Client {
        let clusters = Vec::from_iter(
            node.clusters
                .iter()
                .map(|name| Cluster::named_in(account, name)),
        );
        self.clusters
            .extend(clusters.iter().map(|cluster| cluster.title().to_owned()));
        of_node(node, account, clusters.into_iter().next())
    }

    fn add_instance(&mut self, context: &CheckContext, id: &str) -> Evidence<()> {
        let machine = KubernetesNode {
            origin: Origin::Instance(id.into()),
            ..KubernetesNode::default()
        };
        let placed = placement::place_of(
            context.inventory,
            context.location,
            context.accounts,
            &machine,
        )?;
        let Some((location, node)) = placed else {
            self.doubts
                .push(DiscoveryCause::InstanceNotRunning { id: id.into() });
            return Ok(());
        };
        let client = self.take_instance(node, context.if_foreign(location));
        self.found.push(Client {
            cluster: placement::cluster_of(context, &client)?,
            ..client
        });
        Ok(())
    }

    /// A client of which only the address is known.
    fn add_unseen(&mut self, context: &CheckContext, name: &str, address: IpNet, source: Source) {
        let named = &context.question.selector.clusters;
        let cluster = named.first().filter(|_| named.len() == 1).cloned();
        self.assume(Some("the storage sees the mount come from the client's own address, and from no NAT gateway or proxy"));
        self.found.push(Client {
            source,
            ..Client::running(name, cluster, Host::unseen(address))
        });
    }

    fn add_selected(&mut self, context: &CheckContext) -> Evidence<()> {
        let selector = &context.question.selector;
        self.are_all_neighbours = selector.clusters.is_empty();
        let mut clusters = Vec::new();
        if self.are_all_neighbours {
            clusters = self.neighbours(context)?;
        } else if selector.are_owners {
            for resolved in all(selector
                .clusters
                .iter()
                .map(|owner| owners::resolve(context, owner)))?
            {
                clusters.extend(resolved.clusters);
                extend_uniquely(&mut self.doubts, resolved.doubt);
            }
        } else {
            clusters.clone_from(&selector.clusters);
        }
        self.add_clusters(context, &clusters)
    }

    fn add_clusters(&mut self, context: &CheckContext, clusters: &[Cluster]) -> Evidence<()> {
        let (mut idle, mut readings) = (Vec::new(), Vec::new());
        for cluster in clusters {
            self.clusters.insert(cluster.title().to_owned());
            let (before, key) = (
                (self.found.len(), self.doubts.len()),
                cluster.located(context.location),
            );
            let adding = self.add_nodes(context, cluster);
            readings.push(self.doubt_if_unread(adding));
            let serverless = (context.mounting.serverless == Serverless::Supported)
                .then(|| context.inventory.serverless_pools(&key));
            for pools in [context.inventory.node_pools(&key)]
                .into_iter()
                .chain(serverless)
            {
                let adding = pools.and_then(|pools| self.add_pools(context, cluster, pools));
                readings.push(self.doubt_if_unread(adding));
            }
            if before == (self.found.len(), self.doubts.len()) {
                idle.push(cluster);
            }
            if self.includes_future {
                let adding = future::add(self, context, cluster);
                readings.push(self.doubt_if_unread(adding));
            }
        }
        all(readings)?;
        self.are_all_idle = idle.len() == clusters.len();
        // A neighbour with no clients says nothing about the storage, where an owner with none leaves a doubt.
        if self.only.is_none() && (!self.are_all_neighbours || self.names().is_empty()) {
            idle.into_iter()
                .try_for_each(|cluster| self.note_idle(context, cluster))?;
        }
        Ok(())
    }

    /// The clusters that are in the storage's network, or have nodes there.
    fn neighbours(&mut self, context: &CheckContext) -> Evidence<Vec<Cluster>> {
        let Some(network) = &context.question.network else {
            self.doubts.push(DiscoveryCause::NoOwner);
            return Ok(Vec::new());
        };
        let (mut clusters, mut readings) = (BTreeSet::new(), Vec::new());
        // In a shared VPC they may be any account's.
        for location in context.accounts.starting_with(context.location) {
            let account = context.if_foreign(location);
            let listing = match account {
                None => context
                    .inventory
                    .clusters(network)
                    .map(|listed| clusters.extend(listed.iter().cloned())),
                Some(_) => context
                    .inventory
                    .clusters(&location.network(&network.id))
                    .map(|listed| {
                        clusters.extend(
                            listed
                                .iter()
                                .map(|cluster| Cluster::named_in(account, cluster.name())),
                        );
                    }),
            };
            readings.push(self.doubt_if_unread(listing));
            let tagging = context.inventory.nodes(location).map(|nodes| {
                let near = nodes.iter().filter(|node| node.network == network.id);
                let names = BTreeSet::from_iter(near.flat_map(|node| &node.clusters));
                clusters.extend(
                    names
                        .into_iter()
                        .map(|name| Cluster::named_in(account, name)),
                );
            });
            readings.push(if account.is_some() {
                self.doubt_if_unread(tagging)
            } else {
                tagging
            });
        }
        all(readings)?;
        if clusters.is_empty() {
            self.doubts.push(DiscoveryCause::NoCluster {
                network: network.id.clone(),
            });
        } else {
            self.assumed.push(format!(
                "it has no owner, so it is meant for every cluster in {}: {}; choose one with --cluster",
                network.id,
                join(clusters.iter().map(Cluster::title), ", ")
            ));
        }
        Ok(Vec::from_iter(clusters))
    }

    /// The instances whose tags name the cluster. With `only`, a pool is asked for in their place.
    fn add_nodes(&mut self, context: &CheckContext, cluster: &Cluster) -> Evidence<()> {
        let (name, key) = (cluster.name(), cluster.located(context.location));
        let own = match context.question.selector.node_indexes.get(&key.location) {
            _ if self.only.is_some() => Vec::new(),
            Some(node_index) => node_index.sample(name, &context.classes),
            None => {
                let nodes = context.inventory.nodes(&key.location)?.iter();
                nodes
                    .filter(|node| node.clusters.iter().any(|own| own == name))
                    .collect()
            }
        };
        let mut unpooled = &[][..];
        if self.only.is_none() && context.question.selector.is_thorough {
            unpooled = context.inventory.self_managed_nodes(&key)?;
        }
        for node in own.into_iter().chain(unpooled) {
            let client = of_node(node, cluster.account(), Some(cluster.clone()));
            self.found
                .extend(plugin_address::possible(context, node, &client)?);
            self.found.push(client);
        }
        Ok(())
    }

    fn add_pools(
        &mut self,
        context: &CheckContext,
        cluster: &Cluster,
        pools: &[Pool],
    ) -> Evidence<()> {
        let only = self.only.clone();
        let is_asked = |pool: &&Pool| {
            only.iter()
                .all(|only| [&*pool.name, &*pool.id].contains(&only.as_str()))
        };
        let pools = Vec::from_iter(pools.iter().filter(is_asked));
        let subnets_of = |pool: &&Pool| {
            all(pool.subnets.iter().map(|id| {
                attempt(
                    context
                        .inventory
                        .subnet(cluster.account().unwrap_or(context.location), id),
                )
            }))
        };
        for (pool, subnets) in pools.iter().zip(all(pools.iter().map(subnets_of))?) {
            for (id, subnet) in pool.subnets.iter().zip(subnets) {
                let subnet = match subnet {
                    Ok(Some(subnet)) => subnet,
                    Ok(None) => {
                        self.doubts.push(DiscoveryCause::SubnetUnseen {
                            subnet: id.clone(),
                            pool: pool.name.clone(),
                        });
                        continue;
                    }
                    Err(error) => {
                        self.doubts.push(DiscoveryCause::Unread {
                            error: error.message,
                        });
                        continue;
                    }
                };
                let own = || {
                    Ok(own_group(context, cluster, &subnet.network)?
                        .map(|group| Groups::from([group.id.clone()])))
                };
                let Some(groups) = pool
                    .groups
                    .clone()
                    .map_or_else(own, |groups| Ok(Some(groups)))?
                else {
                    self.doubts.push(DiscoveryCause::ClusterGroupMissing {
                        cluster: cluster.title().to_owned(),
                        profile: pool.name.clone(),
                    });
                    break;
                };
                for host in hosts_in(cluster, subnet, &groups) {
                    self.found
                        .push(Client::running(&pool.name, Some(cluster.clone()), host));
                }
            }
        }
        Ok(())
    }

    /// A cluster with no clients now will give its later ones its own group, so that is checked in their place.
    fn note_idle(&mut self, context: &CheckContext, cluster: &Cluster) -> Evidence<()> {
        let name = cluster.title().to_owned();
        if context.capabilities.node_discovery == NodeDiscovery::NodePools {
            self.doubts
                .push(DiscoveryCause::NoNodePools { cluster: name });
            return Ok(());
        }
        let mut checked_group = None;
        if let Some(network) = &context.question.network
            && let Some(group) = own_group(context, cluster, &network.id)?
        {
            checked_group = Some(group.name.clone());
            self.found.push(Client {
                name: String::new(),
                cluster: Some(cluster.clone()),
                host: Host {
                    account: cluster.account().cloned(),
                    network: network.id.clone(),
                    groups: [group.id.clone()].into(),
                    addresses: vec![anywhere()],
                    ..Host::default()
                },
                presence: Presence::OnlyGroup,
                source: Source::Host,
                launcher: None,
            });
        }
        self.doubts.push(DiscoveryCause::NoNodes {
            cluster: name,
            serves_fargate: context.mounting.serverless == Serverless::Supported,
            checked_group,
        });
        Ok(())
    }
}

/// What `--node` gives, if that is an address or a range.
pub fn address_range(text: &str) -> Option<IpNet> {
    let text = text.trim();
    let range = text.parse::<IpNet>().map(|range| range.trunc());
    range
        .or_else(|_| text.parse::<IpAddr>().map(IpNet::from))
        .ok()
}

fn of_node(node: &Node, account: Option<&Location>, cluster: Option<Cluster>) -> Client {
    let host = Host {
        account: account.cloned(),
        is_unseen: false,
        network: node.network.clone(),
        subnet: node.subnet.clone(),
        zone: node.zone.clone(),
        groups: node.groups.clone(),
        addresses: node.addresses.iter().copied().map(IpNet::from).collect(),
        route_table: node.route_table.clone(),
    };
    Client {
        launcher: node.launcher.clone(),
        ..Client::running(&*node.id, cluster, host)
    }
}

/// For something that may have any address in a subnet: one for each of its ranges.
fn hosts_in(cluster: &Cluster, subnet: &Subnet, groups: &Groups) -> Vec<Host> {
    let host = |addresses| Host {
        account: cluster.account().cloned(),
        network: subnet.network.clone(),
        subnet: subnet.id.clone(),
        zone: subnet.zone.clone(),
        groups: groups.clone(),
        addresses,
        ..Host::default()
    };
    by_family(&subnet.ranges).into_iter().map(host).collect()
}

/// The group that EKS made for a cluster.
fn own_group<'a>(
    context: &CheckContext<'a>,
    cluster: &Cluster,
    network: &NetworkId,
) -> Evidence<Option<&'a Group>> {
    let is_own = |group: &&Group| {
        group
            .tags
            .get(EKS_OWN_TAG)
            .is_some_and(|name| name == cluster.name())
    };
    Ok(context
        .inventory
        .groups(&cluster.located(context.location).location.network(network))?
        .iter()
        .find(is_own))
}
