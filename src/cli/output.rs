//! Writes to the terminal. Colour follows `NO_COLOR`, and a closed pipe does not cut the work short.

use std::cell::{Cell, RefCell};
use std::fmt::Display;
use std::io::{self, Write};
use std::time::Duration;

use anstyle::{AnsiColor, Style};
use indicatif::{ProgressBar, ProgressDrawTarget, ProgressState, ProgressStyle};
use serde::Serialize;

use super::Exit;
use crate::commands::options::Format;
use crate::inspect::account::helper_may_be_asking;
use crate::inspect::fleet::Progress;
use crate::support::log;

pub use crate::support::log::plain;

pub const BOLD: Style = Style::new().bold();
pub const DIM: Style = Style::new().dimmed();
pub const GREEN: Style = AnsiColor::Green.on_default();
pub const YELLOW: Style = AnsiColor::Yellow.on_default();
pub const RED: Style = AnsiColor::Red.on_default();

/// A command that ends sooner shows no progress.
const QUIET_FOR: Duration = Duration::from_millis(300);
const FRAME: Duration = Duration::from_millis(120);

pub struct Output {
    spinner: ProgressBar,
    format: Format,
    failure: RefCell<Option<io::Error>>,
    /// Whether the results may tell of changes to a cloud.
    tells_of_changes: Cell<bool>,
}

impl Output {
    pub fn new(format: Format) -> Self {
        Self {
            spinner: ProgressBar::hidden().with_style(spinner_style()),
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
        if let Err(error) = self.undisturbed(|| writeln!(anstream::stdout().lock(), "{text}"))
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
        let _ = self.undisturbed(|| writeln!(anstream::stderr().lock(), "{text}"));
    }

    /// Shows a spinner on standard error while some work lasts, if that is a terminal. `--verbose` has its lines instead.
    pub async fn while_working<T>(&self, work: impl Future<Output = T>) -> T {
        let showing = async {
            tokio::time::sleep(QUIET_FOR).await;
            loop {
                tokio::time::sleep(FRAME).await;
                if !helper_may_be_asking() && !tracing::enabled!(tracing::Level::INFO) {
                    if self.spinner.is_hidden() {
                        self.spinner.set_draw_target(ProgressDrawTarget::stderr());
                    }
                    self.spinner.tick();
                }
            }
        };
        let result = tokio::select! {
            biased;
            result = work => result,
            never = showing => never,
        };
        self.spinner.finish_and_clear();
        result
    }

    pub fn show_progress(&self, step: Progress) {
        match step {
            Progress::Found(count) => self
                .spinner
                .set_length(self.spinner.length().unwrap_or(0) + count as u64),
            Progress::ReadOne => self.spinner.inc(1),
        }
    }

    /// Hides the spinner while something else uses the terminal.
    pub fn undisturbed<T>(&self, act: impl FnOnce() -> T) -> T {
        self.spinner.suspend(act)
    }

    pub fn restart_progress(&self) {
        self.spinner.reset();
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

fn spinner_style() -> ProgressStyle {
    let done = |state: &ProgressState, line: &mut dyn std::fmt::Write| {
        let _ = match (state.pos(), state.len()) {
            (0, None) => write!(line, "working for"),
            (count, None) => write!(line, "{count} looked at, in"),
            (_, Some(_)) => write!(
                line,
                "{:.0}% of the storage read, in",
                state.fraction() * 100.0
            ),
        };
    };
    let style = ProgressStyle::with_template("{spinner} {done} {elapsed}");
    style.expect("the template is valid").with_key("done", done)
}

pub fn plain_lines(text: &str) -> String {
    crate::core::join(text.lines().map(plain), "\n")
}

pub fn styled(style: Style, text: impl Display) -> String {
    format!("{style}{}{style:#}", plain(text))
}
