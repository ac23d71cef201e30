//! The command `replay`: delivers events to the handlers on a sandbox, as each cloud would, on virtual time.

use std::path::{Path, PathBuf};
use std::time::Duration;

use anyhow::{Error, bail};
use jiff::Timestamp;

use super::args::Common;
use super::events::{self, Event};
use super::job::Job;
use super::output::{BOLD, DIM, GREEN, Output, RED, plain, plain_lines, styled};
use super::session::{Session, read_config, read_world};
use super::{Exit, Result, expected, render};
use crate::aws::lambda::REDELIVERY;
use crate::config::{Config, Mode};
use crate::core::model::Cloud;
use crate::core::outcome::{Outcome, Status};
use crate::run::Action;
use crate::sandbox::world::World;

/// The queue's `maxReceiveCount` in `template.yaml`.
const MAX_DELIVERIES: usize = 300;
/// The time that the functions on OCI and Cloud Run have for an event.
const TIMEOUT: Duration = Duration::from_secs(300);

const EXAMPLE_WORLD: &str = include_str!("../../events/efs-three-mount-targets/world.yaml");
const EXAMPLE_EVENTS: &str = include_str!("../../events/efs-three-mount-targets/events.json");

struct Scenario {
    title: String,
    world: World,
    config: Config,
    events: Vec<Event>,
    /// Where its expected outcomes are, or would be.
    expected: Option<PathBuf>,
}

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
        let outcomes = play(common, output, scenario).await?;
        let passed = match file {
            Some(file) if bless => expected::write(&file, &outcomes).map(|()| true)?,
            Some(file) if file.exists() => {
                let difference = expected::difference(&file, &outcomes)?;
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
            _ => !outcomes
                .iter()
                .any(|(outcome, last)| *last && outcome.status >= Status::Refused),
        };
        exit = exit.max(if passed { Exit::Fine } else { Exit::Trouble });
    }
    Ok(exit)
}

/// Reads everything before anything runs, so that bad input gives no half result.
fn load(common: &Common, paths: &[PathBuf], bless: bool) -> Result<Vec<Scenario>> {
    let (folders, files): (Vec<&PathBuf>, Vec<&PathBuf>) =
        paths.iter().partition(|path| path.is_dir());
    if bless && !files.is_empty() {
        bail!(
            "--bless rewrites a scenario folder's expected outcomes, and {} is not a folder",
            files[0].display()
        );
    }
    let mut scenarios = Vec::new();
    for folder in folders {
        let inner: Vec<PathBuf> = entries(folder)?
            .into_iter()
            .filter(|path| path.join("world.yaml").exists())
            .collect();
        let is_collection = !inner.is_empty() && !folder.join("world.yaml").exists();
        for folder in if is_collection {
            inner
        } else {
            vec![folder.clone()]
        } {
            scenarios.push(load_folder(common, &folder)?);
        }
    }
    if paths.is_empty() || !files.is_empty() {
        let (title, events, world) = match paths {
            [] => (
                "the built-in example".to_owned(),
                events::parse(EXAMPLE_EVENTS)?,
                EXAMPLE_WORLD,
            ),
            _ => {
                let events = files
                    .iter()
                    .map(|file| events::read(file))
                    .collect::<Result<Vec<_>>>()?
                    .concat();
                (
                    crate::core::join(files.iter().map(|file| file.display()), ", "),
                    events,
                    "about: Nothing exists in this sandbox. Describe what should with --world.",
                )
            }
        };
        let world = common
            .world
            .as_deref()
            .map_or_else(|| World::parse(world).map_err(Error::msg), read_world)?;
        scenarios.push(Scenario {
            title,
            world,
            config: read_config(common, common.world.as_deref())?,
            events,
            expected: None,
        });
    }
    Ok(scenarios)
}

fn entries(folder: &Path) -> Result<Vec<PathBuf>> {
    let mut paths = std::fs::read_dir(folder)?
        .map(|entry| Ok(entry?.path()))
        .collect::<Result<Vec<_>>>()?;
    paths.sort();
    Ok(paths)
}

