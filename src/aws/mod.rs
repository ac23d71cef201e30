//! AWS: events, one file of calls for each service, and the Lambda function.
//!
//! Every call that is named in this folder is one that the function's role must allow.

pub mod addon;
mod addon_schema;
mod caller;
pub mod client;
pub mod ec2;
pub mod efs;
pub mod eks;
pub mod endpoints;
mod error;
pub mod event;
pub mod fsx;
mod https;
pub mod lambda;
mod metrics;
mod provider;
pub mod queue;
pub mod reference;
pub mod s3files;
mod storage;
pub mod topology;
mod transit;
mod user_agent;
mod whole_reply;

pub use client::Aws;
#[cfg(feature = "cli")]
pub use storage::Calls;

/// How many calls of one look-up are made at a time.
const CALLS_AT_ONCE: usize = 8;
/// How many resources a sweep takes at a time.
const PAGE_SIZE: i32 = 100;
