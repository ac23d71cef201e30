//! What each command reads and decides. `cli/` prints the results.

pub mod audit;
pub mod doctor;
pub mod events;
pub mod explain;
pub mod fill_state;
pub mod handle;
pub mod import;
pub mod job;
pub mod options;
mod plan_file;
pub mod reference;
pub mod replay;
pub mod session;
pub mod snapshot;
pub mod suggest;
