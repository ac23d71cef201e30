//! Says why an add-on's schema rejects values.

use jsonschema::error::ValidationErrorKind;
use serde_json::Value;

/// How deep a search goes, since a schema may refer to itself.
const MAX_DEPTH: usize = 12;

/// One sentence for each thing that the schema rejects. They name keys, never values, which may be secret.
pub fn objections(schema: &Value, values: &Value) -> Vec<String> {
    let validator = match jsonschema::validator_for(schema) {
        Ok(validator) => validator,
        Err(error) => return vec![format!("nothing can be checked ({error})")],
    };
    let mut faults = Vec::new();
    for error in validator.iter_errors(values) {
        let parent = error
            .instance_path()
            .as_str()
            .trim_start_matches('/')
            .replace('/', ".");
        match error.kind() {
            ValidationErrorKind::AdditionalProperties { unexpected } => {
                faults.extend(
                    unexpected
                        .iter()
                        .map(|key| unknown_key(schema, &dotted(&parent, key), key)),
                );
            }
            _ => faults.push(format!(
                "{} is rejected: {}",
                if parent.is_empty() {
                    "the whole"
                } else {
                    &parent
                },
                error.masked()
            )),
        }
    }
    faults
}

fn dotted(parent: &str, key: &str) -> String {
    if parent.is_empty() {
        key.to_owned()
    } else {
        format!("{parent}.{key}")
    }
}

fn unknown_key(schema: &Value, path: &str, key: &str) -> String {
    let mut sentence = format!("{path} is not a known key");
    let mut known = Vec::new();
    usable_places(schema, schema, "", key, 0, &mut known);
    if !known.is_empty() {
        sentence.push_str(&format!(" (the schema has {})", known.join(", ")));
    }
    if let Some(pointer) = misplaced(schema, "", key) {
        sentence.push_str(&format!(
            " (the schema has it at {pointer}, outside any `properties`, where it has no effect)"
        ));
    }
    sentence
}

/// The paths at which values may have `key`.
fn usable_places(
    root: &Value,
    schema: &Value,
    path: &str,
    key: &str,
    depth: usize,
    places: &mut Vec<String>,
) {
    if depth > MAX_DEPTH {
        return;
    }
    if let Some(target) = schema["$ref"]
        .as_str()
        .and_then(|reference| root.pointer(reference.strip_prefix('#')?))
    {
        usable_places(root, target, path, key, depth + 1, places);
    }
    for (name, inner) in schema["properties"].as_object().into_iter().flatten() {
        places.extend((name == key).then(|| dotted(path, name)));
        usable_places(root, inner, &dotted(path, name), key, depth + 1, places);
    }
}

/// Where the schema describes `key` in a place that JSON Schema does not read.
fn misplaced(schema: &Value, pointer: &str, key: &str) -> Option<String> {
    let lists_names = ["/properties", "/definitions", "/$defs", "/default"]
        .iter()
        .any(|end| pointer.ends_with(end));
    schema.as_object()?.iter().find_map(|(name, inner)| {
        let here = format!("{pointer}/{name}");
        if name == key && inner.is_object() && !lists_names {
            Some(here)
        } else {
            misplaced(inner, &here, key)
        }
    })
}
