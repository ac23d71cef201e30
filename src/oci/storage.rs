//! The calls about storage. A mount target and a Lustre file system hold their groups alike, and differ only in `Calls`.

use std::collections::{BTreeMap, BTreeSet};

use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;

use super::Oci;
use super::client::{Api, Call, each};
use super::wire::{Tagged, is_final, or_empty, type_of};
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Service;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{EndpointId, Groups, ResourceRef, SubnetId};
use crate::core::model::location::Location;
use crate::core::model::needs::Fact;
use crate::core::model::record::Record;
use crate::core::model::resources::{Child, Endpoint, EndpointRef, Endpoints, State, Storage};
use crate::core::model::serving::Serving;
use crate::engine::provider::unsupported;

/// Up to this many exported file systems are read one by one. For more, listing them all takes fewer calls.
const FEW_FILE_SYSTEMS: usize = 3;

/// The calls for a kind of resource that has `nsgIds`.
#[derive(Debug)]
pub struct Calls {
    pub kind: Kind,
    pub get: Call,
    update: Call,
    list: Call,
}

const fn file_storage(name: &'static str, path: &'static str, permission: &'static str) -> Call {
    Call {
        name,
        api: Api::FileStorage,
        path,
        permission,
    }
}

const fn lustre(name: &'static str, path: &'static str, permission: &'static str) -> Call {
    Call {
        name,
        api: Api::Lustre,
        path,
        permission,
    }
}

const MOUNT_TARGETS: Calls = Calls {
    kind: Kind::OciMountTarget,
    get: file_storage("GetMountTarget", "mountTargets/{}", "read mount-targets"),
    update: file_storage(
        "UpdateMountTarget",
        "mountTargets/{}",
        "manage mount-targets` (MOUNT_TARGET_UPDATE), `use vnics` and `use network-security-groups",
    ),
    list: file_storage("ListMountTargets", "mountTargets", "read mount-targets"),
};
const LUSTRE: Calls = Calls {
    kind: Kind::OciLustre,
    get: lustre(
        "GetLustreFileSystem",
        "lustreFileSystems/{}",
        "read lustre-file-system",
    ),
    update: lustre(
        "UpdateLustreFileSystem",
        "lustreFileSystems/{}",
        "manage lustre-file-system",
    ),
    list: lustre(
        "ListLustreFileSystems",
        "lustreFileSystems",
        "read lustre-file-system",
    ),
};

pub const GET_FILE_SYSTEM: Call =
    file_storage("GetFileSystem", "fileSystems/{}", "read file-systems");
pub const GET_EXPORT: Call = file_storage("GetExport", "exports/{}", "read export-sets");
const LIST_FILE_SYSTEMS: Call = file_storage("ListFileSystems", "fileSystems", "read file-systems");
const LIST_EXPORTS: Call = file_storage("ListExports", "exports", "read export-sets");
const GET_EXPORT_SET: Call = file_storage("GetExportSet", "exportSets/{}", "read export-sets");
const LIST_DOMAINS: Call = Call {
    name: "ListAvailabilityDomains",
    api: Api::Identity,
    path: "availabilityDomains",
    permission: "inspect compartments",
};

/// A mount target or a Lustre file system, as a reply gives it.
#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct WireStorage {
    pub id: String,
    compartment_id: String,
    #[serde(default, deserialize_with = "or_empty")]
    display_name: String,
    subnet_id: SubnetId,
    pub export_set_id: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    private_ip_ids: Vec<EndpointId>,
    #[serde(default, deserialize_with = "or_empty")]
    mount_target_ipv6_ids: Vec<EndpointId>,
    management_service_address: Option<String>,
    lnet: Option<String>,
    file_system_name: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub nsg_ids: Groups,
    lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    locks: Vec<Lock>,
    #[serde(flatten)]
    pub tags: Tagged,
}

#[derive(Clone, Debug, Deserialize)]
struct Lock {
    r#type: String,
}

