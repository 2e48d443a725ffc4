//! An allocator with little to give. Inputs are small, so a reader that asks for much has trusted a
//! number in one. It must then report the failure; if it does not, the process aborts.

use std::{
    alloc::{GlobalAlloc, Layout, System},
    ptr,
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
};

const MOST_AT_ONCE: usize = 32 << 20;
/// This also finds leaks, which add up over the runs.
const MOST_IN_ALL: usize = 256 << 20;

#[global_allocator]
static ALLOCATOR: Capped = Capped(AtomicUsize::new(0));

/// Counts the bytes in use.
struct Capped(AtomicUsize);

// SAFETY: Every request goes to the system's allocator as it is, or fails.
unsafe impl GlobalAlloc for Capped {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        if layout.size() > MOST_AT_ONCE || self.0.load(Relaxed) + layout.size() > MOST_IN_ALL {
            return ptr::null_mut();
        }
        self.0.fetch_add(layout.size(), Relaxed);
        // SAFETY: The caller's promises are those that `System` needs.
        unsafe { System.alloc(layout) }
    }

    unsafe fn dealloc(&self, pointer: *mut u8, layout: Layout) {
        self.0.fetch_sub(layout.size(), Relaxed);
        // SAFETY: `System` allocated it, with this layout.
        unsafe { System.dealloc(pointer, layout) }
    }
}
