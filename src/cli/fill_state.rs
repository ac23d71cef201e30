//! Prints the state that `fill-state` has filled in, and what became of each resource.

use std::io::{self, Write};
use std::path::Path;

use anyhow::Context;

use super::output::{Output, plain};
use super::{Exit, Result};
use crate::commands::fill_state;
use crate::commands::options::Common;
use crate::core::count;
use crate::terraform::aws::FSX_GROUPS;

pub async fn run(common: &Common, output: &Output, plan: &Path) -> Result {
    let filled = fill_state::fill(common, plan).await?;
    // Not through `Output`, which drops what looks like terminal control and forgives a closed pipe.
    let mut stdout = io::stdout().lock();
    output
        .undisturbed(|| {
            stdout
                .write_all(filled.state.as_bytes())
                .and_then(|()| stdout.flush())
        })
        .context("cannot write the state")?;
    filled
        .notes
        .iter()
        .for_each(|note| output.note(&plain(note)));
    output.note(&match filled.resources {
        0 => "Nothing was filled in, and the state is as it was.".to_owned(),
        n => format!(
            "Filled in {FSX_GROUPS} for {}, and raised the serial.",
            count(n, "resource")
        ),
    });
    Ok(if filled.is_incomplete {
        Exit::Trouble
    } else {
        Exit::Fine
    })
}
