//! The command `fill-state`: writes configured groups into a state, once FSx's interfaces bear them out.

use std::collections::BTreeMap;
use std::collections::btree_map::Entry;
use std::io::{self, IsTerminal};
use std::path::Path;

use anyhow::{Result, anyhow, bail};

use super::options::Common;
use super::plan_file;
use super::session::Session;
use crate::aws::reference;
use crate::core::join;
use crate::core::model::error::Fault;
use crate::core::model::ids::Groups;
use crate::engine::work::Target;
use crate::inspect::stored;
use crate::support::input;
use crate::terraform::aws::FSX_GROUPS;
use crate::terraform::plan::replacements::{self, Replacement};
use crate::terraform::state::State;

const MAX_STATE_BYTES: u64 = 256 << 20;

/// The state with the groups written in.
pub struct Filled {
    pub state: String,
    pub resources: usize,
    pub notes: Vec<String>,
    /// Whether the plan would still replace something.
    pub is_incomplete: bool,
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

    let mut sessions = Sessions {
        common,
        by_region: BTreeMap::new(),
    };
    let (mut filled, mut notes, mut is_incomplete) = (Vec::new(), Vec::new(), false);
    for replacement in &replacements {
        let Replacement {
            address,
            id,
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
        let verdict = if replacement.importing {
            Err(format!(
                "it is in no state yet. Import it with the command `import '{address}' {id}`, and plan again"
            ))
        } else {
            let slot = state.slot(replacement);
            match slot.map_err(|cause| {
                anyhow!("the plan was not made from this state, since {cause}: plan again")
            })? {
                Some(slot) => sessions
                    .confirm(replacement)
                    .await?
                    .map(|groups| (slot, groups)),
                None => continue,
            }
        };
        match verdict {
            Ok((slot, groups)) => {
                notes.push(format!("{address}: wrote {}", join(groups, ", ")));
                filled.push((slot, groups));
            }
            Err(cause) => {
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

/// One plan may span regions.
struct Sessions<'a> {
    common: &'a Common,
    by_region: BTreeMap<Option<&'a str>, Session>,
}

impl<'a> Sessions<'a> {
    /// The configured groups if every interface has them, or else why they must not be written.
    async fn confirm(
        &mut self,
        replacement: &'a Replacement,
    ) -> Result<std::result::Result<&'a Groups, String>> {
        let Replacement {
            id,
            arn,
            configured,
            ..
        } = replacement;
        let Some(configured) = configured else {
            return Ok(Err(format!(
                "its {FSX_GROUPS} are known only after an apply. Create or import the groups first"
            )));
        };
        let region = arn
            .as_ref()
            .and_then(|arn| arn.split(':').nth(3))
            .or(self.common.region.as_deref());
        let session = match self.by_region.entry(region) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(new) => new.insert(
                Session::open(
                    &Common {
                        region: region.map(str::to_owned),
                        ..self.common.clone()
                    },
                    &[],
                    &[],
                )
                .await?,
            ),
        };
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
            return Ok(Ok(configured));
        }
        Ok(Err(format!(
            "not every interface of {id} has {missing}. Attach what is missing, or correct the configuration"
        )))
    }
}
