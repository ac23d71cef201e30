//! Reads what a decision lacks, until it lacks nothing.

use std::cell::RefCell;
use std::collections::{BTreeMap, BTreeSet};
use std::rc::Rc;
use std::time::Duration;

use futures_util::stream::FuturesUnordered;
use futures_util::{FutureExt, StreamExt};
use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::provider::{Provider, unsupported};
use crate::core::model::error::CloudError;
use crate::core::model::inventory::{Evidence, Inventory, MissingEvidence};
use crate::core::model::needs::Need;

/// How long a batch goes on using what it has read of a network. A sweep can take hours.
const SHARED_FOR: Duration = Duration::from_secs(60);

/// How many needs of one decision are read at a time.
const NEEDS_AT_ONCE: usize = 8;

/// A read that a decision could not do without.
#[derive(Clone, Debug)]
pub struct Unread {
    pub need: Box<Need>,
    pub error: CloudError,
}

impl From<Unread> for CloudError {
    fn from(unread: Unread) -> Self {
        unread.error
    }
}

/// Runs `decide` on the inventory, and has `read` answer the needs that it lacks. Each read starts as soon as the
/// decision asks for it, so a slow one holds up only what depends on it.
pub async fn gather_with<T>(
    inventory: &mut Inventory,
    read: impl AsyncFn(&Need, &Inventory) -> Result<Inventory, CloudError>,
    mut decide: impl FnMut(&Inventory) -> Evidence<T>,
) -> Result<T, Unread> {
    let (read, mut asked, mut reads) = (&read, BTreeSet::new(), FuturesUnordered::new());
    loop {
        let needs = match decide(inventory) {
            Ok(decision) => return Ok(decision),
            Err(MissingEvidence::Unread(need, error)) => return Err(Unread { need, error }),
            Err(MissingEvidence::Missing(needs)) => needs,
        };
        for need in needs {
            if reads.len() < NEEDS_AT_ONCE && asked.insert(need.clone()) {
                let known = inventory.clone();
                reads.push(async move { (read(&need, &known).await, need) });
            }
        }
        let mut ended = reads.next().await;
        while let Some((result, need)) = ended {
            // The decision hears of a failure too, since it may be able to do without.
            match result {
                Ok(facts) if facts.covers(&need) => inventory.absorb(&facts),
                Ok(_) => inventory.add_failure(need, unsupported()),
                Err(error) => inventory.add_failure(need, error),
            }
            ended = reads.next().now_or_never().flatten();
        }
    }
}

/// Adds the answers to some needs, or the failures to read them.
pub async fn ask(
    provider: &impl Provider,
    known: &mut Inventory,
    needs: impl IntoIterator<Item = Need>,
) {
    let needs = Vec::from_iter(needs);
    let lacking = |known: &Inventory| {
        let missing = Vec::from_iter(needs.iter().filter(|need| !known.covers(need)).cloned());
        if missing.is_empty() {
            Ok(())
        } else {
            Err(MissingEvidence::Missing(missing))
        }
    };
    gather(provider, known, lacking).await.ok();
}

/// The same, with every need read from the cloud as it is now.
pub async fn gather<T>(
    provider: &impl Provider,
    inventory: &mut Inventory,
    decide: impl FnMut(&Inventory) -> Evidence<T>,
) -> Result<T, Unread> {
    gather_with(
        inventory,
        async |need, known| provider.observe(need, known).await,
        decide,
    )
    .await
}

struct SharedRead {
    expires: Timestamp,
    facts: OnceCell<Inventory>,
}

/// What one batch has read of the surroundings that its resources share. A failure is not kept.
#[derive(Default)]
pub struct SharedReads(RefCell<BTreeMap<Need, Rc<SharedRead>>>);

impl SharedReads {
    pub async fn observe(
        &self,
        provider: &impl Provider,
        need: &Need,
        known: &Inventory,
    ) -> Result<Inventory, CloudError> {
        if !need.is_shared() {
            return provider.observe(need, known).await;
        }
        let clock = &provider.run().clock;
        let unexpired = self
            .0
            .borrow()
            .get(need)
            .filter(|read| clock.now() < read.expires)
            .cloned();
        let read = unexpired.unwrap_or_else(|| {
            let read = Rc::new(SharedRead {
                expires: clock.after(SHARED_FOR),
                facts: OnceCell::new(),
            });
            self.0.borrow_mut().insert(need.clone(), read.clone());
            read
        });
        read.facts
            .get_or_try_init(|| provider.observe(need, known))
            .await
            .cloned()
    }
}
