//! The values of an EKS add-on, through the settings planner. The add-on's version is never changed.

use std::time::Duration;

use aws_sdk_eks::types::{Addon, AddonStatus, ResolveConflicts, UpdateStatus};
use jiff::Timestamp;
use serde_json::{Value, json};

use super::service::the;
use super::{Aws, addon_schema, eks};
use crate::core::join;
use crate::core::model::{Kind, is_ignored};
use crate::core::outcome::{Change, Outcome, Problem, Reason, Status};
use crate::core::owner::{Claim, Owner};
use crate::core::settings::{self, Decision};
use crate::input;
use crate::paging::Page;
use crate::run::{Action, Run};

const APPLIED: &str = "mountlink:result:applied";
const LONGEST_UPDATE: Duration = Duration::from_secs(20 * 60);

pub async fn reconcile(
    aws: &Aws,
    cluster: &str,
    name: &str,
    event_time: Option<Timestamp>,
    about: Outcome,
) -> Outcome {
    let wanted = aws
        .run
        .config
        .addon_values(cluster)
        .remove(name)
        .filter(|_| !aws.run.is_release());
    let Some(wanted) = wanted else {
        return about.stopped(
            Reason::IrrelevantEvent.because("no addons entry of the configuration concerns it"),
        );
    };
    let mut outcome = Outcome {
        owners: vec![Owner::named(Claim::new(
            cluster,
            "the add-on is installed in it",
        ))],
        ..about
    };
    let subject = Subject {
        aws,
        cluster,
        name,
        wanted,
    };
    match aws
        .run
        .rounds(async || subject.settle(&mut outcome).await)
        .await
    {
        Ok(()) => outcome,
        Err(problem) => outcome.stopped(aws.run.excuse(problem, event_time)),
    }
}

struct Subject<'a> {
    aws: &'a Aws,
    cluster: &'a str,
    name: &'a str,
    wanted: Value,
}

