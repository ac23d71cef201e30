//! Holds mountlink to its promises, from the states of the world alone. It shares no code with the planners.
//!
//! AWS has no conditional write, so one thing is excused there: a write that is *blind*, because somebody else changed
//! the endpoint after the state that the writer read just before. On OCI nothing is excused.

use std::collections::{BTreeMap, BTreeSet};

use super::setup;
use crate::core::model::Cloud;
use crate::sandbox::world::{Tags, World};

/// A group on an endpoint.
type Place = (String, String);

#[derive(Clone, Default, PartialEq)]
pub struct Picture {
    endpoints: BTreeMap<String, (BTreeSet<String>, Tags)>,
    storage_tags: Tags,
}

impl Picture {
    pub fn of(world: &mut World) -> Self {
        let endpoints = setup::endpoints(world).into_iter();
        let endpoints = endpoints
            .map(|(id, groups, tags)| {
                (
                    id.to_owned(),
                    (groups.iter().cloned().collect(), tags.clone()),
                )
            })
            .collect();
        Self {
            endpoints,
            storage_tags: setup::storage_tags(world).clone(),
        }
    }

    /// The endpoints that a request or a reply names.
    pub fn named_in(&self, text: &str) -> Vec<String> {
        self.endpoints
            .keys()
            .filter(|id| text.contains(id.rsplit('-').next().unwrap()))
            .cloned()
            .collect()
    }

    fn places(&self) -> BTreeSet<Place> {
        self.endpoints
            .iter()
            .flat_map(|(id, (groups, _))| groups.iter().map(|group| (id.clone(), group.clone())))
            .collect()
    }

    fn foreign_tags(&self) -> Vec<(&String, &String)> {
        let all = self
            .endpoints
            .values()
            .flat_map(|(_, tags)| tags)
            .chain(&self.storage_tags);
        all.filter(|(key, _)| !key.starts_with("mountlink:result:"))
            .collect()
    }

    /// The first letter of `pending`, `held` or `released`, read as the documentation says.
    fn hold(&self, (endpoint, group): &Place) -> Option<char> {
        let tags = &self.endpoints[endpoint].1;
        if let Some(record) = tags.get("mountlink:result:record") {
            return record
                .split_once(&format!(" {}:", &group[group.len() - 12..]))?
                .1
                .chars()
                .next();
        }
        let (word, owners) = tags
            .get(&format!("mountlink:result:{group}"))?
            .split_once(' ')?;
        let left = tags
            .get(&format!("mountlink:result:{group}:left"))
            .map_or("", String::as_str);
        if owners.split(' ').all(|owner| {
            left.split(' ')
                .any(|name| name == owner || name.starts_with("all:"))
        }) {
            Some('r')
        } else {
            word.chars().next()
        }
    }

    fn chosen(&self, cloud: Cloud) -> BTreeSet<String> {
        self.storage_tags["mountlink:cluster"]
            .split(' ')
            .flat_map(|cluster| setup::chosen_for(cloud, cluster))
            .collect()
    }
}

pub struct Checker {
    cloud: Cloud,
    pub now: Picture,
    pub breaches: Vec<String>,
    /// What an actor last read of an endpoint, until it writes to that endpoint.
    last_read: BTreeMap<(usize, String), (BTreeSet<String>, Tags)>,
    attached_by_us: BTreeSet<Place>,
    /// What the rival took away; true if it was `held` then.
    removed_by_rival: BTreeMap<Place, bool>,
    /// What one of our own blind writes took away, and whose write that was.
    overwritten: BTreeMap<Place, usize>,
    ever_overwrote: bool,
    released: BTreeSet<Place>,
    /// Everything that a write of ours added, also a blind one that restored what its owner had removed.
    ever_added: BTreeSet<Place>,
    /// What a blind write attached after its release had ended, so that it now passes for somebody else's.
    pub restored: BTreeSet<Place>,
    /// Endpoints that had a blind write.
    pub raced: BTreeSet<String>,
    /// Foreign groups that a blind write took away.
    pub lost_in_the_instant: usize,
}

impl Checker {
    pub fn new(cloud: Cloud, now: Picture) -> Self {
        Self {
            cloud,
            now,
            breaches: Vec::new(),
            last_read: BTreeMap::new(),
            attached_by_us: BTreeSet::new(),
            removed_by_rival: BTreeMap::new(),
            overwritten: BTreeMap::new(),
            ever_overwrote: false,
            released: BTreeSet::new(),
            ever_added: BTreeSet::new(),
            restored: BTreeSet::new(),
            raced: BTreeSet::new(),
            lost_in_the_instant: 0,
        }
    }

    pub fn read(&mut self, actor: usize, endpoints: Vec<String>, shown: &Picture) {
        self.last_read.extend(
            endpoints
                .into_iter()
                .map(|id| ((actor, id.clone()), shown.endpoints[&id].clone())),
        );
    }

    pub fn rival_wrote(&mut self, after: Picture) {
        for place in self.now.places().difference(&after.places()) {
            self.removed_by_rival
                .insert(place.clone(), self.now.hold(place) == Some('h'));
        }
        self.now = after;
    }

