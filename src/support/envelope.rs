//! Takes events out of the envelopes that queues, topics, logs and the clouds' own tools put around them.
//!
//! Parsed JSON takes many times the room of its text. So envelopes are only skimmed, and each
//! event is handed on as text, to be parsed when its turn comes.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::de::{Deserializer, SeqAccess, Visitor};
use serde_json::Value;
use serde_json::value::RawValue;

use super::input::bad_field;
use crate::core::model::error::EventError;

const MAX_DEPTH: usize = 16;
/// CloudTrail's records, the largest of any cloud's, stop at about half of this.
const MAX_EVENT_BYTES: usize = 2 << 20;

enum Content {
    List,
    Object,
    JsonText,
    Base64,
}

/// Where an envelope has its content, in what form, and a field that tells it from an event with the same key.
const ENVELOPES: [(&str, Content, Option<&str>); 17] = [
    // A trail's file; Lambda's SQS and SNS batches.
    ("Records", Content::List, None),
    // `aws cloudtrail lookup-events`, and one of its items.
    ("Events", Content::List, None),
    ("CloudTrailEvent", Content::JsonText, None),
    // `aws sqs receive-message`, and one of its items.
    ("Messages", Content::List, None),
    ("Body", Content::JsonText, None),
    // A message of an SQS batch, one of an SNS batch, and an SNS notification.
    ("body", Content::JsonText, None),
    ("Sns", Content::Object, None),
    ("Message", Content::JsonText, None),
    // `oci audit event list`.
    ("data", Content::List, None),
    // A Logging search from the command line and from the API, and one of its items in two forms.
    ("data.results", Content::List, None),
    ("results", Content::List, None),
    ("data.logContent", Content::Object, None),
    ("logContent", Content::Object, None),
    // OCI Streaming.
    ("value", Content::Base64, Some("offset")),
    // Pub/Sub, alone and in a structured CloudEvent.
    ("message.data", Content::Base64, None),
    ("data.message.data", Content::Base64, None),
    // An audit entry in a structured CloudEvent.
    ("data", Content::Object, Some("data.protoPayload")),
];

/// Takes each event's text, or the error of an envelope that cannot be opened.
type Take<'a> = &'a mut dyn FnMut(Result<&str, EventError>);

/// Gives `take` every event in a document, in order.
pub fn open(document: &RawValue, take: Take) {
    open_at(0, document, take);
}

/// The same for the body of a message or a request, with each event parsed.
pub fn open_body(body: &[u8], take: &mut dyn FnMut(Result<Value, EventError>)) {
    match serde_json::from_slice(body) {
        Ok(document) => open(document, &mut |event| take(event.and_then(parse))),
        Err(error) => take(Err(not_json(error))),
    }
}

pub fn parse(event: &str) -> Result<Value, EventError> {
    serde_json::from_str(event).map_err(not_json)
}

fn not_json(error: serde_json::Error) -> EventError {
    EventError::Malformed(format!("the event is not JSON: {error}"))
}

fn open_at(depth: usize, document: &RawValue, take: Take) {
    let malformed = |fault: &str| Err(EventError::Malformed(format!("the event {fault}")));
    let text = document.get();
    if depth > MAX_DEPTH {
        return take(malformed(&format!(
            "is inside more than {MAX_DEPTH} envelopes"
        )));
    }
    if text.starts_with('[') {
        let items = Items {
            depth: depth + 1,
            take,
        };
        if let Err(error) = serde_json::Deserializer::from_str(text).deserialize_seq(items) {
            take(Err(not_json(error)));
        }
        return;
    }
    let Some(object) = members(document) else {
        return take(malformed("is not a JSON object"));
    };
    match content(&object) {
        Some(Ok(Inner::Here(inner))) => open_at(depth + 1, inner, take),
        Some(Ok(Inner::Decoded(inner))) => open_at(depth + 1, &inner, take),
        Some(Err(error)) => take(Err(error)),
        None if text.len() > MAX_EVENT_BYTES => {
            take(malformed("is larger than the limit of 2 MiB"))
        }
        None => take(Ok(text)),
    }
}

/// Opens a list's items one at a time.
struct Items<'a> {
    depth: usize,
    take: Take<'a>,
}

impl<'de> Visitor<'de> for Items<'_> {
    type Value = ();

    fn expecting(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        f.write_str("a list")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<(), A::Error> {
        while let Some(item) = items.next_element()? {
            open_at(self.depth, item, self.take);
        }
        Ok(())
    }
}

type Members<'a> = BTreeMap<String, &'a RawValue>;

fn members(value: &RawValue) -> Option<Members<'_>> {
    serde_json::from_str(value.get()).ok()
}

fn member<'a>(object: &Members<'a>, path: &str) -> Option<&'a RawValue> {
    match path.split_once('.') {
        Some((key, rest)) => member(&members(object.get(key)?)?, rest),
        None => object.get(path).copied(),
    }
}

enum Inner<'a> {
    Here(&'a RawValue),
    Decoded(Box<RawValue>),
}

/// `None` if the object is no envelope.
fn content<'a>(object: &Members<'a>) -> Option<Result<Inner<'a>, EventError>> {
    if object.contains_key("eventSource") && object.contains_key("eventName") {
        return None;
    }
    ENVELOPES.iter().find_map(|(path, form, sign)| {
        let inner = member(object, path)?;
        if sign.is_some_and(|sign| member(object, sign).is_none()) {
            return None;
        }
        let text = || serde_json::from_str::<String>(inner.get()).ok();
        let (json, fault) = match form {
            Content::List => {
                return inner
                    .get()
                    .starts_with('[')
                    .then_some(Ok(Inner::Here(inner)));
            }
            Content::Object => {
                return inner
                    .get()
                    .starts_with('{')
                    .then_some(Ok(Inner::Here(inner)));
            }
            Content::JsonText => (Some(text()?.into_bytes()), "holds no JSON"),
            Content::Base64 => (
                BASE64_STANDARD.decode(text()?).ok(),
                "holds no JSON in base64",
            ),
        };
        let decoded = json.and_then(|json| serde_json::from_slice(&json).ok());
        Some(
            decoded
                .map(Inner::Decoded)
                .ok_or_else(|| bad_field(&[path], fault)),
        )
    })
}
