//! The promises that each write must keep.

use jiff::Timestamp;

use super::{Breach, Checker, Purpose, Write};
use crate::simulation::ledger::{Moment, Note};
use crate::simulation::life::Phase;
use crate::simulation::picture::{Picture, Place, Recorded};

impl Checker {
    pub fn rival_wrote(&mut self, after: Picture, time: Timestamp) {
        for place in self.now().beyond(&after) {
            self.ledger
                .begin(&place, Note::RemovedByRival, self.latest() + 1);
        }
        self.advance(after, time);
    }

    pub fn we_wrote(&mut self, write: &Write, after: Picture, time: Timestamp) {
        if after.foreign_tags() != self.now().foreign_tags() {
            self.breach(Breach::ForeignTagLost, after.foreign_tags());
        }
        if let Some(endpoint) = &write.endpoint {
            let last = self.actors[write.actor]
                .last_read
                .get_mut(endpoint)
                .expect("a write to what was never read");
            let (shown, is_at_once) = (last.shown, last.answered.take() == Some(write.sent));
            let may_be_blind = self.setup.is_aws() && (is_at_once || !write.has_list);
            // Any other write is judged as if its writer had known the truth.
            let basis = if may_be_blind { shown } else { self.latest() };
            if self.actors[write.actor].purpose == Purpose::Teardown {
                self.judge_teardown(write.actor, endpoint, basis, &after);
            }
            self.judge_co_owner(write.actor, endpoint, &after);
            for place in self.now().beyond(&after) {
                self.judge_removal(write.actor, &place, basis, &after);
            }
            for place in after.beyond(self.now()) {
                self.judge_attachment(write.actor, &place, basis, &after);
            }
            if write.has_list {
                self.note_list(write, endpoint, shown, &after);
            }
            self.note_records(write.actor, endpoint, basis, &after);
        }
        self.advance(after, time);
    }

    fn note_list(&mut self, write: &Write, endpoint: &str, shown: Moment, after: &Picture) {
        let (seen, sent) = (
            &self.picture(shown).endpoints[endpoint].groups,
            &after.endpoints[endpoint].groups,
        );
        let meant: Vec<Place> = seen
            .symmetric_difference(sent)
            .map(|group| (endpoint.to_owned(), group.clone()))
            .collect();
        if let Some(place) = meant
            .iter()
            .find(|place| self.actors[write.actor].accepted.contains(place))
        {
            self.breach(Breach::AcceptedWriteSentAgain, place);
        }
        let actor = &mut self.actors[write.actor];
        if !meant.is_empty() {
            actor.replaced.entry(endpoint.to_owned()).or_insert(shown);
        }
        if write.is_answered {
            actor.accepted.extend(meant);
        }
    }

    fn judge_removal(&mut self, actor: usize, place: &Place, basis: Moment, after: &Picture) {
        let (now, known) = (self.latest(), self.picture(basis));
        if !known.has(place) {
            let is_foreign = self.now().recorded(place).is_none();
            if known.recorded(place) == Some(Recorded::Held) {
                self.actors[actor].seen_removed.insert(place.clone());
            }
            if is_foreign {
                self.excuse(
                    "foreign groups lost to a blind write",
                    Breach::ForeignGroupLost,
                );
            } else {
                self.excuse("own groups lost to a blind write", Breach::OwnGroupRemoved);
            }
            self.ledger
                .begin(place, Note::Overwritten { by: actor }, now + 1);
            return;
        }
        let is_ours = self.ledger.held_at(place, basis, |note| {
            matches!(note, Note::Attached | Note::Restored)
        });
        let is_released = [known, after]
            .iter()
            .any(|picture| picture.recorded(place) == Some(Recorded::Released));
        if !is_ours {
            self.breach(Breach::ForeignGroupLost, place);
        } else if !(self.actors[actor].is_release() && is_released) {
            self.breach(Breach::OwnGroupRemoved, place);
        } else if after.recorded(place) != Some(Recorded::Released) {
            self.excuse(
                "groups released just as another owner came",
                Breach::CoOwnerCutOff,
            );
            self.ledger
                .begin(place, Note::Overwritten { by: actor }, now + 1);
        }
    }

