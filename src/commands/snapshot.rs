//! The command `snapshot`: chooses the storage, and reads its world.

use std::rc::Rc;

use anyhow::{Result, bail};
use serde_json::Value;

use super::explain::{self, volume, workload};
use super::handle::{Ambiguous, Handle};
use super::options::{ClientOptions, Common, Kubernetes, Profiles};
use super::reference::Reference;
use super::session::{Inputs, Session};
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::config::Config;
use crate::core::join;
use crate::core::model::error::CloudError;
use crate::core::model::ids::ResourceRef;
use crate::core::model::needs::Need;
use crate::core::model::problem::Reason;
use crate::diagnosis::finding::extend_uniquely;
use crate::engine::work::{Alias, Target};
use crate::engine::{Provider, Run};
use crate::inspect::accounts::{AccountSet, Joined};
use crate::inspect::fleet::Progress;
use crate::inspect::memo::Reads;
use crate::inspect::stored;
use crate::kubernetes::{Subject, Transcript, VolumeUse};
use crate::sandbox::world::{OtherProfile, World};
use crate::snapshot::aws::Source;
use crate::snapshot::brief::brief;
use crate::snapshot::unread::Unread;
use crate::snapshot::{self, Chosen, Scope};

pub struct Snapshot {
    pub world: Value,
    pub config: Config,
    /// The IDs that are a cloud's, and what the others lead to.
    pub of_cloud: Vec<String>,
    pub usages: Vec<VolumeUse>,
    pub unread: Unread,
    pub transcript: Transcript,
}

pub async fn take(
    common: &Common,
    ids: &[String],
    profiles: &Profiles,
    flags: &Kubernetes,
    progress: &impl Fn(Progress),
) -> Result<Snapshot> {
    let inputs = Inputs::read(common)?;
    let common = &profiles.joined(common, inputs.world.as_ref());
    let (mut subjects, mut of_cloud) = (Vec::new(), Vec::new());
    for id in ids {
        match explain::subject(id, flags.namespace.as_deref(), &inputs.config) {
            Some(subject) => subjects.push(subject),
            None => of_cloud.push(id.clone()),
        }
    }
    let is_of_cluster = !subjects.is_empty() || ids.is_empty() && flags.name_a_place();
    if !is_of_cluster && flags.is_given() {
        bail!("-n, --context and --kubeconfig are for pod/NAME and Kubernetes's other objects");
    }
    let handles = Handle::parse_all(&of_cloud)?;
    let (usages, transcript) = if is_of_cluster {
        read_kubernetes(&inputs, flags, &subjects).await?
    } else {
        Default::default()
    };

    let with_storage = usages.iter().find(|usage| usage.is_for_cloud());
    let place = with_storage.map_or(common.clone(), |usage| volume::place_of(common, usage));
    let mut session = Session::open_with(&place, inputs, &of_cloud, &[]).await?;
    session.change_run(|run| run.paced().noting_answers());
    let (mut choice, unread) = (Choice::for_volumes(&usages), Unread::default());
    for (id, reference) in of_cloud
        .iter()
        .zip(Handle::resolve_all(handles, &session).await?)
    {
        if reference.category() != Some(Category::Storage) {
            bail!(
                "{id} is not storage: a snapshot is of storage, a pod, a claim, a volume or everything"
            );
        }
        choice.add(&session, &reference).await?;
    }
    choice.add_volumes(&session, &usages, &unread).await?;

    let cloud = choice.cloud.unwrap_or_else(|| session.default_cloud());
    let is_everything = ids.is_empty() && !is_of_cluster;
    let mut world = match cloud {
        // The pod has not come to any storage, so no credentials for a cloud are needed.
        _ if of_cloud.is_empty() && with_storage.is_none() && !is_everything => World::default(),
        Cloud::Aws => {
            Box::pin(on_aws(
                &session,
                (!is_everything).then_some(&choice),
                &unread,
                progress,
            ))
            .await?
        }
        Cloud::Oci => {
            let scope = if is_everything {
                session.require_scope(cloud).map(|()| Scope::Everything)?
            } else {
                Scope::Only(choice.chosen)
            };
            let oci = Box::pin(snapshot::oci::take(
                &session.oci().await?.reading_once(),
                &scope,
                &unread,
                progress,
            ))
            .await?;
            finished(
                World {
                    oci,
                    ..World::default()
                },
                cloud,
                &unread,
                &session.run,
            )
        }
        Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
    };
    world.faults.deny_kubernetes = Vec::from_iter(transcript.denied.clone());
    world.kubernetes = transcript.objects();
    let config = Config::clone(&session.run.config);
    Ok(Snapshot {
        world: brief(&world),
        config,
        of_cloud,
        usages,
        unread,
        transcript,
    })
}

async fn read_kubernetes(
    inputs: &Inputs,
    flags: &Kubernetes,
    subjects: &[Subject],
) -> Result<(Vec<VolumeUse>, Transcript)> {
    let source = workload::connect(inputs.world.as_ref(), flags)
        .await?
        .with_transcript();
    let usages = workload::find_in(&source, flags, subjects, &ClientOptions::default())
        .await?
        .usages;
    let transcript = source.into_transcript();
    // A world has no way to say this, and what it lacks is taken not to exist.
    if let Some(error) = &transcript.failure {
        return Err(Reason::CloudError.because(error.to_string()).into());
    }
    Ok((usages, transcript))
}

/// The storage that the IDs lead to.
struct Choice {
    cloud: Option<Cloud>,
    chosen: Chosen,
    reads: Rc<Reads>,
}

impl Choice {
    fn for_volumes(usages: &[VolumeUse]) -> Self {
        Self {
            cloud: None,
            chosen: Chosen::default(),
            reads: volume::reads_for(usages).into(),
        }
    }

