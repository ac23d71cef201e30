//! How an endpoint's record is stored in tags: format 1 of `docs/reference/tags.md`.

pub mod stored;
pub mod summary;

use super::catalog::clouds::Cloud;
use super::model::ids::{GroupId, Tags, short_id};
use super::model::problem::{Problem, Reason};
use super::model::record::{Entry, Hold, Labels, Record};
use super::model::resources::{Endpoint, Group};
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
/// How the keys end of those who released a group: people, and mountlink for clusters that were gone.
const LEAVERS: [&str; 2] = [":left", ":gone"];
/// How many bytes of its own OCID's hash a record on OCI starts with.
pub const HASH_BYTES: usize = 4;

impl Entry {
    /// Reads the values of a group's key, of its `:left` key and of its `:gone` key.
    ///
    /// A run that races a release may overwrite the first key, but only a person's command writes
    /// the second. So where they disagree, the second is right, and then the third.
    fn from_interface(value: &str, left: &str, gone: &str) -> Option<Self> {
        let mut words = value.split_whitespace();
        let word = words.next()?;
        let hold = Hold::ALL.into_iter().find(|hold| hold.word() == word)?;
        let mut owners: Labels = words.map(Into::into).collect();
        let ((by_person, mut left), (automatic, mut gone)) = (leavers(left)?, leavers(gone)?);
        gone = &gone - &left;
        if by_person.is_some() {
            gone = &gone - &owners;
        }

        let all = &left | &gone;
        let have_all_left = !all.is_empty() && owners.is_subset(&all);
        let unmarked = (hold.is_let_go() || have_all_left).then_some(Hold::Releasing);
        let released = by_person.or(automatic).or(unmarked);
        if released.is_none() {
            owners = &owners - &all;
        }
        left.extend(&gone - &owners);
        Some(Self {
            hold: released.unwrap_or(hold),
            owners,
            left,
            gone,
        })
    }

    /// Reads `END:HOLD:OWNERS[:LEFT[:GONE]]`, in which an owner is a position in `clusters`.
    fn from_word<'a>(word: &'a str, clusters: &[&str]) -> Option<(&'a str, Self)> {
        let (short, letter, owners, left, gone) = match word.split(':').collect::<Vec<_>>()[..] {
            [short, letter, owners] => (short, letter, owners, "", ""),
            [short, letter, owners, left] => (short, letter, owners, left, ""),
            [short, letter, owners, left, gone] => (short, letter, owners, left, gone),
            _ => return None,
        };
        let named = |positions: &str| -> Option<Labels> {
            let label =
                |position: &str| Some((*clusters.get(position.parse::<usize>().ok()?)?).into());
            positions.split_terminator('.').map(label).collect()
        };
        let hold = Hold::ALL.into_iter().find(|hold| hold.letter() == letter)?;
        Some((
            short,
            Self {
                hold,
                owners: named(owners)?,
                left: named(left)?,
                gone: named(gone)?,
            },
        ))
    }
}

/// Reads a `:left` or a `:gone` value: how far a release for all has come, and the clusters.
fn leavers(value: &str) -> Option<(Option<Hold>, Labels)> {
    let mut names: Labels = value.split_whitespace().map(Into::into).collect();
    let mut released = None;
    for (hold, word) in EVERYONE {
        if names.remove(&word.into()) {
            released = Some(hold);
        }
    }
    let is_readable = !names.iter().any(|name| name.contains(':'));
    is_readable.then_some((released, names))
}

impl Record {
    /// What an endpoint's tags say. `groups` are those of its network.
    pub fn of(endpoint: &Endpoint, groups: &[Group]) -> Self {
        match endpoint.at.resource.service.row().cloud {
            Cloud::Aws => Self::from_interface(&endpoint.tags),
            Cloud::Oci | Cloud::Gcp => {
                let known: Vec<&GroupId> = endpoint
                    .groups
                    .iter()
                    .chain(groups.iter().map(|group| &group.id))
                    .collect();
                Self::from_freeform(&endpoint.tags, &endpoint.at.holder, &known)
            }
        }
    }

