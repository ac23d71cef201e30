//! `doctor --deployment`: checks each hop of an event's way through a deployed function, and of its findings to people.

pub mod aws;
pub mod oci;
pub mod probe;

use jiff::{SignedDuration, Timestamp};
use serde::Deserialize;
use serde_json::Value;

use super::{Check, Health};
use crate::core::config::{Config, Mode};
use crate::core::model::error::CloudError;
use crate::core::model::ids::ResourceRef;
use crate::core::plan::outcome::Running;
use crate::core::{count, join};
use crate::engine::Provider;
use crate::engine::sweep::SWEEP_MARK;
use crate::support::config;
use crate::support::log::Line;

pub const TRAIL: &str = "trail";
const RULES: &str = "rules";
const QUEUES: &str = "queues";
const FUNCTION: &str = "function";
pub const SWEEP: &str = "sweep";
const NOTIFICATIONS: &str = "notifications";
/// The hops that a probe passes.
pub const EVENT_HOPS: [&str; 4] = [TRAIL, RULES, QUEUES, FUNCTION];

/// How old the last sweep may be, unless the deployment says.
const SWEEP_HOURS: i64 = 3;

pub trait Deployment {
    fn provider(&self) -> &impl Provider;

    fn function(&self) -> &Function;

    /// A check for each hop, in the order in which an event meets them.
    async fn hops(&self) -> Vec<Check>;

    /// The lines of the function's log that hold a word.
    async fn log(&self, word: &str, since: Timestamp) -> Result<Vec<Line>, CloudError>;

    /// Sets the probe's tag, or removes it.
    async fn set_probe(&self, storage: &ResourceRef, token: Option<&str>)
    -> Result<(), CloudError>;

    /// The hop at which a probe ended, for all that the log does not show.
    async fn trace(&self, storage: &ResourceRef, since: Timestamp) -> Check;
}

/// What each cloud says of a function.
pub struct Function {
    pub name: String,
    variables: Value,
    /// Without a configuration file, which only the function can see.
    pub config: Result<Config, String>,
    /// The cloud's word for its state, unless it can run.
    fault: Option<String>,
    deployed: Option<Timestamp>,
}

impl Function {
    fn new(
        name: &str,
        variables: &Value,
        fault: Option<String>,
        deployed: Option<Timestamp>,
    ) -> Self {
        let variable = |key: &str| {
            variable(variables, key)
                .filter(|_| key != CONFIG_FILE)
                .map(str::to_owned)
        };
        Self {
            name: name.to_owned(),
            variables: variables.clone(),
            config: config::load_with(None, variable).map_err(|error| error.to_string()),
            fault,
            deployed,
        }
    }

    fn variable(&self, key: &str) -> Option<&str> {
        variable(&self.variables, key)
    }
}

const CONFIG_FILE: &str = "MOUNTLINK_CONFIG_FILE";

fn variable<'a>(variables: &'a Value, key: &str) -> Option<&'a str> {
    variables[key]
        .as_str()
        .filter(|text| !text.trim().is_empty())
}

/// One line for a hop: all its worst findings, with the remedy of the first. If there are none, it is as `well` says.
fn hop(name: &str, well: String, findings: impl IntoIterator<Item = Check>) -> Check {
    let mut findings = Vec::from_iter(findings);
    let Some(worst) = findings.iter().map(|finding| finding.status).max() else {
        return Health::Ok.of(name, well);
    };
    findings.retain(|finding| finding.status == worst);
    findings.dedup_by(|one, other| one.message == other.message);
    let mut messages = Vec::from_iter(findings.iter().map(|finding| &finding.message));
    if worst == Health::Warning {
        messages.insert(0, &well);
    }
    Check {
        remedy: findings.iter().find_map(|finding| finding.remedy.clone()),
        ..worst.of(name, join(messages, "; "))
    }
}

fn broken(message: String, remedy: impl Into<String>) -> Check {
    Health::Failed.of("", message).mended_by(remedy)
}

