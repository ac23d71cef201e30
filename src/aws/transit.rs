//! The calls to Amazon EC2 about transit gateways, which only a diagnosis makes.

use crate::core::model::ids::RouteTableId;
use aws_sdk_ec2::operation::search_transit_gateway_routes::SearchTransitGatewayRoutesOutput;
use aws_sdk_ec2::types::{
    SecurityGroupReferencingSupportValue, TransitGatewayAttachment,
    TransitGatewayAttachmentResourceType, TransitGatewayAttachmentState, TransitGatewayRouteState,
    TransitGatewayVpcAttachment,
};
use futures_util::future::join3;

use super::Aws;
use super::ec2::{MAX_RESULTS, client, filter};
use super::topology::destination;
use crate::core::model::error::{CloudError, Fault};
use crate::core::model::topology::{Attachment, GatewayPeering, Hop, Route, TransitGateway};
use crate::engine::paging::{self, Page};

pub const SEARCH_ROUTES: &str = "ec2:SearchTransitGatewayRoutes";
const REFERENCES_ON: Option<&SecurityGroupReferencingSupportValue> =
    Some(&SecurityGroupReferencingSupportValue::Enable);

pub async fn gateways(aws: &Aws) -> Result<Vec<TransitGateway>, CloudError> {
    let request = client(aws)
        .describe_transit_gateways()
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    let reading = aws.read_all("ec2:DescribeTransitGateways", call, |reply| {
        Page::new(reply.transit_gateways(), reply.next_token()).map(|found| TransitGateway {
            id: found.transit_gateway_id().unwrap_or_default().into(),
            owner: found.owner_id().map(Into::into),
            has_references: found
                .options()
                .and_then(|options| options.security_group_referencing_support())
                == REFERENCES_ON,
            ..TransitGateway::default()
        })
    });

    // One list has an attachment's subnets and options, and the other its route table.
    let request = client(aws)
        .describe_transit_gateway_vpc_attachments()
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    let of_vpcs = aws.read_all("ec2:DescribeTransitGatewayVpcAttachments", call, |reply| {
        Page::new(
            reply.transit_gateway_vpc_attachments().to_vec(),
            reply.next_token(),
        )
    });
    let request = client(aws)
        .describe_transit_gateway_attachments()
        .max_results(MAX_RESULTS);
    let call = |token| request.clone().set_next_token(token).send();
    let all = aws.read_all("ec2:DescribeTransitGatewayAttachments", call, |reply| {
        Page::new(
            reply.transit_gateway_attachments().to_vec(),
            reply.next_token(),
        )
    });
    let (gateways, of_vpcs, all) = join3(reading, of_vpcs, all).await;
    let mut gateways = gateways?;
    // With no gateway, a role need not be allowed the other two.
    if gateways.is_empty() {
        return Ok(gateways);
    }
    let (of_vpcs, all) = (of_vpcs?, all?);
    for gateway in &mut gateways {
        let is_its_own = |attachment: &&TransitGatewayVpcAttachment| {
            attachment.transit_gateway_id() == Some(&*gateway.id)
                && carries_traffic(attachment.state())
        };
        gateway.attachments = of_vpcs
            .iter()
            .filter(is_its_own)
            .map(|vpc_attachment| attachment(vpc_attachment, &all))
            .collect();
        let own = all
            .iter()
            .filter(|found| found.transit_gateway_id() == Some(&*gateway.id));
        gateway.peerings = own.filter_map(peering).collect();
    }
    Ok(gateways)
}

fn carries_traffic(state: Option<&TransitGatewayAttachmentState>) -> bool {
    state.is_some_and(|state| ["available", "modifying"].contains(&state.as_str()))
}

fn route_table(found: &TransitGatewayAttachment) -> Option<RouteTableId> {
    let association = found.association()?;
    let is_associated = association
        .state()
        .is_none_or(|state| state.as_str() == "associated");
    association
        .transit_gateway_route_table_id()
        .filter(|_| is_associated)
        .map(Into::into)
}

/// The resource of a peering attachment is the other gateway.
fn peering(found: &TransitGatewayAttachment) -> Option<GatewayPeering> {
    let is_peering = found.resource_type == Some(TransitGatewayAttachmentResourceType::Peering);
    Some(GatewayPeering {
        id: found.transit_gateway_attachment_id()?.into(),
        peer: found
            .resource_id()
            .filter(|_| is_peering && carries_traffic(found.state()))?
            .into(),
        route_table: route_table(found),
    })
}

fn attachment(found: &TransitGatewayVpcAttachment, all: &[TransitGatewayAttachment]) -> Attachment {
    let general = all.iter().find(|attachment| {
        attachment.transit_gateway_attachment_id == found.transit_gateway_attachment_id
    });

    Attachment {
        id: found
            .transit_gateway_attachment_id()
            .unwrap_or_default()
            .into(),
        network: found.vpc_id().unwrap_or_default().into(),
        subnets: found
            .subnet_ids()
            .iter()
            .map(|id| id.as_str().into())
            .collect(),
        route_table: general.and_then(route_table),
        has_references: found
            .options()
            .and_then(|options| options.security_group_referencing_support())
            == REFERENCES_ON,
    }
}

/// The static and the propagated routes of one of a gateway's tables.
pub async fn routes(aws: &Aws, table: &str) -> Result<Vec<Route>, CloudError> {
    let request = client(aws)
        .search_transit_gateway_routes()
        .transit_gateway_route_table_id(table);
    let request = request.filters(filter("state", ["active", "blackhole"]));
    paging::all(async |token| {
        let request = request.clone().set_next_token(token);
        let reply = aws.read(SEARCH_ROUTES, || request.clone().send()).await?;
        page_of_routes(table, &reply)
    })
    .await
}

fn page_of_routes(
    table: &str,
    reply: &SearchTransitGatewayRoutesOutput,
) -> Result<Page<Route>, CloudError> {
    let routes = reply.routes().iter().filter_map(|found| {
        let target = found
            .transit_gateway_attachments()
            .first()
            .and_then(|attachment| attachment.transit_gateway_attachment_id());
        Some(Route {
            destination: destination(found.destination_cidr_block(), found.prefix_list_id())?,
            hop: if found.state == Some(TransitGatewayRouteState::Blackhole) {
                Hop::Blackhole
            } else {
                Hop::Attachment
            },
            target: target.unwrap_or("no attachment").into(),
        })
    });
    let page = Page::new(routes, reply.next_token());
    if reply.additional_routes_available == Some(true) && page.next.is_none() {
        return Err(Fault::Rejected.saying(format!("{SEARCH_ROUTES} gave only a part of {table}")));
    }
    Ok(page)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn more_routes_with_no_way_to_read_them_are_an_error() {
        for (token, is_read) in [(None, false), (Some(""), false), (Some("next"), true)] {
            let reply = SearchTransitGatewayRoutesOutput::builder()
                .additional_routes_available(true)
                .set_next_token(token.map(str::to_owned));
            assert_eq!(page_of_routes("tgw-rtb-0", &reply.build()).is_ok(), is_read);
        }
    }
}
