//! Tells what the argument of `explain` names, and has it explained.

use std::collections::BTreeSet;
use std::path::PathBuf;

use anyhow::{Result, bail};
use clap::Args;

use super::overview::Overview;
use super::storage::{Asked, Explanation};
use super::{explain_reference, holders, subject, volume, workload};
use crate::commands::handle::Handle;
use crate::commands::job::Jobs;
use crate::commands::options::{ClientOptions, Common, Format, Kubernetes, Profiles};
use crate::commands::reference;
use crate::commands::session::{Inputs, Session};
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::plan::outcome::Outcome;
use crate::inspect::memo::Reads;
use crate::kubernetes::Subject;

#[derive(Args)]
pub struct Question {
    /// pod/NAME, pvc/NAME, pv/NAME, node/NAME, deploy/NAME, sts/NAME, ds/NAME, rs/NAME or job/NAME; or storage, a group, an instance or a configured add-on
    #[arg(value_name = "ID", required_unless_present_any = ["file", "namespace", "all_namespaces"], conflicts_with = "all_namespaces")]
    ids: Vec<String>,
    /// Exit with 3 if the verdict is `unknown`, so that only `yes` passes
    #[arg(long)]
    pub check: bool,
    /// Show each volume by itself, and always with its storage's owners, plan and groups
    #[arg(long)]
    pub details: bool,
    #[command(flatten)]
    client_options: ClientOptions,
    #[command(flatten)]
    profiles: Profiles,
    #[command(flatten)]
    kubernetes: Kubernetes,
    /// Read saved objects, or text that names storage, in place of a cluster; `-` is standard input
    #[arg(long, short, value_name = "FILE", conflicts_with_all = ["context", "kubeconfig"])]
    file: Option<PathBuf>,
}

