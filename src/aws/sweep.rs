//! Sweeps a region a page at a time. A page is observed in bulk, and only what needs a write is observed again alone.

use futures_util::{StreamExt, stream};
use serde::{Deserialize, Serialize};

use super::ec2::{self, Instance};
use super::event::Unit;
use super::observe::{self, Memo};
use super::service::{FileSystem, Service};
use super::target::Target;
use super::{Aws, CONCURRENCY, eks, node};
use crate::core::model::{Kind, Observation, Storage};
use crate::core::outcome::{Outcome, Problem, Reason};
use crate::engine;
use crate::paging::Page;

/// One list that a sweep goes through.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Source {
    Nodes,
    Addons,
    #[serde(untagged)]
    Storage(Service),
}

/// One page of a source.
pub enum Listing {
    Storage(Service, Vec<FileSystem>),
    Nodes(Vec<Instance>),
    Addons(Vec<Target>),
}

impl Listing {
    pub fn is_empty(&self) -> bool {
        match self {
            Self::Storage(_, items) => items.is_empty(),
            Self::Nodes(items) => items.is_empty(),
            Self::Addons(items) => items.is_empty(),
        }
    }
}

impl Aws {
    pub(super) fn sources(&self) -> Vec<Source> {
        let (config, releasing) = (&self.run.config, self.run.is_release());
        let swept = |kinds: &[Kind]| !config.ignores_all(kinds);
        let mut sources: Vec<_> = Service::ALL
            .into_iter()
            .filter(|service| swept(service.kinds()))
            .map(Source::Storage)
            .collect();
        // A release may come after the configuration that named the node groups is gone.
        sources.extend(
            ((releasing || config.has_node_groups()) && swept(&[Kind::EksNode]))
                .then_some(Source::Nodes),
        );
        sources.extend(
            (!releasing && config.has_addons() && swept(&[Kind::EksAddon]))
                .then_some(Source::Addons),
        );
        sources
    }

    /// The whole sweep in this process. `report` gets each outcome as its page ends.
    pub async fn sweep(&self, mut report: impl FnMut(Outcome)) {
        let aws = self.with(self.run.paced());
        for source in aws.sources() {
            let mut token = None;
            loop {
                match aws.listing(source, token.clone()).await {
                    Ok((listing, next)) => {
                        aws.sweep_page(listing)
                            .await
                            .into_iter()
                            .for_each(&mut report);
                        token = next.filter(|next| Some(next) != token.as_ref());
                    }
                    Err(problem) => {
                        report(aws.outcome().stopped(problem));
                        break;
                    }
                }
                if token.is_none() {
                    break;
                }
            }
        }
    }

    /// One page, and the token of the next.
    pub(super) async fn listing(
        &self,
        source: Source,
        token: Option<String>,
    ) -> Result<(Listing, Option<String>), Problem> {
        let page = match source {
            Source::Storage(service) => service
                .page(self, token)
                .await
                .map(|page| (Listing::Storage(service, page.items), page.next)),
            Source::Nodes => {
                let filters = [("tag-key", node::NODE_GROUP_TAG)];
                ec2::instances(self, &filters, token)
                    .await
                    .map(|Page { mut items, next }| {
                        items.retain(|instance| node::is_listed(self, instance));
                        (Listing::Nodes(items), next)
                    })
            }
            Source::Addons => eks::names(self, token).await.map(|page| {
                let addons = page.items.iter().flat_map(|cluster| {
                    let names = self.run.config.addon_values(cluster).into_keys();
                    names.map(|name| Target::Addon {
                        cluster: cluster.clone(),
                        name: name.to_owned(),
                    })
                });
                (Listing::Addons(addons.collect()), page.next)
            }),
        };
        // A list that is "not found" is a fault, not an empty list.
        page.map_err(|problem| {
            if problem.reason == Reason::Gone {
                Reason::CloudError.because(problem.message)
            } else {
                problem
            }
        })
    }

    pub(super) async fn sweep_page(&self, listing: Listing) -> Vec<Outcome> {
        match listing {
            Listing::Storage(service, file_systems) => {
                self.sweep_storage(service, file_systems).await
            }
            Listing::Nodes(instances) => self.sweep_nodes(instances, &self.outcome()).await,
            Listing::Addons(targets) => {
                let working = stream::iter(targets)
                    .map(|target| async { self.work(&Unit::new(target)).await });
                working.buffered(CONCURRENCY).concat().await
            }
        }
    }

    async fn sweep_storage(&self, service: Service, file_systems: Vec<FileSystem>) -> Vec<Outcome> {
        let about = |id: &str, kind| Outcome {
            resource: Some(id.to_owned()),
            kind: Some(kind),
            ..self.outcome()
        };
        // A release goes by the record alone, which is there even when the tags that named an owner are not.
        let worthwhile = |storage: &Storage| {
            self.run.is_release() || !storage.is_ignored() && observe::may_be_owned(self, storage)
        };
        let locating = stream::iter(file_systems).map(|file_system| async {
            let about = about(&file_system.id, file_system.kind);
            observe::locate(self, service, file_system, worthwhile)
                .await
                .map_err(|problem| about.stopped(problem))
        });
        let (mut located, mut outcomes) = (Vec::new(), Vec::new());
        for result in locating.buffered(CONCURRENCY).collect::<Vec<_>>().await {
            match result {
                Ok(one) => located.push(one),
                Err(outcome) => outcomes.push(outcome),
            }
        }
        let (endpoints, memo) = (
            observe::read_endpoints(self, &mut located).await,
            Memo::default(),
        );
        let settling = stream::iter(&located).map(|one| async {
            let about = about(&one.storage.id, one.storage.kind);
            let seen = async {
                endpoints
                    .clone()
                    .and(observe::complete(self, one, None, &memo).await)
            };
            match seen.await {
                Ok(seen) => {
                    self.settle(&seen, Target::storage(service, &one.storage.id), about)
                        .await
                }
                Err(problem) => vec![about.stopped(problem)],
            }
        });
        outcomes.extend(settling.buffered(CONCURRENCY).concat().await);
        outcomes
    }

    pub(super) async fn sweep_nodes(
        &self,
        instances: Vec<Instance>,
        about: &Outcome,
    ) -> Vec<Outcome> {
        let about = |id: &str| Outcome {
            resource: Some(id.to_owned()),
            kind: Some(Kind::EksNode),
            ..about.clone()
        };
        match node::observe(self, &instances, &Memo::default()).await {
            Ok(all) => {
                let settling = stream::iter(&all).map(|seen| {
                    self.settle(
                        seen,
                        Target::Node(seen.storage.id.clone()),
                        about(&seen.storage.id),
                    )
                });
                settling.buffered(CONCURRENCY).concat().await
            }
            Err(problem) => instances
                .iter()
                .map(|instance| about(&instance.id).stopped(problem.clone()))
                .collect(),
        }
    }

    async fn settle(&self, seen: &Observation, target: Target, about: Outcome) -> Vec<Outcome> {
        let unit = Unit {
            event_id: about.event_id.clone(),
            ..Unit::new(target)
        };
        match engine::conclude(&self.run, seen, about) {
            Some(outcome) => vec![outcome],
            None => Box::pin(self.work(&unit)).await,
        }
    }
}
