//! What the AWS storage services have in common, and which file of calls speaks for each.

pub mod efs;
pub mod endpoints;
pub mod fsx;
pub mod s3files;

use std::collections::BTreeMap;

use super::{Aws, ec2};
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, exactly_one, if_found};
use crate::core::model::ids::{EndpointId, Groups, NetworkId, ResourceRef, Tags};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::Location;
use crate::core::model::needs::Fact;
use crate::core::model::resources::{Child, EndpointRef, State, Storage};
use crate::core::model::serving::Share;
use crate::engine::paging::Page;
use crate::engine::provider::unsupported;

/// A file system or a cache, as one reply gives it.
pub struct StorageDescription {
    pub storage: Storage,
    /// `None` if the reply leaves them out.
    pub tags: Option<Tags>,
}

impl StorageDescription {
    pub fn into_facts(self, location: Location) -> impl Iterator<Item = Fact> {
        let resource = self.storage.reference();
        let tags = self.tags.map(|tags| Fact::Tags(resource.clone(), tags));
        std::iter::once(Fact::Storage(
            resource,
            Storage {
                location,
                ..self.storage
            },
        ))
        .chain(tags)
    }
}

/// By the id of their file system.
pub type AccessPoints = BTreeMap<String, Vec<(Share, Child)>>;

/// A file system's access points are both its shares and its children.
pub fn with_access_points(resource: &ResourceRef, found: Vec<(Share, Child)>) -> Inventory {
    let (shares, children) = found.into_iter().unzip();
    Inventory::from_iter([
        Fact::Shares(resource.clone(), shares),
        Fact::Children(resource.clone(), children),
    ])
}

/// An endpoint whose interface is still to be read.
#[derive(Clone, Debug)]
pub struct EndpointInterface {
    pub id: EndpointId,
    pub interface: Option<EndpointId>,
    pub network: Option<NetworkId>,
    /// The service's own word for its state. An interface has none.
    pub status: String,
}

/// The state of a mount target or of its file system. Groups and tags can be changed in all that are not final.
pub fn nfs_state(word: &str) -> State {
    match word {
        "deleting" | "deleted" => State::Gone(word.to_owned()),
        "error" => State::Failed(word.to_owned()),
        _ => State::Ready,
    }
}

/// The file of calls that speaks for a service.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Calls {
    Efs,
    S3files,
    Fsx,
    FileCache,
}

impl Calls {
    pub fn of(service: Service) -> Result<Self, CloudError> {
        match service {
            Service::Efs => Ok(Self::Efs),
            Service::S3files => Ok(Self::S3files),
            Service::Fsx => Ok(Self::Fsx),
            Service::FileCache => Ok(Self::FileCache),
            Service::Nodes
            | Service::Addons
            | Service::OciMountTargets
            | Service::OciLustre
            | Service::GkeClusters => Err(unsupported()),
        }
    }

    pub async fn describe(self, aws: &Aws, id: &str) -> Result<StorageDescription, CloudError> {
        match self {
            Self::Efs => exactly_one(id, efs::file_systems(aws, Some(id), None).await?.items),
            Self::S3files => s3files::file_system(aws, id).await,
            Self::Fsx => exactly_one(id, fsx::file_systems(aws, Some(id), None).await?.items),
            Self::FileCache => exactly_one(id, fsx::caches(aws, Some(id), None).await?.items),
        }
    }

    pub async fn page(
        self,
        aws: &Aws,
        token: Option<String>,
    ) -> Result<Page<StorageDescription>, CloudError> {
        match self {
            Self::Efs => efs::file_systems(aws, None, token).await,
            Self::S3files => s3files::file_systems(aws, token).await,
            Self::Fsx => fsx::file_systems(aws, None, token).await,
            Self::FileCache => fsx::caches(aws, None, token).await,
        }
    }

    /// The tags that a description left out.
    pub async fn tags(self, aws: &Aws, storage: &Storage) -> Result<Tags, CloudError> {
        match self {
            Self::Efs | Self::S3files => Ok(self
                .describe(aws, &storage.id)
                .await?
                .tags
                .unwrap_or_default()),
            Self::Fsx | Self::FileCache => fsx::tags(aws, &storage.arn).await,
        }
    }

    pub async fn mount_targets(
        self,
        aws: &Aws,
        id: &str,
    ) -> Result<Vec<EndpointInterface>, CloudError> {
        match self {
            Self::Efs => efs::mount_targets(aws, id).await,
            Self::S3files => s3files::mount_targets(aws, id).await,
            Self::Fsx | Self::FileCache => Ok(Vec::new()),
        }
    }

