//! The order of the passes.

use mtlc_ir::{Op, PassContext, Result, conventions::kernels, pass::Pass};

/// From kernels on memrefs to the form that [`crate::emit::emit`] takes.
pub const KERNEL_PASSES: &[Pass] = &[
    Pass {
        flag: "mtlc-inline-helpers",
        summary: "Inline every call in a kernel",
        run: crate::lower::inline_helpers,
    },
    Pass {
        flag: "mtlc-expand-prints",
        summary: "Write each gpu.printf as a record in one more buffer",
        run: |module, context| each_kernel(module, context, crate::lower::expand_prints),
    },
    Pass {
        flag: "mtlc-check-kernels",
        summary: "Refuse signatures, sizes and types that Metal cannot run",
        run: |module, context| each_kernel(module, context, crate::lower::check_kernels),
    },
    Pass {
        flag: "mtlc-scalarize-vectors",
        summary: "Replace vectors by their scalars",
        run: crate::lower::scalarize_vectors,
    },
    Pass {
        flag: "mtlc-expand-collectives",
        summary: "Reduce shuffles and reductions to those that Metal has",
        run: |module, context| each_kernel(module, context, crate::lower::expand_collectives),
    },
    Pass {
        flag: "mtlc-flatten-memrefs",
        summary: "Turn memrefs into flat arrays, and arguments into those of the ABI",
        run: crate::lower::flatten_memrefs,
    },
    Pass {
        flag: "mtlc-promote-arrays",
        summary: "Unroll the loops that index private arrays, and turn those arrays into values",
        run: |module, context| each_kernel(module, context, crate::optimize::promote_arrays),
    },
    Pass {
        flag: "mtlc-widen-indices",
        summary: "Compute in i64 each index that may need it",
        run: |module, context| each_kernel(module, context, crate::lower::widen_indices),
    },
    Pass {
        flag: "mtlc-initialize-arrays",
        summary: "Fill the arrays that start with a value",
        run: |module, context| each_kernel(module, context, crate::lower::initialize_arrays),
    },
    Pass {
        flag: "mtlc-expand-atomics",
        summary: "Reduce atomic updates to those that Metal has",
        run: |module, context| each_kernel(module, context, crate::lower::expand_atomics),
    },
    Pass {
        flag: "mtlc-choose-storage",
        summary: "Give each threadgroup and private array one element type",
        run: |module, context| each_kernel(module, context, crate::lower::choose_storage),
    },
    Pass {
        flag: "mtlc-plan-frames",
        summary: "Lay out threadgroup memory by liveness across barriers",
        run: |module, context| each_kernel(module, context, crate::lower::plan_frames),
    },
    Pass {
        flag: "mtlc-verify-frames",
        summary: "Check that threadgroup arrays which share memory never disturb each other",
        run: |module, context| each_kernel(module, context, crate::lower::verify_frames),
    },
    ALLOCATE_FRAMES,
    Pass {
        flag: "mtlc-unpack-fields",
        summary: "Turn the small integers of generated kernels into floats without conversions",
        run: |module, context| each_kernel(module, context, crate::lower::unpack_fields),
    },
    Pass {
        flag: "mtlc-share-addresses",
        summary: "Compute what the indices of accesses have in common once, and outside loops",
        run: |module, context| each_kernel(module, context, crate::optimize::share_addresses),
    },
    Pass {
        flag: "mtlc-delay-loads",
        summary: "Move loads to their uses where registers would run out",
        run: |module, context| each_kernel(module, context, crate::optimize::delay_loads),
    },
    Pass {
        flag: "mtlc-expand-math",
        summary: "Expand the arith and math ops that the GPU lacks",
        run: |module, context| each_kernel(module, context, crate::lower::expand_math),
    },
    Pass {
        flag: "mtlc-legalize-types",
        summary: "Compute on narrow integers and bf16 in wider types; refuse f64",
        run: |module, context| each_kernel(module, context, crate::lower::legalize_types),
    },
];

const ALLOCATE_FRAMES: Pass = Pass {
    flag: "mtlc-allocate-frames",
    summary: "Merge the threadgroup arrays that share memory, and apply the limit",
    run: |module, context| each_kernel(module, context, crate::lower::allocate_frames),
};

/// The kernel passes that it takes to know a kernel's frame.
pub fn passes_to_frames() -> impl Iterator<Item = &'static Pass> {
    KERNEL_PASSES.iter().take_while(|pass| pass.flag != ALLOCATE_FRAMES.flag)
}

/// Shows the SPIR-V that the driver would get after [`KERNEL_PASSES`].
pub const EMIT_SPIRV: Pass = Pass {
    flag: "mtlc-emit-spirv",
    summary: "Attach each lowered kernel's SPIR-V to it as text",
    run: crate::emit::attach_disassembly,
};

fn each_kernel(
    module: Op,
    context: &mut PassContext<'_>,
    run: fn(Op, &mut PassContext<'_>) -> Result,
) -> Result {
    kernels(module).into_iter().try_for_each(|kernel| run(kernel, context))
}
