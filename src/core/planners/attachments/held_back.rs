//! Why a chosen group is not attached: it was released, it would gain nothing, or somebody removed it.

use super::{Planner, redundant};
use crate::core::join;
use crate::core::model::ids::{Attachment, ClusterLabel, GroupId};
use crate::core::model::inventory::Evidence;
use crate::core::model::problem::{Code, Reason};
use crate::core::model::record::{Bar, Hold};
use crate::core::ownership::liveness::ClusterLiveness;
use crate::core::plan::edit::Edit;
use crate::core::planners::advice::Manager;
use crate::core::request::Intent;

impl Planner<'_> {
    /// Whether a release keeps this group from this owner. Notes the problem if so.
    pub(super) fn is_released(&mut self, group: &GroupId, label: &ClusterLabel) -> Evidence<bool> {
        let bar = self.observation.bar_to(group, label);
        let Some(bar) = bar.filter(|_| *self.request.intent != Intent::Resume) else {
            return Ok(self.is_overtaken_by_release(group));
        };
        let name = self.observation.name_of(group);
        if bar == Bar::WhileGone && ClusterLiveness::of(self.observation, label)?.is_running() {
            return Ok(self.is_overtaken_by_release(group));
        }
        let resume = format!(
            "`mountlink apply --resume {}` attaches it again",
            self.observation.storage.id
        );
        if bar == Bar::Own {
            let own = self.decision.released_by.entry(label.clone()).or_default();
            own.insert(group.clone());
        }
        self.decision.problems.push(match bar {
            Bar::WhileGone => Reason::Released.because(format!(
                "{name} was released because {label} is gone, and comes back when a cluster of that name is created"
            )),
            Bar::Own => Reason::Released.because(format!("{name} was released: {resume}")),
            // A cluster that came after the release did not ask for it, and would otherwise wait in silence.
            Bar::Others => Reason::Contested.because(format!(
                "{name} was released before {label} came to need it: {resume}"
            )),
        });
        let is_unfinished = |edit: &Edit| {
            edit.record.hold(group) == Some(Hold::Releasing) && edit.groups.contains(group)
        };
        if self.decision.edits.iter().any(is_unfinished) {
            let message =
                format!("{name} is released but still attached: run `mountlink release` again");
            self.decision.warn(Code::ReleaseUnfinished.warn(message));
        }
        Ok(true)
    }

    /// Whether an automatic release took off what this run attached. A run attaches a group only once,
    /// so this must not be a reason for which a function tries again.
    fn is_overtaken_by_release(&mut self, group: &GroupId) -> bool {
        let moved = &self.request.history.moved;
        let is_overtaken = self.observation.entries(group).any(|(endpoint, entry)| {
            entry.is_automatic() && moved.contains(&(endpoint.at.id.clone(), group.clone()))
        });
        if is_overtaken {
            let name = self.observation.name_of(group);
            let message = format!(
                "{name} was released by another run while this one attached it; the next run decides anew"
            );
            self.decision
                .problems
                .push(Reason::Released.because(message));
        }
        is_overtaken
    }

    /// Whether another tool manages the storage, so that a group which gains nothing would only be drift. Notes the
    /// problem if so.
    pub(super) fn is_needless(&mut self, group: &GroupId) -> Evidence<bool> {
        let Some(manager) = Manager::of(self.observation) else {
            return Ok(false);
        };
        let is_needless = redundant::is_redundant(self.observation, group)?;
        if is_needless {
            self.decision.problems.push(Reason::AlreadyAdmitted.because(format!(
                "{manager}, and its own rules already admit all that {} does, so that is not attached",
                self.observation.name_of(group)
            )));
        }
        Ok(is_needless)
    }

    /// Whether somebody removed this group after mountlink attached it. Notes the problem if so.
    pub(super) fn is_contested(&mut self, group: &GroupId) -> bool {
        let (storage, history) = (self.observation.storage, self.request.history);
        let mut removed: Vec<Attachment> = Vec::new();
        for endpoint in self
            .observation
            .endpoints
            .iter()
            .filter(|endpoint| !endpoint.groups.contains(group))
        {
            let attachment = (endpoint.at.id.clone(), group.clone());
            let was_held = endpoint.record.hold(group) == Some(Hold::Held)
                && !history.overwritten.contains(&attachment);
            // Even a run that overrules attaches a group only once.
            if history.moved.contains(&attachment) || (was_held && !self.request.overrules()) {
                removed.push(attachment);
            }
        }
        if removed.is_empty() {
            return false;
        }
        let remedy = match storage.kind.row().reverting_argument {
            Some(argument) => {
                format!("if Terraform did, add {group} to {argument} or put that in ignore_changes")
            }
            None => "stop whatever did".to_owned(),
        };
        self.decision.problems.push(Reason::Contested.because(format!(
            "somebody removed {} from {}: {remedy}, then run `mountlink apply --resume {id}`; if it should stay off, run `mountlink release {id} --group {group}`",
            self.observation.name_of(group),
            join(removed.iter().map(|(endpoint, _)| endpoint), ", "),
            id = storage.id
        )));
        self.decision.contested.extend(removed);
        true
    }
}
