//! One changed resource of a plan: its arguments before and after, and the steps that are made of them.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};

use ipnet::IpNet;
use serde::Deserialize;
use serde_json::Value;

use super::ResourceChange;
use super::references::References;
use crate::core::model::ids::{Groups, Tags, is_id};
use crate::diagnosis::forecast::changes::{
    ANY_GROUP, Case, Change, Created, Edit, NEW, Step, Target,
};
use crate::diagnosis::forecast::network::everywhere;

/// Something that an argument holds in one case, or with `None` in both.
pub type Item<T> = (T, Option<Case>);

/// What a resource's translation may need of the others.
pub struct Context<'a> {
    pub references: References<'a>,
    /// By their ids, or if they are new by what stands for those.
    pub launch_templates: BTreeMap<String, &'a ResourceChange<'a>>,
    /// The ids of the launch templates that a node group of the plan uses.
    pub used_templates: BTreeSet<String>,
    pub owner_tags: &'a [String],
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Values {
    actions: Vec<String>,
    before: Value,
    after: Value,
    after_unknown: Value,
}

pub struct Resource<'a> {
    pub context: &'a Context<'a>,
    pub listed: &'a ResourceChange<'a>,
    values: Values,
    change: RefCell<Change>,
}

/// The arguments of a resource or of one of its blocks, before or after.
#[derive(Clone, Copy)]
pub struct Side<'a> {
    resource: &'a Resource<'a>,
    pub value: &'a Value,
    unknown: &'a Value,
    /// The resource's argument that this block is in.
    within: Option<&'static str>,
}

impl<'a> Resource<'a> {
    pub fn of(listed: &'a ResourceChange<'a>, context: &'a Context<'a>) -> Result<Self, String> {
        let change = Change {
            address: listed.address.clone(),
            ..Change::default()
        };
        Ok(Self {
            context,
            listed,
            values: listed.change()?,
            change: change.into(),
        })
    }

    pub fn into_change(self) -> Change {
        self.change.into_inner()
    }

    fn does(&self, action: &str) -> bool {
        self.values.actions.iter().any(|own| own == action)
    }

    /// Also when it is replaced.
    pub fn is_created(&self) -> bool {
        self.does("create")
    }

    pub fn is_deleted(&self) -> bool {
        self.does("delete")
    }

