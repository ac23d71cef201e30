//! Reads files of events as people bring them: JSON or JSON Lines, in any envelope, gzipped or not.

use std::io::{BufRead, BufReader, Read};
use std::path::Path;

use anyhow::{Context, bail};
use jiff::Timestamp;
use serde_json::Value;

use super::Result;
use crate::core::model::Cloud;
use crate::core::outcome::Problem;
use crate::{aws, envelope, gcp, input, oci};

/// After decompression.
const MAX_BYTES: u64 = 64 << 20;
const GZIP: [u8; 2] = [0x1f, 0x8b];

#[derive(Clone)]
pub struct Event {
    /// `None` if it looks like no cloud's.
    pub cloud: Option<Cloud>,
    pub body: std::result::Result<Value, Problem>,
}

impl Event {
    fn new(body: std::result::Result<Value, Problem>) -> Self {
        let signs: [(Cloud, &[&str]); 3] = [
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
        let found = body.as_ref().ok().and_then(|event| {
            signs
                .iter()
                .find(|(_, keys)| keys.iter().any(|key| event.get(key).is_some()))
        });
        Self {
            cloud: found.map(|(cloud, _)| *cloud),
            body,
        }
    }

    pub fn time(&self) -> Option<Timestamp> {
        let body = self.body.as_ref().ok()?;
        aws::event::time(body)
            .or_else(|| oci::event::time(body))
            .or_else(|| gcp::event::time(body))
    }

    pub fn aws_region(&self) -> Option<&str> {
        aws::event::region(
            self.body
                .as_ref()
                .ok()
                .filter(|_| self.cloud == Some(Cloud::Aws))?,
        )
        .filter(|region| input::is_id(region))
    }
}

/// `-` is standard input.
pub fn read(path: &Path) -> Result<Vec<Event>> {
    let reading = || {
        let source: Box<dyn Read> = if path == Path::new("-") {
            Box::new(std::io::stdin())
        } else {
            Box::new(std::fs::File::open(path)?)
        };
        let mut source = BufReader::new(source);
        let source: Box<dyn Read> = if source.fill_buf()?.starts_with(&GZIP) {
            Box::new(flate2::bufread::MultiGzDecoder::new(source))
        } else {
            Box::new(source)
        };
        parse(&input::read_text(source, MAX_BYTES)?)
    };
    reading().with_context(|| format!("cannot read events from {}", path.display()))
}

pub fn parse(text: &str) -> Result<Vec<Event>> {
    if text.trim_start_matches('"').starts_with("User name") {
        bail!("it is CloudTrail's CSV, which lacks the ids: choose \"Download as JSON\"");
    }
    let mut events = Vec::new();
    for document in serde_json::Deserializer::from_str(text).into_iter() {
        events.extend(
            envelope::open(document.context("it is not JSON, or is nested more than 128 deep")?)
                .into_iter()
                .map(Event::new),
        );
    }
    if events.is_empty() {
        bail!("it holds no event");
    }
    Ok(events)
}
