//! The causes that lie in a node or its driver, and the reasons why not every client could be found.

use ipnet::IpNet;

use crate::core::catalog::drivers::{Input, Releases, Version};
use crate::core::join;
use crate::core::model::ids::{NetworkId, NodeId, SubnetId};
use crate::core::ownership::owner::ACCOUNT_TAG;

pub(super) const INSTALL: &str = "install it, and let its DaemonSet tolerate the node's taints";
const UNPLACED: &str = "the node cannot be found in the region and the accounts that were read";
const HALF: &str = "only the storage's side of the path can be checked, and not the client's routes, ACL, groups and DNS";
const JOIN: &str = "if it is in another account, give --profiles that account's and the storage's";

causes! { ClientCause {
    /// The pod is on no node.
    Unscheduled { why: Option<String> } = "pod_unscheduled" => (
        "the pod is on no node, so nothing has tried to mount{}",
        why.as_ref().map_or_else(String::new, |why| format!(": {why}"))
    );
    /// No node fits the volume's `nodeAffinity`.
    NoEligibleNode = "no_eligible_node"
        => ("no node can take a pod with this volume now: see the volume's nodeAffinity");
    /// The pod's node has been deleted.
    NodeGone { name: String } = "node_gone" => ("the node {name} no longer exists");
    /// The node is not `Ready`.
    NodeNotReady = "node_not_ready" => ("the node is not Ready, so its kubelet may mount nothing");
    /// Fargate and virtual nodes cannot mount this kind of storage.
    ServerlessUnsupported = "serverless_unsupported" => ("Fargate and virtual nodes cannot mount this kind of storage");
    /// A volume of the type `nfs` is on Fargate or a virtual node.
    ServerlessInTree = "serverless_nfs_volume" => (
        "Fargate and virtual nodes are only known to mount volumes of the CSI driver, and this one has the type nfs"
    );
    /// The driver's node plugin is on the node, and is not running.
    PluginDown { driver: &'static str, namespace: String, state: String } = "plugin_not_running"
        => ("the node plugin of {driver} is not running: its pod in {namespace} is in the state {state}");
    /// The node has no pod of the driver's node plugin.
    PluginMissing { driver: &'static str } = "plugin_missing"
        => ("the node plugin of {driver} is not running: the node has no pod of it");
    /// The plugin runs, and has not registered with the kubelet.
    RegistrationFailed { driver: &'static str, namespace: String } = "driver_registration_failed" => (
        "the driver {driver} is not registered on the node, although its plugin runs there: read the log of that pod's registrar in {namespace}"
    );
    /// The node's `CSINode` lacks the driver.
    DriverNotRegistered { driver: &'static str } = "driver_not_registered"
        => ("the driver {driver} is not registered on the node: {INSTALL}");
    /// The node plugin was killed at its memory limit.
    PluginOutOfMemory { driver: &'static str, namespace: String, limit: Option<String> } = "plugin_out_of_memory" => (
        "the node plugin of {driver}, in {namespace}, was killed for lack of memory{}, and the node's mounts fail or hang while it is down: give it more",
        limit.as_ref().map_or_else(String::new, |limit| format!(" at its limit of {limit}"))
    );
    /// A pod that is not ready made its mount through an earlier pod of the node plugin.
    PluginNewerThanMount { driver: &'static str } = "plugin_newer_than_mount" => (
        "a new mount would work, but the pod is not ready, and the node plugin of {driver} was replaced after it started, which can leave its mount hanging: recreate the pod"
    );
    /// The node's release of the driver refuses a part of the volume.
    ReleaseRefuses { input: Input, releases: Releases, version: Version } = "driver_version_refuses"
        => ("the driver takes {input} only {releases}, and the node runs {version}");
    /// Only some releases of the driver take a part of the volume, and the node's is not known.
    ReleaseUnknown { input: Input, releases: Releases } = "driver_version_unknown"
        => ("the driver takes {input} only {releases}, and no tag of the plugin's image shows its release");
    /// Fargate does not take a handle that starts with `efs:`.
    FargateHandlePrefix = "fargate_handle_prefix" => (
        "Fargate refuses a handle that starts with efs:, as driver 3 writes them: make a PersistentVolume whose handle starts with fs-"
    );
    /// AWS's documents disagree on whether Fargate can mount this kind of storage.
    ServerlessDisputed = "serverless_support_unclear"
        => ("the driver's manual says that Fargate can mount this kind of storage, and the EKS guide that it cannot");
    /// The node does not fit the volume's `nodeAffinity`.
    OutsideAffinity = "node_affinity_mismatch"
        => ("the node does not fit the volume's nodeAffinity, so its kubelet refuses to mount it");
    /// The volume's `lustreSubnetCidr` does not hold the node's primary address.
    OutsideLnetRange { range: IpNet } = "lnet_range_misses_node" => (
        "the node's primary address is not in {range}, the volume's lustreSubnetCidr: it mounts only if a second VNIC is, and that one's rules were not checked"
    );
}}

causes! { DiscoveryCause {
    /// A read of the nodes or pools failed, so some clients may not have been checked.
    Unread { error: String } = "clients_unread" => ("not all the clients could be read: {error}");
    /// The storage has no owner, and its network is not known.
    NoOwner = "no_owner" => ("it has no owner whose nodes could be checked: name one with --cluster");
    /// The storage has no owner, and its network has no cluster.
    NoCluster { network: NetworkId } = "no_cluster_in_network"
        => ("it has no owner, and no cluster is in {network}: name one with --cluster, or a node with --node");
    /// The cluster has no running node that could mount the storage.
    NoNodes { cluster: String, serves_fargate: bool, checked_group: Option<String> } = "cluster_has_no_nodes" => (
        "{cluster} has no running node in the region and the accounts that were read, and {}{}",
        if *serves_fargate { "no Fargate profile" } else { "Fargate cannot mount this kind of storage" },
        checked_group.as_ref().map_or_else(String::new, |group| format!(
            "; its managed nodes and Fargate pods carry {group} by default, so the rules are checked for that group"
        ))
    );
    /// The cluster has no node pool, and no self-managed node.
    NoNodePools { cluster: String } = "cluster_has_no_node_pools" => ("{cluster} has no node pool or self-managed node in its own compartment, or in one that is configured");
    /// This account cannot see a subnet of a Fargate profile or a node group.
    SubnetUnseen { subnet: SubnetId, pool: String } = "pool_subnet_not_visible"
        => ("{subnet}, a subnet of {pool}, cannot be seen from this account");
    /// The cluster security group, which Fargate pods carry, cannot be found.
    ClusterGroupMissing { cluster: String, profile: String } = "cluster_group_not_found"
        => ("the group that EKS made for {cluster}, which the pods of {profile} carry, cannot be found");
    /// The instance that `--node` names is not running.
    InstanceNotRunning { id: NodeId } = "instance_not_running" => ("{id} is not running in the region and the accounts that were read");
    /// The Kubernetes node's instance is not running in the region and the accounts that were read.
    NodeElsewhere = "node_instance_not_found" => ("{UNPLACED}, so {HALF}; {JOIN}");
    /// The client is known only by the address or the range that `--node` gives.
    OnlyAddress = "client_known_by_address" => ("from an address alone, {HALF}; for the whole path, name its instance or its pod, and read its account too");
    /// The storage's account has no cluster of its owner's name, and several others have one.
    SeveralAccounts { clusters: Vec<String> } = "owner_in_several_accounts" => (
        "its owner may be any of {}: choose one with --cluster, or put its account's id in the storage's tag {ACCOUNT_TAG}",
        join(clusters, ", ")
    );
    /// The storage's tag `mountlink:account` names an account that was not read.
    AccountNotRead { account: String } = "owner_account_not_read"
        => ("its tag {ACCOUNT_TAG} puts an owner in the account {account}, which was not read: the tag takes an account's id, and --profiles needs a profile for that");
    /// The Kubernetes node names no instance, and no interface has its address.
    NoInterface = "node_interface_not_found" => ("{UNPLACED}: it names no instance, and no interface has its address; {JOIN}");
    /// The Kubernetes node names no instance, and several interfaces have its address.
    SeveralInterfaces = "node_interface_ambiguous"
        => ("{UNPLACED}: it names no instance, and several interfaces have its address");
    /// The Kubernetes node is in no node pool that could be read.
    NoPool { doubt: Option<Box<DiscoveryCause>> } = "node_pool_not_found" => (
        "{UNPLACED}: {}",
        doubt.as_ref().map_or("no node pool has it; name its cluster with --cluster".to_owned(), ToString::to_string)
    );
    /// The Kubernetes node's address fits several node pools.
    SeveralPools = "node_pool_ambiguous" => ("{UNPLACED}: it may be in any of several node pools");
}}
