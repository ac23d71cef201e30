//! What a failed mount's error says, and which causes it fits.

use super::causes::firewall::RuleRemark;
use super::causes::{
    AclCause, Cause, ClientCause, CommonCause, DnsCause, GroupCause, MountTargetCause, OptionCause,
    PathCause, PolicyCause, RoleCause, RouteCause, VolumeCause,
};
use crate::core::catalog::drivers::Releases;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Symptom {
    NoSandbox,
    NotAttached,
    Unregistered,
    PluginUnreachable,
    MissingClient,
    NoTunnelPort,
    AttributeRefused,
    FsGroupSlow,
    FsGroupFailed,
    SubPathFailed,
    /// The kubelet's list of what it still waits for, which says nothing about why.
    Summary,
    NoTargetInZone,
    NoMountTarget,
    NoFileSystem,
    CrossAccountName,
    Unresolved,
    NoCredentials,
    NoDirectory,
    NoFile,
    Denied,
    Rejected,
    TimedOut,
    Reset,
    /// Trident passes on only the exit status.
    BareFailure,
    Other,
}

use Symptom::*;

/// It starts like a phrase of `MissingClient`, and means something else.
const ANOTHER_ERROR: &str = "no such device or address";

/// In lower case. The first row that fits applies, so a phrase that ends an error comes before one that starts it:
/// AWS's mount helper begins five errors with "Failed to resolve".
const PHRASES: [(Symptom, &[&str]); 25] = [
    (NoSandbox, &["create pod sandbox"]),
    (NotAttached, &["external-attacher"]),
    (Unregistered, &["list of registered csi drivers"]),
    (PluginUnreachable, &["csi.sock"]),
    (
        MissingClient,
        &[
            "unknown filesystem type",
            "modules loaded?",
            "/sbin/mount.<type> helper",
            "no such device",
            "modprobe: fatal: module",
            "oci-fss-utils",
        ],
    ),
    (NoTunnelPort, &["failed to locate an available port"]),
    (AttributeRefused, &["volume context property"]),
    (FsGroupSlow, &["setting volume ownership for"]),
    (FsGroupFailed, &["applyfsgroup failed"]),
    (SubPathFailed, &["create subpath", "prepare subpath"]),
    (Summary, &["unmounted volumes="]),
    (NoTargetInZone, &["no matching mount target in the az"]),
    (
        NoMountTarget,
        &["cannot find mount target for the file system"],
    ),
    (NoFileSystem, &["is not found"]),
    (
        CrossAccountName,
        &["not available when the crossaccount option is used"],
    ),
    (TimedOut, &["cannot connect to file system mount target"]),
    (
        Unresolved,
        &[
            "failed to resolve",
            "name or service not known",
            "can't parse nid",
        ],
    ),
    (NoCredentials, &["credentials"]),
    (
        NoDirectory,
        &["reason given by server: no such file or directory"],
    ),
    (NoFile, &["no such file or directory", "does not exist"]),
    (
        Denied,
        &["access denied", "permission denied", "not permitted"],
    ),
    (
        Rejected,
        &[
            "incorrect mount option",
            "invalid argument",
            "invalidargument",
            "not supported",
        ],
    ),
    (
        TimedOut,
        &[
            "timed out",
            "timeout",
            "deadline",
            "is the mgs running?",
            "no route to host",
        ],
    ),
    (Reset, &["connection reset", "connection refused"]),
    (BareFailure, &["error mounting nfs volume"]),
];

/// All the phrases that are sought in errors.
pub fn known_phrases() -> impl Iterator<Item = &'static str> {
    let phrases = PHRASES
        .iter()
        .flat_map(|(_, phrases)| phrases.iter().copied());
    phrases
        .chain([ANOTHER_ERROR])
        .chain(super::provisioning::known_phrases())
}

impl Symptom {
    pub fn of(message: &str) -> Self {
        let text = message.to_lowercase().replace(ANOTHER_ERROR, "");
        let row = PHRASES
            .iter()
            .find(|(_, phrases)| phrases.iter().any(|phrase| text.contains(phrase)));
        row.map_or(Other, |(symptom, _)| *symptom)
    }

