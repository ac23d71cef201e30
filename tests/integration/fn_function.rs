//! The real `mountlink-fn`, over its socket, with a resource principal.

use serde_json::{Value, json};

use crate::support::events::oci;
use crate::support::function::Function;
use crate::support::sandbox::writes;
use crate::support::{Sandbox, verdicts};

pub const MOUNT_TARGET: &str = "ocid1.mounttarget.oc1.iad.csi";
pub const FSS: &str = "ocid1.networksecuritygroup.oc1.iad.aaaaaaaafssgroup";
pub const RIVAL: &str = "ocid1.networksecuritygroup.oc1.iad.aaaaaaaarivalgroup";

/// The OKE module's network, and a mount target that the CSI driver made in it.
pub fn oke_world() -> Value {
    let rules = ["tcp 111", "tcp 2048-2050", "udp 111", "udp 2048"]
        .map(|ports| format!("{ports} 10.0.0.0/16"));
    json!({"oci": {
        "subnets": {"ocid1.subnet.oc1.iad.fss": {"name": "fss-abcdef"}},
        "groups": {FSS: {"name": "fss-abcdef", "ingress": rules}, RIVAL: {"name": "backup"}},
        "clusters": {"ocid1.cluster.oc1.iad.aaaaaaaafirstcluster": {"name": "oke", "tags": {"state_id": "abcdef"}}},
        "mount_targets": {MOUNT_TARGET: {"name": "csi-fss-1", "subnet": "ocid1.subnet.oc1.iad.fss", "defined_tags": {"Oracle-Tags": {"CreatedBy": "oke"}}}},
    }})
}

#[test]
fn it_waits_for_active_loses_nothing_to_a_rival_and_follows_a_rotated_token() {
    let mut world = oke_world();
    world["oci"]["mount_targets"][MOUNT_TARGET]["state"] = "CREATING".into();
    let change = |members: Value| json!({"oci": {"mount_targets": {MOUNT_TARGET: members}}});
    world["script"] = json!([
        {"before_call": "oci:GetMountTarget", "nth": 3, "patch": change(json!({"state": "ACTIVE"}))},
        {"before_call": "oci:UpdateMountTarget", "patch": change(json!({"groups": [RIVAL], "tags": {"team": "data"}}))},
    ]);
    let sandbox = Sandbox::start(&world.to_string());
    let mut function = Function::start(&sandbox);

    assert_eq!(
        function.call(&oci("createmounttarget", MOUNT_TARGET).to_string(), 60),
        200
    );
    assert_eq!(
        writes(&sandbox.calls()),
        ["oci:UpdateMountTarget"; 2],
        "the first loses its if-match"
    );
    let log = function.process.log();
    assert_eq!(verdicts(&log), ["changed"]);
    assert_eq!(
        log[0]["changes"][0],
        json!({"target": MOUNT_TARGET, "before": [RIVAL], "after": [FSS, RIVAL]})
    );
    let after = &sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET];
    assert_eq!(
        (&after["groups"], &after["tags"]["team"]),
        (&json!([FSS, RIVAL]), &json!("data"))
    );
    assert_eq!(
        after["tags"]["mountlink:result:owners"],
        "oke/abcdef/firstcluster"
    );
    assert_eq!(
        after["defined_tags"],
        json!({"Oracle-Tags": {"CreatedBy": "oke"}})
    );

    function
        .secrets
        .extend(Function::issue(&function.files, &sandbox, 2));
    // The same event as Logging gives it, in a connector's batch.
    let updated = json!([{"specversion": "1.0", "type": "com.oraclecloud.FileStorage.UpdateMountTarget", "id": "2", "data": {"resourceId": MOUNT_TARGET}}]);
    assert_eq!(function.call(&updated.to_string(), 60), 200);
    assert_eq!(verdicts(&function.process.log()), ["unchanged"]);
    assert_eq!(writes(&sandbox.calls()), [""; 0]);
    assert!(
        function
            .secrets
            .iter()
            .all(|secret| !function.process.whole_log().contains(secret))
    );
}

#[test]
fn it_answers_only_200_502_or_504() {
    let sandbox = Sandbox::start(&oke_world().to_string());
    let mut function = Function::start(&sandbox);
    let set =
        |members: Value| sandbox.patch(json!({"oci": {"mount_targets": {MOUNT_TARGET: members}}}));
    let event = oci("createmounttarget", MOUNT_TARGET).to_string();
    set(json!({"lock": "FULL"}));
    assert_eq!(function.call(&event, 60), 200);
    set(json!({"state": "CREATING"}));
    assert_eq!(function.call(&event, 2), 504);
    assert_eq!(function.call("{", 60), 502);
    assert_eq!(
        function.call(
            &oci("createmounttarget", "ocid1.mounttarget.oc1.iad.none").to_string(),
            60
        ),
        502
    );

    let log = function.process.log();
    assert_eq!(
        (log[0]["reason"].as_str(), log[1]["status"].as_str()),
        (Some("locked"), Some("waiting"))
    );
    assert_eq!(
        verdicts(&log[2..]),
        ["failed:bad_event", "failed:access_denied"]
    );
    assert_eq!(
        log.iter()
            .map(|line| line["notify"] == true)
            .collect::<Vec<_>>(),
        [true, false, true, true]
    );
    let denied = log[3]["message"].as_str().unwrap();
    assert!(
        denied.contains("opc-request-id sandbox") && denied.contains("read mount-targets"),
        "{denied}"
    );
}

#[test]
fn the_scheduled_sweep_repairs_what_a_lost_event_left() {
    let mut world = oke_world();
    world["faults"] = json!({"page_size": 1});
    world["oci"]["mount_targets"]["ocid1.mounttarget.oc1.iad.byhand"] =
        json!({"name": "home", "subnet": "ocid1.subnet.oc1.iad.fss"});
    let sandbox = Sandbox::start(&world.to_string()).configured("sweep_calls_per_second: 10000");
    let mut function = Function::start(&sandbox);
    assert_eq!(function.call("", 60), 200);
    assert_eq!(
        function.process.log()[2],
        json!({
            "sweep": {"changed": 1, "skipped": 1, "findings": 0},
            "swept_by": {"version": env!("CARGO_PKG_VERSION"), "mode": "enforce", "verify": false},
        })
    );
    assert_eq!(
        sandbox.world()["oci"]["mount_targets"][MOUNT_TARGET]["groups"],
        json!([FSS])
    );
}
