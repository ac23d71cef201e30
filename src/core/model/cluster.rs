//! What makes a cluster the same cluster: its name on AWS, and its OCID on OKE.
//!
//! OKE's names are not unique and can be changed, so there a name is only a way to find an OCID.

use serde::{Deserialize, Serialize};
use std::collections::BTreeSet;

use jiff::Timestamp;

use super::ids::{ClusterLabel, short_id};
use super::location::{Located, Location};
use crate::core::join;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cluster {
    Named(String),
    Oke(OkeCluster),
    /// One on AWS, in another account than the storage. Only a diagnosis has such.
    Foreign(Box<ForeignCluster>),
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct ForeignCluster {
    location: Location,
    name: String,
    /// `PROFILE/NAME`.
    qualified: String,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct OkeCluster {
    pub id: String,
    pub name: String,
    pub state_id: Option<String>,
    pub compartment: String,
}

impl Cluster {
    /// With no account, it is in the storage's.
    pub fn named_in(account: Option<&Location>, name: &str) -> Self {
        match account {
            None => Self::Named(name.to_owned()),
            Some(location) => Self::Foreign(Box::new(ForeignCluster {
                location: location.clone(),
                name: name.to_owned(),
                qualified: format!("{}/{name}", join(&location.profile, "")),
            })),
        }
    }

    /// Its account, unless that is the storage's.
    pub fn account(&self) -> Option<&Location> {
        match self {
            Self::Named(_) | Self::Oke(_) => None,
            Self::Foreign(foreign) => Some(&foreign.location),
        }
    }

    /// The key of a question about it, which is the same for every account's storage.
    pub fn located(&self, of_storage: &Location) -> Located<Self> {
        match self {
            Self::Named(_) | Self::Oke(_) => of_storage.locate(self),
            Self::Foreign(foreign) => foreign.location.locate(&Self::Named(foreign.name.clone())),
        }
    }

    pub fn name(&self) -> &str {
        match self {
            Self::Named(name) => name,
            Self::Oke(oke) => &oke.name,
            Self::Foreign(foreign) => &foreign.name,
        }
    }

    /// Its name, which says whose it is if it is another account's.
    pub fn title(&self) -> &str {
        match self {
            Self::Named(_) | Self::Oke(_) => self.name(),
            Self::Foreign(foreign) => &foreign.qualified,
        }
    }

    /// The one name that no other cluster of its account can have.
    pub fn identity(&self) -> &str {
        match self {
            Self::Named(_) | Self::Foreign(_) => self.name(),
            Self::Oke(oke) => &oke.id,
        }
    }

    /// The one name that no other cluster can have.
    pub fn unique_name(&self) -> &str {
        match self {
            Self::Named(_) | Self::Oke(_) => self.identity(),
            Self::Foreign(_) => self.title(),
        }
    }

    pub fn state_id(&self) -> Option<&str> {
        match self {
            Self::Named(_) | Self::Foreign(_) => None,
            Self::Oke(oke) => oke.state_id.as_deref(),
        }
    }

    /// Everything that people may call it.
    pub fn names(&self) -> Vec<&str> {
        let names = [Some(self.name()), self.state_id(), Some(self.unique_name())];
        names.into_iter().flatten().collect()
    }

    /// It holds all of an OKE cluster's names, so that any of them finds it after the cluster is gone.
    pub fn label(&self) -> ClusterLabel {
        match self {
            Self::Named(_) | Self::Foreign(_) => self.name().into(),
            Self::Oke(oke) => {
                let parts = [Some(self.name()), self.state_id(), Some(short_id(&oke.id))];
                join(parts.into_iter().flatten().map(label_part), "/").into()
            }
        }
    }
}

fn label_part(name: &str) -> String {
    name.replace(|c: char| c.is_whitespace() || c == '/', "_")
}

impl ClusterLabel {
    /// The part that people know it by.
    pub fn name(&self) -> &str {
        self.split('/').next().unwrap_or_default()
    }

    /// The part that a cluster keeps when it is renamed.
    pub fn identity(&self) -> &str {
        self.rsplit('/').next().unwrap_or_default()
    }

    pub fn is_same_cluster(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// Whether the other may be this cluster, or this cluster built again. On OKE that has a new OCID.
    pub fn has_name_of(&self, other: &Self) -> bool {
        self.is_same_cluster(other) || self.name() == other.name()
    }

    /// Whether it stands for the cluster that a person calls `name`.
    pub fn answers_to(&self, name: &str) -> bool {
        let part = label_part(if name.starts_with("ocid1.") {
            short_id(name)
        } else {
            name
        });
        &**self == name || self.split('/').any(|candidate| candidate == part)
    }
}

/// A name that something gives as an owner's, before it is checked.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Claim {
    pub name: String,
    pub evidence: String,
}

impl Claim {
    pub fn new(name: &str, evidence: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            evidence: evidence.into(),
        }
    }

    /// The same claim, found on something that belongs to the storage.
    pub fn on(self, place: &str) -> Self {
        Self {
            evidence: format!("{} ({place})", self.evidence),
            ..self
        }
    }
}

/// The key of a question about a cluster that a record names.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Recorded {
    pub label: ClusterLabel,
    pub location: Location,
    /// Where to look, on OCI.
    pub compartments: BTreeSet<String>,
}

/// What the cloud's own Kubernetes service says of a cluster.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Existence {
    /// In any state but those below, with the time of its creation where that is known.
    Exists(Option<Timestamp>),
    /// It is deleted, or being deleted.
    Deleted,
    /// The service knows no such cluster.
    Unlisted,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_oke_label_answers_to_each_name_and_to_no_look_alike() {
        let label = ClusterLabel::from("my_oke/abcdef/0123456789ab");
        for name in [
            "my oke",
            "abcdef",
            "ocid1.cluster.oc1.iad.xxxx0123456789ab",
            "my_oke/abcdef/0123456789ab",
        ] {
            assert!(label.answers_to(name), "{name}");
        }
        assert!(!ClusterLabel::from("prod-2").answers_to("prod"));
    }

    #[test]
    fn a_renamed_cluster_is_the_same_and_a_namesake_is_not() {
        let label = |name: &str, id: &str| {
            let (id, name) = (id.to_owned(), name.to_owned());
            Cluster::Oke(OkeCluster {
                id,
                name,
                state_id: None,
                compartment: String::new(),
            })
            .label()
        };
        assert_eq!(
            &*label("my oke/1", "ocid1.cluster.xx0123456789ab"),
            "my_oke_1/0123456789ab"
        );
        assert!(label("old", "a").is_same_cluster(&label("new", "a")));
        assert!(!label("oke", "a").is_same_cluster(&label("oke", "b")));
    }
}
