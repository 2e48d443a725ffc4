//! A device with little memory, which checks each command and runs no kernel.
//!
//! Real backends trust the runtime to keep ranges in bounds and dispatches true to their pipelines.

use std::{
    io,
    ops::Range,
    sync::{Arc, Mutex},
    time::Duration,
};

use mtlc_runtime::{
    Device, Error, Program,
    internal::{self, Backend, Compiled, Dispatch, Limits, Memory, Pipeline, Queue, own, own_mut},
};

const MOST_BYTES: usize = 64 << 10;

/// `counts` has the number of bindings and of constants for each pipeline.
pub fn open(counts: Vec<(usize, usize)>) -> Device {
    internal::device(Idle { counts })
}

struct Idle {
    counts: Vec<(usize, usize)>,
}

struct Part {
    whole: Arc<Mutex<Vec<u8>>>,
    range: Range<usize>,
}

impl Memory for Part {
    fn part(&self, at: usize, bytes: usize) -> Box<dyn Memory> {
        let start = self.range.start + at;
        assert!(bytes > 0 && start + bytes <= self.range.end);
        Box::new(Part { whole: Arc::clone(&self.whole), range: start..start + bytes })
    }
}

struct Counts((usize, usize));

impl Pipeline for Counts {}

impl Backend for Idle {
    fn name(&self) -> &str {
        "the idle device"
    }

    fn limits(&self) -> Limits {
        Limits { simd_width: 32, threads: 1024, threadgroup_memory: 32 << 10, has_matrices: true }
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        assert!((1..=capacity).contains(&bytes));
        if capacity > MOST_BYTES {
            return Err(Error::OutOfMemory { bytes, error: io::ErrorKind::OutOfMemory.into() });
        }
        Ok(Box::new(Part { whole: Arc::new(vec![0; capacity].into()), range: 0..bytes }))
    }

    fn place(
        &self,
        arena: &dyn Memory,
        offset: usize,
        bytes: usize,
    ) -> Result<Box<dyn Memory>, Error> {
        let arena: &Part = own(arena);
        assert!(bytes > 0 && offset.is_multiple_of(256) && offset + bytes <= arena.range.end);
        Ok(Box::new(Part { whole: Arc::clone(&arena.whole), range: offset..offset + bytes }))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        let part: &mut Part = own_mut(memory);
        assert!((1..=part.whole.lock().unwrap().len()).contains(&bytes));
        part.range = 0..bytes;
        Ok(())
    }

    fn fingerprint(&self, _: &Program, index: usize) -> Result<blake3::Hash, Error> {
        Ok(blake3::hash(&index.to_le_bytes()))
    }

    fn compile(&self, _: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        Ok(wanted.iter().map(|&at| (at, Box::new(Counts(self.counts[at])) as _)).collect())
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        Ok(Box::new(Checker))
    }
}

struct Checker;

fn access(memory: &dyn Memory, offset: usize, length: usize, to: impl FnOnce(&mut [u8])) {
    let part: &Part = own(memory);
    assert!(length > 0);
    to(&mut part.whole.lock().unwrap()[part.range.clone()][offset..][..length]);
}

impl Queue for Checker {
    fn barrier(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        access(memory, offset, bytes.len(), |stored| bytes.copy_from_slice(stored));
        Ok(())
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        access(memory, offset, bytes.len(), |stored| stored.copy_from_slice(bytes));
        Ok(())
    }

    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let mut copy = vec![0; bytes];
        self.read(from, 0, &mut copy)?;
        self.write(to, 0, &copy)
    }

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        let Dispatch { pipeline, bindings, constants, threadgroups, .. } = dispatch;
        assert_eq!((bindings.len(), constants.len()), own::<Counts>(pipeline).0);
        assert!(!threadgroups.contains(&0));
        Ok(())
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        Ok(Duration::from_secs(1))
    }
}
