//! Whether storage can be mounted, and if not, why. All of it is a pure function of an inventory.
//!
//! [`diagnose`] finds the clients, puts together those that no evidence tells apart, and follows one of
//! each sort along the way that its mount would take. Each check has a file, and gives [`Finding`]s.
//!
//! Both `yes` and `no` need evidence. A read that failed makes its own check `unknown`, and no other.

mod alike;
pub mod audit;
pub mod client;
mod clients;
mod dns;
mod exports;
pub mod finding;
pub mod fix;
mod iam;
pub mod mount;
mod mount_target;
mod network_acl;
mod path;
mod placement;
mod policy;
pub mod roster;
mod route;
mod rule_fix;
mod rules;
mod scene;
pub mod security_group;
pub mod suggestion;
#[cfg(test)]
mod tests;
mod transit;
mod way;
pub mod workload;

use std::collections::{BTreeMap, BTreeSet};

pub use self::clients::Whom;
use self::clients::{Client, Clients};
use self::finding::{Check, Finding, Verdict, or_unknown};
use self::mount::Volume;
use self::scene::Scene;
use self::way::{Server, Way};
use self::workload::{MountError, Workload};
use crate::core::ids::{EndpointId, Groups, ResourceRef};
use crate::core::inventory::{Inventory, Known};
use crate::core::resources::Network;

/// Whether some clients can mount one piece of storage.
#[derive(Clone, Debug)]
pub struct Question {
    pub resource: ResourceRef,
    pub whom: Whom,
    pub volume: Volume,
    /// Where clusters are sought, if `whom` names none.
    pub network: Option<Network>,
    /// Lists to take in place of those that the inventory shows.
    pub lists: BTreeMap<EndpointId, Groups>,
    /// The groups that mountlink gives it, and so the best place for a missing rule.
    pub chosen_groups: Groups,
}

impl Question {
    pub fn new(resource: &ResourceRef, whom: Whom) -> Self {
        Self {
            resource: resource.clone(),
            whom,
            volume: Volume::default(),
            network: None,
            lists: BTreeMap::new(),
            chosen_groups: Groups::new(),
        }
    }
}

/// A finding, and the clients for which it holds.
#[derive(Clone, Debug)]
pub struct Entry {
    pub finding: Finding,
    pub clients: BTreeSet<String>,
}

#[derive(Clone, Debug, Default)]
pub struct Diagnosis {
    /// In the order of the way, and within a check the worst first. A check says `yes` only if every client passes it.
    pub entries: Vec<Entry>,
    pub clusters: BTreeSet<String>,
    pub clients: BTreeSet<String>,
    pub assumed: Vec<String>,
    /// What stops no mount today, and is worth knowing.
    pub advice: BTreeSet<String>,
    pub not_checked: Vec<String>,
}

impl Diagnosis {
    /// The first of the worst findings, unless all is well.
    pub fn cause(&self) -> Option<&Entry> {
        self.failures().min_by_key(|entry| entry.finding.verdict)
    }

    pub fn verdict(&self) -> Verdict {
        self.cause()
            .map_or(Verdict::Yes, |entry| entry.finding.verdict)
    }

    pub fn failures(&self) -> impl Iterator<Item = &Entry> {
        let all = self.entries.iter();
        all.filter(|entry| entry.finding.verdict != Verdict::Yes)
    }

    /// Each client's own verdict.
    pub fn by_client(&self) -> BTreeMap<&String, Verdict> {
        let mut verdicts = BTreeMap::from_iter(self.clients.iter().map(|id| (id, Verdict::Yes)));
        for entry in self.failures() {
            for client in &entry.clients {
                let known = verdicts.entry(client).or_insert(Verdict::Yes);
                *known = entry.finding.verdict.min(*known);
            }
        }
        verdicts
    }

