//! Google Cloud as the engine sees it.

use serde_json::Value;

use super::name::ClusterName;
use super::{Gcp, event, gke};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::{Fact, Need};
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Cursor, Origin, Target, Work};
use crate::engine::{Provider, Run};
use crate::support::input::Fields;

impl Provider for Gcp {
    fn run(&self) -> &Run {
        &self.run
    }

    fn with(&self, run: Run) -> Self {
        let mut gcp = self.clone();
        gcp.run = run;
        gcp
    }

    fn outcome(&self, resource: Option<&ResourceRef>) -> Outcome {
        match resource.and_then(|resource| ClusterName::parse(&resource.id)) {
            Some(name) => Outcome {
                account: Some(name.project),
                region: Some(name.location),
                ..Outcome::on(Cloud::Gcp)
            },
            None => Outcome {
                account: self.project.clone(),
                ..Outcome::on(Cloud::Gcp)
            },
        }
    }

    fn parse(&self, entry: &Value) -> Result<Work, Box<Outcome>> {
        let event_id = Fields(entry).text("insertId").map(str::to_owned);
        match event::cluster(entry) {
            Ok(name) => Ok(Work {
                target: Target::Resource(name.reference()),
                origin: Origin {
                    event_id,
                    time: event::time(entry),
                    ..Origin::default()
                },
            }),
            Err(error) => Err(Outcome {
                event_id,
                ..Outcome::on(Cloud::Gcp)
            }
            .stopped(error)
            .into()),
        }
    }

    fn lists(&self, service: Service) -> Vec<Cursor> {
        vec![Cursor::start(service, self.project.as_deref())]
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        gke::clusters(self, from.scope.as_deref().unwrap_or_default()).await
    }

    async fn resolve(&self, _: &Alias) -> Result<Listing, CloudError> {
        Err(unsupported())
    }

    async fn observe(&self, need: &Need, _: &Inventory) -> Result<Inventory, CloudError> {
        let fact = match need {
            Need::GkeCluster(resource) => {
                Fact::GkeCluster(resource.clone(), gke::cluster(self, resource).await?)
            }
            Need::Jobs(resource) => Fact::Jobs(resource.clone(), gke::jobs(self, resource).await?),
            Need::Job(key @ (resource, id)) => {
                Fact::Job(key.clone(), gke::job(self, resource, id).await?)
            }
            _ => return Err(unsupported()),
        };
        Ok(fact.into())
    }

    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError> {
        let job = match operation {
            Operation::EnableFuse {
                resource,
                version,
                addons,
            } => gke::enable_fuse(self, resource, version.as_deref(), addons).await?,
            Operation::Label {
                resource,
                labels,
                fingerprint,
            } => gke::label(self, resource, labels, fingerprint).await?,
            _ => return Err(unsupported()),
        };
        Ok(Some(job))
    }
}
