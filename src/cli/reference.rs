//! What an ID on the command line refers to.

use anyhow::{anyhow, bail};

use super::Result;
use crate::aws::target::Target;
use crate::core::model::{Cloud, GroupId};
use crate::core::outcome::Outcome;
use crate::gcp::name::ClusterName;
use crate::input::is_id;
use crate::oci::wire::type_of;

#[derive(Clone, Debug)]
pub enum Reference {
    Aws(Target),
    /// The OCID of a mount target, a file system, an export or a Lustre file system.
    Oci(String),
    Gke(ClusterName),
}

impl Reference {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        match type_of(text) {
            _ if group(text).is_some() => {
                bail!("{text} is a group: `explain` takes one, and so does `release --group`")
            }
            Some("mounttarget" | "filesystem" | "export" | "lustrefilesystem") => {
                Ok(Self::Oci(text.to_owned()))
            }
            _ => (ClusterName::parse(text)
                .map(Self::Gke)
                .or_else(|| Target::parse(text).map(Self::Aws)))
            .ok_or_else(|| {
                anyhow!("{text:?} is not the id, ARN or OCID of anything that mountlink works on")
            }),
        }
    }

    /// What an outcome is about.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let resource = outcome.resource.as_deref()?;
        if outcome.cloud == Cloud::Aws {
            Target::of(outcome.kind?, resource).map(Self::Aws)
        } else {
            Self::parse(resource).ok()
        }
    }
}

/// The group that an id names, and its cloud.
pub fn group(text: &str) -> Option<(Cloud, GroupId)> {
    let text = text.trim();
    let id = text
        .rsplit_once(":security-group/")
        .map_or(text, |(_, id)| id);
    match type_of(id) {
        Some("networksecuritygroup") => Some((Cloud::Oci, id.into())),
        _ => (id.starts_with("sg-") && is_id(id)).then(|| (Cloud::Aws, id.into())),
    }
}

pub fn group_id(text: &str) -> std::result::Result<String, &'static str> {
    group(text)
        .map(|(_, id)| id.0)
        .ok_or("it is neither a security group's id nor a network security group's OCID")
}

/// The region that the ARNs among some IDs are in.
pub fn region<'a>(ids: &'a [String], asked: Option<&'a str>) -> Result<Option<&'a str>> {
    let mut regions = asked.into_iter().chain(
        ids.iter()
            .filter_map(|id| id.trim().strip_prefix("arn:")?.split(':').nth(2)),
    );
    let first = regions.next();
    match first.zip(regions.find(|region| Some(*region) != first)) {
        Some((first, other)) => {
            bail!("one run serves one region, and both {first} and {other} are named")
        }
        None => Ok(first),
    }
}

/// The accounts that the ARNs among some IDs are in.
pub fn accounts(ids: &[String]) -> impl Iterator<Item = &str> {
    ids.iter()
        .filter_map(|id| id.trim().strip_prefix("arn:")?.split(':').nth(3))
}
