//! The part of the check `route` that goes through a transit gateway.

use super::route::{self, CHECK, Crossing, Leg, Link, Lookup};
use crate::core::model::ids::{SubnetId, TargetId, TransitGatewayId};
use crate::core::model::inventory::Evidence;
use crate::core::model::inventory::{attempt, both};
use crate::core::model::rule::Direction;
use crate::core::model::topology::{Attachment, Hop, Route, TransitGateway};
use crate::diagnosis::causes::RouteCause;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::route_fix;
use crate::diagnosis::network_path::{PathEnd, is_v6};

/// The one zone in which groups cannot name each other across a gateway.
const ZONE_WITHOUT_REFERENCES: &str = "use1-az3";

pub fn attachment_of<'a>(gateway: &'a TransitGateway, end: &PathEnd) -> Option<&'a Attachment> {
    gateway
        .attachments
        .iter()
        .find(|attachment| attachment.network == end.host.network)
}

/// Follows packets that the table of `from` sends to the gateway `id`.
pub fn follow(
    context: &CheckContext,
    id: &TransitGatewayId,
    from: &PathEnd,
    to: &PathEnd,
) -> Evidence<Leg> {
    let stop = |finding: Finding| {
        let mut leg = Leg::plain(finding, from, to);
        if leg.finding.verdict == Verdict::No {
            leg.link = link(context, id, from, to)?;
        }
        Ok(leg)
    };
    // The subnets, which give the attachment's zones, are read beside the gateways.
    let subnets = attempt(context.subnet(&from.host.network, &from.host.subnet));
    let gateways = context.inventory.transit_gateways(context.location);
    let (gateways, _) = both(gateways, subnets)?;
    let Some(gateway) = gateways.iter().find(|gateway| gateway.id == *id) else {
        return stop(CHECK.unknown(RouteCause::GatewayUnseen {
            gateway: id.clone(),
        }));
    };
    let Some(entrance) = attachment_of(gateway, from) else {
        return stop(CHECK.no(RouteCause::NotAttached {
            network: from.host.network.clone(),
            gateway: id.clone(),
        }));
    };
    let Some(entry_subnet) = in_zone_of(context, entrance, from)? else {
        return stop(CHECK.no(RouteCause::AttachmentLacksZone {
            attachment: entrance.id.clone(),
            zone: from.host.zone.clone(),
            from: from.side,
            gateway: id.clone(),
        }));
    };
    let exit = match exit_for(context, gateway, entrance, to)? {
        Ok(exit) => exit,
        Err(finding) => return stop(*finding),
    };
    if let Some(attachment) = [entrance, exit]
        .iter()
        .find(|attachment| is_v6(&to.address) && !attachment.has_ipv6)
    {
        return stop(CHECK.no(RouteCause::AttachmentLacksIpv6 {
            attachment: attachment.id.clone(),
        }));
    }

    // Packets stay in their zone if the other attachment is there too. If not, any of its subnets may get them.
    let exit_subnets = in_zone_of(context, exit, from)?
        .map_or(Vec::from_iter(&exit.subnets), |subnet| vec![subnet]);
    let mut leg = Leg {
        finding: CHECK.yes(format!("the transit gateway {id} carries the traffic")),
        link: link(context, id, from, to)?,
        crossings: crossings(from, entry_subnet, Direction::Egress),
    };
    for subnet in exit_subnets {
        leg.crossings
            .extend(crossings(to, subnet, Direction::Ingress));
        let last_step = match route::table_of(context, &to.host.network, subnet)? {
            Some(_) if *subnet == to.host.subnet && !to.is_floating => continue,
            Some(table) => route::deliver(context, table, to)?,
            None => route::no_table(subnet),
        };
        if last_step.verdict < leg.finding.verdict {
            leg.finding = last_step;
        } else if last_step.verdict == Verdict::Yes {
            leg.finding.advice = leg.finding.advice.or(last_step.advice);
        }
    }
    Ok(leg)
}

