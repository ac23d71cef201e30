//! How far each of many clusters gets with one piece of storage.
//!
//! Two questions are kept apart. Whether a cluster can *mount* is what `explain` says, and takes all its clients.
//! Whether it can *connect* takes only one client and any endpoint, since a name that does not resolve, or a zone
//! with no mount target, keeps out nobody who knows an address.

use std::collections::{BTreeMap, BTreeSet};

use super::exposure::{Exposure, opened_port};
use super::report::Standing;
use crate::core::catalog::mounting::Access;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::SubnetId;
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::location::Network;
use crate::core::model::rule::{Direction, Rule};
use crate::diagnosis::checks::firewall::{Firewall, Traffic};
use crate::diagnosis::checks::{mount_target, policy};
use crate::diagnosis::clients::{Client, Clients, Presence};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::mount::Side;
use crate::diagnosis::network_path::{MountEndpoint, NetworkPath, PathEnd, is_v6};
use crate::diagnosis::{Diagnosis, check_network_path, judge};

pub struct Reach {
    pub mounts: Verdict,
    /// Empty unless the whole way was followed.
    pub by_subnet: BTreeMap<SubnetId, Standing>,
    /// The first of the worst findings, where the whole way was followed.
    pub cause: Option<Finding>,
    /// The checks that end in doubt, each with why.
    pub doubts: BTreeMap<Check, String>,
    /// What would stop nodes that it may start.
    pub future_fault: Option<Finding>,
    /// The networks that its clients are in.
    pub networks: BTreeSet<Network>,
    /// It is asked only of clusters that are no owners.
    pub connects: Verdict,
}

impl Reach {
    fn of(context: &CheckContext, clients: &Clients, mounts: Verdict) -> Self {
        let hosts = clients.found.iter().map(|client| &client.host);
        Self {
            mounts,
            by_subnet: BTreeMap::new(),
            cause: None,
            doubts: BTreeMap::new(),
            future_fault: None,
            networks: hosts.map(|host| context.network_of(host)).collect(),
            connects: Verdict::No,
        }
    }
}

/// How far the best of the running clients in each subnet gets.
fn by_subnet(diagnosis: &Diagnosis, clients: &Clients) -> BTreeMap<SubnetId, Standing> {
    let mut best = BTreeMap::<_, Option<&Finding>>::new();
    let verdict = |fault: Option<&Finding>| fault.map_or(Verdict::Yes, |fault| fault.verdict);
    for client in clients
        .found
        .iter()
        .filter(|client| client.presence == Presence::Running)
    {
        let own = diagnosis
            .failures()
            .filter(|entry| entry.clients.contains(&client.name));
        let fault = own
            .map(|entry| &entry.finding)
            .min_by_key(|fault| fault.verdict);
        let known = best.entry(&client.host.subnet).or_insert(fault);
        *known = std::cmp::max_by_key(*known, fault, |fault| verdict(*fault));
    }
    let standing = |fault| Standing {
        verdict: verdict(fault),
        cause: fault.map(Finding::message),
    };
    best.into_iter()
        .map(|(subnet, fault)| (subnet.clone(), standing(fault)))
        .collect()
}

/// The storage's side of every way, put together once for all the clusters.
pub struct StorageIngress<'a> {
    context: &'a CheckContext<'a>,
    servers: Vec<&'a MountEndpoint>,
    pub firewalls: Vec<Firewall<'a>>,
}

/// One end for each server and address family.
pub fn ends<'a>(context: &CheckContext, servers: &'a [MountEndpoint]) -> Vec<PathEnd<'a>> {
    let of_server = |server: &'a MountEndpoint| {
        server.host.addresses.iter().map(|address| PathEnd {
            host: &server.host,
            address: *address,
            is_floating: context.storage.serving.floating.is_some(),
            side: Side::Storage,
        })
    };
    let distinct = context.classes.servers(&Vec::from_iter(servers));
    distinct.into_iter().flat_map(of_server).collect()
}

impl<'a> StorageIngress<'a> {
    pub fn of(
        context: &'a CheckContext,
        servers: &'a [MountEndpoint],
        ends: &'a [PathEnd],
    ) -> Evidence<Self> {
        let matters = |rule: &Rule| opened_port(context, rule).is_some();
        let firewalls = ends.iter().map(|end| Firewall::of(context, end, matters));
        Ok(Self {
            context,
            servers: context.classes.servers(&Vec::from_iter(servers)),
            firewalls: firewalls.collect::<Evidence<_>>()?,
        })
    }

    pub fn of_owner(&self, cluster: &Cluster) -> Evidence<Reach> {
        self.follow(&Clients::of_cluster(self.context, cluster, true)?)
    }

