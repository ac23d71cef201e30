//! Reads the names for storage that people have to hand: volume handles, DNS names, mount sources and addresses.

use std::net::IpAddr;

use anyhow::{Result, bail};

use super::reference::{self, Reference};
use super::session::Session;
use crate::aws;
use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::services::Service;
use crate::core::join;
use crate::core::model::error::Fault;
use crate::core::model::ids::is_id;
use crate::core::ownership::rules::is_child;
use crate::diagnosis::mount::{HostName, MountMethod, Volume};
use crate::engine::work::{Alias, Target};
use crate::inspect::lookup::{self, LookupKey};
use crate::inspect::memo::Reads;
use crate::oci::wire::type_of;

/// An ID on the command line.
#[derive(Debug)]
pub struct Handle {
    subject: Subject,
    /// What it says about the mount.
    volume: Volume,
    /// The region in a DNS name.
    pub region: Option<String>,
}

#[derive(Debug, thiserror::Error)]
#[error(
    "{clue} fits several things, so give one of these: {}",
    join(ids, ", ")
)]
pub struct Ambiguous {
    clue: LookupKey,
    pub ids: Vec<String>,
}

#[derive(Debug)]
enum Subject {
    Known(Reference),
    InterfaceFilter(LookupKey),
}

impl From<Subject> for Handle {
    fn from(subject: Subject) -> Self {
        Self {
            subject,
            volume: Volume::default(),
            region: None,
        }
    }
}

impl Handle {
    pub fn parse(text: &str) -> Result<Self> {
        let text = text.trim();
        if reference::group(text).is_some() {
            bail!("{text} is a group: `explain` takes one, and so does `release --group`");
        }
        match of_id(text)
            .or_else(|| of_oci_handle(text))
            .or_else(|| of_source(text))
        {
            Some(handle) => Ok(handle),
            None => bail!(
                "{text:?} is not the id, ARN or OCID of anything that mountlink works on, nor a volume handle, a volume's name, or the address or the cloud's own DNS name of storage; for a name of your own, give the address that it resolves to"
            ),
        }
    }

    pub fn of_volume_name(name: &str) -> Self {
        Subject::InterfaceFilter(LookupKey::VolumeName(name.to_owned())).into()
    }

    pub fn parse_all(ids: &[String]) -> Result<Vec<Self>> {
        ids.iter().map(|id| Self::parse(id)).collect()
    }

    /// The id that the text has, if it is that of storage.
    pub fn storage_id(&self) -> Option<&str> {
        match &self.subject {
            Subject::Known(Reference {
                target: Target::Resource(resource),
                ..
            }) => Some(&resource.id),
            Subject::Known(Reference {
                target: Target::Alias(Alias::Id { id, .. }),
                ..
            }) => Some(id),
            Subject::Known(_) | Subject::InterfaceFilter(_) => None,
        }
    }

    /// For a command that works on the whole of each piece of storage.
    pub async fn resolve_all(handles: Vec<Self>, session: &Session) -> Result<Vec<Reference>> {
        let (mut references, reads) = (Vec::new(), Reads::default());
        for handle in handles {
            references.push(handle.resolve(session, &reads).await?.0);
        }
        Ok(references)
    }

