//! The evidence that every decision rests on.
//!
//! An inventory starts empty. A planner that lacks something returns [`MissingEvidence::Missing`], the engine
//! has it read, and the planner runs again. So only what a decision needs is ever read, and no
//! provider knows what the decision is. A read that failed is kept too.

use std::collections::BTreeMap;
use std::sync::Arc;

use super::error::CloudError;
use super::ids::ResourceRef;
use super::needs::{Fact, Need};

/// Why an inventory has no answer.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum MissingEvidence {
    /// Nobody has asked yet. None of these depends on another, so they are read together.
    Missing(Vec<Need>),
    /// The read failed.
    Unread(Box<Need>, CloudError),
}

/// What follows from an inventory, if it has all that is needed.
pub type Evidence<T> = Result<T, MissingEvidence>;

/// Hands a failed read to a decision that can do without it. What nobody has asked for is still asked for.
pub fn attempt<T>(known: Evidence<T>) -> Evidence<Result<T, CloudError>> {
    match known {
        Err(MissingEvidence::Unread(_, error)) => Ok(Err(error)),
        other => other.map(Ok),
    }
}

/// Two results that do not depend on each other, so that what both lack is read at the same time.
pub fn both<A, B>(first: Evidence<A>, second: Evidence<B>) -> Evidence<(A, B)> {
    match (first, second) {
        (Err(MissingEvidence::Missing(mut needs)), Err(MissingEvidence::Missing(more))) => {
            needs.extend(more);
            Err(MissingEvidence::Missing(needs))
        }
        (first, second) => Ok((first?, second?)),
    }
}

/// The same for any number.
pub fn all<T>(results: impl IntoIterator<Item = Evidence<T>>) -> Evidence<Vec<T>> {
    let mut so_far = Ok(Vec::new());
    for result in results {
        so_far = both(so_far, result).map(|(mut all, one)| {
            all.push(one);
            all
        });
    }
    so_far
}

#[derive(Clone, Debug, Default)]
pub struct Inventory {
    facts: BTreeMap<Need, Arc<Fact>>,
    unread: BTreeMap<Need, CloudError>,
}

impl Inventory {
    pub fn add(&mut self, fact: Fact) {
        self.facts.insert(fact.answers(), Arc::new(fact));
    }

    pub fn add_failure(&mut self, need: Need, error: CloudError) {
        self.unread.insert(need, error);
    }

    /// Takes in what another inventory knows, and keeps its own answer where both have one. So the
    /// facts that one plan rests on never change under it.
    pub fn absorb(&mut self, other: &Self) {
        for (need, fact) in &other.facts {
            self.facts
                .entry(need.clone())
                .or_insert_with(|| fact.clone());
        }
        self.unread.extend(other.unread.clone());
    }

    pub fn facts(&self) -> impl Iterator<Item = &Fact> {
        self.facts.values().map(Arc::as_ref)
    }

    /// The reads that failed.
    pub fn failures(&self) -> impl Iterator<Item = &CloudError> {
        self.unread.values()
    }

    /// Takes out the reads that failed, so that they count as not asked.
    pub fn take_failures(&mut self) -> BTreeMap<Need, CloudError> {
        std::mem::take(&mut self.unread)
    }

    /// Whether this has been asked, with or without success.
    pub fn covers(&self, need: &Need) -> bool {
        self.facts.contains_key(need) || self.unread.contains_key(need)
    }

    /// What a listing says about one of its resources.
    pub fn part_about(&self, resource: &ResourceRef) -> Self {
        self.part(
            [Need::Storage, Need::Tags, Need::Endpoints, Need::GkeCluster]
                .map(|question| question(resource.clone())),
        )
    }

    /// What it has of the surroundings that many resources share.
    pub fn shared_part(&self) -> Self {
        self.part_where(Need::is_shared)
    }

    pub fn part_where(&self, test: impl Fn(&Need) -> bool) -> Self {
        let asked = self.facts.keys().chain(self.unread.keys());
        self.part(asked.filter(|need| test(need)).cloned())
    }

