//! The findings of an audit that take a diagnosis: which clusters can mount the storage, and who else gets in.

use std::collections::BTreeSet;

use ipnet::IpNet;

use super::exposure::Exposure;
use super::reach::{self, Reach, StorageIngress};
use super::report::{ClusterReachability, Code, Report};
use super::{RegionIndex, other_accounts};
use crate::core::catalog::clouds::NodeDiscovery;
use crate::core::catalog::ports::Ports;
use crate::core::join;
use crate::core::model::cluster::Cluster;
use crate::core::model::ids::NetworkId;
use crate::core::model::inventory::{Evidence, attempt};
use crate::core::model::location::Network;
use crate::core::ownership::owner::Owner;
use crate::diagnosis::checks::mount_target;
use crate::diagnosis::clients::owners::{self, Search};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::Fix;

/// The clusters of the storage's account that exist or have nodes, and whether those are all that do.
fn known_clusters(context: &CheckContext) -> Evidence<(BTreeSet<Cluster>, bool)> {
    let inventory = context.inventory;
    let listed = attempt(inventory.all_clusters(context.location))?;
    let mut clusters = BTreeSet::from_iter(listed.iter().copied().flatten().cloned());
    let mut is_whole = listed.is_ok();
    match context.question.selector.node_indexes.get(context.location) {
        Some(node_index) => clusters.extend(node_index.clusters().cloned().map(Cluster::Named)),
        None => is_whole &= attempt(inventory.nodes(context.location))?.is_ok(),
    }
    if let Some(network) = context
        .question
        .network
        .as_ref()
        .filter(|_| context.capabilities.has_compartments)
    {
        clusters.extend(inventory.clusters(network)?.iter().cloned());
    }
    Ok((clusters, is_whole))
}

pub fn note_reach(
    context: &CheckContext,
    index: &RegionIndex,
    report: &mut Report,
) -> Evidence<()> {
    let (mut others, is_whole) = known_clusters(context)?;
    let servers = mount_target::servers(context)?;
    let ends = reach::ends(context, &servers);
    let ingress = StorageIngress::of(context, &servers, &ends)?;
    let own = context.question.network.as_ref();
    let own = own.map(|network| context.location.network(&network.id));
    // In a shared VPC there are clusters that this account cannot see.
    let hidden_by = || {
        let sharer = own
            .iter()
            .map(|network| context.sharer_of(network))
            .next()
            .transpose()?
            .flatten();
        Ok(sharer.filter(|owner| context.accounts.with_id(Some(owner)).is_none()))
    };
    let (owners, namesakes) = find_owners(context, report)?;
    let (mut networks, mut unlisted) = (BTreeSet::from_iter(own.clone()), Vec::new());
    let are_owners_clear = report.owners.len() == owners.len();
    for owner in owners {
        let reach = ingress.of_owner(&owner.cluster)?;
        let is_unlisted = match owner.cluster.account() {
            None => !others.contains(&owner.cluster) && is_whole,
            Some(account) => {
                Search::among(context.inventory, context.location, [account], owner.name())?
                    .found
                    .is_empty()
            }
        };
        unlisted.extend(is_unlisted.then(|| owner.name().to_owned()));
        note_owner(
            &owner,
            &reach,
            is_unlisted && hidden_by()?.is_none(),
            report,
        );
        report.clusters.push(reachability(owner.cluster, &reach));
        networks.extend(reach.networks);
    }
    let exposure = Exposure::of(context, &ingress.firewalls)?;
    if context.capabilities.node_discovery == NodeDiscovery::InstanceTags {
        // No list shows a cluster outside EKS that has no node.
        others.extend(exposure.tagged_clusters());
    }
    if context.capabilities.has_compartments {
        others.extend(clusters_elsewhere(context, &exposure, &networks, report)?);
    }
    let (foreign, unread) = other_accounts::candidates(context, &index.ranges, &exposure)?;
    report.unread.extend(unread);
    others.extend(foreign.into_iter().chain(namesakes.iter().cloned()));
    others.retain(|other| !report.clusters.iter().any(|owner| owner.cluster == *other));
    let mut strangers = Vec::new();
    for cluster in others {
        if let Some(reach) = ingress.of_other(&cluster, &exposure)? {
            // An owner that no account lists may still have a tagged group in one.
            let may_be_owner =
                namesakes.contains(&cluster) || unlisted.iter().any(|name| name == cluster.name());
            strangers.extend((!may_be_owner).then(|| (cluster.clone(), reach.connects)));
            report.clusters.push(reachability(cluster, &reach));
        }
    }
    report.strangers.clone_from(&strangers);
    if !report.owners.is_empty() {
        note_strangers(&strangers, &exposure, report);
        if exposure.has_ranges()
            && let Some(owner) = hidden_by()?
        {
            let message = format!(
                "its rules may admit another account's cluster, since its VPC is shared by the account {owner}: add a profile for that to --profiles"
            );
            report.add(Code::Unsure, message, "explain", &[]);
        }
    }
    note_ranges(
        context,
        &exposure,
        are_owners_clear.then_some(&networks),
        report,
    )
}

