//! Gathers the explanation of storage or of a node: its plan, and for storage the diagnosis.

use anyhow::{Result, bail};
use serde::Serialize;

use super::answer::Answer;
use super::groups::{self, GroupNote};
use super::volume::InCluster;
use crate::commands::options::ClientOptions;
use crate::core::catalog::clouds::{Cloud, NodeDiscovery};
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{ResourceRef, is_id};
use crate::core::model::inventory::{Evidence, Inventory, MissingEvidence, attempt, both};
use crate::core::model::location::Network;
use crate::core::model::problem::Status;
use crate::core::ownership::node;
use crate::core::ownership::observation::Observation;
use crate::core::ownership::owner::{self, Owners};
use crate::core::plan::Plan;
use crate::core::plan::edit::Decision;
use crate::core::plan::outcome::Outcome;
use crate::core::planners::{self, attachments};
use crate::core::request::Request;
use crate::diagnosis::causes::MountTargetCause;
use crate::diagnosis::clients::workload::Workload;
use crate::diagnosis::clients::{address_range, owners};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::Check;
use crate::diagnosis::mount::Volume;
use crate::diagnosis::{ClientSelector, Diagnosis, Question, diagnose};
use crate::engine::Provider;
use crate::engine::journal::Journal;
use crate::engine::provider::Listing;
use crate::engine::work::{Alias, Target};
use crate::inspect::memo::Reads;

#[derive(Serialize)]
pub struct Explanation {
    #[serde(flatten)]
    pub outcome: Outcome,
    pub groups: Vec<GroupNote>,
    /// Missing for a node.
    #[serde(flatten)]
    pub answer: Option<Answer>,
    pub native_fix: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub kubernetes: Option<InCluster>,
}

impl Explanation {
    /// An explanation with no plan.
    pub fn of_only(outcome: Outcome, answer: Answer) -> Self {
        Self {
            outcome,
            groups: Vec::new(),
            answer: Some(answer),
            native_fix: None,
            kubernetes: None,
        }
    }
}

/// All that is said about the mount.
pub struct Asked<'a> {
    pub volume: Volume,
    /// The flags, which come before the rest.
    pub client_options: &'a ClientOptions,
    pub workload: Option<&'a Workload>,
    pub reads: &'a Reads,
}

impl<'a> Asked<'a> {
    pub fn of(volume: Volume, client_options: &'a ClientOptions, reads: &'a Reads) -> Self {
        Self {
            volume,
            client_options,
            workload: None,
            reads,
        }
    }
}

