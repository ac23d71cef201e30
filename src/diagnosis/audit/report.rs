//! The result of auditing one piece of storage, and whether it passes `--check`.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;

use serde::de::value::{Error, StrDeserializer};
use serde::{Deserialize, Serialize};

use crate::core::catalog::kinds::Kind;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::{Attachment, ClusterLabel, SubnetId, Tags};
use crate::core::model::location::Location;
use crate::core::model::resources::Storage;
use crate::core::ownership::owner::{Owner, names_in};
use crate::diagnosis::finding::{Check, Verdict};
use crate::diagnosis::fixes::Fix;

/// Lists the findings that the storage's owners have decided to live with.
pub const ACCEPT_TAG: &str = "mountlink:accept";

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    /// Only a Terraform plan has it, and `PlanUnclear`.
    BreaksMount,
    Unreachable,
    FutureNodes,
    OpenToOthers,
    PlanUnclear,
    WideRule,
    Refused,
    NotAttached,
    Unverified,
    StaleAttachment,
    OwnerAbsent,
    Released,
    NoOwner,
    /// That of every doubt, and of no finding.
    Unsure,
}

impl Code {
    /// The code that a word of the tag accepts. A read that failed cannot be accepted.
    pub fn accepted_by(word: &str) -> Option<Self> {
        let code = Self::deserialize(StrDeserializer::<Error>::new(&word.to_ascii_lowercase()));
        code.ok().filter(|code| *code != Self::Unverified)
    }
}

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Status {
    Findings,
    Unsure,
    Accepted,
    Fine,
    Ignored,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub message: String,
    /// The arguments of the command to run next.
    pub next: Vec<String>,
    pub is_accepted: bool,
    /// The changes that mend it, where a diagnosis has found them.
    pub fixes: Vec<Fix>,
    /// The addresses of the resources in a Terraform plan that lead to it.
    pub causes: Vec<String>,
}

/// A verdict, and why it is not `yes`.
#[derive(Clone, Debug)]
pub struct Standing {
    pub verdict: Verdict,
    pub cause: Option<String>,
}

#[derive(Clone, Debug)]
pub struct ClusterReachability {
    pub cluster: Cluster,
    /// What `explain --cluster` says.
    pub reachable: Verdict,
    /// Whether a client of a cluster that is no owner gets in, even if the others do not.
    pub connects: bool,
    /// A cluster that fails in one subnet may still have much to lose in the others.
    pub by_subnet: BTreeMap<SubnetId, Standing>,
    /// Why the verdict is not `yes`, where the whole way was followed.
    pub cause: Option<String>,
    /// The checks that end in doubt, each with why.
    pub doubts: BTreeMap<Check, String>,
    /// The verdict once a Terraform plan is applied.
    pub reachable_after: Option<Verdict>,
}

impl ClusterReachability {
    pub fn shut_out(cluster: Cluster) -> Self {
        Self {
            cluster,
            reachable: Verdict::No,
            connects: false,
            by_subnet: BTreeMap::new(),
            cause: None,
            doubts: BTreeMap::new(),
            reachable_after: None,
        }
    }
}

#[derive(Clone, Debug)]
pub struct Report {
    pub id: String,
    pub kind: Kind,
    pub name: Option<String>,
    pub storage: Storage,
    pub owners: Vec<Owner>,
    /// The owners, the clusters with a client in the storage's network, and any other that may reach it.
    pub clusters: Vec<ClusterReachability>,
    /// The clusters for which mountlink holds a group here.
    pub holders: BTreeSet<ClusterLabel>,
    /// The groups that it holds for them.
    pub held: BTreeSet<Attachment>,
    /// The clusters that it does not belong to, each with whether it can connect.
    pub strangers: Vec<(Cluster, Verdict)>,
    /// Whether its rules admit the whole internet.
    pub is_open_to_all: bool,
    /// Whether a failed read ended the audit before all the clusters were judged.
    pub(super) is_cut_short: bool,
    /// Whether it is opted out, and so has no findings.
    pub is_ignored: bool,
    /// The words of its tag `mountlink:accept`.
    pub accepts: Vec<String>,
    /// Why another account's clusters, which its rules may admit, are not known.
    pub(super) unread: Vec<String>,
    pub findings: Vec<Finding>,
    /// Why it is not known to be fine, although that is no finding.
    pub doubts: Vec<Finding>,
}

pub fn accepts(tags: &Tags) -> Vec<String> {
    let tagged = tags.iter();
    let values = tagged.filter(|(key, _)| key.eq_ignore_ascii_case(ACCEPT_TAG));
    let words = values.flat_map(|(_, value)| names_in(value));
    words.map(str::to_owned).collect()
}

impl Report {
    pub fn status(&self) -> Status {
        if self.is_ignored {
            Status::Ignored
        } else if self.open_findings().next().is_some() {
            Status::Findings
        } else if self.doubts.iter().any(|doubt| !doubt.is_accepted) {
            Status::Unsure
        } else if self.findings.is_empty() && self.doubts.is_empty() {
            Status::Fine
        } else {
            Status::Accepted
        }
    }

