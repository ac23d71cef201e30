//! Reads what a decision lacks, until it lacks nothing.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;
use std::time::Duration;

use jiff::Timestamp;
use tokio::sync::OnceCell;

use super::provider::{Provider, unsupported};
use crate::core::error::CloudError;
use crate::core::inventory::{Inventory, Known, Lack, Need};

/// How long a batch goes on using what it has read of a network. A sweep can take hours.
const SHARED_FOR: Duration = Duration::from_secs(60);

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

/// Runs `decide` on the inventory, and has `read` answer each need that it lacks.
pub async fn gather_with<T>(
    inventory: &mut Inventory,
    mut read: impl AsyncFnMut(&Need, &Inventory) -> Result<Inventory, CloudError>,
    mut decide: impl FnMut(&Inventory) -> Known<T>,
) -> Result<T, Unread> {
    loop {
        let need = match decide(inventory) {
            Ok(decision) => return Ok(decision),
            Err(Lack::Unread(need, error)) => return Err(Unread { need, error }),
            Err(Lack::Missing(need)) => *need,
        };
        // The decision hears of a failure too, since it may be able to do without.
        match read(&need, inventory).await {
            Ok(facts) if facts.covers(&need) => inventory.absorb(&facts),
            Ok(_) => inventory.add_failure(need, unsupported()),
            Err(error) => inventory.add_failure(need, error),
        }
    }
}

/// The same, with every need read from the cloud as it is now.
pub async fn gather<T>(
    provider: &impl Provider,
    inventory: &mut Inventory,
    decide: impl FnMut(&Inventory) -> Known<T>,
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