impl WireStorage {
    pub fn state(&self) -> State {
        match self.lifecycle_state.as_str() {
            word @ "FAILED" => State::Failed(word.to_owned()),
            word if is_final(word) => State::Gone(word.to_owned()),
            "ACTIVE" if self.locks.iter().any(|lock| lock.r#type == "FULL") => State::Locked,
            "ACTIVE" => State::Ready,
            word => State::Settling(word.to_owned()),
        }
    }

    /// It is its own only endpoint. A list gives no `version`.
    pub fn into_facts(self, kind: Kind, version: Option<String>, location: Location) -> [Fact; 4] {
        let storage = Storage {
            state: self.state(),
            name: self.display_name,
            compartment: Some(self.compartment_id),
            subnets: vec![self.subnet_id.clone()],
            export_set: self.export_set_id,
            interfaces: [self.private_ip_ids, self.mount_target_ipv6_ids].concat(),
            serving: Serving {
                status: self.lifecycle_state,
                mount_name: self.file_system_name,
                lnet: self.lnet,
                addresses: self
                    .management_service_address
                    .iter()
                    .filter_map(|address| address.parse().ok())
                    .collect(),
                ..Serving::default()
            },
            location,
            ..Storage::new(&self.id, kind)
        };
        let (resource, all_tags) = (storage.reference(), self.tags.flat());
        let endpoint = Endpoint {
            at: EndpointRef {
                resource: resource.clone(),
                id: self.id.as_str().into(),
                holder: self.id.into(),
                network: None,
            },
            state: storage.state.clone(),
            subnet: self.subnet_id,
            status: String::new(),
            zone: None,
            addresses: Vec::new(),
            groups: self.nsg_ids,
            tags: self.tags.freeform_tags,
            version,
            record: Record::default(),
        };
        [
            Fact::Endpoint(endpoint.at.clone(), Some(endpoint.clone())),
            Fact::Endpoints(
                resource.clone(),
                Endpoints {
                    found: vec![endpoint],
                    ..Endpoints::default()
                },
            ),
            Fact::Tags(resource.clone(), all_tags),
            Fact::Storage(resource, storage),
        ]
    }
}

impl Calls {
    pub fn of(service: Service) -> Result<&'static Self, CloudError> {
        [&MOUNT_TARGETS, &LUSTRE]
            .into_iter()
            .find(|calls| calls.kind.service() == service)
            .ok_or_else(unsupported)
    }

    /// The resources in a compartment. Lists keep deleted ones for a long time, and those are left out.
    pub async fn all_in(
        &self,
        oci: &Oci,
        compartment: &str,
    ) -> Result<Vec<WireStorage>, CloudError> {
        let mut all: Vec<WireStorage> = if self.list.api == Api::FileStorage {
            in_every_domain(oci, &self.list, compartment).await?
        } else {
            oci.read_all(&self.list, "", &[("compartmentId", compartment)])
                .await?
        };
        all.retain(|found| !matches!(found.state(), State::Gone(_)));
        Ok(all)
    }

    /// Replaces the members that `body` has.
    pub async fn replace(
        &self,
        oci: &Oci,
        id: &str,
        version: Option<&str>,
        body: &Value,
    ) -> Result<(), CloudError> {
        let etag = version
            .ok_or_else(|| Fault::Rejected.saying(format!("{} gave no ETag", self.get.name)))?;

        oci.put(&self.update, id, etag, body).await
    }
}

/// File Storage lists one availability domain at a time.
async fn in_every_domain<T: DeserializeOwned>(
    oci: &Oci,
    list: &Call,
    compartment: &str,
) -> Result<Vec<T>, CloudError> {
    #[derive(Deserialize)]
    struct Domain {
        name: String,
    }
    let place = ("compartmentId", compartment);
    let domains = oci.read_all::<Domain>(&LIST_DOMAINS, "", &[place]).await?;
    let in_one = async |domain: Domain| {
        oci.read_all(list, "", &[place, ("availabilityDomain", &domain.name)])
            .await
    };
    Ok(each(domains, in_one).await?.into_iter().flatten().collect())
}

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct FileSystem {
    id: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub display_name: String,
    lifecycle_state: String,
    #[serde(flatten)]
    tags: Tagged,
}

