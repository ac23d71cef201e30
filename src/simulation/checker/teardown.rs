//! The promises about a cluster that goes, and perhaps comes back.

use super::{Breach, Checker, Purpose};
use crate::simulation::ledger::Moment;
use crate::simulation::life::Phase;
use crate::simulation::picture::{Picture, Place, Recorded};
use crate::simulation::setup::MOST_GROUPS;

impl Checker {
    /// Only `prod` ever goes, so a release is right only if that was gone at some time in the run.
    pub(super) fn judge_teardown(
        &mut self,
        actor: usize,
        endpoint: &str,
        basis: Moment,
        after: &Picture,
    ) {
        let (first, last) = (self.actors[actor].first_phase, self.lifeline.now());
        // On OKE the first `prod` stays deleted.
        let was_gone = last >= Phase::Gone && (first <= Phase::Gone || !self.setup.is_aws());
        for group in ["prodnfs", "shared", "devnfs"] {
            let (place, known) = (
                (endpoint.to_owned(), self.setup.group(group)),
                self.picture(basis),
            );
            let is_removed = known.has(&place) && self.now().has(&place) && !after.has(&place);
            let is_marked =
                after.has_automatic_release(&place) && !self.now().has_automatic_release(&place);
            if (is_removed || is_marked) && (!was_gone || group == "devnfs") {
                self.breach(Breach::LiveClusterReleased, place);
            } else if is_removed {
                self.count("automatic removals");
            }
        }
    }

    /// A release for `prod` must not let the shared group go if `dev` was an owner before that release began.
    pub(super) fn judge_co_owner(&mut self, actor: usize, endpoint: &str, after: &Picture) {
        let (actor, group) = (&self.actors[actor], self.setup.group("shared"));
        let place = (endpoint.to_owned(), group.clone());
        let was_released = (actor.first_moment..=self.latest()).any(|moment| {
            let mut endpoints = self.picture(moment).endpoints.values();
            endpoints.any(|holding| holding.recorded(&group) == Some(Recorded::Released))
        });
        if matches!(actor.purpose, Purpose::ReleaseForProd | Purpose::Teardown)
            && self.is_shared_with_dev(&place, self.picture(actor.first_moment))
            && after.recorded(&place) == Some(Recorded::Released)
            && !was_released
        {
            self.breach(Breach::CoOwnerCutOff, place);
        }
    }

    pub(super) fn is_shared_with_dev(&self, place: &Place, picture: &Picture) -> bool {
        let has_dev = picture.storage_tags()["mountlink:cluster"].contains("dev");
        has_dev && place.1 == self.setup.group("shared")
    }

    /// Judges what is left of the group that only `prod` has.
    pub(super) fn judge_end_of_life(&mut self, now: &Picture) {
        let (group, phase) = (self.setup.group("prodnfs"), self.lifeline.now());
        let places = Vec::from_iter(now.endpoints.keys().map(|id| (id.clone(), group.clone())));
        let is_automatic = |place: &Place| now.has_automatic_release(place);
        let has_room = |place: &Place| {
            let groups = &now.endpoints[&place.0].groups;
            groups.union(&self.setup.chosen(now)).count() <= MOST_GROUPS
        };
        let is_held_back = places.iter().any(|place| match now.recorded(place) {
            Some(Recorded::Released) => !is_automatic(place),
            Some(Recorded::Held) => !now.has(place),
            _ => false,
        });
        let breaches = Vec::from_iter(places.iter().filter_map(|place| {
            let is_held = now.has(place) && now.recorded(place) == Some(Recorded::Held);
            // AWS allows no empty list.
            let could_go = now.endpoints[&place.0]
                .groups
                .iter()
                .any(|id| now.recorded(&(place.0.clone(), id.clone())).is_none());
            match phase {
                Phase::Gone if is_held && could_go => Some((Breach::GoneClusterKept, place)),
                Phase::Rebuilt if is_automatic(place) && has_room(place) && !is_held_back => {
                    Some((Breach::AccessNotGivenBack, place))
                }
                _ => None,
            }
        }));
        for (breach, place) in breaches {
            self.breach(breach, place);
        }
    }
}
