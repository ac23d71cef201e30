//! A file system's policy after the apply.

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use super::resource::{Item, Resource, Side};
use crate::diagnosis::forecast::changes::Case;

pub fn after(resource: &Resource, after: Side) -> Result<Vec<Item<String>>, String> {
    let document = match after.text("policy") {
        Some(text) => Some(serde_json::from_str(text).unwrap_or_default()),
        None => of_data_source(resource)?,
    };
    let Some(mut document) = document else {
        resource.note_unknown("policy");
        let all = |effect| {
            json!({"Statement": [{"Effect": effect, "Principal": "*", "Action": "*"}]}).to_string()
        };
        return Ok(vec![
            (all("Deny"), Some(Case::Closed)),
            (all("Allow"), Some(Case::Open)),
        ]);
    };
    // A finding would quote a statement's Sid.
    let statements = match document.get_mut("Statement") {
        Some(Value::Array(all)) => Vec::from_iter(all),
        one => Vec::from_iter(one),
    };
    for statement in statements.into_iter().filter_map(Value::as_object_mut) {
        statement.remove("Sid");
    }
    Ok(vec![(document.to_string(), None)])
}

/// Whether two documents differ only in their form: the order of lists, a list of one, or a statement's name.
pub fn say_the_same(one: &str, other: &str) -> bool {
    fn plain(value: Value) -> Value {
        match value {
            Value::Array(items) => {
                let mut items = Vec::from_iter(items.into_iter().map(plain));
                items.sort_by_cached_key(Value::to_string);
                if items.len() == 1 {
                    items.remove(0)
                } else {
                    items.into()
                }
            }
            Value::Object(members) => {
                let members = members.into_iter().filter(|(key, _)| key != "Sid");
                let members = BTreeMap::from_iter(members.map(|(key, value)| (key, plain(value))));
                Some(json!(members))
                    .filter(|it| *it != json!({"AWS": "*"}))
                    .unwrap_or(json!("*"))
            }
            other => other,
        }
    }
    let [one, other] = [one, other].map(|text| {
        serde_json::from_str::<Map<_, _>>(text)
            .ok()?
            .remove("Statement")
            .map(plain)
    });
    one.is_some() && one == other
}

/// Any change to a file system puts off the reading of a document that names it. The plan still has its statements.
fn of_data_source(resource: &Resource) -> Result<Option<Value>, String> {
    let trace = resource.context.references.trace(resource.listed, "policy");
    let source = match Vec::from_iter(trace.sources.values())[..] {
        [only] if trace.is_plain() && only.resource.r#type == "aws_iam_policy_document" => only,
        _ => return Ok(None),
    };
    let data = Resource::of(source.resource, resource.context)?;
    let merged = [
        "source_policy_documents",
        "override_policy_documents",
        "source_json",
        "override_json",
    ];
    let is_whole = |after: &Side| {
        !after.is_unknown("statement")
            && merged
                .iter()
                .all(|key| !after.is_unknown(key) && after.texts(key).is_empty())
    };
    let statements = data
        .after()
        .filter(is_whole)
        .map(|after| after.blocks("statement"));
    Ok(statements.map(|all| json!({"Statement": Vec::from_iter(all.into_iter().map(statement))})))
}

fn statement(block: Side) -> Value {
    let mut statement = json!({"Effect": block.text("effect").unwrap_or("Allow")});
    for (key, member) in [
        ("actions", "Action"),
        ("not_actions", "NotAction"),
        ("resources", "Resource"),
        ("not_resources", "NotResource"),
    ] {
        if let texts @ [_, ..] = &block.texts(key)[..] {
            statement[member] = json!(texts);
        }
    }
    for (key, member) in [
        ("principals", "Principal"),
        ("not_principals", "NotPrincipal"),
    ] {
        let mut by_type = Map::new();
        for principal in block.blocks(key) {
            let own = principal
                .text("type")
                .filter(|own| *own != "*")
                .unwrap_or("AWS");
            if let Value::Array(all) = by_type.entry(own).or_insert(json!([])) {
                all.extend(principal.texts("identifiers").into_iter().map(Value::from));
            }
        }
        if !by_type.is_empty() {
            statement[member] = by_type.into();
        }
    }
    for condition in block.blocks("condition") {
        let [test, variable] =
            ["test", "variable"].map(|key| condition.text(key).unwrap_or_default());
        let values = &mut statement["Condition"][test][variable];
        let earlier = values.as_array().into_iter().flatten().cloned();
        *values = earlier
            .chain(condition.texts("values").into_iter().map(Value::from))
            .collect();
    }
    statement
}
