//! One resource to import: its `import` and `resource` blocks, with their variables and comments.

use std::fmt;

use super::hcl::{Block, Value, comment};
use super::name;
use super::table::{self, Table};
use crate::core::model::ids::{Groups, Tags};
use crate::core::model::resources::State;

pub struct Resource {
    pub id: String,
    /// What a person should know before relying on it. Each is also a comment.
    pub warnings: Vec<String>,
    pub variables: Vec<String>,
    r#type: &'static str,
    name: String,
    remarks: Vec<String>,
    body: Block,
    ignored: Vec<Value>,
}

impl Resource {
    /// `label` is what people call it, or empty.
    pub(super) fn new(r#type: &'static str, label: &str, id: &str) -> Self {
        let name = name::of(label, id);
        let body = Block::new("resource", &[r#type, &name]);
        let (warnings, variables, remarks, ignored) = Default::default();
        Self {
            id: id.to_owned(),
            warnings,
            variables,
            r#type,
            name,
            remarks,
            body,
            ignored,
        }
    }

    pub fn address(&self) -> String {
        format!("{}.{}", self.r#type, self.name)
    }

    pub(super) fn attribute(&self, name: &str) -> Value {
        Value::Reference(format!("{}.{name}", self.address()))
    }

    pub(super) fn set(self, name: &'static str, value: impl Into<Value>) -> Self {
        Self {
            body: self.body.set(name, value),
            ..self
        }
    }

    pub(super) fn fill(self, table: Table, reply: &serde_json::Value) -> Self {
        Self {
            body: table::fill(self.body, table, reply),
            ..self
        }
    }

    /// No groups are written as no argument: an empty list would take off whatever is attached later.
    pub(super) fn groups(self, name: &'static str, groups: &Groups) -> Self {
        if groups.is_empty() {
            self
        } else {
            self.set(name, Value::from_iter(groups.iter().map(|id| &**id)))
        }
    }

    pub(super) fn tags(self, name: &'static str, tags: Tags) -> Self {
        let entries: Vec<_> = tags
            .into_iter()
            .map(|(key, value)| (key, Value::Text(value)))
            .collect();
        if entries.is_empty() {
            self
        } else {
            self.set(name, Value::Map(entries))
        }
    }

    pub(super) fn ignore(mut self, argument: Value) -> Self {
        self.ignored.push(argument);
        self
    }

    /// An argument that no call returns, of the resource or of an inner block, becomes a variable.
    pub(super) fn secret(mut self, inner: Option<&str>, name: &'static str) -> Self {
        let variable = format!("{}_{name}", self.name);
        let value = Value::Reference(format!("var.{variable}"));
        self.variables.push(variable);
        let (body, path) = match inner {
            Some(inner) => (
                self.body.set_inside(inner, name, value),
                format!("{inner}.0.{name}"),
            ),
            None => (self.body.set(name, value), name.to_owned()),
        };
        Self { body, ..self }.ignore(Value::Reference(path))
    }

    /// A comment that needs nobody's attention now.
    pub(super) fn remark(mut self, text: impl Into<String>) -> Self {
        self.remarks.push(text.into());
        self
    }

    pub(super) fn warn(mut self, warnings: impl IntoIterator<Item = String>) -> Self {
        self.warnings.extend(warnings);
        self
    }
}

/// The warning for storage that is being created or updated.
pub(super) fn unsettled(state: &State) -> Option<String> {
    let State::Settling(word) = state else {
        return None;
    };
    Some(format!("it is {word}, so its settings may still change."))
}

impl fmt::Display for Resource {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        for variable in &self.variables {
            let block = Block::new("variable", &[variable])
                .set(
                    "description",
                    format!(
                        "Cannot be read from {}, and is used only to create it anew",
                        self.id
                    )
                    .as_str(),
                )
                .set("type", Value::Reference("string".into()))
                .set("sensitive", true)
                .set("default", Value::Null);
            writeln!(f, "{block}")?;
        }
        let import = Block::new("import", &[])
            .set("to", Value::Reference(self.address()))
            .set("id", self.id.as_str());
        writeln!(f, "{import}")?;
        self.warnings
            .iter()
            .try_for_each(|warning| f.write_str(&comment(&format!("Warning: {warning}"))))?;
        self.remarks
            .iter()
            .try_for_each(|remark| f.write_str(&comment(remark)))?;
        let mut lifecycle = Block::new("lifecycle", &[]).set("prevent_destroy", true);
        if !self.ignored.is_empty() {
            lifecycle = lifecycle.set("ignore_changes", Value::List(self.ignored.clone()));
        }
        self.body.clone().block(lifecycle).fmt(f)
    }
}
