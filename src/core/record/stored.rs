//! Storage as it is, with its endpoints and records, and without a word on whose it should be.

use std::collections::BTreeSet;

use super::PREFIX;
use crate::core::model::ids::{ClusterLabel, EndpointId, Groups, ResourceRef, Tags};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::record::Record;
use crate::core::model::resources::{Endpoint, State, Storage};

#[derive(Clone, Debug)]
pub struct Stored {
    pub storage: Storage,
    pub tags: Tags,
    pub endpoints: Vec<Endpoint>,
    /// Endpoints that are known to exist, but that the cloud does not show yet.
    pub unseen: Vec<EndpointId>,
}

impl Stored {
    pub fn of(inventory: &Inventory, resource: &ResourceRef) -> Evidence<Self> {
        let storage = inventory.storage(resource)?.clone();
        if matches!(storage.state, State::Gone(_)) {
            return Ok(Self {
                storage,
                tags: Tags::new(),
                endpoints: Vec::new(),
                unseen: Vec::new(),
            });
        }
        let (tags, listed) = (
            inventory.tags(resource)?.clone(),
            inventory.endpoints(resource)?,
        );
        let with_record = |endpoint: &Endpoint| Endpoint {
            record: Record::of(endpoint, &[]),
            ..endpoint.clone()
        };
        Ok(Self {
            storage,
            tags,
            endpoints: listed.found.iter().map(with_record).collect(),
            unseen: listed.unseen.clone(),
        })
    }

    /// The groups that are on every one of its endpoints.
    pub fn common_groups(&self) -> Groups {
        let lists = self
            .endpoints
            .iter()
            .map(|endpoint| endpoint.groups.clone());
        lists
            .reduce(|common, groups| &common & &groups)
            .unwrap_or_default()
    }

    /// The clusters that mountlink has written down for it, in a record or in the summary.
    pub fn recorded_clusters(&self) -> BTreeSet<ClusterLabel> {
        let recorded = self
            .endpoints
            .iter()
            .flat_map(|endpoint| endpoint.record.clusters())
            .cloned();
        // Only AWS has a summary. On OCI the same key is part of the record, which may be a copy.
        let key = format!("{PREFIX}owners");
        let summary = self
            .tags
            .iter()
            .filter(|(found, _)| self.storage.account().is_some() && found.starts_with(&key));
        recorded
            .chain(summary.flat_map(|(_, names)| names.split_whitespace().map(Into::into)))
            .collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::example::Example;
    use crate::core::join;

    #[test]
    fn its_clusters_come_from_the_records_and_the_summary() {
        let mut example = Example::on_aws(&[("default nfs", "nfs=held prod"), ("nfs", "")]);
        example.tag("mountlink:result:owners:2", "dev");
        example.tag("team", "payments");
        let stored = Stored::of(&example.inventory(), &example.resource()).unwrap();
        assert_eq!(join(stored.recorded_clusters(), " "), "dev prod");
        assert_eq!(join(stored.common_groups(), " "), "sg-nfs");
    }
}
