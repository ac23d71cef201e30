//! Shows what `tracing` is told, for `--verbose` and `MOUNTLINK_LOG`.
//!
//! Only mountlink's own lines are shown, at any level. The SDKs' lines hold headers and bodies,
//! and so credentials and add-ons' values.

use std::io::Write;

use serde_json::{Map, Value};
use tracing::field::{Field, Visit};
use tracing::level_filters::LevelFilter;
use tracing::span::{Attributes, Id};
use tracing::{Event, Subscriber};
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::{Context, Layer, SubscriberExt};
use tracing_subscriber::registry::LookupSpan;

use super::input::variable;
use super::log;

#[derive(Clone, Copy)]
pub enum Style {
    /// On standard error, for people.
    Text,
    /// In a function's log.
    Json,
}

#[derive(Debug, thiserror::Error)]
#[error("MOUNTLINK_LOG is {0:?}, and must be off, info (decisions) or debug (also calls)")]
pub struct UnknownLevel(String);

/// Starts showing the lines of the level that `MOUNTLINK_LOG` names, and at least those of `least`.
pub fn start(style: Style, least: LevelFilter) -> Result<(), UnknownLevel> {
    let parse = |text: String| {
        text.trim()
            .parse::<LevelFilter>()
            .map_err(|_| UnknownLevel(text))
    };
    let level = variable("MOUNTLINK_LOG")
        .map_or(Ok(least), parse)?
        .max(least);
    if level > LevelFilter::OFF {
        let ours = Targets::new().with_target(env!("CARGO_CRATE_NAME"), level);
        let subscriber = tracing_subscriber::registry().with(Lines(style)).with(ours);
        // It fails only if a program that calls this library has set its own, which then gets the lines.
        let _ = tracing::subscriber::set_global_default(subscriber);
    }
    Ok(())
}

#[derive(Clone, Default)]
struct Fields(Map<String, Value>);

impl Visit for Fields {
    fn record_str(&mut self, field: &Field, value: &str) {
        self.0.insert(field.name().to_owned(), value.into());
    }

    fn record_debug(&mut self, field: &Field, value: &dyn std::fmt::Debug) {
        self.record_str(field, &format!("{value:?}"));
    }
}

struct Lines(Style);

impl<S: Subscriber + for<'a> LookupSpan<'a>> Layer<S> for Lines {
    fn on_new_span(&self, attributes: &Attributes<'_>, id: &Id, context: Context<'_, S>) {
        let mut fields = Fields::default();
        attributes.record(&mut fields);
        if let Some(span) = context.span(id) {
            span.extensions_mut().insert(fields);
        }
    }

    fn on_event(&self, event: &Event<'_>, context: Context<'_, S>) {
        let of_span = context
            .event_span(event)
            .and_then(|span| span.extensions().get::<Fields>().cloned());
        let mut fields = of_span.unwrap_or_default();
        event.record(&mut fields);
        let (Fields(mut fields), level) =
            (fields, event.metadata().level().as_str().to_lowercase());
        match self.0 {
            Style::Json => {
                fields.insert("level".to_owned(), level.into());
                log::line(&fields);
            }
            Style::Text => {
                let message = fields.remove("message").unwrap_or_default();
                let mut line = format!(
                    "{:.3} {level:5} {}",
                    jiff::Timestamp::now(),
                    message.as_str().unwrap_or_default()
                );
                for (name, value) in &fields {
                    line.push_str(&format!("  {name}={}", value.as_str().unwrap_or_default()));
                }
                let _ = writeln!(std::io::stderr().lock(), "{}", log::plain(line));
            }
        }
    }
}
