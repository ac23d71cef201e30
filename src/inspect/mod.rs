//! The reads that only the command line makes: for `explain`, `audit`, `suggest`, `import`, `fill-state` and `doctor`.
//!
//! They are kept apart from `aws/` and `oci/`, so that no function links them or needs their permissions.

pub mod account;
pub mod accounts;
pub mod aws_replies;
pub mod clusters;
pub mod deployed_aws;
pub mod deployed_oci;
pub mod descriptions;
pub mod fleet;
pub mod holders;
mod iam;
pub mod lookup;
pub mod memo;
pub mod needs;
mod node_groups;
mod private_dns;
pub mod stored;
pub mod trails;
