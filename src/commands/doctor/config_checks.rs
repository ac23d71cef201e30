//! The part of `doctor` that holds the configuration and the tags against what the account has.

use std::collections::{BTreeMap, BTreeSet};

use futures_util::future::join3;

use super::{Check, Health};
use crate::core::catalog::clouds::{Cloud, Lookup};
use crate::core::catalog::kinds::Kind;
use crate::core::config::{Config, Selector};
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::ids::Tags;
use crate::core::model::inventory::{Inventory, all, attempt, both};
use crate::core::model::location::{Extent, Network};
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::{Group, Storage, is_ignored};
use crate::core::ownership::owner::{self, names_in};
use crate::core::ownership::selector::{self, STORAGE_FOR, STORAGE_KINDS};
use crate::core::{count, join};
use crate::diagnosis::{ClientSelector, Question, diagnose};
use crate::engine::Provider;
use crate::engine::gather::{ask, gather};
use crate::inspect::{clusters, stored};

const CLUSTERS_TRIED: usize = 3;

const MOST_NAMED: usize = 3;

/// What one check found wrong.
type Complaints = Vec<(Health, String)>;

struct Account<'a> {
    cloud: Cloud,
    config: &'a Config,
    clusters: BTreeSet<Cluster>,
    groups: Vec<Group>,
    /// Each name that an owner tag gives, with the storage that has the tag.
    claimed: BTreeMap<String, Vec<String>>,
    /// Each such name with each kind of its storage.
    owned: BTreeSet<(String, Kind)>,
}

/// `groups` gives all those that mountlink can see.
pub async fn against_account(
    provider: &impl Provider,
    groups: impl Future<Output = Result<Vec<Group>, CloudError>>,
) -> Vec<Check> {
    let (mut known, location) = (Inventory::default(), provider.location());
    let reading = join3(
        clusters::all(provider, &location, &mut known),
        groups,
        stored::all(provider, |known, it| {
            Ok((known.storage(it)?.clone(), known.tags(it)?.clone()))
        }),
    );
    let (clusters, groups, (storage, problems)) = match Box::pin(reading).await {
        (Ok(clusters), Ok(groups), stored) => (clusters, groups, stored),
        (Err(error), ..) | (_, Err(error), _) => {
            return vec![Health::Untried.of("configuration and tags", error.message)];
        }
    };
    let (cloud, config) = (provider.location().cloud, &*provider.run().config);
    let (mut claimed, mut owned) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
    for (storage, tags) in storage.iter().filter(|(_, tags)| !is_ignored(tags)) {
        for claim in owner::claims(tags, cloud, &config.owner_tags) {
            let place = format!("{} on {}", claim.evidence, storage.id);
            owned.insert((claim.name.clone(), storage.kind));
            claimed.entry(claim.name).or_default().push(place);
        }
    }
    let account = Account {
        cloud,
        config,
        clusters,
        groups,
        claimed,
        owned,
    };
    let names = Vec::from_iter(account.clusters.iter().flat_map(Cluster::names));
    let mut owner_tags = account.owner_tags();
    owner_tags.extend(
        problems
            .into_iter()
            .map(|problem| (Health::Untried, problem.message)),
    );
    let checks = [
        check_globs(config, &names),
        report("selectors", account.selectors(), "none is without a group"),
        report("owner tags", owner_tags, "each names a cluster"),
        report(
            "group tags",
            account.group_tags(),
            "each names a cluster, and only kinds that there are",
        ),
        try_explain(provider, &storage, &account, known).await,
    ];
    checks.into_iter().flatten().collect()
}

fn report(check: &str, complaints: Complaints, if_none: &str) -> Vec<Check> {
    if complaints.is_empty() {
        return vec![Health::Ok.of(check, if_none)];
    }
    complaints
        .into_iter()
        .map(|(health, message)| health.of(check, message))
        .collect()
}

