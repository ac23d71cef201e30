//! What happens to a world while it is served: other people's changes, failed calls and throttling.

use std::collections::HashMap;

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use super::Sandbox;
use super::world::World;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Faults {
    /// Calls that are not permitted.
    pub deny: Vec<String>,
    /// Each call may be made this often in a second, with a burst of as many.
    pub calls_per_second: Option<f64>,
    /// The most items in a page of any list.
    pub page_size: Option<usize>,
    /// Added to each reply over HTTP, in real time.
    pub latency_ms: u64,
}

impl Faults {
    pub fn page_size(&self, asked: Option<usize>, default: usize) -> usize {
        asked
            .unwrap_or(default)
            .min(self.page_size.unwrap_or(usize::MAX))
    }
}

#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Failure {
    Throttle,
    Deny,
    Error,
}

/// Something that happens once: at a time, before an event, or before a call.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Step {
    pub at: Option<f64>,
    pub before_event: Option<usize>,
    pub before_call: Option<String>,
    /// Which of the calls with that name; the first if not given.
    pub nth: Option<usize>,
    pub patch: Map<String, Value>,
    pub fail: Option<Failure>,
}

impl Step {
    pub fn check(&self) -> Result<(), String> {
        match (self.at, self.before_event, &self.before_call) {
            (None, None, Some(_)) => Ok(()),
            (Some(_), None, None) | (None, Some(_), None) if self.fail.is_none() && self.nth.is_none() => Ok(()),
            _ => {
                Err("it needs one of at, before_event and before_call, and only before_call takes nth and fail"
                    .to_owned())
            }
        }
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
    pub(super) fn interfere(&mut self, call: &str) -> Option<Failure> {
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
        let denied = self.world.faults.deny.iter().any(|name| name == call);
        scripted
            .or(denied.then_some(Failure::Deny))
            .or(throttled.then_some(Failure::Throttle))
    }

    pub(super) fn run_script(&mut self, is_due: impl Fn(&Step, f64) -> bool) -> Option<Failure> {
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
