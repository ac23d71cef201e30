//! The warning for storage whose rules admit nobody on the ports that it needs.

use crate::core::catalog::clouds::Cloud;
use crate::core::catalog::ports::filter;
use crate::core::join;
use crate::core::model::error::Fault;
use crate::core::model::ids::{GroupId, Groups, SubnetId};
use crate::core::model::inventory::{Evidence, MissingEvidence};
use crate::core::model::problem::{Code, Warning};
use crate::core::model::rule::{Direction, Peer, Rule};
use crate::core::ownership::observation::Observation;

/// The Kubernetes node ports, which old releases of the OKE module opened in place of the NFS ports.
const NODE_PORTS: std::ops::RangeInclusive<u16> = 30000..=32767;

/// Warns if an endpoint in `subnet` with the groups `all`, of which mountlink chose `chosen`, admits
/// nobody on a needed port. Rules that a policy hides are noted, and stop nothing.
pub fn check(
    observation: &Observation,
    subnet: &SubnetId,
    all: &Groups,
    chosen: &Groups,
) -> Evidence<Option<Warning>> {
    match check_rules(observation, subnet, all, chosen) {
        Err(MissingEvidence::Unread(_, error))
            if matches!(error.fault, Fault::Denied | Fault::DeniedOrNotFound) =>
        {
            Ok(Some(
                Code::PortsUnchecked.warn(format!("the rules could not be checked: {error}")),
            ))
        }
        result => result,
    }
}

fn check_rules(
    observation: &Observation,
    subnet: &SubnetId,
    all: &Groups,
    chosen: &Groups,
) -> Evidence<Option<Warning>> {
    let row = observation.storage.kind.row();
    let closed_by = |rules: &[&Rule]| {
        filter(row.least_ports.unwrap_or(row.ports), |protocol, port| {
            !rules
                .iter()
                .any(|rule| rule.opens(Direction::Ingress, protocol, port))
        })
    };
    // On OCI each further list of rules is a call, so the likeliest is tried first.
    let mut own_rules = observation.rules_of(chosen, None)?;
    if !closed_by(&own_rules).is_empty() {
        own_rules = observation.rules_of(chosen, Some(subnet))?;
    }
    let closed_by_own = closed_by(&own_rules);
    if closed_by_own.is_empty() {
        return Ok(None);
    }

    let mut all_rules = observation.rules_of(all, Some(subnet))?;
    // A group that came with the storage, such as the VPC's default, often admits its own members,
    // and no node is one.
    let has_no_nodes =
        |id: &GroupId| all.contains(id) && !chosen.contains(id) && !observation.has_cluster_tag(id);
    all_rules.retain(|rule| !matches!(&rule.peer, Peer::Group(id) if has_no_nodes(id)));

    let (names, closed) = (observation.names_of(chosen), closed_by(&all_rules));
    let mut warning = if closed.is_empty() {
        Code::GroupClosed.warn(format!(
            "{names} does not admit {}, so a mount depends on the storage's other groups: check with `mountlink explain`",
            join(closed_by_own, ", ")
        ))
    } else {
        Code::PortsClosed.warn(format!(
            "no rule admits {} from clients: add one to {names}",
            join(closed, ", ")
        ))
    };
    if observation.storage.kind.cloud() == Cloud::Oci
        && own_rules.iter().any(|rule| rule.ports == NODE_PORTS)
    {
        warning.message.push_str(
            "; releases 5.0.0 to 5.1.4 of the OKE Terraform module open TCP 30000-32767 there by mistake, and 5.1.5 fixes it",
        );
    }
    Ok(Some(warning))
}

#[cfg(test)]
mod tests;
