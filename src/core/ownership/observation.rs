//! One piece of storage with its endpoints, records, owners and groups, put together from an inventory.

use super::owner::{CLUSTER_TAG, Owners};
use super::rules::{self, is_child};
use crate::core::config::Config;
use crate::core::join;
use crate::core::model::ids::{ClusterLabel, EndpointId, GroupId, Groups, SubnetId, Tags};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::location::Network;
use crate::core::model::problem::{Problem, Reason};
use crate::core::model::record::{Bar, Entry, Record};
use crate::core::model::resources::{Endpoint, Group, State, Storage, Subnet, is_ignored};
use crate::core::model::rule::Rule;
use crate::core::request::Request;

static NO_TAGS: Tags = Tags::new();

#[derive(Clone, Debug)]
pub struct Observation<'a> {
    pub inventory: &'a Inventory,
    pub storage: &'a Storage,
    pub tags: &'a Tags,
    pub endpoints: Vec<Endpoint>,
    /// Endpoints that are known to exist, but that the cloud does not show yet.
    pub unseen: Vec<EndpointId>,
    pub network: Option<Network>,
    pub owners: Owners<'a>,
    /// The groups of the storage's network. Left empty when there is nothing to choose or to name.
    pub groups: &'a [Group],
}

impl<'a> Observation<'a> {
    /// Asks the inventory for no more than the request needs.
    pub fn of(inventory: &'a Inventory, request: &Request) -> Evidence<Self> {
        let (storage, releasing) = (
            inventory.storage(request.resource)?,
            request.intent.is_release(),
        );
        let mut observation = Self {
            inventory,
            storage,
            tags: &NO_TAGS,
            endpoints: Vec::new(),
            unseen: Vec::new(),
            network: None,
            owners: Owners::default(),
            groups: &[],
        };
        match storage.state {
            State::Gone(_) => return Ok(observation),
            State::Failed(_) if !releasing => return Ok(observation),
            _ => observation.tags = inventory.tags(request.resource)?,
        }
        // A release goes by the record, which is there even when the tags that named an owner are not.
        let is_ruled_out = is_ignored(observation.tags)
            || !rules::may_be_owned(storage, observation.tags, request.config);
        if request.is_swept && is_ruled_out && !releasing {
            return Ok(observation);
        }

        observation.add_endpoints(request)?;
        observation.network = observation.find_network(request.config)?;
        observation.read_records();
        if !releasing {
            observation.owners = rules::owners(&observation, request)?;
        }
        let has_record = observation
            .endpoints
            .iter()
            .any(|endpoint| !endpoint.record.groups.is_empty());
        let is_settling = matches!(storage.state, State::Settling(_));
        if (has_record || !observation.owners.found.is_empty()) && !is_settling {
            observation.add_groups()?;
        }
        Ok(observation)
    }

    fn add_endpoints(&mut self, request: &Request) -> Evidence<()> {
        let listed = self.inventory.endpoints(request.resource)?;
        let is_usable = |endpoint: &&Endpoint| {
            request.intent.is_release() || !matches!(endpoint.state, State::Failed(_))
        };
        self.endpoints = listed.found.iter().filter(is_usable).cloned().collect();
        self.unseen.clone_from(&listed.unseen);
        for id in request.created.iter().filter(|id| !is_child(id)) {
            let id = EndpointId::from(id.as_str());
            if !self.unseen.contains(&id)
                && !listed.found.iter().any(|endpoint| endpoint.at.id == id)
            {
                self.unseen.push(id);
            }
        }
        Ok(())
    }

    fn find_network(&self, config: &Config) -> Evidence<Option<Network>> {
        let Storage {
            location, subnets, ..
        } = self.storage;
        if let Some(id) = subnets
            .first()
            .filter(|_| location.capabilities().has_compartments)
        {
            return Ok(self.subnet(id)?.map(|subnet| {
                let own = self.storage.compartment.iter().chain(&subnet.compartment);
                let compartments = own
                    .chain(&config.oci_compartments)
                    .chain(&config.oci_network_compartments);
                Network {
                    compartments: compartments.cloned().collect(),
                    ..location.network(&subnet.network)
                }
            }));
        }
        let of_endpoints = self
            .endpoints
            .iter()
            .filter_map(|endpoint| endpoint.at.network.as_ref());
        let id = self.storage.network.iter().chain(of_endpoints).next();
        Ok(id.map(|id| location.network(id)))
    }

