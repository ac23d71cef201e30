//! What an ID on the command line refers to.

use anyhow::{Result, bail};

use super::handle::Handle;
use crate::aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::model::ids::{GroupId, ResourceRef, is_id};
use crate::core::plan::outcome::Outcome;
use crate::engine::work::{Alias, Target, Task};
use crate::gcp::name::ClusterName;
use crate::oci;
use crate::oci::wire::type_of;

/// Something to work on, and its cloud.
#[derive(Clone, Debug)]
pub struct Reference {
    pub cloud: Cloud,
    pub target: Target,
}

impl Reference {
    /// Reads an id, an ARN or an OCID. `Handle` reads the other names for storage.
    pub fn parse(text: &str) -> Option<Self> {
        let readings = [
            (Cloud::Oci, oci::reference::parse(text)),
            (
                Cloud::Gcp,
                ClusterName::parse(text).map(|name| Target::Resource(name.reference())),
            ),
            (Cloud::Aws, aws::reference::parse(text)),
        ];
        readings.into_iter().find_map(|(cloud, target)| {
            Some(Self {
                cloud,
                target: target?,
            })
        })
    }

    pub fn everything_on(cloud: Cloud) -> Self {
        Self {
            cloud,
            target: Target::Sweep(Task::Everything),
        }
    }

    /// What an outcome is about.
    pub fn of(outcome: &Outcome) -> Option<Self> {
        let resource = ResourceRef {
            service: outcome.kind?.service(),
            id: outcome.resource.clone()?,
        };
        Some(Self {
            cloud: outcome.cloud,
            target: Target::Resource(resource),
        })
    }

    /// What it stands for, unless that is a whole node group or a sweep.
    pub fn category(&self) -> Option<Category> {
        match &self.target {
            Target::Resource(resource) => Some(resource.service.row().category),
            Target::Alias(Alias::Id { .. }) => Some(Category::Storage),
            Target::Alias(Alias::NodeGroup { .. })
            | Target::Sweep(_)
            | Target::ClusterEvent(_)
            | Target::Change(_) => None,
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

pub fn group_id(text: &str) -> std::result::Result<GroupId, &'static str> {
    group(text)
        .map(|(_, id)| id)
        .ok_or("it is neither a security group's id nor a network security group's OCID")
}

/// A field of each ARN among some IDs, counted from the one after `arn:`.
fn arn_fields(ids: &[String], position: usize) -> impl Iterator<Item = &str> {
    ids.iter()
        .filter_map(move |id| id.trim().strip_prefix("arn:")?.split(':').nth(position))
}

/// The region that the ARNs and DNS names among some IDs are in.
pub fn region(ids: &[String], asked: Option<&str>) -> Result<Option<String>> {
    let of_names = ids.iter().filter_map(|id| Handle::parse(id).ok()?.region);
    let mut regions = asked
        .into_iter()
        .chain(arn_fields(ids, 2))
        .map(str::to_owned)
        .chain(of_names);
    let first = regions.next();
    match first
        .as_ref()
        .zip(regions.find(|region| Some(region) != first.as_ref()))
    {
        Some((first, other)) => {
            bail!("one run serves one region, and both {first} and {other} are named")
        }
        None => Ok(first),
    }
}

/// The accounts that the ARNs among some IDs are in.
pub fn accounts(ids: &[String]) -> impl Iterator<Item = &str> {
    arn_fields(ids, 3)
}
