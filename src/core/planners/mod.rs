//! The way into the planners: which resources a sweep takes, and which planner has each.

pub mod addon;
pub mod advice;
pub mod attachments;
pub mod closed_ports;
pub mod compact;
pub mod fuse;
pub mod release;
pub mod stale;
pub mod teardown;

use super::catalog::services::{Category, Service};
use super::config::Config;
use super::model::ids::ResourceRef;
use super::model::inventory::{Evidence, Inventory};
use super::model::problem::{Problem, Reason};
use super::model::resources::State;
use super::ownership::node;
use super::ownership::observation::Observation;
use super::ownership::owner::Owner;
use super::plan::Plan;
use super::request::{Intent, Request};

pub fn plan(inventory: &Inventory, request: &Request) -> Evidence<Plan> {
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

fn plan_groups(inventory: &Inventory, request: &Request) -> Evidence<Plan> {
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