/// `find_cluster` gives the cluster that `--cluster` names, from the storage's network.
pub async fn explain_all(
    provider: &impl Provider,
    target: &Target,
    asked: &Asked<'_>,
    find_cluster: impl AsyncFn(&str, Option<&Network>, &mut Inventory) -> Result<Cluster>,
) -> Result<Vec<Explanation>> {
    let (run, mut explanations) = (provider.run(), Vec::new());
    let Asked {
        volume,
        client_options,
        workload,
        reads,
    } = asked;
    // Where Kubernetes gives the nodes, `--node` has chosen among those.
    let only = client_options
        .node
        .as_ref()
        .filter(|_| workload.is_none_or(|workload| workload.machines.is_empty()));
    let Listing {
        resources,
        inventory: described,
        ..
    } = reads.resolve(provider, target).await?;
    if let (Target::Alias(Alias::Id { id, .. }), []) = (target, &resources[..]) {
        return Ok(vec![unexported(provider, id, *workload)]);
    }
    for resource in &resources {
        let request = Request::to_look_at(resource, &run.config, &run.intent, run.clock.now());
        let is_storage = resource.service.row().category == Category::Storage;
        let mut inventory = reads.about(resource);
        let is_new = inventory.storage(resource).is_err();
        inventory.absorb(&described.part_about(resource));
        let ask = |known: &Inventory| {
            let mut question = question_about(known, &request);
            question.volume = volume.clone();
            question.volume.options = client_options
                .mount_options
                .clone()
                .or(volume.options.clone());
            (question.selector.only, question.selector.workload) =
                (only.cloned(), workload.cloned());
            (question.selector.is_thorough, question.selector.accounts) =
                (true, provider.accounts());
            question
        };
        // What is known so far already says much of what the diagnosis will need, so that is read beside the plan.
        let foresee = |known: &Inventory| {
            let mut question = ask(known);
            match (
                &client_options.cluster,
                provider.location().capabilities().node_discovery,
            ) {
                (None, _) => {}
                (Some(name), NodeDiscovery::InstanceTags) if is_id(name) => {
                    question.selector.clusters = vec![Cluster::Named(name.clone())]
                }
                (Some(_), _) => return Ok(()),
            }
            attempt(diagnose(known, &question)).map(drop)
        };
        let planning = reads
            .gather(provider, &mut inventory, |known| {
                both(
                    plan(known, &request),
                    if is_storage && is_new {
                        foresee(known)
                    } else {
                        Ok(())
                    },
                )
                .map(drop)
            })
            .await;
        // Storage that cannot be planned for can still be diagnosed, as far as it can be read.
        if let Err(unread) = planning
            && (inventory.storage(resource).is_err() || !is_storage)
        {
            return Err(unread.error.into());
        }
        if !is_storage {
            if !inventory
                .tags(resource)
                .is_ok_and(|tags| node::is_node_concerned(tags, &run.intent, &run.config))
            {
                return Err(planners::no_node_groups_entry().into());
            }
            explanations.push(put_together(provider, &inventory, &request, None));
            continue;
        }

        let mut question = ask(&inventory);
        if let Some(name) = &client_options.cluster {
            // An owner on AWS is only a name, and may be a cluster in another account.
            let named = Cluster::Named(name.clone());
            question.selector.are_owners = question.selector.clusters.contains(&named);
            question.selector.clusters = vec![if question.selector.are_owners {
                named
            } else {
                find_cluster(name, question.network.as_ref(), &mut inventory).await?
            }];
        }
        let answering = reads.gather(provider, &mut inventory, |known| {
            answer(known, &request, &question)
        });
        let answer = answering.await.map_err(CloudError::from)?;
        reads.keep(resource, &inventory);
        // What was not read may hold the node.
        let only = only.filter(|_| {
            answer
                .checks
                .iter()
                .all(|check| check.code != Some("clients_unread"))
        });
        if let Some(node) =
            only.filter(|_| answer.checks.iter().all(|check| check.clients.is_empty()))
        {
            let doubts = join(answer.doubts.iter().map(|doubt| format!("; {doubt}")), "");
            bail!(
                "no client is called {node}: --node takes an instance's id, an address or a range, or the name of a Fargate profile or a node pool{doubts}"
            );
        }
        if let (Some(node), Some(_), [cluster]) =
            (only, &client_options.cluster, &question.selector.clusters[..])
            // On OCI no tag of an instance is known to name its cluster.
            && !node.starts_with("ocid1.instance.")
            && address_range(node).is_none()
        {
            let resolving = reads.gather(provider, &mut inventory, |known| {
                meant_by(known, &question, cluster)
            });
            let meant = resolving.await.map_err(CloudError::from)?;
            if !meant.is_empty() && !meant.iter().any(|it| answer.clusters.contains(it.title())) {
                bail!(
                    "{node} is not a node of {}",
                    join(meant.iter().map(Cluster::title), " or ")
                );
            }
        }
        explanations.push(put_together(provider, &inventory, &request, Some(answer)));
    }

    Ok(explanations)
}

/// The clusters that `--cluster` may stand for. There are none if that is not known.
fn meant_by(inventory: &Inventory, question: &Question, named: &Cluster) -> Evidence<Vec<Cluster>> {
    if !question.selector.are_owners {
        return Ok(vec![named.clone()]);
    }
    let resolved = owners::resolve(&CheckContext::of(inventory, question)?, named)?;
    Ok([resolved.clusters, resolved.namesakes].concat())
}

