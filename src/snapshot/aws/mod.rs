//! The `aws` part of a snapshot.

mod across;
mod clusters;
mod iam;
mod network;
mod nodes;
mod private_dns;
mod read;
mod storage;

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr};

use serde_json::Map;

use self::read::AccountReads;
use super::unread::Unread;
use super::{Scope, sorted};
use crate::aws::Aws;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{Groups, SubnetId, Tags};
use crate::inspect::accounts::Joined;
use crate::inspect::fleet::Progress;
use crate::sandbox::aws::world::{self, Account, Interface};

pub(super) use self::storage::member_names;

/// One account to take, and where its failed reads are noted.
pub struct Source<'a> {
    pub account: Joined,
    pub scope: Scope,
    pub unread: &'a Unread,
}

/// Fails only if some credentials do not work at all.
pub async fn take(
    sources: &[Source<'_>],
    progress: &impl Fn(Progress),
) -> Result<Vec<Account>, CloudError> {
    let all = read::all(sources, progress).await?;
    Ok(sources
        .iter()
        .zip(&all)
        .map(|(source, reads)| write(&source.account.aws, reads))
        .collect())
}

fn write(aws: &Aws, reads: &AccountReads) -> Account {
    let default = Account::default();
    let mut account = Account {
        account: reads.account.clone().unwrap_or(default.account),
        region: aws.region().map_or(default.region, str::to_owned),
        max_groups: aws.run.config.max_groups.get().into(),
        file_systems: storage::file_systems(reads),
        nodes: nodes::nodes(reads),
        pod_interfaces: nodes::pod_interfaces(reads),
        clusters: clusters::clusters(reads, &aws.run.config),
        addon_schemas: reads.schemas.clone(),
        ..default
    };
    network::add(&mut account, reads);
    private_dns::add(&mut account, reads);
    iam::add(&mut account, reads);
    account
}

/// What every sort of interface has in a world.
fn interface(subnet: &SubnetId, addresses: &[IpAddr], groups: &Groups) -> Interface {
    let (address, ipv6_address) = by_family(addresses);
    Interface {
        id: None,
        groups: sorted(groups),
        subnet: id_or(Some(subnet), world::subnet),
        address,
        ipv6_address,
        pod_ranges: Vec::new(),
        node: None,
        tags: Tags::new(),
        appears_after: 0.0,
        hidden: false,
        state: None,
        description: None,
        api: Map::new(),
    }
}

/// The first address of each family.
fn by_family(addresses: &[IpAddr]) -> (Option<Ipv4Addr>, Option<Ipv6Addr>) {
    let mut found = (None, None);
    for address in addresses.iter().rev() {
        match address {
            IpAddr::V4(v4) => found.0 = Some(*v4),
            IpAddr::V6(v6) => found.1 = Some(*v6),
        }
    }
    found
}

/// A world has to say where each thing is. If the cloud did not, it is where a world puts it by default.
fn id_or(id: Option<impl ToString>, default: fn() -> String) -> String {
    id.map(|id| id.to_string())
        .filter(|id| !id.is_empty())
        .unwrap_or_else(default)
}
