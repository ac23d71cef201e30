//! Writes to the terminal. Colour follows `NO_COLOR`, and a closed pipe does not cut the work short.

use std::cell::RefCell;
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use serde::Serialize;

use super::args::Format;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

pub struct Output {
    format: Format,
    failure: RefCell<Option<io::Error>>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            failure: RefCell::default(),
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// A result, whatever the format. Text from outside must have been through `plain`.
    pub fn text(&self, text: &str) {
        match writeln!(anstream::stdout().lock(), "{text}") {
            Err(error) if error.kind() != io::ErrorKind::BrokenPipe => {
                drop(self.failure.replace(Some(error)))
            }
            _ => {}
        }
    }

    /// A result as a line of JSON, or as the text that `for_people` gives.
    pub fn result(&self, result: &impl Serialize, for_people: impl FnOnce() -> String) {
        self.text(&if self.is_json() {
            serde_json::to_string(result).unwrap_or_default()
        } else {
            for_people()
        });
    }

    /// Text that goes with the results, and that JSON does without.
    pub fn aside(&self, text: &str) {
        if !self.is_json() {
            self.text(text);
        }
    }

    /// A line on standard error.
    pub fn note(&self, text: &str) {
        let _ = writeln!(anstream::stderr().lock(), "{text}");
    }

    /// Fails if results were lost, to a full disk for example.
    pub fn finish(&self) -> super::Result<()> {
        self.failure.take().map_or(Ok(()), |error| {
            Err(anyhow::anyhow!("cannot write the results: {error}"))
        })
    }
}

/// Text from outside with whatever could steer a terminal, or reorder what it shows, written as an escape.
pub fn plain(text: impl Display) -> String {
    let steers =
        |c: char| c.is_control() || matches!(c, '\u{2028}'..='\u{202e}' | '\u{2066}'..='\u{2069}');
    text.to_string()
        .chars()
        .map(|c| {
            if steers(c) {
                c.escape_default().to_string()
            } else {
                c.to_string()
            }
        })
        .collect()
}

pub fn plain_lines(text: &str) -> String {
    crate::core::join(text.lines().map(plain), "\n")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}
