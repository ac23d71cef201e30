//! Which clusters own a piece of storage, whether they still live, and which groups each should get.

pub mod liveness;
pub mod node;
pub mod observation;
pub mod owner;
pub mod rules;
pub mod selector;
