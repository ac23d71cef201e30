//! The two ends after the apply: the storage with its mount targets, and the nodes.

use super::changes::{ANY_GROUP, Created, Edit, is_new, pool_of};
use super::overlay::Overlay;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{Groups, ResourceRef, Tags};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::needs::Fact;
use crate::core::model::record::Record;
use crate::core::model::resources::{Endpoint, EndpointRef, Endpoints, State};
use crate::core::model::serving::Share;
use crate::core::model::topology::{Launcher, Node, Pool};

impl Overlay<'_> {
    pub(super) fn over_hosts(&self, fact: &Fact, live: &Inventory) -> Evidence<Option<Fact>> {
        Ok(match fact {
            Fact::Storage(it, storage) => self.is_gone(&it.id).then(|| {
                let mut storage = storage.clone();
                storage.serving.status = "deleted".to_owned();
                Fact::Storage(it.clone(), storage)
            }),
            Fact::Tags(it, tags) => self.edits(&it.id).find_map(|edit| {
                let Edit::Tags { removed, set } = edit else {
                    return None;
                };
                let kept = tags
                    .clone()
                    .into_iter()
                    .filter(|(key, _)| !removed.contains(key));
                Some(Fact::Tags(it.clone(), kept.chain(set.clone()).collect()))
            }),
            Fact::Policy(it, _) => {
                let policies = self.edits(&it.id).filter_map(|edit| match edit {
                    Edit::Policy(policy) => Some(policy),
                    _ => None,
                });
                policies
                    .last()
                    .map(|policy| Fact::Policy(it.clone(), policy.clone()))
            }
            Fact::Shares(it, shares) => {
                let mut shares = Vec::from_iter(
                    shares
                        .iter()
                        .filter(|share| !self.is_gone(&share.id))
                        .cloned(),
                );
                let set = live.storage(it)?.export_set.as_deref();
                for (id, created) in set.into_iter().flat_map(|set| self.created_in(set)) {
                    if let Created::Export(options) = created {
                        shares.push(Share {
                            id: id.into(),
                            status: "ACTIVE".to_owned(),
                            export_options: Some(options.clone()),
                            ..Share::default()
                        });
                    }
                }
                for share in &mut shares {
                    for edit in self.edits(&share.id) {
                        if let Edit::ExportOptions(options) = edit {
                            share.export_options = Some(options.clone());
                        }
                    }
                }
                Some(Fact::Shares(it.clone(), shares))
            }
            Fact::Endpoints(it, listed) => Some(Fact::Endpoints(
                it.clone(),
                self.endpoints(it, listed, live)?,
            )),
            Fact::Nodes(it, nodes) => self
                .nodes(nodes)
                .map(|nodes| Fact::Nodes(it.clone(), nodes)),
            Fact::SelfManagedNodes(it, nodes) => self
                .nodes(nodes)
                .map(|nodes| Fact::SelfManagedNodes(it.clone(), nodes)),
            Fact::NodePools(it, pools) => {
                Some(Fact::NodePools(it.clone(), self.pools(it, pools, false)))
            }
            Fact::ServerlessPools(it, pools) => Some(Fact::ServerlessPools(
                it.clone(),
                self.pools(it, pools, true),
            )),
            Fact::NodeGroups(it, groups) => {
                let kept = groups
                    .iter()
                    .filter(|group| !self.is_gone(&pool_of(it.name(), &group.name)));
                Some(Fact::NodeGroups(it.clone(), kept.cloned().collect()))
            }
            _ => None,
        })
    }

    /// The groups of something that goes by these ids. A group that the plan deletes is not trusted to be there.
    fn groups_of(&self, ids: &[&str], live: &Groups) -> Groups {
        let planned = ids
            .iter()
            .flat_map(|id| self.edits(id))
            .find_map(|edit| match edit {
                Edit::Groups(groups) => Some(groups),
                _ => None,
            });
        let after = planned.unwrap_or(live).iter().filter_map(|id| {
            let has_successor = || {
                self.edits(id)
                    .any(|edit| matches!(edit, Edit::HasSuccessor))
            };
            match self.is_gone(id) {
                true => has_successor().then(|| ANY_GROUP.into()),
                false => Some(id.clone()),
            }
        });
        after.collect()
    }

    fn endpoints(
        &self,
        resource: &ResourceRef,
        listed: &Endpoints,
        live: &Inventory,
    ) -> Evidence<Endpoints> {
        let mut after = listed.clone();
        after
            .found
            .retain(|endpoint| !self.is_gone(&endpoint.at.id));
        for (id, created) in self.created_in(&resource.id) {
            let Created::MountTarget { subnet, address } = created else {
                continue;
            };
            let place = match self.created(subnet) {
                Some(Created::Subnet(subnet)) => Some(subnet),
                _ if is_new(subnet) => None,
                _ => live.subnet(&live.storage(resource)?.location, subnet)?,
            };
            let Some(place) = place else {
                after.unseen.push(id.into());
                continue;
            };
            after.found.push(Endpoint {
                at: EndpointRef {
                    resource: resource.clone(),
                    id: id.into(),
                    holder: id.into(),
                    network: Some(place.network.clone()),
                },
                state: State::Ready,
                status: String::new(),
                subnet: subnet.clone(),
                zone: place.zone.clone(),
                addresses: Vec::from_iter(*address),
                groups: Groups::new(),
                tags: Tags::new(),
                version: None,
                record: Record::default(),
            });
        }
        for endpoint in &mut after.found {
            endpoint.groups = self.groups_of(&[&endpoint.at.id], &endpoint.groups);
        }
        Ok(after)
    }

    /// `None` if they stay as they are.
    pub(super) fn nodes(&self, live: &[Node]) -> Option<Vec<Node>> {
        let mut after: Option<Vec<Node>> = None;
        for (number, node) in live.iter().enumerate() {
            let pools = node
                .clusters
                .iter()
                .filter_map(|cluster| match &node.launcher {
                    Some(Launcher::NodeGroup(name)) => Some(pool_of(cluster, name)),
                    Some(Launcher::Karpenter) | None => None,
                });
            let pools = Vec::from_iter(pools);
            let ids = Vec::from_iter(pools.iter().map(String::as_str).chain([&*node.id]));
            let (is_gone, groups) = (
                ids.iter().any(|id| self.is_gone(id)),
                self.groups_of(&ids, &node.groups),
            );
            let clusters = self.edits(&node.id).find_map(|edit| match edit {
                Edit::Clusters(names) => Some(names),
                _ => None,
            });
            if is_gone || groups != node.groups || clusters.is_some() {
                after.get_or_insert_with(|| live[..number].to_vec());
            }
            if let Some(after) = after.as_mut().filter(|_| !is_gone) {
                let mut changed = Node {
                    groups,
                    clusters: clusters.unwrap_or(&node.clusters).clone(),
                    ..node.clone()
                };
                // The VPC CNI gives the interfaces that it makes the groups of the node's first one.
                for interface in changed
                    .pod_interfaces
                    .iter_mut()
                    .filter(|own| own.groups == node.groups)
                {
                    interface.groups.clone_from(&changed.groups);
                }
                after.push(changed);
            }
        }
        after
    }

    fn pools(&self, cluster: &Cluster, live: &[Pool], serverless: bool) -> Vec<Pool> {
        let is_kept = |pool: &&Pool| {
            !self.is_gone(&pool.id) && !self.is_gone(&pool_of(cluster.name(), &pool.name))
        };
        let new = self
            .created_in(cluster.identity())
            .filter_map(|(_, created)| match created {
                Created::Pool {
                    pool,
                    is_serverless,
                } if *is_serverless == serverless => Some(pool),
                _ => None,
            });
        let pools = live.iter().filter(is_kept).chain(new).map(|pool| Pool {
            groups: pool
                .groups
                .as_ref()
                .map(|groups| self.groups_of(&[&pool.id], groups)),
            ..pool.clone()
        });
        pools.collect()
    }
}
