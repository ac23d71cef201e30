//! HTTP requests and responses as the sandbox's clouds see them, and what they all do with them.

use std::collections::BTreeMap;

use axum::http::HeaderMap;
use serde_json::Value;

pub struct Request {
    pub method: String,
    /// The path and the query, exactly as sent.
    pub target: String,
    pub path: String,
    pub headers: HeaderMap,
    pub body: Vec<u8>,
    /// The query and, for a form, the body.
    pub parameters: Vec<(String, String)>,
    /// The body, or null if it is not JSON.
    pub json: Value,
}

impl Request {
    pub fn new(method: &str, target: &str, headers: HeaderMap, body: Vec<u8>) -> Self {
        let (path, query) = target.split_once('?').unwrap_or((target, ""));
        let mut parameters: Vec<_> = form_urlencoded::parse(query.as_bytes())
            .into_owned()
            .collect();
        if headers.get("content-type").is_some_and(|value| {
            value
                .as_bytes()
                .starts_with(b"application/x-www-form-urlencoded")
        }) {
            parameters.extend(form_urlencoded::parse(&body).into_owned());
        }
        let json = serde_json::from_slice(&body).unwrap_or_default();
        Self {
            method: method.to_owned(),
            target: target.to_owned(),
            path: path.to_owned(),
            headers,
            body,
            parameters,
            json,
        }
    }

    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.get(name)?.to_str().ok()
    }

    /// A parameter of the query or the form, or a text member of the JSON body.
    pub fn get(&self, name: &str) -> Option<&str> {
        self.parameters
            .iter()
            .find(|(key, _)| key == name)
            .map(|(_, value)| value.as_str())
            .or(self.json[name].as_str())
    }

    pub fn number(&self, name: &str) -> Option<usize> {
        self.get(name)
            .and_then(|text| text.parse().ok())
            .or(self.json[name].as_u64().map(|number| number as usize))
    }

    /// A list from the JSON body, from a repeated parameter, or from a form's `NAME.1`, `NAME.2` and so on.
    pub fn list(&self, name: &str) -> Vec<String> {
        let in_body = self.json[name]
            .as_array()
            .into_iter()
            .flatten()
            .filter_map(Value::as_str);
        let is_item = |key: &str| {
            key.strip_prefix(name).is_some_and(|rest| {
                rest.is_empty()
                    || rest
                        .strip_prefix('.')
                        .is_some_and(|n| n.parse::<u32>().is_ok())
            })
        };
        in_body
            .chain(
                self.parameters
                    .iter()
                    .filter(|(key, _)| is_item(key))
                    .map(|(_, value)| value.as_str()),
            )
            .map(str::to_owned)
            .collect()
    }

    /// Finds the request in a table of `METHOD /path/*` and names, and returns the name and what each `*` matched.
    pub fn find_in(&self, table: &[(&str, &'static str)]) -> Option<(&'static str, Vec<String>)> {
        let line = format!("{} {}", self.method, self.path);
        let parts: Vec<&str> = line.split('/').collect();
        table.iter().find_map(|(pattern, name)| {
            let pairs = || pattern.split('/').zip(&parts);
            let fits = pattern.split('/').count() == parts.len()
                && pairs().all(|(wanted, part)| wanted == "*" || wanted == *part);
            let ids = pairs().filter(|(wanted, _)| *wanted == "*").map(|(_, id)| {
                percent_encoding::percent_decode_str(id)
                    .decode_utf8_lossy()
                    .into()
            });
            fits.then(|| (*name, ids.collect()))
        })
    }
}

pub struct Response {
    pub status: u16,
    pub headers: Vec<(&'static str, String)>,
    pub body: String,
}

impl Response {
    pub fn json(status: u16, body: &Value) -> Self {
        Self {
            status,
            headers: vec![("content-type", "application/json".to_owned())],
            body: body.to_string(),
        }
    }

    pub fn text(status: u16, body: &str) -> Self {
        Self {
            status,
            headers: Vec::new(),
            body: body.to_owned(),
        }
    }

    pub fn with(mut self, name: &'static str, value: impl Into<String>) -> Self {
        self.headers.push((name, value.into()));
        self
    }
}

/// An error of any of the clouds: an HTTP status, a code and a message.
pub struct Refusal(pub u16, pub &'static str, pub String);

pub type Answer<T = Value> = Result<T, Refusal>;

pub fn refuse<T>(status: u16, code: &'static str, message: impl Into<String>) -> Answer<T> {
    Err(Refusal(status, code, message.into()))
}

/// One page of items, which must be in the order of their keys, and the token of the next. A token is the first key of its page.
pub fn page<K: AsRef<str>, T>(
    items: impl IntoIterator<Item = (K, T)>,
    token: Option<&str>,
    size: usize,
) -> (Vec<(K, T)>, Option<String>) {
    let mut rest = items
        .into_iter()
        .skip_while(|(key, _)| token.is_some_and(|token| key.as_ref() < token));
    let items = rest.by_ref().take(size.max(1)).collect();
    (items, rest.next().map(|(key, _)| key.as_ref().to_owned()))
}

/// The entries of a map from a page's token on, without walking past the earlier ones.
pub fn from_token<'a, T>(
    map: &'a BTreeMap<String, T>,
    token: Option<&str>,
) -> impl Iterator<Item = (&'a String, &'a T)> + use<'a, T> {
    map.range(token.unwrap_or_default().to_owned()..)
}

/// Applies a JSON merge patch: maps merge, null removes, and anything else replaces.
pub fn merge_patch(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else {
        return *target = patch.clone();
    };
    if !target.is_object() {
        *target = Value::Object(serde_json::Map::new());
    }
    for (key, change) in changes {
        match (change, &mut *target) {
            (Value::Null, Value::Object(map)) => drop(map.remove(key)),
            _ => merge_patch(&mut target[key], change),
        }
    }
}

/// A reply with the world's own members for it, from a resource's `api`, merged in.
pub fn with_api(mut reply: Value, api: &serde_json::Map<String, Value>) -> Value {
    merge_patch(&mut reply, &Value::Object(api.clone()));
    reply
}

/// Text that changes whenever the value does, for ETags and fingerprints.
pub fn fingerprint(value: &impl serde::Serialize) -> String {
    use std::hash::{DefaultHasher, Hash, Hasher};
    let mut hasher = DefaultHasher::new();
    serde_json::to_string(value)
        .unwrap_or_default()
        .hash(&mut hasher);
    format!("{:016x}", hasher.finish())
}
