//! Memory between inaccessible pages, so that a kernel that strays from it faults.

use std::{io, ops::Range, ptr, sync::Arc};

use corosensei::stack::{Stack, StackPointer};

use crate::Error;

/// The alignment of `ulong4`, the most that a type of MSL needs.
const ALIGNMENT: usize = 32;
/// A multiple of every host's page size.
const PAGE: usize = 64 << 10;

/// Zeroed bytes that end as close before a guard as their alignment allows.
pub struct Guarded {
    mapping: Arc<Mapping>,
    start: *mut u8,
    len: usize,
}

/// Pages, guards included, that are unmapped on drop.
struct Mapping {
    start: *mut u8,
    len: usize,
}

// SAFETY: Only `drop` uses the pointer.
unsafe impl Send for Mapping {}
// SAFETY: As above.
unsafe impl Sync for Mapping {}

// SAFETY: The mapping belongs to no thread, and shared references give out only raw pointers.
unsafe impl Send for Guarded {}
// SAFETY: As above.
unsafe impl Sync for Guarded {}

impl Guarded {
    /// `len` bytes, with at least `guard` bytes on each side that cannot be accessed.
    pub(crate) fn new(len: usize, guard: usize) -> Result<Self, Error> {
        let failed = || Error::OutOfMemory { bytes: len, error: io::Error::last_os_error() };
        let (usable, guard) = (len.next_multiple_of(PAGE), guard.next_multiple_of(PAGE));
        let mapped = usable + 2 * guard;
        let flags = libc::MAP_PRIVATE | libc::MAP_ANONYMOUS;
        // SAFETY: A new anonymous mapping overlaps nothing.
        let mapping = unsafe { libc::mmap(ptr::null_mut(), mapped, libc::PROT_NONE, flags, -1, 0) };
        if mapping == libc::MAP_FAILED {
            return Err(failed());
        }
        let mapping = mapping.cast::<u8>();
        let start = mapping.wrapping_add(guard + usable - len.next_multiple_of(ALIGNMENT));
        let memory =
            Self { mapping: Arc::new(Mapping { start: mapping, len: mapped }), start, len };
        let access = libc::PROT_READ | libc::PROT_WRITE;
        // SAFETY: The range is inside the mapping.
        match unsafe { libc::mprotect(mapping.add(guard).cast(), usable, access) } {
            0 => Ok(memory),
            _ => Err(failed()),
        }
    }

    /// Zeroes the bytes, and the padding before the guard.
    pub(crate) fn erase(&mut self) {
        // SAFETY: Both are accessible, and `self` is borrowed exclusively.
        unsafe { self.start.write_bytes(0, self.len.next_multiple_of(ALIGNMENT)) };
    }

    /// Makes memory that holds zeros `len` bytes of `byte`, between guards as close as those of new
    /// memory. It is no part of another, and `len` is at most what [`new`](Self::new) was given.
    pub(crate) fn resize(&mut self, len: usize, byte: u8) -> Result<(), Error> {
        let end = self.start.wrapping_add(self.len.next_multiple_of(ALIGNMENT));
        let (old, new) = (self.len.next_multiple_of(PAGE), len.next_multiple_of(PAGE));
        if old != new {
            let access =
                if new > old { libc::PROT_READ | libc::PROT_WRITE } else { libc::PROT_NONE };
            let first = end.wrapping_sub(old.max(new));
            assert!(first > self.mapping.start);
            // SAFETY: The pages are inside the mapping, and `self` is borrowed exclusively.
            if unsafe { libc::mprotect(first.cast(), old.abs_diff(new), access) } != 0 {
                return Err(Error::OutOfMemory { bytes: len, error: io::Error::last_os_error() });
            }
        }
        (self.start, self.len) = (end.wrapping_sub(len.next_multiple_of(ALIGNMENT)), len);
        if byte != 0 {
            self.bytes_mut().fill(byte);
        }
        Ok(())
    }

    /// Zeroes `len` bytes at `offset`, and gives them as memory that has this one's guards.
    pub(crate) fn zeroed_part(&self, offset: usize, len: usize) -> Self {
        let part = self.part(offset, len);
        // SAFETY: The range is in bounds, and memory that has parts belongs to one call.
        unsafe { part.start.write_bytes(0, len) };
        part
    }

    /// The `len` bytes at `offset`, which stay mapped while either lives.
    pub fn part(&self, offset: usize, len: usize) -> Self {
        assert!(offset + len <= self.len);
        Self { mapping: Arc::clone(&self.mapping), start: self.start.wrapping_add(offset), len }
    }

    /// The part that is all of it.
    pub fn share(&self) -> Self {
        self.part(0, self.len)
    }

    pub(crate) fn is_shared(&self) -> bool {
        Arc::strong_count(&self.mapping) > 1
    }

    /// The most bytes that it can have, if [`new`](Self::new) was given this `guard`.
    pub(crate) fn capacity(&self, guard: usize) -> usize {
        self.mapping.len - 2 * guard.next_multiple_of(PAGE)
    }

    pub fn start(&self) -> *mut u8 {
        self.start
    }

    pub fn size(&self) -> usize {
        self.len
    }

    pub(crate) fn addresses(&self) -> Range<usize> {
        self.start.expose_provenance()..self.start.addr() + self.len
    }

    /// How far `address` is from the first byte, if it is in this memory or its guards.
    pub(crate) fn offset_of(&self, address: usize) -> Option<isize> {
        (address.wrapping_sub(self.mapping.start.addr()) < self.mapping.len)
            .then(|| address.wrapping_sub(self.start.addr()).cast_signed())
    }

    pub(crate) fn bytes_mut(&mut self) -> &mut [u8] {
        assert!(Arc::get_mut(&mut self.mapping).is_some(), "no part shares the bytes");
        // SAFETY: The bytes are mapped and initialised, and `self` is borrowed exclusively.
        unsafe { std::slice::from_raw_parts_mut(self.start, self.len) }
    }
}

impl Drop for Mapping {
    fn drop(&mut self) {
        // SAFETY: This is the mapping that `new` made, and nothing refers to it any more.
        unsafe { libc::munmap(self.start.cast(), self.len) };
    }
}

/// The stack of one fiber, or of a signal handler.
pub struct FiberStack {
    memory: Guarded,
    /// Unused bytes at the top. Without them, the tops of all stacks share a few cache sets.
    stagger: usize,
}

impl FiberStack {
    const SIZE: usize = 512 << 10;

    /// The stack for the fiber at `index` in its threadgroup.
    pub fn new(index: usize) -> Result<Self, Error> {
        Ok(Self { memory: Guarded::new(Self::SIZE, PAGE)?, stagger: index % 61 * 1088 })
    }

    pub fn memory(&self) -> &Guarded {
        &self.memory
    }
}

// SAFETY: The stack is larger than the minimum, aligned to 16 bytes, and has a guard below it.
unsafe impl Stack for FiberStack {
    fn base(&self) -> StackPointer {
        let top = self.memory.start.expose_provenance() + self.memory.len - self.stagger;
        StackPointer::new(top).expect("a mapping is not at address 0")
    }

    fn limit(&self) -> StackPointer {
        StackPointer::new(self.memory.mapping.start.addr()).expect("a mapping is not at address 0")
    }
}