    /// `None` also for one that Terraform only forgets.
    pub fn before(&self) -> Option<Side<'_>> {
        let side = Side {
            resource: self,
            value: &self.values.before,
            unknown: &Value::Null,
            within: None,
        };
        Some(side).filter(|side| side.value.is_object() && !self.does("forget"))
    }

    pub fn after(&self) -> Option<Side<'_>> {
        let Values {
            after,
            after_unknown,
            ..
        } = &self.values;
        after.is_object().then_some(Side {
            resource: self,
            value: after,
            unknown: after_unknown,
            within: None,
        })
    }

    /// Whether it is new, or one of these arguments is not known to stay as it is.
    pub fn changes(&self, arguments: &[&str]) -> bool {
        self.is_created() || self.changed_arguments().any(|own| arguments.contains(&own))
    }

    pub fn changed_arguments(&self) -> impl Iterator<Item = &str> {
        let Values {
            before,
            after,
            after_unknown,
            ..
        } = &self.values;
        let keys = BTreeSet::from_iter(
            [before, after]
                .into_iter()
                .filter_map(Value::as_object)
                .flat_map(|all| all.keys()),
        );
        let is_changed = |key: &&String| {
            has_true(&after_unknown[key])
                || before[key] != after[key] && !(is_blank(&before[key]) && is_blank(&after[key]))
        };
        Vec::from_iter(keys.into_iter().filter(is_changed))
            .into_iter()
            .map(String::as_str)
    }

    pub fn old_id(&self) -> Option<&str> {
        self.before()?.text("id")
    }

    /// The id that it has after the apply, or what stands for that.
    pub fn id(&self) -> String {
        match self.old_id().filter(|_| !self.is_created()) {
            Some(id) => id.to_owned(),
            None => format!("{NEW}{}", self.listed.address),
        }
    }

    pub fn edit_in(&self, only_in: Option<Case>, target: impl Into<Target>, edit: Edit) {
        self.change.borrow_mut().steps.push(Step {
            target: target.into(),
            edit,
            only_in,
        });
    }

    pub fn edit(&self, target: impl Into<Target>, edit: Edit) {
        self.edit_in(None, target, edit);
    }

    pub fn note_unknown(&self, argument: &'static str) {
        self.change.borrow_mut().unknown.insert(argument);
    }

    pub fn delete(&self) {
        if let Some(id) = self.old_id().filter(|_| self.is_deleted()) {
            self.edit(id, Edit::Gone);
        }
    }

    /// Deletes it if it goes, and if it comes creates it in the network that an argument names.
    pub fn renew(&self, network: &'static str, created: Created) {
        self.delete();
        if let Some(after) = self.after().filter(|_| self.is_created()) {
            let network = after
                .id(network, &["aws_vpc", "oci_core_vcn"])
                .filter(|it| it.id().is_some());
            self.edit(
                network.unwrap_or(Target::Any),
                Edit::Create(self.id(), created.into()),
            );
        }
    }

    /// As `renew`. What holds a replaced group may show its old id in the plan, and still get the new one.
    pub fn renew_group(&self, network: &'static str) {
        self.renew(network, Created::Group);
        if let Some(id) = self.old_id().filter(|_| self.is_created()) {
            self.note_unknown("id");
            self.edit_in(Some(Case::Open), id, Edit::HasSuccessor);
        }
    }

    /// Takes from a holder the items that only `before` lists, and gives it those that only `after` does. An item that
    /// both list is not touched: it may be a stale copy of what another resource manages.
    pub fn exchange<T: PartialEq>(
        &self,
        holder: impl Fn(Side) -> Option<Target>,
        items: impl Fn(Side, bool) -> Vec<Item<T>>,
        remove: impl Fn(T) -> Edit,
        add: impl Fn(T) -> Edit,
    ) {
        let read = |side: Option<Side>| {
            let target = side.and_then(&holder);
            let found = side
                .zip(target.as_ref())
                .map(|(side, target)| items(side, target.id().is_some()));
            (target, found.unwrap_or_default())
        };
        let ((from, mut old), (to, mut new)) = (read(self.before()), read(self.after()));
        if from == to {
            new.retain(|item| {
                old.iter()
                    .position(|own| own == item)
                    .map(|at| old.swap_remove(at))
                    .is_none()
            });
        }
        for (target, (item, _)) in from.iter().cycle().zip(old) {
            self.edit(target.clone(), remove(item));
        }
        for (target, (item, only_in)) in to.iter().cycle().zip(new) {
            self.edit_in(only_in, target.clone(), add(item));
        }
    }

    /// The holder of its own inline items.
    pub fn itself(&self, side: Side) -> Option<Target> {
        match std::ptr::eq(side.value, &self.values.before) {
            true => self.old_id().map(Target::from),
            false => Some(Target::One(self.id())),
        }
    }

    /// Gives something the groups that an argument lists. A list that is not wholly known may hold any others too.
    pub fn set_groups(&self, target: &str, ids: Vec<Target>) {
        let known: Groups = ids.iter().filter_map(Target::id).map(Into::into).collect();
        if ids.iter().all(|id| id.id().is_some()) {
            return self.edit(target, Edit::Groups(known));
        }
        let open = known.iter().cloned().chain([ANY_GROUP.into()]).collect();
        self.edit_in(Some(Case::Closed), target, Edit::Groups(known));
        self.edit_in(Some(Case::Open), target, Edit::Groups(open));
    }
}

fn has_true(unknown: &Value) -> bool {
    match unknown {
        Value::Array(items) => items.iter().any(has_true),
        Value::Object(members) => members.values().any(has_true),
        other => other == true,
    }
}

/// A provider writes any of these for an argument that is not set.
fn is_blank(value: &Value) -> bool {
    value.is_null() || value == "" || value.as_array().is_some_and(Vec::is_empty)
}

