//! One call's use of a device: a queue, the memory that its commands need, and its turn at the
//! caller's buffers.
//!
//! New memory reads as zeros, whatever an earlier call left in it. It is cleared only when a command
//! is about to see bytes that nothing has written, which costs most programs nothing.
//!
//! Commands take effect as if in order. Every one passes through [`Session::enqueue`], which gives
//! the queue a barrier only at [`hazards`], and has it commit each [`batch`].

mod batch;
mod hazards;
mod ranges;
mod storage;
mod turns;

use std::{
    cell::{Cell, RefCell, RefMut},
    io,
    ops::Range,
    sync::{Arc, atomic::Ordering::Relaxed},
    time::{Duration, Instant},
};

use self::{
    batch::Batch,
    hazards::{Access, Hazards, Use},
    storage::identity,
    turns::Turn,
};
pub use self::{
    storage::Storage,
    turns::{Kept, Span, Uses},
};
use crate::{
    Device, Error, Interrupt,
    backend::{Dispatch, Pipeline, Product, Queue},
    log,
    pool::{self, Block, Lease},
};

/// How much memory a call may keep after releasing it, before it waits for its commands and
/// gives that memory back.
const MOST_RELEASED_BYTES: usize = 256 << 20;

/// A released block up to this size is not reused at the cost of a barrier. Commands on larger
/// ones fill a GPU alone.
const MOST_SPARED_BYTES: usize = 4 << 20;

/// The bytes that an array gets when it first grows. A driver takes as long for one allocation as
/// for dozens of dispatches, and the caches of all layers are full at once.
const LEAST_ROOM: usize = 256 << 10;

/// What a threadgroup adds to the size of a batch, however little memory its kernel has.
const THREADGROUP_BYTES: usize = 1 << 10;

/// Memory of the host, for a length that a file states.
pub fn zeros(len: usize) -> Result<Vec<u8>, Error> {
    let mut bytes = Vec::new();
    let refused = |_| Error::OutOfMemory { bytes: len, error: io::ErrorKind::OutOfMemory.into() };
    bytes.try_reserve_exact(len).map_err(refused)?;
    bytes.resize(len, 0);
    Ok(bytes)
}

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

    /// Gives `storage`, whose contents have just become undefined.
    fn poisoned(&self, storage: Storage) -> Result<Storage, Error> {
        if !self.is_timing.get() && self.lease.queue().poisons() {
            let access = storage.access(0, storage.len.max(1), Use::Write);
            self.enqueue([access], 0)?.poison(storage.memory())?;
        }
        Ok(storage)
    }

    /// Memory that reads as zeros.
    pub fn allocate(&self, len: usize) -> Result<Storage, Error> {
        if isize::try_from(len).is_err() {
            return Err(Error::OutOfMemory {
                bytes: len,
                error: io::ErrorKind::OutOfMemory.into(),
            });
        }
        self.allocate_in(pool::bucket(len), len)
    }

    fn allocate_in(&self, capacity: usize, len: usize) -> Result<Storage, Error> {
        // GPUs have no empty buffers, and every binding needs one.
        let (backend, bytes) = (self.device.backend(), len.max(1));
        let mut blocks = self.blocks.borrow_mut();
        let is_released = |block: &Arc<Block>| Arc::strong_count(block) == 1;
        let is_free = |block: &Arc<Block>| {
            is_released(block)
                && (capacity > MOST_SPARED_BYTES || !self.hazards.borrow().uses(identity(block)))
        };
        let found = blocks.iter_mut().find(|one| one.capacity() == capacity && is_free(one));
        let block = if let Some(block) = found {
            Arc::get_mut(block).expect("the block is released").reuse(backend, bytes)?;
            Arc::clone(block)
        } else {
            let released = blocks.iter().filter(|block| is_released(block));
            if released.map(|block| block.capacity()).sum::<usize>() > MOST_RELEASED_BYTES {
                self.finish()?;
                blocks.retain(|block| !is_released(block));
            }
            let block = Arc::new(self.device.buffers().take(backend, bytes, capacity)?);
            blocks.push(Arc::clone(&block));
            block
        };
        self.poisoned(Storage::new(None, block, 0, len))
    }

    /// Memory that reads as zeros in `arena`, which must have room for it.
    pub fn place(&self, arena: &Storage, offset: usize, len: usize) -> Result<Storage, Error> {
        if len == 0 {
            return self.allocate(0);
        }
        arena.check(offset, len)?;
        let part = self.device.backend().place(arena.memory(), offset, len)?;
        self.poisoned(Storage::new(Some(part), Arc::clone(&arena.place.block), offset, len))
    }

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

    /// New memory with the contents of `storage`.
    pub fn duplicate(&self, storage: &Storage) -> Result<Storage, Error> {
        let copy = self.allocate(storage.len)?;
        self.copy(storage, &copy, storage.len)?;
        Ok(copy)
    }

    /// Likewise, but of `len` bytes, and with room to grow that takes constant time on average.
    /// Bytes that `storage` lacks are undefined.
    pub fn with_room(&self, storage: &Storage, len: usize) -> Result<Storage, Error> {
        let copy = self.allocate(pool::bucket((len + len / 4).max(LEAST_ROOM)))?;
        copy.will_be_overwritten();
        self.copy(storage, &copy, storage.len.min(len))?;
        Ok(copy.prefix(len))
    }

    pub fn upload(&self, bytes: &[u8]) -> Result<Storage, Error> {
        let storage = self.allocate(bytes.len())?;
        self.write(&storage, 0, bytes)?;
        Ok(storage)
    }

    /// A copy of `bytes` that any call can read at once. It will stay, so it takes no spare room.
    pub fn upload_shared(&self, bytes: &[u8]) -> Result<Storage, Error> {
        let capacity = bytes.len().max(1).next_multiple_of(pool::GRANULE);
        let storage = self.allocate_in(capacity, bytes.len())?;
        self.write(&storage, 0, bytes)?;
        self.finish()?;
        Ok(storage)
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
