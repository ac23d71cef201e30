//! The command `audit`: all the storage of some regions and accounts, the worst first.

mod plan;
pub mod row;

use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use anyhow::{Result, bail};
use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use tokio::sync::OnceCell;

use self::row::Row;
use super::options::{AuditScope, Common};
use super::session::{Inputs, Session, is_bad_profile};
use crate::aws::Aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::location::Location;
use crate::diagnosis::audit::RegionIndex;
use crate::diagnosis::audit::report::Code;
use crate::engine::Provider;
use crate::inspect::accounts::{AccountSet, Joined};
use crate::inspect::fleet::{self, Progress};
use crate::inspect::{account, clusters};
use crate::oci::Oci;
use crate::terraform::plan::translation::Translation;

/// Each account and region has rate limits of its own.
const PLACES_AT_ONCE: usize = 4;

pub struct Audited {
    pub rows: Vec<Row>,
    /// Why some storage may be missing.
    pub errors: Vec<String>,
    pub places: Vec<Place>,
    pub started: Timestamp,
    pub is_cluster_found: bool,
    pub plan: Option<Translation>,
}

/// One account or compartment in one region.
pub struct Place {
    pub cloud: Cloud,
    pub profile: Option<String>,
    pub account: Option<String>,
    pub region: Option<String>,
    pub compartment: Option<String>,
    /// Its own, as far as they could be read.
    pub clusters: BTreeSet<Cluster>,
    /// Why it was not audited at all.
    pub failure: Option<String>,
}

impl Place {
    fn of(flags: &Common, location: Location) -> Self {
        Self {
            cloud: location.cloud,
            profile: flags.profile.clone(),
            account: location.account.map(Into::into),
            region: location.region.map(Into::into).or(flags.region.clone()),
            compartment: flags.compartment.clone(),
            clusters: BTreeSet::new(),
            failure: None,
        }
    }

    fn answers_to(&self, name: &str) -> bool {
        [self.profile.as_deref(), self.account.as_deref()].contains(&Some(name))
    }
}

enum Reader {
    Aws(Joined),
    Oci(Oci),
}

/// A place with the flags that lead to it, and what reads it or why nothing does.
type Opened = (Common, Result<(Reader, Rc<OnceCell<RegionIndex>>), String>);

pub async fn run(
    common: &Common,
    scope: &AuditScope,
    progress: &impl Fn(Progress),
) -> Result<Audited> {
    let inputs = Inputs::read(common)?;
    let mut audited = Audited {
        rows: Vec::new(),
        errors: Vec::new(),
        places: Vec::new(),
        started: Timestamp::now(),
        is_cluster_found: scope.cluster.is_some(),
        plan: None,
    };
    let reading = scope
        .terraform_plan
        .as_ref()
        .map(|path| plan::read(path, &inputs.config.owner_tags));
    let plan = reading.transpose()?;
    let planned = plan.as_ref().map(|plan| &plan.changes);
    let places = places(
        &scope.profiles.joined(common, inputs.world.as_ref()),
        &scope.regions,
    );
    let sessions = join_all(
        places
            .iter()
            .map(|place| Session::open_with(place, inputs.clone(), &[], &[])),
    )
    .await;
    let sessions = Result::<Vec<_>>::from_iter(sessions)?;
    let opened = open(&places, &sessions).await?;
    let elsewhere = match &plan {
        Some(plan) => plan::left_out(plan, &identify(&opened).await)?,
        None => Vec::new(),
    };
    let auditing = stream::iter(opened).map(async |(flags, opened)| {
        let audit = match opened {
            Ok((Reader::Aws(aws), index)) => Ok((
                aws.location(),
                Box::pin(fleet::audit(&aws, &index, planned, progress)).await,
            )),
            Ok((Reader::Oci(oci), index)) => Ok((
                oci.location(),
                Box::pin(fleet::audit(&oci, &index, planned, progress)).await,
            )),
            Err(why) => Err(why),
        };
        (flags, audit)
    });
    for (flags, audit) in auditing.buffered(PLACES_AT_ONCE).collect::<Vec<_>>().await {
        let (location, audit) = match audit {
            Ok(found) => found,
            Err(why) => {
                audited
                    .errors
                    .push(format!("{} was not audited: {why}", name_of(&flags)));
                audited.places.push(Place {
                    failure: Some(why),
                    ..Place::of(&flags, Location::on(sessions[0].default_cloud()))
                });
                continue;
            }
        };
        let causes = BTreeSet::from_iter(audit.problems.iter().map(|problem| &problem.message));
        let left_out = |cause| format!("some storage in {} is left out: {cause}", name_of(&flags));
        audited.errors.extend(causes.into_iter().map(left_out));
        // A cluster that is found shows that the account is the right one, even if it has no storage.
        audited.is_cluster_found &= audit.clusters.is_some();
        let place = Place {
            clusters: audit.clusters.unwrap_or_default(),
            ..Place::of(&flags, location)
        };
        audited.rows.extend(
            audit
                .reports
                .into_iter()
                .map(|report| Row::of(report, &place, &flags)),
        );
        audited.places.push(place);
    }
    // Two profiles may be for one tenancy.
    let mut seen = BTreeSet::new();
    audited.rows.retain(|row| seen.insert(row.identity()));
    if let Some(name) = &scope.cluster {
        audited.keep_those_of(name)?;
    }
    audited.rows.sort_by_cached_key(Row::rank);
    if let Some(plan) = &plan {
        audited.note_left_out(plan, &elsewhere)?;
    }
    Ok(Audited { plan, ..audited })
}

