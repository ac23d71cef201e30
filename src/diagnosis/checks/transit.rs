//! The part of the check `route` that goes through a transit gateway.

use std::collections::BTreeSet;

use super::route::{self, CHECK, Crossing, Leg, Link, Lookup};
use crate::core::join;
use crate::core::model::ids::{AttachmentId, RouteTableId, SubnetId, TargetId, TransitGatewayId};
use crate::core::model::inventory::{Evidence, all, attempt, both};
use crate::core::model::location::Location;
use crate::core::model::rule::Direction;
use crate::core::model::topology::{Attachment, Hop, Route, TransitGateway};
use crate::diagnosis::causes::RouteCause;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Finding, Verdict};
use crate::diagnosis::fixes::route_fix;
use crate::diagnosis::network_path::PathEnd;

/// The one zone in which groups cannot name each other across a gateway.
const ZONE_WITHOUT_REFERENCES: &str = "use1-az3";

const ACROSS_PEERING: Link = Link::Transit(Some(
    "a group cannot be named across peered transit gateways",
));

pub fn attachment_of<'a>(gateway: &'a TransitGateway, end: &PathEnd) -> Option<&'a Attachment> {
    gateway
        .attachments
        .iter()
        .find(|attachment| attachment.network == end.host.network)
}

/// A transit gateway, from the account that sees the most of it.
#[derive(Clone)]
pub struct Gateway<'a> {
    pub seen: &'a TransitGateway,
    location: Location,
    /// Whether that is its owner, who sees every attachment and the tables.
    pub is_whole: bool,
}

impl<'a> Gateway<'a> {
    /// `near` is the account that is asked first.
    pub fn find(
        context: &CheckContext<'a>,
        id: &TransitGatewayId,
        near: &Location,
    ) -> Evidence<Option<Self>> {
        let seen_from = |location: &Location| {
            let mut listed = context.inventory.transit_gateways(location)?.iter();
            Ok(listed.find(|gateway| gateway.id == *id).map(|seen| Self {
                seen,
                location: location.clone(),
                is_whole: seen
                    .owner
                    .iter()
                    .all(|owner| context.is_account(location, owner)),
            }))
        };
        let mut found = seen_from(near)?;
        if found.is_none() {
            let others = context.accounts.other_than(near);
            let others = all(others.map(|other| attempt(seen_from(other))))?;
            found = others.into_iter().find_map(|seen| seen.ok()?);
        }
        let as_guest = found.as_ref().filter(|gateway| !gateway.is_whole);
        match as_guest.and_then(|gateway| context.accounts.with_id(gateway.seen.owner.as_deref())) {
            Some(owner) => Ok(seen_from(owner)?.or(found)),
            None => Ok(found),
        }
    }

    /// The one that the route table of an end names.
    pub fn at(
        context: &CheckContext<'a>,
        id: &TransitGatewayId,
        end: &PathEnd,
    ) -> Evidence<Option<Self>> {
        let network = context.owners_view(&context.network_of(end.host))?;
        Self::find(context, id, &network.location)
    }

    /// Its attachment of the network of `to`, or else its peering with a gateway that has one.
    pub fn exit_towards(
        &self,
        context: &CheckContext<'a>,
        to: &PathEnd,
    ) -> Evidence<Option<&'a AttachmentId>> {
        if let Some(exit) = attachment_of(self.seen, to) {
            return Ok(Some(&exit.id));
        }
        for peering in &self.seen.peerings {
            if let Ok(Some(peer)) = attempt(Self::find(context, &peering.peer, &self.location))?
                && attachment_of(peer.seen, to).is_some()
            {
                return Ok(Some(&peering.id));
            }
        }
        Ok(None)
    }
}

