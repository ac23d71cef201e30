//! The world file: what exists in the sandbox's clouds, and what happens to it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::message::merge_patch;
use super::script::{Faults, Step};
use super::{aws, gcp, oci};
use crate::core::catalog::clouds::Cloud;
use crate::support::input;

pub const MAX_BYTES: u64 = 16 << 20;

pub type Tags = BTreeMap<String, String>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct World {
    /// What the world shows, for people.
    pub about: String,
    /// The configuration that goes with the world, unless another is given.
    pub config: Option<Value>,
    /// What `--profile` calls the account under `aws`, where there are others.
    pub profile: Option<String>,
    pub aws: aws::world::Account,
    pub oci: oci::world::Tenancy,
    pub gcp: gcp::Projects,
    /// The objects of one cluster, as kubectl prints them. The sandbox does not serve them: `explain` reads them here.
    pub kubernetes: Vec<Value>,
    pub faults: Faults,
    pub script: Vec<Step>,
    pub other_profiles: BTreeMap<String, OtherProfile>,
}

/// A further AWS account, as its own credentials see it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct OtherProfile {
    pub aws: aws::world::Account,
    pub faults: Faults,
}

impl World {
    pub fn read(path: &Path) -> Result<Self, String> {
        let text = input::read_file(path, MAX_BYTES).map_err(|error| error.to_string());
        text.and_then(|text| Self::parse(&text))
            .map_err(|cause| format!("bad world in {}: {cause}", path.display()))
    }

    pub fn parse(text: &str) -> Result<Self, String> {
        let world: Self = input::yaml::<Option<Self>>(text)
            .map_err(|error| error.to_string())?
            .ok_or("it is empty, as a snapshot that failed leaves it; for a world with nothing in it, write {}")?;
        world.check()?;
        let mut later = None;
        for (number, step) in (1..).zip(&world.script) {
            let patched = step.check().and_then(|()| {
                later
                    .as_ref()
                    .unwrap_or(&world)
                    .patched(&Value::Object(step.patch.clone()))
            });
            later = Some(patched.map_err(|cause| format!("step {number} of the script: {cause}"))?);
        }
        Ok(world)
    }

    pub fn patched(&self, patch: &Value) -> Result<Self, String> {
        let mut value = serde_json::to_value(self).map_err(|error| error.to_string())?;
        merge_patch(&mut value, patch);
        let world: Self =
            serde_path_to_error::deserialize(value).map_err(|error| error.to_string())?;
        world.check().map(|()| world)
    }

    fn check(&self) -> Result<(), String> {
        let others = self.other_profiles.values();
        let mut calls = self
            .faults
            .calls()
            .chain(others.flat_map(|other| other.faults.calls()))
            .chain(
                self.script
                    .iter()
                    .flat_map(|step| step.before_call.iter().chain(&step.after_call)),
            );
        if let Some(odd) =
            calls.find(|call| !(aws::knows(call) || oci::knows(call) || gcp::knows(call)))
        {
            return Err(format!(
                "{odd} is not a call that can be scripted, such as ec2:CreateTags or oci:GetMountTarget"
            ));
        }
        let mut accounts = BTreeSet::from([&self.aws.account]);
        for (name, other) in &self.other_profiles {
            let checking = match other.aws.check() {
                _ if name == self.own_profile() => {
                    Err("that is also the name of the account under aws".to_owned())
                }
                _ if !other.faults.deny_all && !accounts.insert(&other.aws.account) => {
                    Err("it needs an aws.account of its own".to_owned())
                }
                _ if other.aws.region != self.aws.region => {
                    Err(format!("it needs the region {}", self.aws.region))
                }
                result => result,
            };
            checking.map_err(|cause| format!("{name} under other_profiles: {cause}"))?;
        }
        self.aws.check().and(self.oci.check())
    }

    fn own_profile(&self) -> &str {
        self.profile.as_deref().unwrap_or("default")
    }

    /// The names of its accounts, if it has several.
    pub fn profiles(&self) -> impl Iterator<Item = &str> {
        let own = (!self.other_profiles.is_empty()).then(|| self.own_profile());
        own.into_iter()
            .chain(self.other_profiles.keys().map(String::as_str))
    }

    /// The same world with a profile's account under `aws`, unless it has no such profile. A world of one account
    /// answers to any. Its script is for the account that was under `aws`.
    pub fn seen_by(mut self, profile: Option<&str>) -> Option<Self> {
        let Some(name) =
            profile.filter(|name| !self.other_profiles.is_empty() && *name != self.own_profile())
        else {
            return Some(self);
        };
        let mut other = self.other_profiles.remove(name)?;
        std::mem::swap(&mut self.aws, &mut other.aws);
        std::mem::swap(&mut self.faults, &mut other.faults);
        self.faults.deny_kubernetes = std::mem::take(&mut other.faults.deny_kubernetes);
        self.other_profiles
            .insert(self.own_profile().to_owned(), other);
        (self.profile, self.script) = (Some(name.to_owned()), Vec::new());
        Some(self)
    }

    /// The first cloud in which anything exists.
    pub fn cloud(&self) -> Option<Cloud> {
        let used = [
            (Cloud::Aws, !self.aws.is_empty()),
            (Cloud::Oci, !self.oci.is_empty()),
            (Cloud::Gcp, !self.gcp.clusters.is_empty()),
        ];
        used.into_iter()
            .find(|(_, used)| *used)
            .map(|(cloud, _)| cloud)
    }
}

/// The /16 around an IPv4 subnet, which is the most that a VPC's or a VCN's block can be, unless another network uses
/// some of that.
pub fn widest_block(subnet: IpNet, taken: &[IpNet]) -> IpNet {
    let block = IpNet::new_assert(subnet.addr(), subnet.prefix_len().min(16)).trunc();
    let is_free = !taken
        .iter()
        .any(|other| block.contains(other) || other.contains(&block));
    if subnet.addr().is_ipv4() && is_free {
        block
    } else {
        subnet
    }
}

/// Fails if `id`, which `user` refers to, is not a key of the map.
pub fn must_exist<T>(
    map: &BTreeMap<String, T>,
    what: &str,
    id: &str,
    user: &str,
) -> Result<(), String> {
    if map.contains_key(id) {
        Ok(())
    } else {
        Err(format!("{user} refers to {id}, which is not under {what}"))
    }
}
