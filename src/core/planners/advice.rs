//! Advice for a person: that another tool may undo a change, or that a release shuts out a running cluster.

use std::fmt;

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::kinds::Kind;
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::ids::Tags;
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::problem::{Code, Warning};
use crate::core::ownership::liveness::ClusterLiveness;
use crate::core::ownership::observation::Observation;
use crate::core::ownership::rules::sign_of_driver;
use crate::core::plan::edit::{Decision, Edit};
use crate::core::request::Request;

/// CloudFormation puts this on all that it makes and can tag, and nobody else can.
pub const STACK_TAG: &str = "aws:cloudformation:stack-name";
/// How a creation token starts that the AWS provider made up.
pub const TERRAFORM_TOKEN: &str = "terraform-";

const TOOLS: [&str; 4] = ["terraform", "opentofu", "tofu", "terragrunt"];
/// The record on OCI, as `ignore_changes` names it.
/// A module cannot be given a `lifecycle` block.
const EFS_MODULES: &str = " (in terraform-aws-modules/efs, mount_targets.*.security_groups; in Cloud Posse's efs, associated_security_group_ids)";
const RECORD_TAGS: &str =
    r#"freeform_tags["mountlink:result:owners"], freeform_tags["mountlink:result:record"]"#;

/// The tool that seems to manage a piece of storage.
pub enum Manager {
    /// With the name of the stack.
    CloudFormation(String),
    /// With the sign of it.
    Terraform(String),
}

impl Manager {
    pub fn of(observation: &Observation) -> Option<Self> {
        // A node's tags come from its launch template, and no tool reads its groups back.
        if observation.storage.kind.category() != Category::Storage {
            return None;
        }
        let token = observation.storage.creation_token.as_deref();
        let stack = observation.tags.get(STACK_TAG).cloned();
        let terraform = || sign_of_terraform(token, observation.tags).map(Self::Terraform);
        stack.map(Self::CloudFormation).or_else(terraform)
    }
}

impl fmt::Display for Manager {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::CloudFormation(stack) => write!(f, "the CloudFormation stack {stack} made it"),
            Self::Terraform(sign) => write!(f, "Terraform seems to manage it ({sign})"),
        }
    }
}

/// Whether this attachment may be one of many. On OCI an apply can strip the record together with the group, and
/// what it leaves cannot be told from storage that has only just got its owner.
pub fn may_repeat(observation: &Observation, decision: &Decision, request: &Request) -> bool {
    let is_first = |edit: &Edit| edit.changes_groups() && edit.endpoint.record.groups.is_empty();
    // A sweep may come first, or find what a lost event was about.
    let may_follow_an_apply = if request.follows_update {
        sign_of_driver(observation.storage, observation.tags).is_none()
    } else {
        request.is_swept && Manager::of(observation).is_some()
    };
    observation.storage.kind.cloud() == Cloud::Oci
        && may_follow_an_apply
        && decision.edits.iter().any(is_first)
}

pub fn notice_of_repeat() -> String {
    format!(
        "it had no record, so if this recurs after each Terraform apply, add nsg_ids, {RECORD_TAGS} to its ignore_changes"
    )
}

pub fn released_but_running(
    observation: &Observation,
    decision: &Decision,
) -> Evidence<Vec<Warning>> {
    let mut warnings = Vec::new();
    for owner in &observation.owners.found {
        let Some(groups) = decision.released_by.get(&owner.label()) else {
            continue;
        };
        if attempt(ClusterLiveness::of(observation, &owner.label()))?
            .is_ok_and(|life| life.is_running())
        {
            warnings.push(Code::ReleasedButRunning.warn(format!(
                "{0} is running, and {1} was released for it: `mountlink apply --resume {2}` attaches it again; if {0} should stay out, remove what names it as an owner ({3})",
                owner.name(),
                observation.names_of(groups),
                observation.storage.id,
                owner.evidence
            )));
        }
    }
    Ok(warnings)
}

/// Only where the tool reads the list of groups back, and so would undo the change.
pub fn managed_elsewhere(observation: &Observation, decision: &Decision) -> Option<Warning> {
    let storage = observation.storage;
    let argument = storage.kind.row().reverting_argument?;
    let added = decision.added_groups();
    if added.is_empty() {
        return None;
    }
    let (ids, noun) = (join(&added, ", "), storage.kind.row().endpoint_noun);
    let manager = Manager::of(observation)?;
    let message = match manager {
        Manager::CloudFormation(_) => format!(
            "{manager}, and sets the groups anew when it updates or replaces a {noun}: add {ids} to the SecurityGroups of each"
        ),
        Manager::Terraform(_) => {
            let record = (storage.kind.cloud() == Cloud::Oci).then_some(RECORD_TAGS);
            let modules = if storage.kind == Kind::Efs {
                EFS_MODULES
            } else {
                ""
            };
            format!(
                "{manager}, and its next apply may take {ids} off again: list that in each {noun}'s {argument}{modules}; outside a module, `lifecycle {{ ignore_changes = [{}] }}` works too",
                join([argument].into_iter().chain(record), ", ")
            )
        }
    };
    Some(Code::ManagedElsewhere.warn(message))
}

/// No cloud says who manages a resource, so these are only signs.
fn sign_of_terraform(token: Option<&str>, tags: &Tags) -> Option<String> {
    if let Some(token) = token.filter(|token| token.starts_with(TERRAFORM_TOKEN)) {
        return Some(format!("its creation token is {token}"));
    }
    let (key, value) = tags
        .iter()
        .find(|(key, value)| names_terraform(key, value))?;
    Some(format!("it has the tag {key}={value}"))
}

/// Whether a tag is one of those that teams commonly add to what Terraform manages.
pub fn names_terraform(key: &str, value: &str) -> bool {
    let letters = |text: &str| {
        text.to_lowercase()
            .replace(|c: char| !c.is_alphanumeric(), "")
    };
    let (key, value) = (letters(key), letters(value));
    let says_who = ["managedby", "createdby", "provisionedby", "provisioner"];
    let is_yes = ["true", "yes", "on", "1"].contains(&&*value);
    (TOOLS.iter().any(|tool| key.ends_with(tool)) && is_yes)
        || (says_who.iter().any(|end| key.ends_with(end)) && TOOLS.contains(&&*value))
}