    /// Asks the cloud what it stands for, where the text alone does not say.
    pub async fn resolve(self, session: &Session, reads: &Reads) -> Result<(Reference, Volume)> {
        let clue = match self.subject {
            Subject::Known(mut reference) => {
                if let (Cloud::Oci, Some(address)) = (reference.cloud, self.volume.address) {
                    let seeking =
                        lookup::behind_oci_handle(session.oci().await?, &reference.target, address);
                    let found = match &reference.target {
                        Target::Alias(alias) => {
                            reads
                                .at_addresses
                                .get(&(alias.clone(), address), seeking)
                                .await
                        }
                        _ => seeking.await,
                    };
                    reference.target = found.unwrap_or(reference.target);
                }
                return Ok((reference, self.volume));
            }
            Subject::InterfaceFilter(clue) => clue,
        };
        let cloud = match &clue {
            LookupKey::Interface(_) | LookupKey::Part(_) => Cloud::Aws,
            LookupKey::VolumeName(name) if is_from_oci_driver(name) => Cloud::Oci,
            LookupKey::VolumeName(_) | LookupKey::Address(_) => session.default_cloud(),
        };
        let mut all = match cloud {
            Cloud::Aws => lookup::on_aws(session.accounts().await?, &clue, reads).await?,
            Cloud::Oci => {
                session.require_scope(cloud)?;
                let seeking = lookup::on_oci(session.oci().await?, &clue);
                reads.on_oci.get(&clue, seeking).await?
            }
            Cloud::Gcp => bail!("mountlink knows no storage on Google Cloud"),
        };
        all.sort_by(|a, b| a.id.cmp(&b.id));
        all.dedup_by(|a, b| a.id == b.id);
        if all.len() > 1 {
            bail!(Ambiguous {
                clue,
                ids: all.into_iter().map(|found| found.id).collect()
            });
        }
        let Some(found) = all.pop() else {
            let place = if cloud == Cloud::Oci {
                "these compartments"
            } else if session.reads_several_accounts() {
                "these accounts and this region"
            } else {
                "this account and region"
            };
            return Err(Fault::NotFound
                .saying(format!("no storage in {place} has {clue}"))
                .into());
        };
        let volume = Volume {
            share: found.volume.share,
            server: found.volume.server,
            address: self.volume.address.or(found.volume.address),
            ..self.volume
        };
        Ok((
            Reference {
                cloud,
                target: found.target,
            },
            volume,
        ))
    }
}

fn is_from_oci_driver(name: &str) -> bool {
    let kinds = Service::storage_of(Cloud::Oci).flat_map(|service| service.row().kinds);
    kinds
        .filter_map(|kind| kind.row().driver_prefix)
        .any(|prefix| name.starts_with(prefix))
}

/// An id, an ARN, an OCID, a volume's name or an address, with nothing after it.
fn of_id(text: &str) -> Option<Handle> {
    let last = if text.starts_with("arn:") {
        text.rsplit('/').next()?
    } else {
        text
    };
    let is_plain = is_id(last) && !last.contains('.');
    let clue = match last.split('-').next()? {
        "eni" if is_plain => Some(LookupKey::Interface(last.to_owned())),
        "svm" | "fsvol" if is_plain => Some(LookupKey::Part(last.to_owned())),
        "pvc" if is_plain => Some(LookupKey::VolumeName(last.to_owned())),
        _ if is_plain && is_from_oci_driver(last) => Some(LookupKey::VolumeName(last.to_owned())),
        _ => address(text).map(LookupKey::Address),
    };
    if let Some(clue) = clue {
        return Some(Subject::InterfaceFilter(clue).into());
    }
    let mut handle = Handle::from(Subject::Known(Reference::parse(text)?));
    handle.volume.share =
        (is_child(last) || type_of(last) == Some("filesystem")).then(|| last.to_owned());
    Some(handle)
}

fn address(text: &str) -> Option<IpAddr> {
    let bare = text
        .strip_prefix('[')
        .and_then(|rest| rest.strip_suffix(']'));
    bare.unwrap_or(text).parse().ok()
}

/// `FILE_SYSTEM:ADDRESS:EXPORT`, or `OCID:ADDRESS@NETWORK:/NAME`.
fn of_oci_handle(text: &str) -> Option<Handle> {
    let (ocid, rest) = text
        .split_once(':')
        .filter(|(ocid, _)| type_of(ocid).is_some())?;
    let (host, path) = rest.rsplit_once(':')?;
    let mut handle = of_id(ocid)?;
    let (host, lnet) = host
        .split_once('@')
        .map_or((host, None), |(host, rest)| (host, Some(rest)));
    handle.volume.address = address(host);
    handle.volume.lnet = lnet.map(network_of);
    // The node resolves a name, and no API says to what.
    let is_name = handle.volume.address.is_none() && !host.is_empty();
    handle.volume.host = is_name.then(|| HostName {
        text: host.to_owned(),
        region: None,
    });
    handle.volume.path = Some(path.to_owned());
    Some(handle)
}

