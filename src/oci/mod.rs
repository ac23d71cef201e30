//! OCI: a small signed client, the calls to File Storage, Lustre and the network, and the function.

pub mod auth;
pub mod client;
pub mod compartments;
mod error;
pub mod event;
pub mod function;
mod instance_principal;
mod instances;
mod key;
pub mod network;
pub mod occupants;
mod profile;
mod provider;
pub mod reference;
mod region;
mod sign;
pub mod storage;
pub mod topology;
pub mod wire;

pub use client::Oci;
