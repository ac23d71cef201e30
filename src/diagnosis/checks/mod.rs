//! One file for each check, in which a function of a `CheckContext` gives findings; and what several checks share.

pub mod client;
pub mod dns;
pub mod exports;
pub mod firewall;
pub mod half_path;
pub mod iam;
pub mod mount_target;
pub mod network_acl;
pub mod options;
pub mod ownership;
pub mod path;
pub mod policy;
pub mod route;
pub mod security_group;
pub mod transit;
