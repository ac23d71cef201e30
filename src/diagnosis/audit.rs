//! What an audit says of one piece of storage: its owners, the clusters that reach it, and its findings.

use std::collections::BTreeSet;
use std::fmt;
use std::sync::Arc;

use serde::Serialize;

use super::finding::Verdict;
use super::reach::{self, Doors, Reach};
use super::roster::Roster;
use super::scene::Scene;
use super::{Question, Whom, mount_target};
use crate::core::cluster::Cluster;
use crate::core::edit::Decision;
use crate::core::ids::{ClusterLabel, Groups};
use crate::core::inventory::{Inventory, Known, attempt};
use crate::core::kinds::Kind;
use crate::core::observation::Observation;
use crate::core::outcome::{self, Reason, Status};
use crate::core::owner::Owner;
use crate::core::request::{Intent, Request, Scope};
use crate::core::resources::State;
use crate::core::topology::Region;
use crate::core::{attachments, count, join, ownership, stale};

/// The worst comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "snake_case")]
pub enum Code {
    Unreachable,
    OpenToOthers,
    Refused,
    NotAttached,
    Unverified,
    StaleAttachment,
    OwnerAbsent,
    Released,
    NoOwner,
}

#[derive(Clone, Debug)]
pub struct Finding {
    pub code: Code,
    pub message: String,
    /// The arguments of the command to run next.
    pub next: Vec<String>,
}

#[derive(Clone, Debug)]
pub struct Standing {
    pub cluster: Cluster,
    /// What `explain --cluster` says.
    pub reachable: Verdict,
    /// Whether a client of a cluster that is no owner gets in, even if the others do not.
    pub connects: bool,
}

#[derive(Clone, Debug)]
pub struct Report {
    pub id: String,
    pub kind: Kind,
    pub name: Option<String>,
    pub account: Option<String>,
    pub owners: Vec<Owner>,
    /// The owners, the clusters with a client in the storage's network, and any other that may reach it.
    pub clusters: Vec<Standing>,
    /// The clusters for which mountlink holds a group here.
    pub holders: BTreeSet<ClusterLabel>,
    /// Whether it is opted out, and so has no findings.
    pub is_ignored: bool,
    pub findings: Vec<Finding>,
}

impl Report {
    /// Whether every owner is known to mount it.
    pub fn mounts_for_owners(&self) -> bool {
        let is_owner = |it: &&Standing| self.owners.iter().any(|owner| owner.cluster == it.cluster);
        let mut own = self.clusters.iter().filter(is_owner);
        own.all(|it| it.reachable == Verdict::Yes)
    }

    /// Whether the cluster that a person calls so owns it, holds a group on it, or may reach it.
    pub fn concerns(&self, name: &str) -> bool {
        let may_reach = |it: &&Standing| it.reachable != Verdict::No || it.connects;
        let reaching = self.clusters.iter().filter(may_reach).map(|it| &it.cluster);
        let mut clusters = self.owners.iter().map(|it| &it.cluster).chain(reaching);
        clusters.any(|it| it.names().contains(&name))
            || self.holders.iter().any(|label| label.answers_to(name))
    }

    fn add(&mut self, code: Code, message: impl Into<String>, command: &str, flags: &[&str]) {
        let next = [command, &self.id].into_iter().chain(flags.iter().copied());
        self.findings.push(Finding {
            code,
            message: message.into(),
            next: next.map(str::to_owned).collect(),
        });
    }
}

