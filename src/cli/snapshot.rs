//! Prints a snapshot, redacted if that is asked for, and says which reads failed.

use anyhow::bail;
use serde_json::Value;

use super::output::{Output, plain};
use super::{Exit, Result};
use crate::commands::options::{Common, Kubernetes, Profiles};
use crate::commands::snapshot::{self, Snapshot};
use crate::core::model::problem::Reason;
use crate::core::{join, shell_words};
use crate::kubernetes::{Transcript, VolumeUse};
use crate::sandbox::world::{MAX_BYTES, World};
use crate::snapshot::redact::{Redacted, redact};
use crate::snapshot::unread::Unread;
use crate::snapshot::yaml;

pub async fn run(
    common: &Common,
    output: &Output,
    ids: &[String],
    profiles: &Profiles,
    flags: &Kubernetes,
    redacts: bool,
) -> Result {
    let Snapshot {
        mut world,
        config,
        of_cloud,
        usages,
        unread,
        transcript,
    } = snapshot::take(common, ids, profiles, flags, &|step| {
        output.show_progress(step)
    })
    .await?;
    if redacts {
        let mut redacted = redact(world, &config);
        redacted.world["about"] = "A redacted snapshot, taken with `mountlink snapshot`.".into();
        print(output, &redacted.world)?;
        note_new_names(output, &redacted, &of_cloud, &usages);
    } else {
        world["about"] = "A snapshot, taken with `mountlink snapshot`.".into();
        print(output, &world)?;
    }
    Ok(note_failures(output, &unread, &transcript))
}

/// Nothing is printed that could not be read back.
fn print(output: &Output, world: &Value) -> Result<()> {
    let text = yaml::write(world)?;
    if text.len() as u64 >= MAX_BYTES {
        bail!(
            "the snapshot would be larger than a world's limit of {} MiB: name the storage to take",
            MAX_BYTES >> 20
        );
    }
    let fault = "a world cannot hold what the cloud answered, which is a fault of mountlink";
    World::parse(&text).map_err(|cause| Reason::CloudError.because(format!("{fault}: {cause}")))?;
    output.result(world, || text);
    Ok(())
}

/// On standard error, so that it is no part of what is shared.
fn note_new_names(output: &Output, redacted: &Redacted, ids: &[String], usages: &[VolumeUse]) {
    let mut commands = Vec::from_iter(
        ids.iter()
            .map(|id| (id.clone(), vec![redacted.name_for(id.trim())])),
    );
    for about in usages.iter().map(|usage| &usage.about) {
        let Some((sort, name)) = about
            .subject
            .as_ref()
            .and_then(|subject| subject.split_once('/'))
        else {
            continue;
        };
        let mut words = vec![format!("{sort}/{}", redacted.name_for(name))];
        let namespace = about.namespace.iter().filter(|_| sort != "pv");
        words.extend(
            namespace.flat_map(|namespace| ["-n".to_owned(), redacted.name_for(namespace)]),
        );
        commands.push((format!("{sort}/{name}"), words));
    }
    commands.dedup();
    for (id, words) in commands {
        let words = words.iter().map(String::as_str);
        let all = ["mountlink", "explain"]
            .into_iter()
            .chain(words)
            .chain(["--world", "FILE"]);
        output.note(&plain(format!(
            "note: for {id}, run {}",
            shell_words(&Vec::from_iter(all))
        )));
    }
}

fn note_failures(output: &Output, unread: &Unread, transcript: &Transcript) -> Exit {
    let denied = &unread.denied() | &transcript.denied;
    if !denied.is_empty() {
        let calls = join(denied, ", ");
        output.note(&plain(format!(
            "warning: these reads were denied, and are denied in the snapshot too: {calls}"
        )));
    }
    let mut exit = Exit::Fine;
    for (error, bears_on_commands) in unread.errors() {
        let level = if bears_on_commands {
            "error"
        } else {
            "warning"
        };
        output.note(&plain(format!(
            "{level}: this read failed, and fails in the snapshot too: {error}"
        )));
        if bears_on_commands {
            exit = Exit::Trouble;
        }
    }
    exit
}
