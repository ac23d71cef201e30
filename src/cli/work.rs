//! The commands `plan`, `apply` and `release`.

use std::collections::BTreeMap;

use anyhow::bail;
use indicatif::{ProgressBar, ProgressStyle};

use super::args::{Common, Targets};
use super::job::Job;
use super::output::Output;
use super::reference::{self, Reference};
use super::session::Session;
use super::{Exit, Result, events, render};
use crate::core::model::Cloud;
use crate::core::outcome::{Outcome, Status, Tally};
use crate::core::release::Scope;
use crate::core::{count, join};
use crate::run::{Action, Run};

pub async fn plan(common: &Common, output: &Output, targets: &Targets, check: bool) -> Result {
    let (session, jobs) = prepare(common, targets, None).await?;
    let pass = Pass::make(&session, &session.run, &jobs, output, false).await?;
    Ok(pass
        .exit()
        .max(if check && pass.tally.of(Status::Planned) > 0 {
            Exit::WouldChange
        } else {
            Exit::Fine
        }))
}

pub async fn apply(
    common: &Common,
    output: &Output,
    targets: &Targets,
    action: Action,
    yes: bool,
) -> Result {
    let scope = if let Action::Release(scope) = &action {
        Some(scope)
    } else {
        None
    };
    let (session, mut jobs) = prepare(common, targets, scope).await?;
    if let Some(scope) = scope {
        check_one_cluster(&session, &jobs, scope).await?;
    }
    let mut exit = Exit::Fine;
    let mut run = session.run.doing(action, false);
    if !yes {
        let preview = Pass::make(&session, &run, &jobs, output, true).await?;
        if preview.to_change.is_empty() {
            output.note("Nothing to change.");
            return Ok(preview.exit());
        }
        if !confirm(output, preview.to_change.len())? {
            output.note("Nothing was changed.");
            return Ok(Exit::Trouble);
        }
        // The answer was about what was shown, not about whatever a second look would find. Events are kept for their callers.
        if !jobs.iter().any(|job| matches!(job, Job::Event(_))) {
            exit = if preview.others_in_trouble {
                Exit::Trouble
            } else {
                Exit::Fine
            };
            run = if is_sweep(&jobs) { run.paced() } else { run };
            jobs = preview.to_change.into_iter().map(Job::Reference).collect();
        }
    }
    run.write = true;
    let pass = Pass::make(&session, &run, &jobs, output, false).await?;
    if run.is_release() && pass.tally.of(Status::Changed) == 0 && pass.exit() == Exit::Fine {
        output.note("Nothing was released: no record here has such a group or cluster, or it was released before.");
    }
    Ok(pass.exit().max(exit))
}

async fn prepare(
    common: &Common,
    targets: &Targets,
    scope: Option<&Scope>,
) -> Result<(Session, Vec<Job>)> {
    let mut jobs = targets
        .ids
        .iter()
        .map(|id| Reference::parse(id).map(Job::Reference))
        .collect::<Result<Vec<_>>>()?;
    let events = targets
        .event
        .iter()
        .map(|path| events::read(path))
        .collect::<Result<Vec<_>>>()?
        .concat();
    let session = Session::open(common, &targets.ids, &events).await?;
    jobs.extend(events.into_iter().map(Job::Event));
    if jobs.is_empty() {
        let of_group = scope
            .and_then(|scope| reference::group(&scope.group.as_ref()?.0))
            .map(|(cloud, _)| cloud);
        jobs.push(Job::Sweep(
            of_group.unwrap_or_else(|| session.default_cloud()),
        ));
    }
    Ok((session, jobs))
}

fn is_sweep(jobs: &[Job]) -> bool {
    matches!(jobs, [Job::Sweep(_)])
}

