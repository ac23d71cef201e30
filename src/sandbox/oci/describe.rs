//! How each of the sandbox's OCI resources looks in a reply.

use serde_json::{Value, json};

use super::world::{Resource, Tenancy, sibling};
use crate::sandbox::message::{merge_patch, with_api};
use crate::sandbox::rule::Rule;

/// From a resource's OCID, the resource and the time.
pub type Describe<'a> = &'a dyn Fn(&str, &Resource, f64) -> Value;

pub fn state(found: &Resource, now: f64, healthy: &str) -> String {
    let natural = if now < found.ready_after {
        "CREATING"
    } else if now < found.busy_until {
        "UPDATING"
    } else {
        healthy
    };
    found.state.as_deref().unwrap_or(natural).to_uppercase()
}

/// What every resource has, with its own members and the world's merged in.
fn common(id: &str, found: &Resource, state: String, own: &Value) -> Value {
    let mut reply = json!({
        "id": id, "compartmentId": found.compartment, "displayName": found.name, "lifecycleState": state, "timeCreated": "2026-01-01T00:00:00.000Z",
        "freeformTags": found.tags, "definedTags": found.defined_tags, "systemTags": found.system_tags,
        "locks": found.lock.iter().map(|kind| json!({"type": kind})).collect::<Value>(),
    });
    merge_patch(&mut reply, own);
    with_api(reply, &found.api)
}

pub fn mount_target(id: &str, found: &Resource, now: f64) -> Value {
    let own = json!({
        "availabilityDomain": found.domain, "subnetId": found.subnet, "nsgIds": found.groups,
        "exportSetId": found.export_set_of(id), "securityAttributes": {},
    });
    let mut reply = common(id, found, state(found, now, "ACTIVE"), &own);
    let listed = found.private_ips.iter().flat_map(|all| all.keys());
    let (of_v6, of_v4): (Vec<_>, Vec<_>) = listed.partition(|id| id.starts_with("ocid1.ipv6."));
    if !of_v6.is_empty() {
        reply["mountTargetIpv6Ids"] = json!(of_v6);
    }
    reply["privateIpIds"] = match &found.private_ips {
        Some(_) => json!(of_v4),
        None => json!((reply["lifecycleState"] != "CREATING").then(|| [sibling(id, "privateip")])),
    };
    reply
}

pub fn lustre(id: &str, found: &Resource, now: f64) -> Value {
    let own = json!({
        "availabilityDomain": found.domain, "subnetId": found.subnet, "nsgIds": found.groups, "fileSystemName": "lustre", "managementServiceAddress": found.address,
        "capacityInGBs": 31200, "performanceTier": "MBPS_PER_TB_125", "rootSquashConfiguration": {"identitySquash": "NONE"},
    });
    common(id, found, state(found, now, "ACTIVE"), &own)
}

pub fn file_system(id: &str, found: &Resource, now: f64) -> Value {
    common(
        id,
        found,
        state(found, now, "ACTIVE"),
        &json!({"availabilityDomain": found.domain}),
    )
}

pub fn export(tenancy: &Tenancy, id: &str, found: &Resource, now: f64) -> Value {
    let export_set = tenancy.mount_targets[&found.mount_target].export_set_of(&found.mount_target);
    let open = json!({"source": "0.0.0.0/0", "access": "READ_WRITE", "identitySquash": "NONE", "requirePrivilegedSourcePort": false});
    let reply = json!({
        "id": id, "exportSetId": export_set, "fileSystemId": found.file_system,
        "path": format!("/{}", found.name), "exportOptions": [open], "lifecycleState": state(found, now, "ACTIVE"),
    });
    with_api(reply, &found.api)
}

pub fn export_summary(tenancy: &Tenancy, id: &str, found: &Resource, now: f64) -> Value {
    let mut reply = export(tenancy, id, found, now);
    merge_patch(&mut reply, &json!({"exportOptions": null}));
    reply
}

/// One of a mount target's addresses. Unless the world gives it, it is the tenth of its subnet.
pub fn address(tenancy: &Tenancy, id: &str) -> Option<Value> {
    let (own_id, found) = tenancy.mount_targets.iter().find(|(own_id, found)| {
        let mut added = found
            .api
            .get("mountTargetIpv6Ids")
            .and_then(Value::as_array)
            .into_iter()
            .flatten();
        let is_listed = found
            .private_ips
            .as_ref()
            .is_some_and(|listed| listed.contains_key(id));
        is_listed || added.any(|listed| listed == id) || sibling(own_id, "privateip") == id
    })?;
    let subnet = tenancy.subnets.get(&found.subnet)?;
    let tenth = |range: &str| range.parse::<ipnet::IpNet>().ok()?.hosts().nth(9);
    let address = match found.private_ips.as_ref().and_then(|listed| listed.get(id)) {
        Some(given) => *given,
        None if id.starts_with("ocid1.ipv6.") => {
            tenth(subnet.api.get("ipv6CidrBlocks")?[0].as_str()?)
        }
        None => found.address.or_else(|| tenth(&subnet.cidr)),
    };
    Some(
        json!({"id": id, "ipAddress": address?, "vnicId": sibling(own_id, "vnic"), "routeTableId": found.address_route_table}),
    )
}

