//! AWS: events, one file of calls for each service, and the Lambda function.
//!
//! Every call that is named in this folder is one that the function's role must allow.

pub mod addon;
mod addon_schema;
mod caller;
pub mod changes;
pub mod client;
pub mod dry_run;
pub mod ec2;
pub mod eks;
pub mod event;
pub mod lambda;
pub mod logs;
mod provider;
pub mod reference;
pub mod storage;
pub mod topology;
pub mod transit;

pub use client::Aws;
#[cfg(feature = "cli")]
pub use storage::Calls;

/// How many calls of one look-up are made at a time.
pub const CALLS_AT_ONCE: usize = 8;
/// How many resources a sweep takes at a time.
const PAGE_SIZE: i32 = 100;
