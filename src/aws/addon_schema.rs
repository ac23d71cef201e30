//! Says why an add-on's schema rejects values, and what to do when no version accepts them.

use jsonschema::error::ValidationErrorKind;
use serde_json::{Map, Value, json};

use crate::core::{join, settings};

/// How deep a search goes, since a schema may refer to itself.
const MAX_DEPTH: usize = 12;

/// The dotted paths of the values in nested maps.
pub fn leaves(values: &Value) -> Vec<String> {
    let entries = values.as_object().into_iter().flatten();
    let paths = entries.flat_map(|(key, value)| match leaves(value) {
        below if below.is_empty() => vec![key.clone()],
        below => below
            .into_iter()
            .map(|path| format!("{key}.{path}"))
            .collect(),
    });
    paths.collect()
}

/// One sentence for each thing that the schema rejects. They name keys, never values, which may be secret.
pub fn faults(schema: &Value, values: &Value) -> Vec<String> {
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

/// The advice when no version accepts the values: for the EFS driver, the commands that set them directly.
pub fn without_a_version(addon: &str, wanted: &Value) -> String {
    let workloads = [
        ("controller", "deployment efs-csi-controller"),
        ("node", "daemonset efs-csi-node"),
    ];
    let commands = workloads
        .iter()
        .filter(|_| addon == "aws-efs-csi-driver")
        .filter_map(|(part, workload)| {
            let patch = patch(wanted[part].as_object()?)?
                .to_string()
                .replace('\'', r"'\''");
            Some(format!(
                "`kubectl -n kube-system patch {workload} --patch '{patch}'`"
            ))
        });
    match join(commands, " and ") {
        commands if commands.is_empty() => {
            "no later version accepts the values: correct them in the configuration".to_owned()
        }
        commands => {
            format!(
                "no later version accepts the values: take them out of the configuration and run {commands}"
            )
        }
    }
}

/// The strategic merge patch that does what one part's chart values would.
fn patch(values: &Map<String, Value>) -> Option<Value> {
    let mut patch = Value::Null;
    for (key, value) in values {
        let spec = match key.as_str() {
            "replicaCount" => json!({"replicas": value}),
            "resources" => {
                json!({"template": {"spec": {"containers": [{"name": "efs-plugin", "resources": value}]}}})
            }
            "affinity"
            | "topologySpreadConstraints"
            | "nodeSelector"
            | "tolerations"
            | "priorityClassName" => {
                json!({"template": {"spec": {key: value}}})
            }
            _ => continue,
        };
        settings::merge(&mut patch, &json!({"spec": spec}));
    }
    (!patch.is_null()).then_some(patch)
}
