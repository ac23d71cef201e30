//! The part of the check `route` that goes through a transit gateway.

use super::causes::RouteCause;
use super::finding::{Finding, Verdict};
use super::route::{self, CHECK, Crossing, Leg, Link, Lookup};
use super::route_fix;
use super::scene::Scene;
use super::way::{End, is_v6};
use crate::core::ids::SubnetId;
use crate::core::ids::TargetId;
use crate::core::ids::TransitGatewayId;
use crate::core::inventory::Known;
use crate::core::rule::Direction;
use crate::core::topology::{Attachment, Hop, Route, TransitGateway};

/// The one zone in which groups cannot name each other across a gateway.
const ZONE_WITHOUT_REFERENCES: &str = "use1-az3";

pub fn attachment_of<'a>(gateway: &'a TransitGateway, end: &End) -> Option<&'a Attachment> {
    gateway
        .attachments
        .iter()
        .find(|it| it.network == end.host.network)
}

/// Follows packets that the table of `from` sends to the gateway `id`.
pub fn follow(scene: &Scene, id: &TransitGatewayId, from: &End, to: &End) -> Known<Leg> {
    let stop = |finding: Finding| {
        let mut leg = Leg::plain(finding, from, to);
        if leg.finding.verdict == Verdict::No {
            leg.link = link(scene, id, from, to)?;
        }
        Ok(leg)
    };
    let gateways = scene.inventory.transit_gateways(scene.location)?;
    let Some(gateway) = gateways.iter().find(|it| it.id == *id) else {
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
    let Some(entry_subnet) = in_zone_of(scene, entrance, from)? else {
        return stop(CHECK.no(RouteCause::AttachmentLacksZone {
            attachment: entrance.id.clone(),
            zone: from.host.zone.clone(),
            from: from.side,
            gateway: id.clone(),
        }));
    };
    let exit = match exit_for(scene, gateway, entrance, to)? {
        Ok(exit) => exit,
        Err(finding) => return stop(*finding),
    };
    if let Some(attachment) = [entrance, exit]
        .iter()
        .find(|it| is_v6(&to.address) && !it.has_ipv6)
    {
        return stop(CHECK.no(RouteCause::AttachmentLacksIpv6 {
            attachment: attachment.id.clone(),
        }));
    }

    // Packets stay in their zone if the other attachment is there too. If not, any of its subnets may get them.
    let exit_subnets =
        in_zone_of(scene, exit, from)?.map_or(Vec::from_iter(&exit.subnets), |subnet| vec![subnet]);
    let mut leg = Leg {
        finding: CHECK.yes(format!("the transit gateway {id} carries the traffic")),
        link: link(scene, id, from, to)?,
        crossings: crossings(from, entry_subnet, Direction::Egress),
    };
    for subnet in exit_subnets {
        leg.crossings
            .extend(crossings(to, subnet, Direction::Ingress));
        let last_step = match route::table_of(scene, &to.host.network, subnet)? {
            Some(_) if *subnet == to.host.subnet && !to.is_floating => continue,
            Some(table) => route::deliver(scene, table, to)?,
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
    scene: &Scene,
    gateway: &'a TransitGateway,
    entrance: &Attachment,
    to: &End,
) -> Known<Result<&'a Attachment, Box<Finding>>> {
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
        scene
            .inventory
            .gateway_routes(&scene.location.locate(table))?,
        attachment_of(gateway, to),
    );
    let is_blackhole = match route::look_up(scene, routes, &to.address)? {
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
                scene,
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
    scene: &Scene,
    attachment: &'a Attachment,
    end: &End,
) -> Known<Option<&'a SubnetId>> {
    for id in &attachment.subnets {
        if scene
            .subnet(&attachment.network, id)?
            .is_some_and(|subnet| subnet.zone == end.host.zone)
        {
            return Ok(Some(id));
        }
    }
    Ok(None)
}

/// The borders between an end and the gateway's interface. `direction` is the packet's, at the end's own subnet.
fn crossings(end: &End, gateway_subnet: &SubnetId, direction: Direction) -> Vec<Crossing> {
    if *gateway_subnet == end.host.subnet {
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
pub fn link(scene: &Scene, id: &TransitGatewayId, from: &End, to: &End) -> Known<Link> {
    let gateway = scene
        .inventory
        .transit_gateways(scene.location)?
        .iter()
        .find(|it| it.id == *id);
    let is_on_for = |end| {
        gateway.is_some_and(|it| {
            it.has_references && attachment_of(it, end).is_none_or(|own| own.has_references)
        })
    };
    if !is_on_for(from) || !is_on_for(to) {
        return Ok(Link::Transit(Some(
            "security group referencing is off on the transit gateway or an attachment",
        )));
    }
    for end in [from, to] {
        let subnet = scene.subnet(&end.host.network, &end.host.subnet)?;
        if subnet.is_some_and(|it| it.zone_id.as_deref() == Some(ZONE_WITHOUT_REFERENCES)) {
            return Ok(Link::Transit(Some(
                "a group cannot be named across a transit gateway in the zone use1-az3",
            )));
        }
    }
    Ok(Link::Transit(None))
}
