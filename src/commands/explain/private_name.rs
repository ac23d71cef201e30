//! Finds the storage behind a name of the user's own, in the private hosted zones of the nodes' VPC.

use crate::commands::handle::Handle;
use crate::commands::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::location::{Accounts, Location};
use crate::core::model::private_dns::Resolution;
use crate::diagnosis::causes::DnsCause;
use crate::diagnosis::checks::dns;
use crate::diagnosis::clients::placement;
use crate::diagnosis::clients::workload::{KubernetesNode, Workload};
use crate::diagnosis::finding::{Check, Finding};
use crate::engine::Provider;
use crate::inspect::memo::Reads;

/// The mount's source with what its host resolves to, and that host; or why there is none.
pub async fn look_up(
    session: &Session,
    reads: &Reads,
    workload: &Workload,
    source: &str,
) -> Result<(Handle, String), Vec<Finding>> {
    let unknown = || {
        Check::Dns.unknown(DnsCause::UnknownHost {
            name: source.to_owned(),
        })
    };
    let (host, rest) = source.split_at(source.find([':', '@']).unwrap_or(source.len()));
    let may_be_private = session.default_cloud() == Cloud::Aws && host.contains('.');
    let machine = workload
        .machines
        .first()
        .filter(|_| may_be_private)
        .ok_or_else(|| vec![unknown()])?;
    let connecting = async { anyhow::Ok(session.accounts().await?.any()?) };
    let aws = &connecting
        .await
        .map_err(|error| vec![unknown(), Check::Dns.unread(error)])?;
    let (location, accounts) = (aws.location(), aws.accounts());
    let resolved = reads
        .gather(aws, &mut Inventory::default(), |known| {
            resolve(known, &location, &accounts, machine, host)
        })
        .await;
    match resolved.map_err(|unread| vec![unknown(), Check::Dns.unread(unread.error)])? {
        Some(Ok(target)) => Ok((
            Handle::parse(&format!("{target}{rest}")).map_err(|_| vec![unknown()])?,
            host.to_owned(),
        )),
        Some(Err(finding)) => Err(vec![*finding]),
        None => Err(vec![unknown()]),
    }
}

/// `None` if the node's VPC is not known.
fn resolve(
    known: &Inventory,
    own: &Location,
    accounts: &Accounts,
    machine: &KubernetesNode,
    host: &str,
) -> Evidence<Option<Result<String, Box<Finding>>>> {
    let Some((location, node)) = placement::place_of(known, own, accounts, machine)? else {
        return Ok(None);
    };
    let network = location.network(&node.network);
    let resolution = known.resolve(&network, accounts, host)?;
    Ok(
        match (
            dns::of_private_name(known, &network, host, &resolution)?,
            resolution,
        ) {
            (Some(finding), _) => Some(Err(finding.into())),
            (None, Resolution::Outside(name)) => Some(Ok(name)),
            (None, Resolution::Addresses(all)) => all.iter().min().map(|address| {
                Ok(if address.is_ipv6() {
                    format!("[{address}]")
                } else {
                    address.to_string()
                })
            }),
            (None, Resolution::Missing { .. }) => None,
        },
    )
}
