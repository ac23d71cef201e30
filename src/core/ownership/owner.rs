//! The tags that name a cluster, and how a name becomes an owner. `ownership` applies the rules.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::core::catalog::clouds::Cloud;
use crate::core::join;
use crate::core::model::cluster::{Claim, Cluster};
use crate::core::model::ids::{ClusterLabel, Tags, is_id};
use crate::core::model::problem::{Code, Problem, Reason, Warning};

/// Only EKS can write this key. It puts it on managed nodes, and on one group: the cluster's own.
pub const EKS_OWN_TAG: &str = "aws:eks:cluster-name";
pub const CLUSTER_TAG: &str = "kubernetes.io/cluster/";
/// Karpenter's guide has its subnets and groups tagged so, with the cluster's name.
pub const KARPENTER_TAG: &str = "karpenter.sh/discovery";
pub const OWN_TAG: &str = "mountlink:cluster";
pub const ACCOUNT_TAG: &str = "mountlink:account";
/// AWS tags whose value is a cluster's name.
const NAME_IN_VALUE: [&str; 7] = [
    EKS_OWN_TAG,
    "eks:cluster-name",
    "eks:eks-cluster-name",
    "alpha.eksctl.io/cluster-name",
    "eksctl.cluster.k8s.io/v1alpha1/cluster-name",
    KARPENTER_TAG,
    "KubernetesCluster",
];
/// AWS tags whose key ends in a cluster's name.
const NAME_IN_KEY: [&str; 2] = [CLUSTER_TAG, "sigs.k8s.io/cluster-api-provider-aws/cluster/"];
/// On AWS. Such a name fits into any service's tags.
const LONGEST_NAME: usize = 100;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Owner {
    #[serde(serialize_with = "by_name")]
    pub cluster: Cluster,
    pub evidence: String,
    /// Whether the evidence is an event's caller, which is lost unless it is recorded.
    #[serde(skip)]
    pub is_caller: bool,
    /// Whether another cluster in the network has the same name.
    #[serde(skip)]
    pub has_namesake: bool,
}

fn by_name<S: serde::Serializer>(cluster: &Cluster, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(cluster.name())
}

impl Owner {
    pub fn named(claim: Claim) -> Self {
        Self {
            cluster: Cluster::Named(claim.name),
            evidence: claim.evidence,
            is_caller: false,
            has_namesake: false,
        }
    }

    pub fn name(&self) -> &str {
        self.cluster.name()
    }

    pub fn label(&self) -> ClusterLabel {
        self.cluster.label()
    }
}

/// The names in a tag's value. People also type commas, where the cloud allows them.
pub fn names_in(value: &str) -> impl Iterator<Item = &str> {
    value
        .split(|c: char| c.is_whitespace() || c == ',')
        .filter(|name| !name.is_empty())
}

/// The AWS accounts in which storage's tags say that its owners are.
pub fn accounts(tags: &Tags) -> impl Iterator<Item = &str> {
    let tagged = tags
        .iter()
        .filter(|(key, _)| key.eq_ignore_ascii_case(ACCOUNT_TAG));
    tagged.flat_map(|(_, value)| names_in(value))
}

