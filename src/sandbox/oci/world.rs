//! The `oci` part of a world file.

use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;

use ipnet::IpNet;
use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::core::catalog::kinds::Kind;
use crate::sandbox::rule::Rule;
use crate::sandbox::world::{Tags, must_exist, widest_block};

pub const REGION: &str = "us-ashburn-1";
pub const TENANCY: &str = "ocid1.tenancy.oc1..sandbox";
pub const COMPARTMENT: &str = "ocid1.compartment.oc1..sandbox";
pub const DOMAINS: [&str; 2] = ["Sbox:US-ASHBURN-AD-1", "Sbox:US-ASHBURN-AD-2"];

pub type Namespaces = BTreeMap<String, Tags>;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Tenancy {
    pub tenancy: Option<String>,
    pub region: Option<String>,
    /// The one that commands look in.
    pub compartment: Option<String>,
    /// Those that the tenancy lists beside its clusters'.
    pub compartments: BTreeSet<String>,
    /// The public keys that may sign, in PEM, by their `keyId`.
    pub keys: BTreeMap<String, String>,
    /// The address ranges of each VCN.
    pub vcns: BTreeMap<String, BTreeSet<IpNet>>,
    pub subnets: BTreeMap<String, Resource>,
    pub security_lists: BTreeMap<String, Resource>,
    pub route_tables: BTreeMap<String, Resource>,
    pub groups: BTreeMap<String, Resource>,
    pub clusters: BTreeMap<String, Resource>,
    pub node_pools: BTreeMap<String, Resource>,
    pub virtual_node_pools: BTreeMap<String, Resource>,
    pub instances: BTreeMap<String, Resource>,
    pub peering_gateways: BTreeMap<String, Resource>,
    pub mount_targets: BTreeMap<String, Resource>,
    pub lustre: BTreeMap<String, Resource>,
    pub file_systems: BTreeMap<String, Resource>,
    pub exports: BTreeMap<String, Resource>,
}

/// OCI's resources have much in common, so one type serves for all. `check` says which fields each must have.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Resource {
    pub name: String,
    pub compartment: String,
    pub vcn: String,
    pub domain: String,
    /// OCI's own word. If there is none, it is CREATING until `ready_after`, and then healthy.
    pub state: Option<String>,
    pub ready_after: f64,
    /// After an update, Lustre is UPDATING until then.
    pub busy_until: f64,
    pub tags: Tags,
    pub defined_tags: Namespaces,
    pub system_tags: Namespaces,
    /// `FULL` or `DELETE`.
    pub lock: Option<String>,
    pub subnet: String,
    /// Of a node pool that is in several.
    pub further_subnets: Vec<String>,
    pub groups: Vec<String>,
    /// Of a subnet, in place of the list that its own rules make.
    pub security_lists: Option<Vec<String>>,
    /// Of a subnet, in place of the table that its own routes make; or of the VNIC of an instance or a mount target.
    pub route_table: Option<String>,
    /// Of the private IP of an instance or a mount target.
    pub address_route_table: Option<String>,
    /// Of a mount target.
    pub export_set: Option<String>,
    /// Of a mount target, in place of `address`: its private IPs and IPv6 addresses, by their OCIDs.
    pub private_ips: Option<BTreeMap<String, Option<IpAddr>>>,
    /// Of a subnet.
    pub cidr: String,
    /// Of a subnet: each destination, with the OCID of its target.
    pub routes: BTreeMap<String, String>,
    /// Of a mount target, a Lustre file system or an instance.
    pub address: Option<IpAddr>,
    /// Of a peering gateway.
    pub peer: Option<String>,
    /// Of a group, or of a subnet's security list.
    pub ingress: Vec<Rule>,
    pub egress: Vec<Rule>,
    /// Of a node pool.
    pub cluster: String,
    /// Of an export.
    pub mount_target: String,
    pub file_system: String,
    /// Further members of the reply that describes it, as the API names them.
    pub api: Map<String, Value>,
}

impl Default for Resource {
    fn default() -> Self {
        Self {
            name: String::new(),
            compartment: COMPARTMENT.to_owned(),
            vcn: "ocid1.vcn.oc1.iad.sandbox".to_owned(),
            domain: DOMAINS[0].to_owned(),
            state: None,
            ready_after: 0.0,
            busy_until: 0.0,
            tags: Tags::new(),
            defined_tags: Namespaces::new(),
            system_tags: Namespaces::new(),
            lock: None,
            subnet: String::new(),
            further_subnets: Vec::new(),
            groups: Vec::new(),
            security_lists: None,
            route_table: None,
            address_route_table: None,
            export_set: None,
            private_ips: None,
            cidr: "10.0.0.0/24".to_owned(),
            routes: BTreeMap::new(),
            address: None,
            peer: None,
            ingress: Vec::new(),
            egress: Vec::new(),
            cluster: String::new(),
            mount_target: String::new(),
            file_system: String::new(),
            api: Map::new(),
        }
    }
}