/// OKE's names are not unique, and a release by name must not reach a namesake's storage.
async fn check_one_cluster(session: &Session, jobs: &[Job], scope: &Scope) -> Result<()> {
    let Some(name) = &scope.cluster else {
        return Ok(());
    };
    let mut clusters = BTreeMap::new();
    for job in jobs {
        let mut ids = Vec::new();
        match job {
            Job::Reference(Reference::Oci(ocid)) => {
                ids.extend(session.oci().await?.resolve(ocid, None).await?)
            }
            Job::Sweep(Cloud::Oci) => {
                let (oci, compartment) = (session.oci().await?, session.compartment()?);
                for (compartment, service) in oci.sources(compartment.as_deref()) {
                    // A list that fails here fails again in the release, which reports it.
                    ids.extend(
                        service
                            .all_in(oci, compartment)
                            .await
                            .unwrap_or_default()
                            .into_iter()
                            .map(|found| found.id),
                    );
                }
            }
            _ => continue,
        }
        let oci = session
            .oci()
            .await?
            .with(session.run.doing(Action::Release(scope.clone()), false));
        for id in ids {
            let Ok(seen) = oci.observe(&id).await else {
                continue;
            };
            // A label ends in the end of the cluster's OCID, which a renamed cluster keeps.
            clusters.extend(
                scope
                    .labels_in(&seen.storage)
                    .into_iter()
                    .map(|label| (label.rsplit('/').next().map(str::to_owned), label.clone())),
            );
        }
    }
    if clusters.len() > 1 {
        bail!(
            "several clusters are called {name} ({}): give --cluster a state_id or an OCID",
            join(clusters.values(), ", ")
        );
    }
    Ok(())
}

fn confirm(output: &Output, changes: usize) -> Result<bool> {
    output.note(&format!(
        "Change {}? Only `yes` goes ahead.",
        count(changes, "resource")
    ));
    let mut answer = String::new();
    if std::io::stdin().read_line(&mut answer)? == 0 {
        bail!("there is nobody to ask, so nothing was changed: pass --yes");
    }
    Ok(["yes", "y"]
        .iter()
        .any(|yes| answer.trim().eq_ignore_ascii_case(yes)))
}

/// One pass over the jobs. Outcomes are printed as they come, so that a large sweep needs no memory for them.
#[derive(Default)]
struct Pass {
    tally: Tally,
    /// Kept only by a preview.
    to_change: Vec<Reference>,
    others_in_trouble: bool,
}

impl Pass {
    /// A preview goes with a question, so under `--output json` it is text on standard error.
    async fn make(
        session: &Session,
        run: &Run,
        jobs: &[Job],
        output: &Output,
        preview: bool,
    ) -> Result<Self> {
        let sweeping = is_sweep(jobs);
        let progress = if sweeping {
            ProgressBar::new_spinner()
        } else {
            ProgressBar::hidden()
        };
        progress.set_style(ProgressStyle::with_template(
            "{spinner} {pos} looked at, in {elapsed}",
        )?);
        progress.enable_steady_tick(std::time::Duration::from_millis(120));
        let mut pass = Self::default();
        let mut report = |outcome: Outcome| {
            pass.tally.add(&outcome);
            progress.inc(1);
            let changes = outcome.status == Status::Planned || !outcome.changes.is_empty();
            pass.to_change
                .extend(Reference::of(&outcome).filter(|_| preview && changes));
            pass.others_in_trouble |= !changes && outcome.status >= Status::Refused;
            // People read a sweep for what needs them. The rest is counted in its summary.
            let dull = sweeping && outcome.status < Status::Planned && outcome.warnings.is_empty();
            progress.suspend(|| match output.is_json() {
                true if preview && changes => output.note(&render::outcome(&outcome)),
                false if dull => {}
                _ => output.result(&outcome, || render::outcome(&outcome)),
            });
        };
        session.perform(run, jobs, false, &mut report).await?;
        progress.finish_and_clear();
        if sweeping || pass.tally.statuses.values().sum::<usize>() > 3 {
            output.aside(&render::summary(&pass.tally));
        }
        Ok(pass)
    }

    fn exit(&self) -> Exit {
        if self
            .tally
            .statuses
            .keys()
            .any(|status| *status >= Status::Refused)
        {
            Exit::Trouble
        } else {
            Exit::Fine
        }
    }
}
