//! Reads file systems into observations. An event reads one; a sweep reads a page of them and shares the EC2 calls.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use super::ec2::{self, Interface};
use super::event::Unit;
use super::service::{FileSystem, Service};
use super::{Aws, eks};
use crate::config::Inference;
use crate::core::model::{Cloud, Group, Observation, State, Storage, Tags};
use crate::core::outcome::{Problem, Reason};
use crate::core::owner::{self, Claim, Owners, made_by_driver};

/// FSx puts this on each interface that it makes, with the file system's id.
pub const FSX_TAG: &str = "AmazonFSx.FileSystemId";

/// What is the same for many observations, read once for them all.
#[derive(Default)]
pub struct Memo {
    groups: tokio::sync::Mutex<BTreeMap<String, Arc<Vec<Group>>>>,
    clusters: tokio::sync::OnceCell<Vec<eks::Cluster>>,
}

impl Memo {
    pub async fn groups(&self, aws: &Aws, vpc: &str) -> Result<Arc<Vec<Group>>, Problem> {
        let mut known = self.groups.lock().await;
        if !known.contains_key(vpc) {
            known.insert(
                vpc.to_owned(),
                ec2::groups(aws, "vpc-id", vpc).await?.into(),
            );
        }
        Ok(known[vpc].clone())
    }
}

/// A file system whose interfaces are still to be read.
pub struct Located {
    pub service: Service,
    pub file_system: FileSystem,
    pub storage: Storage,
    /// Each endpoint's id and interface, or `None` if the storage needs no closer look.
    sites: Option<Vec<(String, Option<String>)>>,
}

impl Located {
    pub fn lists(&self, endpoint: &str) -> bool {
        self.sites.iter().flatten().any(|(id, _)| id == endpoint)
    }
}

/// Reads a file system's tags and then, if `worthwhile` says so of them, its mount targets.
pub async fn locate(
    aws: &Aws,
    service: Service,
    file_system: FileSystem,
    worthwhile: impl Fn(&Storage) -> bool,
) -> Result<Located, Problem> {
    let mut storage = Storage {
        state: file_system.state.clone(),
        account: file_system.account.clone(),
        arn: file_system.arn.clone(),
        network: file_system.vpc.clone(),
        ..Storage::new(&file_system.id, file_system.kind)
    };
    let mut sites = None;
    if !matches!(storage.state, State::Gone(_)) {
        storage.tags = service.tags(aws, &file_system).await?;
        if worthwhile(&storage) {
            let mut found: Vec<_> = file_system
                .interfaces
                .iter()
                .map(|id| (id.clone(), Some(id.clone())))
                .collect();
            for mount_target in service.mount_targets(aws, &file_system.id).await? {
                aws.remember(&service.child_key(&mount_target.id), &file_system.id);
                // One that has failed still has its interface, whose groups cannot be deleted until they are released.
                if mount_target.state == State::Ready
                    || aws.run.is_release() && mount_target.state == State::Gone("error".to_owned())
                {
                    found.push((mount_target.id, mount_target.interface));
                }
            }
            sites = Some(found);
        }
    }
    Ok(Located {
        service,
        file_system,
        storage,
        sites,
    })
}

/// Fills in the endpoints of several file systems with as few calls as EC2 allows.
pub async fn read_endpoints(aws: &Aws, all: &mut [Located]) -> Result<(), Problem> {
    // FSx lists at most 50 of a file system's interfaces, and its tag finds the rest.
    let fsx = all
        .iter()
        .filter(|one| one.service.is_fsx() && one.sites.is_some());
    let fsx_ids: Vec<&str> = fsx.map(|one| one.storage.id.as_str()).collect();
    let tagged = ec2::interfaces(aws, &format!("tag:{FSX_TAG}"), &fsx_ids).await?;
    let mut interfaces: BTreeMap<&str, &Interface> = tagged
        .iter()
        .map(|interface| (interface.id.as_str(), interface))
        .collect();
    let listed = all
        .iter()
        .flat_map(|one| one.sites.iter().flatten())
        .filter_map(|(_, interface)| interface.as_deref());
    let rest = ec2::interfaces_by_id(
        aws,
        &listed
            .filter(|id| !interfaces.contains_key(id))
            .collect::<Vec<_>>(),
    )
    .await?;
    interfaces.extend(
        rest.iter()
            .map(|interface| (interface.id.as_str(), interface)),
    );

    for Located {
        file_system,
        storage,
        sites,
        ..
    } in all
    {
        let Some(sites) = sites else { continue };
        let mut sites: BTreeMap<&str, Option<&str>> = sites
            .iter()
            .map(|(id, interface)| (id.as_str(), interface.as_deref()))
            .collect();
        let ours = tagged.iter().filter(|found| {
            found.tags.get(FSX_TAG) == Some(&storage.id)
                && file_system.subnets.contains(&found.subnet)
        });
        sites.extend(ours.map(|found| (found.id.as_str(), Some(found.id.as_str()))));
        for (id, interface) in sites {
            match interface.and_then(|interface| interfaces.get(interface)) {
                Some(interface) => {
                    storage.network = storage.network.take().or_else(|| interface.vpc.clone());
                    storage.endpoints.push(interface.as_endpoint(id));
                }
                None => storage.unseen.push(id.to_owned()),
            }
        }
    }
    Ok(())
}

