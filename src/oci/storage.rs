//! The calls about storage. A mount target and a Lustre file system hold their groups alike, and differ only in `Service`.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde::Deserialize;

use super::Oci;
use super::client::{Api, Call};
use super::wire::{Tagged, is_final, or_empty, type_of};
use crate::core::model::{Groups, Kind, State};
use crate::core::outcome::Problem;

/// A kind of resource that has `nsgIds`.
#[derive(Debug)]
pub struct Service {
    pub kind: Kind,
    ocid_type: &'static str,
    pub get: Call,
    pub update: Call,
    list: Call,
    /// Whether its list is asked for by availability domain.
    zonal: bool,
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

pub const MOUNT_TARGETS: Service = Service {
    kind: Kind::OciMountTarget,
    ocid_type: "mounttarget",
    get: file_storage("GetMountTarget", "mountTargets/{}", "read mount-targets"),
    update: file_storage(
        "UpdateMountTarget",
        "mountTargets/{}",
        "manage mount-targets` (MOUNT_TARGET_UPDATE), `use vnics` and `use network-security-groups",
    ),
    list: file_storage("ListMountTargets", "mountTargets", "read mount-targets"),
    zonal: true,
};
const LUSTRE: Service = Service {
    kind: Kind::OciLustre,
    ocid_type: "lustrefilesystem",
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
    zonal: false,
};
pub const SERVICES: [&Service; 2] = [&MOUNT_TARGETS, &LUSTRE];

pub const GET_FILE_SYSTEM: Call =
    file_storage("GetFileSystem", "fileSystems/{}", "read file-systems");
pub const GET_EXPORT: Call = file_storage("GetExport", "exports/{}", "read export-sets");
const LIST_EXPORTS: Call = file_storage("ListExports", "exports", "read export-sets");
const GET_EXPORT_SET: Call = file_storage("GetExportSet", "exportSets/{}", "read export-sets");
pub const LIST_DOMAINS: Call = Call {
    name: "ListAvailabilityDomains",
    api: Api::Identity,
    path: "availabilityDomains",
    permission: "inspect compartments",
};

#[derive(Clone, Debug, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct Resource {
    pub id: String,
    pub compartment_id: String,
    #[serde(default, deserialize_with = "or_empty")]
    pub display_name: String,
    pub subnet_id: String,
    pub export_set_id: Option<String>,
    #[serde(default, deserialize_with = "or_empty")]
    pub nsg_ids: Groups,
    pub lifecycle_state: String,
    #[serde(default, deserialize_with = "or_empty")]
    locks: Vec<Lock>,
    #[serde(flatten)]
    pub tags: Tagged,
}

#[derive(Clone, Debug, Deserialize)]
struct Lock {
    r#type: String,
}

impl Resource {
    pub fn state(&self) -> State {
        match self.lifecycle_state.as_str() {
            word if is_final(word) => State::Gone(word.to_owned()),
            "ACTIVE" if self.locks.iter().any(|lock| lock.r#type == "FULL") => State::Locked,
            "ACTIVE" => State::Ready,
            word => State::Settling(word.to_owned()),
        }
    }
}

impl Service {
    pub fn of(ocid: &str) -> Option<&'static Self> {
        SERVICES
            .into_iter()
            .find(|service| Some(service.ocid_type) == type_of(ocid))
    }

    /// The resources in a compartment that are not deleted.
    pub async fn all_in(&self, oci: &Oci, compartment: &str) -> Result<Vec<Resource>, Problem> {
        #[derive(Deserialize)]
        struct Domain {
            name: String,
        }
        let place = ("compartmentId", compartment);
        let mut all: Vec<Resource> = Vec::new();
        if self.zonal {
            for domain in oci.list::<Domain>(&LIST_DOMAINS, "", &[place]).await? {
                all.extend(
                    oci.list(
                        &self.list,
                        "",
                        &[place, ("availabilityDomain", &domain.name)],
                    )
                    .await?,
                );
            }
        } else {
            all = oci.list(&self.list, "", &[place]).await?;
        }
        all.retain(|resource| !is_final(&resource.lifecycle_state));
        Ok(all)
    }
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
pub async fn exports(oci: &Oci, key: &str, id: &str) -> Result<Vec<Export>, Problem> {
    let mut exports: Vec<Export> = oci.list(&LIST_EXPORTS, "", &[(key, id)]).await?;
    exports.retain(|export| !is_final(&export.lifecycle_state));
    Ok(exports)
}

/// The ids of the mount targets through which a file system or an export is served.
pub async fn mount_targets_of(
    oci: &Oci,
    ocid: &str,
    event_time: Option<Timestamp>,
) -> Result<BTreeSet<String>, Problem> {
    #[derive(Deserialize)]
    #[serde(rename_all = "camelCase")]
    struct ExportSet {
        compartment_id: String,
        availability_domain: String,
    }
    let exports = if type_of(ocid) == Some("export") {
        vec![
            oci.get_versioned::<Export>(&GET_EXPORT, ocid, event_time)
                .await?
                .0,
        ]
    } else {
        exports(oci, "fileSystemId", ocid).await?
    };
    let mut ids = BTreeSet::new();
    for set_id in exports
        .iter()
        .map(|export| export.export_set_id.as_str())
        .collect::<BTreeSet<_>>()
    {
        let set: ExportSet = oci.get(&GET_EXPORT_SET, set_id).await?;
        let query = [
            ("compartmentId", set.compartment_id.as_str()),
            ("availabilityDomain", &set.availability_domain),
            ("exportSetId", set_id),
        ];
        let listed: Vec<Resource> = oci.list(&MOUNT_TARGETS.list, "", &query).await?;
        ids.extend(
            listed
                .into_iter()
                .filter(|found| found.export_set_id.as_deref() == Some(set_id))
                .map(|found| found.id),
        );
    }
    Ok(ids)
}
