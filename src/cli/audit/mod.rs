//! The command `audit`: all the storage of some regions and accounts, the worst first.

mod row;
mod spreadsheet;
mod table;

use std::collections::BTreeSet;

use anyhow::bail;
use futures_util::{StreamExt, stream};

use self::row::Row;
use super::args::{Common, Extent, Format};
use super::output::{Output, plain, progress_bar, show_progress};
use super::session::{Inputs, Session, is_bad_profile};
use super::{Exit, Result};
use crate::core::clouds::Cloud;
use crate::core::outcome::Outcome;
use crate::diagnosis::audit::report::{ACCEPT_TAG, Code, Status};
use crate::engine::Provider;
use crate::inspect::clusters;
use crate::inspect::fleet::{self, Audit, Progress};

/// Each account and region has rate limits of its own.
const PLACES_AT_ONCE: usize = 4;

pub async fn run(common: &Common, output: &Output, extent: &Extent, check: bool) -> Result {
    let (inputs, places) = (Inputs::read(common)?, places(common, extent));
    let bar = progress_bar("{spinner} {wide_bar} {pos} of {len} read, in {elapsed}")?;
    let progress = |step| show_progress(&bar, step);
    let auditing = stream::iter(&places).map(|place| audit(place, &inputs, &progress));
    let results: Vec<_> = auditing.buffered(PLACES_AT_ONCE).collect().await;
    bar.finish_and_clear();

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
        let causes = BTreeSet::from_iter(audit.problems.iter().map(|it| &it.message));
        let left_out = |cause| format!("some storage in {} is left out: {cause}", name_of(place));
        errors.extend(causes.into_iter().map(left_out));
        names = names
            .zip(audit.cluster_names)
            .map(|(all, more)| &all | &more);
        rows.extend(
            audit
                .reports
                .into_iter()
                .map(|it| Row::of(it, &origin, place)),
        );
    }
    // Two profiles may be for one account.
    let mut seen = BTreeSet::new();
    rows.retain(|row| seen.insert(row.identity()));
    // A cluster that is found shows that the account is the right one, even if it has no storage.
    let is_cluster_found = extent.cluster.is_some() && names.is_some();
    // A cluster may be missing from just the rows that could not be checked.
    if let Some(name) = &extent.cluster {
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

    match common.output {
        Format::Text => output.text(&table::of(&rows, places.len() > 1, errors.is_empty())),
        Format::Json => rows.iter().for_each(|row| output.result(row, String::new)),
        Format::Csv => output.text(spreadsheet::of(&rows)?.trim_end()),
    }
    for report in rows.iter().map(|row| &row.report) {
        let words = report.accepts.iter();
        for word in words.filter(|word| Code::accepted_by(word).is_none()) {
            output.note(&plain(format!(
                "warning: the tag {ACCEPT_TAG} on {} lists {word}, which is no finding that can be accepted",
                report.id
            )));
        }
    }
    let unverified = rows.iter().filter(|row| row.has(Code::Unverified)).count();
    if unverified > 0 {
        errors.push(format!(
            "some reads failed, so {unverified} of {} could not be checked in full: see the finding unverified",
            rows.len()
        ));
    }
    for error in &errors {
        output.note(&plain(format!("error: {error}")));
    }
    Ok(if !errors.is_empty() {
        Exit::Trouble
    } else if check && rows.is_empty() && !is_cluster_found {
        output.note(
            "the check fails, since it saw no storage: is this the right account and region?",
        );
        Exit::CheckFailed
    } else if check && rows.iter().any(|row| row.report.status() <= Status::Unsure) {
        Exit::CheckFailed
    } else {
        Exit::Fine
    })
}

/// The flags for each region of each profile.
fn places(common: &Common, extent: &Extent) -> Vec<Common> {
    let or_default = |listed: &[String], default: &Option<String>| match listed {
        [] => BTreeSet::from([default.clone()]),
        _ => listed.iter().cloned().map(Some).collect(),
    };
    let mut places = Vec::new();
    for profile in or_default(&extent.profiles, &common.profile) {
        for region in or_default(&extent.regions, &common.region) {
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
