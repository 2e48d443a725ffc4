//! Device memory that the caller keeps between calls.

use std::{fmt, ops::Range, ptr::NonNull, sync::Arc};

use crate::{
    Device, Error, order,
    session::{Kept, Session, Span, Storage, Uses},
};

/// Memory of one device, or a [range](Self::range) of it. Buffers are equal if they are the same
/// bytes of the same memory, as clones are.
///
/// Any number of threads may use a buffer. Calls that only read it run together; one that may
/// write it runs alone. [`Value::in_buffer`](crate::Value::in_buffer) makes it an argument.
#[derive(Clone)]
pub struct Buffer {
    pub(crate) kept: Arc<Kept>,
    /// What it is of that memory.
    pub(crate) bytes: Range<usize>,
}

impl Buffer {
    /// A call uses a range in place if it starts at a multiple of this, which suits every GPU. It
    /// works on a copy of any other, and copies back what it may have written.
    pub const ALIGNMENT: usize = 256;

    /// A buffer of `len` zeros.
    pub fn zeroed(device: &Device, len: usize) -> Result<Self, Error> {
        Self::create(device, len, |session, storage| session.clear_stale(storage))
    }

    /// A buffer that holds a copy of `bytes`.
    pub fn with_bytes(device: &Device, bytes: &[u8]) -> Result<Self, Error> {
        Self::create(device, bytes.len(), |session, storage| session.write(storage, 0, bytes))
    }

    /// The size in bytes.
    pub fn size(&self) -> usize {
        self.bytes.len()
    }

    /// The device whose memory it is.
    pub fn device(&self) -> &Device {
        &self.kept.device
    }

    /// The `len` bytes at `offset`, as a buffer that shares them with this one and keeps all of it
    /// alive. Calls take turns at the whole memory, whichever ranges they use.
    pub fn range(&self, offset: usize, len: usize) -> Result<Self, Error> {
        self.check(offset, len)?;
        let start = self.bytes.start + offset;
        Ok(Self { kept: Arc::clone(&self.kept), bytes: start..start + len })
    }

