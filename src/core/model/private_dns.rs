//! The names that only a VPC resolves: those in its private hosted zones, and those of its endpoints.

use std::net::IpAddr;

use super::ids::{AccountId, Groups};
use super::inventory::{Evidence, Inventory};
use super::location::{Accounts, Location, Network};

/// A longer chain of CNAMEs is taken for a loop.
const MOST_ALIASES: usize = 8;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct HostedZone {
    pub id: String,
    /// In lower case, with no dot at its end.
    pub name: String,
    /// Only this account can read its records.
    pub owner: Option<AccountId>,
}

/// An interface endpoint of one of AWS's services.
#[derive(Clone, Debug)]
pub struct VpcEndpoint {
    pub id: String,
    /// The last part of its service's name, such as `sts`.
    pub service: String,
    pub groups: Groups,
    pub has_private_dns: bool,
    pub is_available: bool,
}

#[derive(Debug, PartialEq, Eq)]
pub enum Resolution {
    Addresses(Vec<IpAddr>),
    /// The name, or the last CNAME on its way, is in none of the VPC's zones.
    Outside(String),
    /// A zone answers for the name, and has no record of it.
    Missing {
        zone: String,
        name: String,
    },
}

impl Inventory {
    /// As Route 53's resolver does: only the zone with the longest name is asked.
    pub fn resolve(
        &self,
        network: &Network,
        accounts: &Accounts,
        name: &str,
    ) -> Evidence<Resolution> {
        let mut name = name.trim_end_matches('.').to_ascii_lowercase();
        for _ in 0..MOST_ALIASES {
            let zones = self.hosted_zones(network)?.iter();
            let holds =
                |zone: &&HostedZone| format!(".{name}").ends_with(&format!(".{}", zone.name));
            let Some(zone) = zones.filter(holds).max_by_key(|zone| zone.name.len()) else {
                break;
            };
            let owner = accounts.with_id(zone.owner.as_deref());
            let values = self.nearest_record(owner.unwrap_or(&network.location), zone, &name)?;
            let Some(first) = values.first() else {
                let zone = zone.name.clone();
                return Ok(Resolution::Missing { zone, name });
            };
            match values.iter().map(|value| value.parse()).collect() {
                Ok(addresses) => return Ok(Resolution::Addresses(addresses)),
                Err(_) => name.clone_from(first),
            }
        }
        Ok(Resolution::Outside(name))
    }

    /// The values of the name's own records, or else of the nearest wildcard.
    fn nearest_record(
        &self,
        location: &Location,
        zone: &HostedZone,
        name: &str,
    ) -> Evidence<&[String]> {
        let parents = name.match_indices('.').map(|(at, _)| &name[at..]);
        let wildcards = parents
            .filter(|parent| parent.len() > zone.name.len())
            .map(|parent| format!("*{parent}"));
        for candidate in [name.to_owned()].into_iter().chain(wildcards) {
            let values = self.records(&location.locate(&(zone.clone(), candidate)))?;
            if !values.is_empty() {
                return Ok(values);
            }
        }
        Ok(&[])
    }
}
