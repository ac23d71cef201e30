//! Hands IDs, events and sweeps to the engine that the functions use.

use super::Result;
use super::events::Event;
use super::reference::Reference;
use super::session::{Session, on_cloud};
use crate::core::kinds::Cloud;
use crate::core::outcome::Outcome;
use crate::engine::batch::{Cause, process};
use crate::engine::work::{self, Target};
use crate::engine::{Provider, Run};

/// What a command was asked to work on.
#[derive(Default)]
pub struct Jobs {
    pub references: Vec<Reference>,
    pub events: Vec<Event>,
}

impl Jobs {
    pub fn is_sweep(&self) -> bool {
        self.references
            .iter()
            .any(|reference| matches!(reference.target, Target::Sweep(_)))
    }
}

impl Session {
    /// Does the jobs as `run` says. Each cloud's go to the engine together, as a batch from a queue does.
    pub async fn perform(
        &self,
        run: &Run,
        jobs: &Jobs,
        report: &mut dyn FnMut(Outcome, Cause),
    ) -> Result<()> {
        let default_cloud = self.default_cloud();
        for cloud in [Cloud::Aws, Cloud::Oci, Cloud::Gcp] {
            let references = jobs
                .references
                .iter()
                .filter(|reference| reference.cloud == cloud);
            let mut batch: Vec<work::Work> = references
                .map(|reference| reference.target.clone().into())
                .collect();
            let mut events = jobs
                .events
                .iter()
                .filter(|event| event.cloud.unwrap_or(default_cloud) == cloud)
                .peekable();
            if batch.is_empty() && events.peek().is_none() {
                continue;
            }
            on_cloud!(self, cloud, provider => {
                if jobs.is_sweep() {
                    self.require_scope(cloud)?;
                }
                let provider = provider.with(run.clone());
                for event in events {
                    match work::read(&provider, event.body()) {
                        Ok(work) => batch.push(work),
                        Err(outcome) => report(*outcome, Cause::Named),
                    }
                }
                process(&provider, batch, report).await;
            });
        }
        Ok(())
    }
}
