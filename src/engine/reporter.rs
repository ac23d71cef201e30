//! Hands on outcomes as they finish. So that the same work prints the same, an outcome waits a
//! moment for those that began before it.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use jiff::Timestamp;

use super::reconcile::LOOK_AGAIN_AT_CONTESTED;
use crate::core::plan::outcome::Outcome;
use crate::support::clock::Clock;

/// Longer than the second look at a contested group, which is ordinary work and must keep its place.
const PATIENCE: Duration = LOOK_AGAIN_AT_CONTESTED.saturating_add(Duration::from_secs(2));

/// What asked for an outcome.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RequestedBy {
    /// An event or a command that named the resource.
    Name,
    Sweep,
}

pub type Sink<'a> = &'a mut dyn FnMut(Outcome, RequestedBy);

/// An outcome's place in the order.
pub struct Ticket(usize);

struct Finished {
    outcome: Outcome,
    requested_by: RequestedBy,
    waits_until: Timestamp,
}

struct Line<'a> {
    sink: Sink<'a>,
    tickets_given: usize,
    unfinished: BTreeSet<usize>,
    finished: BTreeMap<usize, Finished>,
}

pub struct Reporter<'a> {
    clock: Clock,
    line: RefCell<Line<'a>>,
}

impl<'a> Reporter<'a> {
    pub fn new(clock: &Clock, sink: Sink<'a>) -> Self {
        let line = Line {
            sink,
            tickets_given: 0,
            unfinished: BTreeSet::new(),
            finished: BTreeMap::new(),
        };
        Self {
            clock: clock.clone(),
            line: RefCell::new(line),
        }
    }

    pub fn take_ticket(&self) -> Ticket {
        let line = &mut *self.line.borrow_mut();
        line.tickets_given += 1;
        line.unfinished.insert(line.tickets_given);
        Ticket(line.tickets_given)
    }

    pub fn finish(&self, Ticket(place): Ticket, outcome: Outcome, requested_by: RequestedBy) {
        let line = &mut *self.line.borrow_mut();
        line.unfinished.remove(&place);
        line.finished.insert(
            place,
            Finished {
                outcome,
                requested_by,
                waits_until: self.clock.after(PATIENCE),
            },
        );
        let first_unfinished = line.unfinished.first().copied().unwrap_or(usize::MAX);
        for (_, finished) in line.finished.extract_if(..first_unfinished, |_, _| true) {
            (line.sink)(finished.outcome, finished.requested_by);
        }
    }

    /// For an outcome that has no place yet.
    pub fn report(&self, outcome: Outcome, requested_by: RequestedBy) {
        self.finish(self.take_ticket(), outcome, requested_by);
    }

    /// Hands on what has waited long enough, and never returns. On virtual time nobody is kept
    /// waiting, so the order is always kept, as a scenario's expected outcomes need.
    pub async fn keep_time(&self) -> std::convert::Infallible {
        if self.clock.is_virtual() {
            return std::future::pending().await;
        }
        loop {
            let soonest = self
                .line
                .borrow()
                .finished
                .values()
                .map(|finished| finished.waits_until)
                .min();
            self.clock
                .sleep(soonest.map_or(PATIENCE, |time| self.clock.until(time)))
                .await;
            let (line, now) = (&mut *self.line.borrow_mut(), self.clock.now());
            for (_, finished) in line
                .finished
                .extract_if(.., |_, finished| finished.waits_until <= now)
            {
                (line.sink)(finished.outcome, finished.requested_by);
            }
        }
    }
}
