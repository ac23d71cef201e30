//! Reads an entry of the audit log. Only the closing entry of a cluster's creation is acted on, and only for its name.

use jiff::Timestamp;
use serde_json::Value;

use super::name::ClusterName;
use crate::core::model::error::EventError;
use crate::support::input::{Fields, bad_field};

const CREATE: [&str; 2] = [
    "google.container.v1.ClusterManager.CreateCluster",
    "google.container.v1beta1.ClusterManager.CreateCluster",
];

pub fn time(entry: &Value) -> Option<Timestamp> {
    Fields(entry).time(&["timestamp"])
}

pub fn cluster(entry: &Value) -> Result<ClusterName, EventError> {
    let entry = Fields(entry);
    let method = entry.required(&["protoPayload.methodName"])?;
    if !CREATE.contains(&method) {
        return Err(EventError::Irrelevant(method.to_owned()));
    }
    if let Some(code) = entry
        .get("protoPayload.status.code")
        .filter(|code| **code != 0)
    {
        return Err(EventError::FailedCall {
            call: "CreateCluster".to_owned(),
            code: format!("code {code}"),
        });
    }
    if entry.get("operation.last") != Some(&Value::Bool(true)) {
        let what = "the entry that opens a cluster's creation, only on the one that closes it";
        return Err(EventError::Irrelevant(what.to_owned()));
    }
    let field = ["protoPayload.resourceName"];
    ClusterName::parse(entry.required(&field)?)
        .ok_or_else(|| bad_field(&field, "is not the name of a cluster"))
}
