//! Spreads the threadgroups of one dispatch over worker threads, and watches them.

use std::{
    cell::Cell,
    sync::{
        Mutex, OnceLock, PoisonError,
        atomic::{AtomicBool, AtomicU64, Ordering},
        mpsc::{self, RecvTimeoutError},
    },
    thread,
    time::{Duration, Instant},
};

use crate::{
    CpuMode, Error, MAX_THREADGROUP_MEMORY,
    check::Checker,
    fiber::{Fault, Fiber, Lane, Launch, Shared},
    library::Code,
    memory::{FiberStack, Guarded},
    signals::{Protection, Thread},
    threadgroup,
};

/// Each stack is several mappings, of which Linux allows a process about 65,000.
const MAX_FIBERS: usize = 8192;
/// A signal that arrives between two fibers stops nothing, so it is repeated.
const INTERRUPT_INTERVAL: Duration = Duration::from_millis(2);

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
    /// Waits for the first failure, or until every worker has ended.
    fn watch(self, failures: &mpsc::Receiver<Failure>) -> Option<Failure> {
        let longest = if self.should_stop.is_some() { ASK_INTERVAL } else { Duration::MAX };
        loop {
            let left = (self.deadline)
                .map_or(Duration::MAX, |at| at.saturating_duration_since(Instant::now()));
            match failures.recv_timeout(left.min(longest)) {
                Ok(failure) => return Some(failure),
                Err(RecvTimeoutError::Disconnected) => return None,
                Err(RecvTimeoutError::Timeout) if left <= longest => return Some(Failure::Timeout),
                Err(RecvTimeoutError::Timeout) => {}
            }
            if self.should_stop.is_some_and(|should_stop| should_stop()) {
                return Some(Failure::Other(Error::Interrupted));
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
    /// What new threadgroup memory holds.
    pub filling: u8,
    pub cores: usize,
    pub stacks: &'a StackPool,
    /// It needs `cores` to be 1.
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
        let workers = total.min(self.cores.min(MAX_FIBERS / self.fibers()) as u64);
        let batch = (total / workers / 16).clamp(1, 256);
        let queue =
            &Queue { next: AtomicU64::new(0), total, batch, cancelled: AtomicBool::new(false) };
        let identities: Vec<OnceLock<Thread>> = (0..workers).map(|_| OnceLock::new()).collect();

        thread::scope(|scope| {
            let (sender, failures) = mpsc::channel();
            let mut handles = Vec::new();
            for identity in &identities {
                let report = sender.clone();
                let work = move || {
                    identity.get_or_init(Thread::current);
                    self.work(queue).or_else(|failure| report.send(failure))
                };
                match thread::Builder::new().name("mtlc-cpu".into()).spawn_scoped(scope, work) {
                    Ok(handle) => handles.push(handle),
                    Err(source) => _ = sender.send(Failure::Other(Error::Thread(source))),
                }
            }
            drop(sender);

            let Some(failure) = patience.watch(&failures) else { return Ok(()) };
            queue.cancelled.store(true, Ordering::SeqCst);
            while !handles.iter().all(|handle| handle.is_finished()) {
                for thread in identities.iter().filter_map(OnceLock::get) {
                    // SAFETY: `handles` keeps every worker joinable.
                    unsafe { thread.interrupt() };
                }
                thread::sleep(INTERRUPT_INTERVAL);
            }
            Err(failure)
        })
    }

    fn fibers(&self) -> usize {
        if self.code.cooperative { self.threads } else { 1 }
    }

    fn work(&self, queue: &Queue) -> Result<(), Failure> {
        let mut stacks = self.stacks.take(1 + self.fibers()).map_err(Failure::Other)?;
        let result = self.work_on(&mut stacks, queue);
        self.stacks.give_back(stacks);
        result
    }

    fn work_on(&self, stacks: &mut [FiberStack], queue: &Queue) -> Result<(), Failure> {
        let (signal_stack, stacks) = stacks.split_first_mut().expect("a worker has stacks");
        let _protection = Protection::new(signal_stack);
        (self.code.start_worker)();

        let mut memory = Guarded::new(MAX_THREADGROUP_MEMORY, 1 << 20).map_err(Failure::Other)?;
        if self.code.threadgroup_variables > 0 {
            memory.bytes_mut().fill(self.filling);
        }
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
                shared.fill_used_memory(self.filling);
            }
        }
    }
}