/// Adds the owners, and the groups to choose from.
pub async fn complete(
    aws: &Aws,
    located: &Located,
    unit: Option<&Unit>,
    memo: &Memo,
) -> Result<Observation, Problem> {
    let mut seen = Observation::of(located.storage.clone());
    if located.sites.is_none() {
        return Ok(seen);
    }
    if !aws.run.is_release() {
        seen.owners = owners(aws, located, unit, memo).await?;
    }
    let has_record = seen
        .storage
        .endpoints
        .iter()
        .any(|endpoint| !endpoint.record.groups.is_empty());
    if let (Some(vpc), State::Ready) = (&seen.storage.network, &seen.storage.state)
        && (has_record || !seen.owners.found.is_empty())
    {
        seen.groups = memo.groups(aws, vpc).await?;
    }
    Ok(seen)
}

/// Whether a sweep should look past the tags. A caller is recorded only on what a driver made, but Terraform may have
/// stripped the driver's tag since, and FSx's interfaces cost no call of their own.
pub fn may_be_owned(aws: &Aws, storage: &Storage) -> bool {
    Service::of(storage.kind).is_some_and(Service::is_fsx)
        || made_by_driver(&storage.tags)
        || owner::may_have_one(storage, &aws.run.config)
}

async fn owners(
    aws: &Aws,
    located: &Located,
    unit: Option<&Unit>,
    memo: &Memo,
) -> Result<Owners, Problem> {
    let (config, storage) = (&aws.run.config, &located.storage);
    let claims = |tags: &Tags| owner::claims(tags, Cloud::Aws, &config.owner_tags);
    let claims_on = |places: &[(String, Tags)]| -> Vec<Claim> {
        places
            .iter()
            .flat_map(|(id, tags)| claims(tags).into_iter().map(|claim| claim.on(id)))
            .collect()
    };
    let access_points = match config.infers(Inference::AccessPoints) {
        true => located.service.access_points(aws, &storage.id).await?,
        false => Vec::new(),
    };

    let mut owners = Owners::default();
    owners.add(claims(&storage.tags));
    for (caller, time) in unit
        .iter()
        .flat_map(|unit| unit.callers.iter().map(|caller| (caller, unit.time)))
    {
        let created = match &caller.access_point {
            None => Some(&storage.tags),
            Some(created) => access_points
                .iter()
                .find(|(id, _)| id == created)
                .map(|(_, tags)| tags),
        };
        if created.is_none() && config.infers(Inference::AccessPoints) && aws.run.is_fresh(time) {
            owners
                .problems
                .push(Reason::NotReady.because("the new access point cannot be seen yet"));
        }
        if created.is_some_and(made_by_driver) {
            let place = |claim: Claim| {
                caller
                    .access_point
                    .iter()
                    .fold(claim, |claim, id| claim.on(id))
            };
            owners.add_callers(caller.claims(aws).await?.into_iter().map(place));
        }
    }
    let recorded = storage
        .endpoints
        .iter()
        .flat_map(|endpoint| &endpoint.record.callers);
    owners.add_callers(recorded.map(|name| Claim::new(name, "recorded as its creator")));
    owners.add(claims_on(&access_points));

    let subnets: BTreeSet<&str> = storage
        .endpoints
        .iter()
        .map(|endpoint| &endpoint.subnet)
        .chain(&located.file_system.subnets)
        .map(String::as_str)
        .collect();
    if owners.is_open() && config.infers(Inference::SubnetTags) && !subnets.is_empty() {
        owners.infer(
            "subnet_tags",
            claims_on(&ec2::subnets(aws, &Vec::from_iter(subnets)).await?),
        );
    }
    if let Some(vpc) = storage
        .network
        .as_ref()
        .filter(|_| owners.is_open() && config.infers(Inference::SoleCluster))
    {
        let clusters = memo.clusters.get_or_try_init(|| eks::clusters(aws)).await?;
        let near = clusters
            .iter()
            .filter(|cluster| cluster.vpc.as_ref() == Some(vpc));
        owners.infer(
            "sole_cluster",
            near.map(|cluster| Claim::new(&cluster.name, format!("the only EKS cluster in {vpc}")))
                .collect(),
        );
    }
    Ok(owners)
}
