//! Command queues, each lent to one call at a time.

use std::{
    cell::{Cell, RefCell, RefMut},
    sync::{Condvar, Mutex, PoisonError},
};

use super::Statistics;
use crate::{Error, backend::Queue, sync::lock};

/// Callers beyond this many wait for their turn.
pub const MOST_QUEUES: usize = 8;

#[derive(Default)]
pub struct QueuePool {
    state: Mutex<State>,
    returned: Condvar,
}

#[derive(Default)]
struct State {
    idle: Vec<Box<dyn Queue>>,
    lent: usize,
}

impl QueuePool {
    /// An idle queue, or else one from `make`.
    pub fn lend(
        &self,
        make: impl FnOnce() -> Result<Box<dyn Queue>, Error>,
    ) -> Result<Lease<'_>, Error> {
        let state = self.returned.wait_while(lock(&self.state), |state| state.lent == MOST_QUEUES);
        let mut state = state.unwrap_or_else(PoisonError::into_inner);
        state.lent += 1;
        let mut lease = Lease { pool: self, queue: state.idle.pop().into(), is_idle: false.into() };
        drop(state);
        if lease.queue.get_mut().is_none() {
            *lease.queue.get_mut() = Some(make()?);
        }
        Ok(lease)
    }

    pub fn report(&self, statistics: &mut Statistics) {
        let state = lock(&self.state);
        statistics.queues = state.idle.len() + state.lent;
    }
}

/// The use of one queue. Unless it was finished, the queue is dropped with it, so that no call
/// inherits the commands of one that failed.
pub struct Lease<'a> {
    pool: &'a QueuePool,
    queue: RefCell<Option<Box<dyn Queue>>>,
    is_idle: Cell<bool>,
}

impl Lease<'_> {
    pub fn queue(&self) -> RefMut<'_, Box<dyn Queue>> {
        self.is_idle.set(false);
        RefMut::map(self.queue.borrow_mut(), |queue| queue.as_mut().expect("a lease has a queue"))
    }

    /// Waits for every command.
    pub fn finish(&self) -> Result<(), Error> {
        self.queue().finish()?;
        self.is_idle.set(true);
        Ok(())
    }
}

impl Drop for Lease<'_> {
    fn drop(&mut self) {
        let kept = self.queue.take().filter(|_| self.is_idle.get());
        let mut state = lock(&self.pool.state);
        state.idle.extend(kept);
        state.lent -= 1;
        self.pool.returned.notify_one();
    }
}