/// One configuration may serve many accounts, so a glob that matches nothing here is only a warning.
pub fn check_globs(config: &Config, names: &[&str]) -> Vec<Check> {
    let globs = config.clusters.iter().map(|entry| &entry.name);
    let idle = globs.filter(|glob| !names.iter().any(|name| glob.matches(name)));
    let plain = || {
        names
            .iter()
            .copied()
            .filter(|name| !name.starts_with("ocid1."))
    };
    let complaints = idle.map(|glob| {
        let hint = clusters::hint(&glob.to_string(), plain());
        (Health::Warning, format!("{glob} matches no cluster{hint}"))
    });
    report(
        "cluster globs",
        complaints.collect(),
        "none is without a cluster",
    )
}

/// Diagnoses one piece of each kind of storage, and names the reads that failed.
async fn try_explain(
    provider: &impl Provider,
    storage: &[(Storage, Tags)],
    account: &Account<'_>,
    mut known: Inventory,
) -> Vec<Check> {
    // The last of each kind stays, so that is the first that has a mount target.
    let mut listed = Vec::from_iter(storage.iter().rev().map(|(storage, _)| storage));
    listed.sort_by_key(|storage| storage.mount_target_count != Some(0));
    let by_kind = BTreeMap::from_iter(listed.into_iter().map(|storage| (storage.kind, storage)));
    if by_kind.is_empty() || account.clusters.is_empty() {
        return vec![
            Health::Untried.of("reads of explain", "that takes some storage and a cluster"),
        ];
    }
    // The same reads serve every cluster, so a few are enough. Those that own storage most likely have nodes.
    let mut clusters = Vec::from_iter(&account.clusters);
    clusters.sort_by_key(|cluster| {
        !cluster
            .names()
            .iter()
            .any(|name| account.claimed.contains_key(*name))
    });
    let selector = ClientSelector {
        clusters: clusters.into_iter().take(CLUSTERS_TRIED).cloned().collect(),
        is_thorough: true,
        ..ClientSelector::default()
    };
    let questions = Vec::from_iter(
        by_kind
            .values()
            .map(|storage| Question::new(&storage.reference(), selector.clone())),
    );
    // A diagnosis needs these only for clients in another subnet or VPC than the storage.
    for storage in by_kind.values() {
        known.add(Fact::Storage(storage.reference(), (*storage).clone()));
    }
    let samples = Vec::from_iter(by_kind.values().map(|storage| storage.reference()));
    Box::pin(ask(
        provider,
        &mut known,
        samples.iter().cloned().map(Need::Endpoints),
    ))
    .await;
    let mut endpoints = samples
        .iter()
        .flat_map(|it| known.endpoints(it))
        .flat_map(|listed| &listed.found);
    let location = provider.location();
    let network = endpoints.find_map(|endpoint| endpoint.at.network.as_ref());
    let network = network
        .filter(|_| location.capabilities().lookup == Lookup::Listed)
        .map(|id| location.network(id));
    let between = |known: &Inventory, network: &Network| {
        let reads = [
            known.acls(network).map(drop),
            known.route_tables(&Extent::All(network.clone())).map(drop),
            known.peerings(&Extent::All(location.clone())).map(drop),
            known.transit_gateways(&location).map(drop),
        ];
        all(reads.map(attempt))
    };
    // A read that fails stays in the inventory.
    let reading = gather(provider, &mut known, |known| {
        let diagnoses = questions
            .iter()
            .map(|question| attempt(diagnose(known, question)));
        both(
            all(diagnoses),
            all(network.iter().map(|network| between(known, network))),
        )
        .map(drop)
    });
    Box::pin(reading).await.ok();

    let health = if account.config.verify {
        Health::Failed
    } else {
        Health::Warning
    };
    let causes = BTreeSet::from_iter(known.failures().map(|error| &error.message));
    let complaints = causes.into_iter().map(|cause| (health, cause.clone()));
    let tried = join(by_kind.values().map(|storage| &storage.id), ", ");
    report(
        "reads of explain",
        complaints.collect(),
        &format!("allowed, for {tried}"),
    )
}

