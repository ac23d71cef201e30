//! From events, names and sweeps to outcomes.

use jiff::Timestamp;
use serde::Deserialize;
use serde_json::Value;

use super::fuse::Fuse;
use super::name::{ClusterName, is_project};
use super::{Gcp, event};
use crate::core::model::{Cloud, Kind};
use crate::core::outcome::{Outcome, Problem, Reason};
use crate::core::owner::{Claim, Owner};
use crate::input::{Fields, bad_event};

impl Gcp {
    /// With `wait`, a cluster that is busy is tried until the deadline.
    pub async fn handle(&self, entry: Result<Value, Problem>, wait: bool) -> Outcome {
        let event_id = entry
            .as_ref()
            .ok()
            .and_then(|entry| Fields(entry).text("insertId"))
            .map(str::to_owned);
        let outcome =
            match entry.and_then(|entry| Ok((event::cluster(&entry)?, event::time(&entry)))) {
                Ok((name, time)) if wait => {
                    self.run
                        .until_ready(async || self.work(&name, time).await)
                        .await
                }
                Ok((name, time)) => self.work(&name, time).await,
                Err(problem) => Outcome::on(Cloud::Gcp).stopped(problem),
            };
        Outcome {
            event_id,
            ..outcome
        }
    }

    pub async fn work(&self, name: &ClusterName, event_time: Option<Timestamp>) -> Outcome {
        let mut outcome = Outcome {
            account: Some(name.project.clone()),
            region: Some(name.location.clone()),
            resource: Some(name.to_string()),
            kind: Some(Kind::GkeCluster),
            ..Outcome::on(Cloud::Gcp)
        };
        if self.run.is_release() || !self.run.config.wants_gcs_fuse(&name.cluster) {
            return outcome.stopped(
                Reason::IrrelevantEvent
                    .because("no entry of the configuration sets gcs_fuse for this cluster"),
            );
        }
        outcome.owners.push(Owner::named(Claim::new(
            &name.cluster,
            "the configuration sets gcs_fuse for it",
        )));
        match self
            .run
            .rounds(async || Fuse { gcp: self, name }.settle(&mut outcome).await)
            .await
        {
            Ok(()) => outcome,
            Err(problem) => outcome.stopped(self.run.excuse(problem, event_time)),
        }
    }

    /// A project's clusters, and the zones that did not answer.
    pub async fn clusters(
        &self,
        project: &str,
    ) -> Result<(Vec<ClusterName>, Vec<String>), Problem> {
        #[derive(Default, Deserialize)]
        #[serde(rename_all = "camelCase", default)]
        struct Listed {
            clusters: Vec<Summary>,
            missing_zones: Vec<String>,
        }
        #[derive(Deserialize)]
        struct Summary {
            name: String,
            location: String,
        }
        if !is_project(project) {
            return Err(bad_event(format!(
                "a sweep needs a project's id in MOUNTLINK_GCP_PROJECT or --project, and got {project:?}"
            )));
        }
        let listed: Listed = self
            .get(
                "container.clusters.list",
                &format!("projects/{project}/locations/-/clusters"),
            )
            .await?;
        let name = |found: Summary| ClusterName {
            project: project.to_owned(),
            location: found.location,
            cluster: found.name,
        };
        Ok((
            listed.clusters.into_iter().map(name).collect(),
            listed.missing_zones,
        ))
    }

    pub async fn sweep(&self, project: &str, mut report: impl FnMut(Outcome)) {
        let gcp = self.with(self.run.paced());
        let about = Outcome {
            account: Some(project.to_owned()),
            ..Outcome::on(Cloud::Gcp)
        };
        let (names, missing_zones) = match gcp.clusters(project).await {
            Ok(listed) => listed,
            Err(problem) if problem.reason == Reason::Gone => {
                return report(about.stopped(Reason::CloudError.because(problem.message)));
            }
            Err(problem) => return report(about.stopped(problem)),
        };
        if !missing_zones.is_empty() {
            report(about.stopped(Reason::CloudError.because(format!(
                "the clusters in {} could not be listed",
                missing_zones.join(", ")
            ))));
        }
        // An update takes minutes, so the clusters do not wait for each other.
        futures_util::future::join_all(names.iter().map(|name| gcp.work(name, None)))
            .await
            .into_iter()
            .for_each(report);
    }
}