fn unread(error: &CloudError) -> Check {
    Health::Untried.of("", of_caller(error))
}

/// In a report on the function, "the role" would seem to be the function's.
fn of_caller(error: &CloudError) -> String {
    error
        .message
        .replace("the role needs", "your credentials need")
}

pub fn describe(
    Running {
        version,
        mode,
        verify,
    }: &Running,
) -> String {
    format!("version {version}, {}", settings(*mode, *verify))
}

fn settings(mode: Mode, verify: bool) -> String {
    let mode = match mode {
        Mode::Enforce => "enforce",
        Mode::Report => "report",
    };
    format!("mode {mode}, verify {}", if verify { "on" } else { "off" })
}

/// The two hops that the log shows. `findings` are the cloud's own about the function.
async fn function_and_sweep(
    deployment: &impl Deployment,
    mut findings: Vec<Check>,
    hours: i64,
    sweep_now: &str,
) -> [Check; 2] {
    let (function, now) = (
        deployment.function(),
        deployment.provider().run().clock.now(),
    );
    let since = now - SignedDuration::from_hours(hours);
    // A function that cannot start logs a line with this word.
    let (sweeps, errors) = tokio::join!(
        deployment.log(SWEEP_MARK, since),
        deployment.log("notify", since)
    );
    let running = |line: &Line| {
        Some((
            line.time,
            Running::deserialize(&line.entry[SWEEP_MARK]).ok()?,
        ))
    };
    let last = sweeps.iter().flatten().filter_map(running).next_back();
    let current = last
        .as_ref()
        .filter(|(time, _)| Some(*time) >= function.deployed);

    findings.extend(errors.as_ref().err().map(unread));
    if let Some(fault) = &function.fault {
        findings.push(broken(
            format!("the function is {fault}"),
            "wait for any update to end, or deploy it again",
        ));
    }
    let is_current = |line: &&Line| {
        Some(line.time) >= function.deployed.max(last.as_ref().map(|(time, _)| *time))
    };
    let mut errors = errors.iter().flatten().filter(is_current);
    let logged = errors.find_map(|line| line.entry["error"].as_str());
    if let Some(error) = function
        .config
        .as_ref()
        .err()
        .map(String::as_str)
        .or(logged)
    {
        findings.push(broken(
            format!("the function cannot start: {error}"),
            "correct that, and deploy again",
        ));
    }
    let own_version = env!("CARGO_PKG_VERSION");
    if current.is_some_and(|(_, running)| running.version != own_version) {
        findings.push(Health::Warning.of("", format!("this command is version {own_version}")));
    }
    let state = match (current, &function.config) {
        (Some((_, running)), _) => describe(running),
        (None, Ok(config)) if function.variable(CONFIG_FILE).is_none() => {
            format!(
                "{}; a sweep or a probe will show its version",
                settings(config.mode, config.verify)
            )
        }
        (None, _) => "a sweep or a probe will show its version and mode".to_owned(),
    };

    let sweep = match (&sweeps, &last) {
        (Err(error), _) => Health::Untried.of(SWEEP, of_caller(error)),
        (_, Some((time, _))) => {
            let when = match now.duration_since(*time).as_mins() {
                ..1 => "just now".to_owned(),
                minutes => format!("{} ago", count(minutes as usize, "minute")),
            };
            Health::Ok.of(SWEEP, format!("the last one ran {when}"))
        }
        _ if function.deployed > Some(since) => {
            Health::Warning.of(SWEEP, format!("none has run yet, and the deployment is new; to start one: {sweep_now}"))
        }
        _ => Health::Failed
            .of(SWEEP, format!("the log shows none in the last {}", count(hours as usize, "hour")))
            .mended_by(format!("check the schedule, and upgrade a function that is older than this command; to start a sweep: {sweep_now}")),
    };
    [
        hop(
            FUNCTION,
            format!("{} is active: {state}", function.name),
            findings,
        ),
        sweep,
    ]
}