    pub fn we_wrote(
        &mut self,
        actor: usize,
        releasing: bool,
        endpoint: Option<String>,
        after: Picture,
    ) {
        let read = endpoint
            .as_ref()
            .and_then(|id| self.last_read.remove(&(actor, id.clone())));
        let blind = read.filter(|read| {
            self.cloud == Cloud::Aws
                && endpoint
                    .as_ref()
                    .is_some_and(|id| self.now.endpoints[id] != *read)
        });
        self.raced.extend(endpoint.filter(|_| blind.is_some()));
        if after.foreign_tags() != self.now.foreign_tags() {
            self.breaches.push("foreign tag lost or changed".to_owned());
        }
        let (had, has) = (self.now.places(), after.places());
        for place in had.difference(&has) {
            let (ours, unseen) = (
                self.attached_by_us.contains(place),
                blind
                    .as_ref()
                    .is_some_and(|(groups, _)| !groups.contains(&place.1)),
            );
            match (ours, unseen) {
                _ if releasing
                    && self.ever_added.contains(place)
                    && after.hold(place) == Some('r') => {}
                (true, true) => drop(self.overwritten.insert(place.clone(), actor)),
                (false, true) => self.lost_in_the_instant += 1,
                (true, false) if releasing && blind.is_some() => {}
                (true, false) => self.breaches.push(format!(
                    "our group removed, and not by a release: {place:?}"
                )),
                (false, false) => self.breaches.push(format!("foreign group lost: {place:?}")),
            }
        }
        let was_detached = |(id, group): &&Place| {
            after.endpoints[id]
                .1
                .get(&format!("mountlink:result:{group}:left"))
                .is_some_and(|left| left.contains("all:"))
        };
        self.restored.extend(
            has.difference(&had)
                .filter(|place| blind.is_some() && was_detached(place))
                .cloned(),
        );
        self.ever_overwrote |= !self.overwritten.is_empty();
        self.ever_added.extend(has.difference(&had).cloned());
        // A blind write also puts back what was taken away since its read.
        for place in has.difference(&had).filter(|place| {
            !blind
                .as_ref()
                .is_some_and(|(groups, _)| groups.contains(&place.1))
        }) {
            let breach = match after.hold(place) {
                _ if releasing || !after.chosen(self.cloud).contains(&place.1) => {
                    Some("group that the operator did not choose")
                }
                None => Some("attached unrecorded"),
                _ if self.released.contains(place)
                    && blind.is_none()
                    && !self.raced.contains(&place.0) =>
                {
                    Some("released group put back")
                }
                _ if self.removed_by_rival.get(place) == Some(&true)
                    && !self.raced.contains(&place.0) =>
                {
                    Some("fought a removal")
                }
                _ => None,
            };
            self.breaches
                .extend(breach.map(|breach| format!("{breach}: {place:?}")));
            self.attached_by_us.insert(place.clone());
            self.overwritten.remove(place);
        }
        let recorded = after.endpoints.keys().flat_map(|id| {
            after
                .chosen(self.cloud)
                .into_iter()
                .map(|group| (id.clone(), group))
        });
        self.released
            .extend(recorded.filter(|place| after.hold(place) == Some('r')));
        self.now = after;
    }

    /// An outcome said `contested` while others ran. It may have looked between an overwrite and its repair.
    pub fn contested_meanwhile(&mut self) {
        if !self.ever_overwrote {
            self.contested(|_| false);
        }
    }

    /// An outcome said `contested` at the end. `could_not_heal` tells whether an actor may have failed to undo its blind write.
    pub fn contested(&mut self, could_not_heal: impl Fn(usize) -> bool) {
        if self.removed_by_rival.is_empty()
            && !self
                .overwritten
                .values()
                .any(|actor| could_not_heal(*actor))
        {
            self.breaches.push("false contested".to_owned());
        }
    }

    /// Once all is calm, and the release if there was one has been repeated.
    pub fn settled(&mut self) {
        let (now, places) = (&self.now, self.now.places());
        let chosen = now.chosen(self.cloud);
        for (id, group) in now
            .endpoints
            .keys()
            .flat_map(|id| chosen.iter().map(move |group| (id, group)))
        {
            let (place, groups) = ((id.clone(), group.clone()), &now.endpoints[id].0);
            let anywhere = |test: &dyn Fn(&Place) -> bool| {
                now.endpoints
                    .keys()
                    .any(|id| test(&(id.clone(), group.clone())))
            };
            let held_back = anywhere(&|place| {
                now.hold(place) == Some('r')
                    || now.hold(place) == Some('h') && !places.contains(place)
            }) || anywhere(&|(id, _)| {
                now.endpoints[id]
                    .1
                    .contains_key(&format!("mountlink:result:{group}:left"))
            });
            let breach = match (places.contains(&place), now.hold(&place)) {
                (true, Some('p')) => "left pending",
                (true, Some('r'))
                    if self.attached_by_us.contains(&place) && !self.restored.contains(&place) =>
                {
                    "released but attached"
                }
                (true, None) if self.attached_by_us.contains(&place) => "attached unrecorded",
                (false, _) if !held_back && groups.union(&chosen).count() <= 5 => "never attached",
                _ => continue,
            };
            self.breaches.push(format!("{breach}: {place:?}"));
        }
    }
}
