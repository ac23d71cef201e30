//! Tests of the real programs, over loopback HTTP against the sandbox. They are one binary because each links the SDKs.
#![cfg(feature = "cli")]

mod addon;
mod audit;
mod batches;
mod cli;
mod cloud_run;
mod credentials;
mod explain;
mod explain_ids;
mod first_deployment;
mod first_group;
mod fn_function;
mod gates;
mod input;
mod kubernetes;
mod lambda;
mod limits;
mod oci_faults;
mod owners;
mod policy;
mod release;
mod room;
mod sandbox_faults;
mod scenarios;
mod snapshot;
mod snapshot_scenarios;
mod snapshot_secrets;
mod support;
mod sweep;
mod sweep_faults;
mod teardown;
mod terraform;
mod verbose;
mod verify;
mod waits;
mod writes;
