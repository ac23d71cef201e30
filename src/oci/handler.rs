//! From events, OCIDs and sweeps to outcomes.

use std::collections::BTreeSet;

use jiff::Timestamp;
use serde_json::Value;

use super::storage::{self, Resource, SERVICES, Service};
use super::subject::Stored;
use super::{Oci, event};
use crate::core::model::{Observation, Storage};
use crate::core::outcome::{Outcome, Problem, Reason, Status};
use crate::core::owner::{self, DRIVER_PREFIX};
use crate::engine::{self, Subject};

impl Oci {
    /// With `wait`, a mount target that is not ready is tried until the deadline, since OCI delivers no event again.
    pub async fn handle(&self, event: Result<Value, Problem>, wait: bool) -> Vec<Outcome> {
        let about = Outcome {
            event_id: event.as_ref().ok().and_then(event::id),
            ..self.outcome()
        };
        match event
            .as_ref()
            .map_err(Clone::clone)
            .and_then(|event| Ok((event::resource(event)?, event::time(event))))
        {
            Ok((ocid, time)) => self.work(ocid, time, wait, about).await,
            Err(problem) => vec![about.stopped(problem)],
        }
    }

    /// Works on a mount target or a Lustre file system, or on the mount targets of a file system or an export.
    pub async fn work(
        &self,
        ocid: &str,
        event_time: Option<Timestamp>,
        wait: bool,
        about: Outcome,
    ) -> Vec<Outcome> {
        let about = Outcome {
            resource: Some(ocid.to_owned()),
            ..about
        };
        let ids = match self.resolve(ocid, event_time).await {
            Ok(ids) if ids.is_empty() => {
                return vec![about.done(Status::Unchanged, "it has no mount target yet")];
            }
            Ok(ids) => ids,
            Err(problem) => return vec![about.stopped(problem)],
        };
        let mut outcomes = Vec::new();
        for (id, service) in ids.iter().filter_map(|id| Some((id, Service::of(id)?))) {
            let subject = Stored {
                oci: self,
                service,
                id,
                event_time,
            };
            let about = Outcome {
                resource: Some(id.clone()),
                kind: Some(service.kind),
                ..about.clone()
            };
            let reconcile =
                async || engine::reconcile(&self.run, &subject, event_time, about.clone()).await;
            outcomes.push(if wait {
                self.run.until_ready(reconcile).await
            } else {
                reconcile().await
            });
        }
        outcomes
    }

    /// The OCIDs of the things that hold groups for this one.
    pub async fn resolve(
        &self,
        ocid: &str,
        event_time: Option<Timestamp>,
    ) -> Result<BTreeSet<String>, Problem> {
        match Service::of(ocid) {
            Some(_) => Ok([ocid.to_owned()].into()),
            None => storage::mount_targets_of(self, ocid, event_time).await,
        }
    }

    /// A mount target or a Lustre file system as it is now, for commands that only look.
    pub async fn observe(&self, id: &str) -> Result<Observation, Problem> {
        let service = Service::of(id)
            .ok_or_else(|| Reason::IrrelevantEvent.because(format!("{id} holds no groups")))?;
        Stored {
            oci: self,
            service,
            id,
            event_time: None,
        }
        .observe()
        .await
    }

    /// `compartment` and those of the configuration.
    pub fn compartments<'a>(&'a self, compartment: Option<&'a str>) -> BTreeSet<&'a str> {
        compartment
            .into_iter()
            .chain(self.run.config.oci_compartments.iter().map(String::as_str))
            .collect()
    }

    /// Each list that a sweep goes through: a compartment and a service that is not ignored.
    pub fn sources<'a>(&'a self, compartment: Option<&'a str>) -> Vec<(&'a str, &'static Service)> {
        let services = || {
            SERVICES
                .into_iter()
                .filter(|service| !self.run.config.ignores_all(&[service.kind]))
        };
        self.compartments(compartment)
            .into_iter()
            .flat_map(|id| services().map(move |service| (id, service)))
            .collect()
    }

    pub async fn sweep(&self, compartment: Option<&str>, mut report: impl FnMut(Outcome)) {
        let oci = self.with(self.run.paced());
        for (compartment, service) in self.sources(compartment) {
            match service.all_in(&oci, compartment).await {
                Ok(resources) => {
                    for resource in resources {
                        oci.sweep_one(service, &resource)
                            .await
                            .into_iter()
                            .for_each(&mut report);
                    }
                }
                Err(problem) => report(
                    Outcome {
                        kind: Some(service.kind),
                        ..oci.outcome()
                    }
                    .stopped(problem),
                ),
            }
        }
    }

    /// Storage that nothing in its listing could give an owner is settled without a call.
    async fn sweep_one(&self, service: &Service, resource: &Resource) -> Vec<Outcome> {
        let seen = Observation::of(Storage {
            tags: resource.tags.flat(),
            ..Storage::new(&resource.id, service.kind)
        });
        let may_be_owned = resource.display_name.starts_with(DRIVER_PREFIX)
            || owner::may_have_one(&seen.storage, &self.run.config);
        if may_be_owned || self.run.is_release() {
            return self.work(&resource.id, None, false, self.outcome()).await;
        }
        engine::conclude(&self.run, &seen, self.outcome())
            .into_iter()
            .collect()
    }
}