/// Follows packets that the table of `from` sends to the gateway `id`.
pub fn follow(
    context: &CheckContext,
    id: &TransitGatewayId,
    from: &PathEnd,
    to: &PathEnd,
) -> Evidence<Leg> {
    let stop = |finding: Finding| {
        let mut leg = Leg::plain(context, finding, from, to);
        if leg.finding.verdict == Verdict::No {
            leg.link = link(context, id, from, to)?;
        }
        Ok(leg)
    };
    // The subnets, which give the attachment's zones, are read beside the gateways.
    let (gateway, _) = both(
        Gateway::at(context, id, from),
        attempt(context.subnet_of(from.host)),
    )?;
    let Some(gateway) = gateway else {
        return stop(CHECK.unknown(RouteCause::GatewayUnseen {
            gateway: id.clone(),
            owner: route::sharer(context, from)?,
        }));
    };
    let Some(entrance) = attachment_of(gateway.seen, from) else {
        let (network, id) = (from.host.network.clone(), id.clone());
        // The attachment of a shared VPC is its owner's.
        let view = context.owners_view(&context.network_of(from.host))?;
        let is_certain = gateway.is_whole
            || view.location == gateway.location && context.sharer_of(&view)?.is_none();
        return stop(match is_certain {
            true => CHECK.no(RouteCause::NotAttached {
                network,
                gateway: id,
            }),
            false => CHECK.unknown(RouteCause::AttachmentUnseen {
                owner: route::sharer(context, from)?,
                network,
                gateway: id,
            }),
        });
    };
    let entry_subnet = match in_zone_of(context, entrance, from, from)? {
        Ok(Some(subnet)) => subnet,
        Ok(None) => {
            return stop(CHECK.no(RouteCause::AttachmentLacksZone {
                attachment: entrance.id.clone(),
                zone: match from.host.account {
                    None => from.host.zone.clone(),
                    Some(_) => context.zone_id_of(from.host)?.cloned(),
                },
                from: from.side,
                gateway: id.clone(),
            }));
        }
        Err(finding) => return stop(*finding),
    };
    let (exit, passed) = match exit_for(context, gateway, entrance, to)? {
        Ok(exit) => exit,
        Err(finding) => return stop(*finding),
    };
    // Packets stay in their zone if the other attachment is there too. If not, any of its subnets may get them.
    let exit_subnets = match in_zone_of(context, exit, to, from)? {
        Ok(subnet) => subnet.map_or(Vec::from_iter(&exit.subnets), |subnet| vec![subnet]),
        Err(finding) => return stop(*finding),
    };
    let mut leg = Leg {
        finding: CHECK.yes(match &passed[..] {
            [_] => format!("the transit gateway {id} carries the traffic"),
            _ => format!(
                "the peered transit gateways {} carry the traffic",
                join(BTreeSet::from_iter(&passed), " and ")
            ),
        }),
        link: if passed.len() == 1 {
            link(context, id, from, to)?
        } else {
            ACROSS_PEERING
        },
        crossings: crossings(context, from, entry_subnet, Direction::Egress),
    };
    for subnet in exit_subnets {
        leg.crossings
            .extend(crossings(context, to, subnet, Direction::Ingress));
        let last_step = match route::table_of(context, &context.network_of(to.host), subnet)? {
            Some(_) if *subnet == to.host.subnet && !to.is_floating => continue,
            Some(table) => route::deliver(context, &table, to)?,
            None => route::no_table(subnet),
        };
        if last_step.verdict < leg.finding.verdict {
            leg.finding = last_step;
        } else if last_step.verdict == Verdict::Yes {
            leg.finding.advice.extend(last_step.advice);
        }
    }
    Ok(leg)
}

type Followed<T> = Evidence<Result<T, Box<Finding>>>;

/// The attachment through which packets leave for the network of `to`, and the gateways that they pass on the way.
fn exit_for<'a>(
    context: &CheckContext<'a>,
    mut gateway: Gateway<'a>,
    entrance: &'a Attachment,
    to: &PathEnd,
) -> Followed<(&'a Attachment, Vec<&'a TransitGatewayId>)> {
    let (mut attachment, mut table) = (&entrance.id, &entrance.route_table);
    let mut passed = Vec::new();
    loop {
        let here = gateway.seen;
        let Some(id) = table else {
            return Ok(Err(without_table(&gateway, attachment).into()));
        };
        passed.push(&here.id);
        let target = match next_hop(context, &gateway, id, to)? {
            Ok(target) => target,
            Err(finding) => return Ok(Err(finding)),
        };
        if let Some(exit) = attachment_of(here, to).filter(|exit| *exit.id == *target) {
            return Ok(Ok((exit, passed)));
        }
        let mut peerings = here.peerings.iter();
        let peer = match peerings
            .find(|peering| *peering.id == *target && !passed.contains(&&peering.peer))
        {
            Some(peering) => Gateway::find(context, &peering.peer, &gateway.location)?,
            None => None,
        };
        let far_end = peer.as_ref().and_then(|peer| {
            peer.seen
                .peerings
                .iter()
                .find(|peering| peering.peer == here.id)
        });
        let Some((peer, far_end)) = peer.zip(far_end) else {
            return Ok(Err(route::not_followed(id, &target, to).into()));
        };
        (gateway, attachment, table) = (peer, &far_end.id, &far_end.route_table);
    }
}

