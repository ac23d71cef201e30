use serde_json::json;

use crate::core::model::cluster::Claim;
use crate::core::plan::outcome::*;

fn blank() -> Outcome {
    Outcome::on(Cloud::Aws)
}

fn changed() -> Outcome {
    let change = Change::Groups {
        target: "e0".into(),
        before: [].into(),
        after: ["sg-1".into()].into(),
    };
    Outcome {
        changes: vec![change],
        ..blank().done(Status::Changed, "attached it")
    }
}

fn warning_of(code: Code) -> Outcome {
    Outcome {
        warnings: vec![code.warn("")],
        ..blank()
    }
}

#[test]
fn the_json_has_the_released_members() {
    let outcome = Outcome {
        owners: vec![Owner::named(Claim::new("prod", "a tag"))],
        ..changed()
    };
    let expected = json!({
        "cloud": "aws", "account": null, "region": null, "resource": null, "kind": null, "event_id": null,
        "status": "changed", "reason": null, "message": "attached it", "warnings": [],
        "owners": [{"cluster": "prod", "evidence": "a tag"}], "changes": [{"target": "e0", "before": [], "after": ["sg-1"]}],
    });
    assert_eq!(json!(outcome), expected);
    assert_eq!(
        format!("{} {} {}", Cloud::Oci, Status::Waiting, Reason::NotInRegion),
        "oci waiting not_in_region"
    );
}

#[test]
fn the_worst_problem_gives_the_reason_and_each_message_stays_once() {
    let problems = [
        Reason::NoOwner.because("a"),
        Reason::Contested.because("b"),
        Reason::Busy.because("c"),
        Reason::Busy.because("c"),
    ];
    assert_eq!(
        Problem::worst(problems),
        Some(Reason::Busy.because("c; b; a"))
    );
}

#[test]
fn a_problem_does_not_hide_what_was_changed_before_it() {
    let outcome = changed().stopped(Reason::Throttled.because("it was throttled"));
    assert_eq!(
        (outcome.status, &*outcome.message),
        (Status::Waiting, "attached it, but it was throttled")
    );
    assert_eq!(
        blank()
            .done(Status::Unchanged, "fine")
            .stopped(Reason::Gone.because("gone"))
            .message,
        "gone"
    );
}

#[test]
fn a_later_try_keeps_the_changes_and_warnings_of_an_earlier_one() {
    let earlier = Outcome {
        warnings: vec![Code::GroupClosed.warn("")],
        ..changed()
    };
    let later = Outcome {
        warnings: vec![Code::PortsClosed.warn(""), Code::GroupClosed.warn("")],
        ..blank()
    }
    .after(earlier.clone());
    assert_eq!(
        (later.status, later.changes.len(), later.warnings.len()),
        (Status::Changed, 1, 2)
    );
    assert_eq!(later.warnings[0].code, Code::PortsClosed);
    assert_eq!(blank().after(blank()).status, Status::Unchanged);
    assert!(changed().after(earlier).warnings.is_empty());
}

#[test]
fn a_sweep_counts_its_findings_and_what_it_had_no_time_for() {
    let stopped = |reason: Reason| blank().stopped(reason.because(""));
    let findings = [
        stopped(Reason::GroupLimit),
        stopped(Reason::CloudError),
        warning_of(Code::PortsClosed),
        warning_of(Code::DriverWithoutOwner),
    ];
    let others = [
        warning_of(Code::GroupClosed),
        stopped(Reason::NotInRegion),
        Outcome {
            cut_short: true,
            ..stopped(Reason::Busy)
        },
    ];
    let mut tally = Tally::default();
    findings.iter().for_each(|outcome| tally.add(outcome));
    assert_eq!(
        json!(tally),
        json!({"unchanged": 2, "refused": 1, "failed": 1, "findings": 4})
    );
    others.iter().for_each(|outcome| tally.add(outcome));
    assert_eq!(
        (json!(tally)["unfinished"].as_u64(), tally.findings),
        (Some(1), 4)
    );
    assert_eq!(
        (tally.of(Status::Unchanged), tally.of(Status::Planned)),
        (3, 0)
    );
    assert_eq!(
        findings.map(|outcome| outcome.is_unfinished()),
        [false, true, false, false]
    );
}
