//! Holds the source to the layers in `docs/contributing/architecture.md`.

use std::fs;
use std::path::{Path, PathBuf};

/// Each folder of `src`, and the others that it may use.
const LAYERS: [(&str, &str); 14] = [
    ("core", ""),
    ("diagnosis", "core"),
    ("terraform", "core diagnosis"),
    ("support", "core"),
    ("engine", "core diagnosis support"),
    ("aws", "core support engine"),
    ("oci", "core support engine"),
    ("gcp", "core support engine"),
    (
        "inspect",
        "core diagnosis terraform support engine aws oci gcp",
    ),
    ("kubernetes", "core diagnosis support"),
    ("sandbox", "core support"),
    (
        "snapshot",
        "core diagnosis terraform support engine aws oci inspect sandbox",
    ),
    (
        "commands",
        "core diagnosis terraform support engine aws oci gcp kubernetes inspect sandbox snapshot",
    ),
    (
        "cli",
        "core diagnosis terraform support engine kubernetes inspect sandbox snapshot commands",
    ),
];

/// The folders of `core`. Each may use only those before it.
const CORE: [&str; 8] = [
    "catalog",
    "model",
    "config",
    "record",
    "request",
    "ownership",
    "plan",
    "planners",
];

struct Source {
    /// Below `src`.
    path: PathBuf,
    /// Without comments and tests.
    code: String,
}

impl Source {
    fn layer(&self) -> &str {
        self.path.iter().next().unwrap().to_str().unwrap()
    }
}

fn collect(root: &Path, folder: &Path, sources: &mut Vec<Source>) {
    for entry in fs::read_dir(folder).unwrap() {
        let path = entry.unwrap().path();
        if ["tests", "example", "simulation", "bin", "lib"]
            .iter()
            .any(|name| path.file_stem().unwrap() == *name)
        {
            continue;
        }
        if path.is_dir() {
            collect(root, &path, sources);
        } else if path.extension().is_some_and(|extension| extension == "rs") {
            let text = fs::read_to_string(&path).unwrap();
            let lines = text
                .split("#[cfg(test)]\nmod tests {")
                .next()
                .unwrap()
                .lines();
            let code = Vec::from_iter(lines.filter(|line| !line.trim_start().starts_with("//")))
                .join("\n");
            sources.push(Source {
                path: path.strip_prefix(root).unwrap().to_owned(),
                code,
            });
        }
    }
}

fn sources() -> Vec<Source> {
    let (root, mut sources) = (
        Path::new(env!("CARGO_MANIFEST_DIR")).join("src"),
        Vec::new(),
    );
    collect(&root, &root, &mut sources);
    assert!(sources.len() > 100);
    sources
}

/// Fails if a file of these layers has one of these texts.
#[track_caller]
fn assert_absent(layers: &[&str], texts: &[&str]) {
    for source in sources()
        .iter()
        .filter(|source| layers.contains(&source.layer()))
    {
        for text in texts {
            assert!(
                !source.code.contains(text),
                "{} has {text}",
                source.path.display()
            );
        }
    }
}

#[test]
fn each_layer_uses_only_those_that_it_may() {
    for source in sources() {
        let path = source.path.display();
        let row = LAYERS.iter().find(|(layer, _)| *layer == source.layer());
        let (own, others) = row.unwrap_or_else(|| panic!("{path} is in no layer"));
        for rest in source.code.split("crate::").skip(1) {
            let used = rest
                .split(|c: char| !c.is_alphanumeric() && c != '_')
                .next()
                .unwrap();
            // A list in braces gives no name here, and so fails too.
            let is_allowed = used == *own || others.split_whitespace().any(|other| other == used);
            assert!(is_allowed, "{path} uses crate::{used}");
        }
        let depth = source.path.iter().count() - usize::from(source.path.ends_with("mod.rs"));
        assert!(
            !source.code.contains(&"super::".repeat(depth)),
            "{path} leaves its layer through super"
        );
    }
}

#[test]
fn the_pure_layers_neither_wait_nor_read_nor_print() {
    let texts = [
        "async ", "tokio", "std::fs", "std::env", "std::io", "println!", "::now()",
    ];
    assert_absent(&["core", "diagnosis", "terraform"], &texts);
}

#[test]
fn the_engine_the_printing_and_terraform_make_no_cloud_call() {
    let texts = [
        "aws_sdk",
        "reqwest",
        "kube::",
        ".send()",
        "oci::client",
        "aws::client",
        "gcp::client",
        "aws::ec2",
        "oci::storage",
        "oci::network",
    ];
    assert_absent(&["core", "diagnosis", "engine", "cli", "terraform"], &texts);
}

#[test]
fn the_folders_of_the_core_form_no_circle() {
    for source in sources().iter().filter(|source| source.layer() == "core") {
        let Some(own) = CORE
            .iter()
            .position(|folder| source.path.starts_with(format!("core/{folder}")))
        else {
            assert_eq!(
                source.path.iter().count(),
                2,
                "{} is in no listed folder",
                source.path.display()
            );
            continue;
        };
        // Only from a folder's own `mod.rs` does `super` lead to the others.
        let is_top = source.path.ends_with(format!("{}/mod.rs", CORE[own]));
        let starts = ["core::"].into_iter().chain(is_top.then_some("super::"));
        for rest in starts.flat_map(|start| source.code.split(start).skip(1)) {
            let mut words = rest
                .split(';')
                .next()
                .unwrap()
                .split(|c: char| !c.is_alphanumeric() && c != '_');
            let used = if rest.starts_with('{') {
                words.find(|word| CORE[own + 1..].contains(word))
            } else {
                words.next()
            };
            assert!(
                used.is_none_or(|used| !CORE[own + 1..].contains(&used)),
                "{} uses {used:?}",
                source.path.display()
            );
        }
    }
}

#[test]
fn no_check_asks_which_cloud_it_is_on() {
    assert_absent(&["diagnosis"], &["Cloud::", "Cluster::Oke", "ocid1."]);
}
