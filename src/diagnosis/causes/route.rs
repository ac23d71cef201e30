//! The causes of the check `route`.

use std::fmt;

use crate::core::model::ids::{
    AccountId, AttachmentId, NetworkId, PeeringId, RouteTableId, SubnetId, TargetId,
    TransitGatewayId,
};
use crate::diagnosis::mount::Side;

/// A route table that does not lead from one end to the other's network.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct DeadEnd {
    pub table: RouteTableId,
    pub from: Side,
    pub to: Side,
    pub network: NetworkId,
    /// Whether the two networks are known to have nothing between them that a route could use.
    pub is_unconnected: bool,
}

impl DeadEnd {
    /// The sentence, with the destination between `verb` and `rest`.
    fn says(&self, verb: &str, rest: impl fmt::Display) -> String {
        let Self {
            table,
            from,
            to,
            network,
            is_unconnected,
        } = self;
        let hint = match is_unconnected {
            true => "; no peering or transit gateway that could carry it joins the two VPCs",
            false => "",
        };
        format!("{table}, the route table of {from}, {verb} {to} in {network}{rest}{hint}")
    }

    fn sends(&self, target: &str, rest: impl fmt::Display) -> String {
        self.says("sends traffic for", format!(" to {target}{rest}"))
    }
}

fn shared_by(owner: &Option<String>) -> String {
    let advice = |owner| {
        format!(", since the VPC is shared: add a profile for its owner, {owner}, to --profiles")
    };
    owner.as_ref().map(advice).unwrap_or_default()
}

causes! { RouteCause {
    /// A subnet's route table has no route to the other end.
    NoRoute { at: DeadEnd } = "no_route" => ("{}", at.says("has no route to", ""));
    /// Only the address of the other end is known, and no working route leads to it.
    NoRouteToAddress { table: RouteTableId, from: Side, address: String, detail: String } = "no_route_to_address"
        => ("{table}, the route table of {from}, has no route to {address}{detail}");
    /// The only route to the other end leads to the internet.
    OnlyInternet { at: DeadEnd, gateway: TargetId } = "route_to_internet"
        => ("{}", at.says("has no route to", format!(", other than to the internet through {gateway}")));
    /// The route to the other network is a blackhole.
    Blackhole { at: DeadEnd, target: TargetId } = "route_blackhole"
        => ("{}", at.says("drops traffic for", format!(", since its target {target} is gone")));
    /// A blackhole route takes traffic within the network.
    LocalBlackhole { table: RouteTableId, to: Side, target: TargetId } = "local_route_blackhole"
        => ("{table} drops traffic for {to}, since its target {target} is gone: delete that route");
    /// The two networks' ranges overlap.
    Overlap { networks: [NetworkId; 2] } = "networks_overlap" => (
        "the addresses of {} and {} overlap, so their route tables keep the traffic from leaving",
        networks[0], networks[1]
    );
    /// The route leads to a NAT gateway that may pass the traffic on.
    ThroughNat { at: DeadEnd, gateway: TargetId } = "route_through_nat" => ("{}", at.sends(
        &format!("the NAT gateway {gateway}"),
        "; it arrives only if that gateway's subnet has a route there, and then from the gateway's address",
    ));
    /// The route leads to a firewall, a VPN or another target that mountlink does not follow.
    NotFollowed { table: RouteTableId, to: Side, target: TargetId } = "route_not_followed" => (
        "{table} sends traffic for {to} to {target}, which mountlink cannot follow: check that it passes the traffic on"
    );
    /// The addresses that an end may have take different routes.
    Split { table: RouteTableId, to: Side } = "routes_differ"
        => ("{table} has several routes for the addresses that {to} may have");
    /// This account cannot see a subnet's route table.
    TableUnseen { subnet: SubnetId } = "route_table_not_visible"
        => ("the route table of {subnet} cannot be seen from this account");
    /// This account cannot see the peering.
    PeeringUnseen { id: PeeringId, owner: Option<String> } = "peering_not_visible"
        => ("the peering {id} cannot be seen from this account{}", shared_by(owner));
    /// The peering is not active.
    PeeringInactive { at: DeadEnd, id: PeeringId, state: String } = "peering_inactive"
        => ("{}", at.sends(id, format!(", which is {state}")));
    /// The peering leads to a third network.
    PeeringElsewhere { at: DeadEnd, id: PeeringId } = "peering_not_transitive"
        => ("{}", at.sends(id, ", which leads to another network, and a peering passes nothing on"));
    /// The storage has a floating address, which no peering can reach.
    PeeringToFloating { at: DeadEnd, id: PeeringId } = "peering_to_floating_address"
        => ("{}", at.sends(id, ", but a peering cannot reach a floating address"));
    /// The route table is not among those in which FSx keeps a route to its floating address.
    FloatingTableUnlisted { table: RouteTableId } = "floating_route_table_not_associated" => (
        "it is mounted at a floating address, and {table} is not among the route tables in which FSx keeps a route to that"
    );
    /// FSx's route to its floating address has been removed.
    FloatingRouteRemoved { table: RouteTableId } = "floating_route_removed" => (
        "{table} lacks the route that FSx wrote for its floating address; a Terraform aws_route_table with inline routes removes it. Take the table off the file system, and add it again"
    );
    /// This account cannot see the transit gateway.
    GatewayUnseen { gateway: TransitGatewayId, owner: Option<String> } = "transit_gateway_not_visible"
        => ("the transit gateway {gateway} cannot be seen from this account{}", shared_by(owner));
    /// The transit gateway's route tables are another account's.
    GatewayTablesUnseen { gateway: TransitGatewayId, owner: AccountId } = "transit_route_table_not_visible"
        => ("the route tables of {gateway} are another account's: add a profile for {owner} to --profiles");
    /// The VPC is shared, and only its owner or the gateway's can see whether it is attached.
    AttachmentUnseen { network: NetworkId, gateway: TransitGatewayId, owner: Option<String> } = "transit_attachment_not_visible"
        => ("whether {network} is attached to {gateway} cannot be seen from this account{}", shared_by(owner));
    /// The VPC has no working attachment to the transit gateway.
    NotAttached { network: NetworkId, gateway: TransitGatewayId } = "transit_attachment_missing"
        => ("{network} has no working attachment to {gateway}");
    /// The attachment has no subnet in the zone from which the traffic comes.
    AttachmentLacksZone { attachment: AttachmentId, zone: Option<String>, from: Side, gateway: TransitGatewayId }
        = "transit_attachment_lacks_zone" => (
        "{attachment} has no subnet in {}, so {from} there cannot reach {gateway}: add one to that attachment",
        zone.as_deref().unwrap_or("that zone")
    );

    /// The attachment is associated with no route table.
    AttachmentUnassociated { attachment: AttachmentId, gateway: TransitGatewayId } = "transit_attachment_not_associated"
        => ("{attachment} is associated with no route table of {gateway}");
    /// The transit gateway's route table has no route to the other end.
    NoGatewayRoute { table: RouteTableId, gateway: TransitGatewayId, to: Side, network: NetworkId } = "no_transit_route"
        => ("{table}, a route table of {gateway}, has no route to {to} in {network}");
    /// The transit gateway's route to the other end is a blackhole.
    GatewayBlackhole { table: RouteTableId, gateway: TransitGatewayId, to: Side, network: NetworkId }
        = "transit_route_blackhole" => ("{table}, a route table of {gateway}, drops traffic for {to} in {network}");
}}
