//! The way through the real SDKs and clients, and the sandbox. Only the socket is replaced.

use std::rc::Rc;

use aws_config::{BehaviorVersion, Region, SdkConfig};
use aws_sdk_ec2::config::{Credentials, IdentityCache, SharedCredentialsProvider};
use aws_smithy_runtime_api::client::http::{
    HttpConnector, HttpConnectorFuture, SharedHttpConnector, http_client_fn,
};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use axum::http::{HeaderMap, Uri};
use serde_json::{Value, json};

use super::life::{self, Disguise, Phase};
use super::picture::{Holding, Picture};
use super::setup::{GROUPS, SUBNET, Setup};
use super::stage::{Call, Line, Refusal, Stage, is_read};
use super::story::NetworkPath;
use crate::aws::Aws;
use crate::core::config::Config;
use crate::engine::{Provider, Run};
use crate::oci::Oci;
use crate::oci::auth::{Identity, Secret};
use crate::sandbox::oci::world::Tenancy;
use crate::sandbox::script::Failure;
use crate::sandbox::world::World;
use crate::sandbox::{Request, Response, Sandbox, ThrowawayKey};
use crate::support::clock::Clock;
use crate::support::http::Reply;

/// Nothing listens here, and no request is sent: the wire takes each one.
const NOWHERE: &str = "http://127.0.0.1:1";

pub struct AwsWire;

impl NetworkPath for AwsWire {
    fn provider(&self, line: Line, run: Run) -> impl Provider {
        let world = first_world(line.stage().setup);
        let connector = SharedHttpConnector::new(Wire { line, world });
        let credentials = Credentials::new("dummy", "dummy", None, None, "simulation");
        let sdk = SdkConfig::builder()
            .behavior_version(BehaviorVersion::latest())
            .region(Region::new("us-east-1"))
            .endpoint_url(NOWHERE)
            .credentials_provider(SharedCredentialsProvider::new(credentials))
            .identity_cache(IdentityCache::no_cache())
            .http_client(http_client_fn(move |_, _| connector.clone()));
        Aws::new(sdk.build(), run)
    }
}

/// A key is slow to make, so all stories share one.
pub struct OciWire {
    key: ThrowawayKey,
    oci: Oci,
}

impl OciWire {
    pub fn new() -> Self {
        let key = ThrowawayKey::generate().unwrap();
        let identity = Identity::api_key(
            "r",
            Tenancy::default().id(),
            ThrowawayKey::id(),
            Secret::Value(key.private_pem.clone()),
        );
        let mut oci = Oci::new(
            identity,
            NOWHERE.parse().ok(),
            Run::new(Config::default(), Clock::Real),
        )
        .unwrap();
        oci.compartment = Some(Tenancy::default().compartment().to_owned());
        Self { key, oci }
    }
}

impl NetworkPath for OciWire {
    fn provider(&self, line: Line, run: Run) -> impl Provider {
        let mut world = first_world(line.stage().setup);
        self.key.trust_in(&mut world);
        let (wire, mut oci) = (Rc::new(Wire { line, world }), self.oci.with(run));
        oci.transport = Some(Rc::new(move |request| {
            let wire = wire.clone();
            Box::pin(async move { Ok(wire.carry_for_oci(request).await) })
        }));
        oci
    }
}

/// The storage's surroundings, and the storage with nothing on it yet.
fn first_world(setup: Setup) -> World {
    let rule = match setup.disguise {
        Some(Disguise::InAnotherAccount) => "all sg-theirs",
        _ => "all 10.0.0.0/16",
    };
    let describe = |(name, clusters)| {
        (
            setup.group(name),
            json!({"name": name, "tags": {"mountlink:storage-for": clusters}, "ingress": [rule]}),
        )
    };
    let (mut groups, id) = (
        Value::from_iter(GROUPS.map(describe)),
        setup.resource().id.to_string(),
    );
    let network = if setup.is_aws() { "vpc" } else { "vcn" };
    groups[setup.group("elsewhere")] =
        json!({"name": "elsewhere", "tags": {"mountlink:storage-for": "prod"}, network: "other"});
    let world = if setup.is_aws() {
        json!({"aws": {"groups": groups, "unseen_groups": ["sg-theirs"], "file_systems": {id: {"kind": setup.kind}}}})
    } else {
        json!({"oci": {"groups": groups, "subnets": {SUBNET: {}}, "mount_targets": {id: {"subnet": SUBNET}}}})
    };
    serde_json::from_value(world).unwrap()
}

fn painted(mut world: World, picture: &Picture) -> World {
    for (id, Holding { groups, tags }) in picture.endpoints.clone() {
        let groups = Vec::from_iter(groups);
        if let Some(file_system) = world.aws.file_systems.values_mut().next() {
            let interface = serde_json::from_value(json!({"groups": groups, "tags": tags}));
            file_system.endpoints.insert(id, interface.unwrap());
            file_system.tags = picture.storage_tags().clone();
        } else {
            let mount_target = world.oci.mount_targets.get_mut(&id).unwrap();
            (mount_target.groups, mount_target.tags) = (groups, tags);
        }
    }
    world
}