    /// Where to look, once the cloud's side is known to be right.
    pub fn pointer(self) -> &'static str {
        match self {
            NotAttached => {
                "the driver's controller, or a CSIDriver object that is missing, so that Kubernetes waits for an attachment"
            }
            Unregistered => "a driver that had not yet registered on the node",
            PluginUnreachable => "a node plugin that was not running at the time",
            NoTargetInZone => "a zone that had no mount target at the time",
            NoMountTarget => "a file system that had no mount target at the time",
            NoFileSystem => {
                "a driver whose role is in another account or region than the file system, since the name did not resolve either"
            }
            Unresolved | CrossAccountName => {
                "the resolver of the node or of the driver's pod, or a mount target that was less than 90 seconds old"
            }
            NoCredentials => "the role of the driver's node plugin, which the option iam needs",
            NoDirectory | NoFile => "a directory that does not exist on the storage",
            Denied => "the policies of the role that mounts, or an export policy that no API shows",
            Rejected => "a mount option or a version that the node's client does not take",
            TimedOut | Reset | Summary => {
                "a firewall on the node, a network policy for the driver's pod, or a plugin that lacks memory"
            }
            BareFailure => {
                "the volume's export policy, which only ONTAP's own API shows, and which a clone keeps from its source; the log of the driver's plugin has the rest of the error"
            }
            NoSandbox | MissingClient | AttributeRefused | NoTunnelPort | FsGroupSlow
            | FsGroupFailed | SubPathFailed | Other => {
                "the node itself: read the log of the driver's plugin there"
            }
        }
    }

    /// Whether a mount fails in this way if the cause holds. What was merely not read is no cause.
    pub fn fits(self, cause: &Cause) -> bool {
        let symptoms: &[Self] = match cause {
            Cause::Option(OptionCause::Unknown { .. })
            | Cause::Volume(VolumeCause::NotUnderstood { .. })
            | Cause::Client(ClientCause::ReleaseUnknown { .. } | ClientCause::ServerlessDisputed) => {
                &[Rejected, AttributeRefused]
            }
            Cause::Client(ClientCause::PluginOutOfMemory { .. }) => {
                &[PluginUnreachable, TimedOut, Reset]
            }
            Cause::Dns(DnsCause::CrossAccountName) => &[CrossAccountName],
            Cause::Dns(DnsCause::NoCrossAccountZone { .. }) => &[CrossAccountName, Unresolved],
            Cause::Dns(DnsCause::Dns64 { .. }) => &[TimedOut],
            Cause::Dns(_) => &[Unresolved, NoFileSystem],
            Cause::MountTarget(
                MountTargetCause::ReportedMissing { in_zone: true }
                | MountTargetCause::ZonesUnknown,
            ) => &[NoTargetInZone],
            Cause::MountTarget(MountTargetCause::ReportedMissing { in_zone: false }) => {
                &[NoMountTarget]
            }
            Cause::Group(GroupCause::Unclear { rule })
                if rule
                    .remarks
                    .iter()
                    .any(|remark| matches!(remark, RuleRemark::Unread(_))) =>
            {
                &[]
            }
            Cause::Common(CommonCause::Unsettled { .. })
            | Cause::Option(OptionCause::Diverts { .. })
            | Cause::MountTarget(MountTargetCause::MayUseNat64 { unread: None, .. })
            | Cause::Route(
                RouteCause::NotFollowed { .. }
                | RouteCause::ThroughNat { .. }
                | RouteCause::Split { .. },
            )
            | Cause::Acl(AclCause::BlocksRequests { .. } | AclCause::BlocksReplies { .. })
            | Cause::Group(_) => &[TimedOut],
            Cause::Policy(PolicyCause::RootSquashed { .. }) => &[FsGroupFailed, SubPathFailed],
            Cause::Policy(PolicyCause::Malformed { .. }) => &[],
            Cause::Policy(_)
            | Cause::Role(
                RoleCause::LacksPermission { .. }
                | RoleCause::PermissionUnclear { .. }
                | RoleCause::TrustUnclear { .. },
            ) => &[Denied],
            Cause::Path(PathCause::DirectoryMayBeMissing { .. }) => &[NoDirectory, Denied],
            Cause::Path(PathCause::DirectoryMissing { .. })
            | Cause::Volume(VolumeCause::AccessPointAsPath { .. }) => &[NoDirectory],
            _ => &[],
        };
        symptoms.contains(&self)
    }
}

/// Whether a doubt is about what was so when a pod mounted, and so ends once a pod on that node has the volume.
pub fn is_refuted_by_mount(cause: &Cause) -> bool {
    matches!(
        cause,
        Cause::Client(
            ClientCause::ReleaseUnknown {
                releases: Releases::From(_),
                ..
            } | ClientCause::ServerlessDisputed
        ) | Cause::Policy(PolicyCause::NoPolicy { .. } | PolicyCause::Overlay { .. })
            | Cause::Dns(DnsCause::NoCrossAccountZone { .. })
            | Cause::Role(RoleCause::Unchecked { .. })
            | Cause::Volume(VolumeCause::NeedsSecret { .. })
    )
}
