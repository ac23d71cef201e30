//! The command `replay`: delivers events to the engine on a sandbox, as each cloud would, on virtual time.

pub mod delivery;
pub mod expected;
pub mod scenario;
