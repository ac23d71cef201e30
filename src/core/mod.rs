//! Every decision that mountlink makes, as plain data and synchronous functions.
//!
//! Nothing here does I/O, knows an SDK or imports another folder. [`planners::plan`] is the way in:
//! it turns an [`Inventory`](model::inventory::Inventory) of evidence and a [`request::Request`] into a
//! [`plan::Plan`], or says which evidence it still lacks.

pub mod catalog;
pub mod config;
#[cfg(test)]
pub mod example;
pub mod model;
pub mod ownership;
pub mod plan;
pub mod planners;
pub mod record;
pub mod request;
pub mod wildcard;

use std::fmt::Display;

use sha2::{Digest, Sha256};

/// The items with a separator between them.
pub fn join(items: impl IntoIterator<Item = impl Display>, separator: &str) -> String {
    let texts: Vec<String> = items.into_iter().map(|item| item.to_string()).collect();
    texts.join(separator)
}

/// "1 interface", "2 interfaces".
pub fn count(n: usize, noun: &str) -> String {
    format!("{n} {noun}{}", if n == 1 { "" } else { "s" })
}

/// A command for a POSIX shell, in which every word stays one word.
pub fn shell_words(words: &[&str]) -> String {
    let quoted = |word: &&str| {
        let is_plain = !word.is_empty()
            && word
                .chars()
                .all(|c| c.is_ascii_alphanumeric() || "-_.:/=".contains(c));
        if is_plain {
            (*word).to_owned()
        } else {
            format!("'{}'", word.replace('\'', r"'\''"))
        }
    };
    join(words.iter().map(quoted), " ")
}

/// The first `bytes` bytes of a text's SHA-256, in hexadecimal.
pub fn short_hash(text: &str, bytes: usize) -> String {
    let digest = Sha256::digest(text);
    join(
        digest.iter().take(bytes).map(|byte| format!("{byte:02x}")),
        "",
    )
}

/// Whether a character could steer a terminal, or reorder what it shows.
pub fn steers_terminal(c: char) -> bool {
    c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}')
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn escapes_line_breaks_and_direction_marks_steer_a_terminal() {
        assert!(
            "\u{1b}\n\u{9b}\u{2028}\u{202e}\u{2066}"
                .chars()
                .all(steers_terminal)
        );
        assert!(!"a é\u{202f}".chars().any(steers_terminal));
    }
}
