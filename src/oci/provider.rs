//! OCI as the engine sees it: which call answers each need, and which makes its one write.

use std::collections::{BTreeMap, BTreeSet};

use jiff::Timestamp;
use serde_json::{Value, json};

use super::storage::{self, Calls, WireStorage};
use super::{Oci, compartments, event, instances, logs, network, occupants, topology, wire};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::cluster::{Cluster, Existence, OkeCluster};
use crate::core::model::error::CloudError;
use crate::core::model::ids::{JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::Extent;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::EndpointRef;
use crate::core::model::rule::RuleSet;
use crate::core::model::topology::RouteTable;
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::core::request::change::{Part, Site};
use crate::engine::notify::NOTE_MARK;
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Cursor, Work};
use crate::engine::{Provider, Run};
use crate::support::log::Line;

impl Oci {
    /// The compartments to sweep: the deployment's or the command's own, and those of the configuration.
    pub fn compartments(&self) -> BTreeSet<&str> {
        self.compartment
            .iter()
            .chain(&self.run.config.oci_compartments)
            .map(String::as_str)
            .collect()
    }

    /// Those, and the ones in which only clusters and groups are sought.
    pub fn cluster_compartments(&self) -> BTreeSet<String> {
        let swept = self.compartments().into_iter().map(str::to_owned);
        swept
            .chain(self.run.config.oci_network_compartments.clone())
            .collect()
    }

    /// Where a cluster's node pools and nodes are sought.
    pub fn compartments_of(&self, cluster: &OkeCluster) -> BTreeSet<String> {
        let mut all = self.cluster_compartments();
        all.insert(cluster.compartment.clone());
        all
    }
}

impl Provider for Oci {
    fn run(&self) -> &Run {
        &self.run
    }

    fn with(&self, run: Run) -> Self {
        let mut oci = self.clone();
        oci.run = run;
        oci
    }

    fn outcome(&self, _: Option<&ResourceRef>) -> Outcome {
        Outcome {
            account: Some(self.identity.tenancy.clone()),
            region: Some(self.identity.region.clone()),
            ..Outcome::on(Cloud::Oci)
        }
    }

    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>> {
        event::read(event).map_err(|error| {
            Outcome {
                event_id: event::id(event),
                ..self.outcome(None)
            }
            .stopped(error)
            .into()
        })
    }

    fn lists(&self, service: Service) -> Vec<Cursor> {
        self.compartments()
            .into_iter()
            .map(|compartment| Cursor::start(service, Some(compartment)))
            .collect()
    }

