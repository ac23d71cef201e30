//! AWS as the engine sees it: which call answers each need, and which makes each write.

use std::collections::{BTreeMap, BTreeSet};
use std::time::Duration;

use futures_util::future::join_all;
use futures_util::{StreamExt, stream};
use jiff::Timestamp;
use serde_json::Value;

use super::ec2::{self, Instance};
use super::storage::{self, Calls};
use super::storage::{endpoints, fsx};
use super::{
    Aws, CALLS_AT_ONCE, addon, caller, changes, dry_run, eks, event, lambda, reference, topology,
    transit,
};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::{Category, EndpointKind, Service};
use crate::core::model::cluster::Cluster;
use crate::core::model::error::{CloudError, Fault, exactly_one, if_found};
use crate::core::model::ids::{GroupId, JobId, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::{Extent, Location};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::record::Record;
use crate::core::model::resources::Endpoint;
use crate::core::ownership::node::{Membership, NODE_GROUP_TAG};
use crate::core::plan::Operation;
use crate::core::plan::outcome::Outcome;
use crate::core::request::change::{Part, Site};
use crate::engine::paging::{self, Page};
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Cursor, Work};
use crate::engine::{Provider, Run};
use crate::support::log::Line;

impl Provider for Aws {
    fn run(&self) -> &Run {
        &self.run
    }

    fn with(&self, run: Run) -> Self {
        let mut aws = self.clone();
        aws.run = run;
        aws
    }

    fn outcome(&self, _: Option<&ResourceRef>) -> Outcome {
        Outcome {
            account: self.account.clone(),
            region: self.region().map(str::to_owned),
            ..Outcome::on(Cloud::Aws)
        }
    }

    fn location(&self) -> Location {
        Location {
            cloud: Cloud::Aws,
            account: self.account.as_deref().map(Into::into),
            region: self.region().map(Into::into),
            profile: self.profile.clone(),
        }
    }

    fn parse(&self, event: &Value) -> Result<Work, Box<Outcome>> {
        event::read(self, event)
    }

    async fn list(&self, from: &Cursor) -> Result<Listing, CloudError> {
        let token = from.token.clone();
        match from.service.row().category {
            Category::Storage => {
                let Page { items, next } = Calls::of(from.service)?.page(self, token).await?;
                let resources = items
                    .iter()
                    .map(|found| found.storage.reference())
                    .collect();
                Ok(Listing {
                    resources,
                    inventory: items
                        .into_iter()
                        .flat_map(|found| found.into_facts(self.location()))
                        .collect(),
                    next,
                    gap: None,
                })
            }
            Category::Node => {
                let Page { items, next } =
                    ec2::instances(self, &[("tag-key", NODE_GROUP_TAG)], token).await?;
                Ok(Listing {
                    next,
                    ..listing_of(items, &self.location())
                })
            }
            Category::Addon => {
                let Page { items, next } = eks::page_of_names(self, token).await?;
                let addons = items.iter().flat_map(|cluster| {
                    let names = self.run.config.addon_values(cluster).into_keys();
                    names.map(|name| reference::addon(cluster, name))
                });
                Ok(Listing {
                    next,
                    ..Listing::of(addons)
                })
            }
            Category::Cluster => Err(unsupported()),
        }
    }

    async fn resolve(&self, alias: &Alias) -> Result<Listing, CloudError> {
        match alias {
            Alias::Id { service, id } => self.find_storage(*service, id).await,
            Alias::NodeGroup { cluster, name } => {
                let filters = [("tag:eks:nodegroup-name", name.as_str())];
                let mut nodes = paging::all(|token| ec2::instances(self, &filters, token)).await?;
                nodes.retain(|node| {
                    Membership::of(&node.tags).is_some_and(|member| member.cluster.name == *cluster)
                });
                Ok(listing_of(nodes, &self.location()))
            }
        }
    }