    /// The type of its interfaces, and how their descriptions start, where that names the file system.
    pub fn interface_marks(self) -> Option<(&'static str, &'static str)> {
        match self {
            Self::Efs => Some(efs::INTERFACE_MARKS),
            Self::S3files | Self::Fsx | Self::FileCache => None,
        }
    }

    pub async fn children(
        self,
        aws: &Aws,
        resource: &ResourceRef,
    ) -> Result<Inventory, CloudError> {
        let found = match self {
            Self::Efs => efs::access_points(aws, &resource.id).await?,
            Self::S3files => s3files::access_points(aws, &resource.id).await?,
            Self::Fsx | Self::FileCache => {
                return Ok(Fact::Children(resource.clone(), Vec::new()).into());
            }
        };
        Ok(with_access_points(resource, found))
    }

    /// `None` unless the service has one list of them all.
    pub async fn all_access_points(self, aws: &Aws) -> Option<Result<AccessPoints, CloudError>> {
        match self {
            Self::Efs => Some(efs::all_access_points(aws).await),
            Self::S3files | Self::Fsx | Self::FileCache => None,
        }
    }

    pub async fn policy(self, aws: &Aws, id: &str) -> Result<Option<String>, CloudError> {
        let reading = match self {
            Self::Efs => efs::policy(aws, id).await,
            Self::S3files => s3files::policy(aws, id).await,
            Self::Fsx | Self::FileCache => Ok(None),
        };
        Ok(if_found(reading)?.flatten())
    }

    pub async fn shares(self, aws: &Aws, id: &str) -> Result<Vec<Share>, CloudError> {
        match self {
            Self::Efs => efs::shares(aws, id).await,
            Self::S3files => s3files::shares(aws, id).await,
            Self::Fsx => fsx::shares(aws, id).await,
            Self::FileCache => Ok(Vec::new()),
        }
    }

    /// The region's access points or volumes, each with its file system.
    pub async fn all_shares(self, aws: &Aws) -> Result<Vec<(String, Share)>, CloudError> {
        match self {
            Self::Efs => efs::all_shares(aws).await,
            Self::Fsx => fsx::all_shares(aws).await,
            Self::S3files => s3files::all_shares(aws).await,
            Self::FileCache => Ok(Vec::new()),
        }
    }

    /// Whether an id is of a mount target or an access point whose file system it can look up.
    pub fn has_parent_of(self, id: &str) -> bool {
        match self {
            Self::Efs => id.starts_with("fsmt-") || id.starts_with("fsap-"),
            // An access point's file system is in its ARN.
            Self::S3files => id.starts_with("fsmt-"),
            Self::Fsx | Self::FileCache => false,
        }
    }

    pub async fn parent(self, aws: &Aws, id: &str) -> Result<String, CloudError> {
        match self {
            Self::Efs => efs::parent(aws, id).await,
            Self::S3files => s3files::parent(aws, id).await,
            Self::Fsx | Self::FileCache => Err(unsupported()),
        }
    }

    pub async fn tag(
        self,
        aws: &Aws,
        resource: &ResourceRef,
        arn: &str,
        tags: &Tags,
    ) -> Result<(), CloudError> {
        match self {
            Self::Efs => efs::tag(aws, &resource.id, tags).await,
            Self::S3files => s3files::tag(aws, &resource.id, tags).await,
            Self::Fsx | Self::FileCache => fsx::tag(aws, arn, tags).await,
        }
    }

    pub async fn untag(
        self,
        aws: &Aws,
        resource: &ResourceRef,
        arn: &str,
        keys: Vec<String>,
    ) -> Result<(), CloudError> {
        match self {
            Self::Efs => efs::untag(aws, &resource.id, keys).await,
            Self::S3files => s3files::untag(aws, &resource.id, keys).await,
            Self::Fsx | Self::FileCache => fsx::untag(aws, arn, keys).await,
        }
    }
}

/// A mount target's list is replaced through its own service, and any other on its interface.
pub async fn set_groups(aws: &Aws, at: &EndpointRef, groups: &Groups) -> Result<(), CloudError> {
    let groups = groups.iter().map(ToString::to_string).collect();
    match Calls::of(at.resource.service).ok() {
        Some(Calls::Efs) => efs::set_groups(aws, &at.id, groups).await,
        Some(Calls::S3files) => s3files::set_groups(aws, &at.id, groups).await,
        Some(Calls::Fsx | Calls::FileCache) | None => ec2::set_groups(aws, &at.id, groups).await,
    }
}
