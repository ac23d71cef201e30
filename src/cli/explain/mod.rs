//! The command `explain`: the plan for one piece of storage, with its reasons, and whether nodes can reach it.

mod holders;
mod parties;
mod reach;
mod text;

use std::collections::BTreeSet;

use serde::Serialize;

use self::parties::Survey;
use self::reach::Reach;
use super::args::Common;
use super::job::Job;
use super::output::Output;
use super::reference::{self, Reference};
use super::session::Session;
use super::{Exit, Result, render};
use crate::aws::target::Target;
use crate::core::attachments::Plan;
use crate::core::model::{GroupId, Groups, Kind, Observation};
use crate::core::outcome::{Outcome, Status};
use crate::core::owner::EKS_OWN_TAG;
use crate::core::reach::Verdict;
use crate::core::rule::Direction;
use crate::core::{join, ports};
use crate::engine;
use crate::terraform::advice;

#[derive(Serialize)]
struct Explanation {
    #[serde(flatten)]
    outcome: Outcome,
    groups: Vec<GroupNote>,
    /// Missing for a node.
    #[serde(flatten)]
    reach: Option<Reach>,
    native_fix: Option<String>,
}

/// A group that the storage has, or would get.
#[derive(Serialize)]
struct GroupNote {
    id: GroupId,
    name: String,
    /// On how many of the endpoints it is now.
    attached: usize,
    endpoints: usize,
    why: Vec<String>,
    /// Whom it admits on any of the storage's ports.
    admits: BTreeSet<String>,
}

pub async fn run(common: &Common, output: &Output, id: &String) -> Result {
    let session = Session::open(common, std::slice::from_ref(id), &[]).await?;
    if let Some((cloud, group)) = reference::group(id) {
        return holders::run(&session, output, cloud, &group).await;
    }
    let mut surveys = Vec::new();
    match Reference::parse(id)? {
        Reference::Aws(target @ (Target::Storage { .. } | Target::Node(_))) => {
            surveys.push(parties::on_aws(session.aws().await?, &target).await?)
        }
        Reference::Oci(ocid) => {
            let oci = session.oci().await?;
            for id in oci.resolve(&ocid, None).await? {
                surveys.push(parties::on_oci(oci, &id).await?);
            }
        }
        _ => {}
    }
    let mut exit = Exit::Fine;
    let mut weigh = |outcome: &Outcome, unreachable: bool| {
        exit = exit.max(if outcome.status >= Status::Refused || unreachable {
            Exit::Trouble
        } else {
            Exit::Fine
        });
    };
    if surveys.is_empty() {
        // A setting, or storage with no mount target, has no more to explain than its plan.
        let mut report = |outcome: Outcome| {
            weigh(&outcome, false);
            output.result(&outcome, || render::outcome(&outcome));
        };
        session
            .perform(
                &session.run,
                &[Job::Reference(Reference::parse(id)?)],
                false,
                &mut report,
            )
            .await?;
    }
    for survey in surveys {
        let explanation = explain(&session, &survey);
        weigh(
            &explanation.outcome,
            explanation
                .reach
                .as_ref()
                .is_some_and(|reach| reach.reachable == Verdict::No),
        );
        output.result(&explanation, || text::of(&explanation));
    }
    Ok(exit)
}

fn explain(session: &Session, survey: &Survey) -> Explanation {
    let (seen, plan) = (
        &survey.seen,
        engine::plan(&session.run, &survey.seen, BTreeSet::new()),
    );
    Explanation {
        groups: group_notes(seen, &plan),
        reach: (seen.storage.kind != Kind::EksNode).then(|| Reach::of(survey, &plan)),
        native_fix: native_fix(seen, &plan),
        outcome: engine::preview(&session.run, seen, plan, survey.about.clone()),
    }
}

