//! Makes a snapshot fit for a public bug report.
//!
//! Every word of every text and every key is replaced, unless it is on a closed list: those of [`vocabulary`], or the
//! phrases that mountlink looks for. A word's place in the world only chooses the list, and never keeps a word by itself.

mod addresses;
mod config;
mod iam;
mod kubernetes;
mod policy;
mod tags;
#[cfg(test)]
mod tests;
mod vocabulary;
mod words;

use std::collections::BTreeMap;

use serde_json::{Map, Value, json};

use self::iam::Principals;
use self::vocabulary::{
    ADDED_MEMBERS, ENDPOINT_SERVICES, KUBERNETES_READS, List, RULE_WORDS, SETTINGS, STATES,
    WORLD_FIELDS,
};
use self::words::Words;
use crate::core::catalog::kinds::Kind;
use crate::core::config::Config;
use crate::core::join;
use crate::core::model::ids::short_id;
use crate::sandbox::aws::iam::NO_ROLE;
use crate::sandbox::oci::world::Tenancy;
use crate::sandbox::world::World;
use crate::terraform;

/// How the members of a cloud's reply end whose values are settings, and no names.
const SETTING_MEMBERS: &str = "Type Mode Level Version Status Policy Protection Tier lnet identitySquash access allowedAuth \
    Options ToIA ToArchive StorageClass";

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

pub fn redact(mut world: Value, config: &Config) -> Redacted {
    remove_addons(&mut world);
    let mut words = Words::new(places(&world));
    let pass = |words: &Words| Redactor::of(words, &world, &world).world(&world, config);
    // The first pass only finds the words and the addresses.
    pass(&words);
    words.choose();
    let world = pass(&words);
    Redacted { world, words }
}

/// Each part of a world that has an `aws` of its own.
fn profiles(world: &Value) -> impl Iterator<Item = &Value> {
    let others = world["other_profiles"].as_object().into_iter();
    [world].into_iter().chain(others.flat_map(Map::values))
}

/// The names of AWS's region and its zones.
fn places(world: &Value) -> Vec<String> {
    let of_account = |aws: &'_ Value| {
        let subnets = aws["subnets"].as_object().into_iter().flat_map(Map::values);
        let zones = subnets.flat_map(|subnet| [&subnet["zone"], &subnet["zone_id"]]);
        Vec::from_iter(
            zones
                .chain([&aws["region"]])
                .filter_map(Value::as_str)
                .map(str::to_owned),
        )
    };
    profiles(world)
        .flat_map(|profile| of_account(&profile["aws"]))
        .collect()
}

/// Their values are the one thing that cannot be replaced and still mean the same.
fn remove_addons(world: &mut Value) {
    let others = world
        .get_mut("other_profiles")
        .and_then(Value::as_object_mut);
    others
        .into_iter()
        .flat_map(Map::values_mut)
        .for_each(remove_addons);
    let Some(account) = world.get_mut("aws") else {
        return;
    };
    super::take(account, "addon_schemas");
    let clusters = account.get_mut("clusters").and_then(Value::as_object_mut);
    for cluster in clusters.into_iter().flat_map(Map::values_mut) {
        super::take(cluster, "addons");
    }
}

/// An empty world in the account and region of a profile, which knows their ARNs.
fn home_of(profile: &Value) -> World {
    let mut home = World::default();
    let of_account = |key: &str| profile["aws"][key].as_str().map(str::to_owned);
    home.aws.account = of_account("account").unwrap_or(home.aws.account);
    home.aws.region = of_account("region").unwrap_or(home.aws.region);
    home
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

/// The value with each text and each key in it replaced.
fn each_text(value: &Value, replace: &impl Fn(&str) -> String) -> Value {
    match value {
        Value::String(text) => replace(text).into(),
        Value::Array(items) => items.iter().map(|item| each_text(item, replace)).collect(),
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| (replace(key), each_text(member, replace)))
            .collect(),
        Value::Null | Value::Bool(_) | Value::Number(_) => value.clone(),
    }
}

/// The object, or each object of a list, with each member replaced. A text in the place of an object is dropped.
fn each_member(value: &Value, replace: &impl Fn(&str, &Value) -> (String, Value)) -> Value {
    match value {
        Value::Object(members) => members
            .iter()
            .map(|(key, member)| replace(key, member))
            .collect(),
        Value::Array(items) => items
            .iter()
            .map(|item| each_member(item, replace))
            .collect(),
        _ => Value::Null,
    }
}

/// Whether a text is a port, a size, a count or a version.
fn is_small_number(text: &str) -> bool {
    text.len() <= 8
        && text
            .chars()
            .all(|character| character.is_ascii_digit() || character == '.')
}

/// Whether the sandbox has a call of this name.
fn is_call(name: &str) -> bool {
    World::parse(&json!({"faults": {"deny": [name]}}).to_string()).is_ok()
}

fn has_members(value: &Value) -> bool {
    value.is_object() || value.get(0).is_some_and(Value::is_object)
}

struct Redactor<'a> {
    words: &'a Words,
    /// Each OCID by its end, which is all of it that a record has.
    ocids: BTreeMap<String, String>,
    is_oci: bool,
    home: World,
    /// The members of the clouds' replies that a snapshot takes.
    members: Vec<&'static str>,
    principals: Principals,
}

