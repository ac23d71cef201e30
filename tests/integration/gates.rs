//! The exit statuses that a CI job relies on: none passes on what was not seen.
