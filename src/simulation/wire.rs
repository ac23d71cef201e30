//! Carries each actor's requests to the sandbox without a socket, and lets the seed delay, fail, cut or age each one.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::atomic::Ordering;
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use aws_smithy_runtime_api::client::http::{HttpConnector, HttpConnectorFuture};
use aws_smithy_runtime_api::client::orchestrator::{HttpRequest, HttpResponse};
use aws_smithy_types::body::SdkBody;
use axum::http::HeaderMap;
use jiff::Timestamp;

use super::checker::{Checker, Picture};
use super::plant::Plant;
use super::{Dice, setup};
use crate::clock::Clock;
use crate::core::outcome::Problem;
use crate::http::Reply;
use crate::sandbox::script::Failure;
use crate::sandbox::world::World;
use crate::sandbox::{Request, Response, Sandbox};

/// How long after a write a read may still show the state before it.
const LAG: Duration = Duration::from_secs(1);
const CALL_MICROSECONDS: i64 = 20_000;

/// What all the actors of one story share.
pub struct Stage {
    pub sandbox: Sandbox,
    pub checker: Checker,
    pub dice: Dice,
    pub clock: Clock,
    pub plant: Option<Plant>,
    /// The chance of a fault at each call, in percent.
    pub storm: usize,
    /// Cuts at this call of the story, before or after it takes effect.
    pub cut_at: Option<(usize, bool)>,
    pub releasers: BTreeSet<usize>,
    pub troubled: BTreeSet<usize>,
    pub dead: BTreeSet<usize>,
    pub trace: Vec<String>,
    pub counts: BTreeMap<&'static str, usize>,
    /// The world before the latest write, and until when a read may show it.
    pub lagging: Option<(World, Timestamp)>,
    /// For plants: the world as an actor imagines it, and the request that it holds back.
    pub imagined: BTreeMap<usize, (World, Option<Request>)>,
}

impl Stage {
    pub fn count(&mut self, what: &'static str) {
        *self.counts.entry(what).or_default() += 1;
    }

    pub fn total(&self, what: &str) -> usize {
        self.counts.get(what).copied().unwrap_or(0)
    }

    pub fn before_write(&mut self) {
        self.lagging = Some((self.sandbox.world.clone(), self.clock.after(LAG)));
    }

    /// `None` if the actor dies at this call.
    fn serve(&mut self, actor: usize, request: Request) -> Option<Response> {
        if let Clock::Virtual(micros) = &self.clock {
            micros.fetch_add(CALL_MICROSECONDS, Ordering::Relaxed);
        }
        let call = Sandbox::name_of(&request).unwrap();
        let is_write = ![":Describe", ":List", ":Get"]
            .iter()
            .any(|word| call.contains(word));
        let faults = [
            "cut before",
            "cut after",
            "throttled",
            "throttled",
            "error before",
            "error after",
            "stale read",
            "stale read",
            "stale read",
        ];
        let fault = match self.cut_at {
            Some((at, after)) if at == self.total("calls") => faults[usize::from(after)],
            _ if self.dice.chance(self.storm) => faults[self.dice.below(faults.len())],
            _ => "",
        };
        self.count("calls");
        self.trace.push(format!("{actor} {call} {fault}"));
        let stale = self
            .lagging
            .as_ref()
            .filter(|(_, until)| fault == "stale read" && !is_write && self.clock.now() < *until)
            .map(|(world, _)| world.clone());
        if !fault.is_empty() && (fault != "stale read" || stale.is_some()) {
            self.count(fault);
            self.troubled.insert(actor);
        }
        let (throttled, failed) = (
            Sandbox::failure(&request, Failure::Throttle),
            Sandbox::failure(&request, Failure::Error),
        );
        let response = match fault {
            "cut before" => None,
            "throttled" => throttled,
            "error before" => return failed,
            _ if is_write => Some(self.write(actor, request)),
            _ => Some(self.read(actor, &call, &request, stale)),
        };
        if fault.starts_with("cut") {
            self.dead.insert(actor);
            return None;
        }
        if fault == "error after" {
            failed
        } else {
            response
        }
    }

    fn read(
        &mut self,
        actor: usize,
        call: &str,
        request: &Request,
        stale: Option<World>,
    ) -> Response {
        let shows_endpoints =
            ["ec2:DescribeNetworkInterfaces", "oci:GetMountTarget"].contains(&call);
        if let Some((world, _)) = self.imagined.get(&actor).filter(|_| shows_endpoints) {
            return Sandbox::new(world.clone(), self.clock.clone()).handle(request);
        }
        let mut old = stale.map(|world| self.sandbox.showing(world));
        let source = old.as_mut().unwrap_or(&mut self.sandbox);
        let mut response = source.handle(request);
        if shows_endpoints {
            self.checker.read(
                actor,
                self.checker.now.named_in(&response.body),
                &Picture::of(&mut source.world),
            );
        }
        match self.plant {
            Some(Plant::LooseMatch) => response.body = response.body.replace("prod-2", "prod"),
            Some(Plant::WritesEveryTime) => {
                response.body = response.body.replace("held ", "pending ")
            }
            _ => {}
        }
        response
    }

