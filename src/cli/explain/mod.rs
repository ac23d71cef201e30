//! Prints the answers of `explain`, and gives its exit status.

mod holders;

mod text;

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::path::Path;

use anyhow::bail;

use super::output::Output;
use super::{Exit, Result, render};
use crate::commands::explain::storage::{Asked, Explanation};
use crate::commands::explain::{explain_reference, subject, workload};
use crate::commands::handle::Handle;
use crate::commands::job::Jobs;
use crate::commands::options::{ClientOptions, Common, Kubernetes};
use crate::commands::reference::{self};
use crate::commands::session::{Inputs, Session};
use crate::core::catalog::services::Category;
use crate::core::model::problem::{Reason, Status};
use crate::core::plan::outcome::Outcome;
use crate::diagnosis::finding::Verdict;

pub async fn run(
    common: &Common,
    output: &Output,
    id: Option<&String>,
    client_options: &ClientOptions,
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
        return of_cloud_id(common, inputs, output, id, client_options, check).await;
    }
    let (mut exit, mut is_first) = (Exit::Fine, true);
    // The volumes in one place share a session, so that its credentials are fetched once.
    let mut sessions = BTreeMap::new();
    for usage in workload::find(
        inputs.world.as_ref(),
        kubernetes,
        file,
        subject,
        client_options,
    )
    .await?
    {
        let place = workload::place_of(common, &usage);
        let session =
            match sessions.entry((place.cloud, place.region.clone(), place.compartment.clone())) {
                Entry::Occupied(entry) => entry.into_mut(),
                Entry::Vacant(entry) => {
                    entry.insert(Session::open_with(&place, inputs.clone(), &[], &[]).await?)
                }
            };
        for explanation in workload::explain(session, &usage, client_options).await? {
            if !std::mem::take(&mut is_first) {
                output.aside("");
            }
            exit = exit.max(show(output, &explanation, check));
        }
    }
    Ok(exit)
}

async fn of_cloud_id(
    common: &Common,
    inputs: Inputs,
    output: &Output,
    id: &String,
    client_options: &ClientOptions,
    check: bool,
) -> Result {
    if let Some((cloud, group)) = reference::group(id) {
        refuse_flags(client_options, check, id)?;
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
        refuse_flags(client_options, check, id)?;
    }
    let explanations =
        explain_reference(&session, &reference, Asked::of(volume, client_options)).await?;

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
        .map(|explanation| show(output, explanation, check))
        .fold(exit, Exit::max))
}

fn show(output: &Output, explanation: &Explanation, check: bool) -> Exit {
    output.result(explanation, || text::of(explanation));
    let (outcome, answer) = (&explanation.outcome, explanation.answer.as_ref());
    let is_not_found = outcome.resource.is_none() && outcome.reason == Some(Reason::Gone);
    if answer.is_some_and(|answer| answer.reachable == Verdict::No)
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

fn refuse_flags(client_options: &ClientOptions, check: bool, id: &str) -> Result<()> {
    if check
        || client_options.cluster.is_some()
        || client_options.node.is_some()
        || client_options.mount_options.is_some()
    {
        bail!("--check, --cluster, --node and --mount-options are for storage, and {id} is none");
    }
    Ok(())
}
