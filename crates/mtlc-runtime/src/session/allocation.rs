//! The memory that a call takes, and takes again once it has released it.

use std::{io, sync::Arc};

use super::{Session, Storage, hazards::Use, storage::identity};
use crate::{
    Error,
    pool::{self, Block},
};

/// How much memory a call may keep after releasing it, before it waits for its commands and
/// gives that memory back.
const MOST_RELEASED_BYTES: usize = 256 << 20;

/// A released block up to this size is not reused at the cost of a barrier. Commands on larger
/// ones fill a GPU alone.
const MOST_SPARED_BYTES: usize = 4 << 20;

/// The bytes that an array gets when it first grows. A driver takes as long for one allocation as
/// for dozens of dispatches, and the caches of all layers are full at once.
const LEAST_ROOM: usize = 256 << 10;

impl Session<'_> {
    /// Gives `storage`, whose contents have just become undefined.
    fn poisoned(&self, storage: Storage) -> Result<Storage, Error> {
        if !self.is_timing.get() && self.lease.queue().poisons() {
            let access = storage.access(0, storage.len.max(1), Use::Write);
            self.enqueue([access], 0)?.poison(storage.memory())?;
        }
        Ok(storage)
    }

    /// Memory that reads as zeros.
    pub fn allocate(&self, len: usize) -> Result<Storage, Error> {
        if isize::try_from(len).is_err() {
            return Err(Error::OutOfMemory {
                bytes: len,
                error: io::ErrorKind::OutOfMemory.into(),
            });
        }
        self.allocate_in(pool::bucket(len), len)
    }

    fn allocate_in(&self, capacity: usize, len: usize) -> Result<Storage, Error> {
        // GPUs have no empty buffers, and every binding needs one.
        let (backend, bytes) = (self.device.backend(), len.max(1));
        let mut blocks = self.blocks.borrow_mut();
        let is_released = |block: &Arc<Block>| Arc::strong_count(block) == 1;
        let is_free = |block: &Arc<Block>| {
            is_released(block)
                && (capacity > MOST_SPARED_BYTES || !self.hazards.borrow().uses(identity(block)))
        };
        let found = blocks.iter_mut().find(|one| one.capacity() == capacity && is_free(one));
        let block = if let Some(block) = found {
            Arc::get_mut(block).expect("the block is released").reuse(backend, bytes)?;
            Arc::clone(block)
        } else {
            let released = blocks.iter().filter(|block| is_released(block));
            if released.map(|block| block.capacity()).sum::<usize>() > MOST_RELEASED_BYTES {
                self.finish()?;
                blocks.retain(|block| !is_released(block));
            }
            let block = Arc::new(self.device.buffers().take(backend, bytes, capacity)?);
            blocks.push(Arc::clone(&block));
            block
        };
        self.poisoned(Storage::new(None, block, 0, len))
    }

    /// Memory that reads as zeros in `arena`, which must have room for it.
    pub fn place(&self, arena: &Storage, offset: usize, len: usize) -> Result<Storage, Error> {
        if len == 0 {
            return self.allocate(0);
        }
        arena.check(offset, len)?;
        let part = self.device.backend().place(arena.memory(), offset, len)?;
        self.poisoned(Storage::new(Some(part), Arc::clone(&arena.place.block), offset, len))
    }

    /// New memory with the contents of `storage`.
    pub fn duplicate(&self, storage: &Storage) -> Result<Storage, Error> {
        let copy = self.allocate(storage.len)?;
        self.copy(storage, &copy, storage.len)?;
        Ok(copy)
    }

    /// Likewise, but of `len` bytes, and with room to grow that takes constant time on average.
    /// Bytes that `storage` lacks are undefined.
    pub fn with_room(&self, storage: &Storage, len: usize) -> Result<Storage, Error> {
        let copy = self.allocate(pool::bucket((len + len / 4).max(LEAST_ROOM)))?;
        copy.will_be_overwritten();
        self.copy(storage, &copy, storage.len.min(len))?;
        Ok(copy.prefix(len))
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Storage, Error> {
        let storage = self.allocate(bytes.len())?;
        self.write(&storage, 0, bytes)?;
        Ok(storage)
    }

    /// A copy of `bytes` that any call can read at once. It will stay, so it takes no spare room.
    pub fn upload_shared(&self, bytes: &[u8]) -> Result<Storage, Error> {
        let capacity = bytes.len().max(1).next_multiple_of(pool::GRANULE);
        let storage = self.allocate_in(capacity, bytes.len())?;
        self.write(&storage, 0, bytes)?;
        self.finish()?;
        Ok(storage)
    }
}
