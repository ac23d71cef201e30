//! The warnings that only the command line gives, for a person who is about to decide.

use super::edit::Decision;
use super::ids::{Groups, Tags};
use super::inventory::{Known, attempt};
use super::join;
use super::kinds::Cloud;
use super::life::Life;
use super::observation::Observation;
use super::outcome::{Code, Warning};

/// CloudFormation puts this on all that it makes and can tag, and nobody else can.
pub const STACK_TAG: &str = "aws:cloudformation:stack-name";
/// How a creation token starts that the AWS provider made up.
pub const TERRAFORM_TOKEN: &str = "terraform-";

const TOOLS: [&str; 4] = ["terraform", "opentofu", "tofu", "terragrunt"];

pub fn warnings(observation: &Observation, decision: &Decision) -> Known<Vec<Warning>> {
    let mut warnings = Vec::from_iter(managed_elsewhere(observation, decision));
    for owner in &observation.owners.found {
        let Some(groups) = decision.released_by.get(&owner.label()) else {
            continue;
        };
        if attempt(Life::of(observation, &owner.label()))?.is_ok_and(|life| life.is_running()) {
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
fn managed_elsewhere(observation: &Observation, decision: &Decision) -> Option<Warning> {
    let storage = observation.storage;
    let argument = storage.kind.row().reverting_argument?;
    let edits = decision.edits.iter();
    let added: Groups = edits
        .flat_map(|edit| &edit.groups - &edit.endpoint.groups)
        .collect();
    if added.is_empty() {
        return None;
    }
    let (ids, noun) = (join(&added, ", "), storage.kind.row().endpoint_noun);
    let message = if let Some(stack) = observation.tags.get(STACK_TAG) {
        format!(
            "the CloudFormation stack {stack} made it, and sets the groups anew when it updates or replaces a {noun}: add {ids} to the SecurityGroups of each"
        )
    } else {
        let sign = sign_of_terraform(storage.creation_token.as_deref(), observation.tags)?;
        let tags = if storage.kind.cloud() == Cloud::Oci {
            r#", freeform_tags["mountlink:result:owners"], freeform_tags["mountlink:result:record"]"#
        } else {
            ""
        };
        format!(
            "Terraform seems to manage it ({sign}), and its next apply may take {ids} off again: give each {noun} the line `lifecycle {{ ignore_changes = [{argument}{tags}] }}`"
        )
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