    fn judge_attachment(&mut self, actor: usize, place: &Place, basis: Moment, after: &Picture) {
        let next = self.latest() + 1;
        if self.picture(basis).has(place) {
            self.excuse(
                "removed groups restored by a blind write",
                Breach::FoughtARemoval,
            );
            self.ledger.begin(place, Note::Restored, next);
            return;
        }
        if self.actors[actor].is_release() || !self.setup.chosen(after).contains(&place.1) {
            self.breach(Breach::UnchosenGroup, place);
        } else if after.recorded(place).is_none() {
            self.breach(Breach::AttachedBeforeRecord, place);
        } else if self
            .ledger
            .held_at(place, basis, |note| note == Note::Released)
        {
            self.breach(Breach::ReleasedGroupPutBack, place);
        } else if self
            .ledger
            .held_at(place, basis, |note| note == Note::ReleasedWhileGone)
        {
            if self.lifeline.now() == Phase::Rebuilt || self.is_shared_with_dev(place, after) {
                self.count("groups given back");
            } else if self.actors[actor].saw_prod_alive {
                self.excuse(
                    "groups given back on an old read of the cluster",
                    Breach::ReleasedGroupPutBack,
                );
            } else {
                self.breach(Breach::ReleasedGroupPutBack, place);
            }
        } else if self
            .ledger
            .held_at(place, basis, |note| note == Note::Contested)
        {
            if self.may_have_overwritten(actor, place) {
                self.excuse(
                    "removals taken for the run's own overwrite",
                    Breach::FoughtARemoval,
                );
            } else {
                self.breach(Breach::FoughtARemoval, place);
            }
        }
        if after.recorded(place) == Some(Recorded::Released) {
            self.ledger
                .begin(place, Note::AttachedLate { by: actor }, next);
        }
        self.ledger.begin(place, Note::Attached, next);
    }

    /// A group that came and went between the two reads around an actor's write looks, to that actor,
    /// just like one that it overwrote. The excuse ends with the actor.
    fn may_have_overwritten(&self, actor: usize, place: &Place) -> bool {
        let before = self.actors[actor]
            .replaced
            .get(&place.0)
            .map(|moment| self.picture(*moment));
        before.is_some_and(|before| before.recorded(place) != Some(Recorded::Held))
    }

    /// Notes what a write does to the records that later runs go by.
    fn note_records(&mut self, actor: usize, endpoint: &str, basis: Moment, after: &Picture) {
        let next = self.latest() + 1;
        for group in self.setup.chosen(after) {
            let place = (endpoint.to_owned(), group);
            let (known, was, is) = (
                self.picture(basis).recorded(&place),
                self.now().recorded(&place),
                after.recorded(&place),
            );
            // A blind write of tags may replace a group's record with an earlier one.
            if known != was && is != was {
                self.ledger.end(&place, next, |note| {
                    matches!(
                        note,
                        Note::Released | Note::ReleasedWhileGone | Note::Contested
                    )
                });
            }
            // A release for `prod` that finds `dev`, on a read from before its own first write, takes that write back.
            let saw_automatic = self.picture(basis).has_automatic_release(&place);
            if self.actors[actor].purpose == Purpose::ReleaseForProd
                && saw_automatic
                && is == Some(Recorded::Pending)
                && self.is_shared_with_dev(&place, after)
                && self
                    .ledger
                    .held_at(&place, next, |note| note == Note::Released)
            {
                self.excuse(
                    "groups released just as another owner came",
                    Breach::ReleasedGroupPutBack,
                );
                self.ledger.end(&place, next, |note| note == Note::Released);
            }
            let was_there =
                self.picture(basis).has(&place) || self.actors[actor].accepted.contains(&place);
            let is_by_rival = self
                .ledger
                .held_at(&place, next, |note| note == Note::RemovedByRival);
            let was_detached = was_there && !after.has(&place) && !is_by_rival;
            if was_detached
                && is == Some(Recorded::Held)
                && is != was
                && self.lifeline.now() >= Phase::Gone
            {
                self.excuse(
                    "groups recorded just as a teardown detached them",
                    Breach::FalseContested,
                );
                self.ledger.begin(&place, Note::RecordedLate, next);
            }
            // Any run may finish the repair that this one declares.
            let is_contested = self
                .ledger
                .held_at(&place, next, |note| note == Note::Contested);
            if is_contested
                && is == Some(Recorded::Pending)
                && self.may_have_overwritten(actor, &place)
            {
                self.excuse(
                    "removals taken for the run's own overwrite",
                    Breach::FoughtARemoval,
                );
                self.ledger
                    .end(&place, next, |note| note == Note::Contested);
            }
            let is_unseen = after.has(&place) && !self.picture(basis).has(&place);
            if self.actors[actor].is_release() && is_unseen && is == Some(Recorded::Released) {
                self.ledger.begin(&place, Note::MissedByRelease, next);
            }
        }
    }
}
