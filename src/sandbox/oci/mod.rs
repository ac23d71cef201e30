//! The sandbox's OCI: which call a request is, and how replies and lists are written.

mod describe;
pub mod keys;
mod update;
pub mod world;

use std::collections::{BTreeMap, BTreeSet};

use serde_json::{Value, json};

use self::describe::Describe;
use self::world::{Resource, sibling};
use super::message::{Answer, Refusal, fingerprint, page, refuse};
use super::script::Failure;
use super::{Request, Response, Route, Sandbox};

const ROUTES: &[(&str, &str)] = &[
    ("GET /20171215/mountTargets", "ListMountTargets"),
    ("POST /20171215/mountTargets", "CreateMountTarget"),
    ("GET /20171215/mountTargets/*", "GetMountTarget"),
    ("PUT /20171215/mountTargets/*", "UpdateMountTarget"),
    ("GET /20171215/fileSystems", "ListFileSystems"),
    ("GET /20171215/fileSystems/*", "GetFileSystem"),
    ("GET /20171215/exports", "ListExports"),
    ("GET /20171215/exports/*", "GetExport"),
    ("GET /20171215/exportSets/*", "GetExportSet"),
    ("GET /20250228/lustreFileSystems", "ListLustreFileSystems"),
    ("GET /20250228/lustreFileSystems/*", "GetLustreFileSystem"),
    (
        "PUT /20250228/lustreFileSystems/*",
        "UpdateLustreFileSystem",
    ),
    ("GET /20160918/subnets/*", "GetSubnet"),
    ("GET /20160918/privateIps", "ListPrivateIps"),
    ("GET /20160918/privateIps/*", "GetPrivateIp"),
    ("GET /20160918/ipv6/*", "GetIpv6"),
    ("GET /20160918/securityLists/*", "GetSecurityList"),
    (
        "GET /20160918/networkSecurityGroups",
        "ListNetworkSecurityGroups",
    ),
    (
        "GET /20160918/networkSecurityGroups/*",
        "GetNetworkSecurityGroup",
    ),
    (
        "GET /20160918/networkSecurityGroups/*/securityRules",
        "ListNetworkSecurityGroupSecurityRules",
    ),
    (
        "GET /20160918/availabilityDomains",
        "ListAvailabilityDomains",
    ),
    ("GET /20160918/compartments", "ListCompartments"),
    ("GET /20180222/clusters", "ListClusters"),
    ("GET /20180222/nodePools", "ListNodePools"),
    ("GET /20180222/virtualNodePools", "ListVirtualNodePools"),
    ("GET /20160918/vcns/*", "GetVcn"),
    ("GET /20160918/instances", "ListInstances"),
    ("GET /20160918/instances/*", "GetInstance"),
    ("GET /20160918/vnicAttachments", "ListVnicAttachments"),
    ("GET /20160918/vnics/*", "GetVnic"),
    ("GET /20160918/routeTables/*", "GetRouteTable"),
    (
        "GET /20160918/localPeeringGateways/*",
        "GetLocalPeeringGateway",
    ),
    (
        "GET /20160918/networkSecurityGroups/*/vnics",
        "ListNetworkSecurityGroupVnics",
    ),
];

pub fn knows(call: &str) -> bool {
    ROUTES
        .iter()
        .any(|(_, name)| call.strip_prefix("oci:") == Some(name))
}

pub(super) fn route(request: &Request) -> Option<Route> {
    request.find_in(ROUTES).map(|(operation, ids)| Route {
        name: format!("oci:{operation}"),
        ids,
    })
}

pub(super) fn fail(_: &Route, failure: Failure) -> Response {
    respond(match failure {
        Failure::Throttle => refuse(429, "TooManyRequests", "the world says so"),
        Failure::Deny => Err(missing()),
        Failure::NotInRegion => refuse(404, "NotFound", "the world says so"),
        Failure::Error => refuse(500, "InternalServerError", "the world says so"),
    })
}

pub(super) fn serve(sandbox: &mut Sandbox, request: &Request, route: &Route) -> Response {
    if let Err(cause) = keys::verify(request, &sandbox.world.oci.keys) {
        return respond(refuse(401, "NotAuthenticated", cause));
    }
    let id = route.ids.first().map_or("", String::as_str);
    let before = groups_of(sandbox, id).cloned();
    let answer = answer(sandbox, request, &route.name["oci:".len()..], id);
    if sandbox.world.faults.revert_groups
        && let Some((groups, before)) = groups_of(sandbox, id).zip(before)
    {
        *groups = before;
    }
    respond(answer)
}

