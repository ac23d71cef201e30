//! Checks of whether storage can be mounted. They are pure functions of what was observed.

pub mod reach;
pub mod survey;
