//! The command `explain`: whether storage will mount and why not, and its plan with the reasons.

mod answer;
mod groups;
mod holders;
mod storage;
mod text;
pub mod workload;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use anyhow::bail;

use self::storage::{Asked, Explanation};
use super::args::{Common, Kubernetes, Mounter};
use super::handle::Handle;
use super::job::Jobs;
use super::output::Output;
use super::reference::{self, Reference};
use super::session::{Inputs, Session};
use super::{Exit, Result, render};
use crate::core::clouds::Cloud;
use crate::core::cluster::Cluster;
use crate::core::inventory::Inventory;
use crate::core::join;
use crate::core::kinds::Category;
use crate::core::outcome::{Outcome, Reason, Status};
use crate::core::policy::Config;
use crate::diagnosis::finding::Verdict;
use crate::inspect::{clusters, lookup};
use crate::kubernetes::Subject;

pub use self::answer::Answer;

pub async fn run(
    common: &Common,
    output: &Output,
    id: Option<&String>,
    mounter: &Mounter,
    kubernetes: &Kubernetes,
    file: Option<&Path>,
    check: bool,
) -> Result {
    let inputs = Inputs::read(common)?;
    let subject = id.and_then(|id| subject(id, kubernetes.namespace.as_deref(), &inputs.config));
    if let (Some(id), None) = (id, &subject) {
        if kubernetes.is_given() || file.is_some() {
            bail!(
                "-n, --context, --kubeconfig and --file are for pod/NAME, pvc/NAME and pv/NAME, and {id} is none of those"
            );
        }
        return of_cloud_id(common, inputs, output, id, mounter, check).await;
    }
    let (mut exit, mut is_first) = (Exit::Fine, true);
    // The volumes in one place share a session, so that its credentials are fetched once.
    let mut sessions = BTreeMap::new();
    for usage in workload::find(inputs.world.as_ref(), kubernetes, file, subject, mounter).await? {
        let place = workload::place_of(common, &usage);
        let session =
            match sessions.entry((place.cloud, place.region.clone(), place.compartment.clone())) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(Session::open_with(&place, inputs.clone(), &[], &[]).await?)
                }
            };
        for explanation in workload::explain(session, &usage, mounter).await? {
            if !std::mem::take(&mut is_first) {
                output.aside("");
            }
            exit = exit.max(show(output, &explanation, check));
        }
    }
    Ok(exit)
}

/// An add-on's id has the same form, and a cluster may be called `pod`. One that the configuration names stays an add-on.
pub fn subject(id: &str, namespace: Option<&str>, config: &Config) -> Option<Subject> {
    let (cluster, addon) = id.trim().split_once('/')?;
    Subject::parse(id, namespace).filter(|_| !config.addon_values(cluster).contains_key(addon))
}

async fn of_cloud_id(
    common: &Common,
    inputs: Inputs,
    output: &Output,
    id: &String,
    mounter: &Mounter,
    check: bool,
) -> Result {
    if let Some((cloud, group)) = reference::group(id) {
        refuse_flags(mounter, check, id)?;
        let session = Session::open_with(common, inputs, std::slice::from_ref(id), &[]).await?;
        return holders::run(&session, output, cloud, &group).await;
    }
    let handle = Handle::parse(id)?;
    let session = Session::open_with(common, inputs, std::slice::from_ref(id), &[]).await?;
    let (reference, volume) = handle.resolve(&session).await?;
    if let (Some(Category::Addon), Some((cluster, name))) =
        (reference.category(), id.trim().split_once('/'))
        && !cluster.starts_with("arn:")
        && !session.run.config.addon_values(cluster).contains_key(name)
    {
        bail!(
            "{id} is not pod/NAME, pvc/NAME or pv/NAME, nor a CLUSTER/ADDON of the configuration. For a node or a workload, name one of its pods; if {cluster} is a namespace, write pod/{name} -n {cluster} or pvc/{name} -n {cluster}"
        );
    }
    if reference.category() != Some(Category::Storage) {
        refuse_flags(mounter, check, id)?;
    }
    let explanations = explain(&session, &reference, Asked::of(volume, mounter)).await?;

    let mut exit = Exit::Fine;
    if explanations.is_empty() {
        // A setting has no more to explain than its plan.
        let mut report = |outcome: Outcome, _| {
            if outcome.status >= Status::Refused {
                exit = Exit::Trouble;
            }
            output.result(&outcome, || render::outcome(&outcome));
        };
        let jobs = Jobs {
            references: vec![reference],
            events: Vec::new(),
        };
        session.perform(&session.run, &jobs, &mut report).await?;
    }
    Ok(explanations
        .iter()
        .map(|it| show(output, it, check))
        .fold(exit, Exit::max))
}

