//! The world file: what exists in the sandbox's clouds, and what happens to it.

use std::collections::BTreeMap;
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
    pub aws: aws::world::Account,
    pub oci: oci::world::Tenancy,
    pub gcp: gcp::Projects,
    /// The objects of one cluster, as kubectl prints them. The sandbox does not serve them: `explain` reads them here.
    pub kubernetes: Vec<Value>,
    pub faults: Faults,
    pub script: Vec<Step>,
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
        let mut calls = self.faults.calls().chain(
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
        self.aws.check().and(self.oci.check())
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
