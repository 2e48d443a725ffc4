//! Released buffers, kept for later requests of about their size.

use std::{
    collections::VecDeque,
    sync::{
        Arc, Mutex,
        atomic::{AtomicU64, Ordering},
    },
};

use super::Statistics;
use crate::{
    Error,
    backend::{Backend, Memory},
    sync::lock,
};

/// Every capacity is a multiple of this.
pub const GRANULE: usize = 256;
/// Beyond this, rounding up to a power of two would waste too much.
const LARGEST_BUCKET: usize = 256 << 20;
const MOST_BUFFERS: usize = 256;
const MOST_BYTES: usize = 1 << 30;

/// The capacity that serves a request for `bytes`, which is at most `isize::MAX`.
pub fn bucket(bytes: usize) -> usize {
    match bytes {
        ..=LARGEST_BUCKET => bytes.next_power_of_two().max(GRANULE),
        _ => bytes.next_multiple_of(GRANULE),
    }
}

#[derive(Default)]
pub struct BufferPool {
    idle: Mutex<Idle>,
    reused: AtomicU64,
    allocated: AtomicU64,
}

/// Buffers that no command uses, with their capacities, the latest last.
#[derive(Default)]
struct Idle {
    buffers: VecDeque<(usize, Box<dyn Memory>)>,
    bytes: usize,
}

impl BufferPool {
    /// `bytes` bytes with undefined contents, in a buffer of this capacity.
    pub fn take(
        self: &Arc<Self>,
        backend: &dyn Backend,
        bytes: usize,
        capacity: usize,
    ) -> Result<Block, Error> {
        let block = |memory| Block { memory: Some(memory), capacity, pool: Arc::clone(self) };
        let found = lock(&self.idle).remove(capacity);
        if let Some(mut block) = found.map(block) {
            return block.reuse(backend, bytes).map(|()| block);
        }
        let memory = backend.allocate(bytes, capacity).or_else(|_| {
            *lock(&self.idle) = Idle::default();
            backend.allocate(bytes, capacity)
        })?;
        self.allocated.fetch_add(1, Ordering::Relaxed);
        Ok(block(memory))
    }

    pub fn report(&self, statistics: &mut Statistics) {
        statistics.buffers_reused = self.reused.load(Ordering::Relaxed);
        statistics.buffers_allocated = self.allocated.load(Ordering::Relaxed);
        statistics.idle_bytes = lock(&self.idle).bytes;
    }
}

impl Idle {
    fn remove(&mut self, capacity: usize) -> Option<Box<dyn Memory>> {
        let index = self.buffers.iter().rposition(|(found, _)| *found == capacity)?;
        self.bytes -= capacity;
        self.buffers.remove(index).map(|(_, memory)| memory)
    }

    /// Makes room by freeing the buffers that have been idle for longest.
    fn add(&mut self, capacity: usize, memory: Box<dyn Memory>) {
        if capacity > MOST_BYTES {
            return;
        }
        self.buffers.push_back((capacity, memory));
        self.bytes += capacity;
        while self.buffers.len() > MOST_BUFFERS || self.bytes > MOST_BYTES {
            self.bytes -= self.buffers.pop_front().map_or(0, |(capacity, _)| capacity);
        }
    }
}

/// A buffer that goes back to its pool when it is dropped, by which time no command may use it.
pub struct Block {
    /// Taken on drop.
    memory: Option<Box<dyn Memory>>,
    capacity: usize,
    pool: Arc<BufferPool>,
}

impl Block {
    pub fn memory(&self) -> &dyn Memory {
        self.memory.as_deref().expect("a block has memory")
    }

    pub fn capacity(&self) -> usize {
        self.capacity
    }

    /// See [`Backend::reuse`].
    pub fn reuse(&mut self, backend: &dyn Backend, bytes: usize) -> Result<(), Error> {
        backend.reuse(self.memory.as_deref_mut().expect("a block has memory"), bytes)?;
        self.pool.reused.fetch_add(1, Ordering::Relaxed);
        Ok(())
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        if let Some(memory) = self.memory.take() {
            lock(&self.pool.idle).add(self.capacity, memory);
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    impl Memory for () {
        fn part(&self, _: usize, _: usize) -> Box<dyn Memory> {
            Box::new(())
        }
    }

    #[test]
    fn buckets_are_powers_of_two_up_to_a_limit() {
        let sizes = [1, 256, 257, 5000, LARGEST_BUCKET, LARGEST_BUCKET + 1];
        assert_eq!(sizes.map(bucket), [256, 256, 512, 8192, LARGEST_BUCKET, LARGEST_BUCKET + 256]);
    }

    #[test]
    fn the_oldest_buffers_go_when_either_bound_is_passed() {
        let mut idle = Idle::default();
        idle.add(512, Box::new(()));
        (0..MOST_BUFFERS).for_each(|_| idle.add(256, Box::new(())));
        assert_eq!(idle.bytes, 256 * MOST_BUFFERS);
        assert!(idle.remove(512).is_none());

        idle.add(MOST_BYTES + 256, Box::new(()));
        assert_eq!(idle.buffers.len(), MOST_BUFFERS);
        idle.add(MOST_BYTES - 256, Box::new(()));
        assert_eq!((idle.buffers.len(), idle.bytes), (2, MOST_BYTES));
        assert!(idle.remove(256).is_some());
        assert_eq!(idle.bytes, MOST_BYTES - 256);
    }
}