/// The OCID of something that a resource has exactly one of, such as a mount target's export set.
pub fn sibling(ocid: &str, kind: &str) -> String {
    format!(
        "ocid1.{kind}.{}",
        ocid.splitn(3, '.').nth(2).unwrap_or_default()
    )
}

impl Resource {
    /// Of the mount target that has this OCID.
    pub fn export_set_of(&self, id: &str) -> String {
        let own = self.export_set.clone();
        own.unwrap_or_else(|| sibling(id, "exportset"))
    }
}

impl Tenancy {
    pub fn id(&self) -> &str {
        self.tenancy.as_deref().unwrap_or(TENANCY)
    }

    pub fn region(&self) -> &str {
        self.region.as_deref().unwrap_or(REGION)
    }

    pub fn compartment(&self) -> &str {
        self.compartment.as_deref().unwrap_or(COMPARTMENT)
    }

    /// Those that the world gives, or else the widest that its subnets could be in.
    pub fn ranges_of(&self, vcn: &str) -> BTreeSet<IpNet> {
        self.vcns.get(vcn).cloned().unwrap_or_else(|| {
            let (own, others): (Vec<_>, Vec<_>) =
                self.subnets.values().partition(|subnet| subnet.vcn == vcn);
            let range = |subnet: &Resource| subnet.cidr.parse().ok();
            let taken = Vec::from_iter(others.into_iter().filter_map(range));
            let own = own.into_iter().filter_map(range);
            own.map(|subnet| widest_block(subnet, &taken)).collect()
        })
    }

    /// The sandbox's own availability domains, and any others that storage is in.
    pub fn domains(&self) -> BTreeSet<&str> {
        let storage = self
            .mount_targets
            .values()
            .chain(self.file_systems.values());
        storage
            .map(|resource| resource.domain.as_str())
            .chain(DOMAINS)
            .collect()
    }

    pub fn storage_of(&mut self, kind: Kind) -> &mut BTreeMap<String, Resource> {
        if kind == Kind::OciLustre {
            &mut self.lustre
        } else {
            &mut self.mount_targets
        }
    }

    /// The key under which a world lists a kind of storage.
    pub fn collection_of(kind: Kind) -> &'static str {
        if kind == Kind::OciLustre {
            "lustre"
        } else {
            "mount_targets"
        }
    }

    pub fn is_empty(&self) -> bool {
        self.subnets.is_empty() && self.file_systems.is_empty() && self.compartment.is_none()
    }

    pub fn check(&self) -> Result<(), String> {
        for (id, found) in self
            .mount_targets
            .iter()
            .chain(&self.lustre)
            .chain(&self.node_pools)
            .chain(&self.virtual_node_pools)
            .chain(&self.instances)
        {
            std::iter::once(&found.subnet)
                .chain(&found.further_subnets)
                .try_for_each(|subnet| must_exist(&self.subnets, "oci.subnets", subnet, id))?;
            found
                .groups
                .iter()
                .try_for_each(|group| must_exist(&self.groups, "oci.groups", group, id))?;
            for table in found.route_table.iter().chain(&found.address_route_table) {
                must_exist(&self.route_tables, "oci.route_tables", table, id)?;
            }
        }
        for (id, group) in &self.groups {
            let mut peers = group
                .ingress
                .iter()
                .chain(&group.egress)
                .filter(|rule| rule.peer.starts_with("ocid1."));
            peers.try_for_each(|rule| must_exist(&self.groups, "oci.groups", &rule.peer, id))?;
        }
        for (id, subnet) in &self.subnets {
            for list in subnet.security_lists.iter().flatten() {
                must_exist(&self.security_lists, "oci.security_lists", list, id)?;
            }
            if let Some(table) = &subnet.route_table {
                must_exist(&self.route_tables, "oci.route_tables", table, id)?;
            }
        }
        for (id, export) in &self.exports {
            must_exist(
                &self.mount_targets,
                "oci.mount_targets",
                &export.mount_target,
                id,
            )?;
            must_exist(
                &self.file_systems,
                "oci.file_systems",
                &export.file_system,
                id,
            )?;
        }
        if let Some((id, _)) = self.instances.iter().find(|(_, it)| it.address.is_none()) {
            return Err(format!("{id} needs an address"));
        }
        for (id, gateway) in &self.peering_gateways {
            gateway.peer.iter().try_for_each(|peer| {
                must_exist(&self.peering_gateways, "oci.peering_gateways", peer, id)
            })?;
        }
        self.node_pools
            .iter()
            .chain(&self.virtual_node_pools)
            .try_for_each(|(id, pool)| {
                must_exist(&self.clusters, "oci.clusters", &pool.cluster, id)
            })
    }
}
