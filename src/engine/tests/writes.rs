//! The write protocol, on one resource.

use serde_json::json;

use super::fake::{Act, Fake};
use crate::core::catalog::kinds::Kind;
use crate::core::example::{Example, config};
use crate::core::model::error::Fault;
use crate::core::model::needs::Fact;
use crate::core::model::problem::{Code, Reason, Status};
use crate::core::model::resources::{Job, Progress, State};
use crate::core::plan::outcome::Outcome;

fn bare() -> Fake {
    Fake::of([Example::on_aws(&[("default", "")])])
}

fn verdict(outcome: &Outcome) -> (Status, Option<Reason>) {
    (outcome.status, outcome.reason)
}

fn add_rival(example: &mut Example) {
    let groups = &mut example.endpoints.found[0].groups;
    groups.insert(format!("sg-rival{}", groups.len()).into());
}

#[test]
fn a_change_takes_its_steps_in_order_and_a_second_run_only_reads() {
    let fake = bare();
    let outcome = fake.outcome_of_first();
    let steps = [
        "record e0",
        "check e0",
        "replace e0",
        "check e0",
        "tag",
        "check e0",
        "record e0",
    ];
    assert_eq!(fake.calls()[4..], steps);
    assert_eq!(
        (outcome.status, &*outcome.message),
        (Status::Changed, "attached nfs to 1 mount target")
    );
    assert_eq!(
        json!(outcome.changes),
        json!([{"target": "e0", "before": ["sg-default"], "after": ["sg-default", "sg-nfs"]}])
    );
    let place = (
        outcome.account.as_deref(),
        outcome.region.as_deref(),
        outcome.kind,
    );
    assert_eq!(place, (Some("111"), Some("here"), Some(Kind::Efs)));
    assert_eq!(
        (
            outcome.owners[0].name(),
            outcome.names.len(),
            outcome.warnings.len()
        ),
        ("prod", 2, 0)
    );

    assert_eq!(fake.outcome_of_first().status, Status::Unchanged);
    assert_eq!(fake.calls().len(), 4 + steps.len() + 4);
}

#[test]
fn a_run_that_may_not_write_says_what_it_would_do() {
    let example = Example {
        config: config("mode: report"),
        ..Example::on_aws(&[("default", "nfs=pending prod"), ("default", "")])
    };
    let fake = Fake::of([example]);
    let outcome = fake.outcome_of_first();
    assert_eq!(
        (outcome.status, &*outcome.message),
        (Status::Planned, "would attach nfs to 2 mount targets")
    );
    assert_eq!(fake.calls().len(), 4);
}

#[test]
fn a_release_says_for_whom_it_was() {
    let outcome =
        Fake::of([Example::on_aws(&[("default nfs", "nfs=held prod")]).releasing(None, None)])
            .outcome_of_first();
    assert_eq!(
        (&*outcome.message, outcome.released_for.len()),
        ("detached nfs from 1 mount target", 1)
    );
}

#[test]
fn a_change_just_before_the_replacement_is_kept() {
    let fake = bare().at("check", 1..=1, Act::Change(add_rival));
    let outcome = fake.outcome_of_first();
    assert_eq!(
        json!(outcome.changes[0])["after"],
        json!(["sg-default", "sg-nfs", "sg-rival1"])
    );
    assert_eq!(
        (fake.count("replace"), fake.seconds()),
        (1, 0),
        "its own pending group needs no second look"
    );
}

#[test]
fn an_endpoint_that_never_rests_is_given_up_as_busy() {
    let fake = Fake::of([Example {
        config: config("max_groups: 16"),
        ..Example::on_aws(&[("default", "")])
    }]);
    let outcome = fake
        .clone()
        .always("check", Act::Change(add_rival))
        .outcome_of_first();
    assert_eq!(
        (outcome.reason, outcome.cut_short, fake.count("replace")),
        (Some(Reason::Busy), false, 0)
    );
}

#[test]
fn a_list_is_not_replaced_until_the_declaration_shows() {
    let fake = bare().always("record", Act::Swallow);
    let outcome = fake.outcome_of_first();
    assert_eq!(
        (outcome.reason, &*outcome.message),
        (
            Some(Reason::Busy),
            "reads of fs-1 do not show its record yet"
        )
    );
    assert_eq!(
        (fake.count("record"), fake.count("replace"), fake.seconds()),
        (1, 0, 10)
    );
}

#[test]
fn an_accepted_list_that_never_shows_is_sent_once_and_is_contested() {
    let fake = bare().always("replace", Act::Swallow);
    assert_eq!(fake.outcome_of_first().reason, Some(Reason::Contested));
    assert_eq!(fake.outcome_of_first().reason, Some(Reason::Contested));
    assert_eq!(fake.count("replace"), 1);
}

