//! The test double's buffers, and who may use their bytes when.

use std::{
    collections::HashMap,
    ops::Range,
    sync::{
        Arc, Mutex, Weak,
        atomic::{AtomicUsize, Ordering},
    },
};

use mtlc_cpu::{Cpu, Guarded};

use super::validation::require;
use crate::sync::lock;

/// A number that nothing else has had.
pub fn new_number() -> usize {
    static NEXT: AtomicUsize = AtomicUsize::new(1);
    NEXT.fetch_add(1, Ordering::Relaxed)
}

/// The buffers of a device, by the numbers that stand for them in argument buffers.
#[derive(Default)]
pub struct Heap(Mutex<HashMap<usize, Weak<Owner>>>);

impl Heap {
    pub fn allocate(&self, cpu: &Cpu, len: usize, is_shared: bool) -> Option<Buffer> {
        let (bytes, number) = (cpu.allocate(len, len).ok()?, new_number());
        let memory = Arc::new(Memory { number, bytes, is_shared, in_flight: Mutex::default() });
        let buffer = Buffer(Arc::new(Owner(memory)));
        // The device must rely on nothing of what new memory holds. All ones is NaN.
        buffer.span(0, len.min(1 << 20), true).fill(0xff);
        let mut buffers = lock(&self.0);
        buffers.retain(|_, owner| owner.strong_count() > 0);
        buffers.insert(number, Arc::downgrade(&buffer.0));
        Some(buffer)
    }

    pub fn find(&self, number: usize) -> Option<Buffer> {
        lock(&self.0).get(&number)?.upgrade().map(Buffer)
    }
}

/// What stands for an `MTLBuffer`.
#[derive(Clone)]
pub struct Buffer(Arc<Owner>);

struct Owner(Arc<Memory>);

pub struct Memory {
    pub number: usize,
    bytes: Guarded,
    is_shared: bool,
    /// What command buffers use, from their encoding until they end.
    in_flight: Mutex<Vec<Claim>>,
}

/// A command buffer, and its queue.
#[derive(Clone, Copy, PartialEq)]
pub struct User {
    pub commands: usize,
    pub queue: usize,
}

struct Claim {
    user: User,
    range: Range<usize>,
    is_written: bool,
}

/// Bytes of a buffer, and whether their user writes them. They stay valid if it is released.
#[derive(Clone)]
pub struct Span {
    pub memory: Arc<Memory>,
    pub range: Range<usize>,
    pub is_written: bool,
}

impl Buffer {
    pub fn memory(&self) -> &Memory {
        &self.0.0
    }

    pub fn span(&self, at: usize, len: usize, is_written: bool) -> Span {
        let size = self.memory().bytes.size();
        require!(at + len <= size, "{len} bytes at {at} are outside a buffer of {size}");
        Span { memory: Arc::clone(&self.0.0), range: at..at + len, is_written }
    }
}

impl Drop for Owner {
    /// A command buffer does not retain what it reaches through an argument buffer. The double
    /// asks the same care for every buffer.
    fn drop(&mut self) {
        let is_idle = lock(&self.0.in_flight).is_empty();
        require!(is_idle, "a buffer is released while a command buffer in flight uses it");
    }
}

impl Memory {
    /// Ends the claims of a command buffer.
    pub fn release(&self, user: User) {
        lock(&self.in_flight).retain(|claim| claim.user != user);
    }
}

impl Span {
    fn clashes(&self, range: &Range<usize>, is_written: bool) -> bool {
        (self.is_written || is_written)
            && self.range.start.max(range.start) < self.range.end.min(range.end)
    }

    /// Whether the order of the two uses matters.
    pub fn conflicts(&self, other: &Self) -> bool {
        self.memory.number == other.memory.number && self.clashes(&other.range, other.is_written)
    }

    /// Whether it conflicts with a command buffer in flight, other than those of `queue`.
    fn is_contested(&self, queue: Option<usize>) -> bool {
        lock(&self.memory.in_flight).iter().any(|claim| {
            Some(claim.user.queue) != queue && self.clashes(&claim.range, claim.is_written)
        })
    }

    pub fn claim(&self, user: User) {
        require!(!self.is_contested(Some(user.queue)), "two queues race for the same bytes");
        let claim = Claim { user, range: self.range.clone(), is_written: self.is_written };
        lock(&self.memory.in_flight).push(claim);
    }

    /// Comes before the host's use of the bytes.
    pub fn on_host(self) -> Self {
        require!(self.memory.is_shared, "the host asks for the contents of a private buffer");
        let verb = if self.is_written { "writes" } else { "reads" };
        require!(
            !self.is_contested(None),
            "the host {verb} bytes that a command buffer in flight uses"
        );
        self
    }

    /// The bytes, as a kernel's binding.
    pub fn part(&self) -> Guarded {
        self.memory.bytes.part(self.range.start, self.range.len())
    }

    pub fn read(&self, bytes: &mut [u8]) {
        assert_eq!(bytes.len(), self.range.len());
        // SAFETY: A part is in bounds, and claims keep others from writing it.
        unsafe { self.part().start().copy_to(bytes.as_mut_ptr(), bytes.len()) };
    }

    pub fn to_vec(&self) -> Vec<u8> {
        let mut bytes = vec![0; self.range.len()];
        self.read(&mut bytes);
        bytes
    }

    pub fn write(&self, bytes: &[u8]) {
        assert_eq!(bytes.len(), self.range.len());
        // SAFETY: A part is in bounds, and claims keep others from using it.
        unsafe { self.part().start().copy_from(bytes.as_ptr(), bytes.len()) };
    }

    pub fn fill(&self, byte: u8) {
        self.write(&vec![byte; self.range.len()]);
    }
}
