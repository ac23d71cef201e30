//! Finds, in a plan from `show -json`, the FSx resources that are replaced because the state lacks their groups.

use serde::Deserialize;
use serde_json::Value;

use super::{Plan, ResourceChange};
use crate::core::model::ids::{Groups, is_id};
use crate::terraform::aws::{FSX_GROUPS, is_fsx};
use crate::terraform::state::Place;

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

pub fn find(text: &str) -> Result<Vec<Replacement>, String> {
    let plan = Plan::parse(text)?;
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
    let change: Change = resource.change()?;
    let ResourceChange {
        address,
        previous_address,
        module_address,
        r#type,
        name,
        index,
        ..
    } = resource;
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