fn in_phase(mut world: World, setup: Setup, phase: Phase) -> World {
    let part = life::clusters_in_world(setup, phase);
    fn member<T: serde::de::DeserializeOwned>(part: &Value, name: &str) -> T {
        serde_json::from_value(part[name].clone()).unwrap()
    }
    if setup.is_aws() {
        (world.aws.clusters, world.aws.nodes) = (member(&part, "clusters"), member(&part, "nodes"));
    } else {
        world.oci.clusters = member(&part, "clusters");
        world.oci.node_pools = member(&part, "node_pools");
        world.oci.instances = member(&part, "instances");
    }
    world
}

fn picture_of(world: World) -> Picture {
    let holding = |groups: Vec<String>, tags| Holding {
        groups: groups.into_iter().collect(),
        tags,
    };
    if let Some(file_system) = world.aws.file_systems.into_values().next() {
        let endpoints = file_system
            .endpoints
            .into_iter()
            .map(|(id, found)| (id, holding(found.groups, found.tags)));
        return Picture {
            endpoints: endpoints.collect(),
            file_system_tags: Some(file_system.tags),
        };
    }
    let endpoints = world
        .oci
        .mount_targets
        .into_iter()
        .map(|(id, found)| (id, holding(found.groups, found.tags)));
    Picture {
        endpoints: endpoints.collect(),
        file_system_tags: None,
    }
}

/// The endpoints that a request or a reply names, as mount targets or as interfaces.
fn named_in(picture: &Picture, text: &str) -> Vec<String> {
    picture
        .endpoints
        .keys()
        .filter(|id| text.contains(id.rsplit('-').next().unwrap()))
        .cloned()
        .collect()
}

#[derive(Clone)]
struct Wire {
    line: Line,
    world: World,
}

impl Wire {
    async fn carry(&self, request: Request) -> Response {
        let name = Sandbox::name_of(&request).unwrap();
        match self
            .line
            .carry(&name, |stage, call| {
                self.serve(stage, call, &name, &request)
            })
            .await
        {
            Ok(response) => response,
            Err(Refusal::Throttled) => Sandbox::failure(&request, Failure::Throttle).unwrap(),
            Err(Refusal::Failed) => Sandbox::failure(&request, Failure::Error).unwrap(),
        }
    }

    /// Has a sandbox that shows the right moment answer the request.
    fn serve(&self, stage: &mut Stage, call: &Call, name: &str, request: &Request) -> Response {
        let is_read = is_read(name);
        if [
            "eks:DescribeCluster",
            "ec2:DescribeInstances",
            "oci:ListClusters",
        ]
        .contains(&name)
        {
            stage.showed_cluster(call);
        }
        let reads_endpoints = [
            "ec2:DescribeNetworkInterfaces",
            "oci:GetMountTarget",
            "oci:ListMountTargets",
        ]
        .contains(&name);
        let moment = if is_read {
            stage.moment_for(call, reads_endpoints)
        } else {
            stage.checker.latest()
        };
        let world = painted(self.world.clone(), stage.checker.picture(moment));
        let world = in_phase(world, stage.setup, stage.phase_for(call));
        let mut sandbox = Sandbox::new(world, stage.clock.clone());
        let response = sandbox.handle(request);
        if reads_endpoints {
            for endpoint in named_in(stage.checker.now(), &response.body) {
                stage.showed(call, &endpoint, moment);
            }
        } else if !is_read && response.status < 300 {
            let text = format!(
                "{} {}",
                request.target,
                String::from_utf8_lossy(&request.body)
            );
            let endpoint = named_in(stage.checker.now(), &text).pop();
            let has_list = name.contains(":Modify") || name.contains(":Update");
            stage.commit(
                call,
                endpoint.as_deref(),
                has_list,
                picture_of(sandbox.world),
            );
        }
        response
    }

    async fn carry_for_oci(&self, request: reqwest::Request) -> Reply {
        let target = &request.url().as_str()[NOWHERE.len()..];
        let body = request
            .body()
            .and_then(reqwest::Body::as_bytes)
            .unwrap_or_default()
            .to_vec();
        let response = self
            .carry(Request::new(
                request.method().as_str(),
                target,
                request.headers().clone(),
                body,
            ))
            .await;
        let headers = header_map(
            response
                .headers
                .iter()
                .map(|(name, value)| (*name, value.as_str())),
        );
        Reply {
            status: response.status.try_into().unwrap(),
            headers,
            body: response.body.into(),
        }
    }
}

fn header_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> HeaderMap {
    pairs
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

impl std::fmt::Debug for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "actor {}", self.line.actor)
    }
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (wire, uri) = (self.clone(), request.uri().parse::<Uri>().unwrap());
        let (headers, body) = (
            header_map(request.headers().iter()),
            request.body().bytes().unwrap_or_default().to_vec(),
        );
        let request = Request::new(
            request.method(),
            uri.path_and_query().unwrap().as_str(),
            headers,
            body,
        );
        HttpConnectorFuture::new(async move {
            let answer = wire.carry(request).await;
            let mut response =
                HttpResponse::new(answer.status.try_into().unwrap(), answer.body.into());
            for (name, value) in answer.headers {
                response.headers_mut().insert(name, value);
            }
            Ok(response)
        })
    }
}