    /// The diagnosis where there is no storage to follow a way to. The finding or the workload says why.
    pub fn without_storage(finding: Option<Finding>, workload: Option<&Workload>) -> Self {
        let mut diagnosis = Self::default();
        workload
            .into_iter()
            .for_each(|it| diagnosis.note_workload(it));
        diagnosis.note(Vec::from_iter(finding), &diagnosis.everybody());
        diagnosis.put_in_order();
        diagnosis
    }

    fn everybody(&self) -> Vec<String> {
        self.clients.iter().cloned().collect()
    }

    /// Adds what follows from Kubernetes alone.
    fn note_workload(&mut self, workload: &Workload) {
        for machine in &workload.machines {
            self.clients.insert(machine.name.clone());
            self.note(client::check(machine), std::slice::from_ref(&machine.name));
        }
        for error in &workload.errors {
            self.note(
                Vec::from_iter(client::of_error(error, workload.shows_the_driver())),
                &self.affected_by(error),
            );
        }
        self.note(workload.findings.clone(), &self.everybody());
        self.assumed.extend(workload.assumed.clone());
    }

    fn affected_by(&self, error: &MountError) -> Vec<String> {
        let node = error.node.clone().filter(|it| self.clients.contains(it));
        node.map_or_else(|| self.everybody(), |node| vec![node])
    }

    /// Adds findings. One that another client had too becomes one entry, with the fixes of both.
    fn note(&mut self, findings: Vec<Finding>, clients: &[String]) {
        for mut finding in findings {
            self.advice.extend(finding.advice.take());
            match self
                .entries
                .iter_mut()
                .find(|entry| entry.finding.says_the_same_as(&finding))
            {
                Some(entry) => {
                    entry.finding.absorb(finding);
                    entry.clients.extend(clients.iter().cloned());
                }
                None => self.entries.push(Entry {
                    finding,
                    clients: clients.iter().cloned().collect(),
                }),
            }
        }
    }

    fn put_in_order(&mut self) {
        let failed: BTreeSet<Check> = self.failures().map(|entry| entry.finding.check).collect();
        self.entries.retain(|Entry { finding, .. }| {
            finding.verdict != Verdict::Yes || !failed.contains(&finding.check)
        });
        self.entries
            .sort_by_key(|entry| (entry.finding.check, entry.finding.verdict));
    }
}

/// Fails only if the storage itself cannot be read.
pub fn diagnose(inventory: &Inventory, question: &Question) -> Known<Diagnosis> {
    let scene = Scene::of(inventory, question)?;
    judge(&scene, &Clients::find(&scene)?)
}

fn judge(scene: &Scene, found: &Clients) -> Known<Diagnosis> {
    let workload = scene.question.whom.workload.as_ref();
    let mut diagnosis = Diagnosis {
        clusters: found.clusters.clone(),
        clients: found.names(),
        assumed: [scene.mount.assumed(), found.assumed.clone()].concat(),
        not_checked: scene.mount.not_checked(
            workload.is_some_and(Workload::shows_the_driver),
            path::is_root_of_share(scene),
        ),
        ..Diagnosis::default()
    };
    workload
        .into_iter()
        .for_each(|it| diagnosis.note_workload(it));
    for (name, finding) in &found.unplaced {
        diagnosis.note(vec![finding.clone()], std::slice::from_ref(name));
    }
    let everybody = diagnosis.everybody();

    let obstacle = match client::of_kind(scene) {
        Some(finding) => vec![finding],
        None => or_unknown(
            Check::MountTarget,
            mount_target::for_everybody(scene, &found.found),
        )?,
    };
    if !obstacle.is_empty() {
        diagnosis.note(obstacle, &everybody);
        diagnosis.put_in_order();
        return Ok(diagnosis);
    }
    let doubts = found.doubts.iter();
    let doubts = doubts.map(|doubt| Check::SecurityGroup.unknown(doubt.clone()));
    let unfound = Vec::from_iter(&diagnosis.clients - &found.names());
    diagnosis.note(doubts.collect(), &unfound);

    let servers = mount_target::servers(scene)?;
    for (client, names) in scene.alike.clients(&found.found) {
        diagnosis.note(follow(scene, client, &found.found, &servers)?, &names);
    }
    diagnosis.note(or_unknown(Check::Policy, policy::check(scene))?, &everybody);
    diagnosis.note(or_unknown(Check::Path, path::check(scene))?, &everybody);
    let error = workload.and_then(Workload::latest_error);
    if let Some(error) = error.filter(|it| it.ongoing && diagnosis.cause().is_none()) {
        diagnosis.note(
            vec![client::unexplained(error)],
            &diagnosis.affected_by(error),
        );
    }
    diagnosis.put_in_order();
    network_acl::number_fixes(
        scene,
        diagnosis.entries.iter_mut().map(|entry| &mut entry.finding),
    );
    Ok(diagnosis)
}

