//! mountlink's memory of one endpoint, and how it is stored in tags: format 1 of `docs/tags.md`.

use std::collections::{BTreeMap, BTreeSet};

use super::model::{Cloud, Endpoint, GroupId, Tags};
use super::{join, short_hash};

/// Every key that mountlink writes starts with this.
pub const PREFIX: &str = "mountlink:result:";
/// The longest tag value on both clouds.
pub const MAX_VALUE: usize = 256;
/// Among those who released a group: all owners, before and after it is detached. No cluster can have these names.
const EVERYONE: [(Hold, &str); 2] = [
    (Hold::Releasing, "all:pending"),
    (Hold::Released, "all:done"),
];
/// How many characters from the end of an OCID stand for it.
const SHORT_ID: usize = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Hold {
    /// About to be attached, or attached by a run that has not confirmed it.
    Pending,
    Held,
    /// Let go by `release`, which has not confirmed that it is detached.
    Releasing,
    /// Let go and detached, and not to be put back.
    Released,
}

impl Hold {
    /// One for each word.
    const ALL: [Self; 3] = [Self::Pending, Self::Held, Self::Released];

    pub fn is_let_go(self) -> bool {
        matches!(self, Self::Releasing | Self::Released)
    }

    pub fn word(self) -> &'static str {
        match self {
            Self::Pending => "pending",
            Self::Held => "held",
            Self::Releasing | Self::Released => "released",
        }
    }
}

/// What is known of one group that mountlink attached.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Entry {
    pub hold: Hold,
    pub owners: BTreeSet<String>,
    /// Owners that released the group while others kept it. Without this, their tags would make them holders again.
    pub left: BTreeSet<String>,
}

impl Entry {
    pub fn new(hold: Hold) -> Self {
        Self {
            hold,
            owners: BTreeSet::new(),
            left: BTreeSet::new(),
        }
    }

