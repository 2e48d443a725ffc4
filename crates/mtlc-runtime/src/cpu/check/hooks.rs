//! The functions through which a checked kernel reaches the [`Checker`].

use std::ptr;

use super::{Checker, Hazard, How, Site};
use crate::cpu::fiber::{self, Fault};

/// In the order of `sync` in include/launch.h.
#[derive(Clone, Copy)]
#[repr(u32)]
#[allow(dead_code, reason = "kernels make the values")]
pub enum Sync {
    ThreadgroupBarrier,
    SimdgroupBarrier,
    ThreadgroupFence,
    DeviceFence,
}

/// Runs `action` with the number of the calling thread, and ends a dispatch that has shown enough.
fn with_checker<T>(action: impl FnOnce(&mut Checker, usize) -> T) -> T {
    fiber::with_caller(|lane| {
        let outcome =
            lane.with_checker(|checker| (action(checker, lane.index()), checker.is_full()));
        match outcome.expect("a checked library runs with a checker") {
            (result, false) => result,
            (_, true) => lane.fail(Fault::Interrupted),
        }
    })
}

pub extern "C" fn access(pointer: usize, bytes: usize, how: How, site: u64) -> *mut u8 {
    let site = Site::from_bits(site);
    with_checker(|checker, thread| {
        ptr::with_exposed_provenance_mut(checker.access(thread, pointer, bytes, how, site))
    })
}

pub extern "C" fn subscript(array: usize, index: i64, count: u64, stride: u64, site: u64) -> i64 {
    let site = Site::from_bits(site);
    with_checker(|checker, thread| checker.subscript(thread, array, index, [count, stride], site))
}

pub extern "C" fn hazard(hazard: Hazard, site: u64) {
    with_checker(|checker, thread| checker.meet_hazard(thread, hazard, Site::from_bits(site)));
}

/// Announces a fence or a threadgroup barrier, or waits at a SIMD-group barrier.
pub extern "C" fn synchronize(sync: Sync, flags: u32, site: u64) {
    match sync {
        Sync::ThreadgroupBarrier => {
            let path = fiber::with_caller(|lane| lane.path());
            with_checker(|checker, thread| {
                checker.arrive(thread, path, flags, Site::from_bits(site))
            });
        }
        Sync::SimdgroupBarrier => {
            with_checker(|checker, thread| checker.arrive_in_simdgroup(thread));
            let active = fiber::with_caller(|lane| lane.meet_simdgroup().active.get());
            with_checker(|checker, thread| checker.leave_simdgroup(thread, active, flags));
        }
        Sync::ThreadgroupFence | Sync::DeviceFence => with_checker(|checker, thread| {
            checker.order.fence(thread, flags, matches!(sync, Sync::DeviceFence));
        }),
    }
}