/// The places that can be read, each with its account if AWS tells that.
async fn identify(opened: &[Opened]) -> Vec<Place> {
    let readable = opened
        .iter()
        .filter_map(|(flags, it)| Some((flags, &it.as_ref().ok()?.0)));
    let asking = readable.map(async |(flags, reader)| match reader {
        Reader::Oci(oci) => Place::of(flags, oci.location()),
        Reader::Aws(joined) => {
            let mut place = Place::of(flags, joined.location());
            if place.account.is_none() {
                place.account = account::principal(&joined.aws)
                    .await
                    .ok()
                    .and_then(|it| it.account);
            }
            place
        }
    });
    join_all(asking).await
}

impl Audited {
    fn keep_those_of(&mut self, text: &str) -> Result<()> {
        // On OKE a slash is a part of a cluster's label.
        let is_on_aws = self.places.iter().any(|place| place.cloud == Cloud::Aws);
        let (account, name) = if is_on_aws {
            clusters::split_name(text)
        } else {
            (None, text)
        };
        // A cluster may be missing from just the rows that could not be checked.
        self.rows
            .retain(|row| row.concerns(account, name) || row.has(Code::Unverified));
        // They are written as the name is.
        let mut names = BTreeSet::new();
        for place in &self.places {
            let own = place.profile.as_deref().or(place.account.as_deref());
            let start = account.and_then(|given| {
                if place.answers_to(given) {
                    account
                } else {
                    own.or(account)
                }
            });
            let start = join(start.map(|start| format!("{start}/")), "");
            names.extend(
                place
                    .clusters
                    .iter()
                    .flat_map(Cluster::names)
                    .map(|name| format!("{start}{name}")),
            );
        }
        let wanted = account.map_or(name.to_owned(), |account| format!("{account}/{name}"));
        if self.rows.is_empty()
            && self.errors.is_empty()
            && self.is_cluster_found
            && !names.contains(&wanted)
        {
            bail!(
                "no cluster is called {wanted}{}",
                clusters::hint(&wanted, names.iter().map(String::as_str))
            );
        }
        Ok(())
    }
}

/// The flags for each region of each profile.
fn places(common: &Common, regions: &[String]) -> Vec<Common> {
    let or_default = |listed: &[String], default: &Option<String>| match listed {
        [] => BTreeSet::from([default.clone()]),
        _ => listed.iter().cloned().map(Some).collect(),
    };
    let mut places = Vec::new();
    for profile in or_default(&common.joined, &common.profile) {
        for region in or_default(regions, &common.region) {
            places.push(Common {
                profile: profile.clone(),
                region,
                joined: Vec::new(),
                ..common.clone()
            });
        }
    }
    places
}

