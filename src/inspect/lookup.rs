//! Finds storage by what people have to hand, where only the cloud can say what that belongs to.

use std::fmt;
use std::net::IpAddr;
use std::rc::Rc;

use futures_util::FutureExt;
use futures_util::future::join_all;

use super::accounts::AccountSet;
use super::memo::Reads;
use super::stored;
use crate::aws::storage::fsx;
use crate::aws::{self, Aws, Calls, ec2};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::{CloudError, if_found};
use crate::core::model::ids::ResourceRef;
use crate::core::model::location::Network;
use crate::core::model::problem::Problem;
use crate::core::model::resources::Storage;
use crate::core::model::serving::Share;
use crate::core::record::stored::Stored;
use crate::diagnosis::mount::Volume;
use crate::engine::work::Target;
use crate::engine::{Provider, paging};
use crate::oci::{self, Oci};

/// The tag in which a CSI driver gives the volume's name to a file system that it made.
const VOLUME_TAG: &str = "CSIVolumeName";

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum LookupKey {
    Address(IpAddr),
    Interface(String),
    /// The id of a storage virtual machine or of an FSx volume.
    Part(String),
    /// The name of a PersistentVolume that a driver made.
    VolumeName(String),
}

/// One thing that a clue fits.
#[derive(Clone)]
pub struct Found {
    /// The ID that means only this.
    pub id: String,
    pub target: Target,
    /// What the clue says about the mount.
    pub volume: Volume,
}

impl Found {
    fn storage(resource: ResourceRef) -> Self {
        Self {
            id: resource.id.to_string(),
            target: Target::Resource(resource),
            volume: Volume::default(),
        }
    }

    fn part(service: Service, file_system: &str, id: &str) -> Self {
        let mut found = Self::storage(ResourceRef::new(service, file_system));
        let slot = if id.starts_with("svm-") {
            &mut found.volume.server
        } else {
            &mut found.volume.share
        };
        *slot = Some(id.to_owned());
        Self {
            id: id.to_owned(),
            ..found
        }
    }
}

/// One account that fails does not hide what another has, unless it may have the same address.
pub async fn on_aws(
    accounts: &AccountSet,
    clue: &LookupKey,
    reads: &Reads,
) -> Result<Vec<Found>, CloudError> {
    let seeking = accounts.readable().map(async |account| {
        let seeking = Box::pin(in_account(&account.aws, clue, reads));
        reads
            .on_aws
            .get(&account.location().locate(clue), seeking)
            .await
    });
    let (mut all, mut failure) = (Vec::new(), accounts.failures().next());
    for result in join_all(seeking).await {
        match result {
            Ok(found) => all.extend(found),
            Err(error) => failure = failure.or(Some(error)),
        }
    }
    let is_unique = !all.is_empty() && !matches!(clue, LookupKey::Address(_));
    failure.filter(|_| !is_unique).map_or(Ok(all), Err)
}

async fn in_account(aws: &Aws, clue: &LookupKey, reads: &Reads) -> Result<Vec<Found>, CloudError> {
    match clue {
        LookupKey::Interface(id) => {
            let interfaces =
                ec2::interfaces(aws, vec![ec2::filter("network-interface-id", [id])]).await?;
            let of_node = |id: &String| Found::storage(ResourceRef::new(Service::Nodes, id));
            Ok(interfaces
                .iter()
                .filter_map(|interface| {
                    of_interface(interface).or(interface.instance.as_ref().map(of_node))
                })
                .collect())
        }
        LookupKey::Address(address) => at_address(aws, *address).await,
        LookupKey::Part(id) => {
            let parent = if_found(fsx::parent(aws, id).await)?;
            Ok(Vec::from_iter(
                parent.map(|parent| Found::part(Service::Fsx, &parent, id)),
            ))
        }
        LookupKey::VolumeName(name) => {
            let reading = VolumeNames::read(aws).map(Rc::new);
            reads
                .volume_names
                .get(&aws.location(), reading)
                .await
                .find(name)
        }
    }
}

fn of_interface(interface: &ec2::Interface) -> Option<Found> {
    let described = || {
        Service::storage_of(Cloud::Aws)
            .find_map(|service| interface.described_id(service.row().id_prefix))
    };
    let id = interface
        .tags
        .get(fsx::INTERFACE_TAG)
        .map(String::as_str)
        .or_else(described)?;
    Some(Found {
        id: id.to_owned(),
        target: aws::reference::parse(id)?,
        volume: Volume::default(),
    })
}

async fn at_address(aws: &Aws, address: IpAddr) -> Result<Vec<Found>, CloudError> {
    let (name, mut all) = (ec2::address_filter(address), Vec::new());
    for interface in ec2::interfaces(aws, vec![ec2::filter(name, [address])]).await? {
        all.extend(of_interface(&interface).map(|mut found| {
            found.volume.address = interface.described_id("fsmt-").map(|_| address);
            found
        }));
    }
    if !all.is_empty() {
        return Ok(all);
    }
    // No interface has a floating address, and several file systems may draw theirs from one range.
    for described in paging::all(|token| fsx::file_systems(aws, None, token)).await? {
        let (storage, serving) = (&described.storage, &described.storage.serving);
        let mut ranges = serving
            .floating
            .iter()
            .flat_map(|floating| &floating.ranges);
        if serving.addresses.contains(&address) {
            all.push(Found::storage(storage.reference()));
        } else if storage.kind.row().mounting.servers.is_some()
            && ranges.any(|range| range.contains(&address))
        {
            let servers = fsx::servers(aws, &storage.id).await?;
            let holding = servers
                .iter()
                .filter(|server| server.addresses.contains(&address));
            all.extend(holding.map(|server| Found::part(Service::Fsx, &storage.id, &server.id)));
        }
    }
    Ok(all)
}

