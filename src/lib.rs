//! mountlink makes new shared storage mountable from its Kubernetes cluster.
//!
//! This library exists for the package's four programs, and exports only their entry points. `docs/architecture.md`
//! says how it fits together.

// A function uses a part of the shared code. The command line uses it all, so its build finds what is dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "cli")]
mod cli;
mod clock;
mod config;
mod core;
mod engine;
mod envelope;
#[cfg(feature = "gcp")]
mod gcp;
#[cfg(any(feature = "oci", feature = "gcp"))]
mod http;
mod input;
mod log;
#[cfg(feature = "oci")]
mod oci;
mod paging;
mod run;
#[cfg(feature = "cli")]
mod sandbox;
#[cfg(all(test, feature = "cli"))]
mod simulation;
#[cfg(feature = "cli")]
mod terraform;

use std::process::ExitCode;

type Error = Box<dyn std::error::Error + Send + Sync>;

/// Runs the AWS Lambda function.
#[cfg(feature = "aws")]
pub fn lambda_main() -> ExitCode {
    function_main(aws::lambda::serve())
}

/// Runs the function on OCI Functions.
#[cfg(feature = "oci")]
pub fn fn_main() -> ExitCode {
    function_main(oci::function::serve())
}

/// Runs the function on Google Cloud Run.
#[cfg(feature = "gcp")]
pub fn run_main() -> ExitCode {
    function_main(gcp::service::serve())
}

/// Runs the command line.
#[cfg(feature = "cli")]
pub fn cli_main() -> ExitCode {
    cli::main()
}

/// A function waits on the network for nearly all its time, so one thread is enough.
fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}

fn function_main(serve: impl Future<Output = Result<(), Error>>) -> ExitCode {
    match runtime()
        .map_err(Error::from)
        .and_then(|runtime| runtime.block_on(serve))
    {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!(
                "{}",
                serde_json::json!({"error": error.to_string(), "notify": true})
            );
            ExitCode::from(2)
        }
    }
}
