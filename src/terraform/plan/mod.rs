//! Reads a plan from `show -json`. It holds secrets, so no error quotes it.

mod aws_hosts;
mod aws_network;
mod aws_rules;
mod oci;
mod policy;
mod references;
pub mod replacements;
mod resource;
pub mod translation;
mod unmodelled;

use serde::Deserialize;
use serde::de::IgnoredAny;
use serde_json::Value;
use serde_json::value::RawValue;

use super::state::parse;

#[derive(Deserialize)]
struct Plan<'a> {
    format_version: Option<String>,
    planned_values: Option<IgnoredAny>,
    #[serde(default)]
    errored: bool,
    #[serde(default)]
    deferred_changes: Vec<IgnoredAny>,
    #[serde(borrow)]
    resource_changes: Option<Vec<ResourceChange<'a>>>,
    #[serde(borrow)]
    configuration: Option<&'a RawValue>,
    /// Only a state has one of these: as it is stored, and as `show -json` prints it.
    #[serde(alias = "values")]
    lineage: Option<IgnoredAny>,
}

#[derive(Deserialize)]
struct ResourceChange<'a> {
    address: String,
    previous_address: Option<String>,
    module_address: Option<String>,
    mode: String,
    r#type: String,
    name: String,
    index: Option<Value>,
    #[serde(borrow)]
    change: &'a RawValue,
}

impl<'a> Plan<'a> {
    fn parse(text: &'a str) -> Result<Self, String> {
        if text.trim_start().starts_with("{\"@level\"") {
            return Err("it is the log of `plan -json`, and not the plan".to_owned());
        }
        let plan: Self = parse(text)?;
        if plan.planned_values.is_none() && plan.resource_changes.is_none() {
            return Err(match plan.lineage {
                Some(_) => "it is a state, and not a plan",
                None => "it has no planned_values, so it is not a plan",
            }
            .to_owned());
        }
        if !plan
            .format_version
            .as_ref()
            .is_some_and(|version| version.starts_with("1."))
        {
            return Err("its format_version is not 1.x".to_owned());
        }
        Ok(plan)
    }

    fn resources(&self) -> &[ResourceChange<'a>] {
        self.resource_changes.as_deref().unwrap_or_default()
    }
}

impl<'a> ResourceChange<'a> {
    fn change<T: Deserialize<'a>>(&self) -> Result<T, String> {
        parse(self.change.get()).map_err(|_| {
            format!(
                "the change of {} cannot be read",
                self.address.escape_debug()
            )
        })
    }
}

pub fn is_plan(text: &str) -> bool {
    Plan::parse(text).is_ok()
}
