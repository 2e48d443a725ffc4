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
pub const KERNEL_PASSES: &[Pass] = &[
    Pass {
        flag: "mtlc-scalarize-vectors",
        summary: "Replace vectors by their scalars",
        run: crate::kernel::scalarize_vectors,
    },
    Pass {
        flag: "mtlc-expand-math",
        summary: "Expand the arith, math and index ops that the GPU lacks",
        run: crate::kernel::expand_math,
    },
    Pass {
        flag: "mtlc-legalize-types",
        summary: "Compute on narrow integers and bf16 in wider types; refuse f64",
        run: crate::kernel::legalize_types,
    },
];
