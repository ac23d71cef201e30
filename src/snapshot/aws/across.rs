//! What a snapshot of several accounts reads in one for the sake of another.

use std::collections::BTreeSet;

use super::read::AccountReads;
use crate::core::model::location::Accounts;
use crate::core::model::needs::{Fact, Need};

/// Every account's gateways, each shared VPC as its owner sees it, and the groups that another account's rules name.
pub fn wanted(all: &[&AccountReads]) -> BTreeSet<Need> {
    let accounts = Accounts::from_iter(all.iter().map(|reads| reads.location.clone()));
    let facts = || {
        all.iter()
            .flat_map(|reads| reads.known.facts().map(|fact| (&reads.location, fact)))
    };
    let groups = facts().flat_map(|(location, fact)| match fact {
        Fact::Groups(_, groups) => Vec::from_iter(groups.iter().map(|group| (location, group))),
        _ => Vec::new(),
    });
    let groups = Vec::from_iter(groups);
    let listed = BTreeSet::from_iter(
        groups
            .iter()
            .map(|(location, group)| (*location, &group.id)),
    );
    let mut needs = BTreeSet::from_iter(
        all.iter()
            .map(|reads| Need::TransitGateways(reads.location.clone())),
    );
    for (location, group) in groups {
        for (id, account) in group.peers_outside(location.account.as_deref()) {
            let unlisted = accounts
                .with_id(Some(account))
                .filter(|owner| !listed.contains(&(*owner, id)));
            needs.extend(unlisted.map(|owner| Need::Group(owner.locate(id))));
        }
    }
    for (_, fact) in facts() {
        if let Fact::AddressSpace(network, space) = fact {
            let owner = accounts.with_id(space.account.as_deref());
            needs.extend(owner.map(|owner| Need::Groups(owner.network(&network.id))));
        }
    }
    needs
}
