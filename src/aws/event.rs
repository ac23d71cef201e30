//! Reads an EventBridge event or a bare CloudTrail record. It yields a target and a caller; all else is read live.

use crate::core::model::resources::PROBE_TAG;
use crate::core::request::change::{Aspect, Change, Clue};
use crate::engine::probe::Probe;
use jiff::Timestamp;
use serde_json::{Value, json};

use super::storage::Calls;
use super::storage::fsx;
use super::{Aws, caller, changes, reference};
use crate::core::model::error::EventError;
use crate::core::plan::outcome::Outcome;
use crate::core::request::cluster_event::{ClusterEvent, Ending};
use crate::engine::Provider;
use crate::engine::work::{Alias, Origin, Target, Task, Work};
use crate::support::input::{Fields, bad_field};

/// The region in which an event happened.
pub fn region(event: &Value) -> Option<&str> {
    ["region", "awsRegion"]
        .iter()
        .find_map(|path| Fields(event).text(path))
}

pub fn time(event: &Value) -> Option<Timestamp> {
    Fields(event).time(&["detail.eventTime", "eventTime", "time"])
}

pub fn read(aws: &Aws, event: &Value) -> Result<Work, Box<Outcome>> {
    let outer = Fields(event);
    let record = outer.get("detail").map_or(outer, Fields);
    let event_id = record
        .text("eventID")
        .or(outer.text("id"))
        .map(str::to_owned);
    let account = outer.text("account").or(record.text("recipientAccountId"));
    let work = match outer.text("detail-type") {
        Some("Scheduled Event") => schedule(outer, aws.sweep_rule.as_deref()),
        Some("EC2 Instance State-change Notification") => launch(outer),
        Some("AWS API Call via CloudTrail") | None => call(record),
        Some(other) => Err(EventError::Irrelevant(other.to_owned())),
    };
    let checked = work.and_then(|work| {
        check_place(region(event), aws.region())?;
        check_place(account, aws.account.as_deref())?;
        Ok(work)
    });
    match checked {
        Ok(Work { target, origin }) => Ok(Work {
            target,
            origin: Origin {
                event_id,
                time: time(event),
                ..origin
            },
        }),
        Err(error) => {
            let outcome = Outcome {
                event_id,
                account: account.map(str::to_owned).or(aws.account.clone()),
                warnings: fsx::explain_refused_creation(record).into_iter().collect(),
                ..aws.outcome(None)
            };
            Err(outcome.stopped(error).into())
        }
    }
}

fn check_place(theirs: Option<&str>, ours: Option<&str>) -> Result<(), EventError> {
    match theirs.zip(ours) {
        Some((theirs, ours)) if theirs != ours => Err(EventError::FromElsewhere {
            theirs: theirs.to_owned(),
            ours: ours.to_owned(),
        }),
        _ => Ok(()),
    }
}

/// An event that names no rule was written by a person, who asks for a sweep.
fn schedule(event: Fields, sweep_rule: Option<&str>) -> Result<Work, EventError> {
    let arn = event
        .get("resources")
        .and_then(|resources| resources[0].as_str());
    match arn.and_then(|arn| arn.rsplit('/').next()) {
        Some(rule) if !sweep_rule.map_or(rule.ends_with("-sweep"), |ours| rule == ours) => {
            Err(EventError::Irrelevant(format!(
                "the schedule {rule}; if that is its own, name it in MOUNTLINK_SWEEP_RULE"
            )))
        }
        _ => Ok(Target::Sweep(Task::Everything).into()),
    }
}

fn launch(event: Fields) -> Result<Work, EventError> {
    match event.required(&["detail.state"])? {
        "running" => Ok(reference::node(event.id(&["detail.instance-id"])?).into()),
        state => Err(EventError::Irrelevant(format!(
            "an instance that is {state}"
        ))),
    }
}

