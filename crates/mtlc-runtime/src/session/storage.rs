//! References to device memory.

use std::{
    ops::Range,
    ptr,
    sync::{
        Arc,
        atomic::{AtomicUsize, Ordering::Relaxed},
    },
};

use super::hazards::{Access, Use};
use crate::{Error, backend::Memory, pool::Block};

pub(super) fn identity(block: &Block) -> usize {
    ptr::from_ref(block.memory()).addr()
}

/// A reference to device memory, which may be empty.
#[derive(Clone)]
pub struct Storage {
    /// What is used of the block, if that is an arena.
    part: Option<Arc<dyn Memory>>,
    pub(super) block: Arc<Block>,
    /// Where it starts in the block.
    offset: usize,
    pub(super) len: usize,
    /// The bytes that the memory has, of which `len` are in use.
    room: usize,
    /// What a kernel does with it as a binding that is not immutable.
    pub(super) changed_by: Use,
    /// How many bytes at the end have been neither written nor cleared.
    pub(super) stale: Arc<AtomicUsize>,
}

impl Storage {
    pub(super) fn new(
        part: Option<Arc<dyn Memory>>,
        block: Arc<Block>,
        offset: usize,
        len: usize,
    ) -> Self {
        Self {
            part,
            block,
            offset,
            len,
            room: len,
            changed_by: Use::Write,
            stale: Arc::new(len.into()),
        }
    }

    /// Promises that kernels use it only by atomic operations whose order does not matter, so
    /// that they may run at once.
    pub fn combined_atomically(self) -> Self {
        Self { changed_by: Use::Combine, ..self }
    }

    pub(super) fn access(&self, offset: usize, len: usize, how: Use) -> Access {
        let start = self.offset + offset;
        Access { allocation: identity(&self.block), bytes: start..start + len, how }
    }

    pub(super) fn whole(&self, how: Use) -> Access {
        self.access(0, self.len, how)
    }

    pub fn memory(&self) -> &dyn Memory {
        self.part.as_deref().unwrap_or(self.block.memory())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The first `len` bytes, or all if there are fewer, of memory that has been written whole.
    pub fn prefix(&self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self.clone() }
    }

    /// These bytes of memory that has been written whole. They start at a whole number of words.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        let (start, len) = (bytes.start, bytes.len());
        if len == 0 || len == self.len {
            return self.prefix(len);
        }
        // The rest of the last word is not the part's to overwrite, so the device must know of it.
        let part = self.memory().part(start, len.next_multiple_of(4).min(self.room - start));
        let (part, offset) = (Some(part.into()), self.offset + start);
        Self { part, offset, len, room: len, stale: Arc::default(), ..self.clone() }
    }

    /// The first `len` bytes of memory that has been written whole, if it has room for them.
    pub fn resized(&self, len: usize) -> Option<Self> {
        (len <= self.room).then(|| Self { len, ..self.clone() })
    }

    /// Whether the two start at one place.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.block, &other.block) && self.offset == other.offset
    }

    /// Promises that the next command writes every byte and reads none before that.
    pub fn will_be_overwritten(&self) {
        self.stale.store(0, Relaxed);
    }

    /// Refuses a range that is out of bounds, and says whether it has any bytes.
    pub fn check(&self, offset: usize, len: usize) -> Result<bool, Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.len) {
            return Err(Error::Manifest(format!(
                "the launch plan uses {len} bytes at offset {offset} of a buffer of {} bytes",
                self.len
            )));
        }
        Ok(len > 0)
    }
}
