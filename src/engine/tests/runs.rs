//! The terms of a run: retries, time-outs, deadlines and paging.

use std::cell::RefCell;
use std::time::Duration;

use futures_util::future::join;

use super::fake::{Act, Fake, file_system};
use crate::core::example::name_of;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::inventory::{Inventory, attempt, both};
use crate::core::model::needs::Need;
use crate::engine::gather::gather_with;
use crate::engine::paging::{self, Page};
use crate::engine::{Provider, Run};

fn one() -> Fake {
    Fake::of([file_system(0, "")])
}

async fn read(fake: &Fake) -> Option<Fault> {
    let need = Need::Storage(file_system(0, "").resource());
    fake.observe(&need, &Inventory::default())
        .await
        .err()
        .map(|error| error.fault)
}

/// How a read ends, after how many calls, and at which second.
fn fate(fake: Fake) -> (Option<Fault>, usize, i64) {
    (
        fake.scheduler.run(read(&fake)),
        fake.calls().len(),
        fake.seconds(),
    )
}

#[test]
fn a_read_is_tried_seven_times_if_its_failure_may_pass() {
    assert_eq!(
        fate(one().always("", Act::Fail(Fault::Denied))),
        (Some(Fault::Denied), 1, 0)
    );
    assert_eq!(
        fate(one().at("", 1..=2, Act::Fail(Fault::Unanswered))),
        (None, 3, 0)
    );
    assert_eq!(fate(one().always("", Act::Fail(Fault::Throttled))).1, 7);
    let (fault, calls, _) = fate(one().always("", Act::Fail(Fault::Throttled)).within(1));
    assert!(
        fault == Some(Fault::Throttled) && calls < 5,
        "the cause is kept when the time is up"
    );
}

#[test]
fn a_call_has_ten_seconds_or_what_is_left_of_the_run() {
    assert_eq!(fate(one().at("", 1..=1, Act::Delay(60))), (None, 2, 10));
    let hanging = || one().always("", Act::Delay(60));
    assert_eq!(fate(hanging()).0, Some(Fault::Unanswered));
    assert_eq!(fate(hanging().within(10)), (Some(Fault::OutOfTime), 1, 8));
    assert_eq!(fate(hanging().within(4)), (Some(Fault::OutOfTime), 1, 3));
    assert_eq!(fate(hanging().within(0)), (Some(Fault::OutOfTime), 0, 0));
    assert_eq!(
        fate(hanging().on_terms(|run| run.within(Duration::from_secs(5)))).2,
        5
    );
    assert_eq!(
        fate(
            hanging()
                .within(8)
                .on_terms(|run| run.within(Duration::from_secs(5)))
        )
        .2,
        3
    );
}

#[test]
fn a_signal_leaves_a_call_that_is_under_way_eight_seconds() {
    let fake = one().always("", Act::Delay(60));
    let signals = async {
        for _ in 0..2 {
            fake.run.clock.sleep(Duration::from_secs(1)).await;
            fake.run.end_soon();
        }
    };
    assert_eq!(
        fake.scheduler.run(join(read(&fake), signals)).0,
        Some(Fault::OutOfTime)
    );
    assert_eq!((fake.seconds(), fake.run.is_stopping()), (9, false));
}

#[test]
fn looks_at_something_slow_grow_further_apart_up_to_five_seconds() {
    assert_eq!(
        Vec::from_iter(Run::polls().take(7).map(|delay| delay.as_millis())),
        [250, 500, 1000, 2000, 4000, 5000, 5000]
    );
}

#[test]
fn a_list_goes_on_past_an_empty_page_and_fails_on_a_token_that_repeats() {
    let all = |last: &'static str| {
        let page = async |token: Option<String>| -> Result<Page<u8>, CloudError> {
            Ok(match token.as_deref() {
                None => Page::new([1], Some("a")),
                Some("a") => Page::new([], Some("b")),
                _ => Page::new([1, 2], Some(last)).map(|n| n + 1),
            })
        };
        one()
            .scheduler
            .run(paging::all(page))
            .map_err(|error| error.fault)
    };
    assert_eq!(all(""), Ok(vec![1, 2, 3]));
    assert_eq!(all("a"), Err(Fault::Rejected));
}

#[test]
fn a_provider_that_does_not_answer_its_question_is_not_asked_for_ever() {
    let (resource, mut inventory) = (file_system(0, "").resource(), Inventory::default());
    let gathering = gather_with(
        &mut inventory,
        async |_, _| Ok(Inventory::default()),
        |known| known.tags(&resource).cloned(),
    );
    assert_eq!(
        one().scheduler.run(gathering).unwrap_err().error.fault,
        Fault::Rejected
    );
}

#[test]
fn a_read_starts_as_soon_as_what_it_depends_on_is_known() {
    let (fake, resource) = (one(), file_system(0, "").resource());
    let (clock, calls) = (&fake.run().clock, RefCell::new(Vec::new()));
    let read = async |need: &Need, _: &Inventory| {
        calls.borrow_mut().push((name_of(need), fake.seconds()));
        let seconds = if matches!(need, Need::Policy(_)) {
            5
        } else {
            1
        };
        clock.sleep(Duration::from_secs(seconds)).await;
        Err(Fault::Denied.saying("no"))
    };
    let decide = |known: &Inventory| {
        let in_turn = attempt(known.tags(&resource)).and_then(|_| attempt(known.shares(&resource)));
        both(attempt(known.policy(&resource)), in_turn).map(drop)
    };
    let mut inventory = Inventory::default();
    fake.scheduler
        .run(gather_with(&mut inventory, read, decide))
        .unwrap();
    let expected =
        [("Policy", 0), ("Tags", 0), ("Shares", 1)].map(|(name, second)| (name.to_owned(), second));
    assert_eq!((calls.take(), fake.seconds()), (expected.to_vec(), 5));
}