/// Each live file system in a compartment, by its OCID.
pub async fn file_systems(
    oci: &Oci,
    compartment: &str,
) -> Result<BTreeMap<String, FileSystem>, CloudError> {
    let mut all: Vec<FileSystem> = in_every_domain(oci, &LIST_FILE_SYSTEMS, compartment).await?;
    all.retain(|found| !is_final(&found.lifecycle_state));
    Ok(all
        .into_iter()
        .map(|found| (found.id.clone(), found))
        .collect())
}

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Export {
    pub id: String,
    pub export_set_id: String,
    pub file_system_id: String,
    lifecycle_state: String,
}

/// The live exports for which the field `key` is `id`.
pub async fn exports(oci: &Oci, key: &str, id: &str) -> Result<Vec<Export>, CloudError> {
    let mut exports: Vec<Export> = oci.read_all(&LIST_EXPORTS, "", &[(key, id)]).await?;
    exports.retain(|export| !is_final(&export.lifecycle_state));
    Ok(exports)
}

/// A mount target's exports, each with its file system's tags.
pub async fn children(oci: &Oci, storage: &Storage) -> Result<Vec<Child>, CloudError> {
    let Some(export_set) = &storage.export_set else {
        return Ok(Vec::new());
    };
    let exports = exports(oci, "exportSetId", export_set).await?;
    let mut known = match &storage.compartment {
        Some(compartment) if exports.len() > FEW_FILE_SYSTEMS => {
            let all = file_systems(oci, compartment).await?.into_iter();
            all.map(|(id, found)| (id, found.tags.flat())).collect()
        }
        _ => BTreeMap::new(),
    };
    let mut children = Vec::new();
    for Export {
        id, file_system_id, ..
    } in exports
    {
        // It may be in another compartment than its mount target.
        if !known.contains_key(&file_system_id) {
            let tags: Tagged = oci.get(&GET_FILE_SYSTEM, &file_system_id).await?;
            known.insert(file_system_id.clone(), tags.flat());
        }
        children.push(Child {
            id,
            tags: known[&file_system_id].clone(),
            tagged: file_system_id,
        });
    }
    Ok(children)
}

/// The mount targets through which a file system or an export is served.
pub async fn mount_targets_of(oci: &Oci, ocid: &str) -> Result<BTreeSet<ResourceRef>, CloudError> {
    let exports = if type_of(ocid) == Some("export") {
        vec![oci.get(&GET_EXPORT, ocid).await?]
    } else {
        exports(oci, "fileSystemId", ocid).await?
    };
    mount_targets_serving(oci, &exports).await
}

pub async fn mount_targets_serving(
    oci: &Oci,
    exports: &[Export],
) -> Result<BTreeSet<ResourceRef>, CloudError> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ExportSet {
        compartment_id: String,
        availability_domain: String,
    }

    let mut mount_targets = BTreeSet::new();
    for set_id in BTreeSet::from_iter(exports.iter().map(|export| export.export_set_id.as_str())) {
        let set: ExportSet = oci.get(&GET_EXPORT_SET, set_id).await?;
        let query = [
            ("compartmentId", set.compartment_id.as_str()),
            ("availabilityDomain", &set.availability_domain),
            ("exportSetId", set_id),
        ];
        let listed: Vec<WireStorage> = oci.read_all(&MOUNT_TARGETS.list, "", &query).await?;
        let serving = listed
            .iter()
            .filter(|found| found.export_set_id.as_deref() == Some(set_id));
        mount_targets
            .extend(serving.map(|found| ResourceRef::new(MOUNT_TARGETS.kind.service(), &found.id)));
    }
    Ok(mount_targets)
}
