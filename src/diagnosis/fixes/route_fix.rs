//! Finds what already joins two networks, and writes the route that would use it.

use ipnet::IpNet;

use super::Fix;
use crate::core::catalog::clouds::{Lookup, RouteUpdate};
use crate::core::model::ids::{PeeringId, RouteTableId, TargetId};
use crate::core::model::inventory::{Evidence, attempt, both};
use crate::core::model::location::{Extent, Located};
use crate::core::model::topology::{Destination, Hop, Peering, Route, RouteTable};
use crate::diagnosis::checks::route::{self, joins};
use crate::diagnosis::checks::transit::{self, Gateway};
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::network_path::PathEnd;

/// What could carry traffic from one end's network to the other's.
pub enum Connection {
    Through(Hop, TargetId),
    None,
    Unknown,
}

pub fn connection(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Evidence<Connection> {
    match context.capabilities.lookup {
        Lookup::Listed => among_listed(context, from, to),
        Lookup::ById => Ok(
            by_route_back(context, from, to)?.map_or(Connection::Unknown, |id| {
                Connection::Through(Hop::Peering, TargetId::from(&*id))
            }),
        ),
    }
}

fn among_listed(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Evidence<Connection> {
    let (inventory, network) = (
        context.inventory,
        context.owners_view(&context.network_of(from.host))?,
    );
    let peerings = attempt(inventory.peerings(&Extent::All(network.location.clone())));
    let (Ok(peerings), Ok(gateways)) = both(
        peerings,
        attempt(inventory.transit_gateways(&network.location)),
    )?
    else {
        return Ok(Connection::Unknown);
    };
    let is_usable = |peering: &&Peering| {
        peering.fault.is_none() && joins(peering, from, to) && !from.is_floating && !to.is_floating
    };
    if let Some(peering) = peerings.iter().find(is_usable) {
        return Ok(Connection::Through(
            Hop::Peering,
            TargetId::from(&*peering.id),
        ));
    }
    let (mut joining, mut sees_all) = (Vec::new(), true);
    for listed in gateways
        .iter()
        .filter(|gateway| transit::attachment_of(gateway, from).is_some())
    {
        let Ok(Some(gateway)) = attempt(Gateway::find(context, &listed.id, &network.location))?
        else {
            sees_all = false;
            continue;
        };
        sees_all &= gateway.is_whole;
        if gateway.exit_towards(context, to)?.is_some() {
            joining.push(gateway.seen);
        }
    }
    if let Some(gateway) = joining
        .iter()
        .min_by_key(|gateway| transit::attachment_of(gateway, to).is_none())
    {
        return Ok(Connection::Through(
            Hop::TransitGateway,
            TargetId::from(&*gateway.id),
        ));
    }
    Ok(match attempt(context.sharer_of(&network))? {
        Ok(None) if sees_all => Connection::None,
        _ => Connection::Unknown,
    })
}

/// With no list, a peering gateway is known only if the other end's table uses its peer.
fn by_route_back(
    context: &CheckContext,
    from: &PathEnd,
    to: &PathEnd,
) -> Evidence<Option<PeeringId>> {
    let Some(other) = route::table_at(context, to.host)? else {
        return Ok(None);
    };
    let route::Lookup::Found(Route {
        hop: Hop::Peering,
        target,
        ..
    }) = route::look_up(context, &other.location, &other.routes, &from.address)?
    else {
        return Ok(None);
    };
    let theirs = attempt(
        context
            .inventory
            .peering(context.location, &PeeringId::from(&**target)),
    )?
    .unwrap_or_default();
    let usable = theirs.filter(|peering| peering.fault.is_none() && joins(peering, from, to));
    Ok(usable.and_then(|peering| peering.peer.clone()))
}

impl Connection {
    pub fn fix(
        &self,
        context: &CheckContext,
        table: &Located<&RouteTable>,
        from: &PathEnd,
        to: &PathEnd,
    ) -> Evidence<Option<Fix>> {
        match self {
            Self::Through(hop, target) => {
                let fix = new_route(context, &table.id, &table.routes, to, *hop, target.clone())?;
                context
                    .fix_of(&table.location.network(&from.host.network), fix)
                    .map(Some)
            }
            Self::None | Self::Unknown => Ok(None),
        }
    }
}

pub fn new_route(
    context: &CheckContext,
    table: &RouteTableId,
    routes: &[Route],
    to: &PathEnd,
    hop: Hop,
    target: TargetId,
) -> Evidence<Fix> {
    let (table, destination) = (table.clone(), destination_for(context, routes, to)?);
    let is_replaced = |route: &Route| route.range() == Some(destination);
    Ok(match context.capabilities.route_update {
        RouteUpdate::OneRoute => Fix::Route {
            table,
            destination,
            hop,
            target,
            replaces: routes.iter().any(is_replaced),
        },
        RouteUpdate::WholeTable => {
            let mut rules = routes.to_vec();
            rules.retain(|route| !is_replaced(route));
            rules.push(Route {
                destination: Destination::Range(destination),
                hop,
                target,
            });
            Fix::RouteRules { table, rules }
        }
    })
}

/// The range around an end; or a narrower one that has a route already, since that would still win.
fn destination_for(context: &CheckContext, routes: &[Route], to: &PathEnd) -> Evidence<IpNet> {
    let rivals = routes
        .iter()
        .filter_map(Route::range)
        .filter(|range| range.contains(&to.address));
    let narrower = |one: IpNet, other: IpNet| if one.contains(&other) { other } else { one };
    Ok(rivals.fold(context.range_around(to)?, narrower))
}
