//! The check `route`: is there a route there, and one back?

use ipnet::IpNet;

use super::finding::{Check, Finding, Verdict};
use super::fix::Fix;
use super::mount::Side;
use super::scene::Scene;
use super::transit;
use super::way::{End, Way};
use crate::core::ids::{NetworkId, SubnetId};
use crate::core::inventory::{Known, attempt};
use crate::core::rule::Direction;
use crate::core::topology::{Destination, FLOATING_TAG, Hop, Peering, Region, Route, RouteTable};

pub const CHECK: Check = Check::Route;
/// The ranges of a VPC or a VCN are no wider than this, so a wider rule never takes traffic within it.
const WIDEST_NETWORK: u8 = 16;

/// What joins the two ends, which decides whether a rule may name the other end's group.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Link {
    /// One network, or two that are peered. Also where there is no route yet.
    Direct,
    /// A transit gateway, and why no rule can name a group across it, if none can.
    Transit(Option<&'static str>),
    /// Something that cannot be followed.
    Hidden,
}

/// A packet's entering or leaving a subnet, where an ACL sees it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Crossing {
    pub network: NetworkId,
    pub subnet: SubnetId,
    pub direction: Direction,
}

/// The way of packets from one end to the other.
pub struct Leg {
    pub finding: Finding,
    pub link: Link,
    pub crossings: Vec<Crossing>,
}

impl Leg {
    /// A leg that crosses only the borders of its two ends' subnets.
    pub fn plain(finding: Finding, from: &End, to: &End) -> Self {
        let crossing = |end: &End, direction| Crossing {
            network: end.host.network.clone(),
            subnet: end.host.subnet.clone(),
            direction,
        };
        let mut crossings = vec![
            crossing(from, Direction::Egress),
            crossing(to, Direction::Ingress),
        ];
        crossings.retain(|_| !from.host.shares_subnet_with(to.host));
        Self {
            link: if finding.verdict == Verdict::Unknown {
                Link::Hidden
            } else {
                Link::Direct
            },
            finding,
            crossings,
        }
    }
}

pub struct Passage {
    pub findings: Vec<Finding>,
    pub link: Link,
    pub there: Vec<Crossing>,
    pub back: Vec<Crossing>,
}

pub fn check(scene: &Scene, way: &Way) -> Known<Passage> {
    let (there, back) = (
        leg(scene, &way.nodes, &way.storage)?,
        leg(scene, &way.storage, &way.nodes)?,
    );
    Ok(Passage {
        findings: vec![there.finding, back.finding],
        link: there.link,
        there: there.crossings,
        back: back.crossings,
    })
}

fn leg(scene: &Scene, from: &End, to: &End) -> Known<Leg> {
    Ok(attempt(follow(scene, from, to))?.unwrap_or_else(|error| {
        let mut leg = Leg::plain(CHECK.unread(error), from, to);
        // The one missing permission should not also put the groups in doubt.
        if from.host.network == to.host.network {
            leg.link = Link::Direct;
        }
        leg
    }))
}

fn follow(scene: &Scene, from: &End, to: &End) -> Known<Leg> {
    let plain = |finding| Ok(Leg::plain(finding, from, to));
    if from.host.shares_subnet_with(to.host) && !to.is_floating {
        return plain(within_network());
    }
    let Some(table) = table_of(scene, &from.host.network, &from.host.subnet)? else {
        return plain(no_table(&from.host.subnet));
    };
    if from.host.network == to.host.network {
        return plain(deliver(scene, &table, to)?);
    }

    let place = format!("{}, the route table of {},", table.id, from.side);
    let goal = format!("{} in {}", to.side, to.host.network);
    let missing = |cause: String| {
        let (hint, fix) = repair(scene, &table, from, to)?;
        let mut leg = Leg::plain(
            CHECK
                .no(format!("{place} {cause}{hint}"))
                .fixed_by(fix.clone()),
            from,
            to,
        );
        // The groups are judged for the way that the fix would open.
        if let Some(Fix::Route {
            hop: Hop::TransitGateway,
            target,
            ..
        }) = &fix
        {
            leg.link = transit::link(scene, target, from, to)?;
        }
        Ok(leg)
    };
    let route = match look_up(scene, &table.routes, &to.address)? {
        Lookup::Found(route) => route,
        Lookup::Nothing => return missing(format!("has no route to {goal}")),
        Lookup::Split => return plain(split(&table.id, to)),
    };
    let target = &route.target;
    match route.hop {
        Hop::TransitGateway => transit::follow(scene, target, from, to),
        Hop::Peering => match across_peering(scene, target, from, to)? {
            Ok(finding) => plain(finding),
            Err(fault) => missing(format!("sends traffic for {goal} to {target}, {fault}")),
        },
        Hop::Local => plain(CHECK.no(format!(
            "the addresses of {} and {} overlap, so their route tables keep the traffic from leaving",
(&from.host.network).min(&to.host.network), (&from.host.network).max(&to.host.network)
        ))),
        Hop::Blackhole => missing(format!("drops traffic for {goal}, since its target {target} is gone")),
        Hop::Nat if to.side == Side::Storage && may_pass_nat(scene, from, to)? => plain(CHECK.unknown(format!(
            "{place} sends traffic for {goal} to the NAT gateway {target}; it arrives only if that gateway's subnet has a route there, and then from the gateway's address"
        )).fixed_by(repair(scene, &table, from, to)?.1)),
        Hop::Nat | Hop::Internet => missing(format!("has no route to {goal}, other than to the internet through {target}")),
        Hop::Interface | Hop::Attachment | Hop::Other => plain(not_followed(&table.id, target, to)),
    }
}

