//! The promises about what a run reports, and about the state in which all runs leave the world.

use crate::simulation::checker::Actor;
use std::collections::BTreeSet;

use super::{Breach, Checker, Purpose};
use crate::core::model::problem::Status;
use crate::core::plan::outcome::{Change, Outcome};
use crate::simulation::ledger::Note;
use crate::simulation::life::Phase;
use crate::simulation::picture::{Holding, Place, Recorded};
use crate::simulation::setup::MOST_GROUPS;

impl Checker {
    /// Holds the outcome of a run that was not cut off against what the run did and saw.
    pub fn reported(&mut self, actor: usize, outcome: &Outcome) {
        self.actors[actor].has_finished = !outcome.is_unfinished();
        for (endpoint, group) in &outcome.contested {
            let place = (endpoint.to_string(), group.to_string());
            let shown = self.actors[actor].last_read[&place.0].shown;
            if !self.ledger.held_at(&place, shown, |note| {
                matches!(
                    note,
                    Note::RemovedByRival | Note::Overwritten { .. } | Note::RecordedLate
                )
            }) {
                self.breach(Breach::FalseContested, place);
            }
        }

        let Actor {
            accepted,
            replaced,
            purpose,
            has_unanswered_write,
            ..
        } = &self.actors[actor];
        let listed = |change: &Change| match change {
            Change::Groups { target, .. } => target.to_string(),
            Change::Setting { target, .. } => target.clone(),
        };
        let listed: BTreeSet<String> = outcome.changes.iter().map(listed).collect();
        let hides = accepted
            .iter()
            .any(|(endpoint, _)| !listed.contains(endpoint));
        let invents = listed
            .iter()
            .any(|endpoint| !replaced.contains_key(endpoint));
        let must_repair = *purpose == Purpose::Attach && outcome.status == Status::Changed;
        if hides || (invents && !has_unanswered_write) {
            self.breach(Breach::ChangeMisreported, &outcome.message);
        } else if invents {
            // No cloud says who made a change, so a conditional write is no help here.
            self.count("unanswered writes that another run's equal write passed for");
        }
        for place in self.ledger.places_with(Note::Overwritten { by: actor }) {
            if !(must_repair && self.now().recorded(&place).is_some() && self.is_due(&place)) {
                continue;
            }
            let last_shown = self.actors[actor].last_read[&place.0].shown;
            if self.actors[actor].seen_removed.contains(&place) {
                self.excuse(
                    "overwritten groups that the run had seen removed",
                    Breach::OverwrittenGroupNotPutBack,
                );
            } else if self.picture(last_shown).has(&place) {
                self.excuse(
                    "overwritten groups that the run's last read still showed",
                    Breach::OverwrittenGroupNotPutBack,
                );
            } else {
                self.breach(Breach::OverwrittenGroupNotPutBack, place);
            }
        }
    }

    /// Whether an actor ran to its end, and was then shown that a group is attached against its record.
    fn could_have_noticed(&self, actor: usize, place: &Place) -> bool {
        let actor = &self.actors[actor];
        let shown = self.picture(actor.last_read[&place.0].shown);
        actor.has_finished && shown.has(place) && shown.recorded(place) == Some(Recorded::Released)
    }

    /// Whether a chosen group belongs on an endpoint: there is room, and no endpoint's record holds it back.
    fn is_due(&self, place: &Place) -> bool {
        let (now, (endpoint, group)) = (self.now(), place);
        let holds_back = |(id, holding): (&String, &Holding)| match holding.recorded(group) {
            Some(Recorded::Released) => true,
            Some(Recorded::Held) if id != endpoint && !holding.groups.contains(group) => true,
            _ => !holding.left(group).is_empty(),
        };
        let is_for_prod_alone = *group == self.setup.group("prodnfs")
            || !now.storage_tags()["mountlink:cluster"].contains("dev");
        let is_prod_away = matches!(self.lifeline.now(), Phase::Draining | Phase::Gone);
        !(is_for_prod_alone && is_prod_away)
            && now.endpoints[endpoint]
                .groups
                .union(&self.setup.chosen(now))
                .count()
                <= MOST_GROUPS
            && !now.endpoints.iter().any(holds_back)
    }

    /// Judges the state that is left once all is calm.
    pub fn settled(&mut self) {
        let now = self.now().clone();
        self.judge_end_of_life(&now);
        for place in self.chosen_places(&now) {
            let is_ours = self
                .ledger
                .held_at(&place, self.latest(), |note| note == Note::Attached);
            let came_late = self
                .ledger
                .held_at(&place, self.latest(), |note| match note {
                    Note::AttachedLate { by } => !self.could_have_noticed(by, &place),
                    _ => note == Note::MissedByRelease,
                });
            let breach = match (now.has(&place), now.recorded(&place)) {
                (true, Some(Recorded::Pending)) => Breach::LeftPending,
                (true, Some(Recorded::Released)) if came_late => {
                    self.excuse(
                        "released groups left attached by a late list",
                        Breach::ReleasedButAttached,
                    );
                    continue;
                }
                // Nobody finishes an automatic release once its cluster is back.
                (true, Some(Recorded::Released))
                    if now.has_automatic_release(&place)
                        && self.lifeline.now() == Phase::Rebuilt =>
                {
                    self.excuse(
                        "releases left unfinished as the cluster came back",
                        Breach::ReleasedButAttached,
                    );
                    continue;
                }
                // It is for the late owner to release, and each of that owner's runs warns of it.
                (true, Some(Recorded::Released))
                    if self.lifeline.now() >= Phase::Gone
                        && self.is_shared_with_dev(&place, &now) =>
                {
                    self.excuse(
                        "releases left unfinished as another owner came",
                        Breach::ReleasedButAttached,
                    );
                    continue;
                }
                (true, Some(Recorded::Released)) if is_ours => Breach::ReleasedButAttached,
                (true, None) if came_late && self.lifeline.now() == Phase::Rebuilt => {
                    self.excuse(
                        "released groups left attached by a late list",
                        Breach::RecordLost,
                    );
                    continue;
                }
                (true, None) if is_ours => Breach::RecordLost,
                // One that is held and missing was judged when the last event called it contested.
                (false, None | Some(Recorded::Pending)) if self.is_due(&place) => {
                    Breach::NeverAttached
                }
                _ => continue,
            };
            self.breach(breach, place);
        }
    }
}
