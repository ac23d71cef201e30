//! The real `mountlink-run`, over HTTP.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use crate::support::cloud_run::{CLUSTER, Service};
use crate::support::sandbox::writes;
use crate::support::verdicts;

fn entry() -> Value {
    let call = json!({"methodName": "google.container.v1beta1.ClusterManager.CreateCluster", "resourceName": CLUSTER.replace("locations", "zones"), "status": {}});
    json!({"insertId": "1", "operation": {"last": true}, "protoPayload": call})
}

fn push() -> Value {
    json!({"message": {"data": BASE64_STANDARD.encode(entry().to_string()), "messageId": "1"}, "subscription": "s"})
}

#[test]
fn a_push_switches_the_add_on_on_and_a_revert_is_refused_and_acknowledged() {
    let cluster = json!({"workload_pool": "demo.svc.id.goog", "labels": {"team": "data"}, "addons": {"httpLoadBalancing": {"disabled": true}}});
    let mut service = Service::start(&cluster, "60");
    assert_eq!(service.post("/", &push()), 200);
    assert_eq!(
        writes(&service.sandbox.calls()),
        ["gke:UpdateCluster", "gke:SetLabels"]
    );
    let after = service.cluster();
    assert_eq!(
        after["addons"],
        json!({"httpLoadBalancing": {"disabled": true}, "gcsFuseCsiDriverConfig": {"enabled": true}})
    );
    assert_eq!(
        after["labels"]
            .as_object()
            .unwrap()
            .keys()
            .collect::<Vec<_>>(),
        ["mountlink-result-applied", "team"]
    );

    assert_eq!(
        service.post("/", &entry()),
        200,
        "Eventarc sends the bare entry"
    );
    service.sandbox.patch(
        json!({"gcp": {"clusters": {CLUSTER: {"addons": {"gcsFuseCsiDriverConfig": null}}}}}),
    );
    assert_eq!(service.post("/", &push()), 200);
    assert_eq!(writes(&service.sandbox.calls()), [""; 0]);
    let log = service.process.log();
    assert_eq!(
        verdicts(&log),
        ["changed", "unchanged", "refused:contested"]
    );
    assert_eq!(log[3]["notify"], true);
}

#[test]
fn waiting_and_failing_are_not_acknowledged() {
    let mut service = Service::start(&json!({"busy_until": 3600}), "2");
    assert_eq!(service.post("/", &push()), 503);
    assert_eq!(
        service.post("/", &json!({"message": {"data": "bm90IEpTT04="}})),
        500
    );
    assert_eq!(
        verdicts(&service.process.log()),
        ["waiting:busy", "failed:bad_event"]
    );
    assert_eq!(writes(&service.sandbox.calls()), [""; 0]);
}

#[test]
fn the_scheduled_sweep_repairs_what_a_lost_event_left() {
    let mut service = Service::start(&json!({}), "60");
    assert_eq!(service.post("/sweep", &Value::Null), 200);
    assert_eq!(
        service.process.log().pop().unwrap()["sweep"],
        json!({"changed": 1, "findings": 0})
    );
    assert_eq!(
        service.cluster()["addons"]["gcsFuseCsiDriverConfig"]["enabled"],
        true
    );
}

#[test]
fn an_update_that_outlasts_its_request_is_still_checked() {
    let mut service = Service::start(
        &json!({"update_takes": 600, "resets_addons": true, "addons": {"dnsCacheConfig": {"enabled": true}}}),
        "2",
    );
    assert_eq!(service.post("/", &push()), 503);
    service.sandbox.advance(600);
    assert_eq!(service.post("/", &push()), 500);
    assert!(
        service.process.log().pop().unwrap()["message"]
            .as_str()
            .unwrap()
            .contains(r#"dnsCacheConfig was {"enabled":true}"#)
    );
}

#[test]
fn a_refusal_for_lack_of_workload_identity_is_acknowledged() {
    let mut service = Service::start(&json!({"needs_workload_pool": true}), "60");
    assert_eq!(service.post("/", &push()), 200);
    assert_eq!(
        verdicts(&service.process.log()),
        ["refused:no_workload_identity"]
    );
}

#[test]
fn an_update_that_was_denied_is_not_blamed_for_later_changes() {
    let mut service = Service::start(&json!({}), "60");
    service
        .sandbox
        .patch(json!({"faults": {"deny": ["gke:UpdateCluster"]}}));
    assert_eq!(service.post("/", &push()), 500);
    let on = json!({"enabled": true});
    service.sandbox.patch(
        json!({"gcp": {"clusters": {CLUSTER: {"addons": {"gcsFuseCsiDriverConfig": on, "dnsCacheConfig": on}}}}}),
    );
    assert_eq!(service.post("/", &push()), 200);
    assert_eq!(
        service.process.log().pop().unwrap()["warnings"][1]["code"],
        "addons_unchecked"
    );
}
