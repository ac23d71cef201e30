//! Holds each of a mount's options against the table of the program that mounts.

use crate::core::catalog::mounting::Software;
use crate::core::catalog::options::{self, CONFLICTS, Effect, FOR_NFS_3};
use crate::diagnosis::causes::OptionCause;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::mount::{Mount, split};

/// What makes the mount fail or go elsewhere, so that no path is worth following.
pub fn obstacle(context: &CheckContext) -> Option<Finding> {
    let mount = &context.mount;
    let refused = || {
        mount
            .options
            .iter()
            .find_map(|option| refusal(mount, option))
    };
    of_version(context)
        .or_else(refused)
        .or_else(|| of_conflict(mount))
        .or_else(|| of_kerberos(context))
        .or_else(|| of_diversion(mount))
}

/// The options that are not known to be harmless, and that no check can judge.
pub fn doubts(context: &CheckContext) -> Vec<Finding> {
    let mount = &context.mount;
    let doubt = |option: &str| {
        let (name, value) = split(option);
        let shown = || match (
            options::has_public_value(name),
            options::is_listed(name) && !value.is_empty(),
        ) {
            (true, _) => option.to_owned(),
            (false, true) => format!("{name}=***"),
            (false, false) => name.to_owned(),
        };
        let unchecked = |needs| OptionCause::Unchecked {
            option: shown(),
            needs,
        };
        let cause = match (options::effect(mount.software, option), name) {
            (None, _) => OptionCause::Unknown { option: shown() },
            (Some(Effect::Unchecked(needs)), _) => unchecked(needs),
            (_, "sec") if value != "sys" => unchecked("the node's keytab and its Kerberos realm"),
            (_, "nconnect") if value != "1" && context.mounting.software.is_aws_helper() => {
                unchecked("several connections to storage for which AWS supports one")
            }
            (_, "proto") if value == "tcp6" && mount.software.is_aws_helper() => {
                unchecked("the address that the mount helper hands to NFS")
            }
            (_, "migration") if mount.version.is_none() => {
                unchecked("getting NFS 4.0, the only version that takes it")
            }
            (_, "resvport")
                if mount.software == Software::KernelNfs && !mount.has_privileged_port =>
            {
                unchecked("the order in which the kubelet passes it and noresvport")
            }
            (_, "region") if Some(value) != context.storage.region() => {
                unchecked("storage in that region")
            }
            (Some(Effect::Harmless | Effect::Used | Effect::Refused | Effect::Diverts), _) => {
                return None;
            }
        };
        Some(Check::Client.unknown(cause))
    };
    mount.options.iter().filter_map(doubt).collect()
}

fn of_version(context: &CheckContext) -> Option<Finding> {
    let (mount, served) = (&context.mount, context.mounting.nfs_versions);
    let (asked, advised) = (mount.version.as_ref()?, served.first()?);
    let is_asked = |version: &&str| version == asked || version.split('.').next() == Some(asked);
    let cause = OptionCause::NfsVersion {
        asked: asked.clone(),
        served,
    };
    let fix = mount.adding(&format!("nfsvers={advised}"));
    (!served.iter().any(is_asked)).then(|| Check::MountTarget.no(cause).fixed_by([fix]))
}

fn refusal(mount: &Mount, option: &str) -> Option<Finding> {
    let name = split(option).0;
    let finding = match options::effect(mount.software, option) {
        Some(Effect::Refused) => Check::Client.no(OptionCause::Refused {
            option: name.to_owned(),
            is_for_s3_files: mount.software == Software::S3FilesHelper,
        }),
        None if !mount.software.is_aws_helper() && options::is_for_aws_helper(name) => {
            Check::MountTarget.no(OptionCause::NeedsHelper {
                option: name.to_owned(),
            })
        }
        _ => return None,
    };
    Some(finding.fixed_by([mount.dropping(name)]))
}

fn of_conflict(mount: &Mount) -> Option<Finding> {
    let named = |name: &str| {
        mount
            .options
            .iter()
            .find(|option| split(option).0.eq_ignore_ascii_case(name))
    };
    let mut of_helper = CONFLICTS
        .into_iter()
        .filter(|_| mount.software.is_aws_helper());
    let of_helper = of_helper.find_map(|[one, other]| named(one).zip(named(other)));
    let mut versions = mount.version_options().into_iter();
    let (first, second) = (versions.next(), versions.next());
    let version = mount.version.as_deref().unwrap_or_default();
    let of_nfs_3 = FOR_NFS_3
        .into_iter()
        .find_map(named)
        .filter(|_| version.starts_with('4'));
    let misplaced = of_nfs_3.or(named("migration").filter(|_| version != "4.0"));
    let (kept, dropped) = of_helper.or(first.zip(second.or(misplaced)))?;
    let cause = OptionCause::Conflict {
        options: [kept, dropped].map(str::to_owned),
    };
    let mut options = mount.own_options();
    options.retain(|option| option != dropped);
    Some(
        Check::Client
            .no(cause)
            .fixed_by([Fix::MountOptions(options)]),
    )
}

fn of_kerberos(context: &CheckContext) -> Option<Finding> {
    let mount = &context.mount;
    let cause = OptionCause::NoKerberos {
        flavour: mount.flavour.clone(),
    };
    let is_refused = mount.flavour.starts_with("krb5")
        && !mount.flavour.contains(':')
        && !context.mounting.has_kerberos;
    is_refused.then(|| Check::Client.no(cause).fixed_by([mount.dropping("sec")]))
}

fn of_diversion(mount: &Mount) -> Option<Finding> {
    let has_other_family = mount
        .address
        .is_some_and(|address| Some(address.is_ipv6()) != mount.is_ipv6);
    let diverts = |option: &&str| {
        options::effect(mount.software, option) == Some(Effect::Diverts)
            || has_other_family && split(option).0 == "proto"
    };
    let option = mount.options.iter().find(diverts)?.to_owned();
    Some(Check::MountTarget.unknown(OptionCause::Diverts { option }))
}