    fn write(&mut self, actor: usize, mut request: Request) -> Response {
        let text = format!(
            "{} {}",
            request.target,
            String::from_utf8_lossy(&request.body)
        );
        if self.plant == Some(Plant::AttachBeforeRecord) && text.contains("pending") {
            let mut imagined = self.sandbox.showing(self.sandbox.world.clone());
            let response = imagined.handle(&request);
            self.imagined.insert(actor, (imagined.world, Some(request)));
            return response;
        }
        if self.plant == Some(Plant::NoIfMatch) {
            request.headers.remove("if-match");
        }
        self.before_write();
        let response = self.sandbox.handle(&request);
        self.count(if response.status == 412 {
            "lost if-match"
        } else {
            "writes"
        });
        for (_, groups, tags) in setup::endpoints(&mut self.sandbox.world) {
            match self.plant {
                Some(Plant::ReplaceForUnion) if groups.len() > 2 => {
                    groups.retain(|group| group != "sg-default")
                }
                Some(Plant::ReplacesTags) => tags.retain(|key, _| key.starts_with("mountlink:")),
                _ => {}
            }
        }
        let (endpoint, after) = (
            self.checker.now.named_in(&text).pop(),
            Picture::of(&mut self.sandbox.world),
        );
        self.trace.push(format!(
            "  {} {:?}",
            response.status,
            setup::endpoints(&mut self.sandbox.world)
        ));
        self.checker
            .we_wrote(actor, self.releasers.contains(&actor), endpoint, after);
        if let Some((_, Some(held_back))) = self.imagined.remove(&actor) {
            self.sandbox.handle(&held_back);
        }
        if self.plant == Some(Plant::NoSecondRead) && text.contains("pending") {
            self.imagined
                .insert(actor, (self.sandbox.world.clone(), None));
        }
        response
    }
}

/// One actor's line to the stage.
#[derive(Clone)]
pub struct Wire {
    pub stage: Arc<Mutex<Stage>>,
    pub actor: usize,
}

impl std::fmt::Debug for Wire {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(f, "actor {}", self.actor)
    }
}

impl Wire {
    pub fn stage(&self) -> MutexGuard<'_, Stage> {
        self.stage.lock().unwrap()
    }

    /// Lets the others go on for up to this many turns.
    pub async fn dawdle(&self, most: usize) {
        let turns = self.stage().dice.below(most + 1);
        for _ in 0..turns {
            tokio::task::yield_now().await;
        }
    }

    async fn carry(&self, request: Request) -> Response {
        let stalls = self.stage().dice.chance(4);
        self.dawdle(if stalls { 60 } else { 2 }).await;
        let response = Some(request)
            .filter(|_| !self.stage().dead.contains(&self.actor))
            .and_then(|request| self.stage().serve(self.actor, request));
        match response {
            Some(response) => response,
            None => std::future::pending().await,
        }
    }

    pub async fn carry_oci(&self, request: reqwest::Request) -> Result<Reply, Problem> {
        let target = &request.url().as_str()[request.url().origin().ascii_serialization().len()..];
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
        Ok(Reply {
            status: response.status.try_into().unwrap(),
            headers,
            body: response.body.into(),
        })
    }
}

fn header_map<'a>(pairs: impl Iterator<Item = (&'a str, &'a str)>) -> HeaderMap {
    pairs
        .map(|(name, value)| (name.parse().unwrap(), value.parse().unwrap()))
        .collect()
}

impl HttpConnector for Wire {
    fn call(&self, request: HttpRequest) -> HttpConnectorFuture {
        let (wire, uri) = (
            self.clone(),
            request.uri().parse::<axum::http::Uri>().unwrap(),
        );
        let body = request.body().bytes().unwrap_or_default().to_vec();
        let request = Request::new(
            request.method(),
            uri.path_and_query().unwrap().as_str(),
            header_map(request.headers().iter()),
            body,
        );
        HttpConnectorFuture::new(async move {
            let answer = wire.carry(request).await;
            let mut response = HttpResponse::new(
                answer.status.try_into().unwrap(),
                SdkBody::from(answer.body),
            );
            for (name, value) in answer.headers {
                response.headers_mut().insert(name, value);
            }
            Ok(response)
        })
    }
}
