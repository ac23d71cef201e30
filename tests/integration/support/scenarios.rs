//! The scenarios in `events/` and `tests/scenarios/`. One that has a `repair.patch` also gives `NAME-repaired`.

use std::fs;
use std::path::{Path, PathBuf};

use serde_json::Value;

use super::ROOT;

const COLLECTIONS: [&str; 2] = ["events", "tests/scenarios"];
const PATCH: &str = "repair.patch";

/// Its folder.
pub fn scenario(name: &str) -> PathBuf {
    if let Some(faulty) = name.strip_suffix("-repaired") {
        return repaired(&scenario(faulty), name);
    }
    let folders = COLLECTIONS.map(|collection| Path::new(ROOT).join(collection).join(name));
    let found = folders.into_iter().find(|folder| folder.is_dir());
    found.unwrap_or_else(|| panic!("there is no scenario {name}"))
}

/// Tests run side by side and write the same files, so each file is put in its place whole.
fn repaired(faulty: &Path, name: &str) -> PathBuf {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    fs::create_dir_all(&folder).unwrap();
    let patch = fs::read_to_string(faulty.join(PATCH)).unwrap();
    for file in ["world.yaml", "config.yaml", "events.json", "expected.json"] {
        let Ok(mut text) = fs::read_to_string(faulty.join(file)) else {
            fs::remove_file(folder.join(file)).ok();
            continue;
        };
        if let Some(part) = patch.split("--- a/").find(|part| part.starts_with(file)) {
            let part = format!("--- a/{part}");
            let applying = diffy::apply(&text, &diffy::Patch::from_str(&part).unwrap());
            text = applying.unwrap_or_else(|error| panic!("{name}, {file}: {error}"));
        }
        let draft = tempfile::NamedTempFile::new_in(&folder).unwrap();
        fs::write(&draft, text).unwrap();
        draft.persist(folder.join(file)).unwrap();
    }
    folder
}

/// A file of a scenario, or nothing if it has none of that name.
pub fn scenario_file(name: &str, file: &str) -> String {
    fs::read_to_string(scenario(name).join(file)).unwrap_or_default()
}

pub fn scenario_events(name: &str) -> Vec<Value> {
    match serde_json::from_str(&scenario_file(name, "events.json")).unwrap() {
        Value::Array(events) => events,
        event => vec![event],
    }
}

pub fn scenario_names() -> Vec<String> {
    let mut names = Vec::new();
    for collection in COLLECTIONS {
        for entry in fs::read_dir(Path::new(ROOT).join(collection)).unwrap() {
            let folder = entry.unwrap().path();
            let name = folder.file_name().unwrap().to_str().unwrap();
            names.push(name.to_owned());
            names.extend(
                folder
                    .join(PATCH)
                    .exists()
                    .then(|| format!("{name}-repaired")),
            );
        }
    }
    names.sort();
    names
}
