//! OCI: a small signed client, the calls to File Storage, Lustre and the network, and the function.

pub mod auth;
pub mod client;
pub mod compartments;
pub mod event;
pub mod function;
pub mod instances;
pub mod logs;
pub mod network;
pub mod occupants;
mod provider;
pub mod reference;
pub mod storage;
pub mod topology;
pub mod wire;

pub use client::Oci;
