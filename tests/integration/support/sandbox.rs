//! A running `mountlink sandbox`.

use std::collections::BTreeMap;

use reqwest::Method;
use serde_json::{Value, json};

use super::{Daemon, Files, Ran, block_on, http, mountlink, scenario_file};

pub struct Sandbox {
    /// What points a program at it.
    pub variables: BTreeMap<String, String>,
    _process: Daemon,
    _files: Files,
}

impl Sandbox {
    pub fn start(world: &str) -> Self {
        let files = Files::new();
        let mut command = mountlink(&[
            "sandbox",
            "--output",
            "json",
            "--world",
            &files.add("world.yaml", world),
        ]);
        let mut process = Daemon::start(command.env("TMPDIR", files.path("")));
        Self {
            variables: serde_json::from_value(process.first_line()).unwrap(),
            _process: process,
            _files: files,
        }
    }

    /// With a scenario's world, and its configuration among the variables.
    pub fn of(scenario: &str) -> Self {
        Self::start(&scenario_file(scenario, "world.yaml"))
            .configured(&scenario_file(scenario, "config.yaml"))
    }

    pub fn configured(mut self, config: &str) -> Self {
        self.variables
            .insert("MOUNTLINK_CONFIG".to_owned(), config.to_owned());
        self
    }

    /// With one more variable for the programs that run against it.
    pub fn with(mut self, name: &str, value: &str) -> Self {
        self.variables.insert(name.to_owned(), value.to_owned());
        self
    }

    pub fn queue_url(&self, name: &str) -> String {
        format!("{}/111122223333/{name}", self.variables["AWS_ENDPOINT_URL"])
    }

    /// Starts the command line against it, and does not wait.
    pub fn spawn(&self, arguments: &[&str]) -> Daemon {
        Daemon::start(mountlink(arguments).envs(&self.variables))
    }

    /// Runs the command line with `--output json`.
    pub fn json(&self, arguments: &[&str]) -> Ran {
        self.run(&[arguments, &["--output", "json"]].concat())
    }

    /// Runs the command line against it, as against a real cloud.
    pub fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with(arguments, "")
    }

    pub fn run_with(&self, arguments: &[&str], stdin: &str) -> Ran {
        Ran::of(mountlink(arguments).envs(&self.variables), stdin.as_bytes())
    }

    fn control(&self, method: Method, path: &str, body: &Value) -> Value {
        block_on(async {
            let url = format!("{}/_sandbox/{path}", self.variables["AWS_ENDPOINT_URL"]);
            let text = http()
                .build()
                .unwrap()
                .request(method, url)
                .json(body)
                .send()
                .await
                .unwrap()
                .text()
                .await
                .unwrap();
            serde_json::from_str(&text).unwrap_or_else(|_| panic!("the sandbox said: {text}"))
        })
    }

    pub fn world(&self) -> Value {
        self.control(Method::GET, "world", &Value::Null)
    }

    pub fn patch(&self, patch: Value) {
        self.control(Method::POST, "patch", &patch);
    }

    pub fn advance(&self, seconds: u64) {
        self.control(Method::POST, "advance", &json!({"seconds": seconds}));
    }

    /// The calls since this was last asked.
    pub fn calls(&self) -> Vec<String> {
        serde_json::from_value(self.control(Method::POST, "calls", &Value::Null)).unwrap()
    }

    /// The SQS requests since this was last asked.
    pub fn queue(&self) -> Vec<Value> {
        serde_json::from_value(self.control(Method::POST, "queue", &Value::Null)).unwrap()
    }

    /// The messages to SNS since this was last asked.
    pub fn published(&self) -> Vec<Value> {
        serde_json::from_value(self.control(Method::POST, "published", &Value::Null)).unwrap()
    }

    /// For a function that verifies mounts, and has a topic.
    pub fn watched(world: &Value) -> Self {
        Self::start(&world.to_string())
            .configured("{verify: true, sweep_calls_per_second: 10000}")
            .with(
                "MOUNTLINK_TOPIC_ARN",
                "arn:aws:sns:us-east-1:111122223333:findings",
            )
    }

    /// The calls since they were last asked for, each with its path and query.
    pub fn requests(&self) -> Vec<String> {
        serde_json::from_value(self.control(Method::POST, "requests", &Value::Null)).unwrap()
    }

    /// The queue's URL and the body of each message that was sent since the SQS requests were last asked for.
    pub fn sent(&self) -> Vec<(String, String)> {
        let text = |member: &Value| member.as_str().map(str::to_owned);
        let message =
            |request: &Value| text(&request["QueueUrl"]).zip(text(&request["MessageBody"]));
        self.queue().iter().filter_map(message).collect()
    }

    /// The endpoints of an AWS file system.
    pub fn endpoints(&self, file_system: &str) -> Vec<Value> {
        self.world()["aws"]["file_systems"][file_system]["endpoints"]
            .as_object()
            .unwrap()
            .values()
            .cloned()
            .collect()
    }
}

/// The calls that change something in a cloud's storage, network or clusters.
pub fn writes(calls: &[String]) -> Vec<&str> {
    let reads = [":Describe", ":List", ":Get", "sqs:"];
    calls
        .iter()
        .map(String::as_str)
        .filter(|call| !reads.iter().any(|read| call.contains(read)))
        .collect()
}

/// How often a call, or a verdict, is in a list.
pub fn count(all: &[String], wanted: &str) -> usize {
    all.iter().filter(|one| *one == wanted).count()
}

/// A world in which prod owns this many EFS file systems, `fs-0` and so on, each with mount targets that lack `sg-nfs`.
pub fn efs_world(file_systems: usize, mount_targets: usize) -> Value {
    let file_system = |n| {
        let endpoints: Value = (0..mount_targets)
            .map(|m| (format!("fsmt-{n}x{m}"), json!({"groups": ["sg-default"]})))
            .collect();
        (
            format!("fs-{n}"),
            json!({"kind": "efs", "tags": {"mountlink:cluster": "prod"}, "endpoints": endpoints}),
        )
    };
    json!({"aws": {
        "groups": {
            "sg-default": {"name": "default"},
            "sg-nfs": {"name": "prod-nfs", "tags": {"mountlink:storage-for": "prod"}, "ingress": ["tcp 2049 10.0.0.0/16"]},
        },
        "file_systems": (0..file_systems).map(file_system).collect::<Value>(),
    }})
}