impl<'a> Side<'a> {
    fn unknown_at(&self, key: &str) -> &'a Value {
        if self.unknown == true {
            self.unknown
        } else {
            &self.unknown[key]
        }
    }

    /// At a creation, an argument that is left to the provider is unknown too. That counts as not set.
    fn is_open(&self, key: &str) -> bool {
        let Resource {
            context, listed, ..
        } = self.resource;
        let is_left_out = || {
            self.within.is_none()
                && self.resource.is_created()
                && context.references.omits(listed, key)
        };
        has_true(self.unknown_at(key)) && !is_left_out()
    }

    /// The finding then names it.
    pub fn is_unknown(&self, key: &'static str) -> bool {
        let is_unknown = self.is_open(key);
        if is_unknown {
            self.resource.note_unknown(self.within.unwrap_or(key));
        }
        is_unknown
    }

    pub fn text(&self, key: &str) -> Option<&'a str> {
        self.value[key].as_str().filter(|text| !text.is_empty())
    }

    /// The known members of a list, or a single text.
    pub fn texts(&self, key: &str) -> Vec<&'a str> {
        let listed = self.value[key]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        listed.chain(self.text(key)).collect()
    }

    /// A tool that rewrites JSON may have made it `2049.0` or `"2049"`.
    pub fn number(&self, key: &str) -> Option<u16> {
        let written = self.value[key].as_f64().map(|number| number.to_string());
        written.as_deref().or(self.text(key))?.parse().ok()
    }

    pub fn is_on(&self, key: &str) -> bool {
        self.value[key] == true
    }

    pub fn tags(&self, keys: &[&str]) -> Tags {
        let all = keys
            .iter()
            .filter_map(|key| self.value[key].as_object())
            .flatten();
        all.filter_map(|(key, value)| Some((key.clone(), value.as_str()?.to_owned())))
            .collect()
    }

    /// A list that is wholly unknown gives one block, of which nothing is known.
    pub fn blocks(&self, key: &'static str) -> Vec<Self> {
        let (unknown, within) = (self.unknown_at(key), self.within.or(Some(key)));
        if unknown == true {
            return Vec::from_iter(self.is_open(key).then_some(Self {
                value: &Value::Null,
                unknown,
                within,
                ..*self
            }));
        }
        let listed = self.value[key].as_array().into_iter().flatten().enumerate();
        listed
            .map(|(at, value)| Self {
                value,
                unknown: &unknown[at],
                within,
                ..*self
            })
            .collect()
    }

    /// The ranges in some arguments. One that is unknown is every address, in one case.
    pub fn ranges(&self, keys: &[&'static str], case: Case) -> Vec<Item<IpNet>> {
        let known = keys
            .iter()
            .flat_map(|key| self.texts(key))
            .filter_map(|text| text.parse().ok());
        let unknown = keys.iter().any(|key| self.is_unknown(key)).then(everywhere);
        known
            .map(|range| (range, None))
            .chain(
                unknown
                    .into_iter()
                    .flatten()
                    .map(|range| (range, Some(case))),
            )
            .collect()
    }

    /// What an argument that holds one id names: a resource of one of these types.
    pub fn id(&self, key: &'static str, types: &[&str]) -> Option<Target> {
        if let Some(text) = self.text(key) {
            return known_id(text);
        }
        let references = &self.resource.context.references;
        let trace = self
            .is_open(key)
            .then(|| references.trace(self.resource.listed, self.within.unwrap_or(key)))?;
        // Of a block that is wholly unknown, not even the arguments that it sets are known.
        let target = match references.target(&trace, types) {
            Target::One(_) if self.within.is_some() && self.unknown == true => Target::Any,
            target => target,
        };
        if target.id().is_none() {
            self.is_unknown(key);
        }
        Some(target)
    }

    /// The same for a list. One that is unknown may hold any further ids.
    pub fn ids(&self, key: &'static str, types: &[&str]) -> Vec<Target> {
        let known = self.texts(key).into_iter().filter_map(known_id);
        let unknown = self
            .is_unknown(key)
            .then(|| self.id(key, types).into_iter().chain([Target::Any]));
        known.chain(unknown.into_iter().flatten()).collect()
    }
}

/// Another account's group has that account's id before its own.
fn known_id(text: &str) -> Option<Target> {
    text.rsplit('/')
        .next()
        .filter(|id| is_id(id))
        .map(Target::from)
}

/// Things of which nothing is known all have one id, which no read answers for.
pub fn id_or_unknown<T: for<'a> From<&'a str>>(target: &Target) -> T {
    target.id().unwrap_or(NEW).into()
}
