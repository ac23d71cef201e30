//! Reads files of events as people bring them: JSON or JSON Lines, in any envelope, gzipped or not.

use std::io::{BufRead, BufReader};
use std::path::Path;

use anyhow::{Context, Result, bail};
use jiff::Timestamp;
use serde_json::Value;
use serde_json::value::RawValue;

use crate::aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::error::EventError;
use crate::core::model::ids::is_id;
use crate::engine::work::is_own_message;
use crate::gcp;
use crate::oci;
use crate::support::{envelope, input};

/// After decompression.
const MAX_BYTES: u64 = 64 << 20;
const MAX_EVENTS: usize = 500_000;
const GZIP: [u8; 2] = [0x1f, 0x8b];

/// The members by which each cloud's events are known.
const SIGNS: [(Cloud, &[&str]); 3] = [
    (
        Cloud::Aws,
        &[
            "detail-type",
            "detail",
            "eventSource",
            "eventName",
            "awsRegion",
        ],
    ),
    (Cloud::Gcp, &["protoPayload", "logName"]),
    (
        Cloud::Oci,
        &[
            "eventType",
            "event-type",
            "cloudEventsVersion",
            "specversion",
        ],
    ),
];

/// It is kept as text, and parsed whenever it is needed: a trail's file has very many.
pub struct Event {
    /// `None` if it looks like no cloud's.
    pub cloud: Option<Cloud>,
    text: std::result::Result<Box<str>, Box<EventError>>,
}

impl Event {
    pub fn new(text: std::result::Result<&str, EventError>) -> Self {
        let mut event = Self {
            cloud: None,
            text: text.map(Into::into).map_err(Into::into),
        };
        if let Ok(body) = event.body() {
            let signed = SIGNS
                .iter()
                .find(|(_, keys)| keys.iter().any(|key| body.get(key).is_some()));
            // Only the function on AWS has a queue.
            event.cloud = signed
                .map(|(cloud, _)| *cloud)
                .or(is_own_message(&body).then_some(Cloud::Aws));
        }
        event
    }

    pub fn body(&self) -> std::result::Result<Value, EventError> {
        self.text
            .as_deref()
            .map_err(|error| (**error).clone())
            .and_then(envelope::parse)
    }

    pub fn time(&self) -> Option<Timestamp> {
        let body = self.body().ok()?;
        aws::event::time(&body)
            .or_else(|| oci::event::time(&body))
            .or_else(|| gcp::event::time(&body))
    }

    pub fn aws_region(&self) -> Option<String> {
        let body = self
            .body()
            .ok()
            .filter(|_| self.cloud == Some(Cloud::Aws))?;
        aws::event::region(&body)
            .filter(|region| is_id(region))
            .map(str::to_owned)
    }
}

/// The events of several files, in order. `-` is standard input.
pub fn read(paths: &[impl AsRef<Path>]) -> Result<Vec<Event>> {
    let mut events = Vec::new();
    for path in paths.iter().map(AsRef::as_ref) {
        let reading = || parse(&read_text(path)?);
        events.append(
            &mut reading()
                .with_context(|| format!("cannot read events from {}", path.display()))?,
        );
    }
    Ok(events)
}

fn read_text(path: &Path) -> std::io::Result<String> {
    let mut source = BufReader::new(input::open(path)?);
    if source.fill_buf()?.starts_with(&GZIP) {
        return input::read_text(flate2::bufread::MultiGzDecoder::new(source), MAX_BYTES);
    }
    input::read_text(source, MAX_BYTES)
}

pub fn parse(text: &str) -> Result<Vec<Event>> {
    if text.trim_start_matches('"').starts_with("User name") {
        bail!("it is CloudTrail's CSV, which lacks the ids: choose \"Download as JSON\"");
    }
    let mut events = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter::<&RawValue>() {
        envelope::open(
            document.context("it is not JSON, or is nested more than 128 deep")?,
            &mut |event| {
                if events.len() <= MAX_EVENTS {
                    events.push(Event::new(event));
                }
            },
        );
        if events.len() > MAX_EVENTS {
            bail!("it holds more than the limit of {MAX_EVENTS} events");
        }
    }
    if events.is_empty() {
        bail!("it holds no event");
    }
    Ok(events)
}