/// The checks that depend on the client.
fn follow(
    scene: &Scene,
    client: &Client,
    all: &[Client],
    servers: &[Server],
) -> Known<Vec<Finding>> {
    if client.is_supposed {
        return follow_supposed(scene, client, servers);
    }
    let (used, mut findings) = mount_target::choose(scene, client, all, servers)?;
    if used.is_empty() {
        return Ok(findings);
    }
    findings.extend(or_unknown(Check::Dns, dns::check(scene, client, &used))?);
    for server in scene.alike.servers(&used) {
        let ways = Way::all_between(scene, client, &server.host);
        let checked = ways.iter().map(|way| Ok((way, check_way(scene, way)?)));
        let along = of_either_family(checked.collect::<Known<_>>()?);
        findings.extend(
            along
                .into_iter()
                .map(|finding| unless_elsewhere(client, finding)),
        );
    }
    Ok(findings)
}

/// Nothing but its group is known of such a client. The rules that it would lack are shown, and settle nothing.
fn follow_supposed(scene: &Scene, client: &Client, servers: &[Server]) -> Known<Vec<Finding>> {
    let mut findings = Vec::new();
    for way in servers
        .iter()
        .flat_map(|server| Way::all_between(scene, client, &server.host))
    {
        let checking = security_group::check(scene, &way, route::Link::Direct);
        findings.extend(or_unknown(Check::SecurityGroup, checking)?);
    }
    Ok(findings.into_iter().map(Finding::doubted).collect())
}

/// What stops a node need not stop a plugin that mounts from an address of its own.
fn unless_elsewhere(client: &Client, mut finding: Finding) -> Finding {
    if !client.may_be_elsewhere || finding.verdict != Verdict::No {
        return finding;
    }
    finding.message.push_str(
        "; but the mount may come from the address of the plugin's pod, which could not be read",
    );
    finding.doubted()
}

fn check_way(scene: &Scene, way: &Way) -> Known<Vec<Finding>> {
    let passage = route::check(scene, way)?;
    let acls = network_acl::check(scene, way, &passage);
    let mut findings = or_unknown(Check::NetworkAcl, acls)?;
    let groups = security_group::check(scene, way, passage.link);
    findings.extend(or_unknown(Check::SecurityGroup, groups)?);
    findings.extend(or_unknown(Check::Policy, exports::check(scene, way))?);
    findings.extend(passage.findings);
    Ok(findings)
}

/// Where both ends have IPv4 and IPv6, the client's software picks one. So what stops only one of them settles nothing.
fn of_either_family(checked: Vec<(&Way, Vec<Finding>)>) -> Vec<Finding> {
    let is_closed = |findings: &[Finding]| findings.iter().any(|it| it.verdict == Verdict::No);
    let is_certain = checked.len() == 1 || checked.iter().all(|(_, findings)| is_closed(findings));
    let mut all = Vec::new();
    for (way, findings) in checked {
        all.extend(findings.into_iter().map(|mut finding| {
            if is_certain || finding.verdict != Verdict::No {
                return finding;
            }
            finding.message = format!(
                "over {}, which the client may pick since both ends have IPv4 and IPv6, {}",
                way.family(),
                finding.message
            );
            finding.doubted()
        }));
    }
    all
}
