//! Reading, writing, copying and clearing a call's memory.

use std::{io, sync::atomic::Ordering::Relaxed};

use super::{Session, Storage, hazards::Use};
use crate::Error;

/// Memory of the host, for a length that a file states.
pub fn zeros(len: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let refused = |_| Error::OutOfMemory { bytes: len, error: io::ErrorKind::OutOfMemory.into() };
    bytes.try_reserve_exact(len).map_err(refused)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

impl Session<'_> {
    /// Zeroes the bytes that nothing has written.
    pub fn clear_stale(&self, storage: &Storage) -> Result<(), Error> {
        match storage.place.stale.load(Relaxed) {
            0 => return Ok(()),
            stale if stale == storage.len => {
                self.enqueue([storage.whole(Use::Write)], 0)?.clear(storage.memory(), stale)?
            }
            stale => self.fill_from(storage, storage.len - stale, &[0])?,
        }
        storage.place.stale.store(0, Relaxed);
        Ok(())
    }

    /// Comes before a command that writes `len` bytes at `offset`.
    fn note_write(&self, storage: &Storage, offset: usize, len: usize) -> Result<(), Error> {
        if offset > storage.len - storage.place.stale.load(Relaxed) {
            self.clear_stale(storage)?;
        }
        storage.place.stale.fetch_min(storage.len - (offset + len), Relaxed);
        Ok(())
    }

    pub fn read(&self, storage: &Storage, offset: usize, len: usize) -> Result<Vec<u8>, Error> {
        storage.check(offset, len)?;
        let mut bytes = zeros(len)?;
        self.read_into(storage, offset, &mut bytes)?;
        Ok(bytes)
    }

    pub fn read_into(&self, storage: &Storage, offset: usize, to: &mut [u8]) -> Result<(), Error> {
        self.read_all([(storage, offset, to)])
    }

    /// Reads from each storage at its offset, with one wait where the device allows.
    pub fn read_all<'r>(
        &self,
        reads: impl IntoIterator<Item = (&'r Storage, usize, &'r mut [u8])>,
    ) -> Result<(), Error> {
        let (mut parts, mut accesses) = (Vec::new(), Vec::new());
        for (storage, offset, to) in reads {
            if storage.check(offset, to.len())? {
                self.clear_stale(storage)?;
                accesses.push(storage.access(offset, to.len(), Use::Read));
                self.device.counters().bytes_to_host.add(to.len());
                parts.push((storage.memory(), offset, to));
            }
        }
        if parts.is_empty() {
            return Ok(());
        }
        // A read commits what came before it, and leaves the device idle.
        self.batch.take();
        let mut queue = self.enqueue(accesses, 0)?;
        self.note_wait();
        queue.read_all(&mut parts)
    }

    pub fn write(&self, storage: &Storage, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        if storage.check(offset, bytes.len())? {
            self.note_write(storage, offset, bytes.len())?;
            self.device.counters().bytes_to_device.add(bytes.len());
            let access = storage.access(offset, bytes.len(), Use::Write);
            self.enqueue([access], 0)?.write(storage.memory(), offset, bytes)?;
        }
        Ok(())
    }

    /// Repeats `pattern`, which is not empty, through the whole of `storage`.
    pub fn fill(&self, storage: &Storage, pattern: &[u8]) -> Result<(), Error> {
        self.fill_from(storage, 0, pattern)
    }

    fn fill_from(&self, storage: &Storage, start: usize, pattern: &[u8]) -> Result<(), Error> {
        const CHUNK: usize = 1 << 20;
        let chunk = pattern.repeat((storage.len - start).clamp(1, CHUNK).div_ceil(pattern.len()));
        (start..storage.len).step_by(chunk.len()).try_for_each(|offset| {
            self.write(storage, offset, &chunk[..chunk.len().min(storage.len - offset)])
        })
    }

    pub fn copy(&self, source: &Storage, target: &Storage, len: usize) -> Result<(), Error> {
        source.check(0, len)?;
        if target.check(0, len)? && !source.is(target) {
            self.device.counters().bytes_copied.add(len);
            self.clear_stale(source)?;
            self.note_write(target, 0, len)?;
            let accesses = [source.access(0, len, Use::Read), target.access(0, len, Use::Write)];
            self.enqueue(accesses, 0)?.copy(source.memory(), target.memory(), len)?;
        }
        Ok(())
    }
}
