//! The CPU device: [`mtlc_cpu`] as a backend. Its queue runs each command at once, or in harsh mode
//! runs those between two barriers backwards.

use std::{
    mem,
    ptr::NonNull,
    sync::Arc,
    time::{Duration, Instant},
};

use mtlc_cpu::{
    Cpu, CpuMode, Guarded, Kernel, MAX_THREADGROUP_MEMORY, MAX_THREADS, Patience, SIMD_WIDTH,
};

use crate::{
    Error, Program,
    backend::{Backend, Compiled, Dispatch, Limits, Memory, Pipeline, Queue, own, own_mut},
};

/// Harsh mode puts off no more commands than this.
const MOST_WAITING: usize = 256;

impl Memory for Guarded {
    fn part(&self, at: usize, bytes: usize) -> Box<dyn Memory> {
        Box::new(Guarded::part(self, at, bytes))
    }
}

impl Pipeline for Arc<Kernel> {}

impl Backend for Cpu {
    fn name(&self) -> &str {
        "the CPU device"
    }

    fn limits(&self) -> Limits {
        let [simd_width, threads, threadgroup_memory] =
            [SIMD_WIDTH, MAX_THREADS, MAX_THREADGROUP_MEMORY].map(|limit| limit as u32);
        Limits { simd_width, threads, threadgroup_memory, has_matrices: true }
    }

    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(Cpu::allocate(self, bytes, capacity)?))
    }

    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error> {
        Ok(Cpu::reuse(self, own_mut(memory), bytes)?)
    }

    fn place(&self, arena: &dyn Memory, at: usize, bytes: usize) -> Result<Box<dyn Memory>, Error> {
        Ok(Box::new(Cpu::place(self, own(arena), at, bytes)?))
    }

    fn host_address(&self, memory: &dyn Memory) -> Option<NonNull<u8>> {
        NonNull::new(own::<Guarded>(memory).start())
    }

    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error> {
        let (executable, signatures) = (program.executable(), program.signatures());
        let kernels =
            Cpu::compile(self, executable, signatures, wanted, program.flushes_denormals)?;
        Ok(kernels
            .into_iter()
            .map(|(index, kernel)| (index, Box::new(Arc::new(kernel)) as _))
            .collect())
    }

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error> {
        let reorders = self.mode() == CpuMode::Harsh;
        Ok(Box::new(HostQueue { reorders, waiting: Vec::new(), clock: Instant::now() }))
    }
}

impl From<mtlc_cpu::Error> for Error {
    fn from(error: mtlc_cpu::Error) -> Self {
        use mtlc_cpu::Error::*;
        match error {
            Io { action, path, error } => Self::Io { action, path, error },
            Unsupported(message) => Self::Unsupported(message),
            Msl { library, line, column, message, text } => {
                Self::Msl { library, line, column, message, text }
            }
            Fault { kernel, threadgroup, cause } => Self::Fault { kernel, threadgroup, cause },
            Check { kernel, report } => Self::Check { kernel, report },
            Timeout { kernel } => Self::Timeout { name: kernel },
            Interrupted => Self::Interrupted,
            OutOfMemory { bytes, error } => Self::OutOfMemory { bytes, error },
            Thread(error) => Self::Thread(error),
            NoClang(missing) => Self::NoClang { chosen: missing.chosen },
            Clang { clang, output } => Self::Clang { clang, output },
        }
    }
}

type Command = Box<dyn FnOnce() -> Result<(), Error> + Send>;

struct HostQueue {
    reorders: bool,
    /// The commands since the last barrier, if it reorders.
    waiting: Vec<Command>,
    clock: Instant,
}

impl HostQueue {
    fn add(
        &mut self,
        command: impl FnOnce() -> Result<(), Error> + Send + 'static,
    ) -> Result<(), Error> {
        if !self.reorders {
            return command();
        }
        self.waiting.push(Box::new(command));
        if self.waiting.len() == MOST_WAITING { self.barrier() } else { Ok(()) }
    }
}

impl Queue for HostQueue {
    fn barrier(&mut self) -> Result<(), Error> {
        mem::take(&mut self.waiting).into_iter().rev().try_for_each(|command| command())
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error> {
        let start = address(own(memory), offset, bytes.len());
        // SAFETY: The range is in bounds, and no other queue writes memory that this one uses.
        unsafe { start.copy_to_nonoverlapping(bytes.as_mut_ptr(), bytes.len()) };
        self.barrier()
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error> {
        let memory = own::<Guarded>(memory).share();
        let write = move |bytes: &[u8]| {
            let start = address(&memory, offset, bytes.len());
            // SAFETY: The range is in bounds, and no other queue uses memory that this one writes.
            unsafe { start.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len()) };
            Ok(())
        };
        if !self.reorders {
            return write(bytes);
        }
        let bytes = bytes.to_vec();
        self.add(move || write(&bytes))
    }

    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let [from, to] = [from, to].map(|memory| own::<Guarded>(memory).share());
        self.add(move || {
            // SAFETY: As in `read` and `write`. The two may be the same memory.
            unsafe { address(&to, 0, bytes).copy_from(address(&from, 0, bytes), bytes) };
            Ok(())
        })
    }

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error> {
        let Dispatch { pipeline, bindings, constants, threadgroups, deadline, interrupt } =
            dispatch;
        let (kernel, constants) = (Arc::clone(own::<Arc<Kernel>>(pipeline)), constants.to_vec());
        let bindings =
            Vec::from_iter(bindings.iter().map(|&memory| own::<Guarded>(memory).share()));
        let interrupt = interrupt.cloned();
        self.add(move || {
            let is_due = interrupt.as_ref().map(|interrupt| || interrupt.is_due());
            let patience = Patience { deadline, should_stop: is_due.as_ref().map(|it| it as _) };
            Ok(kernel.dispatch(&Vec::from_iter(&bindings), &constants, threadgroups, patience)?)
        })
    }

    fn finish(&mut self) -> Result<(), Error> {
        self.barrier()
    }

    fn start_clock(&mut self) -> Result<(), Error> {
        self.clock = Instant::now();
        Ok(())
    }

    fn stop_clock(&mut self) -> Result<Duration, Error> {
        self.barrier().map(|()| self.clock.elapsed())
    }
}

/// The start of a range, which must be in bounds.
fn address(memory: &Guarded, offset: usize, len: usize) -> *mut u8 {
    assert!(offset + len <= memory.size());
    memory.start().wrapping_add(offset)
}
