//! The settings and the outcome of a call.

use std::time::{Duration, Instant};

use crate::{Interrupt, Timing, Value};

/// How many threads run a kernel.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Grid {
    /// This many threadgroups along each axis.
    Threadgroups([u32; 3]),
    /// This many threads along each axis: a multiple of the kernel's threadgroup size, unless it
    /// was written in OpenCL C and has no barrier.
    Threads([u32; 3]),
}

/// The settings of one call.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct RunOptions {
    /// How long the call may run, once its kernels are compiled.
    pub timeout: Option<Duration>,
    /// Lets another thread, or a signal handler, stop the call.
    pub interrupt: Option<Interrupt>,
    /// After the call, repeat it for about this long to time it. The results and the new
    /// state are those of the first call. Each repetition has the arguments of that, and state of
    /// the same sizes. The timeout applies to each.
    pub benchmark: Option<Duration>,
    /// The results of a function, by position, that stay on the device. Each is then a value in a
    /// buffer of its own, unless it is a scalar.
    pub on_device: Vec<usize>,
    /// For a kernel in OpenCL C: the global id of its first work-item along each axis.
    pub global_offset: [u32; 3],
    /// For a kernel in OpenCL C: what `get_work_dim` gives. By default, as many dimensions as the
    /// grid and the offset use.
    pub work_dimensions: Option<u32>,
}

impl RunOptions {
    pub(crate) fn deadline(&self) -> Option<Instant> {
        Instant::now().checked_add(self.timeout?)
    }
}

/// What a call produced.
#[derive(Clone, Debug, Default)]
#[non_exhaustive]
pub struct Outcome {
    /// A function's results. A kernel has none.
    pub results: Vec<Value>,
    /// The indices of the writable arguments, each of which, or its buffer, now holds what the call left in it.
    pub written: Vec<usize>,
    /// What [`RunOptions::benchmark`] measured.
    pub timing: Option<Timing>,
}
