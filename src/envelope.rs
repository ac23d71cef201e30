//! Takes events out of the envelopes that queues, topics, logs and the clouds' own tools put around them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::Value;

use crate::core::outcome::Problem;
use crate::input::{self, Fields, bad_event};

const MAX_DEPTH: usize = 16;

enum Content {
    List,
    Object,
    JsonText,
    Base64,
}

/// Where an envelope has its content, in what form, and the place of a field that tells it from an event with the same key.
const ENVELOPES: [(&str, Content, Option<&str>); 17] = [
    ("/Records", Content::List, None), // a trail's file; Lambda's SQS and SNS batches
    ("/Events", Content::List, None),  // aws cloudtrail lookup-events
    ("/CloudTrailEvent", Content::JsonText, None), // one of those
    ("/Messages", Content::List, None), // aws sqs receive-message
    ("/Body", Content::JsonText, None), // one of those
    ("/body", Content::JsonText, None), // a message of an SQS batch
    ("/Sns", Content::Object, None),   // a message of an SNS batch
    ("/Message", Content::JsonText, None), // SNS
    ("/data", Content::List, None),    // oci audit event list
    ("/data/results", Content::List, None), // oci logging-search
    ("/results", Content::List, None), // the same from the API
    ("/data/logContent", Content::Object, None), // one of those
    ("/logContent", Content::Object, None), // the same from the console
    ("/value", Content::Base64, Some("/offset")), // OCI Streaming
    ("/message/data", Content::Base64, None), // Pub/Sub
    ("/data/message/data", Content::Base64, None), // Pub/Sub in a structured CloudEvent
    ("/data", Content::Object, Some("/data/protoPayload")), // an audit entry in a structured CloudEvent
];

/// Every event in a document, in order. An envelope that cannot be opened gives an error in its place.
pub fn open(document: Value) -> Vec<Result<Value, Problem>> {
    let mut events = Vec::new();
    open_into(Ok(document), 0, &mut events);
    events
}

pub fn open_bytes(body: &[u8]) -> Vec<Result<Value, Problem>> {
    input::json(body).map_or_else(|problem| vec![Err(problem)], open)
}

fn open_into(
    document: Result<Value, Problem>,
    depth: usize,
    events: &mut Vec<Result<Value, Problem>>,
) {
    match document {
        Ok(_) if depth > MAX_DEPTH => events.push(Err(bad_event(format!(
            "the event is inside more than {MAX_DEPTH} envelopes"
        )))),
        Ok(Value::Array(items)) => items
            .into_iter()
            .for_each(|item| open_into(Ok(item), depth + 1, events)),
        Ok(mut object @ Value::Object(_)) => match content(&mut object) {
            Some(inner) => open_into(inner, depth + 1, events),
            None => events.push(Ok(object)),
        },
        Ok(_) => events.push(Err(bad_event("the event is not a JSON object"))),
        Err(problem) => events.push(Err(problem)),
    }
}

fn content(object: &mut Value) -> Option<Result<Value, Problem>> {
    let is_event =
        Fields(object).get("eventSource").is_some() && Fields(object).get("eventName").is_some();
    ENVELOPES
        .iter()
        .filter(|_| !is_event)
        .find_map(|(pointer, form, sign)| {
            if sign.is_some_and(|sign| object.pointer(sign).is_none()) {
                return None;
            }
            let broken = |form: &str| {
                bad_event(format!(
                    "the field {} holds no {form}",
                    pointer[1..].replace('/', ".")
                ))
            };
            match (form, object.pointer_mut(pointer)?) {
                (Content::List, inner @ Value::Array(_))
                | (Content::Object, inner @ Value::Object(_)) => Some(Ok(inner.take())),
                (Content::JsonText, Value::String(text)) => {
                    Some(serde_json::from_str(text).map_err(|_| broken("JSON")))
                }
                (Content::Base64, Value::String(text)) => {
                    let json = BASE64_STANDARD
                        .decode(text)
                        .ok()
                        .and_then(|bytes| serde_json::from_slice(&bytes).ok());
                    Some(json.ok_or_else(|| broken("JSON in base64")))
                }
                _ => None,
            }
        })
}
