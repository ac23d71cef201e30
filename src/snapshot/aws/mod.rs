//! The `aws` part of a snapshot.

mod clusters;
mod network;
mod nodes;
mod read;
mod storage;

use std::collections::BTreeSet;
use std::net::IpAddr;

use serde_json::{Value, json};

pub(super) use self::storage::member_names;
use super::unread::Unread;
use super::{Scope, tidy};
use crate::aws::Aws;
use crate::core::error::CloudError;
use crate::core::ids::{Groups, SubnetId};
use crate::inspect::fleet::Progress;

/// Fails only if the credentials do not work at all.
pub async fn take(
    aws: &Aws,
    scope: &Scope,
    unread: &Unread,
    progress: &impl Fn(Progress),
) -> Result<Value, CloudError> {
    let evidence = read::all(aws, scope, unread, progress).await?;
    let mut account = json!({
        "account": evidence.account, "region": aws.region(),
        "file_systems": storage::file_systems(&evidence),
        "nodes": nodes::nodes(&evidence),
        "pod_interfaces": nodes::pod_interfaces(&evidence),
        "clusters": clusters::clusters(&evidence, &aws.run.config),
        "addon_schemas": evidence.schemas,
    });
    let quota = aws.run.config.max_groups.get();
    account["max_groups"] = json!(Some(quota).filter(|it| *it != 5));
    network::add(&mut account, &evidence);
    Ok(json!({"aws": tidy(account)}))
}

/// What every sort of interface has in a world.
fn interface(subnet: &SubnetId, addresses: &[IpAddr], groups: &Groups, further: Value) -> Value {
    let mut interface = further;
    interface["subnet"] = json!(subnet);
    interface["address"] = json!(addresses.iter().find(|it| it.is_ipv4()));
    interface["ipv6_address"] = json!(addresses.iter().find(|it| it.is_ipv6()));
    let mut interface = tidy(interface);
    interface["groups"] = json!(groups);
    interface
}

fn sorted<T: Ord>(items: impl IntoIterator<Item = T>) -> BTreeSet<T> {
    items.into_iter().collect()
}