pub fn instance(id: &str, found: &Resource, now: f64) -> Value {
    common(
        id,
        found,
        state(found, now, "RUNNING"),
        &json!({"availabilityDomain": found.domain}),
    )
}

pub fn vnic_attachment(id: &str, instance: &Resource, _: f64) -> Value {
    json!({
        "id": sibling(id, "vnicattachment"), "compartmentId": instance.compartment, "instanceId": id, "vnicId": sibling(id, "vnic"),
        "lifecycleState": "ATTACHED", "timeCreated": "2026-01-01T00:00:00.000Z",
    })
}

pub fn vnic(id: &str, instance: &Resource, _: f64) -> Value {
    json!({"id": sibling(id, "vnic"), "isPrimary": true, "subnetId": instance.subnet, "privateIp": instance.address, "nsgIds": instance.groups, "routeTableId": instance.route_table})
}

pub fn primary_ip(id: &str, instance: &Resource, _: f64) -> Value {
    json!({"vnicId": sibling(id, "vnic"), "subnetId": instance.subnet, "isPrimary": true, "ipAddress": instance.address, "routeTableId": instance.address_route_table})
}

pub fn route_table(id: &str, subnet: &Resource, _: f64) -> Value {
    let rules = subnet.routes.iter().map(
        |(destination, target)| json!({"destination": destination, "networkEntityId": target}),
    );
    json!({"id": sibling(id, "routetable"), "routeRules": Value::from_iter(rules)})
}

pub fn peering_gateway(id: &str, found: &Resource, now: f64) -> Value {
    let status = if found.peer.is_some() {
        "PEERED"
    } else {
        "NEW"
    };
    let own = json!({"vcnId": found.vcn, "peerId": found.peer, "peeringStatus": status});
    common(id, found, state(found, now, "AVAILABLE"), &own)
}

pub fn virtual_node_pool(id: &str, found: &Resource, now: f64) -> Value {
    let pods = json!({"nsgIds": found.groups, "subnetId": found.subnet});
    common(
        id,
        found,
        state(found, now, "ACTIVE"),
        &json!({"clusterId": found.cluster, "podConfiguration": pods}),
    )
}

pub fn export_set(id: &str, mount_target: &Resource, _: f64) -> Value {
    json!({"id": mount_target.export_set_of(id), "compartmentId": mount_target.compartment, "availabilityDomain": mount_target.domain, "lifecycleState": "ACTIVE"})
}

pub fn subnet(id: &str, found: &Resource, now: f64) -> Value {
    let table = found
        .route_table
        .clone()
        .unwrap_or(sibling(id, "routetable"));
    let lists = found
        .security_lists
        .clone()
        .unwrap_or(vec![sibling(id, "securitylist")]);
    let own = json!({"vcnId": found.vcn, "cidrBlock": found.cidr, "routeTableId": table, "securityListIds": lists});
    common(id, found, state(found, now, "AVAILABLE"), &own)
}

pub fn security_list(_: &str, subnet: &Resource, _: f64) -> Value {
    json!({"ingressSecurityRules": rules(&subnet.ingress, "source"), "egressSecurityRules": rules(&subnet.egress, "destination")})
}

pub fn group(id: &str, found: &Resource, now: f64) -> Value {
    common(
        id,
        found,
        state(found, now, "AVAILABLE"),
        &json!({"vcnId": found.vcn}),
    )
}

pub fn cluster(id: &str, found: &Resource, now: f64) -> Value {
    common(
        id,
        found,
        state(found, now, "ACTIVE"),
        &json!({"vcnId": found.vcn, "name": found.name, "displayName": null}),
    )
}

pub fn node_pool(id: &str, found: &Resource, now: f64) -> Value {
    let subnets = std::iter::once(&found.subnet).chain(&found.further_subnets);
    let places = Value::from_iter(subnets.map(|id| json!({"subnetId": id})));
    let nodes = json!({"nsgIds": found.groups, "placementConfigs": places});
    common(
        id,
        found,
        state(found, now, "ACTIVE"),
        &json!({"clusterId": found.cluster, "name": found.name, "displayName": null, "nodeConfigDetails": nodes}),
    )
}

pub fn group_rules(group: &Resource) -> Vec<Value> {
    let directed = |list: Vec<Value>, direction: &'static str| {
        list.into_iter().map(move |mut rule| {
            rule["direction"] = direction.into();
            rule
        })
    };
    directed(rules(&group.ingress, "source"), "INGRESS")
        .chain(directed(rules(&group.egress, "destination"), "EGRESS"))
        .collect()
}

fn rules(list: &[Rule], peer: &str) -> Vec<Value> {
    let rule = |rule: &Rule| {
        let number = rule.number().unwrap_or("all");
        let kind = if rule.peer.starts_with("ocid1.") {
            "NETWORK_SECURITY_GROUP"
        } else {
            "CIDR_BLOCK"
        };
        let mut reply = json!({"protocol": number, peer: rule.peer, format!("{peer}Type"): kind, "isStateless": rule.stateless});
        let ranges = [
            ("destinationPortRange", rule.ports),
            ("sourcePortRange", rule.source_ports),
        ];
        for (member, ports) in ranges {
            if let Some((min, max)) = ports {
                reply[format!("{}Options", rule.protocol)][member] =
                    json!({"min": min, "max": max});
            }
        }
        reply
    };
    list.iter().map(rule).collect()
}