pub enum Explained<'a> {
    /// Storage, or an instance.
    Resource(&'a Explanation),
    /// An add-on or a cluster's setting has no more to explain than its plan.
    Setting(&'a Outcome),
    Group(&'a holders::Report),
    /// Why one of several profiles could not be read.
    FailedProfile(&'a str),
    /// Many volumes, for people.
    Overview(&'a Overview<'a>, &'a [Explanation]),
}

impl Question {
    /// `show` gets each answer as soon as it is known.
    pub async fn ask(&self, common: &Common, show: &mut dyn FnMut(Explained)) -> Result<()> {
        let (inputs, flags) = (Inputs::read(common)?, &self.kubernetes);
        let common = &self.profiles.joined(common, inputs.world.as_ref());
        let (mut subjects, mut of_cloud) = (Vec::new(), Vec::new());
        for id in &self.ids {
            match subject(id, flags.namespace.as_deref(), &inputs.config) {
                Some(subject) => subjects.push(subject),
                None => of_cloud.push(id.clone()),
            }
        }
        if let (Some(id), true) = (
            of_cloud.first(),
            subjects.is_empty() && flags.is_given() || self.file.is_some(),
        ) {
            bail!(
                "-n, --context, --kubeconfig and --file are for pod/NAME and Kubernetes's other objects, and {id} is none of those"
            );
        }
        // A mistake in the last id is found before the first is worked on.
        for id in of_cloud.iter().filter(|id| reference::group(id).is_none()) {
            Handle::parse(id)?;
        }
        if !subjects.is_empty() || of_cloud.is_empty() {
            let failures = self.ask_cluster(common, &inputs, &subjects, show).await?;
            failures
                .iter()
                .for_each(|why| show(Explained::FailedProfile(why)));
        }
        if !of_cloud.is_empty() {
            let (session, reads) = (
                Session::open_with(common, inputs, &of_cloud, &[]).await?,
                Reads::default(),
            );
            let mut asked = Ok(());
            for id in &of_cloud {
                if asked.is_ok() {
                    asked = self.ask_cloud(&session, &reads, id, show).await;
                }
            }
            session
                .failed_profiles()
                .for_each(|error| show(Explained::FailedProfile(&error.message)));
            asked?;
        }
        Ok(())
    }

    async fn ask_cluster(
        &self,
        common: &Common,
        inputs: &Inputs,
        subjects: &[Subject],
        show: &mut dyn FnMut(Explained),
    ) -> Result<BTreeSet<String>> {
        let (flags, options) = (&self.kubernetes, &self.client_options);
        let found = workload::find(
            inputs.world.as_ref(),
            flags,
            self.file.as_deref(),
            subjects,
            options,
        )
        .await?;
        let named = BTreeSet::from_iter(
            found
                .usages
                .iter()
                .map(|usage| (&usage.about.namespace, &usage.about.subject)),
        );
        let is_set =
            found.census.is_some() || named.len() > 1 || subjects.iter().any(Subject::is_set);
        if !is_set
            || common.output != Format::Text
            || self.details && found.usages.iter().any(|usage| !usage.is_bystander)
        {
            return volume::explain_all(common, inputs, &found.usages, options, |one| {
                show(Explained::Resource(&one))
            })
            .await;
        }
        let mut all = Vec::new();
        let failures =
            volume::explain_all(common, inputs, &found.usages, options, |one| all.push(one))
                .await?;
        let scope = match (subjects, &flags.namespace, &self.file) {
            ([_, ..], ..) => join(subjects, ", "),
            ([], Some(namespace), _) => format!("In {namespace}"),
            ([], None, Some(_)) => "In the file".to_owned(),
            ([], None, None) => "In all namespaces".to_owned(),
        };
        show(Explained::Overview(
            &Overview::of(scope, found.census, &all),
            &all,
        ));
        Ok(failures)
    }

    async fn ask_cloud(
        &self,
        session: &Session,
        reads: &Reads,
        id: &str,
        show: &mut dyn FnMut(Explained),
    ) -> Result<()> {
        if let Some((cloud, group)) = reference::group(id) {
            self.refuse_storage_flags(session, id)?;
            show(Explained::Group(
                &holders::find(session, cloud, group).await?,
            ));
            return Ok(());
        }
        let (reference, volume) = Handle::parse(id)?.resolve(session, reads).await?;
        if let (Some(Category::Addon), Some((cluster, name))) =
            (reference.category(), id.trim().split_once('/'))
            && !cluster.starts_with("arn:")
            && !session.run.config.addon_values(cluster).contains_key(name)
        {
            bail!(
                "{id} is not pod/NAME, nor a pvc, pv, node, deploy, sts, ds or job, nor a CLUSTER/ADDON of the configuration; if {cluster} is a namespace, write pod/{name} -n {cluster} or pvc/{name} -n {cluster}"
            );
        }
        if reference.category() != Some(Category::Storage) {
            self.refuse_storage_flags(session, id)?;
        }
        let asked = Asked::of(volume, &self.client_options, reads);
        let explanations = explain_reference(session, &reference, asked).await?;
        if explanations.is_empty() {
            let jobs = Jobs {
                references: vec![reference],
                events: Vec::new(),
            };
            let mut report = |outcome, _| show(Explained::Setting(&outcome));
            session.perform(&session.run, &jobs, &mut report).await?;
        }
        explanations.iter().map(Explained::Resource).for_each(show);
        Ok(())
    }

    fn refuse_storage_flags(&self, session: &Session, id: &str) -> Result<()> {
        let ClientOptions {
            cluster,
            node,
            mount_options,
        } = &self.client_options;
        if self.check || cluster.is_some() || node.is_some() || mount_options.is_some() {
            bail!(
                "--check, --cluster, --node and --mount-options are for storage, and {id} is none"
            );
        }
        if session.reads_several_accounts() {
            bail!(
                "only storage is sought in several accounts, and {id} is none: name its own with --profile"
            );
        }
        Ok(())
    }
}
