//! Whether storage can be mounted, and if not, why. All of it is a pure function of an inventory.
//!
//! [`diagnose`] finds the clients, puts together those that no evidence tells apart, and follows one of
//! each class along the network path that its mount would take. Each check has a file, and gives [`Finding`]s.
//!
//! Both `yes` and `no` need evidence. A read that failed makes its own check `unknown`, and no other. So does any part
//! of a volume that the tables in `core::catalog` do not list.

pub mod audit;
pub mod causes;
pub mod checks;
pub mod clients;
pub mod context;
pub mod finding;
pub mod fixes;
pub mod forecast;
pub mod identity;
pub mod mount;
pub mod network_path;
pub mod nodes_side;
pub mod pods;
pub mod provisioning;
pub mod symptoms;
#[cfg(test)]
mod tests;

use std::collections::{BTreeMap, BTreeSet};

use self::causes::Caveat;
use self::checks::route::RouteTrace;
use self::checks::{
    client, dns, exports, half_path, mount_target, network_acl, options, path, policy, route,
    security_group,
};
use self::clients::workload::Workload;
use self::clients::{Client, Clients, Presence, Source};
use self::context::CheckContext;
use self::finding::{Check, Finding, Verdict, or_unknown};
use self::fixes::Fix;
use self::mount::Volume;
use self::network_path::{MountEndpoint, NetworkPath};
use crate::core::model::ids::{EndpointId, Groups, ResourceRef};
use crate::core::model::inventory::{Evidence, Inventory, MissingEvidence, all, both};
use crate::core::model::location::Network;

pub use self::clients::ClientSelector;

/// Whether some clients can mount one piece of storage.
#[derive(Clone, Debug)]
pub struct Question {
    pub resource: ResourceRef,
    pub selector: ClientSelector,
    pub volume: Volume,
    /// Where clusters are sought, if `whom` names none.
    pub network: Option<Network>,
    /// Lists to take in place of those that the inventory shows.
    pub lists: BTreeMap<EndpointId, Groups>,
    /// The groups that mountlink gives it, and so the best place for a missing rule.
    pub chosen_groups: Groups,
}

