//! Reads an OCI event: CloudEvents 0.1 from Events and the Audit API, or 1.0 from Logging. It yields only an OCID.

use jiff::Timestamp;
use serde_json::Value;

use super::reference;
use super::wire::type_of;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::model::error::EventError;
use crate::core::request::cluster_event::{ClusterEvent, Ending};
use crate::engine::work::{Origin, Target, Work};
use crate::support::input::{Fields, bad_field};

const RESOURCE: [&str; 2] = ["data.resourceId", "data.resource-id"];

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
    let name = lower.strip_prefix("com.oraclecloud.").unwrap_or_default();
    let origin = Origin {
        event_id: id(event),
        time: time(event),
        is_update: name.contains(".update"),
        ..Origin::default()
    };
    if let Some(cluster_event) = cluster_event(fields, name, origin.time) {
        let target = Target::ClusterEvent(cluster_event);
        return Ok(Work { target, origin });
    }
    let mut triggers = Service::all_of(Cloud::Oci).flat_map(|service| service.row().triggers);
    let Some((_, [wanted])) = triggers.find(|(trigger, _)| *trigger == name) else {
        return Err(EventError::Irrelevant(full_type.to_owned()));
    };

    if let Some(status) = failure(fields) {
        return Err(EventError::FailedCall {
            call: "the call".to_owned(),
            code: format!("status {status}"),
        });
    }
    let ocid = fields.required(&RESOURCE)?;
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
        origin: Origin { created, ..origin },
    })
}

/// Only an Audit record has the status of its call. What an Events rule delivers has none.
fn status(fields: Fields) -> Option<u64> {
    let status = fields.get("data.response.status")?;
    status.as_u64().or_else(|| status.as_str()?.parse().ok())
}

fn failure(fields: Fields) -> Option<u64> {
    status(fields).filter(|status| *status >= 400)
}

fn cluster_event(fields: Fields, name: &str, time: Option<Timestamp>) -> Option<ClusterEvent> {
    let ocid = fields.required(&RESOURCE).ok()?;
    let message = fields.text("data.response.message").unwrap_or_default();
    match (name, type_of(ocid)?, failure(fields)) {
        ("clustersapi.createcluster.begin" | "clustersapi.createcluster.end", "cluster", None) => {
            Some(ClusterEvent::Created(None))
        }
        ("clustersapi.deletecluster.begin" | "clustersapi.deletecluster.end", "cluster", None) => {
            Some(ClusterEvent::Ending(Ending::Deleted(ocid.to_owned(), time)))
        }
        // An old ETag is refused with 412 too.
        ("virtualnetwork.deletenetworksecuritygroup", "networksecuritygroup", _)
            if matches!(status(fields), None | Some(409 | 412))
                && !message.to_ascii_lowercase().contains("etag") =>
        {
            Some(ClusterEvent::Ending(Ending::GroupInUse(ocid.into())))
        }
        _ => None,
    }
}
