//! The command `import`: chooses the storage, and prints its blocks.

use std::collections::{BTreeMap, BTreeSet};

use anyhow::bail;
use futures_util::future::join_all;
use serde_json::json;

use super::args::Common;
use super::output::{Output, plain};
use super::reference::Reference;
use super::session::Session;
use super::{Exit, Result};
use crate::aws::service::Service;
use crate::aws::target::Target;
use crate::aws::{Aws, CONCURRENCY, observe};
use crate::core::join;
use crate::core::model::{Cloud, State, Storage};
use crate::core::outcome::Problem;
use crate::core::owner::label_matches;
use crate::core::record::{PREFIX, Record};
use crate::oci::storage::{self, Resource as Listed};
use crate::paging;
use crate::terraform::{self, resource::Resource};

pub async fn run(
    common: &Common,
    output: &Output,
    ids: &[String],
    cluster: Option<&str>,
) -> Result {
    let references = ids
        .iter()
        .map(|id| storage_reference(id))
        .collect::<Result<Vec<_>>>()?;
    let session = Session::open(common, ids, &[]).await?;
    let mut import = Import {
        cluster,
        ..Import::default()
    };
    for reference in &references {
        import.named(&session, reference).await?;
    }
    if references.is_empty() {
        match session.default_cloud() {
            Cloud::Aws => {
                import
                    .search_aws(&session.aws().await?.with(session.run.paced()))
                    .await
            }
            Cloud::Oci => import.search_oci(&session).await?,
            Cloud::Gcp => bail!("mountlink has no storage to import on Google Cloud"),
        }
    }
    if let (Some(name), 2..) = (cluster, import.namesakes.len()) {
        let labels = join(import.namesakes.values(), ", ");
        bail!(
            "several clusters are called {name} ({labels}): give --cluster a state_id or an OCID"
        );
    }
    Ok(import.print(output))
}

fn storage_reference(id: &str) -> Result<Reference> {
    match Reference::parse(id)? {
        reference @ (Reference::Aws(Target::Storage { .. }) | Reference::Oci(_)) => Ok(reference),
        _ => bail!("{id} is not storage, and only storage is imported"),
    }
}

#[derive(Default)]
struct Import<'a> {
    cluster: Option<&'a str>,
    resources: Vec<(Cloud, Resource)>,
    addresses: BTreeSet<String>,
    /// The labels of the OKE clusters that go by the name, under the ends of their OCIDs.
    namesakes: BTreeMap<String, String>,
    /// What a search could not read. The rest is still printed.
    problems: Vec<Problem>,
}

