//! The real `mountlink-fn` process, with a resource principal that a sandbox trusts.

use aws_lc_rs::encoding::AsDer;
use aws_lc_rs::rsa::{KeyPair, KeySize};
use aws_lc_rs::signature::KeyPair as _;
use base64::prelude::{BASE64_STANDARD, BASE64_URL_SAFE_NO_PAD, Engine};
use jiff::{SignedDuration, Timestamp};
use serde_json::json;

use super::{Daemon, Files, Sandbox, block_on, http, program};

pub struct Function {
    pub process: Daemon,
    pub files: Files,
    /// Every token and key that it has had.
    pub secrets: Vec<String>,
}

impl Function {
    pub fn start(sandbox: &Sandbox) -> Self {
        let files = Files::new();
        let secrets = Self::issue(&files, sandbox, 1);
        let mut command = program(env!("CARGO_BIN_EXE_mountlink-fn"));
        command
            .envs(&sandbox.variables)
            .env_remove("OCI_CONFIG_FILE")
            .env_remove("OCI_CLI_CONFIG_FILE")
            .env_remove("OCI_CLI_AUTH")
            .env_remove("OCI_CLI_PROFILE")
            .envs([
                ("FN_LISTENER", format!("unix:{}", files.path("lsnr.sock"))),
                ("OCI_RESOURCE_PRINCIPAL_VERSION", "2.2".to_owned()),
                ("OCI_RESOURCE_PRINCIPAL_REGION", "us-ashburn-1".to_owned()),
                ("OCI_RESOURCE_PRINCIPAL_RPST", files.path("rpst")),
                (
                    "OCI_RESOURCE_PRINCIPAL_PRIVATE_PEM",
                    files.path("private.pem"),
                ),
            ]);
        let mut process = Daemon::start(&mut command);
        let link = process.wait_for(|_| std::fs::read_link(files.path("lsnr.sock")).ok());
        assert_eq!(
            link.components().count(),
            1,
            "the agent takes only a link to a bare file name"
        );
        Self {
            process,
            files,
            secrets,
        }
    }

    /// Puts a new token and key in the files, and makes the sandbox trust them alone.
    pub fn issue(files: &Files, sandbox: &Sandbox, serial: u8) -> Vec<String> {
        let claims = json!({"res_tenant": "ocid1.tenancy.oc1..sandbox", "serial": serial});
        let (token, key) = (
            format!(
                "e30.{}.c2ln",
                BASE64_URL_SAFE_NO_PAD.encode(claims.to_string())
            ),
            KeyPair::generate(KeySize::Rsa2048).unwrap(),
        );
        let lines: Vec<String> = key
            .as_der()
            .unwrap()
            .as_ref()
            .chunks(48)
            .map(|chunk| BASE64_STANDARD.encode(chunk))
            .collect();
        files.add("rpst", &token);
        files.add(
            "private.pem",
            format!(
                "-----BEGIN PRIVATE KEY-----\n{}\n-----END PRIVATE KEY-----\n",
                lines.join("\n")
            ),
        );
        sandbox.patch(json!({"oci": {"keys": null}}));
        sandbox.patch(json!({"oci": {"keys": {format!("ST${token}"): BASE64_STANDARD.encode(key.public_key().as_der().unwrap().as_ref())}}}));
        vec![token, lines[3].clone()]
    }

    pub fn call(&self, body: &str, seconds: i64) -> u16 {
        let client = http()
            .unix_socket(self.files.path("lsnr.sock"))
            .build()
            .unwrap();
        let deadline = (Timestamp::now() + SignedDuration::from_secs(seconds)).to_string();
        let request = client
            .post("http://localhost/call")
            .header("fn-call-id", "1")
            .header("fn-deadline", deadline)
            .body(body.to_owned());
        block_on(async { request.send().await.unwrap().status().as_u16() })
    }
}
