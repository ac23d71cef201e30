//! A snapshot's file systems.

use serde_json::{Map, Value, json};

use super::interface;
use super::read::{Described, Evidence};
use crate::aws::fsx::INTERFACE_TAG;
use crate::core::advice::TERRAFORM_TOKEN;
use crate::core::inventory::Inventory;
use crate::core::join;
use crate::core::kinds::{Holder, Kind};
use crate::core::resources::{Endpoint, State, Storage};
use crate::core::serving::{Server, Share};
use crate::snapshot::{excerpt, take, tidy};
use crate::terraform;

/// The members of a reply that plans and diagnoses read, beside those that an import does.
const FURTHER_MEMBERS: [&str; 7] = [
    "MountName",
    "EndpointIpAddress",
    "EndpointIpv6Address",
    "EndpointIpv6AddressRange",
    "RootVolumeId",
    "AssociationId",
    "DataRepositoryAssociationIds",
];

/// How the names of volumes start, which the CSI driver gives to access points as their client tokens.
const VOLUME_NAME_PREFIX: &str = "pvc-";

/// The members of a kind's reply that some command reads.
pub fn member_names(kind: Kind) -> Vec<&'static str> {
    [terraform::aws::member_names(kind), FURTHER_MEMBERS.to_vec()].concat()
}

pub fn file_systems(evidence: &Evidence) -> Value {
    let known = &evidence.known;
    let all = evidence.storage.iter().filter_map(|(resource, described)| {
        let storage = known.storage(resource).ok()?;
        Some((
            storage.id.to_string(),
            file_system(storage, described, known),
        ))
    });
    all.collect()
}

fn file_system(storage: &Storage, described: &Described, known: &Inventory) -> Value {
    let resource = storage.reference();
    let found = known
        .endpoints(&resource)
        .into_iter()
        .flat_map(|it| &it.found);
    let of_endpoints = found.filter_map(|it| it.at.network.as_ref());
    // A policy reads best as a document, if it is one.
    let policy = known
        .policy(&resource)
        .ok()
        .and_then(Option::as_ref)
        .map(|text| {
            let document = serde_json::from_str(text).ok().filter(Value::is_object);
            document.unwrap_or_else(|| json!(text))
        });
    let servers = known.servers(&resource).into_iter().flatten();
    let mut world = json!({
        "kind": storage.kind, "exact": true, "state": unless_available(&storage.serving.status),
        "vpc": storage.network.iter().chain(of_endpoints).next(), "tags": known.tags(&resource).ok(),
        "endpoints": endpoints(storage, described, known), "policy": policy,
        "servers": Value::from_iter(servers.map(server)),
    });
    add_shares(&mut world, storage, known);
    add_settings(&mut world, storage, &described.reply);
    tidy(world)
}

fn unless_available(status: &str) -> Option<&str> {
    Some(status).filter(|it| !it.eq_ignore_ascii_case("available"))
}

fn endpoints(storage: &Storage, described: &Described, known: &Inventory) -> Value {
    let of_endpoint = |endpoint: &Endpoint| {
        let mut tags = endpoint.tags.clone();
        tags.remove(INTERFACE_TAG);
        let own = json!({
            "id": Some(&endpoint.at.holder).filter(|id| **id != endpoint.at.id),
            "state": unless_available(&endpoint.status), "tags": tags,
        });
        let written = interface(&endpoint.subnet, &endpoint.addresses, &endpoint.groups, own);
        (endpoint.at.id.to_string(), written)
    };
    let hidden = |state: &str| {
        let own = json!({"hidden": true, "state": unless_available(state), "subnet": storage.subnets.first()});
        let mut own = tidy(own);
        own["groups"] = json!([]);
        own
    };
    let mut all = Map::new();
    match known.endpoints(&storage.reference()) {
        Ok(listed) => {
            all.extend(listed.found.iter().map(of_endpoint));
            all.extend(listed.unseen.iter().map(|id| (id.to_string(), hidden(""))));
        }
        // They are there, so that a command comes to the read that fails.
        Err(_) => {
            all.extend(
                storage
                    .interfaces
                    .iter()
                    .map(|id| (id.to_string(), hidden(""))),
            );
            let bare = described.bare_mount_targets.iter();
            all.extend(bare.map(|(id, state)| (id.to_string(), hidden(state))));
        }
    }
    all.into()
}

