//! A VPC's private hosted zones, their records, and its interface endpoints.

use crate::aws::client::generic::{Api, Protocol, items};
use crate::aws::{Aws, ec2};
use crate::core::model::error::CloudError;
use crate::core::model::private_dns::{HostedZone, VpcEndpoint};
use crate::engine::paging::{self, Page};

const ROUTE_53: Api = Api {
    name: "route53",
    sdk_id: "Route 53",
    protocol: Protocol::Rest,
};
/// One name may have a record of each type, and several for weights or failover.
const RECORDS_PER_NAME: &str = "100";

fn path<'a>(end: &str, query: impl IntoIterator<Item = (&'a str, &'a str)>) -> serde_json::Value {
    let query = form_urlencoded::Serializer::new(String::new())
        .extend_pairs(query)
        .finish();
    // A signature has the star encoded.
    format!("/2013-04-01/{end}?{}", query.replace('*', "%2A")).into()
}

/// Route 53 ends a name with a dot, and writes a star in octal.
fn plain_name(name: &serde_json::Value) -> String {
    let name = name.as_str().unwrap_or_default().trim_end_matches('.');
    name.replace(r"\052", "*").to_ascii_lowercase()
}

pub async fn hosted_zones(aws: &Aws, vpc: &str) -> Result<Vec<HostedZone>, CloudError> {
    let page = async |token: Option<String>| {
        let query = [
            ("vpcid", vpc),
            ("vpcregion", aws.region().unwrap_or_default()),
        ];
        let query = query
            .into_iter()
            .chain(token.as_deref().map(|token| ("nexttoken", token)));
        let input = path("hostedzonesbyvpc", query);
        let reply = aws
            .call(&ROUTE_53, "route53:ListHostedZonesByVPC", input)
            .await?;
        // A service's own zone, such as that of a mount target's name, cannot be read.
        let own = items(&reply["HostedZoneSummaries"])
            .iter()
            .filter(|zone| zone["Owner"]["OwningService"].is_null());
        let zones = own.map(|zone| HostedZone {
            id: zone["HostedZoneId"]
                .as_str()
                .and_then(|id| id.rsplit('/').next())
                .unwrap_or_default()
                .to_owned(),
            name: plain_name(&zone["Name"]),
            owner: zone["Owner"]["OwningAccount"].as_str().map(Into::into),
        });
        Ok(Page::new(zones, reply["NextToken"].as_str()))
    };
    paging::all(page).await
}

/// The addresses of a name, or the name that it is an alias of.
pub async fn records(aws: &Aws, zone: &HostedZone, name: &str) -> Result<Vec<String>, CloudError> {
    let input = path(
        &format!("hostedzone/{}/rrset", zone.id),
        [("name", name), ("maxitems", RECORDS_PER_NAME)],
    );
    let reply = aws
        .call(&ROUTE_53, "route53:ListResourceRecordSets", input)
        .await?;
    // The list only starts at the name.
    let own = items(&reply["ResourceRecordSets"]).iter().filter(|set| {
        plain_name(&set["Name"]) == name
            && matches!(set["Type"].as_str(), Some("A" | "AAAA" | "CNAME"))
    });
    let values = own.flat_map(|set| {
        let listed = items(&set["ResourceRecords"])
            .iter()
            .map(|record| &record["Value"]);
        listed.chain(set.pointer("/AliasTarget/DNSName"))
    });
    Ok(values.map(plain_name).collect())
}

pub async fn vpc_endpoints(aws: &Aws, vpc: &str) -> Result<Vec<VpcEndpoint>, CloudError> {
    let request = ec2::client(aws)
        .describe_vpc_endpoints()
        .filters(ec2::filter("vpc-id", [vpc]));
    let call = |token| request.clone().set_next_token(token).send();
    aws.read_all("ec2:DescribeVpcEndpoints", call, |reply| {
        Page::new(reply.vpc_endpoints(), reply.next_token()).map(|found| VpcEndpoint {
            id: found.vpc_endpoint_id().unwrap_or_default().to_owned(),
            service: found
                .service_name()
                .and_then(|name| name.rsplit('.').next())
                .unwrap_or_default()
                .to_owned(),
            groups: found
                .groups()
                .iter()
                .filter_map(|group| group.group_id().map(Into::into))
                .collect(),
            has_private_dns: found.private_dns_enabled == Some(true),
            is_available: found
                .state()
                .is_some_and(|state| state.as_str().eq_ignore_ascii_case("available")),
        })
    })
    .await
}