/// `roster` is made from the inventory's nodes, where those could be read. Each read that the inventory shows as
/// failed is taken to be one that this storage needed.
pub fn audit(
    inventory: &Inventory,
    request: &Request,
    roster: Option<&Arc<Roster>>,
) -> Known<Report> {
    let storage = inventory.storage(request.resource)?;
    let tags = attempt(inventory.tags(request.resource))?.cloned();
    let mut report = Report {
        id: storage.id.to_string(),
        kind: storage.kind,
        name: storage
            .name_among(&tags.unwrap_or_default())
            .map(str::to_owned),
        account: storage.account().map(str::to_owned),
        owners: Vec::new(),
        clusters: Vec::new(),
        holders: BTreeSet::new(),
        is_ignored: false,
        findings: Vec::new(),
    };
    // What a failed read cuts short is said below, with the others.
    attempt(examine(inventory, request, roster, &mut report))?.ok();
    if report.is_ignored {
        report.findings.clear();
    }
    let causes = BTreeSet::from_iter(inventory.failures().map(|error| &error.message));
    if !causes.is_empty() && !report.is_ignored {
        let message = format!("it could not be checked in full: {}", join(causes, "; "));
        report.add(Code::Unverified, message, "explain", &[]);
    }
    report.findings.sort_by_key(|finding| finding.code);
    Ok(report)
}

fn examine(
    inventory: &Inventory,
    request: &Request,
    roster: Option<&Arc<Roster>>,
    report: &mut Report,
) -> Known<()> {
    let mut observation = Observation::of(inventory, request)?;
    if let State::Failed(word) = &observation.storage.state {
        note_tags_of_failed(inventory, request, report)?;
        let message = format!("it is in the state {word}, and will never mount");
        report.add(Code::Unreachable, message, "explain", &[]);
        return Ok(());
    }
    observation.add_groups()?;
    report.owners.clone_from(&observation.owners.found);
    report.holders = holders(&observation);

    let decision = attachments::decide(&observation, request)?;
    report.is_ignored = decision
        .problems
        .iter()
        .any(|it| it.reason == Reason::Ignored);
    note_plan(&observation, &decision, report);

    let whom = Whom {
        roster: roster.cloned(),
        ..Whom::default()
    };
    let question = Question {
        network: observation.network.clone(),
        ..Question::new(request.resource, whom)
    };
    note_reach(&Scene::of(inventory, &question)?, report)
}

/// A plan does not look at storage that has failed, but its owners must still hear of it.
fn note_tags_of_failed(inventory: &Inventory, request: &Request, report: &mut Report) -> Known<()> {
    let releasing = Request {
        intent: &Intent::Release(Scope::default()),
        ..*request
    };
    let observation = Observation::of(inventory, &releasing)?;
    report.is_ignored = attachments::opt_out(&observation, request).is_some();
    report.holders = holders(&observation);
    report.owners = ownership::owners(&observation, request)?.found;
    Ok(())
}

fn holders(observation: &Observation) -> BTreeSet<ClusterLabel> {
    let endpoints = observation.endpoints.iter();
    let entries = endpoints.flat_map(|it| it.record.groups.values());
    let held = entries.filter(|entry| !entry.hold.is_let_go());
    held.flat_map(|entry| entry.owners.clone()).collect()
}

/// The findings that a plan would show too.
fn note_plan(observation: &Observation, decision: &Decision, report: &mut Report) {
    let mut bad_tags = observation.owners.warnings.clone();
    bad_tags.retain(|warning| warning.code == outcome::Code::BadOwnerTag);
    for warning in &bad_tags {
        report.add(Code::OwnerAbsent, &warning.message, "explain", &[]);
    }
    let mut said = BTreeSet::new();
    for problem in decision
        .problems
        .iter()
        .filter(|it| said.insert(&it.message))
    {
        match problem.reason {
            Reason::NoOwner if bad_tags.is_empty() => {
                report.add(Code::NoOwner, &problem.message, "explain", &[]);
            }
            reason if reason.status() == Status::Refused => {
                report.add(Code::Refused, format!("{reason}: {problem}"), "plan", &[]);
            }
            _ => {}
        }
    }
    for (owner, groups) in &decision.released_by {
        let names = observation.names_of(groups);
        let message = format!("{names} was released for {owner}, and stays off");
        report.add(Code::Released, message, "apply", &["--resume"]);
    }
    if decision.writes() {
        let lacking = Vec::from_iter(decision.edits.iter().filter(|it| it.changes_groups()));
        let groups: Groups = lacking
            .iter()
            .flat_map(|edit| &edit.groups - &edit.endpoint.groups)
            .collect();
        let message = if lacking.is_empty() {
            "its groups are right, but mountlink's record of them is not complete".to_owned()
        } else {
            let endpoints = count(lacking.len(), report.kind.row().endpoint_noun);
            format!(
                "{} is missing on {endpoints}",
                observation.names_of(&groups)
            )
        };
        report.add(Code::NotAttached, message, "apply", &[]);
    }
    for stale in stale::find(observation, decision) {
        let flags = ["--group", &stale.group];
        report.add(Code::StaleAttachment, stale.message, "release", &flags);
    }
}

