//! An API call that may have broken a mount. It is only a reason to look: the verdict rests on live reads.

use std::fmt;

use ipnet::IpNet;
use jiff::Timestamp;
use serde::Serialize;

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::{Ports, Protocol};
use crate::core::catalog::services::Service;
use crate::core::model::ids::{
    AclId, GroupId, Groups, NetworkId, PeeringId, ResourceRef, RouteTableId,
};
use crate::core::model::rule::Direction;

/// Who made a call. Its JSON form is a contract with users.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct ChangedBy {
    /// `None` if the event does not say.
    pub caller: Option<String>,
    pub call: String,
    pub time: Option<Timestamp>,
    /// The id of what was changed.
    #[serde(skip)]
    pub changed: Option<String>,
}

impl fmt::Display for ChangedBy {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let changed = self
            .changed
            .as_ref()
            .map(|id| format!(" on {id}"))
            .unwrap_or_default();
        let caller = self
            .caller
            .as_deref()
            .unwrap_or("a caller that the event does not name");
        let time = self
            .time
            .map(|time| format!(" at {time}"))
            .unwrap_or_default();
        write!(f, "{}{changed} by {caller}{time}", self.call)
    }
}

/// What a call can break.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Aspect {
    Rules,
    Acls,

    Routes,
    Dns,
    Policy,
    MountTargets,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Change {
    pub by: ChangedBy,
    /// Empty for a call that only lets more in. It may have mended a mount, and is never blamed.
    pub aspects: &'static [Aspect],
    pub clue: Clue,
}

/// How to tell whether a change bears on a fault that is of one of its aspects.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Clue {
    /// It was made to the storage itself.
    Own,
    /// These rules of the changed group would have to be among those that are missing.
    Rules(Vec<ChangedRule>),
    /// The fault would name what was changed. A route also has its destination.
    Named(Option<IpNet>),
    /// The diagnosis would have read what was changed.
    Read,
    /// The fault would be on a way through a transit gateway.
    TransitGateway,
    None,
}

/// What an event does not say of a rule may be anything.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ChangedRule {
    pub direction: Direction,
    pub ports: Ports,
    /// Empty unless it names groups and nothing else.
    pub peers: Groups,
}

impl ChangedRule {
    pub fn overlaps(&self, ports: &Ports) -> bool {
        let own = &self.ports;
        (own.protocol == ports.protocol || [own.protocol, ports.protocol].contains(&Protocol::All))
            && own.first <= ports.last
            && ports.first <= own.last
    }
}

/// What was changed, as far as the event says.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    Group(GroupId),
    Network(NetworkId),
    RouteTable(RouteTableId),
    Acl(AclId),
    Peering(PeeringId),
    Storage(ResourceRef),
    DeletedMountTarget(Service, String),
    Unknown,
}

/// The storage that a change could cut off.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reach {
    pub part: Part,
    /// The services whose storage it can affect if the part is at the storage.
    pub at_storage: Vec<Service>,
    /// The same, if the part is at the nodes.
    pub at_nodes: Vec<Service>,
}

impl Reach {
    pub fn of(part: Part, services: impl IntoIterator<Item = Service>) -> Self {
        let services = Vec::from_iter(services);
        Self {
            part,
            at_storage: services.clone(),
            at_nodes: services,
        }
    }

    /// For stateful rules of a group.
    pub fn of_rules(cloud: Cloud, part: Part, rules: &[ChangedRule]) -> Self {
        let affected = |mounting: Direction| {
            let affects = |service: &Service| {
                let mut kinds = service.row().kinds.iter().map(|kind| kind.row());
                kinds.any(|kind| {
                    rules.iter().any(|rule| {
                        (rule.direction == mounting || kind.calls_back)
                            && kind.ports.iter().any(|ports| rule.overlaps(ports))
                    })
                })
            };
            Service::storage_of(cloud).filter(affects).collect()
        };
        Self {
            part,
            at_storage: affected(Direction::Ingress),
            at_nodes: affected(Direction::Egress),
        }
    }
}

/// Where a part is, and what else is there.
#[derive(Clone, Debug, Default)]
pub struct Site {
    /// Empty for a group.
    pub networks: Vec<NetworkId>,
    pub may_have_storage: bool,
    pub has_instances: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_rule_reaches_only_the_storage_that_uses_its_ports_in_its_direction() {
        use Service::*;
        let reach = |direction, protocol, range: std::ops::RangeInclusive<u16>| {
            let ports = Ports {
                protocol,
                first: *range.start(),
                last: *range.end(),
            };
            let found = Reach::of_rules(
                Cloud::Aws,
                Part::Unknown,
                &[ChangedRule {
                    direction,
                    ports,
                    peers: Groups::new(),
                }],
            );
            (found.at_storage, found.at_nodes)
        };
        let (inbound, outbound, tcp) = (Direction::Ingress, Direction::Egress, Protocol::Tcp);
        let (nfs, lustre) = (vec![Efs, Fsx, S3files], vec![Fsx, FileCache]);
        assert_eq!(reach(inbound, tcp, 2049..=2049), (nfs.clone(), vec![]));
        assert_eq!(reach(outbound, tcp, 2049..=2049), (vec![], nfs));
        assert_eq!(reach(inbound, tcp, 988..=988), (lustre.clone(), lustre));
        assert_eq!(reach(inbound, tcp, 30000..=32767), (vec![], vec![]));
        assert_eq!(reach(inbound, Protocol::Udp, 0..=65535), (vec![], vec![]));
        assert_eq!(reach(inbound, Protocol::All, 0..=65535).0.len(), 4);
    }
}