impl<'a> Redactor<'a> {
    fn of(words: &'a Words, world: &Value, profile: &Value) -> Self {
        let mut ocids = BTreeMap::new();
        visit(world, "", &mut |text| {
            let is_recorded = ["ocid1.cluster.", "ocid1.networksecuritygroup."]
                .iter()
                .any(|prefix| text.starts_with(prefix));
            ocids.extend(is_recorded.then(|| (short_id(text).to_owned(), text.to_owned())));
        });
        let on_aws = Kind::all_storage().flat_map(super::aws::member_names);
        Self {
            words,
            ocids,
            is_oci: world.get("oci").is_some(),
            principals: Principals::of(world),
            home: home_of(profile),
            members: on_aws.chain(terraform::oci::member_names()).collect(),
        }
    }

    fn world(&self, world: &Value, config: &Config) -> Value {
        let mut redacted = each_member(world, &|key, part| {
            let part = match key {
                "kubernetes" => self.object("", part),
                "profile" => each_text(part, &|name| self.text(name)),
                "other_profiles" => each_member(part, &|name, profile| {
                    let own = Redactor::of(self.words, world, profile);
                    (
                        self.text(name),
                        each_member(profile, &|key, part| {
                            (self.term(WORLD_FIELDS, key), own.entry("", part))
                        }),
                    )
                }),
                _ => self.entry("", part),
            };
            (self.term(WORLD_FIELDS, key), part)
        });
        // Even the defaults are written, since the reader's own configuration has nothing to do with this world.
        redacted["config"] = self.config(config, world);
        redacted
    }

    fn text(&self, text: &str) -> String {
        self.words.text(text)
    }

    fn unless(&self, is_known: bool, text: &str) -> String {
        if is_known {
            text.to_owned()
        } else {
            self.text(text)
        }
    }

    /// A text that stays if the whole of it is on a list.
    fn term(&self, list: List, text: &str) -> String {
        self.unless(list.has(text), text)
    }

    /// Something whose keys are the world's own. `id` is what it is listed under.
    fn entry(&self, id: &str, entry: &Value) -> Value {
        each_member(entry, &|key, value| {
            let value = match key {
                "state" | "lock" | "fail" => each_text(value, &|text| self.term(STATES, text)),
                "kind" => each_text(value, &|text| {
                    self.unless(
                        Kind::all_storage().any(|kind| kind.to_string() == text),
                        text,
                    )
                }),
                "call" | "deny" => each_text(value, &|text| self.unless(is_call(text), text)),
                "tags" => self.tags(id, value),
                "access_points" | "defined_tags" | "system_tags" => self.tags_by_name(value),
                "api" | "root_volume" | "lifecycle_policies" => self.reply(value),
                "associations" => each_member(value, &|id, it| (self.text(id), self.reply(it))),
                "policy" => self.policy(id, entry),
                "trust" => self.trust_policy(value),
                "answers" => self.answers(value),
                "allows" => each_text(value, &|action| self.action(action)),
                "pod_identities" => self.pod_identities(value),
                "role" if value == NO_ROLE => value.clone(),
                "service" => each_text(value, &|text| self.term(ENDPOINT_SERVICES, text)),
                "mode" => each_text(value, &|mode| {
                    self.unless(u16::from_str_radix(mode, 8).is_ok(), mode)
                }),
                "ingress" | "egress" => each_text(value, &|rule| self.rule(rule)),
                "exports" if value.is_array() => each_text(value, &|export| self.export(export)),
                "routes" => self.routes(value),
                "route_tables" if !id.is_empty() => {
                    each_member(value, &|id, it| (self.text(id), self.routes(it)))
                }
                "route_table" if value == "none" => value.clone(),
                "deny_kubernetes" => each_text(value, &|read| self.refused_read(read)),
                "interface" | "always" | "owner" if !value.is_string() => self.entry(id, value),
                _ if value.is_object() => {
                    each_member(value, &|id, it| (self.text(id), self.listed(id, it)))
                }
                _ => each_text(value, &|text| self.text(text)),
            };
            let is_collection = Kind::all_storage().any(|kind| Tenancy::collection_of(kind) == key);
            (
                self.unless(is_collection || WORLD_FIELDS.has(key), key),
                value,
            )
        })
    }

    /// `VERB RESOURCE`, and perhaps `in NAMESPACE`.
    fn refused_read(&self, read: &str) -> String {
        let known = |words: &str| {
            join(
                words
                    .split(' ')
                    .map(|word| self.term(KUBERNETES_READS, word)),
                " ",
            )
        };
        match read.split_once(" in ") {
            Some((start, namespace)) => format!("{} in {}", known(start), self.text(namespace)),
            None => known(read),
        }
    }

    fn listed(&self, id: &str, value: &Value) -> Value {
        if value.is_object() {
            return self.entry(id, value);
        }
        each_text(value, &|text| self.text(text))
    }

    fn rule(&self, rule: &str) -> String {
        let word = |word: &str| {
            let is_ports = word.splitn(2, '-').all(|port| port.parse::<u16>().is_ok());
            self.unless(is_ports || RULE_WORDS.has(word), word)
        };
        join(rule.split(' ').map(word), " ")
    }

    fn export(&self, export: &str) -> String {
        let (clients, options) = export.split_once(' ').unwrap_or((export, ""));
        let options = options.split(',').map(|option| self.term(SETTINGS, option));
        format!("{} {}", self.text(clients), join(options, ","))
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

    /// A part of a cloud's reply.
    fn reply(&self, reply: &Value) -> Value {
        each_member(reply, &|member, value| {
            let is_setting = SETTING_MEMBERS
                .split_whitespace()
                .any(|end| member.ends_with(end));
            let value = if has_members(value) {
                self.reply(value)
            } else {
                each_text(value, &|text| {
                    self.unless(is_setting && SETTINGS.has(text), text)
                })
            };
            let is_known = ADDED_MEMBERS.has(member) || super::is_among(member, &self.members);
            (self.unless(is_known, member), value)
        })
    }
}
