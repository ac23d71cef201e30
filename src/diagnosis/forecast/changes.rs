//! What a planned change does to the facts that the checks read, in terms that are the same for every cloud.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;

use crate::core::model::ids::{
    AccountId, AclId, Groups, NetworkId, RouteTableId, SecurityListId, SubnetId, Tags,
};
use crate::core::model::resources::Subnet;
use crate::core::model::rule::{Direction, Rule};
use crate::core::model::serving::ExportOption;
use crate::core::model::topology::{AclEntry, Destination, Pool, Route};
use crate::diagnosis::finding::Check;

/// Starts the id of what does not exist yet. By itself it stands for something of which nothing is known.
pub const NEW: &str = "new:";
/// A group that passes all traffic, and that any rule for a group admits. In the open case, an unknown group is this.
pub const ANY_GROUP: &str = "new:any-group";
/// Stands for whatever joins two networks.
pub const BETWEEN_NETWORKS: &str = "between networks";

pub fn is_new(id: &str) -> bool {
    id.starts_with(NEW)
}

/// How to take the values that are known only after the apply. A verdict that is the same both ways is certain.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Case {
    /// They let nothing through.
    Closed,
    /// They let everything through.
    Open,
}

impl Case {
    pub fn opposite(self) -> Self {
        match self {
            Self::Closed => Self::Open,
            Self::Open => Self::Closed,
        }
    }
}

/// What an id in a plan stands for.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    Any,
    /// One of those that the plan creates.
    SomeNew,
    One(String),
}

impl Target {
    pub fn id(&self) -> Option<&str> {
        match self {
            Self::One(id) => Some(id),
            Self::Any | Self::SomeNew => None,
        }
    }
}

impl From<&str> for Target {
    fn from(id: &str) -> Self {
        Self::One(id.to_owned())
    }
}

#[derive(Clone, Debug)]
pub enum Edit {
    /// Anything that is deleted or replaced.
    Gone,
    /// Its target is what will hold it: a network, a file system, an export set or a cluster.
    Create(String, Box<Created>),
    /// A group that is replaced, whose holders may get another.
    HasSuccessor,

    ClearRules,
    RemoveRule(Rule),
    /// With the account of the group that it names, if that is given.
    AddRule(Rule, Option<AccountId>),
    RemoveRange(IpNet),
    AddRange(IpNet),
    /// With no number, all of them.
    RemoveEntry(Option<(Direction, u16)>),
    AddEntry(AclEntry),
    /// With no destination, all but the local ones.
    RemoveRoute(Option<Destination>),
    AddRoute(Route),
    /// The routes of a transit gateway's table that lead to this attachment.
    RemoveRoutesTo(String),
    /// A peering or a transit gateway whose workings change in a way that is not modelled.
    Unfollowed,

    /// Those of a mount target, a node or a pool.
    Groups(Groups),
    /// Those that a node's tags name.
    Clusters(Vec<String>),
    /// A subnet's ACL. With none, the default one.
    Acl(Option<AclId>),
    /// The route table of a subnet or an attachment. With none, a subnet has the main one.
    Table(Option<RouteTableId>),
    MainTable(RouteTableId),
    SecurityLists(Vec<SecurityListId>),
    /// Those of an attachment.
    Subnets(Vec<SubnetId>),
    Dns {
        has_support: bool,
        has_hostnames: bool,
    },
    Policy(Option<String>),
    ExportOptions(Vec<ExportOption>),
    Tags {
        removed: Vec<String>,
        set: Tags,
    },

    /// Something that may bear on traffic to or from its target, and that no check knows.
    Unmodelled,
}

#[derive(Clone, Debug)]
pub enum Created {
    Group,
    PrefixList,
    RouteTable,
    Acl,
    Subnet(Subnet),
    Peering(Vec<NetworkId>),
    MountTarget {
        subnet: SubnetId,
        address: Option<IpAddr>,
    },
    Export(Vec<ExportOption>),
    /// Nodes that may have any address in their subnets.
    Pool {
        pool: Pool,
        is_serverless: bool,
    },
}

impl Edit {
    /// One resource may take away what another brings back, so all that takes away comes first.
    fn adds(&self) -> bool {
        !matches!(
            self,
            Self::Gone
                | Self::ClearRules
                | Self::RemoveRule(_)
                | Self::RemoveRange(_)
                | Self::RemoveEntry(_)
                | Self::RemoveRoute(_)
                | Self::RemoveRoutesTo(_)
                | Self::Acl(None)
                | Self::Table(None)
                | Self::Policy(None)
        )
    }

