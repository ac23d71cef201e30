//! Whether a driver's controller can reach the APIs that it calls.
//!
//! A mesh or a node's own proxy may lead out where no route does, so a fault here is a doubt until a time-out confirms it.

use ipnet::IpNet;

use super::{CHECK, Controller, Site};
use crate::core::catalog::ports::Ports;
use crate::core::join;
use crate::core::model::inventory::{Evidence, both};
use crate::core::model::private_dns::VpcEndpoint;
use crate::core::model::rule::{Direction, Peer};
use crate::core::model::topology::{Hop, Node, Route};
use crate::diagnosis::causes::ClaimCause;
use crate::diagnosis::finding::Finding;
use crate::diagnosis::fixes::{Fix, NewRule, RuleTarget};
use crate::diagnosis::identity::Mechanism;

const HTTPS: u16 = 443;
const STS: &str = "sts";

pub(super) fn check(site: &Site, controller: &Controller, node: &Node) -> Evidence<Vec<Finding>> {
    let credentials = &controller.credentials;
    if credentials.has_proxy {
        return Ok(Vec::new());
    }
    let network = site.location.network(&node.network);
    let (endpoints, table) = both(
        site.inventory.vpc_endpoints(&network),
        site.inventory.route_table_of(&network, &node.subnet),
    )?;
    let leads_out = |route: &Route| {
        route.hop != Hop::Blackhole && route.range().is_some_and(|range| range.prefix_len() == 0)
    };
    let has_way_out = table.is_none_or(|table| table.routes.iter().any(leads_out));
    let of_identity = match credentials.mechanism {
        Mechanism::WebIdentity(_) | Mechanism::Hidden => Some(STS),
        Mechanism::PodIdentity => Some("eks-auth"),
        Mechanism::Node => None,
    };
    let (mut findings, mut services) = (Vec::new(), Vec::new());
    for service in of_identity
        .into_iter()
        .chain([site.class.kind().service().row().api])
    {
        let serves = |endpoint: &&VpcEndpoint| {
            endpoint.service == service && endpoint.has_private_dns && endpoint.is_available
        };
        match endpoints.iter().find(serves) {
            Some(endpoint) => {
                findings.extend(of_endpoint(site, controller, node, service, endpoint)?);
                let may_be_global =
                    service == STS && !has_way_out && !credentials.asks_regional_sts;
                findings.extend(may_be_global.then(|| CHECK.unknown(ClaimCause::GlobalSts)));
            }
            None if has_way_out => {}
            None => services.push(service),
        }
    }
    if !services.is_empty() {
        let region = site.location.region.as_deref().unwrap_or("REGION");
        let fixes = Vec::from_iter(services.iter().map(|service| Fix::VpcEndpoint {
            service: format!("com.amazonaws.{region}.{service}"),
            network: node.network.clone(),
            subnet: node.subnet.clone(),
            groups: node.groups.clone(),
        }));
        let cause = ClaimCause::ApiUnreachable {
            services,
            subnet: node.subnet.clone(),
            network: node.network.clone(),
        };
        findings.insert(0, CHECK.unknown(cause).fixed_by(fixes));
    }
    Ok(findings)
}

fn of_endpoint(
    site: &Site,
    controller: &Controller,
    node: &Node,
    service: &'static str,
    endpoint: &VpcEndpoint,
) -> Evidence<Option<Finding>> {
    let effective = site.inventory.effective_rules(
        &site.location.network(&node.network),
        &endpoint.groups,
        None,
    )?;
    let addresses = Vec::from_iter(
        controller
            .address
            .iter()
            .chain(&node.addresses)
            .map(|address| IpNet::from(*address)),
    );
    if let Some(id) = effective.unseen.first() {
        return Ok(Some(CHECK.unread(format!(
            "{id}, a group of {}, cannot be seen from this account",
            endpoint.id
        ))));
    }
    if site.admits(&effective.rules, HTTPS, &node.groups, &addresses)? {
        return Ok(None);
    }
    let fix = endpoint
        .groups
        .first()
        .zip(node.groups.first())
        .map(|(own, peer)| {
            let (holder, peer) = (RuleTarget::Group(own.clone()), Peer::Group(peer.clone()));
            Fix::Rule(NewRule {
                holder,
                direction: Direction::Ingress,
                ports: Ports::tcp(HTTPS, HTTPS),
                replies: false,
                peer,
                peer_account: None,
            })
        });
    let cause = ClaimCause::EndpointClosed {
        service,
        endpoint: endpoint.id.clone(),
        groups: join(&endpoint.groups, ", "),
    };
    Ok(Some(CHECK.unknown(cause).fixed_by(fix)))
}
