//! The arguments of the OCI provider's resources, apart from groups, tags and references.

use crate::core::catalog::kinds::Kind;
use crate::terraform::table::Row::{self, Blocks, Take};
use crate::terraform::table::Table;

/// The resource type and the arguments of each kind that holds groups.
pub const GROUP_HOLDERS: [(Kind, &str, Table); 2] = [
    (
        Kind::OciMountTarget,
        "oci_file_storage_mount_target",
        MOUNT_TARGET,
    ),
    (
        Kind::OciLustre,
        "oci_lustre_file_storage_lustre_file_system",
        LUSTRE,
    ),
];

const PLACE: Row = Take("display_name compartment_id availability_domain");

const MOUNT_TARGET: Table = &[
    PLACE,
    Take("subnet_id requested_throughput idmap_type"),
    Blocks(
        "kerberos",
        &[
            Take("kerberos_realm is_kerberos_enabled"),
            Take("key_tab_secret_id current_key_tab_secret_version backup_key_tab_secret_version"),
        ],
    ),
    Blocks(
        "ldap_idmap",
        &[
            Take(
                "schema_type user_search_base group_search_base outbound_connector1id outbound_connector2id",
            ),
            Take(
                "cache_lifetime_seconds cache_refresh_interval_seconds negative_cache_lifetime_seconds",
            ),
        ],
    ),
];

pub const FILE_SYSTEM: Table = &[
    PLACE,
    Take("kms_key_id filesystem_snapshot_policy_id are_quota_rules_enabled"),
];

pub const EXPORT: Table = &[
    Take("path is_idmap_groups_for_sys_auth"),
    Blocks(
        "export_options",
        &[
            Take("source access allowed_auth[] require_privileged_source_port"),
            Take("identity_squash anonymous_uid anonymous_gid is_anonymous_access_allowed"),
        ],
    ),
];

const LUSTRE: Table = &[
    PLACE,
    Take("subnet_id file_system_name file_system_description capacity_in_gbs performance_tier"),
    Take("kms_key_id cluster_placement_group_id"),
    Blocks(
        "root_squash_configuration",
        &[Take(
            "identity_squash squash_uid squash_gid client_exceptions[]",
        )],
    ),
];
