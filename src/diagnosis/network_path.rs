//! The two ends of a mount.

use ipnet::{IpNet, Ipv4Net};

use super::clients::Client;
use super::context::CheckContext;
use super::mount::Side;
use crate::core::catalog::mounting::Naming;
use crate::core::model::ids::{EndpointId, Groups, NetworkId, RouteTableId, SubnetId};
use crate::core::model::location::Location;

/// The address of something that may have any.
pub fn anywhere() -> IpNet {
    Ipv4Net::default().into()
}

pub fn is_v6(address: &IpNet) -> bool {
    matches!(address, IpNet::V6(_))
}

/// A single address without its prefix length.
pub fn plain_address(range: &IpNet) -> String {
    match range.prefix_len() == range.max_prefix_len() {
        true => range.addr().to_string(),
        false => range.to_string(),
    }
}

/// A host has one address of each family. So for a subnet with several ranges of one, this gives a set for each.
pub fn by_family(ranges: &[IpNet]) -> Vec<Vec<IpNet>> {
    let (v6, v4): (Vec<IpNet>, Vec<IpNet>) = ranges.iter().partition(|range| is_v6(range));
    let set = |at: usize| {
        [&v4, &v6]
            .into_iter()
            .filter_map(|own| own.get(at).or(own.first()).copied())
            .collect()
    };
    (0..v4.len().max(v6.len()).max(1)).map(set).collect()
}

/// Something with a place in a network.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Host {
    /// Unless it is the storage's. Its groups are read there, and its zone has the name that it has there.
    pub account: Option<Location>,
    /// Whether only its addresses are known.
    pub is_unseen: bool,
    pub network: NetworkId,
    pub subnet: SubnetId,
    pub zone: Option<String>,
    pub groups: Groups,
    /// Its addresses, or the ranges in which they lie.
    pub addresses: Vec<IpNet>,
    /// The table that it uses in place of its subnet's.
    pub route_table: Option<RouteTableId>,
}

impl Host {
    pub fn unseen(address: IpNet) -> Self {
        Self {
            is_unseen: true,
            addresses: vec![address],
            ..Self::default()
        }
    }

    pub fn address(&self, v6: bool) -> Option<IpNet> {
        self.addresses
            .iter()
            .copied()
            .find(|range| is_v6(range) == v6)
    }

    pub fn shares_subnet_with(&self, other: &Self) -> bool {
        (&self.network, &self.subnet) == (&other.network, &other.subnet)
    }
}

/// An endpoint, under the addresses at which clients mount it.
#[derive(Clone, Debug)]
pub struct MountEndpoint {
    pub endpoint: EndpointId,
    pub status: String,
    pub host: Host,
}

/// A host, in one address family.
#[derive(Clone, Copy)]
pub struct PathEnd<'a> {
    pub host: &'a Host,
    pub address: IpNet,
    /// Whether only a route leads to the address.
    pub is_floating: bool,
    pub side: Side,
}

#[derive(Clone, Copy)]
pub struct NetworkPath<'a> {
    pub client: &'a Client,
    pub nodes: PathEnd<'a>,
    pub storage: PathEnd<'a>,
}

impl<'a> NetworkPath<'a> {
    /// One way for each address family that the client may pick.
    pub fn all_between(context: &CheckContext, client: &'a Client, server: &'a Host) -> Vec<Self> {
        let pinned = context.mount.is_ipv6;
        let path = |v6: bool| {
            let address = server
                .address(v6)
                .filter(|_| pinned.is_none_or(|is_v6| is_v6 == v6))?;
            Some(Self {
                client,
                nodes: PathEnd {
                    host: &client.host,
                    address: client.host.address(v6)?,
                    is_floating: false,
                    side: Side::Nodes,
                },
                storage: PathEnd {
                    host: server,
                    address,
                    is_floating: context.storage.serving.floating.is_some(),
                    side: Side::Storage,
                },
            })
        };
        let mut paths: Vec<Self> = [false, true].into_iter().filter_map(path).collect();
        // Only a name can stand for two addresses.
        if context.mounting.naming == Naming::Unnamed {
            paths.truncate(1);
        }
        paths
    }

    /// The side that can be seen, if the other cannot.
    pub fn only_side(&self) -> Option<Side> {
        let ends = [(self.nodes, Side::Storage), (self.storage, Side::Nodes)];
        ends.into_iter()
            .find_map(|(end, other)| end.host.is_unseen.then_some(other))
    }

    pub fn family(&self) -> &'static str {
        if is_v6(&self.nodes.address) {
            "IPv6"
        } else {
            "IPv4"
        }
    }
}