    /// `None` for a cluster that has no client in the storage's network, and cannot get in.
    pub fn of_other(&self, cluster: &Cluster, exposure: &Exposure) -> Evidence<Option<Reach>> {
        let clients = Clients::of_cluster(self.context, cluster, false)?;
        let later = self.lets_in_later(cluster, &clients, exposure)?;
        let (mut reach, now) = if clients.are_all_idle {
            if later == Verdict::No {
                return Ok(None);
            }
            (self.follow(&clients)?, Verdict::No)
        } else if clients.doubts.is_empty() && self.shut_out(&clients.found)? {
            // Most clusters are admitted by no rule, and that settles it without following their ways.
            (Reach::of(self.context, &clients, Verdict::No), Verdict::No)
        } else {
            (self.follow(&clients)?, self.lets_in_any(&clients.found)?)
        };
        if now.max(later) != Verdict::No
            && mount_target::for_everybody(self.context, &clients.found)?.is_empty()
        {
            let allowed = attempt(policy::admits_somebody(self.context))?;
            reach.connects = now.max(later).min(allowed.unwrap_or(Verdict::Unknown));
        }
        let own = self.context.question.network.as_ref();
        let is_neighbour =
            own.is_some_and(|own| reach.networks.iter().any(|network| network.id == own.id));
        let is_listed = is_neighbour || reach.connects.max(reach.mounts) != Verdict::No;
        Ok(is_listed.then_some(reach))
    }

    fn follow(&self, clients: &Clients) -> Evidence<Reach> {
        let diagnosis = judge(self.context, clients)?;
        let findings = diagnosis.failures().map(|entry| &entry.finding);
        let (of_future, of_present): (Vec<_>, Vec<_>) =
            findings.partition(|finding| finding.is_about_future_nodes());
        let doubts = of_present
            .iter()
            .filter(|finding| finding.verdict == Verdict::Unknown);
        Ok(Reach {
            doubts: doubts
                .map(|finding| (finding.check, finding.message()))
                .collect(),
            cause: of_present
                .into_iter()
                .min_by_key(|finding| finding.verdict)
                .cloned(),
            by_subnet: by_subnet(&diagnosis, clients),
            future_fault: of_future.first().copied().cloned(),
            ..Reach::of(self.context, clients, diagnosis.verdict())
        })
    }

    /// Whether the rules admit nodes that a cluster does not have now, and may start.
    fn lets_in_later(
        &self,
        cluster: &Cluster,
        clients: &Clients,
        exposure: &Exposure,
    ) -> Evidence<Verdict> {
        let running = clients
            .found
            .iter()
            .filter(|client| client.presence != Presence::OnlyGroup);
        let carried = running.flat_map(|client| client.host.groups.clone());
        let admitted = if exposure.admits_unused_group(cluster, &carried.collect()) {
            Verdict::Yes
        } else if clients.are_all_idle {
            exposure.admits_any_address(self.context, cluster)?
        } else {
            Verdict::No
        };
        Ok(match self.context.mounting.access {
            Access::Policy | Access::Hidden => admitted,
            // These go by an address that is not known yet.
            Access::FirstExportOption | Access::NarrowestExportOption => {
                admitted.min(Verdict::Unknown)
            }
        })
    }

    /// Whether the storage's own rules admit none of the clients, on whatever way they come.
    fn shut_out(&self, clients: &[Client]) -> Evidence<bool> {
        let context = self.context;
        let listed = context.inventory.endpoints(&context.question.resource)?;
        if self.firewalls.is_empty() || !listed.unseen.is_empty() {
            return Ok(false);
        }
        let mut flows = context.mount.flows();
        flows.retain(|flow| flow.opener == Side::Nodes && flow.is_required);
        let is_stopped = |firewall: &Firewall, client: &Client| {
            // Without an address of this family, it may still come through a gateway that translates.
            let Some(address) = client.host.address(is_v6(&firewall.end.address)) else {
                return false;
            };
            let other = PathEnd {
                host: &client.host,
                address,
                is_floating: false,
                side: Side::Nodes,
            };
            flows.iter().any(|flow| {
                let rule_verdict = firewall.passes(&Traffic {
                    direction: Direction::Ingress,
                    protocol: flow.ports.protocol,
                    port: flow.ports.first,
                    source_ports: &flow.source_ports,
                    other: &other,
                    references: Verdict::Yes,
                });
                rule_verdict.verdict == Verdict::No
            })
        };
        let mut firewalls = self.firewalls.iter();
        Ok(firewalls.all(|firewall| clients.iter().all(|client| is_stopped(firewall, client))))
    }

    /// Whether some client gets through to some endpoint, and past the options of some export.
    fn lets_in_any(&self, clients: &[Client]) -> Evidence<Verdict> {
        let (context, mut best) = (self.context, Verdict::No);
        for client in clients {
            for server in &self.servers {
                for path in NetworkPath::all_between(context, client, &server.host) {
                    let findings = check_network_path(context, &path)?.into_iter();
                    let (of_shares, of_network): (Vec<_>, Vec<_>) =
                        findings.partition(|finding| finding.check == Check::Policy);
                    let of_best_share = of_shares.iter().map(|finding| finding.verdict).max();
                    let verdicts = of_network.iter().map(|finding| finding.verdict);
                    best = best.max(
                        verdicts
                            .chain(of_best_share)
                            .fold(Verdict::Yes, Verdict::min),
                    );
                    if best == Verdict::Yes {
                        return Ok(best);
                    }
                }
            }
        }
        Ok(best)
    }
}