fn server(server: &Server) -> (String, Value) {
    let of_family = |is_v6| server.addresses.iter().find(|it| it.is_ipv6() == is_v6);
    let state = Some(&server.status).filter(|it| *it != "CREATED");
    let written =
        json!({"address": of_family(false), "ipv6_address": of_family(true), "state": state});
    (server.id.clone(), tidy(written))
}

/// Access points, or volumes.
fn add_shares(world: &mut Value, storage: &Storage, known: &Inventory) {
    let resource = storage.reference();
    let shares = known.shares(&resource).into_iter().flatten();
    if resource.service.row().holder == Holder::Interfaces {
        world["volumes"] = shares.map(|it| (it.id.clone(), volume(it))).collect();
        return;
    }
    let (mut points, mut directories) = (Map::new(), Map::new());
    for share in shares {
        let directory = tidy(json!({
            "path": share.path, "created": !share.needs_directory && share.path.as_deref() != Some("/"),
            "user": share.user, "state": unless_available(&share.status),
            "client_token": share.name.as_ref().filter(|token| token.starts_with(VOLUME_NAME_PREFIX)),
        }));
        points.insert(share.id.clone(), json!({}));
        if directory != json!({"path": "/"}) {
            directories.insert(share.id.clone(), directory);
        }
    }
    let children = known.children(&resource).into_iter().flatten();
    points.extend(children.map(|child| (child.id.clone(), json!(child.tags))));
    (world["access_points"], world["directories"]) = (points.into(), directories.into());
}

fn volume(share: &Share) -> Value {
    let exports = share.export_options.iter().flatten().map(|option| {
        let options = option.original["Options"].as_array().into_iter().flatten();
        let clients = option.original["Clients"].as_str().unwrap_or_default();
        format!("{clients} {}", join(options.filter_map(Value::as_str), ","))
    });
    tidy(json!({
        "name": share.name, "path": share.path, "state": unless_available(&share.status),
        "server": share.parent, "exports": Value::from_iter(exports),
    }))
}

/// The part of the service's own reply that some command reads.
fn add_settings(world: &mut Value, storage: &Storage, reply: &Value) {
    let mut api = excerpt(reply, &member_names(storage.kind));
    if let Some(token) = storage
        .creation_token
        .as_ref()
        .filter(|it| it.starts_with(TERRAFORM_TOKEN))
    {
        api["CreationToken"] = json!(token);
    }
    world["lifecycle_policies"] = take(&mut api, "LifecyclePolicies");
    // Its settings are all that is left of the root volume.
    let root = take(&mut api, "Volumes");
    world["root_volume"] = json!(
        root[0]
            .as_object()
            .and_then(|it| it.values().find(|it| it.is_object()))
    );
    let mut associations = take(&mut api, "Associations");
    let listed = associations.as_array_mut().into_iter().flatten();
    world["associations"] = listed
        .filter_map(|it| Some((take(it, "AssociationId").as_str()?.to_owned(), it.take())))
        .collect();

    if storage.state == State::Growing {
        api["AdministrativeActions"] =
            json!([{"AdministrativeActionType": "FILE_SYSTEM_UPDATE", "Status": "PENDING"}]);
    }
    let listed = world["endpoints"].as_object().map_or(0, Map::len);
    if let Some(count) = storage.mount_target_count.filter(|count| *count != listed) {
        api["NumberOfMountTargets"] = count.into();
    }
    // A null takes away what the sandbox would give.
    if storage.kind.service().row().holder == Holder::Interfaces {
        let lacking = [
            ("VpcId", storage.network.is_none()),
            ("Lifecycle", storage.serving.status.is_empty()),
        ];
        for (member, _) in lacking.into_iter().filter(|(_, lacks)| *lacks) {
            api[member] = Value::Null;
        }
    }
    world["api"] = api;
}
