//! Shows a replay: each delivery's outcomes, the tags that it left, and whether the scenario expected that.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;
use std::time::Duration;

use anyhow::bail;
use jiff::Timestamp;

use super::output::{BOLD, DIM, GREEN, Output, RED, plain, plain_lines, styled};
use super::render::{self, Irrelevant};
use super::{Exit, Result};
use crate::commands::events::Event;
use crate::commands::options::Common;
use crate::commands::replay::delivery::{Delivery, deliver};
use crate::commands::replay::expected;
use crate::commands::replay::scenario::{Scenario, load};
use crate::commands::session::{Session, on_cloud};
use crate::core::catalog::clouds::Cloud;
use crate::core::config::Mode;
use crate::core::model::problem::Status;
use crate::core::plan::outcome::Outcome;
use crate::engine::Provider;

pub async fn run(common: &Common, output: &Output, paths: &[PathBuf], bless: bool) -> Result {
    let mut exit = Exit::Fine;
    for scenario in load(common, paths, bless)? {
        output.aside(&format!(
            "{}\n{}",
            styled(BOLD, format!("== {}", scenario.title)),
            plain_lines(scenario.world.about.trim())
        ));
        output.aside("");
        let file = scenario.expected.clone();
        let (
            Played {
                outcomes,
                ends_in_trouble,
            },
            session,
        ) = play(common, output, scenario).await?;
        let passed = match file {
            Some(file) if bless => {
                for doubt in expected::write(&file, &outcomes, &session).await? {
                    output.note(&plain(format!("note: {doubt}")));
                }
                output.aside(&plain(format!("Wrote {}.", file.display())));
                true
            }
            Some(file) if file.exists() => {
                let difference = expected::difference(&file, &outcomes, &session).await?;
                match &difference {
                    None => output.aside(&format!(
                        "{}\n",
                        styled(GREEN, "The outcomes are as expected.")
                    )),
                    Some(text) => output.note(&format!(
                        "{}\n{}",
                        styled(RED, format!("{} differs:", file.display())),
                        plain_lines(text)
                    )),
                }
                difference.is_none()
            }
            _ => !ends_in_trouble,
        };
        exit = exit.max(if passed { Exit::Fine } else { Exit::Trouble });
    }
    Ok(exit)
}

#[derive(Default)]
struct Played {
    /// Kept only for a scenario's folder. Deliveries that repeat the one before are left out.
    outcomes: Vec<Outcome>,
    /// Whether some event's last delivery was waiting, refused or failed.
    ends_in_trouble: bool,
}

/// Also gives the session, whose sandbox is as the events left it.
async fn play(common: &Common, output: &Output, scenario: Scenario) -> Result<(Played, Session)> {
    let Scenario {
        world,
        config,
        events,
        expected,
        ..
    } = scenario;
    let region = common
        .region
        .clone()
        .or_else(|| events.iter().find_map(Event::aws_region));
    let (write, start) = (
        config.mode == Mode::Enforce,
        events
            .iter()
            .find_map(Event::time)
            .unwrap_or_else(Timestamp::now),
    );
    let session = Session::on_sandbox(
        &Common {
            region,
            ..common.clone()
        },
        world,
        config,
        start,
    )
    .await?;
    let (run, Some(server)) = (session.run.writing(write), &session.server) else {
        bail!("the sandbox did not start")
    };

    let (mut played, mut irrelevant) = (Played::default(), Irrelevant::default());
    let mut show = |delivery: Delivery| {
        if delivery.number > 1 {
            output.aside(&styled(
                DIM,
                format!(
                    "delivery {}, {} s later:",
                    delivery.number, delivery.seconds_since_first
                ),
            ));
        }
        for outcome in delivery.outcomes {
            if output.is_json() || !irrelevant.hides(&outcome) {
                output.result(&outcome, || render::outcome(&outcome));
            }
            // What a page had no time for comes back as a task of its own.
            played.ends_in_trouble |= delivery.is_last
                && outcome.status >= Status::Refused
                && !(outcome.cut_short && outcome.event_id.is_none());
            played
                .outcomes
                .extend(expected.is_some().then_some(outcome));
        }
    };
    for (number, event) in (1..).zip(events) {
        run.clock
            .sleep(
                event
                    .time()
                    .map_or(Duration::ZERO, |time| run.clock.until(time)),
            )
            .await;
        server.sandbox().announce_event(number);
        let tags_before = server.sandbox().result_tags();
        let cloud = event.cloud.unwrap_or_else(|| session.default_cloud());
        on_cloud!(session, cloud, provider => deliver(&provider.with(run.clone()), event.body(), &mut show).await);
        show_tags(output, &tags_before, &server.sandbox().result_tags());
    }
    irrelevant
        .summary()
        .iter()
        .for_each(|line| output.aside(line));
    Ok((played, session))
}

/// Each value, by what has the tag and by its key.
type ResultTags = BTreeMap<(String, String), String>;

fn show_tags(output: &Output, before: &ResultTags, after: &ResultTags) {
    let places = BTreeSet::from_iter(before.keys().chain(after.keys())).into_iter();
    let changed = Vec::from_iter(places.filter(|place| before.get(place) != after.get(place)));
    for places in changed.chunk_by(|a, b| a.0 == b.0) {
        output.aside(&format!("  recorded on {}", plain(&places[0].0)));
        for place in places {
            for (is_new, tags) in [(false, before), (true, after)] {
                if let Some(value) = tags.get(place) {
                    let tag = format!("{} = {value}", place.1);
                    output.aside(&render::difference(!is_new, is_new, &tag));
                }
            }
        }
    }
    if !changed.is_empty() {
        output.aside("");
    }
}
