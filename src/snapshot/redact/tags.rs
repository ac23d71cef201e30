//! Redacts tags, so that they still name the same owners and hold the same record.

use crate::core::ownership::node::KARPENTER_NODE_TAG;
use serde_json::Value;

use super::{Redactor, each_member, each_text};
use crate::core::catalog::drivers::CSI_DRIVERS;
use crate::core::catalog::kinds::Kind;
use crate::core::model::ids::short_id;
use crate::core::model::topology::FLOATING_TAG;
use crate::core::ownership::node::NODE_GROUP_TAG;
use crate::core::ownership::owner::{ACCOUNT_TAG, names_in};
use crate::core::ownership::selector::STORAGE_KINDS;
use crate::core::planners::advice::{STACK_TAG, names_terraform};
use crate::core::record::{HASH_BYTES, PREFIX};
use crate::core::{join, short_hash};
use crate::diagnosis::audit::report::{ACCEPT_TAG, Code};

/// The parts of keys that mountlink reads, beside those that name a cluster. In lower case.
const KEY_PHRASES: [&str; 17] = [
    "mountlink:result:owners",
    "mountlink:result:groups",
    "mountlink:result:record",
    "mountlink:result:caller:",
    PREFIX,
    "mountlink:storage-for",
    STORAGE_KINDS,
    STACK_TAG,
    ACCEPT_TAG,
    ACCOUNT_TAG,
    "mountlink:ignore",
    NODE_GROUP_TAG,
    KARPENTER_NODE_TAG,
    "csivolumename",
    "csi.aws.com/cluster",
    "orcl-containerengine",
    "state_id",
];
/// The words of a record on AWS.
const RECORD_PHRASES: [&str; 6] = [
    "held",
    "pending",
    "released",
    "all:pending",
    "all:done",
    "true",
];

/// Whether a word of a record is the number of an owner, or of a part of a long value.
fn is_position(word: &str) -> bool {
    word.len() <= 2 && word.parse::<u8>().is_ok()
}

impl Redactor<'_> {
    pub(super) fn key(&self, key: &str) -> String {
        // OCI's keys ignore case, and so must their stand-ins.
        let key = if self.is_oci {
            key.to_lowercase()
        } else {
            key.to_owned()
        };
        let is_a_drivers = key
            .strip_suffix("/cluster")
            .is_some_and(|name| CSI_DRIVERS.iter().any(|driver| driver.name == name));
        if is_a_drivers || ["Name", FLOATING_TAG].contains(&key.as_str()) {
            return key;
        }
        let is_ours = key.starts_with(PREFIX);
        let is_fixed = |word: &str| {
            is_ours && (["left", "gone"].contains(&word) || is_position(word))
                || self.is_oci && word == "cluster"
        };
        self.words.text_keeping(&key, &KEY_PHRASES, is_fixed)
    }

    pub(super) fn value(&self, holder: &str, key: &str, value: &str) -> String {
        let keeping = |phrases: &[&str]| self.words.text_keeping(value, phrases, |_| false);
        match key.to_lowercase().as_str() {
            "mountlink:result:record" if self.is_oci => self.record(holder, value),
            "mountlink:result:owners" if self.is_oci => {
                join(value.split(' ').map(|label| self.label(label)), " ")
            }
            STORAGE_KINDS => {
                let kinds = Vec::from_iter(Kind::all_storage().map(|kind| kind.to_string()));
                keeping(&Vec::from_iter(kinds.iter().map(String::as_str)))
            }
            ACCEPT_TAG => {
                let word = |word| self.unless(Code::accepted_by(word).is_some(), word);
                join(names_in(value).map(word), " ")
            }
            "mountlink:ignore" => keeping(&["true", "false", "no", "off", "0"]),
            key if key.starts_with(PREFIX) => keeping(&RECORD_PHRASES),
            // In these the value is no name.
            key if key.contains("/cluster/") || key.ends_with("csi.aws.com/cluster") => {
                keeping(&["owned", "shared", "true"])
            }
            _ => self.text(value),
        }
    }

    /// `holder` is the id of what has them.
    pub(super) fn tags(&self, holder: &str, tags: &Value) -> Value {
        each_member(tags, &|key, value| {
            if value
                .as_str()
                .is_some_and(|value| names_terraform(key, value))
            {
                return (format!("{}-tofu", self.key(key)), "1".into());
            }
            (
                self.key(key),
                each_text(value, &|text| self.value(holder, key, text)),
            )
        })
    }

    /// The tags of each access point, or of each namespace.
    pub(super) fn tags_by_name(&self, all: &Value) -> Value {
        each_member(all, &|name, tags| (self.key(name), self.tags(name, tags)))
    }

    fn end_of_ocid(&self, end: &str) -> String {
        match self.ocids.get(end) {
            Some(ocid) => short_id(&self.text(ocid)).to_owned(),
            None => self.text(end),
        }
    }

    /// `NAME/STATE_ID/END_OF_OCID`.
    fn label(&self, label: &str) -> String {
        match label.rsplit_once('/') {
            Some((names, end)) => format!("{}/{}", self.text(names), self.end_of_ocid(end)),
            None => self.text(label),
        }
    }

    /// A hash of its holder's OCID, and then `END_OF_OCID:HOLD:POSITIONS` for each group.
    fn record(&self, holder: &str, record: &str) -> String {
        let word = |word: &str| match word.split_once(':') {
            Some((end, rest)) => {
                let is_fixed = |word: &str| ["p", "h", "r"].contains(&word) || is_position(word);
                format!(
                    "{}:{}",
                    self.end_of_ocid(end),
                    self.words.text_keeping(rest, &[], is_fixed)
                )
            }
            None if word == short_hash(holder, HASH_BYTES) => {
                short_hash(&self.text(holder), HASH_BYTES)
            }
            None => self.text(word),
        };
        join(record.split(' ').map(word), " ")
    }
}
