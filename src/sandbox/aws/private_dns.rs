//! The sandbox's private hosted zones and VPC endpoints.

use std::collections::BTreeMap;
use std::net::IpAddr;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::filters::Filters;
use super::network_world::yes;
use super::unknown;
use super::world::{Account, vpc};
use crate::core::join;
use crate::sandbox::message::{Answer, page, refuse};
use crate::sandbox::world::Tags;
use crate::sandbox::{Request, Sandbox};

pub(super) const ROUTES: &[(&str, &str)] = &[
    ("GET /2013-04-01/hostedzonesbyvpc", "ListHostedZonesByVPC"),
    (
        "GET /2013-04-01/hostedzone/*/rrset",
        "ListResourceRecordSets",
    ),
];

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct VpcEndpoint {
    #[serde(default = "vpc")]
    pub vpc: String,
    /// Its service's name, or the last part of that.
    pub service: String,
    #[serde(default)]
    pub groups: Vec<String>,
    #[serde(default = "yes")]
    pub private_dns: bool,
    /// EC2's own word, if it is not available.
    pub state: Option<String>,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct HostedZone {
    pub name: String,
    /// The account that has it, if that is another. Only that one can read its records.
    pub owner: Option<String>,
    #[serde(default = "default_vpcs")]
    pub vpcs: Vec<String>,
    /// The addresses of each name, or the name that it is an alias of.
    #[serde(default)]
    pub records: BTreeMap<String, Vec<String>>,
}

fn default_vpcs() -> Vec<String> {
    vec![vpc()]
}

/// The items of EC2's list, by their ids.
pub(super) fn vpc_endpoints(account: &Account, filters: &Filters) -> BTreeMap<String, Value> {
    let describe = |(id, endpoint): (&String, &VpcEndpoint)| {
        let service = if endpoint.service.contains('.') {
            endpoint.service.clone()
        } else {
            format!("com.amazonaws.{}.{}", account.region, endpoint.service)
        };
        let groups = Value::from_iter(endpoint.groups.iter().map(|id| json!({"groupId": id})));
        let item = json!({
            "vpcEndpointId": id, "vpcEndpointType": "Interface", "vpcId": endpoint.vpc, "serviceName": service, "groupSet": groups,
            "privateDnsEnabled": endpoint.private_dns, "state": endpoint.state.as_deref().unwrap_or("available"),
        });
        let fields = [
            ("vpc-id", endpoint.vpc.as_str()),
            ("service-name", service.as_str()),
        ];
        filters
            .pass(&fields, &Tags::new())
            .then(|| (id.clone(), item))
    };
    account.vpc_endpoints.iter().filter_map(describe).collect()
}

pub(super) fn serve_route_53(
    sandbox: &Sandbox,
    request: &Request,
    operation: &str,
    id: &str,
) -> Answer {
    let (account, faults) = (&sandbox.world.aws, &sandbox.world.faults);
    match operation {
        "ListHostedZonesByVPC" => {
            let vpc = request.get("vpcid").unwrap_or_default();
            let zones = account.hosted_zones.iter();
            let own = zones.filter(|(_, zone)| zone.vpcs.iter().any(|id| id == vpc));
            let size = faults.page_size(request.number("maxitems"), 100);
            let (zones, next) = page(own, request.get("nexttoken"), size);
            let summaries = zones.into_iter().map(|(id, zone)| {
                json!({"HostedZoneId": id, "Name": absolute(&zone.name), "Owner": {"OwningAccount": zone.owner.as_ref().unwrap_or(&account.account)}})
            });
            Ok(
                json!({"HostedZoneSummaries": Value::from_iter(summaries), "MaxItems": size, "NextToken": next}),
            )
        }
        "ListResourceRecordSets" => match account.hosted_zones.get(id) {
            Some(HostedZone {
                owner: Some(owner), ..
            }) => refuse(
                403,
                "AccessDenied",
                format!("{id} is a zone of the account {owner}"),
            ),
            Some(zone) => Ok(record_sets(zone, request)),
            None => refuse(404, "NoSuchHostedZone", format!("there is no zone {id}")),
        },
        _ => unknown(operation),
    }
}

/// A name as Route 53 writes it.
fn absolute(name: &str) -> String {
    let name = name.trim_end_matches('.').to_ascii_lowercase();
    format!("{}.", name.replace('*', r"\052"))
}

/// Route 53 sorts names by their labels, from the last to the first.
fn sort_key(name: &str) -> String {
    join(absolute(name).rsplit('.'), ".") + "."
}

/// Those from a name onwards, whether or not that name has any.
fn record_sets(zone: &HostedZone, request: &Request) -> Value {
    let mut sets: BTreeMap<_, Vec<Value>> = BTreeMap::new();
    for (name, values) in &zone.records {
        for value in values {
            let kind = match value.parse::<IpAddr>() {
                Ok(IpAddr::V4(_)) => "A",
                Ok(IpAddr::V6(_)) => "AAAA",
                Err(_) => "CNAME",
            };
            let set = sets
                .entry((sort_key(name), kind, absolute(name)))
                .or_default();
            set.push(json!({"Value": value}));
        }
    }
    let first = request.get("name").map(sort_key).unwrap_or_default();
    let size = request.number("maxitems").unwrap_or(300);
    let mut rest = sets.into_iter().filter(|((key, ..), _)| *key >= first);
    let listed = Value::from_iter(rest.by_ref().take(size).map(|((_, kind, name), records)| {
        json!({"Name": name, "Type": kind, "TTL": 300, "ResourceRecords": records})
    }));
    let next = rest.next().map(|((.., name), _)| name);
    json!({"ResourceRecordSets": listed, "MaxItems": size, "IsTruncated": next.is_some(), "NextRecordName": next})
}