    /// Every teardown in the account fails to delete some groups at first, and each such event costs this one call.
    async fn holders_of(&self, group: &GroupId) -> Result<Option<Vec<ResourceRef>>, CloudError> {
        let mut interfaces = ec2::interfaces(self, vec![ec2::filter("group-id", [group])]).await?;
        interfaces.retain(|interface| {
            interface.instance.is_none()
                && Record::from_interface(&interface.tags)
                    .hold(group)
                    .is_some()
        });
        // AWS does not document the descriptions. If one names no storage, the lists have to tell.
        let ids: Option<BTreeSet<&str>> =
            interfaces.iter().map(ec2::Interface::storage_id).collect();
        let Some(ids) = ids else { return Ok(None) };
        let mut holders = Vec::new();
        for id in ids {
            let found = if_found(self.find_storage(None, id).await)?;
            holders.extend(found.into_iter().flat_map(|listing| listing.resources));
        }
        Ok(Some(holders))
    }

    async fn sites(&self, parts: &BTreeSet<Part>) -> Result<BTreeMap<Part, Site>, CloudError> {
        changes::sites(self, parts).await
    }

    /// A mount target's groups are changed through its own service, which has no dry run.
    async fn dry_run(&self, endpoint: &Endpoint) -> Vec<(&'static str, Result<(), CloudError>)> {
        let at = &endpoint.at;
        let mut tried = vec![dry_run::tag(self, &at.holder).await];
        if at.resource.service.row().endpoint_kind == EndpointKind::Interfaces {
            tried.push(dry_run::set_groups(self, &at.holder, &endpoint.groups).await);
        }
        tried
    }

    async fn recall(&self, since: Timestamp) -> Result<Vec<Line>, CloudError> {
        lambda::notify::recall(self, since).await
    }

