//! The check `client`: has the node what it takes to mount, and what do the pod's errors point to?

use crate::core::catalog::drivers::CSI_DRIVERS;
use crate::core::join;
use crate::diagnosis::causes::{ClientCause, VolumeCause};
use crate::diagnosis::clients::workload::{
    KubernetesNode, MountAgent, MountError, Observed, Plugin,
};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding};
use crate::diagnosis::mount::MountMethod;

const CHECK: Check = Check::Client;

/// How `mount` and the drivers say that the node lacks a kernel module or a mount program, in lower case.
const MISSING_CLIENT: [&str; 6] = [
    "unknown filesystem type",
    "modules loaded?",
    "/sbin/mount.<type> helper",
    "no such device",
    "modprobe: fatal: module",
    "oci-fss-utils",
];

/// It starts like one of those, and means something else.
const ANOTHER_ERROR: &str = "no such device or address";

const UNREGISTERED: &str = "list of registered csi drivers";

/// Phrases of errors, and what each points to once the cloud's side is known to be right. The first that fits applies.
const POINTERS: [(&[&str], &str); 8] = [
    (
        &["external-attacher"],
        "the driver's controller, or a CSIDriver object that is missing, so that Kubernetes waits for an attachment",
    ),
    (
        &[UNREGISTERED],
        "a driver that had not yet registered on the node",
    ),
    (
        &["failed to resolve", "name or service not known"],
        "the resolver of the node or of the driver's pod, or a mount target that was less than 90 seconds old",
    ),
    (
        &["credentials"],
        "the role of the driver's node plugin, which the option iam needs",
    ),
    (
        &["no such file or directory", "does not exist"],
        "a directory that does not exist on the storage",
    ),
    (
        &["access denied", "permission denied", "not permitted"],
        "the policies of the role that mounts, or an export policy that no API shows",
    ),
    (
        &[
            "incorrect mount option",
            "invalid argument",
            "not supported",
        ],
        "a mount option or a version that the node's client does not take",
    ),
    (
        &[
            "timed out",
            "timeout",
            "deadline",
            "connection reset",
            "connection refused",
        ],
        "a firewall on the node, a network policy for the driver's pod, or a plugin that lacks memory",
    ),
];

/// All the phrases that are sought in errors.
pub fn known_phrases() -> impl Iterator<Item = &'static str> {
    let pointers = POINTERS
        .iter()
        .flat_map(|(phrases, _)| phrases.iter().copied());
    pointers.chain(MISSING_CLIENT).chain([ANOTHER_ERROR])
}

pub fn check(machine: &KubernetesNode) -> Vec<Finding> {
    let mut findings = Vec::from_iter(
        machine
            .is_unready
            .then(|| CHECK.unknown(ClientCause::NodeNotReady)),
    );
    match &machine.agent {
        MountAgent::Unseen => {}
        MountAgent::Kubelet if machine.origin.is_serverless() => {
            findings.push(CHECK.unknown(ClientCause::ServerlessInTree))
        }
        MountAgent::Kubelet => {
            findings.push(CHECK.yes("the kubelet mounts it, and needs no driver"));
        }
        MountAgent::Platform => {
            findings.push(CHECK.yes("the platform mounts it, and needs no driver"))
        }
        MountAgent::Driver {
            driver,
            is_registered,
            plugin,
        } => findings.extend(of_driver(driver.name, is_registered, plugin)),
    }
    findings
}

/// A plugin that is down explains a missing registration, and so stands for both.
fn of_driver(
    driver: &'static str,
    is_registered: &Observed<bool>,
    plugin: &Observed<Option<Plugin>>,
) -> Vec<Finding> {
    if let Ok(Some(Plugin {
        namespace,
        trouble: Some(trouble),
        ..
    })) = plugin
    {
        return vec![CHECK.no(ClientCause::PluginDown {
            driver,
            namespace: namespace.clone(),
            state: trouble.clone(),
        })];
    }
    match (is_registered, plugin) {
        (Ok(false), Ok(Some(Plugin { namespace, .. }))) => {
            vec![CHECK.no(ClientCause::RegistrationFailed {
                driver,
                namespace: namespace.clone(),
            })]
        }
        (Ok(false), _) => vec![CHECK.no(ClientCause::DriverNotRegistered { driver })],
        (_, Ok(None)) => vec![CHECK.no(ClientCause::PluginMissing { driver })],
        (Ok(true), Ok(Some(_))) => vec![CHECK.yes(format!(
            "the driver {driver} is registered on the node, and its plugin is running"
        ))],
        _ => {
            let causes = [is_registered.as_ref().err(), plugin.as_ref().err()];
            causes
                .into_iter()
                .flatten()
                .map(|error| CHECK.unread(error))
                .collect()
        }
    }
}

fn says_any(error: &MountError, phrases: &[&str]) -> bool {
    let text = error.message.to_lowercase().replace(ANOTHER_ERROR, "");
    phrases.iter().any(|phrase| text.contains(phrase))
}

/// The cause that an error names by itself. Where the node's registrations were read, those are newer.
pub fn of_error(error: &MountError, sees_the_driver: bool) -> Option<Finding> {
    let cause = if says_any(error, &MISSING_CLIENT) {
        ClientCause::KernelClientMissing
    } else if says_any(error, &[UNREGISTERED]) && !sees_the_driver {
        ClientCause::DriverReportedMissing
    } else {
        return None;
    };
    error.ongoing.then(|| CHECK.no(cause))
}

/// A volume that is written for another kind of storage than it names.
pub fn of_kind(context: &CheckContext) -> Option<Finding> {
    let (kind, id) = (context.storage.kind, &context.storage.id);
    let kinds = context.question.selector.workload.as_ref()?.kinds;
    let is_nfs = !context.mounting.nfs_versions.is_empty();
    let written_for = match kinds {
        [] if context.question.volume.method == MountMethod::Kernel && !is_nfs => "NFS".to_owned(),
        [_, ..] if !kinds.contains(&kind) => join(kinds, " or "),
        _ => return None,
    };
    let shares_driver = CSI_DRIVERS
        .iter()
        .any(|driver| driver.kinds.contains(&kind) && driver.kinds.first() == kinds.first());
    Some(CHECK.no(VolumeCause::WrongKind {
        written_for,
        id: id.clone(),
        kind,
        shares_driver,
    }))
}

/// For an error that goes on although every check passes.
pub fn unexplained(error: &MountError) -> Finding {
    let pointer = POINTERS
        .iter()
        .find(|(phrases, _)| says_any(error, phrases))
        .map_or(
            "the node itself: read the log of the driver's plugin there",
            |(_, pointer)| pointer,
        );
    CHECK.unknown(ClientCause::Unexplained { pointer })
}
