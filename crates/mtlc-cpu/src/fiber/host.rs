//! The functions through which a kernel calls the runtime. They run on its fiber.

use std::{iter, ptr};

use super::{Exchange, Fault, Lane, MAX_SCOPES, Shared, Stop, with_running};
use crate::{
    check::{Checker, Hazard, How, Site},
    source::hand_written::Space,
};

/// The functions that compiled kernels call.
#[repr(C)]
pub struct Host {
    barrier: extern "C" fn(),
    exchange: unsafe extern "C" fn(*const u8, usize) -> *const Exchange,
    enter: extern "C" fn(u32),
    advance: extern "C" fn(),
    leave: extern "C" fn(),
    diverged: extern "C" fn(),
    threadgroup_variable: unsafe extern "C" fn(u32, usize, usize, *const u8) -> *mut u8,
    access: extern "C" fn(usize, usize, How, u64) -> *mut u8,
    subscript: extern "C" fn(usize, i64, u64, u64, u64) -> i64,
    synchronize: extern "C" fn(Sync, u32, u64),
    hazard: extern "C" fn(Hazard, u64),
    thread_index: extern "C" fn() -> u32,
    locate: extern "C" fn(Option<&Loop>, u64),
    threadgroup_memory: extern "C" fn() -> usize,
    space_of: extern "C" fn(usize) -> Space,
    expect_spaces: extern "C" fn(usize, u32),
}

pub static HOST: Host = Host {
    barrier,
    exchange,
    enter,
    advance,
    leave,
    diverged,
    threadgroup_variable,
    access,
    subscript,
    synchronize,
    hazard,
    thread_index,
    locate,
    threadgroup_memory,
    space_of,
    expect_spaces,
};

/// A loop of hand-written code that a thread is in. lockstep.rs has the other side.
#[repr(C)]
struct Loop<'a> {
    outer: Option<&'a Loop<'a>>,
    position: u64,
    iteration: u64,
}

extern "C" fn locate(innermost: Option<&Loop>, position: u64) {
    let loops = || iter::successors(innermost, |inner| inner.outer);
    with_caller(|lane| {
        let last = 2 * loops().count();
        if last >= MAX_SCOPES {
            lane.fail(Fault::TooManyScopes);
        }
        lane.depth.set(last + 1);
        lane.scopes[last].set(position);
        for (scopes, each) in lane.scopes[..last].rchunks(2).zip(loops()) {
            scopes[0].set(each.position);
            scopes[1].set(each.iteration);
        }
    });
}

extern "C" fn threadgroup_memory() -> usize {
    with_caller(|lane| lane.shared.memory.start().addr())
}

extern "C" fn space_of(pointer: usize) -> Space {
    with_caller(|lane| {
        let [low, high] = lane.stack.get();
        let is_variable = lane.with_checker(|checker| checker.is_variable(pointer));
        if is_variable.unwrap_or_else(|| lane.shared.memory.addresses().contains(&pointer)) {
            Space::Threadgroup
        } else if (low..high).contains(&pointer) {
            Space::Thread
        } else {
            Space::Buffer
        }
    })
}

/// `spaces` has a bit for each [`Space`].
extern "C" fn expect_spaces(pointer: usize, spaces: u32) {
    if pointer != 0 && spaces >> space_of(pointer) as u32 & 1 == 0 {
        with_caller(|lane| lane.fail(Fault::WrongOverload))
    }
}

extern "C" fn thread_index() -> u32 {
    with_caller(|lane| lane.index as u32)
}

extern "C" fn barrier() {
    with_caller(|lane| lane.suspend(Stop::Barrier));
}

/// # Safety
///
/// `value` must point to `bytes` bytes, no more than a `Contribution` has.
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

/// # Safety
///
/// `initial` must be null, or point to `bytes` bytes on the stack.
unsafe extern "C" fn threadgroup_variable(
    index: u32,
    bytes: usize,
    alignment: usize,
    initial: *const u8,
) -> *mut u8 {
    with_caller(|lane| {
        let Shared { memory, used, offsets, are_initialized, .. } = lane.shared;
        let known = &offsets[index as usize];
        let offset = known.get().unwrap_or_else(|| {
            let offset = used.get().next_multiple_of(alignment);
            if offset + bytes > memory.size() {
                lane.fail(Fault::ThreadgroupMemory { needed: offset + bytes });
            }
            used.set(offset + bytes);
            offset
        });
        known.set(Some(offset));
        let start = memory.start().wrapping_add(offset);
        if !initial.is_null() && !are_initialized[index as usize].replace(true) {
            // SAFETY: The caller's promise, and the variable's bytes are inside `memory`.
            unsafe { initial.copy_to_nonoverlapping(start, bytes) };
        }
        let addresses = start.expose_provenance()..start.addr() + bytes;
        lane.with_checker(|checker| checker.pointer_to_variable(index as usize, addresses))
            .map_or(start, ptr::without_provenance_mut)
    })
}

/// Calls `action` with the lane of the kernel that has called the runtime.
fn with_caller<T>(action: impl FnOnce(&Lane) -> T) -> T {
    with_running(action).expect("kernels run on fibers")
}

/// In the order of `sync` in include/launch.h.
#[derive(Clone, Copy)]
#[repr(u32)]
#[allow(dead_code, reason = "kernels make the values")]
enum Sync {
    ThreadgroupBarrier,
    SimdgroupBarrier,
    ThreadgroupFence,
    DeviceFence,
}

/// Runs `action` with the number of the calling thread, and ends a dispatch that has shown enough.
fn with_checker<T>(action: impl FnOnce(&mut Checker, usize) -> T) -> T {
    with_caller(|lane| {
        let outcome = lane.with_checker(|checker| (action(checker, lane.index), checker.is_full()));
        match outcome.expect("a checked library runs with a checker") {
            (result, false) => result,
            (_, true) => lane.fail(Fault::Interrupted),
        }
    })
}

extern "C" fn access(pointer: usize, bytes: usize, how: How, site: u64) -> *mut u8 {
    let site = Site::from_bits(site);
    with_checker(|checker, thread| {
        ptr::with_exposed_provenance_mut(checker.access(thread, pointer, bytes, how, site))
    })
}

extern "C" fn subscript(array: usize, index: i64, count: u64, stride: u64, site: u64) -> i64 {
    let site = Site::from_bits(site);
    with_checker(|checker, thread| checker.subscript(thread, array, index, [count, stride], site))
}

extern "C" fn hazard(hazard: Hazard, site: u64) {
    with_checker(|checker, thread| checker.meet_hazard(thread, hazard, Site::from_bits(site)));
}

/// Announces a fence or a threadgroup barrier, or waits at a SIMD-group barrier.
extern "C" fn synchronize(sync: Sync, flags: u32, site: u64) {
    match sync {
        Sync::ThreadgroupBarrier => {
            let path = with_caller(|lane| lane.path());
            with_checker(|checker, thread| {
                checker.arrive(thread, path, flags, Site::from_bits(site))
            });
        }
        Sync::SimdgroupBarrier => {
            with_checker(|checker, thread| checker.arrive_in_simdgroup(thread));
            let active = with_caller(|lane| lane.meet_simdgroup().active.get());
            with_checker(|checker, thread| checker.leave_simdgroup(thread, active, flags));
        }
        Sync::ThreadgroupFence | Sync::DeviceFence => with_checker(|checker, thread| {
            checker.fence(thread, flags, matches!(sync, Sync::DeviceFence));
        }),
    }
}
