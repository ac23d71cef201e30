//! What calls have done to tags and labels. Only what a call named is looked at, however large the world is.

use std::collections::BTreeSet;

use super::Sandbox;
use super::world::Tags;

/// A tag that was set, changed or deleted.
pub struct ChangedTag {
    /// An interface, a file system, `CLUSTER/ADD-ON`, an OCID or a GKE cluster's full name.
    pub holder: String,
    pub key: String,
    pub before: Option<String>,
    pub after: Option<String>,
}

impl Sandbox {
    /// Every call that may write tags does this first.
    pub(super) fn remember_tags(&mut self, holder: &str) {
        if let Some(tags) = self.tags_of(holder).cloned() {
            self.earlier_tags.entry(holder.to_owned()).or_insert(tags);
        }
    }

    /// The changes since it was last asked, by holder and key.
    pub fn take_changed_tags(&mut self) -> Vec<ChangedTag> {
        let mut changed = Vec::new();
        for (holder, before) in std::mem::take(&mut self.earlier_tags) {
            let Some(after) = self.tags_of(&holder) else {
                continue;
            };
            let keys = BTreeSet::from_iter(before.keys().chain(after.keys()));
            changed.extend(keys.into_iter().map(|key| ChangedTag {
                holder: holder.clone(),
                key: key.clone(),
                before: before.get(key).cloned(),
                after: after.get(key).cloned(),
            }));
        }
        changed.retain(|tag| tag.before != tag.after);
        changed
    }

    fn tags_of(&self, holder: &str) -> Option<&Tags> {
        let (aws, oci) = (&self.world.aws, &self.world.oci);
        let addon = || {
            let (cluster, name) = holder.split_once('/')?;
            Some(&aws.clusters.get(cluster)?.addons.get(name)?.tags)
        };
        addon()
            .or_else(|| Some(&self.interface(holder)?.2.tags))
            .or_else(|| Some(&aws.file_systems.get(holder)?.tags))
            .or_else(|| Some(&oci.mount_targets.get(holder)?.tags))
            .or_else(|| Some(&oci.lustre.get(holder)?.tags))
            .or_else(|| Some(&self.world.gcp.clusters.get(holder)?.labels))
    }
}
