//! How far each of many clusters gets with one piece of storage.
//!
//! Two questions are kept apart. Whether a cluster can *mount* is what `explain` says, and takes all its clients.
//! Whether it can *connect* takes only one client and any endpoint, since a name that does not resolve, or a zone
//! with no mount target, keeps out nobody who knows an address.

use std::collections::BTreeSet;

use super::exposure::{Exposure, opened_port};
use crate::core::cluster::Cluster;
use crate::core::ids::NetworkId;
use crate::core::inventory::{Known, attempt};
use crate::core::mounting::Access;
use crate::core::rule::{Direction, Rule};
use crate::diagnosis::clients::{Client, Clients};
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::mount::Side;
use crate::diagnosis::rules::{Firewall, Traffic};
use crate::diagnosis::scene::Scene;
use crate::diagnosis::way::{End, Server, Way, is_v6};
use crate::diagnosis::{check_way, judge, mount_target, policy};

pub struct Reach {
    pub mounts: Verdict,
    /// The first of the worst findings, where the whole way was followed.
    pub cause: Option<Finding>,
    /// The networks that its clients are in.
    pub networks: BTreeSet<NetworkId>,
    /// It is asked only of clusters that are no owners.
    pub connects: Verdict,
}

impl Reach {
    fn of(clients: &Clients, mounts: Verdict) -> Self {
        let hosts = clients.found.iter().map(|client| &client.host);
        Self {
            mounts,
            cause: None,
            networks: hosts.map(|host| host.network.clone()).collect(),
            connects: Verdict::No,
        }
    }
}

/// The storage's side of every way, put together once for all the clusters.
pub struct Doors<'a> {
    scene: &'a Scene<'a>,
    servers: Vec<&'a Server>,
    pub firewalls: Vec<Firewall<'a>>,
}

/// One end for each server and address family.
pub fn ends<'a>(scene: &Scene, servers: &'a [Server]) -> Vec<End<'a>> {
    let of_server = |server: &'a Server| {
        server.host.addresses.iter().map(|address| End {
            host: &server.host,
            address: *address,
            is_floating: scene.storage.serving.floating.is_some(),
            side: Side::Storage,
        })
    };
    let distinct = scene.alike.servers(&Vec::from_iter(servers));
    distinct.into_iter().flat_map(of_server).collect()
}

impl<'a> Doors<'a> {
    pub fn of(scene: &'a Scene, servers: &'a [Server], ends: &'a [End]) -> Known<Self> {
        let matters = |rule: &Rule| opened_port(scene, rule).is_some();
        let firewalls = ends.iter().map(|end| Firewall::of(scene, end, matters));
        Ok(Self {
            scene,
            servers: scene.alike.servers(&Vec::from_iter(servers)),
            firewalls: firewalls.collect::<Known<_>>()?,
        })
    }

    pub fn of_owner(&self, cluster: &Cluster) -> Known<Reach> {
        self.follow(&Clients::of_cluster(self.scene, cluster)?)
    }

    /// `None` for a cluster that has no client in the storage's network, and cannot get in.
    pub fn of_other(&self, cluster: &Cluster, exposure: &Exposure) -> Known<Option<Reach>> {
        let clients = Clients::of_cluster(self.scene, cluster)?;
        let later = self.lets_in_later(cluster, &clients, exposure)?;
        let (mut reach, now) = if clients.are_all_idle {
            if later == Verdict::No {
                return Ok(None);
            }
            (self.follow(&clients)?, Verdict::No)
        } else if clients.doubts.is_empty() && self.shut_out(&clients.found)? {
            // Most clusters are admitted by no rule, and that settles it without following their ways.
            (Reach::of(&clients, Verdict::No), Verdict::No)
        } else {
            (self.follow(&clients)?, self.lets_in_any(&clients.found)?)
        };
        if now.max(later) != Verdict::No
            && mount_target::for_everybody(self.scene, &clients.found)?.is_empty()
        {
            let allowed = attempt(policy::admits_somebody(self.scene))?;
            reach.connects = now.max(later).min(allowed.unwrap_or(Verdict::Unknown));
        }
        let own = self.scene.question.network.as_ref();
        let is_neighbour = own.is_some_and(|network| reach.networks.contains(&network.id));
        let is_listed = is_neighbour || reach.connects.max(reach.mounts) != Verdict::No;
        Ok(is_listed.then_some(reach))
    }

    fn follow(&self, clients: &Clients) -> Known<Reach> {
        let diagnosis = judge(self.scene, clients)?;
        Ok(Reach {
            cause: diagnosis.cause().map(|entry| entry.finding.clone()),
            ..Reach::of(clients, diagnosis.verdict())
        })
    }

    /// Whether the rules admit nodes that a cluster does not have now, and may start.
    fn lets_in_later(
        &self,
        cluster: &Cluster,
        clients: &Clients,
        exposure: &Exposure,
    ) -> Known<Verdict> {
        let running = clients.found.iter().filter(|client| !client.is_supposed);
        let carried = running.flat_map(|client| client.host.groups.clone());
        let admitted = if exposure.admits_unused_group(cluster, &carried.collect()) {
            Verdict::Yes
        } else if clients.are_all_idle {
            exposure.admits_any_address(self.scene, cluster)?
        } else {
            Verdict::No
        };
        Ok(match self.scene.mounting.access {
            Access::Policy | Access::Hidden => admitted,
            // These go by an address that is not known yet.
            Access::FirstExportOption | Access::NarrowestExportOption => {
                admitted.min(Verdict::Unknown)
            }
        })
    }

    /// Whether the storage's own rules admit none of the clients, on whatever way they come.
    fn shut_out(&self, clients: &[Client]) -> Known<bool> {
        let scene = self.scene;
        let listed = scene.inventory.endpoints(&scene.question.resource)?;
        if self.firewalls.is_empty() || !listed.unseen.is_empty() {
            return Ok(false);
        }
        let mut flows = scene.mount.flows();
        flows.retain(|flow| flow.opener == Side::Nodes && flow.is_required);
        let is_stopped = |firewall: &Firewall, client: &Client| {
            // Without an address of this family, it may still come through a gateway that translates.
            let Some(address) = client.host.address(is_v6(&firewall.end.address)) else {
                return false;
            };
            let other = End {
                host: &client.host,
                address,
                is_floating: false,
                side: Side::Nodes,
            };
            flows.iter().any(|flow| {
                let passing = firewall.passes(&Traffic {
                    direction: Direction::Ingress,
                    protocol: flow.ports.protocol,
                    port: flow.ports.first,
                    source_ports: &flow.source_ports,
                    other: &other,
                    references: Verdict::Yes,
                });
                passing.verdict == Verdict::No
            })
        };
        let mut firewalls = self.firewalls.iter();
        Ok(firewalls.all(|it| clients.iter().all(|client| is_stopped(it, client))))
    }

    /// Whether some client gets through to some endpoint, and past the options of some export.
    fn lets_in_any(&self, clients: &[Client]) -> Known<Verdict> {
        let (scene, mut best) = (self.scene, Verdict::No);
        for client in clients {
            for server in &self.servers {
                for way in Way::all_between(scene, client, &server.host) {
                    let findings = check_way(scene, &way)?.into_iter();
                    let (of_shares, of_network): (Vec<_>, Vec<_>) =
                        findings.partition(|it| it.check == Check::Policy);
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
