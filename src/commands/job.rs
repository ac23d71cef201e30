//! Hands IDs, events and sweeps to the engine that the functions use.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Context, Result, bail};

use super::events::{self, Event};
use super::handle::Handle;
use super::options::{Common, Targets};
use super::reference::{self, Reference};
use super::session::{Session, on_cloud};
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::plan::outcome::Outcome;
use crate::core::request::{Intent, Scope};
use crate::engine::batch::{RequestedBy, process};
use crate::engine::work::{self, Target};
use crate::engine::{Provider, Run};
use crate::inspect::account;

const CLOUDS: [Cloud; 3] = [Cloud::Aws, Cloud::Oci, Cloud::Gcp];
const NO_ACCOUNT: &str =
    "nothing was changed, since it cannot be told which AWS account these credentials are for";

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

    fn events_on(&self, cloud: Cloud, default: Cloud) -> impl Iterator<Item = &Event> {
        let events = self.events.iter();
        events.filter(move |event| event.cloud.unwrap_or(default) == cloud)
    }

    fn targets_on(&self, cloud: Cloud) -> impl Iterator<Item = Target> {
        let references = self.references.iter();
        references
            .filter(move |reference| reference.cloud == cloud)
            .map(|reference| reference.target.clone())
    }
}

impl Session {
    /// Names each account and region in which the jobs may write.
    pub async fn places(&self, jobs: &Jobs) -> Result<Vec<String>> {
        let mut places = Vec::new();
        for cloud in CLOUDS {
            let mut events = jobs.events_on(cloud, self.default_cloud()).peekable();
            if jobs.targets_on(cloud).next().is_none() && events.peek().is_none() {
                continue;
            }
            match cloud {
                Cloud::Aws => {
                    let aws = self.aws().await?;
                    let account = match &aws.account {
                        Some(known) => known.clone(),
                        None => account::principal(aws)
                            .await
                            .context(NO_ACCOUNT)?
                            .account
                            .context(NO_ACCOUNT)?,
                    };
                    let region = aws.region().unwrap_or_default();
                    places.push(format!("AWS account {account}, region {region}"));
                }
                Cloud::Oci => {
                    let oci = self.oci().await?;
                    let swept = oci.compartments().into_iter().filter(|_| jobs.is_sweep());
                    places.push(format!(
                        "OCI tenancy {}, region {}{}",
                        oci.identity.tenancy,
                        oci.identity.region,
                        join(swept.map(|id| format!(", compartment {id}")), "")
                    ));
                }
                // Each cluster's name has its project, whatever the credentials are.
                Cloud::Gcp => {
                    let gcp = self.gcp().await?;
                    let named = events.filter_map(|event| work::read(gcp, event.body()).ok());
                    let targets = jobs.targets_on(cloud).chain(named.map(|work| work.target));
                    let place = |target| {
                        let Outcome {
                            account, region, ..
                        } = gcp.outcome(match &target {
                            Target::Resource(cluster) => Some(cluster),
                            Target::Alias(_)
                            | Target::Sweep(_)
                            | Target::ClusterEvent(_)
                            | Target::Change(_) => None,
                        });
                        let location = region.map_or("all locations".to_owned(), |name| {
                            format!("location {name}")
                        });
                        Some(format!("Google Cloud project {}, {location}", account?))
                    };
                    places.extend(BTreeSet::from_iter(targets.filter_map(place)));
                }
            }
        }
        Ok(places)
    }

    /// Does the jobs as `run` says. Each cloud's go to the engine together, as a batch from a queue does.
    pub async fn perform(
        &self,
        run: &Run,
        jobs: &Jobs,
        report: &mut dyn FnMut(Outcome, RequestedBy),
    ) -> Result<()> {
        for cloud in CLOUDS {
            let mut batch = Vec::from_iter(jobs.targets_on(cloud).map(work::Work::from));
            let mut events = jobs.events_on(cloud, self.default_cloud()).peekable();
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
                        Err(outcome) => report(*outcome, RequestedBy::Name),
                    }
                }
                process(&provider, batch, report).await;
            });
        }
        Ok(())
    }
}

pub async fn prepare(
    common: &Common,
    targets: &Targets,
    intent: &Intent,
) -> Result<(Session, Jobs)> {
    let handles = Handle::parse_all(&targets.ids)?;
    let events = events::read(&targets.event)?;
    let session = Session::open(common, &targets.ids, &events).await?;
    let mut jobs = Jobs {
        references: Handle::resolve_all(handles, &session).await?,
        events,
    };
    if jobs.references.is_empty() && jobs.events.is_empty() {
        let of_group = match intent {
            Intent::Release(Scope {
                group: Some(group), ..
            }) => reference::group(group).map(|(cloud, _)| cloud),
            _ => None,
        };
        jobs.references.push(Reference::everything_on(
            of_group.unwrap_or_else(|| session.default_cloud()),
        ));
    }
    Ok((session, jobs))
}

/// OKE's names are not unique, and a release by name must not reach a namesake's storage.
pub async fn check_one_cluster(session: &Session, run: &Run, jobs: &Jobs) -> Result<()> {
    let Intent::Release(Scope {
        cluster: Some(name),
        ..
    }) = &*run.intent
    else {
        return Ok(());
    };
    if name.starts_with("ocid1.") {
        return Ok(());
    }
    let on_oci = jobs
        .references
        .iter()
        .filter(|reference| reference.cloud == Cloud::Oci);
    let (mut clusters, mut unread) = (BTreeMap::new(), None);
    let mut note = |outcome: Outcome, _| {
        if outcome.is_unfinished() && outcome.released_for.is_empty() {
            unread = outcome.reason.map(|reason| reason.because(outcome.message));
        }
        clusters.extend(
            outcome
                .released_for
                .into_iter()
                .map(|label| (label.identity().to_owned(), label)),
        );
    };
    session
        .perform(
            run,
            &Jobs {
                references: on_oci.cloned().collect(),
                events: Vec::new(),
            },
            &mut note,
        )
        .await?;
    if clusters.len() > 1 {
        bail!(
            "several clusters are called {name} ({}): give --cluster a state_id or an OCID",
            join(clusters.values(), ", ")
        );
    }
    let doubt = || {
        format!(
            "nothing was released, since it cannot be told whether several clusters are called {name}; an OCID needs no such check"
        )
    };
    unread.map_or(Ok(()), Err).with_context(doubt)
}
