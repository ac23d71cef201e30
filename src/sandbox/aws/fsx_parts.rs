//! The parts of the sandbox's FSx file systems: storage virtual machines and volumes.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::world::{FileSystem, Server, Volume};
use crate::core::catalog::kinds::Kind;
use crate::sandbox::message::{Answer, page, refuse, with_api};
use crate::sandbox::{Request, Sandbox};

type Items = BTreeMap<String, Value>;

/// `member` is `StorageVirtualMachine` or `Volume`.
pub fn list(sandbox: &Sandbox, request: &Request, member: &str) -> Answer {
    let (ids, parents) = (
        request.list(&format!("{member}Ids")),
        &request.json["Filters"][0]["Values"],
    );
    let mut items = Items::new();
    for (id, found) in &sandbox.world.aws.file_systems {
        if parents
            .as_array()
            .is_none_or(|parents| parents.contains(&json!(id)))
        {
            items.extend(if member == "Volume" {
                volumes(id, found)
            } else {
                servers(id, found)
            });
        }
    }
    if let Some(odd) = ids.iter().find(|id| !items.contains_key(*id)) {
        let code = if member == "Volume" {
            "VolumeNotFound"
        } else {
            "StorageVirtualMachineNotFound"
        };
        return refuse(400, code, format!("{odd} does not exist"));
    }
    items.retain(|id, _| ids.is_empty() || ids.contains(id));
    let size = sandbox
        .world
        .faults
        .page_size(request.number("MaxResults"), 50);
    let (items, next) = page(items, request.get("NextToken"), size);
    Ok(
        json!({format!("{member}s"): Value::from_iter(items.into_iter().map(|(_, item)| item)), "NextToken": next}),
    )
}

/// Unless the world says otherwise, `fs-1` has the one server `svm-1`.
fn listed_servers(id: &str, found: &FileSystem) -> BTreeMap<String, Server> {
    let default = || [(id.replacen("fs-", "svm-", 1), Server::default())].into();
    let listed = found.servers.clone().or(found.exact.then(BTreeMap::new));
    Some(listed.unwrap_or_else(default))
        .filter(|_| found.kind == Kind::FsxOntap)
        .unwrap_or_default()
}

fn servers(parent: &str, found: &FileSystem) -> Items {
    let floating = found.floating().and_then(|(range, _)| range.hosts().nth(9));
    let default = floating.or_else(|| found.endpoints.values().next()?.addresses().next());
    let default = default.filter(|_| !found.exact);
    let describe = |(id, server): (String, Server)| {
        let item = json!({
            "StorageVirtualMachineId": id, "FileSystemId": parent, "Lifecycle": server.state.as_deref().unwrap_or("CREATED"),
            "Endpoints": {"Nfs": {"IpAddresses": Vec::from_iter(server.address.or(default)), "Ipv6Addresses": server.ipv6_address.map(|address| [address])}},
        });
        (id, item)
    };
    listed_servers(parent, found)
        .into_iter()
        .map(describe)
        .collect()
}

/// Unless it is exact, `fs-1` has the root volume `fsvol-1`, beside those that the world lists.
fn volumes(parent: &str, found: &FileSystem) -> Items {
    let (mut root, mut all) = (parent.replacen("fs-", "fsvol-", 1), found.volumes.clone());
    let root_path = match found.kind {
        Kind::FsxOntap => "/",
        Kind::FsxOpenzfs => "/fsx",
        _ => return Items::new(),
    };
    if found.exact {
        let named = found
            .api
            .values()
            .find_map(|item| item["RootVolumeId"].as_str());
        root = named.unwrap_or_default().to_owned();
    } else {
        let volume = all.entry(root.clone()).or_default();
        volume.path.get_or_insert(root_path.to_owned());
    }
    let first_server = listed_servers(parent, found).into_keys().next();
    let describe = |(id, volume): (String, Volume)| {
        let mut item = json!({"VolumeId": id, "FileSystemId": parent, "Name": volume.name, "Lifecycle": volume.state.as_deref().unwrap_or("AVAILABLE")});
        if found.kind == Kind::FsxOntap {
            item["VolumeType"] = "ONTAP".into();
            item["OntapConfiguration"] = json!({"JunctionPath": volume.path, "StorageVirtualMachineId": volume.server.or(first_server.clone())});
            return (id, item);
        }
        let clients = volume.exports.iter().map(|export| {
            let (clients, options) = export.split_once(' ').unwrap_or((export, ""));
            json!({"Clients": clients, "Options": Vec::from_iter(options.split(','))})
        });
        let own = json!({
            "DataCompressionType": "NONE", "RecordSizeKiB": 128, "ReadOnly": false, "CopyTagsToSnapshots": false, "VolumePath": volume.path,
            "NfsExports": (!volume.exports.is_empty()).then(|| json!([{"ClientConfigurations": Value::from_iter(clients)}])),
        });
        item["VolumeType"] = "OPENZFS".into();
        item["OpenZFSConfiguration"] = if id == root {
            with_api(own, &found.root_volume)
        } else {
            own
        };
        (id, item)
    };
    all.into_iter().map(describe).collect()
}