impl Import<'_> {
    async fn named(&mut self, session: &Session, reference: &Reference) -> Result<()> {
        match reference {
            Reference::Aws(target) => {
                let aws = session.aws().await?;
                self.add_aws(aws, &aws.observe(target).await?.storage)
                    .await?;
            }
            Reference::Oci(ocid) => {
                let oci = session.oci().await?;
                let mut wanted = self.cluster.is_none();
                for id in if wanted {
                    BTreeSet::new()
                } else {
                    oci.resolve(ocid, None).await?
                } {
                    let Some(service) = storage::Service::of(&id) else {
                        continue;
                    };
                    wanted |= self.wants_oci(&oci.get(&service.get, &id).await?);
                }
                if wanted {
                    self.add(Cloud::Oci, terraform::oci::resources(oci, ocid).await?);
                }
            }
            Reference::Gke(_) => {}
        }
        Ok(())
    }

    async fn search_aws(&mut self, aws: &Aws) {
        for service in Service::ALL
            .into_iter()
            .filter(|service| !aws.run.config.ignores_all(service.kinds()))
        {
            let all = all_in(aws, service, &mut self.problems).await;
            for storage in self.excuse(all) {
                let added = self.add_aws(aws, &storage).await;
                self.excuse(added);
            }
        }
    }

    async fn search_oci(&mut self, session: &Session) -> Result<()> {
        let (oci, compartment) = (
            &session.oci().await?.with(session.run.paced()),
            session.compartment()?,
        );
        let mut ids = BTreeSet::new();
        for (compartment, service) in oci.sources(compartment.as_deref()) {
            let all = self.excuse(service.all_in(oci, compartment).await);
            ids.extend(
                all.into_iter()
                    .filter(|found| self.wants_oci(found))
                    .map(|found| found.id),
            );
        }
        let mut ids = Vec::from_iter(ids);
        // A file system with no export is reached through no mount target, and is no cluster's.
        if self.cluster.is_none() {
            for compartment in oci.compartments(compartment.as_deref()) {
                ids.extend(self.excuse(terraform::oci::file_systems(oci, compartment).await));
            }
        }
        for id in ids {
            if !self.resources.iter().any(|(_, known)| known.id == id) {
                let resources = self.excuse(terraform::oci::resources(oci, &id).await);
                self.add(Cloud::Oci, resources);
            }
        }
        Ok(())
    }

    fn excuse<T: Default>(&mut self, result: std::result::Result<T, Problem>) -> T {
        result
            .map_err(|problem| self.problems.push(problem))
            .unwrap_or_default()
    }

    async fn add_aws(&mut self, aws: &Aws, storage: &Storage) -> std::result::Result<(), Problem> {
        // Terraform strips a file system's own tags, and the record on its interfaces outlives them.
        let recorded = storage
            .endpoints
            .iter()
            .flat_map(|endpoint| endpoint.record.clusters());
        let key = format!("{PREFIX}owners");
        let summary = storage
            .tags
            .iter()
            .filter(|(found, _)| found.starts_with(&key));
        let mut owners = recorded
            .map(String::as_str)
            .chain(summary.flat_map(|(_, names)| names.split_whitespace()));
        if self
            .cluster
            .is_none_or(|name| owners.any(|owner| owner == name))
        {
            self.add(Cloud::Aws, terraform::aws::resources(aws, storage).await?);
        }
        Ok(())
    }

    fn wants_oci(&mut self, found: &Listed) -> bool {
        let Some(name) = self.cluster else {
            return true;
        };
        let record = Record::from_freeform(&found.tags.freeform_tags, &found.id, &[]);
        let labels = Vec::from_iter(
            record
                .clusters()
                .into_iter()
                .filter(|label| label_matches(label, name)),
        );
        let end = |label: &str| label.rsplit('/').next().unwrap_or_default().to_owned();
        self.namesakes
            .extend(labels.iter().map(|label| (end(label), (*label).clone())));
        !labels.is_empty()
    }

    /// Several IDs may lead to one resource.
    fn add(&mut self, cloud: Cloud, resources: Vec<Resource>) {
        let new = resources
            .into_iter()
            .filter(|resource| self.addresses.insert(resource.address()));
        self.resources.extend(new.map(|resource| (cloud, resource)));
    }

    fn print(&self, output: &Output) -> Exit {
        for (index, (cloud, resource)) in self.resources.iter().enumerate() {
            let (
                Resource {
                    id,
                    warnings,
                    variables,
                    ..
                },
                hcl,
            ) = (resource, resource.to_string());
            let line = json!({
                "cloud": cloud, "resource": id, "address": resource.address(), "variables": variables, "warnings": warnings, "hcl": hcl,
            });
            output.result(&line, || {
                format!("{}{}", if index == 0 { "" } else { "\n" }, hcl.trim_end())
            });
            warnings
                .iter()
                .for_each(|warning| output.note(&plain(format!("warning: {id}: {warning}"))));
        }
        self.problems.iter().for_each(|problem| {
            output.note(&plain(format!(
                "error: some storage is left out: {problem}"
            )))
        });
        if self.resources.is_empty() && self.problems.is_empty() {
            output.note(&plain(self.cluster.map_or("No storage was found.".to_owned(), |name| {
                format!(
                    "No storage has a record for {name}. Storage that mountlink never changed is imported by its ID."
                )
            })));
        }
        if self.problems.is_empty() {
            Exit::Fine
        } else {
            Exit::Trouble
        }
    }
}

/// A service's live file systems with their endpoints, in the order of their ids. One that cannot be read is noted.
async fn all_in(
    aws: &Aws,
    service: Service,
    problems: &mut Vec<Problem>,
) -> std::result::Result<Vec<Storage>, Problem> {
    let mut located = Vec::new();
    for some in paging::all(|token| service.page(aws, token))
        .await?
        .chunks(CONCURRENCY)
    {
        let locating = some
            .iter()
            .map(|found| observe::locate(aws, service, found.clone(), |_| true));
        for (found, result) in some.iter().zip(join_all(locating).await) {
            match result {
                Ok(one) => located.push(one),
                Err(problem) => problems.push(Problem {
                    message: format!("{}: {problem}", found.id),
                    ..problem
                }),
            }
        }
    }
    observe::read_endpoints(aws, &mut located).await?;
    let mut all = Vec::from_iter(located.into_iter().map(|one| one.storage));
    all.retain(|storage| {
        !matches!(storage.state, State::Gone(_)) && !aws.run.config.ignores_all(&[storage.kind])
    });
    all.sort_by(|a, b| a.id.cmp(&b.id));
    Ok(all)
}
