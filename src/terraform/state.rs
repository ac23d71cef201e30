//! Writes groups into the text of a Terraform state, and keeps every other byte but the serial's.
//!
//! A state holds secrets, so no error quotes it.

use std::collections::BTreeMap;
use std::ops::Range;

use serde::Deserialize;
use serde_json::Value;
use serde_json::error::Category;
use serde_json::value::RawValue;

use super::aws::FSX_GROUPS;
use super::plan::replacements::Replacement;
use crate::core::model::ids::Groups;

/// Where an instance of a managed resource is.
#[derive(PartialEq)]
pub struct Place {
    pub module: Option<String>,
    pub r#type: String,
    pub name: String,
    pub index: Option<Value>,
}

#[derive(Deserialize)]
struct Header {
    version: Option<u64>,
    encrypted_data: Option<serde::de::IgnoredAny>,
}

#[derive(Deserialize)]
struct Document<'a> {
    #[serde(borrow)]
    serial: &'a RawValue,
    #[serde(default)]
    resources: Vec<Resource<'a>>,
}

#[derive(Deserialize)]
struct Resource<'a> {
    module: Option<String>,
    mode: String,
    r#type: String,
    name: String,
    #[serde(borrow, default)]
    instances: Vec<Instance<'a>>,
}

#[derive(Deserialize)]
struct Instance<'a> {
    index_key: Option<Value>,
    deposed: Option<String>,
    #[serde(borrow)]
    attributes: Option<&'a RawValue>,
}

/// The attributes of one FSx resource in the state.
struct Entry<'a> {
    place: Place,
    id: String,
    attributes: &'a RawValue,
    groups: Option<&'a RawValue>,
}

/// Where a resource's groups go.
pub struct Slot {
    range: Range<usize>,
    has_key: bool,
}

pub struct State<'a> {
    text: &'a str,
    serial: Range<usize>,
    next_serial: u64,
    entries: Vec<Entry<'a>>,
}

/// Reads JSON. The library's own messages quote the text, so only the position is kept.
pub(super) fn parse<'a, T: Deserialize<'a>>(text: &'a str) -> Result<T, String> {
    serde_json::from_str(text).map_err(|error| {
        let position = format!("line {}, column {}", error.line(), error.column());
        match error.classify() {
            _ if text.trim().is_empty() => "it is empty".to_owned(),
            Category::Eof => format!("it is cut off at {position}"),
            Category::Data => format!("a field is missing, or is of another type, at {position}"),
            Category::Syntax | Category::Io => {
                format!("it is not JSON, or is nested too deeply, at {position}")
            }
        }
    })
}

/// Where in `text` a value is that was borrowed from it.
fn range(text: &str, value: &RawValue) -> Range<usize> {
    let start = value.get().as_ptr().addr() - text.as_ptr().addr();
    start..start + value.get().len()
}

impl<'a> State<'a> {
    pub fn parse(text: &'a str) -> Result<Self, String> {
        match parse(text)? {
            Header {
                encrypted_data: Some(_),
                ..
            } => return Err("it is encrypted".to_owned()),
            Header {
                version: Some(4), ..
            } => {}
            _ => return Err("it is not a state of version 4".to_owned()),
        }
        let document: Document = parse(text)?;
        let next_serial = document
            .serial
            .get()
            .parse::<u64>()
            .ok()
            .and_then(|serial| serial.checked_add(1));
        let mut entries = Vec::new();
        for Resource {
            module,
            mode,
            r#type,
            name,
            instances,
        } in document.resources
        {
            let is_ours = mode == "managed" && super::aws::is_fsx(&r#type);
            for instance in instances
                .into_iter()
                .filter(|instance| is_ours && instance.deposed.is_none())
            {
                let (module, r#type, name) = (module.clone(), r#type.clone(), name.clone());
                let place = Place {
                    module,
                    r#type,
                    name,
                    index: instance.index_key,
                };
                entries.extend(
                    instance
                        .attributes
                        .and_then(|attributes| Entry::of(place, attributes)),
                );
            }
        }
        let next_serial = next_serial.ok_or("its serial is not a number that can be raised")?;
        Ok(Self {
            text,
            serial: range(text, document.serial),
            next_serial,
            entries,
        })
    }

    /// The resource's empty list of groups; `None` if the state has the configured ones already.
    pub fn slot(&self, replacement: &Replacement) -> Result<Option<Slot>, String> {
        let Replacement {
            address, place, id, ..
        } = replacement;
        let same = self
            .entries
            .iter()
            .filter(|entry| entry.id == *id && entry.place.r#type == place.r#type);
        let entry = match Vec::from_iter(same)[..] {
            [only] if replacement.moved => Some(only),
            ref several => several.iter().copied().find(|entry| entry.place == *place),
        };
        let entry = entry.ok_or_else(|| format!("it does not have {id} as {address}"))?;
        let Some(groups) = entry.groups else {
            let inside = range(self.text, entry.attributes).start + 1;
            return Ok(Some(Slot {
                range: inside..inside,
                has_key: false,
            }));
        };
        match parse::<Option<Groups>>(groups.get()).map(Option::unwrap_or_default) {
            Ok(ids) if ids.is_empty() => Ok(Some(Slot {
                range: range(self.text, groups),
                has_key: true,
            })),
            Ok(ids) if Some(&ids) == replacement.configured.as_ref() => Ok(None),
            _ => Err(format!("it has other {FSX_GROUPS} for {address}")),
        }
    }

    /// The text with the groups in their slots and, if there are any, the next serial.
    pub fn filled(&self, slots: &[(Slot, &Groups)]) -> String {
        let mut edits = BTreeMap::new();
        for (Slot { range, has_key }, groups) in slots {
            let list = serde_json::json!(groups);
            let new = if *has_key {
                list.to_string()
            } else {
                format!("\"{FSX_GROUPS}\":{list},")
            };
            edits.insert(range.start, (range.end, new));
            edits.insert(
                self.serial.start,
                (self.serial.end, self.next_serial.to_string()),
            );
        }
        let (mut text, mut copied) = (String::with_capacity(self.text.len() + 4096), 0);
        for (start, (end, new)) in edits {
            text.extend([&self.text[copied..start], &new]);
            copied = end;
        }
        text + &self.text[copied..]
    }
}

impl<'a> Entry<'a> {
    fn of(place: Place, attributes: &'a RawValue) -> Option<Self> {
        let members: BTreeMap<String, &RawValue> = parse(attributes.get()).ok()?;
        Some(Self {
            place,
            id: parse(members.get("id")?.get()).ok()?,
            attributes,
            groups: members.get(FSX_GROUPS).copied(),
        })
    }
}
