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
    pub(super) place: Arc<Place>,
    pub(super) len: usize,
    /// What a kernel does with it as a binding that is not immutable.
    pub(super) changed_by: Use,
}

/// What the references to some memory have in common.
pub(super) struct Place {
    /// What is used of the block, if not all.
    part: Option<Box<dyn Memory>>,
    pub block: Arc<Block>,
    /// Where it starts in the block.
    offset: usize,
    /// The bytes that the memory has, of which a reference may use fewer.
    room: usize,
    /// How many bytes at the end have been neither written nor cleared.
    pub stale: AtomicUsize,
}

impl Storage {
    pub(super) fn new(
        part: Option<Box<dyn Memory>>,
        block: Arc<Block>,
        offset: usize,
        len: usize,
    ) -> Self {
        let place = Arc::new(Place { part, block, offset, room: len, stale: len.into() });
        Self { place, len, changed_by: Use::Write }
    }

    /// Promises that kernels use it only by atomic operations whose order does not matter, so
    /// that they may run at once.
    pub fn combined_atomically(self) -> Self {
        Self { changed_by: Use::Combine, ..self }
    }

    pub(super) fn access(&self, offset: usize, len: usize, how: Use) -> Access {
        let start = self.place.offset + offset;
        Access { allocation: identity(&self.place.block), bytes: start..start + len, how }
    }

    pub(super) fn whole(&self, how: Use) -> Access {
        self.access(0, self.len, how)
    }

    pub fn memory(&self) -> &dyn Memory {
        self.place.part.as_deref().unwrap_or(self.place.block.memory())
    }

    pub fn len(&self) -> usize {
        self.len
    }

    /// The first `len` bytes, or all if there are fewer, of memory that has been written whole.
    pub fn prefix(&self, len: usize) -> Self {
        self.clone().into_prefix(len)
    }

    pub fn into_prefix(self, len: usize) -> Self {
        Self { len: len.min(self.len), ..self }
    }

    /// These bytes of memory that has been written whole. They start at a whole number of words.
    pub fn part(&self, bytes: Range<usize>) -> Self {
        let (start, len) = (bytes.start, bytes.len());
        if len == 0 || len == self.len {
            return self.prefix(len);
        }
        // The rest of the last word is not the part's to overwrite, so the device must know of it.
        let part = self.memory().part(start, len.next_multiple_of(4).min(self.place.room - start));
        let part =
            Self::new(Some(part), Arc::clone(&self.place.block), self.place.offset + start, len);
        part.will_be_overwritten();
        Self { changed_by: self.changed_by, ..part }
    }

    /// The first `len` bytes of memory that has been written whole, if it has room for them.
    pub fn resized(&self, len: usize) -> Option<Self> {
        (len <= self.place.room).then(|| Self { len, ..self.clone() })
    }

    /// Whether the two start at one place.
    pub fn is(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.place.block, &other.place.block)
            && self.place.offset == other.place.offset
    }

    /// Promises that the next command writes every byte and reads none before that.
    pub fn will_be_overwritten(&self) {
        self.place.stale.store(0, Relaxed);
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