    pub fn subnet(&self, id: &SubnetId) -> Evidence<Option<&'a Subnet>> {
        self.inventory.subnet(&self.storage.location, id)
    }

    pub fn add_groups(&mut self) -> Evidence<()> {
        if let Some(network) = &self.network {
            self.groups = self.inventory.groups(network)?;
            // A record on OCI has only the ends of the groups' ids.
            self.read_records();
        }
        Ok(())
    }

    fn read_records(&mut self) {
        for endpoint in &mut self.endpoints {
            endpoint.record = Record::of(endpoint, self.groups);
        }
    }

    /// Why the storage cannot be written to in its present state, if it cannot.
    pub fn obstacle(&self) -> Option<Problem> {
        let id = &self.storage.id;
        match &self.storage.state {
            State::Ready | State::Growing | State::Stopped => None,
            State::Settling(word) => Some(Reason::NotReady.because(format!("{id} is {word}"))),
            State::Failed(word) | State::Gone(word) => {
                Some(Reason::Gone.because(format!("{id} is {word}")))
            }
            State::Locked => Some(Reason::Locked.because(format!(
                "{id} has a full lock: remove the lock, then run `mountlink apply {id}`"
            ))),
        }
    }

    /// Waits for the endpoints that the cloud does not show yet, if there are any.
    pub fn wait_for_unseen(&self) -> Option<Problem> {
        let message = || format!("{} cannot be seen yet", join(&self.unseen, ", "));
        (!self.unseen.is_empty()).then(|| Reason::NotReady.because(message()))
    }

    /// A record that this version cannot read may say that a group is to stay off, on every endpoint.
    pub fn refuse_unknown_record(&self) -> Option<Problem> {
        self.endpoints.iter().find_map(|endpoint| {
            let key = endpoint.record.unreadable.first()?;
            Some(Reason::UnknownRecord.because(format!(
                "this version cannot read the tag {key} on {}, and does not overwrite it: upgrade mountlink if a later version wrote it, or else correct or remove the tag",
                endpoint.at.holder
            )))
        })
    }

    /// What each endpoint's record says of a group.
    pub fn entries(&self, group: &GroupId) -> impl Iterator<Item = (&Endpoint, &Entry)> {
        let endpoints = self.endpoints.iter();
        endpoints.filter_map(move |endpoint| Some((endpoint, endpoint.record.groups.get(group)?)))
    }

    /// The release that keeps a group from a cluster, on whichever endpoint it is recorded.
    pub fn bar_to(&self, group: &GroupId, cluster: &ClusterLabel) -> Option<Bar> {
        let entries = self.entries(group);
        entries.filter_map(|(_, entry)| entry.bar_to(cluster)).max()
    }

    pub fn is_attached(&self, group: &GroupId) -> bool {
        let mut endpoints = self.endpoints.iter();
        endpoints.any(|endpoint| endpoint.groups.contains(group))
    }

    pub fn name(&self) -> Option<&'a str> {
        self.storage.name_among(self.tags)
    }

    pub fn group(&self, id: &GroupId) -> Option<&'a Group> {
        let listed = self.groups.iter().find(|group| group.id == *id);
        listed.or_else(|| self.inventory.group(&self.storage.location.locate(id)).ok())
    }

    /// Whether a group has some cluster's `kubernetes.io/cluster/` tag, as the groups of nodes do.
    pub fn has_cluster_tag(&self, id: &GroupId) -> bool {
        self.group(id)
            .is_some_and(|group| group.tags.keys().any(|key| key.starts_with(CLUSTER_TAG)))
    }

    /// A group's name, or its id if the name is not known.
    pub fn name_of<'b>(&'b self, id: &'b GroupId) -> &'b str {
        self.group(id).map_or(id, |group| &group.name)
    }

    pub fn names_of<'b>(&self, ids: impl IntoIterator<Item = &'b GroupId>) -> String {
        join(ids.into_iter().map(|id| self.name_of(id)), ", ")
    }

    /// The rules of these groups, and of the subnet's security lists. A group that the network does not list gives none.
    pub fn rules_of(&self, groups: &Groups, subnet: Option<&SubnetId>) -> Evidence<Vec<&'a Rule>> {
        let Some(network) = &self.network else {
            return Ok(Vec::new());
        };
        self.inventory
            .effective_rules(network, groups, subnet)?
            .all_read()
    }
}