#[test]
fn a_list_that_got_no_answer_is_sent_again_only_if_it_does_not_show() {
    for (act, sent) in [
        (Act::FailAfter(Fault::Unanswered), 1),
        (Act::Fail(Fault::Unanswered), 2),
        (Act::Fail(Fault::Throttled), 2),
    ] {
        let fake = bare().at("replace", 1..=1, act);
        assert_eq!(
            (fake.outcome_of_first().status, fake.count("replace")),
            (Status::Changed, sent)
        );
    }
}

#[test]
fn a_list_whose_fate_is_unknown_says_so() {
    let outcome = bare()
        .always("replace", Act::Delay(60))
        .within(8)
        .outcome_of_first();
    assert!(
        outcome
            .message
            .ends_with("the new list for e0 may have taken effect all the same"),
        "{}",
        outcome.message
    );
    assert!(outcome.cut_short && outcome.changes.is_empty());
}

#[test]
fn a_conditional_write_counts_as_a_change_only_if_it_was_taken() {
    let unanswered = Fake::of([Example::on_oci("default")]).at(
        "replace",
        1..=1,
        Act::FailAfter(Fault::Unanswered),
    );
    assert_eq!(
        (
            unanswered.outcome_of_first().status,
            unanswered.count("replace")
        ),
        (Status::Changed, 1)
    );
    let lost = Fake::of([Example::on_oci("default")]).at(
        "replace",
        1..=1,
        Act::FailAfter(Fault::Outdated),
    );
    assert_eq!(lost.outcome_of_first().status, Status::Unchanged);
}

#[test]
fn a_group_is_confirmed_even_if_the_summary_fails() {
    let fake = bare().always("tag", Act::Fail(Fault::Denied));
    let outcome = fake.outcome_of_first();
    assert_eq!(
        verdict(&outcome),
        (Status::Failed, Some(Reason::AccessDenied))
    );
    assert!(outcome.warns_of(Code::SummaryNotWritten) && outcome.changes.len() == 1);
    assert_eq!((fake.count("tag"), fake.count("record")), (1, 2));

    let passing = bare()
        .at("tag", 1..=2, Act::Fail(Fault::Throttled))
        .outcome_of_first();
    assert_eq!(
        (passing.status, passing.warnings.len()),
        (Status::Changed, 0)
    );
}

#[test]
fn an_endpoint_that_fails_does_not_stop_the_others_and_like_failures_are_one() {
    let fake = Fake::of([Example::on_aws(&[("default", ""); 3])]);
    let fake = fake
        .always("replace e0", Act::Fail(Fault::Denied))
        .always("replace e2", Act::Fail(Fault::Denied));
    assert_eq!(
        fake.outcome_of_first().message,
        "attached nfs to 1 mount target, but replace e0 failed"
    );
    assert_eq!(
        [
            fake.count("record e0"),
            fake.count("record e1"),
            fake.count("tag")
        ],
        [1, 2, 0]
    );
}

#[test]
fn an_endpoint_that_goes_meanwhile_calls_for_a_new_plan() {
    let fake = bare().at("replace", 1..=1, Act::Fail(Fault::NotFound));
    assert_eq!(fake.outcome_of_first().status, Status::Changed);
}

#[test]
fn a_missing_group_is_looked_at_twice() {
    let comes_back = |record| {
        let attach =
            |example: &mut Example| example.endpoints.found[0].groups.extend(["sg-nfs".into()]);
        let fake = Fake::of([Example::on_aws(&[("default", record)])]).at(
            "Endpoints",
            2..=2,
            Act::Change(attach),
        );
        (
            fake.outcome_of_first().reason,
            fake.count("replace"),
            fake.seconds(),
        )
    };
    assert_eq!(comes_back("nfs=held prod"), (None, 0, 2));
    assert_eq!(comes_back("nfs=pending prod"), (None, 0, 5));

    let hurried = Fake::of([Example::on_aws(&[("default", "nfs=held prod")])])
        .within(2)
        .outcome_of_first();
    assert_eq!(
        (hurried.reason, hurried.cut_short),
        (Some(Reason::Busy), true)
    );
}

#[test]
fn a_run_puts_back_the_group_that_its_write_took_from_another_run() {
    let other_run = |example: &mut Example| {
        example.tag("mountlink:cluster", "dev prod");
        example.endpoints.found[0].groups.insert("sg-devnfs".into());
        example.endpoints.found[0]
            .tags
            .insert("mountlink:result:sg-devnfs".into(), "held dev".into());
    };
    let outcome = bare()
        .at("replace", 1..=1, Act::Change(other_run))
        .outcome_of_first();
    assert_eq!(
        (outcome.status, &*outcome.message),
        (Status::Changed, "attached devnfs, nfs to 1 mount target")
    );
}

