//! A local cloud that speaks the real wire protocols, so that the real SDKs and clients run unchanged against it.
//!
//! It shares no logic with the planners, and is as strict as the clouds are known to be. `docs/reference/sandbox.md` describes
//! the world file.

pub mod aws;
pub mod fault;
mod gcp;
mod message;
pub mod oci;
pub mod rule;
pub mod script;
pub mod server;
pub mod tag_changes;
pub mod world;

use std::collections::BTreeMap;
use std::time::Duration;

use jiff::Timestamp;
use serde_json::Value;

use self::fault::Delivery;
use self::script::{Failure, Progress};
use self::world::{Tags, World};
use crate::support::clock::Clock;

pub use self::message::{Request, Response};
pub use self::oci::keys::ThrowawayKey;

/// The scenario that `replay` runs when it is given none.
pub const EXAMPLE_WORLD: &str = include_str!("../../events/efs-three-mount-targets/world.yaml");
pub const EXAMPLE_EVENTS: &str = include_str!("../../events/efs-three-mount-targets/events.json");

/// The clients of Oracle's Terraform provider whose calls are served.
pub const OCI_CLIENTS: [&str; 5] = [
    "file_storage.FileStorage",
    "lustre_file_storage.LustreFileStorage",
    "core.VirtualNetwork",
    "identity.Identity",
    "containerengine.ContainerEngine",
];

/// A call that a request was recognised as.
struct Route {
    /// `service:Operation`, which on AWS is its name in IAM.
    name: String,
    /// What the `*` in its path stood for.
    ids: Vec<String>,
}

type Fail = fn(&Route, Failure) -> Response;
type Serve = fn(&mut Sandbox, &Request, &Route) -> Response;

/// The call that a request is, and how its cloud fails and serves one.
fn recognise(request: &Request) -> Option<(Route, Fail, Serve)> {
    let on = |route: Option<Route>, fail: Fail, serve: Serve| Some((route?, fail, serve));
    on(aws::route(request), aws::fail, aws::serve)
        .or_else(|| on(oci::route(request), oci::fail, oci::serve))
        .or_else(|| on(gcp::route(request), gcp::fail, gcp::serve))
}

pub struct Sandbox {
    pub world: World,
    /// Every call so far, in order.
    pub calls: Vec<String>,
    /// The path and query of each of those calls.
    targets: Vec<String>,
    /// How many calls there have ever been, which numbers the request ids.
    served: u64,
    clock: Clock,
    started: Timestamp,
    skipped: Duration,
    progress: Progress,
    /// The tags of what calls have written to, as they were before.
    earlier_tags: BTreeMap<String, Tags>,
    aws: aws::State,
    gcp: gcp::State,
}

impl Sandbox {
    pub fn new(world: World, clock: Clock) -> Self {
        let (aws, progress) = (aws::State::of(&world.aws), Progress::of(&world));
        Self {
            world,
            calls: Vec::new(),
            targets: Vec::new(),
            served: 0,
            started: clock.now(),
            clock,
            skipped: Duration::ZERO,
            progress,
            earlier_tags: BTreeMap::new(),
            aws,
            gcp: gcp::State::default(),
        }
    }

    /// Seconds since the world began.
    fn elapsed(&self) -> f64 {
        self.clock.now().duration_since(self.started).as_secs_f64() + self.skipped.as_secs_f64()
    }

    /// Changes the world with a JSON merge patch, as somebody else's tool would.
    pub fn patch(&mut self, patch: &Value) -> Result<(), String> {
        let patched = self.world.patched(patch)?;
        self.lag_behind(&patched.aws);
        self.world = patched;
        self.aws.index(&self.world.aws);
        Ok(())
    }

    /// Runs the steps of the script that come before the event with this number, counted from 1.
    pub fn announce_event(&mut self, number: usize) {
        self.run_script(|step, _| step.before_event == Some(number));
    }

    fn deliver(&mut self, request: &Request) -> Delivery {
        self.targets.push(request.target.clone());
        let Some((route, fail, serve)) = recognise(request) else {
            self.calls
                .push(format!("unknown:{} {}", request.method, request.path));
            return Delivery::Reply(Response::text(501, "the sandbox does not serve this call"));
        };
        self.calls.push(route.name.clone());
        self.served += 1;
        let delivery = match self.interfere(&route.name, request) {
            Some(fault) => fault.deliver(
                || serve(self, request, &route),
                |failure| fail(&route, failure),
            ),
            None => Delivery::Reply(serve(self, request, &route)),
        };
        self.follow(&route.name);
        let header = match route.name.split(':').next() {
            Some("gke") => return delivery,
            Some("oci") => "opc-request-id",
            _ => "x-amzn-requestid",
        };
        match delivery {
            Delivery::Reply(response) => {
                Delivery::Reply(response.with(header, format!("sandbox-request-{}", self.served)))
            }
            other => other,
        }
    }
}

/// What the simulation needs to come between a request and its answer.
#[cfg(test)]
impl Sandbox {
    /// Answers a request. With no connection to hold or to close, a call that gets no reply gets a gateway's error.
    pub fn handle(&mut self, request: &Request) -> Response {
        match self.deliver(request) {
            Delivery::Reply(response) => response,
            Delivery::Silence => Response::text(504, ""),
            Delivery::Closed => Response::text(502, ""),
        }
    }

    pub fn name_of(request: &Request) -> Option<String> {
        recognise(request).map(|(route, ..)| route.name)
    }

    pub fn failure(request: &Request, failure: Failure) -> Option<Response> {
        recognise(request).map(|(route, fail, _)| fail(&route, failure))
    }
}
