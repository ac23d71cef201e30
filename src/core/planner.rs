//! The way into the planners: which resources a sweep takes, and which planner has each.

use super::ids::ResourceRef;
use super::inventory::{Inventory, Known};
use super::kinds::{Category, Service};
use super::observation::Observation;
use super::outcome::{Problem, Reason};
use super::owner::Owner;
use super::plan::Plan;
use super::policy::Config;
use super::request::{Intent, Request};
use super::resources::State;
use super::{addon, attachments, fuse, node, release, teardown};

pub fn plan(inventory: &Inventory, request: &Request) -> Known<Plan> {
    match request.resource.service.row().category {
        Category::Storage => plan_groups(inventory, request),
        Category::Node => {
            let Request {
                resource,
                intent,
                config,
                ..
            } = request;
            if is_served(resource.service, intent, config)
                && node::is_node_concerned(inventory.tags(resource)?, intent, config)
            {
                plan_groups(inventory, request)
            } else {
                Ok(Plan::stopped_by(no_node_groups_entry()))
            }
        }
        Category::Addon => addon::plan(inventory, request),
        Category::Cluster => fuse::plan(inventory, request),
    }
}

fn plan_groups(inventory: &Inventory, request: &Request) -> Known<Plan> {
    let observation = Observation::of(inventory, request)?;
    match request.intent {
        Intent::Attach | Intent::Resume => attachments::plan(&observation, request),
        Intent::Release(scope) => release::plan(&observation, scope, request),
        Intent::Teardown(ending) => teardown::plan(&observation, ending, request),
    }
}

/// The cluster of a setting, which is known without a read.
pub fn owner_by_name(resource: &ResourceRef) -> Option<Owner> {
    match resource.service.row().category {
        Category::Storage | Category::Node => None,
        Category::Addon => Some(addon::owner(resource)),
        Category::Cluster => Some(fuse::owner(resource)),
    }
}

pub fn no_node_groups_entry() -> Problem {
    Reason::IrrelevantEvent.because("no node_groups entry of the configuration concerns it")
}

/// Whether any of a service's resources can have something to do.
fn is_served(service: Service, intent: &Intent, config: &Config) -> bool {
    match service.row().category {
        Category::Storage | Category::Cluster => true,
        Category::Node => intent.is_release() || config.has_node_groups(),
        Category::Addon => !intent.is_release() && config.has_addons(),
    }
}

/// Whether a sweep lists a service's resources.
pub fn is_listed(service: Service, intent: &Intent, config: &Config) -> bool {
    is_served(service, intent, config) && !config.ignores_all(service.row().kinds)
}

/// Whether a listed resource gets an outcome. Nodes are many, so those with nothing to do get none.
pub fn is_swept(
    listing: &Inventory,
    resource: &ResourceRef,
    intent: &Intent,
    config: &Config,
) -> bool {
    if resource.service.row().category != Category::Node {
        return true;
    }
    let is_in_a_state_to_change = listing
        .storage(resource)
        .is_ok_and(|node| match node.state {
            State::Ready => true,
            // A stopped node still holds its groups.
            State::Stopped => intent.is_release(),
            _ => false,
        });
    is_in_a_state_to_change
        && listing
            .tags(resource)
            .is_ok_and(|tags| node::is_node_concerned(tags, intent, config))
}

#[cfg(test)]
mod tests;
