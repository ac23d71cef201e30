//! mountlink's own messages, which queues hold across upgrades.

use serde_json::{Value, json};

use super::fake::{Fake, file_system, named};
use crate::core::model::caller::{Caller, Identity};
use crate::core::model::problem::Reason;
use crate::core::request::Intent;
use crate::engine::work::{self, FollowUp, Origin, Target, Work};

fn read(message: Value, intent: Intent) -> Result<Work, Option<Reason>> {
    work::read(&Fake::of([]).on_terms(|run| run.doing(intent)), Ok(message))
        .map_err(|outcome| outcome.reason)
}

fn node(id: &str) -> Caller {
    Caller {
        identity: Identity::Node(id.into()),
        access_point: None,
    }
}

#[test]
fn the_released_tasks_are_read_and_written_as_they_were() {
    for task in [
        json!({"step": "list", "source": "efs", "token": null, "hop": 2}),
        json!({"step": "page", "source": "file_cache", "token": "t"}),
        json!({"step": "resource", "kind": "eks_addon", "id": "prod/efs"}),
    ] {
        let message = json!({"mountlink_sweep": task});
        let Target::Sweep(task) = read(message.clone(), Intent::Attach).unwrap().target else {
            panic!("{message} is no task")
        };
        assert_eq!(task.to_message(), message);
    }
}

#[test]
fn a_task_with_an_unknown_step_or_a_pattern_for_an_id_is_a_bad_event() {
    for task in [
        json!({"step": "release"}),
        json!({"step": "resource", "kind": "efs", "id": "fs-*"}),
    ] {
        assert_eq!(
            read(json!({"mountlink_sweep": task}), Intent::Attach),
            Err(Some(Reason::BadEvent))
        );
    }
}

#[test]
fn no_message_makes_a_resume_cover_everything() {
    assert_eq!(
        read(
            json!({"mountlink_sweep": {"step": "everything"}}),
            Intent::Resume
        ),
        Err(Some(Reason::IrrelevantEvent))
    );
    assert_eq!(read(json!({"n": 1}), Intent::Resume), Ok(named(1)));
}

#[test]
fn a_follow_up_keeps_its_callers_and_merging_repeats_none() {
    let follow_up = FollowUp {
        resource: file_system(1, "").resource(),
        event_id: Some("event".into()),
        callers: vec![node("i-1")],
    };
    let Work { target, mut origin } = read(follow_up.to_message(), Intent::Attach).unwrap();
    assert_eq!(
        (target, origin.event_id.as_deref(), origin.callers.len()),
        (named(1).target, Some("event"), 1)
    );
    origin.absorb(Origin {
        callers: vec![node("i-1"), node("i-2")],
        ..Origin::default()
    });
    assert_eq!(origin.callers, [node("i-1"), node("i-2")]);
}
