//! Spreads the threadgroups of one dispatch over worker threads, and watches them.

use std::{
    cell::Cell,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
    },
    time::{Duration, Instant},
};

use crate::{
    CpuMode, Error, MAX_THREADGROUP_MEMORY,
    check::Checker,
    fiber::{Fault, Fiber, Lane, Launch, Shared},
    library::Code,
    memory::{FiberStack, Guarded},
    threadgroup,
    workers::{Crew, Misses, Workers},
};

/// Each stack is several mappings, of which Linux allows a process about 65,000.
const MAX_FIBERS: usize = 8192;
/// How often a dispatch asks whether it should stop.
const ASK_INTERVAL: Duration = Duration::from_millis(10);

/// When to give a dispatch up.
#[derive(Clone, Copy)]
pub struct Patience<'a> {
    pub deadline: Option<Instant>,
    /// It is asked on the thread that dispatches.
    pub should_stop: Option<&'a dyn Fn() -> bool>,
}

impl Patience<'_> {
    /// Waits until a member of `crew` finishes.
    fn watch(self, crew: &mut Crew<'_>) -> Result<(), Failure> {
        let longest = if self.should_stop.is_some() { ASK_INTERVAL } else { Duration::MAX };
        loop {
            let left = (self.deadline)
                .map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            if crew.wait(left.min(longest)) {
                return Ok(());
            } else if left <= longest {
                return Err(Failure::Timeout);
            } else if self.should_stop.is_some_and(|should_stop| should_stop()) {
                return Err(Failure::Other(Error::Interrupted));
            }
        }
    }
}

/// Why a dispatch did not finish.
pub enum Failure {
    Fault { fault: Fault, threadgroup: [u32; 3] },
    Timeout,
    Other(Error),
}

/// Sets of stacks that earlier dispatches have finished with.
#[derive(Default)]
pub struct StackPool(Mutex<Vec<Vec<FiberStack>>>);

impl StackPool {
    fn take(&self, count: usize) -> Result<Vec<FiberStack>, Error> {
        let mut stacks =
            self.0.lock().unwrap_or_else(PoisonError::into_inner).pop().unwrap_or_default();
        while stacks.len() < count {
            stacks.push(FiberStack::new(stacks.len())?);
        }
        Ok(stacks)
    }

    fn give_back(&self, stacks: Vec<FiberStack>) {
        let mut pool = self.0.lock().unwrap_or_else(PoisonError::into_inner);
        if pool.iter().chain([&stacks]).map(Vec::len).sum::<usize>() <= MAX_FIBERS {
            pool.push(stacks);
        }
    }
}

pub struct Dispatch<'a> {
    pub code: &'a Code,
    pub launch: &'a Launch,
    /// The threads in one threadgroup.
    pub threads: usize,
    pub mode: CpuMode,
    /// Even in exact mode.
    pub flushes_denormals: bool,
    /// What new threadgroup memory holds.
    pub filling: u8,
    pub workers: &'a Workers,
    pub misses: &'a Misses,
    pub stacks: &'a StackPool,
    pub checker: Option<&'a Mutex<Checker>>,
}

/// The threadgroups that no worker has taken.
struct Queue {
    next: AtomicU64,
    total: u64,
    batch: u64,
    cancelled: AtomicBool,
}

impl Dispatch<'_> {
    /// Runs every threadgroup, of which there is at least one.
    pub fn run(&self, patience: Patience<'_>) -> Result<(), Failure> {
        let counts = self.launch.threadgroups.map(u64::from);
        let total = counts.into_iter().fold(1, u64::saturating_mul);
        let cores = if self.checker.is_some() { 1 } else { self.workers.cores() };
        let most = total.min(cores.min(MAX_FIBERS / self.fibers()) as u64);
        let batch = (total / most / 16).clamp(1, 256);
        let queue = Queue { next: 0.into(), total, batch, cancelled: false.into() };
        let mut failure = OnceLock::new();

        let work = |memory: &Guarded| _ = self.work(&queue, memory).map_err(|it| failure.set(it));
        let cancel = || queue.cancelled.store(true, Ordering::SeqCst);
        self.workers.with_crew(&work, &cancel, |crew| {
            crew.start(most as usize, self.misses).map_err(Failure::Other)?;
            while crew.is_busy() && failure.get().is_none() {
                patience.watch(crew)?;
            }
            Ok(())
        })?;
        failure.take().map_or(Ok(()), Err)
    }

    fn fibers(&self) -> usize {
        if self.code.cooperative { self.threads } else { 1 }
    }

    fn work(&self, queue: &Queue, memory: &Guarded) -> Result<(), Failure> {
        let mut stacks = self.stacks.take(self.fibers()).map_err(Failure::Other)?;
        let result = self.work_on(&mut stacks, queue, memory);
        self.stacks.give_back(stacks);
        result
    }

    fn work_on(
        &self,
        stacks: &mut [FiberStack],
        queue: &Queue,
        memory: &Guarded,
    ) -> Result<(), Failure> {
        (self.code.set_float_mode)(self.flushes_denormals || self.mode == CpuMode::Harsh);
        let shared = Shared {
            entry: self.code.entry,
            launch: self.launch,
            cancelled: &queue.cancelled,
            checker: self.checker,
            position: Cell::default(),
            exchange: Default::default(),
            memory,
            used: Cell::new(0),
            are_initialized: vec![Cell::new(false); self.code.threadgroup_variables],
            offsets: vec![Cell::new(None); self.code.threadgroup_variables],
        };
        if self.code.threadgroup_variables > 0 {
            shared.fill_memory(MAX_THREADGROUP_MEMORY, self.filling);
        }
        let lanes: Vec<Lane> = (0..self.fibers()).map(|index| Lane::new(&shared, index)).collect();
        let mut fibers: Vec<Fiber> =
            (lanes.iter().zip(stacks)).map(|(lane, stack)| Fiber::new(lane, stack)).collect();

        let [width, height, _] = self.launch.threadgroups.map(u64::from);
        loop {
            let first = queue.next.fetch_add(queue.batch, Ordering::Relaxed);
            if first >= queue.total || queue.cancelled.load(Ordering::Relaxed) {
                return Ok(());
            }
            for index in first..queue.total.min(first + queue.batch) {
                let position = [index % width, index / width % height, index / width / height];
                let position = position.map(|coordinate| coordinate as u32);
                shared.position.set(position);
                threadgroup::run(&mut fibers, &shared, self.mode == CpuMode::Harsh)
                    .map_err(|fault| Failure::Fault { fault, threadgroup: position })?;
                shared.fill_memory(shared.used.get(), self.filling);
            }
        }
    }
}
