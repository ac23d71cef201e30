//! The command `explain`: the plan for one piece of storage, with its reasons, and whether nodes can reach it.

mod groups;
mod holders;
mod reach;
mod text;

use serde::Serialize;

use self::groups::GroupNote;
use self::reach::Reach;
use super::args::Common;
use super::job::Jobs;
use super::output::Output;
use super::reference::{self, Reference};
use super::session::Session;
use super::{Exit, Result, render};
use crate::core::error::CloudError;
use crate::core::inventory::{Inventory, Known};
use crate::core::kinds::{Category, Cloud};
use crate::core::observation::Observation;
use crate::core::outcome::{Outcome, Status};
use crate::core::request::Request;
use crate::core::{attachments, node, planner};
use crate::diagnosis::reach::Verdict;
use crate::diagnosis::survey::{Clients, Survey};
use crate::engine::Provider;
use crate::engine::gather::gather;
use crate::engine::journal::Journal;
use crate::engine::work::Target;
use crate::inspect::{clients, stored};

#[derive(Serialize)]
struct Explanation {
    #[serde(flatten)]
    outcome: Outcome,
    groups: Vec<GroupNote>,
    /// Missing for a node.
    #[serde(flatten)]
    reach: Option<Reach>,
    native_fix: Option<String>,
}

pub async fn run(common: &Common, output: &Output, id: &String) -> Result {
    let session = Session::open(common, std::slice::from_ref(id), &[]).await?;
    if let Some((cloud, group)) = reference::group(id) {
        return holders::run(&session, output, cloud, &group).await;
    }
    let reference = Reference::parse(id)?;
    let has_groups = matches!(
        reference.category(),
        Some(Category::Storage | Category::Node)
    );
    let explanations = match reference.cloud {
        Cloud::Aws if has_groups => {
            explain_all(session.aws().await?, &reference.target, clients::on_aws).await?
        }
        Cloud::Oci => explain_all(session.oci().await?, &reference.target, clients::on_oci).await?,
        Cloud::Aws | Cloud::Gcp => Vec::new(),
    };

    let mut is_in_trouble = false;
    if explanations.is_empty() {
        // A setting, or storage with no mount target, has no more to explain than its plan.
        let mut report = |outcome: Outcome, _| {
            is_in_trouble |= outcome.status >= Status::Refused;
            output.result(&outcome, || render::outcome(&outcome));
        };
        session
            .perform(
                &session.run,
                &Jobs {
                    references: vec![reference],
                    events: Vec::new(),
                },
                &mut report,
            )
            .await?;
    }
    for explanation in explanations {
        let is_unreachable = explanation
            .reach
            .as_ref()
            .is_some_and(|reach| reach.reachable == Verdict::No);
        is_in_trouble |= is_unreachable || explanation.outcome.status >= Status::Refused;
        output.result(&explanation, || text::of(&explanation));
    }
    Ok(if is_in_trouble {
        Exit::Trouble
    } else {
        Exit::Fine
    })
}

async fn explain_all<P: Provider>(
    provider: &P,
    target: &Target,
    find_clients: impl AsyncFn(&P, &Observation<'_>) -> std::result::Result<Clients, CloudError>,
) -> Result<Vec<Explanation>> {
    let (run, mut explanations) = (provider.run(), Vec::new());
    for resource in stored::resources_of(provider, target).await? {
        let request = Request::to_look_at(&resource, &run.config, &run.intent, run.clock.now());
        let mut inventory = Inventory::default();
        gather(provider, &mut inventory, |known| {
            observe(known, &request).map(drop)
        })
        .await
        .map_err(CloudError::from)?;
        let Ok(observation) = observe(&inventory, &request) else {
            continue;
        };
        if observation.storage.kind.category() == Category::Node
            && !node::is_node_concerned(observation.tags, &run.intent, &run.config)
        {
            return Err(planner::no_node_groups_entry().into());
        }
        let clients = find_clients(provider, &observation).await?;
        let explaining = gather(provider, &mut inventory, |known| {
            explain(provider, known, &request, &clients)
        });
        explanations.push(explaining.await.map_err(CloudError::from)?);
    }
    Ok(explanations)
}

/// Unlike a plan, an explanation names the groups of storage that has no owner.
fn observe<'a>(inventory: &'a Inventory, request: &Request) -> Known<Observation<'a>> {
    let mut observation = Observation::of(inventory, request)?;
    observation.add_groups()?;
    Ok(observation)
}

fn explain(
    provider: &impl Provider,
    inventory: &Inventory,
    request: &Request,
    clients: &Clients,
) -> Known<Explanation> {
    let observation = observe(inventory, request)?;
    let decision = attachments::decide(&observation, request)?;
    let survey = Survey::of(&observation, &decision, clients)?;
    let blank = Outcome {
        resource: Some(request.resource.id.clone()),
        ..provider.outcome(Some(request.resource))
    };
    let is_storage = observation.storage.kind.category() == Category::Storage;
    Ok(Explanation {
        outcome: Journal::preview(
            provider.run(),
            attachments::plan(&observation, request)?,
            blank,
        ),
        groups: groups::notes(&observation, &decision),
        reach: is_storage.then(|| Reach::of(&observation, &decision, &survey)),
        native_fix: groups::native_fix(&observation, &decision),
    })
}
