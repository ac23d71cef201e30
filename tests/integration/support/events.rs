//! Synthetic events.

use serde_json::{Value, json};

/// A CloudTrail record of a change to an EFS file system's tags.
pub fn record(file_system: &str) -> Value {
    json!({
        "eventID": format!("about-{file_system}"), "eventTime": "2026-06-01T12:00:00Z", "awsRegion": "us-east-1",
        "eventSource": "elasticfilesystem.amazonaws.com", "eventName": "TagResource", "eventType": "AwsApiCall",
        "requestParameters": {"resourceId": file_system}, "responseElements": null,
    })
}

/// The same, as EventBridge delivers it.
pub fn event(file_system: &str) -> Value {
    json!({"detail-type": "AWS API Call via CloudTrail", "account": "111122223333", "region": "us-east-1", "detail": record(file_system)})
}

pub fn schedule() -> Value {
    json!({"detail-type": "Scheduled Event", "source": "aws.events", "detail": {}})
}

pub fn oci(name: &str, ocid: &str) -> Value {
    json!({"eventType": format!("com.oraclecloud.filestorage.{name}"), "eventID": name, "data": {"resourceId": ocid}})
}

pub const ALICE: &str = "arn:aws:sts::111122223333:assumed-role/admin/alice";

/// A call that `ALICE` made some seconds ago, as EventBridge delivers it.
pub fn call(api: &str, name: &str, parameters: Value, seconds_ago: i64) -> Value {
    let time = jiff::Timestamp::now() - jiff::SignedDuration::from_secs(seconds_ago);
    json!({"detail-type": "AWS API Call via CloudTrail", "account": "111122223333", "region": "us-east-1", "detail": {
        "eventID": format!("{name}-{time}"), "eventTime": format!("{time:.0}"), "userIdentity": {"arn": ALICE},
        "eventSource": format!("{api}.amazonaws.com"), "eventName": name, "requestParameters": parameters,
    }})
}

/// A call about one TCP rule of a group, two minutes ago.
pub fn rule_call(name: &str, group: &str, first: u16, last: u16) -> Value {
    let rule = json!({"ipProtocol": "tcp", "fromPort": first, "toPort": last});
    call(
        "ec2",
        name,
        json!({"groupId": group, "ipPermissions": {"items": [rule]}}),
        120,
    )
}

pub fn nfs_revoked() -> Value {
    rule_call("RevokeSecurityGroupIngress", "sg-nfs", 2049, 2049)
}
