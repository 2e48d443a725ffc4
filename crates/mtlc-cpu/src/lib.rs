//! Runs and checks the MSL text of an executable on the host.
//!
//! Internal to mtlc: this crate's API may change in any release.
//!
//! [`Cpu`] gives [`Guarded`] memory and compiles [`Kernel`]s. [`find_msl_error`] only parses.
//!
//! `source` rewrites a library's MSL, `clang` compiles it against the headers in `include/`, and
//! `library` loads the result. `dispatch` spreads threadgroups over `workers`, and `threadgroup`
//! interleaves the `fiber`s of each. `check` watches them, if asked. `lockstep` makes the lanes of
//! hand-written kernels keep in step.

mod check;
mod clang;
mod cpu;
mod diagnostics;
mod dispatch;
mod error;
mod fiber;
mod headers;
mod ir;
mod library;
mod lockstep;
mod memory;
mod options;
mod read_only;
mod recursion;
mod signals;
mod source;
mod syntax;
mod threadgroup;
mod undefined;
mod workers;

pub use cpu::{Cpu, Kernel};
pub use dispatch::Patience;
pub use error::Error;
pub use memory::Guarded;
pub use options::{CpuMode, CpuOptions};
pub use source::translate;
pub use syntax::{Dialect, find_msl_error};

/// The threads in a SIMD group. This and the next two are as on an Apple GPU.
pub const SIMD_WIDTH: usize = 32;
/// The most threads in a threadgroup.
pub const MAX_THREADS: usize = 1024;
/// The most bytes of threadgroup memory.
pub const MAX_THREADGROUP_MEMORY: usize = 32 << 10;
