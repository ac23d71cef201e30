//! Prints what keeps a group from being deleted.

use crate::cli::output::{BOLD, plain, styled};
use crate::commands::explain::holders::{Report, Row};
use crate::core::model::rule::Direction;
use crate::core::{count, join};
use crate::inspect::holders::NamingRule;

pub fn text(report: &Report) -> String {
    let is_blocked = report.is_default
        || !(report.holders.is_empty()
            && report.rules.is_empty()
            && report.other_networks.is_empty());
    let verdict = if is_blocked {
        "cannot be deleted"
    } else {
        "has nothing in the way of its deletion that mountlink can see"
    };
    let (endpoints, rules) = (report.holders.len(), report.rules.len());
    let on = (endpoints > 0).then(|| format!("is on {}", count(endpoints, "endpoint")));
    let named =
        (rules > 0).then(|| format!("is named in {} of other groups", count(rules, "rule")));
    let uses = join(on.into_iter().chain(named), ", and ");
    let mut lines = vec![if uses.is_empty() {
        verdict.to_owned()
    } else {
        format!("{verdict}: it {uses}")
    }];
    lines.extend(
        report
            .is_default
            .then(|| "  it is its VPC's default group, which goes only with the VPC".to_owned()),
    );
    lines.extend(report.holders.iter().map(|row| holder_line(report, row)));
    lines.extend(report.rules.iter().map(rule_line));
    lines.extend(
        report
            .other_networks
            .iter()
            .map(|id| format!("  a rule in {id} names it")),
    );
    lines.extend(
        report
            .doubts
            .iter()
            .map(|cause| format!("  there may be more: {cause}")),
    );
    if report.holders.iter().any(|row| row.hold.is_some()) {
        lines.push(format!(
            "`mountlink release --group {}` detaches it wherever mountlink attached it.",
            report.group
        ));
    }
    format!(
        "{} {}",
        styled(BOLD, &report.group),
        join(lines.iter().map(plain), "\n")
    )
}

fn holder_line(report: &Report, row: &Row) -> String {
    let interface = report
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
