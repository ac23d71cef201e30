//! What happens to a world while it is served: other people's changes, failed calls and throttling.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::fault::Fault;
use super::world::World;
use super::{Request, Sandbox};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faults {
    /// Calls that are not permitted.
    pub deny: Vec<String>,
    /// Whether the credentials do not work at all.
    pub deny_all: bool,
    /// Reads of Kubernetes objects that are not permitted, such as `get nodes` or `list events in shop`.
    pub deny_kubernetes: Vec<String>,
    /// Each call may be made this often in a second, with a burst of as many.
    pub calls_per_second: Option<f64>,
    /// The most items in a page of any list.
    pub page_size: Option<usize>,
    /// Added to each reply over HTTP, in real time.
    pub latency_ms: u64,
    /// Calls that go wrong every time.
    pub always: Vec<Lasting>,
    /// Lists whose page tokens go round in a circle.
    pub cycling_tokens: Vec<String>,
    /// For this many seconds after a change, EC2 describes an interface as it was before.
    pub interface_lag: f64,
    /// Whether a rival undoes every change to a list of groups at once.
    pub revert_groups: bool,
}

/// A fault of every call with one name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lasting {
    pub call: String,
    /// Limits it to requests that have this text in their path, query or body.
    pub mentioning: Option<String>,
    pub fail: Fault,
}

impl Lasting {
    fn applies_to(&self, call: &str, request: &Request) -> bool {
        self.call == call
            && self.mentioning.as_ref().is_none_or(|text| {
                request.target.contains(text)
                    || String::from_utf8_lossy(&request.body).contains(text)
            })
    }
}

impl Faults {
    /// Every call that is named here.
    pub fn calls(&self) -> impl Iterator<Item = &String> {
        let lasting = self.always.iter().map(|fault| &fault.call);
        self.deny.iter().chain(&self.cycling_tokens).chain(lasting)
    }

    /// Whether a call is always denied for the resource with this id.
    pub fn denies(&self, call: &str, id: &str) -> bool {
        self.always.iter().any(|lasting| {
            lasting.call == call
                && matches!(lasting.fail, Fault::Deny)
                && lasting.mentioning.as_deref() == Some(id)
        })
    }

    /// The token that follows `token`, if this call's tokens cycle. Both sort before every id, so each gives the
    /// first page again.
    pub fn cycling_token(&self, call: &str, token: Option<&str>) -> Option<&'static str> {
        let cycles = self.cycling_tokens.iter().any(|name| name == call);
        cycles.then_some(if token == Some("-a") { "-b" } else { "-a" })
    }

    pub fn page_size(&self, asked: Option<usize>, default: usize) -> usize {
        asked
            .unwrap_or(default)
            .min(self.page_size.unwrap_or(usize::MAX))
    }
}

/// An error that a cloud answers with.
#[derive(Clone, Copy, Debug)]
pub enum Failure {
    Throttle,
    Deny,
    Error,
    NotInRegion,
}

/// Something that happens once: at a time, before an event, or before or after a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub at: Option<f64>,
    pub before_event: Option<usize>,
    pub before_call: Option<String>,
    pub after_call: Option<String>,
    /// Seconds between `after_call` and the patch.
    pub delay: Option<f64>,
    /// Which of the calls with that name; the first if not given.
    pub nth: Option<usize>,
    pub patch: Map<String, Value>,
    pub fail: Option<Fault>,
}

impl Step {
    pub fn check(&self) -> Result<(), String> {
        let (before, after) = (self.before_call.is_some(), self.after_call.is_some());
        let moments = [
            self.at.is_some(),
            self.before_event.is_some(),
            before,
            after,
        ];
        let mistake = if moments.into_iter().filter(|given| *given).count() != 1 {
            "it needs one of at, before_event, before_call and after_call"
        } else if self.nth.is_some() && !before && !after {
            "only before_call and after_call take nth"
        } else if self.fail.is_some() && !before {
            "only before_call takes fail"
        } else if self.delay.is_some() && !after {
            "only after_call takes delay"
        } else {
            return Ok(());
        };
        Err(mistake.to_owned())
    }
}

pub struct Progress {
    to_come: Vec<Step>,
    /// For each call, how often it was made, its tokens, and when those were counted.
    usage: HashMap<String, (usize, f64, f64)>,
}

impl Progress {
    pub fn of(world: &World) -> Self {
        Self {
            to_come: world.script.clone(),
            usage: HashMap::new(),
        }
    }
}

impl Sandbox {
    /// Runs the steps that are due before a call, and says if the call is to fail.
    pub(super) fn interfere(&mut self, call: &str, request: &Request) -> Option<Fault> {
        let (now, rate) = (self.elapsed(), self.world.faults.calls_per_second);
        let (made, tokens, counted_at) =
            self.progress
                .usage
                .entry(call.to_owned())
                .or_insert((0, f64::MAX, now));
        *made += 1;
        let throttled = rate.is_some_and(|rate| {
            (*tokens, *counted_at) = (
                (*tokens + (now - *counted_at) * rate).min(rate.max(1.0)),
                now,
            );
            let empty = *tokens < 1.0;
            *tokens -= if empty { 0.0 } else { 1.0 };
            empty
        });
        let made = *made;
        let scripted = self.run_script(|step, now| {
            step.at.is_some_and(|at| at <= now)
                || step.before_call.as_deref() == Some(call) && step.nth.unwrap_or(1) == made
        });
        let denied =
            self.world.faults.deny_all || self.world.faults.deny.iter().any(|name| name == call);
        let mut lasting = self.world.faults.always.iter();
        let lasting = lasting.find(|fault| fault.applies_to(call, request));
        scripted
            .or(lasting.map(|fault| fault.fail))
            .or(denied.then_some(Fault::Deny))
            .or(throttled.then_some(Fault::Throttle))
    }

    /// Gives a time to the steps that follow this call, and runs those that have no delay.
    pub(super) fn follow(&mut self, call: &str) {
        let now = self.elapsed();
        let made = self.progress.usage.get(call).map(|(made, ..)| *made);
        let mut follows = false;
        for step in &mut self.progress.to_come {
            if step.after_call.as_deref() == Some(call) && Some(step.nth.unwrap_or(1)) == made {
                step.at = Some(now + step.delay.unwrap_or(0.0));
                follows = true;
            }
        }
        if follows {
            self.run_script(|step, now| step.at.is_some_and(|at| at <= now));
        }
    }

    pub(super) fn run_script(&mut self, is_due: impl Fn(&Step, f64) -> bool) -> Option<Fault> {
        let now = self.elapsed();
        let due: Vec<Step> = self
            .progress
            .to_come
            .extract_if(.., |step| is_due(step, now))
            .collect();
        for step in &due {
            if let Err(cause) = self.patch(&Value::Object(step.patch.clone())) {
                eprintln!(
                    "the sandbox passed over a step of its script: {}",
                    cause.escape_debug()
                );
            }
        }
        due.iter().find_map(|step| step.fail)
    }
}
