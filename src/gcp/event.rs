//! Reads an entry of the audit log. Only the closing entry of a cluster's creation is acted on, and only for its name.

use jiff::Timestamp;
use serde_json::Value;

use super::name::ClusterName;
use crate::core::outcome::{Problem, Reason};
use crate::input::{Fields, bad_event};

const CREATE: [&str; 2] = [
    "google.container.v1.ClusterManager.CreateCluster",
    "google.container.v1beta1.ClusterManager.CreateCluster",
];

pub fn time(entry: &Value) -> Option<Timestamp> {
    Fields(entry).time(&["timestamp"])
}

pub fn cluster(entry: &Value) -> Result<ClusterName, Problem> {
    let entry = Fields(entry);
    let method = entry.required(&["protoPayload.methodName"])?;
    if !CREATE.contains(&method) {
        return Err(Reason::IrrelevantEvent.because(format!("mountlink does not act on {method}")));
    }
    if let Some(code) = entry
        .get("protoPayload.status.code")
        .filter(|code| **code != 0)
    {
        return Err(Reason::FailedCall.because(format!("CreateCluster failed with code {code}")));
    }
    if entry.get("operation.last") != Some(&Value::Bool(true)) {
        return Err(Reason::IrrelevantEvent.because(
            "this entry opens a cluster's creation; mountlink acts on the one that closes it",
        ));
    }
    let name = entry.required(&["protoPayload.resourceName"])?;
    ClusterName::parse(name).ok_or_else(|| {
        bad_event("the field protoPayload.resourceName is not the name of a cluster")
    })
}
