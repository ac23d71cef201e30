//! Which clusters own a piece of storage, and on what evidence. The rules are numbered as in `docs/tags.md`.

use serde::Serialize;

use super::join;
use super::model::{Cloud, Storage, Tags};
use super::outcome::{Code, Problem, Reason, Warning};
use super::record::short_id;
use crate::config::{Config, Inference};

/// Only EKS can write this key. It puts it on managed nodes, and on one group: the cluster's own.
pub const EKS_OWN_TAG: &str = "aws:eks:cluster-name";
/// AWS tags whose value is a cluster's name.
const NAME_IN_VALUE: [&str; 7] = [
    EKS_OWN_TAG,
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "alpha.eksctl.io/cluster-name",
    "eksctl.cluster.k8s.io/v1alpha1/cluster-name",
    "karpenter.sh/discovery",
    "KubernetesCluster",
];
/// AWS tags whose key ends in a cluster's name.
const NAME_IN_KEY: [&str; 2] = [CLUSTER_TAG, "sigs.k8s.io/cluster-api-provider-aws/cluster/"];
pub const CLUSTER_TAG: &str = "kubernetes.io/cluster/";
/// How the name of a mount target starts when OCI's CSI driver made it.
pub const DRIVER_PREFIX: &str = "csi-fss-";

/// A name that something gives as an owner's, before it is checked.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Claim {
    pub name: String,
    pub evidence: String,
}

impl Claim {
    pub fn new(name: &str, evidence: impl Into<String>) -> Self {
        Self {
            name: name.to_owned(),
            evidence: evidence.into(),
        }
    }

    /// The same claim, found on something that belongs to the storage.
    pub fn on(self, place: &str) -> Self {
        Self {
            evidence: format!("{} ({place})", self.evidence),
            ..self
        }
    }
}

/// A live OKE cluster in the storage's VCN.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct OkeCluster {
    pub id: String,
    pub name: String,
    pub state_id: Option<String>,
    pub compartment: String,
    /// Whether another cluster in the VCN has the same name.
    pub has_namesake: bool,
}

