//! The order of the passes.

use mtlc_ir::pass::Pass;

/// From the input to partitioned kernels and the host functions that launch them. Run on their own
/// output, these passes change nothing that is compiled.
pub const MODULE_PASSES: &[Pass] = &[
    Pass {
        flag: "mtlc-record-types",
        summary: "Note the signs and small element types of each function's signature",
        run: crate::module::record_types,
    },
    Pass {
        flag: "mtlc-lower-tosa",
        summary: "Rewrite TOSA as linalg",
        run: crate::tensor::lower_tosa,
    },
    Pass {
        flag: "mtlc-inline-globals",
        summary: "Replace loads of ml_program globals that never change by their values",
        run: crate::module::inline_globals,
    },
    Pass {
        flag: "mtlc-collect-kernels",
        summary: "Flatten nested modules, and make every kernel a func.func",
        run: crate::module::collect_kernels,
    },
    Pass {
        flag: "mtlc-outline-launches",
        summary: "Move the body of each gpu.launch into a kernel",
        run: crate::module::outline_launches,
    },
    Pass {
        flag: "mtlc-select-exports",
        summary: "Mark host functions, and erase what no export needs",
        run: crate::module::select_exports,
    },
    Pass {
        flag: "mtlc-structurize",
        summary: "Make every function one block of structured control flow",
        run: crate::module::structurize,
    },
    Pass {
        flag: "mtlc-inline-hosts",
        summary: "Inline the helpers of host functions",
        run: crate::module::inline_hosts,
    },
    Pass {
        flag: "mtlc-keep-state",
        summary: "Pass mutable ml_program globals as hidden arguments and results",
        run: crate::tensor::keep_state,
    },
    Pass {
        flag: "mtlc-drop-registrations",
        summary: "Erase gpu.host_register and gpu.host_unregister",
        run: crate::module::drop_registrations,
    },
    Pass {
        flag: "mtlc-scalarize-hosts",
        summary: "Replace the vectors of host functions by their scalars",
        run: crate::module::scalarize_hosts,
    },
    Pass {
        flag: "mtlc-demote-f64",
        summary: "Narrow every f64 to f32, if the options ask for it",
        run: crate::module::demote_f64,
    },
    Pass {
        flag: "mtlc-expand-builtins",
        summary: "Replace calls of OpenCL's built-in functions by arithmetic",
        run: mtlc_kernel::builtins::expand_builtins,
    },
    Pass {
        flag: "mtlc-lift-memrefs",
        summary: "Rewrite linalg ops on memrefs as ops on tensors",
        run: crate::tensor::lift_memrefs,
    },
    Pass {
        flag: "mtlc-expand-copies",
        summary: "Make kernels of a host function's fills and strided copies",
        run: crate::module::expand_copies,
    },
    Pass {
        flag: "mtlc-size-threadgroups",
        summary: "Give each kernel of the source its threadgroup size",
        run: crate::module::size_threadgroups,
    },
    Pass {
        flag: "mtlc-copy-checked-kernels",
        summary: "Give each kernel with assertions a copy that reports them",
        run: crate::module::copy_checked_kernels,
    },
    Pass {
        flag: "mtlc-generalize",
        summary: "Rewrite ops on tensors as linalg.generic, and check their lookups",
        run: crate::tensor::generalize,
    },
    Pass {
        flag: "mtlc-legalize-elements",
        summary: "Fold f64 tensors, and store small floats and integers as bytes",
        run: crate::tensor::legalize_elements,
    },
    Pass {
        flag: "mtlc-peel-reductions",
        summary: "Give reductions with more terms than a word counts two stages",
        run: crate::tensor::peel_reductions,
    },
    Pass {
        flag: "mtlc-find-attention",
        summary: "Mark each attention, so that its scores are never stored",
        run: crate::tensor::find_attention,
    },
    Pass {
        flag: "mtlc-resolve-sizes",
        summary: "Assert that dynamic sizes agree, and compute them on the host",
        run: crate::tensor::resolve_sizes,
    },
    Pass {
        flag: "mtlc-hoist-weights",
        summary: "Move expressions of constants to an initializer, which runs once",
        run: crate::tensor::hoist_weights,
    },
    Pass {
        flag: "mtlc-fit-operands",
        summary: "Split and pack ops that have more operands than a dispatch can bind",
        run: crate::tensor::fit_operands,
    },
    Pass {
        flag: "mtlc-prepare-updates",
        summary: "Let the part that each update in place writes fuse with its producer",
        run: crate::tensor::prepare_updates,
    },
    Pass {
        flag: "mtlc-form-dispatches",
        summary: "Fuse generics, and move each group into a kernel",
        run: crate::tensor::form_dispatches,
    },
    Pass {
        flag: "mtlc-place-updates",
        summary: "Have dispatches write the parts of updates straight into place",
        run: crate::tensor::place_updates,
    },
    Pass {
        flag: "mtlc-select-schedules",
        summary: "Choose each dispatch's schedule and grid",
        run: crate::schedule::select_schedules,
    },
    Pass {
        flag: "mtlc-finish-hosts",
        summary: "Give splat globals their defaults, and mark host functions as done",
        run: crate::module::finish_hosts,
    },
    Pass {
        flag: "mtlc-match-kernels",
        summary: "Find identical kernels, of which only one is compiled",
        run: crate::module::match_kernels,
    },
    Pass {
        flag: "mtlc-plan-partitions",
        summary: "Group kernels and helpers into partitions",
        run: crate::module::plan_partitions,
    },
];

/// Runs on each partition, before the passes of `mtlc-kernel`.
pub const APPLY_SCHEDULES: Pass = Pass {
    flag: "mtlc-apply-schedules",
    summary: "Write each dispatch's kernel",
    run: crate::schedule::apply_schedules,
};
