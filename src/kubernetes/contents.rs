//! What there is to explain in saved objects, when no ID says.

use std::collections::BTreeSet;

use super::error::KubeError;
use super::needs::Selector;
use super::objects::{Claim, Object, PersistentVolume, Pod};
use super::source::Source;
use super::subject::{Sort, Subject};

/// The pods with volumes, and the claims and volumes that those leave out.
/// If some of the pods are stuck, only those.
pub fn subjects(source: &Source, namespace: Option<&str>) -> Result<Vec<Subject>, KubeError> {
    fn subject(sort: Sort, object: &impl Object) -> Subject {
        Subject {
            sort,
            namespace: Some(object.namespace().to_owned()),
            name: object.name().to_owned(),
        }
    }
    let has_storage = |pod: &Pod| {
        let mut volumes = pod.spec.volumes.iter();
        volumes.any(|it| it.nfs.is_some() || pod.claim_of(it).is_some())
    };
    let pods = source.list(namespace, Selector::All, has_storage)?;
    let is_stuck = |pod: &&Pod| pod.status.phase.is_some() && pod.awaits_volumes();
    let stuck = Vec::from_iter(
        pods.iter()
            .filter(is_stuck)
            .map(|it| subject(Sort::Pod, it)),
    );
    if !stuck.is_empty() {
        return Ok(stuck);
    }

    let mut all = Vec::from_iter(pods.iter().map(|it| subject(Sort::Pod, it)));
    let used = BTreeSet::from_iter(pods.iter().flat_map(|pod| {
        let claims = pod.spec.volumes.iter().filter_map(|it| pod.claim_of(it));
        claims.map(|claim| (pod.namespace(), claim))
    }));
    let claims = source.list(namespace, Selector::All, |_: &Claim| true)?;
    let unused = claims
        .iter()
        .filter(|it| !used.contains(&(it.namespace(), it.name().to_owned())));
    all.extend(unused.map(|it| subject(Sort::Claim, it)));
    let bound = BTreeSet::from_iter(claims.iter().map(|it| it.spec.volume_name.as_str()));
    let is_left = |it: &PersistentVolume| namespace.is_none() && !bound.contains(it.name());
    let volumes = source.list(None, Selector::All, is_left)?;
    all.extend(volumes.iter().map(|it| subject(Sort::Volume, it)));
    Ok(all)
}
