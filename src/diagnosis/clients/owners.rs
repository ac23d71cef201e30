//! Which account's cluster a name stands for. A tag gives only the name, and several accounts may each have one.

use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::inventory::{Evidence, Inventory, all, attempt, both};
use crate::core::model::location::Location;
use crate::core::ownership::owner;
use crate::diagnosis::causes::DiscoveryCause;
use crate::diagnosis::context::CheckContext;

/// What an owner's name stands for.
#[derive(Default)]
pub struct Resolved {
    pub clusters: Vec<Cluster>,
    /// Those of which one is meant, and it is not known which.
    pub namesakes: Vec<Cluster>,
    pub doubt: Option<DiscoveryCause>,
}

/// The clusters of one name in some accounts.
#[derive(Default)]
pub struct Search {
    pub found: Vec<Cluster>,
    /// Why there may be more.
    pub unread: Option<CloudError>,
}

impl Search {
    /// `own` is the storage's account.
    pub fn among<'a>(
        inventory: &Inventory,
        own: &Location,
        accounts: impl IntoIterator<Item = &'a Location>,
        name: &str,
    ) -> Evidence<Self> {
        let look_in = |location: &Location| {
            let (listed, nodes) =
                both(inventory.all_clusters(location), inventory.nodes(location))?;
            let exists = listed.iter().any(|cluster| cluster.name() == name)
                || nodes
                    .iter()
                    .any(|node| node.clusters.iter().any(|tagged| tagged == name));
            Ok(exists.then(|| {
                Cluster::named_in(Some(location).filter(|location| *location != own), name)
            }))
        };
        let mut search = Self::default();
        for result in all(accounts
            .into_iter()
            .map(|location| attempt(look_in(location))))?
        {
            match result {
                Ok(found) => search.found.extend(found),
                Err(error) => search.unread = search.unread.or(Some(error)),
            }
        }
        Ok(search)
    }

    /// The storage's own account comes first, and the others count only if that is known to have no such cluster.
    pub fn nearest<'a>(
        inventory: &Inventory,
        own: &Location,
        others: impl IntoIterator<Item = &'a Location>,
        name: &str,
    ) -> Evidence<Self> {
        let at_home = Self::among(inventory, own, [own], name)?;
        if at_home.found.is_empty() && at_home.unread.is_none() {
            Self::among(inventory, own, others, name)
        } else {
            Ok(at_home)
        }
    }
}

pub fn resolve(context: &CheckContext, named: &Cluster) -> Evidence<Resolved> {
    let (inventory, own, name) = (context.inventory, context.location, named.name());
    let tags = inventory.tags(&context.question.resource).ok();
    let ids = Vec::from_iter(tags.into_iter().flat_map(owner::accounts));
    if !matches!(named, Cluster::Named(_)) || ids.is_empty() && !context.accounts.are_several() {
        return Ok(Resolved {
            clusters: vec![named.clone()],
            ..Resolved::default()
        });
    }
    let account = |id: &str| {
        let mut read = context.accounts.starting_with(own);
        read.find(|location| context.is_account(location, id))
    };
    let accounts = Vec::from_iter(ids.iter().filter_map(|id| account(id)));
    let Search { mut found, unread } = match ids[..] {
        [] => Search::nearest(inventory, own, context.accounts.other_than(own), name)?,
        _ => Search::among(inventory, own, accounts.iter().copied(), name)?,
    };
    let mut resolved = Resolved::default();
    if ids.is_empty() && found.len() > 1 {
        let titles = found.iter().map(|cluster| cluster.title().to_owned());
        resolved.doubt = Some(DiscoveryCause::SeveralAccounts {
            clusters: titles.collect(),
        });
        resolved.namesakes = found;
        return Ok(resolved);
    }
    let unlisted = ids.iter().find(|id| account(id).is_none());
    resolved.doubt = match (unlisted, unread) {
        (Some(id), _) => Some(DiscoveryCause::AccountNotRead {
            account: (*id).to_owned(),
        }),
        (None, Some(error)) => Some(DiscoveryCause::Unread {
            error: error.message,
        }),
        (None, None) => None,
    };
    if found.is_empty() && resolved.doubt.is_none() {
        let expected = accounts
            .first()
            .and_then(|location| context.if_foreign(location));
        found.push(Cluster::named_in(expected, name));
    }
    resolved.clusters = found;
    Ok(resolved)
}
