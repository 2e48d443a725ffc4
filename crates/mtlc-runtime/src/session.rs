//! One call's use of a device: a queue, the memory that its commands need, and its turn at the
//! caller's buffers.
//!
//! New memory reads as zeros, whatever an earlier call left in it. It is cleared only when a command
//! is about to see bytes that nothing has written, which costs most programs nothing.
//!
//! Commands take effect as if in order. Every one passes through [`Session::enqueue`], which gives
//! the queue a barrier only at [`hazards`], and has it commit each [`batch`].

mod allocation;
mod batch;
mod hazards;
mod ranges;
mod storage;
mod transfers;
mod turns;

use std::{
    cell::{Cell, RefCell, RefMut},
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use self::{
    batch::Batch,
    hazards::{Access, Hazards, Use},
    turns::Turn,
};
pub use self::{
    storage::Storage,
    transfers::zeros,
    turns::{Kept, Span, Uses},
};
use crate::{
    Device, Error, Interrupt,
    backend::{Dispatch, Pipeline, Product, Queue},
    log,
    pool::{Block, Lease},
};

/// What a threadgroup adds to the size of a batch, however little memory its kernel has.
const THREADGROUP_BYTES: usize = 1 << 10;

/// Its commands are sure to have run only after [`finish`](Self::finish).
pub struct Session<'a> {
    device: &'a Device,
    // The fields are dropped in this order: memory is given up once no command can use it.
    lease: Lease<'a>,
    /// All that the call has allocated. It has released those that have no other reference, and
    /// since it orders its own commands, it can reuse them before other calls can.
    blocks: RefCell<Vec<Arc<Block>>>,
    hazards: RefCell<Hazards>,
    batch: RefCell<Batch>,
    /// Whether there are commands that the host has not waited for.
    is_busy: Cell<bool>,
    is_timing: Cell<bool>,
    interrupt: Option<Interrupt>,
    uses: &'a Uses,
    _turn: Turn<'a>,
}

impl<'a> Session<'a> {
    /// Waits for the buffers and then for a queue, so that whoever has a queue waits for neither.
    pub fn open(device: &'a Device, uses: &'a Uses) -> Result<Self, Error> {
        let _turn = uses.wait()?;
        let lease = device.queues().lend(|| device.backend().new_queue())?;
        let (blocks, hazards, batch, is_busy, is_timing, interrupt) = Default::default();
        Ok(Self {
            device,
            lease,
            blocks,
            hazards,
            batch,
            is_busy,
            is_timing,
            interrupt,
            uses,
            _turn,
        })
    }

    /// Likewise, for a call that `interrupt` stops before any dispatch.
    pub fn open_for_call(
        device: &'a Device,
        uses: &'a Uses,
        interrupt: Option<&Interrupt>,
    ) -> Result<Self, Error> {
        let mut session = Self::open(device, uses)?;
        session.interrupt = interrupt.cloned();
        session.check_interrupt().map(|()| session)
    }

    pub fn check_interrupt(&self) -> Result<(), Error> {
        Interrupt::check(self.interrupt.as_ref())
    }

