//! Reads an EventBridge event or a bare CloudTrail record. It yields a reference and a caller; all else is read live.

use jiff::Timestamp;
use serde_json::Value;

use super::Aws;
use super::caller::Caller;
use super::service::Service;
use super::target::Target;
use crate::core::model::Kind;
use crate::core::outcome::{Code, Outcome, Problem, Reason};
use crate::core::{join, ports};
use crate::input::{Fields, bad_event};

/// One piece of work, from any number of events.
#[derive(Clone, Debug)]
pub struct Unit {
    pub target: Target,
    pub event_id: Option<String>,
    pub time: Option<Timestamp>,
    pub callers: Vec<Caller>,
    /// Mount targets that the events say exist, and that a stale list may lack.
    pub created: Vec<String>,
}

impl Unit {
    pub fn new(target: Target) -> Self {
        Self {
            target,
            event_id: None,
            time: None,
            callers: Vec::new(),
            created: Vec::new(),
        }
    }

    /// Takes in another event for the same target.
    pub fn absorb(&mut self, other: Self) {
        self.time = self.time.max(other.time);
        self.created.extend(other.created);
        for caller in other.callers {
            if !self.callers.contains(&caller) {
                self.callers.push(caller);
            }
        }
    }
}

pub enum Event {
    Work(Unit),
    Sweep,
    /// There is nothing to read or write.
    Over(Box<Outcome>),
}

/// The region in which an event happened.
pub fn region(event: &Value) -> Option<&str> {
    ["region", "awsRegion"]
        .iter()
        .find_map(|path| Fields(event).text(path))
}

pub fn time(event: &Value) -> Option<Timestamp> {
    Fields(event).time(&["detail.eventTime", "eventTime", "time"])
}

pub fn read(aws: &Aws, event: Result<Value, Problem>) -> Event {
    let event = match event {
        Ok(event) => event,
        Err(problem) => return Event::Over(aws.outcome().stopped(problem).into()),
    };
    let outer = Fields(&event);
    let record = outer.get("detail").map_or(outer, Fields);
    let event_id = record
        .text("eventID")
        .or(outer.text("id"))
        .map(str::to_owned);
    let account = outer.text("account").or(record.text("recipientAccountId"));
    let unit = match outer.text("detail-type") {
        Some("Scheduled Event") => return Event::Sweep,
        Some("EC2 Instance State-change Notification") => launch(outer),
        Some(other) if other != "AWS API Call via CloudTrail" => Err(irrelevant(other)),
        _ => call(record),
    };
    let unit = unit.and_then(|unit| {
        match (
            region(&event).zip(aws.region()),
            account.zip(aws.account.as_deref()),
        ) {
            (Some((theirs, ours)), _) | (_, Some((theirs, ours))) if theirs != ours => {
                Err(Reason::IrrelevantEvent.because(format!(
                    "the event is from {theirs}, and this run serves {ours}"
                )))
            }
            _ => Ok(unit),
        }
    });
    match unit {
        Ok(unit) => Event::Work(Unit {
            event_id,
            time: time(&event),
            ..unit
        }),
        Err(problem) => {
            let account = account.map(str::to_owned).or(aws.account.clone());
            let warnings = refused_lustre(record).into_iter().collect();
            Event::Over(
                Outcome {
                    event_id,
                    account,
                    warnings,
                    ..aws.outcome()
                }
                .stopped(problem)
                .into(),
            )
        }
    }
}

fn irrelevant(what: &str) -> Problem {
    Reason::IrrelevantEvent.because(format!("mountlink does not act on {what}"))
}

fn launch(event: Fields) -> Result<Unit, Problem> {
    match event.required(&["detail.state"])? {
        "running" => Ok(Unit::new(Target::Node(
            event.id(&["detail.instance-id"])?.to_owned(),
        ))),
        state => Err(irrelevant(&format!("an instance that is {state}"))),
    }
}

