//! Which groups an owner's storage gets. Names and tag values are compared as plain text, never as patterns.

use super::node::Membership;
use super::observation::Observation;
use super::owner::{EKS_OWN_TAG, Owner, names_in};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Category;
use crate::core::config::{Config, Term};
use crate::core::model::ids::GroupId;
use crate::core::model::problem::{Problem, Reason};
use crate::core::model::resources::Group;
use crate::core::{join, shell_words};

pub const STORAGE_FOR: &str = "mountlink:storage-for";
pub const STORAGE_KINDS: &str = "mountlink:storage-kinds";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub group: GroupId,
    pub why: String,
}

/// Whether a group's tag lets storage of this kind have it.
pub fn is_for(group: &Group, kind: Kind) -> bool {
    let (listed, name) = (group.tags.get(STORAGE_KINDS), kind.to_string());
    kind.category() != Category::Storage
        || listed.is_none_or(|listed| names_in(listed).any(|text| text.eq_ignore_ascii_case(&name)))
}

pub fn suggest_command(cluster: &str, kind: Kind) -> String {
    let kind = kind.to_string();
    shell_words(&[
        "mountlink",
        "suggest",
        "--cluster",
        cluster,
        "--kind",
        &kind,
    ])
}

/// The groups from the first source that applies to this owner.
pub fn choose(
    observation: &Observation,
    owner: &Owner,
    config: &Config,
) -> Result<Vec<Choice>, Problem> {
    let kind = observation.storage.kind;
    let mut for_other_kinds = Vec::new();
    let mut of_this_kind = |mut choices: Vec<Choice>| {
        choices.retain(|choice| match observation.group(&choice.group) {
            Some(group) if !is_for(group, kind) => {
                let listed = &group.tags[STORAGE_KINDS];
                for_other_kinds.push(format!("; {} has {STORAGE_KINDS}={listed:?}", group.name));
                false
            }
            _ => true,
        });
        choices
    };
    let chosen = match selected(observation, owner, config)? {
        Some(selected) => of_this_kind(selected),
        None => match of_this_kind(tagged_for(observation, owner)?) {
            tagged if tagged.is_empty() => of_this_kind(of_oke_module(observation, owner)?),
            tagged => tagged,
        },
    };
    if !chosen.is_empty() {
        return Ok(chosen);
    }
    let cluster = if owner.has_namesake {
        owner.cluster.unique_name()
    } else {
        owner.name()
    };
    Err(Reason::NoStorageGroup.because(format!(
        "no group is designated for the storage of {0}: `{1}` prints one to create; or tag one in {2} with {STORAGE_FOR}={0}, or configure storage_groups{3}{4}",
        owner.name(),
        suggest_command(cluster, kind),
        network(observation),
        note_on_sharing(observation),
        for_other_kinds.concat()
    )))
}

/// `None` if the configuration has no selector for this owner.
fn selected(
    observation: &Observation,
    owner: &Owner,
    config: &Config,
) -> Result<Option<Vec<Choice>>, Problem> {
    let kind = observation.storage.kind;
    let terms = match Membership::of(observation.tags) {
        Some(member) if kind.category() == Category::Node => {
            config.node_terms(owner.name(), member.node_group)
        }
        _ => config.storage_terms(&owner.cluster.names(), kind),
    };
    if terms.is_empty() {
        return Ok(None);
    }
    let chosen: Result<Vec<_>, _> = terms
        .into_iter()
        .map(|term| select(observation, owner, term))
        .collect();
    Ok(Some(chosen?.concat()))
}

fn of_oke_module(observation: &Observation, owner: &Owner) -> Result<Vec<Choice>, Problem> {
    let Some(state_id) = owner.cluster.state_id() else {
        return Ok(Vec::new());
    };
    let name = format!("fss-{state_id}");
    let named = observation.groups.iter().filter(|group| group.name == name);
    Ok(choices(
        only_one(named.collect(), &name)?,
        "the OKE module made it for this cluster's storage",
    ))
}