fn within_network() -> Finding {
    CHECK.yes("both ends are in one network")
}

pub fn no_table(subnet: &SubnetId) -> Finding {
    CHECK.unknown(format!(
        "the route table of {subnet} cannot be seen from this account"
    ))
}

pub fn split(table: &str, to: &End) -> Finding {
    CHECK.unknown(format!(
        "{table} has several routes for the addresses that {} may have",
        to.side
    ))
}

pub fn not_followed(table: &str, target: &str, to: &End) -> Finding {
    CHECK.unknown(format!(
        "{table} sends traffic for {} to {target}, which mountlink cannot follow: check that it passes the traffic on",
        to.side
    ))
}

pub fn table_of(
    scene: &Scene,
    network: &NetworkId,
    subnet: &SubnetId,
) -> Known<Option<RouteTable>> {
    if scene.is_on_oci() {
        let Some(id) = &scene.inventory.subnet(subnet)?.route_table else {
            return Ok(None);
        };
        return Ok(Some(RouteTable {
            id: id.to_string(),
            routes: scene.inventory.routes(id)?.clone(),
            ..RouteTable::default()
        }));
    }
    let tables = scene.inventory.route_tables(network)?;
    let own = tables.iter().find(|table| table.subnets.contains(subnet));
    Ok(own
        .or_else(|| tables.iter().find(|table| table.is_main))
        .cloned())
}

pub enum Lookup<'a> {
    Found(&'a Route),
    Nothing,
    /// The address is only known to lie in a range, and parts of that go different ways.
    Split,
}

