//! The command `import`: chooses the storage, and describes it as Terraform's resources.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::handle::Handle;
use super::options::Common;
use super::session::Session;
use crate::aws::Aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{ClusterLabel, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Need;
use crate::core::model::problem::Problem;
use crate::core::model::resources::State;
use crate::core::record::stored::Stored;
use crate::engine::gather::{SharedReads, ask};
use crate::engine::work::{Alias, Target};
use crate::engine::{Provider, Run};
use crate::inspect::aws_replies::Replies;
use crate::inspect::descriptions;
use crate::inspect::fleet::{self, InBulk, Listed, Progress};
use crate::inspect::stored::{self, READ_AT_ONCE};
use crate::oci::Oci;
use crate::terraform;
use crate::terraform::resource::Resource;

pub async fn find<'a>(
    common: &Common,
    ids: &[String],
    cluster: Option<&'a str>,
    progress: &'a dyn Fn(Progress),
) -> Result<Import<'a>> {
    let handles = Handle::parse_all(ids)?;
    let mut session = Session::open(common, ids, &[]).await?;
    session.change_run(Run::paced);
    let mut named = BTreeMap::<Cloud, Vec<Target>>::new();
    for (id, reference) in ids
        .iter()
        .zip(Handle::resolve_all(handles, &session).await?)
    {
        if reference.category() != Some(Category::Storage) {
            bail!("{id} is not storage, and only storage is imported");
        }
        named
            .entry(reference.cloud)
            .or_default()
            .push(reference.target);
    }
    if ids.is_empty() {
        named.insert(session.default_cloud(), Vec::new());
    }
    let mut import = Import {
        cluster,
        is_search: ids.is_empty(),
        progress,
        resources: Vec::new(),
        addresses: BTreeSet::new(),
        namesakes: BTreeMap::new(),
        problems: Vec::new(),
    };
    for (cloud, targets) in &named {
        match cloud {
            Cloud::Aws => Box::pin(import.add_from_aws(session.aws().await?, targets)).await?,
            Cloud::Oci => {
                let oci = session.oci().await?.reading_once();
                if import.is_search {
                    session.require_scope(Cloud::Oci)?;
                }
                Box::pin(import.add_from_oci(&oci, targets)).await?;
            }
            Cloud::Gcp => bail!("mountlink has no storage to import on Google Cloud"),
        }
    }
    if let (Some(name), 2..) = (cluster, import.namesakes.len()) {
        let labels = join(import.namesakes.values(), ", ");
        bail!(
            "several clusters are called {name} ({labels}): give --cluster a state_id or an OCID"
        );
    }
    Ok(import)
}

pub struct Import<'a> {
    cluster: Option<&'a str>,
    /// Whether no ID was given.
    is_search: bool,
    progress: &'a dyn Fn(Progress),
    pub resources: Vec<(Cloud, Resource)>,
    addresses: BTreeSet<String>,
    /// The clusters that go by the name, under their identities.
    namesakes: BTreeMap<String, ClusterLabel>,
    /// What a search could not read. The rest is still printed.
    pub problems: Vec<Problem>,
}