/// Gives each owner its account. Returns those that are known, and the clusters that an unclear name may stand for.
fn find_owners(
    context: &CheckContext,
    report: &mut Report,
) -> Evidence<(Vec<Owner>, Vec<Cluster>)> {
    let (mut found, mut unclear, mut namesakes) = (Vec::new(), Vec::new(), Vec::new());
    for owner in report.owners.clone() {
        let resolved = owners::resolve(context, &owner.cluster)?;
        if let Some(doubt) = resolved.doubt {
            report.add(
                Code::Unsure,
                format!("{} is not known to mount it: {doubt}", owner.name()),
                "explain",
                &[],
            );
        }
        unclear.extend(resolved.clusters.is_empty().then(|| owner.clone()));
        found.extend(resolved.clusters.into_iter().map(|cluster| Owner {
            cluster,
            ..owner.clone()
        }));
        namesakes.extend(resolved.namesakes);
    }
    report.owners = [found.clone(), unclear].concat();
    Ok((found, namesakes))
}

/// A cluster may be in any compartment, whichever its VCN is in.
fn clusters_elsewhere(
    context: &CheckContext,
    exposure: &Exposure,
    networks: &BTreeSet<Network>,
    report: &mut Report,
) -> Evidence<Vec<Cluster>> {
    let is_open_to_others = !exposure.beyond(context, networks)?.is_empty();
    let Ok(search) = attempt(context.inventory.cluster_search(context.location))? else {
        return Ok(Vec::new());
    };
    if let Some(denial) = search.denials.first().filter(|_| !report.owners.is_empty()) {
        let message = format!(
            "another cluster may reach it, since not every compartment could be searched: {denial}"
        );
        report.add(Code::Unsure, message, "explain", &[]);
    }
    // A cluster in another VCN gets in only through a rule for its addresses.
    let is_near = |vcn: &NetworkId| networks.iter().any(|network| network.id == *vcn);
    let all = search.clusters.iter();
    let near = all.filter(|(vcn, _)| is_near(vcn) || is_open_to_others);
    Ok(near.map(|(_, cluster)| cluster.clone()).collect())
}

/// An owner that is absent may live in another account, so nothing here advises a release.
fn note_owner(owner: &Owner, reach: &Reach, is_absent: bool, report: &mut Report) {
    let (name, flags) = (
        owner.cluster.title(),
        ["--cluster", owner.cluster.unique_name()],
    );
    if is_absent {
        let message = format!(
            "no cluster called {name} exists here or has nodes ({}): it may be deleted, misspelt, or in another account or region",
            owner.evidence
        );
        report.add(Code::OwnerAbsent, message, "explain", &flags);
    }
    if let Some(fault) = &reach.future_fault {
        let message = format!(
            "not all of {name} will mount it ({}): {}",
            fault.check,
            fault.message()
        );
        let fixes = fixes_of(fault, report);
        report
            .add(Code::FutureNodes, message, "explain", &flags)
            .fixes = fixes;
    }
    let (code, predicate, cause) = match &reach.cause {
        Some(cause) if cause.verdict == Verdict::No => (Code::Unreachable, "cannot", cause),
        Some(cause) if !is_absent => (Code::Unsure, "is not known to", cause),
        Some(_) | None => return,
    };
    let message = format!(
        "{name} {predicate} mount it ({}): {}",
        cause.check,
        cause.message()
    );
    let fixes = fixes_of(cause, report);
    report.add(code, message, "explain", &flags).fixes = fixes;
}

