//! Shows what `plan`, `apply` and `release` do, and asks before a change.

use std::collections::BTreeSet;
use std::sync::Once;

use anyhow::bail;
use tokio::signal::unix::{SignalKind, signal};

use super::output::{Output, plain};
use super::render::{self, Irrelevant};
use super::{Exit, Result};
use crate::commands::job::{Jobs, check_one_cluster, prepare};
use crate::commands::options::{Common, Targets};
use crate::commands::reference::Reference;
use crate::commands::session::Session;
use crate::core::config::Config;
use crate::core::model::ids::ClusterLabel;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::{Outcome, Tally};
use crate::core::request::Intent;
use crate::core::{count, join};
use crate::engine::Run;
use crate::engine::batch::RequestedBy;
use crate::inspect::clusters;
use crate::inspect::fleet::Progress;

pub async fn plan(
    common: &Common,
    output: &Output,
    targets: &Targets,
    verify: bool,
    check: bool,
) -> Result {
    let (session, jobs) = prepare(common, targets, &Intent::Attach).await?;
    let mut config = Config::clone(&session.run.config);
    config.verify |= verify;
    let run = session.run.advising().configured(config);
    let pass = Pass::make(&session, &run, &jobs, output, Purpose::Result).await?;
    let would_change = pass.tally.of(Status::Planned) > 0;
    let was_missed = |reason| pass.tally.reasons.contains_key(&reason);
    let has_wrong_id = !targets.ids.is_empty()
        && targets.event.is_empty()
        && (was_missed(Reason::Gone) || was_missed(Reason::IrrelevantEvent));
    Ok(pass.exit().max(if check && (would_change || has_wrong_id) {
        Exit::CheckFailed
    } else {
        Exit::Fine
    }))
}

pub async fn apply(
    common: &Common,
    output: &Output,
    targets: &Targets,
    intent: Intent,
    yes: bool,
) -> Result {
    let (session, mut jobs) = prepare(common, targets, &intent).await?;
    let (mut run, mut exit) = (session.run.doing(intent).advising(), Exit::Fine);
    let places = plain(join(session.places(&jobs).await?, " and "));
    if !places.is_empty() {
        output.note(&format!("Working in {places}."));
    }
    check_one_cluster(&session, &run, &jobs).await?;
    if !yes {
        let preview = Pass::make(&session, &run, &jobs, output, Purpose::Question).await?;
        if preview.to_change.is_empty() {
            output.note("Nothing to change.");
            preview.note_unknown_cluster(&run, output);
            return Ok(preview.exit());
        }
        if !confirm(output, preview.to_change.len(), &places)? {
            output.note("Nothing was changed.");
            return Ok(Exit::Trouble);
        }
        // The answer was about what was shown, not about whatever a second look would find. Events
        // are kept for their callers.
        if jobs.events.is_empty() {
            exit = if preview.others_in_trouble {
                Exit::Trouble
            } else {
                Exit::Fine
            };
            run = if jobs.is_sweep() { run.paced() } else { run };
            jobs.references = preview.to_change;
        }
    }

    let first_write = Once::new();
    let run = run
        .writing(true)
        .before_each_write(move |run| first_write.call_once(|| stop_on_signal(run)));
    output.expect_changes();
    let pass = Pass::make(&session, &run, &jobs, output, Purpose::Result).await?;
    if run.is_stopping() {
        output.note(
            "Stopped. Every change that was made is shown; run the command again for the rest.",
        );
        return Ok(Exit::Interrupted);
    }
    if run.intent.is_release() && pass.tally.of(Status::Changed) == 0 && pass.exit() == Exit::Fine {
        output.note("Nothing was released: no record here has such a group or cluster, or it was released before.");
        pass.note_unknown_cluster(&run, output);
    }
    Ok(pass.exit().max(exit))
}

/// From here on, Ctrl-C lets the changes that have begun come to an end and be shown. Until then it ends the process,
/// as it also does if it cannot be caught.
fn stop_on_signal(run: &Run) {
    let kinds = [SignalKind::interrupt(), SignalKind::terminate()];
    for mut signals in kinds.into_iter().flat_map(signal) {
        let run = run.clone();
        tokio::spawn(async move {
            signals.recv().await;
            run.stop();
        });
    }
}

