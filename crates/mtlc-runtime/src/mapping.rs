//! The host's view of a buffer.

use std::{mem, ptr::NonNull, slice};

use crate::{
    Buffer, Error,
    session::{Session, Span, Uses, zeros},
};

/// The alignment of a copy, which is that of the memory of every device.
const ALIGNMENT: usize = 32;

/// What the host does with a [`Mapping`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum MapMode {
    /// It only reads. Meanwhile calls may read the bytes too.
    Read,
    /// It reads and writes.
    Write,
    /// It writes every byte, and the old contents need not be fetched.
    Overwrite,
}

/// The bytes of a buffer, in the host's reach until this is unmapped or dropped.
///
/// On the CPU device and on Metal with unified memory they are the buffer itself. Elsewhere they are
/// a copy, which is written back at the end. A use of the buffer that would conflict with the host's
/// fails with [`Error::Mapped`] on every device.
pub struct Mapping {
    buffer: Buffer,
    span: Span,
    start: NonNull<u8>,
    /// What `start` points into, unless that is the buffer.
    copy: Option<Vec<u8>>,
    is_mapped: bool,
}

// SAFETY: The bytes belong to no thread, and are written only through an exclusive reference.
unsafe impl Send for Mapping {}
// SAFETY: As above.
unsafe impl Sync for Mapping {}

impl Buffer {
    /// Waits for the calls that use the buffer, and maps all of it. Map a [range](Self::range) for
    /// less.
    pub fn map(&self, mode: MapMode) -> Result<Mapping, Error> {
        let (span, uses) = (self.span(mode != MapMode::Read), Uses::alone_at(&self.kept));
        self.follow_commands(span.writes)?;
        let session = Session::open(self.device(), &uses)?;
        let storage = self.kept.storage()?;
        let (start, copy) = match self.device().backend().host_address(storage.memory()) {
            // SAFETY: The range is inside the memory.
            Some(address) => (unsafe { address.add(self.bytes.start) }, None),
            None => {
                let mut copy = zeros(self.size() + ALIGNMENT)?;
                let skipped = self.bytes.start.wrapping_sub(copy.as_ptr().addr()) % ALIGNMENT;
                let bytes = &mut copy[skipped..][..self.size()];
                if mode != MapMode::Overwrite {
                    session.read_into(&storage, self.bytes.start, bytes)?;
                }
                (NonNull::from(bytes).cast(), Some(copy))
            }
        };
        session.finish()?;
        self.kept.map(span.clone())?;
        Ok(Mapping { buffer: self.clone(), span, start, copy, is_mapped: true })
    }
}

impl Mapping {
    /// The bytes. Their address is aligned as their offset in the memory is, up to 32 bytes.
    pub fn bytes(&self) -> &[u8] {
        // SAFETY: `buffer` or `copy` keeps the bytes alive, and nothing else writes mapped bytes.
        unsafe { slice::from_raw_parts(self.start.as_ptr(), self.buffer.size()) }
    }

    /// The same to write, unless the mode is [`MapMode::Read`].
    pub fn bytes_mut(&mut self) -> Option<&mut [u8]> {
        // SAFETY: As above, and nothing else reads bytes that are mapped for writing.
        let bytes =
            || unsafe { slice::from_raw_parts_mut(self.start.as_ptr(), self.buffer.size()) };
        self.span.writes.then(bytes)
    }

    /// Whether the bytes are a copy.
    pub fn is_copy(&self) -> bool {
        self.copy.is_some()
    }

    /// Gives the bytes back to the device. Dropping does the same, but cannot report an error.
    pub fn unmap(mut self) -> Result<(), Error> {
        self.end()
    }

    fn end(&mut self) -> Result<(), Error> {
        if !mem::take(&mut self.is_mapped) {
            return Ok(());
        }
        let written = if self.is_copy() && self.span.writes { self.write_back() } else { Ok(()) };
        self.buffer.kept.unmap(&self.span);
        written
    }

    fn write_back(&self) -> Result<(), Error> {
        let Buffer { kept, bytes } = &self.buffer;
        let uses = Uses::alone_at(kept);
        let session = Session::open(&kept.device, &uses)?;
        session.write(&kept.storage()?, bytes.start, self.bytes())?;
        session.finish()
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // Only a device that is lost fails here, and its next use says so.
        let _ = self.end();
    }
}