impl OkeCluster {
    fn names(&self) -> impl Iterator<Item = &str> {
        [Some(&self.name), self.state_id.as_ref(), Some(&self.id)]
            .into_iter()
            .flatten()
            .map(String::as_str)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Owner {
    pub cluster: String,
    pub evidence: String,
    /// Whether the evidence is an event's caller, which is lost unless it is recorded.
    #[serde(skip)]
    pub is_caller: bool,
    #[serde(skip)]
    pub oke: Option<OkeCluster>,
}

impl Owner {
    pub fn named(claim: Claim) -> Self {
        Self {
            cluster: claim.name,
            evidence: claim.evidence,
            is_caller: false,
            oke: None,
        }
    }

    /// Everything that people may call this cluster.
    pub fn names(&self) -> Vec<&str> {
        self.oke
            .as_ref()
            .map_or_else(|| vec![self.cluster.as_str()], |oke| oke.names().collect())
    }

    /// The cluster in a record: its name, or on OKE `NAME/STATE_ID/END_OF_OCID`, so that any of them finds it later.
    pub fn label(&self) -> String {
        let Some(oke) = &self.oke else {
            return self.cluster.clone();
        };
        let parts = [
            Some(oke.name.as_str()),
            oke.state_id.as_deref(),
            Some(short_id(&oke.id)),
        ];
        join(parts.into_iter().flatten().map(label_part), "/")
    }
}

fn label_part(name: &str) -> String {
    name.replace(|c: char| c.is_whitespace() || c == '/', "_")
}

/// Whether a record's label stands for the cluster that a person calls `name`.
pub fn label_matches(label: &str, name: &str) -> bool {
    let part = label_part(if name.starts_with("ocid1.") {
        short_id(name)
    } else {
        name
    });
    label == name || label.split('/').any(|candidate| candidate == part)
}

/// The names in a tag's value. People also type commas, where the cloud allows them.
pub fn names_in(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|name| !name.is_empty())
}

/// Rule 1: the clusters that tags name.
pub fn claims(tags: &Tags, cloud: Cloud, owner_tags: &[String]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (key, value) in tags {
        let configured =
            |tag: &String| tag == key || (cloud == Cloud::Oci && tag.eq_ignore_ascii_case(key));
        let known = match cloud {
            Cloud::Oci => is_state_id(key) || key == "orcl-containerengine.cluster",
            _ => NAME_IN_VALUE.contains(&key.as_str()),
        };
        let names: Vec<&str> =
            if known || key == "mountlink:cluster" || owner_tags.iter().any(configured) {
                names_in(value).collect()
            } else if ["owned", "shared"]
                .iter()
                .any(|word| value.trim().eq_ignore_ascii_case(word))
            {
                NAME_IN_KEY
                    .iter()
                    .filter_map(|prefix| key.strip_prefix(prefix))
                    .collect()
            } else {
                continue;
            };
        claims.extend(
            names
                .into_iter()
                .map(|name| Claim::new(name, format!("tag {key}"))),
        );
    }
    claims
}

/// Whether rule 1 or rule 4 could give this storage an owner, as far as its tags tell.
pub fn may_have_one(storage: &Storage, config: &Config) -> bool {
    let cloud = storage.kind.cloud();
    let of_the_other_cloud = if cloud == Cloud::Oci {
        Inference::AccessPoints
    } else {
        Inference::Exports
    };
    config
        .infer_owner_from
        .iter()
        .any(|source| *source != of_the_other_cloud)
        || !claims(&storage.tags, cloud, &config.owner_tags).is_empty()
}

/// Whether a key is the OKE module's `state_id`, free-form or in any namespace.
pub fn is_state_id(key: &str) -> bool {
    key.rsplit('.').next() == Some("state_id")
}

/// Rule 2's condition: a CSI driver made the thing that has these tags.
pub fn made_by_driver(tags: &Tags) -> bool {
    tags.keys()
        .any(|key| key == "CSIVolumeName" || key.ends_with(".csi.aws.com/cluster"))
}

/// Whether text can be the name of a cluster on AWS, and so can be kept in any service's tags.
fn is_cluster_name(name: &str) -> bool {
    name.len() <= 100
        && name.starts_with(|c: char| c.is_ascii_alphanumeric())
        && name
            .chars()
            .all(|c| c.is_ascii_alphanumeric() || "._-".contains(c))
}

/// The owners found so far, and what stood in the way of others.
#[derive(Clone, Debug, Default)]
pub struct Owners {
    pub found: Vec<Owner>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
    /// On OCI, the clusters that a claim must resolve to one of. On AWS a cluster is only a name.
    oke: Option<Vec<OkeCluster>>,
}

impl Owners {
    pub fn among(mut clusters: Vec<OkeCluster>) -> Self {
        let names: Vec<String> = clusters
            .iter()
            .map(|cluster| cluster.name.clone())
            .collect();
        for cluster in &mut clusters {
            cluster.has_namesake = names.iter().filter(|name| **name == cluster.name).count() > 1;
        }
        Self {
            oke: Some(clusters),
            ..Self::default()
        }
    }

    /// Whether nothing has named an owner, so that weaker evidence may be tried.
    pub fn is_open(&self) -> bool {
        self.found.is_empty() && self.problems.is_empty()
    }

    pub fn add(&mut self, claims: impl IntoIterator<Item = Claim>) {
        for claim in claims {
            if let Some(owner) = self.resolve(claim) {
                self.insert(owner);
            }
        }
    }

    /// Rule 2: the clusters whose drivers created the storage.
    pub fn add_callers(&mut self, claims: impl IntoIterator<Item = Claim>) {
        for claim in claims {
            if let Some(owner) = self.resolve(claim) {
                self.insert(Owner {
                    is_caller: true,
                    ..owner
                });
            }
        }
    }

    /// Rule 3: the CSI driver's mount target, in the subnet that the OKE module made for a cluster's storage.
    pub fn add_oke_convention(&mut self, mount_target: &str, subnet: &str) {
        let Some(state_id) = subnet
            .strip_prefix("fss-")
            .filter(|_| mount_target.starts_with(DRIVER_PREFIX))
        else {
            return;
        };
        let claim = Claim::new(
            state_id,
            format!("made by the CSI driver in subnet {subnet}"),
        );
        let clusters = self
            .oke
            .iter()
            .flatten()
            .filter(|cluster| cluster.state_id.as_deref() == Some(state_id));
        if let Some(owner) = self.one_of(clusters.cloned().collect(), claim) {
            self.insert(owner);
        }
    }

