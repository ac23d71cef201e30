//! The AWS provider's resource for each kind, and its arguments apart from groups and tags.

use serde_json::Value as Json;

use crate::core::catalog::kinds::Kind;
use crate::terraform::hcl::Value;
use crate::terraform::resource::Resource;
use crate::terraform::table::Row::{self, Blocks, If, OrZero, Take, Unless, Within, Without};
use crate::terraform::table::Table;

/// A resource type and its arguments.
pub type Mapping = (&'static str, Table);

pub struct Mappings {
    pub file_system: Mapping,
    pub mount_target: Option<Mapping>,
    /// Adds what no call returns, given the file system's reply.
    pub finish: fn(Resource, &Json) -> Resource,
}

/// `None` for what is not storage on AWS.
pub fn mappings(kind: Kind) -> Option<Mappings> {
    let plain = |r#type, table| Mappings {
        file_system: (r#type, table),
        mount_target: None,
        finish: |resource, _| resource,
    };
    Some(match kind {
        Kind::Efs => Mappings {
            mount_target: Some(("aws_efs_mount_target", EFS_MOUNT_TARGET)),
            ..plain("aws_efs_file_system", EFS)
        },
        Kind::S3files => Mappings {
            mount_target: Some(("aws_s3files_mount_target", S3_FILES_MOUNT_TARGET)),
            ..plain("aws_s3files_file_system", S3_FILES)
        },
        Kind::FsxLustre => plain("aws_fsx_lustre_file_system", LUSTRE),
        Kind::FsxOntap => Mappings {
            finish: |resource, _| resource.secret(None, "fsx_admin_password"),
            ..plain("aws_fsx_ontap_file_system", ONTAP)
        },
        Kind::FsxOpenzfs => plain("aws_fsx_openzfs_file_system", OPENZFS),
        Kind::FsxWindows => Mappings {
            finish: finish_windows,
            ..plain("aws_fsx_windows_file_system", WINDOWS)
        },
        Kind::FsxFileCache => Mappings {
            finish: finish_cache,
            ..plain("aws_fsx_file_cache", FILE_CACHE)
        },
        Kind::OciMountTarget
        | Kind::OciLustre
        | Kind::EksNode
        | Kind::EksAddon
        | Kind::GkeCluster => return None,
    })
}

fn finish_windows(resource: Resource, reply: &Json) -> Resource {
    let directory = &reply["WindowsConfiguration"]["SelfManagedActiveDirectoryConfiguration"];
    let has_secret = directory["DomainJoinServiceAccountSecret"]
        .as_str()
        .is_some_and(|arn| !arn.is_empty());
    if directory.is_null() || has_secret {
        return resource;
    }
    resource.secret(Some("self_managed_active_directory"), "password")
}

fn finish_cache(resource: Resource, reply: &Json) -> Resource {
    let resource = resource.ignore(Value::Reference(
        "copy_tags_to_data_repository_associations".into(),
    ));
    if reply.get("Associations").is_some() {
        return resource;
    }
    resource
        .ignore(Value::Reference("data_repository_association".into()))
        .remark("For a cache with no data_repository_association, the provider reads all those of the region.")
}

/// In any other mode AWS works the number out, so it is no setting.
const CHOSEN: &[&str] = &["USER_PROVISIONED"];
const IOPS: Table = &[Take("mode"), If("Mode", CHOSEN, &[Take("iops")])];
const SCHEDULE: Row = Take("daily_automatic_backup_start_time weekly_maintenance_start_time");
const DISKS: Row = Unless(
    "StorageType",
    &["INTELLIGENT_TIERING"],
    &[Take("storage_capacity")],
);
const PLACE: Row = Take("storage_type subnet_ids[] kms_key_id");

const EFS: Table = &[
    Take(
        "availability_zone_name performance_mode throughput_mode provisioned_throughput_in_mibps encrypted kms_key_id",
    ),
    Blocks(
        "lifecycle_policy=LifecyclePolicies",
        &[Take(
            "transition_to_ia transition_to_archive transition_to_primary_storage_class",
        )],
    ),
    Blocks(
        "protection=FileSystemProtection",
        // AWS gives a replica this value, which nobody may configure.
        &[Unless(
            "ReplicationOverwriteProtection",
            &["REPLICATING"],
            &[Take("replication_overwrite=ReplicationOverwriteProtection")],
        )],
    ),
];

const EFS_MOUNT_TARGET: Table = &[Take("subnet_id ip_address ipv6_address")];
const S3_FILES: Table = &[Take("bucket prefix role_arn kms_key_id")];
const S3_FILES_MOUNT_TARGET: Table = &[Take("subnet_id ipv4_address ipv6_address")];

const LUSTRE: Table = &[
    Take("file_system_type_version"),
    DISKS,
    PLACE,
    Within(
        "LustreConfiguration",
        &[
            Take(
                "deployment_type per_unit_storage_throughput throughput_capacity drive_cache_type efa_enabled",
            ),
            Take("data_compression_type copy_tags_to_backups automatic_backup_retention_days"),
            SCHEDULE,
            Within(
                "DataRepositoryConfiguration",
                &[Take(
                    "import_path export_path imported_file_chunk_size auto_import_policy",
                )],
            ),
            Blocks(
                "data_read_cache_configuration",
                &[Take("sizing_mode size=SizeGiB")],
            ),
            Blocks("log_configuration", &[Take("level destination")]),
            Blocks("metadata_configuration", IOPS),
            Blocks(
                "root_squash_configuration",
                &[Take("root_squash no_squash_nids[]")],
            ),
        ],
    ),
];

/// The provider takes one of ONTAP's two throughputs, and for these it reads the total.
const FIRST_GENERATION: &[&str] = &["SINGLE_AZ_1", "MULTI_AZ_1"];

const ONTAP: Table = &[
    DISKS,
    PLACE,
    Within(
        "OntapConfiguration",
        &[
            Take(
                "deployment_type preferred_subnet_id ha_pairs endpoint_ip_address_range route_table_ids[]",
            ),
            If(
                "DeploymentType",
                FIRST_GENERATION,
                &[Take("throughput_capacity")],
            ),
            Unless(
                "DeploymentType",
                FIRST_GENERATION,
                &[Take("throughput_capacity_per_ha_pair")],
            ),
            Take("automatic_backup_retention_days"),
            SCHEDULE,
            Blocks("disk_iops_configuration", IOPS),
        ],
    ),
];

const ROOT_VOLUME: Table = &[
    Take("data_compression_type record_size_kib read_only copy_tags_to_snapshots"),
    Blocks(
        "nfs_exports",
        &[Blocks(
            "client_configurations",
            &[Take("clients options[]")],
        )],
    ),
    Blocks(
        "user_and_group_quotas",
        &[Take("type id storage_capacity_quota_gib")],
    ),
];

const OPENZFS: Table = &[
    DISKS,
    PLACE,
    Within(
        "OpenZFSConfiguration",
        &[
            Take(
                "deployment_type throughput_capacity preferred_subnet_id endpoint_ip_address_range route_table_ids[]",
            ),
            Take("copy_tags_to_backups copy_tags_to_volumes automatic_backup_retention_days"),
            SCHEDULE,
            Blocks("disk_iops_configuration", IOPS),
            Blocks(
                "read_cache_configuration",
                &[
                    Take("sizing_mode"),
                    If("SizingMode", CHOSEN, &[Take("size=SizeGiB")]),
                ],
            ),
        ],
    ),
    Blocks(
        "root_volume_configuration=Volumes.OpenZFSConfiguration",
        ROOT_VOLUME,
    ),
];

const DIRECTORY: Table = &[
    Take(
        "domain_name dns_ips[] organizational_unit_distinguished_name file_system_administrators_group",
    ),
    Take("domain_join_service_account_secret"),
    Without("DomainJoinServiceAccountSecret", &[Take("username")]),
];

const WINDOWS: Table = &[
    DISKS,
    PLACE,
    Within(
        "WindowsConfiguration",
        &[
            Take(
                "deployment_type throughput_capacity preferred_subnet_id active_directory_id aliases[]=Aliases.Name",
            ),
            Take("copy_tags_to_backups"),
            OrZero("automatic_backup_retention_days"),
            SCHEDULE,
            Blocks(
                "audit_log_configuration",
                &[Take(
                    "file_access_audit_log_level file_share_access_audit_log_level audit_log_destination",
                )],
            ),
            Blocks("disk_iops_configuration", IOPS),
            Blocks(
                "self_managed_active_directory=SelfManagedActiveDirectoryConfiguration",
                DIRECTORY,
            ),
        ],
    ),
];

const FILE_CACHE: Table = &[
    Take("file_cache_type file_cache_type_version storage_capacity subnet_ids[] kms_key_id"),
    Blocks(
        "lustre_configuration",
        &[
            Take("deployment_type per_unit_storage_throughput weekly_maintenance_start_time"),
            Blocks("metadata_configuration", &[Take("storage_capacity")]),
        ],
    ),
    Blocks(
        "data_repository_association=Associations",
        &[
            Take("file_cache_path data_repository_path data_repository_subdirectories[]"),
            Blocks("nfs", &[Take("version dns_ips[]")]),
        ],
    ),
];

/// The flag of `aws fsx update-volume` that takes a volume's exports.
pub const VOLUME_FLAG: &str = "open-zfs-configuration";

/// The block of an access point that says how to create its directory.
pub fn directory_block(kind: Kind) -> &'static str {
    if kind == Kind::S3files {
        "creation_permissions"
    } else {
        "creation_info"
    }
}
