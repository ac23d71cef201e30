//! Holds mountlink to its promises, from the states of the world and the outcomes alone. It shares
//! no code with the planners.
//!
//! AWS has no conditional write, so one thing is excused there: a write that is *blind*, because the
//! endpoint had changed since the state that the writer read. A list counts as blind only if it was
//! sent in the very instant in which that read was answered. Each excuse is a line of the ledger,
//! which names its endpoint and group, and ends. On OCI nothing is excused.

mod teardown;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::ledger::{Ledger, Moment, Note};
use super::life::{Lifeline, Phase};
use super::picture::{Holding, Picture, Place, Recorded};
use super::setup::{MOST_GROUPS, Setup};
use crate::core::model::problem::Status;
use crate::core::plan::outcome::{Change, Outcome};

/// Declares the kinds of breach and the list of them together, so that each must have its planted fault.
macro_rules! breaches {
    ($($name:ident,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq)]
        pub enum Breach { $($name,)* }

        impl Breach {
            pub const ALL: &[Self] = &[$(Self::$name,)*];
        }
    };
}

breaches! {
    ForeignTagLost,
    ForeignGroupLost,
    OwnGroupRemoved,
    UnchosenGroup,
    AttachedBeforeRecord,
    ReleasedGroupPutBack,
    FoughtARemoval,
    AcceptedWriteSentAgain,
    OverwrittenGroupNotPutBack,
    FalseContested,
    ChangeMisreported,
    LeftPending,
    ReleasedButAttached,
    RecordLost,
    NeverAttached,
    NoConvergence,
    LiveClusterReleased,
    GoneClusterKept,
    AccessNotGivenBack,
    CoOwnerCutOff,
}

/// A write of mountlink's that the cloud carried out.
pub struct Write {
    pub actor: usize,
    pub sent: Timestamp,
    /// `None` for the file system's own tags.
    pub endpoint: Option<String>,
    /// Whether it replaced the list of groups.
    pub has_list: bool,
    /// Whether the actor was told that it succeeded.
    pub is_answered: bool,
}

#[derive(Clone, Copy)]
struct Read {
    shown: Moment,
    /// When it was answered, until a write has rested on it.
    answered: Option<Timestamp>,
}

/// What a run of mountlink is for.
#[derive(Clone, Copy, Default, PartialEq)]
pub enum Purpose {
    #[default]
    Attach,
    /// A person's release, for every owner.
    ReleaseForAll,
    /// A person's release, for `prod`.
    ReleaseForProd,
    /// A release because of an event.
    Teardown,
}

/// What the checker knows of one run of mountlink.
#[derive(Default)]
struct Actor {
    purpose: Purpose,
    /// The oldest state that its reads of the storage's own tags may show.
    first_moment: Moment,
    /// The phase of `prod` that the oldest of its reads may show.
    first_phase: Phase,
    /// The phase of `prod` that its last read of the cluster or its nodes showed.
    last_phase: Phase,
    /// Whether its reads have shown it `prod` as running: as alive, or as unknown to EKS and then with a node.
    saw_prod_alive: bool,
    /// Whether it sent a write, and never learnt what became of it.
    has_unanswered_write: bool,
    /// Whether it came to its end, with nothing left for another delivery.
    has_finished: bool,
    last_read: BTreeMap<String, Read>,
    /// Attachments and removals that it was told had succeeded.
    accepted: BTreeSet<Place>,
    /// For each endpoint whose list it replaced, the moment that it had read before it first did.
    replaced: BTreeMap<String, Moment>,
    /// Groups that it overwrote after it had read that they were held and missing. To put one
    /// back would be to fight a removal.
    seen_removed: BTreeSet<Place>,
}

impl Actor {
    fn is_release(&self) -> bool {
        self.purpose != Purpose::Attach
    }
}

pub struct Checker {
    setup: Setup,
    /// Every state that the world has had, with the time at which it began.
    history: Vec<(Timestamp, Picture)>,
    ledger: Ledger,
    actors: Vec<Actor>,
    pub lifeline: Lifeline,
    pub breaches: Vec<(Breach, String)>,
    /// How often each excuse was used, and each thing happened that the stories must have.
    pub counts: BTreeMap<&'static str, usize>,
}