/// An OCI file system that no mount target serves.
fn unexported(provider: &impl Provider, id: &str, workload: Option<&Workload>) -> Explanation {
    let finding = Check::MountTarget.no(MountTargetCause::NotExported);
    let outcome = Outcome {
        resource: Some(id.into()),
        ..provider.outcome(None)
    };
    Explanation::of_only(
        outcome.done(Status::Unchanged, "it has no mount target yet"),
        Answer::without_storage(Diagnosis::without_storage(Some(finding), workload)),
    )
}

/// Unlike a plan, an explanation names the groups of storage that has no owner.
fn plan<'a>(
    inventory: &'a Inventory,
    request: &Request,
) -> Evidence<(Observation<'a>, Decision, Plan)> {
    let mut observation = Observation::of(inventory, request)?;
    observation.add_groups()?;
    let (decision, plan) = (
        attachments::decide(&observation, request)?,
        attachments::plan(&observation, request)?,
    );
    Ok((observation, decision, plan))
}

/// Whether its owners can mount it.
fn question_about(inventory: &Inventory, request: &Request) -> Question {
    let mut question = Question::new(request.resource, ClientSelector::default());
    let owners = match plan(inventory, request) {
        Ok((observation, decision, _)) => {
            (question.network, question.chosen_groups) = (observation.network, decision.wanted);
            observation.owners
        }
        Err(_) => {
            question.network = network_of(inventory, request.resource);
            owners_by_tags(inventory, request)
        }
    };
    question.selector.are_owners = true;
    question.selector.clusters = owners
        .found
        .into_iter()
        .map(|owner| owner.cluster)
        .collect();
    question
}

/// Where a read that a plan needs has failed, the tags of storage on AWS still name owners.
fn owners_by_tags(inventory: &Inventory, request: &Request) -> Owners<'static> {
    let mut owners = Owners::default();
    if let (Ok(tags), Cloud::Aws) = (
        inventory.tags(request.resource),
        request.resource.service.row().cloud,
    ) {
        owners.add(owner::claims(tags, Cloud::Aws, &request.config.owner_tags));
    }
    owners
}

fn network_of(inventory: &Inventory, resource: &ResourceRef) -> Option<Network> {
    let id = inventory
        .endpoints(resource)
        .ok()?
        .found
        .first()?
        .at
        .network
        .clone()?;
    Some(inventory.storage(resource).ok()?.location.network(&id))
}

fn answer(inventory: &Inventory, request: &Request, question: &Question) -> Evidence<Answer> {
    let now = diagnose(inventory, question)?;
    let edits = plan(inventory, request)
        .map(|(_, decision, _)| decision.edits)
        .unwrap_or_default();
    let changed = edits.into_iter().filter(|edit| edit.changes_groups());
    let later = Question {
        lists: changed
            .map(|edit| (edit.endpoint.at.id, edit.groups))
            .collect(),
        ..question.clone()
    };
    let after = (!later.lists.is_empty())
        .then(|| diagnose(inventory, &later))
        .transpose()?;
    Ok(Answer::of(inventory.storage(request.resource)?, now, after))
}

fn put_together(
    provider: &impl Provider,
    inventory: &Inventory,
    request: &Request,
    answer: Option<Answer>,
) -> Explanation {
    let blank = Outcome {
        resource: Some(request.resource.id.clone()),
        kind: inventory
            .storage(request.resource)
            .ok()
            .map(|storage| storage.kind),
        ..provider.outcome(Some(request.resource))
    };
    let (outcome, groups, native_fix) = match plan(inventory, request) {
        Ok((observation, decision, plan)) => (
            Journal::preview(provider.run(), plan, blank),
            groups::notes(&observation, &decision),
            groups::native_fix(&observation, &decision),
        ),
        Err(MissingEvidence::Unread(_, error)) => (blank.stopped(error), Vec::new(), None),
        Err(MissingEvidence::Missing(_)) => (blank, Vec::new(), None),
    };
    Explanation {
        outcome,
        groups,
        answer,
        native_fix,
        kubernetes: None,
    }
}
