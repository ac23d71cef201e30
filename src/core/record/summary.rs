//! The tags on an AWS file system that tell people and import tools about its owners and groups.

use std::collections::BTreeSet;

use super::{MAX_VALUE, PREFIX};
use crate::core::model::ids::Tags;

const MAX_TAGS: usize = 50;
const KEYS: [&str; 2] = ["owners", "groups"];

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct TagUpdate {
    pub set: Tags,
    pub remove: Vec<String>,
}

/// What to write so that `current` holds the summary, or `None` if the file system has no room for it.
pub fn update(
    current: &Tags,
    owners: &BTreeSet<&str>,
    groups: &BTreeSet<&str>,
) -> Option<TagUpdate> {
    let mut set: Tags = KEYS
        .into_iter()
        .zip([owners, groups])
        .flat_map(|(name, words)| spread(name, words))
        .collect();
    let remove = current
        .keys()
        .filter(|key| is_summary(key) && !set.contains_key(*key))
        .cloned()
        .collect();
    let others = current
        .keys()
        .filter(|key| !key.starts_with("aws:") && !is_summary(key))
        .count();
    if others + set.len() > MAX_TAGS {
        return None;
    }
    set.retain(|key, value| current.get(key) != Some(value));
    Some(TagUpdate { set, remove })
}

fn is_summary(key: &str) -> bool {
    key.strip_prefix(PREFIX)
        .and_then(|name| name.split(':').next())
        .is_some_and(|name| KEYS.contains(&name))
}

/// The words under `NAME`, `NAME:2` and so on, each value as full as it can be.
fn spread(name: &str, words: &BTreeSet<&str>) -> Tags {
    let mut values: Vec<String> = Vec::new();
    for word in words {
        match values.last_mut() {
            Some(value) if value.len() + 1 + word.len() <= MAX_VALUE => {
                *value = format!("{value} {word}")
            }
            _ => values.push((*word).to_owned()),
        }
    }
    let key = |part| {
        if part == 1 {
            format!("{PREFIX}{name}")
        } else {
            format!("{PREFIX}{name}:{part}")
        }
    };
    (1..).map(key).zip(values).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn sixteen_groups_continue_in_a_second_tag_that_goes_when_they_do() {
        let ids: Vec<String> = (0..16).map(|n| format!("sg-{n:017}")).collect();
        let owners = BTreeSet::from(["prod"]);
        let long = update(
            &Tags::new(),
            &owners,
            &ids.iter().map(String::as_str).collect(),
        )
        .unwrap();
        assert_eq!(long.set["mountlink:result:groups"], ids[..12].join(" "));
        assert_eq!(long.set["mountlink:result:groups:2"], ids[12..].join(" "));

        let short = update(&long.set, &owners, &["sg-1"].into()).unwrap();
        assert_eq!(
            short.set,
            Tags::from([("mountlink:result:groups".into(), "sg-1".into())])
        );
        assert_eq!(short.remove, ["mountlink:result:groups:2"]);
    }

    #[test]
    fn a_file_system_with_49_tags_has_no_room() {
        let tags = |n| (0..n).map(|n: u8| (n.to_string(), String::new())).collect();
        assert!(update(&tags(48), &["a"].into(), &["sg-1"].into()).is_some());
        assert!(update(&tags(49), &["a"].into(), &["sg-1"].into()).is_none());
    }

    #[test]
    fn a_value_is_filled_to_its_last_character_and_no_further() {
        let parts = |length| spread("owners", &["a", &"b".repeat(length)].into()).len();
        assert_eq!((parts(MAX_VALUE - 2), parts(MAX_VALUE - 1)), (1, 2));
    }
}
