//! The sandbox's AWS: which call a request is, how each protocol writes replies, and the rules that services share.

mod account;
mod ec2;
mod eks;
mod filters;
mod fsx;
mod fsx_parts;
pub mod iam;
mod lag;
mod network;
pub mod network_world;
mod nfs;
pub mod private_dns;
pub mod world;
mod xml;

use std::collections::HashMap;

use serde_json::{Value, json};

use self::world::{Account, Interface};
use super::message::{Answer, Refusal, refuse};
use super::script::Failure;
use super::world::Tags;
use super::{Request, Response, Route, Sandbox};

const FSX: [&str; 8] = [
    "DescribeStorageVirtualMachines",
    "DescribeFileSystems",
    "DescribeFileCaches",
    "DescribeVolumes",
    "DescribeDataRepositoryAssociations",
    "ListTagsForResource",
    "TagResource",
    "UntagResource",
];

/// What the sandbox keeps beside the world.
#[derive(Default)]
pub struct State {
    /// For each interface, the file system or node that has it, and its key there.
    interfaces: HashMap<String, (String, String)>,
    /// The interface of each mount target.
    ids: HashMap<String, String>,
    /// The interfaces that the world gives a description of their own.
    described: Vec<String>,
    /// The zone of each subnet for which the world gives one.
    zones: HashMap<String, String>,
    /// What each interface was before its recent changes, oldest first, and until when EC2 shows that.
    superseded: HashMap<String, Vec<(f64, Interface)>>,
    /// The SQS requests so far.
    pub queue: Vec<Value>,
    /// The messages to SNS so far.
    pub published: Vec<Value>,
    log_stream: Option<Vec<Value>>,
}

impl State {
    pub fn of(account: &Account) -> Self {
        let mut state = Self::default();
        state.index(account);
        state
    }

    pub fn index(&mut self, account: &Account) {
        let endpoints = account
            .file_systems
            .iter()
            .flat_map(|(id, found)| found.endpoints.iter().map(move |(key, it)| (id, key, it)));
        let of_nodes = account
            .nodes
            .iter()
            .map(|(id, node)| (id, id, &node.interface));
        self.interfaces = endpoints
            .chain(of_nodes)
            .map(|(owner, key, it)| (it.id_under(key), (owner.clone(), key.clone())))
            .collect();
        self.ids = account
            .interfaces()
            .map(|(key, it)| (key.clone(), it.id_under(key)))
            .collect();
        let of_endpoints = account.interfaces().filter_map(|(_, it)| {
            Some((&it.subnet, it.api.get("AvailabilityZoneName")?.as_str()?))
        });
        let listed = account
            .subnets
            .iter()
            .filter_map(|(id, subnet)| Some((id, subnet.zone.as_deref()?)));
        self.zones = of_endpoints
            .chain(listed)
            .map(|(id, zone)| (id.clone(), zone.to_owned()))
            .collect();
        self.described = account
            .interfaces()
            .filter(|(_, interface)| interface.description.is_some())
            .map(|(key, interface)| interface.id_under(key))
            .collect();
    }
}

/// Whether the sandbox serves a call of this name.
pub fn knows(call: &str) -> bool {
    let in_table =
        |table: &[(&str, &str)], operation| table.iter().any(|(_, name)| *name == operation);
    match call.split_once(':').unwrap_or_default() {
        ("elasticfilesystem", operation) => in_table(nfs::EFS, operation),
        ("s3files", operation) => in_table(nfs::S3_FILES, operation),
        ("eks", operation) => in_table(eks::ROUTES, operation),
        ("route53", operation) => in_table(private_dns::ROUTES, operation),
        ("iam", operation) => iam::OPERATIONS.contains(&operation),
        ("ec2", operation) => {
            ec2::OPERATIONS.contains(&operation) || network::OPERATIONS.contains(&operation)
        }
        ("fsx", operation) => FSX.contains(&operation),
        _ => account::CALLS.contains(&call),
    }
}