fn call(record: Fields) -> Result<Work, EventError> {
    let (source, name) = (
        record.required(&["eventSource"])?,
        record.required(&["eventName"])?,
    );
    if let Some(code) = record.text("errorCode") {
        let is_in_use = (source, name) == ("ec2.amazonaws.com", "DeleteSecurityGroup")
            && code.trim_start_matches("Client.") == "DependencyViolation";
        if is_in_use && let Ok(group) = record.id(&["requestParameters.groupId"]) {
            return Ok(
                Target::ClusterEvent(ClusterEvent::Ending(Ending::GroupInUse(group.into()))).into(),
            );
        }
        return Err(EventError::FailedCall {
            call: name.to_owned(),
            code: code.to_owned(),
        });
    }
    let irrelevant = || EventError::Irrelevant(format!("{name} from {source}"));
    let api = source
        .strip_suffix(".amazonaws.com")
        .ok_or_else(irrelevant)?;
    if api == "eks" {
        return Ok(cluster_call(record, name)?.ok_or_else(irrelevant)?.into());
    }
    if let Some((reach, change)) = changes::read(record, api, name) {
        if reach.at_storage.is_empty() && reach.at_nodes.is_empty() {
            return Err(EventError::Irrelevant(format!(
                "{name} for ports that no storage uses"
            )));
        }
        let origin = Origin {
            changes: vec![change],
            ..Origin::default()
        };
        return Ok(Work {
            target: Target::Change(reach),
            origin,
        });
    }
    let mut triggers = reference::services_of(api).flat_map(|service| service.row().triggers);
    let (_, paths) = triggers
        .find(|(trigger, _)| *trigger == name)
        .ok_or_else(irrelevant)?;

    let mut origin = Origin::default();
    match name {
        "CreateMountTarget" => origin.created.extend(
            record
                .id(&["responseElements.mountTargetId"])
                .ok()
                .map(str::to_owned),
        ),
        "CreateAccessPoint" => {
            if let Ok(id) = record.id(&["responseElements.accessPointId"]) {
                origin.created.push(id.to_owned());
                origin.callers.extend(caller::of_record(record, Some(id)));
            }
        }
        "ModifyMountTargetSecurityGroups" | "UpdateMountTarget" => {
            let id = record.id(&["requestParameters.mountTargetId"]).ok();
            origin.changes.push(Change {
                by: changes::changed_by(record, name, id),
                aspects: &[Aspect::Rules],
                clue: Clue::Own,
            });
        }
        "TagResource" => origin.probe = probe(record),
        "UntagResource"
            if record
                .get("requestParameters.tagKeys")
                .is_some_and(|keys| *keys == json!([PROBE_TAG]) || keys == PROBE_TAG) =>
        {
            return Err(EventError::Irrelevant("the end of a probe".to_owned()));
        }
        _ if name.starts_with("CreateFile") => {
            origin.callers.extend(caller::of_record(record, None))
        }
        _ => {}
    }
    Ok(Work {
        target: storage(api, record, paths)?,
        origin,
    })
}

/// The example in FSx's guide lists no tags.
fn probe(record: Fields) -> Probe {
    let tags = record
        .get("requestParameters.tags")
        .and_then(Value::as_array);
    let text = |tag: &Value, key| Fields(tag).text(key).map(str::to_owned);
    match tags.map(Vec::as_slice) {
        Some([tag]) if tag["key"] == PROBE_TAG => {
            Probe::Only(text(tag, "value").unwrap_or_default())
        }
        Some([first, ..]) if first["key"].is_string() => Probe::None,
        _ => Probe::Possible,
    }
}

/// The storage that a field names, by id or by ARN. An ARN that came in a URL may still be percent-encoded.
fn storage(api: &str, record: Fields, paths: &[&str]) -> Result<Target, EventError> {
    let text = percent_encoding::percent_decode_str(record.required(paths)?).decode_utf8_lossy();
    match reference::storage_id(&text).and_then(|id| reference::storage(api, id)) {
        Some(Target::Alias(Alias::Id {
            service: Some(service),
            id,
        })) if !Calls::of(service).is_ok_and(|calls| calls.has_parent_of(&id)) => {
            Err(EventError::Irrelevant(
                "the tags of an access point that is named without its file system".to_owned(),
            ))
        }
        Some(target) => Ok(target),
        None if text.starts_with("arn:") && !text.contains(":file-") => Err(
            EventError::Irrelevant("the tags of a backup, a volume or the like".to_owned()),
        ),
        None => Err(bad_field(
            paths,
            "holds no id of a file system or mount target",
        )),
    }
}

fn cluster_call(record: Fields, name: &str) -> Result<Option<Target>, EventError> {
    let cluster = record.id(&["requestParameters.name", "requestParameters.clusterName"]);
    Ok(match name {
        "CreateCluster" => cluster
            .ok()
            .map(|name| Target::ClusterEvent(ClusterEvent::Created(Some(name.to_owned())))),
        "DeleteCluster" => cluster.ok().map(|name| {
            let ending = Ending::Deleted(name.to_owned(), record.time(&["eventTime"]));
            Target::ClusterEvent(ClusterEvent::Ending(ending))
        }),
        "CreateNodegroup" => Some(reference::node_group(
            cluster?,
            record.id(&["requestParameters.nodegroupName"])?,
        )),
        "CreateAddon" | "UpdateAddon" => Some(Target::Resource(reference::addon(
            cluster?,
            record.id(&["requestParameters.addonName"])?,
        ))),
        _ => None,
    })
}
