//! Reads the storage of a snapshot, and all that is around it: nodes, clusters and their networks.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::{join_all, try_join_all};
use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::Value;

use super::{Source, across, private_dns};
use crate::aws::eks::{self, EksCluster};
use crate::aws::topology::INSTANCES_PER_PAGE;
use crate::aws::{Aws, Calls, addon, ec2, reference};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::EndpointKind;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::iam::Association;
use crate::core::model::ids::{EndpointId, NetworkId, NodeId, ResourceRef, is_id};
use crate::core::model::inventory::Inventory;
use crate::core::model::location::{Extent, Location};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::rule::Peer;
use crate::core::model::topology::{Destination, Node};
use crate::core::ownership::node::NODE_GROUP_TAG;
use crate::core::ownership::owner;
use crate::core::planners;
use crate::core::request::Request;
use crate::engine::gather::{ask, gather};
use crate::engine::{Provider, paging};
use crate::inspect::account;
use crate::inspect::aws_replies::Replies;
use crate::inspect::fleet::{self, Progress};
use crate::inspect::stored::{self, READ_AT_ONCE};

use crate::snapshot::Scope;
use crate::snapshot::unread::Unread;

pub struct AccountReads {
    pub location: Location,
    pub account: Option<String>,
    pub known: Inventory,
    pub storage: BTreeMap<ResourceRef, RawDescription>,
    pub instances: BTreeMap<NodeId, ec2::Instance>,
    /// The primary interfaces of managed nodes, which may hold a record.
    pub interfaces: BTreeMap<EndpointId, ec2::Interface>,
    pub clusters: Vec<(EksCluster, Vec<Association>)>,
    /// By add-on, and then by version.
    pub schemas: BTreeMap<String, BTreeMap<String, Value>>,
    pub networks: BTreeSet<NetworkId>,
}

#[derive(Default)]
pub struct RawDescription {
    /// The service's own reply.
    pub reply: Value,
    /// Its mount targets and their states, if their interfaces could not be read.
    pub bare_mount_targets: Vec<(EndpointId, String)>,
}

impl AccountReads {
    /// Every place of a client.
    pub fn places(&self) -> impl Iterator<Item = &Node> {
        let of_pods = self.known.facts().flat_map(|fact| match fact {
            Fact::PodInterfaces(_, all) => all.as_slice(),
            _ => &[],
        });
        let of_nodes = self.instances.values().map(|instance| &instance.client);
        of_nodes.chain(of_pods.map(|interface| &interface.place))
    }
}

struct Reader<'a> {
    aws: &'a Aws,
    unread: &'a Unread,
    reads: AccountReads,
}

/// Each account by itself, and then what one's network needs of another.
pub async fn all(
    sources: &[Source<'_>],
    progress: &impl Fn(Progress),
) -> Result<Vec<AccountReads>, CloudError> {
    let mut readers =
        try_join_all(sources.iter().map(|source| Box::pin(own(source, progress)))).await?;
    if readers.len() > 1 {
        let wanted = across::wanted(&Vec::from_iter(readers.iter().map(|reader| &reader.reads)));
        let reading = readers.iter_mut().map(async |reader| {
            let location = reader.reads.location.clone();
            let own = wanted
                .iter()
                .filter(|need| need.location() == Some(&location));
            reader.ask(own.cloned()).await;
            Box::pin(reader.networks()).await;
        });
        join_all(reading).await;
    }
    let mut all = Vec::from_iter(readers.into_iter().map(|reader| reader.reads));
    if let Some(source) = sources.first() {
        Box::pin(private_dns::read(&source.account, &mut all)).await;
    }
    for (source, reads) in sources.iter().zip(&all) {
        source.unread.note_all(&reads.known);
    }
    Ok(all)
}

async fn own<'a>(
    source: &'a Source<'_>,
    progress: &impl Fn(Progress),
) -> Result<Reader<'a>, CloudError> {
    let (aws, scope, unread) = (&source.account.aws, &source.scope, source.unread);
    let reads = AccountReads {
        account: account::principal(aws).await?.account,
        location: aws.location(),
        known: match scope {
            Scope::Everything => Inventory::default(),
            Scope::Only(chosen) => chosen.known.clone(),
        },
        storage: BTreeMap::new(),
        instances: BTreeMap::new(),
        interfaces: BTreeMap::new(),
        clusters: Vec::new(),
        schemas: BTreeMap::new(),
        networks: BTreeSet::new(),
    };
    let mut reader = Reader { aws, unread, reads };
    Box::pin(reader.storage(scope, progress)).await?;
    reader.nodes().await;
    reader.clusters().await;
    if matches!(scope, Scope::Everything) {
        reader.addons().await;
    }
    reader.networks().await;
    Ok(reader)
}