#[test]
fn a_group_that_a_rival_adds_between_two_writes_is_not_called_ours() {
    let rival_and_owner = |example: &mut Example| {
        example.tag("mountlink:cluster", "dev prod");
        add_rival(example);
    };
    let fake = bare().at("check", 2..=2, Act::Change(rival_and_owner));
    assert_eq!(
        fake.outcome_of_first().message,
        "attached devnfs, nfs to 1 mount target"
    );
    assert_eq!(fake.count("replace"), 2);
}

#[test]
fn a_group_that_is_released_as_it_is_attached_is_left_for_the_next_release() {
    let release = |example: &mut Example| {
        drop(
            example.endpoints.found[0]
                .tags
                .insert("mountlink:result:sg-nfs:left".into(), "all:done".into()),
        )
    };
    assert!(
        bare()
            .at("replace", 1..=1, Act::Change(release))
            .outcome_of_first()
            .warns_of(Code::ReleaseUnfinished)
    );
}

#[test]
fn an_owner_with_nothing_to_do_is_a_warning_beside_one_that_is_served() {
    let with_owners = |names| {
        let mut example = Example::on_aws(&[("nfs", "")]);
        example.tag("mountlink:cluster", names);
        let outcome = Fake::of([example]).outcome_of_first();
        (outcome.status, outcome.warns_of(Code::OwnerSkipped))
    };
    assert_eq!(with_owners("new prod"), (Status::Unchanged, true));
    assert_eq!(with_owners("new"), (Status::Skipped, false));
}

#[test]
fn a_run_that_waits_tries_again_until_the_storage_is_ready() {
    let mut example = Example::on_aws(&[("default", "")]);
    example.storage.state = State::Settling("creating".into());
    let fake = || {
        Fake::of([example.clone()]).at(
            "Storage",
            4..=4,
            Act::Change(|example| example.storage.state = State::Ready),
        )
    };
    assert_eq!(
        fake().within(60).outcome_of_first().reason,
        Some(Reason::NotReady)
    );
    assert_eq!(
        fake()
            .within(60)
            .on_terms(|run| run.waiting())
            .outcome_of_first()
            .status,
        Status::Changed
    );
    assert_eq!(
        fake()
            .within(4)
            .on_terms(|run| run.waiting())
            .outcome_of_first()
            .reason,
        Some(Reason::NotReady)
    );
}

fn addon_with_job(progress: Progress) -> Fake {
    let mut example = Example::of_addon(json!({}), |_| {});
    let job = Job {
        id: "job-1".into(),
        purpose: String::new(),
        progress,
        ended: None,
        is_ours: true,
    };
    example
        .other
        .add(Fact::Job((example.resource(), "job-1".into()), job));
    Fake::of([example])
}

#[test]
fn a_setting_is_updated_followed_and_then_marked() {
    let take_effect = |example: &mut Example| {
        let mut updated =
            Example::of_addon(json!({"controller": {"replicaCount": 3}}), |_| {}).other;
        updated.absorb(&example.other);
        example.other = updated;
    };
    let fake = addon_with_job(Progress::Done).always("update", Act::Change(take_effect));
    let outcome = fake.outcome_of_first();
    assert_eq!(
        fake.calls(),
        [
            "Addon",
            "Objections",
            "Addon",
            "update",
            "Job",
            "Addon",
            "tag"
        ]
    );
    assert_eq!(
        (outcome.status, &*outcome.message, outcome.changes.len()),
        (Status::Changed, "set controller.replicaCount", 1)
    );
}

#[test]
fn an_update_that_does_not_succeed_is_sent_once_and_still_reported() {
    for (progress, reason) in [
        (Progress::Failed("no".into()), Reason::CloudError),
        (Progress::Running, Reason::Busy),
        (Progress::Done, Reason::Busy),
    ] {
        let fake = addon_with_job(progress.clone());
        let outcome = fake.outcome_of_first();
        assert_eq!(
            (outcome.reason, outcome.changes.len(), fake.count("update")),
            (Some(reason), 1, 1)
        );
        assert_eq!(
            outcome.message.starts_with("sent an update"),
            progress != Progress::Done
        );
    }
    let unread = addon_with_job(Progress::Done)
        .always("Addon", Act::Fail(Fault::Denied))
        .outcome_of_first();
    assert_eq!(
        (unread.owners[0].name(), unread.kind),
        ("prod", Some(Kind::EksAddon))
    );
}
