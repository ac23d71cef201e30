//! What must hold around a write, and how a read is judged against it.

use crate::core::model::ids::{Attachment, Groups, JobId, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::record::{Hold, Record};
use crate::core::model::resources::{Addon, Endpoint, Progress, State};

/// The conditions on an endpoint hold it as it was planned on, in `was`.
#[derive(Clone, Debug)]
pub enum Condition {
    /// An interface has these groups and this record, which this run may have just written.
    Recorded {
        was: Box<Endpoint>,
        groups: Groups,
        record: Record,
    },
    /// An interface's list has been replaced by `groups`, and it still has this record.
    Replaced {
        was: Box<Endpoint>,
        groups: Groups,
        record: Record,
    },
    /// An endpoint has the same groups and tags as before.
    Untouched { was: Box<Endpoint> },
    /// An endpoint has a new version, with the groups and tags of `wanted`.
    Updated { wanted: Box<Endpoint> },
    /// An add-on has the same values, version and role as before.
    AddonUntouched {
        resource: ResourceRef,
        was: Box<Addon>,
    },
    /// The job that the operation started has succeeded.
    JobDone { resource: ResourceRef },
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum ConditionResult {
    Met,
    /// The read does not show this run's last write. It may just be behind.
    NotShown,
    /// The cloud is at work on the write.
    InProgress,
    /// Somebody else has written since, so the plan no longer fits.
    Overtaken,
    Failed(String),
}

impl Condition {
    /// `job` is what the step's operation started, if anything.
    pub fn judge(&self, inventory: &Inventory, job: Option<&JobId>) -> Evidence<ConditionResult> {
        let met_if = |holds| {
            if holds {
                ConditionResult::Met
            } else {
                ConditionResult::Overtaken
            }
        };
        let on_endpoint = |was: &Endpoint, judge: &dyn Fn(&Endpoint) -> ConditionResult| {
            Ok(inventory
                .endpoint(&was.at)?
                .as_ref()
                .map_or(ConditionResult::Overtaken, judge))
        };
        match self {
            Self::Recorded {
                was,
                groups,
                record,
            } => on_endpoint(was, &|now| {
                let recorded = Record::from_interface(&now.tags);
                if recorded != *record && recorded == was.record {
                    return ConditionResult::NotShown;
                }
                met_if(now.groups == *groups && recorded == *record)
            }),
            Self::Replaced {
                was,
                groups,
                record,
            } => on_endpoint(was, &|now| {
                if !shows_change(&was.groups, groups, &now.groups) {
                    return ConditionResult::NotShown;
                }
                met_if(now.groups == *groups && Record::from_interface(&now.tags) == *record)
            }),
            Self::Untouched { was } => on_endpoint(was, &|now| {
                met_if(now.groups == was.groups && now.tags == was.tags)
            }),
            Self::Updated { wanted } => on_endpoint(wanted, &|now| match now.state {
                State::Settling(_) => ConditionResult::InProgress,
                _ if now.version == wanted.version => ConditionResult::NotShown,
                _ => met_if(now.groups == wanted.groups && now.tags == wanted.tags),
            }),
            Self::AddonUntouched { resource, was } => {
                let now = inventory.addon(resource)?;
                Ok(met_if(
                    (&now.values, &now.version, &now.role)
                        == (&was.values, &was.version, &was.role),
                ))
            }
            Self::JobDone { resource } => {
                // A call that got no answer gave no job to follow.
                let Some(job) = job else {
                    return Ok(ConditionResult::Overtaken);
                };
                Ok(
                    match &inventory.job(&(resource.clone(), job.clone()))?.progress {
                        Progress::Running => ConditionResult::InProgress,
                        Progress::Done => ConditionResult::Met,
                        Progress::Failed(cause) => {
                            ConditionResult::Failed(format!("{job} failed: {cause}"))
                        }
                    },
                )
            }
        }
    }

    /// The attachments that this run's write removed, as far as the read after it tells.
    ///
    /// If our list is intact, a group that was recorded since the plan and is missing was attached
    /// by another run in the instant before our write.
    pub fn overwritten(&self, inventory: &Inventory) -> Vec<Attachment> {
        let Self::Replaced { was, groups, .. } = self else {
            return Vec::new();
        };
        match inventory.endpoint(&was.at) {
            Ok(Some(now)) if now.groups.is_superset(groups) => {
                let recorded = Record::from_interface(&now.tags).groups.into_keys();
                let lost = recorded.filter(|group| {
                    !now.groups.contains(group) && was.record.hold(group) != Some(Hold::Held)
                });
                lost.map(|group| (was.at.id.clone(), group)).collect()
            }
            _ => Vec::new(),
        }
    }
}

/// Whether the list `now` has each group that came, and none that went, between `before` and `after`.
pub fn shows_change(before: &Groups, after: &Groups, now: &Groups) -> bool {
    before
        .symmetric_difference(after)
        .all(|group| now.contains(group) == after.contains(group))
}

#[cfg(test)]
mod tests;