impl Import<'_> {
    async fn add_from_aws(&mut self, aws: &Aws, targets: &[Target]) -> Result<()> {
        let (replies, shared) = (&Replies::of(aws), &SharedReads::default());
        let wanted = self.choose(&replies.aws, targets).await?;
        let describe = async |(found, known): (Stored, Inventory)| {
            let storage = found.storage.reference();
            let mut resources =
                terraform::aws::resources(&descriptions::on_aws(replies, found).await?);
            warn_if_due(aws, shared, &storage, known, &mut resources).await;
            Ok(resources)
        };
        self.add(Cloud::Aws, wanted, describe).await
    }

    async fn add_from_oci(&mut self, oci: &Oci, targets: &[Target]) -> Result<()> {
        let (shared, mut ids) = (&SharedReads::default(), Vec::<String>::new());
        let describe = async |ocid: String| {
            let description = descriptions::on_oci(oci, &ocid).await?;
            let mut resources = terraform::oci::resources(&description);
            for (kind, reply) in &description.group_holders {
                let holder =
                    ResourceRef::new(kind.service(), reply["id"].as_str().unwrap_or_default());
                warn_if_due(oci, shared, &holder, Inventory::default(), &mut resources).await;
            }
            Ok(resources)
        };
        if self.is_search {
            ids.extend(
                self.choose(oci, &[])
                    .await?
                    .into_iter()
                    .map(|(found, _)| found.storage.id.into()),
            );
            ids.sort();
        }
        for target in targets {
            if let Target::Resource(ResourceRef { id, .. }) | Target::Alias(Alias::Id { id, .. }) =
                target
                && (self.cluster.is_none()
                    || !self
                        .choose(oci, std::slice::from_ref(target))
                        .await?
                        .is_empty())
            {
                ids.push(id.to_string());
            }
        }
        self.add(Cloud::Oci, ids, &describe).await?;
        // A file system with no export is reached through no mount target, and is no cluster's.
        let mut rest = Vec::new();
        for compartment in oci
            .compartments()
            .into_iter()
            .filter(|_| self.is_search && self.cluster.is_none())
        {
            match descriptions::oci_file_systems(oci, compartment).await {
                Ok(found) => rest.extend(found),
                Err(error) => self.problems.push(error.into()),
            }
        }
        let added = BTreeSet::from_iter(self.resources.iter().map(|(_, resource)| &resource.id));
        rest.retain(|id| !added.contains(id));
        self.add(Cloud::Oci, rest, &describe).await
    }

    /// The storage that `--cluster` lets through, with what has been read of it. A search takes only what is live.
    async fn choose(
        &mut self,
        provider: &impl InBulk,
        targets: &[Target],
    ) -> Result<Vec<(Stored, Inventory)>> {
        let mut all = named(provider, targets).await?;
        if self.is_search {
            let failures;
            (all, failures) = stored::listed(provider).await;
            self.problems.extend(stored::list_problems(failures));
            all.retain(|listed| fleet::is_of_interest(listed, &provider.run().config.ignore_kinds));
        }
        fleet::read_ahead(provider, &mut all, |_| Vec::new(), &self.progress).await;
        let mut wanted = Vec::new();
        for (resource, mut known) in all {
            match stored::complete(provider, &resource, &mut known).await {
                Ok(found) if self.is_search && matches!(found.storage.state, State::Failed(_)) => {}
                Ok(found) => wanted.extend(self.wants(&found).then_some((found, known))),
                Err(error) if self.is_search => {
                    self.problems.push(stored::problem_with(&resource, error))
                }
                Err(error) => return Err(error.into()),
            }
        }
        Ok(wanted)
    }

    fn wants(&mut self, found: &Stored) -> bool {
        let Some(name) = self.cluster else {
            return true;
        };
        let mut labels = found.recorded_clusters();
        labels.retain(|label| label.answers_to(name));
        self.namesakes.extend(
            labels
                .iter()
                .map(|label| (label.identity().to_owned(), label.clone())),
        );
        !labels.is_empty()
    }

    async fn add<T>(
        &mut self,
        cloud: Cloud,
        all: Vec<T>,
        describe: impl AsyncFn(T) -> Result<Vec<Resource>, CloudError>,
    ) -> Result<()> {
        (self.progress)(Progress::Found(all.len()));
        let mut described = stream::iter(all)
            .map(|one| Box::pin(describe(one)))
            .buffered(READ_AT_ONCE);
        while let Some(result) = described.next().await {
            (self.progress)(Progress::ReadOne);
            match result {
                Ok(resources) => {
                    // Several IDs may lead to one resource.
                    let new = resources
                        .into_iter()
                        .filter(|resource| self.addresses.insert(resource.address()));
                    self.resources.extend(new.map(|resource| (cloud, resource)));
                }
                Err(error) if self.is_search => self.problems.push(error.into()),
                Err(error) => return Err(error.into()),
            }
        }
        Ok(())
    }
}

/// The storage that some IDs lead to, each once.
async fn named(provider: &impl Provider, targets: &[Target]) -> Result<Vec<Listed>, CloudError> {
    let reading = stream::iter(targets).map(async |target| {
        let (listing, mut own) = (stored::resolve(provider, target).await?, Vec::new());
        for resource in listing.resources {
            let mut known = listing.inventory.part_about(&resource);
            Box::pin(ask(provider, &mut known, [Need::Storage(resource.clone())])).await;
            own.push((resource, known));
        }
        Ok::<_, CloudError>(own)
    });
    let (mut all, mut seen) = (
        reading.buffered(READ_AT_ONCE).try_concat().await?,
        BTreeSet::new(),
    );
    all.retain(|(resource, _)| seen.insert(resource.clone()));
    Ok(all)
}

/// A list of groups that is imported before mountlink's is on it would take that off at every apply.
async fn warn_if_due(
    provider: &impl Provider,
    shared: &SharedReads,
    storage: &ResourceRef,
    known: Inventory,
    resources: &mut [Resource],
) {
    let warning = match stored::due_groups(provider, shared, storage, known).await {
        Ok(groups) if groups.is_empty() => return,
        Ok(groups) => format!(
            "mountlink is still to attach {}, which these blocks do not list. Run `mountlink apply {}`, and import again.",
            join(groups, ", "),
            storage.id
        ),
        Err(error) => {
            format!("whether mountlink is still to attach a group could not be told: {error}")
        }
    };
    if let Some(own) = resources
        .iter_mut()
        .find(|resource| resource.id == *storage.id)
    {
        own.warnings.push(warning);
    }
}
