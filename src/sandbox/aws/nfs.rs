//! The sandbox's EFS and S3 Files, which have the same resources behind different calls.

use super::world::DirectoryOwner;
use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::world::{FileSystem, Interface};
use super::{add_tags, tag_list, tags_in, unknown};
use crate::core::catalog::kinds::Kind;
use crate::sandbox::message::{Answer, Refusal, from_token, merge_patch, page, refuse, with_api};
use crate::sandbox::world::Tags;
use crate::sandbox::{Request, Sandbox};

const LIST_ACCESS_POINTS: &str = "elasticfilesystem:DescribeAccessPoints";

pub const EFS: &[(&str, &str)] = &[
    ("GET /2015-02-01/file-systems", "DescribeFileSystems"),
    (
        "GET /2015-02-01/file-systems/*/lifecycle-configuration",
        "DescribeLifecycleConfiguration",
    ),
    (
        "GET /2015-02-01/file-systems/*/policy",
        "DescribeFileSystemPolicy",
    ),
    ("GET /2015-02-01/mount-targets", "DescribeMountTargets"),
    (
        "GET /2015-02-01/mount-targets/*/security-groups",
        "DescribeMountTargetSecurityGroups",
    ),
    (
        "PUT /2015-02-01/mount-targets/*/security-groups",
        "ModifyMountTargetSecurityGroups",
    ),
    ("GET /2015-02-01/access-points", "DescribeAccessPoints"),
    ("POST /2015-02-01/resource-tags/*", "TagResource"),
    ("DELETE /2015-02-01/resource-tags/*", "UntagResource"),
];

pub const S3_FILES: &[(&str, &str)] = &[
    ("GET /file-systems", "ListFileSystems"),
    ("GET /file-systems/*", "GetFileSystem"),
    ("GET /file-systems/*/policy", "GetFileSystemPolicy"),
    ("GET /mount-targets", "ListMountTargets"),
    ("GET /mount-targets/*", "GetMountTarget"),
    ("PUT /mount-targets/*", "UpdateMountTarget"),
    ("GET /access-points", "ListAccessPoints"),
    ("GET /resource-tags/*", "ListTagsForResource"),
    ("POST /resource-tags/*", "TagResource"),
    ("DELETE /resource-tags/*", "UntagResource"),
];

