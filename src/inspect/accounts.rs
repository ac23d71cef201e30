//! Several AWS accounts in one region, read as one network. Each is read with its own profile's credentials.

use std::rc::Rc;

use futures_util::future::join_all;
use serde_json::Value;

use super::account;
use super::memo::Once;
use crate::aws::Aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::{Accounts, Location};
use crate::core::model::needs::Need;
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Cursor, Work};
use crate::engine::{Provider, Run};

struct Member {
    location: Location,
    /// Or why its credentials do not work.
    aws: Result<Aws, String>,
    /// What the storage of several accounts may rest on.
    shared: Once<Need, Result<Inventory, CloudError>>,
}

#[derive(Clone)]
pub struct AccountSet {
    members: Rc<[Member]>,
    locations: Accounts,
}

impl Member {
    fn of(location: Location, aws: Result<Aws, String>) -> Self {
        Self {
            location,
            aws,
            shared: Once::default(),
        }
    }

    /// One whose credentials do not work stays, and fails every read.
    async fn identify(profile: String, connected: Result<Aws, String>) -> Self {
        let asking = async {
            let mut aws = connected?;
            let principal = account::principal(&aws)
                .await
                .map_err(|error| error.message)?;
            (aws.account, aws.profile) = (principal.account, Some(profile.as_str().into()));
            Ok::<_, String>(aws)
        };
        match asking.await {
            Ok(aws) => Self::of(aws.location(), Ok(aws)),
            Err(cause) => {
                let profile = Some(profile.into());
                Self::of(
                    Location {
                        profile,
                        ..Location::on(Cloud::Aws)
                    },
                    Err(cause),
                )
            }
        }
    }

    fn provider(&self) -> Result<&Aws, CloudError> {
        let failure =
            |cause| Fault::Rejected.saying(format!("{} could not be read: {cause}", self.location));
        self.aws.as_ref().map_err(failure)
    }
}

impl AccountSet {
    pub fn of_one(aws: Aws) -> Self {
        Self {
            members: [Member::of(aws.location(), Ok(aws))].into(),
            locations: Accounts::default(),
        }
    }

    /// Of two profiles for one account, the first is used.
    pub async fn join(profiles: impl IntoIterator<Item = (String, Result<Aws, String>)>) -> Self {
        let asking = profiles
            .into_iter()
            .map(|(profile, connected)| Member::identify(profile, connected));
        let mut members = Vec::<Member>::new();
        for member in join_all(asking).await {
            let account = &member.location.account;
            if account.is_none()
                || members
                    .iter()
                    .all(|other| other.location.account != *account)
            {
                members.push(member);
            }
        }
        Self {
            locations: members
                .iter()
                .map(|member| member.location.clone())
                .collect(),
            members: members.into(),
        }
    }

    pub fn are_several(&self) -> bool {
        self.locations.are_several()
    }

    /// The provider for the storage of each account whose credentials work.
    pub fn readable(&self) -> impl Iterator<Item = Joined> {
        let working = self
            .members
            .iter()
            .filter_map(|member| member.aws.clone().ok());
        working.map(|aws| Joined {
            aws,
            set: self.clone(),
        })
    }

    /// For a question that needs no storage.
    pub fn any(&self) -> Result<Joined, CloudError> {
        self.readable()
            .next()
            .ok_or_else(|| self.failures().next().unwrap_or_else(unsupported))
    }

    /// The error with which each profile that does not work fails every read.
    pub fn failures(&self) -> impl Iterator<Item = CloudError> {
        self.members
            .iter()
            .filter_map(|member| member.provider().err())
    }

    /// The profiles that do not work, and why.
    pub fn causes(&self) -> impl Iterator<Item = (&Location, &String)> {
        let members = self.members.iter();
        members.filter_map(|member| Some((&member.location, member.aws.as_ref().err()?)))
    }
}

/// One account, which has each need answered in the account that it names. It only reads.
#[derive(Clone)]
pub struct Joined {
    pub aws: Aws,
    set: AccountSet,
}

impl Provider for Joined {
    fn run(&self) -> &Run {
        self.aws.run()
    }

    fn with(&self, run: Run) -> Self {
        Self {
            aws: self.aws.with(run),
            set: self.set.clone(),
        }
    }

    fn outcome(&self, resource: Option<&ResourceRef>) -> Outcome {
        self.aws.outcome(resource)
    }

    fn location(&self) -> Location {
        self.aws.location()
    }

    fn accounts(&self) -> Accounts {
        self.set.locations.clone()
    }

    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>> {
        self.aws.parse(event)
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        self.aws.list(from).await
    }

    async fn resolve(&self, alias: &Alias) -> Result<Listing, CloudError> {
        self.aws.resolve(alias).await
    }

    async fn observe(&self, need: &Need, known: &Inventory) -> Result<Inventory, CloudError> {
        let mut members = self.set.members.iter();
        let member = members.find(|member| Some(&member.location) == need.location());
        let aws = member.map_or(Ok(&self.aws), Member::provider)?;
        let reading = Box::pin(aws.observe(need, known));
        match member.filter(|_| need.is_shared()) {
            Some(member) => member.shared.get(need, reading).await,
            None => reading.await,
        }
    }

    async fn execute(&self, _: &Operation) -> Result<Option<JobId>, CloudError> {
        Err(unsupported())
    }
}
