//! The network in the `aws` part of a world file. What a world leaves out is open, and in one zone.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};

use super::world::{Account, OTHER_ACCOUNT, vpc};
use crate::sandbox::rule::Rule;
use crate::sandbox::world::{Tags, must_exist, widest_block};

/// Each destination, a range or a prefix list's id, with the id of its target and perhaps the route's state.
pub type Routes = BTreeMap<String, String>;

pub(super) const fn yes() -> bool {
    true
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Vpc {
    /// The account that shares it with this one.
    pub owner: Option<String>,
    pub cidrs: Vec<IpNet>,
    pub dns_support: bool,
    pub dns_hostnames: bool,
    pub dns_servers: Vec<String>,
}

impl Default for Vpc {
    fn default() -> Self {
        Self {
            owner: None,
            cidrs: Vec::new(),
            dns_support: true,
            dns_hostnames: true,
            dns_servers: Vec::new(),
        }
    }
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Subnet {
    pub tags: Tags,
    pub vpc: Option<String>,
    pub cidr: Option<IpNet>,
    pub ipv6_cidr: Option<IpNet>,
    pub zone: Option<String>,
    pub zone_id: Option<String>,
    pub dns64: bool,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct RouteTable {
    #[serde(default = "vpc")]
    pub vpc: String,
    #[serde(default)]
    pub subnets: Vec<String>,
    /// By default, a table with no subnets is its VPC's main table.
    pub main: Option<bool>,
    #[serde(default)]
    pub tags: Tags,
    #[serde(default)]
    pub routes: Routes,
    /// Whether the routes that FSx writes for floating addresses are still there.
    #[serde(default = "yes")]
    pub floating_routes: bool,
}

impl RouteTable {
    pub fn main_of(vpc: &str, routes: Routes) -> Self {
        Self {
            vpc: vpc.to_owned(),
            subnets: Vec::new(),
            main: None,
            tags: Tags::new(),
            routes,
            floating_routes: true,
        }
    }

    pub fn is_main(&self) -> bool {
        self.main.unwrap_or(self.subnets.is_empty())
    }
}

/// A route's target, and its state if the world gives one.
pub fn target_and_state(text: &str) -> (&str, Option<&str>) {
    match text.rsplit_once(' ') {
        Some((target, state @ ("active" | "blackhole"))) => (target, Some(state)),
        _ => (text, None),
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Acl {
    #[serde(default = "vpc")]
    pub vpc: String,
    /// With none, it is the VPC's default ACL.
    #[serde(default)]
    pub subnets: Vec<String>,
    #[serde(default)]
    pub ingress: Vec<AclEntry>,
    #[serde(default)]
    pub egress: Vec<AclEntry>,
}

/// A number, `allow` or `deny`, and a rule for a range: `100 allow tcp 2049 10.0.0.0/16`.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(try_from = "String", into = "String")]
pub struct AclEntry {
    pub number: u16,
    pub action: String,
    pub rule: Rule,
}

impl TryFrom<String> for AclEntry {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let parse = || {
            let mut words = text.split_whitespace();
            let number = words.next()?.parse().ok()?;
            let action = words
                .next()
                .filter(|word| ["allow", "deny"].contains(word))?
                .to_owned();
            let rule = Rule::try_from(Vec::from_iter(words).join(" ")).ok()?;
            rule.peer.parse::<IpNet>().is_ok().then_some(Self {
                number,
                action,
                rule,
            })
        };
        parse().ok_or_else(|| {
            format!("{text:?} is not an entry such as \"100 allow tcp 2049 10.0.0.0/16\"")
        })
    }
}

impl From<AclEntry> for String {
    fn from(entry: AclEntry) -> Self {
        format!(
            "{} {} {}",
            entry.number,
            entry.action,
            String::from(entry.rule)
        )
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Peering {
    pub vpcs: [String; 2],
    pub state: Option<String>,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct TransitGateway {
    /// The account that shares it with this one.
    pub owner: Option<String>,
    /// Whether groups may name each other across it, and across all its attachments.
    pub group_references: bool,
    pub attachments: BTreeMap<String, Attachment>,
    /// Its ends of peerings with other gateways, by the ids of their attachments.
    pub peerings: BTreeMap<String, GatewayPeering>,
    /// With none, it has one table, to which every attachment propagates.
    pub route_tables: BTreeMap<String, Routes>,
}

impl TransitGateway {
    /// Its account, unless that is this one.
    pub fn foreign_owner(&self) -> Option<&str> {
        let is_guest = self.attachments.values().any(|attachment| attachment.guest);
        self.owner.as_deref().or(is_guest.then_some(OTHER_ACCOUNT))
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct GatewayPeering {
    /// The other gateway.
    pub peer: String,
    /// As for an attachment.
    pub route_table: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Attachment {
    #[serde(default = "vpc")]
    pub vpc: String,
    pub subnets: Vec<String>,
    /// `none` for one that is associated with no table.
    pub route_table: Option<String>,
    /// By default, that of its gateway.
    pub group_references: Option<bool>,
    /// Whether its VPC's IPv6 ranges propagate.
    #[serde(default = "yes")]
    pub ipv6: bool,
    /// Whether the gateway is another account's, which the world does not name.
    #[serde(default)]
    pub guest: bool,
}

/// Every subnet that the world lists or uses, by its VPC and its id, with its ranges.
pub struct Layout<'a> {
    account: &'a Account,
    pub subnets: BTreeMap<(&'a str, &'a str), Vec<IpNet>>,
}

impl<'a> Layout<'a> {
    pub fn of(account: &'a Account) -> Self {
        let mut used: BTreeMap<(&str, &str), Vec<IpAddr>> = BTreeMap::new();
        let of_nodes = account
            .nodes
            .values()
            .map(|node| (&node.vpc, &node.interface));
        let of_storage = account.file_systems.values().flat_map(|file_system| {
            file_system
                .endpoints
                .values()
                .map(|endpoint| (&file_system.vpc, endpoint))
        });
        for (vpc, interface) in of_storage.chain(of_nodes) {
            used.entry((vpc, &interface.subnet))
                .or_default()
                .extend(interface.addresses());
        }
        let of_profiles = account.clusters.values().flat_map(|cluster| {
            let of_node_groups = cluster.node_groups.values().map(|group| &group.subnets);
            cluster
                .fargate_profiles
                .values()
                .chain(of_node_groups)
                .map(|subnets| (&cluster.vpc, subnets))
        });
        let attachments = account
            .transit_gateways
            .values()
            .flat_map(|gateway| gateway.attachments.values());
        for (vpc, subnets) in
            of_profiles.chain(attachments.map(|attachment| (&attachment.vpc, &attachment.subnets)))
        {
            used.extend(
                subnets
                    .iter()
                    .map(|id| (vpc.as_str(), id.as_str()))
                    .filter(|key| !used.contains_key(key))
                    .map(|key| (key, Vec::new()))
                    .collect::<Vec<_>>(),
            );
        }
        let in_use = BTreeSet::from_iter(used.keys().map(|(_, id)| *id));
        for (id, subnet) in account
            .subnets
            .iter()
            .filter(|(id, _)| !in_use.contains(id.as_str()))
        {
            used.insert((subnet.vpc.as_deref().unwrap_or("vpc-1"), id), Vec::new());
        }

        let with_ranges = |(key, addresses): ((&'a str, &'a str), Vec<IpAddr>)| {
            let listed = account.subnets.get(key.1).cloned().unwrap_or_default();
            let v6 = listed.ipv6_cidr.or(around(
                addresses.iter().filter(|address| address.is_ipv6()),
                64,
            ));
            let v4 = listed.cidr.or(around(
                addresses.iter().filter(|address| address.is_ipv4()),
                24,
            ));
            let v4 = v4.or_else(|| "10.0.1.0/24".parse().ok().filter(|_| v6.is_none()));
            (key, v4.into_iter().chain(v6).collect())
        };
        Self {
            account,
            subnets: used.into_iter().map(with_ranges).collect(),
        }
    }

    pub fn vpcs(&self) -> BTreeSet<&'a str> {
        let listed = self.account.vpcs.keys().map(String::as_str);
        self.subnets
            .keys()
            .map(|(vpc, _)| *vpc)
            .chain(listed)
            .chain(
                self.account
                    .clusters
                    .values()
                    .map(|cluster| cluster.vpc.as_str()),
            )
            .collect()
    }

    /// Those that the world gives, or else the widest that its subnets could be in.
    pub fn ranges_of(&self, vpc: &str) -> BTreeSet<IpNet> {
        let listed = self.account.vpcs.get(vpc);
        if let Some(listed) = listed.filter(|listed| !listed.cidrs.is_empty()) {
            return listed.cidrs.iter().copied().collect();
        }
        let (own, others): (Vec<_>, Vec<_>) =
            self.subnets.iter().partition(|(key, _)| key.0 == vpc);
        let of_vpcs = self.account.vpcs.values().flat_map(|other| &other.cidrs);
        let of_subnets = others.into_iter().flat_map(|(_, ranges)| ranges);
        let taken = Vec::from_iter(of_subnets.chain(of_vpcs).copied());
        let own = own.into_iter().flat_map(|(_, ranges)| ranges);
        own.map(|subnet| widest_block(*subnet, &taken)).collect()
    }

    /// A world that says nothing about routes has every VPC peered with every other.
    pub fn peerings(&self) -> BTreeMap<String, Peering> {
        if self.says_how_vpcs_are_joined() {
            return self.account.peerings.clone();
        }
        let vpcs = self.vpcs();
        let pairs = vpcs
            .iter()
            .flat_map(|a| vpcs.iter().filter(move |b| a < *b).map(move |b| [a, b]));
        pairs
            .map(|[a, b]| {
                (
                    format!("pcx-{a}-{b}"),
                    Peering {
                        vpcs: [a, b].map(ToString::to_string),
                        state: None,
                    },
                )
            })
            .collect()
    }

    fn says_how_vpcs_are_joined(&self) -> bool {
        let account = self.account;
        !(account.route_tables.is_empty()
            && account.peerings.is_empty()
            && account.transit_gateways.is_empty())
    }

    /// Those of one VPC, with a main table if the world lists none.
    pub fn route_tables(&self, vpc: &str) -> BTreeMap<String, RouteTable> {
        let mut tables = self.account.route_tables.clone();
        tables.retain(|_, table| table.vpc == vpc);
        if !tables.values().any(RouteTable::is_main) {
            let mut routes = Routes::new();
            if !self.says_how_vpcs_are_joined() {
                routes.insert("0.0.0.0/0".to_owned(), format!("nat-{vpc}"));
            }
            for (id, peering) in self
                .peerings()
                .iter()
                .filter(|_| !self.says_how_vpcs_are_joined())
            {
                let others = peering
                    .vpcs
                    .iter()
                    .filter(|other| *other != vpc && peering.vpcs.iter().any(|own| own == vpc));
                routes.extend(
                    others
                        .flat_map(|other| self.ranges_of(other))
                        .map(|range| (range.to_string(), id.clone())),
                );
            }
            tables.insert(format!("rtb-{vpc}"), RouteTable::main_of(vpc, routes));
        }
        tables
    }

    /// The tables of a gateway, by their ids.
    pub fn gateway_tables(&self, id: &str, gateway: &TransitGateway) -> BTreeMap<String, Routes> {
        if !gateway.route_tables.is_empty() {
            return gateway.route_tables.clone();
        }
        let propagated = gateway.attachments.iter().flat_map(|(id, attachment)| {
            self.ranges_of(&attachment.vpc)
                .into_iter()
                .filter(|range| attachment.ipv6 || range.addr().is_ipv4())
                .map(|range| (range.to_string(), id.clone()))
        });
        [(default_gateway_table(id), propagated.collect())].into()
    }
}

pub fn default_gateway_table(gateway: &str) -> String {
    gateway.replacen("tgw-", "tgw-rtb-", 1)
}

/// The narrowest range that has all the addresses, and no longer a prefix than `length`.
fn around<'a>(mut addresses: impl Iterator<Item = &'a IpAddr>, length: u8) -> Option<IpNet> {
    let mut range = IpNet::new(*addresses.next()?, length).ok()?.trunc();
    for address in addresses {
        while !range.contains(address) {
            range = range.supernet()?;
        }
    }
    Some(range)
}

/// Fails for a route whose destination is neither a range nor a listed prefix list.
pub fn check(account: &Account) -> Result<(), String> {
    let of_vpcs = account
        .route_tables
        .iter()
        .map(|(id, table)| (id, &table.routes));
    let of_gateways = account
        .transit_gateways
        .values()
        .flat_map(|gateway| &gateway.route_tables);
    for (id, routes) in of_vpcs.chain(of_gateways) {
        let mut lists = routes
            .keys()
            .filter(|destination| destination.parse::<IpNet>().is_err());
        lists.try_for_each(|list| {
            must_exist(
                &account.prefix_lists,
                "aws.prefix_lists, and is no address range",
                list,
                id,
            )
        })?;
    }
    for gateway in account.transit_gateways.values() {
        let of_vpcs = gateway
            .attachments
            .iter()
            .map(|(id, found)| (id, &found.route_table));
        let of_peers = gateway
            .peerings
            .iter()
            .map(|(id, found)| (id, &found.route_table));
        for (id, table) in of_vpcs.chain(of_peers) {
            let mut table = table.iter().filter(|table| *table != "none");
            table.try_for_each(|table| {
                must_exist(
                    &gateway.route_tables,
                    "its gateway's route_tables",
                    table,
                    id,
                )
            })?;
        }
    }
    Ok(())
}
