//! The calls that read a deployment on OCI. Replies are as the APIs give them.

use futures_util::future::try_join_all;
use serde_json::Value;

use crate::core::model::error::CloudError;
use crate::oci::Oci;
use crate::oci::client::{Api, Call};

const fn call(name: &'static str, api: Api, path: &'static str, permission: &'static str) -> Call {
    Call {
        name,
        api,
        path,
        permission,
    }
}

const GET_FUNCTION: Call = call(
    "GetFunction",
    Api::Functions,
    "functions/{}",
    "read fn-function",
);
const RULES: [Call; 2] = [
    call("ListRules", Api::Events, "rules", "read cloudevents-rules"),
    call("GetRule", Api::Events, "rules/{}", "read cloudevents-rules"),
];
const CONNECTORS: [Call; 2] = [
    call(
        "ListServiceConnectors",
        Api::ConnectorHub,
        "serviceConnectors",
        "read serviceconnectors",
    ),
    call(
        "GetServiceConnector",
        Api::ConnectorHub,
        "serviceConnectors/{}",
        "read serviceconnectors",
    ),
];
const LIST_SUBSCRIPTIONS: Call = call(
    "ListSubscriptions",
    Api::Notifications,
    "subscriptions",
    "inspect ons-subscriptions",
);

pub async fn function(oci: &Oci, id: &str) -> Result<Value, CloudError> {
    oci.get(&GET_FUNCTION, id).await
}

pub async fn rules(oci: &Oci, compartment: &str, name: &str) -> Result<Vec<Value>, CloudError> {
    named(oci, &RULES, compartment, name).await
}

pub async fn connectors(
    oci: &Oci,
    compartment: &str,
    name: &str,
) -> Result<Vec<Value>, CloudError> {
    named(oci, &CONNECTORS, compartment, name).await
}

/// A list gives only summaries, and keeps what was deleted.
async fn named(
    oci: &Oci,
    [list, get]: &[Call; 2],
    compartment: &str,
    name: &str,
) -> Result<Vec<Value>, CloudError> {
    let mut found: Vec<Value> = oci
        .read_all(
            list,
            "",
            &[("compartmentId", compartment), ("displayName", name)],
        )
        .await?;
    found.retain(|summary| summary["lifecycleState"] != "DELETED");
    try_join_all(
        found
            .iter()
            .filter_map(|summary| Some(oci.get(get, summary["id"].as_str()?))),
    )
    .await
}

pub async fn subscriptions(
    oci: &Oci,
    compartment: &str,
    topic: &str,
) -> Result<Vec<Value>, CloudError> {
    oci.read_all(
        &LIST_SUBSCRIPTIONS,
        "",
        &[("compartmentId", compartment), ("topicId", topic)],
    )
    .await
}
