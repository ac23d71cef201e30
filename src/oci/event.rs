//! Reads an OCI event: CloudEvents 0.1 from Events and the Audit API, or 1.0 from Logging. It yields only an OCID.

use jiff::Timestamp;
use serde_json::Value;

use super::reference;
use super::wire::type_of;
use crate::core::error::EventError;
use crate::core::kinds::{Cloud, Service};
use crate::engine::work::{Origin, Work};
use crate::support::input::{Fields, bad_field};

pub fn id(event: &Value) -> Option<String> {
    ["eventID", "eventId", "event-id", "id"]
        .iter()
        .find_map(|path| Fields(event).text(path))
        .map(str::to_owned)
}

pub fn time(event: &Value) -> Option<Timestamp> {
    Fields(event).time(&["eventTime", "event-time", "time"])
}

/// The `oci` command line prints the same fields with hyphens.
pub fn read(event: &Value) -> Result<Work, EventError> {
    let fields = Fields(event);
    let full_type = fields.required(&["eventType", "event-type", "type"])?;
    let lower = full_type.to_ascii_lowercase();
    let mut triggers = Service::all_of(Cloud::Oci).flat_map(|service| service.row().triggers);
    let trigger = triggers.find(|(name, _)| lower.strip_prefix("com.oraclecloud.") == Some(name));
    let Some((_, [wanted])) = trigger else {
        return Err(EventError::Irrelevant(full_type.to_owned()));
    };

    let status = fields
        .get("data.response.status")
        .and_then(|status| status.as_u64().or_else(|| status.as_str()?.parse().ok()));
    if let Some(status) = status.filter(|status| *status >= 400) {
        return Err(EventError::FailedCall {
            call: "the call".to_owned(),
            code: format!("status {status}"),
        });
    }
    let ocid = fields.required(&["data.resourceId", "data.resource-id"])?;
    let target = reference::parse(ocid).filter(|_| type_of(ocid) == Some(wanted));
    let target = target.ok_or_else(|| {
        bad_field(
            &["data.resourceId"],
            &format!("is not the OCID of a {wanted}"),
        )
    })?;
    let created = if *wanted == "export" {
        vec![ocid.to_owned()]
    } else {
        Vec::new()
    };
    Ok(Work {
        target,
        origin: Origin {
            event_id: id(event),
            time: time(event),
            callers: Vec::new(),
            created,
        },
    })
}
