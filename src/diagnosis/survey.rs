//! Both ends of a mount, each with all the rules that apply to it.

use ipnet::IpNet;

use super::reach::Party;
use crate::core::edit::Decision;
use crate::core::error::Fault;
use crate::core::ids::{Groups, SubnetId};
use crate::core::inventory::{Known, Lack};
use crate::core::kinds::Cloud;
use crate::core::observation::Observation;
use crate::core::resources::Endpoint;

/// A node, or all the nodes of a pool in one subnet.
#[derive(Clone, Debug, Default)]
pub struct Client {
    pub groups: Groups,
    pub address: Option<IpNet>,
    /// Given where its own address is not known.
    pub subnet: Option<SubnetId>,
    /// Whether it stands for clients that may exist.
    pub supposed: bool,
}

#[derive(Clone, Debug, Default)]
pub struct Clients {
    pub found: Vec<Client>,
    /// Why these may not be all of the storage's clients.
    pub doubts: Vec<String>,
}

pub struct Survey {
    pub nodes: Vec<Party>,
    /// The endpoints as they are.
    pub endpoints: Vec<Party>,
    /// The endpoints as `apply` would leave them.
    pub planned_endpoints: Vec<Party>,
    /// The range of storage whose own address is not read.
    pub subnet: Option<IpNet>,
    /// Why the parties may be incomplete.
    pub doubts: Vec<String>,
}

impl Survey {
    pub fn of(observation: &Observation, decision: &Decision, clients: &Clients) -> Known<Self> {
        let mut surveyor = Surveyor {
            observation,
            doubts: clients.doubts.clone(),
        };
        let (mut endpoints, mut planned_endpoints, mut subnet) = (Vec::new(), Vec::new(), None);
        for endpoint in &observation.endpoints {
            let edit = decision
                .edits
                .iter()
                .find(|edit| edit.endpoint.at == endpoint.at);
            let now = surveyor.endpoint(endpoint, &endpoint.groups)?;
            subnet = now.address.filter(|_| endpoint.address.is_none());
            endpoints.push(now);
            planned_endpoints.push(
                surveyor.endpoint(endpoint, edit.map_or(&endpoint.groups, |edit| &edit.groups))?,
            );
        }
        let nodes = clients
            .found
            .iter()
            .map(|client| surveyor.party(client))
            .collect::<Known<_>>()?;
        Ok(Self {
            nodes,
            endpoints,
            planned_endpoints,
            subnet,
            doubts: surveyor.doubts,
        })
    }
}

struct Surveyor<'a> {
    observation: &'a Observation<'a>,
    doubts: Vec<String>,
}

impl Surveyor<'_> {
    fn endpoint(&mut self, endpoint: &Endpoint, groups: &Groups) -> Known<Party> {
        let subnet = match self.observation.storage.kind.cloud() {
            Cloud::Oci => Some(endpoint.subnet.clone()),
            Cloud::Aws | Cloud::Gcp => None,
        };
        self.party(&Client {
            groups: groups.clone(),
            address: endpoint.address.map(IpNet::from),
            subnet,
            supposed: false,
        })
    }

    fn party(&mut self, client: &Client) -> Known<Party> {
        let observation = self.observation;
        let mut party = Party {
            groups: client.groups.clone(),
            address: client.address,
            rules: Vec::new(),
            partial: false,
            supposed: client.supposed,
        };
        let mut readings = Vec::new();
        for id in &client.groups {
            if observation.group(id).is_none() {
                match observation.storage.kind.cloud() {
                    // It is in another compartment. This is for its name.
                    Cloud::Oci => {
                        readings.push(observation.inventory.group(id).map(|_| Vec::new()))
                    }
                    Cloud::Aws | Cloud::Gcp => party.partial = true,
                }
            }
            readings.push(observation.rules_of(&[id.clone()].into()));
        }
        if let Some(subnet) = &client.subnet {
            party.address = party
                .address
                .or(observation.inventory.subnet(subnet)?.range);
            readings.push(observation.rules_in(subnet));
        }
        for reading in readings {
            match reading {
                Ok(rules) => party.rules.extend(rules.into_iter().cloned()),
                Err(Lack::Unread(_, error))
                    if matches!(error.fault, Fault::Denied | Fault::DeniedOrNotFound) =>
                {
                    party.partial = true;
                    if !self.doubts.contains(&error.message) {
                        self.doubts.push(error.message);
                    }
                }
                Err(lack) => return Err(lack),
            }
        }
        Ok(party)
    }
}
