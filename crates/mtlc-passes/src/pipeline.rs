//! The order of the passes.

use mtlc_ir::{Op, Result};

use crate::PassContext;

/// A transformation of a module that `mtlc-opt` offers under `--<flag>`.
#[derive(Clone, Copy)]
pub struct Pass {
    pub flag: &'static str,
    pub summary: &'static str,
    pub run: fn(Op, &mut PassContext<'_>) -> Result,
}

/// From the input to partitioned kernels and the host functions that launch them.
pub const MODULE_PASSES: &[Pass] = &[];

/// From one partition to the form that [`crate::spirv::emit`] takes.
pub const KERNEL_PASSES: &[Pass] = &[];
