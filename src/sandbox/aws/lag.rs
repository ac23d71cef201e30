//! EC2's eventual consistency: for a while after a change, an interface is described as it was before.

use super::world::{Account, Interface};
use crate::sandbox::Sandbox;

impl Sandbox {
    /// Keeps an interface as it is, just before it changes.
    pub(super) fn supersede(&mut self, id: &str) {
        let (now, lag) = (self.elapsed(), self.world.faults.interface_lag);
        if lag > 0.0
            && let Some((.., interface)) = self.interface(id)
        {
            let version = (now + lag, interface.clone());
            let versions = self.aws.superseded.entry(id.to_owned()).or_default();
            versions.retain(|(until, _)| now < *until);
            versions.push(version);
        }
    }

    /// Keeps each interface whose groups or tags are about to become those in `next`.
    pub(in crate::sandbox) fn lag_behind(&mut self, next: &Account) {
        for (key, new) in next.interfaces() {
            let id = new.id_under(key);
            let differs = |old: &Interface| old.groups != new.groups || old.tags != new.tags;
            if self.interface(&id).is_some_and(|(.., old)| differs(old)) {
                self.supersede(&id);
            }
        }
    }

    /// What EC2 shows of an interface, if that is not its latest state.
    pub(super) fn stale_interface(&self, id: &str) -> Option<&Interface> {
        let mut versions = self.aws.superseded.get(id)?.iter();
        let (_, interface) = versions.find(|(until, _)| self.elapsed() < *until)?;
        Some(interface)
    }
}
