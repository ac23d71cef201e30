//! Holds mountlink to its promises, from the states of the world and the outcomes alone. It shares
//! no code with the planners.
//!
//! AWS has no conditional write, so one thing is excused there: a write that is *blind*, because the
//! endpoint had changed since the state that the writer read. A list counts as blind only if it was
//! sent in the very instant in which that read was answered. Each excuse is a line of the ledger,
//! which names its endpoint and group, and ends. On OCI nothing is excused.

mod outcomes;
mod teardown;
mod writes;

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;

use super::ledger::{Ledger, Moment, Note};
use super::life::{Lifeline, Phase};
use super::picture::{Picture, Place, Recorded};
use super::setup::Setup;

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
}