impl Checker {
    pub fn new(setup: Setup, first: Picture) -> Self {
        let history = vec![(Timestamp::MIN, first)];
        Self {
            setup,
            history,
            ledger: Ledger::default(),
            actors: Vec::new(),
            lifeline: Lifeline::default(),
            breaches: Vec::new(),
            counts: BTreeMap::new(),
        }
    }

    pub fn latest(&self) -> Moment {
        self.history.len() - 1
    }

    pub fn moment_at(&self, time: Timestamp) -> Moment {
        self.history.partition_point(|(began, _)| *began <= time) - 1
    }

    pub fn picture(&self, moment: Moment) -> &Picture {
        &self.history[moment].1
    }

    pub fn now(&self) -> &Picture {
        self.picture(self.latest())
    }

    pub fn breach(&mut self, breach: Breach, what: impl std::fmt::Debug) {
        self.breaches.push((breach, format!("{what:?}")));
    }

    fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    /// Every excuse goes through here. On OCI, whose write is conditional, it is the breach that it would have excused.
    fn excuse(&mut self, what: &'static str, breach: Breach) {
        if self.setup.is_aws() {
            self.count(what);
        } else {
            self.breach(breach, what);
        }
    }

    /// `since` is the oldest time that a read of its may show.
    pub fn new_actor(&mut self, purpose: Purpose, since: Timestamp) -> usize {
        self.actors.push(Actor {
            purpose,
            first_moment: self.moment_at(since),
            first_phase: self.lifeline.at(since),
            ..Actor::default()
        });
        self.actors.len() - 1
    }

    pub fn left_unanswered(&mut self, actor: usize) {
        self.actors[actor].has_unanswered_write = true;
    }

    pub fn read_cluster(&mut self, actor: usize, shown: Phase) {
        let actor = &mut self.actors[actor];
        let has_only_nodes = (actor.last_phase, shown) == (Phase::Gone, Phase::Draining);
        actor.saw_prod_alive |= shown == Phase::Alive || has_only_nodes;
        actor.last_phase = shown;
    }

    pub fn read(&mut self, actor: usize, endpoint: &str, shown: Moment, time: Timestamp) {
        self.actors[actor].last_read.insert(
            endpoint.to_owned(),
            Read {
                shown,
                answered: Some(time),
            },
        );
    }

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

    /// Makes a state the latest, and brings the ledger up to date with it.
    fn advance(&mut self, after: Picture, time: Timestamp) {
        let next = self.latest() + 1;
        for place in self.now().beyond(&after) {
            self.ledger.end(&place, next, |note| {
                matches!(
                    note,
                    Note::Attached
                        | Note::AttachedLate { .. }
                        | Note::MissedByRelease
                        | Note::Restored
                )
            });
        }
        for place in after.beyond(self.now()) {
            self.ledger.end(&place, next, |note| {
                matches!(
                    note,
                    Note::RemovedByRival
                        | Note::Overwritten { .. }
                        | Note::Contested
                        | Note::RecordedLate
                        | Note::ReleasedWhileGone
                )
            });
        }
        for place in self.chosen_places(&after) {
            match after.recorded(&place) {
                Some(Recorded::Released) if after.has_automatic_release(&place) => {
                    self.ledger.begin(&place, Note::ReleasedWhileGone, next);
                }
                Some(Recorded::Released) => self.ledger.begin(&place, Note::Released, next),
                Some(Recorded::Held)
                    if self
                        .ledger
                        .held_at(&place, next, |note| note == Note::RemovedByRival) =>
                {
                    self.ledger.begin(&place, Note::Contested, next);
                }
                _ => {}
            }
        }
        self.history.push((time, after));
    }

    fn chosen_places(&self, picture: &Picture) -> Vec<Place> {
        let chosen = self.setup.chosen(picture);
        let on =
            |id: &String| Vec::from_iter(chosen.iter().map(|group| (id.clone(), group.clone())));
        picture.endpoints.keys().flat_map(on).collect()
    }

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
