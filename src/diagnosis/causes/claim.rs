//! The causes for which a claim gets no volume, apart from its controller's role.

use crate::core::catalog::classes::{PROVISIONER_SECRET, Values};
use crate::core::join;
use crate::core::model::ids::{GroupId, NetworkId, ResourceId, SubnetId};

/// How many access points a message names.
const MOST_NAMED: usize = 3;

/// What is known of a file system's access points.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct AccessPoints {
    pub count: Option<usize>,
    /// Those that no PersistentVolume of the cluster has.
    pub unused: Vec<String>,
}

impl std::fmt::Display for AccessPoints {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.count
            .iter()
            .try_for_each(|count| write!(f, "; it has {count}"))?;
        if self.unused.is_empty() {
            return Ok(());
        }
        let named = join(self.unused.iter().take(MOST_NAMED), ", ");
        write!(
            f,
            ", of which {} belong to no volume of this cluster, such as {named}",
            self.unused.len()
        )
    }
}

causes! { ClaimCause {
    /// The claim names no StorageClass, and no PersistentVolume fits it.
    NoClass = "claim_without_class" => (
        "the claim names no StorageClass, so nothing makes a volume for it, and no PersistentVolume without a class fits it: give both the same storageClassName, or name a class that provisions"
    );
    /// The claim's StorageClass does not exist.
    ClassNotFound { class: String } = "class_not_found"
        => ("there is no StorageClass {class}, and no PersistentVolume with that class fits the claim");
    /// The StorageClass lacks a parameter that its driver needs.
    ParameterMissing { class: String, any_of: &'static [&'static str] } = "class_parameter_missing"
        => ("the StorageClass {class} lacks the parameter {}, which its driver needs", join(*any_of, " or "));
    /// A parameter has a value that the driver refuses.
    ParameterInvalid { class: String, key: String, wanted: Values } = "class_parameter_invalid"
        => ("the parameter {key} of the StorageClass {class} has to be {wanted}");
    /// The StorageClass has a parameter that its driver is not known to read.
    ParameterUnknown { class: String, key: String } = "class_parameter_unknown"
        => ("the StorageClass {class} has the parameter {key}, which its driver is not known to read: check its spelling");
    /// The parameters do not go together, or make a path that an access point cannot have.
    ParametersRefused { class: String, why: String } = "class_parameters_refused"
        => ("the driver refuses the StorageClass {class}: {why}");
    /// What the StorageClass names is not in the account and region.
    NotFound { class: String, id: String } = "class_resource_not_found"
        => ("the StorageClass {class} names {id}, which is not in this account and region");
    /// The StorageClass names another account's file system, and no Secret with a role there.
    OtherAccount { class: String, id: ResourceId, account: String } = "class_names_other_account" => (
        "the StorageClass {class} names {id}, which is in {account}, and the controller looks only in its own: name a Secret that has awsRoleArn, a role of that account, in the parameters {PROVISIONER_SECRET} and {PROVISIONER_SECRET}space"
    );
    /// A group of the StorageClass is not in the VPC of its subnet.
    GroupNotFound { class: String, group: GroupId, network: NetworkId } = "class_group_not_found"
        => ("the StorageClass {class} names {group}, which is not in {network}, the network of its subnet");
    /// The groups that a new Lustre file system would get do not admit each other on port 988.
    LustreGroupsClosed { class: String, groups: String } = "class_groups_closed" => (
        "the StorageClass {class} gives a new file system {groups}, and no rule lets its servers reach each other on port 988, without which it is not made"
    );
    /// The file system that the driver made for the claim has failed.
    CreationFailed { id: Option<ResourceId>, details: Option<String> } = "file_system_creation_failed" => (
        "the driver made {} for the claim, and its creation failed{}; delete it and the claim once that is mended",
        id.as_deref().unwrap_or("a file system"),
        details.as_ref().map_or(": its FailureDetails in `aws fsx describe-file-systems` say why".to_owned(), |text| format!(": {text}"))
    );
    /// The driver has made several file systems for one claim.
    SeveralFileSystems { ids: Vec<String> } = "file_system_made_repeatedly" => (
        "the driver makes another file system each time it tries again, and {} are tagged for this claim, each of them billed: {}; upgrade the driver, delete the claim and all of these, and make the claim anew",
        ids.len(), join(ids, ", ")
    );
    /// The claim's error says that FSx may not use the S3 bucket of the StorageClass.
    BucketDenied { class: String, holder: String } = "s3_path_denied" => (
        "FSx is denied the S3 path of the StorageClass {class}: either the role of {holder} lacks s3:ListBucket on that bucket, or the bucket's policy refuses it"
    );
    /// The claim's error says that the controller may not set up FSx's service-linked role.
    NoLinkedRole = "service_linked_role_denied" => (
        "the controller may not set up FSx's service-linked role: its role needs iam:CreateServiceLinkedRole, and for a link to S3 also iam:AttachRolePolicy and iam:PutRolePolicy"
    );
    /// The file system has as many access points as it may.
    Quota { points: AccessPoints } = "access_point_quota" => (
        "the file system has reached its quota of access points{points}: delete those that no cluster uses, or use another file system"
    );
    /// Access points have all the GIDs in the StorageClass's range.
    NoFreeGid { class: String, points: AccessPoints } = "gid_range_used_up" => (
        "the file system's access points have every GID in the range of the StorageClass {class}{points}: use another range, or set uid and gid"
    );
    /// The cluster has no pod of the driver's controller.
    ControllerMissing { driver: &'static str } = "controller_missing"
        => ("no pod has the name or the label of the controller of {driver}, without which nothing makes a volume: see whether the driver is installed");
    /// The driver's controller is not running.
    ControllerDown { driver: &'static str, namespace: String, state: String, why: Option<String> } = "controller_not_running" => (
        "the controller of {driver} is not running: its pod in {namespace} is in the state {state}{}",
        why.as_ref().map_or_else(String::new, |why| format!("; the scheduler says: {why}"))
    );
    /// The provisioner has begun, and has reported no failure.
    UnderWay = "provisioning_under_way" => ("the provisioner has begun to make the claim's volume, and has reported no failure yet");
    /// Kubernetes has handed the claim to its provisioner, which has said nothing.
    ProvisionerSilent { provisioner: Option<String> } = "provisioner_silent" => (
        "the provisioner{} has not taken up the claim, and has written no event; if that lasts, the provisioner is not running, goes by another name, or lacks RBAC rights, which its log then shows",
        provisioner.as_ref().map_or_else(String::new, |name| format!(" {name}"))
    );
    /// The controller's subnet has no default route, and its VPC no endpoint for an API that it calls.
    ApiUnreachable { services: Vec<&'static str>, subnet: SubnetId, network: NetworkId } = "api_unreachable" => (
        "the driver's controller cannot reach AWS's API of {}: {subnet} has no default route, and {network} no such endpoint with private DNS",
        join(services, " or ")
    );
    /// The groups of a VPC endpoint do not admit the controller.
    EndpointClosed { service: &'static str, endpoint: String, groups: String } = "api_endpoint_closed" => (
        "the driver's controller cannot reach AWS's API of {service}: its name leads to {endpoint}, and no rule of {groups} admits the controller on port 443"
    );
    /// Only the regional STS can be reached, and the controller may call the global one.
    GlobalSts = "sts_not_regional" => (
        "only the regional endpoint of STS can be reached, and old releases of the driver call the global one: set AWS_STS_REGIONAL_ENDPOINTS=regional in the controller"
    );
}}