/// The route with the longest prefix. One for a range comes before one for a prefix list that holds the same range.
pub fn look_up<'a>(scene: &Scene, routes: &'a [Route], address: &IpNet) -> Known<Lookup<'a>> {
    let mut candidates = Vec::new();
    for route in routes {
        match &route.destination {
            Destination::Range(range) => candidates.push((*range, true, route)),
            Destination::Services(_) => {}
            Destination::PrefixList(id) => {
                let ranges = scene.inventory.prefix_list(id)?;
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
pub fn deliver(scene: &Scene, table: &RouteTable, to: &End) -> Known<Finding> {
    if to.is_floating {
        return Ok(to_floating(scene, table, to));
    }
    // Within a VCN, only a rule for a private IP takes traffic off the direct way.
    let diverts = |route: &&Route| {
        route
            .range()
            .is_some_and(|range| range.prefix_len() >= WIDEST_NETWORK)
            && (!scene.is_on_oci() || route.hop == Hop::Interface)
    };
    let routes = Vec::from_iter(table.routes.iter().filter(diverts).cloned());
    Ok(match look_up(scene, &routes, &to.address)? {
        Lookup::Nothing
        | Lookup::Found(Route {
            hop: Hop::Local, ..
        }) => within_network(),
        Lookup::Found(Route {
            hop: Hop::Blackhole,
            target,
            ..
        }) => CHECK.no(format!(
            "{} drops traffic for {}, since its target {target} is gone: delete that route",
            table.id, to.side
        )),
        Lookup::Found(route) => not_followed(&table.id, &route.target, to),
        Lookup::Split => split(&table.id, to),
    })
}

fn to_floating(scene: &Scene, table: &RouteTable, to: &End) -> Finding {
    let (id, listed) = (
        &table.id,
        scene
            .storage
            .serving
            .floating
            .iter()
            .flat_map(|it| &it.route_tables),
    );
    let listed = Vec::from_iter(listed);
    if !(listed.contains(&id) || listed.is_empty() && table.is_main) {
        let message = format!(
            "it is mounted at a floating address, and {id} is not among the route tables in which FSx keeps a route to that"
        );
        return CHECK
            .no(message)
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
        return CHECK.no(format!(
            "{id} lacks the route that FSx wrote for its floating address; a Terraform aws_route_table with inline routes removes it. Take the table off the file system, and add it again"
        ));
    }
    let mut finding = CHECK.yes("FSx keeps a route to its floating address");
    if !table.tag_keys.iter().any(|key| key == FLOATING_TAG) {
        finding.advice = Some(format!(
            "{id} lacks the tag {FLOATING_TAG}=ManagedByAmazonFSx, without which FSx may fail to move its route at a failover"
        ));
    }
    finding
}

fn peering<'a>(scene: &Scene<'a>, id: &str) -> Known<Option<&'a Peering>> {
    if scene.is_on_oci() {
        return scene.inventory.peering(&id.into()).map(Some);
    }
    Ok(scene
        .inventory
        .peerings(&Region)?
        .iter()
        .find(|it| it.id == id))
}

fn joins(peering: &Peering, from: &End, to: &End) -> bool {
    [from, to]
        .iter()
        .all(|end| peering.networks.contains(&end.host.network))
}

/// `Err` says why the peering cannot carry the traffic.
fn across_peering(scene: &Scene, id: &str, from: &End, to: &End) -> Known<Result<Finding, String>> {
    let Some(peering) = peering(scene, id)? else {
        return Ok(Ok(CHECK.unknown(format!(
            "the peering {id} cannot be seen from this account"
        ))));
    };
    Ok(match &peering.fault {
        Some(word) => Err(format!("which is {word}")),
        None if !joins(peering, from, to) => {
            Err("which leads to another network, and a peering passes nothing on".to_owned())
        }
        None if to.is_floating => Err("but a peering cannot reach a floating address".to_owned()),
        None => Ok(CHECK.yes(format!("the peering {id} carries the traffic"))),
    })
}

/// Whether a table that a NAT gateway's own subnet could have leads to the other network.
fn may_pass_nat(scene: &Scene, from: &End, to: &End) -> Known<bool> {
    if scene.is_on_oci() {
        return Ok(false);
    }
    for table in scene.inventory.route_tables(&from.host.network)? {
        let is_behind_nat = table.routes.iter().any(|route| route.hop == Hop::Nat);
        if !is_behind_nat
            && let Lookup::Found(route) = look_up(scene, &table.routes, &to.address)?
            && matches!(route.hop, Hop::Peering | Hop::TransitGateway)
        {
            return Ok(true);
        }
    }
    Ok(false)
}

/// The route that a table lacks, if something joins the two networks already; or else a hint for the message.
fn repair(
    scene: &Scene,
    table: &RouteTable,
    from: &End,
    to: &End,
) -> Known<(&'static str, Option<Fix>)> {
    if scene.is_on_oci() {
        let destination = destination_for(scene, &table.routes, to)?;
        return Ok(("", repair_on_oci(scene, table, from, to, destination)?));
    }
    let (Ok(peerings), Ok(gateways)) = (
        attempt(scene.inventory.peerings(&Region))?,
        attempt(scene.inventory.transit_gateways(&Region))?,
    ) else {
        return Ok(("", None));
    };
    let is_usable = |it: &&Peering| {
        it.fault.is_none() && joins(it, from, to) && !from.is_floating && !to.is_floating
    };
    let by_peering = peerings
        .iter()
        .find(is_usable)
        .map(|it| (Hop::Peering, &it.id));
    let by_gateway = gateways.iter().find(|it| {
        [from, to]
            .iter()
            .all(|end| transit::attachment_of(it, end).is_some())
    });
    let Some((hop, target)) = by_peering.or(by_gateway.map(|it| (Hop::TransitGateway, &it.id)))
    else {
        return Ok((
            "; no peering or transit gateway that could carry it joins the two VPCs",
            None,
        ));
    };
    Ok((
        "",
        Some(new_route(scene, &table.id, &table.routes, to, hop, target)?),
    ))
}

pub fn new_route(
    scene: &Scene,
    table: &str,
    routes: &[Route],
    to: &End,
    hop: Hop,
    target: &str,
) -> Known<Fix> {
    let destination = destination_for(scene, routes, to)?;
    Ok(Fix::Route {
        table: table.to_owned(),
        destination,
        hop,
        target: target.to_owned(),
        replaces: routes
            .iter()
            .any(|route| route.range() == Some(destination)),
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

/// On OCI the gateway is known only if the other end's table uses its peer.
fn repair_on_oci(
    scene: &Scene,
    table: &RouteTable,
    from: &End,
    to: &End,
    destination: IpNet,
) -> Known<Option<Fix>> {
    let Some(other) = table_of(scene, &to.host.network, &to.host.subnet)? else {
        return Ok(None);
    };
    let Lookup::Found(Route {
        hop: Hop::Peering,
        target,
        ..
    }) = look_up(scene, &other.routes, &from.address)?
    else {
        return Ok(None);
    };
    let theirs = attempt(scene.inventory.peering(&target.as_str().into()))?.ok();
    let ours = theirs
        .filter(|it| it.fault.is_none() && joins(it, from, to))
        .and_then(|it| it.peer.clone());
    Ok(ours.map(|gateway| {
        let mut rules = table.routes.clone();
        rules.retain(|route| route.range() != Some(destination));
        rules.push(Route {
            destination: Destination::Range(destination),
            hop: Hop::Peering,
            target: gateway,
        });
        Fix::RouteRules {
            table: table.id.clone(),
            rules,
        }
    }))
}
