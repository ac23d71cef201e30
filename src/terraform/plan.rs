//! Finds, in a plan from `show -json`, the FSx resources that are replaced because the state lacks their groups.

use crate::core::model::ids::is_id;
use serde::Deserialize;
use serde_json::Value;
use serde_json::value::RawValue;

use super::aws::{FSX_GROUPS, is_fsx};
use super::state::{Place, parse};
use crate::core::model::ids::Groups;

#[derive(Deserialize)]
struct Plan<'a> {
    format_version: String,
    /// A state from `show -json` has a version too, but not this.
    #[serde(borrow)]
    planned_values: Option<&'a RawValue>,
    #[serde(default)]
    errored: bool,
    #[serde(borrow)]
    resource_changes: Option<Vec<ResourceChange<'a>>>,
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

#[derive(Deserialize)]
struct Change {
    #[serde(default)]
    before: Value,
    #[serde(default)]
    after: Value,
    replace_paths: Option<Vec<Vec<Value>>>,
    importing: Option<Value>,
}

pub struct Replacement {
    pub address: String,
    pub place: Place,
    /// Whether a `moved` block brings it from another place in the state.
    pub moved: bool,
    /// Whether an `import` block brings it, so that it is in no state yet.
    pub importing: bool,
    pub id: String,
    pub arn: Option<String>,
    /// `None` if some are known only after the apply.
    pub configured: Option<Groups>,
    /// The other arguments that force the replacement.
    pub other_causes: Vec<String>,
}

pub fn replacements(text: &str) -> Result<Vec<Replacement>, String> {
    let plan: Plan = parse(text)?;
    if plan.planned_values.is_none() && plan.resource_changes.is_none() {
        return Err("it has no planned_values, so it is not a plan".to_owned());
    }
    if plan.format_version.split('.').next() != Some("1") {
        return Err("its format_version is not 1.x".to_owned());
    }
    let resources = plan.resource_changes.into_iter().flatten();
    let found = resources
        .filter(|resource| resource.mode == "managed" && is_fsx(&resource.r#type))
        .map(replacement);
    let found: Vec<_> = found
        .filter_map(Result::transpose)
        .collect::<Result<_, _>>()?;
    // `prevent_destroy` fails a plan just when it finds a replacement, so a failed plan that has some is of use.
    if plan.errored && found.is_empty() {
        return Err("planning failed before it found a replacement".to_owned());
    }
    Ok(found)
}

fn replacement(resource: ResourceChange) -> Result<Option<Replacement>, String> {
    let ResourceChange {
        address,
        previous_address,
        module_address,
        r#type,
        name,
        index,
        change,
        ..
    } = resource;
    let change: Change =
        parse(change.get()).map_err(|_| format!("the change of {address} cannot be read"))?;
    let causes = change
        .replace_paths
        .iter()
        .flatten()
        .filter_map(|path| path.first()?.as_str());
    let (groups, other_causes): (Vec<_>, Vec<_>) = causes
        .map(str::to_owned)
        .partition(|cause| cause == FSX_GROUPS);
    if groups.is_empty()
        || change.before[FSX_GROUPS]
            .as_array()
            .is_some_and(|ids| !ids.is_empty())
    {
        return Ok(None);
    }
    let text = |member: &str| change.before[member].as_str().map(str::to_owned);
    Ok(Some(Replacement {
        id: text("id")
            .filter(|id| is_id(id))
            .ok_or_else(|| format!("{address} has no id"))?,
        arn: text("arn"),
        // A plan writes null for what it does not know yet.
        configured: Groups::deserialize(&change.after[FSX_GROUPS])
            .ok()
            .filter(|groups| !groups.is_empty()),
        place: Place {
            module: module_address,
            r#type,
            name,
            index,
        },
        moved: previous_address.is_some(),
        importing: change.importing.is_some(),
        address,
        other_causes,
    }))
}
