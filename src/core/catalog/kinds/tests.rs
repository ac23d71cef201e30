use crate::core::catalog::kinds::*;
use crate::core::catalog::ports::Protocol;
use crate::core::catalog::services::EndpointKind;
use crate::core::catalog::services::Trigger;
use crate::core::join;
use crate::core::model::error::Fault;

#[test]
fn each_kind_and_its_service_name_each_other() {
    for service in Service::ALL {
        for kind in service.row().kinds {
            assert_eq!(kind.service(), service);
            assert_eq!(
                kind.row().ports.is_empty(),
                kind.category() != Category::Storage
            );
        }
    }
}

#[test]
fn each_cloud_has_its_services() {
    let names = |cloud| {
        let kinds = Service::storage_of(cloud).flat_map(|service| service.row().kinds);
        join(kinds, " ")
    };
    assert_eq!(
        names(Cloud::Aws),
        "efs fsx_lustre fsx_ontap fsx_openzfs fsx_windows s3files fsx_file_cache"
    );
    assert_eq!(names(Cloud::Oci), "oci_mount_target oci_lustre");
    assert_eq!(
        Vec::from_iter(Service::all_of(Cloud::Gcp)),
        [Service::GkeClusters]
    );
    assert_eq!(Service::Fsx.only_kind(), None);
    assert_eq!(Service::FileCache.only_kind(), Some(Kind::FsxFileCache));
}

fn storage_kinds() -> impl Iterator<Item = Kind> {
    let kinds = Service::ALL
        .into_iter()
        .flat_map(|service| service.row().kinds);
    kinds
        .copied()
        .filter(|kind| kind.category() == Category::Storage)
}

/// The names of the kinds of storage of which something holds.
fn kinds_where(holds: impl Fn(&KindRow) -> bool) -> String {
    join(storage_kinds().filter(|kind| holds(kind.row())), " ")
}

#[test]
fn the_ports_are_those_that_the_manual_gives() {
    let manual = include_str!("../../../../docs/reference/tags.md")
        .split_once("## Ports")
        .unwrap()
        .1;
    for kind in storage_kinds() {
        let row = manual
            .lines()
            .find(|line| line.starts_with('|') && line.contains(&format!("`{kind}`")));
        let cell = row.unwrap().split(['|', '(']).nth(2).unwrap();
        let (mut protocol, mut documented) = (Protocol::Tcp, Vec::new());
        for word in cell.split([' ', ',', ';']).filter(|word| !word.is_empty()) {
            match word {
                "TCP" => protocol = Protocol::Tcp,
                "UDP" => protocol = Protocol::Udp,
                range => {
                    let (first, last) = range.split_once('-').unwrap_or((range, range));
                    documented.push(Ports {
                        protocol,
                        first: first.parse().unwrap(),
                        last: last.parse().unwrap(),
                    });
                }
            }
        }
        assert_eq!(kind.row().ports, documented, "{kind}");
    }
}

#[test]
fn only_some_kinds_call_back_or_mount_with_fewer_ports() {
    assert_eq!(
        kinds_where(|row| row.calls_back),
        "fsx_lustre fsx_file_cache oci_lustre"
    );
    assert_eq!(
        kinds_where(|row| row.least_ports == Some(NFS_4)),
        "fsx_ontap fsx_openzfs"
    );
}

#[test]
fn advice_names_only_what_the_kinds_driver_and_terraform_resource_have() {
    let advised = |word| kinds_where(|row| row.driver_advice.contains(word));
    assert_eq!(advised("extraTags"), "fsx_lustre");
    assert_eq!(advised("access points"), "efs s3files");
    assert_eq!(
        advised("initial-freeform-tags-override"),
        "oci_mount_target oci_lustre"
    );

    let reverted_by = |argument| kinds_where(|row| row.reverting_argument == Some(argument));
    assert_eq!(reverted_by("security_groups"), "efs s3files");
    assert_eq!(reverted_by("nsg_ids"), "oci_mount_target oci_lustre");

    let parameter = |kind: Kind| match kind.row().native_fix {
        NativeFix::JsonParameter(_, name) | NativeFix::ListParameter(name) => {
            Some(format!("{kind}:{name}"))
        }
        _ => None,
    };
    assert_eq!(
        join(storage_kinds().filter_map(parameter), " "),
        "fsx_lustre:securityGroupIds oci_mount_target:nsgOcids oci_lustre:nsgIds"
    );
    assert_eq!(
        kinds_where(|row| row.native_fix == NativeFix::MountTargetArgument),
        "efs s3files"
    );
    assert_eq!(Kind::EksNode.row().native_fix, NativeFix::LaunchTemplate);
}

#[test]
fn only_oci_storage_is_known_as_a_drivers_by_its_name() {
    let prefixes = storage_kinds().filter_map(|kind| kind.row().driver_prefix);
    assert_eq!(join(prefixes, " "), "csi-fss- csi-lustre-");
}

#[test]
fn an_endpoint_is_called_what_holds_the_groups() {
    for kind in storage_kinds().chain([Kind::EksNode]) {
        let expected = match (kind.service().row().endpoint_kind, kind) {
            (EndpointKind::MountTargets, _) | (EndpointKind::Itself, Kind::OciMountTarget) => {
                "mount target"
            }
            (EndpointKind::Interfaces, _) => "interface",
            (EndpointKind::Itself, _) => "file system",
        };
        assert_eq!(kind.row().endpoint_noun, expected, "{kind}");
    }
}

#[test]
fn fsx_listens_for_its_own_events() {
    let names = Service::Fsx.row().triggers.iter().map(|(name, _)| name);
    assert_eq!(
        join(names, " "),
        "CreateFileSystem CreateFileSystemFromBackup CreateFileCache UpdateFileSystem TagResource UntagResource"
    );
}

#[test]
fn an_event_or_an_id_can_tell_each_service_of_storage_from_the_others() {
    let rows = Service::ALL.map(Service::row).into_iter();
    let (storage, others): (Vec<_>, Vec<_>) =
        rows.partition(|row| row.category == Category::Storage);
    let marks = storage
        .iter()
        .map(|row| format!("{}/{}", row.api, row.id_prefix));
    assert_eq!(
        join(marks, " "),
        "elasticfilesystem/fs- fsx/fs- s3files/fs- fsx/fc- mounttarget/ lustrefilesystem/"
    );
    for row in storage {
        let creates = |(event, _): &Trigger| event.to_lowercase().contains("create");
        assert!(row.triggers.iter().any(creates), "{}", row.api);
    }
    assert!(
        others
            .iter()
            .all(|row| row.triggers.is_empty() && row.api.is_empty())
    );
}

#[test]
fn only_a_service_that_some_regions_lack_can_be_absent() {
    let absent_by = |fault: Fault| {
        Vec::from_iter(
            Service::ALL
                .into_iter()
                .filter(|service| service.is_absent_by(&fault.saying(""))),
        )
    };
    let regional = [Service::S3files, Service::FileCache, Service::OciLustre];
    assert_eq!(absent_by(Fault::UnknownHost), regional);
    assert_eq!(absent_by(Fault::NotOffered), regional);
    assert_eq!(absent_by(Fault::Denied), []);
}