    /// The answers to these needs alone.
    pub fn part(&self, needs: impl IntoIterator<Item = Need>) -> Self {
        let mut part = Self::default();
        for need in needs {
            if let Some(fact) = self.facts.get(&need) {
                part.facts.insert(need, fact.clone());
            } else if let Some(error) = self.unread.get(&need) {
                part.unread.insert(need, error.clone());
            }
        }
        part
    }

    pub fn answer(&self, need: Need) -> Evidence<&Fact> {
        if let Some(fact) = self.facts.get(&need) {
            return Ok(fact);
        }
        Err(match self.unread.get(&need) {
            Some(error) => MissingEvidence::Unread(need.into(), error.clone()),
            None => MissingEvidence::Missing(vec![need]),
        })
    }
}

impl FromIterator<Fact> for Inventory {
    fn from_iter<I: IntoIterator<Item = Fact>>(facts: I) -> Self {
        let mut inventory = Self::default();
        facts.into_iter().for_each(|fact| inventory.add(fact));
        inventory
    }
}

impl From<Fact> for Inventory {
    fn from(fact: Fact) -> Self {
        Self::from_iter([fact])
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::core::catalog::clouds::Cloud;
    use crate::core::example::Example;
    use crate::core::model::cluster::Cluster;
    use crate::core::model::error::Fault;
    use crate::core::model::location::Location;

    #[test]
    fn two_accounts_answers_do_not_collide() {
        let account = |id: &str| Location {
            account: Some(id.into()),
            ..Location::on(Cloud::Aws)
        };
        let (apps, storage) = (account("1"), account("2"));
        let prod = Cluster::Named("prod".to_owned());
        let mut inventory = Inventory::from_iter([
            Fact::AllClusters(apps.clone(), vec![prod.clone()]),
            Fact::AllClusters(storage.clone(), Vec::new()),
            Fact::Acls(apps.network(&"vpc-shared".into()), Vec::new()),
        ]);
        let (denied, shared) = (
            Fault::Denied.saying("no"),
            storage.network(&"vpc-shared".into()),
        );
        inventory.add_failure(Need::Acls(shared.clone()), denied.clone());

        assert_eq!(inventory.all_clusters(&apps).unwrap(), &[prod]);
        assert_eq!(inventory.all_clusters(&storage).unwrap(), &[]);
        assert!(inventory.acls(&apps.network(&shared.id)).is_ok());
        assert_eq!(
            inventory.acls(&shared).unwrap_err(),
            MissingEvidence::Unread(Need::Acls(shared).into(), denied)
        );
    }

    #[test]
    fn results_that_do_not_depend_on_each_other_ask_together() {
        let resource = Example::on_aws(&[]).resource();
        let mut inventory = Inventory::default();
        let ask =
            |known: &Inventory| both(known.tags(&resource), known.policy(&resource)).unwrap_err();
        let (tags, policy) = (Need::Tags(resource.clone()), Need::Policy(resource.clone()));
        assert_eq!(
            ask(&inventory),
            MissingEvidence::Missing(vec![tags.clone(), policy])
        );

        // Once the first has failed, the second is not worth a call.
        let denied = Fault::Denied.saying("no");
        inventory.add_failure(tags.clone(), denied.clone());
        assert_eq!(
            ask(&inventory),
            MissingEvidence::Unread(tags.into(), denied)
        );
    }

    #[test]
    fn an_answer_is_not_replaced_by_a_later_one() {
        let resource = Example::on_aws(&[]).resource();
        let tagged = |key: &str| {
            Inventory::from(Fact::Tags(
                resource.clone(),
                [(key.into(), "".into())].into(),
            ))
        };
        let mut inventory = tagged("first");
        inventory.absorb(&tagged("second"));
        assert!(inventory.tags(&resource).unwrap().contains_key("first"));
    }
}
