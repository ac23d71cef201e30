//! Finds the place in the cloud's network from which each Kubernetes node mounts.
//!
//! That is the node's primary interface, unless the driver's plugin has an address of its own. Each
//! question is asked for all the nodes at once, so that the number of calls stays small.

use std::collections::BTreeSet;

use super::workload::{KubernetesNode, Origin};
use super::{Client, Clients, Source, of_node, plugin_address};
use crate::core::catalog::clouds::NodeDiscovery;
use crate::core::catalog::mounting::Serverless;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::NodeId;
use crate::core::model::inventory::{Evidence, Inventory, all, attempt};
use crate::core::model::location::{Accounts, Location};

use crate::core::model::topology::{InterfaceFilter, Node, PodInterface};
use crate::core::ownership::owner::EKS_OWN_TAG;
use crate::diagnosis::causes::{ClientCause, DiscoveryCause};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::identity::{Holder, Part};

const CHECK: Check = Check::Client;

type Place = Result<Client, Box<Finding>>;

pub fn add_machines(
    clients: &mut Clients,
    context: &CheckContext,
    machines: &[KubernetesNode],
) -> Evidence<()> {
    let inventory = context.inventory;
    let location = match attempt(account_of(
        inventory,
        context.location,
        context.accounts,
        machines,
    ))? {
        Ok(Some(location)) => location,
        unplaced => {
            for machine in machines {
                let cause = match &unplaced {
                    Err(error) => DiscoveryCause::Unread {
                        error: error.message.clone(),
                    },
                    Ok(_) => DiscoveryCause::SeveralInterfaces,
                };
                add_unplaced(clients, context, machine, CHECK.unknown(cause));
            }
            return Ok(());
        }
    };
    let account = context.if_foreign(location);
    let (by_address, instances) = nodes_in(inventory, location, machines)?;
    let of_plugins = interfaces_of_plugins(context, location, machines, instances)?;
    for machine in machines {
        let id = instance_of(machine, by_address);
        let instance = id
            .as_ref()
            .and_then(|id| instances.iter().find(|node| node.id == *id));
        let place = match (id, instance) {
            _ if machine.origin.is_serverless()
                && context.mounting.serverless == Serverless::Unsupported =>
            {
                Err(CHECK.no(ClientCause::ServerlessUnsupported).into())
            }
            (_, Some(node)) => {
                let mut client = clients.take_instance(node, account);
                let assumed = plugin_address::apply(context, machine, &mut client, of_plugins)?;
                clients.assume(assumed);
                Ok(client)
            }
            (Some(_), None) => unplaced(DiscoveryCause::NodeElsewhere),
            (None, _) => match context.capabilities.node_discovery {
                NodeDiscovery::NodePools => in_pool(context, machine)?,
                NodeDiscovery::InstanceTags => at_address(machine, account, by_address),
            },
        };
        if machine.origin.is_serverless() && context.mounting.serverless == Serverless::Disputed {
            clients.unplaced.push((
                machine.name.clone(),
                CHECK.unknown(ClientCause::ServerlessDisputed),
            ));
        }
        match place {
            Ok(client) => {
                let cluster = cluster_of(context, &client)?;
                if let Some(credentials) = machine
                    .plugin()
                    .and_then(|plugin| plugin.credentials.clone())
                {
                    let holder = Holder {
                        part: Part::NodePlugin,
                        account: account.cloned(),
                        credentials,
                        cluster: cluster.as_ref().map(|cluster| cluster.name().to_owned()),
                        profile: instance.map(|node| node.profile.clone()),
                        is_on_fargate: false,
                    };
                    clients
                        .holders
                        .entry(holder)
                        .or_default()
                        .push(machine.name.clone());
                }
                clients.found.push(Client {
                    name: machine.name.clone(),
                    source: if machine.has_unseen_address() && context.mounting.mounts_from_pod {
                        Source::Unread
                    } else {
                        client.source.clone()
                    },
                    cluster,
                    ..client
                });
            }
            Err(finding) => add_unplaced(clients, context, machine, *finding),
        }
    }
    Ok(())
}

