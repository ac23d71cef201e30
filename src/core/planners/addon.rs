//! The planner for the values of an EKS add-on. The add-on's version is never changed.

use serde_json::{Map, Value, json};

use crate::core::catalog::drivers::DRIVERS;
use crate::core::config::settings::{self, Decision};
use crate::core::join;
use crate::core::model::cluster::Claim;
use crate::core::model::ids::{ResourceRef, Tags};
use crate::core::model::inventory::{Evidence, Inventory};
use crate::core::model::problem::{Problem, Reason};
use crate::core::model::resources::{Addon, Proposal, is_ignored};
use crate::core::ownership::owner::Owner;
use crate::core::plan::condition::Condition;
use crate::core::plan::outcome::Change;
use crate::core::plan::{Effect, Operation, Plan, Step, Wording};
use crate::core::request::{Intent, Request};

const APPLIED: &str = "mountlink:result:applied";

/// The cluster and the add-on in an id of the form `CLUSTER/ADDON`.
pub fn names(resource: &ResourceRef) -> (&str, &str) {
    resource.id.split_once('/').unwrap_or_default()
}

pub fn owner(resource: &ResourceRef) -> Owner {
    Owner::named(Claim::new(
        names(resource).0,
        "the add-on is installed in it",
    ))
}

pub fn plan(inventory: &Inventory, request: &Request) -> Evidence<Plan> {
    let (cluster, name) = names(request.resource);
    let wanted = request.config.addon_values(cluster).remove(name);
    let Some(wanted) = wanted.filter(|_| !request.intent.is_release()) else {
        return Ok(Plan::stopped_by(
            Reason::IrrelevantEvent.because("no addons entry of the configuration concerns it"),
        ));
    };
    let keys = join(settings::leaves(&wanted), ", ");
    let mut plan = Plan::default();
    plan.particulars.owners = vec![owner(request.resource)];
    plan.particulars.as_it_is = format!("it already has the wanted {keys}");

    let planner = Planner {
        inventory,
        request,
        addon: inventory.addon(request.resource)?,
        name,
        wanted,
        keys,
    };
    match planner.current_values() {
        Ok(current) => planner.decide(current, &mut plan)?,
        Err(problem) => plan.problems.push(problem),
    }
    Ok(plan)
}

struct Planner<'a> {
    inventory: &'a Inventory,
    request: &'a Request<'a>,
    addon: &'a Addon,
    name: &'a str,
    wanted: Value,
    /// The wanted keys, for messages.
    keys: String,
}

