//! How far each of many clusters gets with one piece of storage.
//!
//! Two questions are kept apart. Whether a cluster can *mount* is what `explain` says, and takes all its clients.
//! Whether it can *connect* takes only one client and any endpoint, since a name that does not resolve, or a zone
//! with no mount target, keeps out nobody who knows an address.

use super::clients::{Client, Clients};
use super::finding::{Check, Finding, Verdict, or_unknown};
use super::mount::Side;
use super::rules::{Firewall, Traffic};
use super::scene::Scene;
use super::way::{End, Server, Way, is_v6};
use super::{check_way, judge, mount_target, policy};
use crate::core::cluster::Cluster;
use crate::core::inventory::Known;
use crate::core::ports::Ports;
use crate::core::rule::{Direction, Peer, Rule};

pub struct Reach {
    pub mounts: Verdict,
    /// The first of the worst findings, where the whole way was followed.
    pub cause: Option<Finding>,
    /// Whether it has a client in the storage's network.
    pub is_neighbour: bool,
    /// It is asked only of clusters that are no owners.
    pub connects: bool,
}

/// The storage's side of every way, put together once for all the clusters.
pub struct Doors<'a> {
    scene: &'a Scene<'a>,
    servers: Vec<&'a Server>,
    firewalls: Vec<Firewall<'a>>,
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

    /// A rule's range and the storage's ports that it opens, if one admits every address.
    pub fn open_to_the_internet(&self) -> Option<(&Peer, Ports)> {
        let rules = self.firewalls.iter().flat_map(|firewall| &firewall.rules);
        let widest =
            rules.filter(|it| matches!(it.peer, Peer::Range(range) if range.prefix_len() == 0));
        widest
            .filter_map(|rule| Some((&rule.peer, opened_port(self.scene, rule)?)))
            .min()
    }

    pub fn of_owner(&self, cluster: &Cluster) -> Known<Reach> {
        self.follow(&Clients::of_cluster(self.scene, cluster)?)
    }

    /// `None` for a cluster that has no client.
    pub fn of_other(&self, cluster: &Cluster) -> Known<Option<Reach>> {
        let clients = Clients::of_cluster(self.scene, cluster)?;
        if clients.are_all_idle {
            return Ok(None);
        }
        // Most clusters are admitted by no rule, and that settles it without following their ways.
        if clients.doubts.is_empty() && self.shut_out(&clients.found)? {
            return Ok(Some(Reach {
                mounts: Verdict::No,
                cause: None,
                is_neighbour: self.has_neighbour(&clients),
                connects: false,
            }));
        }
        let mut reach = self.follow(&clients)?;
        reach.connects = reach.mounts == Verdict::Yes || self.let_in_any(&clients.found)?;
        Ok(Some(reach))
    }

    fn follow(&self, clients: &Clients) -> Known<Reach> {
        let diagnosis = judge(self.scene, clients)?;
        Ok(Reach {
            mounts: diagnosis.verdict(),
            cause: diagnosis.cause().map(|entry| entry.finding.clone()),
            is_neighbour: self.has_neighbour(clients),
            connects: false,
        })
    }

    fn has_neighbour(&self, clients: &Clients) -> bool {
        let network = self.scene.question.network.as_ref().map(|it| &it.id);
        let mut hosts = clients.found.iter().map(|client| &client.host);
        hosts.any(|host| Some(&host.network) == network)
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

    /// Whether some client is known to get through to some endpoint, and to be let in there.
    fn let_in_any(&self, clients: &[Client]) -> Known<bool> {
        let scene = self.scene;
        let is_yes = |finding: &Finding| finding.verdict == Verdict::Yes;
        let unready = mount_target::for_everybody(scene, clients)?;
        if !unready.is_empty()
            || !or_unknown(Check::Policy, policy::check(scene))?
                .iter()
                .all(is_yes)
        {
            return Ok(false);
        }
        for client in clients {
            for server in &self.servers {
                for way in Way::all_between(scene, client, &server.host) {
                    let findings = check_way(scene, &way)?.into_iter();
                    let (of_shares, of_network): (Vec<_>, Vec<_>) =
                        findings.partition(|it| it.check == Check::Policy);
                    if of_network.iter().all(is_yes)
                        && (of_shares.is_empty() || of_shares.iter().any(is_yes))
                    {
                        return Ok(true);
                    }
                }
            }
        }
        Ok(false)
    }
}

/// The first of the storage's own ports that a rule admits.
fn opened_port(scene: &Scene, rule: &Rule) -> Option<Ports> {
    let ports = scene.storage.kind.row().ports.iter();
    ports.copied().find(|ports| {
        (ports.first..=ports.last).any(|port| rule.opens(Direction::Ingress, ports.protocol, port))
    })
}
