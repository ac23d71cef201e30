//! The part of `doctor` that holds the configuration and the tags against what the account has.

use std::collections::{BTreeMap, BTreeSet};

use super::doctor::{Doctor, Verdict};
use super::{clusters, fleet, stored};
use crate::core::cluster::Cluster;
use crate::core::error::CloudError;
use crate::core::inventory::{Inventory, Need};
use crate::core::kinds::{Cloud, Kind};
use crate::core::owner::{self, names_in};
use crate::core::policy::{Config, Selector};
use crate::core::resources::{Group, is_ignored};
use crate::core::selector::{self, STORAGE_FOR, STORAGE_KINDS};
use crate::core::stored::Stored;
use crate::core::topology::Region;
use crate::core::{count, join};
use crate::diagnosis::{Question, Whom, diagnose};
use crate::engine::Provider;
use crate::engine::gather::gather;

const MOST_NAMED: usize = 3;

/// What one check found wrong.
type Complaints = Vec<(Verdict, String)>;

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

impl Doctor<'_> {
    /// `groups` are all those that mountlink can see.
    pub(super) async fn hold_against_account(
        &mut self,
        provider: &impl Provider,
        groups: Result<Vec<Group>, CloudError>,
    ) {
        let mut known = Inventory::default();
        let (clusters, groups) = match (clusters::all(provider, &mut known).await, groups) {
            (Ok(clusters), Ok(groups)) => (clusters, groups),
            (Err(error), _) | (_, Err(error)) => {
                return self.say("configuration and tags", Verdict::Untried, &error.message);
            }
        };
        let (storage, problems) = stored::all(provider).await;
        let (cloud, config) = (provider.outcome(None).cloud, &*provider.run().config);
        let (mut claimed, mut owned) = (BTreeMap::<_, Vec<_>>::new(), BTreeSet::new());
        for it in storage.iter().filter(|it| !is_ignored(&it.tags)) {
            for claim in owner::claims(&it.tags, cloud, &config.owner_tags) {
                let place = format!("{} on {}", claim.evidence, it.storage.id);
                owned.insert((claim.name.clone(), it.storage.kind));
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
        self.check_globs(config, &names);
        self.report("selectors", account.selectors(), "none is without a group");
        let mut owner_tags = account.owner_tags();
        let unread = problems
            .into_iter()
            .map(|it| (Verdict::Untried, it.message));
        owner_tags.extend(unread);
        self.report("owner tags", owner_tags, "each names a cluster");
        self.report(
            "group tags",
            account.group_tags(),
            "each names a cluster, and only kinds that there are",
        );
        self.try_explain(provider, &storage, &account, known).await;
    }

    fn report(&mut self, check: &str, complaints: Complaints, if_none: &str) {
        if complaints.is_empty() {
            self.say(check, Verdict::Ok, if_none);
        }
        for (verdict, message) in complaints {
            self.say(check, verdict, &message);
        }
    }

    /// One configuration may serve many accounts, so a glob that matches nothing here is only a warning.
    pub(super) fn check_globs(&mut self, config: &Config, names: &[&str]) {
        let globs = config.clusters.iter().map(|entry| &entry.name);
        let idle = globs.filter(|glob| !names.iter().any(|name| glob.matches(name)));
        let plain = || names.iter().copied().filter(|it| !it.starts_with("ocid1."));
        let complaints = idle.map(|glob| {
            let hint = clusters::hint(&glob.to_string(), plain());
            (Verdict::Warning, format!("{glob} matches no cluster{hint}"))
        });
        self.report(
            "cluster globs",
            complaints.collect(),
            "none is without a cluster",
        );
    }

    /// Diagnoses one piece of each kind of storage, and names the reads that failed.
    async fn try_explain(
        &mut self,
        provider: &impl Provider,
        storage: &[Stored],
        account: &Account<'_>,
        mut known: Inventory,
    ) {
        let by_kind = BTreeMap::from_iter(storage.iter().rev().map(|it| (it.storage.kind, it)));
        if by_kind.is_empty() || account.clusters.is_empty() {
            let message = "that takes some storage and a cluster";
            return self.say("reads of explain", Verdict::Untried, message);
        }
        for it in by_kind.values() {
            let whom = Whom {
                clusters: account.clusters.iter().cloned().collect(),
                ..Whom::default()
            };
            let question = Question::new(&it.storage.reference(), whom);
            // A read that fails stays in the inventory.
            let diagnosing = gather(provider, &mut known, |known| diagnose(known, &question));
            Box::pin(diagnosing).await.ok();
        }
        // A diagnosis needs these only for clients in another subnet or VPC than the storage.
        let mut endpoints = storage.iter().flat_map(|it| &it.endpoints);
        let network = endpoints.find_map(|it| it.at.network.clone());
        if let Some(vpc) = network.filter(|_| account.cloud == Cloud::Aws) {
            let of_vpc = [Need::Acls, Need::RouteTables].map(|need| need(vpc.clone()));
            for need in of_vpc
                .into_iter()
                .chain([Need::Peerings(Region), Need::TransitGateways(Region)])
            {
                fleet::ask(provider, &mut known, need).await;
            }
        }
        let verdict = if account.config.verify {
            Verdict::Failed
        } else {
            Verdict::Warning
        };
        let causes = BTreeSet::from_iter(known.failures().map(|error| &error.message));
        let complaints = causes.into_iter().map(|it| (verdict, it.clone()));
        let tried = join(by_kind.values().map(|it| &it.storage.id), ", ");
        self.report(
            "reads of explain",
            complaints.collect(),
            &format!("allowed, for {tried}"),
        );
    }
}

impl Account<'_> {
    fn is_cluster(&self, name: &str) -> bool {
        self.clusters.iter().any(|it| it.names().contains(&name))
    }

    fn hint(&self, name: &str) -> String {
        clusters::hint(name, self.clusters.iter().map(Cluster::name))
    }

    /// It fails only where it would have storage refused.
    fn selectors(&self) -> Complaints {
        let mut complaints = Vec::new();
        for entry in &self.config.clusters {
            let of_nodes = entry.node_groups.iter();
            let of_nodes = of_nodes.flat_map(|it| &it.associated_security_groups);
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
                    if !names.iter().any(|it| entry.name.matches(it))
                        || self.groups.iter().any(fits)
                    {
                        continue;
                    }
                    let has_storage = self.owned.iter().any(|(owner, kind)| {
                        let terms = self.config.storage_terms(&names, *kind);
                        names.contains(&owner.as_str())
                            && terms.iter().any(|it| std::ptr::eq(*it, term))
                    });
                    complaints.push((
                        if has_storage {
                            Verdict::Failed
                        } else {
                            Verdict::Warning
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
            (Verdict::Warning, message)
        };
        unknown.map(complain).collect()
    }

    fn group_tags(&self) -> Complaints {
        let kinds = Kind::all_storage().filter(|it| it.cloud() == self.cloud);
        let kinds = Vec::from_iter(kinds.map(|it| it.to_string()));
        let mut complaints = Vec::new();
        for group in &self.groups {
            let listed = |key| names_in(group.tags.get(key).map_or("", String::as_str));
            let mut complain = |verdict, key, name, rest: String| {
                let place = format!("tag {key} on {}", group.id);
                complaints.push((verdict, format!("{name} ({place}) is no {rest}")));
            };
            for name in listed(STORAGE_FOR).filter(|it| !self.is_cluster(it)) {
                let rest = format!("cluster here{}", self.hint(name));
                complain(Verdict::Warning, STORAGE_FOR, name, rest);
            }
            if group.tags.contains_key(STORAGE_KINDS) && listed(STORAGE_KINDS).next().is_none() {
                let rest = "kind of storage, so none gets the group".to_owned();
                complain(Verdict::Failed, STORAGE_KINDS, "an empty value", rest);
            }
            for name in listed(STORAGE_KINDS).filter(|it| !kinds.contains(&it.to_lowercase())) {
                let hint = clusters::hint(name, kinds.iter().map(String::as_str));
                complain(
                    Verdict::Failed,
                    STORAGE_KINDS,
                    name,
                    format!("kind of storage{hint}"),
                );
            }
        }
        complaints
    }
}
