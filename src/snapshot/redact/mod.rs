//! Makes a snapshot fit for a public bug report.
//!
//! Every text is replaced, unless its place in the world is known to hold only a word of the cloud's own, such as a
//! state. So a key that worlds gain later is redacted without anybody thinking of it.

mod addresses;
mod config;
mod kubernetes;
mod tags;
#[cfg(test)]
mod tests;
mod words;

use std::collections::BTreeMap;

use serde_json::{Map, Value};

pub use self::addresses::NoRoom;
use self::words::Words;
use crate::core::ids::short_id;
use crate::core::join;
use crate::core::policy::Config;

/// The keys of a world whose values are words of the cloud's own.
const PLAIN_KEYS: [&str; 10] = [
    "about", "kind", "state", "region", "zone", "zone_id", "lock", "call", "fail", "deny",
];
/// How the members of a cloud's reply end whose values are such words, or times of day.
const PLAIN_MEMBERS: &str = "Type Mode Level Version Status Policy Protection StartTime Tier identitySquash access \
    allowedAuth Options ToIA ToArchive StorageClass";

pub struct Redacted {
    pub world: Value,
    words: Words,
}

impl Redacted {
    /// What a name of the source is called in the redacted world.
    pub fn name_for(&self, name: &str) -> String {
        self.words.text(name)
    }
}

pub fn redact(mut world: Value, config: &Config) -> Result<Redacted, NoRoom> {
    remove_addons(&mut world);
    let mut words = Words::new(places(&world));
    // The first pass only finds the words and the addresses.
    Redactor::of(&words, &world).world(&world, config);
    words.choose()?;
    let world = Redactor::of(&words, &world).world(&world, config);
    Ok(Redacted { world, words })
}

/// The names of the region and its zones, as the cloud gives them. A label may be called `zone` too.
fn places(world: &Value) -> Vec<String> {
    let subnets = world["aws"]["subnets"]
        .as_object()
        .into_iter()
        .flat_map(Map::values);
    let zones = subnets.flat_map(|subnet| [&subnet["zone"], &subnet["zone_id"]]);
    let all = zones.chain([&world["aws"]["region"], &world["oci"]["region"]]);
    let names = all.filter_map(Value::as_str).filter(|it| !it.is_empty());
    names.map(str::to_owned).collect()
}

/// Their values are the one thing that cannot be replaced and still mean the same.
fn remove_addons(world: &mut Value) {
    let Some(account) = world.get_mut("aws") else {
        return;
    };
    super::take(account, "addon_schemas");
    let clusters = account.get_mut("clusters").and_then(Value::as_object_mut);
    for cluster in clusters.into_iter().flat_map(Map::values_mut) {
        super::take(cluster, "addons");
    }
}

/// Calls `look` with each text and each key, apart from those of tags. `key` is what the value is under.
fn visit(value: &Value, key: &str, look: &mut impl FnMut(&str)) {
    match value {
        Value::String(text) => look(text),
        Value::Array(items) => items.iter().for_each(|item| visit(item, key, look)),
        // A tag may have any key.
        Value::Object(_) if key.ends_with("tags") || key == "access_points" => {}
        Value::Object(members) => {
            for (key, member) in members {
                look(key);
                visit(member, key, look);
            }
        }
        Value::Null | Value::Bool(_) | Value::Number(_) => {}
    }
}

/// The value with each text in it, and in its lists, replaced.
fn each_text(value: &Value, replace: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace(text).into(),
        Value::Array(items) => items.iter().map(|item| each_text(item, replace)).collect(),
        other => other.clone(),
    }
}

/// The object, or each object of a list, with each member replaced.
fn each_member(value: &Value, replace: &impl Fn(&str, &Value) -> (String, Value)) -> Value {
    match value {
        Value::Object(members) => members.iter().map(|(key, it)| replace(key, it)).collect(),
        Value::Array(items) => items
            .iter()
            .map(|item| each_member(item, replace))
            .collect(),
        other => other.clone(),
    }
}

fn has_members(value: &Value) -> bool {
    value.is_object() || value.get(0).is_some_and(Value::is_object)
}

struct Redactor<'a> {
    words: &'a Words,
    /// Each OCID by its end, which is all of it that a record has.
    ocids: BTreeMap<String, String>,
    is_oci: bool,
}

impl<'a> Redactor<'a> {
    fn of(words: &'a Words, world: &Value) -> Self {
        let mut ocids = BTreeMap::new();
        visit(world, "", &mut |text| {
            let is_recorded = ["ocid1.cluster.", "ocid1.networksecuritygroup."]
                .iter()
                .any(|it| text.starts_with(it));
            ocids.extend(is_recorded.then(|| (short_id(text).to_owned(), text.to_owned())));
        });
        Self {
            words,
            ocids,
            is_oci: world.get("oci").is_some(),
        }
    }

