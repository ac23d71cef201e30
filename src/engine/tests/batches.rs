//! Several events at once.

use jiff::Timestamp;

use super::fake::{Act, Fake, file_system, named};
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Service;
use crate::core::example::{Example, config, tags};
use crate::core::model::error::Fault;
use crate::core::model::problem::Reason;
use crate::core::model::resources::Storage;
use crate::engine::invocation::handle_events;
use crate::engine::work::{Alias, Origin, Target, Work};

fn lacking(count: usize) -> Fake {
    Fake::of((0..count).map(|n| file_system(n, "default")))
}

fn alias(id: &str) -> Work {
    Target::Alias(Alias::Id {
        service: Some(Service::Efs),
        id: id.into(),
    })
    .into()
}

/// The same work, from an event of this age.
fn aged(work: Work, seconds: i64) -> Work {
    let origin = Origin {
        time: Timestamp::from_second(-seconds).ok(),
        event_id: Some("event".into()),
        created: vec!["e9".into()],
        ..work.origin
    };
    Work { origin, ..work }
}

#[test]
fn the_events_of_one_resource_are_merged_and_a_network_is_read_once() {
    let fake = lacking(3).always("Storage fs-1", Act::Fail(Fault::Denied));
    let done = fake.process([
        alias("of-fs-2"),
        named(1),
        named(0),
        named(2),
        alias("of-fs-1"),
    ]);
    assert_eq!(
        done.verdicts(),
        ["fs-2 changed", "fs-1 failed:access_denied", "fs-0 changed"]
    );
    assert_eq!((done.unfinished, fake.count("Groups")), ([1, 4].into(), 1));
}

#[test]
fn a_failed_read_of_a_network_is_not_shared() {
    let done = lacking(2)
        .at("Groups", 1..=1, Act::Fail(Fault::Denied))
        .process([named(0), named(1)]);
    assert_eq!(
        done.verdicts(),
        ["fs-0 failed:access_denied", "fs-1 changed"]
    );
    assert_eq!(done.outcomes[0].kind, Some(Kind::Efs));
}

#[test]
fn a_call_that_hangs_holds_up_only_its_own_work() {
    let fake = lacking(3)
        .always("resolve", Act::Delay(60))
        .always("Storage fs-1", Act::Delay(60))
        .within(30);
    let done = fake.process([alias("of-fs-0"), named(1), named(2)]);
    // It waited one second for the alias to be merged, and four for the outcome before it.
    assert_eq!((&*done.verdicts()[0], done.times[0]), ("fs-2 changed", 5));
    assert_eq!(done.unfinished, [0, 1].into());
    assert!(done.outcomes[1..].iter().all(|outcome| outcome.cut_short));
}

#[test]
fn an_alias_that_is_resolved_late_waits_for_the_work_on_its_resource() {
    let fake = lacking(1)
        .always("resolve", Act::Delay(2))
        .at("replace", 1..=1, Act::Delay(4));
    assert_eq!(
        fake.process([alias("of-fs-0"), named(0)]).verdicts(),
        ["fs-0 changed", "fs-0 unchanged"]
    );
    assert_eq!(fake.count("record"), 2);
    // The second piece of work reads once, after the last write of the first.
    assert_eq!(fake.count("Storage"), 2);
    assert_eq!(
        fake.calls().last_chunk().unwrap(),
        &["record e0", "Storage fs-0", "Tags fs-0", "Endpoints fs-0"]
    );
}

#[test]
fn outcomes_keep_their_order_when_that_costs_little() {
    let done = lacking(2)
        .always("Storage fs-0", Act::Delay(1))
        .process([named(0), named(1)]);
    assert_eq!(
        (done.verdicts(), done.times),
        (
            vec!["fs-0 changed".into(), "fs-1 changed".into()],
            vec![1, 1]
        )
    );
}

#[test]
fn what_a_fresh_event_names_is_waited_for_and_what_an_old_one_names_is_gone() {
    let reason = |fake: Fake, work| fake.process([work]).outcomes[0].reason;
    assert_eq!(
        reason(lacking(1), aged(named(7), 299)),
        Some(Reason::NotReady)
    );
    assert_eq!(reason(lacking(1), aged(named(7), 300)), Some(Reason::Gone));
    assert_eq!(
        reason(lacking(1), aged(named(0), 1)),
        Some(Reason::NotReady),
        "its mount target does not show"
    );
    assert_eq!(reason(lacking(1), aged(named(0), 300)), None);
    let hidden = |call| {
        reason(
            lacking(1).always(call, Act::Fail(Fault::DeniedOrNotFound)),
            aged(named(0), 1),
        )
    };
    assert_eq!(
        [hidden("Storage"), hidden("Groups")],
        [Some(Reason::NotReady), Some(Reason::AccessDenied)]
    );
    let merged = lacking(1).process([named(0), aged(named(0), 1)]);
    assert_eq!(merged.verdicts(), ["fs-0 waiting:not_ready"]);
}