fn group_notes(seen: &Observation, plan: &Plan) -> Vec<GroupNote> {
    let endpoints = &seen.storage.endpoints;
    let chosen = || {
        plan.choices
            .iter()
            .flat_map(|(owner, choices)| choices.iter().map(move |choice| (owner, choice)))
    };
    let ids: Groups = endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.groups)
        .chain(chosen().map(|(_, choice)| &choice.group))
        .cloned()
        .collect();
    let note = |id: GroupId| {
        let mut why: Vec<String> = chosen()
            .filter(|(_, choice)| choice.group == id)
            .map(|(owner, choice)| format!("chosen for {owner}: {}", choice.why))
            .collect();
        match endpoints
            .iter()
            .find_map(|endpoint| endpoint.record.groups.get(&id))
        {
            Some(entry) => why.push(format!(
                "recorded as {} for {}",
                entry.hold.word(),
                join(&entry.owners, ", ")
            )),
            None if endpoints
                .iter()
                .any(|endpoint| endpoint.groups.contains(&id)) =>
            {
                why.push("attached by somebody else, so mountlink never removes it".to_owned())
            }
            None => {}
        }
        if seen.name_of(&id) == "default"
            && endpoints
                .iter()
                .any(|endpoint| endpoint.groups.len() == 1 && endpoint.groups.contains(&id))
        {
            why.push("the VPC's default group and no other: AWS gives that when a creation names no group".to_owned());
        }
        if seen.storage.kind != Kind::EksNode
            && seen
                .group(&id)
                .is_some_and(|group| group.tags.contains_key(EKS_OWN_TAG))
        {
            why.push("a cluster's own group: it makes the storage a member of the cluster, where a group for storage would open only its ports".to_owned());
        }
        let rules = seen.group(&id).into_iter().flat_map(|group| &group.rules);
        let relevant = rules.filter(|rule| {
            !ports::filter(seen.storage.kind, |protocol, port| {
                rule.opens(Direction::Ingress, protocol, port)
            })
            .is_empty()
        });
        GroupNote {
            name: seen.name_of(&id).to_owned(),
            attached: endpoints
                .iter()
                .filter(|endpoint| endpoint.groups.contains(&id))
                .count(),
            endpoints: endpoints.len(),
            admits: relevant
                .map(|rule| reach::peer_name(seen, &rule.peer.to_string()))
                .collect(),
            why,
            id,
        }
    };
    ids.into_iter().map(note).collect()
}

/// What would give the same groups at creation, without mountlink.
fn native_fix(seen: &Observation, plan: &Plan) -> Option<String> {
    let storage = &seen.storage;
    let is_clusters_own = |id: &GroupId| {
        storage.kind != Kind::EksNode
            && seen
                .group(id)
                .is_some_and(|group| group.tags.contains_key(EKS_OWN_TAG))
    };
    let kept = storage
        .endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.groups)
        .filter(|id| !is_clusters_own(id));
    let all: Groups = kept.chain(&plan.wanted).cloned().collect();
    let json = serde_json::json!(plan.wanted);
    (!plan.wanted.is_empty()).then(|| match storage.kind {
        Kind::OciMountTarget => format!("With release 1.32.2 or later of OCI's CSI driver, give the StorageClass this parameter:\n  nsgOcids: '{json}'"),
        Kind::OciLustre => format!("Give the StorageClass this parameter:\n  nsgIds: '{json}'"),
        Kind::FsxLustre => format!("Give the StorageClass this parameter:\n  securityGroupIds: {}", join(&all, ",")),
        Kind::Efs | Kind::S3files => format!("Where Terraform makes the mount targets, list the groups:\n  security_groups = {}", advice::list(&all)),
        Kind::EksNode => format!(
            "A new node runs without these groups until its event is handled. A node group made with this launch template has no such gap:\n{}",
            advice::launch_template(storage.node_group.as_deref().unwrap_or_default(), &all).trim_end()
        ),
        _ => format!("Create the next one with these groups; changing the argument on this one would replace it:\n  security_group_ids = {}", advice::list(&all)),
    })
}