    /// `PROFILE/NAME`, where several accounts are read.
    pub fn qualified_name(&self, cluster: &Cluster) -> String {
        match (cluster.account(), &self.storage.location.profile) {
            (None, Some(profile)) => format!("{profile}/{}", cluster.name()),
            _ => cluster.unique_name().to_owned(),
        }
    }

    /// A cluster's name, which says whose it is if it is another account's, or if one of those has the same.
    pub fn title(&self, cluster: &Cluster) -> String {
        let is_namesake =
            |other: &Cluster| other.account().is_some() && other.name() == cluster.name();
        let mut listed = self.clusters.iter().map(|reached| &reached.cluster);
        match listed.clone().any(is_namesake) && listed.any(|own| own == cluster) {
            true => self.qualified_name(cluster),
            false => cluster.title().to_owned(),
        }
    }

    pub fn reached_by(&self, cluster: &Cluster) -> Option<&ClusterReachability> {
        self.clusters
            .iter()
            .find(|reached| reached.cluster == *cluster)
    }

    pub fn standing_of(&self, cluster: &Cluster) -> Standing {
        let unlisted = if self.is_cut_short {
            Verdict::Unknown
        } else {
            Verdict::No
        };
        let listed = self.reached_by(cluster);
        Standing {
            verdict: listed.map_or(unlisted, |reached| reached.reachable),
            cause: listed.and_then(|reached| reached.cause.clone()),
        }
    }

    /// The worst of what a cluster comes to in a later report, as a whole or in a subnet, if that is worse than now.
    /// A further doubt is worse too.
    pub fn loss_of(&self, cluster: &Cluster, later: &Self) -> Option<Standing> {
        let whole = later.standing_of(cluster);
        let followed = later
            .reached_by(cluster)
            .map(|reached| &reached.by_subnet)
            .filter(|all| !all.is_empty());
        let subnets = self
            .reached_by(cluster)
            .into_iter()
            .flat_map(|reached| &reached.by_subnet);
        let pairs = subnets.filter_map(|(id, now)| {
            Some((
                now.verdict,
                followed.map_or(Some(&whole), |all| all.get(id))?,
            ))
        });
        let pairs = [(self.standing_of(cluster).verdict, &whole)]
            .into_iter()
            .chain(pairs);
        let losses = pairs
            .filter(|(now, then)| then.verdict < *now)
            .map(|(_, then)| then);
        losses.min_by_key(|then| then.verdict).cloned().or_else(|| {
            let now = self
                .reached_by(cluster)
                .filter(|now| now.reachable == Verdict::Unknown)?;
            let mut doubts = later.reached_by(cluster)?.doubts.iter();
            let (_, cause) = doubts.find(|(check, _)| !now.doubts.contains_key(check))?;
            Some(Standing {
                verdict: Verdict::Unknown,
                cause: Some(cause.clone()),
            })
        })
    }

    /// Whether a cluster that it does not belong to can connect.
    pub fn lets_in(&self, cluster: &Cluster) -> Verdict {
        let listed = self.strangers.iter().find(|(own, _)| own == cluster);
        listed.map_or(Verdict::No, |(_, verdict)| *verdict)
    }

    /// Those that are not accepted.
    pub fn open_findings(&self) -> impl Iterator<Item = &Finding> {
        self.findings.iter().filter(|finding| !finding.is_accepted)
    }

    /// Whether the cluster that a person calls so owns it, holds a group on it, or may reach it.
    ///
    /// `is_in` tests a cluster's account, which is `None` for the storage's.
    pub fn concerns(&self, name: &str, is_in: impl Fn(Option<&Location>) -> bool) -> bool {
        let may_reach = |reached: &&ClusterReachability| {
            let best = reached
                .reachable_after
                .into_iter()
                .fold(reached.reachable, Verdict::max);
            best != Verdict::No || reached.connects
        };
        let reaching = self
            .clusters
            .iter()
            .filter(may_reach)
            .map(|reached| &reached.cluster);
        let mut clusters = self
            .owners
            .iter()
            .map(|owner| &owner.cluster)
            .chain(reaching);
        clusters.any(|cluster| cluster.names().contains(&name) && is_in(cluster.account()))
            || is_in(None) && self.holders.iter().any(|label| label.answers_to(name))
    }

    pub(in crate::diagnosis) fn add(
        &mut self,
        code: Code,
        message: impl Into<String>,
        command: &str,
        flags: &[&str],
    ) -> &mut Finding {
        let next = [command, &self.id].into_iter().chain(flags.iter().copied());
        let mut accepted = self.accepts.iter().map(|word| Code::accepted_by(word));
        let finding = Finding {
            code,
            message: message.into(),
            next: next.map(str::to_owned).collect(),
            is_accepted: accepted.any(|accepted| accepted == Some(code)),
            fixes: Vec::new(),
            causes: Vec::new(),
        };
        let list = if code == Code::Unsure {
            &mut self.doubts
        } else {
            &mut self.findings
        };
        list.push_mut(finding)
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}

impl fmt::Display for Status {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
