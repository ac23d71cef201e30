//! Terraform and OpenTofu: the plans that mountlink reads, the HCL that it writes, and groups in a state.

pub mod advice;
pub mod aws;
pub mod fixes;
mod hcl;
mod identity;
mod name;
pub mod oci;
pub mod plan;
pub mod resource;
mod rules;
pub mod state;
pub mod suggestion;
mod table;