pub(super) fn route(request: &Request) -> Option<Route> {
    let scope = request
        .header("authorization")?
        .split_once("/aws4_request")?
        .0;
    let service = scope.rsplit('/').next()?;
    let (operation, ids) = match service {
        "elasticfilesystem" => request.find_in(nfs::EFS)?,
        "s3files" => request.find_in(nfs::S3_FILES)?,
        "eks" => request.find_in(eks::ROUTES)?,
        "route53" => request.find_in(private_dns::ROUTES)?,
        _ => (
            request
                .header("x-amz-target")
                .and_then(|target| target.rsplit('.').next())
                .or(request.get("Action"))?,
            Vec::new(),
        ),
    };
    Some(Route {
        name: format!("{service}:{operation}"),
        ids,
    })
}

pub(super) fn serve(sandbox: &mut Sandbox, request: &Request, route: &Route) -> Response {
    let (service, operation) = route.name.split_once(':').unwrap_or_default();
    let id = route.ids.first().map_or("", String::as_str);
    let mut answer = match service {
        "ec2" if network::OPERATIONS.contains(&operation) => {
            network::serve(sandbox, request, operation)
        }
        "ec2" => ec2::serve(sandbox, request, operation),
        "elasticfilesystem" => nfs::serve_efs(sandbox, request, operation, id),
        "s3files" => nfs::serve_s3_files(sandbox, request, operation, id),
        "fsx" => fsx::serve(sandbox, request, operation),
        "eks" => eks::serve(sandbox, request, operation, &route.ids),
        "iam" => iam::serve(&sandbox.world.aws, request, operation),
        "route53" => private_dns::serve_route_53(sandbox, request, operation, id),
        _ => account::serve(sandbox, request, &route.name),
    };
    let (parameter, member) = token_names(service, operation);
    let faults = &sandbox.world.faults;
    if let Ok(reply) = &mut answer
        && let Some(token) = faults.cycling_token(&route.name, request.get(parameter))
    {
        reply[member] = token.into();
    }
    respond(route, answer)
}

/// What a list calls its page token, in the request and in the reply.
fn token_names(service: &str, operation: &str) -> (&'static str, &'static str) {
    match (service, operation) {
        ("ec2", _) => ("NextToken", "nextToken"),
        ("fsx", _) | (_, "DescribeAccessPoints") => ("NextToken", "NextToken"),
        ("elasticfilesystem", _) => ("Marker", "NextMarker"),
        ("route53", _) => ("nexttoken", "NextToken"),
        _ => ("nextToken", "nextToken"),
    }
}

pub(super) fn fail(route: &Route, failure: Failure) -> Response {
    let (status, code) = match (failure, route.name.split(':').next()) {
        (Failure::Throttle, Some("ec2")) => (503, "RequestLimitExceeded"),
        (Failure::Throttle, _) => (400, "ThrottlingException"),
        (Failure::Deny, Some("sts")) => (403, "InvalidClientTokenId"),
        (Failure::Deny, Some("ec2")) => (403, "UnauthorizedOperation"),
        (Failure::Deny, Some("iam" | "route53")) => (403, "AccessDenied"),
        (Failure::Deny, _) => (403, "AccessDeniedException"),
        (Failure::Error, _) => (500, "InternalServerError"),
        (Failure::NotInRegion, _) => (400, "BadRequest"),
    };
    respond(route, refuse(status, code, "the world says so"))
}

fn respond(route: &Route, answer: Answer) -> Response {
    let (service, operation) = route.name.split_once(':').unwrap_or_default();
    let error = |code, message| json!({"Code": code, "Message": message});
    match (service, answer) {
        ("ec2" | "iam" | "route53" | "sts" | "sns", Ok(reply)) => {
            xml::response(200, &format!("{operation}Response"), &reply)
        }
        ("ec2", Err(Refusal(status, code, message))) => xml::response(
            status,
            "Response",
            &json!({"Errors": {"Error": error(code, message)}}),
        ),
        ("iam" | "route53" | "sts" | "sns", Err(Refusal(status, code, message))) => xml::response(
            status,
            "ErrorResponse",
            &json!({"Error": error(code, message)}),
        ),
        (_, Ok(reply)) => Response::json(200, &reply),
        (_, Err(Refusal(status, code, message))) => Response::json(
            status,
            &json!({"__type": code, "ErrorCode": code, "Message": message, "message": message}),
        )
        .with("x-amzn-errortype", code),
    }
}

fn unknown(operation: &str) -> Answer {
    refuse(
        400,
        "UnsupportedOperation",
        format!("the sandbox does not serve {operation}"),
    )
}

