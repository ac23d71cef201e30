//! The causes of the checks `policy` and `path`.

use crate::core::join;
use crate::core::model::ids::{ResourceId, ShareId};

/// How a file system's policy refuses a mount.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    pub action: String,
    /// The statement that denies it. With none, it is only that no statement allows it.
    pub statement: Option<String>,
}

impl std::fmt::Display for Refusal {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let action = &self.action;
        match &self.statement {
            Some(statement) => write!(f, "{statement} of its policy denies {action} to this mount"),
            None => write!(
                f,
                "its policy allows {action} to no client that mounts like this one, anonymously"
            ),
        }
    }
}

fn alternatives(with_iam: bool, access_point: Option<&ShareId>) -> String {
    let with_iam = with_iam.then(|| "with the option iam and a role that is allowed".to_owned());
    let through = access_point.map(|id| format!("through the access point {id}"));
    join(with_iam.into_iter().chain(through), ", or ")
}

fn adding(remark: &Option<String>) -> String {
    join(remark.iter().map(|remark| format!("; {remark}")), "")
}

causes! { PolicyCause {
    /// The mount uses `iam` or an access point without `tls`.
    OptionNeedsTls = "option_needs_tls" => ("the option iam and access points work only with the option tls");
    /// The file system policy admits only mounts with TLS.
    NeedsTls { refusal: Refusal } = "policy_requires_tls" => ("{refusal}; it would mount with the option tls");
    /// The file system policy refuses this mount, and may admit one with a role or through an access point.
    NeedsIdentity { refusal: Refusal, with_iam: bool, access_point: Option<ShareId> }
        = "policy_requires_role_or_access_point"
        => ("{refusal}; it may mount {}", alternatives(*with_iam, access_point.as_ref()));
    /// The file system policy refuses the mount.
    Refuses { refusal: Refusal } = "policy_refuses" => ("{refusal}");
    /// The role that mounts is in another account, and the file system's policy does not allow it.
    OtherAccountsRole { role: String, action: String } = "policy_lacks_other_account" => (
        "{role} is in another account, so the file system's policy has to allow it {action}, whatever its own policies say, and no statement does"
    );
    /// Whether a statement applies depends on the role, or on a condition that mountlink cannot evaluate.
    StatementUnclear { statement: String, action: String } = "policy_statement_unclear" => (
        "whether {statement} of its policy applies to {action} depends on the role that mounts, or on a condition that cannot be evaluated"
    );
    /// Only the policies of the role that mounts can allow it.
    UpToRole { action: String, unread: Option<String> } = "policy_depends_on_role"
        => ("its policy does not allow {action}, so the policies of the role that mounts have to{}", adding(unread));
    /// The storage has no policy, and by default only a role that is allowed may mount it.
    NoPolicy { action: String, unread: Option<String> } = "no_policy_depends_on_role"
        => ("it has no policy, so the policies of the role that mounts have to allow {action}{}", adding(unread));
    /// The server refuses a mount without `iam`, and the policy has a condition on who mounts.
    Anonymous { statement: String } = "anonymous_mount_refused" => (
        "without the option iam the mount is anonymous, so that no condition on roles in {statement} of its policy can hold, and the server refuses it: add iam, and name the roles as principals"
    );
    /// The server refuses the node by an export policy that no API of the cloud shows.
    HiddenExportPolicy = "export_policy_refuses" => (
        "the server refuses the node, so the volume's export policy does not admit it; only ONTAP's own API shows that policy, and a clone keeps its source's"
    );
    /// The export takes only privileged source ports, and an overlay network may translate the plugin's.
    Overlay { export: String } = "plugin_behind_overlay" => (
        "the export options of {export} take only source ports below 1024, and the plugin's pod is on an overlay network, whose translation may choose a higher one: run the node plugin with hostNetwork: true"
    );
    /// The kubelet cannot set up the volume for the pod, because root is squashed.
    RootSquashed { setting: String } = "root_squashed" => (
        "it is mounted, but {setting}, so the kubelet can neither apply an fsGroup nor make a subPath: stop squashing root for the nodes, or use neither"
    );
    /// The file system policy is malformed.
    Malformed { error: String } = "policy_unreadable" => ("its policy cannot be evaluated: {error}");
    /// No export option has the nodes among its sources.
    ExportExcludesNodes { export: String } = "export_excludes_nodes"
        => ("no export option of {export} has the nodes among its sources");
    /// The export options may admit only some of the nodes' addresses.
    ExportUnclear { export: String } = "export_sources_unclear"
        => ("the export options of {export} may have only some of the nodes' addresses among their sources");
    /// The export takes only privileged source ports, and the mount uses others.
    ExportNeedsPrivilegedPort { export: String } = "export_requires_privileged_port" => (
        "the export options of {export} take only source ports below 1024, and the mount's options choose higher ones"
    );
    /// The export takes only other values of the option `sec`.
    ExportFlavour { export: String, flavours: Vec<String> } = "export_requires_other_sec"
        => ("the export options of {export} take only sec={}", join(flavours, " or sec="));
}}

causes! { PathCause {
    /// The access point, volume or export does not exist.
    ShareMissing { storage: ResourceId, noun: &'static str, wanted: String } = "share_not_found"
        => ("{storage} has no {noun} for {wanted}");
    /// The storage virtual machine that the mount names does not exist.
    ServerMissing { storage: ResourceId, wanted: String } = "svm_not_found"
        => ("{storage} has no storage virtual machine {wanted}");
    /// The file system has no storage virtual machine.
    NoServer = "no_svm" => ("it has no storage virtual machine, so nothing can be mounted until one is made");
    /// The ONTAP volume has no junction path.
    NoJunctionPath { volume: String } = "no_junction_path"
        => ("{volume} has no junction path, so NFS clients cannot see it");
    /// The mount names another path than the export has.
    WrongExportPath { asked: String, path: String } = "wrong_export_path"
        => ("the mount names {asked}, but the file system is exported as {path}");
    /// The mount names another mount name than the Lustre file system has.
    WrongMountName { asked: String, name: String } = "wrong_mount_name"
        => ("the mount names /{asked}, but its mount name is {name}");
    /// The mount names another network of LNet than the Lustre file system is on.
    OtherLnet { asked: String, own: String } = "lnet_network_differs"
        => ("the mount names the LNet network {asked}, and the file system is on {own}");
    /// The server says that the mount's directory does not exist.
    DirectoryMissing { path: String } = "directory_missing" => (
        "the server says that the directory {path} does not exist: make it through a mount of its parent, or on EFS use an access point that creates it"
    );
    /// An access point does not create its root directory, which may not exist.
    DirectoryMayBeMissing { access_point: ShareId, path: String } = "access_point_directory_unclear" => (
        "the access point {access_point} has no settings to create its directory {path}, so a mount through it fails unless that exists already"
    );
    /// More access points are like that than the answer names.
    MoreDirectories { others: usize } = "more_access_points_unclear"
        => ("{others} more access points do not create their directories: explain the volume's own");
}}