    /// Rule 4: evidence of proximity, which counts only if it points to a single cluster.
    pub fn infer(&mut self, source: &str, claims: Vec<Claim>) {
        let mut near = Self {
            oke: self.oke.clone(),
            ..Self::default()
        };
        near.add(claims);
        self.problems.append(&mut near.problems);
        if near.found.len() > 1 {
            self.problems.push(Reason::AmbiguousOwner.because(format!(
                "{source} gives several clusters ({}): tag the storage mountlink:cluster with its owner's name",
                join(near.found.iter().map(Owner::label), ", ")
            )));
        } else {
            self.found.append(&mut near.found);
        }
    }

    fn resolve(&mut self, claim: Claim) -> Option<Owner> {
        let fault = match &self.oke {
            None if is_cluster_name(&claim.name) => return Some(Owner::named(claim)),
            None => "cannot be the name of a cluster",
            Some(clusters) => {
                let named = clusters
                    .iter()
                    .filter(|cluster| cluster.names().any(|name| name == claim.name));
                let named: Vec<OkeCluster> = named.cloned().collect();
                if !named.is_empty() {
                    return self.one_of(named, claim);
                }
                "is no live cluster in this VCN; if the cluster is in another compartment, list that in oci_compartments"
            }
        };
        self.warnings.push(Code::BadOwnerTag.warn(format!(
            "{} names {:?}, which {fault}",
            claim.evidence, claim.name
        )));
        None
    }

    fn one_of(&mut self, mut clusters: Vec<OkeCluster>, claim: Claim) -> Option<Owner> {
        if clusters.len() > 1 {
            self.problems.push(Reason::AmbiguousOwner.because(format!(
                "{:?} ({}) fits several clusters in this VCN ({}): tag the storage mountlink:cluster with a state_id or an OCID",
                claim.name,
                claim.evidence,
                join(clusters.iter().map(|cluster| &cluster.id), ", ")
            )));
            return None;
        }
        let oke = clusters.pop()?;
        Some(Owner {
            cluster: oke.name.clone(),
            evidence: claim.evidence,
            is_caller: false,
            oke: Some(oke),
        })
    }

    /// Keeps the owners in order, each with the first evidence for it.
    fn insert(&mut self, owner: Owner) {
        match self
            .found
            .binary_search_by_key(&owner.label(), Owner::label)
        {
            Ok(index) => self.found[index].is_caller |= owner.is_caller,
            Err(index) => self.found.insert(index, owner),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn owners_of(tags: &[(&str, &str)]) -> Owners {
        let tags = tags
            .iter()
            .map(|(key, value)| (key.to_string(), value.to_string()))
            .collect();
        let mut owners = Owners::default();
        owners.add(claims(&tags, Cloud::Aws, &["example.com/cluster".into()]));
        owners
    }

    #[test]
    fn each_convention_names_its_cluster() {
        let owners = owners_of(&[
            ("mountlink:cluster", " a  b,c "),
            ("kubernetes.io/cluster/d", "Shared"),
            ("sigs.k8s.io/cluster-api-provider-aws/cluster/e", "owned"),
            ("KubernetesCluster", "f.k8s.local"),
            ("example.com/cluster", "g"),
            ("eks:cluster-name", "a"),
        ]);
        assert_eq!(
            join(owners.found.iter().map(Owner::label), " "),
            "a b c d e f.k8s.local g"
        );
    }

    #[test]
    fn driver_tags_and_patterns_name_nobody() {
        let owners = owners_of(&[
            ("efs.csi.aws.com/cluster", "true"),
            ("kubernetes.io/cluster/x", "no"),
            ("mountlink:cluster", "prod-*"),
        ]);
        assert_eq!(owners.found, []);
        assert_eq!(owners.warnings[0].code, Code::BadOwnerTag);
    }

    #[test]
    fn an_oke_label_answers_to_each_name_and_to_no_look_alike() {
        for name in [
            "my oke",
            "abcdef",
            "ocid1.cluster.oc1.iad.xxxx0123456789ab",
            "my_oke/abcdef/0123456789ab",
        ] {
            assert!(label_matches("my_oke/abcdef/0123456789ab", name), "{name}");
        }
        assert!(!label_matches("prod-2", "prod"));
    }
}
