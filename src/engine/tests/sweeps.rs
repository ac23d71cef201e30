//! Sweeps, in one process and through a queue.

use std::collections::BTreeSet;

use super::fake::{Act, Done, Fake, file_system, named};
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Service;
use crate::core::example::{Example, tags};
use crate::core::model::error::Fault;
use crate::core::model::problem::Status;
use crate::core::model::resources::State;
use crate::engine::invocation;
use crate::engine::work::{self, Cursor, Target, Task, Work};

fn right(count: usize) -> Fake {
    Fake::of((0..count).map(|n| file_system(n, "nfs")))
}

fn task(task: Task) -> Work {
    Target::Sweep(task).into()
}

fn sweep(fake: &Fake) -> Done {
    fake.process([task(Task::Everything)])
}

fn cursor(token: Option<&str>) -> Cursor {
    Cursor {
        token: token.map(str::to_owned),
        ..Cursor::start(Service::Efs, None)
    }
}

fn queued(fake: &Fake) -> Vec<Work> {
    let messages = fake.queue.as_ref().unwrap().take_messages();
    messages
        .into_iter()
        .map(|message| work::read(fake, Ok(message)).unwrap())
        .collect()
}

#[test]
fn right_storage_costs_pages_and_only_what_needs_a_write_is_read_alone() {
    let unowned = Example {
        tags: tags(&[]),
        ..file_system(4, "default")
    };
    let fake = Fake::of(
        (0..3)
            .map(|n| file_system(n, "nfs"))
            .chain([file_system(3, "default"), unowned]),
    );
    assert_eq!(
        sweep(&fake).verdicts()[2..],
        ["fs-2 unchanged", "fs-3 changed", "fs-4 skipped:no_owner"]
    );
    let calls = [
        "list Efs 0",
        "survey 3",
        "Groups",
        "list Efs 3",
        "survey 1",
        "Storage fs-3",
        "Tags fs-3",
        "Endpoints fs-3",
        "record e0",
    ];
    assert_eq!(fake.calls()[..9], calls);
    assert_eq!(fake.calls().len(), 9 + 6 + 3);
}

#[test]
fn an_inferred_read_is_enough_for_a_preview_but_proves_no_refusal() {
    let contested = Example::of(file_system(2, "").storage, &[("default", "nfs=held prod")]);
    let fake = Fake::of([
        file_system(0, "default"),
        file_system(1, "a b c d e"),
        contested,
    ])
    .on_terms(|run| run.writing(false));
    assert_eq!(
        sweep(&fake).verdicts(),
        [
            "fs-0 planned",
            "fs-1 refused:group_limit",
            "fs-2 refused:contested"
        ]
    );
    assert_eq!(
        ["fs-0", "fs-1", "fs-2"].map(|id| fake.count(&format!("Endpoints {id}"))),
        [0, 1, 2]
    );
}

#[test]
fn an_exact_read_of_a_page_is_enough_for_a_preview_but_not_for_a_write() {
    let lustre = |n, groups, record| {
        let mut storage = file_system(n, "").storage;
        storage.kind = Kind::FsxLustre;
        Example::of(storage, &[(groups, record)])
    };
    let fake = Fake::of([
        lustre(0, "default", ""),
        lustre(1, "a b c d e", ""),
        lustre(2, "default", "nfs=held prod"),
    ]);
    sweep(&fake.clone().on_terms(|run| run.writing(false)));
    assert_eq!(
        ["fs-0", "fs-1", "fs-2"].map(|id| fake.count(&format!("Endpoints {id}"))),
        [0, 0, 2]
    );
    assert_eq!(
        (&*sweep(&fake).verdicts()[0], fake.count("Endpoints fs-0")),
        ("fs-0 changed", 1)
    );
}

#[test]
fn what_a_bulk_read_leaves_out_is_read_alone() {
    let fake = right(2)
        .always("survey", Act::Fail(Fault::Denied))
        .always("Endpoints fs-1", Act::Fail(Fault::Denied));
    assert_eq!(
        sweep(&fake).verdicts(),
        ["fs-0 unchanged", "fs-1 failed:access_denied"]
    );
}

#[test]
fn a_sweep_keeps_its_pace_and_reads_a_network_again_after_a_minute() {
    let fake = Fake::of((0..70).map(|n| file_system(n, "default")));
    sweep(&fake);
    assert_eq!((fake.calls().len() as i64 - 1) / 10, fake.seconds());
    assert_eq!(fake.count("Groups"), 2);
}

#[test]
fn an_event_does_not_wait_for_a_sweep_in_its_batch() {
    let fake = Fake::of((0..9).map(|n| file_system(n, "default")));
    let done = fake.process([task(Task::Everything), named(8)]);
    assert_eq!((&*done.verdicts()[0], done.times[0]), ("fs-8 changed", 0));
}

#[test]
fn with_a_queue_each_page_is_a_task() {
    let fake = right(5).queued();
    assert_eq!(sweep(&fake).verdicts(), [""; 0]);
    let pages = queued(&fake);
    assert_eq!(
        pages,
        [
            task(Task::Page(cursor(None))),
            task(Task::Page(cursor(Some("3"))))
        ]
    );
    let done = fake.process(pages);
    assert_eq!(
        (
            done.outcomes.len(),
            done.unfinished.len(),
            queued(&fake).len()
        ),
        (5, 0, 0)
    );
}

