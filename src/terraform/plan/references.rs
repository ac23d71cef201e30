//! What an id that is known only after the apply stands for.
//!
//! A plan lists the names that an expression mentions, and not what it computes. It has no locals. So a reference is
//! followed through variables, outputs and `for_each`, and is taken only if it ends at a single candidate.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};
use std::ops::Bound;

use serde::Deserialize;
use serde_json::value::RawValue;

use super::ResourceChange;
use crate::diagnosis::forecast::changes::{NEW, Target};

/// A trace that takes more steps is given up.
const MOST_STEPS: usize = 200;
/// Each of these comes with a group, and a network also with an ACL or a security list and a route table.
const WITH_PARTS: [&str; 3] = ["aws_vpc", "aws_eks_cluster", "oci_core_vcn"];

type Expressions<'a> = BTreeMap<Cow<'a, str>, &'a RawValue>;

#[derive(Default, Deserialize)]
#[serde(default)]
struct Configuration<'a> {
    #[serde(borrow)]
    root_module: Module<'a>,
    provider_config: BTreeMap<String, Block<'a>>,
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Module<'a> {
    #[serde(borrow, deserialize_with = "by_address")]
    resources: BTreeMap<String, Block<'a>>,
    module_calls: BTreeMap<String, Block<'a>>,
    outputs: BTreeMap<String, Block<'a>>,
}

/// A resource, a module's call, an output or a provider.
#[derive(Default, Deserialize)]
#[serde(default)]
struct Block<'a> {
    address: String,
    #[serde(borrow)]
    expressions: Expressions<'a>,
    #[serde(alias = "expression")]
    for_each_expression: Option<&'a RawValue>,
    module: Option<Box<Module<'a>>>,
}

fn by_address<'de: 'a, 'a, D: serde::Deserializer<'de>>(
    source: D,
) -> Result<BTreeMap<String, Block<'a>>, D::Error> {
    let blocks = Vec::<Block>::deserialize(source)?.into_iter();
    Ok(blocks.map(|block| (block.address.clone(), block)).collect())
}

#[derive(Default, Deserialize)]
#[serde(default)]
struct Expression {
    references: Vec<String>,
    constant_value: serde_json::Value,
}

impl Expression {
    fn of(raw: &RawValue) -> Option<Self> {
        serde_json::from_str(raw.get()).ok()
    }
}

/// A resource some of whose values the plan does not know.
#[derive(Clone, Copy)]
pub struct Source<'a> {
    pub resource: &'a ResourceChange<'a>,
    /// Whether the apply makes it. Otherwise it is read or computed then, and may give any id.
    pub is_created: bool,
}

pub struct References<'a> {
    /// `None` if it was stripped from the plan.
    configuration: Option<Configuration<'a>>,
    sources: BTreeMap<&'a str, Source<'a>>,
    /// The address of each instance of a module, with a dot at its end.
    modules: BTreeSet<String>,
    created_types: BTreeSet<&'a str>,
    has_late_lookups: bool,
}

/// Where a reference leads.
#[derive(Default)]
pub struct Trace<'a> {
    pub sources: BTreeMap<&'a str, Source<'a>>,
    /// Whether it may lead elsewhere too.
    pub is_partial: bool,
    steps: usize,
    /// How many references to resources it has met.
    ends: usize,
}

impl Trace<'_> {
    /// Whether it mentions only one thing, and so is not put together from several.
    pub fn is_plain(&self) -> bool {
        !self.is_partial && self.ends == 1
    }
}

/// The names in an address, each with its index: `module`, `vpc`, `aws_subnet`, `private[0]`.
fn parts(address: &str) -> Vec<&str> {
    let (mut is_quoted, mut is_escaped) = (false, false);
    let split = address.split(|c| {
        is_quoted ^= c == '"' && !is_escaped;
        is_escaped = c == '\\' && !is_escaped;
        c == '.' && !is_quoted
    });
    split.filter(|part| !part.is_empty()).collect()
}

fn name_of(part: &str) -> &str {
    part.split('[').next().unwrap_or(part)
}

