//! The engine on a scripted provider and simulated time.

mod batches;
mod fake;
mod messages;
mod patience;
mod runs;
mod sweeps;
mod writes;
