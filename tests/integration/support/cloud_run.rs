//! The real `mountlink-run` process, with a sandbox of its own.

use serde_json::{Value, json};

use super::{Daemon, Sandbox, block_on, http, program};

pub const CLUSTER: &str = "projects/demo/locations/us-central1-a/clusters/prod";

pub struct Service {
    pub sandbox: Sandbox,
    pub process: Daemon,
    pub address: String,
}

impl Service {
    pub fn start(cluster: &Value, wait_seconds: &str) -> Self {
        let world = json!({"gcp": {"clusters": {CLUSTER: cluster}}});
        let sandbox = Sandbox::start(&world.to_string())
            .configured("clusters: [{name: prod, gcs_fuse: true}]");
        Self::on(sandbox, wait_seconds)
    }

    pub fn on(sandbox: Sandbox, wait_seconds: &str) -> Self {
        let mut command = program(env!("CARGO_BIN_EXE_mountlink-run"));
        command.envs(&sandbox.variables).envs([
            ("PORT", "0"),
            ("MOUNTLINK_GCP_PROJECT", "demo"),
            ("MOUNTLINK_WAIT_SECONDS", wait_seconds),
        ]);
        let mut process = Daemon::start(&mut command);
        let address = process.first_line()["listening"]
            .as_str()
            .unwrap()
            .to_owned();
        Self {
            sandbox,
            process,
            address,
        }
    }

    pub fn post(&self, path: &str, body: &Value) -> u16 {
        block_on(async {
            http()
                .build()
                .unwrap()
                .post(format!("http://{}{path}", self.address))
                .json(body)
                .send()
                .await
                .unwrap()
                .status()
                .as_u16()
        })
    }

    pub fn cluster(&self) -> Value {
        self.sandbox.world()["gcp"]["clusters"][CLUSTER].take()
    }
}