/// Whether a term, with `{cluster}` filled in, selects a group for the cluster of this name.
pub fn matches(filled: &Term, group: &Group, cluster: &str, cloud: Cloud) -> bool {
    let has_tag = |key: &str, value: &str| {
        let key = match cloud {
            Cloud::Oci => key.to_ascii_lowercase(),
            Cloud::Aws | Cloud::Gcp => key.to_owned(),
        };
        group.tags.get(&key).is_some_and(|found| found == value)
    };
    filled.id.as_ref().is_none_or(|id| *id == *group.id)
        && filled.name.as_ref().is_none_or(|name| *name == group.name)
        && filled.tags.iter().all(|(key, value)| has_tag(key, value))
        && (!filled.cluster_security_group || has_tag(EKS_OWN_TAG, cluster))
}

fn select(observation: &Observation, owner: &Owner, term: &Term) -> Result<Vec<Choice>, Problem> {
    if owner.has_namesake && term.uses_cluster_name() {
        return Err(Reason::AmbiguousOwner.because(format!(
            "the selector {term} goes by the cluster's name, and several clusters in this VCN are called {}: give each an entry of its own, under its state_id or OCID",
            owner.name()
        )));
    }
    let filled = term.for_cluster(owner.name());
    let cloud = observation.storage.kind.cloud();
    let fits = |group: &&Group| matches(&filled, group, owner.name(), cloud);
    let mut groups: Vec<&Group> = observation.groups.iter().filter(fits).collect();
    if groups.is_empty() {
        return Err(Reason::GroupNotFound.because(format!(
            "no group in {} matches the selector {filled} for {}: create the group, or correct the configuration{}",
            network(observation),
            owner.name(),
            note_on_sharing(observation)
        )));
    }
    if let Some(name) = &filled.name {
        groups = only_one(groups, name)?;
    }
    Ok(choices(
        groups,
        &format!("the configuration selects {filled}"),
    ))
}

fn tagged_for(observation: &Observation, owner: &Owner) -> Result<Vec<Choice>, Problem> {
    let names = owner.cluster.names();
    let mut chosen = Vec::new();
    for group in observation.groups {
        let listed = group.tags.get(STORAGE_FOR).map_or("", String::as_str);
        let ours: Vec<&str> = names_in(listed)
            .filter(|name| names.contains(name))
            .collect();
        let Some(name) = ours.first() else { continue };
        if owner.has_namesake && ours.iter().all(|name| *name == owner.name()) {
            return Err(Reason::AmbiguousOwner.because(format!(
                "{} is tagged {STORAGE_FOR}={name}, and several clusters in this VCN have that name: use a state_id or an OCID",
                group.name
            )));
        }
        chosen.push(Choice {
            group: group.id.clone(),
            why: format!("it is tagged {STORAGE_FOR}={name}"),
        });
    }
    Ok(chosen)
}

fn only_one<'a>(groups: Vec<&'a Group>, name: &str) -> Result<Vec<&'a Group>, Problem> {
    if groups.len() > 1 {
        let ids = join(groups.iter().map(|group| &group.id), ", ");
        return Err(Reason::AmbiguousGroup.because(format!(
            "several groups are named {name} ({ids}): select one by id"
        )));
    }
    Ok(groups)
}

fn choices(groups: Vec<&Group>, why: &str) -> Vec<Choice> {
    groups
        .into_iter()
        .map(|group| Choice {
            group: group.id.clone(),
            why: why.to_owned(),
        })
        .collect()
}

fn network<'a>(observation: &'a Observation) -> &'a str {
    observation
        .network
        .as_ref()
        .map_or("its network", |network| &network.id)
}

/// No read that the function makes tells whether a VPC is shared, so this is always said.
fn note_on_sharing(observation: &Observation) -> &'static str {
    match observation.storage.kind.cloud() {
        Cloud::Aws => {
            " (in a shared VPC, another account's tags cannot be seen, and its groups can be used only if it owns the VPC and shares them)"
        }
        Cloud::Oci | Cloud::Gcp => "",
    }
}

#[cfg(test)]
mod tests;