    /// The storage that a reference stands for. It fails if some of that cannot be read.
    async fn resources_of(
        &self,
        session: &Session,
        reference: &Reference,
    ) -> Result<Vec<ResourceRef>> {
        async fn described(
            provider: &impl Provider,
            reads: &Reads,
            target: &Target,
        ) -> Result<Vec<ResourceRef>> {
            let resources = reads.resolve(provider, target).await?.resources;
            for resource in &resources {
                Box::pin(stored::describe(provider, resource)).await?;
            }
            Ok(resources)
        }
        let (reads, target) = (&*self.reads, &reference.target);
        match reference.cloud {
            Cloud::Aws => {
                described(
                    &reads.home_of(session.accounts().await?, target).await?,
                    reads,
                    target,
                )
                .await
            }
            Cloud::Oci => described(session.oci().await?, reads, target).await,
            Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
        }
    }

    /// The part that is in one account.
    async fn in_account(&self, accounts: &AccountSet, account: &Joined) -> Result<Chosen> {
        let (location, mut storage) = (account.location(), Vec::new());
        for resource in &self.chosen.storage {
            let home = self
                .reads
                .home_of(accounts, &Target::Resource(resource.clone()))
                .await?;
            storage.extend((home.location() == location).then(|| resource.clone()));
        }
        let is_its_own = |need: &Need| {
            need.location()
                .map_or(!accounts.are_several(), |own| *own == location)
        };
        Ok(Chosen {
            storage,
            file_systems: Vec::new(),
            known: self.chosen.known.part_where(is_its_own),
        })
    }

    async fn add(&mut self, session: &Session, reference: &Reference) -> Result<()> {
        if *self.cloud.get_or_insert(reference.cloud) != reference.cloud {
            bail!("one snapshot is of one cloud, and these IDs are in two");
        }
        let resources = self.resources_of(session, reference).await?;
        if let Target::Alias(Alias::Id { id, .. }) = &reference.target
            && id.starts_with("ocid1.filesystem.")
        {
            self.chosen.file_systems.push(id.to_string());
        }
        self.chosen.storage.extend(resources);
        Ok(())
    }

    /// It takes all that `explain` reads for them. That a volume's storage is gone, or cannot be read, may be the very incident.
    async fn add_volumes(
        &mut self,
        session: &Session,
        usages: &[VolumeUse],
        unread: &Unread,
    ) -> Result<()> {
        let (reads, mut targets) = (self.reads.clone(), Vec::new());
        for usage in usages.iter().filter(|usage| usage.is_for_cloud()) {
            Box::pin(volume::explain(
                session,
                &reads,
                usage,
                &ClientOptions::default(),
            ))
            .await?;
            let Some(handle) = usage.wanted.as_ref().and_then(volume::handle_of) else {
                continue;
            };
            let adding = async {
                let (reference, _) = handle.resolve(session, &reads).await?;
                if reference.category() != Some(Category::Storage)
                    || targets.contains(&reference.target)
                {
                    return Ok(());
                }
                targets.push(reference.target.clone());
                self.add(session, &reference).await
            };
            match adding.await.map_err(anyhow::Error::downcast::<Ambiguous>) {
                Ok(()) => {}
                Err(Ok(ambiguous)) => {
                    for reference in
                        Handle::resolve_all(Handle::parse_all(&ambiguous.ids)?, session).await?
                    {
                        self.add(session, &reference).await?;
                    }
                }
                Err(Err(error)) => {
                    unread.check::<()>(Err(error.downcast::<CloudError>()?), None);
                }
            }
        }
        let (storage, known) = reads.all();
        extend_uniquely(&mut self.chosen.storage, storage);
        self.chosen.known = known;
        Ok(())
    }
}

fn finished(mut world: World, cloud: Cloud, unread: &Unread, run: &Run) -> World {
    snapshot::tags::remove_unread(&mut world, &run.config);
    world.faults = unread.faults(cloud, run);
    world
}

/// The first account that works is the world's own. With no choice, all the storage is taken.
async fn on_aws(
    session: &Session,
    choice: Option<&Choice>,
    unread: &Unread,
    progress: &impl Fn(Progress),
) -> Result<World> {
    let accounts = session.accounts().await?;
    accounts.any()?;
    let of_others = Vec::from_iter(accounts.readable().skip(1).map(|_| Unread::default()));
    let mut sources = Vec::new();
    for (account, unread) in accounts
        .readable()
        .zip([unread].into_iter().chain(&of_others))
    {
        let scope = match choice {
            Some(choice) => Scope::Only(choice.in_account(accounts, &account).await?),
            None => Scope::Everything,
        };
        sources.push(Source {
            account,
            scope,
            unread,
        });
    }
    let taken = snapshot::aws::take(&sources, progress).await?;
    let mut worlds = sources.iter().zip(taken).map(|(source, aws)| {
        let profile = source.account.location().profile.map(String::from);
        finished(
            World {
                profile,
                aws,
                ..World::default()
            },
            Cloud::Aws,
            source.unread,
            source.account.run(),
        )
    });
    let mut world = worlds.next().unwrap_or_default();
    for World {
        profile,
        aws,
        faults,
        ..
    } in worlds
    {
        world
            .other_profiles
            .insert(join(profile, ""), OtherProfile { aws, faults });
    }
    for (location, _) in accounts.causes() {
        let failed = world
            .other_profiles
            .entry(join(&location.profile, ""))
            .or_default();
        failed.faults.deny_all = true;
        failed.aws.region.clone_from(&world.aws.region);
    }
    of_others.into_iter().for_each(|other| unread.absorb(other));
    for error in accounts.failures() {
        unread.check::<()>(Err(error), None);
    }
    Ok(world)
}
