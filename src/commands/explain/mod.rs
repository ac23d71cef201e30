//! The command `explain`: whether storage will mount and why not, and its plan with the reasons.

pub mod answer;
mod claim;
pub mod groups;
pub mod holders;
pub mod overview;
mod private_name;
pub mod question;
pub mod storage;
pub mod volume;
pub mod workload;

use anyhow::{Result, bail};

use self::answer::Answer;
use self::storage::{Asked, Explanation};
use super::handle::Handle;
use super::options::ClientOptions;
use super::reference::Reference;
use super::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::config::Config;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Fact;
use crate::diagnosis::clients::owners::Search;
use crate::diagnosis::finding::extend_uniquely;
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::inspect::accounts::Joined;
use crate::inspect::memo::Reads;
use crate::inspect::{clusters, lookup};
use crate::kubernetes::Subject;

/// An add-on's id has the same form, and a cluster may be called `pod`. One that the configuration names stays an add-on.
pub fn subject(id: &str, namespace: Option<&str>, config: &Config) -> Option<Subject> {
    let (cluster, addon) = id.trim().split_once('/')?;
    Subject::parse(id, namespace).filter(|_| !config.addon_values(cluster).contains_key(addon))
}

/// What `explain` would say on a sandbox: of the first piece of storage that an ID stands for, or of the worst volume
/// of one of the world's Kubernetes objects.
pub async fn answer(
    session: &Session,
    id: &str,
    namespace: Option<&str>,
    client_options: &ClientOptions,
) -> Result<Option<Answer>> {
    let reads = Reads::default();
    let Some(subject) = subject(id, namespace, &session.run.config) else {
        let (reference, volume) = Handle::parse(id)?.resolve(session, &reads).await?;
        let explanations = explain_reference(
            session,
            &reference,
            Asked::of(volume, client_options, &reads),
        )
        .await?;
        return Ok(explanations
            .into_iter()
            .find_map(|explanation| explanation.answer));
    };
    let Some(server) = &session.server else {
        return Ok(None);
    };
    let (source, mut all) = (workload::of_world(&server.sandbox().world)?, Vec::new());
    for usage in workload::follow(&source, &[subject], client_options).await? {
        all.extend(volume::explain(session, &reads, &usage, client_options).await?);
    }
    Ok(all
        .into_iter()
        .filter_map(|explanation| explanation.answer)
        .min_by_key(|answer| answer.reachable))
}

async fn explain_reference(
    session: &Session,
    reference: &Reference,
    asked: Asked<'_>,
) -> Result<Vec<Explanation>> {
    let has_groups = matches!(
        reference.category(),
        Some(Category::Storage | Category::Node)
    );
    match reference.cloud {
        Cloud::Aws if has_groups => {
            let aws = &asked
                .reads
                .home_of(session.accounts().await?, &reference.target)
                .await?;
            let by_name = async |name: &str, _: Option<&_>, known: &mut Inventory| {
                cluster_on_aws(aws, name, known).await
            };
            storage::explain_all(aws, &reference.target, &asked, by_name).await
        }
        Cloud::Oci => {
            let oci = session.oci().await?;
            let look_up = async |name: &str, around: Option<&_>, known: &mut Inventory| {
                let mut all = lookup::oke_clusters(oci, around).await?;
                if !all.iter().any(|cluster| cluster.names().contains(&name)) {
                    let searching = gather(oci, known, |known| {
                        known.cluster_search(&oci.location()).cloned()
                    });
                    let found = searching
                        .await
                        .map(|search| search.clusters)
                        .unwrap_or_default();
                    extend_uniquely(&mut all, found.into_iter().map(|(_, cluster)| cluster));
                }
                let named = all.iter().filter(|cluster| cluster.names().contains(&name));
                match Vec::from_iter(named)[..] {
                    [cluster] => Ok(cluster.clone()),
                    [] => bail!(
                        "no live cluster is called {name} in any compartment that could be read (if you may not list compartments, pass its own with --compartment){}",
                        clusters::hint(name, all.iter().map(Cluster::name))
                    ),
                    ref several => bail!(
                        "several clusters are called {name}, so give one of these: {}",
                        join(several.iter().map(|cluster| cluster.unique_name()), ", ")
                    ),
                }
            };
            storage::explain_all(oci, &reference.target, &asked, look_up).await
        }
        Cloud::Aws | Cloud::Gcp => Ok(Vec::new()),
    }
}

/// The cluster that `--cluster` names. Where the clusters cannot be listed, the diagnosis says what is in doubt.
async fn cluster_on_aws(aws: &Joined, text: &str, known: &mut Inventory) -> Result<Cluster> {
    let (own, accounts, (account, name)) =
        (aws.location(), aws.accounts(), clusters::split_name(text));
    let mut chosen = None;
    if let Some(account) = account {
        // With one profile, only the storage says which account that is.
        let of_storage = known.facts().any(
            |fact| matches!(fact, Fact::Storage(_, storage) if storage.account() == Some(account)),
        );
        chosen = accounts
            .starting_with(&own)
            .find(|location| location.answers_to(account) || of_storage);
        if chosen.is_none() {
            bail!(
                "{text} names the account {account:?}, which is not read: --profiles needs a working profile for it"
            );
        }
    }
    let seeking = gather(aws, known, |known| match chosen {
        Some(location) => Search::among(known, &own, [location], name),
        None => Search::nearest(known, &own, accounts.other_than(&own), name),
    });
    let Search { found, unread } = seeking.await.map_err(CloudError::from)?;
    match &found[..] {
        [cluster] => Ok(cluster.clone()),
        [] if unread.is_some() => Ok(Cluster::named_in(
            chosen.filter(|location| **location != own),
            name,
        )),
        [] => {
            let mut all = clusters::all(aws, &own, known).await.unwrap_or_default();
            for location in accounts.other_than(&own) {
                let theirs = clusters::all(aws, location, known)
                    .await
                    .unwrap_or_default();
                all.extend(
                    theirs
                        .iter()
                        .map(|cluster| Cluster::named_in(Some(location), cluster.name())),
                );
            }
            bail!(
                "{text} is no owner of the storage, and no cluster in {} and region has that name{}",
                if accounts.are_several() {
                    "these accounts"
                } else {
                    "this account"
                },
                clusters::hint(text, all.iter().map(Cluster::title))
            )
        }
        several => bail!(
            "several clusters are called {name}, so give one of these: {}",
            join(several.iter().map(Cluster::title), ", ")
        ),
    }
}
