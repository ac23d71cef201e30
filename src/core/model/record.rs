//! mountlink's memory of one endpoint: each group that it attached, and for whom. `record/` stores that in tags.

use std::collections::{BTreeMap, BTreeSet};

use super::ids::{ClusterLabel, GroupId, short_id};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// About to be attached, or attached by a run that has not confirmed it.
    Pending,
    Held,
    /// Let go by `release`, which has not confirmed that it is detached.
    Releasing,
    /// Let go and detached, and not to be put back.
    Released,
}

impl Hold {
    /// One for each word.
    pub const ALL: [Self; 3] = [Self::Pending, Self::Held, Self::Released];

    pub fn is_let_go(self) -> bool {
        matches!(self, Self::Releasing | Self::Released)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Held => "held",
            Self::Releasing | Self::Released => "released",
        }
    }

    pub fn letter(self) -> &'static str {
        &self.word()[..1]
    }
}

/// Which release keeps a group from a cluster. Where endpoints differ, the last of these counts.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Bar {
    /// mountlink's own, which ends when the cluster is back.
    WhileGone,
    /// A person's, for other clusters.
    Others,
    /// A person's, for this cluster.
    Own,
}

/// What is known of one group that mountlink attached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub hold: Hold,
    pub owners: Labels,
    /// Owners that released the group while others kept it. Without this, their tags would make them holders again.
    pub left: Labels,
    /// Those of `left`, and of the owners of a released group, for which mountlink released it because they were gone.
    pub gone: Labels,
}

impl Entry {
    pub fn new(hold: Hold) -> Self {
        Self {
            hold,
            owners: Labels::new(),
            left: Labels::new(),
            gone: Labels::new(),
        }
    }

    pub fn is_owned_by(&self, cluster: &ClusterLabel) -> bool {
        self.owners
            .iter()
            .any(|label| label.is_same_cluster(cluster))
    }

    pub fn was_left_by(&self, cluster: &ClusterLabel) -> bool {
        self.left.iter().any(|label| label.is_same_cluster(cluster))
    }

    /// Whether it was let go because its last holder was gone, and not by a person.
    pub fn is_automatic(&self) -> bool {
        self.hold.is_let_go() && !self.gone.is_disjoint(&self.owners)
    }

    pub fn bar_to(&self, cluster: &ClusterLabel) -> Option<Bar> {
        let is_by_person = self.hold.is_let_go() && !self.is_automatic();
        let was_gone = self.gone.iter().any(|label| label.is_same_cluster(cluster));
        let is_own = self.was_left_by(cluster) || (is_by_person && self.is_owned_by(cluster));
        // On OKE a cluster that is built again has only its name.
        let mut by_people = self.left.difference(&self.gone);
        let is_shut_out = self.is_automatic() && by_people.any(|label| label.has_name_of(cluster));
        if (is_own && !was_gone) || is_shut_out {
            Some(Bar::Own)
        } else if is_by_person {
            Some(Bar::Others)
        } else {
            was_gone.then_some(Bar::WhileGone)
        }
    }

    /// Takes back an automatic release for all, apart from its effect on the clusters that were gone.
    pub fn reopen(&mut self) {
        if self.is_automatic() {
            // Any other owner came just as the release was made.
            self.left
                .extend(&std::mem::take(&mut self.owners) & &self.gone);
            self.hold = Hold::Held;
        }
    }

    /// Makes a cluster a holder, under its present name alone.
    pub fn hold_for(&mut self, cluster: &ClusterLabel) {
        if self.hold.is_let_go() {
            self.gone = &self.gone - &std::mem::take(&mut self.owners);
        }
        self.hold = Hold::Held;
        let Self { left, gone, .. } = self;
        left.retain(|label| !(gone.contains(label) && label.has_name_of(cluster)));
        gone.retain(|label| !label.has_name_of(cluster));
        self.left.retain(|label| !label.is_same_cluster(cluster));
        self.owners.retain(|label| !label.is_same_cluster(cluster));
        self.owners.insert(cluster.clone());
    }
}

pub type Labels = BTreeSet<ClusterLabel>;

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub groups: BTreeMap<GroupId, Entry>,
    /// Clusters that own the storage because they created it.
    pub callers: Labels,
    /// The keys of the record whose values this version cannot read.
    pub unreadable: BTreeSet<String>,
}

impl Record {
    pub fn hold(&self, group: &GroupId) -> Option<Hold> {
        self.groups.get(group).map(|entry| entry.hold)
    }

    /// Whether a key of `groups` stands for a group. On OCI it may be only the end of the id.
    pub fn is_key_of(key: &GroupId, group: &GroupId) -> bool {
        key == group || &**key == short_id(group)
    }

    /// Every cluster that the record names.
    pub fn clusters(&self) -> BTreeSet<&ClusterLabel> {
        let of_groups = self
            .groups
            .values()
            .flat_map(|entry| entry.owners.iter().chain(&entry.left));
        of_groups.chain(&self.callers).collect()
    }
}
