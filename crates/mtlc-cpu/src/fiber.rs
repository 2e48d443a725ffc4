//! One thread of a kernel as a fiber.
//!
//! A signal may abandon a fiber at any instruction, so nothing here that runs on one allocates,
//! locks or has a destructor, except inside [`Lane::with_checker`]. include/launch.h has the other side of each `repr(C)` type.

pub mod host;

use std::{
    cell::Cell,
    cmp::Ordering,
    hash::{DefaultHasher, Hasher},
    ops::Range,
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{self, AtomicBool, compiler_fence},
    },
};

use corosensei::{Coroutine, CoroutineResult, Yielder, trap::CoroutineTrapHandler};
use mtlc_format::target::{MAX_BINDINGS, MAX_CONSTANTS};

use crate::{
    SIMD_WIDTH,
    check::Checker,
    memory::{FiberStack, Guarded},
};

/// The most calls and loops around a SIMD-group operation.
pub const MAX_SCOPES: usize = 62;

/// Runs the thread with this index, or all threads, of the threadgroup at this position.
pub type Entry = unsafe extern "C" fn(&Launch, &[u32; 3], u32);

/// The arguments of one dispatch. Hand-written kernels refer to the constants in place, as any type.
#[repr(C, align(32))]
pub struct Launch {
    pub bindings: [usize; MAX_BINDINGS],
    pub constants: [u32; MAX_CONSTANTS],
    pub threadgroups: [u32; 3],
}

type Contribution = [u8; 32];

/// What the lanes that execute one SIMD-group operation together brought to it.
#[repr(C)]
#[derive(Default)]
pub struct Exchange {
    pub values: [Cell<Contribution>; SIMD_WIDTH],
    pub active: Cell<u32>,
    /// The lane that is running.
    pub lane: Cell<u32>,
}

/// Why a fiber stopped running.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Stop {
    /// Its thread returned. Resuming it starts the same thread of the next threadgroup.
    Finished,
    Barrier,
    Exchange,
    Failed(Fault),
}

/// Why a fiber cannot go on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Fault {
    Access { address: usize },
    StackOverflow,
    Division,
    Trap,
    Interrupted,
    Diverged,
    WrongOverload,
    TooManyScopes,
    ThreadgroupMemory { needed: usize },
}

/// What the fibers of one worker share.
pub struct Shared<'a> {
    pub entry: Entry,
    pub launch: &'a Launch,
    /// Set when the dispatch is to end early.
    pub cancelled: &'a AtomicBool,
    pub checker: Option<&'a Mutex<Checker>>,
    pub position: Cell<[u32; 3]>,
    pub exchange: Exchange,
    pub memory: &'a Guarded,
    /// The bytes of `memory` that variables have taken.
    pub used: Cell<usize>,
    /// Where each threadgroup variable is, once a thread has reached its declaration.
    pub offsets: Vec<Cell<Option<usize>>>,
    /// Whether each has got the value of its initializer in this threadgroup.
    pub are_initialized: Vec<Cell<bool>>,
}

/// The part of a fiber that its own code and the signal handler reach.
pub struct Lane<'a> {
    shared: &'a Shared<'a>,
    /// The thread's number in its threadgroup.
    index: usize,
    yielder: Cell<*const Yielder<(), Stop>>,
    trap: Cell<Option<CoroutineTrapHandler<Fault>>>,
    contribution: Cell<Contribution>,
    /// The lowest address of its stack, and the one after the highest.
    stack: Cell<[usize; 2]>,
    depth: Cell<usize>,
    /// For each scope that the thread is in, its place in the text and then its iteration.
    scopes: [Cell<u64>; MAX_SCOPES + 1],
}

impl<'a> Lane<'a> {
    pub fn new(shared: &'a Shared<'a>, index: usize) -> Self {
        Self {
            shared,
            index,
            yielder: Cell::new(ptr::null()),
            trap: Cell::new(None),
            contribution: Cell::default(),
            stack: Cell::default(),
            depth: Cell::new(0),
            scopes: [const { Cell::new(0) }; _],
        }
    }

    pub fn is_cancelled(&self) -> bool {
        self.shared.cancelled.load(atomic::Ordering::Relaxed)
    }

    pub fn trap(&self) -> Option<CoroutineTrapHandler<Fault>> {
        self.trap.get()
    }

    /// A hash of the calls and iterations that the thread is in.
    fn path(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.scopes[..self.depth.get()].iter().for_each(|scope| hasher.write_u64(scope.get()));
        hasher.finish()
    }

