//! Writes to the terminal. Colour follows `NO_COLOR`, and a closed pipe does not cut the work short.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressStyle};
use serde::Serialize;

use super::Exit;
use crate::commands::options::Format;
use crate::inspect::fleet::Progress;
use crate::support::log;

pub use crate::support::log::plain;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

pub struct Output {
    format: Format,
    failure: RefCell<Option<io::Error>>,
    /// Whether the results may tell of changes to a cloud.
    tells_of_changes: Cell<bool>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self {
            format,
            failure: RefCell::default(),
            tells_of_changes: Cell::new(false),
        }
    }

    pub fn is_json(&self) -> bool {
        self.format == Format::Json
    }

    /// From here on, a result that cannot be written goes to standard error, since it may be the only word of a change.
    pub fn expect_changes(&self) {
        self.tells_of_changes.set(true);
    }

    /// A result, whatever the format. Text from outside must have been through `plain`.
    pub fn text(&self, text: &str) {
        if let Err(error) = writeln!(anstream::stdout().lock(), "{text}")
            && error.kind() != io::ErrorKind::BrokenPipe
        {
            self.failure.replace(Some(error));
            if self.tells_of_changes.get() {
                self.note(text);
            }
        }
    }

    /// A result as a line of JSON, or as the text that `for_people` gives.
    pub fn result(&self, result: &impl Serialize, for_people: impl FnOnce() -> String) {
        self.text(&if self.is_json() {
            log::json(result)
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

    /// Accounts for results that were lost, to a full disk for example. An error means that nothing was changed.
    pub fn finish(&self, exit: Exit) -> super::Result {
        let Some(error) = self.failure.take() else {
            return Ok(exit);
        };
        if !self.tells_of_changes.get() {
            anyhow::bail!("cannot write the results: {error}");
        }
        self.note(&format!(
            "error: cannot write the results, so they are shown above: {error}"
        ));
        Ok(exit.max(Exit::Trouble))
    }
}

/// A bar on standard error, if that is a terminal. The lines of `--verbose` would be drawn over, so they hide it.
pub fn progress_bar(template: &str) -> super::Result<ProgressBar> {
    if tracing::enabled!(tracing::Level::INFO) {
        return Ok(ProgressBar::hidden());
    }
    let bar = ProgressBar::new(0).with_style(ProgressStyle::with_template(template)?);
    bar.enable_steady_tick(std::time::Duration::from_millis(120));
    Ok(bar)
}

pub fn show_progress(bar: &ProgressBar, step: Progress) {
    match step {
        Progress::Found(count) => bar.inc_length(count as u64),
        Progress::ReadOne => bar.inc(1),
    }
}

pub fn plain_lines(text: &str) -> String {
    crate::core::join(text.lines().map(plain), "\n")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}
