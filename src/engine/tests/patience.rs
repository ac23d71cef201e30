//! When a command gives up on a cloud, in simulated seconds.

use std::time::Duration;

use futures_util::future::join_all;

use super::fake::{Act, Fake, file_system, named};
use crate::core::model::error::{CloudError, Fault};
use crate::support::patience::Patience;

const NEVER: Duration = Duration::from_secs(3600);
const SOON: Duration = Duration::from_millis(200);

fn command(fake: Fake) -> Fake {
    fake.on_terms(|run| run.with_patience(Patience::default()))
}

async fn read(fake: &Fake, name: &str, takes: Duration) -> Result<(), CloudError> {
    let call = || async {
        fake.run.clock.sleep(takes).await;
        Ok(())
    };
    fake.run.read(name, call).await
}

/// Makes these reads one after the other, and says which were answered.
fn answered(fake: &Fake, reads: &[(&str, Duration)]) -> Vec<bool> {
    let answer = |(name, takes): &(&str, Duration)| fake.scheduler.run(read(fake, name, *takes));
    reads.iter().map(|read| answer(read).is_ok()).collect()
}

#[test]
fn a_cloud_that_never_answers_is_given_up_within_thirty_seconds_however_many_calls_there_are() {
    let fake = command(Fake::of([]));
    for n in 0..50 {
        let name = format!("Call{n}");
        let error = fake.scheduler.run(read(&fake, &name, NEVER)).unwrap_err();
        assert!(error.message.contains("gave no answer"), "{error}");
    }
    assert!(fake.seconds() < 25, "{}", fake.seconds());
}

#[test]
fn so_is_one_that_refuses_every_connection() {
    let fake = command(Fake::of([]));
    for n in 0..50 {
        let refuse = || async { Err::<(), _>(Fault::Unreachable.saying("refused")) };
        let name = format!("Call{n}");
        let error = fake.scheduler.run(fake.run.read(&name, refuse));
        assert!(error.unwrap_err().message.contains("refused"));
    }
    assert!(fake.seconds() < 25, "{}", fake.seconds());
}

#[test]
fn so_are_any_number_of_regions() {
    let (fake, first) = (Fake::of([]), Patience::default());
    for _ in 0..20 {
        let region = fake
            .clone()
            .on_terms(|run| run.with_patience(first.for_another_endpoint()));
        answered(&region, &[("A", NEVER), ("B", NEVER), ("C", NEVER)]);
    }
    assert!(fake.seconds() < 28, "{}", fake.seconds());
}

#[test]
fn a_region_that_is_given_up_leaves_the_next_its_chance() {
    let (fake, first) = (Fake::of([]), Patience::default());
    let [dead, live] = [first.for_another_endpoint(), first]
        .map(|patience| fake.clone().on_terms(|run| run.with_patience(patience)));
    answered(&dead, &[("A", NEVER); 9]);
    let reads = [("A", SOON), ("A", Duration::from_secs(9))];
    assert_eq!(answered(&live, &reads), [true; 2]);
}

#[test]
fn a_call_or_a_service_that_hangs_is_given_up_alone() {
    for names in [["A", "A", "A"], ["ec2:A", "ec2:B", "ec2:C"]] {
        let fake = command(Fake::of([]));
        for name in names.repeat(5) {
            let reads = [(name, NEVER), ("eks:Other", SOON)];
            assert_eq!(answered(&fake, &reads), [false, true]);
        }
        assert!(fake.seconds() < 30, "{}", fake.seconds());
    }
}

#[test]
fn a_call_that_hangs_for_some_resources_is_still_made_for_the_others() {
    let fake = command(Fake::of([]));
    for _ in 0..10 {
        let hanging = (0..16).map(|_| read(&fake, "A", NEVER));
        fake.scheduler.run(join_all(hanging));
        // Neither do calls that wait together count twice, nor does the time in which none waits.
        fake.scheduler.run(fake.run.clock.sleep(NEVER));
        assert_eq!(answered(&fake, &[("A", SOON)]), [true]);
    }
}

#[test]
fn a_command_gets_over_one_lost_reply_and_any_throttling_as_a_function_does() {
    for (which, act) in [
        (1..=1, Act::Delay(60)),
        (1..=6, Act::Fail(Fault::Throttled)),
    ] {
        let fake = command(Fake::of([file_system(0, "")]).at("", which, act));
        assert_eq!(fake.process(vec![named(0)]).verdicts(), ["fs-0 changed"]);
    }
}

#[test]
fn a_write_that_hangs_is_looked_into_and_not_planned_again() {
    let fake = command(Fake::of([file_system(0, "")]).always("replace", Act::Delay(60)));
    let outcome = fake.process(vec![named(0)]).outcomes.remove(0);
    assert!(outcome.message.contains("gave no answer"), "{outcome:?}");
    assert_eq!(fake.count("replace"), 1);
    assert!(fake.seconds() < 30, "{}", fake.seconds());
}