fn without_table(gateway: &Gateway, attachment: &AttachmentId) -> Finding {
    let (id, attachment) = (gateway.seen.id.clone(), attachment.clone());
    if gateway.is_whole {
        CHECK.no(RouteCause::AttachmentUnassociated {
            attachment,
            gateway: id,
        })
    } else {
        let owner = gateway.seen.owner.clone().unwrap_or_default();
        CHECK.unknown(RouteCause::GatewayTablesUnseen { gateway: id, owner })
    }
}

/// The attachment to which one of a gateway's tables sends packets for `to`.
fn next_hop<'a>(
    context: &CheckContext<'a>,
    gateway: &Gateway<'a>,
    table: &RouteTableId,
    to: &PathEnd,
) -> Followed<TargetId> {
    let location = &gateway.location;
    let routes = context.inventory.gateway_routes(&location.locate(table))?;
    let is_blackhole = match route::look_up(context, location, routes, &to.address)? {
        Lookup::Found(Route {
            hop: Hop::Blackhole,
            ..
        }) => true,
        Lookup::Nothing => false,
        Lookup::Split => return Ok(Err(route::split(table, to).into())),
        Lookup::Found(route) => return Ok(Ok(route.target.clone())),
    };
    let exit = gateway
        .exit_towards(context, to)?
        .map(|id| TargetId::from(&**id));
    let fix = exit
        .map(|exit| route_fix::new_route(context, table, routes, to, Hop::Attachment, exit))
        .transpose()?
        .map(|fix| context.fix_in(location, fix));
    let (table, gateway, network, to) = (
        table.clone(),
        gateway.seen.id.clone(),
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

/// The subnet in the zone of `from` that the attachment of the network of `end` has.
fn in_zone_of<'a>(
    context: &CheckContext,
    attachment: &'a Attachment,
    end: &PathEnd,
    from: &PathEnd,
) -> Followed<Option<&'a SubnetId>> {
    let network = context.owners_view(&context.network_of(end.host))?;
    let is_by_name = network.location == *context.location_of(from.host);
    let wanted = if is_by_name {
        from.host.zone.as_ref()
    } else {
        context.zone_id_of(from.host)?
    };
    let mut unseen = None;
    for id in &attachment.subnets {
        let subnet = context.inventory.subnet_in(&network, id)?;
        let zone = subnet.map(|subnet| {
            if is_by_name {
                &subnet.zone
            } else {
                &subnet.zone_id
            }
        });
        match zone.filter(|zone| is_by_name || zone.is_some() && wanted.is_some()) {
            Some(zone) if zone.as_ref() == wanted => return Ok(Ok(Some(id))),
            Some(_) => {}
            None => unseen = Some(id),
        }
    }
    Ok(unseen.map_or(Ok(None), |id| Err(route::no_table(id).into())))
}

/// The borders between an end and the gateway's interface. `direction` is the packet's, at the end's own subnet.
fn crossings(
    context: &CheckContext,
    end: &PathEnd,
    gateway_subnet: &SubnetId,
    direction: Direction,
) -> Vec<Crossing> {
    // In the attachment's own subnet, the ACL judges what goes to the gateway twice, and what comes from it never.
    if *gateway_subnet == end.host.subnet && direction == Direction::Ingress {
        return Vec::new();
    }
    vec![
        Crossing::at(context, end, &end.host.subnet, direction),
        Crossing::at(context, end, gateway_subnet, direction.reverse()),
    ]
}

/// Whether groups can name each other across a gateway.
pub fn link(
    context: &CheckContext,
    id: &TransitGatewayId,
    from: &PathEnd,
    to: &PathEnd,
) -> Evidence<Link> {
    let gateway = Gateway::at(context, id, from)?.map(|gateway| gateway.seen);
    if gateway
        .is_some_and(|gateway| attachment_of(gateway, to).is_none() && !gateway.peerings.is_empty())
    {
        return Ok(ACROSS_PEERING);
    }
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
        if context
            .zone_id_of(end.host)?
            .is_some_and(|id| id == ZONE_WITHOUT_REFERENCES)
        {
            return Ok(Link::Transit(Some(
                "a group cannot be named across a transit gateway in the zone use1-az3",
            )));
        }
    }
    Ok(Link::Transit(None))
}
