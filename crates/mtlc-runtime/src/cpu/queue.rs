//! The CPU device's queue, which runs each command at once.

use std::time::{Duration, Instant};

use super::{CpuPipeline, memory::Guarded};
use crate::{
    Error,
    backend::{Memory, Pipeline, Queue, own},
};

pub struct Immediate {
    pub clock: Instant,
}

impl Queue for Immediate {
    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let start = address(memory, offset, bytes.len());
        // SAFETY: The range is in bounds, and no other queue writes memory that this one uses.
        unsafe { start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        Ok(())
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let start = address(memory, offset, bytes.len());
        // SAFETY: The range is in bounds, and no other queue uses memory that this one writes.
        unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
        Ok(())
    }

    fn copy(
        &mut self,
        source: &dyn Memory,
        target: &dyn Memory,
        bytes: usize,
    ) -> Result<(), Error> {
        // SAFETY: As in `read` and `write`. The two may be the same memory.
        unsafe { address(target, 0, bytes).copy_from(address(source, 0, bytes), bytes) };
        Ok(())
    }

    fn dispatch(
        &mut self,
        pipeline: &dyn Pipeline,
        bindings: &[&dyn Memory],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        own::<CpuPipeline>(pipeline).dispatch(bindings, constants, threadgroups, deadline)
    }

    fn finish(&mut self) -> Result<(), Error> {
        Ok(())
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        self.clock = Instant::now();
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        Ok(self.clock.elapsed())
    }
}

/// The start of a range, which must be in bounds.
fn address(memory: &dyn Memory, offset: usize, len: usize) -> *mut u8 {
    let memory: &Guarded = own(memory);
    assert!(offset + len <= memory.len());
    memory.start().wrapping_add(offset)
}