#[test]
fn what_a_page_has_no_time_for_is_a_task_and_no_finding() {
    let mut creating = file_system(2, "default");
    creating.storage.state = State::Settling("creating".into());
    let fake = Fake::of([
        file_system(0, "default"),
        file_system(1, "default"),
        creating,
    ])
    .queued();
    let hurried = fake
        .clone()
        .at("Storage fs-1", 1..=2, Act::Delay(60))
        .within(12);
    let done = hurried.process([task(Task::Page(cursor(None)))]);
    assert!(
        done.outcomes.iter().all(|outcome| !outcome.is_finding()) && done.unfinished.is_empty()
    );
    assert!(fake.seconds() < 9, "time is left for the hand-over");
    let tasks = queued(&fake);
    assert_eq!(tasks, [task(Task::Resource(file_system(1, "").resource()))]);

    assert_eq!(
        fake.clone().within(5).process(tasks.clone()).unfinished,
        [0].into()
    );
    let done = fake.process(tasks);
    assert_eq!(
        (done.verdicts(), done.unfinished),
        (vec!["fs-1 changed".into()], [].into())
    );
}

#[test]
fn a_listing_that_is_held_up_passes_to_a_new_invocation_only_so_often() {
    let failing = |fault| right(5).queued().always("list Efs 3", Act::Fail(fault));
    let rest = |hop| {
        task(Task::List {
            from: cursor(Some("3")),
            hop,
        })
    };
    let fake = failing(Fault::Throttled);
    assert_eq!(
        (fake.process([rest(9)]).outcomes.len(), queued(&fake)),
        (0, vec![rest(10)])
    );
    assert_eq!(
        (fake.process([rest(10)]).verdicts(), queued(&fake)),
        (vec!["- waiting:throttled".into()], vec![])
    );
    let denied = failing(Fault::Denied);
    assert_eq!(
        (denied.process([rest(0)]).verdicts(), queued(&denied)),
        (vec!["- failed:access_denied".into()], vec![])
    );
}

#[test]
fn a_page_that_cannot_be_read_is_delivered_again() {
    for (fault, verdict) in [
        (Fault::NotFound, "- failed:cloud_error"),
        (Fault::Denied, "- failed:access_denied"),
    ] {
        let done = right(1)
            .queued()
            .always("list", Act::Fail(fault))
            .process([task(Task::Page(cursor(None)))]);
        assert_eq!(
            (done.verdicts(), done.unfinished),
            (vec![verdict.into()], [0].into())
        );
    }
}

#[test]
fn only_a_service_that_some_regions_lack_may_be_absent() {
    let verdicts = |list, fault| sweep(&right(0).always(list, Act::Fail(fault))).verdicts();
    assert_eq!(
        verdicts("list FileCache", Fault::NotOffered),
        ["- skipped:not_in_region"]
    );
    assert_eq!(
        verdicts("list FileCache", Fault::UnknownHost),
        ["- skipped:not_in_region"]
    );
    for (list, fault) in [
        ("list FileCache", Fault::Unreachable),
        ("list FileCache", Fault::NotFound),
        ("list Efs", Fault::UnknownHost),
    ] {
        assert_eq!(verdicts(list, fault), ["- failed:cloud_error"]);
    }
}

#[test]
fn a_list_that_cycles_or_has_a_gap_is_reported() {
    let done = sweep(&right(4).always("list Efs", Act::Cycle));
    assert_eq!(
        (done.outcomes.len(), &*done.outcomes[4].message),
        (5, "a list gave the same page token twice")
    );
    assert_eq!(done.outcomes[4].kind, Some(Kind::Efs));
    assert_eq!(
        sweep(&right(1).always("list Efs", Act::Gap)).verdicts(),
        ["- failed:cloud_error", "fs-0 unchanged"]
    );
}

#[test]
fn sweeps_with_a_deadline_and_no_queue_start_at_different_places() {
    let firsts = |fake: Fake| {
        let first_of_a_sweep = |micros| {
            fake.scheduler.run(
                fake.run
                    .clock
                    .sleep(std::time::Duration::from_micros(micros)),
            );
            sweep(&fake).verdicts().remove(0)
        };
        BTreeSet::from_iter((1..12).map(first_of_a_sweep)).len()
    };
    assert_eq!([firsts(right(3)), firsts(right(3).within(900))], [1, 3]);
}

#[test]
fn a_sweep_that_runs_out_of_time_says_so_apart_from_its_status() {
    let answer = |fake: Fake| {
        let answer = fake
            .scheduler
            .run(invocation::sweep(&fake, &Default::default()));
        (
            answer.status,
            answer.is_unfinished_sweep,
            answer.outcomes.len(),
        )
    };
    assert_eq!(
        answer(right(2).within(60)),
        (Some(Status::Unchanged), false, 2)
    );
    assert_eq!(
        answer(right(2).always("list Fsx", Act::Delay(60)).within(8)),
        (Some(Status::Unchanged), true, 5)
    );
    assert_eq!(
        answer(
            right(2)
                .always("list Fsx", Act::Fail(Fault::Throttled))
                .within(60)
        ),
        (Some(Status::Waiting), false, 3)
    );
    assert_eq!(answer(right(4).always("Groups", Act::Stop)).2, 3 + 4);
}
