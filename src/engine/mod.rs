//! Turns work into outcomes, on any cloud. It knows a cloud only as a [`Provider`].
//!
//! ```text
//! event, command or queued task -> Work -> batch -> sweep, for what has to be listed
//!                                                -> reconcile: gather, plan, execute, and again
//! ```
//!
//! The functions, the command line, `replay` and the simulation all call [`batch::process`].

mod attribution;
pub mod batch;
mod changes;
mod cluster_events;
mod execute;
mod gate;
pub mod gather;
#[cfg(any(feature = "oci", feature = "gcp", test))]
pub mod invocation;
pub mod journal;
pub mod notify;
mod pace;
pub mod paging;
pub mod probe;
pub mod provider;
mod reconcile;
mod reporter;
pub mod run;
pub mod sweep;
mod verify;
pub mod work;

#[cfg(test)]
mod tests;

pub use provider::Provider;
pub use run::Run;