impl Reader<'_> {
    async fn ask(&mut self, needs: impl IntoIterator<Item = Need>) {
        Box::pin(ask(self.aws, &mut self.reads.known, needs)).await;
    }

    async fn storage(
        &mut self,
        scope: &Scope,
        progress: &impl Fn(Progress),
    ) -> Result<(), CloudError> {
        let replies = &Replies::of(self.aws);
        let (aws, unread) = (&replies.aws, self.unread);
        let mut all = match scope {
            Scope::Everything => {
                let (all, failures) = Box::pin(stored::listed(aws)).await;
                failures
                    .into_iter()
                    .for_each(|(from, error)| unread.note_list(&from, error));
                all
            }
            Scope::Only(chosen) => {
                let describing =
                    stream::iter(BTreeSet::from_iter(&chosen.storage)).map(async |resource| {
                        Box::pin(stored::describe(aws, resource))
                            .await
                            .map(|known| (resource.clone(), known))
                    });
                describing.buffered(READ_AT_ONCE).try_collect().await?
            }
        };
        // Each is read in two passes.
        progress(Progress::Found(all.len()));
        Box::pin(fleet::read_ahead(
            aws,
            &mut all,
            Need::saved_for_storage,
            progress,
        ))
        .await;
        let describing = stream::iter(&all).map(async |(resource, known)| {
            let described = Box::pin(describe(replies, resource, known, unread)).await;
            progress(Progress::ReadOne);
            Some((resource.clone(), described?))
        });
        let described: Vec<_> = describing.buffered(READ_AT_ONCE).collect().await;
        self.reads.storage = described.into_iter().flatten().collect();
        all.iter()
            .for_each(|(_, known)| self.reads.known.absorb(known));
        Ok(())
    }

    /// The instances whose tags name a cluster, and those that a pod led to.
    async fn nodes(&mut self) {
        let aws = self.aws;
        let keys = owner::naming_keys(&aws.run.config.owner_tags);
        let mut wanted = vec![ec2::filter("tag-key", keys)];
        let mut of_pods = BTreeSet::new();
        for fact in self.reads.known.facts() {
            match fact {
                Fact::Instances(_, found) => {
                    of_pods.extend(found.iter().map(|node| node.id.clone()))
                }
                Fact::PodInterfaces(_, found) => {
                    of_pods.extend(
                        found
                            .iter()
                            .filter_map(|interface| interface.instance.clone()),
                    );
                }
                _ => {}
            }
        }
        let ids = Vec::from_iter(of_pods);
        wanted.extend(
            ids.chunks(ec2::VALUES_PER_CALL)
                .map(|some| ec2::filter("instance-id", some)),
        );
        let alive = ec2::filter(
            "instance-state-name",
            ["pending", "running", "stopping", "stopped"],
        );
        for filter in wanted {
            let filters = vec![alive.clone(), filter];
            let reading = paging::all(|token| {
                ec2::page_of_instances(aws, filters.clone(), INSTANCES_PER_PAGE, token)
            });
            let found = self.unread.check(reading.await, None).into_iter().flatten();
            self.reads
                .instances
                .extend(found.map(|instance| (instance.client.id.clone(), instance)));
        }

        let instances = self.reads.instances.values();
        let managed =
            Vec::from_iter(instances.filter(|instance| instance.tags.contains_key(NODE_GROUP_TAG)));
        let ids = Vec::from_iter(
            managed
                .iter()
                .flat_map(|instance| &instance.node.interfaces),
        );
        let networks = managed
            .iter()
            .map(|instance| instance.client.network.clone())
            .collect();
        let reading = ec2::interfaces_with(aws, "network-interface-id", &ids, &networks, None);
        let found = self.unread.check(reading.await, None).into_iter().flatten();
        self.reads.interfaces = found
            .map(|interface| (interface.id.clone(), interface))
            .collect();
    }

    async fn clusters(&mut self) {
        let (aws, unread) = (self.aws, self.unread);
        let mut names = BTreeSet::from_iter(
            unread
                .check(eks::names(aws).await, None)
                .into_iter()
                .flatten(),
        );
        // One that has answered for a pod exists, even if no list shows it.
        names.extend(self.reads.known.facts().filter_map(|fact| match fact {
            Fact::Association(account, Some(_)) => Some(account.cluster.clone()),
            Fact::Issuer(cluster, Some(_)) => Some(cluster.key.clone()),
            _ => None,
        }));
        // A cluster that the list lacks may still be asked for, by a name that a tag gives.
        let of_storage = self
            .reads
            .storage
            .keys()
            .filter_map(|resource| self.reads.known.tags(resource).ok());
        let tagged = of_storage.chain(self.reads.instances.values().map(|instance| &instance.tags));
        let listed = names.clone();
        let claims =
            tagged.flat_map(|tags| owner::claims(tags, Cloud::Aws, &aws.run.config.owner_tags));
        names.extend(claims.map(|claim| claim.name).filter(|name| is_id(name)));
        let reading = stream::iter(names).map(async |name| {
            let cluster = match unread.check(eks::cluster(aws, name.clone()).await, Some(&name)) {
                Some(Some(cluster)) => cluster,
                None if listed.contains(&name) => EksCluster {
                    name: name.clone(),
                    ..EksCluster::default()
                },
                Some(None) | None => return None,
            };
            let reading = async { eks::pod_roles(aws, &name).await?.try_collect().await };
            let roles = reading
                .await
                .map_err(|error| unread.note_for_events(error, &name));
            Some((cluster, roles.unwrap_or_default()))
        });
        let found: Vec<_> = reading.buffered(READ_AT_ONCE).collect().await;
        self.reads.clusters = found.into_iter().flatten().collect();
        let needs = self.reads.clusters.iter().flat_map(|(cluster, _)| {
            let cluster = self
                .reads
                .location
                .locate(&Cluster::Named(cluster.name.clone()));
            [
                Need::ServerlessPools(cluster.clone()),
                Need::NodeGroups(cluster),
            ]
        });
        self.ask(Vec::from_iter(needs)).await;
    }

    /// The add-ons that the configuration has values for, and the schemas that their plans look at.
    async fn addons(&mut self) {
        let (run, reads) = (&self.aws.run, &mut self.reads);
        for (cluster, _) in &reads.clusters {
            for name in run.config.addon_values(&cluster.name).into_keys() {
                let resource = reference::addon(&cluster.name, name);
                let request =
                    Request::to_look_at(&resource, &run.config, &run.intent, run.clock.now());
                // A read that fails stays in the inventory.
                let planning = gather(self.aws, &mut reads.known, |known| {
                    planners::plan(known, &request)
                });
                planning.await.ok();
            }
        }
        for fact in reads.known.facts() {
            if let Fact::Objections(proposal, _) = fact
                && let Some(schema) = self
                    .unread
                    .check(addon::schema(self.aws, proposal).await, None)
            {
                let versions = reads.schemas.entry(proposal.addon.clone()).or_default();
                versions.insert(proposal.version.clone(), schema);
            }
        }
    }

    /// The VPCs that have storage or a client, or that were asked about, and what joins them.
    async fn networks(&mut self) {
        let reads = &self.reads;
        let mut networks = BTreeSet::from_iter(reads.places().map(|node| node.network.clone()));
        networks.extend(
            reads
                .clusters
                .iter()
                .filter_map(|(it, _)| it.vpc.as_deref().map(Into::into)),
        );
        let mut of_pools = BTreeSet::new();
        for fact in reads.known.facts() {
            match fact {
                Fact::Storage(_, storage) => networks.extend(storage.network.clone()),
                Fact::Endpoints(_, all) => networks.extend(
                    all.found
                        .iter()
                        .filter_map(|endpoint| endpoint.at.network.clone()),
                ),
                Fact::Subnets(_, subnets) => {
                    networks.extend(subnets.iter().map(|subnet| subnet.network.clone()))
                }
                Fact::Groups(network, _)
                | Fact::RouteTables(Extent::All(network), _)
                | Fact::VpcEndpoints(network, _)
                | Fact::HostedZones(network, _) => {
                    networks.insert(network.id.clone());
                }
                Fact::NodeGroups(_, groups) => {
                    of_pools.extend(groups.iter().flat_map(|group| group.subnets.clone()))
                }
                Fact::ServerlessPools(_, pools) => {
                    of_pools.extend(pools.iter().flat_map(|pool| pool.subnets.clone()))
                }
                _ => {}
            }
        }
        // A cluster's own description may not say its VPC.
        let location = reads.location.clone();
        self.ask(
            of_pools
                .iter()
                .map(|id| Need::Subnets(Extent::One(location.locate(id)))),
        )
        .await;
        let subnets = of_pools
            .iter()
            .filter_map(|id| self.reads.known.subnet(&location, id).ok()?);
        networks.extend(subnets.map(|subnet| subnet.network.clone()));
        networks.retain(|id| !id.is_empty());
        self.ask(
            networks
                .iter()
                .flat_map(|id| Need::saved_for_network(&location.network(id))),
        )
        .await;
        self.reads.networks = networks;
        // Gateways lead to their tables, and those to prefix lists.
        for _ in 0..2 {
            let named = self
                .reads
                .known
                .facts()
                .flat_map(|fact| named_by(fact, &location));
            self.ask(Vec::from_iter(named)).await;
        }
    }
}

