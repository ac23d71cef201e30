//! The parts of OCI's replies that many resources share.

use std::collections::BTreeMap;

use serde::{Deserialize, Deserializer};
use serde_json::Value;

use crate::core::model::ids::{Tags, is_id};

/// For a list or a map that a reply may give as `null`.
pub fn or_empty<'de, D: Deserializer<'de>, T: Deserialize<'de> + Default>(
    deserializer: D,
) -> Result<T, D::Error> {
    Option::deserialize(deserializer).map(Option::unwrap_or_default)
}

pub type Namespaces = BTreeMap<String, BTreeMap<String, Value>>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(rename_all = "camelCase", default)]
pub struct Tagged {
    #[serde(deserialize_with = "or_empty")]
    pub freeform_tags: Tags,
    #[serde(deserialize_with = "or_empty")]
    pub defined_tags: Namespaces,
    #[serde(deserialize_with = "or_empty")]
    pub system_tags: Namespaces,
}

impl Tagged {
    /// All three sorts of tag in one map, under keys in lower case, since OCI's keys ignore case.
    pub fn flat(&self) -> Tags {
        let namespaced =
            self.defined_tags
                .iter()
                .chain(&self.system_tags)
                .flat_map(|(namespace, tags)| {
                    tags.iter().map(move |(key, value)| {
                        (
                            format!("{namespace}.{key}"),
                            value
                                .as_str()
                                .map_or_else(|| value.to_string(), str::to_owned),
                        )
                    })
                });
        self.freeform_tags
            .clone()
            .into_iter()
            .chain(namespaced)
            .map(|(key, value)| (key.to_ascii_lowercase(), value))
            .collect()
    }
}

/// Whether a life-cycle state is one from which nothing comes back. Lists keep such items for a long time.
pub fn is_final(state: &str) -> bool {
    matches!(
        state,
        "DELETING" | "DELETED" | "FAILED" | "TERMINATING" | "TERMINATED"
    )
}

/// The type in an OCID, such as `mounttarget`.
pub fn type_of(ocid: &str) -> Option<&str> {
    ocid.strip_prefix("ocid1.")
        .filter(|_| is_id(ocid))?
        .split('.')
        .next()
}
