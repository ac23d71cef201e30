//! The state of the simulated storage at one moment. It reads records as `docs/reference/tags.md` describes
//! them, with none of the product's code.

use std::collections::{BTreeMap, BTreeSet};

use crate::core::join;
use crate::core::model::ids::Tags;

pub const RESULT: &str = "mountlink:result:";

/// An endpoint, and a group that may be on it.
pub type Place = (String, String);

#[derive(Clone, Debug, Default, PartialEq)]
pub struct Holding {
    pub groups: BTreeSet<String>,
    pub tags: Tags,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Recorded {
    Pending,
    Held,
    Released,
}

#[derive(Clone, Debug, PartialEq)]
pub struct Picture {
    pub endpoints: BTreeMap<String, Holding>,
    /// On OCI the storage is its own endpoint, and has only that one set of tags.
    pub file_system_tags: Option<Tags>,
}

impl Holding {
    pub fn recorded(&self, group: &str) -> Option<Recorded> {
        let letter = match self.tags.get("mountlink:result:record") {
            Some(record) => {
                record
                    .split_once(&format!(" {}:", &group[group.len() - 12..]))?
                    .1
            }
            None => {
                let (word, owners) = self
                    .tags
                    .get(&format!("{RESULT}{group}"))?
                    .split_once(' ')?;
                let left = format!("{} {}", self.left(group), self.gone(group));
                let has_left = |owner| left.split(' ').any(|name| name == owner);
                if left.contains("all:") || owners.split(' ').all(has_left) {
                    "r"
                } else {
                    word
                }
            }
        };
        match letter.chars().next()? {
            'p' => Some(Recorded::Pending),
            'h' => Some(Recorded::Held),
            'r' => Some(Recorded::Released),
            _ => None,
        }
    }

    /// Whether the record says that mountlink released the group for a cluster that was gone.
    pub fn has_automatic_release(&self, group: &str) -> bool {
        let Some(record) = self.tags.get("mountlink:result:record") else {
            let (left, gone) = (self.left(group), self.gone(group));
            let owners = self.tags.get(&format!("{RESULT}{group}"));
            // Racing writes can leave both: mountlink's release for all, and a person's for `prod` alone.
            let keeps_out_dev =
                gone.contains("all:") && owners.is_some_and(|text| text.contains("dev"));
            return gone.contains("prod")
                && !left.contains("all:")
                && (keeps_out_dev || !left.contains("prod"));
        };
        let mut words = record.split(' ');
        let word = words.find(|word| word.starts_with(&group[group.len() - 12..]));
        let parts = Vec::from_iter(word.unwrap_or_default().split(':'));
        matches!(parts[..], [_, hold, owners, _, gone] if hold == "h" || owners == gone)
    }

    fn gone(&self, group: &str) -> &str {
        let value = self.tags.get(&format!("{RESULT}{group}:gone"));
        value.map_or("", String::as_str)
    }

    /// On AWS, who has released the group.
    pub fn left(&self, group: &str) -> &str {
        self.tags
            .get(&format!("{RESULT}{group}:left"))
            .map_or("", String::as_str)
    }
}

impl std::fmt::Display for Picture {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "owners {}", self.storage_tags()["mountlink:cluster"])?;
        for (id, Holding { groups, tags }) in &self.endpoints {
            let record = tags
                .iter()
                .filter_map(|(key, value)| Some(format!("{}={value}", key.strip_prefix(RESULT)?)));
            write!(
                f,
                "\n{:16}{id}: {} | {}",
                "",
                join(groups, " "),
                join(record, ", ")
            )?;
        }
        Ok(())
    }
}

impl Picture {
    pub fn has(&self, (endpoint, group): &Place) -> bool {
        self.endpoints[endpoint].groups.contains(group)
    }

    pub fn recorded(&self, (endpoint, group): &Place) -> Option<Recorded> {
        self.endpoints[endpoint].recorded(group)
    }

    pub fn has_automatic_release(&self, (endpoint, group): &Place) -> bool {
        self.endpoints[endpoint].has_automatic_release(group)
    }

    pub fn endpoint_mut(&mut self, id: &str) -> &mut Holding {
        self.endpoints.get_mut(id).unwrap()
    }

    /// The tags that people see on the storage.
    pub fn storage_tags(&self) -> &Tags {
        let own = self.endpoints.values().map(|holding| &holding.tags);
        self.file_system_tags.iter().chain(own).next().unwrap()
    }

    pub fn storage_tags_mut(&mut self) -> &mut Tags {
        let own = self.endpoints.values_mut().map(|holding| &mut holding.tags);
        self.file_system_tags.iter_mut().chain(own).next().unwrap()
    }

    pub fn foreign_tags(&self) -> Vec<(&String, &String)> {
        let sets = self
            .endpoints
            .values()
            .map(|holding| &holding.tags)
            .chain(&self.file_system_tags);
        sets.flatten()
            .filter(|(key, _)| !key.starts_with(RESULT))
            .collect()
    }

    /// The places that have their group here, and not in `other`.
    pub fn beyond(&self, other: &Self) -> Vec<Place> {
        let mut places = Vec::new();
        for (id, holding) in &self.endpoints {
            let groups = holding.groups.difference(&other.endpoints[id].groups);
            places.extend(groups.map(|group| (id.clone(), group.clone())));
        }
        places
    }
}
