//! The check `route`: is there a route there, and one back?

use ipnet::IpNet;

use super::transit;
use crate::core::model::ids::{PeeringId, RouteTableId, SubnetId, TargetId, TransitGatewayId};
use crate::core::model::inventory::{Evidence, attempt, both};
use crate::core::model::location::{Extent, Located, Location, Network};
use crate::core::model::rule::Direction;
use crate::core::model::topology::{
    Destination, FLOATING_TAG, Hop, Peering, Route, RouteTable, covers, overlap,
};
use crate::diagnosis::causes::RouteCause;
use crate::diagnosis::causes::route::DeadEnd;
use crate::diagnosis::context::CheckContext;
use crate::diagnosis::finding::{Check, Finding, Verdict};
use crate::diagnosis::fixes::Fix;
use crate::diagnosis::fixes::route_fix::{self, Connection};
use crate::diagnosis::mount::Side;
use crate::diagnosis::network_path::{Host, NetworkPath, PathEnd};

pub const CHECK: Check = Check::Route;
/// The ranges of a VPC or a VCN are no wider than this, so a wider rule never takes traffic within it.
const WIDEST_NETWORK: u8 = 16;

/// What joins the two ends, which decides whether a rule may name the other end's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// One network, or two that are peered, even if there is no route yet.
    Direct,
    /// Nothing yet. A rule that names a group would work over a peering, but cannot be made before one.
    Missing,
    /// A transit gateway, and why no rule can name a group across it, if none can.
    Transit(Option<&'static str>),
    /// Something that cannot be followed.
    Hidden,
}

/// A packet's entering or leaving a subnet, where an ACL sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crossing {
    pub network: Network,
    pub subnet: SubnetId,
    pub direction: Direction,
}

impl Crossing {
    /// At a subnet in the network of one end.
    pub fn at(
        context: &CheckContext,
        end: &PathEnd,
        subnet: &SubnetId,
        direction: Direction,
    ) -> Self {
        Self {
            network: context.network_of(end.host),
            subnet: subnet.clone(),
            direction,
        }
    }
}

/// The way of packets from one end to the other.
pub struct Leg {
    pub finding: Finding,
    pub link: Link,
    pub crossings: Vec<Crossing>,
}

impl Leg {
    /// A leg that crosses only the borders of its two ends' subnets.
    pub fn plain(context: &CheckContext, finding: Finding, from: &PathEnd, to: &PathEnd) -> Self {
        Self {
            link: if finding.verdict == Verdict::Unknown {
                Link::Hidden
            } else {
                Link::Direct
            },
            finding,
            crossings: borders(context, from, to),
        }
    }
}

