//! Every decision that mountlink makes, as plain data and synchronous functions. Nothing here does I/O or knows an SDK.

pub mod attachments;
pub mod model;
pub mod outcome;
pub mod owner;
pub mod ports;
pub mod reach;
pub mod record;
pub mod release;
pub mod rule;
pub mod selector;
pub mod settings;
pub mod summary;

use std::fmt::{Display, Write};

/// The items with a separator between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    items
        .into_iter()
        .map(|item| item.to_string())
        .collect::<Vec<_>>()
        .join(separator)
}

/// "1 interface", "2 interfaces".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// The first `bytes` bytes of a text's SHA-256, in hexadecimal.
pub fn short_hash(text: &str, bytes: usize) -> String {
    let digest = aws_lc_rs::digest::digest(&aws_lc_rs::digest::SHA256, text.as_bytes());
    digest
        .as_ref()
        .iter()
        .take(bytes)
        .fold(String::new(), |mut hex, byte| {
            let _ = write!(hex, "{byte:02x}");
            hex
        })
}