impl Planner<'_> {
    /// The add-on's values, if it is in a state to be worked on.
    fn current_values(&self) -> Result<&Value, Problem> {
        if is_ignored(&self.addon.tags)
            || self
                .request
                .config
                .ignores_all(self.request.resource.service.row().kinds)
        {
            return Err(Reason::Ignored
                .because("it is tagged mountlink:ignore, or ignore_kinds lists eks_addon"));
        }
        let reason = match self.addon.status.as_str() {
            "CREATING" => Reason::NotReady,
            "UPDATING" => Reason::Busy,
            "DELETING" | "DELETE_FAILED" | "CREATE_FAILED" => Reason::Gone,
            _ => {
                return self
                    .addon
                    .values
                    .as_ref()
                    .map_err(|cause| Reason::SchemaMismatch.because(cause.to_string()));
            }
        };
        Err(reason.because(format!("{} is {}", self.name, self.addon.status)))
    }

    fn has_failed_update(&self) -> bool {
        self.addon.status == "UPDATE_FAILED"
    }

    fn decide(&self, current: &Value, plan: &mut Plan) -> Evidence<()> {
        let applied = self.addon.tags.get(APPLIED).map(String::as_str);
        match settings::decide(current, &self.wanted, applied, self.request.overrules()) {
            Decision::Keep => {}
            Decision::Contested => plan.problems.push(Reason::Contested.because(format!(
                "somebody changed {} from what mountlink applied: if Terraform did, put the values in configuration_values or put that in ignore_changes, then run `mountlink apply --resume {}`",
                self.keys, self.request.resource.id
            ))),
            // It shows the values of the update that failed, and does not run with them.
            Decision::Mark if self.has_failed_update() => self.update(current, current.clone(), plan)?,
            Decision::Mark => plan.take_step(self.mark()),
            Decision::Apply(merged) => self.update(current, merged, plan)?,
        }
        Ok(())
    }

    fn mark(&self) -> Step {
        let operation = Operation::Tag {
            resource: self.request.resource.clone(),
            arn: self.addon.arn.clone(),
            tags: Tags::from([(APPLIED.to_owned(), settings::mark(&self.wanted))]),
        };
        let wording = Wording::new(
            "record",
            "recorded",
            &format!("that it has the wanted {}", self.keys),
        );
        Step::new(operation, Effect::Recorded(wording))
    }

    fn update(&self, current: &Value, merged: Value, plan: &mut Plan) -> Evidence<()> {
        if let Some(problem) = self.refuse_update(&merged)? {
            plan.problems.push(problem);
            return Ok(());
        }
        let resource = || self.request.resource.clone();
        let effect = Effect::Setting {
            // The other values are somebody else's, and may be secret.
            change: Change::Setting {
                target: self.name.to_owned(),
                before: settings::part(current, &self.wanted),
                after: self.wanted.clone(),
            },
            sent: format!("sent an update of {}", self.keys),
            wording: Wording::new("set", "set", &self.keys),
        };
        // An update that names no role takes the add-on's role away.
        let operation = Operation::UpdateAddon {
            resource: resource(),
            values: merged,
            role: self.addon.role.clone(),
        };
        let untouched = Condition::AddonUntouched {
            resource: resource(),
            was: self.addon.clone().into(),
        };
        plan.take_step(
            Step::new(operation, effect)
                .only_if(untouched)
                .until(Condition::JobDone {
                    resource: resource(),
                }),
        );
        plan.has_sequel = true;
        Ok(())
    }

    fn refuse_update(&self, merged: &Value) -> Evidence<Option<Problem>> {
        if self.request.history.updated {
            return Ok(Some(
                Reason::Busy.because("the update ended without those values on the add-on"),
            ));
        }
        // Every delivery and every sweep would otherwise send a production cluster the same failing update.
        if self.has_failed_update() && *self.request.intent != Intent::Resume {
            return Ok(Some(Reason::UpdateFailed.because(format!(
                "its last update failed, so no other is sent: see its health issues, then run `mountlink apply --resume {}`",
                self.request.resource.id
            ))));
        }
        let installed = &self.addon.version;
        let objections = self.objections(installed, merged)?;
        if objections.is_empty() {
            return Ok(None);
        }
        let remedy = match self.first_version_for(merged)? {
            Some(version) => format!(
                "{version} is the lowest version for this cluster that accepts the values: upgrade the add-on to it"
            ),
            None => advice_without_a_version(self.name, &self.wanted),
        };
        let message = format!(
            "in the schema of {installed}, {}; {remedy}",
            objections.join("; ")
        );
        Ok(Some(Reason::SchemaMismatch.because(message)))
    }

    fn objections(&self, version: &str, values: &Value) -> Evidence<&Vec<String>> {
        self.inventory.objections(&Proposal {
            addon: self.name.to_owned(),
            version: version.to_owned(),
            values: values.to_string(),
        })
    }

    fn first_version_for(&self, values: &Value) -> Evidence<Option<&String>> {
        let mut later: Vec<&String> = self
            .inventory
            .addon_versions(self.request.resource)?
            .iter()
            .collect();
        later.retain(|version| numbers(version) > numbers(&self.addon.version));
        later.sort_by_key(|version| numbers(version));
        for version in later {
            if self.objections(version, values)?.is_empty() {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }
}

/// The numbers in a version such as `v2.0.10-eksbuild.1`, by which versions are ordered.
fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}

/// For a driver whose workloads are known, the advice has the commands that set the values directly.
fn advice_without_a_version(addon: &str, wanted: &Value) -> String {
    let drivers = DRIVERS.iter().filter(|driver| driver.addon == addon);
    let workloads = drivers.flat_map(|driver| {
        driver
            .workloads
            .iter()
            .map(|workload| (workload, driver.container))
    });
    let commands = workloads.filter_map(|((part, workload), container)| {
        let patch = patch(wanted[part].as_object()?, container)?
            .to_string()
            .replace('\'', r"'\''");
        Some(format!(
            "`kubectl -n kube-system patch {workload} --patch '{patch}'`"
        ))
    });
    let commands = join(commands, " and ");
    if commands.is_empty() {
        return "no later version accepts the values: correct them in the configuration".to_owned();
    }
    format!(
        "no later version accepts the values: take them out of the configuration and run {commands}"
    )
}

/// The strategic merge patch that does what one part's chart values would.
fn patch(values: &Map<String, Value>, container: &str) -> Option<Value> {
    let mut patch = Value::Null;
    for (key, value) in values {
        let spec = match key.as_str() {
            "replicaCount" => json!({"replicas": value}),
            "resources" => {
                json!({"template": {"spec": {"containers": [{"name": container, "resources": value}]}}})
            }
            "affinity"
            | "topologySpreadConstraints"
            | "nodeSelector"
            | "tolerations"
            | "priorityClassName" => {
                json!({"template": {"spec": {key: value}}})
            }
            _ => continue,
        };
        settings::merge(&mut patch, &json!({"spec": spec}));
    }
    (!patch.is_null()).then_some(patch)
}

#[cfg(test)]
mod tests;