/// The clusters that exist or have nodes, and whether those are all that do.
fn known_clusters(scene: &Scene) -> Known<(BTreeSet<Cluster>, bool)> {
    let inventory = scene.inventory;
    let listed = attempt(inventory.all_clusters(&Region))?;
    let mut clusters = BTreeSet::from_iter(listed.iter().copied().flatten().cloned());
    let mut is_whole = listed.is_ok();
    match (&scene.question.whom.roster, &scene.question.network) {
        (Some(roster), _) => clusters.extend(roster.clusters().cloned().map(Cluster::Named)),
        (None, Some(network)) if scene.is_on_oci() => {
            clusters.extend(inventory.clusters(network)?.iter().cloned());
        }
        (None, _) => is_whole &= attempt(inventory.nodes(&Region))?.is_ok(),
    }
    Ok((clusters, is_whole))
}

/// The findings that take a diagnosis.
fn note_reach(scene: &Scene, report: &mut Report) -> Known<()> {
    let (mut others, is_whole) = known_clusters(scene)?;
    let servers = mount_target::servers(scene)?;
    let ends = reach::ends(scene, &servers);
    let doors = Doors::of(scene, &servers, &ends)?;

    for owner in report.owners.clone() {
        let (name, flags) = (owner.name(), ["--cluster", owner.cluster.unique_name()]);
        let reach = doors.of_owner(&owner.cluster)?;
        if !others.remove(&owner.cluster) && is_whole {
            let message = format!(
                "no cluster called {name} exists here or has nodes ({})",
                owner.evidence
            );
            let holds = report
                .holders
                .iter()
                .any(|it| it.is_same_cluster(&owner.label()));
            let command = if holds { "release" } else { "explain" };
            report.add(Code::OwnerAbsent, message, command, &flags);
        }
        if let Some(cause) = reach.cause.as_ref().filter(|it| it.verdict == Verdict::No) {
            let message = format!(
                "{name} cannot mount it ({}): {}",
                cause.check, cause.message
            );
            report.add(Code::Unreachable, message, "explain", &flags);
        }
        report.clusters.push(standing(owner.cluster, &reach));
    }

    for cluster in others {
        let is_listed = |it: &Reach| it.is_neighbour || it.connects || it.mounts != Verdict::No;
        let reach = doors.of_other(&cluster)?.filter(is_listed);
        report
            .clusters
            .extend(reach.map(|reach| standing(cluster, &reach)));
    }
    let connecting = report.clusters.iter().filter(|it| it.connects);
    let strangers = Vec::from_iter(connecting.map(|it| it.cluster.clone()));
    if let Some(first) = strangers.first().filter(|_| !report.owners.is_empty()) {
        let message = format!(
            "it belongs to {}, and {} can reach it too",
            join(report.owners.iter().map(Owner::name), ", "),
            join(strangers.iter().map(Cluster::name), ", ")
        );
        let flags = ["--cluster", first.unique_name()];
        report.add(Code::OpenToOthers, message, "explain", &flags);
    }
    if let Some((range, ports)) = doors.open_to_the_internet() {
        let message = format!("a rule admits {ports} from {range}, which is the whole internet");
        report.add(Code::OpenToOthers, message, "explain", &[]);
    }
    Ok(())
}

fn standing(cluster: Cluster, reach: &Reach) -> Standing {
    Standing {
        cluster,
        reachable: reach.mounts,
        connects: reach.connects,
    }
}

impl fmt::Display for Code {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.serialize(f)
    }
}
