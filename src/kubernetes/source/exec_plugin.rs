//! Runs a kubeconfig's exec plugin, once and with a time limit. `kube` would run it several times, with none.
//!
//! The plugin's standard output, arguments and variables may hold a credential, so no message quotes them. Its standard
//! error is shown as it comes, as kubectl shows it, since it may say where to log in.

use std::io::{self, IsTerminal};
use std::process::{Child, Command, Stdio};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant};

use base64::prelude::{BASE64_STANDARD, Engine};
use kube::config::{AuthInfo, ExecConfig, ExecInteractiveMode};
use serde::Deserialize;
use serde_json::json;

use super::error::KubeError;
use crate::core::join;
use crate::support::input;

const TIMEOUT: Duration = Duration::from_secs(20);
/// A browser that the plugin started may keep its standard error open.
const LAST_WORDS_WITHIN: Duration = Duration::from_millis(200);
const MAX_OUTPUT: u64 = 1 << 20;

#[derive(Deserialize)]
struct ExecCredential {
    status: Status,
}

#[derive(Deserialize, Default)]
#[serde(default, rename_all = "camelCase")]
struct Status {
    token: String,
    client_certificate_data: String,
    client_key_data: String,
}

/// Replaces a user's plugin with the credential that it gives. As in kubectl, one that the user has already comes first.
pub fn resolve(user: &mut AuthInfo) -> Result<(), KubeError> {
    let has_own = user.token.is_some()
        || user.token_file.is_some()
        || user.username.is_some()
        || user.client_certificate.is_some()
        || user.client_certificate_data.is_some();
    let Some(plugin) = user.exec.take().filter(|_| !has_own) else {
        return Ok(());
    };
    let status = run(&plugin, io::stdin().is_terminal(), TIMEOUT).map_err(|cause| {
        let name = plugin.command.unwrap_or_default();
        KubeError::NoCredentials(format!("the kubeconfig's exec plugin {name} {cause}"))
    })?;
    let given = |text: String| Some(text).filter(|text| !text.is_empty());
    let encoded = |pem: String| given(BASE64_STANDARD.encode(pem));
    user.token = given(status.token).map(Into::into);
    user.client_certificate_data = encoded(status.client_certificate_data);
    user.client_key_data = encoded(status.client_key_data).map(Into::into);
    Ok(())
}

fn run(plugin: &ExecConfig, has_terminal: bool, timeout: Duration) -> Result<Status, String> {
    let is_interactive = match plugin.interactive_mode {
        Some(ExecInteractiveMode::Never) => false,
        Some(ExecInteractiveMode::Always) if !has_terminal => {
            return Err("needs a terminal, since its interactiveMode is Always".to_owned());
        }
        Some(ExecInteractiveMode::Always | ExecInteractiveMode::IfAvailable) | None => has_terminal,
    };
    let mut child = start(plugin, is_interactive).map_err(|cause| {
        let hint = plugin.install_hint.iter().map(|hint| format!("\n{hint}"));
        format!("cannot be started: {cause}{}", join(hint, ""))
    })?;
    let (stdout, stderr) = (child.stdout.take(), child.stderr.take());
    let reader = thread::spawn(move || input::read_text(stdout?, MAX_OUTPUT).ok());
    let relay = thread::spawn(move || io::copy(&mut stderr?, &mut io::stderr()).ok());

    let has_ended = || reader.is_finished() && !matches!(child.try_wait(), Ok(None));
    if !wait_until(has_ended, Some(timeout).filter(|_| !is_interactive)) {
        let _ = child.kill().and_then(|()| child.wait());
        return Err(format!(
            "gave no credential in {} s; if it waits for you to log in, do that first",
            timeout.as_secs()
        ));
    }
    wait_until(|| relay.is_finished(), Some(LAST_WORDS_WITHIN));
    match child.wait() {
        Ok(status) if status.success() => {
            credential(reader).ok_or_else(|| "printed no credential".to_owned())
        }
        Ok(status) => Err(format!("ended with {status}")),
        Err(cause) => Err(format!("was lost: {cause}")),
    }
}

fn start(plugin: &ExecConfig, is_interactive: bool) -> io::Result<Child> {
    let mut request = json!({
        "apiVersion": plugin.api_version, "kind": "ExecCredential", "spec": {"interactive": is_interactive},
    });
    if let Some(cluster) = &plugin.cluster {
        request["spec"]["cluster"] = json!(cluster);
    }
    let variables = plugin.env.iter().flatten();
    let mut command = Command::new(plugin.command.as_deref().unwrap_or_default());
    command
        .args(plugin.args.iter().flatten())
        .envs(variables.filter_map(|pair| pair.get("name").zip(pair.get("value"))))
        .env("KUBERNETES_EXEC_INFO", request.to_string())
        .stdout(Stdio::piped());
    if !is_interactive {
        // A child of a plugin that was killed must not hold open a pipe that mountlink's caller reads to its end.
        command.stdin(Stdio::null()).stderr(Stdio::piped());
    }
    command.spawn()
}

/// False if the time ran out.
fn wait_until(mut is_done: impl FnMut() -> bool, timeout: Option<Duration>) -> bool {
    let start = Instant::now();
    while !is_done() {
        if timeout.is_some_and(|timeout| start.elapsed() > timeout) {
            return false;
        }
        thread::sleep(Duration::from_millis(2));
    }
    true
}

fn credential(reader: JoinHandle<Option<String>>) -> Option<Status> {
    let ExecCredential { status } = input::yaml(&reader.join().ok()??).ok()?;
    let has_certificate =
        !status.client_certificate_data.is_empty() && !status.client_key_data.is_empty();
    (has_certificate || !status.token.is_empty()).then_some(status)
}

#[cfg(test)]
mod tests {
    use super::*;

    fn token(
        script: &str,
        mode: ExecInteractiveMode,
        has_terminal: bool,
    ) -> Result<String, String> {
        let plugin = ExecConfig {
            command: Some("/bin/sh".to_owned()),
            args: Some(vec!["-c".to_owned(), script.to_owned()]),
            interactive_mode: Some(mode),
            ..ExecConfig::default()
        };
        run(&plugin, has_terminal, Duration::ZERO).map(|status| status.token)
    }

    #[test]
    fn only_a_plugin_that_may_ask_at_a_terminal_has_no_time_limit() {
        use ExecInteractiveMode::{Always, IfAvailable, Never};
        for mode in [IfAvailable, Always] {
            let slow = "sleep 0.05; echo 'status: {token: made-up}'";
            assert_eq!(token(slow, mode, true).as_deref(), Ok("made-up"));
        }
        for (mode, has_terminal) in [(Never, true), (IfAvailable, false)] {
            let error = token("echo made-up; exec sleep 600", mode, has_terminal).unwrap_err();
            assert!(error.starts_with("gave no credential in"), "{error}");
            assert!(!error.contains("made-up"));
        }
    }
}
