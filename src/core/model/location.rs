//! Where a question is asked. Two accounts may each have a cluster of one name, and see different parts of a shared VPC.

use std::collections::BTreeSet;
use std::ops::Deref;

use super::ids::{AccountId, NetworkId, RegionName};
use crate::core::catalog::clouds::{Capabilities, Cloud, Lookup};

/// One account or tenancy, in one region.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Location {
    pub cloud: Cloud,
    /// A command that reads one AWS account does not always ask which it is.
    pub account: Option<AccountId>,
    pub region: Option<RegionName>,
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
        }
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

impl<T> Deref for Located<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.key
    }
}
