//! What every check starts from: the question, the storage, the mount, and the look-ups that several checks share.

use std::collections::BTreeMap;

use ipnet::IpNet;

use super::clients::equivalence::EquivalenceClasses;
use super::fixes::Fix;
use super::mount::Mount;
use super::network_path::{Host, PathEnd, is_v6};
use super::{Network, Question};
use crate::core::catalog::clouds::Capabilities;
use crate::core::catalog::mounting::{Access, Mounting, Servers};
use crate::core::join;
use crate::core::model::ids::{GroupId, Groups};
use crate::core::model::inventory::{Evidence, Inventory, attempt};
use crate::core::model::location::{Accounts, Location};
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Group, Storage, Subnet};
use crate::core::model::serving::{Server, Share};

pub struct CheckContext<'a> {
    pub inventory: &'a Inventory,
    pub question: &'a Question,
    pub storage: &'a Storage,
    pub location: &'a Location,
    pub accounts: &'a Accounts,
    pub capabilities: &'static Capabilities,
    pub mounting: &'static Mounting,
    pub mount: Mount,
    pub classes: EquivalenceClasses,
    /// Every group that has been read so far.
    groups: BTreeMap<&'a GroupId, &'a Group>,
}

impl<'a> CheckContext<'a> {
    pub fn of(inventory: &'a Inventory, question: &'a Question) -> Evidence<Self> {
        let storage = inventory.storage(&question.resource)?;
        let groups = inventory.facts().flat_map(|fact| match fact {
            Fact::Groups(_, groups) => groups.as_slice(),
            Fact::Group(_, group) => std::slice::from_ref(group),
            _ => &[],
        });
        Ok(Self {
            inventory,
            question,
            storage,
            location: &storage.location,
            accounts: &question.selector.accounts,
            capabilities: storage.location.capabilities(),
            mounting: storage.kind.row().mounting,
            mount: Mount::of(storage.kind, &question.volume),
            classes: EquivalenceClasses::by(inventory),
            groups: groups.map(|group| (&group.id, group)).collect(),
        })
    }

    pub fn location_of<'b>(&'b self, host: &'b Host) -> &'b Location {
        host.account.as_ref().unwrap_or(self.location)
    }

    /// As its own account sees it.
    pub fn network_of(&self, host: &Host) -> Network {
        self.location_of(host).network(&host.network)
    }

    /// As its owner sees it, if that account is read. A participant in a shared VPC sees no peerings and no
    /// attachments, and only some subnets.
    pub fn owners_view(&self, network: &Network) -> Evidence<Network> {
        if !self.accounts.are_several() {
            return Ok(network.clone());
        }
        let space = attempt(self.inventory.address_space(network))?.ok();
        let owner = self
            .accounts
            .with_id(space.and_then(|space| space.account.as_deref()));
        Ok(owner.unwrap_or(&network.location).network(&network.id))
    }

