//! Reads an OCI event: CloudEvents 0.1 from Events and the Audit API, or 1.0 from Logging. It yields only an OCID.

use jiff::Timestamp;
use serde_json::Value;

use super::wire::type_of;
use crate::core::outcome::{Problem, Reason};
use crate::input::{Fields, bad_event};

/// The types that mountlink acts on, after `com.oraclecloud.`, and the type of resource that each names.
const TRIGGERS: [(&str, &str); 6] = [
    ("filestorage.createmounttarget", "mounttarget"),
    ("filestorage.updatemounttarget", "mounttarget"),
    ("filestorage.createfilesystem", "filesystem"),
    ("filestorage.createexport", "export"),
    (
        "lustrefilestorage.createlustrefilesystem.end",
        "lustrefilesystem",
    ),
    (
        "lustrefilestorage.updatelustrefilesystem.end",
        "lustrefilesystem",
    ),
];

pub fn id(event: &Value) -> Option<String> {
    ["eventID", "eventId", "event-id", "id"]
        .iter()
        .find_map(|path| Fields(event).text(path))
        .map(str::to_owned)
}

pub fn time(event: &Value) -> Option<Timestamp> {
    Fields(event).time(&["eventTime", "event-time", "time"])
}

/// The OCID that an event names. The `oci` command line prints the same fields with hyphens.
pub fn resource(event: &Value) -> Result<&str, Problem> {
    let event = Fields(event);
    let full_type = event.required(&["eventType", "event-type", "type"])?;
    let lower = full_type.to_ascii_lowercase();
    let Some((_, wanted)) = TRIGGERS
        .iter()
        .find(|(name, _)| lower.strip_prefix("com.oraclecloud.") == Some(name))
    else {
        return Err(
            Reason::IrrelevantEvent.because(format!("mountlink does not act on {full_type}"))
        );
    };
    let status = event
        .get("data.response.status")
        .and_then(|status| status.as_u64().or_else(|| status.as_str()?.parse().ok()));
    if let Some(status) = status.filter(|status| *status >= 400) {
        return Err(Reason::FailedCall.because(format!(
            "the call failed with status {status}, so it changed nothing"
        )));
    }
    let ocid = event.required(&["data.resourceId", "data.resource-id"])?;
    if type_of(ocid) == Some(wanted) {
        Ok(ocid)
    } else {
        Err(bad_event(format!(
            "the field data.resourceId is not the OCID of a {wanted}"
        )))
    }
}
