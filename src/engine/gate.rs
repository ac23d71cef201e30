//! Decides when a piece of work may begin to make calls.

use tokio::sync::{Mutex, Semaphore, SemaphorePermit};

use super::run::Run;
use crate::core::model::error::CloudError;

/// How many resources are worked on at a time. It is more than a batch from the queue has.
const AT_ONCE: usize = 16;
/// The same in a paced run, where the pace already limits the calls.
const AT_ONCE_PACED: usize = 32;

pub struct Gate {
    /// Keeps work in the order in which it came.
    line: Mutex<()>,
    places: Semaphore,
}

/// A place among the work that is under way. Dropping it makes room for the next.
pub type Pass<'a> = SemaphorePermit<'a>;

impl Gate {
    pub fn for_run(run: &Run) -> Self {
        let places = if run.is_paced() {
            AT_ONCE_PACED
        } else {
            AT_ONCE
        };
        Self {
            line: Mutex::new(()),
            places: Semaphore::new(places),
        }
    }

    /// Fails if the run is out of time, or is stopping.
    pub async fn enter(&self, run: &Run) -> Result<Pass<'_>, CloudError> {
        let _at_the_front = self.line.lock().await;
        let pass = self
            .places
            .acquire()
            .await
            .expect("the semaphore is never closed");
        run.wait_for_spare_pace().await?;
        Ok(pass)
    }
}