fn borders(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Vec<Crossing> {
    if from.host.shares_subnet_with(to.host) {
        return Vec::new();
    }
    vec![
        Crossing::at(context, from, &from.host.subnet, Direction::Egress),
        Crossing::at(context, to, &to.host.subnet, Direction::Ingress),
    ]
}

pub struct RouteTrace {
    pub findings: Vec<Finding>,
    pub link: Link,
    pub there: Vec<Crossing>,
    pub back: Vec<Crossing>,
}

impl RouteTrace {
    /// The part of a path that its two ends give.
    pub fn before_routes(context: &CheckContext, path: &NetworkPath) -> Self {
        Self {
            findings: Vec::new(),
            link: Link::Direct,
            there: borders(context, &path.nodes, &path.storage),
            back: borders(context, &path.storage, &path.nodes),
        }
    }
}

pub fn check(context: &CheckContext, path: &NetworkPath) -> Evidence<RouteTrace> {
    let (there, back) = both(
        leg(context, &path.nodes, &path.storage),
        leg(context, &path.storage, &path.nodes),
    )?;
    Ok(RouteTrace {
        findings: vec![there.finding, back.finding],
        link: there.link,
        there: there.crossings,
        back: back.crossings,
    })
}

fn leg(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Evidence<Leg> {
    Ok(attempt(follow(context, from, to))?.unwrap_or_else(|error| {
        let mut leg = Leg::plain(context, CHECK.unread(error), from, to);
        // The one missing permission should not also put the groups in doubt.
        if from.host.network == to.host.network {
            leg.link = Link::Direct;
        }
        leg
    }))
}

fn follow(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Evidence<Leg> {
    let plain = |finding| Ok(Leg::plain(context, finding, from, to));
    if from.host.shares_subnet_with(to.host) && !to.is_floating {
        return plain(within_network());
    }
    let Some(table) = &table_at(context, from.host)? else {
        return plain(no_table(&from.host.subnet));
    };
    if from.host.network == to.host.network {
        return plain(deliver(context, table, to)?);
    }
    let dead_end = |is_unconnected| DeadEnd {
        table: table.id.clone(),
        from: from.side,
        to: to.side,
        network: to.host.network.clone(),
        is_unconnected,
    };
    let missing = |cause: &dyn Fn(DeadEnd) -> RouteCause| {
        let connection = route_fix::connection(context, from, to)?;
        let finding = CHECK.no(cause(dead_end(matches!(connection, Connection::None))));
        let mut leg = Leg::plain(
            context,
            finding.fixed_by(connection.fix(context, table, from, to)?),
            from,
            to,
        );
        // The groups are judged for the way that the fix would open.
        leg.link = match &connection {
            Connection::Through(Hop::TransitGateway, gateway) => {
                transit::link(context, &TransitGatewayId::from(&**gateway), from, to)?
            }
            Connection::Through(..) | Connection::Unknown => Link::Direct,
            Connection::None => Link::Missing,
        };
        Ok(leg)
    };
    let route = match look_up(context, &table.location, &table.routes, &to.address)? {
        Lookup::Found(route) => route,
        Lookup::Nothing => return missing(&|at| RouteCause::NoRoute { at }),
        Lookup::Split => return plain(split(&table.id, to)),
    };
    let target = || route.target.clone();
    match route.hop {
        Hop::TransitGateway => {
            transit::follow(context, &TransitGatewayId::from(&*route.target), from, to)
        }
        Hop::Peering => {
            let id = || PeeringId::from(&*route.target);
            match context.inventory.peering(&table.location, &id())? {
                None => plain(CHECK.unknown(RouteCause::PeeringUnseen {
                    id: id(),
                    owner: sharer(context, from)?,
                })),
                Some(Peering {
                    fault: Some(state), ..
                }) => missing(&|at| RouteCause::PeeringInactive {
                    at,
                    id: id(),
                    state: state.clone(),
                }),
                Some(peering) if !joins(peering, from, to) => {
                    missing(&|at| RouteCause::PeeringElsewhere { at, id: id() })
                }
                Some(_) if to.is_floating => {
                    missing(&|at| RouteCause::PeeringToFloating { at, id: id() })
                }
                Some(peering) => {
                    plain(CHECK.yes(format!("the peering {} carries the traffic", peering.id)))
                }
            }
        }
        Hop::Local => {
            let mut networks = [from, to].map(|end| end.host.network.clone());
            networks.sort();
            plain(CHECK.no(RouteCause::Overlap { networks }))
        }
        Hop::Blackhole => missing(&|at| RouteCause::Blackhole {
            at,
            target: target(),
        }),
        Hop::Nat if to.side == Side::Storage && may_pass_nat(context, from, to)? => {
            let fix = route_fix::connection(context, from, to)?.fix(context, table, from, to)?;
            plain(
                CHECK
                    .unknown(RouteCause::ThroughNat {
                        at: dead_end(false),
                        gateway: target(),
                    })
                    .fixed_by(fix),
            )
        }
        Hop::Nat | Hop::Internet => missing(&|at| RouteCause::OnlyInternet {
            at,
            gateway: target(),
        }),
        Hop::Interface | Hop::Attachment | Hop::Other => {
            plain(not_followed(&table.id, &route.target, to))
        }
    }
}

/// The owner of an end's VPC, if that is an account that is not read.
pub fn sharer(context: &CheckContext, end: &PathEnd) -> Evidence<Option<String>> {
    let network = context.owners_view(&context.network_of(end.host))?;
    Ok(attempt(context.sharer_of(&network))?
        .unwrap_or_default()
        .map(str::to_owned))
}

fn within_network() -> Finding {
    CHECK.yes("both ends are in one network")
}

pub fn no_table(subnet: &SubnetId) -> Finding {
    CHECK.unknown(RouteCause::TableUnseen {
        subnet: subnet.clone(),
    })
}

pub fn split(table: &RouteTableId, to: &PathEnd) -> Finding {
    CHECK.unknown(RouteCause::Split {
        table: table.clone(),
        to: to.side,
    })
}

pub fn not_followed(table: &RouteTableId, target: &TargetId, to: &PathEnd) -> Finding {
    CHECK.unknown(RouteCause::NotFollowed {
        table: table.clone(),
        to: to.side,
        target: target.clone(),
    })
}

/// A table, and the account in which what it names is read, and in which it is changed.
pub type Table<'a> = Located<&'a RouteTable>;

pub fn table_of<'a>(
    context: &CheckContext<'a>,
    network: &Network,
    subnet: &SubnetId,
) -> Evidence<Option<Table<'a>>> {
    let network = context.owners_view(network)?;
    let table = context.inventory.route_table_of(&network, subnet)?;
    Ok(table.map(|table| network.location.locate(&table)))
}

/// The one table that a host's packets go by.
pub fn table_at<'a>(context: &CheckContext<'a>, host: &Host) -> Evidence<Option<Table<'a>>> {
    let Some(id) = &host.route_table else {
        return table_of(context, &context.network_of(host), &host.subnet);
    };
    let location = context.location_of(host);
    let tables = context
        .inventory
        .route_tables(&Extent::One(location.locate(id)))?;
    Ok(tables.first().map(|table| location.locate(&table)))
}

pub enum Lookup<'a> {
    Found(&'a Route),
    Nothing,
    /// The address is only known to lie in a range, and parts of that go different ways.
    Split,
}

