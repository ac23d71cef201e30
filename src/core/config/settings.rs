//! The rule for settings: a wanted value is applied once, and a later difference from it is somebody else's decision.

use serde_json::Value;

use crate::core::short_hash;

#[derive(Clone, Debug, PartialEq)]
pub enum Decision {
    /// The value is right, and marked as applied.
    Keep,
    /// The value is right, and only the mark is missing.
    Mark,
    /// Write this value, then mark it.
    Apply(Value),
    /// The wanted value was applied once, and has been changed since.
    Contested,
}

/// The mark that stands for a wanted value. It fits both an EKS tag and a GKE label.
pub fn mark(wanted: &Value) -> String {
    let mut sorted = wanted.clone();
    sorted.sort_all_objects();
    short_hash(&sorted.to_string(), 8)
}

/// `applied` is the mark now on the resource. With `overrule`, a contested value is applied again.
pub fn decide(current: &Value, wanted: &Value, applied: Option<&str>, overrule: bool) -> Decision {
    let mut merged = current.clone();
    merge(&mut merged, wanted);
    match (merged == *current, applied == Some(&mark(wanted))) {
        (true, true) => Decision::Keep,
        (true, false) => Decision::Mark,
        (false, true) if !overrule => Decision::Contested,
        (false, _) => Decision::Apply(merged),
    }
}

/// What `current` has in the places that `wanted` sets.
pub fn part(current: &Value, wanted: &Value) -> Value {
    match (current, wanted) {
        (Value::Object(current), Value::Object(wanted)) => wanted
            .iter()
            .filter_map(|(key, inner)| Some((key.clone(), part(current.get(key)?, inner))))
            .collect(),
        // What is replaced as a whole may hold somebody else's secret.
        (Value::Array(_) | Value::Object(_), _) if current != wanted => {
            "(other values, not shown)".into()
        }
        _ => current.clone(),
    }
}

/// The dotted paths of the values in nested maps.
pub fn leaves(values: &Value) -> Vec<String> {
    let mut paths = Vec::new();
    for (key, value) in values.as_object().into_iter().flatten() {
        let below = leaves(value);
        if below.is_empty() {
            paths.push(key.clone());
        }
        paths.extend(below.into_iter().map(|path| format!("{key}.{path}")));
    }
    paths
}

/// Merges maps key by key. Anything else, lists included, is replaced.
pub fn merge(into: &mut Value, from: &Value) {
    match (into, from) {
        (Value::Object(into), Value::Object(from)) => {
            for (key, value) in from {
                merge(into.entry(key).or_insert(Value::Null), value);
            }
        }
        (into, from) => *into = from.clone(),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn nothing_of_other_people_is_shown() {
        let current = json!({"a": {"x": 1, "env": ["secret"], "token": "secret"}, "b": "secret"});
        let shown = json!({"a": {"x": 1, "env": "(other values, not shown)"}});
        assert_eq!(
            part(&current, &json!({"a": {"x": 2, "env": [], "new": 1}})),
            shown
        );
    }

    #[test]
    fn a_value_is_applied_once_and_keeps_its_neighbours() {
        let (current, wanted) = (
            json!({"a": {"x": 1, "list": [1, 2]}, "b": 2}),
            json!({"a": {"list": [3]}}),
        );
        let merged = json!({"a": {"x": 1, "list": [3]}, "b": 2});
        let applied = mark(&wanted);
        assert_eq!(
            decide(&current, &wanted, None, false),
            Decision::Apply(merged.clone())
        );
        assert_eq!(
            decide(&current, &wanted, Some("an older value's"), false),
            Decision::Apply(merged.clone())
        );
        assert_eq!(decide(&merged, &wanted, None, false), Decision::Mark);
        assert_eq!(
            decide(&merged, &wanted, Some(&applied), false),
            Decision::Keep
        );
        assert_eq!(
            decide(&current, &wanted, Some(&applied), false),
            Decision::Contested
        );
        assert_eq!(
            decide(&current, &wanted, Some(&applied), true),
            Decision::Apply(merged)
        );
    }
}
