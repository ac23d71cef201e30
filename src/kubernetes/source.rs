//! One way to read objects, whether they are in a cluster or were saved.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use super::error::{KubeError, place};
use super::live::Live;
use super::objects::Object;
use super::saved::Saved;
use super::subject::is_name;
use super::transcript::Transcript;
use crate::core::join;

/// Up to this many objects are read one by one. For more, one list is quicker.
pub const FEW: usize = 10;

enum Store {
    Live(Live),
    Saved(Saved),
}

pub struct Source {
    store: Store,
    /// What has been read, if that is kept for a snapshot.
    transcript: Option<RefCell<Transcript>>,
}

impl From<Live> for Source {
    fn from(live: Live) -> Self {
        Self {
            store: Store::Live(live),
            transcript: None,
        }
    }
}

impl From<Saved> for Source {
    fn from(saved: Saved) -> Self {
        Self {
            store: Store::Saved(saved),
            transcript: None,
        }
    }
}

impl Source {
    pub fn with_transcript(self) -> Self {
        Self {
            transcript: Some(RefCell::default()),
            ..self
        }
    }

    pub fn into_transcript(self) -> Transcript {
        self.transcript.unwrap_or_default().into_inner()
    }

    fn note<'a, K: Object>(&self, result: Result<impl IntoIterator<Item = &'a K>, &KubeError>) {
        if let Some(transcript) = &self.transcript {
            transcript.borrow_mut().note(result);
        }
    }

    /// `None` for a cluster.
    pub fn saved(&self) -> Option<&Saved> {
        match &self.store {
            Store::Live(_) => None,
            Store::Saved(saved) => Some(saved),
        }
    }

    /// Whether an object that it lacks does not exist.
    pub fn is_whole(&self) -> bool {
        self.saved().is_none_or(|saved| saved.is_whole)
    }

    /// Whether it is a file that was saved without any object of a kind.
    pub fn lacks_all<K: Object>(&self) -> bool {
        self.saved()
            .is_some_and(|saved| !saved.is_whole && !saved.has_any::<K>())
    }

    /// `None` only if the object is known not to exist.
    pub async fn get<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>, KubeError> {
        let found = match &self.store {
            Store::Live(live) if is_name(name) && namespace.is_none_or(is_name) => {
                live.get(namespace, name).await
            }
            Store::Live(_) => Ok(None),
            Store::Saved(saved) => saved
                .authorize::<K>("get", namespace)
                .map(|()| saved.get(namespace, name).cloned()),
        };
        self.note(found.as_ref());
        self.or_absent(found?, namespace, name)
    }

    fn or_absent<K: Object>(
        &self,
        found: Option<K>,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>, KubeError> {
        if found.is_none() && !self.is_whole() {
            return Err(KubeError::NotSaved(called::<K>(namespace, name)));
        }
        Ok(found)
    }

    pub async fn require<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<K, KubeError> {
        let found = self.get(namespace, name).await?;
        found.ok_or_else(|| KubeError::NotFound(called::<K>(namespace, name)))
    }

    /// The objects that `keep` takes. With `fields`, a server leaves out beforehand some that it would not.
    pub async fn list<K: Object>(
        &self,
        namespace: Option<&str>,
        fields: &[(&str, &str)],
        keep: impl Fn(&K) -> bool,
    ) -> Result<Vec<K>, KubeError> {
        let listed = match &self.store {
            Store::Live(live) => live.list(namespace, fields, keep).await,
            Store::Saved(saved) => saved.authorize::<K>("list", namespace).map(|()| {
                saved
                    .all(namespace)
                    .into_iter()
                    .filter(|object| keep(object))
                    .cloned()
                    .collect()
            }),
        };
        self.note(listed.as_ref());
        listed
    }

    /// What `get` gives for each of some names that are in no namespace.
    pub async fn get_each<K: Object>(
        &self,
        names: &BTreeSet<String>,
    ) -> BTreeMap<String, Result<Option<K>, KubeError>> {
        let mut listed = None;
        if names.len() > FEW {
            listed = Some(
                self.list(None, &[], |it: &K| names.contains(it.name()))
                    .await,
            );
        }
        let mut all = BTreeMap::new();
        for name in names {
            let found = match &listed {
                None => self.get(None, name).await,
                Some(Ok(listed)) => {
                    let found = listed.iter().find(|it| it.name() == name);
                    self.or_absent(found.cloned(), None, name)
                }
                Some(Err(error)) => Err(error.clone()),
            };
            all.insert(name.clone(), found);
        }
        all
    }

    /// The namespace of an object for which none was given: the context's, or the only one that has the name.
    pub fn namespace_of<K: Object>(&self, name: &str) -> Result<String, KubeError> {
        let saved = match &self.store {
            Store::Live(live) => return Ok(live.default_namespace().to_owned()),
            Store::Saved(saved) => saved.all::<K>(None),
        };
        let named = saved.iter().filter(|it| it.name() == name);
        match Vec::from_iter(named.map(|it| it.namespace()))[..] {
            [only] => Ok(only.to_owned()),
            [] if self.is_whole() => Err(KubeError::NotFound(called::<K>(None, name))),
            [] => Err(KubeError::NotSaved(called::<K>(None, name))),
            ref several => Err(KubeError::BadInput(format!(
                "{} is in several namespaces, so choose one with -n: {}",
                called::<K>(None, name),
                join(several, ", ")
            ))),
        }
    }
}

pub fn called<K: Object>(namespace: Option<&str>, name: &str) -> String {
    format!("{}/{name}{}", K::SHORT, place(namespace))
}
