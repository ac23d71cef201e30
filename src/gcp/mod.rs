//! Google Cloud: the calls to GKE, and the service on Cloud Run.

pub mod client;
pub mod event;
mod gke;
pub mod name;
mod provider;
pub mod service;

pub use client::Gcp;