/// Its address still shows what the storage's side would do.
fn add_unplaced(
    clients: &mut Clients,
    context: &CheckContext,
    machine: &KubernetesNode,
    finding: Finding,
) {
    if let Some(address) = machine
        .address
        .filter(|_| finding.verdict == Verdict::Unknown)
    {
        let may_be_from_pod = !plugin_address::own(context, machine).is_empty()
            || machine.has_unseen_address() && context.mounting.mounts_from_pod;
        let source = if may_be_from_pod {
            Source::Unread
        } else {
            Source::Host
        };
        clients.add_unseen(context, &machine.name, address.into(), source);
    }
    clients.unplaced.push((machine.name.clone(), finding));
}

/// The account of a cluster's nodes, or `own` if none has them. `None` if their addresses fit interfaces in several.
fn account_of<'a>(
    inventory: &Inventory,
    own: &'a Location,
    accounts: &'a Accounts,
    machines: &[KubernetesNode],
) -> Evidence<Option<&'a Location>> {
    if !accounts.are_several() {
        return Ok(Some(own));
    }
    // An instance's id is in one account. An address may be in any number, and the owner of a VPC sees all in it.
    let is_by_id = machines
        .iter()
        .any(|node| matches!(node.origin, Origin::Instance(_)));
    let look_in = |location| {
        let (by_address, instances) = nodes_in(inventory, location, machines)?;
        let found = BTreeSet::from_iter(
            match is_by_id {
                true => Vec::from_iter(instances.iter().filter(|node| {
                    machines
                        .iter()
                        .any(|it| it.origin == Origin::Instance(node.id.clone()))
                })),
                false => Vec::from_iter(
                    machines
                        .iter()
                        .flat_map(|node| candidates(node, by_address))
                        .map(|found| &found.place),
                ),
            }
            .into_iter()
            .map(|node| (&node.id, &node.network)),
        );
        Ok((!found.is_empty()).then_some((location, found)))
    };
    let results = Vec::from_iter(accounts.starting_with(own).map(look_in));
    let found = all(results.iter().cloned().map(attempt))?;
    let found = Vec::from_iter(found.into_iter().filter_map(|result| result.ok()?));
    if !is_by_id || found.is_empty() {
        all(results)?;
    }
    let Some((first_seen_in, first)) = found.first() else {
        return Ok(Some(own));
    };
    let ([_, (other, _), ..], Some((_, network))) = (&found[..], first.first()) else {
        return Ok(Some(first_seen_in));
    };
    if found.iter().any(|(_, other)| other != first) {
        return Ok(None);
    }
    let space = inventory.address_space(&first_seen_in.network(network))?;
    let is_owner = first_seen_in.account.as_deref() == space.account.as_deref();
    Ok(Some(if is_owner { other } else { first_seen_in }))
}

/// In one account: the interfaces at the addresses of the nodes that name no instance, and all the nodes' instances.
fn nodes_in<'a>(
    inventory: &'a Inventory,
    location: &Location,
    machines: &[KubernetesNode],
) -> Evidence<(&'a [PodInterface], &'a [Node])> {
    let unnamed = machines
        .iter()
        .filter(|node| !matches!(node.origin, Origin::Instance(_)));
    let sought = InterfaceFilter {
        addresses: unnamed.filter_map(|node| node.address).collect(),
        ..InterfaceFilter::default()
    };
    let by_address = interfaces(inventory, location, sought)?;
    let ids = BTreeSet::from_iter(
        machines
            .iter()
            .filter_map(|node| instance_of(node, by_address)),
    );
    if ids.is_empty() {
        return Ok((by_address, &[]));
    }
    Ok((by_address, inventory.instances(&location.locate(&ids))?))
}

