//! What a run has written to one resource over all its rounds, and the outcome that says so.

use std::collections::BTreeMap;

use super::Run;
use crate::core::model::ids::{EndpointId, GroupId, Groups, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::problem::{Code, Problem, Status, Warning};
use crate::core::model::record::Record;
use crate::core::plan::condition::shows_change;
use crate::core::plan::outcome::{Change, Outcome};
use crate::core::plan::{Effect, Particulars, Plan, Wording};
use crate::core::request::History;
use crate::core::{count, join};

struct Lists {
    before: Groups,
    after: Groups,
}

#[derive(Default)]
pub struct Journal {
    pub history: History,
    /// Each endpoint's list before the first write to it, and after the last.
    lists: BTreeMap<EndpointId, Lists>,
    /// Lists that were sent, and may or may not have been taken.
    unanswered: BTreeMap<EndpointId, Lists>,
    setting: Option<(Change, Wording)>,
    recorded: Option<Wording>,
    warnings: Vec<Warning>,
    particulars: Particulars,
}

impl Journal {
    /// The outcome of a plan that is not carried out.
    pub fn preview(run: &Run, plan: Plan, blank: Outcome) -> Outcome {
        let mut journal = Self::default();
        journal.note_plan(&plan);
        for step in plan.steps() {
            journal.note_accepted(&step.effect);
        }
        journal.warn(&plan.warnings);
        Outcome {
            contested: plan.contested,
            ..journal.into_outcome(run, plan.problems, blank)
        }
    }

    pub fn note_plan(&mut self, plan: &Plan) {
        let earlier = std::mem::replace(&mut self.particulars, plan.particulars.clone());
        self.particulars.names.extend(earlier.names);
        self.particulars.cause = self.particulars.cause.take().or(earlier.cause);
        self.particulars.notice = self.particulars.notice.take().or(earlier.notice);
    }

    pub fn note_accepted(&mut self, effect: &Effect) {
        match effect {
            Effect::Unsaid => {}
            Effect::Groups {
                endpoint,
                before,
                after,
            } => self.note_replaced(endpoint, before, after),
            Effect::Setting {
                change,
                sent,
                wording,
            } => {
                self.history.updated = true;
                self.setting = Some((
                    change.clone(),
                    Wording {
                        planned: wording.planned.clone(),
                        done: sent.clone(),
                    },
                ));
            }
            Effect::Recorded(wording) => self.recorded = Some(wording.clone()),
        }
    }

    fn note_replaced(&mut self, endpoint: &EndpointId, before: &Groups, after: &Groups) {
        self.unanswered.remove(endpoint);
        let moved = before
            .symmetric_difference(after)
            .map(|group| (endpoint.clone(), group.clone()));
        self.history.moved.extend(moved);
        let before = self
            .lists
            .remove(endpoint)
            .map_or_else(|| before.clone(), |lists| lists.before);
        self.lists.insert(
            endpoint.clone(),
            Lists {
                before,
                after: after.clone(),
            },
        );
    }

    pub fn note_completed(&mut self, effect: &Effect) {
        if let Effect::Setting {
            change, wording, ..
        } = effect
        {
            self.setting = Some((change.clone(), wording.clone()));
        }
    }

    pub fn note_unanswered(&mut self, effect: &Effect) {
        if let Effect::Groups {
            endpoint,
            before,
            after,
        } = effect
        {
            self.unanswered.insert(
                endpoint.clone(),
                Lists {
                    before: before.clone(),
                    after: after.clone(),
                },
            );
        }
    }

    pub fn warn(&mut self, warnings: &[Warning]) {
        for warning in warnings {
            if !self.warnings.contains(warning) {
                self.warnings.push(warning.clone());
            }
        }
    }

    /// Learns from a new read which unanswered writes took effect, which overwritten groups are
    /// back, and what the records say.
    pub fn review(&mut self, inventory: &Inventory, resource: &ResourceRef) {
        for now in inventory
            .endpoints(resource)
            .into_iter()
            .flat_map(|endpoints| &endpoints.found)
        {
            let id = &now.at.id;
            if let Some(sent) = self.unanswered.remove(id)
                && shows_change(&sent.before, &sent.after, &now.groups)
            {
                self.note_replaced(id, &sent.before, &sent.after);
            }
            self.history
                .overwritten
                .retain(|(endpoint, group)| endpoint != id || !now.groups.contains(group));
            for (group, entry) in Record::from_interface(&now.tags).groups {
                self.history
                    .first_seen
                    .entry((id.clone(), group))
                    .or_insert(entry.hold);
            }
        }
    }

    /// What was written, or would be, in one sentence.
    fn headline(&self, run: &Run) -> Option<Wording> {
        if self.lists.is_empty() {
            let setting = self.setting.as_ref().map(|(_, wording)| wording);
            return setting.or(self.recorded.as_ref()).cloned();
        }
        // The lists may also differ by what somebody else changed between two writes.
        let moved = self.history.moved.iter().map(|(_, group)| group);
        let name_of = |id: GroupId| {
            self.particulars
                .names
                .get(&id)
                .cloned()
                .unwrap_or_else(|| id.into())
        };
        let names = join(
            moved.cloned().collect::<Groups>().into_iter().map(name_of),
            ", ",
        );
        let noun = self
            .particulars
            .kind
            .map_or("endpoint", |kind| kind.row().endpoint_noun);
        let endpoints = count(self.lists.len(), noun);
        Some(if run.intent.is_release() {
            Wording::new("detach", "detached", &format!("{names} from {endpoints}"))
        } else {
            Wording::new("attach", "attached", &format!("{names} to {endpoints}"))
        })
    }

    /// Fills in `blank` with what was written, and with what stood in the way of the rest.
    pub fn into_outcome(
        mut self,
        run: &Run,
        mut problems: Vec<Problem>,
        blank: Outcome,
    ) -> Outcome {
        let (status, mut message) = match self.headline(run) {
            Some(wording) if run.write => (Status::Changed, wording.done),
            Some(wording) => (Status::Planned, wording.planned),
            None => (Status::Unchanged, self.particulars.as_it_is.clone()),
        };
        if let Some(cause) = self
            .particulars
            .cause
            .as_ref()
            .filter(|_| status != Status::Unchanged)
        {
            message.push_str(&format!(", since {cause}"));
        }
        let notice = self.particulars.notice.take();
        let notice = notice.filter(|_| status == Status::Changed);
        message.extend(notice.iter().map(|notice| format!("; {notice}")));
        // That one owner has nothing to do is no reason to call the others' work skipped.
        if !self.particulars.wanted.is_empty() || status != Status::Unchanged {
            for skip in
                problems.extract_if(.., |problem| problem.reason.status() == Status::Skipped)
            {
                self.warn(&[Code::OwnerSkipped.warn(skip.message)]);
            }
        }
        let lists = self
            .lists
            .into_iter()
            .map(|(target, Lists { before, after })| Change::Groups {
                target,
                before,
                after,
            });
        let outcome = Outcome {
            account: self.particulars.account.or(blank.account.clone()),
            kind: self.particulars.kind.or(blank.kind),
            name: self.particulars.name,
            probe_tag: self.particulars.probe_tag,
            wanted: self.particulars.wanted,
            owners: self.particulars.owners,
            changes: lists
                .chain(self.setting.map(|(change, _)| change))
                .collect(),
            warnings: self.warnings,
            names: self.particulars.names,
            released_for: self.particulars.released_for,
            recorded: self.particulars.recorded,
            has_notice: notice.is_some(),
            ..blank.done(status, message)
        };
        let Some(mut problem) = Problem::worst(problems) else {
            return outcome;
        };
        if !self.unanswered.is_empty() {
            let endpoints = join(self.unanswered.keys(), ", ");
            problem.message.push_str(&format!(
                "; the new list for {endpoints} may have taken effect all the same"
            ));
        }
        outcome.stopped(problem)
    }
}
