//! The Terraform plan of an audit: reads it, and holds it against the places that were audited.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Result, bail};

use super::{Audited, Place};
use crate::commands::plan_file;
use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::terraform::plan::translation::{self, Site, Translation};

pub fn read(path: &Path, owner_tags: &[String]) -> Result<Translation> {
    plan_file::read(path, |text| translation::translate(text, owner_tags))
}

fn describe(cloud: Cloud, account: Option<&String>, region: Option<&String>) -> String {
    let account = account.map(|id| format!(" in the account {id}"));
    let cloud = if cloud == Cloud::Oci { "OCI" } else { "AWS" };
    format!(
        "{cloud}{}{}",
        join(account, ""),
        join(region.map(|name| format!(" in {name}")), "")
    )
}

/// Refuses a plan that changes none of these places, and returns the sites of its changes that are elsewhere.
pub fn left_out<'a>(plan: &'a Translation, places: &[Place]) -> Result<Vec<&'a Site>> {
    let may_be = |own: &Option<String>, theirs: &Option<String>| {
        own.is_none() || theirs.is_none() || own == theirs
    };
    let is_read = |site: &&Site| {
        places.iter().any(|place| {
            place.cloud == site.cloud
                && may_be(&site.account, &place.account)
                && (site.cloud == Cloud::Oci || may_be(&site.region, &place.region))
        })
    };
    let (read, others): (Vec<_>, Vec<_>) = plan.sites.iter().partition(is_read);
    if let (Some(site), [], [_, ..]) = (others.first(), &read[..], places) {
        let audited = places
            .iter()
            .map(|place| describe(place.cloud, place.account.as_ref(), place.region.as_ref()));
        bail!(
            "{}, but the audit reads {}: {}",
            said_of(site, "the plan is for"),
            join(audited, ", "),
            flags_for(site)
        );
    }
    Ok(others)
}

fn said_of(site: &Site, start: &str) -> String {
    format!(
        "{start} {}",
        describe(site.cloud, site.account.as_ref(), site.region.as_ref())
    )
}

fn flags_for(site: &Site) -> &'static str {
    match site.cloud {
        Cloud::Oci => "pass --compartment, and the --region of the plan",
        Cloud::Aws | Cloud::Gcp => "name its account and region with --profiles and --regions",
    }
}

impl Audited {
    pub(super) fn note_left_out(&mut self, plan: &Translation, elsewhere: &[&Site]) -> Result<()> {
        // An OCID has its region in a short form, which only another OCID can be held against.
        let subnets = self
            .rows
            .iter()
            .filter(|row| row.cloud == Cloud::Oci)
            .flat_map(|row| &row.report.storage.subnets);
        let regions = BTreeSet::from_iter(
            subnets
                .filter_map(|id| id.split('.').nth(3))
                .filter(|region| !region.is_empty()),
        );
        let planned = plan.sites.iter().filter(|site| site.cloud == Cloud::Oci);
        let (read, mut unread): (Vec<_>, Vec<_>) = planned
            .filter(|site| site.region.is_some())
            .partition(|site| site.region.iter().any(|it| regions.contains(&**it)));
        // A region that was read and has no storage may be any of the plan's.
        let audited = self
            .places
            .iter()
            .filter(|place| place.cloud == Cloud::Oci)
            .map(|place| &place.region);
        if unread.len() + regions.len() <= BTreeSet::from_iter(audited).len() {
            unread.clear();
        }
        if let (Some(own), Some(site), []) = (regions.first(), unread.first(), &read[..]) {
            bail!(
                "{}, but the storage that was read is in {own}: pass the --region of the plan",
                said_of(site, "the plan is for")
            );
        }
        unread.retain(|site| !elsewhere.contains(site));
        for site in elsewhere
            .iter()
            .chain(&unread)
            .filter(|_| plan.changes.count() > 0)
        {
            self.errors.push(format!(
                "{}, which was not read: {}",
                said_of(site, "the plan also changes the network of"),
                flags_for(site)
            ));
        }
        Ok(())
    }
}
