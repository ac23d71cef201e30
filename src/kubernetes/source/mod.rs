//! One way to look objects up, whether they are in a cluster or were saved.
//!
//! A look-up never waits. One that a cluster has not answered yet is noted as a [`Need`] and fails with
//! [`KubeError::Unanswered`]. [`Source::gather`] reads all that a decision noted at the same time, and runs it again.

pub mod error;
mod exec_plugin;
pub mod live;
pub mod needs;
pub mod saved;
pub mod transcript;

use std::any::Any;
use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;

use futures_util::future::LocalBoxFuture;
use futures_util::{StreamExt, stream};

use self::error::{KubeError, place};
use self::live::Live;
use self::needs::{Need, Selector};
use self::saved::Saved;
use self::transcript::Transcript;
use super::objects::Object;
use super::subject::is_name;
use crate::core::join;

/// Up to this many objects are read one by one. For more, one list is quicker.
pub const FEW: usize = 10;

/// How many needs are read at a time.
const NEEDS_AT_ONCE: usize = 8;

/// A `Vec` of the objects of its need's kind.
type Answer = Result<Rc<dyn Any>, KubeError>;

/// Reads a need as the kind that it was noted for.
type Reader = for<'a> fn(&'a Live, &'a Need) -> LocalBoxFuture<'a, Answer>;

enum Store {
    Live(Live),
    Saved(Saved),
}

pub struct Source {
    store: Store,
    answers: RefCell<BTreeMap<Need, Answer>>,
    needs: RefCell<BTreeMap<Need, Reader>>,
    /// What has been read, if that is kept for a snapshot.
    transcript: Option<RefCell<Transcript>>,
}

impl From<Live> for Source {
    fn from(live: Live) -> Self {
        Self::of(Store::Live(live))
    }
}

impl From<Saved> for Source {
    fn from(saved: Saved) -> Self {
        Self::of(Store::Saved(saved))
    }
}

impl Source {
    fn of(store: Store) -> Self {
        Self {
            store,
            answers: RefCell::default(),
            needs: RefCell::default(),
            transcript: None,
        }
    }

    /// Runs `decide` until every look-up that it makes has its answer.
    pub async fn gather<T>(&self, decide: impl Fn() -> T) -> T {
        loop {
            let before = self
                .transcript
                .as_ref()
                .map(|transcript| transcript.borrow().clone());
            let (decision, needs) = (decide(), self.needs.take());
            let (Store::Live(live), false) = (&self.store, needs.is_empty()) else {
                return decision;
            };
            // Only the last run shows what the decision rests on.
            if let Some((transcript, before)) = self.transcript.as_ref().zip(before) {
                transcript.replace(before);
            }
            let reading = stream::iter(needs).map(async |(need, read)| {
                let answer = read(live, &need).await;
                (need, answer)
            });
            let answers: Vec<_> = reading.buffered(NEEDS_AT_ONCE).collect().await;
            self.answers.borrow_mut().extend(answers);
        }
    }

    fn answer<K: Object>(
        &self,
        namespace: Option<&str>,
        selector: Selector,
    ) -> Result<Vec<K>, KubeError> {
        let need = Need {
            resource: K::RESOURCE,
            namespace: namespace.map(str::to_owned),
            selector,
        };
        let Some(answer) = self.answers.borrow().get(&need).cloned() else {
            let read: Reader = |live, need| {
                Box::pin(async move { Ok(Rc::new(live.read::<K>(need).await?) as Rc<dyn Any>) })
            };
            self.needs.borrow_mut().insert(need, read);
            return Err(KubeError::Unanswered);
        };
        let objects: Rc<Vec<K>> = answer?.downcast().expect("a resource has one kind");
        Ok(objects.to_vec())
    }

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
    pub fn get<K: Object>(
        &self,
        namespace: Option<&str>,
        name: &str,
    ) -> Result<Option<K>, KubeError> {
        let found = match &self.store {
            Store::Live(_) if is_name(name) && namespace.is_none_or(is_name) => self
                .answer(namespace, Selector::Name(name.to_owned()))
                .map(|mut found| found.pop()),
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

    pub fn require<K: Object>(&self, namespace: Option<&str>, name: &str) -> Result<K, KubeError> {
        let found = self.get(namespace, name)?;
        found.ok_or_else(|| KubeError::NotFound(called::<K>(namespace, name)))
    }

    /// Those of the selector's objects that `keep` takes.
    pub fn list<K: Object>(
        &self,
        namespace: Option<&str>,
        selector: Selector,
        keep: impl Fn(&K) -> bool,
    ) -> Result<Vec<K>, KubeError> {
        let listed = match &self.store {
            Store::Live(_) => self
                .answer(namespace, selector)
                .map(|all| all.into_iter().filter(keep).collect()),
            Store::Saved(saved) => saved.authorize::<K>("list", namespace).map(|()| {
                saved
                    .all(namespace)
                    .into_iter()
                    .filter(|object| selector.keeps(*object) && keep(object))
                    .cloned()
                    .collect()
            }),
        };
        self.note(listed.as_ref());
        listed
    }

    /// What `get` gives for each of some names that are in no namespace.
    pub fn get_each<K: Object>(
        &self,
        names: &BTreeSet<String>,
    ) -> BTreeMap<String, Result<Option<K>, KubeError>> {
        let mut listed = None;
        if names.len() > FEW {
            listed = Some(self.list(None, Selector::Names(names.clone()), |_: &K| true));
        }
        let mut all = BTreeMap::new();
        for name in names {
            let found = match &listed {
                None => self.get(None, name),
                Some(Ok(listed)) => {
                    let found = listed.iter().find(|object| object.name() == name);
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
        let named = saved.iter().filter(|object| object.name() == name);
        match Vec::from_iter(named.map(|object| object.namespace()))[..] {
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