impl Question {
    pub fn new(resource: &ResourceRef, selector: ClientSelector) -> Self {
        Self {
            resource: resource.clone(),
            selector,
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
    /// The cluster of each client, if there are several.
    pub cluster_of: BTreeMap<String, String>,
    pub assumed: Vec<String>,
    /// What stops no mount today, and is worth knowing.
    pub advice: BTreeSet<String>,
    pub not_checked: Vec<String>,
    /// The faults that only a pod's error can show.
    suspects: Vec<Entry>,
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

    /// The diagnosis where there is no storage to follow a way to. The findings or the workload say why.
    pub fn without_storage(
        findings: impl IntoIterator<Item = Finding>,
        workload: Option<&Workload>,
    ) -> Self {
        let mut diagnosis = Self::default();
        workload
            .into_iter()
            .for_each(|workload| diagnosis.note_workload(workload));
        diagnosis.note(Vec::from_iter(findings), &diagnosis.everybody());
        diagnosis.finish(workload)
    }

    fn everybody(&self) -> Vec<String> {
        self.clients.iter().cloned().collect()
    }

    /// Adds what follows from Kubernetes alone.
    fn note_workload(&mut self, workload: &Workload) {
        let mut by_node = BTreeMap::<_, Vec<_>>::new();
        for pod in &workload.pods {
            by_node.entry(pod.node.as_ref()).or_default().push(pod);
        }
        for machine in &workload.machines {
            let pods = by_node.remove(&Some(&machine.name)).unwrap_or_default();
            self.clients.insert(machine.name.clone());
            self.note(
                client::check(machine, &pods, workload),
                std::slice::from_ref(&machine.name),
            );
        }
        if workload.machines.is_empty() {
            self.note(client::of_release(None, workload), &self.everybody());
        }
        self.note(workload.findings.clone(), &self.everybody());
        self.assumed.extend(workload.assumed.clone());
        self.advice.extend(workload.advice.clone());
    }

    /// Adds findings. One that another client had too becomes one entry, with the fixes of both.
    fn note(&mut self, findings: Vec<Finding>, clients: &[String]) {
        for mut finding in findings {
            self.advice.extend(std::mem::take(&mut finding.advice));
            let suspects = std::mem::take(&mut finding.suspects).into_iter();
            self.suspects.extend(suspects.map(|finding| Entry {
                finding,
                clients: clients.iter().cloned().collect(),
            }));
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

    fn finish(mut self, workload: Option<&Workload>) -> Self {
        workload
            .into_iter()
            .for_each(|workload| self.hold_against(workload));
        self.put_in_order();
        self
    }

    /// Nobody has said that all these clusters should get in.
    fn withhold_openings(&mut self) {
        for Entry { finding, .. } in &mut self.entries {
            if finding.fixes.iter().any(Fix::opens_access) {
                finding.fixes = vec![Fix::ChooseCluster];
                finding.gaps.iter_mut().for_each(|gap| gap.fix = None);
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
pub fn diagnose(inventory: &Inventory, question: &Question) -> Evidence<Diagnosis> {
    let context = CheckContext::of(inventory, question)?;
    let is_thorough = question.selector.is_thorough;
    let judged = match Clients::find(&context, is_thorough) {
        Ok(clients) => judge(&context, &clients),
        // The ways of the nodes that run are read while those that may be started are sought.
        Err(missing) if is_thorough => {
            let of_running =
                Clients::find(&context, false).and_then(|clients| judge(&context, &clients));
            both(Err(missing), of_running).map(|(diagnosis, _)| diagnosis)
        }
        Err(missing) => Err(missing),
    };
    // The checks of the storage alone need no client, so their reads begin at once, unless they are known to be pointless.
    let stopping = obstacle(&context, &[]);
    match judged {
        Err(MissingEvidence::Missing(_)) if stopping.as_ref().map_or(true, Vec::is_empty) => {
            let of_storage = both(
                check_storage(&context),
                or_unknown(Check::Policy, policy::check(&context, None)),
            );
            both(judged, both(stopping, of_storage)).map(|(diagnosis, _)| diagnosis)
        }
        ended => ended,
    }
}

fn judge(context: &CheckContext, found: &Clients) -> Evidence<Diagnosis> {
    let workload = context.question.selector.workload.as_ref();
    let mut diagnosis = Diagnosis {
        clusters: found.clusters.clone(),
        clients: found.names(),
        cluster_of: found
            .found
            .iter()
            .filter(|_| found.clusters.len() > 1)
            .filter_map(|client| {
                Some((
                    client.name.clone(),
                    client.cluster.as_ref()?.title().to_owned(),
                ))
            })
            .collect(),
        assumed: [context.mount.assumed(), found.assumed.clone()].concat(),
        not_checked: context.mount.not_checked(
            workload.is_some_and(Workload::shows_the_driver),
            path::is_root_of_share(context),
            !found.holders.is_empty(),
        ),
        ..Diagnosis::default()
    };
    workload
        .into_iter()
        .for_each(|workload| diagnosis.note_workload(workload));
    for (name, finding) in &found.unplaced {
        diagnosis.note(vec![finding.clone()], std::slice::from_ref(name));
    }
    let everybody = diagnosis.everybody();

    let obstacle = obstacle(context, &found.found)?;
    if !obstacle.is_empty() {
        diagnosis.note(obstacle, &everybody);
        return Ok(diagnosis.finish(workload));
    }
    let doubts = found.doubts.iter();
    let doubts = doubts.map(|doubt| Check::SecurityGroup.unknown(doubt.clone()));
    let unfound = Vec::from_iter(&diagnosis.clients - &found.names());
    diagnosis.note(doubts.collect(), &unfound);

    let servers = mount_target::servers(context)?;
    let classes = context.classes.clients(&found.found);
    if let Some(server) = servers.first()
        && classes
            .iter()
            .any(|(client, _)| dns::is_by_assumed_address(context, client, &server.host))
    {
        diagnosis.assumed.push(format!(
            "its name resolves only in {}, so a volume in another account has mounttargetip or mounttargetipmap, as one that the driver provisions does; explain a pod to check its own",
            server.host.network
        ));
    }
    let of_clients = all(classes
        .iter()
        .map(|(client, _)| check_client(context, client, &found.found, &servers)));
    let of_policy = check_policy(context, found, &everybody);
    let (of_clients, (of_policy, of_storage)) =
        both(of_clients, both(of_policy, check_storage(context)))?;
    for (mut findings, (client, names)) in of_clients.into_iter().zip(&classes) {
        // A client that may never exist is named only where it would fail.
        findings.retain(|finding| {
            client.presence == Presence::Running || finding.verdict != Verdict::Yes
        });
        diagnosis.note(findings, names);
    }
    for (findings, names) in of_policy {
        diagnosis.note(findings, &names);
    }
    diagnosis.note(of_storage, &everybody);

    let mut diagnosis = diagnosis.finish(workload);
    if found.are_all_neighbours && found.clusters.len() > 1 {
        diagnosis.withhold_openings();
    }
    network_acl::number_fixes(
        context,
        diagnosis.entries.iter_mut().map(|entry| &mut entry.finding),
    );
    Ok(diagnosis)
}

/// What stops every client, so that no other check is worth making.
fn obstacle(context: &CheckContext, clients: &[Client]) -> Evidence<Vec<Finding>> {
    match client::of_kind(context) {
        Some(finding) => Ok(vec![finding]),
        None => or_unknown(
            Check::MountTarget,
            mount_target::for_everybody(context, clients),
        ),
    }
}

/// The checks that are the same for every client.
fn check_storage(context: &CheckContext) -> Evidence<Vec<Finding>> {
    let path = or_unknown(Check::Path, path::check(context))?;
    Ok([options::doubts(context), path].concat())
}

/// Once for each role that mounts, and once for the clients whose role is not known.
fn check_policy(
    context: &CheckContext,
    found: &Clients,
    everybody: &[String],
) -> Evidence<Vec<(Vec<Finding>, Vec<String>)>> {
    let mut sorts = Vec::from_iter(
        found
            .holders
            .iter()
            .map(|(holder, names)| (Some(holder), names.clone())),
    );
    let named = BTreeSet::from_iter(found.holders.values().flatten());
    let others = Vec::from_iter(
        everybody
            .iter()
            .filter(|name| !named.contains(name))
            .cloned(),
    );
    if sorts.is_empty() || !others.is_empty() {
        sorts.push((None, others));
    }
    all(sorts.into_iter().map(|(holder, names)| {
        Ok((
            or_unknown(Check::Policy, policy::check(context, holder))?,
            names,
        ))
    }))
}

/// The checks that depend on the client.
fn check_client(
    context: &CheckContext,
    client: &Client,
    everybody: &[Client],
    servers: &[MountEndpoint],
) -> Evidence<Vec<Finding>> {
    let from = |client| check_from(context, client, everybody, servers);
    let doubting = |caveat| {
        Ok(from(client)?
            .into_iter()
            .map(|finding| finding.doubted_for(caveat))
            .collect())
    };
    match (client.presence, &client.source) {
        (Presence::OnlyGroup, _) => check_only_group(context, client, servers),
        (Presence::Future, _) => doubting(Caveat::FutureNodes),
        (Presence::PodInterface, _) => doubting(Caveat::PodInterface),
        (Presence::Running, Source::Host | Source::Overlay | Source::Unread) => from(client),
        (Presence::Running, Source::HostOr(pod)) => {
            let untranslated = Client {
                host: pod.clone(),
                ..client.clone()
            };
            let (of_node, of_pod) = both(from(client), from(&untranslated))?;
            Ok(of_either(vec![
                (Caveat::OnlyIfTranslated(true), of_node),
                (Caveat::OnlyIfTranslated(false), of_pod),
            ]))
        }
    }
}

fn check_from(
    context: &CheckContext,
    client: &Client,
    everybody: &[Client],
    servers: &[MountEndpoint],
) -> Evidence<Vec<Finding>> {
    if let Some(finding) = client::of_lnet_range(context, &client.host) {
        return Ok(vec![finding]);
    }
    let (used, mut findings) = mount_target::choose(context, client, everybody, servers)?;
    if used.is_empty() {
        return Ok(findings);
    }
    let to_server = |server: &MountEndpoint| {
        let paths = NetworkPath::all_between(context, client, &server.host);
        let of_family = |path: &NetworkPath| {
            Ok((
                Caveat::OnlyOver(path.family()),
                check_network_path(context, path)?,
            ))
        };
        all(paths.iter().map(of_family)).map(of_either)
    };
    let of_paths = all(context.classes.servers(&used).into_iter().map(to_server));
    let (of_dns, of_paths) = both(
        or_unknown(Check::Dns, dns::check(context, client, &used)),
        of_paths,
    )?;
    findings.extend(of_dns);
    let of_paths = if mount_target::may_use_any(context, client, servers) {
        let unseen = &context
            .inventory
            .endpoints(&context.question.resource)?
            .unseen;
        let of_targets = of_paths
            .into_iter()
            .chain(unseen.iter().map(|_| Vec::new()));
        of_either(
            of_targets
                .map(|findings| (Caveat::OnlySomeTargets, findings))
                .collect(),
        )
    } else {
        of_paths.concat()
    };
    // What stops a node need not stop a plugin that mounts from an address of its own.
    findings.extend(of_paths.into_iter().map(|finding| match client.source {
        Source::Unread => finding.doubted_for(Caveat::PluginAddressUnread),
        Source::Host | Source::Overlay | Source::HostOr(_) => finding,
    }));
    Ok(findings)
}

/// Nothing but its group is known of such a client. The rules that it would lack are shown, and settle nothing.
fn check_only_group(
    context: &CheckContext,
    client: &Client,
    servers: &[MountEndpoint],
) -> Evidence<Vec<Finding>> {
    let mut findings = Vec::new();
    for path in servers
        .iter()
        .flat_map(|server| NetworkPath::all_between(context, client, &server.host))
    {
        let checking = security_group::check(context, &path, route::Link::Direct);
        findings.extend(or_unknown(Check::SecurityGroup, checking)?);
    }
    Ok(findings.into_iter().map(Finding::doubted).collect())
}

fn check_network_path(context: &CheckContext, path: &NetworkPath) -> Evidence<Vec<Finding>> {
    if let Some(side) = path.only_side() {
        return half_path::check(context, path, side);
    }
    let trace = match route::check(context, path) {
        Ok(trace) => trace,
        // The ACLs and the rules of the two ends nearly always apply, so those are read beside the routes.
        lacking => {
            both(
                lacking,
                check_along(context, path, &RouteTrace::before_routes(context, path)),
            )?
            .0
        }
    };
    Ok([check_along(context, path, &trace)?, trace.findings].concat())
}

/// What may stop packets on the way that the routes give.
fn check_along(
    context: &CheckContext,
    path: &NetworkPath,
    trace: &RouteTrace,
) -> Evidence<Vec<Finding>> {
    let findings = all([
        or_unknown(Check::NetworkAcl, network_acl::check(context, path, trace)),
        or_unknown(
            Check::SecurityGroup,
            security_group::check(context, path, trace.link),
        ),
        or_unknown(Check::Policy, exports::check(context, path)),
    ]);
    Ok(findings?.concat())
}

/// For paths of which the mount takes one, and it is not known which. What stops only some of them settles nothing.
fn of_either(checked: Vec<(Caveat, Vec<Finding>)>) -> Vec<Finding> {
    let is_closed = |findings: &[Finding]| {
        findings
            .iter()
            .any(|finding| finding.verdict == Verdict::No)
    };
    let is_certain = checked.iter().all(|(_, findings)| is_closed(findings));
    let mut all = Vec::new();
    for (caveat, findings) in checked {
        let weigh = |finding: Finding| {
            if is_certain {
                finding
            } else {
                finding.doubted_for(caveat)
            }
        };
        all.extend(findings.into_iter().map(weigh));
    }
    all
}
