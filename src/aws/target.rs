//! References to the things that mountlink works on in AWS.

use super::service::Service;
use crate::core::model::Kind;
use crate::input::is_id;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Target {
    /// A file system, a cache, a mount target or an access point. Without a service, it is sought in each.
    Storage {
        service: Option<Service>,
        id: String,
    },
    Node(String),
    NodeGroup {
        cluster: String,
        name: String,
    },
    Addon {
        cluster: String,
        name: String,
    },
}

impl Target {
    pub fn storage(service: Service, id: &str) -> Self {
        let service = if id.starts_with("fc-") {
            Service::FileCache
        } else {
            service
        };
        Self::Storage {
            service: Some(service),
            id: id.to_owned(),
        }
    }

    /// Reads an id or an ARN. An add-on's id is `CLUSTER/ADDON`.
    pub fn parse(text: &str) -> Option<Self> {
        let (service, resource) = match text.splitn(6, ':').collect::<Vec<_>>()[..] {
            ["arn", _, service, _, _, resource] => (service, resource),
            _ => ("", text),
        };
        let parts: Vec<&str> = resource.split('/').collect();
        if !parts.iter().all(|part| is_id(part)) {
            return None;
        }
        Some(match (service, &parts[..]) {
            ("elasticfilesystem", ["file-system" | "access-point", id]) => {
                Self::storage(Service::Efs, id)
            }
            ("s3files", ["file-system", id, ..]) => Self::storage(Service::S3files, id),
            ("fsx", ["file-system" | "file-cache", id]) => Self::storage(Service::Fsx, id),
            ("ec2", ["instance", id]) => Self::Node((*id).to_owned()),
            ("eks", ["nodegroup", cluster, name, ..]) => Self::NodeGroup {
                cluster: (*cluster).to_owned(),
                name: (*name).to_owned(),
            },
            ("eks", ["addon", cluster, name, ..]) | ("", [cluster, name]) => Self::Addon {
                cluster: (*cluster).to_owned(),
                name: (*name).to_owned(),
            },
            ("", [id]) => match id.split_once('-')?.0 {
                "fs" | "fsmt" => Self::Storage {
                    service: None,
                    id: (*id).to_owned(),
                },
                "fsap" | "fc" => Self::storage(Service::Efs, id),
                "i" => Self::Node((*id).to_owned()),
                _ => return None,
            },
            _ => return None,
        })
    }

    /// The target that an outcome's `kind` and `resource` stand for.
    pub fn of(kind: Kind, resource: &str) -> Option<Self> {
        match (Self::parse(resource)?, Service::of(kind)) {
            (Self::Storage { id, .. }, Some(service)) => Some(Self::storage(service, &id)),
            (target, _) => Some(target),
        }
    }

    /// The target as an outcome's `resource`.
    pub fn resource(&self) -> String {
        match self {
            Self::Storage { id, .. } | Self::Node(id) => id.clone(),
            Self::NodeGroup { cluster, name } | Self::Addon { cluster, name } => {
                format!("{cluster}/{name}")
            }
        }
    }

    /// Its kind, if that is known without a call.
    pub fn kind(&self) -> Option<Kind> {
        match self {
            Self::Storage { service, .. } => service
                .map(Service::kinds)
                .filter(|kinds| kinds.len() == 1)
                .map(|kinds| kinds[0]),
            Self::Node(_) | Self::NodeGroup { .. } => Some(Kind::EksNode),
            Self::Addon { .. } => Some(Kind::EksAddon),
        }
    }
}