/// The account and the instance of one node, or on Fargate the interface of its pod.
pub fn place_of<'a>(
    inventory: &'a Inventory,
    own: &'a Location,
    accounts: &'a Accounts,
    machine: &KubernetesNode,
) -> Evidence<Option<(&'a Location, &'a Node)>> {
    let machines = std::slice::from_ref(machine);
    let Some(location) = account_of(inventory, own, accounts, machines)? else {
        return Ok(None);
    };
    let (by_address, instances) = nodes_in(inventory, location, machines)?;
    let node = match (
        instance_of(machine, by_address),
        &candidates(machine, by_address)[..],
    ) {
        (Some(_), _) => instances.first(),
        (None, [interface]) => Some(&interface.place),
        (None, _) => None,
    };
    Ok(node.map(|node| (location, node)))
}

fn unplaced(cause: DiscoveryCause) -> Place {
    Err(CHECK.unknown(cause).into())
}

fn interfaces<'a>(
    inventory: &'a Inventory,
    location: &Location,
    sought: InterfaceFilter,
) -> Evidence<&'a [PodInterface]> {
    if sought.addresses.is_empty() {
        return Ok(&[]);
    }
    Ok(inventory.pod_interfaces(&location.locate(&sought))?)
}

fn interfaces_of_plugins<'a>(
    context: &CheckContext<'a>,
    location: &Location,
    machines: &[KubernetesNode],
    instances: &[Node],
) -> Evidence<&'a [PodInterface]> {
    let addresses = machines
        .iter()
        .flat_map(|machine| plugin_address::own(context, machine));
    let sought = InterfaceFilter {
        addresses: addresses.copied().collect(),
        instances: instances.iter().map(|node| node.id.clone()).collect(),
        networks: instances.iter().map(|node| node.network.clone()).collect(),
    };
    interfaces(context.inventory, location, sought)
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
fn at_address(
    machine: &KubernetesNode,
    account: Option<&Location>,
    by_address: &[PodInterface],
) -> Place {
    match candidates(machine, by_address)[..] {
        [interface] => Ok(of_node(&interface.place, account, None)),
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
    let pools = Clients::of_clusters(context, pool.clone(), false)?;
    let address = machine.address.filter(|_| pool.is_none());
    let mut found = pools.found;

    found.retain(|client| {
        let mut ranges = client.host.addresses.iter();
        pool.is_some()
            || ranges.any(|range| address.is_some_and(|address| range.contains(&address)))
    });
    // A self-managed node has the very address, where a pool has only a range around it.
    let is_exact = |client: &Client| {
        address.is_some_and(|address| client.host.addresses.contains(&address.into()))
    };
    if found.iter().any(is_exact) {
        found.retain(is_exact);
    }
    found.dedup_by(|one, other| {
        (&one.host.subnet, &one.host.groups) == (&other.host.subnet, &other.host.groups)
    });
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

/// A fix needs to know the cluster, so as to open only its groups. A node's tags do not always name it.
pub fn cluster_of(context: &CheckContext, client: &Client) -> Evidence<Option<Cluster>> {
    let mut groups = client.host.groups.iter().filter_map(|id| context.group(id));
    let by_group = groups.find_map(|group| group.tags.get(EKS_OWN_TAG).cloned());
    let account = client.host.account.as_ref();
    let in_account = |name: &str| Cluster::named_in(account, name);
    if let Some(cluster) = client
        .cluster
        .clone()
        .or(by_group.as_deref().map(in_account))
    {
        return Ok(Some(cluster));
    }
    let network = context.question.network.as_ref();
    let candidates = match (&context.question.selector.clusters[..], network) {
        ([], Some(network)) if network.id == client.host.network && account.is_none() => {
            attempt(context.inventory.clusters(network))?.map_or(&[][..], Vec::as_slice)
        }
        (named, _) => named,
    };
    Ok(candidates
        .first()
        .filter(|_| candidates.len() == 1)
        .map(|cluster| {
            if account.is_some() {
                in_account(cluster.name())
            } else {
                cluster.clone()
            }
        }))
}
