//! The causes that lie in a node or its driver, and the reasons why not every client could be found.

use crate::core::model::ids::{NetworkId, NodeId, SubnetId};

const INSTALL: &str = "install it, and let its DaemonSet tolerate the node's taints";
const UNPLACED: &str = "the node cannot be found in the storage's account and region";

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
    /// The pod's error says that the driver is not registered, and the node could not be looked at.
    DriverReportedMissing = "driver_reported_missing"
        => ("the pod's events show that the driver is not registered on the node: {INSTALL}");
    /// The pod's error says that the node lacks a kernel module or a mount program.
    KernelClientMissing = "kernel_client_missing" => (
        "the pod's events show that the node lacks the kernel client or the mount program for this storage: use a node image that has it, or install it when the node starts"
    );
    /// Every check passes, and the pod still waits after a failed mount.
    Unexplained { pointer: &'static str } = "unexplained_error" => (
        "every check passes, but the pod still waits after a failed mount; unless that was just repaired, and the kubelet tries again within about two minutes, the error points to {pointer}"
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
        "{cluster} has no running node in this account and region, and {}{}",
        if *serves_fargate { "no Fargate profile" } else { "Fargate cannot mount this kind of storage" },
        checked_group.as_ref().map_or_else(String::new, |group| format!(
            "; its managed nodes and Fargate pods carry {group} by default, so the rules are checked for that group"
        ))
    );
    /// The cluster has no node pool.
    NoNodePools { cluster: String } = "cluster_has_no_node_pools" => ("{cluster} has no node pool in its compartment");
    /// This account cannot see a subnet of a Fargate profile.
    SubnetUnseen { subnet: SubnetId, pool: String } = "pool_subnet_not_visible"
        => ("{subnet}, a subnet of {pool}, cannot be seen from this account");
    /// The cluster security group, which Fargate pods carry, cannot be found.
    ClusterGroupMissing { cluster: String, profile: String } = "cluster_group_not_found"
        => ("the group that EKS made for {cluster}, which the pods of {profile} carry, cannot be found");
    /// The instance that `--node` names is not running.
    InstanceNotRunning { id: NodeId } = "instance_not_running" => ("{id} is not running in this account and region");
    /// The Kubernetes node's instance is not running in the storage's account and region.
    NodeElsewhere = "node_instance_not_found" => ("{UNPLACED}: its instance is not running here");
    /// The Kubernetes node names no instance, and no interface has its address.
    NoInterface = "node_interface_not_found" => ("{UNPLACED}: it names no instance, and no interface has its address");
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
