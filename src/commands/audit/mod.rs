//! The command `audit`: all the storage of some regions and accounts, the worst first.

pub mod row;

use std::collections::BTreeSet;

use anyhow::{Result, bail};
use futures_util::{StreamExt, stream};

use self::row::Row;
use super::options::{AuditScope, Common};
use super::session::{Inputs, Session, is_bad_profile};
use crate::core::catalog::clouds::Cloud;
use crate::core::plan::outcome::Outcome;
use crate::diagnosis::audit::report::Code;
use crate::engine::Provider;
use crate::inspect::clusters;
use crate::inspect::fleet::{self, Audit, Progress};

/// Each account and region has rate limits of its own.
const PLACES_AT_ONCE: usize = 4;

pub struct Audited {
    pub rows: Vec<Row>,
    /// Why some storage may be missing.
    pub errors: Vec<String>,
    /// How many regions and profiles were asked for.
    pub places: usize,
    pub is_cluster_found: bool,
}

pub async fn run(
    common: &Common,
    scope: &AuditScope,
    progress: &impl Fn(Progress),
) -> Result<Audited> {
    let (inputs, places) = (Inputs::read(common)?, places(common, scope));
    let auditing = stream::iter(&places).map(|place| audit(place, &inputs, progress));
    let results: Vec<_> = auditing.buffered(PLACES_AT_ONCE).collect().await;

    let (mut rows, mut errors, mut names) = (Vec::new(), Vec::new(), Some(BTreeSet::new()));
    for (place, result) in places.iter().zip(results) {
        let (origin, audit) = match result {
            Ok(found) => found,
            Err(error) if places.len() == 1 || is_bad_profile(&error) => return Err(error),
            Err(error) => {
                errors.push(format!("{} was not audited: {error:#}", name_of(place)));
                continue;
            }
        };
        let causes = BTreeSet::from_iter(audit.problems.iter().map(|problem| &problem.message));
        let left_out = |cause| format!("some storage in {} is left out: {cause}", name_of(place));
        errors.extend(causes.into_iter().map(left_out));
        names = names
            .zip(audit.cluster_names)
            .map(|(all, more)| &all | &more);
        rows.extend(
            audit
                .reports
                .into_iter()
                .map(|report| Row::of(report, &origin, place)),
        );
    }
    // Two profiles may be for one account.
    let mut seen = BTreeSet::new();
    rows.retain(|row| seen.insert(row.identity()));
    // A cluster that is found shows that the account is the right one, even if it has no storage.
    let is_cluster_found = scope.cluster.is_some() && names.is_some();
    // A cluster may be missing from just the rows that could not be checked.
    if let Some(name) = &scope.cluster {
        rows.retain(|row| row.report.concerns(name) || row.has(Code::Unverified));
        if rows.is_empty()
            && errors.is_empty()
            && let Some(names) = names.filter(|all| !all.contains(name))
        {
            let hint = clusters::hint(name, names.iter().map(String::as_str));
            bail!("no cluster is called {name}{hint}");
        }
    }
    rows.sort_by_cached_key(Row::rank);

    Ok(Audited {
        rows,
        errors,
        places: places.len(),
        is_cluster_found,
    })
}

/// The flags for each region of each profile.
fn places(common: &Common, scope: &AuditScope) -> Vec<Common> {
    let or_default = |listed: &[String], default: &Option<String>| match listed {
        [] => BTreeSet::from([default.clone()]),
        _ => listed.iter().cloned().map(Some).collect(),
    };
    let mut places = Vec::new();
    for profile in or_default(&scope.profiles, &common.profile) {
        for region in or_default(&scope.regions, &common.region) {
            places.push(Common {
                profile: profile.clone(),
                region,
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

/// Also gives a blank outcome, which says where it is from.
async fn audit(
    place: &Common,
    inputs: &Inputs,
    progress: &impl Fn(Progress),
) -> Result<(Outcome, Audit)> {
    let session = Session::open_with(place, inputs.clone(), &[], &[]).await?;
    match session.default_cloud() {
        Cloud::Aws => {
            let aws = session.aws().await?.with(session.run.paced());
            Ok((aws.outcome(None), fleet::audit(&aws, progress).await))
        }
        Cloud::Oci => {
            session.require_scope(Cloud::Oci)?;
            let oci = session.oci().await?.with(session.run.paced());
            Ok((oci.outcome(None), fleet::audit(&oci, progress).await))
        }
        Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
    }
}
