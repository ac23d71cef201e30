//! A scenario's expected outcomes. Only the members in the file are compared, so it outlives new members and new wording.

use std::path::Path;

use anyhow::Context;
use serde_json::{Value, json};

use super::Result;
use crate::core::join;
use crate::core::outcome::Outcome;
use crate::support::input;

const MAX_BYTES: u64 = 16 << 20;

/// What `--bless` keeps of an outcome: all that is not prose.
fn gist(outcome: &Outcome) -> Value {
    json!({
        "resource": outcome.resource, "kind": outcome.kind, "status": outcome.status, "reason": outcome.reason, "changes": outcome.changes,
        "owners": outcome.owners.iter().map(|owner| json!({"cluster": owner.name()})).collect::<Value>(),
        "warnings": outcome.warnings.iter().map(|warning| json!({"code": warning.code})).collect::<Value>(),
    })
}

pub fn write(file: &Path, outcomes: &[Outcome]) -> Result<()> {
    let text = format!(
        "[\n{}\n]\n",
        join(
            outcomes
                .iter()
                .map(|outcome| format!("  {}", gist(outcome))),
            ",\n"
        )
    );
    std::fs::write(file, text).with_context(|| format!("cannot write {}", file.display()))
}

/// The first outcome that is not as expected, in words.
pub fn difference(file: &Path, outcomes: &[Outcome]) -> Result<Option<String>> {
    let reading = || {
        anyhow::Ok(serde_json::from_str::<Vec<Value>>(&input::read_file(
            file, MAX_BYTES,
        )?)?)
    };
    let expected = reading()
        .with_context(|| format!("cannot read expected outcomes from {}", file.display()))?;
    Ok((0..expected.len().max(outcomes.len())).find_map(|index| {
        let (wanted, got) = (expected.get(index), outcomes.get(index));
        let or_nothing =
            |value: Option<Value>| value.map_or("nothing".to_owned(), |value| value.to_string());
        let same = wanted
            .zip(got)
            .is_some_and(|(wanted, got)| covers(&json!(got), wanted));
        (!same).then(|| {
            format!(
                "outcome {}\n  expected {}\n  got      {}",
                index + 1,
                or_nothing(wanted.cloned()),
                or_nothing(got.map(gist))
            )
        })
    }))
}

fn covers(got: &Value, wanted: &Value) -> bool {
    match (got, wanted) {
        (Value::Object(got), Value::Object(wanted)) => wanted
            .iter()
            .all(|(key, wanted)| got.get(key).is_some_and(|got| covers(got, wanted))),
        (Value::Array(got), Value::Array(wanted)) => {
            got.len() == wanted.len()
                && got
                    .iter()
                    .zip(wanted)
                    .all(|(got, wanted)| covers(got, wanted))
        }
        _ => got == wanted,
    }
}