fn prefix(module: &[&str]) -> String {
    module.iter().flat_map(|part| [*part, "."]).collect()
}

impl<'a> References<'a> {
    pub fn new(
        configuration: Option<&'a RawValue>,
        all: &'a [ResourceChange<'a>],
        sources: Vec<Source<'a>>,
    ) -> Self {
        let mut modules = BTreeSet::new();
        for address in BTreeSet::from_iter(
            all.iter()
                .filter_map(|resource| resource.module_address.as_deref()),
        ) {
            let own = parts(address);
            modules.extend((2..=own.len()).step_by(2).map(|end| prefix(&own[..end])));
        }
        let types = |is_created| {
            let these = sources
                .iter()
                .filter(move |source| source.is_created == is_created);
            these.map(|source| source.resource.r#type.as_str())
        };
        let gives_no_id = [
            "aws_iam_",
            "aws_caller_",
            "aws_partition",
            "aws_region",
            "null_",
            "random_",
            "tls_",
            "cloudinit_",
            "time_",
        ];
        Self {
            configuration: configuration.and_then(|raw| serde_json::from_str(raw.get()).ok()),
            modules,
            created_types: types(true).collect(),
            has_late_lookups: types(false)
                .any(|own| !gives_no_id.iter().any(|start| own.starts_with(start))),
            sources: sources
                .iter()
                .map(|source| (source.resource.address.as_str(), *source))
                .collect(),
        }
    }

    /// The region that the default AWS provider is given as a constant.
    pub fn aws_region(&self) -> Option<String> {
        let provider = self.configuration.as_ref()?.provider_config.get("aws")?;
        Some(
            Expression::of(provider.expressions.get("region")?)?
                .constant_value
                .as_str()?
                .to_owned(),
        )
    }

    fn module(&self, path: &[&str]) -> Option<&Module<'a>> {
        let mut calls = path.iter().skip(1).step_by(2);
        calls.try_fold(&self.configuration.as_ref()?.root_module, |module, call| {
            module.module_calls.get(name_of(call))?.module.as_deref()
        })
    }

    fn block_of(&self, resource: &ResourceChange) -> Option<&Block<'a>> {
        let module = self.module(&parts(
            resource.module_address.as_deref().unwrap_or_default(),
        ))?;
        let data = if resource.mode == "data" { "data." } else { "" };
        module
            .resources
            .get(&format!("{data}{}.{}", resource.r#type, resource.name))
    }

    /// Whether the configuration is known to leave an argument to the provider.
    pub fn omits(&self, resource: &ResourceChange, argument: &str) -> bool {
        self.block_of(resource)
            .is_some_and(|block| !block.expressions.contains_key(argument))
    }

    pub fn trace(&self, resource: &ResourceChange, argument: &str) -> Trace<'a> {
        let (mut trace, block) = (Trace::default(), self.block_of(resource));
        let module = parts(resource.module_address.as_deref().unwrap_or_default());
        let expression = block.and_then(|block| block.expressions.get(argument).copied());
        self.follow(&module, expression, block, &mut trace);
        trace
    }

    /// The id in an argument, which names a resource of one of these types.
    pub fn target(&self, trace: &Trace, types: &[&str]) -> Target {
        let sources = || trace.sources.values();
        let fitting = Vec::from_iter(
            sources().filter(|source| types.contains(&source.resource.r#type.as_str())),
        );
        let gives_new = |own: &&str| types.contains(own) || WITH_PARTS.contains(own);
        let may_be_new = match trace.is_partial {
            true => !self.has_late_lookups && self.created_types.iter().any(gives_new),
            false => sources().any(|source| gives_new(&source.resource.r#type.as_str())),
        };
        let has_rival = sources()
            .any(|source| WITH_PARTS.contains(&source.resource.r#type.as_str()))
            && sources().count() > 1;
        match fitting[..] {
            _ if !may_be_new || sources().any(|source| !source.is_created) => Target::Any,
            [only] if !trace.is_partial && !has_rival => {
                Target::One(format!("{NEW}{}", only.resource.address))
            }
            _ => Target::SomeNew,
        }
    }

    /// `block` is the one that has the expression, in `module`.
    fn follow(
        &self,
        module: &[&str],
        expression: Option<&RawValue>,
        block: Option<&Block>,
        trace: &mut Trace<'a>,
    ) {
        trace.steps += 1;
        let Some(Expression { references, .. }) = expression
            .and_then(Expression::of)
            .filter(|_| trace.steps < MOST_STEPS)
        else {
            trace.is_partial = true;
            return;
        };
        // Each reference is followed by its own beginnings: `a.b[0].id`, `a.b[0]`, `a.b`.
        let mut previous = "";
        for reference in &references {
            let rest = previous.strip_prefix(reference.as_str());
            if !rest.is_some_and(|rest| rest.starts_with(['.', '['])) {
                self.follow_one(module, &parts(reference), block, trace);
            }
            previous = reference;
        }
    }

    fn follow_one(
        &self,
        module: &[&str],
        reference: &[&str],
        block: Option<&Block>,
        trace: &mut Trace<'a>,
    ) {
        match *reference {
            ["each", "key"] | ["count" | "path" | "terraform", ..] => {}
            ["each", ..] => self.follow(
                module,
                block.and_then(|block| block.for_each_expression),
                None,
                trace,
            ),
            ["var", name, ..] => {
                // One of the root module is known, and so is one that is left at its default.
                let [parent @ .., _, call] = module else {
                    return;
                };
                let call = self
                    .module(parent)
                    .and_then(|parent| parent.module_calls.get(name_of(call)));
                if let Some(expression) = call.and_then(|call| call.expressions.get(name_of(name)))
                {
                    self.follow(parent, Some(expression), call, trace);
                }
            }
            ["module", call, ref output @ ..] => {
                let start = format!("{}module.{call}", prefix(module));
                let instances = self
                    .modules
                    .range::<str, _>((Bound::Included(start.as_str()), Bound::Unbounded));
                let instances = instances
                    .take_while(|address| address.starts_with(&start))
                    .map(|address| parts(address));
                let is_called = |path: &Vec<&str>| {
                    path.len() == module.len() + 2
                        && name_of(path[module.len() + 1]) == name_of(call)
                };
                let mut instances = Vec::from_iter(instances.filter(is_called).take(MOST_STEPS));
                // A module that has no resources may still hand a value on.
                if instances.is_empty() {
                    instances.push([module, &["module", call]].concat());
                }
                for path in instances {
                    let outputs = self
                        .module(&path)
                        .into_iter()
                        .flat_map(|called| &called.outputs);
                    for (_, own) in outputs.filter(|(name, _)| {
                        output.first().is_none_or(|wanted| name_of(wanted) == *name)
                    }) {
                        self.follow(&path, own.for_each_expression, None, trace);
                    }
                }
            }
            ["local" | "self" | "ephemeral", ..] | [] | [_] => trace.is_partial = true,
            ["data", r#type, name, ..] => {
                self.add_sources(&format!("{}data.{type}.{name}", prefix(module)), trace)
            }
            [r#type, name, ..] => {
                self.add_sources(&format!("{}{type}.{name}", prefix(module)), trace)
            }
        }
    }

    /// Two instances are enough to show that there is no single one.
    fn add_sources(&self, address: &str, trace: &mut Trace<'a>) {
        trace.ends += 1;
        let indexed = format!("{address}[");
        let instances = self
            .sources
            .range::<str, _>((Bound::Included(indexed.as_str()), Bound::Unbounded));
        let instances = instances
            .take_while(|(own, _)| own.starts_with(&indexed))
            .take(2);
        let found = self
            .sources
            .get_key_value(address)
            .into_iter()
            .chain(instances);
        trace
            .sources
            .extend(found.map(|(address, source)| (*address, *source)));
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn a_key_may_hold_dots_and_quotes() {
        assert_eq!(
            super::parts(r#"module.a["x.\"y.\\"].aws_subnet.b[0].id"#),
            ["module", r#"a["x.\"y.\\"]"#, "aws_subnet", "b[0]", "id"]
        );
    }
}
