//! The look-ups that take several facts, or one item of a fact: an interface's rules, a subnet's route table.

use super::error::CloudError;
use super::ids::{GroupId, Groups, PeeringId, SecurityListId, SubnetId};
use super::inventory::{Evidence, Inventory, MissingEvidence, all, attempt, both};
use super::location::{Extent, Location, Network};
use super::needs::Need;
use super::resources::{Group, Subnet};
use super::rule::{Rule, RuleSet};
use super::topology::{Acl, Peering, RouteTable};
use crate::core::catalog::clouds::Lookup;

/// The rules that apply at an interface: those of its groups, and of its subnet's security lists.
#[derive(Default)]
pub struct EffectiveRules<'a> {
    pub rules: Vec<&'a Rule>,
    /// The groups that their network's list lacks, since they are another account's or have been deleted.
    pub unseen: Vec<GroupId>,
    /// The rule sets that could not be read.
    pub unread: Vec<(Need, CloudError)>,
}

impl<'a> EffectiveRules<'a> {
    /// For a decision that cannot do without a rule set whose read failed.
    pub fn all_read(self) -> Evidence<Vec<&'a Rule>> {
        match self.unread.into_iter().next() {
            Some((need, error)) => Err(MissingEvidence::Unread(need.into(), error)),
            None => Ok(self.rules),
        }
    }
}

impl Inventory {
    /// With no subnet, only the groups' rules.
    pub fn effective_rules(
        &self,
        network: &Network,
        groups: &Groups,
        subnet: Option<&SubnetId>,
    ) -> Evidence<EffectiveRules<'_>> {
        let (location, mut effective, mut sets) =
            (&network.location, EffectiveRules::default(), Vec::new());
        for id in groups {
            match location.capabilities().lookup {
                Lookup::ById => sets.push(RuleSet::Group(id.clone())),
                Lookup::Listed => match self
                    .group_in(network, id)?
                    .and_then(|group| group.rules.as_ref())
                {
                    Some(rules) => effective.rules.extend(rules),
                    None => effective.unseen.push(id.clone()),
                },
            }
        }
        let read = |set: RuleSet| {
            let key = location.locate(&set);
            Ok(attempt(self.rules(&key))?.map_err(|error| (Need::Rules(key), error)))
        };
        let lists = subnet.map_or(Ok(&[][..]), |id| self.security_lists(location, id));
        let of_lists =
            lists.and_then(|lists| all(lists.iter().cloned().map(RuleSet::SecurityList).map(read)));
        let (of_groups, of_lists) = both(all(sets.into_iter().map(read)), of_lists)?;
        for reading in of_groups.into_iter().chain(of_lists) {
            match reading {
                Ok(rules) => effective.rules.extend(rules),
                Err(failure) => effective.unread.push(failure),
            }
        }
        Ok(effective)
    }

    pub fn security_lists(
        &self,
        location: &Location,
        subnet: &SubnetId,
    ) -> Evidence<&[SecurityListId]> {
        if !location.capabilities().has_security_lists {
            return Ok(&[]);
        }
        Ok(self
            .subnet(location, subnet)?
            .map_or(&[], |subnet| &subnet.security_lists))
    }

    /// `None`, here and below, for what this account cannot see.
    pub fn group_in(&self, network: &Network, id: &GroupId) -> Evidence<Option<&Group>> {
        Ok(match network.location.capabilities().lookup {
            Lookup::Listed => self.groups(network)?.iter().find(|group| group.id == *id),
            Lookup::ById => Some(self.group(&network.location.locate(id))?),
        })
    }

    /// For a subnet whose network is not known.
    pub fn subnet(&self, location: &Location, id: &SubnetId) -> Evidence<Option<&Subnet>> {
        Ok(self.subnets(&Extent::One(location.locate(id)))?.first())
    }

    pub fn subnet_in(&self, network: &Network, id: &SubnetId) -> Evidence<Option<&Subnet>> {
        let subnets = self.subnets(&network.location.extent(network, id))?;
        Ok(subnets.iter().find(|subnet| subnet.id == *id))
    }

    pub fn route_table_of(
        &self,
        network: &Network,
        subnet: &SubnetId,
    ) -> Evidence<Option<&RouteTable>> {
        let location = &network.location;
        match location.capabilities().lookup {
            Lookup::Listed => {
                let tables = self.route_tables(&Extent::All(network.clone()))?;
                let own = tables.iter().find(|table| table.subnets.contains(subnet));
                Ok(own.or_else(|| tables.iter().find(|table| table.is_main)))
            }
            Lookup::ById => match self
                .subnet(location, subnet)?
                .and_then(|subnet| subnet.route_table.as_ref())
            {
                Some(id) => Ok(self
                    .route_tables(&Extent::One(location.locate(id)))?
                    .first()),
                None => Ok(None),
            },
        }
    }

    pub fn acl_of(&self, network: &Network, subnet: &SubnetId) -> Evidence<Option<&Acl>> {
        let acls = self.acls(network)?;
        let own = acls.iter().find(|acl| acl.subnets.contains(subnet));
        Ok(own.or_else(|| acls.iter().find(|acl| acl.is_default)))
    }

    pub fn peering(&self, location: &Location, id: &PeeringId) -> Evidence<Option<&Peering>> {
        let peerings = self.peerings(&location.extent(location, id))?;
        Ok(peerings.iter().find(|peering| peering.id == *id))
    }
}
