//! Hands IDs, events and sweeps to the same handlers that the functions use.

use super::Result;
use super::events::Event;
use super::reference::Reference;
use super::session::Session;
use crate::aws::event::{self, Unit};
use crate::core::model::Cloud;
use crate::core::outcome::Outcome;
use crate::run::Run;

#[derive(Clone)]
pub enum Job {
    Reference(Reference),
    Event(Event),
    Sweep(Cloud),
}

impl Session {
    /// Does the jobs as `run` says. With `wait`, storage on OCI and GKE is waited for, as their functions do.
    pub async fn perform(
        &self,
        run: &Run,
        jobs: &[Job],
        wait: bool,
        report: &mut dyn FnMut(Outcome),
    ) -> Result<()> {
        // These go to the handler together, as a batch from the queue does.
        let mut units = Vec::new();
        for job in jobs {
            match job {
                Job::Reference(Reference::Aws(target)) => units.push(Unit::new(target.clone())),
                Job::Reference(Reference::Oci(ocid)) => {
                    let oci = self.oci().await?.with(run.clone());
                    oci.work(ocid, None, wait, oci.outcome())
                        .await
                        .into_iter()
                        .for_each(&mut *report);
                }
                Job::Reference(Reference::Gke(name)) => {
                    report(self.gcp().await?.with(run.clone()).work(name, None).await)
                }
                Job::Event(Event { cloud, body }) => {
                    match cloud.unwrap_or_else(|| self.default_cloud()) {
                        Cloud::Aws => match event::read(self.aws().await?, body.clone()) {
                            event::Event::Work(unit) => units.push(unit),
                            event::Event::Sweep => self.sweep(run, Cloud::Aws, report).await?,
                            event::Event::Over(outcome) => report(*outcome),
                        },
                        Cloud::Oci => self
                            .oci()
                            .await?
                            .with(run.clone())
                            .handle(body.clone(), wait)
                            .await
                            .into_iter()
                            .for_each(&mut *report),
                        Cloud::Gcp => report(
                            self.gcp()
                                .await?
                                .with(run.clone())
                                .handle(body.clone(), wait)
                                .await,
                        ),
                    }
                }
                Job::Sweep(cloud) => self.sweep(run, *cloud, report).await?,
            }
        }
        if !units.is_empty() {
            let handled = self
                .aws()
                .await?
                .with(run.clone())
                .handle(units.into_iter().enumerate().collect())
                .await;
            handled
                .into_iter()
                .flat_map(|handled| handled.outcomes)
                .for_each(report);
        }
        Ok(())
    }

    async fn sweep(&self, run: &Run, cloud: Cloud, report: &mut dyn FnMut(Outcome)) -> Result<()> {
        match cloud {
            Cloud::Aws => self.aws().await?.with(run.clone()).sweep(report).await,
            Cloud::Oci => {
                self.oci()
                    .await?
                    .with(run.clone())
                    .sweep(self.compartment()?.as_deref(), report)
                    .await
            }
            Cloud::Gcp => {
                self.gcp()
                    .await?
                    .with(run.clone())
                    .sweep(&self.project()?, report)
                    .await
            }
        }
        Ok(())
    }
}