/// The route with the longest prefix. One for a range comes before one for a prefix list that holds the same range.
pub fn look_up<'a>(
    context: &CheckContext,
    location: &Location,
    routes: &'a [Route],
    address: &IpNet,
) -> Evidence<Lookup<'a>> {
    let mut candidates = Vec::new();
    for route in routes {
        match &route.destination {
            Destination::Range(range) => candidates.push((*range, true, route)),
            Destination::Services(_) => {}
            Destination::PrefixList(id) => {
                let ranges = context.inventory.prefix_list(&location.locate(id))?;
                candidates.extend(ranges.iter().map(|range| (*range, false, route)));
            }
        }
    }
    let covering = |verdict| {
        candidates
            .iter()
            .filter(move |(range, ..)| Verdict::covers(range, address) == verdict)
    };
    let best =
        covering(Verdict::Yes).max_by_key(|(range, is_range, _)| (range.prefix_len(), *is_range));
    let best = best.map(|(.., route)| *route);
    if covering(Verdict::Unknown)
        .any(|(.., route)| best.is_none_or(|best| best.target != route.target))
    {
        return Ok(Lookup::Split);
    }
    Ok(best.map_or(Lookup::Nothing, Lookup::Found))
}

/// The last step, by a table of the network that `to` is in.
pub fn deliver(context: &CheckContext, table: &Table, to: &PathEnd) -> Evidence<Finding> {
    if to.is_floating {
        return Ok(to_floating(context, table, to));
    }

    let may_divert = |route: &&Route| {
        let is_narrow = |range: IpNet| range.prefix_len() >= WIDEST_NETWORK;
        route
            .range()
            .is_some_and(|range| is_narrow(range) && overlap(&range, &to.address))
    };
    let mut routes = Vec::from_iter(table.routes.iter().filter(may_divert).cloned());
    if !routes.is_empty() && !context.capabilities.lists_local_routes {
        // The network's own, unlisted route wins over a wider one.
        let space = context
            .inventory
            .address_space(&context.network_of(to.host))?;
        routes.retain(|route| {
            route
                .range()
                .is_some_and(|range| covers(&space.ranges, &range))
        });
    }
    Ok(
        match look_up(context, &table.location, &routes, &to.address)? {
            Lookup::Nothing
            | Lookup::Found(Route {
                hop: Hop::Local, ..
            }) => within_network(),
            Lookup::Found(Route {
                hop: Hop::Blackhole,
                target,
                ..
            }) => CHECK.no(RouteCause::LocalBlackhole {
                table: table.id.clone(),
                to: to.side,
                target: target.clone(),
            }),
            Lookup::Found(route) => not_followed(&table.id, &route.target, to),
            Lookup::Split => split(&table.id, to),
        },
    )
}

fn to_floating(context: &CheckContext, table: &RouteTable, to: &PathEnd) -> Finding {
    let (id, listed) = (
        &table.id,
        context
            .storage
            .serving
            .floating
            .iter()
            .flat_map(|floating| &floating.route_tables),
    );
    let listed = Vec::from_iter(listed);
    if !(listed.contains(&id) || listed.is_empty() && table.is_main) {
        return CHECK
            .no(RouteCause::FloatingTableUnlisted { table: id.clone() })
            .fixed_by([Fix::FloatingRoutes { table: id.clone() }]);
    }
    let leads_there = |route: &Route| {
        route.hop == Hop::Interface
            && route.range().is_some_and(|range| {
                range.prefix_len() >= WIDEST_NETWORK
                    && Verdict::covers(&range, &to.address) != Verdict::No
            })
    };
    if !table.routes.iter().any(leads_there) {
        return CHECK.no(RouteCause::FloatingRouteRemoved { table: id.clone() });
    }
    let mut finding = CHECK.yes("FSx keeps a route to its floating address");
    if !table.tag_keys.iter().any(|key| key == FLOATING_TAG) {
        finding.advice.push(format!(
            "{id} lacks the tag {FLOATING_TAG}=ManagedByAmazonFSx, without which FSx may fail to move its route at a failover"
        ));
    }
    finding
}

pub fn joins(peering: &Peering, from: &PathEnd, to: &PathEnd) -> bool {
    [from, to]
        .iter()
        .all(|end| peering.networks.contains(&end.host.network))
}

/// Whether a table that a NAT gateway's own subnet could have leads to the other network.
pub fn may_pass_nat(context: &CheckContext, from: &PathEnd, to: &PathEnd) -> Evidence<bool> {
    if !context.capabilities.has_private_nat {
        return Ok(false);
    }
    let network = context.owners_view(&context.network_of(from.host))?;
    for table in context
        .inventory
        .route_tables(&Extent::All(network.clone()))?
    {
        let is_behind_nat = table.routes.iter().any(|route| route.hop == Hop::Nat);
        if !is_behind_nat
            && let Lookup::Found(route) =
                look_up(context, &network.location, &table.routes, &to.address)?
            && !matches!(route.hop, Hop::Local | Hop::Internet | Hop::Blackhole)
        {
            return Ok(true);
        }
    }
    Ok(false)
}
