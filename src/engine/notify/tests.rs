use super::*;
use crate::core::catalog::clouds::Cloud;

use crate::core::model::cluster::Claim;
use crate::core::ownership::owner::Owner;
use crate::engine::Run;
use crate::engine::tests::fake::Fake;
use crate::support::clock::Clock;

/// Whether each of some hourly sweeps tells of storage whose outcome has these reasons.
fn told_by_hour(reasons: impl IntoIterator<Item = Option<Reason>>) -> Vec<bool> {
    let notebook = Notebook::default();
    let sweep = |(hour, reason): (i64, Option<Reason>)| {
        let clock = Clock::virtual_at(Timestamp::UNIX_EPOCH + SignedDuration::from_hours(hour));
        let fake = Fake::of([]).on_terms(|_| Run::new(Default::default(), clock.clone()));
        let well = Outcome {
            resource: Some("fs-1".into()),
            owners: vec![Owner::named(Claim::new("prod", ""))],
            ..Outcome::on(Cloud::Aws)
        };
        let outcome = reason.map_or(well.clone(), |reason| well.stopped(reason.because("")));
        let mut findings = Findings::default();
        findings.add(&outcome, RequestedBy::Sweep);
        crate::support::runtime().unwrap().block_on(async {
            let sifted = notebook.sift(&fake, findings).await;
            notebook.note(&sifted.new, State::Told, clock.now());
            !sifted.new.is_empty()
        })
    };
    (0..).zip(reasons).map(sweep).collect()
}

#[test]
fn a_finding_that_lasts_is_told_once_a_day() {
    let told = told_by_hour([Some(Reason::Contested); 50]);
    assert_eq!(
        Vec::from_iter((0..50).filter(|hour| told[*hour])),
        [0, 24, 48]
    );
}

#[test]
fn only_a_whole_look_ends_a_finding_and_none_ends_an_error() {
    let (refused, failed, busy) = (
        Some(Reason::Contested),
        Some(Reason::CloudError),
        Some(Reason::Busy),
    );
    assert_eq!(told_by_hour([refused, None, refused]), [true, false, true]);
    assert_eq!(
        told_by_hour([refused, busy, failed, refused]),
        [true, false, true, false]
    );
    assert_eq!(told_by_hour([failed, None, failed]), [true, false, false]);
}