fn call(record: Fields) -> Result<Unit, Problem> {
    let (source, name) = (
        record.required(&["eventSource"])?,
        record.required(&["eventName"])?,
    );
    if let Some(code) = record.text("errorCode") {
        return Err(
            Reason::FailedCall.because(format!("{name} failed with {code}, so it changed nothing"))
        );
    }
    let service = match source.strip_suffix(".amazonaws.com") {
        Some("elasticfilesystem") => Service::Efs,
        Some("s3files") => Service::S3files,
        Some("fsx") => Service::Fsx,
        Some("eks") => return cluster_call(record, name).map(Unit::new),
        _ => return Err(irrelevant(&format!("{name} from {source}"))),
    };
    let paths: &[&str] = match (service.is_fsx(), name) {
        (false, "CreateFileSystem") => &["responseElements.fileSystemId"],
        (false, "CreateMountTarget" | "CreateAccessPoint") => &[
            "responseElements.fileSystemId",
            "requestParameters.fileSystemId",
        ],
        (false, "CreateTags" | "DeleteTags") | (true, "UpdateFileSystem") => {
            &["requestParameters.fileSystemId"]
        }
        (false, "TagResource" | "UntagResource") => &["requestParameters.resourceId"],
        (false, "ModifyMountTargetSecurityGroups" | "UpdateMountTarget") => &[
            "responseElements.fileSystemId",
            "requestParameters.mountTargetId",
        ],
        (true, "CreateFileSystem" | "CreateFileSystemFromBackup") => {
            &["responseElements.fileSystem.fileSystemId"]
        }
        (true, "CreateFileCache") => &["responseElements.fileCache.fileCacheId"],
        (true, "TagResource" | "UntagResource") => &["requestParameters.resourceARN"],
        _ => return Err(irrelevant(&format!("{name} from {source}"))),
    };
    let mut unit = Unit::new(storage(service, record, paths)?);
    match name {
        "CreateMountTarget" => unit.created.extend(
            record
                .id(&["responseElements.mountTargetId"])
                .ok()
                .map(str::to_owned),
        ),
        "CreateAccessPoint" => unit.callers.extend(
            record
                .text("responseElements.accessPointId")
                .and_then(|id| Caller::of(record, Some(id))),
        ),
        _ if name.starts_with("CreateFile") => unit.callers.extend(Caller::of(record, None)),
        _ => {}
    }
    Ok(unit)
}

/// The storage that a field names, by id or by ARN. An ARN that came in a URL may still be percent-encoded.
fn storage(service: Service, record: Fields, paths: &[&str]) -> Result<Target, Problem> {
    let text = percent_encoding::percent_decode_str(record.required(paths)?).decode_utf8_lossy();
    match Target::parse(&text) {
        Some(Target::Storage { id, .. })
            if id.starts_with("fsap-") && service == Service::S3files =>
        {
            Err(irrelevant(
                "the tags of an access point that is named without its file system",
            ))
        }
        Some(Target::Storage { id, .. }) => Ok(Target::storage(service, &id)),
        _ if text.starts_with("arn:") && !text.contains(":file-") => {
            Err(irrelevant("the tags of a backup, a volume or the like"))
        }
        _ => Err(bad_event(format!(
            "the field {} holds no id of a file system or mount target",
            paths.join(" or ")
        ))),
    }
}

fn cluster_call(record: Fields, name: &str) -> Result<Target, Problem> {
    let id = |paths| record.id(paths).map(str::to_owned);
    let cluster = id(&["requestParameters.name", "requestParameters.clusterName"]);
    match name {
        "CreateNodegroup" => Ok(Target::NodeGroup {
            cluster: cluster?,
            name: id(&["requestParameters.nodegroupName"])?,
        }),
        "CreateAddon" | "UpdateAddon" => Ok(Target::Addon {
            cluster: cluster?,
            name: id(&["requestParameters.addonName"])?,
        }),
        _ => Err(irrelevant(&format!("{name} from eks.amazonaws.com"))),
    }
}

/// Lustre checks its groups at creation, and then there is no file system to repair: all that helps is to say why.
fn refused_lustre(record: Fields) -> Option<crate::core::outcome::Warning> {
    let kind = match record.text("eventName")? {
        "CreateFileCache" => Kind::FsxFileCache,
        _ => Kind::FsxLustre,
    };
    let message = record.text("errorMessage").unwrap_or_default();
    let is_lustre = kind == Kind::FsxFileCache
        || record.text("requestParameters.fileSystemType") == Some("LUSTRE");
    let about_groups = message.is_empty() || message.to_lowercase().contains("security group");
    if !(message.contains("LNET")
        || is_lustre && about_groups && record.text("errorCode")? == "InvalidNetworkSettings")
    {
        return None;
    }
    let given = record
        .get("requestParameters.securityGroupIds")
        .and_then(Value::as_array)
        .filter(|ids| !ids.is_empty());
    let groups = given.map_or_else(
        || "the VPC's default group".to_owned(),
        |ids| join(ids.iter().filter_map(Value::as_str), ", "),
    );
    Some(Code::LustreGroupsRefused.warn(format!(
        "Lustre is created only if its groups admit {} from themselves: add those rules to {groups}, or give other groups in securityGroupIds",
        join(ports::needed(kind), " and ")
    )))
}