fn load_folder(common: &Common, folder: &Path) -> Result<Scenario> {
    let world = read_world(common.world.as_deref().unwrap_or(folder))?;
    let (mut events, files) = (Vec::new(), entries(folder)?);
    for (file, name) in files
        .iter()
        .filter_map(|file| Some((file, file.file_name()?.to_str()?)))
    {
        if name.starts_with("event")
            && [".json", ".jsonl", ".gz"]
                .iter()
                .any(|end| name.ends_with(end))
        {
            events.extend(events::read(file)?);
        } else if ["config.yml", "config.json"].contains(&name) {
            bail!("{} would not be read: name it config.yaml", file.display());
        }
    }
    if events.is_empty() {
        bail!("{} has no events.json", folder.display());
    }
    let (title, expected) = (
        folder.display().to_string(),
        Some(folder.join("expected.json")),
    );
    Ok(Scenario {
        title,
        world,
        config: read_config(common, Some(folder))?,
        events,
        expected,
    })
}

/// Every outcome, and whether it came from its event's last delivery. Deliveries that repeat the one before are left out.
async fn play(
    common: &Common,
    output: &Output,
    Scenario {
        world,
        config,
        events,
        ..
    }: Scenario,
) -> Result<Vec<(Outcome, bool)>> {
    let region = common
        .region
        .as_deref()
        .or_else(|| events.iter().find_map(Event::aws_region))
        .map(str::to_owned);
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
    let (run, Some(server)) = (session.run.doing(Action::Attach, write), &session.server) else {
        bail!("the sandbox did not start")
    };

    let mut all = Vec::new();
    for (number, event) in (1..).zip(events) {
        run.clock
            .sleep(
                event
                    .time()
                    .map_or(Duration::ZERO, |time| run.clock.until(time)),
            )
            .await;
        server.sandbox().announce_event(number);
        let (tags_before, first_delivery) = (server.sandbox().result_tags(), run.clock.now());
        // OCI delivers an event once.
        let deliveries = if event.cloud == Some(Cloud::Oci) {
            1
        } else {
            MAX_DELIVERIES
        };
        let mut previous = Vec::new();
        for delivery in 1..=deliveries {
            let mut outcomes = Vec::new();
            session
                .perform(
                    &run.ending_by(run.clock.after(TIMEOUT)),
                    &[Job::Event(event.clone())],
                    true,
                    &mut |outcome| outcomes.push(outcome),
                )
                .await?;
            let last = delivery == deliveries
                || outcomes
                    .iter()
                    .all(|outcome| outcome.status != Status::Waiting);
            let gist: Vec<_> = outcomes
                .iter()
                .map(|outcome| (outcome.status, outcome.reason, outcome.changes.clone()))
                .collect();
            if last || gist != previous {
                if delivery > 1 {
                    let seconds = run.clock.now().duration_since(first_delivery).as_secs();
                    output.aside(&styled(
                        DIM,
                        format!("delivery {delivery}, {seconds} s later:"),
                    ));
                }
                outcomes
                    .iter()
                    .for_each(|outcome| output.result(outcome, || render::outcome(outcome)));
                all.extend(outcomes.into_iter().map(|outcome| (outcome, last)));
            }
            if last {
                break;
            }
            previous = gist;
            run.clock.sleep(REDELIVERY).await;
        }
        let mut written = server.sandbox().result_tags();
        written.retain(|place, value| tags_before.get(place) != Some(value));
        show_tags(output, &Vec::from_iter(written));
    }
    Ok(all)
}

fn show_tags(output: &Output, written: &[((String, String), String)]) {
    for tags in written.chunk_by(|((a, _), _), ((b, _), _)| a == b) {
        output.aside(&format!("  recorded on {}", plain(&tags[0].0.0)));
        tags.iter().for_each(|((_, key), value)| {
            output.aside(&render::difference(
                false,
                true,
                &format!("{key} = {value}"),
            ))
        });
    }
    if !written.is_empty() {
        output.aside("");
    }
}
