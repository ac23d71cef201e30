//! Runs the programs with an empty environment, so that nothing can lead them to a real cloud.

pub mod cloud_run;
pub mod events;
pub mod fleet;
pub mod function;
pub mod lambda;
pub mod lives;
pub mod recorder;
pub mod sandbox;
mod scenarios;
pub mod worlds;

use std::io::Write;

use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use serde_json::Value;
use tempfile::{NamedTempFile, TempDir};

pub use self::sandbox::Sandbox;
pub use self::scenarios::{scenario, scenario_events, scenario_file, scenario_names};

pub const ROOT: &str = env!("CARGO_MANIFEST_DIR");

/// Whether the tests that take a fixed sample of their cases are to take them all.
pub fn is_full() -> bool {
    std::env::var_os("MOUNTLINK_FULL").is_some()
}

pub fn program(path: &str) -> Command {
    let mut command = Command::new(path);
    command
        .current_dir(ROOT)
        .env_clear()
        .env("AWS_EC2_METADATA_DISABLED", "true")
        .env("HOME", "/nonexistent");
    command
}

pub fn mountlink(arguments: &[&str]) -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_mountlink"));
    command.args(arguments);
    command
}

pub fn run(arguments: &[&str]) -> Ran {
    Ran::of(&mut mountlink(arguments), b"")
}

/// A program that has ended.
#[derive(Debug)]
pub struct Ran {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Ran {
    pub fn of(command: &mut Command, stdin: &[u8]) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap();
        let mut pipe = child.stdin.take().unwrap();
        let output = std::thread::scope(|scope| {
            // A program that refuses its input stops reading it.
            scope.spawn(move || drop(pipe.write_all(stdin)));
            child.wait_with_output().unwrap()
        });
        let text = |bytes| String::from_utf8(bytes).unwrap();
        let ran = Self {
            code: output.status.code().unwrap_or(-1),
            stdout: text(output.stdout),
            stderr: text(output.stderr),
        };
        assert!((0..=3).contains(&ran.code), "it crashed: {ran:?}");
        ran
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert_eq!(self.code, code, "\n{}\n{}", self.stdout, self.stderr);
        self
    }

    /// Asserts that standard output or standard error has each text.
    #[track_caller]
    pub fn says(self, texts: &[&str]) -> Self {
        for text in texts {
            assert!(
                self.stdout.contains(text) || self.stderr.contains(text),
                "no {text:?} in:\n{}\n{}",
                self.stdout,
                self.stderr
            );
        }
        self
    }

    pub fn json(&self) -> Vec<Value> {
        json_lines(&self.stdout)
    }
}

pub fn json_lines(text: &str) -> Vec<Value> {
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap_or_else(|_| panic!("not JSON: {line}")))
        .collect()
}

/// Each outcome among some log lines as `status` or `status:reason`.
pub fn verdicts(lines: &[Value]) -> Vec<String> {
    let verdict = |line: &Value| {
        Some(
            line["status"].as_str()?.to_owned()
                + &line["reason"]
                    .as_str()
                    .map(|reason| format!(":{reason}"))
                    .unwrap_or_default(),
        )
    };
    lines.iter().filter_map(verdict).collect()
}

/// The codes of an outcome's warnings.
pub fn warnings(outcome: &Value) -> Vec<&str> {
    let all = outcome["warnings"].as_array().unwrap().iter();
    all.map(|warning| warning["code"].as_str().unwrap())
        .collect()
}

/// The sum of one of Lambda's metrics over some log lines.
pub fn metric(lines: &[Value], name: &str) -> u64 {
    lines.iter().filter_map(|line| line[name].as_u64()).sum()
}

/// A temporary folder of files.
pub struct Files(TempDir);

impl Files {
    pub fn new() -> Self {
        Self(TempDir::new().unwrap())
    }

    pub fn path(&self, name: &str) -> String {
        self.0.path().join(name).display().to_string()
    }

    /// Writes a file, and returns its path.
    pub fn add(&self, name: &str, content: impl AsRef<[u8]>) -> String {
        std::fs::write(self.path(name), content).unwrap();
        self.path(name)
    }
}

pub fn block_on<T>(future: impl Future<Output = T>) -> T {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
        .unwrap()
        .block_on(future)
}

pub fn http() -> reqwest::ClientBuilder {
    reqwest::Client::builder().no_proxy().tls_certs_only([])
}

/// A program that runs until it is dropped, with its output in a file.
pub struct Daemon {
    child: Child,
    log: NamedTempFile,
    read: usize,
}

impl Daemon {
    pub fn start(command: &mut Command) -> Self {
        let log = NamedTempFile::new().unwrap();
        let file = || log.as_file().try_clone().unwrap();
        Self {
            child: command.stdout(file()).stderr(file()).spawn().unwrap(),
            log,
            read: 0,
        }
    }

    pub fn whole_log(&self) -> String {
        std::fs::read_to_string(self.log.path()).unwrap()
    }

    /// The lines since the last call.
    pub fn log(&mut self) -> Vec<Value> {
        let text = self.whole_log();
        json_lines(&text[std::mem::replace(&mut self.read, text.len())..])
    }

    /// Waits until the program is ready, as `look` tells, and fails if it ends first.
    pub fn wait_for<T>(&mut self, mut look: impl FnMut(&Self) -> Option<T>) -> T {
        loop {
            if let Some(found) = look(self) {
                return found;
            }
            assert!(
                self.child.try_wait().unwrap().is_none(),
                "the program ended: {}",
                self.whole_log()
            );
            std::thread::sleep(Duration::from_millis(2));
        }
    }

    /// The whole lines of JSON so far, without the text that standard error put between them.
    pub fn json(&self) -> Vec<Value> {
        let log = self.whole_log();
        log.lines()
            .filter_map(|line| serde_json::from_str(line).ok())
            .collect()
    }

    /// Sends it a signal, such as `INT`.
    pub fn signal(&self, name: &str) {
        let kill = format!("kill -{name} {}", self.child.id());
        assert!(
            Command::new("sh")
                .args(["-c", &kill])
                .status()
                .unwrap()
                .success()
        );
    }

    /// Waits for it to end, and fails if it does not. `None` if a signal ended it.
    pub fn exit_code(&mut self) -> Option<i32> {
        let limit = Instant::now() + Duration::from_secs(30);
        loop {
            if let Some(status) = self.child.try_wait().unwrap() {
                return status.code();
            }
            assert!(Instant::now() < limit, "the program does not end");
            std::thread::sleep(Duration::from_millis(10));
        }
    }

    /// The most memory that it has held so far, in MiB.
    #[cfg(target_os = "linux")]
    pub fn peak_memory(&self) -> usize {
        let status = std::fs::read_to_string(format!("/proc/{}/status", self.child.id())).unwrap();
        let peak = status.split_once("VmHWM:").unwrap().1;
        peak.split_whitespace()
            .next()
            .unwrap()
            .parse::<usize>()
            .unwrap()
            / 1024
    }

    pub fn first_line(&mut self) -> Value {
        self.wait_for(|daemon| serde_json::from_str(daemon.whole_log().split_once('\n')?.0).ok())
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        let _ = self.child.kill();
        let _ = self.child.wait();
    }
}
