//! The closed lists of words that a redacted world may keep as its keys, states and settings.
//!
//! A word that is missing here is replaced like a name. So a field or a state that worlds gain must be added.

/// Words with white space between them. Case does not count.
#[derive(Clone, Copy)]
pub struct List(pub &'static str);

impl List {
    pub fn has(self, word: &str) -> bool {
        let mut words = self.0.split_ascii_whitespace();
        words.any(|listed| listed.eq_ignore_ascii_case(word))
    }
}

/// The keys of a world, apart from those under which OCI's storage is listed.
pub const WORLD_FIELDS: List = List(
    "access_points account acls address always api associations attachments aws call cidr cidrs client_token cluster \
    clusters compartment compartments created defined_tags deny deny_kubernetes directories dns64 dns_hostnames dns_servers dns_support \
    domain egress endpoints exact export_set exports fail fargate_profiles faults file_system file_systems floating_routes \
    further_subnets group_references groups guest hidden id ingress instances interface ipv6 ipv6_address ipv6_cidr kind \
    kubernetes lifecycle_policies lock main max_groups mentioning mount_target name node node_pools nodes oci oidc_id path \
    peer peering_gateways peerings pod_identity_roles pod_identity_targets pod_interfaces pod_ranges policy prefix_lists \
    private_ips region root_volume route_table route_tables routes security_lists server servers state subnet subnets \
    system_tags tags tenancy transit_gateways unseen_groups user vcn vcns virtual_node_pools volumes vpc vpcs zone \
    zone_id \
    address_route_table group launch_template mode node_groups owner \
    access_point action allows answers arn context_keys decision hop_limit hosted_zones issuer limited_by missing \
    pod_identities private_dns profile records resource role roles service session_policy tag_keys target_role trust \
    vpc_endpoints \
    deny_all foreign_groups other_profiles",
);

/// The members that a snapshot adds to those of a cloud's reply.
pub const ADDED_MEMBERS: List = List(
    "AdministrativeActions AdministrativeActionType CreationToken Lifecycle NumberOfMountTargets Status VpcId \
    ipv6CidrBlocks peeringStatus \
    ipv4CidrBlocks lnet",
);

/// The states of resources, OCI's locks, and the ways in which a read fails.
pub const STATES: List = List(
    "active available created creating deleted deleting error expired failed inactive initiating-request misconfigured \
    misconfigured_unavailable needs_attention pending pending-acceptance provisioning rejected stopped terminated \
    terminating updating delete full deny not_in_region throttle",
);

/// The values of the settings in a cloud's reply, and the options of an export.
pub const SETTINGS: List = List(
    "2.10 2.12 2.15 after_1_access after_1_day after_7_days after_14_days after_30_days after_60_days after_90_days \
    after_180_days after_270_days after_365_days all automatic bursting cache_1 disabled elastic enabled error_only \
    failure_only file_system_update generalpurpose group hdd intelligent_tiering invalid krb5 krb5i krb5p ldap lz4 maxio \
    mbps_per_tb_125 mbps_per_tb_250 mbps_per_tb_500 mbps_per_tb_1000 multi_az_1 multi_az_2 new new_changed \
    new_changed_deleted nfs3 no_cache none peered pending persistent_1 persistent_2 proportional_to_throughput_capacity \
    provisioned read read_only read_write replicating revoked rfc2307 rfc2307bis root scratch_1 scratch_2 single_az_1 \
    single_az_2 single_az_ha_1 single_az_ha_2 ssd success_and_failure success_only sys user user_provisioned warn_error \
    warn_only zstd \
    all_squash async crossmnt insecure no_root_squash no_subtree_check nohide ro root_squash rw secure subtree_check sync \
    tcp tcp0 tcp1 tcp2",
);

/// The words of a firewall rule, apart from its numbers and its peer.
pub const RULE_WORDS: List = List("all allow deny from icmp icmpv6 stateless tcp udp");

/// The words of a policy's elements, of operators and of AWS's own condition keys.
pub const POLICY_KEY_WORDS: List = List(
    "Version Id Statement Sid Effect Principal NotPrincipal Action NotAction Resource NotResource Condition AWS Service \
    Federated CanonicalUser ForAllValues ForAnyValue ArnEquals ArnLike ArnNotEquals ArnNotLike Bool IpAddress NotIpAddress \
    Null StringEquals StringEqualsIgnoreCase StringLike StringNotEquals StringNotEqualsIgnoreCase StringNotLike \
    AccessedViaMountTarget AccessPointArn PrincipalAccount PrincipalArn PrincipalOrgID PrincipalTag ResourceTag \
    SecureTransport SourceAccount SourceArn SourceIp SourceVpc SourceVpce \
    AWSServiceName CreateAction iam RequestTag TagKeys",
);

/// The services and the names of the actions that IAM's simulator is asked about.
pub const ACTION_WORDS: List = List(
    "ec2 elasticfilesystem fsx iam s3 s3files sts \
    AssumeRole ClientMount ClientRootAccess ClientWrite CreateAccessPoint CreateFileCache CreateFileSystem \
    CreateServiceLinkedRole CreateVolume DeleteAccessPoint DescribeAccessPoints DescribeAvailabilityZones DescribeFileCaches \
    DescribeFileSystems DescribeMountTargets DescribeVolumes GetAccessPoint GetFileSystem ListAccessPoints ListBucket \
    ListFileSystems ListMountTargets ListTagsForResource TagResource TagSession",
);

/// What the simulator decides, and what limits a role.
pub const DECISIONS: List = List("allowed explicitDeny implicitDeny boundary organization");

/// The services whose VPC endpoints a driver may need.
pub const ENDPOINT_SERVICES: List = List(
    "ec2 eks-auth elasticfilesystem elasticfilesystem-fips fsx fsx-fips s3 s3files sts sts-fips",
);

/// The words of a read that Kubernetes refuses.
pub const KUBERNETES_READS: List = List(
    "get list csinodes events nodes persistentvolumeclaims persistentvolumes pods serviceaccounts storageclasses",
);

pub const KUBERNETES_FIELDS: List = List(
    "address addresses annotations apiVersion claimName claimRef conditions containerStatuses containers csi \
    deletionTimestamp driver drivers ephemeral eventTime hostIP hostNetwork hostPath initContainerStatuses involvedObject \
    ip key kind labels lastObservedTime lastTimestamp matchExpressions matchFields message metadata mountOptions name \
    namespace nfs nodeAffinity nodeName nodeSelectorTerms operator path persistentVolumeClaim phase podIP podIPs providerID \
    reason required running series server spec state status terminated type uid unschedulable values volumeAttributes \
    volumeHandle volumeMounts volumeName volumes waiting \
    accessModes env finalizers finishedAt fsGroup fsType image lastState limits memory nodePublishSecretRef \
    nodeStageSecretRef resources runAsGroup runAsNonRoot runAsUser securityContext startTime supplementalGroups value \
    valueFrom volumeMode \
    args envFrom ownerReferences parameters provisioner serviceAccountName storageClassName volumeBindingMode",
);

/// Versions, kinds, phases, conditions, operators, and the reasons of events and of containers' states.
pub const KUBERNETES_TERMS: List = List(
    "v1 storage.k8s.io/v1 CSINode Event Node PersistentVolume PersistentVolumeClaim Pod ServiceAccount StorageClass \
    DaemonSet Job ReplicaSet StatefulSet Immediate \
    Available Bound Failed Lost Pending Released Running Succeeded Unknown \
    InternalIP PodReadyToStartContainers PodScheduled Ready True False In NotIn Exists DoesNotExist Gt Lt \
    ClaimLost ExternalProvisioning FailedAttachVolume FailedBinding FailedCreatePodSandBox FailedMount Provisioning ProvisioningFailed \
    ProvisioningSucceeded VolumeMismatch WaitForFirstConsumer WaitForPodScheduled \
    Completed ContainerCannotRun ContainerCreating ContainerStatusUnknown CrashLoopBackOff CreateContainerConfigError \
    CreateContainerError ErrImagePull Error ImagePullBackOff InvalidImageName OOMKilled PodInitializing RunContainerError \
    StartError \
    VolumePermissionChangeInProgress kubernetes.io/pvc-protection \
    Block Filesystem ReadOnlyMany ReadWriteMany ReadWriteOnce ReadWriteOncePod",
);

/// The parts of an ARN or an OCID that come before its region, apart from the services and types of storage.
pub const ID_WORDS: List = List(
    "arn aws aws-cn aws-us-gov ec2 eks firehose iam kms logs s3 secretsmanager sts \
    ocid1 cluster compartment drg export exportset filesystem instance internetgateway ipv6 key localpeeringgateway natgateway \
    networksecuritygroup nodepool privateip routetable securitylist servicegateway subnet tenancy vcn virtualnode \
    virtualnodepool",
);

/// The words in the names of AWS's regions and zones, and in the zones' ids.
pub const PLACE_WORDS: List = List(
    "af ap ca cn eu gov il me mx sa us central east north northeast northwest south southeast southwest west \
    afs ape apne aps apse az cac caw cnn cnnw euc eun eus euw ilc mec mes mxc sae use usge usgw usw",
);