#[test]
fn an_alias_that_stands_for_nothing_has_an_outcome_of_its_own() {
    let done = lacking(1).process([aged(alias("of-nothing"), 1)]);
    assert_eq!(done.verdicts(), ["of-nothing unchanged"]);
    assert_eq!(
        (done.outcomes[0].kind, done.outcomes[0].event_id.as_deref()),
        (Some(Kind::Efs), Some("event"))
    );

    let late = || {
        lacking(1)
            .at("resolve", 1..=2, Act::Fail(Fault::NotFound))
            .within(60)
    };
    let fresh = Work {
        origin: Origin {
            time: Some(Timestamp::UNIX_EPOCH),
            ..Origin::default()
        },
        ..alias("of-fs-0")
    };
    assert_eq!(
        late().process([fresh.clone()]).verdicts(),
        ["of-fs-0 waiting:not_ready"]
    );
    assert_eq!(
        late()
            .on_terms(|run| run.waiting())
            .process([fresh])
            .verdicts(),
        ["fs-0 changed"]
    );
    assert_eq!(
        late()
            .on_terms(|run| run.waiting())
            .process([alias("of-fs-0")])
            .verdicts(),
        ["of-fs-0 skipped:gone"]
    );
}

#[test]
fn a_node_group_is_looked_up_only_if_the_configuration_names_it() {
    let node = |id, groups| Example {
        tags: tags(&[("eks:cluster-name", "prod"), ("eks:nodegroup-name", "web")]),
        config: config(
            "clusters: [{name: prod, node_groups: [{name: web, associated_security_groups: [{name: nfs}]}]}]",
        ),
        ..Example::of(Storage::new(id, Kind::EksNode), &[(groups, "")])
    };
    let node_group = |name: &str| {
        Target::Alias(Alias::NodeGroup {
            cluster: "prod".into(),
            name: name.into(),
        })
        .into()
    };
    let fake = Fake::of([node("i-1", "default"), node("i-2", "nfs")]);
    let done = fake.process([node_group("batch"), node_group("web")]);
    assert_eq!(
        done.verdicts(),
        [
            "prod/batch skipped:irrelevant_event",
            "i-1 changed",
            "i-2 unchanged"
        ]
    );
    assert_eq!([fake.count("resolve"), fake.count("Endpoints i-2")], [1, 0]);
}

#[test]
fn after_a_stop_what_has_begun_ends_and_nothing_more_begins() {
    let fake = lacking(20).at("replace", 1..=1, Act::Stop);
    let done = fake.process((0..20).map(named));
    assert_eq!(
        done.verdicts()
            .iter()
            .filter(|verdict| verdict.ends_with("changed"))
            .count(),
        16
    );
    assert_eq!(done.unfinished, (16..20).collect());
    assert!(
        done.outcomes[16].cut_short && done.outcomes[16].message.starts_with("the run was stopped")
    );
}

#[test]
fn a_body_is_answered_with_its_worst_status_and_only_so_many_malformed_events() {
    let answer = |body: String| {
        let fake = lacking(1).within(60);
        let answer = fake
            .scheduler
            .run(handle_events(&fake, &Default::default(), body.as_bytes()));
        (
            answer.status.unwrap().to_string(),
            answer.outcomes.len(),
            answer.outcomes.last().unwrap().message.clone(),
        )
    };
    let many = |event: &str, count| format!("[{}]", vec![event; count].join(","));
    assert_eq!(
        answer(r#"[{"n": 0}, {"n": "x"}]"#.into()),
        ("changed".into(), 2, "attached nfs to 1 mount target".into())
    );
    assert_eq!(
        answer(many("{}", 100)),
        ("failed".into(), 100, "it has no n".into())
    );
    assert_eq!(
        answer(many("{}", 103)),
        (
            "failed".into(),
            101,
            "3 more events in this body are malformed".into()
        )
    );
    assert_eq!(answer(many(r#"{"n": "x"}"#, 1001)).1, 1000);
}
