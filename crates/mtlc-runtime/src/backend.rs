//! What each kind of device provides.
//!
//! Callers check everything first: a backend sees no empty buffer or grid, no range out of bounds,
//! no dispatch that disagrees with its pipeline or exceeds the limits, and nothing of another
//! device's.

use std::{
    any::Any,
    ptr::NonNull,
    time::{Duration, Instant},
};

use crate::{ElementType, Error, Interrupt, Program, Properties};

/// What a device can run.
#[derive(Clone, Copy)]
pub struct Limits {
    pub simd_width: u32,
    /// In one threadgroup.
    pub threads: u32,
    /// In bytes.
    pub threadgroup_memory: u32,
    /// Whether it multiplies with `simdgroup_matrix`.
    pub has_matrices: bool,
}

/// Pipelines, each with its index in the executable.
pub type Compiled = Vec<(usize, Box<dyn Pipeline>)>;

pub trait Backend: Send + Sync {
    fn name(&self) -> &str;

    fn limits(&self) -> Limits;

    /// What callers may know of it. `usual` has its limits, and is otherwise that of the host.
    fn properties(&self, usual: Properties) -> Properties {
        usual
    }

    /// What else a bug report should say of it.
    #[cfg_attr(not(feature = "internal"), expect(dead_code, reason = "only `mtlc doctor` asks"))]
    fn traits(&self) -> Vec<String> {
        Vec::new()
    }

    /// Whether its queues [multiply](Queue::multiply) with Metal Performance Shaders.
    fn has_mps(&self) -> bool {
        false
    }

    /// `bytes` bytes with undefined contents, aligned for any type, and with room to grow to
    /// `capacity`, which is a multiple of 256.
    fn allocate(&self, bytes: usize, capacity: usize) -> Result<Box<dyn Memory>, Error>;

    /// Memory with undefined contents that may be the `bytes` bytes from `at` in `arena`, and
    /// is then dropped first. `arena` comes from [`Self::allocate`], and `at` is a multiple of
    /// 256. What earlier places held in those bytes is no longer needed.
    fn place(&self, arena: &dyn Memory, at: usize, bytes: usize) -> Result<Box<dyn Memory>, Error>;

    /// Makes what [`Self::allocate`] gave as good as a new allocation of `bytes` bytes, which are
    /// within its capacity. The caller's queue, and no other, may have commands that still use it.
    fn reuse(&self, memory: &mut dyn Memory, bytes: usize) -> Result<(), Error>;

    /// Where the host can read and write `memory` while no command uses it, if it can.
    fn host_address(&self, _memory: &dyn Memory) -> Option<NonNull<u8>> {
        None
    }

    /// A hash of all that the pipeline at `index` is built from.
    fn fingerprint(&self, program: &Program, index: usize) -> Result<blake3::Hash, Error> {
        Ok(program.fingerprint(index))
    }

    /// Builds the pipelines at these indices, and any others that come at no further cost.
    fn compile(&self, program: &Program, wanted: &[usize]) -> Result<Compiled, Error>;

    fn new_queue(&self) -> Result<Box<dyn Queue>, Error>;
}

/// Device memory. While a queue has commands that write it, no other queue uses it.
pub trait Memory: Any + Send + Sync {
    /// Its `bytes` bytes from `at`, which is a whole number of words. So is `bytes`, unless they are
    /// its last. The part is dropped first.
    fn part(&self, at: usize, bytes: usize) -> Box<dyn Memory>;
}

/// The `len` bytes at `offset` of `buffer`. The offset is a whole number of words, and nothing
/// else uses the rest of the last word.
pub struct Region<B> {
    pub buffer: B,
    pub offset: usize,
    pub len: usize,
}

impl<B: Clone + Send + Sync + 'static> Memory for Region<B> {
    fn part(&self, at: usize, bytes: usize) -> Box<dyn Memory> {
        Box::new(Self { buffer: self.buffer.clone(), offset: self.offset + at, len: bytes })
    }
}

/// A kernel that is ready to run.
pub trait Pipeline: Any + Send + Sync {}

/// One run of a kernel.
pub struct Dispatch<'a> {
    pub pipeline: &'a dyn Pipeline,
    pub bindings: &'a [&'a dyn Memory],
    pub constants: &'a [u32],
    pub threadgroups: [u32; 3],
    pub deadline: Option<Instant>,
    /// For a device that can stop a kernel.
    pub interrupt: Option<&'a Interrupt>,
}

/// Products of dense row-major matrices of `f16` or `f32`. No size is zero.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Product {
    pub element: ElementType,
    pub batches: usize,
    pub rows: usize,
    pub columns: usize,
    pub depth: usize,
    /// Whether the left and the right operand are stored transposed.
    pub transposed: [bool; 2],
}

