//! The engine on a scripted provider and simulated time.

mod batches;
pub(super) mod fake;
mod messages;
mod patience;
mod runs;
mod sweeps;
mod writes;