fn name_of(place: &Common) -> String {
    match (&place.profile, &place.region) {
        (Some(profile), Some(region)) => format!("{region} of the profile {profile}"),
        (Some(profile), None) => format!("the profile {profile}"),
        (None, Some(region)) => region.clone(),
        (None, None) => "this region".to_owned(),
    }
}

async fn connect(session: &Session) -> Result<Reader> {
    let run = session.run.paced();
    match session.default_cloud() {
        Cloud::Aws => Ok(Reader::Aws(
            AccountSet::of_one(session.aws().await?.with(run)).any()?,
        )),
        Cloud::Oci => {
            session.require_scope(Cloud::Oci)?;
            Ok(Reader::Oci(session.oci().await?.with(run).reading_once()))
        }
        Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
    }
}

/// The AWS accounts in each region are joined.
async fn open(places: &[Common], sessions: &[Session]) -> Result<Vec<Opened>> {
    let (mut opened, mut regions) = (Vec::new(), BTreeMap::<_, Vec<(&Common, Aws)>>::new());
    for (flags, connected) in places
        .iter()
        .zip(join_all(sessions.iter().map(connect)).await)
    {
        match connected {
            Ok(Reader::Aws(Joined { aws, .. })) => regions
                .entry(aws.location().region)
                .or_default()
                .push((flags, aws)),
            Ok(reader) => opened.push((flags.clone(), Ok((reader, Rc::default())))),
            Err(error) if places.len() == 1 || is_bad_profile(&error) => return Err(error),
            Err(error) => opened.push((flags.clone(), Err(format!("{error:#}")))),
        }
    }
    // Such a profile has no region, so it may be missing from any.
    let unopened =
        Vec::from_iter(opened.iter().filter_map(|(flags, it)| {
            Some((flags.profile.clone()?, Err(it.as_ref().err()?.clone())))
        }));
    for (region, accounts) in &regions {
        // A profile is audited in its own region, but its clusters count in each.
        let is_here = |flags: &Common| accounts.iter().any(|(own, _)| own.profile == flags.profile);
        let visitors = Vec::from_iter(regions.values().flatten().filter_map(|(flags, aws)| {
            let moved = aws.in_region(region.as_deref().filter(|_| !is_here(flags))?);
            Some((*flags, moved))
        }));
        if let ([(flags, aws)], [], []) = (&accounts[..], &unopened[..], &visitors[..]) {
            let alone = AccountSet::of_one(aws.clone()).any()?;
            opened.push(((*flags).clone(), Ok((Reader::Aws(alone), Rc::default()))));
            continue;
        }
        let named = accounts
            .iter()
            .chain(&visitors)
            .map(|(flags, aws)| (join(&flags.profile, ""), Ok(aws.clone())));
        let (set, index) = (
            AccountSet::join(named.chain(unopened.clone())).await,
            Rc::default(),
        );
        let working = set
            .readable()
            .filter_map(|account| account.location().profile);
        let failing = set
            .causes()
            .filter_map(|(location, _)| location.profile.clone());
        let joined = Vec::from_iter(working.chain(failing).map(String::from));
        for (flags, _) in accounts {
            let is_it =
                |location: &Location| location.profile.as_deref() == flags.profile.as_deref();
            let reader = set.readable().find(|account| is_it(&account.location()));
            let failure = set.causes().find(|(location, _)| is_it(location));
            let result = reader.map(|account| Ok((Reader::Aws(account), Rc::clone(&index))));
            // A second profile for one account has neither.
            let result = result.or(failure.map(|(_, cause)| Err(cause.to_owned())));
            opened.extend(result.map(|result| {
                (
                    Common {
                        joined: joined.clone(),
                        ..(*flags).clone()
                    },
                    result,
                )
            }));
        }
    }
    Ok(opened)
}
