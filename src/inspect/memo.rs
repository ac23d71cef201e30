//! What one command has read in one region, so that it reads nothing twice however many volumes it explains.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::net::IpAddr;
use std::rc::Rc;

use futures_util::future::join_all;
use tokio::sync::{OnceCell, Semaphore};

use super::accounts::{AccountSet, Joined};
use super::lookup::{Found, LookupKey, VolumeNames};
use super::stored::{self, READ_AT_ONCE};
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::ids::{NodeId, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::location::{Located, Location};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::problem::Problem;
use crate::core::model::topology::{InterfaceFilter, Node, PodInterface};
use crate::engine::Provider;
use crate::engine::gather::{Unread, gather_with};
use crate::engine::provider::{Listing, unsupported};
use crate::engine::work::{Alias, Target};

/// Each key's value is made once, also if several ask for it at the same time.
pub struct Once<K, V>(RefCell<BTreeMap<K, Rc<OnceCell<V>>>>);

impl<K, V> Default for Once<K, V> {
    fn default() -> Self {
        Self(RefCell::default())
    }
}

impl<K: Ord + Clone, V: Clone> Once<K, V> {
    pub async fn get(&self, key: &K, make: impl Future<Output = V>) -> V {
        let cell = self.0.borrow_mut().entry(key.clone()).or_default().clone();
        cell.get_or_init(|| make).await.clone()
    }
}

/// The nodes of all the volumes. A question about some of them is asked for all, so that one answer serves each.
#[derive(Default)]
pub struct Cohort {
    pub instances: BTreeSet<NodeId>,
    pub interfaces: InterfaceFilter,
}

pub struct Reads {
    cohort: Cohort,
    /// The cohort's answers by place, since its own needs are too long to build and compare for each volume.
    nodes: Once<Location, Result<Rc<[Node]>, CloudError>>,
    pod_interfaces: Once<Location, Result<Rc<[PodInterface]>, CloudError>>,
    needs: Once<Need, Result<Inventory, CloudError>>,
    aliases: Once<Located<Alias>, Result<Listing, CloudError>>,
    pub on_aws: Once<Located<LookupKey>, Result<Vec<Found>, CloudError>>,
    pub on_oci: Once<LookupKey, Result<Vec<Found>, Problem>>,
    pub at_addresses: Once<(Alias, IpAddr), Option<Target>>,
    pub volume_names: Once<Location, Rc<VolumeNames>>,
    /// Whether an account has some storage.
    descriptions: Once<Located<ResourceRef>, Result<(), CloudError>>,
    /// What the diagnoses of each piece of storage have rested on, from which the next one starts.
    by_storage: RefCell<BTreeMap<ResourceRef, Inventory>>,
    turns: Semaphore,
}

impl Default for Reads {
    fn default() -> Self {
        Self::for_cohort(Cohort::default())
    }
}

impl Reads {
    pub fn for_cohort(cohort: Cohort) -> Self {
        Self {
            cohort,
            nodes: Once::default(),
            pod_interfaces: Once::default(),
            needs: Once::default(),
            aliases: Once::default(),
            on_aws: Once::default(),
            on_oci: Once::default(),
            at_addresses: Once::default(),
            volume_names: Once::default(),
            descriptions: Once::default(),
            by_storage: RefCell::default(),
            turns: Semaphore::new(READ_AT_ONCE),
        }
    }

    pub async fn resolve(
        &self,
        provider: &impl Provider,
        target: &Target,
    ) -> Result<Listing, CloudError> {
        let resolving = self.in_turn(Box::pin(stored::resolve(provider, target)));
        match target {
            Target::Alias(alias) => {
                self.aliases
                    .get(&provider.location().locate(alias), resolving)
                    .await
            }
            _ => resolving.await,
        }
    }

    /// The account that has some storage. With only one, that is not asked.
    pub async fn home_of(
        &self,
        accounts: &AccountSet,
        target: &Target,
    ) -> Result<Joined, CloudError> {
        if !accounts.are_several() {
            return accounts.any();
        }
        let look_in = async |account: Joined| {
            if let Target::Resource(resource) = target {
                let describing = async {
                    Box::pin(stored::describe(&account, resource))
                        .await
                        .map(drop)
                };
                self.descriptions
                    .get(
                        &account.location().locate(resource),
                        self.in_turn(describing),
                    )
                    .await?;
            } else {
                self.resolve(&account, target).await?;
            }
            Ok(account)
        };
        let mut errors = Vec::from_iter(accounts.failures());
        for result in join_all(accounts.readable().map(look_in)).await {
            match result {
                Ok(account) => return Ok(account),
                Err(error) => errors.push(error),
            }
        }
        // It is gone only if every account says so.
        Err(errors
            .into_iter()
            .min_by_key(|error| error.fault == Fault::NotFound)
            .unwrap_or_else(unsupported))
    }

    pub async fn gather<T>(
        &self,
        provider: &impl Provider,
        inventory: &mut Inventory,
        decide: impl FnMut(&Inventory) -> Evidence<T>,
    ) -> Result<T, Unread> {
        gather_with(
            inventory,
            async |need, known| self.observe(provider, need, known).await,
            decide,
        )
        .await
    }

    pub fn about(&self, resource: &ResourceRef) -> Inventory {
        self.by_storage
            .borrow()
            .get(resource)
            .cloned()
            .unwrap_or_default()
    }

    /// What is about some nodes alone is left out, or it would grow with each volume.
    pub fn keep(&self, resource: &ResourceRef, inventory: &Inventory) {
        let needs = inventory
            .facts()
            .map(Fact::answers)
            .filter(|need| !matches!(need, Need::Instances(_) | Need::PodInterfaces(_)));
        self.by_storage
            .borrow_mut()
            .insert(resource.clone(), inventory.part(needs));
    }

    /// The storage that was looked at, and every answer and failure.
    pub fn all(&self) -> (Vec<ResourceRef>, Inventory) {
        let mut all = Inventory::default();
        for (need, cell) in self.needs.0.borrow().iter() {
            match cell.get() {
                Some(Ok(facts)) => all.absorb(facts),
                Some(Err(error)) => all.add_failure(need.clone(), error.clone()),
                None => {}
            }
        }
        (self.by_storage.borrow().keys().cloned().collect(), all)
    }

    async fn in_turn<T>(&self, reading: impl Future<Output = T>) -> T {
        let _turn = self.turns.acquire().await;
        reading.await
    }

    async fn observe(
        &self,
        provider: &impl Provider,
        need: &Need,
        known: &Inventory,
    ) -> Result<Inventory, CloudError> {
        let once = async |need: Need| {
            self.needs
                .get(
                    &need,
                    Box::pin(self.in_turn(provider.observe(&need, known))),
                )
                .await
        };
        let Cohort {
            instances,
            interfaces,
        } = &self.cohort;
        Ok(match need {
            Need::Instances(asked) if asked.is_subset(instances) => {
                let reading = async {
                    let key = asked.location.locate(instances);
                    let facts = once(Need::Instances(key.clone())).await?;
                    Ok(facts
                        .instances(&key)
                        .map_err(|_| unsupported())?
                        .iter()
                        .cloned()
                        .collect())
                };
                let all = self.nodes.get(&asked.location, reading).await?;
                let own = all.iter().filter(|node| asked.contains(&node.id));
                Fact::Instances(asked.clone(), own.cloned().collect()).into()
            }
            Need::PodInterfaces(asked)
                if asked.addresses.is_subset(&interfaces.addresses)
                    && asked.instances.is_subset(&interfaces.instances) =>
            {
                let reading = async {
                    let key = asked.location.locate(interfaces);
                    let facts = once(Need::PodInterfaces(key.clone())).await?;
                    Ok(facts
                        .pod_interfaces(&key)
                        .map_err(|_| unsupported())?
                        .iter()
                        .cloned()
                        .collect())
                };
                let all = self.pod_interfaces.get(&asked.location, reading).await?;
                let is_asked = |found: &&PodInterface| {
                    (asked.networks.is_empty() || asked.networks.contains(&found.place.network))
                        && (asked.addresses.iter().any(|address| found.has(*address))
                            || found.instance.iter().any(|id| asked.instances.contains(id)))
                };
                let own = all.iter().filter(is_asked);
                Fact::PodInterfaces(asked.clone(), own.cloned().collect()).into()
            }
            _ => once(need.clone()).await?,
        })
    }
}