    /// Fills `bytes` from `offset` of the buffer.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let part = self.range(offset, bytes.len())?;
        part.access(false, |session, storage| session.read_into(storage, part.bytes.start, bytes))
    }

    /// Copies `bytes` to `offset` of the buffer.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let part = self.range(offset, bytes.len())?;
        part.access(true, |session, storage| session.write(storage, part.bytes.start, bytes))
    }

    /// Fills each slice from its offset of the buffer, with one wait for all.
    pub fn read_parts(&self, parts: Vec<(usize, &mut [u8])>) -> Result<(), Error> {
        parts.iter().try_for_each(|(offset, to)| self.check(*offset, to.len()))?;
        self.access(false, |session, storage| {
            let start = self.bytes.start;
            session.read_all(parts.into_iter().map(|(offset, to)| (storage, start + offset, to)))
        })
    }

    /// Copies each slice to its offset of the buffer, likewise.
    pub fn write_parts(&self, parts: &[(usize, &[u8])]) -> Result<(), Error> {
        parts.iter().try_for_each(|(offset, bytes)| self.check(*offset, bytes.len()))?;
        self.access(true, |session, storage| {
            let write = |&(offset, bytes): &(_, _)| {
                session.write(storage, self.bytes.start + offset, bytes)
            };
            parts.iter().try_for_each(write)
        })
    }

    /// Where the bytes are for as long as the buffer lives, if the host can reach them. Unlike
    /// [`map`](Self::map) this reserves nothing, so the caller must keep its accesses apart from calls.
    pub fn host_address(&self) -> Option<NonNull<u8>> {
        let start = self.device().backend().host_address(self.kept.storage().ok()?.memory())?;
        NonNull::new(start.as_ptr().wrapping_add(self.bytes.start))
    }

    /// Repeats `pattern` through the buffer, whose size is a multiple of the pattern's.
    pub fn fill(&self, pattern: &[u8]) -> Result<(), Error> {
        let (size, len) = (self.size(), pattern.len());
        if len == 0 || !size.is_multiple_of(len) {
            return Err(Error::Value(format!("a pattern of {len} bytes cannot fill {size} bytes")));
        }
        self.access(true, |session, storage| {
            session.fill_range(storage, self.bytes.clone(), pattern)
        })
    }

    /// Copies all of `source`, which has the same size and device. The two may overlap.
    pub fn copy_from(&self, source: &Self) -> Result<(), Error> {
        if source.size() != self.size() {
            let (given, wanted) = (source.size(), self.size());
            return Err(refuse_source(format!("it has {given} bytes, and the target {wanted}")));
        }
        self.copy_parts_from(source, &[(0, 0)], self.size())
    }

    /// Copies `len` bytes for each pair of an offset in `source` and one in this buffer, in order and
    /// with one wait for all.
    pub fn copy_parts_from(
        &self,
        source: &Self,
        offsets: &[(usize, usize)],
        len: usize,
    ) -> Result<(), Error> {
        offsets
            .iter()
            .try_for_each(|&(from, to)| source.check(from, len).and(self.check(to, len)))?;
        let mut uses = Uses::of(&self.kept, self.span(true));
        uses.add(self.device(), &source.kept, source.span(false)).map_err(refuse_source)?;
        order::follow(None, |claims| {
            claims.add(&source.kept.line, false);
            claims.add(&self.kept.line, true);
        })?;
        let session = Session::open(self.device(), &uses)?;
        let (from, to) = (source.kept.storage()?, self.kept.storage()?);
        for (start, target) in offsets {
            let start = source.bytes.start + start;
            session.copy_range(&from, start..start + len, &to, self.bytes.start + target)?;
        }
        session.finish()
    }

    /// Takes memory that has been written whole, and that nothing else will use.
    pub(crate) fn holding(device: &Device, storage: Storage) -> Self {
        Self { bytes: 0..storage.len(), kept: Arc::new(Kept::new(storage, device.clone())) }
    }

    pub(crate) fn span(&self, writes: bool) -> Span {
        Span { bytes: self.bytes.clone(), writes }
    }

    pub(crate) fn is_whole(&self) -> bool {
        self.size() == self.kept.size
    }

    /// Whether the two are ranges of one memory.
    pub(crate) fn is_beside(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.kept, &other.kept)
    }

    /// Waits for the started commands that a use of this buffer must follow.
    pub(crate) fn follow_commands(&self, writes: bool) -> Result<(), Error> {
        order::follow(None, |claims| claims.add(&self.kept.line, writes))
    }

    fn check(&self, offset: usize, len: usize) -> Result<(), Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.size()) {
            return Err(Error::Range { offset, len, size: self.size() });
        }
        Ok(())
    }

    fn create(
        device: &Device,
        len: usize,
        initialize: impl FnOnce(&Session<'_>, &Storage) -> Result<(), Error>,
    ) -> Result<Self, Error> {
        let uses = Uses::default();
        let session = Session::open(device, &uses)?;
        let storage = session.allocate(len)?;
        initialize(&session, &storage)?;
        session.finish()?;
        Ok(Self::holding(device, storage))
    }

    /// `command` is given all of the memory.
    fn access(
        &self,
        writes: bool,
        command: impl FnOnce(&Session<'_>, &Storage) -> Result<(), Error>,
    ) -> Result<(), Error> {
        self.follow_commands(writes)?;
        let uses = Uses::of(&self.kept, self.span(writes));
        let session = Session::open(self.device(), &uses)?;
        command(&session, &self.kept.storage()?)?;
        session.finish()
    }
}

fn refuse_source(problem: String) -> Error {
    Error::Value(format!("the source of a copy does not suit: {problem}"))
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        self.is_beside(other) && self.bytes == other.bytes
    }
}

impl Eq for Buffer {}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes on {}", self.size(), self.device().name())
    }
}
