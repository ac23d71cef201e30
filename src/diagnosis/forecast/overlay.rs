//! Lays a plan's changes over what was read of the account. Each fact is changed when a check asks for it.

use std::cell::{OnceCell, RefCell};
use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::changes::{Case, Changes, Created, Edit, NEW, Position, Step, is_new};
use super::network::empty_table;
use crate::core::model::error::Fault;
use crate::core::model::inventory::{Evidence, Inventory, MissingEvidence, all, attempt};
use crate::core::model::location::Extent;
use crate::core::model::needs::{Fact, Need};
use crate::core::model::resources::Group;
use crate::core::model::rule::{Rule, RuleSet};
use crate::core::request::Request;
use crate::diagnosis::audit::report::Report;
use crate::diagnosis::audit::{self, RegionIndex};
use crate::diagnosis::clients::node_index::NodeIndex;

/// The account after the apply, in one case.
pub struct Overlay<'a> {
    pub(super) changes: &'a Changes,
    case: Case,
    /// The changes that are taken in another case, or with `None` are left out.
    excepted: (BTreeSet<usize>, Option<Case>),
    shared: RefCell<Inventory>,
    index: OnceCell<Option<RegionIndex>>,
}

impl<'a> Overlay<'a> {
    pub fn new(changes: &'a Changes, case: Case) -> Self {
        Self {
            changes,
            case,
            excepted: Default::default(),
            shared: RefCell::default(),
            index: OnceCell::new(),
        }
    }

    pub fn except(&self, changes: BTreeSet<usize>, case: Option<Case>) -> Self {
        Self {
            excepted: (changes, case),
            ..Self::new(self.changes, self.case)
        }
    }

    pub(super) fn taken(&self, at: Position) -> Option<&'a Step> {
        let (excepted, theirs) = &self.excepted;
        let case = if excepted.contains(&at.0) {
            (*theirs)?
        } else {
            self.case
        };
        Some(self.changes.step(at)).filter(|step| step.only_in.is_none_or(|own| own == case))
    }

    pub(super) fn edits(&self, id: &str) -> impl Iterator<Item = &'a Edit> + use<'a, '_> {
        let touching = self.changes.touching(id).into_iter();
        touching.filter_map(|at| Some(&self.taken(at)?.edit))
    }

    pub(super) fn is_gone(&self, id: &str) -> bool {
        self.edits(id).any(|edit| matches!(edit, Edit::Gone))
    }

    /// What is created in a network, a file system or a cluster, each with its id.
    pub(super) fn created_in(
        &self,
        id: &str,
    ) -> impl Iterator<Item = (&'a str, &'a Created)> + use<'a, '_> {
        self.edits(id).filter_map(|edit| match edit {
            Edit::Create(id, created) => Some((id.as_str(), &**created)),
            _ => None,
        })
    }

    pub(super) fn created(&self, id: &str) -> Option<&'a Created> {
        match &self.taken(*self.changes.created.get(id)?)?.edit {
            Edit::Create(_, created) => Some(created),
            _ => None,
        }
    }

    /// What an audit would say after the apply. What it lacks of the account is asked of `live`.
    pub fn audit(
        &self,
        live: &Inventory,
        request: &Request,
        index: &RegionIndex,
    ) -> Evidence<Report> {
        let index = self.index(live, index)?.unwrap_or(index);
        let mut after = self.shared.borrow().clone();
        let mut needs = Vec::from_iter(live.facts().map(Fact::answers));
        loop {
            let laying = all(needs
                .into_iter()
                .map(|need| self.lay(need, live, &mut after)));
            self.shared.replace(after.shared_part());
            laying?;
            match audit::audit(&after, request, index) {
                Err(MissingEvidence::Missing(more)) => needs = more,
                ended => return ended,
            }
        }
    }

    /// `None` if no node changes.
    fn index(&self, live: &Inventory, index: &RegionIndex) -> Evidence<Option<&RegionIndex>> {
        if let Some(known) = self.index.get() {
            return Ok(known.as_ref());
        }
        let lists = all(index.nodes.keys().map(|location| {
            let nodes = live.nodes(location)?;
            Ok((location, nodes, self.nodes(nodes)))
        }))?;
        let is_changed = lists.iter().any(|(.., changed)| changed.is_some());
        let sorted = lists.iter().map(|(location, nodes, changed)| {
            (
                (*location).clone(),
                NodeIndex::of(changed.as_ref().unwrap_or(nodes)),
            )
        });
        let new = is_changed.then(|| RegionIndex {
            nodes: Arc::new(BTreeMap::from_iter(sorted)),
            ..index.clone()
        });
        Ok(self.index.get_or_init(|| new).as_ref())
    }

    fn lay(&self, need: Need, live: &Inventory, after: &mut Inventory) -> Evidence<()> {
        if after.covers(&need) {
            return Ok(());
        }
        let answer = match self.of_new(&need) {
            Some(Some(fact)) => Ok(Some(self.over(&fact, live)?.unwrap_or(fact))),
            Some(None) => Err(Fault::Rejected.saying("it is known only after the apply")),
            None => attempt(
                live.answer(need.clone())
                    .and_then(|fact| self.over(fact, live)),
            )?,
        };
        match answer {
            Ok(Some(fact)) => after.add(fact),
            Ok(None) => after.absorb(&live.part([need])),
            Err(error) => after.add_failure(need, error),
        }
        Ok(())
    }

    /// For a question about an id that no cloud knows yet: the answer before any edit, if the plan has one.
    fn of_new(&self, need: &Need) -> Option<Option<Fact>> {
        let is_made = |id: &str| self.created(id).is_some();
        Some(match need {
            Need::Subnets(extent @ Extent::One(id)) if is_new(id) => {
                let found = match self.created(id) {
                    Some(Created::Subnet(subnet)) => vec![subnet.clone()],
                    _ => Vec::new(),
                };
                Some(Fact::Subnets(extent.clone(), found))
            }
            Need::RouteTables(extent @ Extent::One(id)) if is_new(id) => {
                is_made(id).then(|| Fact::RouteTables(extent.clone(), vec![empty_table(id)]))
            }
            Need::PrefixList(id) if is_new(id) => {
                is_made(id).then(|| Fact::PrefixList(id.clone(), Vec::new()))
            }
            Need::Group(id) if is_new(id) => Some(Fact::Group(id.clone(), new_group(id, None))),
            Need::Rules(set) => {
                let id = match &set.key {
                    RuleSet::Group(id) => &**id,
                    RuleSet::SecurityList(id) => &**id,
                };
                if !is_new(id) {
                    return None;
                }
                (id != NEW).then(|| Fact::Rules(set.clone(), Vec::new()))
            }
            _ => return None,
        })
    }

    /// `None` for a fact that stays as it is.
    fn over(&self, fact: &Fact, live: &Inventory) -> Evidence<Option<Fact>> {
        Ok(match self.over_network(fact) {
            Some(changed) => Some(changed),
            None => self.over_hosts(fact, live)?,
        })
    }
}

/// Its name is its address, since a plan's values are not printed.
pub(super) fn new_group(id: &str, rules: Option<Vec<Rule>>) -> Group {
    Group {
        id: id.into(),
        name: id.trim_start_matches(NEW).to_owned(),
        rules,
        ..Group::default()
    }
}
