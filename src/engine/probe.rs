//! The function's side of `doctor --probe`: it tries its reads and writes under its own role, and changes nothing.

use super::Provider;
use super::gather::gather;
use crate::core::model::error::CloudError;
use crate::core::model::ids::ResourceRef;
use crate::core::model::inventory::Inventory;
use crate::core::model::problem::Code;
use crate::core::plan::outcome::{Outcome, ProbeAnswer, Running};

/// What an event says of a probe.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Probe {
    #[default]
    None,
    /// Tags may have been set, and the event does not say which. It is worked on as any other.
    Possible,
    /// Nothing but the probe's tag was set, to this value.
    Only(String),
}

impl Probe {
    pub fn is_all(&self) -> bool {
        matches!(self, Self::Only(_))
    }

    /// Adds the answer, if the event is a probe's.
    pub async fn answer(
        &self,
        provider: &impl Provider,
        resource: &ResourceRef,
        mut outcome: Outcome,
    ) -> Outcome {
        let token = match self {
            Self::None => None,
            Self::Only(token) => Some(token.clone()),
            Self::Possible => outcome.probe_tag.take(),
        };
        let Some(token) = token else { return outcome };

        // A plan stops early for storage that has no owner.
        let mut known = Inventory::default();
        let reading = gather(provider, &mut known, |known| {
            let location = &known.storage(resource)?.location;
            let first = known.endpoints(resource)?.found.first();
            if let Some(network) = first.and_then(|endpoint| endpoint.at.network.as_ref()) {
                known.groups(&location.network(network))?;
            }
            Ok(first.cloned())
        });
        let mut dry_runs = Vec::new();
        match reading.await {
            Ok(Some(endpoint)) if provider.run().write => {
                for (call, result) in provider.dry_run(&endpoint).await {
                    match result {
                        Ok(()) => dry_runs.push(call.to_owned()),
                        // A dry run can be judged otherwise than the call itself.
                        Err(error) => outcome
                            .warnings
                            .push(Code::DryRunFailed.warn(error.message)),
                    }
                }
            }
            Err(unread) if !outcome.is_unfinished() => {
                outcome = outcome.stopped(CloudError::from(unread))
            }
            Ok(_) | Err(_) => {}
        }
        Outcome {
            probe: Some(ProbeAnswer {
                token,
                running: Running::with(&provider.run().config),
                dry_runs,
            }),
            is_incidental: self.is_all(),
            ..outcome
        }
    }
}