pub fn serve_efs(sandbox: &mut Sandbox, request: &Request, operation: &str, id: &str) -> Answer {
    let view = View {
        sandbox,
        kind: Kind::Efs,
    };
    let (marker, size) = (request.get("Marker"), |default| {
        sandbox
            .world
            .faults
            .page_size(request.number("MaxItems"), default)
    });
    let parent = request.get("FileSystemId");
    match operation {
        "DescribeFileSystems" => {
            let (items, next) = match parent {
                Some(id) => (vec![view.file_system(id)?], None),
                None => page(view.all(marker), marker, size(100)),
            };
            Ok(
                json!({"FileSystems": items.into_iter().map(|(id, found)| view.efs(id, found)).collect::<Value>(), "NextMarker": next}),
            )
        }
        "DescribeMountTargets" => {
            let only = request.get("MountTargetId");
            let (id, found) = view
                .file_system(only.map_or(Ok(parent.unwrap_or_default()), |id| view.parent(id))?)?;
            let (items, next) = page(
                found
                    .visible(sandbox.elapsed())
                    .filter(|(key, _)| only.is_none_or(|only| only == *key)),
                marker,
                size(10),
            );
            let describe = |(key, target): (&String, &Interface)| {
                let reply = json!({
                    "MountTargetId": key, "FileSystemId": id, "OwnerId": sandbox.world.aws.account, "SubnetId": target.subnet, "VpcId": found.vpc,
                    "LifeCycleState": state(target), "IpAddress": target.address(), "Ipv6Address": target.ipv6_address, "NetworkInterfaceId": target.id_under(key),
                });
                with_api(reply, &target.api)
            };
            Ok(
                json!({"MountTargets": items.into_iter().map(describe).collect::<Value>(), "NextMarker": next}),
            )
        }
        "DescribeFileSystemPolicy" => Ok(json!({"FileSystemId": id, "Policy": view.policy(id)?})),
        "DescribeLifecycleConfiguration" => {
            Ok(json!({"LifecyclePolicies": view.file_system(id)?.1.lifecycle_policies}))
        }
        "DescribeMountTargetSecurityGroups" => {
            Ok(json!({"SecurityGroups": view.mount_target(id)?.groups}))
        }
        "ModifyMountTargetSecurityGroups" => {
            if state(view.mount_target(id)?) != "available" {
                return refuse(
                    409,
                    "IncorrectMountTargetState",
                    format!("{id} is not available"),
                );
            }
            sandbox.replace_groups(
                &sandbox.interface_id(id),
                request.list("SecurityGroups"),
                ["SecurityGroupNotFound", "SecurityGroupLimitExceeded"],
            )
        }
        "DescribeAccessPoints" => {
            let only = request.get("AccessPointId");
            let parent = only
                .map(|id| view.access_point(id))
                .transpose()?
                .map(|(parent, _)| parent.as_str())
                .or(parent);
            let parents = match parent {
                Some(id) => vec![view.file_system(id)?],
                // Whoever may not see one file system's access points may not list them all.
                None if view
                    .all(None)
                    .any(|(id, _)| sandbox.world.faults.denies(LIST_ACCESS_POINTS, id)) =>
                {
                    return refuse(403, "AccessDeniedException", "the world says so");
                }
                None => view.all(None).collect(),
            };
            let mut points = BTreeMap::new();
            for (parent, found) in parents {
                let ids = found
                    .access_points
                    .keys()
                    .filter(|id| only.is_none_or(|only| only == *id));
                points.extend(ids.map(|id| (id, view.efs_access_point(parent, found, id))));
            }
            let (items, next) = page(points, request.get("NextToken"), size(100));
            Ok(
                json!({"AccessPoints": Value::from_iter(items.into_iter().map(|(_, item)| item)), "NextToken": next}),
            )
        }
        "TagResource" => add_tags(
            tags_mut(sandbox, Kind::Efs, id)?,
            tags_in(&request.json["Tags"], "Key", "Value"),
            false,
        ),
        "UntagResource" => untag(tags_mut(sandbox, Kind::Efs, id)?, request),
        _ => unknown(operation),
    }
}

pub fn serve_s3_files(
    sandbox: &mut Sandbox,
    request: &Request,
    operation: &str,
    id: &str,
) -> Answer {
    let view = View {
        sandbox,
        kind: Kind::S3files,
    };
    let (token, size) = (
        request.get("nextToken"),
        sandbox
            .world
            .faults
            .page_size(request.number("maxResults"), 100),
    );
    let parent = || view.file_system(request.get("fileSystemId").unwrap_or_default());
    match operation {
        "ListFileSystems" => {
            let (items, next) = page(view.all(token), token, size);
            Ok(
                json!({"fileSystems": items.into_iter().map(|(id, found)| view.s3_files(id, found, false)).collect::<Value>(), "nextToken": next}),
            )
        }
        "GetFileSystem" => view
            .file_system(id)
            .map(|(id, found)| view.s3_files(id, found, true)),
        "ListMountTargets" => {
            let (items, next) = page(parent()?.1.visible(sandbox.elapsed()), token, size);
            let listed: Answer<Vec<Value>> = items
                .into_iter()
                .map(|(id, _)| view.s3_mount_target(id, false))
                .collect();
            Ok(json!({"mountTargets": listed?, "nextToken": next}))
        }
        "GetFileSystemPolicy" => Ok(json!({"fileSystemId": id, "policy": view.policy(id)?})),
        "GetMountTarget" => view.s3_mount_target(id, true),
        "UpdateMountTarget" => {
            if state(view.mount_target(id)?) != "available" {
                return refuse(409, "ConflictException", format!("{id} is not available"));
            }
            sandbox.replace_groups(
                &sandbox.interface_id(id),
                request.list("securityGroups"),
                ["ValidationException"; 2],
            )?;
            View {
                sandbox,
                kind: Kind::S3files,
            }
            .s3_mount_target(id, true)
        }
        "ListAccessPoints" => {
            let (parent, found) = parent()?;
            let points = found
                .access_points
                .keys()
                .map(|id| view.s3_access_point(parent, found, id));
            Ok(json!({"accessPoints": Value::from_iter(points)}))
        }
        "ListTagsForResource" => {
            let tags = view
                .access_point(id)
                .map(|(_, (_, tags))| tags)
                .or_else(|_| view.file_system(id).map(|(_, found)| &found.tags))?;
            Ok(json!({"tags": tag_list(tags, "key", "value")}))
        }
        "TagResource" => add_tags(
            tags_mut(sandbox, Kind::S3files, id)?,
            tags_in(&request.json["tags"], "key", "value"),
            false,
        ),
        "UntagResource" => untag(tags_mut(sandbox, Kind::S3files, id)?, request),
        _ => unknown(operation),
    }
}

