//! Which groups an owner's storage gets. Names and tag values are compared as plain text, never as patterns.

use super::join;
use super::model::{Cloud, Group, GroupId, Kind, Observation};
use super::outcome::{Problem, Reason};
use super::owner::{EKS_OWN_TAG, Owner, names_in};
use crate::config::{Config, Term};

const STORAGE_FOR: &str = "mountlink:storage-for";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Choice {
    pub group: GroupId,
    pub why: String,
}

/// The groups from the first source that applies to this owner.
pub fn choose(seen: &Observation, owner: &Owner, config: &Config) -> Result<Vec<Choice>, Problem> {
    let storage = &seen.storage;
    let terms = match &storage.node_group {
        Some(node_group) => config.node_terms(&owner.cluster, node_group),
        None => config.storage_terms(&owner.names(), storage.kind),
    };
    if !terms.is_empty() {
        let chosen: Result<Vec<_>, _> = terms
            .into_iter()
            .map(|term| select(seen, owner, term))
            .collect();
        return Ok(chosen?.concat());
    }
    if storage.kind == Kind::EksNode {
        return Err(Reason::IrrelevantEvent
            .because("no node_groups entry of the configuration concerns this node"));
    }
    let tagged = tagged_for(seen, owner)?;
    if !tagged.is_empty() {
        return Ok(tagged);
    }
    if let Some(state_id) = owner.oke.as_ref().and_then(|oke| oke.state_id.as_ref()) {
        let name = format!("fss-{state_id}");
        let named: Vec<&Group> = seen
            .groups
            .iter()
            .filter(|group| group.name == name)
            .collect();
        if !named.is_empty() {
            return Ok(choices(
                only_one(named, &name)?,
                "the OKE module made it for this cluster's storage",
            ));
        }
    }
    Err(Reason::NoStorageGroup.because(format!(
        "no group is designated for the storage of {0}: tag one in {1} with {STORAGE_FOR}={0}, or configure storage_groups",
        owner.cluster,
        network(seen)
    )))
}

fn select(seen: &Observation, owner: &Owner, term: &Term) -> Result<Vec<Choice>, Problem> {
    let filled = term.for_cluster(&owner.cluster);
    let has_tag = |group: &Group, key: &str, value: &str| {
        let key = if seen.storage.kind.cloud() == Cloud::Oci {
            key.to_ascii_lowercase()
        } else {
            key.to_owned()
        };
        group.tags.get(&key).is_some_and(|found| found == value)
    };
    let matches = |group: &&Group| {
        filled.id.as_ref().is_none_or(|id| *id == group.id.0)
            && filled.name.as_ref().is_none_or(|name| *name == group.name)
            && filled
                .tags
                .iter()
                .all(|(key, value)| has_tag(group, key, value))
            && (!filled.cluster_security_group || has_tag(group, EKS_OWN_TAG, &owner.cluster))
    };
    let mut groups: Vec<&Group> = seen.groups.iter().filter(matches).collect();
    if groups.is_empty() {
        return Err(Reason::GroupNotFound.because(format!(
            "no group in {} matches the selector {filled} for {}: create the group, or correct the configuration",
            network(seen),
            owner.cluster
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

fn tagged_for(seen: &Observation, owner: &Owner) -> Result<Vec<Choice>, Problem> {
    let names = owner.names();
    let mut chosen = Vec::new();
    for group in seen.groups.iter() {
        let listed = group.tags.get(STORAGE_FOR).map_or("", String::as_str);
        let ours: Vec<&str> = names_in(listed)
            .filter(|name| names.contains(name))
            .collect();
        let Some(name) = ours.first() else { continue };
        if owner
            .oke
            .as_ref()
            .is_some_and(|oke| oke.has_namesake && ours.iter().all(|name| *name == oke.name))
        {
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

fn network(seen: &Observation) -> &str {
    seen.storage.network.as_deref().unwrap_or("its network")
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::core::model::{Storage, Tags};
    use crate::core::owner::Claim;

    fn chosen(
        cluster: &str,
        config: &str,
        groups: &[(String, Tags)],
    ) -> Result<Vec<String>, Reason> {
        let group = |(n, (name, tags)): (usize, &(String, Tags))| Group {
            id: GroupId(format!("sg-{n}")),
            name: name.clone(),
            tags: tags.clone(),
            rules: Vec::new(),
        };
        let groups = groups
            .iter()
            .enumerate()
            .map(group)
            .collect::<Vec<_>>()
            .into();
        let seen = Observation {
            groups,
            ..Observation::of(Storage::new("fs-1", Kind::Efs))
        };
        let choices = choose(
            &seen,
            &Owner::named(Claim::new(cluster, "")),
            &Config::parse(config).unwrap(),
        );
        choices
            .map(|all| all.into_iter().map(|choice| choice.group.0).collect())
            .map_err(|problem| problem.reason)
    }

    proptest! {
        #[test]
        fn a_cluster_name_selects_only_its_exact_text(cluster in "[ab*?.\\[\\]{}]{1,3}", other in "[ab*?.]{1,3}") {
            prop_assume!(cluster != other);
            let group = |name: &str| (format!("{name}-nfs"), Tags::from([(STORAGE_FOR.into(), name.into())]));
            let groups = [group(&other), group(&cluster)];
            for config in ["", "clusters: [{name: '*', storage_groups: [{name: '{cluster}-nfs'}]}]"] {
                prop_assert_eq!(chosen(&cluster, config, &groups), Ok(vec!["sg-1".to_owned()]));
                prop_assert!(chosen(&cluster, config, &groups[..1]).is_err());
            }
        }
    }

    #[test]
    fn terms_add_up_and_their_fields_must_all_match() {
        let tags = |pairs: &[(&str, &str)]| {
            pairs
                .iter()
                .map(|(k, v)| (k.to_string(), v.to_string()))
                .collect()
        };
        let groups = [
            (
                "a".to_owned(),
                tags(&[("role", "storage"), ("cluster", "prod")]),
            ),
            (
                "b".to_owned(),
                tags(&[("role", "storage"), (STORAGE_FOR, "prod")]),
            ),
            (
                "c".to_owned(),
                tags(&[
                    ("aws:eks:cluster-name", "prod"),
                    ("kubernetes.io/cluster/prod", "owned"),
                ]),
            ),
        ];
        let with = |terms: &str| {
            chosen(
                "prod",
                &format!("clusters: [{{name: pro*, storage_groups: [{terms}]}}]"),
                &groups,
            )
        };
        let both = "{tags: {role: storage, cluster: '{cluster}'}}, {cluster_security_group: true}";
        assert_eq!(with(both).unwrap(), ["sg-0", "sg-2"]);
        assert_eq!(with("{name: a, id: sg-1}"), Err(Reason::GroupNotFound));
        assert_eq!(
            with("{name: a, kinds: [fsx_lustre]}").unwrap(),
            ["sg-1"],
            "the tag is the next source"
        );
        assert_eq!(
            chosen("prod", "", &groups[2..]),
            Err(Reason::NoStorageGroup)
        );
    }
}
