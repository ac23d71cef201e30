//! What the engine needs of a cloud.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::Value;

use super::run::Run;
use super::work::{Alias, Cursor, Work};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{GroupId, JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::{Accounts, Location};
use crate::core::model::needs::Need;
use crate::core::model::resources::Endpoint;
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::core::request::change::{Part, Site};
use crate::support::log::Line;

/// Some resources, and what the call that named them says about them.
#[derive(Clone, Default)]
pub struct Listing {
    pub resources: Vec<ResourceRef>,
    pub inventory: Inventory,
    /// The token of the next page.
    pub next: Option<String>,
    /// Why some resources are missing from the page, if the cloud says that they are.
    pub gap: Option<CloudError>,
}

impl Listing {
    pub fn of(resources: impl IntoIterator<Item = ResourceRef>) -> Self {
        Self {
            resources: resources.into_iter().collect(),
            ..Self::default()
        }
    }
}

/// One account, tenancy or project in one region. It reads and writes, and decides nothing.
pub trait Provider: Sized {
    /// The terms on which it makes its calls.
    fn run(&self) -> &Run;

    /// The same provider on other terms.
    fn with(&self, run: Run) -> Self;

    /// An outcome that says where it is from, to be filled in.
    fn outcome(&self, resource: Option<&ResourceRef>) -> Outcome;

    /// Where it answers needs.
    fn location(&self) -> Location {
        let Outcome {
            cloud,
            account,
            region,
            ..
        } = self.outcome(None);
        Location {
            cloud,
            account: account.map(Into::into),
            region: region.map(Into::into),
            profile: None,
        }
    }

    /// Where else it answers needs.
    fn accounts(&self) -> Accounts {
        Accounts::default()
    }

    /// The work that an event asks for, or its outcome if there is nothing to read or write.
    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>>;

    /// Where each of a service's lists starts.
    fn lists(&self, service: Service) -> Vec<Cursor> {
        vec![Cursor::start(service, None)]
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError>;

    /// The resources that an alias stands for.
    async fn resolve(&self, alias: &Alias) -> Result<Listing, CloudError>;

    /// The storage whose record has a group, where the cloud can tell without listing all storage.
    async fn holders_of(&self, _group: &GroupId) -> Result<Option<Vec<ResourceRef>>, CloudError> {
        Ok(None)
    }

    /// Where changed parts are. One that is left out may concern any storage.
    async fn sites(&self, _parts: &BTreeSet<Part>) -> Result<BTreeMap<Part, Site>, CloudError> {
        Ok(BTreeMap::new())
    }

    /// Asks whether the writes to an endpoint would be allowed, where the cloud has dry runs. Gives each call's name.
    async fn dry_run(&self, _endpoint: &Endpoint) -> Vec<(&'static str, Result<(), CloudError>)> {
        Vec::new()
    }

    /// The lines in which this deployment's processes have noted their notifications.
    async fn recall(&self, _since: Timestamp) -> Result<Vec<Line>, CloudError> {
        Ok(Vec::new())
    }

    /// Answers a need, and any others that the same call answers. `known` has what was read before.
    async fn observe(&self, need: &Need, known: &Inventory) -> Result<Inventory, CloudError>;

    /// Answers the needs of a whole page, where that takes fewer calls than one need at a time.
    /// What it leaves out is asked of `observe`.
    async fn survey(&self, _needs: &[Need], _known: &Inventory) -> Inventory {
        Inventory::default()
    }

    /// Makes one write, once. Gives its job, if the cloud carries it out in the background.
    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError>;
}

/// The error for a need, an alias or an operation that belongs to another cloud.
pub fn unsupported() -> CloudError {
    Fault::Rejected.saying("this cloud has no such call")
}
