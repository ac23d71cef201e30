//! Redacts who has a role and what IAM's simulator said of it, so that the same questions get the same answers.

use std::collections::BTreeSet;

use serde_json::{Map, Value};

use super::vocabulary::{ACTION_WORDS, DECISIONS, POLICY_KEY_WORDS, WORLD_FIELDS};
use super::{Redactor, each_member, each_text, home_of, profiles, visit};
use crate::core::join;

/// How the subject of a service account's token starts.
pub const SUBJECT_PREFIX: &str = "system:serviceaccount:";

/// Those of a world as which a request can be made.
pub struct Principals {
    role_arns: BTreeSet<String>,
    /// Each one's namespace and name.
    service_accounts: BTreeSet<[String; 2]>,
}

impl Principals {
    pub fn of(world: &Value) -> Self {
        let mut role_arns = BTreeSet::new();
        for profile in profiles(world) {
            let (listed, home) = (
                profile["aws"]["roles"].as_object().into_iter(),
                home_of(profile),
            );
            role_arns.extend(
                listed
                    .flat_map(Map::keys)
                    .map(|name| home.aws.iam_arn("role", name)),
            );
        }
        visit(world, "", &mut |text| {
            if text.starts_with("arn:")
                && text.contains(":role/")
                && !text.contains(['*', '?', '$'])
            {
                role_arns.insert(text.to_owned());
            }
        });
        let objects = world["kubernetes"].as_array().into_iter().flatten();
        let service_accounts = objects.filter_map(|pod| {
            let namespace = pod["metadata"]["namespace"].as_str()?;
            Some([namespace, pod["spec"]["serviceAccountName"].as_str()?].map(str::to_owned))
        });
        Self {
            role_arns,
            service_accounts: service_accounts.collect(),
        }
    }
}

impl Redactor<'_> {
    /// The ARN of each role and the subject of each service account, and what it is in the redacted world.
    pub(super) fn principal_texts(&self) -> Vec<(String, String)> {
        let Principals {
            role_arns,
            service_accounts,
        } = &self.principals;
        let of_roles = role_arns.iter().map(|arn| (arn.clone(), self.text(arn)));
        let subject = |namespace: &str, name: &str| format!("{SUBJECT_PREFIX}{namespace}:{name}");
        let of_accounts = service_accounts.iter().map(|[namespace, name]| {
            (
                subject(namespace, name),
                subject(&self.text(namespace), &self.text(name)),
            )
        });
        of_roles.chain(of_accounts).collect()
    }

    pub(super) fn pod_identities(&self, all: &Value) -> Value {
        each_member(all, &|account, identity| {
            let names = account.split('/').map(|name| self.text(name));
            (join(names, "/"), self.listed(account, identity))
        })
    }

    pub(super) fn answers(&self, answers: &Value) -> Value {
        each_member(answers, &|member, value| {
            let replace = |text: &str| match member {
                "action" => self.action(text),
                "decision" | "limited_by" => self.term(DECISIONS, text),
                "tag_keys" => self.key(text),
                "context_keys" | "missing" => self.condition_key(text),
                _ => self.text(text),
            };
            (self.term(WORLD_FIELDS, member), each_text(value, &replace))
        })
    }

    pub(super) fn action(&self, action: &str) -> String {
        self.words
            .text_keeping(action, &[], |word| ACTION_WORDS.has(word))
    }

    /// What comes after a slash is the key of a tag.
    fn condition_key(&self, key: &str) -> String {
        let known = |text: &str| {
            self.words
                .text_keeping(text, &[], |word| POLICY_KEY_WORDS.has(word))
        };
        match key.split_once('/') {
            Some((start, tag)) => format!("{}/{}", known(start), self.key(tag)),
            None => known(key),
        }
    }
}
