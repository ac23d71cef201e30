//! What a snapshot must not hold, with and without `--redact`.
