//! The command `fill-state`: writes configured groups into a state, once FSx's interfaces bear them out.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, anyhow, bail};
use futures_util::{StreamExt, TryStreamExt, stream};

use super::options::Common;
use super::plan_file;
use super::session::Session;
use crate::aws::reference;
use crate::core::join;
use crate::core::model::error::Fault;
use crate::core::model::ids::Groups;
use crate::engine::Run;
use crate::engine::work::Target;
use crate::inspect::stored::{self, READ_AT_ONCE};
use crate::support::input;
use crate::terraform::aws::FSX_GROUPS;
use crate::terraform::plan::replacements::{self, Replacement};
use crate::terraform::state::{Slot, State};

const MAX_STATE_BYTES: u64 = 256 << 20;

/// The state with the groups written in.
pub struct Filled {
    pub state: String,
    pub resources: usize,
    pub notes: Vec<String>,
    /// Whether the plan would still replace something.
    pub is_incomplete: bool,
}

/// What is to become of one resource that the plan replaces.
enum Fate<'a> {
    HasItsGroups,
    Fill(Slot, &'a Groups),
    LeftAlone(String),
}

/// The state comes on standard input.
pub async fn fill(common: &Common, plan: &Path) -> Result<Filled> {
    let replacements = plan_file::read(plan, replacements::find)?;
    if io::stdin().is_terminal() {
        bail!("the state comes on standard input: pipe `state pull` into this command");
    }
    let bad_state =
        |cause| anyhow!("bad state on standard input: {cause}; `state pull` prints one");
    let text = input::read_text(io::stdin().lock(), MAX_STATE_BYTES)
        .map_err(|error| bad_state(error.to_string()))?;
    let state = State::parse(&text).map_err(bad_state)?;

    let (mut sessions, mut fates) = (BTreeMap::new(), Vec::new());
    for replacement in &replacements {
        let fate = proposed(&state, replacement)?;
        // One plan may span regions.
        if let (Fate::Fill(..), Entry::Vacant(new)) =
            (&fate, sessions.entry(region_of(replacement, common)))
        {
            let place = Common {
                region: new.key().map(str::to_owned),
                ..common.clone()
            };
            new.insert(Session::open(&place, &[], &[]).await?)
                .change_run(Run::paced);
        }
        fates.push((replacement, fate));
    }
    let confirming = stream::iter(fates).map(async |(replacement, mut fate)| {
        if let Fate::Fill(_, groups) = fate {
            let session = &sessions[&region_of(replacement, common)];
            if let Err(cause) = Box::pin(confirm(session, &replacement.id, groups)).await? {
                fate = Fate::LeftAlone(cause);
            }
        }
        anyhow::Ok((replacement, fate))
    });
    let (mut filled, mut notes, mut is_incomplete) = (Vec::new(), Vec::new(), false);
    for (replacement, fate) in confirming
        .buffered(READ_AT_ONCE)
        .try_collect::<Vec<_>>()
        .await?
    {
        let Replacement {
            address,
            other_causes,
            ..
        } = replacement;
        if !other_causes.is_empty() {
            notes.push(format!(
                "{address} will still be replaced, because of {}",
                other_causes.join(", ")
            ));
            is_incomplete = true;
        }
        match fate {
            Fate::HasItsGroups => {}
            Fate::Fill(slot, groups) => {
                notes.push(format!("{address}: wrote {}", join(groups, ", ")));
                filled.push((slot, groups));
            }
            Fate::LeftAlone(cause) => {
                notes.push(format!("{address} is left alone: {cause}"));
                is_incomplete = true;
            }
        }
    }

    Ok(Filled {
        state: state.filled(&filled),
        resources: filled.len(),
        notes,
        is_incomplete,
    })
}

/// Going by the plan and the state alone.
fn proposed<'a>(state: &State, replacement: &'a Replacement) -> Result<Fate<'a>> {
    let Replacement { address, id, .. } = replacement;
    if replacement.importing {
        return Ok(Fate::LeftAlone(format!(
            "it is in no state yet. Import it with the command `import '{address}' {id}`, and plan again"
        )));
    }
    let slot = state.slot(replacement).map_err(|cause| {
        anyhow!("the plan was not made from this state, since {cause}: plan again")
    })?;
    Ok(match (slot, &replacement.configured) {
        (None, _) => Fate::HasItsGroups,
        (Some(slot), Some(groups)) => Fate::Fill(slot, groups),
        (Some(_), None) => Fate::LeftAlone(format!(
            "its {FSX_GROUPS} are known only after an apply. Create or import the groups first"
        )),
    })
}

fn region_of<'a>(replacement: &'a Replacement, common: &'a Common) -> Option<&'a str> {
    let named = replacement
        .arn
        .as_ref()
        .and_then(|arn| arn.split(':').nth(3));
    named.or(common.region.as_deref())
}

/// Whether every interface has the configured groups, and if not, why they must not be written.
async fn confirm(
    session: &Session,
    id: &str,
    configured: &Groups,
) -> Result<std::result::Result<(), String>> {
    let Some(Target::Resource(resource)) = reference::storage("fsx", id) else {
        return Ok(Err(format!("{id} is not the id of a file system")));
    };
    let stored = match stored::read(session.aws().await?, &resource).await {
        Err(error) if error.fault == Fault::NotFound => {
            return Ok(Err(format!(
                "{error}. Check that the credentials are for its account"
            )));
        }
        result => result?,
    };
    if stored.endpoints.is_empty() || !stored.unseen.is_empty() {
        return Ok(Err(format!(
            "EC2 does not show every interface of {id}, so its groups are not known"
        )));
    }
    let missing = join(configured - &stored.common_groups(), ", ");
    if missing.is_empty() {
        return Ok(Ok(()));
    }
    Ok(Err(format!(
        "not every interface of {id} has {missing}. Attach what is missing, or correct the configuration"
    )))
}