/// The groups of a mount target or a Lustre file system.
fn groups_of<'a>(sandbox: &'a mut Sandbox, id: &str) -> Option<&'a mut Vec<String>> {
    let tenancy = &mut sandbox.world.oci;
    let found = tenancy.mount_targets.get_mut(id);
    Some(&mut found.or(tenancy.lustre.get_mut(id))?.groups)
}

fn respond(answer: Answer<Response>) -> Response {
    let error = |Refusal(status, code, message)| {
        Response::json(status, &json!({"code": code, "message": message}))
    };
    answer.unwrap_or_else(error)
}

fn missing() -> Refusal {
    Refusal(
        404,
        "NotAuthorizedOrNotFound",
        "it does not exist, or the caller may not see it".to_owned(),
    )
}

fn answer(sandbox: &mut Sandbox, request: &Request, operation: &str, id: &str) -> Answer<Response> {
    let (tenancy, now) = (&sandbox.world.oci, sandbox.elapsed());
    let get = |all: &BTreeMap<String, Resource>, id: &str, describe: Describe| {
        let body = describe(id, all.get(id).ok_or_else(missing)?, now);
        Ok(Response::json(200, &body).with("etag", fingerprint(&body)))
    };
    let paged = |items: Vec<(String, Value)>| {
        let (items, next) = page(
            items,
            request.get("page"),
            sandbox.world.faults.page_size(request.number("limit"), 100),
        );
        let faults = &sandbox.world.faults;
        let cycling = faults.cycling_token(&format!("oci:{operation}"), request.get("page"));
        let next = cycling.map(str::to_owned).or(next);
        let items: Value = items.into_iter().map(|(_, item)| item).collect();
        let response = Response::json(
            200,
            &if operation == "ListLustreFileSystems" {
                json!({"items": items})
            } else {
                items
            },
        );
        Ok(next.into_iter().fold(response, |response, next| {
            response.with("opc-next-page", next)
        }))
    };
    // Every filter of these lists is named after the member that it tests.
    let list = |all: &BTreeMap<String, Resource>, required: &[&str], describe: Describe| {
        if let Some(name) = required.iter().find(|name| request.get(name).is_none()) {
            return refuse(400, "MissingParameter", format!("{name} is required"));
        }
        let passes = |item: &Value| {
            request
                .parameters
                .iter()
                .all(|(name, value)| item.get(name).is_none_or(|member| member == value))
        };
        paged(
            all.iter()
                .map(|(id, found)| (id.clone(), describe(id, found, now)))
                .filter(|(_, item)| passes(item))
                .collect(),
        )
    };
    let numbered = |items: Vec<Value>| {
        paged(
            items
                .into_iter()
                .enumerate()
                .map(|(n, item)| (format!("{n:06}"), item))
                .collect(),
        )
    };
    match operation {
        "GetMountTarget" => get(&tenancy.mount_targets, id, &describe::mount_target),
        "GetLustreFileSystem" => get(&tenancy.lustre, id, &describe::lustre),
        "GetFileSystem" => get(&tenancy.file_systems, id, &describe::file_system),
        "GetExport" => get(&tenancy.exports, id, &|id, found, now| {
            describe::export(tenancy, id, found, now)
        }),
        "GetExportSet" => {
            let mut all = tenancy.mount_targets.iter();
            let (own, _) = all
                .find(|(key, it)| it.export_set_of(key) == id)
                .ok_or_else(missing)?;
            get(&tenancy.mount_targets, own, &describe::export_set)
        }
        "GetRouteTable" if tenancy.route_tables.contains_key(id) => {
            get(&tenancy.route_tables, id, &describe::route_table)
        }
        "GetSecurityList" if tenancy.security_lists.contains_key(id) => {
            get(&tenancy.security_lists, id, &describe::security_list)
        }
        "GetSubnet" => get(&tenancy.subnets, id, &describe::subnet),
        "GetPrivateIp" | "GetIpv6" => Ok(Response::json(
            200,
            &describe::address(tenancy, id).ok_or_else(missing)?,
        )),
        "ListPrivateIps" => {
            let filter = request.get("subnetId").map_or("vnicId", |_| "subnetId");
            list(&tenancy.instances, &[filter], &describe::primary_ip)
        }
        "GetVcn" => {
            let blocks = tenancy.ranges_of(id).into_iter();
            let (v4, v6): (Vec<_>, Vec<_>) = blocks.partition(|block| block.addr().is_ipv4());
            let vcn = json!({"id": id, "cidrBlocks": v4, "ipv6CidrBlocks": v6});
            Ok(Response::json(200, &vcn))
        }
        "ListInstances" => list(&tenancy.instances, &["compartmentId"], &describe::instance),
        "GetInstance" => get(&tenancy.instances, id, &describe::instance),
        "ListVnicAttachments" => list(
            &tenancy.instances,
            &["compartmentId"],
            &describe::vnic_attachment,
        ),
        "GetVnic" if !tenancy.instances.contains_key(&sibling(id, "instance")) => get(
            &tenancy.mount_targets,
            &sibling(id, "mounttarget"),
            &describe::vnic,
        ),
        "GetVnic" => get(
            &tenancy.instances,
            &sibling(id, "instance"),
            &describe::vnic,
        ),
        "GetRouteTable" => get(
            &tenancy.subnets,
            &sibling(id, "subnet"),
            &describe::route_table,
        ),
        "GetLocalPeeringGateway" => get(&tenancy.peering_gateways, id, &describe::peering_gateway),
        "ListVirtualNodePools" => list(
            &tenancy.virtual_node_pools,
            &["compartmentId"],
            &describe::virtual_node_pool,
        ),
        "ListNetworkSecurityGroupVnics" => {
            let all = tenancy
                .mount_targets
                .iter()
                .chain(&tenancy.node_pools)
                .chain(&tenancy.virtual_node_pools)
                .chain(&tenancy.instances);
            let members = all.filter(|(_, found)| found.groups.iter().any(|group| group == id));
            numbered(
                members
                    .map(|(id, _)| json!({"resourceId": id, "vnicId": sibling(id, "vnic")}))
                    .collect(),
            )
        }
        "GetSecurityList" => get(
            &tenancy.subnets,
            &sibling(id, "subnet"),
            &describe::security_list,
        ),
        "GetNetworkSecurityGroup" => get(&tenancy.groups, id, &describe::group),
        "ListMountTargets" => list(
            &tenancy.mount_targets,
            &["compartmentId", "availabilityDomain"],
            &describe::mount_target,
        ),
        "ListLustreFileSystems" => list(&tenancy.lustre, &["compartmentId"], &describe::lustre),
        "ListFileSystems" => list(
            &tenancy.file_systems,
            &["compartmentId", "availabilityDomain"],
            &describe::file_system,
        ),
        "ListExports" => list(&tenancy.exports, &[], &|id, found, now| {
            describe::export_summary(tenancy, id, found, now)
        }),
        "ListNetworkSecurityGroups" => list(&tenancy.groups, &["compartmentId"], &describe::group),
        "ListClusters" => list(&tenancy.clusters, &["compartmentId"], &describe::cluster),
        "ListNodePools" => list(
            &tenancy.node_pools,
            &["compartmentId"],
            &describe::node_pool,
        ),
        "ListNetworkSecurityGroupSecurityRules" => numbered(describe::group_rules(
            tenancy.groups.get(id).ok_or_else(missing)?,
        )),
        "ListCompartments" => {
            let of_clusters = tenancy
                .clusters
                .values()
                .map(|cluster| &cluster.compartment);
            let all = BTreeSet::from_iter(of_clusters.chain(&tenancy.compartments));
            numbered(all.into_iter().map(|id| json!({"id": id})).collect())
        }
        "ListAvailabilityDomains" => numbered(
            tenancy
                .domains()
                .iter()
                .map(|name| json!({"name": name}))
                .collect(),
        ),
        "CreateMountTarget" => {
            let id = update::create(&mut sandbox.world.oci, &request.json, now)?;
            answer(sandbox, request, "GetMountTarget", &id)
        }
        "UpdateMountTarget" => {
            sandbox.remember_tags(id);
            update::update(&mut sandbox.world.oci, false, id, request, now)?;
            answer(sandbox, request, "GetMountTarget", id)
        }
        _ => {
            sandbox.remember_tags(id);
            update::update(&mut sandbox.world.oci, true, id, request, now)?;
            Ok(Response::text(202, "").with("opc-work-request-id", "sandbox"))
        }
    }
}
