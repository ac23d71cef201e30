//! The causes of the check `mount_target`.

use std::collections::BTreeSet;
use std::net::IpAddr;

use crate::core::join;
use crate::core::model::ids::EndpointId;

/// Nodes and an endpoint that have no address family in common.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct FamilyMismatch {
    pub endpoint: EndpointId,
    pub of_nodes: &'static str,
    pub of_storage: &'static str,
}

impl std::fmt::Display for FamilyMismatch {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self {
            endpoint,
            of_nodes,
            of_storage,
        } = self;
        write!(
            f,
            "the nodes have only {of_nodes}, and {endpoint} is mounted only over {of_storage}"
        )
    }
}

causes! { MountTargetCause {
    /// The volume's address or name fits several pieces of storage.
    SeveralFit { error: String } = "storage_ambiguous" => ("it is not known what is mounted: {error}");
    /// The storage that the volume names is gone, is not the cloud's, or is in another account or region.
    StorageNotFound { error: String } = "storage_not_found" => (
        "{error}: the volume names storage that is gone or is not the cloud's, or these credentials are for another account or region; to read several accounts, use --profiles"
    );
    /// FSx does not list the volume that Trident names.
    VolumeNotListed { name: String } = "volume_not_listed" => (
        "FSx lists no volume {name} in this account and region: it lists one that Trident has just made only some minutes later, and a qtree never; or else the volume is gone"
    );
    /// The storage cannot be read, and the pod's error says that it has no mount target, or none in the node's zone.
    ReportedMissing { in_zone: bool } = "mount_target_reported_missing" => (
        "the pod's error shows that the file system has no mount target{}",
        if *in_zone { " in the node's zone" } else { "" }
    );
    /// The storage has no mount target or interface that works.
    NoEndpoint { noun: &'static str } = "no_mount_target" => ("it has no {noun} that works, so no client can reach it");
    /// No mount target exports the OCI file system.
    NotExported = "not_exported" => ("no mount target exports it, so no client can reach it");
    /// The storage lists an interface that this account cannot see.
    InterfaceUnseen { endpoints: Vec<EndpointId> } = "interface_not_visible" => (
        "the interface of {} cannot be seen: it is still being created, or is another account's",
        join(endpoints, ", ")
    );
    /// The node's zone has no mount target.
    NoneInZone { zone: String, served: BTreeSet<String> } = "no_mount_target_in_zone"
        => ("there is no mount target in {zone}, only in {}", join(served, ", "));
    /// The node is outside the zone of a One Zone file system.
    OutsideOneZone { zone: String, served: BTreeSet<String> } = "outside_one_zone" => (
        "there is no mount target in {zone}, only in {}, and a One Zone file system can have no other: run the pods there, or mount across zones with the option az",
        join(served, ", ")
    );
    /// The zone of a node or a mount target is not known.
    ZonesUnknown = "zone_unknown" => ("the cloud does not say in which zones the nodes and the mount targets are");
    /// The mount names an address that the storage does not have.
    WrongAddress { address: IpAddr, served: BTreeSet<IpAddr> } = "wrong_address"
        => ("the mount names the address {address}, but the storage is mounted at {}", join(served, ", "));
    /// The nodes and the storage have no address family in common.
    NoCommonFamily { mismatch: FamilyMismatch } = "no_common_address_family" => (
        "{mismatch}: give the storage a dual-stack endpoint, or the nodes {} addresses",
        mismatch.of_storage
    );
    /// Nodes with only IPv6 may reach the storage through NAT64.
    MayUseNat64 { mismatch: FamilyMismatch, unread: Option<String> } = "may_use_nat64" => (
        "{mismatch}; {}",
        match unread {
            None => "with DNS64 they may get there through a NAT gateway, if the storage admits that gateway's address".to_owned(),
            Some(error) => format!("whether DNS64 is on could not be read: {error}"),
        }
    );
}}
