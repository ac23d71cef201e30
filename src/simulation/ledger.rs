//! What the checker holds to be true of one group on one endpoint, and from when until when.

use super::picture::Place;

/// A position in the history of the world.
pub type Moment = usize;

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Note {
    /// The rival took the group off. It excuses `contested`, until the group is back.
    RemovedByRival,
    /// A blind write of this actor took the group off. It excuses `contested`, until the group is back.
    Overwritten { by: usize },
    /// A blind write put the group back. It excuses a group that is attached against its record, until it goes.
    Restored,
    /// A run attached the group on purpose. It lasts until the group goes.
    Attached,
    /// This actor's blind write attached a group that had just been released. If a fault then stops the
    /// actor, it excuses a group that is attached against its record, until it goes.
    AttachedLate { by: usize },
    /// A release wrote its record blind, just after the group came back. It excuses a group that is
    /// attached against its record, until it goes.
    MissedByRelease,
    /// The record says that the group is to stay off. It lasts until a blind write changes that record.
    Released,
    /// The same, for as long as its cluster is gone. It also ends when the group is back.
    ReleasedWhileGone,
    /// A run confirmed the group, not knowing that a teardown had detached it. It excuses `contested`, until the group is back.
    RecordedLate,
    /// The record says `held`, and the rival took the group off. It lasts until a blind write undoes either.
    Contested,
}

struct Line {
    place: Place,
    note: Note,
    from: Moment,
    until: Option<Moment>,
}

#[derive(Default)]
pub struct Ledger(Vec<Line>);

impl Ledger {
    pub fn begin(&mut self, place: &Place, note: Note, now: Moment) {
        if !self.held_at(place, now, |found| found == note) {
            self.0.push(Line {
                place: place.clone(),
                note,
                from: now,
                until: None,
            });
        }
    }

    pub fn end(&mut self, place: &Place, now: Moment, which: impl Fn(Note) -> bool) {
        for line in self
            .0
            .iter_mut()
            .filter(|line| line.until.is_none() && which(line.note) && line.place == *place)
        {
            line.until = Some(now);
        }
    }

    pub fn held_at(&self, place: &Place, moment: Moment, which: impl Fn(Note) -> bool) -> bool {
        let mut lines = self
            .0
            .iter()
            .filter(|line| which(line.note) && line.place == *place);
        lines.any(|line| line.from <= moment && line.until.is_none_or(|until| moment < until))
    }

    /// The places of which a note still holds.
    pub fn places_with(&self, note: Note) -> Vec<Place> {
        let lines = self
            .0
            .iter()
            .filter(|line| line.note == note && line.until.is_none());
        lines.map(|line| line.place.clone()).collect()
    }
}
