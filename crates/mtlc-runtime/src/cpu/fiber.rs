//! One thread of a kernel as a fiber, and the functions through which it calls the runtime.
//!
//! A signal may abandon a fiber at any instruction, so nothing here that runs on one allocates,
//! locks or has a destructor, except inside [`Lane::with_checker`]. include/launch.h has the other side of each `repr(C)` type.

use std::{
    cell::Cell,
    cmp::Ordering,
    hash::{DefaultHasher, Hasher},
    ptr,
    sync::{
        Mutex, PoisonError,
        atomic::{self, AtomicBool, compiler_fence},
    },
};

use corosensei::{Coroutine, CoroutineResult, Yielder, trap::CoroutineTrapHandler};
use mtlc_format::target::{MAX_BINDINGS, MAX_CONSTANTS};

use super::{
    check::{Checker, Hazard, How, hooks},
    memory::{FiberStack, Guarded},
};

pub const SIMD_WIDTH: usize = 32;
/// The most calls and loops around a SIMD-group operation.
pub const MAX_SCOPES: usize = 62;

/// Runs the thread with this index, or all threads, of the threadgroup at this position.
pub type Entry = unsafe extern "C" fn(&Launch, &[u32; 3], u32);

/// The arguments of one dispatch.
#[repr(C)]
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
    pub memory: Guarded,
    /// The bytes of `memory` that variables have taken.
    pub used: Cell<usize>,
    /// Where each threadgroup variable is, once a thread has reached its declaration.
    pub offsets: Vec<Cell<Option<usize>>>,
}

/// The part of a fiber that its own code and the signal handler reach.
pub struct Lane<'a> {
    shared: &'a Shared<'a>,
    /// The thread's number in its threadgroup.
    index: usize,
    yielder: Cell<*const Yielder<(), Stop>>,
    trap: Cell<Option<CoroutineTrapHandler<Fault>>>,
    contribution: Cell<Contribution>,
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

    pub fn index(&self) -> usize {
        self.index
    }

    /// A hash of the calls and iterations that the thread is in.
    pub fn path(&self) -> u64 {
        let mut hasher = DefaultHasher::new();
        self.scopes[..self.depth.get()].iter().for_each(|scope| hasher.write_u64(scope.get()));
        hasher.finish()
    }

    /// Runs `action` if there is a checker. No signal abandons the fiber meanwhile.
    pub fn with_checker<T>(&self, action: impl FnOnce(&mut Checker) -> T) -> Option<T> {
        set_running(ptr::null());
        let result = self.shared.with_checker(action);
        set_running(ptr::from_ref(self).cast());
        result
    }

    /// Waits for the lanes that execute a SIMD-group operation together with this one.
    pub fn meet_simdgroup(&self) -> &Exchange {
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

    pub fn fail(&self, fault: Fault) -> ! {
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

/// Calls `action` with the lane of the kernel that has called the runtime.
pub fn with_caller<T>(action: impl FnOnce(&Lane) -> T) -> T {
    with_running(action).expect("kernels run on fibers")
}

/// The functions that compiled kernels call.
#[repr(C)]
pub struct Host {
    barrier: extern "C" fn(),
    exchange: unsafe extern "C" fn(*const u8, usize) -> *const Exchange,
    enter: extern "C" fn(u32),
    advance: extern "C" fn(),
    leave: extern "C" fn(),
    diverged: extern "C" fn(),
    threadgroup_variable: extern "C" fn(u32, usize, usize) -> *mut u8,
    access: extern "C" fn(usize, usize, How, u64) -> *mut u8,
    subscript: extern "C" fn(usize, i64, u64, u64, u64) -> i64,
    synchronize: extern "C" fn(hooks::Sync, u32, u64),
    hazard: extern "C" fn(Hazard, u64),
}

pub static HOST: Host = Host {
    barrier,
    exchange,
    enter,
    advance,
    leave,
    diverged,
    threadgroup_variable,
    access: hooks::access,
    subscript: hooks::subscript,
    synchronize: hooks::synchronize,
    hazard: hooks::hazard,
};

extern "C" fn barrier() {
    with_caller(|lane| lane.suspend(Stop::Barrier));
}

/// # Safety
///
/// `value` must point to `bytes` bytes, no more than a [`Contribution`] has.
unsafe extern "C" fn exchange(value: *const u8, bytes: usize) -> *const Exchange {
    with_caller(|lane| {
        // SAFETY: The caller's promise.
        unsafe { value.copy_to_nonoverlapping(lane.contribution.as_ptr().cast(), bytes) };
        ptr::from_ref(lane.meet_simdgroup())
    })
}

extern "C" fn enter(position: u32) {
    with_caller(|lane| {
        let depth = lane.depth.get();
        if depth == MAX_SCOPES {
            lane.fail(Fault::TooManyScopes);
        }
        lane.scopes[depth].set(u64::from(position) << 32);
        lane.depth.set(depth + 1);
    });
}

extern "C" fn advance() {
    with_caller(|lane| lane.scopes[lane.depth.get() - 1].update(|scope| scope + 1));
}

extern "C" fn leave() {
    with_caller(|lane| lane.depth.update(|depth| depth - 1));
}

extern "C" fn diverged() {
    with_caller(|lane| lane.fail(Fault::Diverged))
}

extern "C" fn threadgroup_variable(index: u32, bytes: usize, alignment: usize) -> *mut u8 {
    with_caller(|lane| {
        let Shared { memory, used, offsets, .. } = lane.shared;
        let known = &offsets[index as usize];
        let offset = known.get().unwrap_or_else(|| {
            let offset = used.get().next_multiple_of(alignment);
            if offset + bytes > memory.len() {
                lane.fail(Fault::ThreadgroupMemory { needed: offset + bytes });
            }
            used.set(offset + bytes);
            offset
        });
        known.set(Some(offset));
        let start = memory.start().wrapping_add(offset);
        let addresses = start.expose_provenance()..start.addr() + bytes;
        lane.with_checker(|checker| checker.pointer_to_variable(index as usize, addresses))
            .map_or(start, ptr::without_provenance_mut)
    })
}

impl Shared<'_> {
    /// Runs `action` if there is a checker. A fiber must go through its lane.
    pub fn with_checker<T>(&self, action: impl FnOnce(&mut Checker) -> T) -> Option<T> {
        Some(action(&mut self.checker?.lock().unwrap_or_else(PoisonError::into_inner)))
    }

    /// Sets the bytes of threadgroup memory that variables have taken. No fiber may be running.
    pub fn fill_used_memory(&self, byte: u8) {
        // SAFETY: `used` never exceeds the length, and only this thread's fibers have pointers in.
        unsafe { self.memory.start().write_bytes(byte, self.used.get()) };
    }
}
