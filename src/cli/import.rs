//! Prints the blocks of `import`.

use serde_json::json;

use super::output::{Output, plain};
use super::{Exit, Result};
use crate::commands::import;
use crate::commands::options::Common;
use crate::terraform::resource::Resource;

pub async fn run(
    common: &Common,
    output: &Output,
    ids: &[String],
    cluster: Option<&str>,
) -> Result {
    let progress = |step| output.show_progress(step);
    let import = import::find(common, ids, cluster, &progress).await?;
    for (index, (cloud, resource)) in import.resources.iter().enumerate() {
        let (
            Resource {
                id,
                warnings,
                variables,
                ..
            },
            hcl,
        ) = (resource, resource.to_string());
        let line = json!({
            "cloud": cloud, "resource": id, "address": resource.address(),
            "variables": variables, "warnings": warnings, "hcl": hcl,
        });
        output.result(&line, || {
            format!("{}{}", if index == 0 { "" } else { "\n" }, hcl.trim_end())
        });
        for warning in warnings {
            output.note(&plain(format!("warning: {id}: {warning}")));
        }
    }
    for problem in &import.problems {
        output.note(&plain(format!(
            "error: some storage is left out: {problem}"
        )));
    }
    if !import.problems.is_empty() {
        return Ok(Exit::Trouble);
    }
    if import.resources.is_empty() {
        output.note(&plain(match cluster {
                Some(name) => format!("No storage has a record for {name}. Storage that mountlink never changed is imported by its ID."),
                None => "No storage was found.".to_owned(),
            }));
    }
    Ok(Exit::Fine)
}
