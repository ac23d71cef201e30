//! The sandbox's FSx and File Cache. As on AWS, no reply shows a group, and one lists at most 50 interfaces.

use serde_json::{Value, json};

use super::world::FileSystem;
use super::{add_tags, fsx_parts, tag_list, tags_in, unknown};
use crate::core::catalog::kinds::Kind;
use crate::sandbox::message::{Answer, from_token, merge_patch, page, refuse, with_api};
use crate::sandbox::{Request, Sandbox};

pub fn serve(sandbox: &mut Sandbox, request: &Request, operation: &str) -> Answer {
    let (token, size) = (
        request.get("NextToken"),
        sandbox
            .world
            .faults
            .page_size(request.number("MaxResults"), 50),
    );
    match operation {
        "DescribeFileSystems" | "DescribeFileCaches" => {
            let caches = operation == "DescribeFileCaches";
            let (member, code) = if caches {
                ("FileCache", "FileCacheNotFound")
            } else {
                ("FileSystem", "FileSystemNotFound")
            };
            let is_ours =
                |found: &FileSystem| found.is_fsx() && (found.kind == Kind::FsxFileCache) == caches;
            let (all, ids) = (
                &sandbox.world.aws.file_systems,
                request.list(&format!("{member}Ids")),
            );
            let named: Option<Vec<_>> = ids
                .iter()
                .map(|id| all.get_key_value(id).filter(|(_, found)| is_ours(found)))
                .collect();
            let (items, next) = match named {
                None => return refuse(400, code, format!("{} does not exist", ids.join(", "))),
                Some(named) if named.is_empty() => page(
                    from_token(all, token).filter(|(_, found)| is_ours(found)),
                    token,
                    size,
                ),
                Some(named) => (named, None),
            };
            let items: Value = items
                .into_iter()
                .map(|(id, found)| describe(sandbox, id, found))
                .collect();
            Ok(json!({format!("{member}s"): items, "NextToken": next}))
        }
        "DescribeVolumes" => fsx_parts::list(sandbox, request, "Volume"),
        "DescribeStorageVirtualMachines" => {
            fsx_parts::list(sandbox, request, "StorageVirtualMachine")
        }
        "DescribeDataRepositoryAssociations" => {
            let (ids, mut all) = (
                request.list("AssociationIds"),
                std::collections::BTreeMap::new(),
            );
            for (cache, found) in &sandbox.world.aws.file_systems {
                for (id, api) in found
                    .associations
                    .iter()
                    .filter(|(id, _)| ids.is_empty() || ids.contains(id))
                {
                    all.insert(
                        id,
                        with_api(json!({"AssociationId": id, "FileCacheId": cache, "Lifecycle": "AVAILABLE"}), api),
                    );
                }
            }
            let (items, next) = page(all, token, size);
            Ok(
                json!({"Associations": items.into_iter().map(|(_, item)| item).collect::<Value>(), "NextToken": next}),
            )
        }
        "ListTagsForResource" | "TagResource" | "UntagResource" => {
            let arn = request.get("ResourceARN").unwrap_or_default();
            let id = arn.rsplit_once('/').unwrap_or_default().1;
            sandbox.remember_tags(id);
            let found = sandbox
                .world
                .aws
                .file_systems
                .get_mut(id)
                .filter(|found| found.is_fsx());
            let Some(FileSystem { tags, .. }) = found else {
                return refuse(400, "ResourceNotFound", format!("{arn} does not exist"));
            };
            if operation == "TagResource" {
                return add_tags(tags, tags_in(&request.json["Tags"], "Key", "Value"), false);
            }
            tags.retain(|key, _| !request.list("TagKeys").contains(key));
            let (items, next) = page(tags.clone(), token, size);
            Ok(
                json!({"Tags": tag_list(&items.into_iter().collect(), "Key", "Value"), "NextToken": next}),
            )
        }
        _ => unknown(operation),
    }
}

fn describe(sandbox: &Sandbox, id: &str, found: &FileSystem) -> Value {
    let (account, now) = (&sandbox.world.aws, sandbox.elapsed());
    let interfaces: Vec<&String> = found.visible(now).map(|(id, _)| id).take(50).collect();
    let subnets: std::collections::BTreeSet<&String> = found
        .endpoints
        .values()
        .map(|endpoint| &endpoint.subnet)
        .collect();
    let mut reply = json!({
        "OwnerId": account.account, "Lifecycle": found.state(now), "VpcId": found.vpc, "SubnetIds": subnets,
        "NetworkInterfaceIds": (!interfaces.is_empty()).then_some(interfaces),
    });
    if found.kind == Kind::FsxFileCache {
        (reply["FileCacheId"], reply["FileCacheType"]) = (id.into(), "LUSTRE".into());
        reply["ResourceARN"] = account.arn("fsx", &format!("file-cache/{id}")).into();
    } else {
        (reply["FileSystemId"], reply["FileSystemType"]) = (
            id.into(),
            found
                .kind
                .to_string()
                .replace("fsx_", "")
                .to_uppercase()
                .into(),
        );
        reply["ResourceARN"] = account.arn("fsx", &format!("file-system/{id}")).into();
        reply["Tags"] = if found.kind == Kind::FsxOpenzfs {
            Value::Null
        } else {
            tag_list(&found.tags, "Key", "Value")
        };
    }
    if !found.exact {
        reply["StorageCapacity"] = 1200.into();
        merge_patch(
            &mut reply,
            &least_settings(id, found, subnets.first().copied()),
        );
    }
    with_api(reply, &found.api)
}

/// The settings that no file system of its kind is without.
fn least_settings(id: &str, found: &FileSystem, subnet: Option<&String>) -> Value {
    let (member, own) = match found.kind {
        Kind::FsxFileCache => {
            let own = json!({"DeploymentType": "CACHE_1", "PerUnitStorageThroughput": 1000, "MetadataConfiguration": {"StorageCapacity": 2400}});
            let associations = Vec::from_iter(found.associations.keys());
            return json!({"FileCacheTypeVersion": "2.12", "DataRepositoryAssociationIds": associations, "LustreConfiguration": own});
        }
        Kind::FsxOntap => (
            "Ontap",
            json!({"DeploymentType": "SINGLE_AZ_1", "ThroughputCapacity": 128, "PreferredSubnetId": subnet}),
        ),
        Kind::FsxOpenzfs => {
            let root = id.replacen("fs-", "fsvol-", 1);
            (
                "OpenZFS",
                json!({"DeploymentType": "SINGLE_AZ_1", "ThroughputCapacity": 128, "RootVolumeId": root}),
            )
        }
        Kind::FsxWindows => (
            "Windows",
            json!({"DeploymentType": "SINGLE_AZ_1", "ThroughputCapacity": 32}),
        ),
        _ => (
            "Lustre",
            json!({"DeploymentType": "SCRATCH_2", "DataCompressionType": "NONE"}),
        ),
    };
    json!({"StorageType": "SSD", format!("{member}Configuration"): own})
}
