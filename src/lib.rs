//! mountlink makes new shared storage mountable from its Kubernetes cluster.
//!
//! This library exists for the package's four programs, and exports only their entry points.
//! `docs/contributing/architecture.md` says how it fits together.

// A function uses a part of the shared code. The command line uses it all, so its build finds what is dead.
#![cfg_attr(not(feature = "cli"), allow(dead_code))]

#[cfg(feature = "aws")]
mod aws;
#[cfg(feature = "cli")]
mod cli;
#[cfg(feature = "cli")]
mod commands;
mod core;
mod diagnosis;
mod engine;
#[cfg(feature = "gcp")]
mod gcp;
#[cfg(feature = "cli")]
mod inspect;
#[cfg(feature = "cli")]
mod kubernetes;
#[cfg(feature = "oci")]
mod oci;
#[cfg(feature = "cli")]
mod sandbox;
#[cfg(test)]
mod simulation;
#[cfg(feature = "cli")]
mod snapshot;
mod support;
#[cfg(feature = "cli")]
mod terraform;

use std::process::ExitCode;

use support::{Error, log, trace};
use tracing::level_filters::LevelFilter;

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

fn function_main(serve: impl Future<Output = Result<(), Error>>) -> ExitCode {
    let serving = || {
        trace::start(trace::Style::Json, LevelFilter::OFF)?;
        support::runtime()?.block_on(serve)
    };
    match serving() {
        Ok(()) => ExitCode::SUCCESS,
        Err(error) => {
            eprintln!(
                "{}",
                log::json(&serde_json::json!({"error": error.to_string(), "notify": true}))
            );
            ExitCode::from(2)
        }
    }
}
