//! Shows a replay: each delivery's outcomes, the tags that it left, and whether the scenario expected that.

use std::path::PathBuf;

use super::output::{BOLD, DIM, GREEN, Output, RED, plain, plain_lines, styled};
use super::render::{self, Irrelevant};
use super::{Exit, Result};
use crate::commands::options::Common;
use crate::commands::replay::delivery::Delivery;
use crate::commands::replay::scenario::load;
use crate::commands::replay::{Played, Step, expected, play};
use crate::sandbox::tag_changes::ChangedTag;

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
        let mut irrelevant = Irrelevant::default();
        let mut show = |step: Step| match step {
            Step::Delivered(delivery) => show_delivery(output, delivery, &mut irrelevant),
            Step::EventEnded(changed) => show_tags(output, changed),
        };
        let Played {
            session,
            outcomes,
            ends_in_trouble,
        } = play(common, scenario, &mut show).await?;
        if let Some(line) = irrelevant.summary() {
            output.aside(&line);
        }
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

fn show_delivery(output: &Output, delivery: &Delivery, irrelevant: &mut Irrelevant) {
    if delivery.number > 1 {
        let (number, seconds) = (delivery.number, delivery.seconds_since_first);
        output.aside(&styled(
            DIM,
            format!("delivery {number}, {seconds} s later:"),
        ));
    }
    for outcome in &delivery.outcomes {
        if output.is_json() || !irrelevant.hides(outcome) {
            output.result(outcome, || render::outcome(outcome));
        }
    }
}

fn show_tags(output: &Output, changed: &[ChangedTag]) {
    for tags in changed.chunk_by(|a, b| a.holder == b.holder) {
        output.aside(&format!("  recorded on {}", plain(&tags[0].holder)));
        for tag in tags {
            for (is_new, value) in [(false, &tag.before), (true, &tag.after)] {
                if let Some(value) = value {
                    let line = format!("{} = {value}", tag.key);
                    output.aside(&render::difference(!is_new, is_new, &line));
                }
            }
        }
    }
    if !changed.is_empty() {
        output.aside("");
    }
}