    /// Reads the tags of an AWS network interface. Keys of other forms are never written, so they
    /// are passed over. An empty value is a fact that was withdrawn.
    pub fn from_interface(tags: &Tags) -> Self {
        let mut record = Self::default();
        for (key, value) in tags.iter().filter(|(_, value)| !value.is_empty()) {
            let Some(fact) = key.strip_prefix(PREFIX) else {
                continue;
            };
            if let Some(cluster) = fact.strip_prefix("caller:") {
                if value == "true" {
                    record.callers.insert(cluster.into());
                } else {
                    record.unreadable.insert(key.clone());
                }
            } else if fact.starts_with("sg-") && !fact.contains(':') {
                let [left, gone] =
                    LEAVERS.map(|end| tags.get(&format!("{key}{end}")).map_or("", String::as_str));
                if let Some(entry) = Entry::from_interface(value, left, gone) {
                    record.groups.insert(fact.into(), entry);
                } else {
                    record.unreadable.insert(key.clone());
                }
            }
        }
        record
    }

    fn to_interface(&self) -> Tags {
        let mut tags = Tags::new();
        for (group, entry) in &self.groups {
            let words =
                std::iter::once(entry.hold.word()).chain(entry.owners.iter().map(|label| &**label));
            tags.insert(format!("{PREFIX}{group}"), join(words, " "));
            let is_automatic = entry.is_automatic();
            let lists = [
                (!is_automatic, &(&entry.left - &entry.gone)),
                (is_automatic, &entry.gone),
            ];
            for (end, (says_all, names)) in LEAVERS.into_iter().zip(lists) {
                let everyone = EVERYONE
                    .into_iter()
                    .filter(|(hold, _)| says_all && *hold == entry.hold)
                    .map(|(_, word)| word);
                let value = join(everyone.chain(names.iter().map(|label| &**label)), " ");
                if !value.is_empty() {
                    tags.insert(format!("{PREFIX}{group}{end}"), value);
                }
            }
        }
        for cluster in &self.callers {
            tags.insert(format!("{PREFIX}caller:{cluster}"), "true".to_owned());
        }
        tags
    }

    /// The tags to set on an interface so that its record, now `self`, becomes `next`.
    pub fn interface_update(&self, next: &Self) -> Tags {
        let (old, mut new) = (self.to_interface(), next.to_interface());
        // A fact is withdrawn by emptying it, so that one call makes the whole change.
        for key in old.keys() {
            new.entry(key.clone()).or_default();
        }
        new.retain(|key, value| old.get(key) != Some(value));
        new
    }

    /// Reads the free-form tags of the OCI resource `ocid`. A shortened id stays short if no `known` group ends in it.
    pub fn from_freeform(tags: &Tags, ocid: &str, known: &[&GroupId]) -> Self {
        let (owners_key, record_key) = (format!("{PREFIX}owners"), format!("{PREFIX}record"));
        let words_of = |key: &str| {
            let value = tags
                .iter()
                .find(|(found, _)| found.eq_ignore_ascii_case(key));
            value
                .map_or("", |(_, value)| value.as_str())
                .split_whitespace()
        };
        let clusters: Vec<&str> = words_of(&owners_key).collect();
        let (mut record, mut words) = (Self::default(), words_of(&record_key));
        let Some(hash) = words.next() else {
            return record;
        };
        if hash.len() != 2 * HASH_BYTES || !hash.chars().all(|c| c.is_ascii_hexdigit()) {
            record.unreadable.insert(record_key);
            return record;
        }
        // With another hash, it was copied from another resource.
        if hash != short_hash(ocid, HASH_BYTES) {
            return record;
        }
        for word in words {
            if let Some((short, entry)) = Entry::from_word(word, &clusters) {
                let id = known.iter().find(|id| short_id(id) == short);
                record
                    .groups
                    .insert(id.map_or_else(|| short.into(), |id| (*id).clone()), entry);
            } else {
                record.unreadable.insert(record_key.clone());
            }
        }
        record
    }