/// `None` for storage that has been deleted meanwhile.
async fn describe(
    replies: &Replies,
    resource: &ResourceRef,
    known: &Inventory,
    unread: &Unread,
) -> Option<RawDescription> {
    let (calls, id) = (Calls::of(resource.service).ok()?, &*resource.id);
    let mut described = RawDescription::default();
    if fleet::is_deleted_since_listed(resource, known) {
        return None;
    }
    match replies.description(calls, id).await {
        Err(error) if error.fault == Fault::NotFound => return None,
        result => described.reply = unread.check(result, Some(id)).unwrap_or_default(),
    }
    unread.check(
        replies.add_lists(calls, id, &mut described.reply).await,
        None,
    );
    if known.endpoints(resource).is_err()
        && resource.service.row().endpoint_kind == EndpointKind::MountTargets
    {
        let sites = calls
            .mount_targets(&replies.aws, id)
            .await
            .unwrap_or_default();
        described.bare_mount_targets = sites
            .into_iter()
            .map(|interface| (interface.id, interface.status))
            .collect();
    }
    Some(described)
}

/// The prefix lists and the gateways' tables that a fact names.
fn named_by(fact: &Fact, location: &Location) -> Vec<Need> {
    let of_destination = |destination: &Destination| match destination {
        Destination::PrefixList(id) => Some(Need::PrefixList(location.locate(id))),
        Destination::Range(_) | Destination::Services(_) => None,
    };
    match fact {
        Fact::Groups(_, groups) => {
            let rules = groups.iter().flat_map(|group| group.rules.iter().flatten());
            let lists = rules.filter_map(|rule| match &rule.peer {
                Peer::PrefixList(id) => Some(Need::PrefixList(location.locate(id))),
                Peer::Group(_) | Peer::Range(_) => None,
            });
            lists.collect()
        }
        Fact::RouteTables(_, tables) => {
            let routes = tables.iter().flat_map(|table| &table.routes);
            routes
                .filter_map(|route| of_destination(&route.destination))
                .collect()
        }
        Fact::GatewayRoutes(_, routes) => routes
            .iter()
            .filter_map(|route| of_destination(&route.destination))
            .collect(),
        Fact::TransitGateways(_, gateways) => {
            let tables = gateways.iter().flat_map(|gateway| gateway.route_tables());
            tables
                .map(|id| Need::GatewayRoutes(location.locate(id)))
                .collect()
        }
        _ => Vec::new(),
    }
}