    /// The queue, ready for a command with these accesses and this many threadgroups.
    fn enqueue(
        &self,
        accesses: impl IntoIterator<Item = Access>,
        threadgroups: usize,
    ) -> Result<RefMut<'_, Box<dyn Queue>>, Error> {
        let mut queue = self.lease.queue();
        self.is_busy.set(true);
        let mut bytes = threadgroups.saturating_mul(THREADGROUP_BYTES);
        let count = |access: &Access| bytes = bytes.saturating_add(access.bytes.len());
        let must_wait = self.hazards.borrow_mut().add(accesses.into_iter().inspect(count));
        if must_wait {
            let command = if threadgroups > 0 { "that dispatch" } else { "another command" };
            log::trace(format_args!("a barrier comes before {command}"));
            queue.barrier()?;
        }
        if let Some(limits) = queue.batch_limits()
            && self.batch.borrow_mut().add(bytes, must_wait, limits)
        {
            log::trace(format_args!("committing a command buffer"));
            queue.commit()?;
        }
        Ok(queue)
    }

    /// Keeps later commands from overlapping with earlier ones, whatever they use.
    pub fn barrier(&self) -> Result<(), Error> {
        self.hazards.borrow_mut().clear();
        self.lease.queue().barrier()
    }

    /// The arguments suit the pipeline, and the grid is not empty. `immutable` has a flag for each
    /// binding.
    pub fn dispatch(
        &self,
        pipeline: &dyn Pipeline,
        bindings: &[&Storage],
        immutable: &[bool],
        constants: &[u32],
        threadgroups: [u32; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        self.check_interrupt()?;
        bindings.iter().try_for_each(|storage| self.clear_stale(storage))?;
        let accesses = bindings.iter().zip(immutable).map(|(storage, &is_immutable)| {
            storage.whole(if is_immutable { Use::Read } else { storage.changed_by })
        });
        self.device.counters().dispatches.add(1);
        let count = threadgroups.iter().fold(1, |all: usize, &n| all.saturating_mul(n as usize));
        let bindings = &Vec::from_iter(bindings.iter().map(|storage| storage.memory()));
        self.enqueue(accesses, count)?.dispatch(Dispatch {
            pipeline,
            bindings,
            constants,
            threadgroups,
            deadline,
            interrupt: self.interrupt.as_ref(),
        })
    }

    /// The device has MPS, and the left, right and result arrays are large enough.
    pub fn multiply(
        &self,
        product: Product,
        operands: [&Storage; 3],
        deadline: Option<Instant>,
    ) -> Result<(), Error> {
        let [left, right, result] = operands;
        let accesses = [left.whole(Use::Read), right.whole(Use::Read), result.whole(Use::Write)];
        if accesses[..2].iter().any(|operand| operand.conflicts(&accesses[2])) {
            return Err(Error::Manifest("the launch plan multiplies into an operand".into()));
        }
        // MPS adds zero times the old result, and is not documented to skip a NaN there.
        result.place.stale.store(result.len, Relaxed);
        operands.iter().try_for_each(|storage| self.clear_stale(storage))?;
        self.device.counters().dispatches.add(1);
        self.enqueue(accesses, 0)?.multiply(product, operands.map(Storage::memory), deadline)
    }

    /// Runs `work`, and then puts back what the caller's buffers held before.
    pub fn undoing<T>(&self, work: impl FnOnce() -> Result<T, Error>) -> Result<T, Error> {
        let save = |(storage, bytes): (Storage, Range<usize>)| {
            Ok((bytes.start, self.extract(&storage, bytes)?, storage))
        };
        let saved = self.uses.written().map(save).collect::<Result<Vec<_>, Error>>()?;
        let done = work()?;
        for (start, copy, storage) in saved {
            self.copy_range(&copy, 0..copy.len, &storage, start)?;
        }
        Ok(done)
    }

    /// How long the device takes for all that `work` asks of it.
    pub fn time(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<Duration, Error> {
        self.check_interrupt()?;
        self.finish()?;
        self.lease.queue().start_clock()?;
        self.unpoisoned(work)?;
        self.lease.queue().stop_clock()
    }

    /// How long the host takes for `work` and to wait for it, with no earlier command unfinished.
    pub fn time_on_host(
        &self,
        work: impl FnOnce() -> Result<(), Error>,
    ) -> Result<Duration, Error> {
        let start = Instant::now();
        self.unpoisoned(work)?;
        self.finish().map(|()| start.elapsed())
    }

    /// Whether the commands are only repeated, to be timed.
    pub fn is_timing(&self) -> bool {
        self.is_timing.get()
    }

    fn unpoisoned(&self, work: impl FnOnce() -> Result<(), Error>) -> Result<(), Error> {
        self.is_timing.set(true);
        let done = work();
        self.is_timing.set(false);
        done
    }

    /// Waits for every command.
    pub fn finish(&self) -> Result<(), Error> {
        self.hazards.borrow_mut().clear();
        self.batch.take();
        self.note_wait();
        self.lease.finish()
    }

    fn note_wait(&self) {
        if self.is_busy.take() {
            log::trace(format_args!("waiting for the device"));
            self.device.counters().waits.add(1);
        }
    }
}