/// The attachment through which the gateway sends packets on, if it is that of the network of `to`.
fn exit_for<'a>(
    context: &CheckContext,
    gateway: &'a TransitGateway,
    entrance: &Attachment,
    to: &PathEnd,
) -> Evidence<Result<&'a Attachment, Box<Finding>>> {
    let Some(table) = &entrance.route_table else {
        return Ok(Err(Box::new(if entrance.is_guest {
            CHECK.unknown(RouteCause::GatewayTablesUnseen {
                gateway: gateway.id.clone(),
            })
        } else {
            CHECK.no(RouteCause::AttachmentUnassociated {
                attachment: entrance.id.clone(),
                gateway: gateway.id.clone(),
            })
        })));
    };
    let (routes, exit) = (
        context
            .inventory
            .gateway_routes(&context.location.locate(table))?,
        attachment_of(gateway, to),
    );
    let is_blackhole = match route::look_up(context, routes, &to.address)? {
        Lookup::Found(Route {
            hop: Hop::Blackhole,
            ..
        }) => true,
        Lookup::Nothing => false,
        Lookup::Split => return Ok(Err(route::split(table, to).into())),
        Lookup::Found(route) => {
            let exit = exit.filter(|exit| *exit.id == *route.target);
            return Ok(exit.ok_or_else(|| route::not_followed(table, &route.target, to).into()));
        }
    };
    let fix = exit
        .map(|exit| {
            route_fix::new_route(
                context,
                table,
                routes,
                to,
                Hop::Attachment,
                TargetId::from(&*exit.id),
            )
        })
        .transpose()?;
    let (table, gateway, network, to) = (
        table.clone(),
        gateway.id.clone(),
        to.host.network.clone(),
        to.side,
    );
    let cause = match is_blackhole {
        true => RouteCause::GatewayBlackhole {
            table,
            gateway,
            to,
            network,
        },
        false => RouteCause::NoGatewayRoute {
            table,
            gateway,
            to,
            network,
        },
    };
    Ok(Err(CHECK.no(cause).fixed_by(fix).into()))
}

/// The attachment's subnet in the zone of one end.
fn in_zone_of<'a>(
    context: &CheckContext,
    attachment: &'a Attachment,
    end: &PathEnd,
) -> Evidence<Option<&'a SubnetId>> {
    for id in &attachment.subnets {
        if context
            .subnet(&attachment.network, id)?
            .is_some_and(|subnet| subnet.zone == end.host.zone)
        {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// The borders between an end and the gateway's interface. `direction` is the packet's, at the end's own subnet.
fn crossings(end: &PathEnd, gateway_subnet: &SubnetId, direction: Direction) -> Vec<Crossing> {
    // In the attachment's own subnet, the ACL judges what goes to the gateway twice, and what comes from it never.
    if *gateway_subnet == end.host.subnet && direction == Direction::Ingress {
        return Vec::new();
    }
    let crossing = |subnet: &SubnetId, direction| Crossing {
        network: end.host.network.clone(),
        subnet: subnet.clone(),
        direction,
    };
    vec![
        crossing(&end.host.subnet, direction),
        crossing(gateway_subnet, direction.reverse()),
    ]
}

/// Whether groups can name each other across a gateway.
pub fn link(
    context: &CheckContext,
    id: &TransitGatewayId,
    from: &PathEnd,
    to: &PathEnd,
) -> Evidence<Link> {
    let gateway = context
        .inventory
        .transit_gateways(context.location)?
        .iter()
        .find(|gateway| gateway.id == *id);
    let is_on_for = |end| {
        gateway.is_some_and(|gateway| {
            gateway.has_references
                && attachment_of(gateway, end).is_none_or(|own| own.has_references)
        })
    };
    if !is_on_for(from) || !is_on_for(to) {
        return Ok(Link::Transit(Some(
            "security group referencing is off on the transit gateway or an attachment",
        )));
    }
    for end in [from, to] {
        let subnet = context.subnet(&end.host.network, &end.host.subnet)?;
        if subnet.is_some_and(|subnet| subnet.zone_id.as_deref() == Some(ZONE_WITHOUT_REFERENCES)) {
            return Ok(Link::Transit(Some(
                "a group cannot be named across a transit gateway in the zone use1-az3",
            )));
        }
    }
    Ok(Link::Transit(None))
}