/// All that a driver may have named after a volume. One service that fails does not hide what another has.
#[derive(Default)]
pub struct VolumeNames {
    shares: Vec<(Service, String, Share)>,
    /// The file systems that have the driver's tag, with its value.
    tagged: Vec<(String, ResourceRef)>,
    failure: Option<CloudError>,
}

impl VolumeNames {
    async fn read(aws: &Aws) -> Self {
        let mut names = Self::default();
        for service in Service::storage_of(Cloud::Aws) {
            match async { Calls::of(service)?.all_shares(aws).await }.await {
                Ok(shares) => names.shares.extend(
                    shares
                        .into_iter()
                        .map(|(parent, share)| (service, parent, share)),
                ),
                Err(error) if service.is_absent_by(&error) => {}
                Err(error) => names.failure = names.failure.or(Some(error)),
            }
        }
        match paging::all(|token| fsx::file_systems(aws, None, token)).await {
            Ok(listed) => names
                .tagged
                .extend(listed.into_iter().filter_map(|described| {
                    Some((
                        described.tags?.remove(VOLUME_TAG)?,
                        described.storage.reference(),
                    ))
                })),
            Err(error) => names.failure = names.failure.or(Some(error)),
        }
        names
    }

    fn find(&self, name: &str) -> Result<Vec<Found>, CloudError> {
        let shares = self
            .shares
            .iter()
            .filter(|(.., share)| share.is_named(name));
        let tagged = self.tagged.iter().filter(|(value, _)| value == name);
        let mut all = Vec::from_iter(
            shares.map(|(service, parent, share)| Found::part(*service, parent, &share.id)),
        );
        all.extend(tagged.map(|(_, resource)| Found::storage(resource.clone())));
        self.failure
            .clone()
            .filter(|_| all.is_empty())
            .map_or(Ok(all), Err)
    }
}

pub async fn on_oci(oci: &Oci, clue: &LookupKey) -> Result<Vec<Found>, Problem> {
    let mut all = Vec::new();
    // The driver gives its name to the file system, and to any mount target that it makes for it.
    if let LookupKey::VolumeName(name) = clue {
        for compartment in oci.compartments() {
            let listed = oci::storage::file_systems(oci, compartment)
                .await?
                .into_iter();
            all.extend(
                listed
                    .filter(|(_, found)| found.display_name == *name)
                    .filter_map(|(id, _)| {
                        Some(Found {
                            target: oci::reference::parse(&id)?,
                            volume: Volume {
                                share: Some(id.clone()),
                                ..Volume::default()
                            },
                            id,
                        })
                    }),
            );
        }
        if !all.is_empty() {
            return Ok(all);
        }
    }
    let (stored, problems) = stored::all(oci, Stored::of).await;
    for storage in stored.iter().map(|stored| &stored.storage) {
        let fits = match clue {
            LookupKey::VolumeName(name) => storage.name == *name,
            LookupKey::Address(address) => has_address(oci, storage, *address).await?,
            LookupKey::Interface(_) | LookupKey::Part(_) => false,
        };
        all.extend(fits.then(|| Found::storage(storage.reference())));
    }
    Problem::worst(problems)
        .filter(|_| all.is_empty())
        .map_or(Ok(all), Err)
}

async fn has_address(oci: &Oci, storage: &Storage, address: IpAddr) -> Result<bool, CloudError> {
    for id in &storage.interfaces {
        if oci::topology::address(oci, id).await?.ip_address == address {
            return Ok(true);
        }
    }
    Ok(storage.serving.addresses.contains(&address))
}

/// The storage that a node reaches at a handle's address. It never looks at the OCID beside that, which only says
/// where to look first. `None` if nothing that can be read has the address.
pub async fn behind_oci_handle(oci: &Oci, named: &Target, address: IpAddr) -> Option<Target> {
    for resource in stored::resources_of(oci, named).await.unwrap_or_default() {
        let described = stored::describe(oci, &resource).await.unwrap_or_default();
        if let Ok(storage) = described.storage(&resource)
            && has_address(oci, storage, address).await == Ok(true)
        {
            return Some(Target::Resource(resource));
        }
    }
    let mut found = on_oci(oci, &LookupKey::Address(address)).await.ok()?;
    found
        .pop()
        .filter(|_| found.is_empty())
        .map(|found| found.target)
}

/// The live OKE clusters in any VCN of the compartments around some storage.
pub async fn oke_clusters(oci: &Oci, around: Option<&Network>) -> Result<Vec<Cluster>, CloudError> {
    let mut compartments = around
        .map(|network| network.compartments.clone())
        .unwrap_or_default();
    compartments.extend(oci.compartments().into_iter().map(str::to_owned));
    oci::network::clusters_in(oci, &compartments, None).await
}

impl fmt::Display for LookupKey {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Address(address) => write!(f, "the address {address}"),
            Self::Interface(id) => write!(f, "the interface {id}"),
            Self::Part(id) => write!(f, "{id}"),
            Self::VolumeName(name) => write!(f, "the volume {name}"),
        }
    }
}
