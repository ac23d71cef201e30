//! What an id or an ARN refers to on AWS.

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::ids::{ResourceRef, is_id};
use crate::engine::work::{Alias, Target};

pub fn is_mount_target_or_access_point(id: &str) -> bool {
    id.starts_with("fsmt-") || id.starts_with("fsap-")
}

/// A DNS name also starts with an id, and is none.
pub fn is_storage_id(text: &str) -> bool {
    let has_prefix =
        Service::storage_of(Cloud::Aws).any(|service| text.starts_with(service.row().id_prefix));
    has_prefix && is_id(text) && !text.contains('.')
}

/// The storage services whose name in ARNs and event sources this is.
pub fn services_of(api: &str) -> impl Iterator<Item = Service> {
    Service::storage_of(Cloud::Aws).filter(move |service| service.row().api == api)
}

/// The storage that has this id in one of an API's services, or that this id belongs to.
pub fn storage(api: &str, id: &str) -> Option<Target> {
    let fitting = services_of(api).find(|service| id.starts_with(service.row().id_prefix));
    let service = fitting.or_else(|| services_of(api).next())?;
    Some(if is_mount_target_or_access_point(id) {
        Target::Alias(Alias::Id {
            service: Some(service),
            id: id.into(),
        })
    } else {
        Target::Resource(ResourceRef::new(service, id))
    })
}

pub fn addon(cluster: &str, name: &str) -> ResourceRef {
    ResourceRef::new(Service::Addons, &format!("{cluster}/{name}"))
}

pub fn node(id: &str) -> Target {
    Target::Resource(ResourceRef::new(Service::Nodes, id))
}

pub fn node_group(cluster: &str, name: &str) -> Target {
    Target::Alias(Alias::NodeGroup {
        cluster: cluster.to_owned(),
        name: name.to_owned(),
    })
}

/// The API that an ARN is of, which is empty for a bare id, and the parts of its resource.
fn split(text: &str) -> Option<(&str, Vec<&str>)> {
    let (api, resource) = match text.splitn(6, ':').collect::<Vec<_>>()[..] {
        ["arn", _, api, _, _, resource] => (api, resource),
        _ => ("", text),
    };
    let parts: Vec<&str> = resource.split('/').collect();
    parts.iter().all(|part| is_id(part)).then_some((api, parts))
}

/// The id of the storage, mount target or access point that an id or an ARN names.
pub fn storage_id(text: &str) -> Option<&str> {
    match split(text)? {
        ("", parts) => match parts[..] {
            [id] if is_storage_id(id)
                || is_mount_target_or_access_point(id) && !id.contains('.') =>
            {
                Some(id)
            }
            _ => None,
        },
        (_, parts) => match parts[..] {
            ["file-system", id, ..] | ["file-cache" | "access-point", id] => Some(id),
            _ => None,
        },
    }
}

/// Reads an id or an ARN. An add-on's id is `CLUSTER/ADDON`.
pub fn parse(text: &str) -> Option<Target> {
    let (api, parts) = split(text)?;
    match (api, &parts[..], storage_id(text)) {
        ("", _, Some(id)) => {
            let fitting: Vec<Service> = Service::storage_of(Cloud::Aws)
                .filter(|service| id.starts_with(service.row().id_prefix))
                .collect();
            Some(match fitting[..] {
                [service] => Target::Resource(ResourceRef::new(service, id)),
                _ => Target::Alias(Alias::Id {
                    service: None,
                    id: id.into(),
                }),
            })
        }
        (_, _, Some(id)) => storage(api, id),
        ("ec2", ["instance", id], _) => Some(node(id)),
        ("", [id], _) if id.starts_with("i-") => Some(node(id)),
        ("eks", ["nodegroup", cluster, name, ..], _) => Some(node_group(cluster, name)),
        ("eks", ["addon", cluster, name, ..], _) | ("", [cluster, name], _) => {
            Some(Target::Resource(addon(cluster, name)))
        }
        _ => None,
    }
}