    /// An interface names those who released a group under a key of their own, which outranks the group's key: a run
    /// that races a release may overwrite that one, but never writes this one.
    fn after_release(hold: Hold, mut owners: BTreeSet<String>, mut left: BTreeSet<String>) -> Self {
        let marked = EVERYONE
            .into_iter()
            .filter(|(_, word)| left.remove(*word))
            .map(|(hold, _)| hold)
            .last();
        let implied = hold.is_let_go() || !left.is_empty() && owners.is_subset(&left);
        if let Some(hold) = marked.or(implied.then_some(Hold::Releasing)) {
            return Self { hold, owners, left };
        }
        owners.retain(|owner| !left.contains(owner));
        Self { hold, owners, left }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Record {
    pub groups: BTreeMap<GroupId, Entry>,
    /// Clusters that own the storage because they created it.
    pub callers: BTreeSet<String>,
}

impl Record {
    pub fn hold(&self, group: &GroupId) -> Option<Hold> {
        self.groups.get(group).map(|entry| entry.hold)
    }

    /// Every cluster that the record names.
    pub fn clusters(&self) -> BTreeSet<&String> {
        self.groups
            .values()
            .flat_map(|entry| entry.owners.iter().chain(&entry.left))
            .chain(&self.callers)
            .collect()
    }

    /// Reads the tags of an AWS network interface. Keys and values of any other form are passed over.
    pub fn from_interface(tags: &Tags) -> Self {
        let words = |text: &str| text.split_whitespace().map(str::to_owned).collect();
        let mut record = Self::default();
        for (key, value) in tags {
            let Some(fact) = key.strip_prefix(PREFIX) else {
                continue;
            };
            if let Some(cluster) = fact.strip_prefix("caller:") {
                record
                    .callers
                    .extend((value == "true").then(|| cluster.to_owned()));
            } else if fact.starts_with("sg-") && !fact.contains(':') {
                let (word, owners) = value.split_once(' ').unwrap_or((value, ""));
                let Some(hold) = Hold::ALL.into_iter().find(|hold| hold.word() == word) else {
                    continue;
                };
                let left = words(tags.get(&format!("{key}:left")).map_or("", String::as_str));
                record
                    .groups
                    .insert(fact.into(), Entry::after_release(hold, words(owners), left));
            }
        }
        record
    }

    fn to_interface(&self) -> Tags {
        let mut tags = Tags::new();
        for (group, entry) in &self.groups {
            let words =
                std::iter::once(entry.hold.word()).chain(entry.owners.iter().map(String::as_str));
            tags.insert(format!("{PREFIX}{group}"), join(words, " "));
            let everyone = EVERYONE
                .into_iter()
                .find(|(hold, _)| *hold == entry.hold)
                .map(|(_, word)| word);
            let left: Vec<&str> = everyone
                .into_iter()
                .chain(entry.left.iter().map(String::as_str))
                .collect();
            if !left.is_empty() {
                tags.insert(format!("{PREFIX}{group}:left"), join(left, " "));
            }
        }
        tags.extend(
            self.callers
                .iter()
                .map(|cluster| (format!("{PREFIX}caller:{cluster}"), "true".to_owned())),
        );
        tags
    }

    /// The tags to set on an interface so that its record, now `self`, becomes `next`.
    pub fn interface_update(&self, next: &Self) -> Tags {
        let (old, mut new) = (self.to_interface(), next.to_interface());
        // A fact is withdrawn by emptying it, so that the role needs no right to delete an interface's tags.
        for key in old.keys() {
            new.entry(key.clone()).or_default();
        }
        new.retain(|key, value| old.get(key) != Some(value));
        new
    }

    /// Reads the free-form tags of the OCI resource `ocid`. A shortened id stays short if no `known` group ends in it.
    pub fn from_freeform(tags: &Tags, ocid: &str, known: &[&GroupId]) -> Self {
        let value = |name: &str| {
            let key = format!("{PREFIX}{name}");
            tags.iter()
                .find(|(k, _)| k.eq_ignore_ascii_case(&key))
                .map_or("", |(_, value)| value.as_str())
        };
        let clusters: Vec<&str> = value("owners").split_whitespace().collect();
        let named = |indices: &str| {
            indices
                .split('.')
                .filter_map(|index| Some((*clusters.get(index.parse::<usize>().ok()?)?).to_owned()))
                .collect()
        };
        let mut words = value("record").split_whitespace();
        if words.next() != Some(&short_hash(ocid, 4)) {
            return Self::default();
        }
        let entries = words.filter_map(|word| {
            let mut fields = word.split(':');
            let (short, letter) = (fields.next()?, fields.next()?);
            let hold = Hold::ALL
                .into_iter()
                .find(|hold| &hold.word()[..1] == letter)?;
            let id = known
                .iter()
                .find(|id| short_id(&id.0) == short)
                .map_or_else(|| short.into(), |id| (*id).clone());
            Some((
                id,
                Entry {
                    hold,
                    owners: named(fields.next()?),
                    left: named(fields.next().unwrap_or("")),
                },
            ))
        });
        Self {
            groups: entries.collect(),
            callers: BTreeSet::new(),
        }
    }

    fn to_freeform(&self, ocid: &str) -> Tags {
        let clusters = self.clusters();
        let indices = |names: &BTreeSet<String>| {
            join(
                clusters
                    .iter()
                    .enumerate()
                    .filter(|(_, name)| names.contains(**name))
                    .map(|(index, _)| index),
                ".",
            )
        };
        let entries = self.groups.iter().map(|(id, entry)| {
            let left = if entry.left.is_empty() {
                String::new()
            } else {
                format!(":{}", indices(&entry.left))
            };
            format!(
                "{}:{}:{}{left}",
                short_id(&id.0),
                &entry.hold.word()[..1],
                indices(&entry.owners)
            )
        });
        Tags::from([
            (format!("{PREFIX}owners"), join(&clusters, " ")),
            (
                format!("{PREFIX}record"),
                join(std::iter::once(short_hash(ocid, 4)).chain(entries), " "),
            ),
        ])
    }

    /// All the tags of an endpoint once it holds this record.
    pub fn tags_on(&self, endpoint: &Endpoint, cloud: Cloud) -> Tags {
        let mut tags = endpoint.tags.clone();
        if cloud == Cloud::Oci {
            let ours = self.to_freeform(&endpoint.holder);
            tags.retain(|key, _| !ours.contains_key(&key.to_ascii_lowercase()));
            tags.extend(ours);
        } else {
            tags.extend(endpoint.record.interface_update(self));
        }
        tags
    }

    /// Says which limit on tags this record would pass on the endpoint, if any.
    pub fn check_fit(&self, endpoint: &Endpoint, cloud: Cloud) -> Result<(), String> {
        let (limit, noun) = if cloud == Cloud::Oci {
            (10, "free-form tags")
        } else {
            (50, "tags")
        };
        let tags = self.tags_on(endpoint, cloud);
        let needed = tags.keys().filter(|key| !key.starts_with("aws:")).count();
        if needed > limit {
            let holder = &endpoint.holder;
            return Err(format!(
                "the record would give {holder} {needed} {noun}, and the limit is {limit}: remove {}",
                needed - limit
            ));
        }
        match tags
            .iter()
            .find(|(key, value)| key.starts_with(PREFIX) && value.len() > MAX_VALUE)
        {
            Some((key, _)) => Err(format!(
                "the tag {key} on {} would pass {MAX_VALUE} characters: the storage needs fewer owners",
                endpoint.holder
            )),
            None => Ok(()),
        }
    }
}

/// The end of an OCID, which is its random part.
pub fn short_id(ocid: &str) -> &str {
    ocid.get(ocid.len().saturating_sub(SHORT_ID)..)
        .unwrap_or(ocid)
}

#[cfg(test)]
mod tests {
    use proptest::collection::{btree_map, btree_set};
    use proptest::prelude::*;

    use super::*;

    fn records(id: &'static str, callers: usize) -> impl Strategy<Value = Record> {
        let names = |most| btree_set("[a-z][a-z0-9._-]{0,9}", 0..=most);
        let entry =
            (0..3usize, btree_set("[a-z]{1,9}", 1..4), names(2)).prop_map(|(n, owners, left)| {
                Entry {
                    hold: Hold::ALL[n],
                    left: &left - &owners,
                    owners,
                }
            });
        (btree_map(id.prop_map(GroupId), entry, 0..5), names(callers))
            .prop_map(|(groups, callers)| Record { groups, callers })
    }

    proptest! {
        #[test]
        fn an_update_turns_one_record_into_another(old in records("sg-[ab]", 0), mut new in records("sg-[abc]", 2)) {
            for (group, entry) in &old.groups {
                new.groups.entry(group.clone()).or_insert_with(|| entry.clone());
            }
            let mut tags = old.to_interface();
            tags.extend(old.interface_update(&new));
            prop_assert_eq!(Record::from_interface(&tags), new.clone());
            prop_assert!(new.interface_update(&new).is_empty());
        }

        #[test]
        fn an_oci_record_reads_back_only_on_its_own_resource(record in records("ocid1\\.nsg\\.[a-z]{30}", 0)) {
            let (tags, known) = (record.to_freeform("ocid1.a"), record.groups.keys().collect::<Vec<_>>());
            prop_assert_eq!(&Record::from_freeform(&tags, "ocid1.a", &known), &record);
            prop_assert_eq!(Record::from_freeform(&tags, "ocid1.a", &[]).groups.len(), record.groups.len());
            prop_assert_eq!(Record::from_freeform(&tags, "ocid1.copy", &known), Record::default());
        }

        #[test]
        fn a_damaged_value_is_no_record(value in "[^hpr].*") {
            let tags = Tags::from([(format!("{PREFIX}sg-1"), value.clone()), (format!("{PREFIX}record"), value)]);
            prop_assert_eq!(Record::from_interface(&tags), Record::default());
            prop_assert_eq!(Record::from_freeform(&tags, "ocid1.a", &[]), Record::default());
        }
    }

    #[test]
    fn a_release_outlives_a_racing_write_to_the_groups_key() {
        let tags = Tags::from([
            (format!("{PREFIX}sg-1"), "held dev prod".into()),
            (format!("{PREFIX}sg-1:left"), "all:done".into()),
        ]);
        assert_eq!(
            Record::from_interface(&tags).hold(&"sg-1".into()),
            Some(Hold::Released)
        );
    }

    #[test]
    fn format_1_is_written_as_documented() {
        let entry = Entry {
            hold: Hold::Held,
            owners: ["a".into(), "c".into()].into(),
            left: ["b".into()].into(),
        };
        let record = Record {
            groups: [("sg-0123456789abcdef0".into(), entry)].into(),
            callers: BTreeSet::new(),
        };
        assert_eq!(
            Vec::from_iter(record.to_interface().into_values()),
            ["held a c", "b"]
        );
        assert_eq!(
            Vec::from_iter(record.to_freeform("abc").into_values()),
            ["a b c", "ba7816bf 56789abcdef0:h:0.2:1"]
        );
    }
}
