//! From events to outcomes: finds each event's target, merges the events of one target, and works on the rest side by side.

use futures_util::{StreamExt, stream};

use super::event::Unit;
use super::node::{self, Node};
use super::observe::{self, Memo};
use super::service::Service;
use super::target::Target;
use super::{Aws, CONCURRENCY, addon, apply, ec2};
use crate::core::attachments::Plan;
use crate::core::model::Observation;
use crate::core::outcome::{Outcome, Problem, Reason, Status};
use crate::engine::{self, Journal, Subject};
use crate::paging;

/// The outcomes of one target, and the positions of the events that asked for them.
pub struct Handled {
    pub sources: Vec<usize>,
    pub outcomes: Vec<Outcome>,
}

impl Aws {
    pub async fn handle(&self, units: Vec<(usize, Unit)>) -> Vec<Handled> {
        let resolving = stream::iter(units)
            .map(|(source, unit)| async move { (source, self.resolve(&unit.target).await, unit) });
        let mut handled = Vec::new();
        let mut merged: Vec<(Vec<usize>, Unit)> = Vec::new();
        for (source, target, unit) in resolving.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match target.map(|target| {
                (
                    merged.iter().position(|(_, other)| other.target == target),
                    target,
                )
            }) {
                Ok((Some(index), _)) => {
                    merged[index].0.push(source);
                    merged[index].1.absorb(unit);
                }
                Ok((None, target)) => merged.push((vec![source], Unit { target, ..unit })),
                Err(problem) => {
                    let outcome = self
                        .about(&unit)
                        .stopped(self.run.excuse(problem, unit.time));
                    handled.push(Handled {
                        sources: vec![source],
                        outcomes: vec![outcome],
                    });
                }
            }
        }
        let working = stream::iter(merged).map(|(sources, unit)| async move {
            Handled {
                sources,
                outcomes: self.work(&unit).await,
            }
        });
        handled.extend(working.buffered(CONCURRENCY).collect::<Vec<_>>().await);
        handled
    }

    /// Turns a mount target or an access point into its file system, and finds the service of a bare id.
    pub async fn resolve(&self, target: &Target) -> Result<Target, Problem> {
        let Target::Storage { service, id } = target else {
            return Ok(target.clone());
        };
        let is_child = id.starts_with("fsmt-") || id.starts_with("fsap-");
        let candidates = match service {
            Some(_) if !is_child => return Ok(target.clone()),
            Some(service) => &[*service][..],
            None if is_child => &[Service::Efs, Service::S3files],
            None => &[Service::Efs, Service::Fsx, Service::S3files],
        };
        let mut failure = None;
        for &service in candidates {
            let found = if is_child {
                service.parent(self, id).await
            } else {
                service.describe(self, id).await.map(|found| found.id)
            };
            match found {
                Ok(id) => return Ok(Target::storage(service, &id)),
                Err(problem) if problem.reason == Reason::Gone => {}
                Err(problem) => failure = failure.or(Some(problem)),
            }
        }
        Err(failure.unwrap_or_else(|| {
            Reason::Gone.because(format!(
                "{id} does not exist in {}",
                self.region().unwrap_or("this region")
            ))
        }))
    }

    pub(super) fn about(&self, unit: &Unit) -> Outcome {
        Outcome {
            resource: Some(unit.target.resource()),
            kind: unit.target.kind(),
            event_id: unit.event_id.clone(),
            ..self.outcome()
        }
    }

    /// Works on a resolved target.
    pub(super) async fn work(&self, unit: &Unit) -> Vec<Outcome> {
        let about = self.about(unit);
        let handles_nodes = self.run.is_release() || self.run.config.has_node_groups();
        let outcome = match &unit.target {
            Target::Storage { .. } => {
                engine::reconcile(&self.run, &Stored { aws: self, unit }, unit.time, about).await
            }
            Target::Node(_) | Target::NodeGroup { .. } if !handles_nodes => {
                about.stopped(node::unconcerned())
            }
            Target::Node(id) => {
                engine::reconcile(&self.run, &Node { aws: self, id }, unit.time, about).await
            }
            Target::NodeGroup { cluster, name } => {
                return self.node_group(cluster, name, about).await;
            }
            Target::Addon { cluster, name } => {
                addon::reconcile(self, cluster, name, unit.time, about).await
            }
        };
        vec![outcome]
    }

    async fn node_group(&self, cluster: &str, name: &str, about: Outcome) -> Vec<Outcome> {
        if !self.run.is_release() && self.run.config.node_terms(cluster, name).is_empty() {
            return vec![about.stopped(node::unconcerned())];
        }
        let filters = [("tag:eks:nodegroup-name", name)];
        let mut nodes = match paging::all(|token| ec2::instances(self, &filters, token)).await {
            Ok(nodes) => nodes,
            Err(problem) => return vec![about.stopped(problem)],
        };
        nodes.retain(|instance| {
            node::is_listed(self, instance)
                && node::membership(instance).is_some_and(|(claim, _)| claim.name == cluster)
        });
        if nodes.is_empty() {
            return vec![about.done(
                Status::Unchanged,
                "it has no running node yet; each is handled as it launches",
            )];
        }
        self.sweep_nodes(nodes, &about).await
    }

    /// One piece of storage or one node as it is now, for commands that only look.
    pub async fn observe(&self, target: &Target) -> Result<Observation, Problem> {
        match self.resolve(target).await? {
            Target::Node(id) => Node { aws: self, id: &id }.observe().await,
            target => {
                Stored {
                    aws: self,
                    unit: &Unit::new(target),
                }
                .observe()
                .await
            }
        }
    }
}

/// A file system or a cache, as a subject of the attachments planner.
struct Stored<'a> {
    aws: &'a Aws,
    unit: &'a Unit,
}

impl Subject for Stored<'_> {
    async fn observe(&self) -> Result<Observation, Problem> {
        let Self { aws, unit } = *self;
        let Target::Storage {
            service: Some(service),
            id,
        } = &unit.target
        else {
            return Err(Reason::IrrelevantEvent
                .because(format!("{} is not storage", unit.target.resource())));
        };
        let file_system = service.describe(aws, id).await?;
        let mut located = [observe::locate(aws, *service, file_system, |_| true).await?];
        observe::read_endpoints(aws, &mut located).await?;
        let [mut located] = located;
        if aws.run.is_fresh(unit.time) {
            let unlisted = unit
                .created
                .iter()
                .filter(|id| !located.lists(id))
                .cloned()
                .collect::<Vec<_>>();
            located.storage.unseen.extend(unlisted);
        }
        observe::complete(aws, &located, Some(unit), &Memo::default()).await
    }

    async fn apply(
        &self,
        seen: &Observation,
        plan: &Plan,
        journal: &mut Journal,
    ) -> Result<(), Problem> {
        apply::apply(self.aws, &seen.storage, plan, journal).await
    }
}