    /// Runs `action` if there is a checker. No signal abandons the fiber meanwhile.
    fn with_checker<T>(&self, action: impl FnOnce(&mut Checker) -> T) -> Option<T> {
        set_running(ptr::null());
        let result = self.shared.with_checker(action);
        set_running(ptr::from_ref(self).cast());
        result
    }

    /// Waits for the lanes that execute a SIMD-group operation together with this one.
    fn meet_simdgroup(&self) -> &Exchange {
        // The operation comes after any that its arguments contain.
        self.scopes[self.depth.get()].set(u64::MAX);
        self.suspend(Stop::Exchange);
        &self.shared.exchange
    }

    fn suspend(&self, stop: Stop) {
        set_running(ptr::null());
        // SAFETY: The fiber stored its yielder when it started, and is the one that runs this.
        unsafe { (*self.yielder.get()).suspend(stop) };
        set_running(ptr::from_ref(self).cast());
    }

    fn fail(&self, fault: Fault) -> ! {
        loop {
            self.suspend(Stop::Failed(fault));
        }
    }
}

pub struct Fiber<'a> {
    lane: &'a Lane<'a>,
    coroutine: Coroutine<(), Stop, Fault, &'a mut FiberStack>,
}

impl<'a> Fiber<'a> {
    /// The fiber for the lane's thread of each threadgroup.
    pub fn new(lane: &'a Lane<'a>, stack: &'a mut FiberStack) -> Self {
        let Range { start, end } = stack.memory().addresses();
        lane.stack.set([start, end]);
        let body = move |yielder: &Yielder<(), Stop>, ()| {
            lane.yielder.set(yielder);
            set_running(ptr::from_ref(lane).cast());
            loop {
                let Shared { entry, launch, position, .. } = lane.shared;
                // SAFETY: Nothing can make a kernel safe: the caller of the CPU device trusts it.
                // The arguments are as the entry expects them.
                unsafe { entry(launch, &position.get(), lane.index as u32) };
                lane.suspend(Stop::Finished);
            }
        };
        // SAFETY: `body` borrows only for `'a`, which the fiber cannot outlive.
        let coroutine = unsafe { Coroutine::with_stack_unchecked(stack, body) };
        lane.trap.set(Some(coroutine.trap_handler()));
        Self { lane, coroutine }
    }

    /// Runs until the thread waits, returns or fails. One that has failed must not run again.
    pub fn resume(&mut self) -> Stop {
        match self.coroutine.resume(()) {
            CoroutineResult::Yield(stop) => stop,
            CoroutineResult::Return(fault) => Stop::Failed(fault),
        }
    }

    /// What the thread brought to the SIMD-group operation at which it waits.
    pub fn contribution(&self) -> Contribution {
        self.lane.contribution.get()
    }

    /// Which of two threads that wait at SIMD-group operations is earlier in the program.
    pub fn compare_progress(&self, other: &Self) -> Ordering {
        let path = |lane: &'a Lane<'a>| &lane.scopes[..=lane.depth.get()];
        path(self.lane).cmp(path(other.lane))
    }
}

impl Drop for Fiber<'_> {
    fn drop(&mut self) {
        // SAFETY: The stack holds nothing that needs dropping. Unwinding it would cross C++ frames.
        unsafe { self.coroutine.force_reset() };
    }
}

thread_local! {
    /// The lane whose fiber this thread is on. Null while stacks are being switched.
    static RUNNING: Cell<*const Lane<'static>> = const { Cell::new(ptr::null()) };
}

fn set_running(lane: *const Lane<'static>) {
    compiler_fence(atomic::Ordering::SeqCst);
    RUNNING.set(lane);
    compiler_fence(atomic::Ordering::SeqCst);
}

/// Calls `action` with the lane whose fiber this thread is on, if it is on one.
pub fn with_running<T>(action: impl FnOnce(&Lane) -> T) -> Option<T> {
    // SAFETY: The pointer is set only while its fiber runs, and the lane outlives the fiber.
    unsafe { RUNNING.get().as_ref() }.map(action)
}

/// Records that this thread's fiber has been abandoned.
pub fn forget_running() {
    set_running(ptr::null());
}

impl Shared<'_> {
    /// Runs `action` if there is a checker. A fiber must go through its lane.
    pub fn with_checker<T>(&self, action: impl FnOnce(&mut Checker) -> T) -> Option<T> {
        Some(action(&mut self.checker?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Sets the first `count` bytes of threadgroup memory. No fiber may be running.
    pub fn fill_memory(&self, count: usize, byte: u8) {
        assert!(count <= self.memory.size());
        self.are_initialized.iter().for_each(|flag| flag.set(false));
        // SAFETY: The bytes are in bounds, and only this thread's fibers have pointers to them.
        unsafe { self.memory.start().write_bytes(byte, count) };
    }
}
