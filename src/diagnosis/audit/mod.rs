//! What an audit says of one piece of storage: its owners, the clusters that reach it, and its findings.

mod clusters;
mod exposure;
pub mod other_accounts;
mod reach;
pub mod report;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use self::other_accounts::ClientRanges;
use self::report::{Code, Report, Status};
use super::clients::node_index::NodeIndex;
use super::context::CheckContext;
use super::{ClientSelector, Question};
use crate::core::model::error::CloudError;
use crate::core::model::ids::Groups;
use crate::core::model::inventory::{Evidence, Inventory, attempt};
use crate::core::model::location::{Accounts, Location};
use crate::core::model::problem::{self, Reason};
use crate::core::model::resources::State;
use crate::core::ownership::observation::Observation;
use crate::core::ownership::rules;
use crate::core::plan::edit::Decision;
use crate::core::planners::{attachments, stale};
use crate::core::request::{Intent, Request, Scope};
use crate::core::{count, join};

/// The clients in one region, sorted once for all its storage.
#[derive(Clone, Default)]
pub struct RegionIndex {
    pub accounts: Accounts,
    /// For each account whose nodes could be read.
    pub nodes: Arc<BTreeMap<Location, NodeIndex>>,
    /// For each account, where several are read.
    pub ranges: BTreeMap<Location, Result<ClientRanges, CloudError>>,
}

/// Each read that the inventory shows as failed is taken to be one that this storage needed.
pub fn audit(inventory: &Inventory, request: &Request, index: &RegionIndex) -> Evidence<Report> {
    let storage = inventory.storage(request.resource)?;
    let tags = attempt(inventory.tags(request.resource))?.cloned();
    let tags = tags.unwrap_or_default();
    let mut report = Report {
        id: storage.id.to_string(),
        kind: storage.kind,
        name: storage.name_among(&tags).map(str::to_owned),
        storage: storage.clone(),
        owners: Vec::new(),
        clusters: Vec::new(),
        holders: BTreeSet::new(),
        held: BTreeSet::new(),
        strangers: Vec::new(),
        is_open_to_all: false,
        is_cut_short: false,
        is_ignored: false,
        accepts: report::accepts(&tags),
        unread: Vec::new(),
        findings: Vec::new(),
        doubts: Vec::new(),
    };
    // What a failed read cuts short is said below, with the others.
    report.is_cut_short = attempt(examine(inventory, request, index, &mut report))?.is_err();
    if report.is_ignored {
        report.findings.clear();
        report.doubts.clear();
    }
    let causes = BTreeSet::from_iter(
        inventory
            .failures()
            .map(|error| &error.message)
            .chain(&report.unread),
    );
    if !causes.is_empty() && !report.is_ignored {
        let message = format!("it could not be checked in full: {}", join(causes, "; "));
        report.add(Code::Unverified, message, "explain", &[]);
    }
    if report.owners.is_empty() && report.status() == Status::Fine {
        let message = "it is not known yet whom it belongs to";
        report.add(Code::Unsure, message, "plan", &[]);
    }
    report.findings.sort_by_key(|finding| finding.code);
    Ok(report)
}

fn examine(
    inventory: &Inventory,
    request: &Request,
    index: &RegionIndex,
    report: &mut Report,
) -> Evidence<()> {
    let mut observation = Observation::of(inventory, request)?;
    if let State::Failed(word) = &observation.storage.state {
        note_tags_of_failed(inventory, request, report)?;
        let message = format!("it is in the state {word}, and will never mount");
        report.add(Code::Unreachable, message, "explain", &[]);
        return Ok(());
    }
    observation.add_groups()?;
    report.owners.clone_from(&observation.owners.found);
    note_holders(&observation, report);

    let decision = attachments::decide(&observation, request)?;
    report.is_ignored = decision
        .problems
        .iter()
        .any(|problem| problem.reason == Reason::Ignored);
    note_plan(&observation, &decision, report)?;

    let selector = ClientSelector {
        accounts: index.accounts.clone(),
        node_indexes: index.nodes.clone(),
        is_thorough: true,
        ..ClientSelector::default()
    };
    let question = Question {
        network: observation.network.clone(),
        ..Question::new(request.resource, selector)
    };
    clusters::note_reach(&CheckContext::of(inventory, &question)?, index, report)
}

/// A plan does not look at storage that has failed, but its owners must still hear of it.
fn note_tags_of_failed(
    inventory: &Inventory,
    request: &Request,
    report: &mut Report,
) -> Evidence<()> {
    let releasing = Request {
        intent: &Intent::Release(Scope::default()),
        ..*request
    };
    let observation = Observation::of(inventory, &releasing)?;
    report.is_ignored = attachments::opt_out(&observation, request).is_some();
    note_holders(&observation, report);
    report.owners = rules::owners(&observation, request)?.found;
    Ok(())
}

fn note_holders(observation: &Observation, report: &mut Report) {
    for endpoint in &observation.endpoints {
        let entries = endpoint.record.groups.iter();
        for (group, entry) in entries.filter(|(_, entry)| !entry.hold.is_let_go()) {
            report.holders.extend(entry.owners.clone());
            report.held.insert((endpoint.at.id.clone(), group.clone()));
        }
    }
}

/// The findings that a plan would show too.
fn note_plan(observation: &Observation, decision: &Decision, report: &mut Report) -> Evidence<()> {
    let mut bad_tags = observation.owners.warnings.clone();
    bad_tags.retain(|warning| warning.code == problem::Code::BadOwnerTag);
    for warning in &bad_tags {
        report.add(Code::OwnerAbsent, &warning.message, "explain", &[]);
    }
    let mut said = BTreeSet::new();
    for problem in decision
        .problems
        .iter()
        .filter(|problem| said.insert(&problem.message))
    {
        match problem.reason {
            Reason::NoOwner if bad_tags.is_empty() => {
                report.add(Code::NoOwner, &problem.message, "explain", &[]);
            }
            reason if reason.status() == problem::Status::Refused => {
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
        let lacking = Vec::from_iter(decision.edits.iter().filter(|edit| edit.changes_groups()));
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
    for stale in stale::find(observation, decision)? {
        let flags = ["--group", &stale.group];
        report.add(Code::StaleAttachment, stale.message, "release", &flags);
    }
    Ok(())
}