/// Tags as a list of objects with these two member names.
fn tag_list(tags: &Tags, key: &str, value: &str) -> Value {
    tags.iter()
        .map(|pair| json!({key: pair.0, value: pair.1}))
        .collect()
}

fn tags_in(list: &Value, key: &str, value: &str) -> Tags {
    let text = |tag: &Value, member: &str| tag[member].as_str().unwrap_or_default().to_owned();
    list.as_array()
        .into_iter()
        .flatten()
        .map(|tag| (text(tag, key), text(tag, value)))
        .collect()
}

/// Adds tags under AWS's rules. Every service but EC2 allows only some characters.
fn add_tags(tags: &mut Tags, new: Tags, any_character: bool) -> Answer {
    let allowed = |text: &str| {
        any_character
            || text
                .chars()
                .all(|c| c.is_alphanumeric() || " _.:/=+-@".contains(c))
    };
    let is_valid = |key: &str, value: &str| {
        (1..=128).contains(&key.chars().count())
            && value.chars().count() <= 256
            && !key.starts_with("aws:")
            && allowed(key)
            && allowed(value)
    };
    if new.is_empty() || !new.iter().all(|(key, value)| is_valid(key, value)) {
        return refuse(
            400,
            if any_character {
                "InvalidParameterValue"
            } else {
                "BadRequest"
            },
            "a tag is not valid",
        );
    }
    if tags
        .keys()
        .chain(new.keys().filter(|key| !tags.contains_key(*key)))
        .filter(|key| !key.starts_with("aws:"))
        .count()
        > 50
    {
        return refuse(400, "TagLimitExceeded", "a resource has at most 50 tags");
    }
    tags.extend(new);
    Ok(json!({}))
}

impl Sandbox {
    fn zone_of(&self, subnet: &str) -> String {
        let known = self.aws.zones.get(subnet).cloned();
        known.unwrap_or_else(|| format!("{}a", self.world.aws.region))
    }

    /// Empty if there is no such mount target.
    fn interface_id(&self, mount_target: &str) -> String {
        self.aws.ids.get(mount_target).cloned().unwrap_or_default()
    }

    /// An interface that exists by now, with the id of what has it and its VPC.
    pub(super) fn interface(&self, id: &str) -> Option<(&str, &str, &Interface)> {
        let (account, (owner, key)) = (&self.world.aws, self.aws.interfaces.get(id)?);
        let (vpc, interface) = match account.file_systems.get(owner) {
            Some(file_system) => (&file_system.vpc, file_system.endpoints.get(key)?),
            None => account
                .nodes
                .get(owner)
                .map(|node| (&node.vpc, &node.interface))?,
        };
        (interface.appears_after <= self.elapsed()).then_some((owner, vpc, interface))
    }

    fn interface_mut(&mut self, id: &str) -> Option<&mut Interface> {
        self.interface(id)?;
        self.supersede(id);
        self.remember_tags(id);
        let (account, (owner, key)) = (&mut self.world.aws, self.aws.interfaces.get(id)?);
        match account.file_systems.get_mut(owner) {
            Some(file_system) => file_system.endpoints.get_mut(key),
            None => account.nodes.get_mut(owner).map(|node| &mut node.interface),
        }
    }

    /// Replaces an interface's whole list. The codes are for an unknown group and for too many.
    fn replace_groups(
        &mut self,
        id: &str,
        groups: Vec<String>,
        [not_found, too_many]: [&'static str; 2],
    ) -> Answer {
        let (account, vpc) = (&self.world.aws, self.interface(id).map(|(_, vpc, _)| vpc));
        if let Some(odd) = groups
            .iter()
            .filter(|group| account.foreign_owner(group).is_none())
            .find(|group| account.groups.get(*group).map(|found| found.vpc.as_str()) != vpc)
        {
            return refuse(
                400,
                not_found,
                format!("there is no group {odd} in this VPC"),
            );
        }
        match groups.len() {
            0 => return refuse(400, "BadRequest", "the list of groups is empty"),
            count if count > account.max_groups => {
                return refuse(
                    400,
                    too_many,
                    format!("at most {} groups fit", account.max_groups),
                );
            }
            _ if self.world.faults.revert_groups => {}
            _ => self
                .interface_mut(id)
                .into_iter()
                .for_each(|interface| interface.groups.clone_from(&groups)),
        }
        Ok(json!({}))
    }
}
