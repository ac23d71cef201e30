//! Reads an OCI event: CloudEvents 0.1 from Events and the Audit API, or 1.0 from Logging. It yields only an OCID.

use crate::core::request::change::{Aspect, Change, ChangedBy, Clue, Part, Reach};
use crate::engine::probe::Probe;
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

/// The events of calls that can break a mount, with each call's name. The module's rule lists the same types.
pub const CHANGES: [(&str, &str, &[Aspect]); 8] = [
    (
        "filestorage.updateexport",
        "UpdateExport",
        &[Aspect::Policy],
    ),
    (
        "virtualnetwork.addnetworksecuritygroupsecurityrules",
        "AddNetworkSecurityGroupSecurityRules",
        &[],
    ),
    (
        "virtualnetwork.deletelocalpeeringgateway.end",
        "DeleteLocalPeeringGateway",
        &[Aspect::Routes],
    ),
    (
        "virtualnetwork.removenetworksecuritygroupsecurityrules",
        "RemoveNetworkSecurityGroupSecurityRules",
        &[Aspect::Rules],
    ),
    (
        "virtualnetwork.updatenetworksecuritygroupsecurityrules",
        "UpdateNetworkSecurityGroupSecurityRules",
        &[Aspect::Rules],
    ),
    (
        "virtualnetwork.updateroutetable",
        "UpdateRouteTable",
        &[Aspect::Routes],
    ),
    (
        "virtualnetwork.updatesecuritylist",
        "UpdateSecurityList",
        &[Aspect::Rules],
    ),
    (
        "virtualnetwork.updatesubnet",
        "UpdateSubnet",
        &[Aspect::Rules, Aspect::Routes],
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
        probe: if name.contains(".update") {
            Probe::Possible
        } else {
            Probe::None
        },
        ..Origin::default()
    };
    if let Some(cluster_event) = cluster_event(fields, name, origin.time) {
        let target = Target::ClusterEvent(cluster_event);
        return Ok(Work { target, origin });
    }
    if let Some((_, call, aspects)) = CHANGES.iter().find(|(own, ..)| *own == name) {
        check_success(fields)?;
        return Ok(change(fields, call, aspects, origin));
    }
    let mut triggers = Service::all_of(Cloud::Oci).flat_map(|service| service.row().triggers);
    let Some((_, [wanted])) = triggers.find(|(trigger, _)| *trigger == name) else {
        return Err(EventError::Irrelevant(full_type.to_owned()));
    };

    check_success(fields)?;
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

/// OCI's events do not say which rules or routes changed.
fn change(fields: Fields, call: &str, aspects: &'static [Aspect], origin: Origin) -> Work {
    let ocid = fields.id(&RESOURCE).ok();
    let part = match ocid {
        Some(id) if type_of(id) == Some("networksecuritygroup") => Part::Group(id.into()),
        _ => Part::Unknown,
    };
    let callers = [
        "principalName",
        "principal-name",
        "principalId",
        "principal-id",
    ];
    let caller = callers
        .iter()
        .find_map(|key| fields.text(&format!("data.identity.{key}")));
    let by = ChangedBy {
        caller: caller.map(str::to_owned),
        call: call.to_owned(),
        time: origin.time,
        changed: ocid.map(str::to_owned),
    };
    // A diagnosis finds the gateway of a peering that has ended only on the side that remains.
    let clue = match ocid.and_then(type_of) {
        None | Some("localpeeringgateway") => Clue::None,
        Some(_) => Clue::Read,
    };
    Work {
        target: Target::Change(Reach::of(part, Service::storage_of(Cloud::Oci))),
        origin: Origin {
            changes: vec![Change { by, aspects, clue }],
            ..origin
        },
    }
}

fn check_success(fields: Fields) -> Result<(), EventError> {
    failure(fields).map_or(Ok(()), |status| {
        Err(EventError::FailedCall {
            call: "the call".to_owned(),
            code: format!("status {status}"),
        })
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