    /// Whether it may close what a check looks at. With `None`, any check.
    pub(super) fn may_close(&self, check: Option<Check>) -> bool {
        let own: &[Check] = match self {
            Self::Gone => &[Check::MountTarget, Check::Route, Check::SecurityGroup],
            Self::ClearRules | Self::RemoveRule(_) | Self::Groups(_) | Self::SecurityLists(_) => {
                &[Check::SecurityGroup]
            }
            Self::RemoveRange(_) => &[Check::Route, Check::SecurityGroup],
            Self::AddEntry(entry) if entry.allows => &[],
            Self::RemoveEntry(_) | Self::AddEntry(_) | Self::Acl(_) => &[Check::NetworkAcl],
            Self::RemoveRoute(_)
            | Self::AddRoute(_)
            | Self::RemoveRoutesTo(_)
            | Self::Unfollowed
            | Self::Table(_)
            | Self::MainTable(_)
            | Self::Subnets(_) => &[Check::Route],
            Self::Dns {
                has_support,
                has_hostnames,
            } if *has_support && *has_hostnames => &[],
            Self::Dns { .. } => &[Check::Dns],
            Self::Policy(_) | Self::ExportOptions(_) => &[Check::Policy],
            Self::Create(..)
            | Self::HasSuccessor
            | Self::AddRule(..)
            | Self::AddRange(_)
            | Self::Clusters(_)
            | Self::Tags { .. }
            | Self::Unmodelled => &[],
        };
        own.iter()
            .any(|own| check.is_none_or(|check| check == *own))
    }

    fn brings_any_group(&self) -> bool {
        match self {
            Self::HasSuccessor => true,
            Self::Groups(groups) => groups.contains(&ANY_GROUP.into()),
            _ => false,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Step {
    pub target: Target,
    pub edit: Edit,
    /// `None` if it holds in both.
    pub only_in: Option<Case>,
}

/// One resource of a plan.
#[derive(Clone, Debug, Default)]
pub struct Change {
    pub address: String,
    /// The arguments that matter, and are known only after the apply.
    pub unknown: BTreeSet<&'static str>,
    pub steps: Vec<Step>,
}

impl Change {
    pub(super) fn only_adds_nodes(&self) -> bool {
        let mut edits = self.steps.iter().map(|step| &step.edit);
        edits.clone().all(Edit::adds) && edits.any(|edit| matches!(edit, Edit::Create(_, created) if matches!(**created, Created::Pool { .. })))
    }
}

/// A change's number, and that of one of its steps.
pub(super) type Position = (usize, usize);

/// All of a plan's changes, sorted by what they touch.
#[derive(Default)]
pub struct Changes {
    pub(super) all: Vec<Change>,
    by_target: BTreeMap<Target, Vec<Position>>,
    pub(super) created: BTreeMap<String, Position>,
    /// The steps that give a subnet another ACL or route table.
    pub(super) moves: Vec<Position>,
    pub(super) bringing_any_group: Vec<Position>,
}

impl Changes {
    pub fn new(all: Vec<Change>) -> Self {
        let mut changes = Self::default();
        for (number, change) in all.iter().enumerate() {
            for (place, step) in change.steps.iter().enumerate() {
                let (at, own) = ((number, place), step.target.clone());
                changes.by_target.entry(own).or_default().push(at);
                match &step.edit {
                    Edit::Create(id, _) => drop(changes.created.insert(id.clone(), at)),
                    Edit::Acl(_) | Edit::Table(_) => changes.moves.push(at),
                    edit if edit.brings_any_group() => changes.bringing_any_group.push(at),
                    _ => {}
                }
            }
        }
        changes
            .moves
            .sort_by_key(|(number, place)| all[*number].steps[*place].edit.adds());
        Self { all, ..changes }
    }

    pub fn count(&self) -> usize {
        self.all.len()
    }

    pub(super) fn step(&self, (number, place): Position) -> &Step {
        &self.all[number].steps[place]
    }

    /// The steps that touch an id or may do so, in the order in which they are taken.
    pub(super) fn touching(&self, id: &str) -> Vec<Position> {
        let targets = [
            Some(id.into()),
            is_new(id).then_some(Target::SomeNew),
            Some(Target::Any),
        ];
        let own = targets
            .iter()
            .flatten()
            .filter_map(|target| self.by_target.get(target));
        let mut steps = Vec::from_iter(own.flatten().copied());
        steps.sort_by_key(|at| self.step(*at).edit.adds());
        steps
    }
}

/// Stands for the group that a VPC has from the start, whose id a plan does not know when it adopts it.
pub fn default_group_of(network: &str) -> String {
    format!("default group of {network}")
}

/// As EKS writes the id of a node group or a Fargate profile.
pub fn pool_of(cluster: &str, name: &str) -> String {
    format!("{cluster}:{name}")
}
