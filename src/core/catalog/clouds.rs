//! The table of clouds: what their networks can do, and how they are read. A check asks this, never which cloud it is on.

use std::fmt;

use serde::{Deserialize, Serialize};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[cfg_attr(feature = "cli", derive(clap::ValueEnum))]
#[serde(rename_all = "snake_case")]
pub enum Cloud {
    Aws,
    Oci,
    Gcp,
}

/// How subnets, route tables, peerings and firewall rules are read.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Lookup {
    /// One call lists all those of a network or a region. What the list lacks is another account's.
    Listed,
    /// Each is read by its id, since it may be in any compartment.
    ById,
}

/// How a cluster's nodes are found.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum NodeDiscovery {
    /// Their tags name the cluster. So a name is all that identifies a cluster, and no service need list it.
    InstanceTags,
    /// The Kubernetes service lists the cluster's node pools.
    NodePools,
}

/// What one call changes of a route table.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum RouteUpdate {
    OneRoute,
    WholeTable,
}

pub struct Capabilities {
    pub lookup: Lookup,
    pub node_discovery: NodeDiscovery,
    pub route_update: RouteUpdate,
    /// How the id of an instance starts.
    pub instance_prefix: &'static str,
    /// The name of the group that an interface gets if it is given none.
    pub default_group: Option<&'static str>,
    /// Whether a list shows only one compartment, so that a cluster may be in another than its network.
    pub has_compartments: bool,
    /// Whether a network may be another account's, which has shared it.
    pub has_shared_networks: bool,
    pub has_network_acls: bool,
    pub has_security_lists: bool,
    pub has_dns64: bool,
    /// Whether the description of an endpoint gives its network and its addresses. If not, its subnet does.
    pub describes_endpoint_addresses: bool,
    /// Whether a NAT gateway passes traffic on to private networks, by its own subnet's routes.
    pub has_private_nat: bool,
    /// Whether a route table lists the routes within its own network.
    pub lists_local_routes: bool,
    /// Whether a rule can name a group of another network.
    pub has_remote_group_references: bool,
    /// Whether a rule gives the account of the group that it names, unless that group has been deleted.
    pub names_peer_accounts: bool,
}

const VPC: Capabilities = Capabilities {
    lookup: Lookup::Listed,
    node_discovery: NodeDiscovery::InstanceTags,
    route_update: RouteUpdate::OneRoute,
    instance_prefix: "i-",
    default_group: Some("default"),
    has_compartments: false,
    has_shared_networks: true,
    has_network_acls: true,
    has_security_lists: false,
    has_dns64: true,
    describes_endpoint_addresses: true,
    has_private_nat: true,
    lists_local_routes: true,
    has_remote_group_references: true,
    names_peer_accounts: true,
};

const VCN: Capabilities = Capabilities {
    lookup: Lookup::ById,
    node_discovery: NodeDiscovery::NodePools,
    route_update: RouteUpdate::WholeTable,
    instance_prefix: "ocid1.instance.",
    default_group: None,
    has_compartments: true,
    has_shared_networks: false,
    has_network_acls: false,
    has_security_lists: true,
    has_dns64: false,
    describes_endpoint_addresses: false,
    has_private_nat: false,
    lists_local_routes: false,
    has_remote_group_references: false,
    names_peer_accounts: false,
};

impl Cloud {
    pub fn capabilities(self) -> &'static Capabilities {
        match self {
            // mountlink knows no storage on Google Cloud, so nothing asks about its networks.
            Self::Aws | Self::Gcp => &VPC,
            Self::Oci => &VCN,
        }
    }
}

impl fmt::Display for Cloud {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