fn state(mount_target: &Interface) -> &str {
    mount_target.state.as_deref().unwrap_or("available")
}

fn access_point_state<'a>(found: &'a FileSystem, id: &str) -> &'a str {
    let own = found
        .directories
        .get(id)
        .and_then(|directory| directory.state.as_deref());
    own.unwrap_or("available")
}

/// The reply with the world's own members. Exact storage has none of the settings that are made up for the rest.
fn with_settings(mut reply: Value, made_up: &Value, found: &FileSystem) -> Value {
    if !found.exact {
        merge_patch(&mut reply, made_up);
    }
    with_api(reply, &found.api)
}

fn missing(kind: Kind, efs_code: &'static str, id: &str) -> Refusal {
    Refusal(
        404,
        if kind == Kind::Efs {
            efs_code
        } else {
            "ResourceNotFoundException"
        },
        format!("{id} does not exist"),
    )
}

fn tags_mut<'a>(sandbox: &'a mut Sandbox, kind: Kind, id: &str) -> Answer<&'a mut Tags> {
    sandbox.remember_tags(id);
    let found = sandbox
        .world
        .aws
        .file_systems
        .get_mut(id)
        .filter(|found| found.kind == kind);
    found
        .map(|found| &mut found.tags)
        .ok_or_else(|| missing(kind, "FileSystemNotFound", id))
}

fn untag(tags: &mut Tags, request: &Request) -> Answer {
    let keys = request.list("tagKeys");
    tags.retain(|key, _| !keys.contains(key));
    Ok(json!({}))
}

/// The world as one of the two services sees it.
#[derive(Clone, Copy)]
struct View<'a> {
    sandbox: &'a Sandbox,
    kind: Kind,
}