    /// A compartment is one page, since a tenancy may have only so many mount targets.
    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        let calls = Calls::of(from.service)?;
        let all = calls
            .all_in(self, from.scope.as_deref().ok_or_else(unsupported)?)
            .await?;
        Ok(Listing {
            resources: all
                .iter()
                .map(|found| ResourceRef::new(from.service, &found.id))
                .collect(),
            inventory: all
                .into_iter()
                .flat_map(|found| found.into_facts(calls.kind, None, self.location()))
                .collect(),
            ..Listing::default()
        })
    }

    async fn resolve(&self, alias: &Alias) -> Result<Listing, CloudError> {
        match alias {
            Alias::Id { id, .. } => Ok(Listing::of(storage::mount_targets_of(self, id).await?)),
            Alias::NodeGroup { .. } => Err(unsupported()),
        }
    }

    /// Only a group can be placed, and only as one that nothing but load balancers has.
    async fn sites(&self, parts: &BTreeSet<Part>) -> Result<BTreeMap<Part, Site>, CloudError> {
        let mut sites = BTreeMap::new();
        for part in parts {
            let Part::Group(id) = part else { continue };
            let is_load_balancer = |member: &occupants::Member| {
                let r#type = member.resource_id.as_deref().and_then(wire::type_of);
                matches!(r#type, Some("loadbalancer" | "networkloadbalancer"))
            };
            // OCI answers alike for a group that is gone and for one that may not be read.
            if occupants::members(self, id)
                .await
                .is_ok_and(|all| all.iter().all(is_load_balancer))
            {
                sites.insert(part.clone(), Site::default());
            }
        }
        Ok(sites)
    }

    async fn recall(&self, since: Timestamp) -> Result<Vec<Line>, CloudError> {
        match (&self.compartment, &self.log_group) {
            (Some(compartment), Some(group)) => {
                logs::lines(self, compartment, group, NOTE_MARK, since).await
            }
            _ => Ok(Vec::new()),
        }
    }

    async fn observe(&self, need: &Need, known: &Inventory) -> Result<Inventory, CloudError> {
        let fact = match need {
            Need::Storage(resource)
            | Need::Tags(resource)
            | Need::Endpoints(resource)
            | Need::Endpoint(EndpointRef { resource, .. }) => {
                let calls = Calls::of(resource.service)?;
                let (found, version) = self
                    .get_versioned::<WireStorage>(&calls.get, &resource.id)
                    .await?;
                return Ok(found
                    .into_facts(calls.kind, version, self.location())
                    .into_iter()
                    .collect());
            }
            Need::Children(resource) => {
                let mount_target = known.storage(resource).map_err(|_| unsupported())?;
                Fact::Children(
                    resource.clone(),
                    storage::children(self, mount_target).await?,
                )
            }
            Need::Groups(place) => Fact::Groups(place.clone(), network::groups(self, place).await?),
            Need::Group(id) => Fact::Group(id.clone(), network::group(self, id).await?),
            Need::Rules(set) => {
                let rules = match &set.key {
                    RuleSet::Group(id) => network::group_rules(self, id).await?,
                    RuleSet::SecurityList(id) => network::security_list(self, id).await?,
                };
                Fact::Rules(set.clone(), rules)
            }
            Need::Subnets(extent @ Extent::One(id)) => {
                Fact::Subnets(extent.clone(), vec![network::subnet(self, id).await?])
            }
            Need::Clusters(place) => {
                Fact::Clusters(place.clone(), network::clusters(self, place).await?)
            }
            Need::Existence(key) => {
                let found = network::recorded_cluster(self, key).await?;
                Fact::Existence(
                    key.clone(),
                    found.map_or(Existence::Unlisted, |(_, existence)| existence),
                )
            }
            Need::RemainingNodes(key) => {
                let found = network::recorded_cluster(self, key).await?;
                let (cluster, _) = found.ok_or_else(unsupported)?;
                Fact::RemainingNodes(
                    key.clone(),
                    topology::remaining_pools(self, &cluster, &key.compartments).await?,
                )
            }
            Need::Occupants(place) => {
                Fact::Occupants(place.clone(), occupants::of(self, place).await?)
            }
            Need::AddressSpace(vcn) => {
                Fact::AddressSpace(vcn.clone(), network::address_space(self, &vcn.id).await?)
            }
            Need::ClusterSearch(location) => Fact::ClusterSearch(
                location.clone(),
                compartments::search_for_clusters(self).await?,
            ),
            Need::AllClusters(location) => Fact::AllClusters(
                location.clone(),
                network::clusters_in(self, &self.cluster_compartments(), None).await?,
            ),
            Need::Shares(resource) => {
                let mount_target = known.storage(resource).map_err(|_| unsupported())?;
                Fact::Shares(
                    resource.clone(),
                    topology::shares(self, mount_target).await?,
                )
            }
            Need::Servers(resource) => {
                let mount_target = known.storage(resource).map_err(|_| unsupported())?;
                Fact::Servers(
                    resource.clone(),
                    topology::servers(self, mount_target).await?,
                )
            }
            Need::NodePools(cluster) => Fact::NodePools(
                cluster.clone(),
                topology::node_pools(self, oke(cluster)?).await?,
            ),
            Need::ServerlessPools(cluster) => Fact::ServerlessPools(
                cluster.clone(),
                topology::virtual_node_pools(self, oke(cluster)?).await?,
            ),
            Need::SelfManagedNodes(cluster) => Fact::SelfManagedNodes(
                cluster.clone(),
                instances::self_managed(self, oke(cluster)?).await?,
            ),
            Need::NodeGroups(cluster) => Fact::NodeGroups(cluster.clone(), Vec::new()),
            Need::Nodes(location) => Fact::Nodes(location.clone(), Vec::new()),
            Need::PodInterfaces(filter) => Fact::PodInterfaces(filter.clone(), Vec::new()),
            Need::Instances(ids) => {
                Fact::Instances(ids.clone(), instances::running(self, ids).await?)
            }
            Need::RouteTables(extent @ Extent::One(id)) => {
                let table = RouteTable {
                    id: id.key.clone(),
                    routes: topology::routes(self, id).await?,
                    ..RouteTable::default()
                };
                Fact::RouteTables(extent.clone(), vec![table])
            }
            Need::Peerings(extent @ Extent::One(id)) => {
                Fact::Peerings(extent.clone(), vec![topology::peering(self, id).await?])
            }
            Need::Creators(_)
            | Need::Policy(_)
            | Need::Subnets(Extent::All(_))
            | Need::RouteTables(Extent::All(_))
            | Need::Peerings(Extent::All(_))
            | Need::GatewayRoutes(_)
            | Need::TransitGateways(_)
            | Need::Acls(_)
            | Need::PrefixList(_)
            | Need::Resolver(_)
            | Need::ClusterNetwork(_)
            | Need::VpcEndpoints(_)
            | Need::HostedZones(_)
            | Need::Records(_)
            | Need::Role(_)
            | Need::ProfileRole(_)
            | Need::Simulation(_)
            | Need::Issuer(_)
            | Need::Association(_)
            | Need::Addon(_)
            | Need::AddonVersions(_)
            | Need::Objections(_)
            | Need::GkeCluster(_)
            | Need::Jobs(_)
            | Need::Job(_) => {
                return Err(unsupported());
            }
        };
        Ok(fact.into())
    }

    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError> {
        let Operation::ReplaceBoth {
            at,
            groups,
            tags,
            version,
        } = operation
        else {
            return Err(unsupported());
        };
        // `definedTags` stays out: a namespace that the caller may not use would fail the whole call.
        let body = json!({"nsgIds": groups, "freeformTags": tags});
        Calls::of(at.resource.service)?
            .replace(self, &at.id, version.as_deref(), &body)
            .await?;
        Ok(None)
    }
}

fn oke(cluster: &Cluster) -> Result<&OkeCluster, CloudError> {
    match cluster {
        Cluster::Oke(oke) => Ok(oke),
        Cluster::Named(_) | Cluster::Foreign(_) => Err(unsupported()),
    }
}