fn confirm(output: &Output, changes: usize, places: &str) -> Result<bool> {
    output.note(&format!(
        "Change {} in {places}? [y/N]",
        count(changes, "resource")
    ));
    let mut answer = String::new();
    if output.undisturbed(|| std::io::stdin().read_line(&mut answer))? == 0 {
        bail!("there is nobody to ask, so nothing was changed: pass --yes");
    }
    Ok(["yes", "y"]
        .iter()
        .any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}

/// What a pass is shown for.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Purpose {
    Result,
    /// It goes with a question, so under `--output json` its changes are text on standard error.
    Question,
}

/// One pass over the jobs. Outcomes are printed as they come, so that a large sweep needs no memory for them.
#[derive(Default)]
struct Pass {
    tally: Tally,
    /// Kept only for a question.
    to_change: Vec<Reference>,
    others_in_trouble: bool,
    /// For a release: the clusters that the records name, and whether it is for any of them.
    recorded: BTreeSet<ClusterLabel>,
    is_for_some: bool,
}

impl Pass {
    async fn make(
        session: &Session,
        run: &Run,
        jobs: &Jobs,
        output: &Output,
        purpose: Purpose,
    ) -> Result<Self> {
        output.restart_progress();
        let (mut pass, mut irrelevant, mut has_swept) =
            (Self::default(), Irrelevant::default(), jobs.is_sweep());
        let mut report = |outcome: Outcome, requested_by: RequestedBy| {
            pass.tally.add(&outcome);
            pass.recorded.extend(outcome.recorded.iter().cloned());
            pass.is_for_some |= !outcome.released_for.is_empty();
            output.show_progress(Progress::ReadOne);
            has_swept |= requested_by == RequestedBy::Sweep;
            let changes = outcome.status == Status::Planned || !outcome.changes.is_empty();
            let is_asked_about = changes && purpose == Purpose::Question;
            pass.to_change
                .extend(Reference::of(&outcome).filter(|_| is_asked_about));
            pass.others_in_trouble |= !changes && outcome.status >= Status::Refused;

            if output.is_json() && is_asked_about {
                output.note(&render::outcome(&outcome));
            } else if output.is_json()
                || !(is_only_counted(&outcome, requested_by) || irrelevant.hides(&outcome))
            {
                output.result(&outcome, || render::outcome(&outcome));
            }
        };
        session.perform(run, jobs, &mut report).await?;
        irrelevant
            .summary()
            .iter()
            .for_each(|line| output.aside(line));
        // A few outcomes need no summary, but none at all would leave the user with no answer.
        if has_swept || !(1..=3).contains(&pass.tally.statuses.values().sum::<usize>()) {
            output.aside(&render::summary(&pass.tally));
        }
        Ok(pass)
    }

    /// It is no error, since a teardown also runs for a cluster that never had storage.
    fn note_unknown_cluster(&self, run: &Run, output: &Output) {
        if let Intent::Release(scope) = &*run.intent
            && let Some(name) = scope.cluster.as_ref().filter(|_| !self.is_for_some)
        {
            let hint = clusters::hint(name, self.recorded.iter().map(ClusterLabel::name));
            output.note(&plain(format!("No record names the cluster {name}{hint}.")));
        }
    }

    fn exit(&self) -> Exit {
        let is_in_trouble = self
            .tally
            .statuses
            .keys()
            .any(|status| *status >= Status::Refused);
        if is_in_trouble {
            Exit::Trouble
        } else {
            Exit::Fine
        }
    }
}

/// People read a sweep for what needs them. The rest is counted in its summary.
fn is_only_counted(outcome: &Outcome, requested_by: RequestedBy) -> bool {
    let is_dull = outcome.status < Status::Planned
        && outcome.warnings.is_empty()
        && outcome.reason != Some(Reason::NotInRegion);
    let was_not_reached = outcome.cut_short
        && outcome.owners.is_empty()
        && outcome.names.is_empty()
        && outcome.changes.is_empty();
    requested_by == RequestedBy::Sweep && (is_dull || was_not_reached)
}
