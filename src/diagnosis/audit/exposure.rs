//! What the storage's own rules admit, whoever happens to be running now.

use std::collections::{BTreeMap, BTreeSet};

use ipnet::{IpNet, Ipv4Net, Ipv6Net};

use crate::core::catalog::ports::Ports;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{AccountId, GroupId, Groups};
use crate::core::model::inventory::Evidence;
use crate::core::model::location::{Location, Network};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::model::topology::{covers, overlap};
use crate::core::ownership::owner;
use crate::diagnosis::checks::firewall::Firewall;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::Verdict;

/// The sources of the rules that open one of the storage's ports.
#[derive(Default)]
pub struct Exposure<'a> {
    /// Each with the lowest port that it opens.
    ranges: BTreeMap<IpNet, Ports>,
    /// Each with its account, unless that is the storage's, and the clusters that its tags name.
    groups: BTreeMap<&'a GroupId, (Option<&'a Location>, Vec<String>)>,
    /// The groups of accounts that are not read, each with its account.
    pub foreign_groups: BTreeMap<&'a GroupId, &'a AccountId>,
}

impl<'a> Exposure<'a> {
    pub fn of(context: &CheckContext<'a>, firewalls: &'a [Firewall]) -> Evidence<Self> {
        let mut exposure = Self::default();
        for firewall in firewalls {
            let own = firewall.end.host.groups.iter();
            let own = own.filter_map(|id| context.group(id));
            let accounts = BTreeMap::from_iter(own.flat_map(|group| &group.peer_accounts));
            for rule in &firewall.rules {
                match (&rule.peer, opened_port(context, rule)) {
                    (Peer::Range(range), Some(ports)) => {
                        let lowest = exposure.ranges.entry(range.trunc()).or_insert(ports);
                        *lowest = ports.min(*lowest);
                    }
                    (Peer::Group(id), Some(_)) => {
                        exposure.add_group(context, id, accounts.get(id).copied())?;
                    }
                    // A prefix list is left only if it could not be read, which is reported.
                    (Peer::PrefixList(_), _) | (_, None) => {}
                }
            }
        }
        Ok(exposure)
    }

    fn add_group(
        &mut self,
        context: &CheckContext<'a>,
        id: &'a GroupId,
        account: Option<&'a AccountId>,
    ) -> Evidence<()> {
        let foreign = account.filter(|theirs| !context.is_account(context.location, theirs));
        let location = context.accounts.with_id(foreign.map(|theirs| &**theirs));
        if let (Some(theirs), None) = (foreign, location) {
            self.foreign_groups.insert(id, theirs);
            return Ok(());
        }
        let group = match (account, context.group(id).filter(|_| foreign.is_none())) {
            (_, Some(group)) => group,
            // It has been deleted.
            (None, None) if context.capabilities.names_peer_accounts => return Ok(()),
            (_, None) => context
                .inventory
                .group(&location.unwrap_or(context.location).locate(id))?,
        };
        let clusters = owner::clusters_of_node(&group.tags, context.storage.kind.cloud(), &[]);
        self.groups.insert(id, (location, clusters));
        Ok(())
    }

    /// The ranges of an address family that they cover whole, if there is one.
    pub fn internet(&self) -> Option<Vec<(IpNet, Ports)>> {
        let ranges = Vec::from_iter(self.ranges.keys().copied());
        let mut families = [Ipv4Net::default().into(), Ipv6Net::default().into()].into_iter();
        let whole: IpNet = families.find(|family| covers(&ranges, family))?;
        Some(self.ranges_where(|range| whole.contains(range)))
    }

    /// The ranges that reach beyond these networks.
    pub fn beyond(
        &self,
        context: &CheckContext,
        networks: &BTreeSet<Network>,
    ) -> Evidence<Vec<(IpNet, Ports)>> {
        let mut inside = Vec::new();
        for network in networks.iter().filter(|_| !self.ranges.is_empty()) {
            inside.extend(&context.inventory.address_space(network)?.ranges);
        }
        Ok(self.ranges_where(|range| !covers(&inside, range)))
    }

    fn ranges_where(&self, test: impl Fn(&IpNet) -> bool) -> Vec<(IpNet, Ports)> {
        let all = self.ranges.iter().map(|(range, ports)| (*range, *ports));
        all.filter(|(range, _)| test(range)).collect()
    }

    /// The clusters that the tags of the admitted groups name.
    pub fn tagged_clusters(&self) -> impl Iterator<Item = Cluster> {
        let tagged = self.groups.values();
        tagged
            .flat_map(|(account, names)| names.iter().map(|name| Cluster::named_in(*account, name)))
    }

    pub fn admits_group_of(&self, account: &Location) -> bool {
        self.groups.values().any(|(own, _)| *own == Some(account))
    }

    pub fn has_ranges(&self) -> bool {
        !self.ranges.is_empty()
    }

    pub fn admits_some_of(&self, range: &IpNet) -> bool {
        self.ranges.keys().any(|admitted| overlap(admitted, range))
    }

    /// Whether a rule names a group that is tagged for a cluster, other than those that its clients carry now.
    pub fn admits_unused_group(&self, cluster: &Cluster, carried: &Groups) -> bool {
        let names = cluster.names();
        self.groups.iter().any(|(id, (account, tagged))| {
            *account == cluster.account()
                && !carried.contains(id)
                && tagged.iter().any(|name| names.contains(&name.as_str()))
        })
    }

    /// Whether the ranges admit a node that a cluster starts anywhere in the storage's network.
    pub fn admits_any_address(
        &self,
        context: &CheckContext,
        cluster: &Cluster,
    ) -> Evidence<Verdict> {
        let network = context.question.network.as_ref();
        let Some(network) = network.filter(|_| !self.ranges.is_empty()) else {
            return Ok(Verdict::No);
        };
        let key = cluster.located(context.location);
        let in_its_account = Network {
            location: key.location.clone(),
            ..network.clone()
        };
        if !context.inventory.clusters(&in_its_account)?.contains(&key) {
            return Ok(Verdict::No);
        }
        let ranges = Vec::from_iter(self.ranges.keys().copied());
        let of_block = |block: &IpNet| match covers(&ranges, block) {
            true => Verdict::Yes,
            false if ranges.iter().any(|range| overlap(range, block)) => Verdict::Unknown,
            false => Verdict::No,
        };
        let blocks = &context
            .inventory
            .address_space(&context.location.network(&network.id))?
            .ranges;
        Ok(Verdict::any(blocks.iter().map(of_block)))
    }
}

/// The first of the storage's own ports that a rule admits.
pub fn opened_port(context: &CheckContext, rule: &Rule) -> Option<Ports> {
    let row = context.storage.kind.row();
    let ports = row.ports.iter().chain(row.other_ports);
    ports.copied().find(|ports| {
        (ports.first..=ports.last).any(|port| rule.opens(Direction::Ingress, ports.protocol, port))
    })
}