/// The clusters that tags name.
pub fn claims(tags: &Tags, cloud: Cloud, owner_tags: &[String]) -> Vec<Claim> {
    let mut claims = Vec::new();
    for (key, value) in tags {
        let has_names = match cloud {
            Cloud::Oci => {
                is_state_id(key)
                    || key == "orcl-containerengine.cluster"
                    || owner_tags.iter().any(|tag| tag.eq_ignore_ascii_case(key))
            }
            Cloud::Aws | Cloud::Gcp => {
                NAME_IN_VALUE.contains(&key.as_str()) || owner_tags.contains(key)
            }
        };
        let names: Vec<&str> = if has_names || key == OWN_TAG {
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

/// The clusters that the tags of a node, or of its group, name. Kubernetes takes any value of a cluster's key there.
pub fn clusters_of_node(tags: &Tags, cloud: Cloud, owner_tags: &[String]) -> Vec<String> {
    let in_key = |key: &String| {
        NAME_IN_KEY
            .iter()
            .find_map(|start| Some(key.strip_prefix(start)?.to_owned()))
    };
    let claimed = claims(tags, cloud, owner_tags).into_iter();
    let names = claimed.map(|claim| claim.name);
    Vec::from_iter(BTreeSet::from_iter(
        names.chain(tags.keys().filter_map(in_key)),
    ))
}

/// The keys, as EC2's patterns, of the tags that may name a cluster on AWS.
pub fn naming_keys(owner_tags: &[String]) -> Vec<String> {
    let whole = NAME_IN_VALUE
        .into_iter()
        .chain([OWN_TAG])
        .map(str::to_owned);
    let starts = NAME_IN_KEY.iter().map(|start| format!("{start}*"));
    whole
        .chain(starts)
        .chain(owner_tags.iter().cloned())
        .collect()
}

/// Whether a key is the OKE module's `state_id`, free-form or in any namespace.
pub fn is_state_id(key: &str) -> bool {
    key.rsplit('.').next() == Some("state_id")
}

/// The tag that shows that a CSI driver on AWS made the thing, if there is one.
pub fn driver_tag(tags: &Tags) -> Option<&String> {
    tags.keys()
        .find(|key| *key == "CSIVolumeName" || key.ends_with(".csi.aws.com/cluster"))
}

/// The owners found so far, and what stood in the way of others.
#[derive(Clone, Debug, Default)]
pub struct Owners<'a> {
    pub found: Vec<Owner>,
    pub problems: Vec<Problem>,
    pub warnings: Vec<Warning>,
    /// On OCI, the names that fit no live cluster in the compartments that are read.
    pub unresolved: Vec<String>,
    /// On OCI, the clusters that a claim must resolve to one of. On AWS a cluster is only a name.
    live: Option<&'a [Cluster]>,
}

impl<'a> Owners<'a> {
    pub fn among(clusters: &'a [Cluster]) -> Self {
        Self {
            live: Some(clusters),
            ..Self::default()
        }
    }

    /// Whether nothing has named an owner, so that weaker evidence may be tried. A name that fits
    /// no cluster still says that the storage is not just any cluster's.
    pub fn is_open(&self) -> bool {
        self.found.is_empty() && self.problems.is_empty() && self.warnings.is_empty()
    }

    pub fn add(&mut self, claims: impl IntoIterator<Item = Claim>) {
        for claim in claims {
            if let Some(owner) = self.resolve(claim) {
                self.insert(owner);
            }
        }
    }

    /// Adds the clusters whose drivers created the storage.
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

    /// Adds the cluster whose `state_id` the claim gives, if there is one.
    pub fn add_by_state_id(&mut self, claim: Claim) {
        let live = self.live.unwrap_or_default().iter();
        let fitting = live
            .filter(|cluster| cluster.state_id() == Some(&claim.name))
            .collect();
        if let Some(owner) = self.one_of(fitting, claim) {
            self.insert(owner);
        }
    }

    /// Adds evidence of proximity, which counts only if it points to a single cluster.
    pub fn infer(&mut self, source: &str, claims: Vec<Claim>) {
        let mut near = Self {
            live: self.live,
            ..Self::default()
        };
        near.add(claims);
        self.problems.append(&mut near.problems);
        self.unresolved.append(&mut near.unresolved);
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
        let fault = match self.live {
            None if claim.name.len() <= LONGEST_NAME && is_id(&claim.name) => {
                return Some(Owner::named(claim));
            }
            None if claim.name.contains('/') => {
                "cannot be the name of a cluster: give the name alone, and another account's id in the tag mountlink:account"
            }
            None => "cannot be the name of a cluster",
            Some(clusters) => {
                let is_named = |cluster: &&Cluster| cluster.names().contains(&claim.name.as_str());
                let fitting: Vec<&Cluster> = clusters.iter().filter(is_named).collect();
                if !fitting.is_empty() {
                    return self.one_of(fitting, claim);
                }
                "is no live cluster in this VCN; if the cluster is in another compartment, list that in oci_compartments"
            }
        };
        let message = format!("{} names {:?}, which {fault}", claim.evidence, claim.name);
        self.warnings.push(Code::BadOwnerTag.warn(message));
        self.unresolved.push(claim.name);
        None
    }

    fn one_of(&mut self, clusters: Vec<&Cluster>, claim: Claim) -> Option<Owner> {
        if clusters.len() > 1 {
            self.problems.push(Reason::AmbiguousOwner.because(format!(
                "{:?} ({}) fits several clusters in this VCN ({}): tag the storage mountlink:cluster with a state_id or an OCID",
                claim.name,
                claim.evidence,
                join(clusters.iter().map(|cluster| cluster.unique_name()), ", ")
            )));
            return None;
        }
        let Some(&cluster) = clusters.first() else {
            self.unresolved.push(claim.name);
            return None;
        };
        let mut live = self.live.unwrap_or_default().iter();
        let has_namesake = live.any(|other| other != cluster && other.name() == cluster.name());
        Some(Owner {
            cluster: cluster.clone(),
            evidence: claim.evidence,
            is_caller: false,
            has_namesake,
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

    fn owners_of(tags: &[(&str, &str)]) -> Owners<'static> {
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
}