impl Subject<'_> {
    async fn settle(&self, outcome: &mut Outcome) -> Result<(), Problem> {
        let (addon, current) = self.observe().await?;
        let applied = addon.tags().and_then(|tags| tags.get(APPLIED));
        let (write, keys) = (
            self.aws.run.write,
            join(addon_schema::leaves(&self.wanted), ", "),
        );
        match settings::decide(
            &current,
            &self.wanted,
            applied.map(String::as_str),
            self.aws.run.overrules(),
        ) {
            Decision::Keep => outcome.message = format!("it already has the wanted {keys}"),
            Decision::Contested => {
                return Err(Reason::Contested.because(format!(
                    "somebody changed {keys} from what mountlink applied: if Terraform did, put the values in configuration_values or put that in ignore_changes, then run `mountlink apply --resume {}/{}`",
                    self.cluster, self.name
                )));
            }
            // It shows the values of the update that failed, and does not run with them.
            Decision::Mark if addon.status() == Some(&AddonStatus::UpdateFailed) => {
                self.apply(&addon, &current, &current, outcome).await?
            }
            Decision::Mark if !write => outcome.say(
                Status::Planned,
                format!("would record that it has the wanted {keys}"),
            ),
            Decision::Mark => {
                self.mark(&addon).await?;
                if outcome.changes.is_empty() {
                    outcome.say(
                        Status::Changed,
                        format!("recorded that it has the wanted {keys}"),
                    );
                }
            }
            Decision::Apply(merged) => self.apply(&addon, &current, &merged, outcome).await?,
        }
        Ok(())
    }

    async fn apply(
        &self,
        addon: &Addon,
        current: &Value,
        merged: &Value,
        outcome: &mut Outcome,
    ) -> Result<(), Problem> {
        // Every delivery and every sweep would otherwise send a production cluster the same failing update.
        if addon.status() == Some(&AddonStatus::UpdateFailed)
            && !matches!(self.aws.run.action, Action::Resume)
        {
            let advice = format!(
                "see its health issues, then run `mountlink apply --resume {}/{}`",
                self.cluster, self.name
            );
            return Err(Reason::UpdateFailed.because(format!(
                "its last update failed, so no other is sent: {advice}"
            )));
        }
        self.check_schema(addon, merged).await?;
        let keys = join(addon_schema::leaves(&self.wanted), ", ");
        // The other values are somebody else's, and may be secret.
        let change = Change::Setting {
            target: self.name.to_owned(),
            before: settings::part(current, &self.wanted),
            after: self.wanted.clone(),
        };
        if !self.aws.run.write {
            outcome.changes = vec![change];
            outcome.say(Status::Planned, format!("would set {keys}"));
            return Ok(());
        }
        let update = self.update(addon, merged).await?;
        outcome.changes = vec![change];
        outcome.say(Status::Changed, format!("sent an update of {keys}"));
        self.follow(&update).await?;
        let (addon, current) = self.observe().await?;
        if matches!(
            settings::decide(&current, &self.wanted, None, false),
            Decision::Apply(_)
        ) {
            return Err(Reason::Busy.because("the update ended without those values on the add-on"));
        }
        outcome.say(Status::Changed, format!("set {keys}"));
        self.mark(&addon).await
    }

    async fn describe(&self) -> Result<Addon, Problem> {
        let call = || {
            self.aws
                .eks()
                .describe_addon()
                .cluster_name(self.cluster)
                .addon_name(self.name)
                .send()
        };
        the(
            self.name,
            self.aws.read("eks:DescribeAddon", call).await?.addon,
        )
    }

    /// The add-on and its values, if it is in a state to be worked on.
    async fn observe(&self) -> Result<(Addon, Value), Problem> {
        let addon = self.describe().await?;
        let tags = addon.tags.clone().unwrap_or_default().into_iter().collect();
        let stop = match addon.status() {
            _ if is_ignored(&tags)
                || self.aws.run.config.ignore_kinds.contains(&Kind::EksAddon) =>
            {
                return Err(Reason::Ignored
                    .because("it is tagged mountlink:ignore, or ignore_kinds lists eks_addon"));
            }
            Some(AddonStatus::Creating) => Some(Reason::NotReady),
            Some(AddonStatus::Updating) => Some(Reason::Busy),
            Some(AddonStatus::Deleting | AddonStatus::DeleteFailed | AddonStatus::CreateFailed) => {
                Some(Reason::Gone)
            }
            _ => None,
        };
        if let (Some(reason), Some(status)) = (stop, addon.status()) {
            return Err(reason.because(format!("{} is {status}", self.name)));
        }
        let values = read_values(addon.configuration_values().unwrap_or_default())?;
        Ok((addon, values))
    }

    async fn schema(&self, version: &str) -> Result<Value, Problem> {
        let call = || {
            self.aws
                .eks()
                .describe_addon_configuration()
                .addon_name(self.name)
                .addon_version(version)
                .send()
        };
        let reply = self
            .aws
            .read("eks:DescribeAddonConfiguration", call)
            .await?;
        // For a version that takes no values, EKS gives a sentence in place of a schema.
        let schema = reply
            .configuration_schema()
            .and_then(|text| serde_json::from_str(text).ok());
        Ok(schema.unwrap_or_else(|| json!({"additionalProperties": false})))
    }

    async fn check_schema(&self, addon: &Addon, merged: &Value) -> Result<(), Problem> {
        let installed = addon.addon_version().unwrap_or_default();
        let faults = addon_schema::faults(&self.schema(installed).await?, merged);
        if faults.is_empty() {
            return Ok(());
        }
        let remedy = match self.first_version_for(merged, installed).await? {
            Some(version) => format!(
                "{version} is the lowest version for this cluster that accepts the values: upgrade the add-on to it"
            ),
            None => addon_schema::without_a_version(self.name, &self.wanted),
        };
        Err(Reason::SchemaMismatch.because(format!(
            "in the schema of {installed}, {}; {remedy}",
            faults.join("; ")
        )))
    }

    async fn first_version_for(
        &self,
        values: &Value,
        installed: &str,
    ) -> Result<Option<String>, Problem> {
        let kubernetes = eks::cluster(self.aws, self.cluster.to_owned())
            .await?
            .and_then(|cluster| cluster.version);
        let request = self
            .aws
            .eks()
            .describe_addon_versions()
            .addon_name(self.name)
            .set_kubernetes_version(kubernetes);
        let listed = self.aws.list(
            "eks:DescribeAddonVersions",
            |token| request.clone().set_next_token(token).send(),
            |reply| {
                let versions = reply
                    .addons()
                    .iter()
                    .flat_map(|addon| addon.addon_versions());
                Page::new(
                    versions.filter_map(|version| version.addon_version.clone()),
                    reply.next_token(),
                )
            },
        );
        let mut versions = listed.await?;
        versions.retain(|version| numbers(version) > numbers(installed));
        versions.sort_by_key(|version| numbers(version));
        for version in versions {
            if addon_schema::faults(&self.schema(&version).await?, values).is_empty() {
                return Ok(Some(version));
            }
        }
        Ok(None)
    }

    /// Starts the update, and returns its id.
    async fn update(&self, planned_on: &Addon, merged: &Value) -> Result<String, Problem> {
        let now = self.describe().await?;
        if (&now.configuration_values, &now.addon_version)
            != (&planned_on.configuration_values, &planned_on.addon_version)
        {
            return Err(Problem::stale(self.name));
        }
        let request = self
            .aws
            .eks()
            .update_addon()
            .cluster_name(self.cluster)
            .addon_name(self.name);
        // An update that names no role takes the add-on's role away.
        let request = request.set_service_account_role_arn(now.service_account_role_arn);
        let request = request
            .configuration_values(merged.to_string())
            .resolve_conflicts(ResolveConflicts::Preserve);
        let reply = self.aws.write("eks:UpdateAddon", request.send()).await?;
        Ok(reply
            .update
            .and_then(|update| update.id)
            .unwrap_or_default())
    }

    async fn follow(&self, id: &str) -> Result<(), Problem> {
        let mut delays = Run::polls(LONGEST_UPDATE);
        loop {
            let call = || {
                self.aws
                    .eks()
                    .describe_update()
                    .name(self.cluster)
                    .addon_name(self.name)
                    .update_id(id)
                    .send()
            };
            let update = the(id, self.aws.read("eks:DescribeUpdate", call).await?.update)?;
            match (update.status(), delays.next()) {
                (Some(UpdateStatus::Successful), _) => return Ok(()),
                (Some(status @ (UpdateStatus::Failed | UpdateStatus::Cancelled)), _) => {
                    let errors = join(
                        update
                            .errors()
                            .iter()
                            .filter_map(|error| error.error_message()),
                        "; ",
                    );
                    return Err(Reason::CloudError
                        .because(format!("update {id} ended as {status}: {errors}")));
                }
                (_, Some(delay)) if self.aws.run.pause(delay).await => {}
                _ => return Err(Reason::Busy.because(format!("update {id} is still in progress"))),
            }
        }
    }

    async fn mark(&self, addon: &Addon) -> Result<(), Problem> {
        let mark = settings::mark(&self.wanted);
        if addon.tags().and_then(|tags| tags.get(APPLIED)) == Some(&mark) {
            return Ok(());
        }
        let request = self
            .aws
            .eks()
            .tag_resource()
            .set_resource_arn(addon.addon_arn.clone())
            .tags(APPLIED, mark);
        self.aws
            .write("eks:TagResource", request.send())
            .await
            .map(drop)
    }
}

/// An add-on's values. They are sent back as JSON, so YAML that could be read in two ways is refused.
fn read_values(text: &str) -> Result<Value, Problem> {
    // The parser's message would quote the values, and they may hold a secret.
    let unreadable = |_| {
        Reason::SchemaMismatch.because(
            "its configurationValues cannot be read as JSON or YAML without loss: correct them",
        )
    };
    let values: Option<Value> = input::yaml(text).map_err(unreadable)?;
    let yaml_1_1 = serde_saphyr::options! { legacy_octal_numbers: true };
    if serde_saphyr::from_str_with_options::<Option<Value>>(text, yaml_1_1)
        .ok()
        .flatten()
        != values
    {
        return Err(Reason::SchemaMismatch.because(
            "its configurationValues have a value such as yes, off or 0644, which versions of YAML read differently: quote it, or write true, false or a decimal number",
        ));
    }
    Ok(values.unwrap_or_else(|| json!({})))
}

/// The numbers in a version such as `v2.0.10-eksbuild.1`, by which versions are ordered.
fn numbers(version: &str) -> Vec<u64> {
    version
        .split(|c: char| !c.is_ascii_digit())
        .filter_map(|digits| digits.parse().ok())
        .collect()
}
