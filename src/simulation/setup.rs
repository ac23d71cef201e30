//! The storage that a seed starts from, and what the operator chose for it.

use std::collections::BTreeSet;

use super::dice::Dice;
use super::life::Disguise;
use super::picture::{Holding, Picture};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::{ResourceRef, Tags};

pub const MOST_GROUPS: usize = 5;
pub const SUBNET: &str = "ocid1.subnet.oc1.iad.one";
pub const CLUSTERS: [(&str, &str); 2] = [
    ("ocid1.cluster.oc1.iad.aaaaaaaaaaaaprod", "prod"),
    ("ocid1.cluster.oc1.iad.aaaaaaaaaaaadev", "dev"),
];

/// Each group of the storage's network, and the clusters whose storage it is tagged for.
pub const GROUPS: [(&str, &str); 8] = [
    ("default", ""),
    ("prodnfs", "prod"),
    ("devnfs", "dev"),
    ("shared", "dev prod"),
    ("lookalike", "prod-2"),
    ("rival0", ""),
    ("rival1", ""),
    ("rival2", ""),
];

#[derive(Clone, Copy)]
pub struct Setup {
    pub kind: Kind,
    pub disguise: Option<Disguise>,
}

impl Setup {
    pub fn of(seed: u64) -> Self {
        // AWS has the harder job, with no conditional write.
        Self {
            kind: [Kind::Efs, Kind::FsxLustre, Kind::OciMountTarget][seed as usize % 3],
            disguise: None,
        }
    }

    pub fn is_aws(self) -> bool {
        self.kind.cloud() == Cloud::Aws
    }

    pub fn resource(self) -> ResourceRef {
        let id = if self.is_aws() {
            "fs-1"
        } else {
            "ocid1.mounttarget.oc1.iad.one"
        };
        ResourceRef::new(self.kind.service(), id)
    }

    pub fn group(self, name: &str) -> String {
        if self.is_aws() {
            format!("sg-{name}")
        } else {
            format!("ocid1.networksecuritygroup.oc1.iad.{name:a>14}")
        }
    }

    /// The groups that the operator chose for the storage's owners.
    pub fn chosen(self, picture: &Picture) -> BTreeSet<String> {
        let owners = &picture.storage_tags()["mountlink:cluster"];
        let is_chosen = |clusters: &str| {
            clusters
                .split(' ')
                .any(|name| owners.split(' ').any(|owner| owner == name))
        };
        GROUPS
            .iter()
            .filter(|(_, clusters)| is_chosen(clusters))
            .map(|(name, _)| self.group(name))
            .collect()
    }

    pub fn first_picture(self, dice: &mut Dice) -> Picture {
        let owners = if dice.chance(30) { "dev prod" } else { "prod" };
        let tags = Tags::from([
            ("mountlink:cluster".into(), owners.into()),
            ("team".into(), "data".into()),
        ]);
        let count = 1 + dice.below(3);
        let mut holding = |tags: Tags| {
            // Sometimes somebody else has attached a chosen group already.
            let names = ["default"]
                .into_iter()
                .chain(dice.chance(15).then_some("shared"));
            Holding {
                groups: names.map(|name| self.group(name)).collect(),
                tags,
            }
        };
        if !self.is_aws() {
            return Picture {
                endpoints: [(self.resource().id.into(), holding(tags))].into(),
                file_system_tags: None,
            };
        }
        let start = if self.kind == Kind::Efs {
            "fsmt"
        } else {
            "eni"
        };
        let endpoint = |n| {
            (
                format!("{start}-end{n}"),
                holding([("Name".into(), "theirs".into())].into()),
            )
        };
        Picture {
            endpoints: (0..count).map(endpoint).collect(),
            file_system_tags: Some(tags),
        }
    }
}
