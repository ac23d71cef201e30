//! Carries out a plan on AWS, in an order that a cut at any call leaves for the next run to finish:
//! record the intent, check, replace the list, read it back, write the summary, check, and confirm the record.

use std::cell::RefCell;

use futures_util::{StreamExt, stream};

use super::service::Service;
use super::{Aws, CONCURRENCY, ec2};
use crate::core::attachments::{Plan, Step};
use crate::core::model::{Endpoint, Groups, Storage};
use crate::core::outcome::{Problem, Status};
use crate::core::record::Record;
use crate::core::summary::TagUpdate;
use crate::engine::Journal;

pub async fn apply(
    aws: &Aws,
    storage: &Storage,
    plan: &Plan,
    journal: &mut Journal,
) -> Result<(), Problem> {
    let writer = Writer {
        aws,
        service: Service::of(storage.kind),
        journal: RefCell::new(journal),
    };
    let replaced: Vec<_> = stream::iter(&plan.steps)
        .map(|step| writer.replace(step))
        .buffered(CONCURRENCY)
        .collect()
        .await;
    let mut summary = Ok(());
    if let Some(service) = writer.service
        && plan.summary != TagUpdate::default()
        && replaced.iter().all(Result::is_ok)
    {
        summary = service.update_tags(aws, storage, &plan.summary).await;
        // If it may pass, the next round writes it. If not, the record is confirmed anyway: a group that stayed
        // `pending` would be put back whenever somebody removed it.
        if summary
            .as_ref()
            .is_err_and(|problem| problem.transient || problem.reason.status() == Status::Waiting)
        {
            return summary;
        }
    }
    // One endpoint that fails does not keep the others' records from being confirmed.
    let done = plan
        .steps
        .iter()
        .zip(&replaced)
        .filter(|(_, result)| result.is_ok());
    let confirmed: Vec<_> = stream::iter(done)
        .map(|(step, _)| writer.confirm(step))
        .buffered(CONCURRENCY)
        .collect()
        .await;
    let mut problems: Vec<Problem> = replaced
        .into_iter()
        .chain(confirmed)
        .chain([summary])
        .filter_map(Result::err)
        .collect();
    problems.dedup_by_key(|problem| problem.reason);
    Problem::worst(problems).map_or(Ok(()), Err)
}

struct Writer<'a> {
    aws: &'a Aws,
    /// `None` for a node, which has no summary and whose list is on its interface.
    service: Option<Service>,
    journal: RefCell<&'a mut Journal>,
}

impl Writer<'_> {
    async fn replace(&self, step: &Step) -> Result<(), Problem> {
        let endpoint = &step.endpoint;
        self.record(step, &endpoint.record, &step.intent).await?;
        if !step.changes_groups() {
            return Ok(());
        }
        expect(step, &self.read(step).await?, &endpoint.groups)?;
        let answer = match self.service {
            Some(service) => {
                service
                    .set_groups(self.aws, &endpoint.id, &step.groups)
                    .await
            }
            None => ec2::set_groups(self.aws, &endpoint.id, &step.groups).await,
        };
        self.journal.borrow_mut().sent(step, &answer);
        answer?;
        let now = self.read(step).await?;
        self.journal.borrow_mut().read_back(step, &now);
        expect(step, &now, &step.groups)
    }

    async fn confirm(&self, step: &Step) -> Result<(), Problem> {
        if step.record == step.intent {
            return Ok(());
        }
        // The list or the record may have changed while the summary was written.
        expect(step, &self.read(step).await?, &step.groups)?;
        self.record(step, &step.intent, &step.record).await
    }

    async fn record(&self, step: &Step, old: &Record, new: &Record) -> Result<(), Problem> {
        let tags = old.interface_update(new);
        if !tags.is_empty() {
            ec2::tag(self.aws, &step.endpoint.holder, &tags).await?;
            // An intent alone is no result.
            if !step.changes_groups() {
                self.journal.borrow_mut().tagged();
            }
        }
        Ok(())
    }

    async fn read(&self, step: &Step) -> Result<Endpoint, Problem> {
        let Endpoint { id, holder, .. } = &step.endpoint;
        let found = ec2::interfaces_by_id(self.aws, &[holder]).await?;
        found
            .first()
            .map(|interface| interface.as_endpoint(id))
            .ok_or_else(|| Problem::stale(id))
    }
}

/// Fails as stale unless the endpoint has these groups, and the step's intent as its record.
fn expect(step: &Step, now: &Endpoint, groups: &Groups) -> Result<(), Problem> {
    if now.groups == *groups && now.record == step.intent {
        Ok(())
    } else {
        Err(Problem::stale(&now.id))
    }
}
