//! The command `snapshot`: chooses the storage, and prints its world.

use anyhow::bail;
use serde_json::Value;

use super::args::{Common, Kubernetes, Mounter};
use super::explain::{self, workload};
use super::handle::Handle;
use super::output::{Output, plain, progress_bar, show_progress};
use super::reference::Reference;
use super::session::{Inputs, Session, on_cloud};
use super::{Exit, Result};
use crate::core::clouds::Cloud;
use crate::core::error::CloudError;
use crate::core::kinds::Category;
use crate::core::outcome::Reason;
use crate::core::{join, shell_words};
use crate::diagnosis::{Question, Whom};
use crate::engine::work::{Alias, Target};
use crate::inspect::stored;
use crate::kubernetes::{SAFE_OPTIONS, Subject, Transcript, Usage};
use crate::sandbox::script::Faults;
use crate::sandbox::world::{MAX_BYTES, World};
use crate::snapshot::brief::brief;
use crate::snapshot::redact::{Redacted, redact};
use crate::snapshot::unread::Unread;
use crate::snapshot::{self, Chosen, Scope, yaml};

pub async fn run(
    common: &Common,
    output: &Output,
    ids: &[String],
    flags: &Kubernetes,
    redacts: bool,
) -> Result {
    let inputs = Inputs::read(common)?;
    let (mut subjects, mut of_cloud) = (Vec::new(), Vec::new());
    for id in ids {
        match explain::subject(id, flags.namespace.as_deref(), &inputs.config) {
            Some(subject) => subjects.push(subject),
            None => of_cloud.push(id.clone()),
        }
    }
    if subjects.is_empty() && flags.is_given() {
        bail!("-n, --context and --kubeconfig are for pod/NAME, pvc/NAME and pv/NAME");
    }
    let handles = Handle::parse_all(&of_cloud)?;
    let (usages, transcript) = read_kubernetes(&inputs, flags, &subjects).await?;

    let with_storage = usages.iter().find(|usage| usage.wanted.is_some());
    let place = with_storage.map_or(common.clone(), |usage| workload::place_of(common, usage));
    let mut session = Session::open_with(&place, inputs, &of_cloud, &[]).await?;
    session.change_run(|run| run.paced().noting_answers());
    let (mut choice, unread) = (Choice::default(), Unread::default());
    for (id, reference) in of_cloud
        .iter()
        .zip(Handle::resolve_all(handles, &session).await?)
    {
        if reference.category() != Some(Category::Storage) {
            bail!(
                "{id} is not storage: a snapshot is of storage, a pod, a claim, a volume or everything"
            );
        }
        choice.add(&session, &reference, None).await?;
    }
    for usage in &usages {
        choice.add_volume(&session, usage, &unread).await?;
    }

    let cloud = choice.cloud.unwrap_or_else(|| session.default_cloud());
    let scope = if ids.is_empty() {
        Scope::Everything
    } else {
        Scope::Only(choice.chosen)
    };
    let mut world = match (&of_cloud[..], with_storage, &scope) {
        // The pod has not come to any storage, so no credentials for a cloud are needed.
        ([], None, Scope::Only(_)) => World::default(),
        _ => Box::pin(read_cloud(&session, cloud, &scope, &unread)).await?,
    };
    snapshot::tags::remove_unread(&mut world, &session.run.config);
    world.faults = Faults {
        deny_kubernetes: Vec::from_iter(transcript.denied.clone()),
        ..unread.faults(cloud, &session.run)
    };
    world.kubernetes = transcript.objects();
    let mut world = brief(&world);

    if redacts {
        let mut redacted = redact(world, &session.run.config, SAFE_OPTIONS);
        redacted.world["about"] = "A redacted snapshot, taken with `mountlink snapshot`.".into();
        print(output, &redacted.world)?;
        note_new_names(output, &redacted, &of_cloud, &usages);
    } else {
        world["about"] = "A snapshot, taken with `mountlink snapshot`.".into();
        print(output, &world)?;
    }
    Ok(note_failures(output, &unread, &transcript))
}

async fn read_kubernetes(
    inputs: &Inputs,
    flags: &Kubernetes,
    subjects: &[Subject],
) -> Result<(Vec<Usage>, Transcript)> {
    if subjects.is_empty() {
        return Ok(Default::default());
    }
    let source = workload::connect(inputs.world.as_ref(), flags)
        .await?
        .with_transcript();
    let usages = workload::follow(&source, subjects, &Mounter::default()).await?;
    let transcript = source.into_transcript();
    // A world has no way to say this, and what it lacks is taken not to exist.
    if let Some(error) = &transcript.failure {
        return Err(Reason::CloudError.because(error.to_string()).into());
    }
    Ok((usages, transcript))
}

/// The storage that the IDs lead to.
#[derive(Default)]
struct Choice {
    cloud: Option<Cloud>,
    chosen: Chosen,
}