impl<'a> View<'a> {
    fn all(
        self,
        token: Option<&str>,
    ) -> impl Iterator<Item = (&'a String, &'a FileSystem)> + use<'a> {
        from_token(&self.sandbox.world.aws.file_systems, token)
            .filter(move |(_, found)| found.kind == self.kind)
    }

    /// By its id or its ARN.
    fn file_system(self, id: &str) -> Answer<(&'a String, &'a FileSystem)> {
        let found = self
            .sandbox
            .world
            .aws
            .file_systems
            .get_key_value(id.rsplit('/').next().unwrap_or(id));
        found
            .filter(|(_, found)| found.kind == self.kind)
            .ok_or_else(|| missing(self.kind, "FileSystemNotFound", id))
    }

    fn parent(self, mount_target: &str) -> Answer<&'a str> {
        let owner = self
            .sandbox
            .interface(&self.sandbox.interface_id(mount_target))
            .map(|(owner, ..)| owner);
        let is_ours = |owner: &&str| {
            self.file_system(owner)
                .is_ok_and(|(_, found)| found.endpoints.contains_key(mount_target))
        };
        owner
            .filter(is_ours)
            .ok_or_else(|| missing(self.kind, "MountTargetNotFound", mount_target))
    }

    fn mount_target(self, id: &str) -> Answer<&'a Interface> {
        Ok(&self.file_system(self.parent(id)?)?.1.endpoints[id])
    }

    /// The id of its file system, then its own id and its tags.
    fn access_point(self, id: &str) -> Answer<(&'a String, (&'a String, &'a Tags))> {
        let found = self
            .all(None)
            .find_map(|(parent, found)| Some((parent, found.access_points.get_key_value(id)?)));
        found.ok_or_else(|| missing(self.kind, "AccessPointNotFound", id))
    }

    fn policy(self, id: &str) -> Answer<String> {
        let policy = self.file_system(id)?.1.policy_text();
        policy.ok_or_else(|| missing(self.kind, "PolicyNotFound", &format!("the policy of {id}")))
    }

    fn efs_access_point(self, parent: &str, found: &FileSystem, id: &str) -> Value {
        let arn = self
            .sandbox
            .world
            .aws
            .arn("elasticfilesystem", &format!("access-point/{id}"));
        let creation = |owner: DirectoryOwner| json!({"OwnerUid": owner.user, "OwnerGid": owner.group, "Permissions": format!("{:0>4}", owner.mode)});
        let own = found.directories.get(id);
        let root =
            own.map(|directory| json!({"Path": directory.path, "CreationInfo": directory.creation().map(creation)}));
        let user = own
            .and_then(|directory| directory.user)
            .map(|(user, group)| json!({"Uid": user, "Gid": group}));
        json!({
            "AccessPointId": id, "AccessPointArn": arn, "FileSystemId": parent, "LifeCycleState": access_point_state(found, id),
            "RootDirectory": root, "PosixUser": user, "ClientToken": own.and_then(|directory| directory.client_token.as_ref()),
            "Tags": tag_list(&found.access_points[id], "Key", "Value"),
        })
    }

    fn s3_access_point(self, parent: &str, found: &FileSystem, id: &str) -> Value {
        let arn = self.sandbox.world.aws.arn(
            "s3files",
            &format!("file-system/{parent}/access-point/{id}"),
        );
        let creation = |owner: DirectoryOwner| json!({"ownerUid": owner.user, "ownerGid": owner.group, "permissions": format!("{:0>4}", owner.mode)});
        let own = found.directories.get(id);
        let user = own
            .and_then(|directory| directory.user)
            .map(|(user, group)| json!({"uid": user, "gid": group}));
        let root = own.map(
            |directory| json!({"path": directory.path, "creationPermissions": directory.creation().map(creation)}),
        );
        json!({"accessPointId": id, "accessPointArn": arn, "fileSystemId": parent, "status": access_point_state(found, id), "rootDirectory": root, "posixUser": user})
    }

    fn efs(self, id: &str, found: &FileSystem) -> Value {
        let (now, arn) = (
            self.sandbox.elapsed(),
            self.sandbox
                .world
                .aws
                .arn("elasticfilesystem", &format!("file-system/{id}")),
        );
        let reply = json!({
            "FileSystemId": id, "FileSystemArn": arn, "OwnerId": self.sandbox.world.aws.account, "CreationToken": id, "CreationTime": 1_700_000_000,
            "LifeCycleState": found.state(now), "NumberOfMountTargets": found.visible(now).count(), "SizeInBytes": {"Value": 6144},
            "Tags": tag_list(&found.tags, "Key", "Value"),
        });
        let made_up = json!({"PerformanceMode": "generalPurpose", "ThroughputMode": "bursting", "Encrypted": false});
        with_settings(reply, &made_up, found)
    }

    fn s3_files(self, id: &str, found: &FileSystem, with_tags: bool) -> Value {
        let reply = json!({
            "fileSystemId": id, "fileSystemArn": self.sandbox.world.aws.arn("s3files", &format!("file-system/{id}")), "ownerId": self.sandbox.world.aws.account,
            "creationTime": 1_700_000_000, "bucket": "arn:aws:s3:::sandbox", "roleArn": format!("arn:aws:iam::{}:role/s3files", self.sandbox.world.aws.account),
            "status": found.state(self.sandbox.elapsed()), "tags": with_tags.then(|| tag_list(&found.tags, "key", "value")),
        });
        with_api(reply, &found.api)
    }

    fn s3_mount_target(self, id: &str, with_groups: bool) -> Answer {
        let ((parent, found), target) =
            (self.file_system(self.parent(id)?)?, self.mount_target(id)?);
        let reply = json!({
            "mountTargetId": id, "fileSystemId": parent, "ownerId": self.sandbox.world.aws.account, "subnetId": target.subnet, "vpcId": found.vpc, "status": state(target),
            "ipv4Address": target.address(), "ipv6Address": target.ipv6_address, "networkInterfaceId": target.id_under(id), "securityGroups": with_groups.then_some(&target.groups),
        });
        Ok(with_api(reply, &target.api))
    }
}