impl Account<'_> {
    fn is_cluster(&self, name: &str) -> bool {
        self.clusters
            .iter()
            .any(|cluster| cluster.names().contains(&name))
    }

    fn hint(&self, name: &str) -> String {
        clusters::hint(name, self.clusters.iter().map(Cluster::name))
    }

    /// It fails only where it would have storage refused.
    fn selectors(&self) -> Complaints {
        let mut complaints = Vec::new();
        for entry in &self.config.clusters {
            let of_nodes = entry.node_groups.iter();
            let of_nodes = of_nodes.flat_map(|group| &group.associated_security_groups);
            let terms = entry
                .storage_groups
                .iter()
                .chain(of_nodes)
                .map(Selector::term);
            for term in terms {
                for cluster in &self.clusters {
                    let (names, name) = (cluster.names(), cluster.name());
                    let filled = term.for_cluster(name);
                    let fits = |group| selector::matches(&filled, group, name, self.cloud);
                    if !names.iter().any(|name| entry.name.matches(name))
                        || self.groups.iter().any(fits)
                    {
                        continue;
                    }
                    let has_storage = self.owned.iter().any(|(owner, kind)| {
                        let terms = self.config.storage_terms(&names, *kind);
                        names.contains(&owner.as_str())
                            && terms.iter().any(|candidate| std::ptr::eq(*candidate, term))
                    });
                    complaints.push((
                        if has_storage {
                            Health::Failed
                        } else {
                            Health::Warning
                        },
                        format!(
                            "{filled}, under {}, matches no group for {name}",
                            entry.name
                        ),
                    ));
                }
            }
        }
        complaints
    }

    /// Storage may outlive its cluster, so this too is only a warning.
    fn owner_tags(&self) -> Complaints {
        let unknown = self
            .claimed
            .iter()
            .filter(|(name, _)| !self.is_cluster(name));
        let complain = |(name, places): (&String, &Vec<String>)| {
            let mut named = join(places.iter().take(MOST_NAMED), ", ");
            if places.len() > MOST_NAMED {
                named.push_str(&format!(
                    ", and {}",
                    count(places.len() - MOST_NAMED, "other")
                ));
            }
            let message = format!("{name} ({named}) is no cluster here{}", self.hint(name));
            (Health::Warning, message)
        };
        unknown.map(complain).collect()
    }

    fn group_tags(&self) -> Complaints {
        let kinds = Kind::all_storage().filter(|kind| kind.cloud() == self.cloud);
        let kinds = Vec::from_iter(kinds.map(|kind| kind.to_string()));
        let mut complaints = Vec::new();
        for group in &self.groups {
            let listed = |key| names_in(group.tags.get(key).map_or("", String::as_str));
            let mut complain = |verdict, key, name, rest: String| {
                let place = format!("tag {key} on {}", group.id);
                complaints.push((verdict, format!("{name} ({place}) is no {rest}")));
            };
            for name in listed(STORAGE_FOR).filter(|name| !self.is_cluster(name)) {
                let rest = format!("cluster here{}", self.hint(name));
                complain(Health::Warning, STORAGE_FOR, name, rest);
            }
            if group.tags.contains_key(STORAGE_KINDS) && listed(STORAGE_KINDS).next().is_none() {
                let rest = "kind of storage, so none gets the group".to_owned();
                complain(Health::Failed, STORAGE_KINDS, "an empty value", rest);
            }
            for name in listed(STORAGE_KINDS).filter(|kind| !kinds.contains(&kind.to_lowercase())) {
                let hint = clusters::hint(name, kinds.iter().map(String::as_str));
                complain(
                    Health::Failed,
                    STORAGE_KINDS,
                    name,
                    format!("kind of storage{hint}"),
                );
            }
        }
        complaints
    }
}