impl Product {
    /// The rows and columns in which the two operands and the result are stored.
    pub fn shapes(&self) -> [[usize; 2]; 3] {
        let Self { rows, columns, depth, transposed: [left, right], .. } = *self;
        let stored = |is_transposed, a, b| if is_transposed { [b, a] } else { [a, b] };
        [stored(left, rows, depth), stored(right, depth, columns), [rows, columns]]
    }
}

/// The most that a queue wants in one command buffer.
#[derive(Clone, Copy)]
pub struct BatchLimits {
    pub commands: usize,
    /// The memory that the commands work on, which stands for the time that they take.
    pub bytes: usize,
}

/// Runs commands. Those between two barriers may run in any order, or at once: the caller puts a
/// barrier between any two that use the same bytes, unless their order cannot matter.
///
/// Commands may be put off until `read` or `finish`, which then reports their failure. Until then
/// the caller keeps their memory alive. Dropping a queue drops the commands that have not started.
pub trait Queue: Send {
    /// Makes later commands wait for the earlier ones, and see what those wrote.
    fn barrier(&mut self) -> Result<(), Error>;

    /// When to call [`Self::commit`], if at all.
    fn batch_limits(&self) -> Option<BatchLimits> {
        None
    }

    /// Starts the commands so far, without waiting for them. It is no barrier.
    fn commit(&mut self) -> Result<(), Error> {
        Ok(())
    }

    /// Whether it wants [`Self::poison`].
    fn poisons(&self) -> bool {
        false
    }

    /// Overwrites memory whose contents have just become undefined.
    fn poison(&mut self, _memory: &dyn Memory) -> Result<(), Error> {
        Ok(())
    }

    fn read(&mut self, memory: &dyn Memory, offset: usize, bytes: &mut [u8]) -> Result<(), Error>;

    /// Several reads, for which one wait may do.
    fn read_all(&mut self, reads: &mut [(&dyn Memory, usize, &mut [u8])]) -> Result<(), Error> {
        reads.iter_mut().try_for_each(|(memory, offset, bytes)| self.read(*memory, *offset, bytes))
    }

    fn write(&mut self, memory: &dyn Memory, offset: usize, bytes: &[u8]) -> Result<(), Error>;

    /// Zeroes all of `memory`, which has `bytes` bytes.
    fn clear(&mut self, memory: &dyn Memory, bytes: usize) -> Result<(), Error> {
        let zeros = vec![0; bytes.min(1 << 20)];
        (0..bytes).step_by(zeros.len()).try_for_each(|offset| {
            self.write(memory, offset, &zeros[..zeros.len().min(bytes - offset)])
        })
    }

    /// Copies the first `bytes` bytes of `from`.
    fn copy(&mut self, from: &dyn Memory, to: &dyn Memory, bytes: usize) -> Result<(), Error>;

    fn dispatch(&mut self, dispatch: Dispatch<'_>) -> Result<(), Error>;

    /// Multiplies the first two operands into the third, which holds zeros and overlaps neither.
    fn multiply(
        &mut self,
        _: Product,
        _operands: [&dyn Memory; 3],
        _deadline: Option<Instant>,
    ) -> Result<(), Error> {
        unreachable!("only a device that has MPS is asked to multiply")
    }

    /// Waits for every command. It is a barrier too.
    fn finish(&mut self) -> Result<(), Error>;

    /// Starts timing. No command is unfinished.
    fn start_clock(&mut self) -> Result<(), Error>;

    /// How long the device takes for the commands since [`Self::start_clock`].
    fn stop_clock(&mut self) -> Result<Duration, Error>;
}

/// How long a queue that is dropped waits for its committed commands, whose calls had `deadline`.
/// The host may have seen the time run out just before they end.
pub fn last_chance(deadline: Option<Instant>) -> Option<Instant> {
    deadline.map(|deadline| deadline.max(Instant::now() + Duration::from_secs(1)))
}

/// Memory or a pipeline as the type that its backend gave it.
pub fn own<T: Any>(object: &dyn Any) -> &T {
    object.downcast_ref().expect("a device is given only what it made")
}

/// As [`own`].
pub fn own_mut<T: Any>(object: &mut dyn Any) -> &mut T {
    object.downcast_mut().expect("a device is given only what it made")
}

/// Whether a copy between two offsets of one allocation has anything to do. GPUs forbid copies
/// that overlap.
pub fn copy_moves(source: usize, target: usize, bytes: usize) -> Result<bool, Error> {
    match source.abs_diff(target) {
        0 => Ok(false),
        distance if distance < bytes => {
            Err(Error::Manifest("the launch plan copies between overlapping buffers".into()))
        }
        _ => Ok(true),
    }
}
