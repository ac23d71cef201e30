//! Finds the volumes that `explain` is asked about: in a cluster, in saved objects, or in text.

use std::collections::BTreeSet;
use std::path::Path;

use anyhow::{Context, Result, anyhow, bail};

use crate::commands::handle::Handle;
use crate::commands::options::{ClientOptions, Kubernetes};
use crate::core::model::problem::Reason;
use crate::core::{join, shell_words};
use crate::kubernetes::{
    self, Census, KubeError, Live, Saved, Source, Stuck, Subject, Tracer, VolumeUse, pasted,
};
use crate::sandbox::world::World;
use crate::support::input;
use crate::terraform::plan;

const MAX_BYTES: u64 = 64 << 20;
/// The volumes to explain.
#[derive(Default)]
pub struct Found {
    pub usages: Vec<VolumeUse>,
    /// If all that is stuck was asked for.
    pub census: Option<Census>,
}

impl From<Vec<VolumeUse>> for Found {
    fn from(usages: Vec<VolumeUse>) -> Self {
        Self {
            usages,
            census: None,
        }
    }
}

/// The uses of storage that the subjects, or else the flags or the file, lead to.
pub async fn find(
    world: Option<&World>,
    flags: &Kubernetes,
    file: Option<&Path>,
    subjects: &[Subject],
    client_options: &ClientOptions,
) -> Result<Found> {
    let Some(file) = file else {
        return find_in(
            &connect(world, flags).await?,
            flags,
            subjects,
            client_options,
        )
        .await;
    };
    let unreadable = || format!("cannot read {}", file.display());
    let reading = input::open(file).and_then(|source| input::read_text(source, MAX_BYTES));
    let text = reading.with_context(unreadable)?;
    if plan::is_plan(&text) {
        let command = shell_words(&[
            "mountlink",
            "audit",
            "--terraform-plan",
            &file.to_string_lossy(),
        ]);
        bail!(
            "{} is a Terraform plan, and `explain` checks only what exists: `{command}` says whether the plan breaks a mount",
            file.display()
        );
    }
    let Some(saved) = Saved::parse(&text).with_context(unreadable)? else {
        if !subjects.is_empty() {
            bail!(
                "{} holds no Kubernetes objects: leave out {} to have its text searched",
                file.display(),
                join(subjects, " ")
            );
        }
        return in_text(&text, file, client_options).map(Found::from);
    };
    let source = Source::from(saved);
    let in_file = kubernetes::subjects(&source, flags.namespace.as_deref())?;
    match (source.saved(), subjects, &in_file[..]) {
        (Some(saved), [], []) => {
            in_text(&saved.events_as_text(), file, client_options).map(Found::from)
        }
        (_, [], _) if !flags.all_namespaces => follow(&source, &in_file, client_options)
            .await
            .map(Found::from),
        _ => find_in(&source, flags, subjects, client_options).await,
    }
}

/// With no subject, all that is stuck.
pub async fn find_in(
    source: &Source,
    flags: &Kubernetes,
    subjects: &[Subject],
    client_options: &ClientOptions,
) -> Result<Found> {
    if !subjects.is_empty() {
        return follow(source, subjects, client_options)
            .await
            .map(Found::from);
    }
    let tracer = tracer(source, client_options);
    let Stuck { usages, census } = source
        .gather(|| tracer.stuck(flags.namespace.as_deref()))
        .await
        .map_err(sorted)?;
    Ok(Found {
        usages,
        census: Some(census),
    })
}

fn tracer<'a>(source: &'a Source, client_options: &'a ClientOptions) -> Tracer<'a> {
    Tracer {
        source,
        node: client_options.node.as_deref(),
        options: client_options.mount_options.as_ref(),
    }
}

/// A world that holds objects is the cluster, unless a flag names another.
pub async fn connect(world: Option<&World>, flags: &Kubernetes) -> Result<Source> {
    let (file, context) = (flags.kubeconfig.as_deref(), flags.context.as_deref());
    if let (Some(world), None, None) = (world, file, context)
        && !(world.kubernetes.is_empty() && world.faults.deny_kubernetes.is_empty())
    {
        return of_world(world).context("bad `kubernetes` in the world");
    }
    Ok(Source::from(
        Live::connect(file, context).await.map_err(sorted)?,
    ))
}

pub fn of_world(world: &World) -> Result<Source> {
    let mut saved = Saved::of(world.kubernetes.clone(), true)?;
    saved.denied.clone_from(&world.faults.deny_kubernetes);
    Ok(saved.into())
}

/// What the cluster says is a problem, as what a cloud says is. The rest is bad input.
fn sorted(error: KubeError) -> anyhow::Error {
    match error {
        KubeError::NotSaved(_) => anyhow!(
            "{error}: save all that it needs with `kubectl get pods,pvc,pv,nodes,csinodes,storageclasses,events -A -o yaml`"
        ),
        _ if error.is_bad_input() => error.into(),
        _ => Reason::CloudError.because(error.to_string()).into(),
    }
}

pub async fn follow(
    source: &Source,
    subjects: &[Subject],
    client_options: &ClientOptions,
) -> Result<Vec<VolumeUse>> {
    let (tracer, mut all, mut seen) = (tracer(source, client_options), Vec::new(), BTreeSet::new());
    let following =
        source.gather(|| Vec::from_iter(subjects.iter().map(|subject| tracer.follow(subject))));
    for usages in following.await {
        // Two ids may lead to one pod.
        let mut usages = usages.map_err(sorted)?;
        let key = |usage: &VolumeUse| (usage.about.namespace.clone(), usage.about.subject.clone());
        usages.retain(|usage| !seen.contains(&key(usage)));
        seen.extend(usages.iter().map(key));
        all.extend(usages);
    }
    let has_error = |usage: &VolumeUse| usage.workload.errors.iter().any(|error| error.ongoing);
    if all
        .iter()
        .all(|usage| usage.is_foreign && !has_error(usage))
    {
        let causes = all.iter().filter_map(|usage| {
            let about = &usage.about;
            let name = about.volume.as_ref().or(about.persistent_volume.as_ref())?;
            Some(format!(
                "; {name}: {}",
                usage.workload.findings.last()?.message()
            ))
        });
        bail!(
            "{} has no volume of storage that mountlink can check{}",
            join(subjects, ", "),
            join(causes, "")
        );
    }
    Ok(all)
}

fn in_text(text: &str, file: &Path, client_options: &ClientOptions) -> Result<Vec<VolumeUse>> {
    let mut all = pasted::usages(text, |word| Handle::parse(word).is_ok());
    if all.is_empty() {
        bail!(
            "{} has no pod with a volume, no claim and no volume, and names no storage by an id, a DNS name or a mount source; `kubectl get events` cuts messages short, unless it is given -o yaml",
            file.display()
        );
    }
    if all.len() > pasted::MOST_SOUGHT {
        bail!(
            "{} names more than {} pieces of storage: give a part of it",
            file.display(),
            pasted::MOST_SOUGHT
        );
    }
    for usage in &mut all {
        if client_options.node.is_some() || client_options.cluster.is_some() {
            usage.workload.machines.clear();
        }
    }
    Ok(all)
}