fn show(output: &Output, explanation: &Explanation, check: bool) -> Exit {
    output.result(explanation, || text::of(explanation));
    let (outcome, answer) = (&explanation.outcome, explanation.answer.as_ref());
    let is_not_found = outcome.resource.is_none() && outcome.reason == Some(Reason::Gone);
    if answer.is_some_and(|it| it.reachable == Verdict::No)
        || outcome.status >= Status::Refused
        || is_not_found
    {
        Exit::Trouble
    } else if check && answer.is_none_or(|answer| answer.reachable != Verdict::Yes) {
        Exit::CheckFailed
    } else {
        Exit::Fine
    }
}

fn refuse_flags(mounter: &Mounter, check: bool, id: &str) -> Result<()> {
    if check
        || mounter.cluster.is_some()
        || mounter.node.is_some()
        || mounter.mount_options.is_some()
    {
        bail!("--check, --cluster, --node and --mount-options are for storage, and {id} is none");
    }
    Ok(())
}

/// What `explain` would say on a sandbox: of the first piece of storage that an ID stands for, or of the worst volume
/// of one of the world's Kubernetes objects.
pub async fn answer(
    session: &Session,
    id: &str,
    namespace: Option<&str>,
    mounter: &Mounter,
) -> Result<Option<Answer>> {
    let Some(subject) = subject(id, namespace, &session.run.config) else {
        let (reference, volume) = Handle::parse(id)?.resolve(session).await?;
        let explanations = explain(session, &reference, Asked::of(volume, mounter)).await?;
        return Ok(explanations.into_iter().find_map(|it| it.answer));
    };
    let Some(server) = &session.server else {
        return Ok(None);
    };
    let (source, mut all) = (workload::of_world(&server.sandbox().world)?, Vec::new());
    for usage in workload::follow(&source, &[subject], mounter).await? {
        all.extend(workload::explain(session, &usage, mounter).await?);
    }
    Ok(all
        .into_iter()
        .filter_map(|it| it.answer)
        .min_by_key(|it| it.reachable))
}

async fn explain(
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
            let aws = session.aws().await?;
            // Where the clusters cannot be listed, the diagnosis says what is in doubt.
            let by_name = async |name: &str, _: Option<&_>, known: &mut Inventory| {
                let cluster = Cluster::Named(name.to_owned());
                match clusters::all(aws, known).await {
                    Ok(all) if !all.contains(&cluster) => bail!(
                        "{name} is no owner of the storage, and no cluster in this account and region has that name{}",
                        clusters::hint(name, all.iter().map(Cluster::name))
                    ),
                    Ok(_) | Err(_) => Ok(cluster),
                }
            };
            storage::explain_all(aws, &reference.target, &asked, by_name).await
        }
        Cloud::Oci => {
            let oci = session.oci().await?;
            let look_up = async |name: &str, around: Option<&_>, _: &mut Inventory| {
                let all = lookup::oke_clusters(oci, around).await?;
                let named = all.iter().filter(|cluster| cluster.names().contains(&name));
                match Vec::from_iter(named)[..] {
                    [cluster] => Ok(cluster.clone()),
                    [] => bail!(
                        "no live cluster is called {name} (if it is in another compartment than the storage, pass --compartment){}",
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
