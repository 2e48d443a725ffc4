//! Device memory that the caller keeps between calls.

use std::{fmt, sync::Arc};

use crate::{
    Device, Error,
    session::{Kept, Session, Storage, Uses},
};

/// Memory of one device. Its clones are the same memory, and only they are equal to it.
///
/// Any number of threads may use a buffer. Calls that only read it run together; one that may
/// write it runs alone. [`Value::in_buffer`](crate::Value::in_buffer) makes it an argument.
#[derive(Clone)]
pub struct Buffer(pub(crate) Arc<Kept>);

impl Buffer {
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
        self.0.size
    }

    /// Fills `bytes` from `offset` of the buffer.
    pub fn read(&self, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        self.access(offset, bytes.len(), false, |session| {
            session.read_into(&self.0.storage()?, offset, bytes)
        })
    }

    /// Copies `bytes` to `offset` of the buffer.
    pub fn write(&self, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        self.access(offset, bytes.len(), true, |session| {
            session.write(&self.0.storage()?, offset, bytes)
        })
    }

    /// Takes memory that has been written whole, and that nothing else will use.
    pub(crate) fn holding(device: &Device, storage: Storage) -> Self {
        Self(Arc::new(Kept::new(storage, device.clone())))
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

    fn access(
        &self,
        offset: usize,
        len: usize,
        writes: bool,
        command: impl FnOnce(&Session<'_>) -> Result<(), Error>,
    ) -> Result<(), Error> {
        if offset.checked_add(len).is_none_or(|end| end > self.size()) {
            return Err(Error::Range { offset, len, size: self.size() });
        }
        let uses = Uses::of(&self.0, writes);
        let session = Session::open(&self.0.device, &uses)?;
        command(&session)?;
        session.finish()
    }
}

impl PartialEq for Buffer {
    fn eq(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.0, &other.0)
    }
}

impl Eq for Buffer {}

impl fmt::Debug for Buffer {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} bytes on {}", self.size(), self.0.device.name())
    }
}