/// `[KIND:]HOST[:PATH[:ACCESS_POINT]]`, where the host is an id, a DNS name or an address; or `HOST@NETWORK:/NAME`.
fn of_source(text: &str) -> Option<Handle> {
    if let Some((host, rest)) = text.split_once('@') {
        let mut handle = of_host(host, None)?;
        handle.volume.path = Some(format!("/{}", rest.split_once(":/")?.1));
        (handle.volume.address, handle.volume.lnet) = (address(host), Some(network_of(rest)));
        return Some(handle);
    }
    let (service, text) = match text
        .split_once(':')
        .and_then(|(start, rest)| Some((service_called(start)?, rest)))
    {
        Some((service, rest)) => (Some(service), rest),
        None => (None, text),
    };
    let end_of_host = match text.find(']') {
        Some(bracket) => bracket + 1,
        None => text.find(':').unwrap_or(text.len()),
    };
    let (host, rest) = text.split_at(end_of_host);
    let (path, access_point) = match Vec::from_iter(rest.split(':'))[..] {
        [""] => ("", ""),
        ["", path] => (path, ""),
        ["", path, access_point] => (path, access_point),
        _ => return None,
    };
    let is_well_formed = (path.is_empty() || path.starts_with('/'))
        && (access_point.is_empty() || is_child(access_point) && is_id(access_point));
    let mut handle = of_host(host, service).filter(|_| is_well_formed)?;
    let given = |text: &str| (!text.is_empty()).then(|| text.to_owned());
    handle.volume.path = given(path);
    handle.volume.share = given(access_point);
    handle.volume.address = address(host);
    if !path.is_empty() && access_point.is_empty() && host.contains(['.', ':']) {
        handle.volume.method = MountMethod::PlainSource;
    }
    Some(handle)
}

/// The network at the start of what follows an `@`. Further servers may come after it.
fn network_of(rest: &str) -> String {
    rest.split([':', ',']).next().unwrap_or_default().to_owned()
}

/// The service that a handle's prefix, or a label of a DNS name, stands for.
fn service_called(word: &str) -> Option<Service> {
    let is_called = |service: &Service| {
        service.row().api == word
            || service
                .only_kind()
                .is_some_and(|kind| kind.to_string() == word)
    };
    Service::storage_of(Cloud::Aws).find(is_called)
}

/// A DNS name is `[ZONE_OR_SERVER.]ID.SERVICE.REGION.DOMAIN`.
fn of_host(host: &str, service: Option<Service>) -> Option<Handle> {
    if let Some(address) = address(host) {
        return Some(Subject::InterfaceFilter(LookupKey::Address(address)).into());
    }
    let host = host.trim_end_matches('.').to_ascii_lowercase();
    let labels = Vec::from_iter(host.split('.'));
    let at = labels
        .iter()
        .position(|label| aws::reference::is_storage_id(label))?;
    let known = |target| {
        Handle::from(Subject::Known(Reference {
            cloud: Cloud::Aws,
            target,
        }))
    };
    let in_service =
        |service: Service| aws::reference::storage(service.row().api, labels[at]).map(known);
    match (&labels[..at], &labels[at + 1..]) {
        ([], []) => {
            service.map_or_else(|| aws::reference::parse(labels[at]).map(known), in_service)
        }
        (before, [service, region, domain @ ..])
            if domain.len() > 1 && labels.iter().all(|label| is_id(label)) =>
        {
            let service = service_called(service)?;
            let mut handle = in_service(service)?;
            handle.region = Some((*region).to_owned());
            let nearest = before.last().map(|label| (*label).to_owned());
            match nearest {
                Some(label) if label.starts_with("svm-") => handle.volume.server = Some(label),
                zone if matches!(service, Service::Efs | Service::S3files) => {
                    handle.volume.zone = zone
                }
                _ => {}
            }
            let has_its_labels = match service {
                Service::S3files => before.len() == 1,
                Service::Efs => before.len() <= 1,
                _ => before.len() == usize::from(handle.volume.server.is_some()),
            };
            let is_clouds =
                has_its_labels && service.domains().contains(&domain.join(".").as_str());
            handle.volume.host = Some(HostName {
                text: host.clone(),
                region: handle.region.clone().filter(|_| is_clouds),
            });
            Some(handle)
        }
        _ => None,
    }
}