    fn to_freeform(&self, ocid: &str) -> Tags {
        let clusters = self.clusters();
        let positions = |labels: &Labels| {
            let found = clusters
                .iter()
                .enumerate()
                .filter(|(_, label)| labels.contains(**label));
            join(found.map(|(position, _)| position), ".")
        };
        let mut words = vec![short_hash(ocid, HASH_BYTES)];
        for (id, entry) in &self.groups {
            let mut word = format!(
                "{}:{}:{}",
                short_id(id),
                entry.hold.letter(),
                positions(&entry.owners)
            );
            if !entry.left.is_empty() || !entry.gone.is_empty() {
                word.push_str(&format!(":{}", positions(&entry.left)));
            }
            if !entry.gone.is_empty() {
                word.push_str(&format!(":{}", positions(&entry.gone)));
            }
            words.push(word);
        }
        Tags::from([
            (format!("{PREFIX}owners"), join(&clusters, " ")),
            (format!("{PREFIX}record"), words.join(" ")),
        ])
    }

    /// All the tags of an endpoint once it holds this record.
    pub fn tags_on(&self, endpoint: &Endpoint) -> Tags {
        let mut tags = endpoint.tags.clone();
        match endpoint.at.resource.service.row().cloud {
            Cloud::Aws => tags.extend(endpoint.record.interface_update(self)),
            Cloud::Oci | Cloud::Gcp => {
                let ours = self.to_freeform(&endpoint.at.holder);
                tags.retain(|key, _| !ours.contains_key(&key.to_ascii_lowercase()));
                tags.extend(ours);
            }
        }
        tags
    }

    /// Those of an interface's tags that can go once it holds this record: what the record had and
    /// no longer has, and what was withdrawn before.
    pub fn spare_tags(&self, endpoint: &Endpoint) -> Tags {
        let is_spare = |key: &str, value: &str| {
            let Some(fact) = key.strip_prefix(PREFIX) else {
                return false;
            };
            match fact.strip_prefix("caller:") {
                Some(cluster) => !self.callers.contains(&cluster.into()),
                None => {
                    let group = LEAVERS.iter().find_map(|end| fact.strip_suffix(end));
                    let group = group.unwrap_or(fact);
                    let is_ours = group.starts_with("sg-") && !group.contains(':');
                    let group = group.into();
                    let is_forgotten = endpoint.record.groups.contains_key(&group)
                        && !self.groups.contains_key(&group);
                    is_ours && (is_forgotten || value.is_empty())
                }
            }
        };
        let mut tags = endpoint.tags.clone();
        tags.retain(|key, value| is_spare(key, value));
        tags
    }

    /// Whether there would be room to record an automatic release for every holder.
    pub fn could_all_go(&self, endpoint: &Endpoint) -> bool {
        let mut longest = self.clone();
        for entry in longest
            .groups
            .values_mut()
            .filter(|entry| !entry.hold.is_let_go())
        {
            entry.hold = Hold::Releasing;
            entry.gone.extend(entry.owners.clone());
        }
        longest.check_fit(endpoint).is_ok()
    }

    /// Refuses a record that would pass a limit on the endpoint's tags.
    pub fn check_fit(&self, endpoint: &Endpoint) -> Result<(), Problem> {
        let (limit, noun) = match endpoint.at.resource.service.row().cloud {
            Cloud::Aws => (50, "tags"),
            Cloud::Oci | Cloud::Gcp => (10, "free-form tags"),
        };
        let (tags, holder) = (self.tags_on(endpoint), &endpoint.at.holder);
        let needed = tags.keys().filter(|key| !key.starts_with("aws:")).count();
        if needed > limit {
            return Err(Reason::TagLimit.because(format!(
                "the record would give {holder} {needed} {noun}, and the limit is {limit}: remove {}",
                needed - limit
            )));
        }
        match tags.iter().find(|(key, value)| key.starts_with(PREFIX) && value.len() > MAX_VALUE) {
            Some((key, _)) => Err(Reason::TagLimit.because(format!(
                "the tag {key} on {holder} would pass {MAX_VALUE} characters: the storage needs fewer owners"
            ))),
            None => Ok(()),
        }
    }
}

#[cfg(test)]
mod tests;
