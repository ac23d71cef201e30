//! Plumbing: time, input, HTTP and logging. Nothing here decides anything about storage.

pub mod clock;
pub mod config;
pub mod envelope;
#[cfg(any(feature = "oci", feature = "gcp"))]
pub mod http;
pub mod input;
pub mod log;
pub mod patience;
#[cfg(test)]
pub mod scheduler;
pub mod trace;

use crate::core::model::error::Fault;

pub const USER_AGENT: &str = concat!("mountlink/", env!("CARGO_PKG_VERSION"));

pub type Error = Box<dyn std::error::Error + Send + Sync>;

/// The innermost cause of an error, which is the one that says what went wrong on the network.
pub fn root_cause(error: &(dyn std::error::Error + 'static)) -> String {
    let chain = std::iter::successors(Some(error), |error| error.source());
    chain.last().unwrap_or(error).to_string()
}

/// Why a connection could not be made. The HTTP client that all clouds' calls pass through has no
/// type for a failed look-up of a name, and only marks it with these words.
pub fn connection_fault(error: &(dyn std::error::Error + 'static)) -> Fault {
    let mut chain = std::iter::successors(Some(error), |error| error.source());
    if chain.any(|cause| cause.to_string() == "dns error") {
        Fault::UnknownHost
    } else {
        Fault::Unreachable
    }
}

/// The programs wait on the network for nearly all their time, so one thread is enough.
pub fn runtime() -> std::io::Result<tokio::runtime::Runtime> {
    tokio::runtime::Builder::new_current_thread()
        .enable_all()
        .build()
}