    async fn observe(&self, need: &Need, known: &Inventory) -> Result<Inventory, CloudError> {
        let fact = match need {
            Need::Storage(resource) => return self.describe(resource).await,
            Need::Tags(resource) => match known.storage(resource) {
                Ok(storage) => Fact::Tags(
                    resource.clone(),
                    Calls::of(resource.service)?.tags(self, storage).await?,
                ),
                Err(_) => return self.describe(resource).await,
            },
            Need::Endpoints(resource) => {
                return endpoints::of_one(
                    self,
                    known.storage(resource).map_err(|_| unsupported())?,
                )
                .await;
            }
            Need::Endpoint(at) => {
                Fact::Endpoint(at.clone(), endpoints::read_again(self, at).await?)
            }
            Need::Children(resource) => {
                return Calls::of(resource.service)?.children(self, resource).await;
            }
            Need::Creators(identity) => {
                Fact::Creators(identity.clone(), caller::clusters_of(self, identity).await?)
            }
            Need::Groups(network) => Fact::Groups(
                network.clone(),
                ec2::groups(self, "vpc-id", &network.id).await?,
            ),

            Need::Clusters(network) => {
                let mut clusters = eks::clusters(self).await?;
                clusters.retain(|cluster| cluster.vpc.as_deref() == Some(&network.id));
                Fact::Clusters(
                    network.clone(),
                    clusters
                        .into_iter()
                        .map(|cluster| Cluster::Named(cluster.name))
                        .collect(),
                )
            }
            Need::Group(id) => {
                let found = ec2::groups(self, "group-id", id).await?;
                Fact::Group(id.clone(), exactly_one(id, found)?)
            }
            Need::AddressSpace(network) => Fact::AddressSpace(
                network.clone(),
                topology::address_space(self, &network.id).await?,
            ),
            Need::Occupants(place) => {
                Fact::Occupants(place.clone(), topology::occupants(self, place).await?)
            }
            Need::Existence(key) => {
                Fact::Existence(key.clone(), eks::existence(self, &key.label).await?)
            }
            Need::RemainingNodes(key) => Fact::RemainingNodes(
                key.clone(),
                topology::remaining_nodes(self, &key.label).await?,
            ),
            Need::AllClusters(location) => {
                let names = eks::names(self).await?.into_iter();
                Fact::AllClusters(location.clone(), names.map(Cluster::Named).collect())
            }
            Need::Addon(resource) => {
                Fact::Addon(resource.clone(), addon::describe(self, resource).await?)
            }
            Need::AddonVersions(resource) => {
                Fact::AddonVersions(resource.clone(), addon::versions(self, resource).await?)
            }
            Need::Objections(proposal) => {
                Fact::Objections(proposal.clone(), addon::objections(self, proposal).await?)
            }
            Need::Job(key @ (resource, id)) => {
                Fact::Job(key.clone(), addon::job(self, resource, id).await?)
            }
            Need::Policy(resource) => Fact::Policy(
                resource.clone(),
                Calls::of(resource.service)?
                    .policy(self, &resource.id)
                    .await?,
            ),
            Need::Shares(resource) => Fact::Shares(
                resource.clone(),
                Calls::of(resource.service)?
                    .shares(self, &resource.id)
                    .await?,
            ),
            Need::Servers(resource) => {
                Fact::Servers(resource.clone(), fsx::servers(self, &resource.id).await?)
            }
            Need::Nodes(location) => Fact::Nodes(location.clone(), topology::nodes(self).await?),
            Need::Instances(ids) => {
                Fact::Instances(ids.clone(), topology::instances(self, ids).await?)
            }
            Need::PodInterfaces(sought) => Fact::PodInterfaces(
                sought.clone(),
                topology::pod_interfaces(self, sought).await?,
            ),
            Need::ServerlessPools(cluster) => Fact::ServerlessPools(
                cluster.clone(),
                eks::fargate_profiles(self, cluster.name()).await?,
            ),
            Need::NodeGroups(_)
            | Need::ClusterNetwork(_)
            | Need::VpcEndpoints(_)
            | Need::HostedZones(_)
            | Need::Records(_)
            | Need::Role(_)
            | Need::ProfileRole(_)
            | Need::Simulation(_)
            | Need::Issuer(_)
            | Need::Association(_) => self.inspector.ok_or_else(unsupported)?(self, need).await?,
            Need::SelfManagedNodes(cluster) => Fact::SelfManagedNodes(cluster.clone(), Vec::new()),
            Need::NodePools(cluster) => Fact::NodePools(cluster.clone(), Vec::new()),
            Need::Subnets(extent) => {
                let reading = match extent {
                    Extent::All(network) => ec2::subnets(self, "vpc-id", &network.id),
                    Extent::One(id) => ec2::subnets(self, "subnet-id", id),
                };
                Fact::Subnets(extent.clone(), reading.await?)
            }
            Need::RouteTables(extent @ Extent::All(network)) => Fact::RouteTables(
                extent.clone(),
                topology::route_tables(self, &network.id).await?,
            ),
            Need::GatewayRoutes(id) => {
                Fact::GatewayRoutes(id.clone(), transit::routes(self, id).await?)
            }
            Need::Peerings(extent) => {
                Fact::Peerings(extent.clone(), topology::peerings(self).await?)
            }
            Need::TransitGateways(location) => {
                Fact::TransitGateways(location.clone(), transit::gateways(self).await?)
            }
            Need::Acls(network) => {
                Fact::Acls(network.clone(), topology::acls(self, &network.id).await?)
            }
            Need::PrefixList(id) => {
                Fact::PrefixList(id.clone(), topology::prefix_list(self, id).await?)
            }
            Need::Resolver(network) => Fact::Resolver(
                network.clone(),
                topology::resolver(self, &network.id).await?,
            ),
            Need::RouteTables(Extent::One(_))
            | Need::ClusterSearch(_)
            | Need::Rules(_)
            | Need::GkeCluster(_)
            | Need::Jobs(_) => return Err(unsupported()),
        };
        Ok(fact.into())
    }

    async fn survey(&self, needs: &[Need], known: &Inventory) -> Inventory {
        let (mut page, mut others) = (Vec::new(), Vec::new());
        for need in needs {
            match need {
                Need::Endpoints(resource) => page.extend(known.storage(resource)),
                _ => others.push(need),
            }
        }
        let mut found = endpoints::of_many(self, page).await;
        let reading = stream::iter(others).map(|need| async move {
            (
                need,
                endpoints::with_page_timeout(self)
                    .observe(need, known)
                    .await,
            )
        });
        for (need, result) in reading
            .buffer_unordered(CALLS_AT_ONCE)
            .collect::<Vec<_>>()
            .await
        {
            match result {
                Ok(facts) => found.absorb(&facts),
                Err(error) => endpoints::note_lasting_failure(&mut found, need.clone(), error),
            }
        }
        found
    }

