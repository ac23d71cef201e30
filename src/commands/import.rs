//! The command `import`: chooses the storage, and describes it as Terraform's resources.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::{Result, bail};

use super::handle::Handle;
use super::options::Common;
use super::reference::Reference;
use super::session::Session;
use crate::aws::Aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Category;
use crate::core::join;
use crate::core::model::error::CloudError;
use crate::core::model::ids::{ClusterLabel, ResourceRef};
use crate::core::model::inventory::Inventory;
use crate::core::model::needs::Fact;
use crate::core::model::problem::Problem;
use crate::core::model::resources::{Endpoints, State};
use crate::core::record::stored::Stored;
use crate::engine::Provider;
use crate::engine::gather::SharedReads;
use crate::engine::work::{Alias, Target};
use crate::inspect::{descriptions, stored};
use crate::oci::Oci;
use crate::terraform;
use crate::terraform::resource::Resource;

pub async fn find<'a>(
    common: &Common,
    ids: &[String],
    cluster: Option<&'a str>,
) -> Result<Import<'a>> {
    let handles = Handle::parse_all(ids)?;
    let session = Session::open(common, ids, &[]).await?;
    let references = Handle::resolve_all(handles, &session).await?;
    for (id, reference) in ids.iter().zip(&references) {
        if reference.category() != Some(Category::Storage) {
            bail!("{id} is not storage, and only storage is imported");
        }
    }
    let mut import = Import {
        cluster,
        ..Import::default()
    };
    for reference in &references {
        import.add_named(&session, reference).await?;
    }
    if references.is_empty() {
        match session.default_cloud() {
            Cloud::Aws => {
                import
                    .search_aws(&session.aws().await?.with(session.run.paced()))
                    .await
            }
            Cloud::Oci => {
                let oci = session.oci().await?.with(session.run.paced());
                session.require_scope(Cloud::Oci)?;
                import.search_oci(&oci).await;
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

#[derive(Default)]
pub struct Import<'a> {
    cluster: Option<&'a str>,
    pub resources: Vec<(Cloud, Resource)>,
    addresses: BTreeSet<String>,
    /// The clusters that go by the name, under their identities.
    namesakes: BTreeMap<String, ClusterLabel>,
    /// What a search could not read. The rest is still printed.
    pub problems: Vec<Problem>,
    shared: SharedReads,
}

impl Import<'_> {
    async fn add_named(&mut self, session: &Session, reference: &Reference) -> Result<()> {
        match reference.cloud {
            Cloud::Aws => {
                let aws = session.aws().await?;
                for resource in stored::resources_of(aws, &reference.target).await? {
                    let found = stored::read(aws, &resource).await?;
                    if self.wants(&found) {
                        self.add_from_aws(aws, found).await?;
                    }
                }
            }
            Cloud::Oci => {
                let oci = session.oci().await?;
                let mut is_wanted = self.cluster.is_none();
                if !is_wanted {
                    for resource in stored::resources_of(oci, &reference.target).await? {
                        is_wanted |= self.wants(&stored::read(oci, &resource).await?);
                    }
                }
                if let (
                    true,
                    Target::Resource(ResourceRef { id, .. }) | Target::Alias(Alias::Id { id, .. }),
                ) = (is_wanted, &reference.target)
                {
                    self.add_from_oci(oci, id).await?;
                }
            }
            Cloud::Gcp => {}
        }
        Ok(())
    }

    /// The live storage that `--cluster` lets through.
    async fn search(&mut self, provider: &impl Provider) -> Vec<Stored> {
        let (mut all, problems) = stored::all(provider).await;
        self.problems.extend(problems);
        all.retain(|found| {
            !matches!(found.storage.state, State::Gone(_) | State::Failed(_)) && self.wants(found)
        });
        all
    }

    async fn search_aws(&mut self, aws: &Aws) {
        for found in self.search(aws).await {
            let added = self.add_from_aws(aws, found).await;
            self.problems.extend(added.err().map(Problem::from));
        }
    }

    async fn search_oci(&mut self, oci: &Oci) {
        let mut ids: Vec<String> = self
            .search(oci)
            .await
            .into_iter()
            .map(|found| found.storage.id.into())
            .collect();
        ids.sort();
        // A file system with no export is reached through no mount target, and is no cluster's.
        if self.cluster.is_none() {
            for compartment in oci.compartments() {
                match descriptions::oci_file_systems(oci, compartment).await {
                    Ok(found) => ids.extend(found),
                    Err(error) => self.problems.push(error.into()),
                }
            }
        }
        for id in ids {
            if !self.resources.iter().any(|(_, known)| known.id == id) {
                let added = self.add_from_oci(oci, &id).await;
                self.problems.extend(added.err().map(Problem::from));
            }
        }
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

    async fn add_from_aws(
        &mut self,
        aws: &Aws,
        found: Stored,
    ) -> std::result::Result<(), CloudError> {
        let resource = found.storage.reference();
        let endpoints = Endpoints {
            found: found.endpoints.clone(),
            unseen: found.unseen.clone(),
            inferred: false,
        };
        let known = Inventory::from_iter([
            Fact::Storage(resource.clone(), found.storage.clone()),
            Fact::Tags(resource.clone(), found.tags.clone()),
            Fact::Endpoints(resource.clone(), endpoints),
        ]);
        let mut resources = terraform::aws::resources(&descriptions::on_aws(aws, found).await?);
        self.warn_if_due(aws, &resource, known, &mut resources)
            .await;
        self.add(Cloud::Aws, resources);
        Ok(())
    }

    async fn add_from_oci(&mut self, oci: &Oci, ocid: &str) -> std::result::Result<(), CloudError> {
        let description = descriptions::on_oci(oci, ocid).await?;
        let mut resources = terraform::oci::resources(&description);
        for (kind, reply) in &description.group_holders {
            let holder = ResourceRef::new(kind.service(), reply["id"].as_str().unwrap_or_default());
            self.warn_if_due(oci, &holder, Inventory::default(), &mut resources)
                .await;
        }
        self.add(Cloud::Oci, resources);
        Ok(())
    }

    /// A list of groups that is imported before mountlink's is on it would take that off at every apply.
    async fn warn_if_due(
        &self,
        provider: &impl Provider,
        storage: &ResourceRef,
        known: Inventory,
        resources: &mut [Resource],
    ) {
        let warning = match stored::due_groups(provider, &self.shared, storage, known).await {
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

    /// Several IDs may lead to one resource.
    fn add(&mut self, cloud: Cloud, resources: Vec<Resource>) {
        let new = resources
            .into_iter()
            .filter(|resource| self.addresses.insert(resource.address()));
        self.resources.extend(new.map(|resource| (cloud, resource)));
    }
}
