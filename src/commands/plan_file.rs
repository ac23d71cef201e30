//! Reads the file that holds a Terraform plan.

use std::io::ErrorKind;
use std::path::Path;

use anyhow::{Result, anyhow};

use crate::support::input;

/// A plan holds the state several times over.
const MAX_BYTES: u64 = 1024 << 20;

pub fn read<T>(path: &Path, parse: impl FnOnce(&str) -> Result<T, String>) -> Result<T> {
    let reading = input::open(path).and_then(|source| input::read_text(source, MAX_BYTES));
    let text = reading.map_err(|error| match error.kind() {
        ErrorKind::InvalidData => {
            "it is not text, so it may be the binary file that `plan -out` writes".to_owned()
        }
        _ => error.to_string(),
    });
    text.and_then(|text| parse(&text)).map_err(|cause| {
        anyhow!(
            "bad plan in {}: {cause}; `show -json PLAN_FILE` prints one",
            path.display()
        )
    })
}
