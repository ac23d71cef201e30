//! What the AWS storage services have in common, and which file speaks for each.

use serde::{Deserialize, Serialize};

use super::{Aws, efs, fsx, s3files};
use crate::core::model::{Groups, Kind, State, Storage, Tags};
use crate::core::outcome::{Problem, Reason};
use crate::core::summary::TagUpdate;
use crate::paging::Page;

/// How many file systems a sweep takes at a time.
pub const PAGE_SIZE: i32 = 100;

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Service {
    Efs,
    S3files,
    Fsx,
    FileCache,
}

#[derive(Clone, Debug)]
pub struct FileSystem {
    pub id: String,
    pub arn: String,
    pub kind: Kind,
    pub state: State,
    /// `None` if the reply does not give them.
    pub tags: Option<Tags>,
    pub account: Option<String>,
    /// FSx gives these three with the file system; the others have them on their mount targets.
    pub vpc: Option<String>,
    pub subnets: Vec<String>,
    pub interfaces: Vec<String>,
}

impl FileSystem {
    pub fn new(id: &str, arn: &str, kind: Kind, state: State) -> Self {
        let account = arn.split(':').nth(4).map(str::to_owned);
        let (id, arn) = (id.to_owned(), arn.to_owned());
        Self {
            id,
            arn,
            kind,
            state,
            tags: None,
            account,
            vpc: None,
            subnets: Vec::new(),
            interfaces: Vec::new(),
        }
    }
}

#[derive(Clone, Debug)]
pub struct MountTarget {
    pub id: String,
    pub interface: Option<String>,
    pub state: State,
}

/// The state of an EFS or S3 Files resource. Groups and tags can be changed in all that are not final.
pub fn nfs_state(word: &str) -> State {
    if matches!(word, "deleting" | "deleted" | "error") {
        State::Gone(word.to_owned())
    } else {
        State::Ready
    }
}

/// The only item of a reply to a call that named it.
pub fn the<T>(id: &str, items: impl IntoIterator<Item = T>) -> Result<T, Problem> {
    items
        .into_iter()
        .next()
        .ok_or_else(|| Reason::Gone.because(format!("{id} does not exist")))
}

pub fn ids(groups: &Groups) -> Option<Vec<String>> {
    Some(groups.iter().map(ToString::to_string).collect())
}

impl Service {
    pub const ALL: [Self; 4] = [Self::Efs, Self::Fsx, Self::S3files, Self::FileCache];

    pub fn kinds(self) -> &'static [Kind] {
        match self {
            Self::Efs => &[Kind::Efs],
            Self::S3files => &[Kind::S3files],
            Self::Fsx => &[
                Kind::FsxLustre,
                Kind::FsxOntap,
                Kind::FsxOpenzfs,
                Kind::FsxWindows,
            ],
            Self::FileCache => &[Kind::FsxFileCache],
        }
    }

    pub fn of(kind: Kind) -> Option<Self> {
        Self::ALL
            .into_iter()
            .find(|service| service.kinds().contains(&kind))
    }

    pub fn is_fsx(self) -> bool {
        matches!(self, Self::Fsx | Self::FileCache)
    }

    pub async fn describe(self, aws: &Aws, id: &str) -> Result<FileSystem, Problem> {
        match self {
            Self::Efs => the(id, efs::file_systems(aws, Some(id), None).await?.items),
            Self::S3files => s3files::file_system(aws, id).await,
            Self::Fsx => the(id, fsx::file_systems(aws, Some(id), None).await?.items),
            Self::FileCache => the(id, fsx::caches(aws, Some(id), None).await?.items),
        }
    }

    pub async fn page(self, aws: &Aws, token: Option<String>) -> Result<Page<FileSystem>, Problem> {
        match self {
            Self::Efs => efs::file_systems(aws, None, token).await,
            Self::S3files => s3files::file_systems(aws, token).await,
            Self::Fsx => fsx::file_systems(aws, None, token).await,
            Self::FileCache => fsx::caches(aws, None, token).await,
        }
    }

    pub async fn tags(self, aws: &Aws, file_system: &FileSystem) -> Result<Tags, Problem> {
        match (&file_system.tags, self) {
            (Some(tags), _) => Ok(tags.clone()),
            (None, Self::Fsx | Self::FileCache) => fsx::tags(aws, &file_system.arn).await,
            (None, _) => Ok(self
                .describe(aws, &file_system.id)
                .await?
                .tags
                .unwrap_or_default()),
        }
    }

    pub async fn mount_targets(self, aws: &Aws, id: &str) -> Result<Vec<MountTarget>, Problem> {
        match self {
            Self::Efs => efs::mount_targets(aws, id).await,
            Self::S3files => s3files::mount_targets(aws, id).await,
            Self::Fsx | Self::FileCache => Ok(Vec::new()),
        }
    }

    /// Each access point's id and tags.
    pub async fn access_points(self, aws: &Aws, id: &str) -> Result<Vec<(String, Tags)>, Problem> {
        match self {
            Self::Efs => efs::access_points(aws, id).await,
            Self::S3files => s3files::access_points(aws, id).await,
            Self::Fsx | Self::FileCache => Ok(Vec::new()),
        }
    }

    /// The file system that a mount target or an access point belongs to.
    pub async fn parent(self, aws: &Aws, id: &str) -> Result<String, Problem> {
        let look_up = async {
            match self {
                Self::S3files => s3files::parent(aws, id).await,
                _ => efs::parent(aws, id).await,
            }
        };
        aws.remembered(&self.child_key(id), look_up).await
    }

    /// The key under which a child's file system is remembered. Two services mint ids of the same form.
    pub fn child_key(self, id: &str) -> String {
        format!("{self:?} {id}")
    }

    pub async fn set_groups(
        self,
        aws: &Aws,
        endpoint: &str,
        groups: &Groups,
    ) -> Result<(), Problem> {
        match self {
            Self::Efs => efs::set_groups(aws, endpoint, groups).await,
            Self::S3files => s3files::set_groups(aws, endpoint, groups).await,
            Self::Fsx | Self::FileCache => super::ec2::set_groups(aws, endpoint, groups).await,
        }
    }

    pub async fn update_tags(
        self,
        aws: &Aws,
        storage: &Storage,
        update: &TagUpdate,
    ) -> Result<(), Problem> {
        if !update.remove.is_empty() {
            let keys = update.remove.clone();
            match self {
                Self::Efs => efs::untag(aws, &storage.id, keys).await?,
                Self::S3files => s3files::untag(aws, &storage.id, keys).await?,
                Self::Fsx | Self::FileCache => fsx::untag(aws, &storage.arn, keys).await?,
            }
        }
        match self {
            _ if update.set.is_empty() => Ok(()),
            Self::Efs => efs::tag(aws, &storage.id, &update.set).await,
            Self::S3files => s3files::tag(aws, &storage.id, &update.set).await,
            Self::Fsx | Self::FileCache => fsx::tag(aws, &storage.arn, &update.set).await,
        }
    }
}