    /// The owner of a VPC, if that is not the account in which it is asked about.
    pub fn sharer_of(&self, network: &Network) -> Evidence<Option<&'a str>> {
        if !self.capabilities.has_shared_networks {
            return Ok(None);
        }
        let owner = self.inventory.address_space(network)?.account.as_deref();
        Ok(owner.filter(|owner| !self.is_account(&network.location, owner)))
    }

    /// A command that reads one account knows its id only from the storage.
    pub fn is_account(&self, location: &Location, id: &str) -> bool {
        location.account.as_deref().or(self.storage.account()) == Some(id)
    }

    /// `None` for the storage's own.
    pub fn if_foreign<'b>(&self, location: &'b Location) -> Option<&'b Location> {
        Some(location).filter(|location| *location != self.location)
    }

    /// A fix to a VPC's routes, ACLs or settings, which only its owner can make. `network` is the best view of it.
    pub fn fix_of(&self, network: &Network, fix: Fix) -> Evidence<Fix> {
        Ok(match attempt(self.sharer_of(network))? {
            Ok(Some(owner)) => {
                let (account, profile) = (Some(owner.into()), None);
                Fix::InAccount(
                    Location {
                        account,
                        profile,
                        ..network.location.clone()
                    },
                    Box::new(fix),
                )
            }
            _ => self.fix_in(&network.location, fix),
        })
    }

    /// A fix that is to be made in this account.
    pub fn fix_in(&self, location: &Location, fix: Fix) -> Fix {
        match self.if_foreign(location) {
            Some(other) => Fix::InAccount(other.clone(), Box::new(fix)),
            None => fix,
        }
    }

    pub fn group(&self, id: &GroupId) -> Option<&'a Group> {
        self.groups.get(id).copied()
    }

    /// A group's name, or its id if the name is not known.
    pub fn name_of(&self, id: &GroupId) -> String {
        self.group(id)
            .map_or_else(|| id.to_string(), |group| group.name.clone())
    }

    pub fn names_of(&self, groups: &Groups) -> String {
        if groups.is_empty() {
            return "in no group".to_owned();
        }
        join(groups.iter().map(|id| self.name_of(id)), ", ")
    }

    /// `None` if the VPC's list lacks it.
    pub fn subnet_of(&self, host: &Host) -> Evidence<Option<&'a Subnet>> {
        if host.is_unseen {
            return Ok(None);
        }
        self.inventory
            .subnet_in(&self.network_of(host), &host.subnet)
    }

    /// A zone's name differs between accounts, and its id does not.
    pub fn zone_id_of(&self, host: &Host) -> Evidence<Option<&'a String>> {
        Ok(self
            .subnet_of(host)?
            .and_then(|subnet| subnet.zone_id.as_ref()))
    }

    /// The range that a fix should name for one end, so that it outlasts today's addresses.
    pub fn range_around(&self, end: &PathEnd) -> Evidence<IpNet> {
        let ranges = match &self.storage.serving.floating {
            Some(floating) if end.is_floating => floating.ranges.as_slice(),
            _ => attempt(self.subnet_of(end.host))?
                .unwrap_or_default()
                .map_or(&[][..], |subnet| &subnet.ranges),
        };
        let fits =
            |range: &&IpNet| is_v6(range) == is_v6(&end.address) && range.contains(&end.address);
        Ok(ranges.iter().find(fits).copied().unwrap_or(end.address))
    }

    /// The mount's path, where that says which share it uses. An access point is never chosen so.
    pub fn path_of_share(&self) -> Option<&String> {
        self.mount
            .path
            .as_ref()
            .filter(|_| self.mounting.access != Access::Policy)
    }

    /// The shares that the mount may use: the one that it names, by id or by path, or else all of them.
    pub fn shares(&self) -> Evidence<Vec<&'a Share>> {
        let mut shares = Vec::from_iter(self.inventory.shares(&self.question.resource)?);
        let path = self.path_of_share();
        let by_path = path.and_then(|path| Share::holding(shares.iter().copied(), path));
        // The node mounts the path, whichever file system a handle names beside it.
        if let Some(share) = by_path.filter(|_| self.mounting.needs_share_path) {
            return Ok(vec![share]);
        }
        if let Some(id) = &self.mount.share {
            shares.retain(|share| *share.id == **id || share.parent.as_ref() == Some(id));
            let at_path = path.and_then(|path| Share::holding(shares.iter().copied(), path));
            return Ok(at_path.map_or(shares, |share| vec![share]));
        }
        let Some(path) = path else {
            return Ok(shares);
        };
        // Each server has a namespace of its own.
        if self.mounting.servers == Some(Servers::StorageVirtualMachines) {
            let mut servers = self.named_servers()?;
            servers.retain(|server| {
                self.mount
                    .address
                    .is_none_or(|address| server.addresses.contains(&address))
            });
            shares.retain(|share| {
                servers
                    .iter()
                    .any(|server| share.parent.as_deref() == Some(&*server.id))
            });
        }
        Ok(Vec::from_iter(Share::holding(shares, path)))
    }

    /// The server that the mount names, or else all of them.
    pub fn named_servers(&self) -> Evidence<Vec<&'a Server>> {
        let all = self.inventory.servers(&self.question.resource)?.iter();
        Ok(all
            .filter(|server| self.mount.server.iter().all(|id| *server.id == **id))
            .collect())
    }
}