    async fn execute(&self, operation: &Operation) -> Result<Option<JobId>, CloudError> {
        match operation {
            Operation::TagEndpoint { at, tags } => ec2::tag(self, &at.holder, tags).await?,
            Operation::UntagEndpoint { at, tags } => ec2::untag(self, &at.holder, tags).await?,
            Operation::ReplaceGroups { at, groups } => {
                storage::set_groups(self, at, groups).await?
            }
            Operation::Tag {
                resource,
                arn,
                tags,
            } if resource.service == Service::Addons => addon::tag(self, arn, tags).await?,
            Operation::Tag {
                resource,
                arn,
                tags,
            } => {
                Calls::of(resource.service)?
                    .tag(self, resource, arn, tags)
                    .await?
            }
            Operation::Untag {
                resource,
                arn,
                keys,
            } => {
                Calls::of(resource.service)?
                    .untag(self, resource, arn, keys.clone())
                    .await?
            }
            Operation::UpdateAddon {
                resource,
                values,
                role,
            } => {
                return addon::update(self, resource, values, role.clone())
                    .await
                    .map(Some);
            }
            Operation::ReplaceBoth { .. }
            | Operation::EnableFuse { .. }
            | Operation::Label { .. } => return Err(unsupported()),
        }
        Ok(None)
    }
}

fn listing_of(nodes: Vec<Instance>, location: &Location) -> Listing {
    Listing {
        resources: nodes
            .iter()
            .map(|instance| instance.node.reference())
            .collect(),
        inventory: nodes
            .into_iter()
            .flat_map(|node| node.into_facts(location.clone()))
            .collect(),
        ..Listing::default()
    }
}

impl Aws {
    async fn describe(&self, resource: &ResourceRef) -> Result<Inventory, CloudError> {
        if resource.service == Service::Nodes {
            return Ok(ec2::instance(self, &resource.id)
                .await?
                .into_facts(self.location())
                .into_iter()
                .collect());
        }
        Ok(Calls::of(resource.service)?
            .describe(self, &resource.id)
            .await?
            .into_facts(self.location())
            .collect())
    }

    /// The storage that has an id, or that it belongs to. One service that fails does not hide what another has.
    async fn find_storage(&self, only: Option<Service>, id: &str) -> Result<Listing, CloudError> {
        let mut services = Vec::from_iter(Service::storage_of(Cloud::Aws));
        services.retain(|service| only.is_none_or(|only| only == *service));
        let mut failure = None;
        // Most ids are the first service's, so the others are asked only after it, and then together.
        let (first, others) = services.split_at(services.len().min(1));
        for round in [first, others] {
            let answers = join_all(round.iter().map(|service| self.find_in(*service, id))).await;
            for (service, answer) in round.iter().zip(answers) {
                match answer {
                    Ok(Some(found)) => return Ok(found),
                    Ok(None) => {}
                    Err(error) if only.is_none() && service.is_absent_by(&error) => {}
                    Err(error) => failure = failure.or(Some(error)),
                }
            }
        }
        let region = self.region().unwrap_or("this region");
        Err(failure.unwrap_or_else(|| {
            Fault::NotFound.saying(format!(
                "{id} does not exist in {region}, or is another account's"
            ))
        }))
    }

    async fn find_in(&self, service: Service, id: &str) -> Result<Option<Listing>, CloudError> {
        let calls = Calls::of(service)?;
        if id.starts_with(service.row().id_prefix) {
            return Ok(
                if_found(calls.describe(self, id).await)?.map(|found| Listing {
                    resources: vec![found.storage.reference()],
                    inventory: found.into_facts(self.location()).collect(),
                    ..Listing::default()
                }),
            );
        }
        if !calls.has_parent_of(id) {
            return Ok(None);
        }
        let (key, look_up) = (endpoints::parent_key(service, id), async {
            Ok(vec![calls.parent(self, id).await?])
        });
        let parent = if_found(self.remembered(&key, Duration::MAX, look_up).await)?
            .and_then(|mut ids| ids.pop());
        Ok(parent.map(|id| Listing::of([ResourceRef::new(service, &id)])))
    }
}
