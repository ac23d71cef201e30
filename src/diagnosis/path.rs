//! The check `path`: does the access point, volume or export exist, and can its directory come to exist?

use super::causes::PathCause;
use super::finding::{Check, Finding};
use super::fix::Fix;
use super::mount_target::readiness;
use super::scene::Scene;
use crate::core::inventory::Known;
use crate::core::mounting::Access;
use crate::core::mounting::Servers;
use crate::core::serving::{Server, Share};

const CHECK: Check = Check::Path;
/// How many access points get a finding of their own, where the mount names none.
const MOST_NAMED: usize = 3;

pub fn check(scene: &Scene) -> Known<Vec<Finding>> {
    let Some(noun) = scene.mounting.share_noun else {
        return Ok(Vec::from_iter(of_mount_name(scene)));
    };
    let mut findings = of_servers(scene)?;
    match (
        scene.mount.share.as_ref().or(scene.path_of_share()),
        scene.mounting.access,
    ) {
        (Some(id), _) => findings.extend(of_named(scene, noun, id)?),
        // A volume that gives its options or its path would also give its access point.
        (None, Access::Policy) if !scene.mount.is_given && scene.mount.path.is_none() => {
            findings.extend(of_any_access_point(scene)?)
        }
        (None, Access::FirstExportOption) if scene.shares()?.is_empty() => {
            let mut finding = CHECK.yes("the CSI driver makes an export for each new volume");
            finding.advice = Some(
                "it has no export yet, so only new volumes can be mounted through it".to_owned(),
            );
            return Ok(vec![finding]);
        }
        (None, _) => findings.push(CHECK.yes(format!("the mount names no {noun}"))),
    }
    Ok(findings)
}

/// Whether the mount's path is a volume or an export itself, as far as those have been read.
pub fn is_root_of_share(scene: &Scene) -> bool {
    let path = scene.path_of_share();
    scene
        .shares()
        .is_ok_and(|shares| shares.iter().any(|it| it.path.as_ref() == path))
}

fn of_mount_name(scene: &Scene) -> Option<Finding> {
    let asked = scene
        .mount
        .path
        .as_ref()?
        .trim_start_matches('/')
        .split('/')
        .next()?;
    Some(match scene.storage.serving.mount_name.as_deref()? {
        own if own == asked => CHECK.yes(format!("its mount name is {own}")),
        own => CHECK.no(PathCause::WrongMountName {
            asked: asked.to_owned(),
            name: own.to_owned(),
        }),
    })
}

/// The servers that the mount may use: the one that it names, or that has its volume, or else all of them.
pub fn servers<'a>(scene: &Scene<'a>) -> Known<Vec<&'a Server>> {
    let mut servers = scene.named_servers()?;
    if scene.mount.share.is_some()
        && scene.mounting.servers == Some(Servers::StorageVirtualMachines)
    {
        let parent = scene
            .shares()?
            .first()
            .and_then(|share| share.parent.as_ref());
        servers.retain(|server| parent.is_none_or(|id| *server.id == **id));
    }
    Ok(servers)
}

fn of_servers(scene: &Scene) -> Known<Vec<Finding>> {
    match scene.mounting.servers {
        Some(Servers::StorageVirtualMachines) => {}
        Some(Servers::PrivateIps) | None => return Ok(Vec::new()),
    }
    let servers = servers(scene)?;
    if let Some(id) = scene.mount.server.as_ref().filter(|_| servers.is_empty()) {
        return Ok(vec![CHECK.no(PathCause::ServerMissing {
            storage: scene.storage.id.clone(),
            wanted: id.clone(),
        })]);
    }
    if servers.is_empty() {
        return Ok(vec![CHECK.unknown(PathCause::NoServer)]);
    }
    let unready = Vec::from_iter(
        servers
            .iter()
            .filter_map(|it| readiness(CHECK, &it.id, &it.status)),
    );
    let is_certain = unready.len() == servers.len();
    Ok(unready
        .into_iter()
        .map(|finding| {
            if is_certain {
                finding
            } else {
                finding.doubted()
            }
        })
        .collect())
}

fn of_named(scene: &Scene, noun: &'static str, id: &str) -> Known<Vec<Finding>> {
    let shares = scene.shares()?;
    let Some(share) = shares.first() else {
        return Ok(vec![CHECK.no(PathCause::ShareMissing {
            storage: scene.storage.id.clone(),
            noun,
            wanted: id.to_owned(),
        })]);
    };
    let Some(path) = &share.path else {
        return Ok(vec![CHECK.no(PathCause::NoJunctionPath {
            volume: id.to_owned(),
        })]);
    };
    if let Some(asked) = scene
        .mount
        .path
        .as_ref()
        .filter(|asked| scene.mounting.needs_share_path && !share.holds(asked))
    {
        return Ok(vec![CHECK.no(PathCause::WrongExportPath {
            asked: asked.clone(),
            path: path.clone(),
        })]);
    }
    let finding = readiness(CHECK, &share.id, &share.status).or_else(|| lacking_directory(share));
    Ok(vec![finding.unwrap_or_else(|| {
        CHECK.yes(format!("the {noun} {} is ready, at {path}", share.id))
    })])
}

/// Any of them may be the one that a volume uses.
fn of_any_access_point(scene: &Scene) -> Known<Vec<Finding>> {
    let mut findings = Vec::from_iter(scene.shares()?.into_iter().filter_map(lacking_directory));
    if findings.len() > MOST_NAMED {
        let others = findings.split_off(MOST_NAMED).len();
        findings.push(CHECK.unknown(PathCause::MoreDirectories { others }));
    }
    findings.push(CHECK.yes("no access point depends on a directory that may be missing"));
    Ok(findings)
}

/// No API shows a file system's directories, so this is never more than a doubt.
fn lacking_directory(share: &Share) -> Option<Finding> {
    let path = share.path.clone().filter(|_| share.needs_directory)?;
    let cause = PathCause::DirectoryMayBeMissing {
        access_point: share.id.clone(),
        path: path.clone(),
    };
    Some(CHECK.unknown(cause).fixed_by([Fix::AccessPoint {
        replaces: share.id.clone(),
        path,
        user: share.user,
    }]))
}
