//! Where a question is asked. Two accounts may each have a cluster of one name, and see different parts of a shared VPC.

use std::collections::BTreeSet;
use std::fmt;
use std::ops::Deref;
use std::sync::Arc;

use super::ids::{AccountId, NetworkId, ProfileName, RegionName};
use crate::core::catalog::clouds::{Capabilities, Cloud, Lookup};

/// One account or tenancy, in one region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub cloud: Cloud,
    /// A command that reads one AWS account does not always ask which it is.
    pub account: Option<AccountId>,
    pub region: Option<RegionName>,
    /// Only where a command reads several accounts. One whose credentials fail has a profile and no account.
    pub profile: Option<ProfileName>,
}

/// The accounts that a command reads as one network. There are none where it reads only one.
#[derive(Clone, Debug, Default)]
pub struct Accounts(Arc<[Location]>);

impl Accounts {
    pub fn are_several(&self) -> bool {
        !self.0.is_empty()
    }

    pub fn other_than<'a>(
        &'a self,
        own: &Location,
    ) -> impl Iterator<Item = &'a Location> + use<'a> {
        let own = self.0.iter().position(|location| location == own);
        let numbered = self.0.iter().enumerate();
        numbered.filter_map(move |(at, location)| (Some(at) != own).then_some(location))
    }

    pub fn starting_with<'a>(&'a self, own: &'a Location) -> impl Iterator<Item = &'a Location> {
        [own].into_iter().chain(self.other_than(own))
    }

    pub fn with_id(&self, account: Option<&str>) -> Option<&Location> {
        let mut all = self.0.iter();
        all.find(|location| account.is_some() && location.account.as_deref() == account)
    }
}

impl FromIterator<Location> for Accounts {
    fn from_iter<I: IntoIterator<Item = Location>>(all: I) -> Self {
        Self(all.into_iter().collect())
    }
}

/// An id or a filter, and where to ask about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Located<T> {
    pub key: T,
    pub location: Location,
}

/// A VPC or a VCN, and where to ask about it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Network {
    pub id: NetworkId,
    pub location: Location,
    /// On OCI, those in which its groups and clusters are sought.
    pub compartments: BTreeSet<String>,
}

/// What one read covers: all of a network or a region, or one id. The answer has the same form for both.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Extent<Whole, Id> {
    All(Whole),
    One(Located<Id>),
}

impl Location {
    /// With no word on the account or the region.
    pub fn on(cloud: Cloud) -> Self {
        Self {
            cloud,
            account: None,
            region: None,
            profile: None,
        }
    }

    /// Whether a person may call it so: by its profile, or by its account's id.
    pub fn answers_to(&self, name: &str) -> bool {
        [self.profile.as_deref(), self.account.as_deref()].contains(&Some(name))
    }

    pub fn capabilities(&self) -> &'static Capabilities {
        self.cloud.capabilities()
    }

    pub fn locate<T: Clone>(&self, key: &T) -> Located<T> {
        Located {
            key: key.clone(),
            location: self.clone(),
        }
    }

    pub fn network(&self, id: &NetworkId) -> Network {
        Network {
            id: id.clone(),
            location: self.clone(),
            compartments: BTreeSet::new(),
        }
    }

    /// The read that this cloud has for one of the things in `whole`.
    pub fn extent<Whole: Clone, Id: Clone>(&self, whole: &Whole, id: &Id) -> Extent<Whole, Id> {
        match self.capabilities().lookup {
            Lookup::Listed => Extent::All(whole.clone()),
            Lookup::ById => Extent::One(self.locate(id)),
        }
    }
}

impl fmt::Display for Location {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match (&self.account, &self.profile) {
            (Some(account), Some(profile)) => {
                write!(f, "the account {account} (profile {profile})")
            }
            (Some(account), None) => write!(f, "the account {account}"),
            (None, Some(profile)) => write!(f, "the profile {profile}"),
            (None, None) => f.write_str("this account"),
        }
    }
}

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.key
    }
}
