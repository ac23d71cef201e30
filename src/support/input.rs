//! Reads what comes from outside, within limits: variables, text, YAML and the fields of events.

use std::borrow::Cow;
use std::io::{self, Read};
use std::path::Path;

use serde::de::DeserializeOwned;
use serde_json::Value;
use serde_saphyr::{MessageFormatter, UserMessageFormatter};

use crate::core::model::error::EventError;
use crate::core::model::ids::is_id;

/// An environment variable. Deployments pass an empty one for a parameter that is not set.
pub fn variable(name: &str) -> Option<String> {
    std::env::var(name)
        .ok()
        .filter(|value| !value.trim().is_empty())
}

/// A file, or for `-` standard input.
pub fn open(path: &Path) -> io::Result<Box<dyn Read>> {
    Ok(if path == Path::new("-") {
        Box::new(io::stdin())
    } else {
        Box::new(std::fs::File::open(path)?)
    })
}

pub fn read_file(path: &Path, max_bytes: u64) -> io::Result<String> {
    read_text(std::fs::File::open(path)?, max_bytes)
}

/// UTF-8, or the UTF-16 that a byte order mark announces.
pub fn read_text(source: impl Read, max_bytes: u64) -> io::Result<String> {
    let decoder = encoding_rs_io::DecodeReaderBytesBuilder::new()
        .utf8_passthru(true)
        .strip_bom(true)
        .build(source);
    let mut limited = decoder.take(max_bytes + 1);
    let text = io::read_to_string(&mut limited);
    if limited.limit() == 0 {
        return Err(io::Error::other(format!(
            "it is larger than the limit of {} MiB",
            max_bytes >> 20
        )));
    }
    text
}

/// It names its line, in words that are meant for users.
#[derive(Debug, thiserror::Error)]
#[error("{}", .0.render_with_formatter(&PlainWords))]
pub struct YamlError(Box<serde_saphyr::Error>);

impl YamlError {
    pub fn is_duplicate_key(&self) -> bool {
        matches!(*self.0, serde_saphyr::Error::DuplicateMappingKey { .. })
    }
}

/// Replaces the messages that speak in a parser's terms.
struct PlainWords;

impl MessageFormatter for PlainWords {
    fn format_message<'a>(&self, error: &'a serde_saphyr::Error) -> Cow<'a, str> {
        use serde_saphyr::Error::{SerdeUnknownVariant, Unexpected};
        match error {
            Unexpected { expected, .. } if *expected == "sequence start" => {
                "expected a list, such as [a, b],".into()
            }
            Unexpected { expected, .. } if *expected == "mapping start" => {
                "expected keys with values, such as {name: prod},".into()
            }
            SerdeUnknownVariant {
                variant, expected, ..
            } => {
                let found = match variant.as_str() {
                    "" | "~" => "no value".to_owned(),
                    _ => format!("`{variant}`"),
                };
                format!("expected one of {}, but found {found}", expected.join(", ")).into()
            }
            _ => UserMessageFormatter.format_message(error),
        }
    }
}

/// One YAML or JSON document.
pub fn yaml<T: DeserializeOwned>(text: &str) -> Result<T, YamlError> {
    serde_saphyr::from_str_with_options(text, yaml_options(text))
        .map_err(|error| YamlError(error.into()))
}

/// Any number of YAML documents.
pub fn yaml_documents(text: &str) -> Result<Vec<Value>, YamlError> {
    serde_saphyr::from_multiple_with_options(text, yaml_options(text))
        .map_err(|error| YamlError(error.into()))
}

fn yaml_options(text: &str) -> serde_saphyr::Options {
    // Aliases may repeat parts of a document, but not make it much larger than its text could be.
    let nodes = 10_000 + text.len();
    serde_saphyr::options! {
        budget: serde_saphyr::budget! { max_depth: 64, max_nodes: nodes, max_events: 2 * nodes, max_documents: nodes, enforce_alias_anchor_ratio: false },
        strict_booleans: true,
        with_snippet: false,
    }
}

/// Reads an event's fields, and names the field when one is wrong.
#[derive(Clone, Copy)]
pub struct Fields<'a>(pub &'a Value);

impl<'a> Fields<'a> {
    /// The value at a dotted path. A null counts as missing.
    pub fn get(self, path: &str) -> Option<&'a Value> {
        let value = path
            .split('.')
            .try_fold(self.0, |value, key| value.get(key));
        value.filter(|value| !value.is_null())
    }

    pub fn text(self, path: &str) -> Option<&'a str> {
        self.get(path)?.as_str().filter(|text| !text.is_empty())
    }

    /// The text at the first of the paths that has a value.
    pub fn required(self, paths: &[&str]) -> Result<&'a str, EventError> {
        match paths.iter().find(|path| self.get(path).is_some()) {
            Some(path) => self
                .text(path)
                .ok_or_else(|| bad_field(&[path], "is empty, or is not text")),
            None => Err(bad_field(paths, "is missing")),
        }
    }

    /// Like `required`, for text that goes into a URL or a filter.
    pub fn id(self, paths: &[&str]) -> Result<&'a str, EventError> {
        Some(self.required(paths)?)
            .filter(|text| is_id(text))
            .ok_or_else(|| bad_field(paths, "holds no id"))
    }

    pub fn time(self, paths: &[&str]) -> Option<jiff::Timestamp> {
        paths.iter().find_map(|path| self.text(path)?.parse().ok())
    }
}

/// The error for a field that may be at any of these paths.
pub fn bad_field(paths: &[&str], fault: &str) -> EventError {
    EventError::Malformed(format!("the field {} {fault}", paths.join(" or ")))
}