/// A group that mountlink is still to attach may bring a missing rule.
fn fixes_of(fault: &Finding, report: &Report) -> Vec<Fix> {
    let is_due = report
        .findings
        .iter()
        .any(|finding| finding.code == Code::NotAttached);
    if is_due && !fault.gaps.is_empty() {
        Vec::new()
    } else {
        fault.fixes.clone()
    }
}

/// `strangers` are the clusters that are no owners, each with whether it can connect.
fn note_strangers(strangers: &[(Cluster, Verdict)], exposure: &Exposure, report: &mut Report) {
    let owners = join(
        report
            .owners
            .iter()
            .map(|owner| report.title(&owner.cluster)),
        ", ",
    );
    for verdict in [Verdict::Yes, Verdict::Unknown] {
        let these = strangers.iter().filter(|(_, own)| *own == verdict);
        let these = Vec::from_iter(these.map(|(cluster, _)| cluster));
        let Some(first) = these.first() else { continue };
        let names = join(these.iter().map(|cluster| report.title(cluster)), ", ");
        let flags = ["--cluster", &report.qualified_name(first)];
        if verdict == Verdict::Yes {
            let message = format!("it belongs to {owners}, and {names} can reach it too");
            report.add(Code::OpenToOthers, message, "explain", &flags);
        } else {
            let message =
                format!("{names} may be able to reach it, although it belongs to {owners}");
            report.add(Code::Unsure, message, "explain", &flags);
        }
    }
    for (group, account) in &exposure.foreign_groups {
        let message = format!(
            "a rule admits {group} of the account {account}, whose members cannot be seen: add a profile for it to --profiles"
        );
        report.add(Code::Unsure, message, "explain", &[]);
    }
}

/// `networks` are the storage's own, and those of its owners' clients, if it is known who those are.
fn note_ranges(
    context: &CheckContext,
    exposure: &Exposure,
    networks: Option<&BTreeSet<Network>>,
    report: &mut Report,
) -> Evidence<()> {
    let admitted = |ranges: &[(IpNet, Ports)]| {
        let sources = ranges
            .iter()
            .map(|(range, ports)| format!("{ports} from {range}"));
        format!("its rules admit {}", join(sources, ", "))
    };
    if let Some(ranges) = exposure.internet() {
        let message = format!("{}, which is the whole internet", admitted(&ranges));
        report.add(Code::OpenToOthers, message, "explain", &[]);
        report.is_open_to_all = true;
        return Ok(());
    }
    let Some(networks) = networks else {
        return Ok(());
    };
    let wide = exposure.beyond(context, networks)?;
    if !wide.is_empty() {
        let message = format!(
            "{}, which reaches beyond {}",
            admitted(&wide),
            join(
                BTreeSet::from_iter(networks.iter().map(|network| &network.id)),
                ", "
            )
        );
        report.add(Code::WideRule, message, "explain", &[]);
    }
    Ok(())
}

fn reachability(cluster: Cluster, reach: &Reach) -> ClusterReachability {
    ClusterReachability {
        cluster,
        reachable: reach.mounts,
        connects: reach.connects == Verdict::Yes,
        by_subnet: reach.by_subnet.clone(),
        cause: reach.cause.as_ref().map(Finding::message),
        doubts: reach.doubts.clone(),
        reachable_after: None,
    }
}