    fn world(&self, world: &Value, config: &Config) -> Value {
        let mut redacted = each_member(world, &|key, part| {
            let part = match key {
                "kubernetes" => self.object("", part),
                "about" => part.clone(),
                _ => self.entry("", part),
            };
            (key.to_owned(), part)
        });
        // Even the defaults are written, since the reader's own configuration has nothing to do with this world.
        redacted["config"] = self.config(config, world);
        redacted
    }

    fn text(&self, text: &str) -> String {
        self.words.text(text)
    }

    /// Something whose keys are the world's own. `id` is what it is listed under.
    fn entry(&self, id: &str, entry: &Value) -> Value {
        each_member(entry, &|key, value| {
            let value = match key {
                _ if PLAIN_KEYS.contains(&key) => value.clone(),
                "tags" => self.tags(id, value),
                "access_points" | "defined_tags" | "system_tags" => self.tags_by_name(value),
                "api" | "root_volume" | "lifecycle_policies" => self.reply(value),
                "associations" => each_member(value, &|id, it| (self.text(id), self.reply(it))),
                "policy" => self.policy("", value),
                "ingress" | "egress" => each_text(value, &|rule| self.rule(rule)),
                "exports" if value.is_array() => each_text(value, &|export| self.export(export)),
                "routes" => self.routes(value),
                "route_tables" if !id.is_empty() => {
                    each_member(value, &|id, it| (self.text(id), self.routes(it)))
                }
                "route_table" if value == "none" => value.clone(),
                "deny_kubernetes" => each_text(value, &|read| match read.split_once(" in ") {
                    Some((start, namespace)) => format!("{start} in {}", self.text(namespace)),
                    None => read.to_owned(),
                }),
                "interface" | "always" => self.entry(id, value),
                _ if value.is_object() => {
                    each_member(value, &|id, it| (self.text(id), self.listed(id, it)))
                }
                _ => each_text(value, &|text| self.text(text)),
            };
            (key.to_owned(), value)
        })
    }

    fn listed(&self, id: &str, value: &Value) -> Value {
        if value.is_object() {
            return self.entry(id, value);
        }
        each_text(value, &|text| self.text(text))
    }

    /// Of a rule's words, only the peer has a dot, a colon or an id.
    fn rule(&self, rule: &str) -> String {
        let is_peer = |word: &str| {
            word.contains(['.', ':']) || word.starts_with("sg-") || word.starts_with("pl-")
        };
        join(
            rule.split(' ').map(|it| {
                if is_peer(it) {
                    self.text(it)
                } else {
                    it.to_owned()
                }
            }),
            " ",
        )
    }

    fn export(&self, export: &str) -> String {
        let (clients, options) = export.split_once(' ').unwrap_or((export, ""));
        format!("{} {options}", self.text(clients))
    }

    fn routes(&self, routes: &Value) -> Value {
        let target = |text: &str| {
            self.words
                .text_keeping(text, &["blackhole", "active"], |_| false)
        };
        each_member(routes, &|destination, it| {
            (self.text(destination), each_text(it, &target))
        })
    }

    /// A part of a cloud's reply. Its members are only those that mountlink reads.
    fn reply(&self, reply: &Value) -> Value {
        each_member(reply, &|member, value| {
            let is_plain = PLAIN_MEMBERS
                .split_whitespace()
                .any(|end| member.ends_with(end));
            let value = match value {
                _ if has_members(value) => self.reply(value),
                _ if is_plain => value.clone(),
                _ if member == "AvailabilityZoneName" => value.clone(),
                _ => each_text(value, &|text| self.text(text)),
            };
            (member.to_owned(), value)
        })
    }

    /// A part of an IAM policy, under `key`.
    fn policy(&self, key: &str, value: &Value) -> Value {
        match value {
            _ if has_members(value) => each_member(value, &|key, it| {
                // What follows a slash in a condition's key is the key of a tag.
                let name = key
                    .split_once('/')
                    .map(|(start, tag)| format!("{start}/{}", self.text(tag)));
                (name.unwrap_or_else(|| key.to_owned()), self.policy(key, it))
            }),
            _ if ["Version", "Effect", "Action", "NotAction"].contains(&key) => value.clone(),
            // An account's id may be written as a number.
            Value::Number(number) => self.text(&number.to_string()).into(),
            Value::Array(items) => items.iter().map(|item| self.policy(key, item)).collect(),
            _ => each_text(value, &|text| {
                self.words
                    .text_keeping(text, &["true", "false", "root"], |_| false)
            }),
        }
    }
}
