//! What `explain` says about each group that storage has, or would get.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::core::catalog::ports;
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::ids::{GroupId, Groups};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::ownership::node::Membership;
use crate::core::ownership::observation::Observation;
use crate::core::ownership::owner::EKS_OWN_TAG;
use crate::core::plan::edit::Decision;
use crate::terraform::advice;

#[derive(Serialize)]
pub struct GroupNote {
    pub id: GroupId,
    pub name: String,
    /// On how many of the endpoints it is now.
    pub attached: usize,
    pub endpoints: usize,
    pub why: Vec<String>,
    /// Whom it admits on any of the storage's ports.
    pub admits: BTreeSet<String>,
}

pub fn notes(observation: &Observation, decision: &Decision) -> Vec<GroupNote> {
    let endpoints = &observation.endpoints;
    let present = endpoints.iter().flat_map(|endpoint| &endpoint.groups);
    let chosen = decision
        .choices
        .values()
        .flatten()
        .map(|choice| &choice.group);
    let opens_a_port = |rule: &&Rule| {
        let opened = ports::filter(observation.storage.kind.row().ports, |protocol, port| {
            rule.opens(Direction::Ingress, protocol, port)
        });
        !opened.is_empty()
    };
    let note = |id: &GroupId| {
        // Rules that could not be read are among the doubts.
        let rules = observation
            .rules_of(&[id.clone()].into(), None)
            .unwrap_or_default();
        GroupNote {
            id: id.clone(),
            name: observation.name_of(id).to_owned(),
            attached: endpoints
                .iter()
                .filter(|endpoint| endpoint.groups.contains(id))
                .count(),
            endpoints: endpoints.len(),
            why: reasons(observation, decision, id),
            admits: rules
                .into_iter()
                .filter(opens_a_port)
                .map(|rule| match &rule.peer {
                    Peer::Group(id) => observation.name_of(id).to_owned(),
                    other => other.to_string(),
                })
                .collect(),
        }
    };
    BTreeSet::from_iter(present.chain(chosen))
        .into_iter()
        .map(note)
        .collect()
}

fn reasons(observation: &Observation, decision: &Decision, id: &GroupId) -> Vec<String> {
    let (endpoints, mut why) = (&observation.endpoints, Vec::new());
    for (owner, choices) in &decision.choices {
        let of_group = choices.iter().filter(|choice| choice.group == *id);
        why.extend(of_group.map(|choice| format!("chosen for {owner}: {}", choice.why)));
    }
    let mut holding = endpoints
        .iter()
        .filter(|endpoint| endpoint.groups.contains(id));
    match endpoints
        .iter()
        .find_map(|endpoint| endpoint.record.groups.get(id))
    {
        Some(entry) => why.push(format!(
            "recorded as {} for {}",
            entry.hold.word(),
            join(&entry.owners, ", ")
        )),
        None if holding.clone().next().is_some() => {
            why.push("attached by somebody else, so mountlink never removes it".to_owned())
        }
        None => {}
    }
    if observation.name_of(id) == "default" && holding.any(|endpoint| endpoint.groups.len() == 1) {
        why.push(
            "the VPC's default group and no other: AWS gives that when a creation names no group"
                .to_owned(),
        );
    }
    if makes_storage_a_member(observation, id) {
        why.push("a cluster's own group: it makes the storage a member of the cluster, where a group for storage would open only its ports".to_owned());
    }
    why
}

fn makes_storage_a_member(observation: &Observation, id: &GroupId) -> bool {
    observation.storage.kind.category() == Category::Storage
        && observation
            .group(id)
            .is_some_and(|group| group.tags.contains_key(EKS_OWN_TAG))
}

/// What would give the same groups at creation, without mountlink.
pub fn native_fix(observation: &Observation, decision: &Decision) -> Option<String> {
    let present = observation
        .endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.groups);
    let kept = present.filter(|id| !makes_storage_a_member(observation, id));
    let all: Groups = kept.chain(&decision.wanted).cloned().collect();
    let node_group = Membership::of(observation.tags).map_or("", |member| member.node_group);
    let fix = observation.storage.kind.row().native_fix;
    (!decision.wanted.is_empty())
        .then(|| advice::native_fix(fix, &decision.wanted, &all, node_group))
}
