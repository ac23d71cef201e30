//! `explain` for a group: everything that keeps it from being deleted.

use serde::Serialize;

use crate::cli::output::{BOLD, Output, plain, styled};
use crate::cli::{Exit, Result};
use crate::commands::session::Session;
use crate::core::catalog::clouds::Cloud;
use crate::core::model::ids::{ClusterLabel, EndpointId, GroupId, ResourceId};
use crate::core::model::rule::Direction;
use crate::core::{count, join};
use crate::inspect::holders::{self, GroupMember, NamingRule};

/// Its JSON form is a contract with users.
#[derive(Serialize)]
struct Report<'a> {
    cloud: Cloud,
    group: &'a GroupId,
    /// Those of storage, and the interfaces that are not storage's.
    holders: Vec<Row>,
    /// What the holders that are not storage's belong to.
    interfaces: Vec<Interface>,
    rules: Vec<NamingRule>,
    other_networks: Vec<String>,
    is_default: bool,
    doubts: Vec<String>,
}

#[derive(Serialize)]
struct Row {
    /// The storage, or null for an interface that is not storage's.
    resource: Option<ResourceId>,
    endpoint: EndpointId,
    /// What the record says of the group, or null if somebody else attached it.
    hold: Option<&'static str>,
    owners: Vec<ClusterLabel>,
}

#[derive(Serialize)]
struct Interface {
    id: EndpointId,
    used_by: Option<String>,
    is_detached: bool,
}

impl From<GroupMember> for Row {
    fn from(holder: GroupMember) -> Self {
        Self {
            resource: holder.resource,
            endpoint: holder.endpoint,
            hold: holder.entry.as_ref().map(|entry| entry.hold.word()),
            owners: holder
                .entry
                .into_iter()
                .flat_map(|entry| entry.owners)
                .collect(),
        }
    }
}

pub async fn run(session: &Session, output: &Output, cloud: Cloud, group: &GroupId) -> Result {
    let blockers = match cloud {
        Cloud::Aws => holders::on_aws(session.aws().await?, group).await?,
        Cloud::Oci | Cloud::Gcp => {
            let oci = session.oci().await?;
            session.require_scope(Cloud::Oci)?;
            holders::on_oci(oci, group).await?
        }
    };
    let others = blockers
        .holders
        .iter()
        .filter(|holder| holder.resource.is_none());
    let interfaces = others.map(|holder| Interface {
        id: holder.endpoint.clone(),
        used_by: holder.used_by.clone(),
        is_detached: holder.is_detached,
    });
    let report = Report {
        cloud,
        group,
        interfaces: interfaces.collect(),
        holders: blockers.holders.into_iter().map(Row::from).collect(),
        rules: blockers.rules,
        other_networks: blockers.other_networks,
        is_default: blockers.is_default,
        doubts: blockers.unread,
    };
    output.result(&report, || report.text());
    Ok(Exit::Fine)
}

impl Report<'_> {
    fn text(&self) -> String {
        let is_blocked = self.is_default
            || !(self.holders.is_empty()
                && self.rules.is_empty()
                && self.other_networks.is_empty());
        let verdict = if is_blocked {
            "cannot be deleted"
        } else {
            "has nothing in the way of its deletion that mountlink can see"
        };
        let mut lines = vec![format!(
            "{verdict}: it is on {}, and is named in {} of other groups",
            count(self.holders.len(), "endpoint"),
            count(self.rules.len(), "rule")
        )];
        lines.extend(
            self.is_default.then(|| {
                "  it is its VPC's default group, which goes only with the VPC".to_owned()
            }),
        );
        lines.extend(self.holders.iter().map(|row| self.holder_line(row)));
        lines.extend(self.rules.iter().map(rule_line));
        lines.extend(
            self.other_networks
                .iter()
                .map(|id| format!("  a rule in {id} names it")),
        );
        lines.extend(
            self.doubts
                .iter()
                .map(|cause| format!("  there may be more: {cause}")),
        );
        if self.holders.iter().any(|row| row.hold.is_some()) {
            lines.push(format!(
                "`mountlink release --group {}` detaches it wherever mountlink attached it.",
                self.group
            ));
        }
        format!(
            "{} {}",
            styled(BOLD, self.group),
            join(lines.iter().map(plain), "\n")
        )
    }

    fn holder_line(&self, row: &Row) -> String {
        let interface = self
            .interfaces
            .iter()
            .find(|interface| interface.id == row.endpoint);
        let owner = row
            .resource
            .as_deref()
            .or(interface.and_then(|interface| interface.used_by.as_deref()));
        let place = match owner.filter(|owner| **owner != *row.endpoint) {
            Some(owner) => format!("{owner}  {}", row.endpoint),
            None => row.endpoint.to_string(),
        };
        let origin = match row.hold {
            _ if interface.is_some_and(|interface| interface.is_detached) => format!(
                "detached, so it may have leaked: `aws ec2 delete-network-interface --network-interface-id {}` deletes it",
                row.endpoint
            ),
            Some(hold) => format!("{hold} for {}", join(&row.owners, ", ")),
            None => "attached by somebody else".to_owned(),
        };
        format!("  {place}  {origin}")
    }
}

fn rule_line(rule: &NamingRule) -> String {
    let direction = if rule.direction == Direction::Ingress {
        "inbound"
    } else {
        "outbound"
    };
    let traffic = rule
        .ports
        .map(|ports| format!(" for {ports}"))
        .unwrap_or_default();
    format!(
        "  {}  {}  an {direction} rule{traffic} names it",
        rule.name, rule.group
    )
}
