//! Finds what already joins two networks, and writes the route that would use it.

use ipnet::IpNet;

use super::fix::Fix;
use super::route::{self, joins};
use super::scene::Scene;
use super::transit;
use super::way::End;
use crate::core::clouds::{Lookup, RouteUpdate};
use crate::core::ids::{PeeringId, RouteTableId, TargetId};
use crate::core::inventory::{Known, attempt, both};
use crate::core::location::Extent;
use crate::core::topology::{Destination, Hop, Peering, Route, RouteTable};

/// What could carry traffic from one end's network to the other's.
pub enum Connection {
    Through(Hop, TargetId),
    None,
    Unknown,
}

pub fn connection(scene: &Scene, from: &End, to: &End) -> Known<Connection> {
    match scene.capabilities.lookup {
        Lookup::Listed => among_listed(scene, from, to),
        Lookup::ById => Ok(
            by_route_back(scene, from, to)?.map_or(Connection::Unknown, |id| {
                Connection::Through(Hop::Peering, TargetId::from(&*id))
            }),
        ),
    }
}

fn among_listed(scene: &Scene, from: &End, to: &End) -> Known<Connection> {
    let peerings = attempt(
        scene
            .inventory
            .peerings(&Extent::All(scene.location.clone())),
    );
    let (Ok(peerings), Ok(gateways)) = both(
        peerings,
        attempt(scene.inventory.transit_gateways(scene.location)),
    )?
    else {
        return Ok(Connection::Unknown);
    };
    let is_usable = |peering: &&Peering| {
        peering.fault.is_none() && joins(peering, from, to) && !from.is_floating && !to.is_floating
    };
    let by_peering = peerings
        .iter()
        .find(is_usable)
        .map(|peering| (Hop::Peering, &*peering.id));
    let gateway = gateways.iter().find(|gateway| {
        [from, to]
            .iter()
            .all(|end| transit::attachment_of(gateway, end).is_some())
    });
    let found = by_peering.or(gateway.map(|gateway| (Hop::TransitGateway, &*gateway.id)));
    Ok(found.map_or(Connection::None, |(hop, target)| {
        Connection::Through(hop, target.into())
    }))
}

/// With no list, a peering gateway is known only if the other end's table uses its peer.
fn by_route_back(scene: &Scene, from: &End, to: &End) -> Known<Option<PeeringId>> {
    let Some(other) = route::table_of(scene, &to.host.network, &to.host.subnet)? else {
        return Ok(None);
    };
    let route::Lookup::Found(Route {
        hop: Hop::Peering,
        target,
        ..
    }) = route::look_up(scene, &other.routes, &from.address)?
    else {
        return Ok(None);
    };
    let theirs = attempt(
        scene
            .inventory
            .peering(scene.location, &PeeringId::from(&**target)),
    )?
    .unwrap_or_default();
    let usable = theirs.filter(|peering| peering.fault.is_none() && joins(peering, from, to));
    Ok(usable.and_then(|peering| peering.peer.clone()))
}

impl Connection {
    pub fn fix(&self, scene: &Scene, table: &RouteTable, to: &End) -> Known<Option<Fix>> {
        match self {
            Self::Through(hop, target) => {
                new_route(scene, &table.id, &table.routes, to, *hop, target.clone()).map(Some)
            }
            Self::None | Self::Unknown => Ok(None),
        }
    }
}

pub fn new_route(
    scene: &Scene,
    table: &RouteTableId,
    routes: &[Route],
    to: &End,
    hop: Hop,
    target: TargetId,
) -> Known<Fix> {
    let (table, destination) = (table.clone(), destination_for(scene, routes, to)?);
    let is_replaced = |route: &Route| route.range() == Some(destination);
    Ok(match scene.capabilities.route_update {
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
fn destination_for(scene: &Scene, routes: &[Route], to: &End) -> Known<IpNet> {
    let rivals = routes
        .iter()
        .filter_map(Route::range)
        .filter(|range| range.contains(&to.address));
    let narrower = |one: IpNet, other: IpNet| if one.contains(&other) { other } else { one };
    Ok(rivals.fold(scene.range_around(to)?, narrower))
}