impl Choice {
    async fn add(
        &mut self,
        session: &Session,
        reference: &Reference,
        usage: Option<&Usage>,
    ) -> Result<()> {
        if *self.cloud.get_or_insert(reference.cloud) != reference.cloud {
            bail!("one snapshot is of one cloud, and these IDs are in two");
        }
        let resources = on_cloud!(session, reference.cloud, provider => stored::resources_of(provider, &reference.target).await?);
        if let Target::Alias(Alias::Id { id, .. }) = &reference.target
            && id.starts_with("ocid1.filesystem.")
        {
            self.chosen.file_systems.push(id.to_string());
        }
        for resource in resources {
            self.chosen.questions.extend(usage.map(|usage| {
                let workload = Some(usage.workload.clone());
                Question::new(
                    &resource,
                    Whom {
                        workload,
                        ..Whom::default()
                    },
                )
            }));
            self.chosen.storage.push(resource);
        }
        Ok(())
    }

    /// That a volume's storage is gone, or cannot be read, may be the very incident.
    async fn add_volume(
        &mut self,
        session: &Session,
        usage: &Usage,
        unread: &Unread,
    ) -> Result<()> {
        let Some(handle) = usage.wanted.as_ref().and_then(workload::handle_of) else {
            return Ok(());
        };
        let adding = async {
            let (reference, _) = handle.resolve(session).await?;
            if reference.category() != Some(Category::Storage) {
                return Ok(());
            }
            on_cloud!(session, reference.cloud, provider => {
                for resource in stored::resources_of(provider, &reference.target).await? {
                    stored::describe(provider, &resource).await?;
                }
            });
            self.add(session, &reference, Some(usage)).await
        };
        if let Err(error) = adding.await {
            unread.check::<()>(Err(error.downcast::<CloudError>()?), None);
        }
        Ok(())
    }
}

async fn read_cloud(
    session: &Session,
    cloud: Cloud,
    scope: &Scope,
    unread: &Unread,
) -> Result<World> {
    let bar = progress_bar("{spinner} {wide_bar} {percent}% of the storage, in {elapsed}")?;
    let progress = |step| show_progress(&bar, step);
    let mut world = World::default();
    let taking = match cloud {
        Cloud::Aws => snapshot::aws::take(session.aws().await?, scope, unread, &progress)
            .await
            .map(|account| world.aws = account),
        Cloud::Oci => {
            if matches!(scope, Scope::Everything) {
                session.require_scope(cloud)?;
            }
            snapshot::oci::take(session.oci().await?, scope, unread, &progress)
                .await
                .map(|tenancy| world.oci = tenancy)
        }
        Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
    };
    bar.finish_and_clear();
    taking?;
    Ok(world)
}

/// Nothing is printed that could not be read back.
fn print(output: &Output, world: &Value) -> Result<()> {
    let text = yaml::write(world)?;
    if text.len() as u64 >= MAX_BYTES {
        bail!(
            "the snapshot would be larger than a world's limit of {} MiB: name the storage to take",
            MAX_BYTES >> 20
        );
    }
    let fault = "a world cannot hold what the cloud answered, which is a fault of mountlink";
    World::parse(&text).map_err(|cause| Reason::CloudError.because(format!("{fault}: {cause}")))?;
    output.result(world, || text);
    Ok(())
}

/// On standard error, so that it is no part of what is shared.
fn note_new_names(output: &Output, redacted: &Redacted, ids: &[String], usages: &[Usage]) {
    let mut commands = Vec::from_iter(
        ids.iter()
            .map(|id| (id.clone(), vec![redacted.name_for(id.trim())])),
    );
    for about in usages.iter().map(|usage| &usage.about) {
        let Some((sort, name)) = about.subject.as_ref().and_then(|it| it.split_once('/')) else {
            continue;
        };
        let mut words = vec![format!("{sort}/{}", redacted.name_for(name))];
        let namespace = about.namespace.iter().filter(|_| sort != "pv");
        words.extend(namespace.flat_map(|it| ["-n".to_owned(), redacted.name_for(it)]));
        commands.push((format!("{sort}/{name}"), words));
    }
    commands.dedup();
    for (id, words) in commands {
        let words = words.iter().map(String::as_str);
        let all = ["mountlink", "explain"]
            .into_iter()
            .chain(words)
            .chain(["--world", "FILE"]);
        output.note(&plain(format!(
            "note: for {id}, run {}",
            shell_words(&Vec::from_iter(all))
        )));
    }
}

fn note_failures(output: &Output, unread: &Unread, transcript: &Transcript) -> Exit {
    let denied = &unread.denied() | &transcript.denied;
    if !denied.is_empty() {
        let calls = join(denied, ", ");
        output.note(&plain(format!(
            "warning: these reads were denied, and are denied in the snapshot too: {calls}"
        )));
    }
    let mut exit = Exit::Fine;
    for (error, bears_on_commands) in unread.errors() {
        let level = if bears_on_commands {
            "error"
        } else {
            "warning"
        };
        output.note(&plain(format!(
            "{level}: this read failed, and fails in the snapshot too: {error}"
        )));
        if bears_on_commands {
            exit = Exit::Trouble;
        }
    }
    exit
}
